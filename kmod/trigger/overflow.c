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

#include "measurement_state.h"
#include "pmu/placeholder.h"
#include "pmu/pmi.h"
#include "trigger/period.h"
#include "trigger/trigger.h"

/* More events than the trigger misses while it is stopped for a reload. */
#define MAX_DRIFT 4096

/*
 * Events since the overflow was due. The trigger loses those between its read and
 * its restart; a reference counter loses none, so with one even that does not add up.
 */
static __always_inline u64 skid_of(const struct rawpmc_cpu *cpu, u64 count)
{
	const u64 *reference = cpu->triggers.overflow.reference;

	return reference ? *reference - cpu->triggers.overflow.due : count & cpu->counters.pmi.mask;
}

static bool rotates(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_params *params = &cpu->measurement->params;

	return params->nr_sets > 1 && !params->slice_ns;
}

static u64 next_period(struct rawpmc_cpu *cpu)
{
	u64 period = cpu->triggers.overflow.period * cpu->triggers.overflow.backoff;

	if (rotates(cpu))
		period = rawpmc_rotation_jitter(cpu, period);
	return clamp(period, RAWPMC_MIN_PERIOD, RAWPMC_MAX_PERIOD);
}

/*
 * Double the period while overflows come too fast, and halve it again once there is
 * room. A skid that outgrows the period shows a cost that lies outside this handler,
 * in the hypervisor or in other handlers, which the clock here does not.
 */
static void throttle(struct rawpmc_cpu *cpu, u64 now, u64 skid)
{
	struct rawpmc_overflow *overflow = &cpu->triggers.overflow;
	const struct rawpmc_pmi *pmi = &cpu->counters.pmi;
	u64 period = overflow->period * overflow->backoff;
	u64 gap_ns = now - pmi->last_ns;

	if (gap_ns < overflow->min_gap_ns || skid + rawpmc_pmi_margin(pmi, period) > period) {
		if (period <= RAWPMC_MAX_PERIOD / 2)
			overflow->backoff *= 2;
	} else if (gap_ns > 4 * overflow->min_gap_ns && skid < period / 4 &&
		   overflow->backoff > 1) {
		overflow->backoff /= 2;
	}
}

/* Overflows that come much faster than the frequency are slowed by the period itself. */
static bool is_settling(const struct rawpmc_cpu *cpu, u64 now)
{
	return now - cpu->counters.pmi.last_ns < cpu->triggers.overflow.wanted_gap_ns / 4;
}

/* The skid of an overflow that did not interrupt says nothing about the handler's cost. */
static void reload(struct rawpmc_cpu *cpu, u64 now, bool interrupted)
{
	struct rawpmc_overflow *overflow = &cpu->triggers.overflow;
	struct rawpmc_pmi *pmi = &cpu->counters.pmi;
	u64 count = rawpmc_rdpmc(pmi->rdpmc) + overflow->bias + pmi->rounding;
	u64 skid = skid_of(cpu, count);
	u64 period, least;

	/* A reference that lost counts, or an overflow that was not due or is long past. */
	if (skid > RAWPMC_MAX_PERIOD) {
		overflow->due += skid;
		skid = 0;
	}
	if (interrupted && overflow->wanted_gap_ns)
		overflow->period =
			rawpmc_period_for_gap(overflow->period, overflow->period,
					      now - pmi->last_ns, overflow->wanted_gap_ns);
	if (interrupted && !is_settling(cpu, now))
		throttle(cpu, now, skid);
	period = next_period(cpu);
	least = skid + rawpmc_pmi_margin(pmi, period);
	if (overflow->backoff > 1 || (interrupted && least > period && !overflow->wanted_gap_ns))
		cpu->record.tally.throttled++;
	if (least > period)
		period = min(DIV64_U64_ROUND_UP(least, period) * period, skid + RAWPMC_MAX_PERIOD);

	overflow->due += period;
	overflow->bias = 0;
	if (rawpmc_pmi_set(pmi, period - skid) || rawpmc_freeze_thaw(&cpu->counters))
		rawpmc_cpu_lose(cpu);
}

/* What is due starts afresh after a pause, and the period is then not known. */
static void add_period(struct rawpmc_overflow *overflow, struct rawpmc_record *record)
{
	u64 period = overflow->due - overflow->sampled_due;

	overflow->sampled_due = overflow->due;
	if ((period > overflow->period || overflow->wanted_gap_ns) &&
	    period <= 2 * RAWPMC_MAX_PERIOD)
		*(u64 *)rawpmc_record_add_part(record, RAWPMC_PART_PERIOD, sizeof(u64)) = period;
}

/* Everything that an overflow can involve. The totals are those of @now; see defer() for @ip. */
static noinline void overflow_slow(struct rawpmc_cpu *cpu, u64 now, unsigned long ip,
				   struct pt_regs *regs)
{
	struct rawpmc_overflow *overflow = &cpu->triggers.overflow;
	struct rawpmc_pmi *pmi = &cpu->counters.pmi;
	bool review = now >= overflow->review_ns;
	bool fast;

	if (rotates(cpu)) {
		rawpmc_rotate(cpu);
	} else {
		struct rawpmc_record *record =
			rawpmc_publish_begin_sample(cpu, RAWPMC_RECORD_OVERFLOW, ip, regs);

		if (cpu->measurement->params.flags & RAWPMC_CONFIG_PERIOD)
			add_period(overflow, record);
		rawpmc_publish_commit(cpu);
		rawpmc_threshold_check(cpu);
	}
	if (!cpu->running)
		return;
	if (!cpu->triggers.timer.interval_ns)
		cpu->record.tick++;
	if (review)
		rawpmc_cpu_check(cpu, now);
	if (!cpu->loaded)
		return;

	reload(cpu, now, ip);
	if (review) {
		overflow->min_gap_ns = rawpmc_min_gap_ns(rawpmc_now(cpu) - now);
		overflow->review_ns = now + RAWPMC_CHECK_NS;
	}
	pmi->last_ns = now;
	fast = !cpu->triggers.slow_samples && !rotates(cpu) && overflow->backoff == 1 &&
	       pmi->alignment == 1;
	overflow->fast_until_ns = fast ? overflow->review_ns : 0;
}

/*
 * Leave the snapshot to rawpmc_snapshot_leave(). Until then the trigger is set far
 * ahead, and goes on counting the skid. @ip is 0 if there was no interrupt.
 */
static void defer(struct rawpmc_cpu *cpu, u64 count, unsigned long ip)
{
	struct rawpmc_overflow *overflow = &cpu->triggers.overflow;

	overflow->bias = count + RAWPMC_FAR_AHEAD;
	overflow->deferred_ip = ip;
	rawpmc_pmi_load(&cpu->counters.pmi, RAWPMC_FAR_AHEAD);
	rawpmc_snapshot_set_deferred(cpu, true);
}

static void overflow_run_deferred(struct rawpmc_cpu *cpu)
{
	cpu->record.tally.interrupts += !!cpu->triggers.overflow.deferred_ip;
	rawpmc_update_totals(cpu, rawpmc_now(cpu));
	overflow_slow(cpu, cpu->record.time_ns, cpu->triggers.overflow.deferred_ip, NULL);
}

/*
 * An NMI that finds no overflow. It may still be the trigger's, if another NMI or
 * the timer did the work first, and then it has masked the LVT entry.
 */
static noinline int nmi_without_overflow(void)
{
	struct rawpmc_nmi_state *state = this_cpu_ptr(&rawpmc_nmi_state);
	bool masked = state->armed && rawpmc_pmi_unmask();

	if (!state->expected || (!masked && time_after(jiffies, state->expected_until))) {
		state->others++;
		return NMI_DONE;
	}
	state->expected = false;
	return NMI_HANDLED;
}

static noinline int nmi_in_snapshot(struct rawpmc_cpu *cpu, struct pt_regs *regs)
{
	u64 count = rawpmc_rdpmc(cpu->counters.pmi.rdpmc);

	if (count & cpu->counters.pmi.sign)
		return nmi_without_overflow();
	defer(cpu, count, regs->ip);
	return NMI_HANDLED;
}

static __always_inline bool is_routine(const struct rawpmc_cpu *cpu, u64 now)
{
	const struct rawpmc_overflow *overflow = &cpu->triggers.overflow;

	return now < overflow->fast_until_ns &&
	       now - cpu->counters.pmi.last_ns >= overflow->min_gap_ns;
}

/* Only a reload and a record, on the totals of @now. False if the skid is too long for that. */
static __always_inline bool overflow_fast(struct rawpmc_cpu *cpu, u64 now, u64 count)
{
	struct rawpmc_overflow *overflow = &cpu->triggers.overflow;
	u64 skid = skid_of(cpu, count);

	if (unlikely(skid > overflow->max_skid))
		return false;
	cpu->record.tally.interrupts++;
	overflow->due += overflow->period;
	cpu->counters.pmi.last_ns = now;
	if (unlikely(rawpmc_pmi_load(&cpu->counters.pmi, overflow->period - skid)))
		rawpmc_cpu_lose(cpu);
	rawpmc_publish_begin(cpu, RAWPMC_RECORD_OVERFLOW);
	rawpmc_publish_commit(cpu);
	cpu->record.tick++;
	return true;
}

/*
 * Nothing interrupts an NMI, so it need not mark the CPU busy itself. An update does no harm in
 * someone else's NMI, and so one read of the trigger, after it, will do.
 */
static noinline int any_nmi(struct pt_regs *regs)
{
	struct rawpmc_counters *armed = this_cpu_read(rawpmc_nmi_state.armed);
	struct rawpmc_cpu *cpu = container_of(armed, struct rawpmc_cpu, counters);
	u64 now, count;

	if (!armed)
		return rawpmc_precise_nmi(regs) ? NMI_HANDLED : nmi_without_overflow();
	if (rawpmc_snapshot_is_busy(cpu))
		return nmi_in_snapshot(cpu, regs);

	now = rawpmc_now(cpu);
	rawpmc_update_totals(cpu, now);
	count = rawpmc_rdpmc(armed->pmi.rdpmc);
	if (count & armed->pmi.sign)
		return nmi_without_overflow();
	if (is_routine(cpu, now) && overflow_fast(cpu, now, count)) {
		rawpmc_snapshot_allow_fast(cpu, now);
	} else {
		cpu->record.tally.interrupts++;
		overflow_slow(cpu, now, regs->ip, regs);
	}
	return NMI_HANDLED;
}

/* The same for the usual case, which needs neither the kernel's clock nor any source. */
static int overflow_nmi(unsigned int type, struct pt_regs *regs)
{
	struct rawpmc_counters *armed = this_cpu_read(rawpmc_nmi_state.armed);
	struct rawpmc_cpu *cpu = container_of(armed, struct rawpmc_cpu, counters);
	u64 now, count;

	rawpmc_placeholder_nmi();
	if (unlikely(!armed || rawpmc_snapshot_is_busy(cpu) || !rawpmc_now_fast(cpu, &now) ||
		     !is_routine(cpu, now) || !rawpmc_update_fast(cpu, now)))
		return any_nmi(regs);
	count = rawpmc_rdpmc(armed->pmi.rdpmc);
	if (unlikely((count & armed->pmi.sign) || !overflow_fast(cpu, now, count)))
		return any_nmi(regs);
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
	const struct rawpmc_counters *armed = state->armed ?: state->sampling;

	/* overflow_nmi() has just counted this one. */
	if (!armed || !state->others || !--state->others)
		return NMI_DONE;
	if (state->excused_ns == armed->pmi.last_ns ||
	    ktime_get_mono_fast_ns() - armed->pmi.last_ns > RAWPMC_LATE_NMI_MS * NSEC_PER_MSEC)
		return NMI_DONE;
	state->excused_ns = armed->pmi.last_ns;
	return NMI_HANDLED;
}

/* Is the overflow after this one due as well? With a reference, a stalled trigger shows too. */
static bool period_missed(const struct rawpmc_cpu *cpu, u64 count)
{
	const struct rawpmc_overflow *overflow = &cpu->triggers.overflow;
	s64 skid = skid_of(cpu, count);

	if (!overflow->reference && (count & cpu->counters.pmi.sign))
		return false;
	return skid > max_t(s64, overflow->period * overflow->backoff, MAX_DRIFT);
}

/* The timer's look for an overflow that did not interrupt, on fresh totals. */
static u64 overflow_poll(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_overflow *overflow = &cpu->triggers.overflow;
	struct rawpmc_pmi *pmi = &cpu->counters.pmi;
	u64 count = rawpmc_rdpmc(pmi->rdpmc);
	bool overflowed = !(count & pmi->sign);

	if (rawpmc_snapshot_is_deferred(cpu) || !(overflowed || period_missed(cpu, count))) {
		rawpmc_pmi_unmask();
		return rawpmc_trigger_next_poll(cpu, now);
	}
	if (overflow->seen_due != overflow->due) {
		overflow->seen_due = overflow->due;
		return now + RAWPMC_GRACE_NS;
	}

	/* The count may be somebody else's by now. */
	rawpmc_cpu_check(cpu, now);
	if (cpu->loaded) {
		rawpmc_flag_lost_overflow(cpu);
		if (overflowed)
			rawpmc_pmi_expect_nmi();
		defer(cpu, count, 0);
	}
	return now + RAWPMC_POLL_TRIGGER_NS;
}

/* Before a halt, on fresh totals: flag snapshots that the timer had no time to miss. */
static void overflow_drain(struct rawpmc_cpu *cpu)
{
	if (period_missed(cpu, rawpmc_rdpmc(cpu->counters.pmi.rdpmc)) &&
	    !rawpmc_snapshot_is_deferred(cpu))
		rawpmc_flag_lost_overflow(cpu);
}

static int load(struct rawpmc_cpu *cpu, u64 remaining)
{
	cpu->triggers.overflow.bias = 0;
	return rawpmc_pmi_arm(&cpu->counters, remaining, cpu->counting);
}

static int start_period(struct rawpmc_cpu *cpu, u64 period)
{
	struct rawpmc_overflow *overflow = &cpu->triggers.overflow;

	overflow->due = period + (overflow->reference ? *overflow->reference : 0);
	cpu->counters.pmi.last_ns = cpu->record.time_ns;
	return load(cpu, period);
}

/* On shared counters, go on where the measurement's last thread on this CPU left the period. */
static int overflow_arm(struct rawpmc_cpu *cpu)
{
	u64 remaining = cpu->triggers.overflow.remaining;

	return remaining ? load(cpu, remaining) : start_period(cpu, next_period(cpu));
}

static void overflow_disarm(struct rawpmc_cpu *cpu)
{
	rawpmc_pmi_disarm(&cpu->counters, !cpu->lost);
}

/* An overflow that has not been served yet comes again, soon after the next arming. */
static void overflow_suspend(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_pmi *pmi = &cpu->counters.pmi;
	u64 count, remaining = 0;

	overflow_disarm(cpu);
	count = rawpmc_rdpmc(pmi->rdpmc);
	if ((count & pmi->sign) && !rawpmc_snapshot_is_deferred(cpu))
		remaining = -count & pmi->mask;
	cpu->triggers.overflow.remaining =
		clamp_t(u64, remaining, pmi->min_remaining, RAWPMC_MAX_PERIOD);
}

static int overflow_gate(struct rawpmc_cpu *cpu)
{
	return rawpmc_counters_gate_trigger(&cpu->counters, cpu->counting);
}

static const u64 *find_reference(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_counters *counters = &cpu->counters;
	unsigned int i;

	for (i = 0; i < cpu->nr_events; i++) {
		const struct rawpmc_event *event = &counters->events[i];

		if (rawpmc_event_uses_counter(event) && event->select == counters->trigger_select &&
		    !event->extra && hweight32(event->sets) == cpu->measurement->params.nr_sets)
			return &cpu->totals[i];
	}
	return NULL;
}

static void overflow_prepare(struct rawpmc_cpu *cpu)
{
	struct rawpmc_overflow *overflow = &cpu->triggers.overflow;
	u64 period;

	if (!cpu->counters.trigger)
		return;
	period = rawpmc_first_period(&cpu->measurement->params, &overflow->wanted_gap_ns);
	cpu->trigger = &rawpmc_overflow_trigger;
	rawpmc_pmi_init(&cpu->counters);
	overflow->period = period;
	overflow->max_skid = period - rawpmc_pmi_margin(&cpu->counters.pmi, period);
	overflow->min_gap_ns = RAWPMC_MIN_OVERFLOW_GAP_NS;
	overflow->backoff = 1;
	overflow->reference = find_reference(cpu);
}

/* Start afresh, as that also deals with an overflow whose NMI has yet to come. */
int rawpmc_overflow_preset(struct rawpmc_cpu *cpu, u64 events)
{
	if (!cpu->loaded)
		return -EAGAIN;
	overflow_disarm(cpu);
	/* The snapshot for an earlier overflow would reload the trigger. */
	rawpmc_snapshot_set_deferred(cpu, false);
	rawpmc_update_totals(cpu, rawpmc_now(cpu));
	if (start_period(cpu, events)) {
		rawpmc_cpu_lose(cpu);
		return -EAGAIN;
	}
	rawpmc_update_totals(cpu, rawpmc_now(cpu));
	rawpmc_publish(cpu, RAWPMC_RECORD_PRESET);
	return 0;
}

static int overflow_init(void)
{
	/* Ahead of perf's handler, which would thaw frozen counters and add to the skid. */
	int err = register_nmi_handler(NMI_LOCAL, overflow_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME);

	if (err)
		return err;
	err = register_nmi_handler(NMI_UNKNOWN, unknown_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
	if (err)
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return err;
}

static void overflow_exit(void)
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

const struct rawpmc_trigger rawpmc_overflow_trigger = {
	.init = overflow_init,
	.exit = overflow_exit,
	.prepare = overflow_prepare,
	.arm = overflow_arm,
	.disarm = overflow_disarm,
	.suspend = overflow_suspend,
	.gate = overflow_gate,
	.poll = overflow_poll,
	.drain = overflow_drain,
	.run_deferred = overflow_run_deferred,
};
