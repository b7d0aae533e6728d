// SPDX-License-Identifier: GPL-2.0
/*
 * Intel's freeze on PMI: every counter stops at the trigger's overflow, so the snapshot
 * has the counts of that moment, however late the NMI comes.
 *
 * From version 4 on, a status bit holds the counters. Before that, the CPU clears the
 * global control, and software has to write it again.
 */
#include "pmu/counters.h"

#define IA32_DEBUGCTL 0x1d9
#define DEBUGCTL_FREEZE_ON_PMI BIT_ULL(12)
#define GLOBAL_STATUS_FROZEN BIT_ULL(59)

static bool clears_global_control(const struct rawpmc_counters *counters)
{
	return counters->pmu.info.version < 4;
}

/* The other bits are the kernel's, which changes some of them at each context switch. */
static int write_freeze_bit(u64 bit)
{
	u64 value;

	return rawpmc_rdmsr(IA32_DEBUGCTL, &value) ?:
		       rawpmc_wrmsr(IA32_DEBUGCTL, (value & ~DEBUGCTL_FREEZE_ON_PMI) | bit);
}

/* With the global control open. It may be repeated. Disable it after a failure too. */
int rawpmc_freeze_enable(struct rawpmc_counters *counters)
{
	struct rawpmc_freeze *freeze = &counters->freeze;
	u64 value;

	if (!freeze->wanted || freeze->enabled)
		return rawpmc_freeze_thaw(counters);
	if (rawpmc_rdmsr(counters->pmu.family->global_ctrl, &freeze->global) ||
	    rawpmc_rdmsr(IA32_DEBUGCTL, &value))
		return -EIO;
	freeze->saved_bit = value & DEBUGCTL_FREEZE_ON_PMI;
	freeze->enabled = true;
	/* A hypervisor may ignore the write. */
	if (write_freeze_bit(DEBUGCTL_FREEZE_ON_PMI) || rawpmc_rdmsr(IA32_DEBUGCTL, &value))
		return -EIO;
	return value & DEBUGCTL_FREEZE_ON_PMI ? 0 : -EIO;
}

/* Whether @global, as read from the global control, is the freeze's work and no one else's. */
bool rawpmc_freeze_explains(const struct rawpmc_counters *counters, u64 global)
{
	return counters->freeze.enabled && clears_global_control(counters) && !global;
}

int rawpmc_freeze_thaw(struct rawpmc_counters *counters)
{
	const struct rawpmc_family *family = counters->pmu.family;
	u64 value;

	if (!counters->freeze.enabled)
		return 0;
	if (!clears_global_control(counters))
		return rawpmc_wrmsr(family->global_clear, GLOBAL_STATUS_FROZEN);
	if (rawpmc_rdmsr(family->global_ctrl, &value))
		return -EIO;
	return value ? 0 : rawpmc_wrmsr(family->global_ctrl, counters->freeze.global);
}

/* What fails stays enabled, for the next call. */
int rawpmc_freeze_disable(struct rawpmc_counters *counters)
{
	if (!counters->freeze.enabled)
		return 0;
	if (write_freeze_bit(counters->freeze.saved_bit) || rawpmc_freeze_thaw(counters))
		return -EIO;
	counters->freeze.enabled = false;
	return 0;
}
