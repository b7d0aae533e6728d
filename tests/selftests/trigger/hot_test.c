// SPDX-License-Identifier: GPL-2.0
/* Regions on hot code, whose calls each thread adds up by itself. */
#include <sys/mman.h>

#include "harness.h"
#include "support/regions.h"

MACHINE_FIXTURE(rig, true);

TEST_F(rig, a_million_calls_are_exact_in_a_small_recording)
{
	ASSERT_STATUS(shell(RECORD " -- hot calls:1000000"), 0);
	expect_exact(_metadata, shell(REPORT), 1000000);
	EXPECT_LT(atol(shell("wc -c <" FILE_NAME).out), 1000000);
}

TEST_F(rig, each_thread_has_its_own_calls)
{
	struct result run = shell("taskset 6 " LIVE " --per-thread -- hot threads:6000");
	struct csv csv = csv_parse(run.out);

	ASSERT_STATUS(run, 0);
	ASSERT_EQ(4 * 2, csv.nr_rows);
	for (int i = 0; i < 4; i++) {
		EXPECT_STREQ("worker", csv_cell(&csv, 2 * i, "thread"));
		EXPECT_EQ((i + 1) * 6000, csv_number(&csv, 2 * i, "calls"));
		EXPECT_EQ((i + 1) * 6000 * cell(run, "work", "min"),
			  csv_number(&csv, 2 * i, "total"));
	}
}

TEST_F(rig, preemption_inside_a_mark_changes_no_count)
{
	struct result run =
		shell(LIVE " -- hot pester:$CPU outer:10 outer:9000 outer:9000 outer:9000");

	expect_exact(_metadata, run, 27010);
	/* The first of the three has calls in the timeline, and the others hardly any. */
	EXPECT_EQ(cell(run, "outer", "min") + 3 * cell(run, "outer", "max"),
		  cell(run, "outer", "total"));
	/* That takes a correction. On a debug kernel, too few wake-ups come to be sure of one. */
	if (on_debug_kernel())
		return;
	EXPECT_CONTAINS(run.out, ",adjusted\n");
	EXPECT_CONTAINS(run.err, "flagged adjusted");
}

TEST_F(rig, calls_are_exact_where_rdpmc_cannot_serve)
{
	struct result run;

	expect_exact(_metadata, shell(LIVE ",page-faults -- hot calls:3000"), 3000);
	expect_exact(_metadata, shell(LIVE " -c $CPU -- hot calls:3000"), 3000);
	if (!write_setting(RDPMC_SWITCH, "0"))
		return;
	run = shell(LIVE " -- hot calls:3000");
	write_setting(RDPMC_SWITCH, "1");
	expect_exact(_metadata, run, 3000);
}

TEST_F(rig, a_program_that_dies_keeps_its_calls_and_is_flagged)
{
	for (int i = 0; i < 2; i++) {
		int signal = i ? SIGKILL : SIGSEGV;
		struct result run = shell(LIVE " -- hot calls:5000 crash:%d", signal);

		EXPECT_STATUS(run, 128 + signal);
		expect_work(_metadata, run, 5000);
		EXPECT_CONTAINS(run.out, ",killed");
	}
}

TEST_F(rig, calls_survive_fork_exec_and_the_closing_of_descriptors)
{
	expect_exact(_metadata,
		     shell(LIVE " -- hot calls:3000 fork:3000 calls:100 close calls:3000 exec"),
		     14100);
}

TEST_F(rig, marks_without_a_descriptor_are_flagged)
{
	struct result run = shell(LIVE " -- hot calls:3000 starve calls:10");

	EXPECT_STATUS(run, COMPROMISED);
	EXPECT_CONTAINS(run.out, ",marks-lost");
}

/* Its marks take a third of its time, so some of these runs end while it is in one. */
TEST_F(rig, a_run_that_ends_first_has_whole_calls_and_leaves_the_program_alive)
{
	struct job work = job_start("exec hot pester:$CPU calls:1000000000");

	for (int i = 0; i < (on_debug_kernel() ? 2 : 6); i++) {
		struct result run = shell(LIVE " -p %d -d %dus", work.pid,
					  (on_debug_kernel() ? 200000 : 10000) + 137 * i);

		ASSERT_STATUS(run, 0);
		EXPECT_GT(cell(run, "work", "calls"), RAWPMC_TIMELINE_BURST);
		expect_work(_metadata, run, cell(run, "work", "calls"));
		EXPECT_FALSE(strstr(run.err, "unbalanced"));
	}
	EXPECT_STATUS(job_signal(work, SIGTERM), 128 + SIGTERM);
}

/* It may have seen that RDPMC is allowed, and be about to use it. */
TEST_F(rig, a_program_that_is_stopped_in_a_mark_outlives_the_run)
{
	struct job work = job_start("exec hot pester:$CPU calls:1000000000"), measurer;

	for (int i = 0; i < (on_debug_kernel() ? 4 : 16); i++) {
		measurer = job_start("exec " LIVE " -p %d", work.pid);
		wait_measured(counted_cpu());
		usleep((on_debug_kernel() ? 40000 : 4000) + 61 * i);
		kill(work.pid, SIGSTOP);
		job_wait_stopped(work);
		EXPECT_STATUS(job_signal(measurer, SIGINT), 0);
		kill(work.pid, SIGCONT);
		usleep(200);
		kill(work.pid, SIGSTOP);
		job_wait_stopped(work);
		kill(work.pid, SIGCONT);
	}
	EXPECT_STATUS(job_signal(work, SIGTERM), 128 + SIGTERM);
}

TEST_F(rig, a_multiplexed_event_of_a_hot_region_gets_an_estimate)
{
	/* On the debug kernel, switching sets every 100 us leaves next to no time for the program. */
	int calls = on_debug_kernel() ? 2000 : 20000;
	struct result run =
		shell("rawpmc -q --regions --csv --rotate %s -e %s -- hot calls:%d",
		      on_debug_kernel() ? "1ms" : "100us",
		      "rc0:u,rc4:u,rc5:u,r3c:u,rc0:k,rc4:k,rc5:k,r3c:k,rc0,rc4,rc5,r3c", calls);

	ASSERT_TOTALS_RIGHT(run);
	EXPECT_EQ(calls, cell(run, "work", "calls"));
	EXPECT_LT(cell(run, "work", "total"), calls * WORK);
	EXPECT_GT(cell(run, "work", "estimate"), calls * WORK * 8 / 10);
	EXPECT_LT(cell(run, "work", "estimate"), calls * WORK * 2);
}

TEST_F(rig, a_sleeping_threads_calls_are_in_a_run_that_ends)
{
	struct job work = job_start("exec hot stop pester:$CPU calls:70000 stop sleep:100000");

	expect_exact(_metadata, job_signal(measure_step(work), SIGINT), 70000);
	job_signal(work, SIGKILL);
}

TEST_F(rig, a_signal_handler_may_interrupt_a_mark_with_its_own)
{
	struct result run = shell(LIVE " -- sh -c 'hot signals:8000 >&2'");

	ASSERT_STATUS(run, 0);
	EXPECT_EQ(8000, cell(run, "work", "calls"));
	EXPECT_GT(atol(run.err), on_debug_kernel() ? 20 : 50);
	EXPECT_EQ(atol(run.err), cell(run, "handler", "calls"));
}

TEST_F(rig, names_may_share_a_buffer_and_outnumber_the_table)
{
	struct result run = shell(LIVE " -- hot names:%d", RAWPMC_MAX_REGIONS + 9);
	struct csv csv = csv_parse(run.out);

	ASSERT_STATUS(run, 0);
	ASSERT_EQ(2 * (RAWPMC_MAX_REGIONS + 9), csv.nr_rows);
	for (int row = 0; row < csv.nr_rows; row += 2)
		EXPECT_EQ(3 * csv_number(&csv, 0, "min"), csv_number(&csv, row, "total"));
}

TEST_F(rig, long_names_stay_whole_and_apart)
{
	static const int lengths[] = { 47, 48, 255 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		char name[RAWPMC_LONG_NAME_SIZE] = "";
		struct result run;

		memset(name, 'n', lengths[i]);
		ASSERT_STATUS(shell(RECORD " -- hot long:%d", lengths[i]), 0);
		run = shell(REPORT);
		ASSERT_STATUS(run, 0);
		EXPECT_EQ(2 * 2, csv_parse(run.out).nr_rows);
		name[lengths[i] - 1] = 'a';
		EXPECT_EQ(3000, cell(run, name, "calls"));
		name[lengths[i] - 1] = 'b';
		EXPECT_EQ(2000, cell(run, name, "calls"));
		EXPECT_EQ(2000 * cell(run, name, "min"), cell(run, name, "total"));
		EXPECT_EQ(4,
			  cell(shell(REPORT " --from 2:%s --to 5:%s", name, name), name, "calls"));
	}
}

TEST_F(rig, a_long_name_needs_no_place_in_the_table)
{
	char name[RAWPMC_LONG_NAME_SIZE] = "";
	struct result run;

	memset(name, 'n', sizeof(name) - 1);
	run = shell(LIVE " -- hot names:%d begin:%s begin:a%s end:%s begin:b%s end:a%s end:b%s",
		    RAWPMC_MAX_REGIONS, name, name + 1, name, name + 1, name + 1, name + 1);
	ASSERT_STATUS(run, 0);
	for (const char *first = "nab"; *first; first++) {
		name[0] = *first;
		EXPECT_EQ(1, cell(run, name, "calls"));
	}
}

TEST_F(rig, a_rejected_name_is_reported_and_costs_no_other_call)
{
	struct result run = shell(LIVE " -- hot begin:outer long:256 null calls:10 end:outer");

	EXPECT_STATUS(run, COMPROMISED);
	EXPECT_CONTAINS(run.err, "10,003 marks dropped: a name has 1 to 255 bytes");
	EXPECT_EQ(1, cell(run, "outer", "calls"));
	expect_work(_metadata, run, 10);
}

TEST_F(rig, regions_may_overlap)
{
	struct result run = shell(LIVE " -- hot overlap:3000");

	ASSERT_STATUS(run, 0);
	EXPECT_FALSE(strstr(run.err, "unbalanced"));
	EXPECT_EQ(3000, cell(run, "a", "calls"));
	EXPECT_EQ(3000, cell(run, "b", "calls"));
	/* Beside its loops, each has one mark of the other. */
	EXPECT_NEAR(2 * 1000 + 300, cell(run, "a", "median"), 300);
	EXPECT_NEAR(2 * 3000 + 500, cell(run, "b", "median"), 500);
}

TEST_F(rig, a_region_that_is_never_ended_costs_no_other_call)
{
	struct result run = shell(LIVE " -- hot begin:outer leak:3000 end:outer");

	EXPECT_EQ(1, cell(run, "outer", "calls"));
	EXPECT_EQ(3000, cell(run, "work", "calls"));
	EXPECT_CONTAINS(run.err, "'leaked' is unbalanced: 3,000 marks");
}

/* The system calls for so many records would take a debug kernel several minutes. */
TEST_F_TIMEOUT(rig, a_crowd_of_threads_that_starves_the_reader_loses_no_call, 300)
{
	int calls = on_debug_kernel() ? 60 : 1200;

	ASSERT_STATUS(shell("taskset -p 7 $$; " RECORD " -- hot crowd:%d", calls), 0);
	expect_exact(_metadata, shell(REPORT), 256 * calls);
}

/* The reader is stopped throughout, and the sums alone would fill the ring several times. */
TEST_F_TIMEOUT(rig, sums_wait_for_room_in_the_ring_even_after_the_stop, 300)
{
	struct result run = shell(
		LIVE
		" --ring 512 -- sh -c 'kill -STOP $PPID; hot crowd-names:20 crowd:5; kill -CONT $PPID'");

	expect_exact(_metadata, run, 256 * 5);
	EXPECT_EQ(256, cell(run, "other 19", "calls"));
}

TEST_F(rig, bounds_are_of_all_calls_and_the_median_is_not_that_of_the_first)
{
	struct result run = shell(LIVE " -- hot uneven:20000");
	uint64_t cost = cell(run, "uneven", "min") - 20;

	EXPECT_EQ(1000 + cost, cell(run, "uneven", "median"));
	EXPECT_EQ(18000 + cost, cell(run, "uneven", "max"));
	EXPECT_EQ(4000 * 20 + 15999 * 1000 + 18000 + 20000 * cost, cell(run, "uneven", "total"));
}

TEST_F(rig, marks_cut_hot_regions_exactly)
{
	struct result run;

	ASSERT_STATUS(
		shell(RECORD
		      " -- hot calls:3000 mark:a calls:4000 all:b outer:5000 calls:600 begin:open"),
		0);
	expect_exact(_metadata, shell(REPORT " --to a"), 3000);
	expect_exact(_metadata, shell(REPORT " --from a --to b"), 4000);
	expect_exact(_metadata, shell(REPORT " --from outer --to outer"), 5000);
	expect_exact(_metadata, shell(REPORT " --from 11:work --to 30:work"), 20);
	run = shell(REPORT);
	expect_exact(_metadata, run, 12600);
	EXPECT_CONTAINS(run.err, "'open' is unbalanced");
}

TEST_F(rig, the_right_to_rdpmc_is_only_the_marking_processs_and_ends_with_the_run)
{
	struct job work = job_start("exec hot stop calls:10 rdpmc stop rdpmc");

	EXPECT_STATUS(shell(LIVE " -- hot rdpmc"), 128 + SIGSEGV);
	EXPECT_STATUS(shell(LIVE " -c $CPU -- hot calls:10 rdpmc"), 128 + SIGSEGV);
	expect_exact(_metadata, job_signal(measure_step(work), SIGINT), 10);
	EXPECT_STATUS(job_signal(work, SIGCONT), 128 + SIGSEGV);
}

TEST_F(rig, the_module_can_be_reloaded_under_a_program_that_has_marked)
{
	struct job work = job_start("exec hot stop calls:3000 stop calls:2000 stop calls:1");

	job_wait_stopped(work);
	for (int i = 0; i < 2; i++) {
		expect_exact(_metadata, job_signal(measure_stopped(work), SIGINT), i ? 2000 : 3000);
		ASSERT_STATUS(shell("rmmod rawpmc && insmod $RAWPMC_KO"), 0);
	}
	EXPECT_STATUS(job_signal(work, SIGCONT), 0);
}

TEST_HARNESS_MAIN
