// SPDX-License-Identifier: GPL-2.0
/* AMD and Hygon: the K7's four counters, PerfCtrExtCore and PerfMonV2. */
#include "pmu/sampler.h"

#define PERF_LEGACY_CTL0 0xc0010000
#define PERF_LEGACY_CTR0 0xc0010004
#define PERF_CTL0 0xc0010200
#define PERF_CTR0 0xc0010201
#define PERF_CNTR_GLOBAL_STATUS 0xc0000300
#define PERF_CNTR_GLOBAL_CTL 0xc0000301
#define PERF_CNTR_GLOBAL_STATUS_CLR 0xc0000302

#define SELECT_CYCLES 0x0076
#define SELECT_EVENT_HIGH GENMASK_ULL(35, 32)
#define SELECT_MERGE (SELECT_EVENT_HIGH | 0xff)

#define PERFMON_EAX_V2 BIT(0)
#define PERFMON_EBX_COUNTERS GENMASK(3, 0)

#define FAMILY_K7 0x06
#define FAMILY_K8 0x0f
#define FAMILY_K10 0x10

#define CORE_COUNTERS                                                              \
	.selects = { PERF_CTL0, 2 }, .counts = { PERF_CTR0, 2 },                   \
	.reserved_selects = { PERF_CTL0, 2 }, .reserved_counts = { PERF_CTR0, 2 }, \
	.merge_select = SELECT_MERGE, .placeholder_select = SELECT_INSTRUCTIONS

static const struct rawpmc_family k7 = {
	.kind = RAWPMC_PMU_AMD_K7,
	.selects = { PERF_LEGACY_CTL0, 1 },
	.counts = { PERF_LEGACY_CTR0, 1 },
	.reserved_selects = { PERF_LEGACY_CTL0, 1 },
	.reserved_counts = { PERF_LEGACY_CTR0, 1 },
	.placeholder_select = SELECT_INSTRUCTIONS,
};

static const struct rawpmc_family ext_core = {
	.kind = RAWPMC_PMU_AMD_CORE,
	CORE_COUNTERS,
};

static const struct rawpmc_family v2 = {
	.kind = RAWPMC_PMU_AMD_V2,
	CORE_COUNTERS,
	.global_ctrl = PERF_CNTR_GLOBAL_CTL,
	.global_status = PERF_CNTR_GLOBAL_STATUS,
	.global_clear = PERF_CNTR_GLOBAL_STATUS_CLR,
};

void rawpmc_amd_probe(struct rawpmc_pmu *pmu, struct cpuinfo_x86 *c)
{
	struct rawpmc_pmu_info *info = &pmu->info;
	unsigned int counters;

	if (c->x86 < FAMILY_K7)
		return;
	/*
	 * No CPUID bit announces the four old counters. QEMU's default models claim to be
	 * a K8 or older on any host, so no event's meaning would be known either.
	 */
	if (c->x86 <= FAMILY_K8 && (info->features & RAWPMC_PMU_HYPERVISOR))
		return;

	if (!cpu_has(c, X86_FEATURE_PERFCTR_CORE)) {
		pmu->family = &k7;
		counters = 4;
	} else if (c->extended_cpuid_level < LEAF_AMD_PERFMON ||
		   !(cpuid_eax(LEAF_AMD_PERFMON) & PERFMON_EAX_V2)) {
		pmu->family = &ext_core;
		counters = 6;
	} else {
		pmu->family = &v2;
		counters = cpuid_ebx(LEAF_AMD_PERFMON) & PERFMON_EBX_COUNTERS;
	}

	pmu->cycles_select = SELECT_CYCLES;
	info->general = BIT(counters) - 1;
	info->general_width = 48;
	info->select_mask = SELECT_COMMON;
	if (c->x86 >= FAMILY_K10)
		info->select_mask |= SELECT_EVENT_HIGH;
	if (c->x86 >= FAMILY_ZEN && pmu->family->merge_select)
		info->features |= RAWPMC_PMU_PAIRS;
	rawpmc_ibs_probe(pmu, c);
}
