/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SNAPSHOT_CLOCK_H
#define RAWPMC_SNAPSHOT_CLOCK_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <asm/tsc.h>

#define RAWPMC_CLOCK_SHIFT 32

/* One CPU's way from its TSC to CLOCK_MONOTONIC, for a short while. */
struct rawpmc_clock {
	u64 tsc; /* these two were read together */
	u64 ns;
	u64 mult; /* the nanoseconds in 2^RAWPMC_CLOCK_SHIFT cycles */
	u64 max_cycles; /* how long after @tsc that may be used; 0 for not at all */
};

/* In the snapshot section. @now is the kernel's time. */
void rawpmc_clock_sync(struct rawpmc_clock *clock, u64 now);

/* It takes a new rawpmc_clock_sync() before the clock can be read again. */
static inline void rawpmc_clock_expire(struct rawpmc_clock *clock)
{
	clock->max_cycles = 0;
}

/* False if the caller has to ask the kernel. A TSC that has gone back counts as far ahead. */
static __always_inline bool rawpmc_clock_read(const struct rawpmc_clock *clock, u64 *now)
{
	u64 cycles = rdtsc() - clock->tsc;

	if (unlikely(cycles >= clock->max_cycles))
		return false;
	*now = clock->ns + (cycles * clock->mult >> RAWPMC_CLOCK_SHIFT);
	return true;
}

#endif /* RAWPMC_SNAPSHOT_CLOCK_H */
