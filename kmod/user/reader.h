/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_USER_READER_H
#define RAWPMC_USER_READER_H

#include <linux/hrtimer.h>
#include <linux/poll.h>

#include "snapshot/ring.h"

struct rawpmc_reader {
	struct rawpmc_ring *ring;
	kuid_t user; /* who is charged for it */
	u32 seen; /* the head at the last read() */
	wait_queue_head_t waiters;
	struct hrtimer timer;
};

struct rawpmc_reader *rawpmc_reader_create(const struct rawpmc_join *join);
void rawpmc_reader_destroy(struct rawpmc_reader *reader);
ssize_t rawpmc_reader_read(struct rawpmc_reader *reader, char __user *buffer, size_t size);
__poll_t rawpmc_reader_poll(struct rawpmc_reader *reader, struct file *file, poll_table *table);

#endif /* RAWPMC_USER_READER_H */
