// SPDX-License-Identifier: GPL-2.0
/*
 * Time stamps from the TSC. Asking the kernel for the time costs half as much as the rest of a
 * snapshot, and its own conversion is not exported. So the rate is measured against it, over
 * one span, and used only after the next span has borne it out. That also keeps out a rate that
 * NTP is changing, and one that an SMI or a sleep has spoilt.
 */
#include <linux/math64.h>
#include <linux/timekeeping.h>

#include "snapshot/clock.h"

#define MIN_SPAN_NS NSEC_PER_MSEC
/* Times MAX_REACH, this has to fit in the bits above RAWPMC_CLOCK_SHIFT. */
#define MAX_SPAN_NS (500 * NSEC_PER_MSEC)
/* A rate holds for this many of its spans, which multiplies the jitter of a reading as much. */
#define MAX_REACH 4
#define MAX_ERROR_NS 250

void rawpmc_clock_sync(struct rawpmc_clock *clock, u64 now)
{
	u64 span_ns, cycles;
	s64 error_ns;

	if (now - clock->ns < MIN_SPAN_NS)
		return;
	/* The caller's reading is too old to go with the TSC. */
	span_ns = ktime_get_mono_fast_ns() - clock->ns;
	cycles = rdtsc_ordered() - clock->tsc;
	error_ns = (cycles * clock->mult >> RAWPMC_CLOCK_SHIFT) - span_ns;

	*clock = (struct rawpmc_clock){ .tsc = clock->tsc + cycles, .ns = clock->ns + span_ns };
	if (span_ns > MAX_SPAN_NS || !cycles || check_tsc_unstable())
		return;
	clock->mult = div64_u64(span_ns << RAWPMC_CLOCK_SHIFT, cycles);
	if (abs(error_ns) <= MAX_ERROR_NS)
		clock->max_cycles = MAX_REACH * cycles;
}
