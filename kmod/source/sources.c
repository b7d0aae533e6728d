// SPDX-License-Identifier: GPL-2.0
/* One way from a source's reading to a CPU's total, and which CPU shows a shared source. */
#include <linux/math64.h>
#include <linux/topology.h>

#include "measurement_state.h"

#define MICROJOULES_PER_JOULE 1000000
/* No package or machine is taken to draw more than 2^this watts. */
#define MAX_POWER_SHIFT 13

static bool share(const struct rawpmc_source *source, const struct rawpmc_cpu *a,
		  const struct rawpmc_cpu *b)
{
	bool amd = a->counters.pmu.info.vendor == RAWPMC_VENDOR_AMD;

	switch (amd && source->amd_has_one_for_each_core ? RAWPMC_SCOPE_CORE : source->scope) {
	case RAWPMC_SCOPE_CORE:
		return cpumask_test_cpu(b->id, topology_sibling_cpumask(a->id));
	case RAWPMC_SCOPE_PACKAGE:
		/* Each die of an Intel package has registers of its own. */
		return topology_physical_package_id(a->id) == topology_physical_package_id(b->id) &&
		       (amd || topology_die_id(a->id) == topology_die_id(b->id));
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
		    share(probe->source, cpu, cpus[i]))
			return true;
	return false;
}

static void mark_repeated(struct rawpmc_cpu *cpu, const struct rawpmc_probe *probe)
{
	rawpmc_ring_events(cpu->ring)[probe->event].flags |= RAWPMC_EVENT_REPEATED;
	rawpmc_ring_events_ext(cpu->ring)[probe->event].base.flags |= RAWPMC_EVENT_REPEATED;
}

/* Every CPU reads a shared source, so that a thread's totals have it wherever the thread runs. */
static bool open_one(struct rawpmc_measurement *measurement, unsigned int cpu_index,
		     const struct rawpmc_probe *probe)
{
	struct rawpmc_cpu *cpu = measurement->cpus[cpu_index];
	const struct rawpmc_source *source = probe->source;
	bool present;

	if (!source->ops->open)
		return true;
	/* An offline CPU has no topology yet; rawpmc_sources_cover() checks this guess. */
	if (cpu->counters.pmu.assumed) {
		*per_cpu_ptr(probe->readings, cpu->id) =
			*per_cpu_ptr(probe->readings, measurement->cpus[cpu_index - 1]->id);
		if (source->scope != RAWPMC_SCOPE_THREAD)
			mark_repeated(cpu, probe);
		return true;
	}
	present = source->ops->open(probe, &cpu->counters.pmu.info);
	if (!is_shown_by_another(cpu, probe, cpu_index))
		return present;
	mark_repeated(cpu, probe);
	/* Only one package of a server reports the platform's energy. */
	return true;
}

bool rawpmc_sources_cover(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_measurement *measurement = cpu->measurement;
	const struct rawpmc_probes *probes = &measurement->probes;
	unsigned int i;

	for (i = 0; i < probes->count; i++)
		if (probes->all[i].source->scope != RAWPMC_SCOPE_THREAD &&
		    !is_shown_by_another(cpu, &probes->all[i], measurement->nr_cpus))
			return false;
	return true;
}

enum rawpmc_refusal rawpmc_sources_open(struct rawpmc_measurement *measurement,
					struct rawpmc_config *config)
{
	const struct rawpmc_probes *probes = &measurement->probes;
	unsigned int i, cpu;

	for (i = 0; i < probes->count; i++) {
		for (cpu = 0; cpu < measurement->nr_cpus; cpu++) {
			if (open_one(measurement, cpu, &probes->all[i]))
				continue;
			config->refused_cpu = measurement->cpus[cpu]->id;
			config->refused_event = probes->all[i].event;
			return RAWPMC_REFUSED_NO_SOURCE;
		}
	}
	return RAWPMC_REFUSED_NOTHING;
}

/* Only energy wraps soon: with the usual units, within minutes. */
u64 rawpmc_sources_wrap_ns(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_probes *probes = &cpu->measurement->probes;
	u64 wrap_ns = U64_MAX;
	unsigned int i;

	for (i = 0; i < probes->count; i++) {
		const struct rawpmc_source *source = probes->all[i].source;

		if (source->unit == RAWPMC_UNIT_MICROJOULES)
			wrap_ns = min(
				wrap_ns,
				(u64)NSEC_PER_SEC << (source->width - MAX_POWER_SHIFT) >>
					per_cpu_ptr(probes->all[i].readings, cpu->id)->unit_shift);
	}
	return wrap_ns;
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
	if (source->unit == RAWPMC_UNIT_MICROJOULES) {
		/* Converting the sum, and not each difference, lets no rounding add up. */
		reading->steps += delta;
		*total =
			mul_u64_u32_shr(reading->steps, MICROJOULES_PER_JOULE, reading->unit_shift);
	} else {
		*total += delta;
	}
	return true;
}

unsigned int rawpmc_sources_update(struct rawpmc_cpu *cpu, u64 now)
{
	const struct rawpmc_probes *probes = &cpu->measurement->probes;
	unsigned int i, gaps = 0;

	for (i = 0; i < probes->count; i++) {
		const struct rawpmc_probe *probe = &probes->all[i];
		struct rawpmc_reading *reading = this_cpu_ptr(probe->readings);
		unsigned long missed = reading->missed;
		u64 value = probe->source->ops->read(probe, now);

		gaps += reading->missed != missed && cpu->running;
		if (!(probes->machine & BIT_ULL(probe->event)))
			gaps += !add_reading(cpu, probe, reading, value);
		else if (cpu->running)
			cpu->totals[probe->event] = value - probe->machine_base;
	}
	return gaps;
}
