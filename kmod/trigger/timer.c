// SPDX-License-Identifier: GPL-2.0
/*
 * One timer for each CPU serves the ticks, the ends of slices and of the run, the
 * reading that keeps counters from wrapping unseen, and the looks for lost overflows
 * and stalled counters. Deadlines are absolute, so lateness never adds up.
 */
#include <linux/math64.h>
#include <asm/irq_regs.h>
#include <asm/ptrace.h>

#include "measurement_state.h"
#include "task/self.h"
#include "trigger/trigger.h"

/* Hard, so that it stays an interrupt on PREEMPT_RT. */
#define TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD
#define NEVER ((u64)KTIME_MAX)

/* After this many late ticks in a row, the CPU's own work gets as much time as they took. */
#define STREAK_LIMIT 8
#define MAX_THROTTLE_NS (10 * NSEC_PER_MSEC)

/* Move on to the last tick that is due by @ns. */
static void skip_ticks(struct rawpmc_cpu *cpu, u64 ns)
{
	struct rawpmc_timer *timer = &cpu->triggers.timer;
	u64 ticks;

	if (ns <= timer->deadline_ns)
		return;
	ticks = div64_u64(ns - timer->deadline_ns, timer->interval_ns);
	cpu->record.tick += ticks;
	timer->deadline_ns += ticks * timer->interval_ns;
}

static void note_lateness(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_tally *tally = &cpu->record.tally;
	struct rawpmc_timer *timer = &cpu->triggers.timer;
	u64 late = now - timer->deadline_ns;

	if (late <= timer->tolerance_ns)
		return;
	tally->max_late_ns = clamp_t(u64, late, tally->max_late_ns, U32_MAX);
	timer->tolerance_ns = min_t(u64, tally->max_late_ns, timer->interval_ns / 2);
	if (late <= timer->interval_ns / 2)
		return;

	tally->late++;
	/* Waking from idle is slow, but starves nobody. */
	if (cpu->record.tick != timer->streak_next_tick || is_idle_task(current)) {
		timer->streak = 0;
		timer->streak_since_ns = now;
	}
	timer->streak++;
	skip_ticks(cpu, min(now, timer->end_ns));
	timer->streak_next_tick = cpu->record.tick + 1;
}

static void throttle(struct rawpmc_cpu *cpu)
{
	struct rawpmc_timer *timer = &cpu->triggers.timer;
	u64 now = ktime_get_ns();
	u64 until = now + min_t(u64, now - timer->streak_since_ns, MAX_THROTTLE_NS);

	timer->streak = 0;
	timer->streak_next_tick = 0;
	if (until > timer->deadline_ns) {
		skip_ticks(cpu, min(until + timer->interval_ns, timer->end_ns));
		cpu->record.tally.throttled++;
	}
}

static __always_inline void next_tick(struct rawpmc_cpu *cpu)
{
	cpu->record.tick++;
	cpu->triggers.timer.deadline_ns += cpu->triggers.timer.interval_ns;
}

static void tick(struct rawpmc_cpu *cpu, u64 now)
{
	struct pt_regs *regs = get_irq_regs();

	note_lateness(cpu, now);
	rawpmc_publish_begin_sample(cpu, RAWPMC_RECORD_TICK, regs ? regs->ip : 0, regs);
	rawpmc_publish_commit(cpu);
	rawpmc_threshold_check(cpu);
	next_tick(cpu);
	if (cpu->triggers.timer.streak >= STREAK_LIMIT)
		throttle(cpu);
}

/* Only a trigger or a hypervisor is worth interrupting a CPU for, and ticks may do it anyway. */
static bool poll_needs_alarm(const struct rawpmc_cpu *cpu, u64 now)
{
	const struct rawpmc_counters *counters = &cpu->counters;
	const struct rawpmc_timer *timer = &cpu->triggers.timer;

	if (cpu->lost || (timer->interval_ns && now + timer->interval_ns <= timer->poll_ns))
		return false;
	return cpu->trigger ||
	       (counters->bits && (counters->pmu.info.features & RAWPMC_PMU_HYPERVISOR));
}

static void plan_housekeeping(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_timer *timer = &cpu->triggers.timer;

	timer->alarm_ns =
		min3(timer->end_ns, cpu->triggers.rotation.slice_end_ns, now + timer->wrap_ns);
	timer->housekeeping_ns = min(timer->alarm_ns, timer->poll_ns);
	if (poll_needs_alarm(cpu, now))
		timer->alarm_ns = timer->housekeeping_ns;
	timer->fast_until_ns = 0;
	/* The tick after a fast one comes before any alarm. */
	if (!cpu->triggers.slow_samples && !cpu->trigger && timer->alarm_ns > timer->interval_ns)
		timer->fast_until_ns =
			min(timer->housekeeping_ns, timer->alarm_ns - timer->interval_ns);
}

/* Look for what no interrupt announces: foreign writes, stalls and lost overflows. */
static void poll_hardware(struct rawpmc_cpu *cpu, u64 now)
{
	bool check = rawpmc_stall_check_is_due(cpu, now);

	cpu->triggers.timer.poll_ns = now + RAWPMC_CHECK_NS;
	if (check)
		rawpmc_cpu_check(cpu, now);
	if (!cpu->loaded)
		return;
	rawpmc_update_totals(cpu, now);
	if (check)
		rawpmc_stall_check(cpu, now, get_irq_regs());
	if (cpu->trigger)
		cpu->triggers.timer.poll_ns = cpu->trigger->poll(cpu, now);
}

static void do_housekeeping(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_timer *timer = &cpu->triggers.timer;

	if (now >= timer->end_ns) {
		/* The last record takes the place of a tick that is due with it. */
		if (now >= timer->deadline_ns)
			note_lateness(cpu, now);
		rawpmc_cpu_finish(cpu, RAWPMC_RECORD_STOP);
		return;
	}
	if (now >= timer->poll_ns)
		poll_hardware(cpu, now);
	if (now >= cpu->triggers.rotation.slice_end_ns)
		rawpmc_rotate(cpu);
	plan_housekeeping(cpu, now);
}

/* Everything that the timer can have to do. An overflow or a slice may have ended the run. */
static noinline enum hrtimer_restart fire_slow(struct rawpmc_cpu *cpu)
{
	struct rawpmc_timer *timer = &cpu->triggers.timer;
	u64 now;

	rawpmc_snapshot_enter(cpu);
	cpu->record.tally.interrupts++;
	now = rawpmc_now(cpu);
	if (cpu->running && now >= timer->housekeeping_ns) {
		do_housekeeping(cpu, now);
		now = rawpmc_now(cpu);
	}
	if (cpu->running) {
		rawpmc_update_totals(cpu, now);
		if (now >= timer->deadline_ns)
			tick(cpu, now);
	}
	if (!cpu->triggers.slow_samples)
		rawpmc_snapshot_allow_fast(cpu, now);
	/* The readings in the page must not fall a whole wrap behind. */
	rawpmc_self_publish(cpu);
	rawpmc_snapshot_leave(cpu);
	if (!cpu->running)
		return HRTIMER_NORESTART;
	hrtimer_set_expires(&timer->hrtimer, min(timer->deadline_ns, timer->alarm_ns));
	return HRTIMER_RESTART;
}

/* Without a trigger there is no NMI to keep out, so the fast path needs no snapshot section. */
static enum hrtimer_restart timer_fire(struct hrtimer *hrtimer)
{
	struct rawpmc_cpu *cpu = container_of(hrtimer, struct rawpmc_cpu, triggers.timer.hrtimer);
	struct rawpmc_timer *timer = &cpu->triggers.timer;
	u64 now;

	/* Before the deadline, the difference wraps and is too large as well. */
	if (unlikely(!rawpmc_now_fast(cpu, &now) || now >= timer->fast_until_ns ||
		     now - timer->deadline_ns > timer->tolerance_ns ||
		     !rawpmc_update_fast(cpu, now)))
		return fire_slow(cpu);

	cpu->record.tally.interrupts++;
	rawpmc_publish_begin(cpu, RAWPMC_RECORD_TICK);
	rawpmc_publish_commit(cpu);
	next_tick(cpu);
	hrtimer_set_expires(hrtimer, timer->deadline_ns);
	return HRTIMER_RESTART;
}

static void timer_prepare(struct rawpmc_cpu *cpu)
{
	cpu->triggers.timer.interval_ns = cpu->measurement->params.interval_ns;
	cpu->triggers.timer.wrap_ns = rawpmc_snapshot_wrap_ns(cpu);
	hrtimer_setup(&cpu->triggers.timer.hrtimer, timer_fire, CLOCK_MONOTONIC, TIMER_MODE);
}

/* Join the grid at its next tick, at the start or after a pause. */
static void timer_start(struct rawpmc_cpu *cpu, u64 now)
{
	const struct rawpmc_measurement *measurement = cpu->measurement;
	u64 duration_ns = measurement->params.duration_ns;
	struct rawpmc_timer *timer = &cpu->triggers.timer;

	timer->end_ns = duration_ns ? measurement->start_ns + duration_ns : NEVER;
	timer->deadline_ns = NEVER;
	cpu->record.tick = max_t(u64, cpu->record.tick, 1);
	if (timer->interval_ns) {
		timer->deadline_ns = measurement->start_ns + cpu->record.tick * timer->interval_ns;
		skip_ticks(cpu, min(now + timer->interval_ns, timer->end_ns));
	}
	timer->poll_ns = now + (cpu->trigger ? RAWPMC_POLL_TRIGGER_NS : RAWPMC_CHECK_NS);
	plan_housekeeping(cpu, now);
	hrtimer_start(&timer->hrtimer, min(timer->deadline_ns, timer->alarm_ns), TIMER_MODE);
}

/* A hard timer of this CPU cannot be running now. Left queued, it would migrate. */
static void timer_stop(struct rawpmc_cpu *cpu)
{
	hrtimer_try_to_cancel(&cpu->triggers.timer.hrtimer);
}

const struct rawpmc_trigger rawpmc_timer_trigger = {
	.prepare = timer_prepare,
	.start = timer_start,
	.stop = timer_stop,
};
