// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots that a program asks for. Anyone may ask, so this limits the rate, and
 * ignores callers that are not being tracked.
 */
#include <linux/nospec.h>
#include <linux/uaccess.h>
#include <asm/tsc.h>

#include "measurement.h"
#include "snapshot/name.h"
#include "snapshot/snapshot.h"
#include "task/regions.h"
#include "task/self.h"
#include "task/split.h"
#include "task/tracker.h"
#include "trigger/mark.h"
#include "user/request.h"

/* It interrupts other CPUs. */
#define MARK_ALL_PRICE_NS (100 * RAWPMC_MARK_PRICE_NS)

/* A mark on its way to the ring. */
struct mark {
	struct rawpmc_mark_data data;
	const struct rawpmc_name *long_name; /* NULL unless it fills the name in @data */
	struct rawpmc_name room;
};

static noinline int read_long_name(struct mark *mark, const char __user *name)
{
	int err = rawpmc_name_read(&mark->room, name);

	mark->data.name[sizeof(mark->data.name) - 1] = '\0';
	mark->long_name = &mark->room;
	return err;
}

static __always_inline int read_name(struct mark *mark, const char __user *name)
{
	long length;

	mark->data = (struct rawpmc_mark_data){};
	mark->long_name = NULL;
	length = strncpy_from_user(mark->data.name, name, sizeof(mark->data.name));
	if (likely((unsigned long)length < sizeof(mark->data.name) - 1))
		return 0;
	return length < 0 ? length : read_long_name(mark, name);
}

/*
 * Programs ignore what a mark returns, so those who measure the caller are told of the loss.
 * The mark takes no number, as it cannot have ended any region that is open.
 */
static noinline int reject_name(int err)
{
	struct rawpmc_tracker_cpu *local;

	local_irq_disable();
	for_each_running(local)
		if (!local->tracker->self && !rawpmc_losses_ended(local->tracker->losses))
			rawpmc_losses_drop_mark(local->tracker->losses, NULL, RAWPMC_DROP_BAD_NAME);
	local_irq_enable();
	return err;
}

static __always_inline void read_thread(const struct rawpmc_cpu *cpu,
					const struct rawpmc_thread *thread, u64 *values)
{
	u64 machine = cpu->measurement->probes.machine;
	unsigned long i, count = cpu->nr_events;

	for (i = 0; i < count; i++)
		values[i] = cpu->totals[i] + thread->totals[i];
	for (; unlikely(machine); machine &= machine - 1)
		values[__ffs64(machine)] = cpu->totals[__ffs64(machine)];
}

/* With @thread, which is the one on this CPU, its totals follow the mark. The caller commits. */
static __always_inline struct rawpmc_record *begin_mark(struct rawpmc_cpu *cpu,
							enum rawpmc_record_type type,
							struct mark *mark,
							struct rawpmc_thread *thread)
{
	struct rawpmc_mark_data *data = &mark->data;
	struct rawpmc_record *record;

	rawpmc_split_publish(cpu);
	if (unlikely(mark->long_name))
		rawpmc_name_publish(cpu, mark->long_name);
	record = rawpmc_publish_begin(cpu, type);
	if (thread) {
		data->pid = thread->pid;
		data->tid = thread->tid;
		data->seq = thread->mark_seq++;
	}
	*(struct rawpmc_mark_data *)rawpmc_publish_append(record, sizeof(*data)) = *data;
	if (thread)
		read_thread(cpu, thread,
			    rawpmc_publish_append(record, cpu->nr_events * sizeof(u64)));
	return record;
}

static bool pay_for_mark(struct rawpmc_tracker_cpu *local, const struct mark *mark, u64 now)
{
	u64 price_ns = RAWPMC_MARK_PRICE_NS;

	if (unlikely(mark->long_name))
		price_ns *= 1 + rawpmc_name_records(mark->long_name);
	return rawpmc_pay(&local->marks_paid_ns, now, price_ns, RAWPMC_MARK_CREDIT_NS);
}

static int drop(struct rawpmc_losses *losses, struct rawpmc_thread *thread,
		enum rawpmc_drop_reason reason)
{
	rawpmc_losses_drop_mark(losses, thread, reason);
	return -ENOBUFS;
}

/* The thread is on a CPU that is not counting. After the end, that loses nothing. */
static int mark_uncounted(struct rawpmc_tracker *tracker, struct rawpmc_thread *thread)
{
	if (rawpmc_losses_ended(tracker->losses))
		return -ENOENT;
	return drop(tracker->losses, thread, RAWPMC_DROP_UNCOUNTED);
}

static int mark_tracked(struct rawpmc_tracker *tracker, struct rawpmc_tracker_cpu *local,
			enum rawpmc_record_type type, struct mark *mark)
{
	struct rawpmc_thread *thread = local->thread;
	struct rawpmc_cpu *cpu = local->cpu;
	int err = 0;
	u64 now;

	if (!cpu)
		return mark_uncounted(tracker, thread);
	/* Tracking begins a moment before the CPUs start. */
	if (unlikely(!cpu->record.seq))
		return -ENOENT;
	if (unlikely(!atomic_read(&tracker->calibrated)) && !atomic_xchg(&tracker->calibrated, 1))
		return -EAGAIN;

	rawpmc_snapshot_enter(cpu);
	now = rawpmc_now(cpu);
	if (unlikely(!cpu->running)) {
		err = mark_uncounted(tracker, thread);
	} else if (unlikely(!pay_for_mark(local, mark, now))) {
		err = drop(tracker->losses, thread, RAWPMC_DROP_TOO_FAST);
	} else {
		rawpmc_update_totals(cpu, now);
		if (thread->regions) {
			rawpmc_backlog_remove(thread->regions);
			rawpmc_calls_before_mark(cpu, thread->regions);
		}
		begin_mark(cpu, type, mark, thread);
		rawpmc_publish_commit(cpu);
	}
	rawpmc_snapshot_leave(cpu);
	return err;
}

/* Measurements on different CPUs can track one process; only one has this CPU. */
static int mark_thread(enum rawpmc_record_type type, struct mark *mark)
{
	struct rawpmc_tracker_cpu *local;
	int result = -ENOENT;

	local_irq_disable();
	for_each_running(local) {
		int err;

		if (local->tracker->self)
			continue;
		err = mark_tracked(local->tracker, local, type, mark);
		if (local->cpu || result == -ENOENT)
			result = err;
	}
	local_irq_enable();
	return result;
}

static void mark_cpu(struct rawpmc_cpu *cpu, void *mark)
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

/* Hold a mark of every CPU to the rate. Interrupts are off. */
static int pay_for_all(struct rawpmc_losses *losses, u64 *paid_ns)
{
	if (rawpmc_pay(paid_ns, ktime_get_mono_fast_ns(), MARK_ALL_PRICE_NS, RAWPMC_MARK_CREDIT_NS))
		return 0;
	return rawpmc_losses_ended(losses) ? -ENOENT : drop(losses, NULL, RAWPMC_DROP_TOO_FAST);
}

static int mark_all(struct mark *mark)
{
	struct rawpmc_tracker_cpu *local;
	u64 id = 0;
	int err;

	local_irq_disable();
	local = rawpmc_regions_find();
	err = PTR_ERR_OR_ZERO(local);
	if (!err) {
		id = local->tracker->measurement->id;
		err = pay_for_all(local->tracker->losses, &local->marks_paid_ns);
	}
	local_irq_enable();

	return err ?: rawpmc_measurement_visit(id, mark_cpu, mark);
}

int rawpmc_mark_ring(struct rawpmc_ring *ring, const char __user *name)
{
	static DEFINE_RAW_SPINLOCK(pay_lock);
	struct mark mark;
	int err = read_name(&mark, name);

	if (err)
		return err;
	raw_spin_lock_irq(&pay_lock);
	err = pay_for_all(ring->losses, &ring->marks_paid_ns);
	raw_spin_unlock_irq(&pay_lock);
	return err ?: rawpmc_measurement_visit(ring->header->id, mark_cpu, &mark);
}

/* What a thread's frame says, or is to say. */
struct call {
	struct mark mark;
	u32 index;
	unsigned int nr_values;
	u64 values[RAWPMC_MAX_EVENTS + 1];
};

/* A thread that has tried RDPMC comes here later than it would have read, by @lag. */
static noinline void subtract_lag(struct rawpmc_tracker_cpu *local, struct call *call,
				  const u32 *lag)
{
	struct rawpmc_cpu *cpu = local->cpu;
	u32 any = 0;
	unsigned int i;

	/* With a stale page it did not try, and its call differs from the others by that. */
	if (cpu->self->page->state & RAWPMC_SELF_STALE) {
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

static __always_inline int take_reading(struct rawpmc_tracker_cpu *local, struct call *call,
					const u32 *lag)
{
	struct rawpmc_regions *regions = local->thread->regions;
	struct rawpmc_cpu *cpu = local->cpu;

	read_thread(cpu, local->thread, call->values);
	call->values[cpu->nr_events] = regions->tsc_khz ? rdtsc() : cpu->record.time_ns;
	call->nr_values = regions->nr_values;
	if (cpu->self)
		subtract_lag(local, call, lag);
	return 0;
}

static int read_before(struct rawpmc_tracker_cpu *local, struct call *call)
{
	return take_reading(local, call, local->thread->regions->table->lag_before);
}

static int read_after(struct rawpmc_tracker_cpu *local, struct call *call)
{
	return take_reading(local, call, local->thread->regions->table->lag_after);
}

/* A region that has no place in the table has no sums either, so each of its calls is a mark. */
static int begin_call(struct rawpmc_tracker_cpu *local, struct call *call)
{
	struct rawpmc_thread *thread = local->thread;
	struct rawpmc_cpu *cpu = local->cpu;

	rawpmc_backlog_remove(thread->regions);
	if (call->index < RAWPMC_MAX_REGIONS) {
		if (!rawpmc_calls_sample(cpu, thread->regions,
					 array_index_nospec(call->index, RAWPMC_MAX_REGIONS)))
			return 0;
	} else if (pay_for_mark(local, &call->mark, cpu->record.time_ns)) {
		rawpmc_calls_before_mark(cpu, thread->regions);
	} else {
		return drop(local->tracker->losses, thread, RAWPMC_DROP_TOO_FAST);
	}
	thread->regions->unended++;
	begin_mark(cpu, RAWPMC_RECORD_REGION_BEGIN, &call->mark, thread);
	rawpmc_publish_commit(cpu);
	return 1;
}

/* Its beginning has paid for it. */
static int end_call(struct rawpmc_tracker_cpu *local, struct call *call)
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
						 struct call *call),
				      struct call *call)
{
	struct rawpmc_tracker_cpu *local;
	struct rawpmc_cpu *cpu;
	int result;

	local_irq_disable();
	local = rawpmc_regions_find();
	if (IS_ERR(local) || unlikely(!local->thread->regions)) {
		/* A table serves one measurement. With a second, the thread makes plain marks. */
		rawpmc_regions_close_all(false);
		result = -ESTALE;
	} else if (unlikely(!local->cpu)) {
		result = mark_uncounted(local->tracker, local->thread);
	} else {
		cpu = local->cpu;
		rawpmc_snapshot_enter(cpu);
		if (likely(cpu->running)) {
			rawpmc_update_totals(cpu, rawpmc_now(cpu));
			result = act(local, call);
		} else {
			result = mark_uncounted(local->tracker, local->thread);
		}
		rawpmc_snapshot_leave(cpu);
	}
	local_irq_enable();
	return result;
}

static noinline int read_frame(unsigned int command, struct rawpmc_frame __user *frame)
{
	u64 __user *before = (u64 __user *)(frame + 1);
	struct call call;
	unsigned int i;
	u64 first;
	int err;

	if (command == RAWPMC_IOC_READ_BEFORE) {
		err = with_table(read_before, &call);
		for (i = 0; !err && i < call.nr_values; i++)
			err = put_user(call.values[i], before + i);
		return err;
	}
	err = with_table(read_after, &call);
	/* The lag is an estimate for an event that is not the same every time. */
	for (i = 0; !err && i < call.nr_values; i++)
		err = get_user(first, before + i) ?:
			      put_user((s64)(call.values[i] - first) < 0 ? first : call.values[i],
				       before + call.nr_values + i);
	return err;
}

static int take_counts(struct call *call, const u64 __user *before)
{
	struct rawpmc_tracker_cpu *local;
	unsigned int i;
	u64 first, last;

	local_irq_disable();
	local = rawpmc_regions_find();
	call->nr_values =
		IS_ERR(local) || !local->thread->regions ? 0 : local->thread->regions->nr_values;
	local_irq_enable();
	for (i = 0; i < call->nr_values; i++) {
		if (get_user(first, before + i) || get_user(last, before + call->nr_values + i))
			return -EFAULT;
		call->values[i] = last - first;
	}
	return 0;
}

static noinline int mark_call(unsigned int command, const struct rawpmc_frame __user *frame)
{
	const struct rawpmc_region __user *region;
	struct call call;
	s32 name_offset;
	u64 address;
	int err;

	if (get_user(address, &frame->region))
		return -EFAULT;
	region = u64_to_user_ptr(address);
	if (get_user(call.index, &region->index) || get_user(name_offset, &region->name_offset))
		return -EFAULT;
	err = read_name(&call.mark, (const char __user *)region + name_offset);
	if (err)
		return err;
	if (command == RAWPMC_IOC_CALL_END)
		return take_counts(&call, (const u64 __user *)(frame + 1)) ?:
			       with_table(end_call, &call);
	if (call.mark.long_name && rawpmc_regions_keep_name(call.index, call.mark.long_name))
		return reject_name(-ENOBUFS);
	return with_table(begin_call, &call);
}

static int open_table(struct rawpmc_regions_info __user *arg)
{
	struct rawpmc_regions_info info;
	int err = rawpmc_copy_request(&info, sizeof(info), RAWPMC_REGIONS_INFO_SIZE_V1, arg);

	return err ?: rawpmc_regions_open(&info) ?: rawpmc_copy_reply(arg, &info, sizeof(info));
}

long rawpmc_mark_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	enum rawpmc_record_type type;
	struct mark mark;
	int err;

	switch (command) {
	case RAWPMC_IOC_MARK:
	case RAWPMC_IOC_MARK_ALL:
		type = RAWPMC_RECORD_MARK;
		break;
	case RAWPMC_IOC_REGION_BEGIN:
		type = RAWPMC_RECORD_REGION_BEGIN;
		break;
	case RAWPMC_IOC_REGION_END:
		type = RAWPMC_RECORD_REGION_END;
		break;
	case RAWPMC_IOC_OPEN_REGIONS:
		return open_table((void __user *)arg);
	case RAWPMC_IOC_READ_BEFORE:
	case RAWPMC_IOC_READ_AFTER:
		return read_frame(command, (void __user *)arg);
	case RAWPMC_IOC_CALL_BEGIN:
	case RAWPMC_IOC_CALL_END:
		return mark_call(command, (void __user *)arg);
	default:
		return -ENOTTY;
	}

	err = read_name(&mark, (const char __user *)arg);
	if (err)
		return reject_name(err);
	return command == RAWPMC_IOC_MARK_ALL ? mark_all(&mark) : mark_thread(type, &mark);
}
