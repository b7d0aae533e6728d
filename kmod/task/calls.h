/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_CALLS_H
#define RAWPMC_TASK_CALLS_H

#include <linux/kref.h>
#include <linux/math64.h>
#include <linux/rawpmc.h>
#include <linux/spinlock.h>

#include "common/access.h"
#include "snapshot/ring.h"

struct rawpmc_backlog;
struct rawpmc_cpu;
struct rawpmc_name;
struct rawpmc_self;

#define RAWPMC_MARK_COST_NS (NSEC_PER_SEC / RAWPMC_MARK_RATE)
#define RAWPMC_MARK_BURST_NS ((u64)RAWPMC_MARK_BURST * RAWPMC_MARK_COST_NS)
#define RAWPMC_CALL_COST_NS (NSEC_PER_SEC / RAWPMC_TIMELINE_RATE)
#define RAWPMC_CALL_BURST_NS ((u64)RAWPMC_TIMELINE_BURST * RAWPMC_CALL_COST_NS)

/* Whether the rate allows one more. @ratelimit_ns is the time by which it allows all so far. */
static inline bool rawpmc_ratelimit(u64 *ratelimit_ns, u64 now, u64 cost_ns, u64 burst_ns)
{
	if (*ratelimit_ns > now + burst_ns)
		return false;
	*ratelimit_ns = max(*ratelimit_ns, now) + cost_ns;
	return true;
}

/* The module's side of one struct rawpmc_region. */
struct rawpmc_region_state {
	u32 begins; /* as far as they have been published */
	u32 calls;
	u32 calls_at_sample; /* when the latest call was put in the timeline */
	u32 weight; /* of that call */
	bool hot; /* so calls are being left out */
	u64 sample_ns;
	u64 ratelimit_ns;
	struct rawpmc_name *long_name; /* NULL if the table has all of it */
};

/* One thread's table of regions. The thread can write anything there, so nothing in it is trusted. */
struct rawpmc_regions {
	struct list_head link; /* in its measurement's list, and then among the retired */
	struct kref kref;
	struct rawpmc_self *self;
	struct rawpmc_region_table *table;
	size_t table_size;
	unsigned int nr_values; /* the events, and the time */
	u32 tsc_khz; /* or 0 if the time is in nanoseconds */
	u32 pid;
	u32 tid;
	u64 ratelimit_ns; /* for publishing at context switches */
	u32 unended; /* calls in the timeline */
	bool abandoned; /* the thread has exited, or runs another program */

	struct rawpmc_backlog *backlog; /* that it is in, or NULL */
	struct list_head backlog_link;
	unsigned int nr_pending; /* when it was put there */

	struct rawpmc_region_state states[RAWPMC_MAX_REGIONS];
	u64 totals[]; /* that have been published: @nr_values for each region */
};

/* A measurement's tables. */
struct rawpmc_region_list {
	raw_spinlock_t lock;
	struct list_head tables;
	bool was_used;
	bool suits_rdpmc; /* its events do */
	struct rawpmc_privilege privilege; /* that a thread needs to see the counts */
};

static inline struct rawpmc_region *rawpmc_region_at(const struct rawpmc_regions *regions,
						     unsigned int index)
{
	return (void *)(regions->table + 1) + index * RAWPMC_REGION_SIZE(regions->nr_values - 1);
}

static inline u64 rawpmc_regions_ns(const struct rawpmc_regions *regions, u64 ticks)
{
	u32 khz = regions->tsc_khz;

	return khz ? mul_u64_u32_div(min(ticks, (u64)khz << 42), USEC_PER_SEC, khz) : ticks;
}

static inline struct rawpmc_backlog *rawpmc_regions_backlog(struct rawpmc_regions *regions)
{
	/* Pairs with remove_locked(), so that what was published there is seen as such. */
	return smp_load_acquire(&regions->backlog);
}

/* The number of regions that have something to publish. */
unsigned int rawpmc_calls_pending(struct rawpmc_regions *regions);
void rawpmc_calls_check_losses(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions);

/* The rest need the right to write the CPU's ring, and fresh totals if it is running. */
bool rawpmc_calls_have_room(const struct rawpmc_cpu *cpu, enum rawpmc_watermark watermark);
bool rawpmc_calls_ratelimit_switch(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions);
unsigned int rawpmc_calls_publish(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions);
void rawpmc_calls_before_mark(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions);
void rawpmc_calls_before_call(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions,
			      unsigned int index);

#endif /* RAWPMC_TASK_CALLS_H */
