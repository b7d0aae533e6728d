/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing a trigger's period: for a frequency, and so that the CPU has time for its own work. */
#ifndef RAWPMC_TRIGGER_PERIOD_H
#define RAWPMC_TRIGGER_PERIOD_H

#include <linux/math64.h>
#include <linux/rawpmc.h>
#include <linux/time64.h>

/* The handler may take one part in this many of the CPU's time. */
#define RAWPMC_COST_FACTOR 4
/* For a frequency. It is short, as a rare event would otherwise never overflow at all. */
#define RAWPMC_FIRST_PERIOD 1024
/* An overflow that the timer finds gets this long to interrupt, as it may only be skidding. */
#define RAWPMC_GRACE_NS NSEC_PER_MSEC

/* *@wanted_gap_ns stays 0 unless the period is to follow a frequency. */
static inline u64 rawpmc_first_period(const struct rawpmc_params *params, u64 *wanted_gap_ns)
{
	if (!(params->flags & RAWPMC_CONFIG_FREQUENCY))
		return params->period;
	*wanted_gap_ns = div64_u64(NSEC_PER_SEC, params->period);
	return RAWPMC_FIRST_PERIOD;
}

/*
 * Go a quarter of the way to the period that would have given the wanted gap, where @events took
 * @gap_ns. So a sleep, which looks like a slow event, does little harm.
 */
static inline u64 rawpmc_period_for_gap(u64 period, u64 events, u64 gap_ns, u64 wanted_gap_ns)
{
	u64 ideal = div64_u64(events * wanted_gap_ns, max3(gap_ns, wanted_gap_ns / 64, 1ULL));

	return clamp((3 * period + ideal) / 4, RAWPMC_MIN_PERIOD, RAWPMC_MAX_PERIOD);
}

static inline u64 rawpmc_min_gap_ns(u64 cost_ns)
{
	return max(RAWPMC_MIN_OVERFLOW_GAP_NS, RAWPMC_COST_FACTOR * cost_ns);
}

#endif /* RAWPMC_TRIGGER_PERIOD_H */
