// SPDX-License-Identifier: GPL-2.0
/* From a CONFIGURE request to a measurement that is ready to start, or a refusal. */
#include <linux/log2.h>
#include <linux/tick.h>
#include <linux/uaccess.h>

#include "measurement/cpu.h"
#include "measurement/measurement.h"
#include "measurement/reserve.h"
#include "task/cgroups.h"
#include "task/mappings.h"
#include "task/regions.h"
#include "task/self.h"
#include "task/split.h"
#include "task/tracker.h"
#include "user/config.h"

#define NEED_IP                                                                 \
	(RAWPMC_CONFIG_KERNEL_IP | RAWPMC_CONFIG_PERIOD | RAWPMC_CONFIG_STACK | \
	 RAWPMC_CONFIG_ENCLAVE | RAWPMC_CONFIG_MAPPINGS)
#define KNOWN_FLAGS                                                                             \
	(RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_IP | RAWPMC_CONFIG_ANY_TASK | \
	 NEED_IP | RAWPMC_CONFIG_SHARED | RAWPMC_CONFIG_SELF | RAWPMC_CONFIG_FREEZE |           \
	 RAWPMC_CONFIG_STOP_ABOVE | RAWPMC_CONFIG_SPLIT | RAWPMC_CONFIG_ONE_THREAD |            \
	 RAWPMC_CONFIG_REGIONS | RAWPMC_CONFIG_ALL_CPUS | RAWPMC_CONFIG_EXCLUSIVE |             \
	 RAWPMC_CONFIG_KEEP_WATCHDOG | RAWPMC_CONFIG_FREE_CPUS | RAWPMC_CONFIG_FREQUENCY |      \
	 RAWPMC_CONFIG_PRECISE | RAWPMC_CONFIG_DATA)

#define KFUNC_FLAGS (RAWPMC_EVENT_MACHINE | RAWPMC_EVENT_SUCCEEDED)

#define is_zero(field) (!memchr_inv(&(field), 0, sizeof(field)))

static int refuse(struct rawpmc_config *config, enum rawpmc_refusal refusal)
{
	config->refusal = refusal;
	return rawpmc_refusal_errno(refusal);
}

static bool zero_or_within(u64 value, u64 low, u64 high)
{
	return !value || (value >= low && value <= high);
}

static bool flags_valid(const struct rawpmc_params *params)
{
	u32 flags = params->flags;

	if (flags & ~KNOWN_FLAGS)
		return false;
	if ((flags & (RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_ONE_THREAD | RAWPMC_CONFIG_REGIONS)) &&
	    !(flags & RAWPMC_CONFIG_TRACK))
		return false;
	if ((flags & RAWPMC_CONFIG_SHARED) && !(flags & RAWPMC_CONFIG_TASK))
		return false;
	if ((flags & RAWPMC_CONFIG_FREE_CPUS) &&
	    (!(flags & RAWPMC_CONFIG_ALL_CPUS) || !(flags & RAWPMC_CONFIG_TASK)))
		return false;
	/* The page cannot show a change of set, a stop by itself, or what happens in an NMI. */
	if ((flags & RAWPMC_CONFIG_SELF) &&
	    (!(flags & RAWPMC_CONFIG_SHARED) ||
	     (flags & (RAWPMC_CONFIG_STOP_ABOVE | RAWPMC_CONFIG_IP)) || params->nr_sets > 1 ||
	     params->duration_ns))
		return false;
	if (!!(flags & RAWPMC_CONFIG_FREEZE) != ((flags & RAWPMC_CONFIG_SELF) && params->period))
		return false;
	if ((flags & NEED_IP) && !(flags & RAWPMC_CONFIG_IP))
		return false;
	if (flags & RAWPMC_CONFIG_STOP_ABOVE)
		return params->stop_event < params->nr_events;
	return !params->stop_event && !params->stop_above;
}

static bool period_valid(const struct rawpmc_params *params)
{
	if (!(params->flags & RAWPMC_CONFIG_FREQUENCY))
		return zero_or_within(params->period, RAWPMC_MIN_PERIOD, RAWPMC_MAX_PERIOD);
	return (params->flags & RAWPMC_CONFIG_PERIOD) && params->period &&
	       params->period <= RAWPMC_MAX_FREQUENCY && (params->nr_sets == 1 || params->slice_ns);
}

static bool timing_valid(const struct rawpmc_params *params)
{
	if (!zero_or_within(params->interval_ns, RAWPMC_MIN_INTERVAL_NS, RAWPMC_MAX_TIME_NS) ||
	    !zero_or_within(params->slice_ns, RAWPMC_MIN_SLICE_NS, RAWPMC_MAX_TIME_NS) ||
	    !period_valid(params) || params->duration_ns > RAWPMC_MAX_TIME_NS)
		return false;
	/* The trigger ends slices, if time does not; otherwise it takes the place of ticks. */
	if (params->nr_sets > 1 && !params->slice_ns)
		return params->period;
	if (params->nr_sets == 1 && params->slice_ns)
		return false;
	return !params->period || !params->interval_ns;
}

static bool precise_valid(const struct rawpmc_params *params)
{
	if (!(params->flags & RAWPMC_CONFIG_PRECISE))
		return !(params->flags & RAWPMC_CONFIG_DATA);
	return (params->flags & RAWPMC_CONFIG_PERIOD) && params->period && params->nr_sets == 1;
}

static bool stack_valid(const struct rawpmc_params *params)
{
	if (!(params->flags & RAWPMC_CONFIG_STACK))
		return !params->stack_depth && !params->stack_size;
	return params->stack_depth && params->stack_depth <= RAWPMC_MAX_STACK_DEPTH &&
	       IS_ALIGNED(params->stack_size, sizeof(u64));
}

static bool split_valid(const struct rawpmc_config *config)
{
	u32 flags = config->params.flags;

	if ((flags & RAWPMC_CONFIG_SPLIT) &&
	    (!(flags & (RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_ANY_TASK)) ||
	     (flags & RAWPMC_CONFIG_SELF)))
		return false;
	if (!(flags & RAWPMC_CONFIG_CGROUPS))
		return !config->cgroups && !config->nr_cgroups;
	return !(flags & RAWPMC_CONFIG_TRACK) && config->nr_cgroups &&
	       config->nr_cgroups <= RAWPMC_MAX_CGROUPS;
}

static bool stride_valid(u32 stride, size_t base_size)
{
	return zero_or_within(stride, base_size, PAGE_SIZE) && IS_ALIGNED(stride, sizeof(u64));
}

static bool ring_valid(const struct rawpmc_config *config)
{
	u32 nr_slots = config->params.nr_slots, slot_size = rawpmc_slot_size(config);

	return is_power_of_2(nr_slots) && nr_slots >= RAWPMC_MIN_SLOTS &&
	       slot_size <= RAWPMC_MAX_RECORD_SIZE && nr_slots <= RAWPMC_MAX_RING_BYTES / slot_size;
}

static bool config_valid(const struct rawpmc_config *config)
{
	const struct rawpmc_params *params = &config->params;

	return !config->reserved && !config->reserved2 && is_zero(params->unused) &&
	       config->nr_cpus && config->nr_cpus <= nr_cpu_ids && params->nr_events &&
	       params->nr_events <= RAWPMC_MAX_EVENTS && params->nr_sets &&
	       params->nr_sets <= RAWPMC_MAX_SETS &&
	       stride_valid(config->cpu_size, sizeof(struct rawpmc_cpu_config)) &&
	       stride_valid(config->event_size, sizeof(struct rawpmc_event)) &&
	       ring_valid(config) && flags_valid(params) && timing_valid(params) &&
	       precise_valid(params) && stack_valid(params) && split_valid(config);
}

/* What does not depend on the PMU; layout.c checks the rest. */
static bool event_valid(const struct rawpmc_event *event, const struct rawpmc_params *params)
{
	u32 all_sets = GENMASK(params->nr_sets - 1, 0);
	bool uncore = RAWPMC_EVENT_IS_UNCORE(event->kind);
	const struct rawpmc_source *source = rawpmc_source_of(event->kind);
	bool kfunc = event->kind == RAWPMC_EVENT_KFUNC;
	u8 flags = kfunc ? KFUNC_FLAGS : 0;

	if (rawpmc_event_is_software(event) && !source)
		return false;
	if (source && source->scope == RAWPMC_SCOPE_THREAD &&
	    !(event->flags & RAWPMC_EVENT_MACHINE))
		flags |= RAWPMC_EVENT_EXCLUDED;
	if ((!uncore && !is_zero(event->reserved)) || !event->sets || (event->sets & ~all_sets) ||
	    (event->extra_value && !event->extra) || !memchr(event->name, 0, sizeof(event->name)) ||
	    !memchr(event->symbol, 0, sizeof(event->symbol)) || kfunc != !!event->symbol[0])
		return false;
	if (rawpmc_event_uses_counter(event))
		return !(event->flags & ~(RAWPMC_EVENT_PAIR | RAWPMC_EVENT_SET_CYCLES));

	if (event->counter || event->extra || (event->flags & ~flags))
		return false;
	if (rawpmc_event_is_software(event) && event->sets != all_sets)
		return false;
	if (event->kind == RAWPMC_EVENT_PAGE_FAULTS)
		return event->select && !(event->select & ~SELECT_RINGS);
	/* Its unit knows which selects it takes. */
	return uncore ? !(params->flags & RAWPMC_CONFIG_SELF) : !event->select;
}

/* One probe serves all CPUs. */
static bool same_source(const struct rawpmc_event *a, const struct rawpmc_event *b)
{
	if (!rawpmc_event_is_software(a) && !rawpmc_event_is_software(b))
		return true;
	return a->kind == b->kind && a->select == b->select && a->box == b->box &&
	       !((a->flags ^ b->flags) & ~RAWPMC_EVENT_EXCLUDED) && !strcmp(a->symbol, b->symbol);
}

/* Read one element of a caller's array, whose elements may be shorter or longer than ours. */
static int copy_element(void *element, size_t size, u64 array, size_t stride, unsigned int index)
{
	return copy_struct_from_user(element, size, u64_to_user_ptr(array) + index * stride,
				     stride);
}

static bool rdpmc_reads_uncore(unsigned int kind)
{
	return kind == RAWPMC_EVENT_AMD_L3 || kind == RAWPMC_EVENT_AMD_DF ||
	       kind == RAWPMC_EVENT_AMD_DRAM;
}

static int take_events(struct rawpmc_measurement *measurement, struct rawpmc_cpu *cpu,
		       const struct rawpmc_cpu_config_ext *request, struct rawpmc_config *config)
{
	const struct rawpmc_params *params = &measurement->params;
	/* What the events take to count, they also take for a thread to see in its regions. */
	struct rawpmc_privilege *privilege = &measurement->regions.privilege;
	const struct rawpmc_event *first = rawpmc_ring_events(measurement->cpus[0]->ring);
	struct rawpmc_event *events = rawpmc_ring_events(cpu->ring);
	struct rawpmc_event_ext *events_ext = rawpmc_ring_events_ext(cpu->ring);
	size_t stride = config->event_size ?: sizeof(*events);
	u64 selects = request->base.trigger_select;
	unsigned int i;
	int err;

	for (i = 0; i < params->nr_events; i++) {
		err = copy_element(&events_ext[i], sizeof(*events_ext), request->base.events,
				   stride, i);
		if (err)
			return err;
		/* A ring's events can be given again as they are. */
		if (rawpmc_event_is_software(&events_ext[i].base))
			events_ext[i].base.flags &= ~RAWPMC_EVENT_REPEATED;
		if (RAWPMC_EVENT_IS_UNCORE(events_ext[i].base.kind))
			events_ext[i].base.flags &= ~RAWPMC_EVENT_EXCLUDED;
		events[i] = events_ext[i].base;
		if (!event_valid(&events[i], params) || !same_source(&events[i], &first[i])) {
			config->refused_event = i;
			return refuse(config, RAWPMC_REFUSED_EVENT);
		}
		selects |= rawpmc_event_uses_counter(&events[i]) ? events[i].select : 0;
		privilege->perfmon |= rawpmc_source_is_privileged(events[i].kind);
		privilege->kprobes |= events[i].kind == RAWPMC_EVENT_KFUNC;
		measurement->counts_others |= rdpmc_reads_uncore(events[i].kind);
	}
	if (selects & RAWPMC_SELECT_ANY) {
		privilege->perfmon = true;
		measurement->counts_others = true;
	}
	measurement->privilege.perfmon |= privilege->perfmon;
	measurement->privilege.kprobes |= privilege->kprobes;

	err = rawpmc_counters_lay_out(&cpu->counters, params, request);
	config->refused_event = cpu->counters.refused_event;
	measurement->counters |= err ? 0 : rawpmc_counters_needs(&cpu->counters, params->nr_events);
	return err == -EINVAL ? refuse(config, RAWPMC_REFUSED_EVENT) : err;
}

/* Whether the next CPU of the request may start after the others. */
static bool may_defer(const struct rawpmc_measurement *measurement)
{
	return (measurement->params.flags & RAWPMC_CONFIG_ALL_CPUS) && measurement->nr_cpus;
}

/* An offline CPU cannot be asked, so it is taken to be like the one before. */
static void assume_pmu(const struct rawpmc_measurement *measurement, struct rawpmc_pmu *pmu)
{
	unsigned int id = pmu->info.cpu;

	*pmu = measurement->cpus[measurement->nr_cpus - 1]->counters.pmu;
	pmu->assumed = true;
	pmu->info.cpu = id;
	pmu->info.features |= RAWPMC_PMU_DEFERRED;
}

static int take_cpu_config(struct rawpmc_measurement *measurement, struct rawpmc_config *config,
			   struct rawpmc_losses *losses)
{
	struct rawpmc_cpu_config_ext request;
	struct rawpmc_ring *ring;
	struct rawpmc_cpu *cpu;
	struct rawpmc_pmu pmu;
	int err;

	err = copy_element(&request, sizeof(request), config->cpus,
			   config->cpu_size ?: sizeof(request.base), measurement->nr_cpus);
	if (err)
		return err;
	config->refused_cpu = request.base.cpu;
	if (!is_zero(request.base.reserved) || !is_zero(request.reserved))
		return -EINVAL;
	if (rawpmc_pmu_probe(&pmu, request.base.cpu) == RAWPMC_REFUSED_CPU_OFFLINE &&
	    may_defer(measurement))
		assume_pmu(measurement, &pmu);
	if (pmu.info.refusal)
		return refuse(config, pmu.info.refusal);
	if (may_defer(measurement) && (config->params.flags & RAWPMC_CONFIG_SHARED) &&
	    tick_nohz_full_cpu(request.base.cpu))
		pmu.info.features |= RAWPMC_PMU_DEFERRED;
	if (cpumask_test_and_set_cpu(request.base.cpu, measurement->mask))
		return -EINVAL;
	if (config->params.period && !(pmu.info.features & RAWPMC_PMU_OVERFLOW))
		return refuse(config, RAWPMC_REFUSED_NO_APIC);
	if ((config->params.flags & RAWPMC_CONFIG_FREEZE) &&
	    !(pmu.info.features & RAWPMC_PMU_FREEZE))
		return refuse(config, RAWPMC_REFUSED_NO_FREEZE);
	if ((config->params.flags & RAWPMC_CONFIG_PRECISE) &&
	    !(pmu.info.features & (RAWPMC_PMU_PEBS | RAWPMC_PMU_IBS)))
		return refuse(config, pmu.info.features & RAWPMC_PMU_PEBS_UNSAFE ?
					      RAWPMC_REFUSED_PEBS_GUESTS :
					      RAWPMC_REFUSED_NO_PRECISE);

	ring = rawpmc_ring_create(config, &request, &pmu, losses);
	if (PTR_ERR_OR_ZERO(ring) == -EDQUOT)
		return refuse(config, RAWPMC_REFUSED_MEMORY_LIMIT);
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	cpu = rawpmc_cpu_create(measurement, &pmu, ring);
	if (!cpu) {
		rawpmc_ring_uncharge(ring, ring->creator);
		rawpmc_ring_put(ring);
		return -ENOMEM;
	}
	measurement->cpus[measurement->nr_cpus++] = cpu;
	return rawpmc_split_create(cpu) ?: take_events(measurement, cpu, &request, config);
}

static int take_cpu_configs(struct rawpmc_measurement *measurement, struct rawpmc_config *config)
{
	struct rawpmc_losses *losses = rawpmc_losses_create();
	int err = 0;

	if (!losses)
		return -ENOMEM;
	while (!err && measurement->nr_cpus < config->nr_cpus)
		err = take_cpu_config(measurement, config, losses);
	rawpmc_losses_put(losses);
	return err;
}

static int add_hooks(struct rawpmc_measurement *measurement, struct rawpmc_config *config)
{
	int err;

	err = rawpmc_probes_create(&measurement->probes,
				   rawpmc_ring_events(measurement->cpus[0]->ring),
				   measurement->params.nr_events, &config->refused_event);
	if (!err && (measurement->params.flags & RAWPMC_CONFIG_TRACK))
		err = rawpmc_tracker_create(measurement);
	if (!err && (config->params.flags & RAWPMC_CONFIG_SPLIT) &&
	    !(config->params.flags & RAWPMC_CONFIG_TASK))
		err = rawpmc_cgroups_create(measurement, config);
	if (!err && (measurement->params.flags & RAWPMC_CONFIG_MAPPINGS))
		err = rawpmc_mappings_create(measurement);
	err = err ?: rawpmc_sched_attach(measurement);
	return err == -ENOENT ? refuse(config, RAWPMC_REFUSED_PROBE) : err;
}

static int take_hardware(struct rawpmc_measurement *measurement, struct rawpmc_config *config)
{
	unsigned int i;
	int err = rawpmc_reserve_get(measurement, config);

	if (err)
		return err;
	for (i = 0; i < measurement->nr_cpus; i++)
		rawpmc_cpu_prepare(measurement->cpus[i]);
	rawpmc_regions_prepare(measurement);
	return rawpmc_measurement_take_cpus(measurement, config);
}

static int open_sources(struct rawpmc_measurement *measurement, struct rawpmc_config *config)
{
	int err = refuse(config, rawpmc_sources_open(measurement, config));
	unsigned int i;

	/* A source may have kept a CPU from waiting for a thread. */
	for (i = 0; !err && i < measurement->nr_cpus; i++)
		rawpmc_ring_set_features(measurement->cpus[i]->ring,
					 measurement->cpus[i]->counters.pmu.info.features);
	return err;
}

static int build(struct rawpmc_measurement *measurement, struct rawpmc_config *config)
{
	struct rawpmc_privilege *privilege = &measurement->privilege;
	u32 flags = config->params.flags;
	int err;

	privilege->owner = current_euid();
	privilege->owner_only = flags & RAWPMC_CONFIG_TRACK;
	privilege->perfmon = flags & (RAWPMC_CONFIG_ANY_TASK | RAWPMC_CONFIG_KERNEL_IP);
	privilege->enclaves = flags & RAWPMC_CONFIG_ENCLAVE;
	privilege->any_task = flags & RAWPMC_CONFIG_ANY_TASK;
	privilege->memory =
		flags & (RAWPMC_CONFIG_STACK | RAWPMC_CONFIG_ENCLAVE | RAWPMC_CONFIG_DATA);
	/* A sample that was made in one task can be taken in the next. */
	if ((flags & RAWPMC_CONFIG_PRECISE) &&
	    !(flags & (RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_ANY_TASK)))
		return refuse(config, RAWPMC_REFUSED_CAPABILITY);

	if (flags & RAWPMC_CONFIG_SELF) {
		measurement->self = rawpmc_self_create();
		if (!measurement->self)
			return -ENOMEM;
	}
	err = take_cpu_configs(measurement, config);
	if (err)
		return err;
	config->refused_cpu = -1;

	err = refuse(config, rawpmc_privilege_check(privilege));
	if (!err)
		err = add_hooks(measurement, config);
	if (!err)
		err = open_sources(measurement, config);
	err = err ?: take_hardware(measurement, config);
	if (!err && measurement->self && rawpmc_tracker_attach_self(measurement->tracker, config))
		err = refuse(config, RAWPMC_REFUSED_THREAD_TAKEN);
	return err;
}

struct rawpmc_measurement *rawpmc_measurement_create(struct rawpmc_config *config)
{
	struct rawpmc_measurement *measurement;
	int err;

	config->refusal = RAWPMC_REFUSED_NOTHING;
	config->refused_cpu = -1;
	config->refused_event = -1;
	config->id = 0;
	config->holder = (struct rawpmc_holder){};
	config->general_taken = 0;
	config->fixed_taken = 0;
	if (!config_valid(config))
		return ERR_PTR(-EINVAL);

	measurement = rawpmc_measurement_alloc(config);
	if (!measurement)
		return ERR_PTR(-ENOMEM);
	config->id = measurement->id;
	err = build(measurement, config);
	if (err) {
		rawpmc_measurement_destroy(measurement);
		return ERR_PTR(err);
	}
	return measurement;
}
