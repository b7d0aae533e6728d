// SPDX-License-Identifier: GPL-2.0
/* One way from a source's reading to a CPU's total, and which CPU shows a shared source. */
#include <linux/math64.h>
#include <linux/topology.h>

#include "measurement_state.h"

#define MICROJOULES_PER_JOULE 1000000

static bool share(const struct rawpmc_probe *probe, const struct rawpmc_cpu *a,
		  const struct rawpmc_cpu *b)
{
	const struct rawpmc_source *source = probe->source;
	bool amd = a->counters.pmu.info.vendor == RAWPMC_VENDOR_AMD;

	switch (amd && source->amd_has_one_for_each_core ? RAWPMC_SCOPE_CORE : source->scope) {
	case RAWPMC_SCOPE_CORE:
		return cpumask_test_cpu(b->id, topology_sibling_cpumask(a->id));
	case RAWPMC_SCOPE_PACKAGE:
		/* Each die of an Intel package has registers of its own. */
		return topology_physical_package_id(a->id) == topology_physical_package_id(b->id) &&
		       (amd || topology_die_id(a->id) == topology_die_id(b->id));
	case RAWPMC_SCOPE_UNCORE:
		return per_cpu_ptr(probe->readings, a->id)->uncore ==
		       per_cpu_ptr(probe->readings, b->id)->uncore;
	case RAWPMC_SCOPE_MACHINE:
		return true;
	default:
		return false;
	}
}

/* Whether another CPU, of the first @count, adds @source to the sums for @cpu too. */
static bool is_shown_by_another(const struct rawpmc_cpu *cpu, const struct rawpmc_probe *probe,
				unsigned int count)
{
	struct rawpmc_cpu *const *cpus = cpu->measurement->cpus;
	unsigned int i;

	for (i = 0; i < count; i++)
		if (!(cpus[i]->counters.events[probe->event].flags & RAWPMC_EVENT_REPEATED) &&
		    share(probe, cpu, cpus[i]))
			return true;
	return false;
}

/* Every CPU can read a shared source, so that a thread has it wherever the thread runs. */
static enum rawpmc_refusal open_one(struct rawpmc_measurement *measurement, unsigned int cpu_index,
				    const struct rawpmc_probe *probe)
{
	struct rawpmc_cpu *cpu = measurement->cpus[cpu_index];
	struct rawpmc_event *event = &rawpmc_ring_events(cpu->ring)[probe->event];
	const struct rawpmc_source *source = probe->source;
	enum rawpmc_refusal refusal;

	/* An offline CPU has no topology yet; rawpmc_sources_cover() checks this guess. */
	if (cpu->counters.pmu.assumed) {
		const struct rawpmc_cpu *before = measurement->cpus[cpu_index - 1];

		*per_cpu_ptr(probe->readings, cpu->id) = *per_cpu_ptr(probe->readings, before->id);
		event->leader = before->counters.events[probe->event].leader;
		event->socket = before->counters.events[probe->event].socket;
		if (source->scope != RAWPMC_SCOPE_THREAD)
			event->flags |= RAWPMC_EVENT_REPEATED;
		return RAWPMC_REFUSED_NOTHING;
	}
	refusal = source->ops->open(probe, &cpu->counters.pmu.info, event);
	if (is_shown_by_another(cpu, probe, cpu_index)) {
		event->flags |= RAWPMC_EVENT_REPEATED;
		/* Only one package of a server reports the platform's energy. */
		return RAWPMC_REFUSED_NOTHING;
	}
	/* It counts for the others too, so it cannot wait for a thread. */
	if (source->scope != RAWPMC_SCOPE_THREAD)
		cpu->counters.pmu.info.features &= ~RAWPMC_PMU_DEFERRED;
	return refusal;
}

bool rawpmc_sources_cover(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_measurement *measurement = cpu->measurement;
	const struct rawpmc_probes *probes = &measurement->probes;
	const struct rawpmc_probe *probe;

	for_each_probe(probe, probes) {
		const struct rawpmc_source *source = probe->source;

		if (source->scope != RAWPMC_SCOPE_THREAD &&
		    !(source->ops->covers ? source->ops->covers(probe) :
					    is_shown_by_another(cpu, probe, measurement->nr_cpus)))
			return false;
	}
	return true;
}

enum rawpmc_refusal rawpmc_sources_open(struct rawpmc_measurement *measurement,
					struct rawpmc_config *config)
{
	const struct rawpmc_probe *probe;
	enum rawpmc_refusal refusal;
	unsigned int i;

	for_each_probe(probe, &measurement->probes) {
		for (i = 0; probe->source->ops->open && i < measurement->nr_cpus; i++) {
			struct rawpmc_ring *ring = measurement->cpus[i]->ring;

			refusal = open_one(measurement, i, probe);
			if (refusal) {
				config->refused_cpu = measurement->cpus[i]->id;
				config->refused_event = probe->event;
				return refusal;
			}
			rawpmc_ring_events_ext(ring)[probe->event].base =
				rawpmc_ring_events(ring)[probe->event];
		}
	}
	return RAWPMC_REFUSED_NOTHING;
}

u64 rawpmc_sources_wrap_ns(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_probe *probe;
	u64 wrap_ns = U64_MAX;

	for_each_probe(probe, &cpu->measurement->probes)
		if (probe->source->ops->wrap_ns)
			wrap_ns = min(wrap_ns, probe->source->ops->wrap_ns(probe, cpu->id));
	return wrap_ns;
}

void rawpmc_sources_arm(struct rawpmc_cpu *cpu, u64 now)
{
	const struct rawpmc_probe *probe;

	for_each_probe(probe, &cpu->measurement->probes)
		if (probe->source->ops->arm)
			probe->source->ops->arm(probe, now);
}

void rawpmc_sources_disarm(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_probe *probe;

	for_each_probe(probe, &cpu->measurement->probes)
		if (probe->source->ops->disarm)
			probe->source->ops->disarm(probe);
}

bool rawpmc_sources_intact(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_probe *probe;
	bool intact = true;

	for_each_probe(probe, &cpu->measurement->probes)
		if (probe->source->ops->intact)
			intact &= probe->source->ops->intact(probe);
	return intact;
}

/* Returns false if counts were lost. */
static bool add_reading(struct rawpmc_cpu *cpu, const struct rawpmc_probe *probe,
			struct rawpmc_reading *reading, u64 value)
{
	const struct rawpmc_source *source = probe->source;
	u64 *total = &cpu->totals[probe->event];
	u64 delta = (value - reading->last) & GENMASK_ULL(source->width - 1, 0);

	reading->last = value;
	if (!(source->scope == RAWPMC_SCOPE_THREAD ? cpu->counting : cpu->running) ||
	    (cpu->counters.events[probe->event].flags & RAWPMC_EVENT_EXCLUDED))
		return true;

	/* Somebody has set the register back. */
	if ((s64)delta < 0)
		return false;
	if (source->is_energy) {
		/* Converting the sum, and not each difference, lets no rounding add up. */
		reading->steps += delta;
		*total =
			mul_u64_u32_shr(reading->steps, MICROJOULES_PER_JOULE, reading->unit_shift);
	} else {
		*total += delta;
	}
	return true;
}

/* The uncore is read by its leader for each record, and by the other CPUs only for a mark. */
static bool is_due(const struct rawpmc_cpu *cpu, const struct rawpmc_probe *probe,
		   enum rawpmc_update why)
{
	if (probe->source->scope != RAWPMC_SCOPE_UNCORE || why == RAWPMC_UPDATE_MARK)
		return true;
	return why == RAWPMC_UPDATE_SNAPSHOT &&
	       !(cpu->counters.events[probe->event].flags & RAWPMC_EVENT_REPEATED);
}

unsigned int rawpmc_sources_update(struct rawpmc_cpu *cpu, u64 now, enum rawpmc_update why)
{
	const struct rawpmc_probes *probes = &cpu->measurement->probes;
	const struct rawpmc_probe *probe;
	unsigned int gaps = 0;

	for_each_probe(probe, probes) {
		struct rawpmc_reading *reading = this_cpu_ptr(probe->readings);
		u64 value, *total = &cpu->totals[probe->event];
		unsigned long missed = reading->missed;

		if (!is_due(cpu, probe, why))
			continue;
		value = probe->source->ops->read(probe, now);
		gaps += reading->missed != missed && cpu->running;
		if (!(probes->unsplit & BIT_ULL(probe->event)))
			gaps += !add_reading(cpu, probe, reading, value);
		else if (cpu->running)
			*total = probe->source->scope == RAWPMC_SCOPE_UNCORE ?
					 max(*total, value) :
					 value - probe->machine_base;
	}
	return gaps;
}
