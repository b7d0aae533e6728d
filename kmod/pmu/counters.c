// SPDX-License-Identifier: GPL-2.0
/*
 * Saving, programming and restoring one CPU's counter registers.
 *
 * Counters start and stop by their own enable bits. The global control is only
 * opened, since an SMI can reopen it behind our back.
 */
#include "pmu/counters.h"
#include "pmu/placeholder.h"

static bool is_fixed(const struct rawpmc_counter *counter)
{
	return counter->bit >= GLOBAL_FIXED_SHIFT;
}

static unsigned int fixed_shift(const struct rawpmc_counter *counter)
{
	return (counter->bit - GLOBAL_FIXED_SHIFT) * FIXED_CTRL_BITS;
}

static __always_inline int read_control(const struct rawpmc_counter *counter, u64 *value)
{
	if (rawpmc_rdmsr(counter->control_msr, value))
		return -EIO;
	if (is_fixed(counter))
		*value = (*value >> fixed_shift(counter)) & FIXED_CTRL_MASK;
	return 0;
}

static __always_inline int write_control(struct rawpmc_counter *counter, u64 value)
{
	u64 whole = value;

	if (value == counter->control.written)
		return 0;
	if (is_fixed(counter)) {
		if (rawpmc_rdmsr(counter->control_msr, &whole))
			return -EIO;
		whole &= ~(FIXED_CTRL_MASK << fixed_shift(counter));
		whole |= value << fixed_shift(counter);
	}
	if (rawpmc_wrmsr(counter->control_msr, whole))
		return -EIO;
	counter->control.written = value;
	return 0;
}

/* The control value that makes @counter count @select. */
static u64 control_for(const struct rawpmc_family *family, const struct rawpmc_counter *counter,
		       u64 select)
{
	if (is_fixed(counter))
		return (select & RAWPMC_SELECT_OS ? FIXED_CTRL_OS : 0) |
		       (select & RAWPMC_SELECT_USR ? FIXED_CTRL_USR : 0) |
		       (select & RAWPMC_SELECT_ANY ? FIXED_CTRL_ANY : 0);
	return family->one_enable_bit && counter->bit ? select : select | SELECT_EN;
}

static int write_register(struct rawpmc_register *reg, u32 msr, u64 value)
{
	if (!reg->held) {
		if (rawpmc_rdmsr(msr, &reg->saved))
			return -EIO;
		reg->written = reg->saved;
		reg->held = true;
	}
	if (value != reg->written && rawpmc_wrmsr(msr, value))
		return -EIO;
	reg->written = value;
	return 0;
}

static int claim_counter(struct rawpmc_counter *counter)
{
	if (read_control(counter, &counter->control.saved) ||
	    rawpmc_rdmsr(counter->count_msr, &counter->saved_count))
		return -EIO;
	counter->control.written = counter->control.saved;
	counter->control.held = true;
	return write_control(counter, counter->idle);
}

/* Save the registers and leave the counters idle. Release them after a failure too. */
enum rawpmc_refusal rawpmc_counters_claim(struct rawpmc_counters *counters)
{
	const struct rawpmc_family *family = counters->pmu.family;
	struct rawpmc_counter *counter;
	u64 value;

	if (!counters->bits)
		return RAWPMC_REFUSED_NOTHING;
	if (rawpmc_placeholder_is_evicted())
		return RAWPMC_REFUSED_RESERVED;
	if (rawpmc_pmu_read_busy(&counters->pmu, &counters->busy))
		return RAWPMC_REFUSED_MSR_FAULT;
	/* With perf out of the way, a busy counter is the firmware's, which keeps to it. */
	if (counters->busy & counters->bits)
		return RAWPMC_REFUSED_COUNTER_BUSY;

	/* Downwards: a shared enable bit must not wake the stale select of another counter. */
	for (counter = counters->end; counter > counters->all;)
		if (claim_counter(--counter))
			return RAWPMC_REFUSED_MSR_FAULT;

	if (family->global_ctrl &&
	    (rawpmc_rdmsr(family->global_ctrl, &value) ||
	     write_register(&counters->global, family->global_ctrl, value | counters->bits)))
		return RAWPMC_REFUSED_MSR_FAULT;
	return RAWPMC_REFUSED_NOTHING;
}

/*
 * Take counters that a pool holds idle and at 0, which is how a release leaves them
 * again. False if someone else has written to them; release them then too.
 */
bool rawpmc_counters_take_shared(struct rawpmc_counters *counters)
{
	struct rawpmc_counter *counter;

	counters->shared = counters->bits;
	for_each_counter(counter, counters) {
		counter->control = (struct rawpmc_register){ counter->idle, counter->idle, true };
		counter->saved_count = 0;
	}
	return rawpmc_counters_intact(counters);
}

static int release_counter(const struct rawpmc_family *family, struct rawpmc_counter *counter)
{
	u64 value;

	if (!counter->control.held)
		return 0;
	if (read_control(counter, &value))
		return -EIO;
	/* perf loads a count before it writes the select. */
	if (value == counter->control.written &&
	    (write_control(counter, counter->idle) ||
	     (!rawpmc_placeholder_is_evicted() &&
	      rawpmc_wrmsr(counter->count_msr, counter->saved_count & counter->mask)) ||
	     (family->global_clear && rawpmc_wrmsr(family->global_clear, BIT_ULL(counter->bit))) ||
	     write_control(counter, counter->control.saved)))
		return -EIO;
	counter->control.held = false;
	return 0;
}

static int release_extra(struct rawpmc_register *reg, u32 msr)
{
	u64 value;

	if (!reg->held)
		return 0;
	if (rawpmc_rdmsr(msr, &value) ||
	    (value == reg->written && write_register(reg, msr, reg->saved)))
		return -EIO;
	reg->held = false;
	return 0;
}

static int release_global(struct rawpmc_counters *counters)
{
	u32 msr = counters->pmu.family->global_ctrl;
	struct rawpmc_register *reg = &counters->global;
	u64 value, busy;

	if (!reg->held)
		return 0;
	if (rawpmc_rdmsr(msr, &value) || rawpmc_pmu_read_busy(&counters->pmu, &busy))
		return -EIO;
	/* Whoever has started a counter meanwhile needs its bit to stay. */
	if (value == reg->written && write_register(reg, msr, reg->saved | (value & busy)))
		return -EIO;
	reg->held = false;
	return 0;
}

/* Put back whatever still holds our value. What fails stays claimed, for the next call. */
int rawpmc_counters_release(struct rawpmc_counters *counters)
{
	const struct rawpmc_family *family = counters->pmu.family;
	struct rawpmc_counter *counter;
	unsigned int extra;
	int err = 0;

	counters->live = NULL;
	if (unlikely(counters->freeze.enabled))
		err = rawpmc_freeze_disable(counters);
	for_each_counter(counter, counters)
		err = release_counter(family, counter) ?: err;
	for (extra = 0; counters->uses_extras && extra < RAWPMC_NR_EXTRAS; extra++)
		err = release_extra(&counters->extras[extra], family->extras[extra]) ?: err;
	return release_global(counters) ?: err;
}

/* The same, with fewer accesses, for shared counters that have just been found intact. */
int rawpmc_counters_release_shared(struct rawpmc_counters *counters)
{
	struct rawpmc_counter *counter;

	for_each_counter(counter, counters) {
		/* Its overflow has to be cleared as well. */
		if (counter == counters->trigger)
			continue;
		if (write_control(counter, counter->idle) || rawpmc_wrmsr(counter->count_msr, 0))
			return -EIO;
		counter->control.held = false;
	}
	counters->live = NULL;
	/* The freeze needs a trigger, and the global control is the pool's. */
	return counters->trigger || counters->uses_extras ? rawpmc_counters_release(counters) : 0;
}

bool rawpmc_counters_intact(const struct rawpmc_counters *counters)
{
	const struct rawpmc_family *family = counters->pmu.family;
	const struct rawpmc_counter *counter;
	unsigned int extra;
	u64 value;

	if (counters->bits && rawpmc_placeholder_is_evicted())
		return false;
	for_each_counter(counter, counters)
		if (read_control(counter, &value) || value != counter->control.written)
			return false;
	for (extra = 0; counters->uses_extras && extra < RAWPMC_NR_EXTRAS; extra++)
		if (counters->extras[extra].held && (rawpmc_rdmsr(family->extras[extra], &value) ||
						     value != counters->extras[extra].written))
			return false;
	if (!counters->global.held && !(counters->shared && family->global_ctrl))
		return true;
	/* An NMI can come while perf has the global control closed. */
	if (in_nmi() && rawpmc_beside_perf())
		return true;
	return !rawpmc_rdmsr(family->global_ctrl, &value) &&
	       ((value & counters->bits) == counters->bits ||
		rawpmc_freeze_explains(counters, value));
}

static const struct rawpmc_event *event_of(const struct rawpmc_counters *counters,
					   const struct rawpmc_counter *counter, unsigned int set)
{
	if (set == RAWPMC_NO_SET || counter->events[set] >= RAWPMC_MAX_EVENTS)
		return NULL;
	return &counters->events[counter->events[set]];
}

static bool same_count(const struct rawpmc_event *a, const struct rawpmc_event *b)
{
	return a && b && a->select == b->select && a->extra == b->extra &&
	       a->extra_value == b->extra_value && !((a->flags | b->flags) & RAWPMC_EVENT_PAIR);
}

/*
 * Stop the counters that do something else in set @next, or all of them for
 * RAWPMC_NO_SET. They stay live, so that their last counts can still be read.
 */
int rawpmc_counters_leave(struct rawpmc_counters *counters, unsigned int set, unsigned int next)
{
	struct rawpmc_counter *counter;

	if (counters->pmu.reset)
		next = RAWPMC_NO_SET;
	for_each_counter(counter, counters) {
		if (counter == counters->trigger ||
		    same_count(event_of(counters, counter, set), event_of(counters, counter, next)))
			continue;
		if (rawpmc_counter_stop(counter))
			return -EIO;
	}
	return 0;
}

static enum rawpmc_refusal start_event(struct rawpmc_counters *counters,
				       struct rawpmc_counter *counter,
				       const struct rawpmc_event *event)
{
	const struct rawpmc_family *family = counters->pmu.family;

	counter->total = &counters->totals[event - counters->events];
	counter->next_live = counters->live;
	counters->live = counter;
	if (counter->control.written != counter->idle)
		return RAWPMC_REFUSED_NOTHING;

	if (event->extra) {
		counters->uses_extras = true;
		if (write_register(&counters->extras[event->extra], family->extras[event->extra],
				   event->extra_value))
			return RAWPMC_REFUSED_EXTRA;
	}
	counter->last = rawpmc_rdpmc(counter->rdpmc);
	if (write_control(counter, control_for(family, counter, event->select)))
		return RAWPMC_REFUSED_MSR_FAULT;
	return RAWPMC_REFUSED_NOTHING;
}

/* Start those counters of @set that are not running already, and make the set live. */
enum rawpmc_refusal rawpmc_counters_enter(struct rawpmc_counters *counters, unsigned int set)
{
	const struct rawpmc_family *family = counters->pmu.family;
	struct rawpmc_counter *counter;
	enum rawpmc_refusal refusal;

	if (counters->bits && counters->pmu.reset && counters->pmu.reset(&counters->pmu))
		return RAWPMC_REFUSED_MSR_FAULT;

	counters->live = NULL;
	/* Downwards: the odd half of a pair has to be first. */
	for (counter = counters->end; counter > counters->all;) {
		const struct rawpmc_event *event = event_of(counters, --counter, set);

		if (counter->events[set] == RAWPMC_MERGED &&
		    write_control(counter, family->merge_select | SELECT_EN))
			return RAWPMC_REFUSED_MSR_FAULT;
		refusal = event ? start_event(counters, counter, event) : RAWPMC_REFUSED_NOTHING;
		if (refusal) {
			counters->refused_event = counter->events[set];
			return refusal;
		}
	}
	return RAWPMC_REFUSED_NOTHING;
}

/* Leave what the live counters have gained since their last reading out of the totals. */
void rawpmc_counters_skip(struct rawpmc_counters *counters)
{
	struct rawpmc_counter *counter;

	for (counter = counters->live; counter; counter = counter->next_live)
		counter->last = rawpmc_rdpmc(counter->rdpmc);
}

int rawpmc_counters_gate_trigger(struct rawpmc_counters *counters, bool counting)
{
	const struct rawpmc_family *family = counters->pmu.family;
	struct rawpmc_counter *trigger = counters->trigger;
	u64 value;

	if (read_control(trigger, &value) || value != trigger->control.written)
		return -EIO;
	value = control_for(family, trigger, counters->trigger_select | SELECT_INT);
	return write_control(trigger, counting ? value : trigger->idle);
}

int rawpmc_counter_write_control(struct rawpmc_counter *counter, u64 value)
{
	return write_control(counter, value);
}

int rawpmc_counter_start(struct rawpmc_counters *counters, struct rawpmc_counter *counter,
			 u64 select)
{
	return write_control(counter, control_for(counters->pmu.family, counter, select));
}

int rawpmc_counter_stop(struct rawpmc_counter *counter)
{
	return write_control(counter, counter->idle);
}
