// SPDX-License-Identifier: GPL-2.0
/* A sample's access in perf's terms, as its driver for Intel's cores puts them. */
#include <linux/perf_event.h>

#include "report/perf_data.h"

#define FIELD(name, value) ((uint64_t)PERF_MEM_##name##_##value << PERF_MEM_##name##_SHIFT)
#define HIT(level, number) (FIELD(LVL, HIT) | FIELD(LVL, level) | FIELD(LVLNUM, number))

static uint64_t level_of(const struct rawpmc_access *access)
{
	static const uint64_t levels[] = {
		[RAWPMC_SOURCE_UNKNOWN] = FIELD(LVL, NA),
		[RAWPMC_SOURCE_L1] = HIT(L1, L1),
		[RAWPMC_SOURCE_FILL_BUFFER] = HIT(LFB, LFB),
		[RAWPMC_SOURCE_L2] = HIT(L2, L2),
		[RAWPMC_SOURCE_L3] = HIT(L3, L3),
		[RAWPMC_SOURCE_OTHER_CORE] = HIT(L3, L3),
		[RAWPMC_SOURCE_REMOTE_CACHE] = HIT(REM_CCE1, ANY_CACHE) | FIELD(REMOTE, REMOTE),
		[RAWPMC_SOURCE_DRAM] = HIT(LOC_RAM, RAM),
		[RAWPMC_SOURCE_REMOTE_DRAM] = HIT(REM_RAM1, RAM) | FIELD(REMOTE, REMOTE),
		[RAWPMC_SOURCE_OTHER] = FIELD(LVL, HIT) | FIELD(LVL, IO),
	};

	/* Of a store, perf wants to know only whether it hit the L1. */
	if (access->flags & RAWPMC_ACCESS_L1_MISS &&
	    (!access->source || !(access->operations & RAWPMC_ACCESS_LOAD)))
		return FIELD(LVL, MISS) | FIELD(LVL, L1);
	return levels[access->source < ARRAY_SIZE(levels) ? access->source : RAWPMC_SOURCE_UNKNOWN];
}

static uint64_t snoop_of(const struct rawpmc_access *access)
{
	if (access->flags & RAWPMC_ACCESS_MODIFIED)
		return FIELD(SNOOP, HITM);
	if (access->source == RAWPMC_SOURCE_OTHER_CORE ||
	    access->source == RAWPMC_SOURCE_REMOTE_CACHE)
		return FIELD(SNOOP, HIT);
	return FIELD(SNOOP, NONE);
}

uint64_t perf_data_source(const struct rawpmc_access *access)
{
	if (!access)
		return FIELD(OP, NA) | FIELD(LVL, NA) | FIELD(SNOOP, NA) | FIELD(LOCK, NA) |
		       FIELD(TLB, NA);
	return (access->operations & RAWPMC_ACCESS_LOAD ? FIELD(OP, LOAD) : FIELD(OP, STORE)) |
	       level_of(access) | snoop_of(access) |
	       (access->flags & RAWPMC_ACCESS_LOCKED ? FIELD(LOCK, LOCKED) : 0) | FIELD(TLB, L2) |
	       (access->flags & RAWPMC_ACCESS_TLB_MISS ? FIELD(TLB, MISS) :
							 FIELD(TLB, HIT) | FIELD(TLB, L1));
}
