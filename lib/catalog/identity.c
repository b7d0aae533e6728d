// SPDX-License-Identifier: MIT
/* What is known of a CPU without any table. */
#include "events/core.h"
#include "events/rules.h"

#define USER_INSTRUCTIONS (0x00c0 | RAWPMC_SELECT_USR)

static bool has_pmu(const struct core *core)
{
	const struct rawpmc_pmu_info *pmu = &core->pmu;

	if (pmu->kind == RAWPMC_PMU_INTEL && !pmu->version)
		return false;
	/* Every real Zen has more than a K7's counters. */
	if (pmu->kind == RAWPMC_PMU_AMD_K7 && core->uarch & ANY_ZEN)
		return false;
	return pmu->kind != RAWPMC_PMU_NONE && pmu->vendor != RAWPMC_VENDOR_OTHER;
}

const struct rawpmc_identity *rawpmc_identify(const struct rawpmc_pmu_info *pmu)
{
	static __thread struct rawpmc_identity identity;
	static __thread struct core core;
	struct rawpmc_pmu_info known;

	if (pmu)
		known = *pmu;
	else
		pmu_from_cpuid(&known);
	core_init(&core, &known);
	identity = (struct rawpmc_identity){
		.name = core.title,
		.pmu = &core.pmu,
		.user_general = known.general & rules_counters(&core, USER_INSTRUCTIONS),
		.has_pmu = has_pmu(&core),
	};
	return &identity;
}
