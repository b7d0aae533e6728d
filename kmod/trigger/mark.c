// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots that a program asks for. Anyone may ask, so this limits the rate, and
 * ignores callers that are not being tracked.
 */
#include <linux/math64.h>
#include <linux/nospec.h>
#include <linux/random.h>
#include <asm/tsc.h>

#include "measurement_state.h"
#include "snapshot/name.h"
#include "task/regions.h"
#include "task/self.h"
#include "task/task.h"
#include "task/tracker.h"
#include "trigger/mark.h"
#include "trigger/trigger.h"

/* It interrupts other CPUs. */
#define MARK_ALL_COST_NS (100 * RAWPMC_MARK_COST_NS)
/* A region that has cooled down is back in the timeline after this. */
#define MAX_SKIP_MS 10
#define MAX_SKIP (1U << 20)

/*
 * Programs ignore what a mark returns, so those who measure the caller are told of the loss.
 * The mark takes no number, as it cannot have ended any region that is open.
 */
int rawpmc_mark_reject(int err)
{
	struct rawpmc_tracker_cpu *local;

	local_irq_disable();
	for_each_running(local)
		if (!local->tracker->self && !rawpmc_losses_ended(local->tracker->losses))
			rawpmc_losses_drop_mark(local->tracker->losses, NULL, RAWPMC_DROP_BAD_NAME);
	local_irq_enable();
	return err;
}

/* With @thread, which is the one on this CPU, its totals follow the mark. The caller commits. */
static __always_inline struct rawpmc_record *begin_mark(struct rawpmc_cpu *cpu,
							enum rawpmc_record_type type,
							struct rawpmc_mark *mark,
							struct rawpmc_thread *thread)
{
	struct rawpmc_mark_data *data = &mark->data;
	struct rawpmc_record *record;

	rawpmc_publish_pending(cpu);
	if (unlikely(mark->long_name))
		rawpmc_name_publish(cpu, mark->long_name);
	record = rawpmc_publish_begin(cpu, type);
	if (thread) {
		data->pid = thread->sum.key.pid;
		data->tid = thread->sum.key.tid;
		data->seq = thread->mark_seq++;
	}
	*(struct rawpmc_mark_data *)rawpmc_record_append(record, sizeof(*data)) = *data;
	if (thread)
		rawpmc_thread_read(cpu, thread,
				   rawpmc_record_append(record, cpu->nr_events * sizeof(u64)), 1);
	return record;
}

static int drop(struct rawpmc_losses *losses, struct rawpmc_thread *thread,
		enum rawpmc_drop_reason reason)
{
	rawpmc_losses_drop_mark(losses, thread, reason);
	return -ENOBUFS;
}

/* Enter the snapshot section and update the totals, unless the thread's CPU is not counting. */
static __always_inline int begin_snapshot(struct rawpmc_tracker_cpu *local)
{
	struct rawpmc_cpu *cpu = local->cpu;

	if (likely(cpu)) {
		rawpmc_snapshot_enter(cpu);
		if (likely(cpu->running)) {
			rawpmc_update_for(cpu, rawpmc_now(cpu), RAWPMC_UPDATE_MARK);
			return 0;
		}
		rawpmc_snapshot_leave(cpu);
	}
	/* After the end, that loses nothing. */
	if (rawpmc_losses_ended(local->tracker->losses))
		return -ENOENT;
	return drop(local->tracker->losses, local->thread, RAWPMC_DROP_UNCOUNTED);
}

/* Hold a mark that is in no sum to the rate, and publish the sums that go before it. */
static __always_inline int admit_mark(struct rawpmc_tracker_cpu *local,
				      const struct rawpmc_mark *mark)
{
	struct rawpmc_regions *regions = local->thread->regions;
	u64 cost_ns = RAWPMC_MARK_COST_NS;

	if (unlikely(mark->long_name))
		cost_ns *= 1 + rawpmc_name_records(mark->long_name);
	if (unlikely(!rawpmc_ratelimit(&local->marks_ratelimit_ns, local->cpu->record.time_ns,
				       cost_ns, RAWPMC_MARK_BURST_NS)))
		return drop(local->tracker->losses, local->thread, RAWPMC_DROP_TOO_FAST);
	if (regions) {
		rawpmc_backlog_remove(regions);
		rawpmc_calls_before_mark(local->cpu, regions);
	}
	return 0;
}

static int mark_tracked(struct rawpmc_tracker_cpu *local, enum rawpmc_record_type type,
			struct rawpmc_mark *mark)
{
	atomic_t *calibrated = &local->tracker->calibrated;
	struct rawpmc_cpu *cpu = local->cpu;
	int err;

	/* Tracking begins a moment before the CPUs start. */
	if (cpu && unlikely(!cpu->record.seq))
		return -ENOENT;
	if (cpu && unlikely(!atomic_read(calibrated)) && !atomic_xchg(calibrated, 1))
		return -EAGAIN;

	err = begin_snapshot(local);
	if (err)
		return err;
	err = admit_mark(local, mark);
	if (!err) {
		begin_mark(cpu, type, mark, local->thread);
		rawpmc_publish_commit(cpu);
	}
	rawpmc_snapshot_leave(cpu);
	return err;
}

/* Measurements on different CPUs can track one process; only one has this CPU. */
int rawpmc_mark_thread(enum rawpmc_record_type type, struct rawpmc_mark *mark)
{
	struct rawpmc_tracker_cpu *local;
	int result = -ENOENT;

	local_irq_disable();
	for_each_running(local) {
		int err;

		if (local->tracker->self)
			continue;
		err = mark_tracked(local, type, mark);
		if (local->cpu || result == -ENOENT)
			result = err;
	}
	local_irq_enable();
	return result;
}

void rawpmc_mark_cpu(struct rawpmc_cpu *cpu, void *mark)
{
	rawpmc_snapshot_enter(cpu);
	if (cpu->running) {
		rawpmc_update_totals(cpu, rawpmc_now(cpu));
		rawpmc_backlog_publish(cpu);
		begin_mark(cpu, RAWPMC_RECORD_MARK, mark, NULL);
		rawpmc_publish_commit(cpu);
	}
	rawpmc_snapshot_leave(cpu);
}

int rawpmc_mark_limit_all(struct rawpmc_losses *losses, u64 *ratelimit_ns)
{
	if (rawpmc_ratelimit(ratelimit_ns, ktime_get_mono_fast_ns(), MARK_ALL_COST_NS,
			     RAWPMC_MARK_BURST_NS))
		return 0;
	return rawpmc_losses_ended(losses) ? -ENOENT : drop(losses, NULL, RAWPMC_DROP_TOO_FAST);
}

/* A thread that has tried RDPMC comes here later than it would have read, by @lag. */
static noinline void subtract_lag(struct rawpmc_tracker_cpu *local, struct rawpmc_open_call *call,
				  const u32 *lag)
{
	struct rawpmc_cpu *cpu = local->cpu;
	u32 any = 0;
	unsigned int i;

	/* With a stale page it did not try, and its call differs from the others by that. */
	if (local->thread->regions->self->page->state & RAWPMC_SELF_STALE) {
		rawpmc_self_publish(cpu);
		any = 1;
	} else {
		for (i = 0; i < cpu->nr_events; i++) {
			u32 count = READ_ONCE(lag[i]);

			call->values[i] -= count;
			any |= count;
		}
	}
	if (any)
		rawpmc_losses_adjust_reading(local->tracker->losses);
}

static __always_inline int take_reading(struct rawpmc_tracker_cpu *local,
					struct rawpmc_open_call *call, const u32 *lag)
{
	struct rawpmc_regions *regions = local->thread->regions;
	struct rawpmc_cpu *cpu = local->cpu;

	rawpmc_thread_read(cpu, local->thread, call->values, 1);
	call->values[cpu->nr_events] = regions->tsc_khz ? rdtsc() : cpu->record.time_ns;
	call->nr_values = regions->nr_values;
	if (rawpmc_cpu_has_page(cpu))
		subtract_lag(local, call, lag);
	return 0;
}

static int read_before(struct rawpmc_tracker_cpu *local, struct rawpmc_open_call *call)
{
	return take_reading(local, call, local->thread->regions->table->lag_before);
}

static int read_after(struct rawpmc_tracker_cpu *local, struct rawpmc_open_call *call)
{
	return take_reading(local, call, local->thread->regions->table->lag_after);
}

/* At random, so that the samples cannot lock on to a rhythm of the program. */
static u32 draw_skip(struct rawpmc_cpu *cpu, u32 calls, u64 elapsed_ns)
{
	u64 mean = div64_u64((u64)calls * RAWPMC_CALL_COST_NS, elapsed_ns + 1);

	return mul_u64_u32_shr(2 * min_t(u64, mean + 1, MAX_SKIP),
			       prandom_u32_state(&cpu->triggers.calls_random), 32);
}

/*
 * Whether the call that begins goes in the timeline. The thread cannot decide that: it sees
 * neither the ring nor the CPU's rate, and what it did to decide would count in outer regions.
 */
static bool pick_call(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions, unsigned int index)
{
	struct rawpmc_region_state *state = &regions->states[index];
	struct rawpmc_region *region = rawpmc_region_at(regions, index);
	u32 calls = READ_ONCE(region->calls), weight = calls - state->calls_at_sample + 1;
	u64 now = cpu->record.time_ns;
	bool picked = rawpmc_calls_have_room(cpu, RAWPMC_RING_HALF);
	bool hot = !picked || !rawpmc_ratelimit(&state->ratelimit_ns, now, RAWPMC_CALL_COST_NS,
						RAWPMC_CALL_BURST_NS);

	if (!state->sample_ns)
		state->sample_ns = now;
	region->skip = hot ? draw_skip(cpu, weight, now - state->sample_ns) : 0;
	region->due = regions->tsc_khz ? rdtsc() + (u64)MAX_SKIP_MS * regions->tsc_khz :
					 now + MAX_SKIP_MS * NSEC_PER_MSEC;
	if (!picked)
		return false;

	state->hot = hot;
	rawpmc_calls_before_call(cpu, regions, index);
	state->calls_at_sample = calls;
	state->weight = weight;
	state->sample_ns = now;
	return true;
}

/* A region that has no place in the table has no sums either, so each of its calls is a mark. */
static int begin_call(struct rawpmc_tracker_cpu *local, struct rawpmc_open_call *call)
{
	struct rawpmc_thread *thread = local->thread;
	struct rawpmc_cpu *cpu = local->cpu;

	if (call->index < RAWPMC_MAX_REGIONS) {
		rawpmc_backlog_remove(thread->regions);
		if (!pick_call(cpu, thread->regions,
			       array_index_nospec(call->index, RAWPMC_MAX_REGIONS)))
			return 0;
	} else if (admit_mark(local, &call->mark)) {
		return -ENOBUFS;
	}
	thread->regions->unended++;
	begin_mark(cpu, RAWPMC_RECORD_REGION_BEGIN, &call->mark, thread);
	rawpmc_publish_commit(cpu);
	return 1;
}

/* Its beginning has counted against the rate. */
static int end_call(struct rawpmc_tracker_cpu *local, struct rawpmc_open_call *call)
{
	struct rawpmc_regions *regions = local->thread->regions;
	const struct rawpmc_region_state *state = NULL;
	struct rawpmc_cpu *cpu = local->cpu;
	struct rawpmc_record *record;
	struct rawpmc_call *part;
	u64 *counts;

	if (!regions->unended || call->nr_values != regions->nr_values)
		return -EINVAL;
	regions->unended--;
	rawpmc_backlog_remove(regions);
	if (call->index < RAWPMC_MAX_REGIONS)
		state = &regions->states[array_index_nospec(call->index, RAWPMC_MAX_REGIONS)];
	if (!state || !state->hot)
		rawpmc_calls_before_mark(cpu, regions);

	record = begin_mark(cpu, RAWPMC_RECORD_REGION_END, &call->mark, local->thread);
	part = rawpmc_record_add_part(record, RAWPMC_PART_CALL, RAWPMC_CALL_SIZE(cpu->nr_events));
	*part = (struct rawpmc_call){ .weight = state ? state->weight : 1 };
	counts = memcpy(part + 1, call->values, regions->nr_values * sizeof(u64));
	counts[cpu->nr_events] = rawpmc_regions_ns(regions, counts[cpu->nr_events]);
	rawpmc_publish_commit(cpu);
	return 0;
}

static __always_inline int with_table(int (*act)(struct rawpmc_tracker_cpu *local,
						 struct rawpmc_open_call *call),
				      struct rawpmc_open_call *call)
{
	struct rawpmc_tracker_cpu *local;
	int result;

	local_irq_disable();
	local = rawpmc_regions_find();
	if (IS_ERR(local) || unlikely(!local->thread->regions)) {
		/* A table serves one measurement. With a second, the thread makes plain marks. */
		rawpmc_regions_close_all(false);
		result = -ESTALE;
	} else {
		result = begin_snapshot(local);
		if (!result) {
			result = act(local, call);
			rawpmc_snapshot_leave(local->cpu);
		}
	}
	local_irq_enable();
	return result;
}

int rawpmc_call_read_before(struct rawpmc_open_call *call)
{
	return with_table(read_before, call);
}

int rawpmc_call_read_after(struct rawpmc_open_call *call)
{
	return with_table(read_after, call);
}

int rawpmc_call_begin(struct rawpmc_open_call *call)
{
	return with_table(begin_call, call);
}

int rawpmc_call_end(struct rawpmc_open_call *call)
{
	return with_table(end_call, call);
}

static void mark_prepare(struct rawpmc_cpu *cpu)
{
	if (cpu->measurement->params.flags & RAWPMC_CONFIG_REGIONS)
		prandom_seed_state(&cpu->triggers.calls_random, get_random_u64());
}

const struct rawpmc_trigger rawpmc_mark_trigger = {
	.prepare = mark_prepare,
};
