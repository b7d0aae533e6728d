// SPDX-License-Identifier: GPL-2.0
/*
 * Following a ring. The writer wakes nobody, so a waiting reader is woken by a
 * timer of its own, on its own CPU, and looks again.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "common/quota.h"
#include "measurement/measurement.h"
#include "user/reader.h"

static enum hrtimer_restart look_again(struct hrtimer *timer)
{
	struct rawpmc_reader *reader = container_of(timer, struct rawpmc_reader, timer);

	wake_up_interruptible(&reader->waiters);
	return HRTIMER_NORESTART;
}

struct rawpmc_reader *rawpmc_reader_create(const struct rawpmc_join *join)
{
	kuid_t user = rawpmc_quota_user();
	struct rawpmc_creator creator;
	struct rawpmc_reader *reader;
	struct rawpmc_ring *ring;
	int err;

	ring = rawpmc_measurement_get_ring(join, &creator);
	if (IS_ERR(ring))
		return ERR_CAST(ring);
	err = rawpmc_refusal_errno(rawpmc_reader_check(&ring->privilege, &creator));
	rawpmc_creator_put(&creator);
	err = err ?: rawpmc_ring_charge(ring, user);
	if (err)
		goto put_ring;
	err = -ENOMEM;
	reader = kzalloc(sizeof(*reader), GFP_KERNEL_ACCOUNT);
	if (!reader)
		goto uncharge;

	reader->ring = ring;
	reader->user = user;
	init_waitqueue_head(&reader->waiters);
	hrtimer_setup(&reader->timer, look_again, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	return reader;

uncharge:
	rawpmc_ring_uncharge(ring, user);
put_ring:
	rawpmc_ring_put(ring);
	return ERR_PTR(err);
}

void rawpmc_reader_destroy(struct rawpmc_reader *reader)
{
	hrtimer_cancel(&reader->timer);
	rawpmc_ring_uncharge(reader->ring, reader->user);
	rawpmc_ring_put(reader->ring);
	kfree(reader);
}

ssize_t rawpmc_reader_read(struct rawpmc_reader *reader, char __user *buffer, size_t size)
{
	u32 head = READ_ONCE(reader->ring->header->head);

	if (size < sizeof(head))
		return -EINVAL;
	if (copy_to_user(buffer, &head, sizeof(head)))
		return -EFAULT;
	WRITE_ONCE(reader->seen, head);
	return sizeof(head);
}

__poll_t rawpmc_reader_poll(struct rawpmc_reader *reader, struct file *file, poll_table *table)
{
	__poll_t events = 0;

	poll_wait(file, &reader->waiters, table);
	if (rawpmc_ring_is_complete(reader->ring))
		events |= EPOLLHUP;
	else if (!hrtimer_is_queued(&reader->timer))
		hrtimer_start(&reader->timer, RAWPMC_POLL_NS, HRTIMER_MODE_REL_PINNED);

	if (READ_ONCE(reader->ring->header->head) != READ_ONCE(reader->seen))
		events |= EPOLLIN | EPOLLRDNORM;
	return events;
}
