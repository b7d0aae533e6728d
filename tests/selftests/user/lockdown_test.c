// SPDX-License-Identifier: GPL-2.0
/* A kernel that is locked down at the confidentiality level, which cannot be undone. */
#include "support/workspace.h"

#define LOCKDOWN "/sys/kernel/security/lockdown"

#define NEED_LOCKDOWN()                                                       \
	do {                                                                  \
		if (!rig_present())                                           \
			SKIP(return, "it needs the simulated PMU");           \
		must(write_setting(LOCKDOWN, "confidentiality") ||            \
		     !shell("grep -F '[confidentiality]' " LOCKDOWN).status); \
	} while (0)

TEST_F(workspace, the_mapping_log_places_no_kprobe)
{
	struct request request;

	NEED_LOCKDOWN();
	request_init(&request, USER_INSTRUCTIONS, MS);
	request.config.params.flags = SHARED_FLAGS | RAWPMC_CONFIG_IP | RAWPMC_CONFIG_MAPPINGS;
	EXPECT_EQ(-ENOENT, request_try(&request));
	EXPECT_EQ(RAWPMC_REFUSED_PROBE, request.config.refusal);
}

TEST_F(workspace, a_program_is_still_profiled)
{
	struct result run;

	NEED_LOCKDOWN();
	run = shell(
		"rawpmc record --ip -i 1ms -e instructions:u -o a.rpmc -- steps spin:30000000 && "
		"rawpmc report a.rpmc --hotspots");
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "spin");
}

TEST_HARNESS_MAIN
