// SPDX-License-Identifier: GPL-2.0
/* The events that use no counter: one table of them, and one way from a reading to a total. */
#include <linux/math64.h>
#include <linux/topology.h>
#include <asm/tsc.h>

#include "measurement.h"
#include "source/exits.h"
#include "source/sources.h"

#define MICROJOULES_PER_JOULE 1000000
/* No package or machine is taken to draw more than 2^this watts. */
#define MAX_POWER_SHIFT 13

static u64 read_time(const struct rawpmc_probe *probe, u64 now)
{
	return now;
}

/* Every CPU that has counters has it. */
static u64 read_tsc(const struct rawpmc_probe *probe, u64 now)
{
	return rdtsc();
}

#define EVENTS(bits) .scope = RAWPMC_SCOPE_THREAD, .width = (bits), .unit = RAWPMC_UNIT_EVENTS
#define ENERGY(of) .scope = RAWPMC_SCOPE_##of, .width = 32, .unit = RAWPMC_UNIT_MICROJOULES

/* clang-format off */
static const struct rawpmc_source sources[] = {
	[RAWPMC_EVENT_TIME] = { RAWPMC_SCOPE_THREAD, 64, RAWPMC_UNIT_NANOSECONDS, read_time },
	[RAWPMC_EVENT_PAGE_FAULTS] = { EVENTS(BITS_PER_LONG), rawpmc_probe_read_calls },
	[RAWPMC_EVENT_CONTEXT_SWITCHES] = { EVENTS(BITS_PER_LONG), rawpmc_probe_read_calls },
	[RAWPMC_EVENT_KFUNC] = { EVENTS(BITS_PER_LONG), rawpmc_probe_read_calls },
	[RAWPMC_EVENT_CPU_MIGRATIONS] = { EVENTS(BITS_PER_LONG), rawpmc_probe_read_own },
	[RAWPMC_EVENT_MINOR_FAULTS] = { EVENTS(BITS_PER_LONG), rawpmc_probe_read_own },
	[RAWPMC_EVENT_MAJOR_FAULTS] = { EVENTS(BITS_PER_LONG), rawpmc_probe_read_own },
	[RAWPMC_EVENT_TSC] = { EVENTS(64), read_tsc },
	[RAWPMC_EVENT_APERF] = { EVENTS(64),
		.intel = { 0xe8, rawpmc_meter_has_aperf },
		.amd = { 0xe8, rawpmc_meter_has_aperf } },
	[RAWPMC_EVENT_MPERF] = { EVENTS(64),
		.intel = { 0xe7, rawpmc_meter_has_aperf },
		.amd = { 0xe7, rawpmc_meter_has_aperf } },
	[RAWPMC_EVENT_SMI] = { EVENTS(32),
		.intel = { 0x34, rawpmc_meter_has_smi } },
	[RAWPMC_EVENT_ENERGY_PKG] = { ENERGY(PACKAGE),
		.intel = { 0x611, rawpmc_meter_has_intel_rapl },
		.amd = { 0xc001029b, rawpmc_meter_has_amd_rapl } },
	[RAWPMC_EVENT_ENERGY_CORES] = { ENERGY(PACKAGE),
		.intel = { 0x639, rawpmc_meter_has_intel_rapl },
		.amd = { 0xc001029a, rawpmc_meter_has_amd_rapl },
		.amd_has_one_for_each_core = true },
	[RAWPMC_EVENT_ENERGY_RAM] = { ENERGY(PACKAGE),
		.intel = { 0x619, rawpmc_meter_has_intel_ram } },
	[RAWPMC_EVENT_ENERGY_GPU] = { ENERGY(PACKAGE),
		.intel = { 0x641, rawpmc_meter_has_intel_rapl } },
	[RAWPMC_EVENT_ENERGY_PSYS] = { ENERGY(MACHINE),
		.intel = { 0x64d, rawpmc_meter_has_intel_psys } },
	[RAWPMC_EVENT_ENCLAVE_EXITS] = { EVENTS(BITS_PER_LONG), rawpmc_exits_read,
		.needs = RAWPMC_PMU_ENCLAVE },
	[RAWPMC_EVENT_OWN_ENCLAVE_EXITS] = { EVENTS(BITS_PER_LONG), rawpmc_exits_read_own,
		.needs = RAWPMC_PMU_ENCLAVE },
};
/* clang-format on */

const struct rawpmc_source *rawpmc_source_of(unsigned int kind)
{
	if (kind >= ARRAY_SIZE(sources) || !sources[kind].width)
		return NULL;
	return &sources[kind];
}

/* Power follows the data that other users' programs work on, closely enough to leak keys. */
bool rawpmc_source_is_privileged(unsigned int kind)
{
	const struct rawpmc_source *source = rawpmc_source_of(kind);

	return source && source->unit == RAWPMC_UNIT_MICROJOULES;
}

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
		    share(&sources[probe->kind], cpu, cpus[i]))
			return true;
	return false;
}

static void mark_repeated(struct rawpmc_cpu *cpu, const struct rawpmc_probe *probe)
{
	rawpmc_ring_events(cpu->ring)[probe->event].flags |= RAWPMC_EVENT_REPEATED;
	rawpmc_ring_events_ext(cpu->ring)[probe->event].base.flags |= RAWPMC_EVENT_REPEATED;
}

/* Every CPU reads a shared source, so that a thread's totals have it wherever the thread runs. */
static bool open_meter(struct rawpmc_measurement *measurement, unsigned int cpu_index,
		       unsigned int probe_index)
{
	const struct rawpmc_probe *probe = &measurement->probes.all[probe_index];
	struct rawpmc_cpu *cpu = measurement->cpus[cpu_index];
	struct rawpmc_meter *meter = &per_cpu_ptr(probe->readings, cpu->id)->meter;
	const struct rawpmc_pmu_info *info = &cpu->counters.pmu.info;
	const struct rawpmc_source *source = &sources[probe->kind];
	bool present;

	/* An offline CPU has no topology yet; rawpmc_sources_cover() checks this guess. */
	if (cpu->assumed) {
		*meter = per_cpu_ptr(probe->readings, measurement->cpus[cpu_index - 1]->id)->meter;
		if (source->scope != RAWPMC_SCOPE_THREAD)
			mark_repeated(cpu, probe);
		return true;
	}
	present = rawpmc_meter_open(
		meter, info, info->vendor == RAWPMC_VENDOR_AMD ? &source->amd : &source->intel);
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
		if (sources[probes->all[i].kind].scope != RAWPMC_SCOPE_THREAD &&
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
		const struct rawpmc_source *source = &sources[probes->all[i].kind];

		for (cpu = 0; cpu < measurement->nr_cpus; cpu++) {
			u32 features = measurement->cpus[cpu]->counters.pmu.info.features;

			if (source->read ? !(source->needs & ~features) :
					   open_meter(measurement, cpu, i))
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
		const struct rawpmc_source *source = &sources[probes->all[i].kind];

		if (source->unit == RAWPMC_UNIT_MICROJOULES)
			wrap_ns = min(wrap_ns,
				      (u64)NSEC_PER_SEC << (source->width - MAX_POWER_SHIFT) >>
					      per_cpu_ptr(probes->all[i].readings, cpu->id)
						      ->meter.unit_shift);
	}
	return wrap_ns;
}

static void update_one(struct rawpmc_cpu *cpu, const struct rawpmc_probe *probe, u64 now)
{
	struct rawpmc_reading *reading = this_cpu_ptr(probe->readings);
	const struct rawpmc_source *source = &sources[probe->kind];
	u64 *total = &cpu->totals[probe->event];
	u64 value, delta;

	if (source->read)
		value = source->read(probe, now);
	else if (!reading->meter.msr || rawpmc_rdmsr(reading->meter.msr, &value))
		return;
	delta = (value - reading->last) & GENMASK_ULL(source->width - 1, 0);
	reading->last = value;
	if (!(source->scope == RAWPMC_SCOPE_THREAD ? cpu->counting : cpu->running) ||
	    (cpu->counters.events[probe->event].flags & RAWPMC_EVENT_EXCLUDED))
		return;

	if ((s64)delta < 0) {
		/* Somebody has set the register back. */
		cpu->record.tally.gap++;
	} else if (source->unit == RAWPMC_UNIT_MICROJOULES) {
		/* Converting the sum, and not each difference, lets no rounding add up. */
		reading->steps += delta;
		*total = mul_u64_u32_shr(reading->steps, MICROJOULES_PER_JOULE,
					 reading->meter.unit_shift);
	} else {
		*total += delta;
	}
}

void rawpmc_sources_update(struct rawpmc_cpu *cpu, u64 now)
{
	const struct rawpmc_probes *probes = &cpu->measurement->probes;
	unsigned long missed = 0;
	unsigned int i;

	for (i = 0; i < probes->count; i++) {
		const struct rawpmc_probe *probe = &probes->all[i];

		missed += READ_ONCE(probe->kretprobe.kp.nmissed) +
			  READ_ONCE(probe->kretprobe.nmissed);
		if (!(probes->machine & BIT_ULL(probe->event)))
			update_one(cpu, probe, now);
		else if (cpu->running)
			cpu->totals[probe->event] = atomic64_read(&probe->machine_calls);
	}

	/* A kprobe that is hit inside another one's handler is not delivered. */
	if (missed != cpu->calls_missed && cpu->running)
		cpu->record.tally.gap++;
	cpu->calls_missed = missed;
}
