// SPDX-License-Identifier: GPL-2.0
/* The flight recorder. */
#include "harness.h"
#include "support/support.h"

#define FILE_NAME "/tmp/rawpmc-test-flight"
#define RECORD "rm -f " FILE_NAME "*; exec rawpmc record -o " FILE_NAME " -e instructions:u "

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

static struct csv recorded_rows(void)
{
	struct result report = shell("rawpmc report " FILE_NAME " --csv");

	must(!report.status);
	return csv_parse(report.out);
}

TEST_F(any, only_the_end_is_kept)
{
	struct result run = shell(RECORD "-c $CPU -i 1ms --last 50ms -d 1s");
	struct csv csv;

	ASSERT_STATUS(run, 0);
	csv = recorded_rows();
	EXPECT_NEAR(50 * MS, csv_sum(&csv, "elapsed_ns"), 1100 * US);
	EXPECT_EQ(1000, csv_number(&csv, csv.nr_rows - 1, "tick"));
}

TEST_F(any, a_ring_that_held_less_is_reported)
{
	struct result run = shell(RECORD "-c $CPU -i 1ms --last 100ms --ring 32 -d 200ms");

	EXPECT_STATUS(run, INCOMPLETE);
	EXPECT_CONTAINS(run.err, "held only");
	EXPECT_CONTAINS(shell("rawpmc report " FILE_NAME).out, "flagged overwritten");
}

TEST_F(rig, the_reader_does_no_work_meanwhile)
{
	struct job measurer = job_start(RECORD "-c $CPU -i 100us --last 50ms");
	uint64_t work;

	wait_measured(counted_cpu());
	usleep(50000);
	work = -rig_tally(RIG_ALL_CPUS, RIG_INSTRUCTIONS, RIG_USER);
	usleep(500000);
	work += rig_tally(RIG_ALL_CPUS, RIG_INSTRUCTIONS, RIG_USER);
	EXPECT_LT(work, 5000);
	ASSERT_TOTALS_RIGHT(job_signal(measurer, SIGINT));
}

TEST_F(any, sigusr1_writes_it_and_the_run_goes_on)
{
	struct job measurer = job_start(RECORD "-c $CPU -i 1ms --last 20ms");
	struct csv first, second;

	wait_measured(counted_cpu());
	usleep(100000);
	kill(measurer.pid, SIGUSR1);
	usleep(200000);
	first = recorded_rows();
	EXPECT_NEAR(20 * MS, csv_sum(&first, "elapsed_ns"), 1100 * US);

	EXPECT_EQ(0, job_signal(measurer, SIGINT).status);
	second = recorded_rows();
	EXPECT_GT(csv_number(&second, 0, "tick"), csv_number(&first, 0, "tick") + 150);
	/* The first is kept under another name. */
	EXPECT_STREQ("2\n", shell("ls " FILE_NAME "* | grep -c .").out);
}

TEST_F(rig, stop_when_freezes_just_after_the_spike)
{
	struct job work = job_start("exec steps cpu:$CPU stop sleep:300 spin:30000000"), measurer;
	struct result run;
	struct csv csv;

	job_wait_stopped(work);
	measurer = job_start(RECORD
			     "-c $CPU -i 1ms --last 30ms --stop-when ' Instructions:U > 200000'");
	wait_measured(counted_cpu());
	kill(work.pid, SIGCONT);
	run = job_finish(measurer);
	job_signal(work, SIGKILL);

	ASSERT_STATUS(run, 0);
	EXPECT_CONTAINS(run.err, "stopped just after");
	csv = recorded_rows();
	ASSERT_GE(csv.nr_rows, 30);
	/* The last row is the sliver between the spike's snapshot and the stop. */
	for (int row = 0; row < csv.nr_rows; row++)
		EXPECT_EQ(row == csv.nr_rows - 2, csv_number(&csv, row, "instructions:u") > 200000);
	EXPECT_LT(csv_number(&csv, csv.nr_rows - 1, "elapsed_ns"), 50 * US);
}

TEST_HARNESS_MAIN
