/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TRIGGER_STATE_H
#define RAWPMC_TRIGGER_STATE_H

#include <linux/hrtimer.h>
#include <linux/prandom.h>
#include <linux/rawpmc.h>

struct rawpmc_timer {
	u64 deadline_ns; /* of the next tick */
	u64 interval_ns;
	u64 tolerance_ns; /* a tick no later than this needs no bookkeeping */
	u64 alarm_ns; /* fire by then, tick or not */
	u64 housekeeping_ns; /* from then on there is more to do than a tick */
	u64 fast_until_ns; /* before then, a tick on time is only an update and a record */
	u64 end_ns;
	u64 wrap_ns; /* the longest that the counters can go unread */
	u64 poll_ns; /* when to look for a lost overflow or a stall */
	u64 streak_since_ns;
	u64 streak_next_tick;
	unsigned int streak; /* of late ticks */
	struct hrtimer hrtimer;
};

struct rawpmc_overflow {
	u64 period;
	u64 wanted_gap_ns; /* between overflows, if the period follows a frequency; else 0 */
	u64 max_skid; /* that still leaves time for the next overflow */
	const u64 *reference; /* the total of the same event on a free-running counter, or NULL */
	u64 due; /* what that total was to be at the overflow */
	u64 sampled_due; /* @due at the latest sample */
	u64 bias; /* turns the counter's value into the skid while an overflow is deferred */
	u64 seen_due; /* @due when the timer last found an overflow waiting */
	u64 fast_until_ns; /* before then, an overflow is only a snapshot and a reload */
	u64 review_ns; /* when to check the registers and time the handler again */
	u64 min_gap_ns;
	u64 deferred_ip;
	u64 remaining; /* of the period, when it was last suspended; 0 at first */
	u32 backoff; /* periods for each snapshot */
};

struct rawpmc_precise {
	u64 period; /* that was asked for */
	u64 wanted_gap_ns; /* these three as in struct rawpmc_overflow */
	u64 min_gap_ns;
	u64 review_ns;
	u64 stuck_ns; /* when the timer found a sample waiting, or 0 */
	bool held_back; /* it was not safe to start */
};

struct rawpmc_rotation {
	u64 slice_end_ns;
	struct rnd_state random;
	unsigned int position;
	u8 order[RAWPMC_MAX_SETS];
};

/* For RAWPMC_CONFIG_STOP_ABOVE. */
struct rawpmc_threshold {
	u64 events; /* bit n: event n counts towards it */
	u64 total; /* their sum at the end of the last interval */
};

struct rawpmc_cpu_triggers {
	struct rawpmc_timer timer;
	struct rawpmc_overflow overflow;
	struct rawpmc_precise precise;
	struct rawpmc_rotation rotation;
	struct rawpmc_threshold threshold;
	struct rnd_state calls_random; /* picks the calls of hot regions */
	bool slow_samples; /* a sample needs a site, a look at the stop threshold, or a thaw */
};

#endif /* RAWPMC_TRIGGER_STATE_H */
