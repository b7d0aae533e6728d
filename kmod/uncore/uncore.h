/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One event of the uncore, added up over the boxes of one domain. One CPU of the domain, its
 * leader, programs the counters and keeps the total. The others can read it without a lock.
 */
#ifndef RAWPMC_UNCORE_UNCORE_H
#define RAWPMC_UNCORE_UNCORE_H

#include <linux/atomic.h>
#include <linux/list.h>

#include "uncore/unit.h"

struct rawpmc_box_counter {
	void __iomem *io; /* NULL for MSRs */
	struct rawpmc_box box;
	u32 select_at, count_at;
	u64 select; /* that it is to have */
	u64 saved;
	u64 kept; /* what it made of @select */
	u8 index; /* in the box */
	bool held;
	bool was_frozen;
};

enum rawpmc_uncore_state {
	RAWPMC_UNCORE_UNSTARTED,
	RAWPMC_UNCORE_COUNTING,
	RAWPMC_UNCORE_PAUSED,
	RAWPMC_UNCORE_LOST, /* someone else has written one of its registers */
};

struct rawpmc_uncore {
	struct list_head link; /* of all that there are */
	const void *owner; /* events with the same one may share a box */
	const struct rawpmc_unit *unit;
	unsigned int domain;
	unsigned int leader;
	enum rawpmc_uncore_state state;
	atomic64_t total;
	u64 offset; /* the total and the counts plus this are equal in the bits that wrap */
	u64 slice_end_ns; /* of multiplexed selects */
	bool second_half;
	unsigned int nr_counters; /* 0 if the box that was asked for is in another domain */
	struct rawpmc_box_counter counters[];
};

/* claim.c. The unit for an event that is valid in itself, or NULL. */
const struct rawpmc_unit *rawpmc_uncore_unit(unsigned int kind);
/* Take a counter in each box that @event means, in the domain of the CPU that is to lead. */
enum rawpmc_refusal rawpmc_uncore_create(struct rawpmc_uncore **result,
					 const struct rawpmc_event *event, unsigned int leader,
					 unsigned int domain, const void *owner);
void rawpmc_uncore_destroy(struct rawpmc_uncore *uncore);

/* count.c. These run on the leader, with interrupts off. */
enum rawpmc_refusal rawpmc_uncore_try(struct rawpmc_uncore *uncore);
void rawpmc_uncore_arm(struct rawpmc_uncore *uncore, u64 now);
void rawpmc_uncore_disarm(struct rawpmc_uncore *uncore);
bool rawpmc_uncore_intact(struct rawpmc_uncore *uncore);
/* On any CPU of the domain, in any context. Returns false if *@total has missed events. */
bool rawpmc_uncore_read(struct rawpmc_uncore *uncore, u64 now, u64 *total);
/* The longest that the leader may leave it unread. */
u64 rawpmc_uncore_wrap_ns(const struct rawpmc_uncore *uncore);

#endif /* RAWPMC_UNCORE_UNCORE_H */
