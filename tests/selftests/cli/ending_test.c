// SPDX-License-Identifier: GPL-2.0
/* Runs that end badly or early: what they leave behind, and what their results say. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/workspace.h"

#define EVENT " -e instructions:u "

TEST_F(workspace, a_crash_is_in_the_rows_the_recording_and_the_diff)
{
	struct result run = shell("rawpmc --csv" EVENT "-- sh -c 'kill -SEGV $$'");

	EXPECT_STATUS(run, 128 + SIGSEGV);
	EXPECT_CONTAINS(run.out, ",killed,");
	ASSERT_STATUS(shell("rawpmc record -o good" EVENT "-- steps spin:1000000"), 0);
	ASSERT_STATUS(shell("rawpmc record -o bad" EVENT "-- sh -c 'kill -SEGV $$'"),
		      128 + SIGSEGV);
	run = shell("rawpmc report good --diff bad");
	EXPECT_STATUS(run, 3);
	EXPECT_CONTAINS(run.out, "(B: killed)");
	EXPECT_STATUS(shell("rawpmc report good --diff bad --fail-above 'instructions:u>1%%'"), 5);
}

TEST_F(workspace, the_gate_sees_two_percent_more_instructions)
{
	ASSERT_STATUS(shell("rawpmc record -o a" EVENT "-- steps spin:1000000"), 0);
	ASSERT_STATUS(shell("rawpmc record -o b" EVENT "-- steps spin:1022000"), 0);
	EXPECT_STATUS(shell("rawpmc report a --diff b --fail-above 'instructions:u>1%%'"), 5);
	EXPECT_STATUS(shell("rawpmc report a --diff b --fail-above 'instructions:u>3%%'"), 0);
}

TEST_F(workspace, a_run_that_misses_work_says_so_and_fails_the_gate)
{
	static const char *const cases[][2] = {
		{ "-d 2ms -- steps spin:1000000000", "flagged unfinished" },
		{ "-c $CPU --task --every 100000:instructions:u -n 2 -- steps spin:500000",
		  "flagged unfinished" },
		{ "-- sh -c 'steps sleep:200 spin:10 >/dev/null 2>&1 &'", "flagged left-running" },
		{ "--task -c $CPU -- steps cpu:0 spin:2000000", "flagged uncounted" },
		{ "-- sh -c 'trap \"exit 0\" INT; kill -INT $PPID $$; sleep 5'",
		  "flagged interrupted" },
	};

	ASSERT_STATUS(shell("rawpmc record -o a" EVENT "-- steps spin:4000000"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result run = shell("rawpmc record -q -o b" EVENT "%s", cases[i][0]);

		EXPECT_STATUS(run, 0);
		EXPECT_CONTAINS(run.err, cases[i][1]);
		run = shell("rawpmc report a --diff b --fail-above 'instructions:u>1000%%'");
		EXPECT_STATUS(run, 5);
		EXPECT_CONTAINS(run.err, cases[i][1]);
		EXPECT_STATUS(shell("rawpmc report b --diff a"), 4);
	}
}

TEST_F(workspace, a_command_that_ends_in_time_with_all_its_children_has_no_flag)
{
	struct result run =
		shell("sh -c 'sleep 1 >/dev/null 2>&1 & exec rawpmc -q -r 2 -d 100s" EVENT
		      "-o /dev/null -- sh -c \"(true &); true & sleep 0.1\"'");

	EXPECT_STATUS(run, 0);
	EXPECT_STREQ("", run.err);
}

TEST_F(workspace, the_gate_knows_a_column_by_its_selector)
{
	const char *record = "rawpmc record -o %s -e cpu/event=%s,name=work/u -- steps spin:%d";
	struct result run;

	ASSERT_STATUS(shell(record, "a", "0xc0", 1000000), 0);
	ASSERT_STATUS(shell(record, "b", "0xc4", 1500000), 0);
	run = shell("rawpmc report a --diff b --fail-above 'work>1%%'");
	EXPECT_STATUS(run, 5);
	EXPECT_CONTAINS(run.err, "define it differently");
}

TEST_F(workspace, a_follower_gets_the_last_row_and_the_status)
{
	struct job owner = job_start("exec rawpmc -c $CPU" EVENT "-i 400ms -d 2s --csv");
	struct csv theirs, ours;
	struct result run;

	wait_measured(counted_cpu());
	ASSERT_STATUS(shell("rawpmc mark first"), 0);
	run = shell("rawpmc follow -c $CPU -d 10s --csv");
	ASSERT_STATUS(run, 0);
	ours = csv_parse(run.out);
	theirs = csv_parse(job_finish(owner).out);
	EXPECT_EQ(5, theirs.nr_rows);
	ASSERT_GE(ours.nr_rows, 4);
	EXPECT_STREQ(csv_cell(&theirs, 4, "time_ns"), csv_cell(&ours, ours.nr_rows - 1, "time_ns"));
	EXPECT_NEAR(400 * MS, csv_number(&ours, 0, "elapsed_ns"), 10 * MS);
}

TEST_F(workspace, regions_are_printed_without_a_recording)
{
	struct result run =
		shell("rawpmc -q -c $CPU --regions --csv" EVENT "-- steps region:100000");
	struct csv csv;

	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	EXPECT_EQ(1, csv_number(&csv, 0, "calls"));
	EXPECT_NEAR(200000, csv_number(&csv, 0, "total"), 200 + tolerance(200000));
	EXPECT_STATUS(shell("rawpmc --regions" EVENT "-- true"), 1);
	EXPECT_STATUS(shell("rawpmc --regions -c $CPU"), 2);
}

TEST_F(workspace, quiet_totals_are_all_that_is_printed)
{
	struct result run;
	struct csv csv;

	watchdog_set(true);
	run = shell("rawpmc -q --totals -r 3" EVENT "-- steps spin:100000");
	ASSERT_STATUS(run, 0);
	EXPECT_STREQ("", run.err);
	csv = csv_parse(run.out);
	EXPECT_EQ(3, csv_number(&csv, 0, "repeats"));
	EXPECT_GT(csv_number(&csv, 0, "min"), 200000);
}

TEST_F(workspace, a_duration_ends_orphans_too_but_no_stranger)
{
	struct result run = shell(
		"sh -c 'sleep 100 & echo $! >stranger; exec rawpmc -c $CPU -d 200ms" EVENT
		"-- sh -c \"(sleep 100 & echo \\$! >orphan); sleep 100\"' >/dev/null 2>&1; echo $?; sleep 0.1; "
		"grep -sc '(sleep) S' /proc/$(cat orphan)/stat | grep -c 1; grep -c '(sleep) S' /proc/$(cat stranger)/stat; "
		"kill $(cat stranger)");

	EXPECT_STREQ("0\n0\n1\n", run.out);
}

TEST_F(workspace, what_the_command_leaves_running_is_no_longer_pinned)
{
	struct result run =
		shell("taskset -c 0 rawpmc -c $CPU" EVENT
		      "-- sh -c 'sleep 100 & echo $! >orphan' >/dev/null 2>&1; "
		      "grep Cpus_allowed_list /proc/$(cat orphan)/status; kill $(cat orphan)");

	EXPECT_STREQ("Cpus_allowed_list:\t0\n", run.out);
}

TEST_F(workspace, a_stalled_pipe_keeps_neither_the_counters_nor_the_watchdog)
{
	static const char *const endings[] = { "-d 400ms", "-- sleep 0.4" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		struct job measurer;
		bool watchdog;

		watchdog_set(true);
		watchdog = watchdog_get();
		measurer = job_start("rm -f pipe; mkfifo pipe; exec rawpmc -c $CPU" EVENT
				     "-i 100us --csv %s 1<>pipe",
				     endings[i]);
		wait_measured(counted_cpu());
		usleep(700000);
		EXPECT_EQ(watchdog, watchdog_get());
		EXPECT_STATUS(shell("rawpmc -c $CPU -d 1ms" EVENT), 0);
		EXPECT_EQ(128 + SIGKILL, job_signal(measurer, SIGKILL).status);
	}
}

TEST_F(workspace, a_dump_to_a_full_disk_ends_nothing)
{
	struct job measurer;
	struct result run;

	ASSERT_STATUS(
		shell("mkdir small && mount -t tmpfs -o size=64k tmpfs small && ! cat /dev/zero >small/filler"),
		0);
	measurer = job_start("exec rawpmc record -c $CPU" EVENT
			     "-i 1ms --last 20ms -o small/run -- sh -c "
			     "'until [ -e done ]; do sleep 0.1; done; echo finished'");
	wait_measured(counted_cpu());
	usleep(50000);
	kill(measurer.pid, SIGUSR1);
	usleep(100000);
	shell("rm small/filler; touch done");
	run = job_finish(measurer);
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "the run goes on");
	EXPECT_STREQ("finished\n", run.out);
	run = shell("rawpmc report small/run --csv; status=$?; umount small; exit $status");
	EXPECT_STATUS(run, 0);
	EXPECT_GE(csv_parse(run.out).nr_rows, 20);
}

static int record_addresses_as_bob(bool capable)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	unsigned int bit = CAP_TO_MASK(CAP_PERFMON);
	struct __user_cap_data_struct data[2] = { [CAP_TO_INDEX(CAP_PERFMON)] = { bit, bit, bit } };
	struct result run;
	int status;

	if (!fork()) {
		must(!prctl(PR_SET_KEEPCAPS, 1));
		become("bob");
		must(!syscall(SYS_capset, &header, data));
		must(!capable || !prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_PERFMON, 0, 0));
		run = shell("rawpmc record -c $CPU --ip -i 1ms -d 3ms -o /dev/null" EVENT);
		must(!strstr(run.err, RAWPMC_DEVICE));
		_exit(run.status);
	}
	must(wait(&status) > 0 && WIFEXITED(status));
	return WEXITSTATUS(status);
}

TEST_F(workspace, cap_perfmon_is_enough_for_addresses)
{
	if (!rig_present())
		SKIP(return, "it needs the rig's users");
	shell("chgrp rawpmc " RAWPMC_DEVICE " && chmod 660 " RAWPMC_DEVICE);
	EXPECT_EQ(1, record_addresses_as_bob(false));
	EXPECT_EQ(0, record_addresses_as_bob(true));
	shell("chgrp root " RAWPMC_DEVICE "; chmod 600 " RAWPMC_DEVICE);
}

TEST_HARNESS_MAIN
