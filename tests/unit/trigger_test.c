// SPDX-License-Identifier: GPL-2.0
/* Triggers with perf's :P, which are precise wherever they can be. */
#include "planning.h"

static void use_features(const char *model, uint32_t features)
{
	use_cpu(model);
	pmus->features &= ~(RAWPMC_PMU_PEBS | RAWPMC_PMU_IBS);
	pmus->features |= features;
}

static bool is_precise(void)
{
	return plan.runs->params.flags & RAWPMC_CONFIG_PRECISE;
}

TEST(capital_p_is_precise_where_that_is_possible)
{
	static const char *const triggers[] = { "cycles:P", "cycles:uP", "cpu/event=0x3c/P",
						"{cycles}:SP" };

	use_features("skylake", RAWPMC_PMU_PEBS);
	for (size_t i = 0; i < ARRAY_SIZE(triggers); i++) {
		ASSERT_PLANS(.events = "cycles", .trigger = triggers[i], .samples = true);
		EXPECT_TRUE(is_precise());
	}
	use_features("zen4", RAWPMC_PMU_IBS);
	ASSERT_PLANS(.events = "cycles", .trigger = "cycles:P", .samples = true);
	EXPECT_TRUE(is_precise());
}

TEST(capital_p_has_skid_elsewhere)
{
	static const uint32_t obstacles[] = { 0, RAWPMC_PMU_HYPERVISOR, RAWPMC_PMU_PEBS_UNSAFE };

	for (size_t i = 0; i < ARRAY_SIZE(obstacles); i++) {
		use_features("skylake", obstacles[i]);
		ASSERT_PLANS(.events = "cycles", .trigger = "cycles:P", .samples = true);
		EXPECT_FALSE(is_precise());
		EXPECT_REFUSED("cannot sample", .events = "cycles", .trigger = "cycles:upP",
			       .samples = true);
	}
	use_features("zen4", RAWPMC_PMU_IBS);
	ASSERT_PLANS(.events = "cycles", .trigger = "branches:P", .samples = true);
	EXPECT_FALSE(is_precise());

	use_features("skylake", RAWPMC_PMU_PEBS);
	ASSERT_PLANS(.events = "cycles", .trigger = "cycles:P", .samples = true,
		     .mode = PLAN_ROTATE);
	EXPECT_FALSE(is_precise());
	EXPECT_EQ(0x3c | BOTH, plan.runs->cpus->trigger_select);
	ASSERT_PLANS(.events = "cycles:P", .trigger = "cycles:P");
	EXPECT_FALSE(is_precise());
}

TEST(a_guest_is_not_told_that_ibs_is_never_used_there)
{
	use_features("zen4", RAWPMC_PMU_HYPERVISOR | RAWPMC_PMU_IBS);
	ASSERT_PLANS(.events = "cycles", .trigger = "cycles:p", .samples = true);
	use_features("zen4", RAWPMC_PMU_HYPERVISOR);
	EXPECT_REFUSED("IBS only if the hypervisor offers it", .events = "cycles",
		       .trigger = "cycles:p", .samples = true);
}

TEST_HARNESS_MAIN
