// SPDX-License-Identifier: GPL-2.0
/*
 * The performance monitoring interrupt. It comes from a counter of its own, loaded with
 * a negative count, so that the ones that are reported run on untouched. Its top bit tells
 * on every family whether it has overflowed. What that leads to is in trigger/overflow.c.
 */
#include <linux/jiffies.h>

#include "pmu/pmi.h"

/* Some cores miss an overflow that follows the write of the counter more closely. */
#define MIN_REMAINING 64
/* More events than lie between restarting the trigger and a late unmasking. */
#define MAX_MARGIN 4096

/* INST_RETIRED.PREC_DIST, or .ALL */
#define SELECT_PRECISE_INSTRUCTIONS 0x01c0

DEFINE_PER_CPU(struct rawpmc_nmi_state, rawpmc_nmi_state);

void rawpmc_pmi_init(struct rawpmc_counters *counters)
{
	const struct rawpmc_counter *counter = counters->trigger;
	const struct rawpmc_pmu *pmu = &counters->pmu;
	struct rawpmc_pmi *pmi = &counters->pmi;
	u64 select = counters->trigger_select;

	pmi->mask = counter->mask;
	pmi->sign = counter->mask ^ (counter->mask >> 1);
	pmi->bit = BIT_ULL(counter->bit);
	pmi->rdpmc = counter->rdpmc;
	pmi->count_msr = counter->count_msr;
	pmi->select_msr = counter->control_msr;
	pmi->clear_msr = pmu->family->global_clear;
	pmi->stopped_select = pmu->family->shared_enable ? counter->idle : select | SELECT_INT;
	pmi->ack = pmu->ack;

	pmi->min_remaining = MIN_REMAINING;
	pmi->alignment = 1;
	if ((select & SELECT_CODE) == SELECT_PRECISE_INSTRUCTIONS) {
		pmi->min_remaining = max_t(u32, MIN_REMAINING, pmu->precise_min_period);
		pmi->alignment = pmu->precise_alignment ?: 1;
	}
}

/* The least that has to remain of @period at a reload, for the next overflow to be safe. */
u64 rawpmc_pmi_margin(const struct rawpmc_pmi *pmi, u64 period)
{
	return clamp_t(u64, period / 4, pmi->min_remaining, MAX_MARGIN);
}

/* Overflow after @remaining events, or as soon after as the CPU allows. */
int rawpmc_pmi_set(struct rawpmc_pmi *pmi, u64 remaining)
{
	pmi->rounding = ALIGN(remaining, pmi->alignment) - remaining;
	return rawpmc_pmi_load(pmi, remaining + pmi->rounding);
}

/* Returns whether the LVT entry was masked. */
bool rawpmc_pmi_unmask(void)
{
	if (!(lvt_read() & APIC_LVT_MASKED))
		return false;
	lvt_write(APIC_DM_NMI);
	return true;
}

void rawpmc_pmi_expect_nmi(void)
{
	struct rawpmc_nmi_state *state = this_cpu_ptr(&rawpmc_nmi_state);

	state->expected_until = jiffies + msecs_to_jiffies(RAWPMC_LATE_NMI_MS);
	barrier();
	WRITE_ONCE(state->expected, true);
}

int rawpmc_pmi_arm(struct rawpmc_counters *counters, u64 period, bool counting)
{
	struct rawpmc_pmi *pmi = &counters->pmi;

	pmi->saved_lvt = lvt_read();
	pmi->holds_lvt = true;
	if (rawpmc_pmi_set(pmi, period) || rawpmc_freeze_enable(counters))
		return -EIO;

	this_cpu_write(rawpmc_nmi_state.others, 0);
	this_cpu_write(rawpmc_nmi_state.armed, counters);
	return rawpmc_counters_gate_trigger(counters, counting);
}

void rawpmc_pmi_disarm(struct rawpmc_counters *counters, bool restore_lvt)
{
	struct rawpmc_nmi_state *state = this_cpu_ptr(&rawpmc_nmi_state);
	struct rawpmc_pmi *pmi = &counters->pmi;
	u64 busy;

	if (!pmi->holds_lvt)
		return;
	pmi->holds_lvt = false;

	/* Once it stands still, an overflow is either served already or never will be. */
	if (!rawpmc_counters_gate_trigger(counters, false) && state->armed && !in_nmi() &&
	    !(rawpmc_rdpmc(pmi->rdpmc) & pmi->sign)) {
		rawpmc_pmi_expect_nmi();
		/* Its NMI may have come in the meantime, and reloaded the counter. */
		WRITE_ONCE(state->armed, NULL);
		if (rawpmc_rdpmc(pmi->rdpmc) & pmi->sign)
			WRITE_ONCE(state->expected, false);
	}
	WRITE_ONCE(state->armed, NULL);

	/* If perf has started meanwhile, masking the entry again would silence it for good. */
	if (restore_lvt && !rawpmc_pmu_read_busy(&counters->pmu, &busy) &&
	    !(busy & ~counters->bits))
		lvt_write(pmi->saved_lvt);
}
