// SPDX-License-Identifier: GPL-2.0
/* The CPUs that rawpmc's own process runs on. */
#include <sys/sysinfo.h>

#include "support/workspace.h"

static const char *cpus_of_rawpmc(const char *taskset, const char *options)
{
	return shell("taskset -c %s rawpmc %s -e instructions -o totals -- "
		     "sh -c 'sed -n \"s/^Cpus_allowed_list:.//p\" /proc/$PPID/status'",
		     taskset, options)
		.out;
}

TEST_F(workspace, rawpmc_leaves_its_taskset_only_to_keep_out_of_the_counts)
{
	if (!rig_present() || get_nprocs() != 3)
		SKIP(return, "needs the rig's three CPUs");
	EXPECT_STREQ("0-2\n", cpus_of_rawpmc("0-2", ""));
	EXPECT_STREQ("0-1\n", cpus_of_rawpmc("0-1", ""));
	EXPECT_STREQ("1\n", cpus_of_rawpmc("1", ""));
	EXPECT_STREQ("0-1\n", cpus_of_rawpmc("0-1", "-a"));
	EXPECT_STREQ("1\n", cpus_of_rawpmc("1-2", "-c 2"));
	EXPECT_STREQ("0-1\n", cpus_of_rawpmc("2", "-C 2"));
}

TEST_HARNESS_MAIN
