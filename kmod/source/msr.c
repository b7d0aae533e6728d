// SPDX-License-Identifier: GPL-2.0
/* Free-running MSRs: which a CPU has, and their units. They are only ever read. */
#include <linux/bitfield.h>
#include <linux/smp.h>
#include <linux/string.h>

#include "source/source.h"

#define INTEL_RAPL_POWER_UNIT 0x606
#define AMD_RAPL_POWER_UNIT 0xc0010299
#define POWER_UNIT_ENERGY GENMASK_ULL(12, 8)
/* With a finer unit the register would wrap too often to be followed; no CPU has one. */
#define MAX_UNIT_SHIFT 24

/* No package or machine is taken to draw more than 2^this watts. */
#define MAX_POWER_SHIFT 13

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

static bool has_aperf(struct rawpmc_reading *reading, const struct rawpmc_pmu_info *info)
{
	return boot_cpu_has(X86_FEATURE_APERFMPERF);
}

/* It came with Nehalem. A guest's says nothing of the SMIs that stop the real CPU. */
static bool has_smi(struct rawpmc_reading *reading, const struct rawpmc_pmu_info *info)
{
	return info->version >= 3 && !(info->features & RAWPMC_PMU_HYPERVISOR);
}

/* A domain that the machine does not measure reads as 0. */
static bool has_energy(struct rawpmc_reading *reading, u32 unit_msr)
{
	u64 unit, energy;

	if (rawpmc_rdmsr(unit_msr, &unit) || rawpmc_rdmsr(reading->msr, &energy))
		return false;
	reading->unit_shift = FIELD_GET(POWER_UNIT_ENERGY, unit);
	return lower_32_bits(energy) && reading->unit_shift <= MAX_UNIT_SHIFT;
}

static bool has_intel_rapl(struct rawpmc_reading *reading, const struct rawpmc_pmu_info *info)
{
	return info->version >= 3 && !is_model(info, other_formula) &&
	       has_energy(reading, INTEL_RAPL_POWER_UNIT);
}

static bool has_intel_ram(struct rawpmc_reading *reading, const struct rawpmc_pmu_info *info)
{
	if (!has_intel_rapl(reading, info))
		return false;
	if (is_model(info, fixed_ram_unit))
		reading->unit_shift = FIXED_RAM_SHIFT;
	return true;
}

static bool has_intel_psys(struct rawpmc_reading *reading, const struct rawpmc_pmu_info *info)
{
	if (!has_intel_rapl(reading, info))
		return false;
	if (is_model(info, fixed_psys_unit))
		reading->unit_shift = 0;
	return true;
}

static bool has_amd_rapl(struct rawpmc_reading *reading, const struct rawpmc_pmu_info *info)
{
	return boot_cpu_data.extended_cpuid_level >= LEAF_AMD_POWER &&
	       (cpuid_edx(LEAF_AMD_POWER) & AMD_POWER_EDX_RAPL) &&
	       has_energy(reading, AMD_RAPL_POWER_UNIT);
}

struct vendor_msr {
	u32 address;
	/* Runs on the CPU, and says whether it has reading->msr. For energy it also finds the unit. */
	bool (*exists)(struct rawpmc_reading *reading, const struct rawpmc_pmu_info *info);
};

static const struct {
	struct vendor_msr intel, amd;
} msrs[] = {
	[RAWPMC_EVENT_APERF] = { { 0xe8, has_aperf }, { 0xe8, has_aperf } },
	[RAWPMC_EVENT_MPERF] = { { 0xe7, has_aperf }, { 0xe7, has_aperf } },
	[RAWPMC_EVENT_SMI] = { { 0x34, has_smi } },
	[RAWPMC_EVENT_ENERGY_PKG] = { { 0x611, has_intel_rapl }, { 0xc001029b, has_amd_rapl } },
	[RAWPMC_EVENT_ENERGY_CORES] = { { 0x639, has_intel_rapl }, { 0xc001029a, has_amd_rapl } },
	[RAWPMC_EVENT_ENERGY_RAM] = { { 0x619, has_intel_ram } },
	[RAWPMC_EVENT_ENERGY_GPU] = { { 0x641, has_intel_rapl } },
	[RAWPMC_EVENT_ENERGY_PSYS] = { { 0x64d, has_intel_psys } },
};

struct search {
	const struct rawpmc_probe *probe;
	const struct rawpmc_pmu_info *info;
};

static void open_here(void *data)
{
	const struct search *search = data;
	unsigned int kind = search->probe->kind;
	const struct vendor_msr *msr =
		search->info->vendor == RAWPMC_VENDOR_AMD ? &msrs[kind].amd : &msrs[kind].intel;
	struct rawpmc_reading reading = { .msr = msr->address };
	u64 value;

	if (msr->address && msr->exists(&reading, search->info) &&
	    !rawpmc_rdmsr(msr->address, &value))
		*this_cpu_ptr(search->probe->readings) = reading;
}

static enum rawpmc_refusal msr_open(const struct rawpmc_probe *probe,
				    const struct rawpmc_pmu_info *info, struct rawpmc_event *event)
{
	struct search search = { probe, info };

	smp_call_function_single(info->cpu, open_here, &search, true);
	return per_cpu_ptr(probe->readings, info->cpu)->msr ? RAWPMC_REFUSED_NOTHING :
							      RAWPMC_REFUSED_NO_SOURCE;
}

/* A register that the CPU lacks, or that faults, stands still. */
static u64 read_register(const struct rawpmc_probe *probe, u64 now)
{
	const struct rawpmc_reading *reading = this_cpu_ptr(probe->readings);
	u64 value;

	return reading->msr && !rawpmc_rdmsr(reading->msr, &value) ? value : reading->last;
}

const struct rawpmc_source_ops rawpmc_msr_ops = {
	.open = msr_open,
	.read = read_register,
};

/* With the usual units, that is within minutes. */
static u64 energy_wrap_ns(const struct rawpmc_probe *probe, unsigned int cpu)
{
	return (u64)NSEC_PER_SEC << (probe->source->width - MAX_POWER_SHIFT) >>
	       per_cpu_ptr(probe->readings, cpu)->unit_shift;
}

const struct rawpmc_source_ops rawpmc_energy_ops = {
	.open = msr_open,
	.wrap_ns = energy_wrap_ns,
	.read = read_register,
};
