// SPDX-License-Identifier: GPL-2.0
/* For machines whose PMU is absent or of a design that rawpmc does not drive. */
#include "harness.h"
#include "support/support.h"

MACHINE_FIXTURE(any, false);

TEST_F(any, the_refusal_names_the_cause)
{
	struct rawpmc_pmu_info pmu = pmu_of(counted_cpu());
	struct request request;
	struct result run;
	bool pentium4;

	if (!rig_present() && pmu.kind != RAWPMC_PMU_NONE)
		SKIP(return, "this machine has a PMU");
	run = shell("rawpmc -c $CPU -e 0x0f2e -i 1ms -n 3");
	EXPECT_STATUS(run, 1);
	EXPECT_STREQ("", run.out);
	pentium4 = rig_present() ? rig_cpu_is("pentium4") : pmu.refusal == RAWPMC_REFUSED_NETBURST;
	EXPECT_CONTAINS(run.err, pentium4 ? "Pentium 4" : "has no PMU");
	/* QEMU's default CPUs claim family 15 as well. */
	if (pmu.family == 15)
		EXPECT_EQ(pentium4 ? RAWPMC_REFUSED_NETBURST : RAWPMC_REFUSED_NO_PMU, pmu.refusal);

	request_init(&request, USER_INSTRUCTIONS, 0);
	EXPECT_EQ(-ENODEV, request_try(&request));
	request_close(&request);
}

TEST_HARNESS_MAIN
