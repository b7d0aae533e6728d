// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots on the trigger's overflow. An NMI takes them, but cannot be relied on:
 * it may be merged with another, come at any later time, or never come. So the
 * counter's value decides whether there is work, and the timer looks at it too.
 */
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/math64.h>
#include <asm/nmi.h>

#include "measurement.h"
#include "pmu/pmi.h"
#include "snapshot/snapshot.h"

/* The handler may take one part in this many of the CPU's time. */
#define COST_FACTOR 4
/* The longest period that every CPU takes as it is. */
#define FAR_AHEAD ALIGN_DOWN(RAWPMC_MAX_PERIOD, 64)
/* An overflow that the timer finds gets this long to interrupt, as it may only be skidding. */
#define GRACE_NS NSEC_PER_MSEC
/* More events than the trigger misses while it is stopped for a reload. */
#define MAX_DRIFT 4096

/*
 * Events since the overflow was due. The trigger loses those between its read and
 * its restart; a reference counter loses none, so with one even that does not add up.
 */
static __always_inline u64 skid_of(const struct rawpmc_trigger *trigger, u64 count)
{
	return trigger->reference ? *trigger->reference - trigger->due : count & trigger->mask;
}

static bool rotates(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_params *params = &cpu->measurement->params;

	return params->nr_sets > 1 && !params->slice_ns;
}

static u64 next_period(struct rawpmc_cpu *cpu)
{
	u64 period = cpu->trigger.period * cpu->trigger.backoff;

	if (rotates(cpu))
		period = rawpmc_rotation_jitter(cpu, period);
	return clamp(period, RAWPMC_MIN_PERIOD, RAWPMC_MAX_PERIOD);
}

/*
 * Double the period while overflows come too fast, and halve it again once there is
 * room. A skid that outgrows the period shows a cost that lies outside this handler,
 * in the hypervisor or in other handlers, which the clock here does not.
 */
static void throttle(struct rawpmc_trigger *trigger, u64 now, u64 skid)
{
	u64 period = trigger->period * trigger->backoff;
	u64 gap_ns = now - trigger->last_ns;

	if (gap_ns < trigger->min_gap_ns ||
	    skid + rawpmc_trigger_margin(trigger, period) > period) {
		if (period <= RAWPMC_MAX_PERIOD / 2)
			trigger->backoff *= 2;
	} else if (gap_ns > 4 * trigger->min_gap_ns && skid < period / 4 && trigger->backoff > 1) {
		trigger->backoff /= 2;
	}
}

/* The skid of an overflow that did not interrupt says nothing about the handler's cost. */
static void reload(struct rawpmc_cpu *cpu, u64 now, bool interrupted)
{
	struct rawpmc_trigger *trigger = &cpu->trigger;
	u64 count = rawpmc_rdpmc(trigger->rdpmc) + trigger->bias + trigger->rounding;
	u64 skid = skid_of(trigger, count);
	u64 period, least;

	/* A reference that lost counts, or an overflow that was not due or is long past. */
	if (skid > RAWPMC_MAX_PERIOD) {
		trigger->due += skid;
		skid = 0;
	}
	if (interrupted)
		throttle(trigger, now, skid);
	period = next_period(cpu);
	least = skid + rawpmc_trigger_margin(trigger, period);
	if (trigger->backoff > 1 || (interrupted && least > period))
		cpu->record.tally.throttled++;
	if (least > period)
		period = min(DIV64_U64_ROUND_UP(least, period) * period, skid + RAWPMC_MAX_PERIOD);

	trigger->due += period;
	if (rawpmc_trigger_set(trigger, period - skid) || rawpmc_freeze_thaw(&cpu->counters))
		rawpmc_cpu_lose(cpu);
}

/* Everything that an overflow can involve. The totals are those of @now; see defer() for @ip. */
static noinline void overflow_slow(struct rawpmc_cpu *cpu, u64 now, unsigned long ip,
				   struct pt_regs *regs)
{
	struct rawpmc_trigger *trigger = &cpu->trigger;
	bool review = now >= trigger->review_ns;
	bool fast;

	if (rotates(cpu)) {
		rawpmc_rotate(cpu);
	} else {
		rawpmc_publish_sample(cpu, RAWPMC_RECORD_OVERFLOW, ip, regs);
		rawpmc_cpu_check_threshold(cpu);
	}
	if (!cpu->running)
		return;
	if (!cpu->timer.interval_ns)
		cpu->record.tick++;
	if (review)
		rawpmc_cpu_check(cpu, now);
	if (!cpu->loaded)
		return;

	reload(cpu, now, ip);
	if (review) {
		trigger->min_gap_ns =
			max(RAWPMC_MIN_OVERFLOW_GAP_NS, COST_FACTOR * (rawpmc_now(cpu) - now));
		trigger->review_ns = now + RAWPMC_CHECK_NS;
	}
	trigger->last_ns = now;
	fast = !cpu->slow_samples && !rotates(cpu) && trigger->backoff == 1 &&
	       trigger->alignment == 1;
	trigger->fast_until_ns = fast ? trigger->review_ns : 0;
}

/*
 * Leave the snapshot to rawpmc_snapshot_leave(). Until then the trigger is set far
 * ahead, and goes on counting the skid. @ip is 0 if there was no interrupt.
 */
static void defer(struct rawpmc_cpu *cpu, u64 count, unsigned long ip)
{
	struct rawpmc_trigger *trigger = &cpu->trigger;

	trigger->bias = count + FAR_AHEAD;
	trigger->deferred_ip = ip;
	rawpmc_trigger_load(trigger, FAR_AHEAD);
	WRITE_ONCE(cpu->deferred, true);
}

void rawpmc_overflow_run_deferred(struct rawpmc_cpu *cpu)
{
	do {
		rawpmc_snapshot_enter(cpu);
		WRITE_ONCE(cpu->deferred, false);
		if (cpu->running && cpu->loaded) {
			cpu->record.tally.interrupts += !!cpu->trigger.deferred_ip;
			rawpmc_update_totals(cpu, rawpmc_now(cpu));
			overflow_slow(cpu, cpu->record.time_ns, cpu->trigger.deferred_ip, NULL);
		}
		barrier();
		WRITE_ONCE(cpu->busy, false);
	} while (READ_ONCE(cpu->deferred));
}

/*
 * An NMI that finds no overflow. It may still be the trigger's, if another NMI or
 * the timer did the work first, and then it has masked the LVT entry.
 */
static noinline int nmi_without_overflow(void)
{
	struct rawpmc_nmi_state *state = this_cpu_ptr(&rawpmc_nmi_state);
	bool masked = state->armed && rawpmc_trigger_unmask();

	if (!state->expected || (!masked && time_after(jiffies, state->expected_until))) {
		state->others++;
		return NMI_DONE;
	}
	state->expected = false;
	return NMI_HANDLED;
}

static noinline int nmi_in_snapshot(struct rawpmc_cpu *cpu, struct pt_regs *regs)
{
	u64 count = rawpmc_rdpmc(cpu->trigger.rdpmc);

	if (count & cpu->trigger.sign)
		return nmi_without_overflow();
	defer(cpu, count, regs->ip);
	return NMI_HANDLED;
}

/* Nothing interrupts an NMI, so it need not mark the CPU busy itself. */
static int overflow_nmi(unsigned int type, struct pt_regs *regs)
{
	struct rawpmc_cpu *cpu = this_cpu_read(rawpmc_nmi_state.armed);
	struct rawpmc_trigger *trigger;
	u64 now, count, skid;

	if (unlikely(!cpu))
		return nmi_without_overflow();
	if (unlikely(cpu->busy))
		return nmi_in_snapshot(cpu, regs);

	/* An update does no harm in someone else's NMI, and so one read of the trigger will do. */
	trigger = &cpu->trigger;
	now = rawpmc_now(cpu);
	rawpmc_update_totals(cpu, now);
	count = rawpmc_rdpmc(trigger->rdpmc);
	if (unlikely(count & trigger->sign))
		return nmi_without_overflow();

	cpu->record.tally.interrupts++;
	skid = skid_of(trigger, count);
	if (unlikely(now >= trigger->fast_until_ns ||
		     now - trigger->last_ns < trigger->min_gap_ns || skid > trigger->max_skid)) {
		overflow_slow(cpu, now, regs->ip, regs);
		return NMI_HANDLED;
	}

	trigger->due += trigger->period;
	trigger->last_ns = now;
	if (unlikely(rawpmc_trigger_load(trigger, trigger->period - skid)))
		rawpmc_cpu_lose(cpu);
	rawpmc_publish_begin(cpu, RAWPMC_RECORD_OVERFLOW);
	rawpmc_publish_commit(cpu);
	cpu->record.tick++;
	return NMI_HANDLED;
}

/*
 * Another source's NMI can come between an overflow and its own NMI, which then
 * finds the work done. If nobody knows that source, one NMI is rightly reported
 * as unknown. If somebody does, none should be.
 */
static int unknown_nmi(unsigned int type, struct pt_regs *regs)
{
	struct rawpmc_nmi_state *state = this_cpu_ptr(&rawpmc_nmi_state);
	struct rawpmc_cpu *cpu = state->armed;

	/* overflow_nmi() has just counted this one. */
	if (!cpu || !state->others || !--state->others)
		return NMI_DONE;
	if (state->excused_ns == cpu->trigger.last_ns ||
	    ktime_get_mono_fast_ns() - cpu->trigger.last_ns > RAWPMC_LATE_NMI_MS * NSEC_PER_MSEC)
		return NMI_DONE;
	state->excused_ns = cpu->trigger.last_ns;
	return NMI_HANDLED;
}

/* Is the overflow after this one due as well? With a reference, a stalled trigger shows too. */
static bool period_missed(const struct rawpmc_trigger *trigger, u64 count)
{
	s64 skid = skid_of(trigger, count);

	if (!trigger->reference && (count & trigger->sign))
		return false;
	return skid > max_t(s64, trigger->period * trigger->backoff, MAX_DRIFT);
}

/*
 * The timer's look for an overflow that did not interrupt, on fresh totals. Returns
 * when to look again: soon while overflows are coming, and seldom on a quiet CPU.
 */
u64 rawpmc_overflow_poll(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_trigger *trigger = &cpu->trigger;
	u64 count = rawpmc_rdpmc(trigger->rdpmc);
	bool overflowed = !(count & trigger->sign);

	if (READ_ONCE(cpu->deferred) || !(overflowed || period_missed(trigger, count))) {
		rawpmc_trigger_unmask();
		return now + (now - trigger->last_ns < RAWPMC_CHECK_NS ? RAWPMC_POLL_TRIGGER_NS :
									 RAWPMC_CHECK_NS);
	}
	if (trigger->seen_due != trigger->due) {
		trigger->seen_due = trigger->due;
		return now + GRACE_NS;
	}

	/* The count may be somebody else's by now. */
	rawpmc_cpu_check(cpu, now);
	if (cpu->loaded) {
		rawpmc_flag_lost_overflow(cpu);
		if (overflowed)
			rawpmc_trigger_expect_nmi();
		defer(cpu, count, 0);
	}
	return now + RAWPMC_POLL_TRIGGER_NS;
}

/* Before a halt, on fresh totals: flag snapshots that the timer had no time to miss. */
void rawpmc_overflow_finish(struct rawpmc_cpu *cpu)
{
	struct rawpmc_trigger *trigger = &cpu->trigger;

	if (period_missed(trigger, rawpmc_rdpmc(trigger->rdpmc)) && !READ_ONCE(cpu->deferred))
		rawpmc_flag_lost_overflow(cpu);
}

int rawpmc_overflow_start(struct rawpmc_cpu *cpu)
{
	return rawpmc_trigger_arm(cpu, next_period(cpu));
}

/* Start afresh, as that also deals with an overflow whose NMI has yet to come. */
int rawpmc_overflow_preset(struct rawpmc_cpu *cpu, u64 events)
{
	if (!cpu->loaded)
		return -EAGAIN;
	rawpmc_trigger_disarm(cpu);
	/* The snapshot for an earlier overflow would reload the trigger. */
	WRITE_ONCE(cpu->deferred, false);
	rawpmc_update_totals(cpu, rawpmc_now(cpu));
	if (rawpmc_trigger_arm(cpu, events)) {
		rawpmc_cpu_lose(cpu);
		return -EAGAIN;
	}
	rawpmc_update_totals(cpu, rawpmc_now(cpu));
	rawpmc_publish(cpu, RAWPMC_RECORD_PRESET);
	return 0;
}

int rawpmc_overflow_init(void)
{
	int err = register_nmi_handler(NMI_LOCAL, overflow_nmi, 0, KBUILD_MODNAME);

	if (err)
		return err;
	err = register_nmi_handler(NMI_UNKNOWN, unknown_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
	if (err)
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return err;
}

void rawpmc_overflow_exit(void)
{
	unsigned int id;

	for_each_possible_cpu(id) {
		const struct rawpmc_nmi_state *state = per_cpu_ptr(&rawpmc_nmi_state, id);

		if (READ_ONCE(state->expected) && time_before(jiffies, state->expected_until))
			msleep(RAWPMC_LATE_NMI_MS);
	}
	unregister_nmi_handler(NMI_UNKNOWN, KBUILD_MODNAME);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
