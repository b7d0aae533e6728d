// SPDX-License-Identifier: GPL-2.0
/* The table of sources, and starting and stopping those that a measurement asks for. */
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <asm/tsc.h>

#include "source/source.h"

static u64 read_time(const struct rawpmc_probe *probe, u64 now)
{
	return now;
}

/* Every CPU that has counters has it. */
static u64 read_tsc(const struct rawpmc_probe *probe, u64 now)
{
	return rdtsc();
}

u64 rawpmc_probe_read_count(const struct rawpmc_probe *probe, u64 now)
{
	return this_cpu_read(probe->readings->count);
}

static const struct rawpmc_source_ops time_ops = { .read = read_time };
static const struct rawpmc_source_ops tsc_ops = { .read = read_tsc };

#define EVENTS(bits) .scope = RAWPMC_SCOPE_THREAD, .width = (bits)
#define ENERGY(of) .scope = RAWPMC_SCOPE_##of, .width = 32, .is_energy = true
#define UNCORE .scope = RAWPMC_SCOPE_UNCORE, .width = 64

static const struct rawpmc_source sources[] = {
	[RAWPMC_EVENT_TIME] = { &time_ops, EVENTS(64) },
	[RAWPMC_EVENT_TSC] = { &tsc_ops, EVENTS(64) },
	[RAWPMC_EVENT_PAGE_FAULTS] = { &rawpmc_page_fault_ops, EVENTS(BITS_PER_LONG) },
	[RAWPMC_EVENT_MINOR_FAULTS] = { &rawpmc_fault_kind_ops, EVENTS(BITS_PER_LONG) },
	[RAWPMC_EVENT_MAJOR_FAULTS] = { &rawpmc_fault_kind_ops, EVENTS(BITS_PER_LONG) },
	[RAWPMC_EVENT_CONTEXT_SWITCHES] = { &rawpmc_context_switch_ops, EVENTS(BITS_PER_LONG) },
	[RAWPMC_EVENT_CPU_MIGRATIONS] = { &rawpmc_migration_ops, EVENTS(BITS_PER_LONG) },
	[RAWPMC_EVENT_KFUNC] = { &rawpmc_kfunc_ops, EVENTS(BITS_PER_LONG) },
	[RAWPMC_EVENT_APERF] = { &rawpmc_msr_ops, EVENTS(64) },
	[RAWPMC_EVENT_MPERF] = { &rawpmc_msr_ops, EVENTS(64) },
	[RAWPMC_EVENT_SMI] = { &rawpmc_msr_ops, EVENTS(32) },
	[RAWPMC_EVENT_ENERGY_PKG] = { &rawpmc_energy_ops, ENERGY(PACKAGE) },
	[RAWPMC_EVENT_ENERGY_CORES] = { &rawpmc_energy_ops, ENERGY(PACKAGE),
					.amd_has_one_for_each_core = true },
	[RAWPMC_EVENT_ENERGY_RAM] = { &rawpmc_energy_ops, ENERGY(PACKAGE) },
	[RAWPMC_EVENT_ENERGY_GPU] = { &rawpmc_energy_ops, ENERGY(PACKAGE) },
	[RAWPMC_EVENT_ENERGY_PSYS] = { &rawpmc_energy_ops, ENERGY(MACHINE) },
	[RAWPMC_EVENT_ENCLAVE_EXITS] = { &rawpmc_exit_ops, EVENTS(BITS_PER_LONG) },
	[RAWPMC_EVENT_OWN_ENCLAVE_EXITS] = { &rawpmc_own_exit_ops, EVENTS(BITS_PER_LONG) },
	[RAWPMC_EVENT_IMC_FREE_RUNNING] = { &rawpmc_uncore_ops, UNCORE },
	[RAWPMC_EVENT_IMC] = { &rawpmc_uncore_ops, UNCORE },
	[RAWPMC_EVENT_AMD_L3] = { &rawpmc_uncore_ops, UNCORE },
	[RAWPMC_EVENT_AMD_DF] = { &rawpmc_uncore_ops, UNCORE },
	[RAWPMC_EVENT_AMD_UMC] = { &rawpmc_uncore_ops, UNCORE },
	[RAWPMC_EVENT_AMD_DRAM] = { &rawpmc_uncore_ops, UNCORE },
};

const struct rawpmc_source *rawpmc_source_of(unsigned int kind)
{
	if (kind >= ARRAY_SIZE(sources) || !sources[kind].width)
		return NULL;
	return &sources[kind];
}

/* Power and memory traffic follow what other users' programs do, closely enough to leak keys. */
bool rawpmc_source_is_privileged(unsigned int kind)
{
	const struct rawpmc_source *source = rawpmc_source_of(kind);

	return source && source->scope != RAWPMC_SCOPE_THREAD;
}

static int start(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	const struct rawpmc_source_ops *ops = probe->source->ops;
	int err;

	probe->readings = alloc_percpu(struct rawpmc_reading);
	if (!probe->readings)
		return -ENOMEM;
	probe->state = kzalloc(ops->state_size, GFP_KERNEL_ACCOUNT);
	if (!probe->state)
		return -ENOMEM;
	err = ops->start ? ops->start(probe, event) : 0;
	probe->started = !err;
	/* Unknown, inlined, ambiguous or forbidden: the user's choices are the same. */
	return !err || err == -ENOMEM ? err : -ENOENT;
}

int rawpmc_probes_create(struct rawpmc_probes *probes, const struct rawpmc_event *events,
			 unsigned int nr_events, int *refused_event)
{
	unsigned int i, count = 0;
	int err;

	for (i = 0; i < nr_events; i++)
		count += rawpmc_event_is_software(&events[i]);
	probes->all = kcalloc(count, sizeof(*probes->all), GFP_KERNEL_ACCOUNT);
	if (!probes->all)
		return -ENOMEM;

	for (i = 0; i < nr_events; i++) {
		struct rawpmc_probe *probe;

		if (!rawpmc_event_is_software(&events[i]))
			continue;
		probe = &probes->all[probes->count++];
		probe->source = &sources[events[i].kind];
		probe->owner = probes;
		probe->event = i;
		probe->kind = events[i].kind;
		if (events[i].flags & RAWPMC_EVENT_MACHINE)
			probes->machine |= BIT_ULL(i);
		if ((events[i].flags & RAWPMC_EVENT_MACHINE) ||
		    probe->source->scope == RAWPMC_SCOPE_UNCORE)
			probes->unsplit |= BIT_ULL(i);
		if (probe->source->ops->context_switch)
			probes->switches |= BIT_ULL(probe - probes->all);
		err = start(probe, &events[i]);
		if (err) {
			*refused_event = i;
			return err;
		}
	}
	return 0;
}

void rawpmc_probes_zero(struct rawpmc_probes *probes)
{
	unsigned int i;

	for (i = 0; i < probes->count; i++) {
		struct rawpmc_probe *probe = &probes->all[i];

		if (probes->machine & BIT_ULL(probe->event))
			probe->machine_base = probe->source->ops->read(probe, 0);
	}
}

void rawpmc_probes_destroy(struct rawpmc_probes *probes)
{
	unsigned int i;

	for (i = 0; i < probes->count; i++) {
		struct rawpmc_probe *probe = &probes->all[i];

		if (probe->started && probe->source->ops->stop)
			probe->source->ops->stop(probe);
	}
	/* One wait serves the hooks of all sources. */
	if (probes->count)
		tracepoint_synchronize_unregister();
	for (i = 0; i < probes->count; i++) {
		struct rawpmc_probe *probe = &probes->all[i];

		if (probe->state && probe->source->ops->release)
			probe->source->ops->release(probe);
		kfree(probe->state);
		free_percpu(probe->readings);
	}
	kfree(probes->all);
	memset(probes, 0, sizeof(*probes));
}
