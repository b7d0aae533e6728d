// SPDX-License-Identifier: GPL-2.0
/* The doctor on a machine whose PMU is absent, or of a design that rawpmc does not drive. */
#include "harness.h"
#include "support/support.h"

MACHINE_FIXTURE(rig, true);

TEST_F(rig, the_cause_is_named_with_or_without_the_device)
{
	const char *cause = rig_cpu_is("pentium4") ? "Pentium 4" : "virtual machine has no PMU";
	struct result root = shell("rawpmc doctor"), user = shell("sudo -u alice rawpmc doctor");

	EXPECT_STATUS(root, 1);
	EXPECT_CONTAINS(root.out, cause);
	EXPECT_STATUS(user, 1);
	EXPECT_CONTAINS(user.out, cause);
}

TEST_HARNESS_MAIN
