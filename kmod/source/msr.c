// SPDX-License-Identifier: GPL-2.0
/* Which free-running MSRs a CPU has, and their units. They are only ever read. */
#include <linux/bitfield.h>
#include <linux/smp.h>
#include <linux/string.h>

#include "source/msr.h"

#define INTEL_RAPL_POWER_UNIT 0x606
#define AMD_RAPL_POWER_UNIT 0xc0010299
#define POWER_UNIT_ENERGY GENMASK_ULL(12, 8)
/* With a finer unit the register would wrap too often to be followed; no CPU has one. */
#define MAX_UNIT_SHIFT 24

#define LEAF_AMD_POWER 0x80000007
#define AMD_POWER_EDX_RAPL BIT(14)

/* Silvermont and Airmont give their energy unit by another formula. */
static const u8 other_formula[] = { 0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5d, 0x75 };
/* The DRAM of servers from Haswell to Ice Lake, and of Xeon Phi, ignores the unit register. */
static const u8 fixed_ram_unit[] = { 0x3f, 0x4f, 0x55, 0x56, 0x57, 0x6a, 0x6c, 0x85 };
#define FIXED_RAM_SHIFT 16
/* Sapphire, Emerald and Granite Rapids count the platform's energy in whole joules. */
static const u8 fixed_psys_unit[] = { 0x8f, 0xad, 0xae, 0xcf };

#define is_model(info, models) \
	((info)->family == 6 && memchr(models, (info)->model, sizeof(models)))

bool rawpmc_meter_has_aperf(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info)
{
	return boot_cpu_has(X86_FEATURE_APERFMPERF);
}

/* It came with Nehalem. A guest's says nothing of the SMIs that stop the real CPU. */
bool rawpmc_meter_has_smi(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info)
{
	return info->version >= 3 && !(info->features & RAWPMC_PMU_HYPERVISOR);
}

/* A domain that the machine does not measure reads as 0. */
static bool has_energy(struct rawpmc_meter *meter, u32 unit_msr)
{
	u64 unit, energy;

	if (rawpmc_rdmsr(unit_msr, &unit) || rawpmc_rdmsr(meter->msr, &energy))
		return false;
	meter->unit_shift = FIELD_GET(POWER_UNIT_ENERGY, unit);
	return lower_32_bits(energy) && meter->unit_shift <= MAX_UNIT_SHIFT;
}

bool rawpmc_meter_has_intel_rapl(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info)
{
	return info->version >= 3 && !is_model(info, other_formula) &&
	       has_energy(meter, INTEL_RAPL_POWER_UNIT);
}

bool rawpmc_meter_has_intel_ram(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info)
{
	if (!rawpmc_meter_has_intel_rapl(meter, info))
		return false;
	if (is_model(info, fixed_ram_unit))
		meter->unit_shift = FIXED_RAM_SHIFT;
	return true;
}

bool rawpmc_meter_has_intel_psys(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info)
{
	if (!rawpmc_meter_has_intel_rapl(meter, info))
		return false;
	if (is_model(info, fixed_psys_unit))
		meter->unit_shift = 0;
	return true;
}

bool rawpmc_meter_has_amd_rapl(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info)
{
	return boot_cpu_data.extended_cpuid_level >= LEAF_AMD_POWER &&
	       (cpuid_edx(LEAF_AMD_POWER) & AMD_POWER_EDX_RAPL) &&
	       has_energy(meter, AMD_RAPL_POWER_UNIT);
}

struct search {
	struct rawpmc_meter *meter;
	const struct rawpmc_pmu_info *info;
	const struct rawpmc_meter_msr *wanted;
};

static void open_here(void *data)
{
	const struct search *search = data;
	struct rawpmc_meter meter = { .msr = search->wanted->msr };
	u64 value;

	if (search->wanted->exists(&meter, search->info) && !rawpmc_rdmsr(meter.msr, &value))
		*search->meter = meter;
}

bool rawpmc_meter_open(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info,
		       const struct rawpmc_meter_msr *wanted)
{
	struct search search = { meter, info, wanted };

	if (wanted->msr)
		smp_call_function_single(info->cpu, open_here, &search, true);
	return meter->msr;
}
