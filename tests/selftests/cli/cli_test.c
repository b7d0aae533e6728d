// SPDX-License-Identifier: GPL-2.0
/* The command's messages, statuses and manners. */
#include <jansson.h>
#include <sched.h>

#include "harness.h"
#include "support/support.h"

#define KEEP "/tmp/rawpmc-test-keep"

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

/* A refusal leaves the output file as it was, the watchdog on, and CMD not run. */
static void expect_refusal(struct __test_metadata *_metadata, const char *prefix,
			   const char *options, int status, const char *message)
{
	struct result run;
	bool watchdog;

	watchdog_set(true);
	watchdog = watchdog_get();
	shell("echo precious >" KEEP "; chmod 666 " KEEP);
	run = shell("%s rawpmc -o " KEEP " %s -- echo ran", prefix, options);
	EXPECT_EQ(status, run.status) TH_LOG("%s: %s", options, run.err);
	EXPECT_CONTAINS(run.err, message);
	EXPECT_STREQ("", run.out);
	EXPECT_EQ(watchdog, watchdog_get());
	run = shell("cat " KEEP "; rm " KEEP);
	EXPECT_STREQ("precious\n", run.out);
}

TEST_F(any, bad_input_is_named)
{
	static const struct {
		const char *options;
		int status;
		const char *message;
	} cases[] = {
		{ "-c 3-1", 2, "runs backwards" },
		{ "-c 0-", 2, "has no end" },
		{ "-c 8000", 2, "there is no CPU 8000" },
		{ "-c $CPU -e instrucions", 2, "instructions" },
		{ "-c $CPU -e 0x0f2e:q", 2, "0x0f2e:q" },
		{ "-c $CPU -e r1c0,r2c0,r3c0,r4c0,r5c0,r6c0,r7c0,r8c0,r9c0,rac0,rbc0,rcc0,rdc0", 2,
		  "--passes" },
		{ "-c $CPU -i 3us", 2, "the least is 4 us" },
		{ "-c $CPU -i 10", 2, "has no unit" },
		{ "-c $CPU -n 5", 2, "add -i" },
		{ "-c $CPU --every 100:instructions", 2, "give 128 to" },
		{ "-c $CPU --ring 100000000", 2, "256 MiB" },
		{ "-c $CPU --frobnicate", 2, "unknown option" },
		{ "-c $CPU -e kfunc:no_such_function", 2, "no probe can be placed" },
		{ "-p 1 -p 2", 2, "one process tree" },
		{ "-c $CPU --csv -az", 2, "option '-z'" },
		{ "-c $CPU -x=", 2, "-x takes" },
		{ "-c $CPU --ip", 2, "rawpmc record" },
		{ "-p 4000000", 2, "there is no process" },
		{ "-c $CPU -o other", 2, "given twice" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_refusal(_metadata, "", cases[i].options, cases[i].status, cases[i].message);
}

TEST_F(any, an_output_that_cannot_be_made_is_named)
{
	struct result run = shell("rawpmc -c $CPU -d 1ms -o /no/such/directory/rows");

	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "/no/such/directory/rows");
}

TEST_F(rig, a_missing_module_is_named)
{
	ASSERT_EQ(0, shell("rmmod rawpmc").status);
	expect_refusal(_metadata, "", "-c $CPU", 1, "module is not loaded");
	ASSERT_EQ(0, shell("insmod $RAWPMC_KO").status);
}

TEST_F(rig, missing_permission_is_named)
{
	expect_refusal(_metadata, "sudo -u carol", "-c $CPU", 1, "no permission to open");
}

TEST_F(rig, an_offline_cpu_is_named)
{
	set_online(counted_cpu(), false);
	expect_refusal(_metadata, "", "-c $CPU", 2, "is offline");
	set_online(counted_cpu(), true);
}

TEST_F(any, input_may_be_typed_loosely)
{
	struct result run = shell(
		"rawpmc -c \" $CPU, \" -e ' Instructions:U , BRANCHES' -i '1 MS' -n ' 3' --csv");
	struct csv rows;

	ASSERT_STATUS(run, 0);
	rows = csv_parse(run.out);
	EXPECT_EQ(7, rows.nr_columns);
	ASSERT_EQ(3, rows.nr_rows);
	EXPECT_EQ(counted_cpu(), csv_number(&rows, 0, "cpu"));
	EXPECT_NEAR(3 * MS, csv_sum(&rows, "elapsed_ns"), MS / 2);
}

TEST_F(any, head_ends_it_quietly)
{
	struct result run = shell(
		"{ rawpmc -c $CPU -e instructions -i 1ms 2>&3; echo status $? >&3; } 3>/tmp/said | head -1;"
		"grep -v 'cannot be shared\\|errat' /tmp/said >&2; rm /tmp/said");

	EXPECT_CONTAINS(run.out, "instructions");
	EXPECT_STREQ("status 0\n", run.err);
}

TEST_F(any, rows_reach_a_pipe_promptly)
{
	FILE *rows =
		popen("exec rawpmc -c $CPU -e instructions -i 200ms -n 3 --csv 2>/dev/null", "r");
	char line[256];

	ASSERT_NE(NULL, fgets(line, sizeof(line), rows));
	ASSERT_NE(NULL, fgets(line, sizeof(line), rows));
	EXPECT_LT(now_ns() - strtoull(line, NULL, 10), 100 * MS);
	EXPECT_EQ(0, pclose(rows));
}

TEST_F(any, a_full_disk_is_a_failure)
{
	struct result run = shell("rawpmc -c $CPU -e instructions -i 1ms -o /dev/full");

	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "No space left");
}

TEST_F(any, the_commands_status_is_passed_on)
{
	EXPECT_EQ(0, shell("rawpmc -c $CPU -- true").status);
	EXPECT_EQ(7, shell("rawpmc -c $CPU -- sh -c 'exit 7'").status);
	EXPECT_EQ(128 + SIGUSR2, shell("rawpmc -- sh -c 'kill -USR2 $$'").status);
	EXPECT_EQ(127, shell("rawpmc -- no-such-program").status);
	EXPECT_EQ(126, shell("rawpmc -- /dev/null").status);
	EXPECT_EQ(0, shell("rawpmc -d 10ms -- sleep 100").status);
}

TEST_F(any, ctrl_c_ends_the_command_and_is_a_success)
{
	struct job measurer = job_start("exec rawpmc -c $CPU -e instructions -- sleep 100");
	struct result run;

	wait_measured(counted_cpu());
	usleep(20000);
	run = job_signal(measurer, SIGINT);
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "instructions");
	EXPECT_EQ(-1, kill(-measurer.pid, 0));
}

TEST_F(any, a_command_that_is_slow_to_end_is_waited_for)
{
	struct result run = shell(
		"rawpmc -d 200ms -- sh -c 'trap \"sleep 3; echo saved; exit\" TERM; while sleep 0.1; do :; done'");

	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "saved");
	EXPECT_CONTAINS(run.err, "waiting for the command");
}

TEST_F(any, an_early_end_takes_the_commands_children_too)
{
	struct job measurer = job_start("exec rawpmc -d 100ms -- sh -c 'sleep 100; true'");

	EXPECT_EQ(0, job_finish(measurer).status);
	usleep(100000);
	EXPECT_EQ(-1, kill(-measurer.pid, 0));
}

TEST_F(any, a_repeat_that_does_not_finish_is_left_out)
{
	struct result run =
		shell("rm -f " KEEP "; rawpmc -r 3 -e instructions:u -- sh -c '! [ -e " KEEP
		      " ] || kill -SEGV $$; : >" KEEP "' 2>&1");

	unlink(KEEP);
	EXPECT_EQ(128 + SIGSEGV, run.status);
	EXPECT_CONTAINS(run.out, "Segmentation fault");
	EXPECT_CONTAINS(run.out, "left out");
	EXPECT_EQ(NULL, strstr(run.out, "median"));
}

TEST_F(any, a_second_signal_gets_out_of_a_stalled_pipe)
{
	struct job measurer =
		job_start("rm -f " KEEP "; mkfifo " KEEP
			  "; exec rawpmc -c $CPU -e instructions -i 100us --csv 1<>" KEEP);

	wait_measured(counted_cpu());
	sleep(1);
	kill(measurer.pid, SIGINT);
	sleep(1);
	EXPECT_EQ(128 + SIGINT, job_signal(measurer, SIGINT).status);
	unlink(KEEP);
}

TEST_F(any, rows_stay_clean_of_notes_and_of_the_commands_output)
{
	struct result run = shell("rawpmc -c $CPU -e instructions --csv -o " KEEP
				  " -d 1ms 2>&-; cat " KEEP "; rm " KEEP);

	EXPECT_EQ(1, csv_parse(run.out).nr_rows);
	run = shell("rawpmc -c $CPU -e instructions --csv -o - -- echo hello");
	EXPECT_EQ(1, csv_parse(run.out).nr_rows);
	EXPECT_CONTAINS(run.err, "hello");
	EXPECT_EQ(NULL, strstr(run.out, "hello"));
}

TEST_F(any, only_lower_case_c_pins_the_command)
{
	char wanted[64];
	struct result run;

	snprintf(wanted, sizeof(wanted), "Cpus_allowed_list:\t%d\n", counted_cpu());
	run = shell("rawpmc -c $CPU -o /dev/null -- grep _list /proc/self/status");
	EXPECT_CONTAINS(run.out, wanted);
	run = shell("rawpmc -C $CPU -o /dev/null -- grep _list /proc/self/status");
	EXPECT_CONTAINS(run.out, "Cpus_allowed_list:\t0\n");
}

TEST_F(any, it_keeps_off_the_counted_cpu)
{
	struct job measurer = job_start(
		"exec taskset -c $CPU rawpmc -c $CPU -e instructions:u -i 1ms -n 100 --csv");
	cpu_set_t allowed;
	uint64_t total;

	wait_measured(counted_cpu());
	ASSERT_EQ(0, sched_getaffinity(measurer.pid, sizeof(allowed), &allowed));
	EXPECT_FALSE(CPU_ISSET(counted_cpu(), &allowed));
	total = total_of(job_finish(measurer), "instructions:u");
	if (rig_present())
		EXPECT_EQ(0, total);
}

TEST_F(any, json_on_stdout_is_not_mixed_with_the_commands_output)
{
	struct result run = shell("rawpmc -c $CPU -e instructions --json -- echo hello");
	json_t *row = json_loads(run.out, 0, NULL);

	ASSERT_NE(NULL, row);
	EXPECT_GT(json_integer_value(json_object_get(row, "instructions")), 0);
	EXPECT_CONTAINS(run.err, "hello");
}

TEST_F(any, a_program_counts_by_name_through_the_library)
{
	struct result run =
		shell("count $CPU instructions:k,branches | grep -c ' instructions:k .* branches'");

	EXPECT_STREQ("10\n", run.out);
	run = shell("count $CPU instrucions");
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "instructions");
}

TEST_F(rig, a_32_bit_command_counts_the_same)
{
	const char *command = sizeof(long) == 8 ? "rawpmc32" : "rawpmc";
	uint64_t totals[2];

	for (int i = 0; i < 2; i++)
		totals[i] = total_of(shell("%s -e instructions:u -i 1ms --csv -- steps spin:%d",
					   command, 1000000 + i * 4321),
				     "instructions:u");
	EXPECT_EQ(2 * 4321, totals[1] - totals[0]);
}

TEST_HARNESS_MAIN
