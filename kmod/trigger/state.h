/* SPDX-License-Identifier: GPL-2.0 */
/* When a snapshot is taken: by time, at an overflow, at the end of a slice or of the run. */
#ifndef RAWPMC_TRIGGER_STATE_H
#define RAWPMC_TRIGGER_STATE_H

#include <linux/hrtimer.h>
#include <linux/prandom.h>
#include <linux/rawpmc.h>

struct rawpmc_cpu;

/* How often the timer looks for a lost overflow, while overflows are coming. */
#define RAWPMC_POLL_TRIGGER_NS (10 * NSEC_PER_MSEC)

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

extern const struct rawpmc_trigger rawpmc_overflow_trigger;

int rawpmc_overflow_init(void);
void rawpmc_overflow_exit(void);
void rawpmc_timer_prepare(struct rawpmc_cpu *cpu, u64 wrap_ns);
void rawpmc_rotation_prepare(struct rawpmc_cpu *cpu);
void rawpmc_threshold_prepare(struct rawpmc_cpu *cpu);
/* On the CPU, with interrupts off. */
void rawpmc_timer_cancel(struct rawpmc_cpu *cpu);

/* The rest run on the CPU, in the snapshot section. */
void rawpmc_timer_start(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_timer_finish(struct rawpmc_cpu *cpu, enum rawpmc_record_type type);
int rawpmc_overflow_preset(struct rawpmc_cpu *cpu, u64 events);
u64 rawpmc_rotation_jitter(struct rawpmc_cpu *cpu, u64 mean);
void rawpmc_rotation_begin_slice(struct rawpmc_cpu *cpu);
void rawpmc_rotate(struct rawpmc_cpu *cpu);
void rawpmc_threshold_check(struct rawpmc_cpu *cpu);
void rawpmc_cpu_halt(struct rawpmc_cpu *cpu, enum rawpmc_record_type type);

#endif /* RAWPMC_TRIGGER_STATE_H */
