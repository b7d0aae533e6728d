/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_PMU_PMU_H
#define RAWPMC_PMU_PMU_H

#include <linux/bits.h>
#include <linux/rawpmc.h>
#include <linux/types.h>
#include <asm/processor.h>

#include "pmu/msr.h"

#define SELECT_RINGS (RAWPMC_SELECT_USR | RAWPMC_SELECT_OS)
#define SELECT_CODE 0xffffULL /* event and umask */
#define SELECT_INT BIT_ULL(20)
#define SELECT_EN BIT_ULL(22)
/* Event, umask, rings, edge, invert and cmask: the same on every family. */
#define SELECT_COMMON (0xff84ffffULL | SELECT_RINGS)
#define SELECT_INSTRUCTIONS 0x00c0

#define FIXED_CTRL_OS BIT(0)
#define FIXED_CTRL_USR BIT(1)
#define FIXED_CTRL_ANY BIT(2)
#define FIXED_CTRL_BITS 4
#define FIXED_CTRL_MASK 0xfULL

#define GLOBAL_FIXED_SHIFT 32
#define GLOBAL_STATUS_ASCI BIT_ULL(60)
#define RDPMC_FIXED BIT(30)

#define IA32_PERF_CAPABILITIES 0x345

#define LEAF_AMD_PERFMON 0x80000022
#define FAMILY_ZEN 0x17
#define FAMILY_ZEN3 0x19

/* The longest period that every CPU takes as it is. */
#define RAWPMC_FAR_AHEAD ALIGN_DOWN(RAWPMC_MAX_PERIOD, 64)

#define RAWPMC_MAX_GENERAL 32
#define RAWPMC_MAX_FIXED 16
#define RAWPMC_NR_EXTRAS (RAWPMC_EXTRA_FRONTEND + 1)

/* Register n of a bank is at base + n * stride. */
struct rawpmc_bank {
	u32 base;
	u32 stride;
};

/* The registers of a PMU design. An address of 0 means that it has no such register. */
struct rawpmc_family {
	enum rawpmc_pmu_kind kind;
	struct rawpmc_bank selects;
	struct rawpmc_bank counts;
	struct rawpmc_bank fixed_counts;
	/* The addresses by which the kernel's reservation knows the counters. */
	struct rawpmc_bank reserved_selects;
	struct rawpmc_bank reserved_counts;
	/* Earlier addresses of the same counters, which an older perf still writes. */
	struct rawpmc_bank old_counts;
	struct rawpmc_bank old_fixed_counts;
	u32 fixed_ctrl;
	u32 global_ctrl;
	u32 global_status;
	u32 global_clear;
	u32 extras[RAWPMC_NR_EXTRAS];
	/* If set, select 0 enables all counters, and holds this to count nothing itself. */
	u64 shared_enable;
	/* In the other selects, the enable bit is reserved. */
	bool one_enable_bit;
	/* For the odd counter of a pair. */
	u64 merge_select;
	/* The event that keeps perf off one CPU, or 0 if only the whole machine can be reserved. */
	u64 placeholder_select;
	/* perf does not see the reservation. */
	bool unreserved;
};

/* When the overflow handler unmasks the APIC's LVT entry, as in Linux's driver for that core. */
enum rawpmc_ack {
	RAWPMC_ACK_EARLY, /* first of all */
	RAWPMC_ACK_MID, /* after the reload, while the counter is stopped */
	RAWPMC_ACK_LATE, /* after the counter has been restarted */
};

/* How a PEBS record gives an access's source and latency, by the first core to do it that way. */
enum rawpmc_pebs_layout {
	RAWPMC_PEBS_SKYLAKE,
	RAWPMC_PEBS_GOLDEN_COVE,
	RAWPMC_PEBS_LION_COVE,
	RAWPMC_PEBS_GRACEMONT,
	RAWPMC_PEBS_CRESTMONT,
};

struct rawpmc_pmu {
	const struct rawpmc_family *family;
	struct rawpmc_pmu_info info;
	/* The CPU has been offline since CONFIGURE, so all of this is a guess. */
	bool assumed;
	/* perf's driver would spoil the counts even while it has no event that counts. */
	bool harmed_by_perf;
	/* Where general counters can be written whole, if not in family->counts. */
	u32 full_width_counts;
	/* Select bits with which an overflow cannot be relied on. */
	u64 not_for_trigger;
	enum rawpmc_ack ack;
	/* Errata of event 0x01c0: its least period, and what that has to be a multiple of. */
	u16 precise_min_period;
	u16 precise_alignment;
	bool pebs_is_adaptive;
	enum rawpmc_pebs_layout pebs_layout;
	/* The event that counts unhalted cycles. */
	u16 cycles_select;
	/* An erratum's cure, to run with all counters stopped before any is started. */
	int (*reset)(const struct rawpmc_pmu *pmu);
};

/* These run on the CPU that they describe, and leave @family NULL if it has no PMU. */
void rawpmc_intel_probe(struct rawpmc_pmu *pmu, struct cpuinfo_x86 *c);
void rawpmc_amd_probe(struct rawpmc_pmu *pmu, struct cpuinfo_x86 *c);

enum rawpmc_refusal rawpmc_pmu_probe(struct rawpmc_pmu *pmu, unsigned int cpu);
bool rawpmc_pmu_is_here(const struct rawpmc_pmu *pmu);
int rawpmc_pmu_read_busy(const struct rawpmc_pmu *pmu, u64 *busy);
int rawpmc_refusal_errno(enum rawpmc_refusal refusal);

/* All of its counters, as in the global registers. */
static inline u64 rawpmc_pmu_bits(const struct rawpmc_pmu *pmu)
{
	return pmu->info.general | (u64)pmu->info.fixed << GLOBAL_FIXED_SHIFT;
}

static inline u32 rawpmc_bank_msr(const struct rawpmc_bank *bank, unsigned int index)
{
	return bank->base + index * bank->stride;
}

#endif /* RAWPMC_PMU_PMU_H */
