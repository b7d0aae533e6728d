// SPDX-License-Identifier: GPL-2.0
/* The requests of a program that marks. Anyone may make them. */
#include <linux/uaccess.h>

#include "measurement/measurement.h"
#include "task/regions.h"
#include "task/tracker.h"
#include "trigger/mark.h"
#include "user/mark.h"
#include "user/request.h"

static noinline int read_long_name(struct rawpmc_mark *mark, const char __user *name)
{
	int err = rawpmc_name_read(&mark->room, name);

	mark->data.name[sizeof(mark->data.name) - 1] = '\0';
	mark->long_name = &mark->room;
	return err;
}

static __always_inline int read_name(struct rawpmc_mark *mark, const char __user *name)
{
	long length;

	mark->data = (struct rawpmc_mark_data){};
	mark->long_name = NULL;
	length = strncpy_from_user(mark->data.name, name, sizeof(mark->data.name));
	if (likely((unsigned long)length < sizeof(mark->data.name) - 1))
		return 0;
	return length < 0 ? length : read_long_name(mark, name);
}

static int mark_all(struct rawpmc_mark *mark)
{
	struct rawpmc_tracker_cpu *local;
	u64 id = 0;
	int err;

	local_irq_disable();
	local = rawpmc_regions_find();
	err = PTR_ERR_OR_ZERO(local);
	if (!err) {
		id = local->tracker->measurement->id;
		err = rawpmc_mark_limit_all(local->tracker->losses, &local->marks_ratelimit_ns);
	}
	local_irq_enable();

	return err ?: rawpmc_measurement_visit(id, rawpmc_mark_cpu, mark);
}

int rawpmc_mark_ring(struct rawpmc_ring *ring, const char __user *name)
{
	static DEFINE_RAW_SPINLOCK(ratelimit_lock);
	struct rawpmc_mark mark;
	int err = read_name(&mark, name);

	if (err)
		return err;
	raw_spin_lock_irq(&ratelimit_lock);
	err = rawpmc_mark_limit_all(ring->losses, &ring->marks_ratelimit_ns);
	raw_spin_unlock_irq(&ratelimit_lock);
	return err ?: rawpmc_measurement_visit(ring->header->id, rawpmc_mark_cpu, &mark);
}

static noinline int read_frame(unsigned int command, struct rawpmc_frame __user *frame)
{
	u64 __user *before = (u64 __user *)(frame + 1);
	struct rawpmc_open_call call;
	unsigned int i;
	u64 first;
	int err;

	if (command == RAWPMC_IOC_READ_BEFORE) {
		err = rawpmc_call_read_before(&call);
		for (i = 0; !err && i < call.nr_values; i++)
			err = put_user(call.values[i], before + i);
		return err;
	}
	err = rawpmc_call_read_after(&call);
	/* The lag is an estimate for an event that is not the same every time. */
	for (i = 0; !err && i < call.nr_values; i++)
		err = get_user(first, before + i) ?:
			      put_user((s64)(call.values[i] - first) < 0 ? first : call.values[i],
				       before + call.nr_values + i);
	return err;
}

static int take_counts(struct rawpmc_open_call *call, const u64 __user *before)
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
	struct rawpmc_open_call call;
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
									     rawpmc_call_end(&call);
	if (call.mark.long_name && rawpmc_regions_keep_name(call.index, call.mark.long_name))
		return rawpmc_mark_reject(-ENOBUFS);
	return rawpmc_call_begin(&call);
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
	struct rawpmc_mark mark;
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
		return rawpmc_mark_reject(err);
	return command == RAWPMC_IOC_MARK_ALL ? mark_all(&mark) : rawpmc_mark_thread(type, &mark);
}
