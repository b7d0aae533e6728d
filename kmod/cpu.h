/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU of a measurement. The files that work on it call only those to their right:
 *
 *	cpu, share, timer, regions, self, overflow, rotate, halt, backlog, calls, stall, trigger,
 *	snapshot, split, trial, counters, freeze, pmu
 */
#ifndef RAWPMC_CPU_H
#define RAWPMC_CPU_H

#include <linux/hrtimer.h>
#include <linux/prandom.h>

#include "pmu/counters.h"
#include "snapshot/ring.h"
#include "task/backlog.h"

struct pt_regs;
struct rawpmc_measurement;
struct rawpmc_self;
struct rawpmc_share;
struct rawpmc_split;
struct rawpmc_thread;

/* How often the control registers are compared with what was written, and stalls looked for. */
#define RAWPMC_CHECK_NS (100 * NSEC_PER_MSEC)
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

struct rawpmc_trigger {
	u64 sign; /* the counter's top bit, which is set until it overflows */
	u64 mask;
	u64 bit;
	u32 rdpmc;
	u32 count_msr;
	u32 select_msr;
	u32 clear_msr;
	u64 stopped_select;
	enum rawpmc_ack ack;
	u32 saved_lvt;
	u64 period;
	u64 max_skid; /* that still leaves time for the next overflow */
	const u64 *reference; /* the total of the same event on a free-running counter, or NULL */
	u64 due; /* what that total was to be at the overflow */
	u64 sampled_due; /* @due at the latest sample */
	u64 bias; /* turns the counter's value into the skid while an overflow is deferred */
	u32 rounding; /* events by which the overflow was set later than it is due */
	u32 alignment;
	u32 min_remaining;
	u64 seen_due; /* @due when the timer last found an overflow waiting */
	u64 fast_until_ns; /* before then, an overflow is only a snapshot and a reload */
	u64 review_ns; /* when to check the registers and time the handler again */
	u64 last_ns;
	u64 min_gap_ns;
	u64 deferred_ip;
	u32 backoff; /* periods for each snapshot */
	bool holds_lvt;
};

/* How things stood at the last look for a stalled counter. */
struct rawpmc_stall {
	bool ongoing;
	bool counted; /* the CPU has been counting at some time since */
	u32 other_causes;
	u64 checked_ns;
	u64 sound_ns; /* the look before the last one that followed any counting, or 0 */
	u64 trigger_count;
	unsigned long user_ip; /* or 0, if no counted user code was interrupted */
	u64 totals[RAWPMC_MAX_EVENTS];
};

struct rawpmc_rotation {
	u64 slice_end_ns;
	struct rnd_state random;
	unsigned int position;
	u8 order[RAWPMC_MAX_SETS];
};

/* A thread's unbroken stay on a CPU. */
struct rawpmc_stint {
	const struct task_struct *task; /* a key, never followed */
	unsigned long switches;
	u64 address_space;
};

/*
 * One CPU of a measurement. While it runs, only that CPU touches it: with
 * interrupts off and between rawpmc_snapshot_enter() and _leave().
 */
struct rawpmc_cpu {
	bool busy;
	bool deferred; /* an overflow came while it was busy */
	bool running; /* started, and neither paused nor stopped */
	bool counting; /* running, and in task scope a tracked thread is on the CPU */
	bool loaded; /* the registers hold this measurement's events */
	bool reading; /* counting and loaded */
	bool lost;
	bool awaits_thread; /* it starts when a tracked thread first comes */
	bool has_regions; /* some thread of the measurement has had a table of them */
	bool has_sources; /* an update has probes to read, or a loss or stall to flag */
	bool slow_samples; /* a sample needs a site, a look at the stop threshold, or a thaw */
	u8 rate_shift; /* no counter takes more than 2^this steps in a nanosecond */
	unsigned int nr_events;
	u32 enclave_status; /* the MSR that tells of enclaves, or 0 */
	u64 sure_delta; /* growth that is plausible however little time the clock shows */
	struct rawpmc_writer writer;
	struct rawpmc_record record; /* the next one; its time is that of the last update */
	u64 totals[RAWPMC_MAX_EVENTS];
	struct rawpmc_timer timer;
	struct rawpmc_trigger trigger;
	struct rawpmc_counters counters;

	struct rawpmc_measurement *measurement;
	struct rawpmc_ring *ring;
	struct rawpmc_thread *thread; /* the tracked one on this CPU, or NULL */
	struct hlist_node link; /* among the CPU's owners */
	struct rawpmc_share *share; /* NULL if the measurement has the CPU to itself */
	struct rawpmc_self *self; /* the measurement's, or that of the thread's regions */
	struct rawpmc_split *split; /* NULL unless counts are split by thread or cgroup */
	bool excluded; /* the task on the CPU is in none of the cgroups */
	bool joined; /* it is one of the share's users */
	bool assumed; /* it has been offline since CONFIGURE, so its PMU is a guess */
	bool missed; /* it is not as assumed, or had another owner, and never starts */
	bool lacks_column; /* this type of core has no event for one of the columns */
	u64 trigger_remaining; /* of the period, while it is not loaded; 0 at first */
	struct rawpmc_rotation rotation;
	u64 calls_paid_ns; /* for the rate limit on the records of regions */
	struct rnd_state calls_random;
	struct rawpmc_backlog backlog;
	u64 checked_ns;
	struct rawpmc_stall stall;
	struct rawpmc_stint without_enclave; /* the latest in which @enclave_status was read */
	u64 stop_events; /* bit n: event n counts towards the stop threshold */
	u64 stop_total; /* their sum at the end of the last interval */
	unsigned long calls[RAWPMC_MAX_EVENTS]; /* each probe's last reading */
	unsigned long calls_missed;
	unsigned int id;
	enum rawpmc_refusal refusal; /* of the last call on the CPU */
} ____cacheline_aligned;

/* cpu.c */
struct rawpmc_cpu *rawpmc_cpu_create(struct rawpmc_measurement *measurement,
				     const struct rawpmc_pmu *pmu, struct rawpmc_ring *ring);
void rawpmc_cpu_prepare(struct rawpmc_cpu *cpu);
void rawpmc_cpu_destroy(struct rawpmc_cpu *cpu);
void rawpmc_cpu_abandon(struct rawpmc_cpu *cpu);

/* On the CPU, with interrupts off. */
void rawpmc_cpu_try(struct rawpmc_cpu *cpu);
void rawpmc_cpu_start(struct rawpmc_cpu *cpu);
void rawpmc_cpu_pause(struct rawpmc_cpu *cpu);
void rawpmc_cpu_resume(struct rawpmc_cpu *cpu);
void rawpmc_cpu_stop_counting(struct rawpmc_cpu *cpu);
void rawpmc_cpu_stop(struct rawpmc_cpu *cpu);
void rawpmc_cpu_switch(struct rawpmc_cpu *cpu, struct rawpmc_thread *next);
void rawpmc_cpu_switch_task(struct rawpmc_cpu *cpu, struct task_struct *next, u32 cgroup);
void rawpmc_cpu_update_self(struct rawpmc_cpu *cpu);
void rawpmc_cpu_crash(struct rawpmc_cpu *cpu);

/* Below here, all but the init and exit functions need the snapshot section as well. */

/* timer.c */
void rawpmc_timer_init(struct rawpmc_cpu *cpu);
void rawpmc_timer_start(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_timer_finish(struct rawpmc_cpu *cpu, enum rawpmc_record_type type);

/* overflow.c */
int rawpmc_overflow_init(void);
void rawpmc_overflow_exit(void);
int rawpmc_overflow_start(struct rawpmc_cpu *cpu);
int rawpmc_overflow_preset(struct rawpmc_cpu *cpu, u64 events);
u64 rawpmc_overflow_poll(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_overflow_finish(struct rawpmc_cpu *cpu);
void rawpmc_overflow_run_deferred(struct rawpmc_cpu *cpu);

/*
 * The snapshot section. Interrupts are off, so only an overflow NMI can nest. It must
 * not update the totals while someone else has read a counter and not yet stored it:
 * that stale reading would become a difference of nearly the counter's whole range.
 * It defers its snapshot to the end of the section instead.
 */
static __always_inline void rawpmc_snapshot_enter(struct rawpmc_cpu *cpu)
{
	WRITE_ONCE(cpu->busy, true);
	barrier();
}

static __always_inline void rawpmc_snapshot_leave(struct rawpmc_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->busy, false);
	if (unlikely(READ_ONCE(cpu->deferred)))
		rawpmc_overflow_run_deferred(cpu);
}

/* rotate.c */
void rawpmc_rotation_init(struct rawpmc_cpu *cpu);
u64 rawpmc_rotation_jitter(struct rawpmc_cpu *cpu, u64 mean);
void rawpmc_rotation_begin_slice(struct rawpmc_cpu *cpu);
void rawpmc_rotate(struct rawpmc_cpu *cpu);

/* halt.c */
void rawpmc_cpu_halt(struct rawpmc_cpu *cpu, enum rawpmc_record_type type);
void rawpmc_cpu_check(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_cpu_lose(struct rawpmc_cpu *cpu);
void rawpmc_cpu_init_threshold(struct rawpmc_cpu *cpu);
void rawpmc_cpu_check_threshold(struct rawpmc_cpu *cpu);

/* stall.c */
void rawpmc_stall_start(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_stall_check(struct rawpmc_cpu *cpu, u64 now, struct pt_regs *regs);
void rawpmc_stall_check_stopped(struct rawpmc_cpu *cpu);
void rawpmc_stall_check_leaving(struct rawpmc_cpu *cpu);
bool rawpmc_stall_needs_trial(const struct rawpmc_cpu *cpu);
void rawpmc_stall_flag(struct rawpmc_cpu *cpu, bool of_trigger);

#endif /* RAWPMC_CPU_H */
