/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_METERS_H
#define RAWPMC_METERS_H

#include "pmu/pmu.h"

/* A free-running MSR of one CPU. */
struct rawpmc_meter {
	u32 msr; /* or 0 if the CPU lacks it */
	u8 unit_shift; /* energy counts in 2^-this joules */
};

/* Runs on the CPU, and says whether it has meter->msr. For energy it also finds the unit. */
typedef bool rawpmc_meter_test(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info);

struct rawpmc_meter_msr {
	u32 msr;
	rawpmc_meter_test *exists;
};

rawpmc_meter_test rawpmc_meter_has_aperf, rawpmc_meter_has_smi;
rawpmc_meter_test rawpmc_meter_has_intel_rapl, rawpmc_meter_has_intel_ram;
rawpmc_meter_test rawpmc_meter_has_intel_psys, rawpmc_meter_has_amd_rapl;

/* From any CPU. False if the one that @info describes lacks it. */
bool rawpmc_meter_open(struct rawpmc_meter *meter, const struct rawpmc_pmu_info *info,
		       const struct rawpmc_meter_msr *wanted);

#endif /* RAWPMC_METERS_H */
