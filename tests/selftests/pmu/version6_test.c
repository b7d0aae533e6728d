// SPDX-License-Identifier: GPL-2.0
/* On a version 6 PMU, under a kernel that knows it, perf does not see the reservation. */
#include "kselftest_harness.h"
#include "support/support.h"

MACHINE_FIXTURE(rig, true);

TEST_F(rig, perf_starting_is_flagged_and_its_counts_are_left_alone)
{
	struct job measurer =
		job_start("exec rawpmc -c $CPU -e r00c0,r00c4,instructions -i 5ms -d 400ms --csv");
	struct result run, perf;
	struct csv csv;

	wait_measured(counted_cpu());
	/* It outlasts rawpmc's discovery of it, and rawpmc's end. */
	perf = shell(
		"perf stat -x, -C $CPU -e instructions:u,branches:u -- steps cpu:$CPU spin:2000000 sleep:600 spin:2000000 2>&1 | grep '^[0-9]' | cut -d, -f1");
	run = job_finish(measurer);

	EXPECT_STATUS(run, 3);
	csv = csv_parse(run.out);
	EXPECT_GT(csv_flagged(&csv, "foreign"), 0);
	for (int row = 0; row < csv.nr_rows; row++)
		EXPECT_LT(csv_number(&csv, row, "r00c0") + csv_number(&csv, row, "instructions"),
			  100000000);
	EXPECT_NEAR(8000000, strtoull(perf.out, &perf.out, 10), 50000);
	EXPECT_NEAR(4000000, strtoull(perf.out, NULL, 10), 50000);
}

TEST_F(rig, a_running_perf_is_seen_all_the_same)
{
	struct result perf =
		shell("perf stat -C $CPU -e branches -- rawpmc -c $CPU -e instructions -d 1ms");

	EXPECT_CONTAINS(perf.err, "counting for someone else");
	EXPECT_STREQ("", perf.out);
}

TEST_F(rig, the_watchdog_is_paused_all_the_same)
{
	struct result run;

	watchdog_set(true);
	run = shell("rawpmc -c $CPU -e r00c4 -i 1ms -n 3");
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.err, "watchdog is paused");
}

TEST_HARNESS_MAIN
