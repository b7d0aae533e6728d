// SPDX-License-Identifier: GPL-2.0
/* Metrics and --topdown from the command line, against the simulated pipeline's own tallies. */
#include <math.h>

#include "harness.h"
#include "support/support.h"

#define WORKLOAD "steps steady:20000"

MACHINE_FIXTURE(rig, true);

static double number_after(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	return line ? strtod(line + strlen(label), NULL) : NAN;
}

TEST_F(rig, a_defined_metric_is_in_rows_and_recordings)
{
	struct result run = shell("rawpmc record -c $CPU -o /tmp/metric.rpmc "
				  "--metric 'pki=1000*branches:u/instructions:u' -- " WORKLOAD
				  " && rawpmc report /tmp/metric.rpmc --csv");
	double wanted = 1000.0 * total_of(run, "branches:u") / total_of(run, "instructions:u");
	struct csv csv = csv_parse(run.out);

	EXPECT_TRUE(fabs(strtod(csv_cell(&csv, 0, "pki"), NULL) - wanted) < 0.001);
}

TEST_F(rig, a_follower_makes_metrics_of_the_owners_events)
{
	struct job owner = job_start("rawpmc -c $CPU -e cycles,instructions -i 10ms -d 20s");
	struct result run;
	struct csv csv;

	wait_measured(counted_cpu());
	run = shell("rawpmc follow -n 2 -M cpi --csv");
	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	EXPECT_TRUE(fabs(strtod(csv_cell(&csv, 1, "cpi"), NULL) -
			 (double)csv_number(&csv, 1, "cycles") /
				 csv_number(&csv, 1, "instructions")) < 0.001);
	run = shell("rawpmc follow -n 2 -M branch");
	EXPECT_STATUS(run, 2);
	EXPECT_CONTAINS(run.err, "'branches' was not counted");
	job_signal(owner, SIGINT);
}

TEST_F(rig, the_tree_gives_the_share_of_slots_that_the_back_end_lost)
{
	int cpu = counted_cpu();
	double slots[4], all = 0;
	struct result run;

	for (int i = 0; i < 4; i++)
		slots[i] = rig_tally(cpu, RIG_SLOTS_RETIRING + i, RIG_USER);
	run = shell("rawpmc -c $CPU --topdown=1:u -- " WORKLOAD " 2>&1");
	if (rig_cpu_is("pentium-m")) {
		EXPECT_STATUS(run, 2);
		EXPECT_CONTAINS(run.out, "does not have the events for top-down");
		return;
	}
	ASSERT_STATUS(run, 0);
	for (int i = 0; i < 4; i++) {
		slots[i] = rig_tally(cpu, RIG_SLOTS_RETIRING + i, RIG_USER) - slots[i];
		all += slots[i];
	}
	EXPECT_TRUE(fabs(number_after(run.out, "  backend_bound") - 100 * slots[3] / all) < 2)
	TH_LOG("the tally has %.2f%%: %s", 100 * slots[3] / all, run.out);
	EXPECT_TRUE(fabs(number_after(run.out, "  retiring") - 100 * slots[0] / all) < 2);
	EXPECT_CONTAINS(run.out, "Bottleneck: backend_bound");
}

TEST_F(rig, a_deep_tree_takes_passes_and_is_recorded)
{
	struct result run;

	run = shell("rawpmc record -o /tmp/tree.rpmc --topdown -- " WORKLOAD
		    " && rawpmc report /tmp/tree.rpmc");
	if (rig_cpu_is("pentium-m")) {
		EXPECT_STATUS(run, 2);
		return;
	}
	ASSERT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out,
			rig_cpu_is("zen4") ? "\n    backend_bound_cpu" : "\n      dram_bound");
	EXPECT_CONTAINS(run.out, "made of counts from different passes");
}

TEST_F(rig, a_walk_by_columns_is_bound_by_memory_and_misses_both_caches)
{
	struct result run;

	if (!rig_cpu_is("skylake"))
		SKIP(return, "only the model of a Skylake has all the events");
	run = shell("rawpmc -c $CPU --topdown=3:u -- matrix columns 2>&1");
	ASSERT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "Bottleneck: backend_bound > memory_bound");
	run = shell("rawpmc -c $CPU -M cache:u -- matrix columns 2>&1");
	EXPECT_NEAR(70, number_after(run.out, "l1d-mpki:u"), 5);
	EXPECT_NEAR(70, number_after(run.out, "l2-mpki:u"), 5);
}

TEST_F(rig, misses_for_each_instruction_rank_two_loops_as_their_time_does)
{
	struct result slow = shell("rawpmc -c $CPU -M cache-mpki:u -- matrix columns 2>&1");
	struct result fast = shell("rawpmc -c $CPU -M cache-mpki:u -- matrix rows 2>&1");

	EXPECT_TRUE(number_after(slow.out, "cache-mpki:u") >
		    4 * number_after(fast.out, "cache-mpki:u"))
	TH_LOG("%s%s", slow.out, fast.out);
}

TEST_HARNESS_MAIN
