// SPDX-License-Identifier: GPL-2.0
/*
 * Trying counters on a known loop. Hypervisors offer PMUs that forget what is
 * written, that never count, or that have hardware behind only some counters.
 *
 * There is only a lower bound, so an SMI, an NMI or a preempted virtual CPU cannot
 * fail a good counter. It is half the loop's instructions, and far above the one
 * count that KVM adds in software for each register access.
 */
#include "pmu/counters.h"

#define LOOP_TURNS 2048
#define ATTEMPTS 3
#define TRIAL_SELECT (SELECT_INSTRUCTIONS | RAWPMC_SELECT_OS)
/* Instructions, core cycles and reference cycles; the others may rightly stand still. */
#define FIXED_THAT_ALWAYS_COUNT 3

static void run_loop(void)
{
	unsigned int turns = LOOP_TURNS;

	asm volatile("1: dec %0\n\tjnz 1b" : "+r"(turns) : : "cc");
}

/* No hypervisor makes up cycles, and how many the loop takes depends on the chip. */
static u64 least_count(const struct rawpmc_counter *counter)
{
	if (counter->bit <= GLOBAL_FIXED_SHIFT)
		return LOOP_TURNS;
	return counter->bit < GLOBAL_FIXED_SHIFT + FIXED_THAT_ALWAYS_COUNT;
}

static u64 count_since(const struct rawpmc_counter *counter, u64 before)
{
	return (rawpmc_rdpmc(counter->rdpmc) - before) & counter->mask;
}

/* For a counter that is counting the kernel's instructions. */
bool rawpmc_counter_counts_loop(const struct rawpmc_counter *counter)
{
	u64 before = rawpmc_rdpmc(counter->rdpmc);

	run_loop();
	return count_since(counter, before) >= least_count(counter);
}

/*
 * Take a counter off its event for one loop. A trigger keeps its period; the others have to skip
 * the loop. After a fault this is false, and the check of the registers finds the rest.
 */
bool rawpmc_counter_fails_trial(struct rawpmc_counters *counters, struct rawpmc_counter *counter)
{
	u64 control = counter->control.written;
	bool counts;
	u64 count;

	if (rawpmc_counter_stop(counter))
		return false;
	count = rawpmc_rdpmc(counter->rdpmc) & counter->mask;
	/* An NMI would take a trigger that wraps here for an overflow. */
	if (counter == counters->trigger)
		rawpmc_wrmsr(counter->count_msr, -RAWPMC_MAX_PERIOD & counter->mask);

	counts = rawpmc_counter_start(counters, counter, TRIAL_SELECT) ||
		 rawpmc_counter_counts_loop(counter);

	rawpmc_counter_stop(counter);
	if (counter == counters->trigger)
		rawpmc_wrmsr(counter->count_msr, count);
	rawpmc_counter_write_control(counter, control);
	return !counts;
}

static int first_event(const struct rawpmc_counter *counter)
{
	unsigned int set;

	for (set = 0; set < RAWPMC_MAX_SETS; set++)
		if (counter->events[set] < RAWPMC_MAX_EVENTS)
			return counter->events[set];
	return -1;
}

/* Not so the odd half of a pair, or a counter that is held only for its shared enable bit. */
static bool is_read(const struct rawpmc_counters *counters, const struct rawpmc_counter *counter)
{
	return first_event(counter) >= 0 || counter == counters->trigger;
}

/* Leaves @failed at a counter that counted too little, if any; the trigger comes last. */
static int run_together(struct rawpmc_counters *counters, struct rawpmc_counter **failed)
{
	struct rawpmc_counter *counter;
	int err = 0;

	*failed = NULL;
	for_each_counter(counter, counters)
		if (is_read(counters, counter))
			err = err ?: rawpmc_counter_start(counters, counter, TRIAL_SELECT);
	for_each_counter(counter, counters)
		counter->last = rawpmc_rdpmc(counter->rdpmc);
	run_loop();
	for_each_counter(counter, counters)
		if (is_read(counters, counter) && (!*failed || *failed == counters->trigger) &&
		    count_since(counter, counter->last) < least_count(counter))
			*failed = counter;
	for_each_counter(counter, counters)
		err = rawpmc_counter_stop(counter) ?: err;
	return err;
}

/* With all counters stopped and read for the last time. */
struct rawpmc_counter *rawpmc_counters_find_stalled(struct rawpmc_counters *counters)
{
	struct rawpmc_counter *failed;

	return run_together(counters, &failed) ? NULL : failed;
}

static enum rawpmc_refusal try_writing(const struct rawpmc_counter *counter)
{
	u64 pattern = (~counter->saved_count & 0xffff) | 1;
	u64 value;

	if (rawpmc_wrmsr(counter->count_msr, pattern) || rawpmc_rdmsr(counter->count_msr, &value))
		return RAWPMC_REFUSED_MSR_FAULT;
	if (value != pattern || count_since(counter, pattern))
		return RAWPMC_REFUSED_FAKE_PMU;
	return RAWPMC_REFUSED_NOTHING;
}

static enum rawpmc_refusal try_counting(struct rawpmc_counters *counters)
{
	struct rawpmc_counter *failed;
	unsigned int attempt;

	for (attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (run_together(counters, &failed))
			return RAWPMC_REFUSED_MSR_FAULT;
		if (!failed)
			return RAWPMC_REFUSED_NOTHING;
	}

	counters->refused_event = first_event(failed);
	/* Hardware counts or does not. One that creeps gives away a hypervisor that hides. */
	if ((counters->pmu.info.features & RAWPMC_PMU_HYPERVISOR) ||
	    count_since(failed, failed->last))
		return RAWPMC_REFUSED_STARVED;
	return RAWPMC_REFUSED_DEAD_COUNTER;
}

/* Which bits of a select or an extra register are valid, only the CPU knows. */
static enum rawpmc_refusal try_set(struct rawpmc_counters *counters, unsigned int set)
{
	enum rawpmc_refusal refusal = rawpmc_counters_enter(counters, set);
	const struct rawpmc_counter *counter;
	u64 value;

	if (refusal)
		return refusal;
	for (counter = counters->live; counter; counter = counter->next_live) {
		const struct rawpmc_event *event = &counters->events[counter->events[set]];

		if (!event->extra)
			continue;
		if (rawpmc_rdmsr(counters->pmu.family->extras[event->extra], &value))
			return RAWPMC_REFUSED_MSR_FAULT;
		if (value != event->extra_value) {
			counters->refused_event = counter->events[set];
			return RAWPMC_REFUSED_EXTRA;
		}
	}
	if (rawpmc_counters_leave(counters, set, RAWPMC_NO_SET))
		return RAWPMC_REFUSED_MSR_FAULT;
	return RAWPMC_REFUSED_NOTHING;
}

static enum rawpmc_refusal try_claimed(struct rawpmc_counters *counters, unsigned int nr_sets)
{
	struct rawpmc_counter *counter;
	enum rawpmc_refusal refusal;
	unsigned int set;

	for_each_counter(counter, counters) {
		refusal =
			is_read(counters, counter) ? try_writing(counter) : RAWPMC_REFUSED_NOTHING;
		if (refusal) {
			counters->refused_event = first_event(counter);
			return refusal;
		}
	}
	refusal = try_counting(counters);
	for (set = 0; !refusal && set < nr_sets; set++)
		refusal = try_set(counters, set);
	if (!refusal && rawpmc_freeze_enable(counters))
		refusal = RAWPMC_REFUSED_NO_FREEZE;
	if (!refusal && counters->sampler.ops)
		refusal = counters->sampler.ops->try(counters);
	return refusal;
}

/* Go through everything that the measurement will do, so that a refusal comes before it starts. */
enum rawpmc_refusal rawpmc_counters_try(struct rawpmc_counters *counters, unsigned int nr_sets)
{
	enum rawpmc_refusal refusal = rawpmc_counters_claim(counters);

	if (!refusal)
		refusal = try_claimed(counters, nr_sets);
	if (rawpmc_counters_release(counters) && !refusal)
		refusal = RAWPMC_REFUSED_MSR_FAULT;
	return refusal;
}
