// SPDX-License-Identifier: GPL-2.0
/* Intel: the P6, and the architectural PMU in all its versions. */
#include <linux/bitfield.h>
#include <linux/kernel.h>
#include <linux/version.h>

#include "pmu/sampler.h"

#define IA32_PMC0 0x0c1
#define IA32_PERFEVTSEL0 0x186
#define OFFCORE_RSP_0 0x1a6
#define OFFCORE_RSP_1 0x1a7
#define IA32_FIXED_CTR0 0x309
#define IA32_FIXED_CTR_CTRL 0x38d
#define IA32_PERF_GLOBAL_STATUS 0x38e
#define IA32_PERF_GLOBAL_CTRL 0x38f
#define IA32_PERF_GLOBAL_STATUS_RESET 0x390
#define PEBS_FRONTEND 0x3f7
#define IA32_A_PMC0 0x4c1
#define IA32_PMC_GP0_CTR 0x1900
#define IA32_PMC_GP0_CFG_A 0x1901
#define IA32_PMC_FX0_CTR 0x1980

#define MODEL_CORE_DUO 0x0e
#define MODEL_ALDER_LAKE_N 0xbe

#define CAPABILITY_FW_WRITE BIT_ULL(13)
/* Valid in every extra register. */
#define EXTRA_TEST_VALUE 0x11

#define SELECT_CYCLES 0x003c
#define SELECT_P6_CYCLES 0x0079
/* L2_RQSTS with no line state. */
#define SELECT_NOTHING 0x002e
/* perf puts this on a counter that does not exist, for KVM to borrow the branch records. */
#define SELECT_VIRTUAL_LBR 0x1b00
#define SELECT_IN_TX BIT_ULL(32)
#define SELECT_IN_TXCP BIT_ULL(33)
#define SELECT_EQ BIT_ULL(36)
#define SELECT_UMASK2 GENMASK_ULL(47, 40)

#define IA32_FEATURE_CONTROL 0x3a
#define FEATURE_CONTROL_SGX BIT(18)

#define LEAF_FEATURES 0x07
#define FEATURES_EBX_SGX BIT(2)
#define FEATURES_EBX_TSX (BIT(4) | BIT(11))
#define FEATURES_EDX_RTM_ALWAYS_ABORT BIT(11)
#define FEATURES_EDX_TSX_FORCE_ABORT BIT(13)
#define FEATURES_EDX_HYBRID BIT(15)
#define FEATURES_1_EAX_PERFMON_EXT BIT(8)

#define LEAF_PERFMON 0x0a
#define PERFMON_EAX_VERSION GENMASK(7, 0)
#define PERFMON_EAX_COUNTERS GENMASK(15, 8)
#define PERFMON_EAX_WIDTH GENMASK(23, 16)
#define PERFMON_EAX_EVENTS GENMASK(31, 24)
#define PERFMON_EDX_COUNTERS GENMASK(4, 0)
#define PERFMON_EDX_WIDTH GENMASK(12, 5)
#define PERFMON_EDX_NO_ANYTHREAD BIT(15)

#define LEAF_CORE_ID 0x1a
#define CORE_ID_TYPE GENMASK(31, 24)
#define CORE_ID_MODEL GENMASK(23, 0)
#define CORE_MODEL_CRESTMONT 2
#define CORE_MODEL_LION_COVE 3
#define CORE_TYPE_ATOM 0x20
#define CORE_TYPE_CORE 0x40

#define LEAF_PERFMON_EXT 0x23
#define PERFMON_EXT_EAX_COUNTERS BIT(1)
#define PERFMON_EXT_EBX_UMASK2 BIT(0)
#define PERFMON_EXT_EBX_EQ BIT(1)

#define LEGACY_RESERVATION \
	.reserved_selects = { IA32_PERFEVTSEL0, 1 }, .reserved_counts = { IA32_PMC0, 1 }

#define LEGACY_COUNTERS \
	.selects = { IA32_PERFEVTSEL0, 1 }, .counts = { IA32_PMC0, 1 }, LEGACY_RESERVATION

#define V2_CONTROLS                                                                              \
	.fixed_ctrl = IA32_FIXED_CTR_CTRL, .global_ctrl = IA32_PERF_GLOBAL_CTRL,                 \
	.global_status = IA32_PERF_GLOBAL_STATUS, .global_clear = IA32_PERF_GLOBAL_STATUS_RESET, \
	.extras = { 0, OFFCORE_RSP_0, OFFCORE_RSP_1, PEBS_FRONTEND },                            \
	.placeholder_select = SELECT_VIRTUAL_LBR

static const struct rawpmc_family p6 = {
	.kind = RAWPMC_PMU_P6,
	LEGACY_COUNTERS,
	.shared_enable = SELECT_EN | SELECT_NOTHING,
	.one_enable_bit = true,
};

/* Erratum AE49: select 1 has an enable bit, but counter 1 obeys that of select 0. */
static const struct rawpmc_family core_duo = {
	.kind = RAWPMC_PMU_INTEL,
	LEGACY_COUNTERS,
	.shared_enable = SELECT_EN | SELECT_NOTHING,
};

static const struct rawpmc_family v1 = {
	.kind = RAWPMC_PMU_INTEL,
	LEGACY_COUNTERS,
};

static const struct rawpmc_family v2 = {
	.kind = RAWPMC_PMU_INTEL,
	LEGACY_COUNTERS,
	.fixed_counts = { IA32_FIXED_CTR0, 1 },
	V2_CONTROLS,
};

static const struct rawpmc_family v6 = {
	.kind = RAWPMC_PMU_INTEL,
	.selects = { IA32_PMC_GP0_CFG_A, 4 },
	.counts = { IA32_PMC_GP0_CTR, 4 },
	.fixed_counts = { IA32_PMC_FX0_CTR, 4 },
	.old_counts = { IA32_A_PMC0, 1 },
	.old_fixed_counts = { IA32_FIXED_CTR0, 1 },
	V2_CONTROLS,
	/* This still excludes a perf too old to use the new addresses. */
	LEGACY_RESERVATION,
	.unreserved = true,
};

/* Models of family 6 that need care; each list ends in 0. */
static const u8 nehalem_and_westmere[] = { 0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f, 0 };
static const u8 haswell[] = { 0x3c, 0x3f, 0x45, 0x46, 0 };
static const u8 broadwell[] = { 0x3d, 0x47, 0x4f, 0x56, 0 };
static const u8 goldmont[] = { 0x5c, 0x5f, 0x7a, 0 };
static const u8 tremont[] = { 0x86, 0x96, 0x9c, 0 };
static const u8 ice_lake[] = { 0x6a, 0x6c, 0x7d, 0x7e, 0x9d, 0x8c, 0x8d, 0xa7, 0 };
/* Gracemont and later on their own, where leaf 0x1a may not give the type of core. */
static const u8 later_atoms[] = { 0xaf, 0xb6, 0xbe, 0xdd, 0 };

static bool is_model(const struct cpuinfo_x86 *c, const u8 *models)
{
	while (*models && *models != c->x86_model)
		models++;
	return c->x86 == 6 && *models;
}

struct leaf {
	u32 eax, ebx, ecx, edx;
};

static struct leaf read_leaf(const struct cpuinfo_x86 *c, int number, u32 subleaf)
{
	struct leaf leaf = {};

	if (number <= c->cpuid_level)
		cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

static u32 first_bits(unsigned int count)
{
	return lower_32_bits(BIT_ULL(min(count, 32U)) - 1);
}

/* Errata AAK100, AAP53 and BD53: counters miscount until these events have been run once. */
static int nehalem_reset(const struct rawpmc_pmu *pmu)
{
	static const u64 cure[] = { 0x4300b5, 0x4300d2, 0x4300b1, 0x4300b1 };
	u64 selects[ARRAY_SIZE(cure)], counts[ARRAY_SIZE(cure)], global;
	unsigned int i;
	int err;

	err = rawpmc_rdmsr(IA32_PERF_GLOBAL_CTRL, &global);
	for (i = 0; i < ARRAY_SIZE(cure); i++) {
		err = err ?: rawpmc_rdmsr(IA32_PERFEVTSEL0 + i, &selects[i]);
		err = err ?: rawpmc_rdmsr(IA32_PMC0 + i, &counts[i]);
	}
	err = err ?: rawpmc_wrmsr(IA32_PERF_GLOBAL_CTRL, 0);
	if (err)
		return err;

	for (i = 0; i < ARRAY_SIZE(cure); i++) {
		err |= rawpmc_wrmsr(IA32_PERFEVTSEL0 + i, cure[i]);
		err |= rawpmc_wrmsr(IA32_PMC0 + i, 0);
	}
	err |= rawpmc_wrmsr(IA32_PERF_GLOBAL_CTRL, first_bits(ARRAY_SIZE(cure)));
	err |= rawpmc_wrmsr(IA32_PERF_GLOBAL_CTRL, 0);

	for (i = 0; i < ARRAY_SIZE(cure); i++) {
		err |= rawpmc_wrmsr(IA32_PERFEVTSEL0 + i, 0);
		err |= rawpmc_wrmsr(IA32_PMC0 + i, counts[i]);
		err |= rawpmc_wrmsr(IA32_PERFEVTSEL0 + i, selects[i]);
	}
	err |= rawpmc_wrmsr(IA32_PERF_GLOBAL_CTRL, global);
	return err ? -EIO : 0;
}

static void probe_fixed(struct rawpmc_pmu_info *info, const struct leaf *perfmon)
{
	info->fixed = first_bits(FIELD_GET(PERFMON_EDX_COUNTERS, perfmon->edx));
	info->fixed_width = FIELD_GET(PERFMON_EDX_WIDTH, perfmon->edx) ?: info->general_width;
	if (info->version >= 5)
		info->fixed |= perfmon->ecx;
	else if (!(info->features & RAWPMC_PMU_HYPERVISOR))
		info->fixed |= first_bits(3); /* Early Core 2 steppings announce none. */
}

/* Each time perf writes the global control, it stops the counters that it does not know. */
static bool perf_knows_own_counters(const struct rawpmc_pmu_info *info)
{
	if (info->version < 6)
		return LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0);
	if (info->features & RAWPMC_PMU_HYBRID)
		return LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0);
	return LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0);
}

/* Leaf 0xa has only what all cores of a hybrid share. */
static void probe_own_counters(struct rawpmc_pmu *pmu, const struct cpuinfo_x86 *c)
{
	struct rawpmc_pmu_info *info = &pmu->info;
	struct leaf ext = {};

	if (read_leaf(c, LEAF_FEATURES, 1).eax & FEATURES_1_EAX_PERFMON_EXT)
		ext = read_leaf(c, LEAF_PERFMON_EXT, 0);
	if (ext.ebx & PERFMON_EXT_EBX_UMASK2)
		info->select_mask |= SELECT_UMASK2;
	if (ext.ebx & PERFMON_EXT_EBX_EQ)
		info->select_mask |= SELECT_EQ;

	if (ext.eax & PERFMON_EXT_EAX_COUNTERS) {
		ext = read_leaf(c, LEAF_PERFMON_EXT, 1);
		info->general = ext.eax;
		info->fixed = ext.ebx;
		pmu->harmed_by_perf = !perf_knows_own_counters(info);
	} else if ((info->features & RAWPMC_PMU_HYBRID) && info->version == 5 &&
		   FIELD_GET(CORE_ID_TYPE, info->core_id) == CORE_TYPE_CORE) {
		/* Alder and Raptor Lake's big cores have more, and no leaf to say so. */
		info->general = first_bits(min(fls(info->general) + 2, 8));
		info->fixed = first_bits(min(fls(info->fixed) + 1, 4));
	}
	info->fixed &= first_bits(RAWPMC_MAX_FIXED);
}

/*
 * A hypervisor may read as 0 and ignore writes. A register that is in use does not
 * read as 0, so the test never disturbs one.
 */
static bool extra_exists(const struct rawpmc_pmu_info *info, u32 msr)
{
	u64 value;
	int err;

	if (rawpmc_rdmsr(msr, &value))
		return false;
	if (value || !(info->features & RAWPMC_PMU_HYPERVISOR))
		return true;
	err = rawpmc_wrmsr(msr, EXTRA_TEST_VALUE) ?: rawpmc_rdmsr(msr, &value);
	return !rawpmc_wrmsr(msr, 0) && !err && value == EXTRA_TEST_VALUE;
}

/* CPUID does not announce these, and older cores may use the addresses for other things. */
static void probe_extras(struct rawpmc_pmu *pmu, const struct cpuinfo_x86 *c)
{
	struct rawpmc_pmu_info *info = &pmu->info;
	unsigned int extra,
		last = info->version >= 4 ? RAWPMC_EXTRA_FRONTEND : RAWPMC_EXTRA_OFFCORE1;

	/* The threads of a Nehalem core share them, and would overwrite each other's. */
	if (info->version < 3 ||
	    (is_model(c, nehalem_and_westmere) && (info->features & RAWPMC_PMU_SMT)))
		return;
	for (extra = RAWPMC_EXTRA_OFFCORE0; extra <= last; extra++)
		if (extra_exists(info, pmu->family->extras[extra]))
			info->extras |= BIT(extra);
}

static enum rawpmc_ack ack_of(const struct rawpmc_pmu_info *info, const struct cpuinfo_x86 *c)
{
	if (is_model(c, haswell) || is_model(c, broadwell) || is_model(c, tremont))
		return RAWPMC_ACK_LATE;
	if (is_model(c, later_atoms) || FIELD_GET(CORE_ID_TYPE, info->core_id) == CORE_TYPE_ATOM)
		return RAWPMC_ACK_MID;
	return info->version >= 4 && !is_model(c, goldmont) ? RAWPMC_ACK_LATE : RAWPMC_ACK_EARLY;
}

static enum rawpmc_pebs_layout pebs_layout_of(const struct rawpmc_pmu_info *info,
					      const struct cpuinfo_x86 *c)
{
	unsigned int model = FIELD_GET(CORE_ID_MODEL, info->core_id);

	if (is_model(c, later_atoms))
		return c->x86_model == MODEL_ALDER_LAKE_N ? RAWPMC_PEBS_GRACEMONT :
							    RAWPMC_PEBS_CRESTMONT;
	if (FIELD_GET(CORE_ID_TYPE, info->core_id) == CORE_TYPE_ATOM)
		return model < CORE_MODEL_CRESTMONT ? RAWPMC_PEBS_GRACEMONT : RAWPMC_PEBS_CRESTMONT;
	if (info->version < 5 || is_model(c, ice_lake))
		return RAWPMC_PEBS_SKYLAKE;
	return model < CORE_MODEL_LION_COVE ? RAWPMC_PEBS_GOLDEN_COVE : RAWPMC_PEBS_LION_COVE;
}

static void probe_overflow(struct rawpmc_pmu *pmu, const struct cpuinfo_x86 *c)
{
	pmu->info.features |= RAWPMC_PMU_FREEZE;
	pmu->ack = ack_of(&pmu->info, c);
	/* The interrupt aborts the transaction, which takes the overflow back. */
	pmu->not_for_trigger = SELECT_IN_TXCP;
	/* Errata HSD11, HSD140, BDM11 and BDM55. */
	if (is_model(c, haswell) || is_model(c, broadwell))
		pmu->precise_min_period = 128;
	if (is_model(c, broadwell))
		pmu->precise_alignment = 64;
}

static void probe_features(struct rawpmc_pmu *pmu, struct cpuinfo_x86 *c)
{
	struct leaf features = read_leaf(c, LEAF_FEATURES, 0);
	struct rawpmc_pmu_info *info = &pmu->info;
	u64 value;

	if (features.edx & FEATURES_EDX_HYBRID)
		info->features |= RAWPMC_PMU_HYBRID;
	info->core_id = read_leaf(c, LEAF_CORE_ID, 0).eax;
	probe_own_counters(pmu, c);

	if (features.ebx & FEATURES_EBX_TSX)
		info->select_mask |= SELECT_IN_TX | SELECT_IN_TXCP;
	/* Most firmware leaves SGX off, and the register is locked by the time a module runs. */
	if (info->version >= 4 && (features.ebx & FEATURES_EBX_SGX) &&
	    !rawpmc_rdmsr(IA32_FEATURE_CONTROL, &value) && (value & FEATURE_CONTROL_SGX))
		info->features |= RAWPMC_PMU_ENCLAVE;

	/* Transactions corrupt counter 3 here; the other cure would abort them all. */
	if ((features.edx & FEATURES_EDX_TSX_FORCE_ABORT) &&
	    !(features.edx & FEATURES_EDX_RTM_ALWAYS_ABORT)) {
		info->general &= ~BIT(3);
		info->features |= RAWPMC_PMU_TSX_ERRATUM;
	}
	if (is_model(c, nehalem_and_westmere) && info->version >= 3) {
		pmu->reset = nehalem_reset;
		/* It has the same cure, and wipes four counters with each event that it adds. */
		pmu->harmed_by_perf = true;
	}

	if (pmu->family == &v2 && cpu_has(c, X86_FEATURE_PDCM) &&
	    !rawpmc_rdmsr(IA32_PERF_CAPABILITIES, &value) && (value & CAPABILITY_FW_WRITE))
		pmu->full_width_counts = IA32_A_PMC0;

	probe_overflow(pmu, c);
	probe_extras(pmu, c);
	pmu->pebs_layout = pebs_layout_of(info, c);
	rawpmc_pebs_probe(pmu, c);
}

void rawpmc_intel_probe(struct rawpmc_pmu *pmu, struct cpuinfo_x86 *c)
{
	struct leaf perfmon = read_leaf(c, LEAF_PERFMON, 0);
	unsigned int version = FIELD_GET(PERFMON_EAX_VERSION, perfmon.eax);
	unsigned int counters = FIELD_GET(PERFMON_EAX_COUNTERS, perfmon.eax);
	unsigned int width = FIELD_GET(PERFMON_EAX_WIDTH, perfmon.eax);
	struct rawpmc_pmu_info *info = &pmu->info;

	info->select_mask = SELECT_COMMON;
	if (!version || !counters || width < 32 || width > 64) {
		/* qemu64 and kvm64 say family 15, but hypervisors offer no older PMU. */
		if (info->features & RAWPMC_PMU_HYPERVISOR)
			return;
		if (c->x86 == 15) {
			info->refusal = RAWPMC_REFUSED_NETBURST;
		} else if (c->x86 == 6 && c->x86_model < MODEL_CORE_DUO) {
			pmu->family = &p6;
			pmu->cycles_select = SELECT_P6_CYCLES;
			info->general = first_bits(2);
			info->general_width = 40;
		}
		return;
	}

	pmu->cycles_select = SELECT_CYCLES;
	info->version = version;
	info->general = first_bits(counters);
	info->general_width = width;
	info->absent_events = perfmon.ebx | ~first_bits(FIELD_GET(PERFMON_EAX_EVENTS, perfmon.eax));
	if (version == 1) {
		pmu->family = c->x86 == 6 && c->x86_model == MODEL_CORE_DUO ? &core_duo : &v1;
		return;
	}

	pmu->family = version >= 6 ? &v6 : &v2;
	if (version >= 3 && !(perfmon.edx & PERFMON_EDX_NO_ANYTHREAD))
		info->select_mask |= RAWPMC_SELECT_ANY;
	probe_fixed(info, &perfmon);
	probe_features(pmu, c);
}
