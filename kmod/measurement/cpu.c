// SPDX-License-Identifier: GPL-2.0
/* The life of one CPU of a measurement: start, pause, resume, change of thread, and stop. */
#include <linux/slab.h>

#include "measurement.h"
#include "measurement/writes.h"
#include "pmu/pmi.h"
#include "pmu/rdpmc.h"
#include "snapshot/snapshot.h"
#include "source/sources.h"
#include "task/regions.h"
#include "task/self.h"
#include "task/share.h"
#include "task/split.h"
#include "task/tracker.h"

/*
 * The fastest that any event is taken to count, as a power of two for each
 * nanosecond. Occupancy events add dozens each cycle; the cores with narrow
 * counters are slower and narrower themselves.
 */
#define RATE_SHIFT_WIDE 9
#define RATE_SHIFT_NARROW 7
#define WIDE_BITS 48
#define CLOCK_SLACK_NS (100 * NSEC_PER_USEC)

/* On success the CPU takes over the reference to @ring. NULL if there is no memory. */
struct rawpmc_cpu *rawpmc_cpu_create(struct rawpmc_measurement *measurement,
				     const struct rawpmc_pmu *pmu, struct rawpmc_ring *ring)
{
	const struct rawpmc_params *params = &measurement->params;
	int node = cpu_to_node(pmu->info.cpu);
	struct rawpmc_cpu *cpu;

	cpu = kzalloc_node(sizeof(*cpu), GFP_KERNEL_ACCOUNT, node);
	if (!cpu)
		return NULL;

	ring->header->id = measurement->id;
	rawpmc_ring_init_writer(ring, &cpu->writer);
	cpu->ring = ring;
	cpu->id = pmu->info.cpu;
	cpu->measurement = measurement;
	cpu->nr_events = params->nr_events;
	cpu->record.size = sizeof(cpu->record) + params->nr_events * sizeof(u64);
	cpu->counters.pmu = *pmu;
	cpu->counters.events = rawpmc_ring_events(ring);
	cpu->counters.totals = cpu->totals;
	cpu->counters.refused_event = -1;
	INIT_LIST_HEAD(&cpu->backlog.tables);
	return cpu;
}

static bool counts_column(const struct rawpmc_cpu *cpu, u16 column)
{
	const struct rawpmc_event *events = cpu->counters.events;
	unsigned int i;

	for (i = 0; i < cpu->nr_events; i++)
		if (events[i].column == column && events[i].kind != RAWPMC_EVENT_NONE)
			return true;
	return column == RAWPMC_NO_COLUMN;
}

/* Once the counters are laid out and the probes placed. */
void rawpmc_cpu_prepare(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_measurement *measurement = cpu->measurement;
	const struct rawpmc_pmu_info *info = &cpu->counters.pmu.info;
	unsigned int width = min_not_zero(info->general_width, info->fixed_width);
	unsigned int i;

	cpu->self = measurement->self;
	for (i = 0; i < cpu->nr_events; i++)
		cpu->lacks_column |= !counts_column(cpu, cpu->counters.events[i].column);
	cpu->rate_shift = width >= WIDE_BITS ? RATE_SHIFT_WIDE : RATE_SHIFT_NARROW;
	cpu->sure_delta = (u64)(CLOCK_SLACK_NS + hrtimer_resolution) << cpu->rate_shift;
	/* Reading within half the range leaves the other half to tell a foreign write by. */
	cpu->timer.wrap_ns = BIT_ULL(width - 1 - cpu->rate_shift);
	cpu->has_sources = measurement->probes.count;
	if ((info->features & RAWPMC_PMU_ENCLAVE) && !rawpmc_is_shared(measurement))
		cpu->enclave_status = cpu->counters.pmu.family->global_status;
	cpu->slow_samples =
		measurement->params.flags & (RAWPMC_CONFIG_IP | RAWPMC_CONFIG_STOP_ABOVE |
					     RAWPMC_CONFIG_SPLIT | RAWPMC_CONFIG_FREEZE);
	cpu->ring->privilege = measurement->privilege;
	cpu->ring->header->trigger_select = cpu->counters.trigger_select;

	rawpmc_timer_init(cpu);
	rawpmc_trigger_init(cpu);
	rawpmc_rotation_init(cpu);
	rawpmc_cpu_init_threshold(cpu);
}

void rawpmc_cpu_destroy(struct rawpmc_cpu *cpu)
{
	rawpmc_counters_free(&cpu->counters);
	rawpmc_split_destroy(cpu);
	rawpmc_ring_uncharge(cpu->ring, cpu->ring->creator);
	rawpmc_ring_put(cpu->ring);
	kfree(cpu);
}

static void update_scope(struct rawpmc_cpu *cpu)
{
	bool task_scope = cpu->measurement->params.flags & RAWPMC_CONFIG_TASK;

	cpu->counting = cpu->running && (task_scope ? !!cpu->thread : !cpu->excluded);
	cpu->reading = cpu->counting && cpu->loaded;
	cpu->stall.counted |= cpu->counting;
}

static void publish_self(struct rawpmc_cpu *cpu)
{
	if (cpu->self)
		rawpmc_self_publish(cpu);
}

static void load(struct rawpmc_cpu *cpu)
{
	if (cpu->lost)
		return;
	if (rawpmc_share_load(cpu))
		rawpmc_cpu_lose(cpu);
	cpu->reading = cpu->loaded;
}

/* The trial needs the counters, which the thread that it has interrupted may be using. */
void rawpmc_cpu_try(struct rawpmc_cpu *cpu)
{
	struct rawpmc_cpu *borrower = cpu->share ? cpu->share->borrower : NULL;
	bool interrupted = false;

	if (borrower) {
		rawpmc_snapshot_enter(borrower);
		interrupted = borrower->loaded;
	}
	if (interrupted) {
		rawpmc_update_totals(borrower, rawpmc_now(borrower));
		rawpmc_share_unload(borrower);
	}
	cpu->refusal = rawpmc_counters_try(&cpu->counters, cpu->measurement->params.nr_sets);
	if (interrupted) {
		load(borrower);
		publish_self(borrower);
	}
	if (borrower)
		rawpmc_snapshot_leave(borrower);
}

static enum rawpmc_refusal program(struct rawpmc_cpu *cpu)
{
	struct rawpmc_counters *counters = &cpu->counters;
	enum rawpmc_refusal refusal;

	if (cpu->share) {
		refusal = rawpmc_share_join(cpu);
		return refusal || !cpu->counting ? refusal : rawpmc_share_load(cpu);
	}
	cpu->loaded = true;
	__this_cpu_write(rawpmc_last_loaded, cpu);
	refusal = rawpmc_counters_claim(counters);
	if (!refusal)
		refusal = rawpmc_counters_enter(counters, cpu->record.set);
	if (!refusal && counters->trigger && rawpmc_overflow_start(cpu))
		refusal = RAWPMC_REFUSED_MSR_FAULT;
	return refusal;
}

static void begin(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	u64 now;

	rawpmc_snapshot_enter(cpu);
	now = rawpmc_now(cpu);
	rawpmc_update_totals(cpu, now);
	cpu->checked_ns = now;
	cpu->running = true;
	update_scope(cpu);

	cpu->refusal = cpu->lost ? RAWPMC_REFUSED_NOTHING : program(cpu);
	update_scope(cpu);
	rawpmc_stall_start(cpu, now);
	rawpmc_rotation_begin_slice(cpu);
	rawpmc_timer_start(cpu, now);
	rawpmc_publish(cpu, type);
	if (cpu->refusal)
		rawpmc_cpu_lose(cpu);
	publish_self(cpu);
	rawpmc_snapshot_leave(cpu);
}

/* What CONFIGURE would have checked, had the CPU been online. */
static enum rawpmc_refusal check_assumptions(struct rawpmc_cpu *cpu)
{
	if (!rawpmc_pmu_is_here(&cpu->counters.pmu) || !rawpmc_sources_cover(cpu))
		return RAWPMC_REFUSED_CPU_OFFLINE;
	rawpmc_cpu_try(cpu);
	return cpu->refusal;
}

static bool is_deferred(const struct rawpmc_cpu *cpu)
{
	return cpu->counters.pmu.info.features & RAWPMC_PMU_DEFERRED;
}

void rawpmc_cpu_start(struct rawpmc_cpu *cpu)
{
	cpu->ring->header->start_ns = cpu->measurement->start_ns;
	cpu->refusal = cpu->assumed ? check_assumptions(cpu) : RAWPMC_REFUSED_NOTHING;
	if (cpu->refusal)
		return;
	cpu->assumed = false;
	if (!is_deferred(cpu) || !cpu->share || cpu->thread) {
		begin(cpu, RAWPMC_RECORD_START);
		return;
	}
	/* The counters are zeroed now, as RDPMC shows them to threads that are not tracked too. */
	cpu->refusal = rawpmc_share_join(cpu);
	cpu->awaits_thread = !cpu->refusal;
}

static noinline void start_for_thread(struct rawpmc_cpu *cpu)
{
	cpu->awaits_thread = false;
	if (!rawpmc_losses_ended(cpu->ring->losses))
		begin(cpu, RAWPMC_RECORD_START);
}

static bool has_yet_to_start(struct rawpmc_cpu *cpu)
{
	return is_deferred(cpu) && !cpu->record.seq && !cpu->missed && cpu->measurement->start_ns &&
	       !rawpmc_losses_ended(cpu->ring->losses);
}

static bool is_paused(struct rawpmc_cpu *cpu)
{
	return cpu->record.seq && !cpu->running && !cpu->backlog.holds_stop &&
	       !rawpmc_ring_is_complete(cpu->ring);
}

void rawpmc_cpu_resume(struct rawpmc_cpu *cpu)
{
	if (has_yet_to_start(cpu)) {
		rawpmc_cpu_start(cpu);
		cpu->missed = cpu->refusal && !cpu->record.seq;
		return;
	}
	if (!is_paused(cpu))
		return;
	cpu->record.tally.gap++;
	if (cpu->self && cpu->thread) {
		rawpmc_self_arrive(cpu);
		rawpmc_self_disturb(cpu->self, RAWPMC_SELF_UNCOUNTED);
	}
	begin(cpu, RAWPMC_RECORD_RESUME);
}

static void stop_counting(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	if (rawpmc_stall_needs_trial(cpu)) {
		rawpmc_cpu_try(cpu);
		if (cpu->refusal == RAWPMC_REFUSED_STARVED)
			rawpmc_stall_flag(cpu, cpu->counters.refused_event < 0);
	}

	rawpmc_snapshot_enter(cpu);
	if (cpu->running)
		rawpmc_timer_finish(cpu, type);
	publish_self(cpu);
	rawpmc_snapshot_leave(cpu);
}

/* Shared counters stay claimed and zeroed, until rawpmc_cpu_stop(). */
void rawpmc_cpu_stop_counting(struct rawpmc_cpu *cpu)
{
	stop_counting(cpu, RAWPMC_RECORD_STOP);
}

static void end(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	stop_counting(cpu, type);
	rawpmc_snapshot_enter(cpu);
	rawpmc_counters_release(&cpu->counters);
	if (cpu->share)
		rawpmc_share_leave(cpu);
	rawpmc_snapshot_leave(cpu);
	cpu->awaits_thread = false;
	__this_cpu_cmpxchg(rawpmc_last_loaded, cpu, NULL);

	/* A hard timer of this CPU cannot be running now. Left queued, it would migrate. */
	hrtimer_try_to_cancel(&cpu->timer.hrtimer);
}

void rawpmc_cpu_pause(struct rawpmc_cpu *cpu)
{
	end(cpu, RAWPMC_RECORD_PAUSE);
}

void rawpmc_cpu_stop(struct rawpmc_cpu *cpu)
{
	end(cpu, RAWPMC_RECORD_STOP);
}

/* In a panic, which may have come in the middle of anything: only restore the registers. */
void rawpmc_cpu_crash(struct rawpmc_cpu *cpu)
{
	rawpmc_trigger_disarm(cpu);
	rawpmc_counters_release(&cpu->counters);
	if (cpu->share)
		rawpmc_share_leave(cpu);
}

/* From any CPU, after the stop: close the ring of one that was paused or never started. */
void rawpmc_cpu_abandon(struct rawpmc_cpu *cpu)
{
	if (is_paused(cpu)) {
		cpu->record.tally.gap++;
		cpu->record.time_ns = rawpmc_now(cpu);
		local_irq_disable();
		rawpmc_backlog_end(cpu);
		local_irq_enable();
	} else if (!cpu->backlog.holds_stop) {
		rawpmc_ring_complete(cpu->ring);
	}
}

/*
 * In task scope, the first thread has come or the last has gone. Counters that are
 * not shared run on for other tasks, whose counts are passed over here.
 */
static noinline void change_scope(struct rawpmc_cpu *cpu)
{
	update_scope(cpu);
	if (cpu->share) {
		if (cpu->counting)
			load(cpu);
		else
			rawpmc_share_unload(cpu);
		return;
	}
	if (cpu->counters.trigger && cpu->loaded &&
	    rawpmc_counters_gate_trigger(&cpu->counters, cpu->counting))
		rawpmc_cpu_lose(cpu);
	if (cpu->reading)
		rawpmc_counters_skip(&cpu->counters);
}

static __always_inline void switch_threads(struct rawpmc_cpu *cpu, struct rawpmc_thread *next)
{
	struct rawpmc_thread *prev = cpu->thread;
	unsigned long i;

	/* Reading the clock would cost as much as the rest, and only sources need it. */
	if (cpu->running)
		rawpmc_update_totals(cpu, cpu->has_sources ? rawpmc_now(cpu) : cpu->record.time_ns);
	for (i = prev ? cpu->nr_events : 0; i; i--)
		prev->totals[i - 1] += cpu->totals[i - 1];
	for (i = next ? cpu->nr_events : 0; i; i--)
		next->totals[i - 1] -= cpu->totals[i - 1];
	cpu->thread = next;
	if (unlikely(cpu->split) && !cpu->measurement->cgroups)
		rawpmc_split_switch(cpu, next ? next->task : NULL, RAWPMC_NO_CGROUP);
	if (cpu->self && next)
		rawpmc_self_arrive(cpu);
	if (!(prev && next) && cpu->running &&
	    (cpu->measurement->params.flags & RAWPMC_CONFIG_TASK))
		change_scope(cpu);
	if (cpu->self)
		rawpmc_self_publish_switch(cpu, prev);
}

static noinline void switch_with_readers(struct rawpmc_cpu *cpu, struct rawpmc_thread *next)
{
	struct rawpmc_thread *prev = cpu->thread;

	if (prev && prev->regions)
		rawpmc_regions_leave(cpu, prev->regions);
	/* Going by way of no thread zeroes the counters, which RDPMC shows to the next process. */
	if (prev && next && prev->task->mm != next->task->mm && READ_ONCE(rawpmc_nr_grants) &&
	    cpu->share)
		switch_threads(cpu, NULL);
	switch_threads(cpu, next);
	if (next && next->regions)
		rawpmc_regions_arrive(cpu, next->regions);
}

/* A tracked thread leaves the CPU, or one arrives, or both. */
void rawpmc_cpu_switch(struct rawpmc_cpu *cpu, struct rawpmc_thread *next)
{
	if (unlikely(cpu->awaits_thread))
		start_for_thread(cpu);
	rawpmc_snapshot_enter(cpu);
	if (unlikely(cpu->has_regions | READ_ONCE(rawpmc_nr_grants)))
		switch_with_readers(cpu, next);
	else
		switch_threads(cpu, next);
	rawpmc_snapshot_leave(cpu);
}

/* The same where every task is followed. @next is NULL for one that is not counted. */
void rawpmc_cpu_switch_task(struct rawpmc_cpu *cpu, struct task_struct *next, u32 cgroup)
{
	bool was_excluded = cpu->excluded;

	rawpmc_snapshot_enter(cpu);
	if (cpu->running)
		rawpmc_update_totals(cpu, cpu->has_sources ? rawpmc_now(cpu) : cpu->record.time_ns);
	rawpmc_split_switch(cpu, next, cgroup);
	cpu->excluded = !next;
	if (cpu->running && cpu->excluded != was_excluded)
		change_scope(cpu);
	rawpmc_snapshot_leave(cpu);
}

/* The thread that counts itself is on this CPU, and has asked for its totals. */
void rawpmc_cpu_update_self(struct rawpmc_cpu *cpu)
{
	rawpmc_snapshot_enter(cpu);
	if (cpu->running) {
		rawpmc_update_totals(cpu, rawpmc_now(cpu));
		rawpmc_cpu_check(cpu, cpu->record.time_ns);
	}
	rawpmc_self_publish(cpu);
	rawpmc_snapshot_leave(cpu);
}
