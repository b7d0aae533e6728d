/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_PMU_PMI_H
#define RAWPMC_PMU_PMI_H

#include <linux/percpu.h>
#include <asm/apic.h>

#include "pmu/counters.h"

/* How long an overflow's NMI is waited for; Linux's AMD driver waits as long. */
#define RAWPMC_LATE_NMI_MS 100

/* This outlasts measurements, as an NMI can. */
struct rawpmc_nmi_state {
	struct rawpmc_counters *armed;
	struct rawpmc_counters *sampling; /* in place of that, for precise samples */
	unsigned long expected_until; /* in jiffies */
	unsigned int others; /* NMIs of other sources since the trigger was armed */
	bool expected; /* an overflow was dealt with outside an NMI, and its NMI may yet come */
	u64 excused_ns; /* the last overflow for which a second NMI was claimed */
};

DECLARE_PER_CPU(struct rawpmc_nmi_state, rawpmc_nmi_state);

#ifdef CONFIG_X86_LOCAL_APIC
/* apic_read() and apic_write() use static calls that modules cannot reach. */
#define lvt_read() apic->read(APIC_LVTPC)
#define lvt_write(value) apic->write(APIC_LVTPC, value)
#else
#define lvt_read() 0
#define lvt_write(value) ((void)(value))
#endif

void rawpmc_pmi_init(struct rawpmc_counters *counters);
u64 rawpmc_pmi_margin(const struct rawpmc_pmi *pmi, u64 period);
int rawpmc_pmi_set(struct rawpmc_pmi *pmi, u64 remaining);
int rawpmc_pmi_arm(struct rawpmc_counters *counters, u64 period, bool counting);
void rawpmc_pmi_disarm(struct rawpmc_counters *counters, bool restore_lvt);
bool rawpmc_pmi_unmask(void);
void rawpmc_pmi_expect_nmi(void);

/*
 * Stop the trigger, acknowledge its overflow, reload it and restart it. Intel masks
 * the LVT entry at each interrupt, and cores differ in when it can be unmasked
 * without a spurious NMI; see enum rawpmc_ack.
 *
 * Only the trigger stops, so the reported counters miss nothing. Its select gets
 * back what it held, which neither undoes nor hides someone else's write.
 */
static __always_inline int rawpmc_pmi_load(const struct rawpmc_pmi *pmi, u64 remaining)
{
	u64 select;

	if (pmi->ack == RAWPMC_ACK_EARLY)
		lvt_write(APIC_DM_NMI);
	if (rawpmc_rdmsr(pmi->select_msr, &select))
		return -EIO;
	if (rawpmc_wrmsr(pmi->select_msr, pmi->stopped_select) ||
	    (pmi->clear_msr && rawpmc_wrmsr(pmi->clear_msr, pmi->bit)) ||
	    rawpmc_wrmsr(pmi->count_msr, -remaining & pmi->mask))
		goto fault;
	if (pmi->ack == RAWPMC_ACK_MID)
		lvt_write(APIC_DM_NMI);
	if (rawpmc_wrmsr(pmi->select_msr, select))
		goto fault;
	if (pmi->ack == RAWPMC_ACK_LATE)
		lvt_write(APIC_DM_NMI);
	return 0;

fault:
	rawpmc_wrmsr(pmi->select_msr, select);
	return -EIO;
}

#endif /* RAWPMC_PMU_PMI_H */
