// SPDX-License-Identifier: GPL-2.0
/*
 * The trigger: a counter of its own, loaded with a negative count, so that the ones
 * that are reported run on untouched. Its top bit tells on every family whether it
 * has overflowed. What an overflow leads to is in overflow.c.
 */
#include <linux/jiffies.h>

#include "measurement.h"
#include "pmu/pmi.h"

/* Some cores miss an overflow that follows the write of the counter more closely. */
#define MIN_REMAINING 64
/* More events than lie between restarting the trigger and a late unmasking. */
#define MAX_MARGIN 4096

/* INST_RETIRED.PREC_DIST, or .ALL */
#define SELECT_PRECISE_INSTRUCTIONS 0x01c0

DEFINE_PER_CPU(struct rawpmc_nmi_state, rawpmc_nmi_state);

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

void rawpmc_trigger_init(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_counter *counter = cpu->counters.trigger;
	const struct rawpmc_pmu *pmu = &cpu->counters.pmu;
	struct rawpmc_trigger *trigger = &cpu->trigger;
	u64 select = cpu->counters.trigger_select;

	if (!counter)
		return;
	trigger->mask = counter->mask;
	trigger->sign = counter->mask ^ (counter->mask >> 1);
	trigger->bit = BIT_ULL(counter->bit);
	trigger->rdpmc = counter->rdpmc;
	trigger->count_msr = counter->count_msr;
	trigger->select_msr = rawpmc_bank_msr(&pmu->family->selects, counter->bit);
	trigger->clear_msr = pmu->family->global_clear;
	trigger->stopped_select = pmu->family->shared_enable ? counter->idle : select | SELECT_INT;
	trigger->ack = pmu->ack;

	trigger->min_remaining = MIN_REMAINING;
	trigger->alignment = 1;
	if ((select & SELECT_CODE) == SELECT_PRECISE_INSTRUCTIONS) {
		trigger->min_remaining = max_t(u32, MIN_REMAINING, pmu->precise_min_period);
		trigger->alignment = pmu->precise_alignment ?: 1;
	}

	trigger->period = cpu->measurement->params.period;
	trigger->max_skid = trigger->period - rawpmc_trigger_margin(trigger, trigger->period);
	trigger->min_gap_ns = RAWPMC_MIN_OVERFLOW_GAP_NS;
	trigger->backoff = 1;
	trigger->reference = find_reference(cpu);
}

/* The least that has to remain of @period at a reload, for the next overflow to be safe. */
u64 rawpmc_trigger_margin(const struct rawpmc_trigger *trigger, u64 period)
{
	return clamp_t(u64, period / 4, trigger->min_remaining, MAX_MARGIN);
}

/* Overflow after @remaining events, or as soon after as the CPU allows. */
int rawpmc_trigger_set(struct rawpmc_trigger *trigger, u64 remaining)
{
	trigger->rounding = ALIGN(remaining, trigger->alignment) - remaining;
	trigger->bias = 0;
	return rawpmc_trigger_load(trigger, remaining + trigger->rounding);
}

/* Returns whether the LVT entry was masked. */
bool rawpmc_trigger_unmask(void)
{
	if (!(lvt_read() & APIC_LVT_MASKED))
		return false;
	lvt_write(APIC_DM_NMI);
	return true;
}

void rawpmc_trigger_expect_nmi(void)
{
	struct rawpmc_nmi_state *state = this_cpu_ptr(&rawpmc_nmi_state);

	state->expected_until = jiffies + msecs_to_jiffies(RAWPMC_LATE_NMI_MS);
	barrier();
	WRITE_ONCE(state->expected, true);
}

int rawpmc_trigger_arm(struct rawpmc_cpu *cpu, u64 period)
{
	struct rawpmc_trigger *trigger = &cpu->trigger;

	trigger->due = period + (trigger->reference ? *trigger->reference : 0);
	trigger->last_ns = cpu->record.time_ns;
	trigger->saved_lvt = lvt_read();
	trigger->holds_lvt = true;
	if (rawpmc_trigger_set(trigger, period) || rawpmc_freeze_enable(&cpu->counters))
		return -EIO;

	this_cpu_write(rawpmc_nmi_state.others, 0);
	this_cpu_write(rawpmc_nmi_state.armed, cpu);
	return rawpmc_counters_gate_trigger(&cpu->counters, cpu->counting);
}

void rawpmc_trigger_disarm(struct rawpmc_cpu *cpu)
{
	struct rawpmc_nmi_state *state = this_cpu_ptr(&rawpmc_nmi_state);
	struct rawpmc_trigger *trigger = &cpu->trigger;
	u64 busy;

	if (!trigger->holds_lvt)
		return;
	trigger->holds_lvt = false;

	/* Once it stands still, an overflow is either served already or never will be. */
	if (!rawpmc_counters_gate_trigger(&cpu->counters, false) && state->armed && !in_nmi() &&
	    !(rawpmc_rdpmc(trigger->rdpmc) & trigger->sign)) {
		rawpmc_trigger_expect_nmi();
		/* Its NMI may have come in the meantime, and reloaded the counter. */
		WRITE_ONCE(state->armed, NULL);
		if (rawpmc_rdpmc(trigger->rdpmc) & trigger->sign)
			WRITE_ONCE(state->expected, false);
	}
	WRITE_ONCE(state->armed, NULL);

	/* If perf has started meanwhile, masking the entry again would silence it for good. */
	if (!cpu->lost && !rawpmc_pmu_read_busy(&cpu->counters.pmu, &busy) &&
	    !(busy & ~cpu->counters.bits))
		lvt_write(trigger->saved_lvt);
}
