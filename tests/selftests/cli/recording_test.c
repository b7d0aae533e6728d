// SPDX-License-Identifier: GPL-2.0
/* Recordings of real measurements, and the flight recorder. */
#include "support/workspace.h"

#define EVENT "instructions:u"
#define RECORD "rawpmc record -c $CPU -e " EVENT " -o run "

static struct csv rows_of(const char *arguments)
{
	struct result report = shell("rawpmc report %s --csv", arguments);

	must(totals_are_right(report));
	return csv_parse(report.out);
}

static void wait_for(const char *condition)
{
	must(!shell("for try in $(seq 500); do %s && exit; sleep 0.02; done; false", condition)
		      .status);
}

TEST_F(workspace, a_report_has_the_rows_that_a_follower_saw)
{
	struct job record = job_start(RECORD "-i 1ms");
	struct result live;

	wait_measured(counted_cpu());
	live = shell("rawpmc follow -c $CPU -n 20 --csv");
	ASSERT_STATUS(job_signal(record, SIGINT), 0);
	ASSERT_STATUS(live, 0);
	ASSERT_EQ(20, csv_parse(live.out).nr_rows);
	EXPECT_CONTAINS(shell("rawpmc report run --csv").out, strchr(live.out, '\n'));
}

TEST_F(workspace, marks_cut_a_recording_and_regions_are_exact)
{
	struct csv regions, part;
	uint64_t cost;

	ASSERT_TOTALS_RIGHT(shell(RECORD "-i 100us -- twins libtwins.so 100000"));
	regions = rows_of("run --regions");
	cost = csv_number(&regions, 0, "cost");
	EXPECT_EQ(4, csv_number(&regions, 0, "calls"));
	EXPECT_NEAR(csv_number(&regions, 0, "min"), csv_number(&regions, 0, "max"),
		    tolerance(400000));
	/* The rest is the two calls. */
	EXPECT_NEAR(400000 + cost, csv_number(&regions, 0, "median"), 30 + tolerance(400000));
	part = rows_of("run --from work --to work");
	/* The window also has the library's work between each snapshot and the thread's reading. */
	EXPECT_NEAR(csv_number(&regions, 0, "min") + 150, csv_sum(&part, EVENT),
		    150 + tolerance(400000));
}

TEST_F(workspace, a_diff_finds_a_longer_loop)
{
	struct csv diff;

	ASSERT_STATUS(shell(RECORD "-r 3 -- twins libtwins.so 10000 && mv run short && " RECORD
				   "-r 3 -- twins libtwins.so 90000"),
		      0);
	diff = rows_of("short --diff run");
	EXPECT_STREQ("higher", csv_cell(&diff, 0, "verdict"));
	EXPECT_NEAR(16 * 80000, csv_number(&diff, 0, "change"), tolerance(16 * 80000));
}

TEST_F(workspace, a_killed_recorder_leaves_a_readable_file)
{
	struct job record = job_start("exec " RECORD "-i 1ms");
	struct result report;

	wait_for("[ $(wc -c <run) -gt 600 ]");
	job_signal(record, SIGKILL);
	report = shell("rawpmc report run --csv");
	ASSERT_STATUS(report, 3);
	EXPECT_CONTAINS(report.out, ",truncated,");
	EXPECT_CONTAINS(report.err, "is cut short");
	EXPECT_GT(csv_parse(report.out).nr_rows, 20);
}

TEST_F(workspace, a_full_disk_fails_and_leaves_a_readable_file)
{
	struct result record, report;

	ASSERT_STATUS(shell("mkdir small && mount -t tmpfs -o size=4k tmpfs small"), 0);
	record = shell("cd small && " RECORD "-i 100us -d 10s");
	report = shell("rawpmc report small/run --csv; umount small");
	EXPECT_STATUS(record, 1);
	EXPECT_CONTAINS(record.err, "No space left on device");
	EXPECT_CONTAINS(report.err, "is cut short");
	EXPECT_GT(csv_parse(report.out).nr_rows, 200);
}

TEST_HARNESS_MAIN
