// SPDX-License-Identifier: GPL-2.0
/* Counting one process tree, and the events that use no counter. */
#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "harness.h"
#include "support/support.h"

#define COLUMN "instructions:u"

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

/* How much more is counted when each N in @steps is 1,234,567 rather than 1,000,000. */
static int64_t growth(const char *options, const char *steps)
{
	const char *line = "N=%d; rawpmc %s -e " COLUMN " --csv -- steps %s";

	return total_of(shell(line, 1234567, options, steps), COLUMN) -
	       total_of(shell(line, 1000000, options, steps), COLUMN);
}

TEST_F(any, threads_children_and_migrations_are_followed)
{
	int64_t seen = growth("-i 1ms", "cpu:0 spin:$N cpu:1 fork:$N cpu:$CPU thread:$N spin:$N");

	/* Whether the thread is waited for depends on who runs first. */
	EXPECT_NEAR(4 * 2 * 234567, seen, tolerance(2000000) + 100);
	seen = growth("-i 1ms", "cpu:0 spin:$N cpu:1 fork:$N cpu:$CPU spin:$N");
	EXPECT_NEAR(3 * 2 * 234567, seen, tolerance(2000000));
}

TEST_F(any, a_busy_neighbour_adds_nothing)
{
	const char *line =
		"rawpmc --task -c $CPU -e " COLUMN ",task-clock --csv -- steps spin:20000000";
	struct result alone = shell("%s", line);
	struct job neighbour = job_start("exec steps cpu:$CPU spin:4000000000");
	struct result beside = shell("%s", line);

	job_signal(neighbour, SIGKILL);
	EXPECT_NEAR(total_of(alone, COLUMN), total_of(beside, COLUMN), tolerance(40000000));
	/* The neighbour did take the CPU away. Switches cannot tell: on RT, any tick makes one. */
	EXPECT_GT(total_of(beside, "elapsed_ns"), total_of(beside, "task-clock") * 5 / 4);
}

/* The polling thread of an io_uring spins in the kernel, and never passed through fork. */
TEST_F(any, a_thread_that_the_kernel_makes_is_followed)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF,
					  .sq_thread_cpu = counted_cpu(),
					  .sq_thread_idle = 1 };
	struct request request;

	request_init(&request, ALL_INSTRUCTIONS, 0);
	request.config.params.flags = RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK;
	request_start(&request);
	ASSERT_EQ(0, rawpmc_attach(request.pmc, getpid(), 0));
	if (syscall(SYS_io_uring_setup, 4, &params) < 0)
		SKIP(return, "this kernel has no io_uring");
	usleep(20000);
	EXPECT_GT(request_stop(&request), 0);
	request_close(&request);
}

/* Attach to a stopped job, let it go on, and return what rawpmc printed by the time it ended. */
static struct result attach_to(struct job work, const char *options)
{
	struct job measurer;

	job_wait_stopped(work);
	measurer = job_start("exec rawpmc %s -p %d -e " COLUMN, options, work.pid);
	wait_measured(counted_cpu());
	must(!job_signal(work, SIGCONT).status);
	return job_finish(measurer);
}

TEST_F(any, attaching_counts_what_launching_does)
{
	uint64_t totals[2];
	int64_t launched = growth("", "spin:$N fork:$N");

	for (int i = 0; i < 2; i++) {
		struct job work =
			job_start("N=%d; exec steps stop spin:$N fork:$N", i ? 1234567 : 1000000);

		totals[i] = total_of(attach_to(work, "--csv"), COLUMN);
	}
	EXPECT_NEAR(launched, totals[1] - totals[0], tolerance(launched));
	EXPECT_NEAR(4000000, totals[0], tolerance(4000000) + 20000);
}

TEST_F(any, children_that_exist_already_are_attached_too)
{
	struct job work = job_start("steps stop spin:3000000 & sleep 2; kill -STOP $$; wait");
	uint64_t total = total_of(attach_to(work, "--csv"), COLUMN);

	EXPECT_GT(total, 6000000);
	EXPECT_LT(total, 7000000);
}

TEST_F(any, with_a_pid_the_command_only_sets_the_duration)
{
	struct job work = job_start("exec steps stop spin:1000000 sleep:100000");
	struct result run;

	job_wait_stopped(work);
	run = shell("rawpmc -p %d -e " COLUMN
		    " --csv -- sh -c 'kill -CONT %d; steps spin:5000000 sleep:100'",
		    work.pid, work.pid);
	job_signal(work, SIGKILL);
	EXPECT_NEAR(2000000, total_of(run, COLUMN), tolerance(2000000) + 20000);
}

TEST_F(any, time_on_other_cpus_is_reported)
{
	struct result run = shell("rawpmc --task -C $CPU -e " COLUMN
				  " --csv -- steps cpu:0 spin:5000000 cpu:$CPU spin:1000000");
	uint64_t total = total_of(run, COLUMN);

	EXPECT_NEAR(2000000, total, 200000);
	EXPECT_CONTAINS(run.err, "not counted");
	run = shell("rawpmc --task -c $CPU -- steps spin:1000");
	EXPECT_EQ(NULL, strstr(run.err, "not counted"));
}

TEST_F(rig, the_trigger_counts_only_the_process)
{
	struct job neighbour = job_start("exec steps cpu:$CPU spin:4000000000");
	struct result run = shell("rawpmc --task -c $CPU --every 100000:" COLUMN
				  " --csv -- steps spin:5000000");
	struct csv csv;

	job_signal(neighbour, SIGKILL);
	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	EXPECT_EQ(csv_sum(&csv, COLUMN) / 100000 + 1, csv.nr_rows);
	EXPECT_EQ(0, csv_flagged(&csv, "throttled"));
}

static int64_t software_growth(const char *event, const char *step)
{
	const char *line = "rawpmc -c $CPU --task -e %s -i 1ms --csv -- steps %s:%d";

	return total_of(shell(line, event, step, 350), event) -
	       total_of(shell(line, event, step, 100), event);
}

TEST_F(any, faults_and_calls_are_exact_and_switches_nearly_so)
{
	int64_t seen = software_growth("page-faults", "touch");

	EXPECT_NEAR(250, seen, rig_present() ? 0 : 10);
	seen = software_growth("context-switches", "naps");
	EXPECT_NEAR(250, seen, 10);
	seen = software_growth(sizeof(long) == 8 ? "kfunc:__x64_sys_getppid" :
						   "kfunc:__ia32_sys_getppid",
			       "getppid");
	EXPECT_EQ(250, seen);
}

/* The EPC events are this mechanism, on functions that only an SGX machine calls. */
TEST_F(any, a_machine_wide_probe_sees_every_cpu)
{
	struct rawpmc_event *event;
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	event = request_add(&request, RAWPMC_EVENT_KFUNC, 0, 0);
	event->flags = RAWPMC_EVENT_MACHINE;
	strcpy(event->symbol, sizeof(long) == 8 ? "__x64_sys_getppid" : "__ia32_sys_getppid");
	request_start(&request);
	for (int i = 0; i < 77; i++) {
		move_to(i % (counted_cpu() + 1));
		getppid();
	}
	request_stop(&request);
	EXPECT_NEAR(77, request.last.values[1], rig_present() ? 0 : 50);
	request_close(&request);
}

TEST_F(any, epc_events_are_a_row_of_their_own_or_an_error)
{
	bool has_sgx = !shell("grep -qw sgx_encl_ewb /proc/kallsyms").status;
	struct result run =
		shell("rawpmc -c $CPU -e epc-evictions,epc-loads,instructions -d 1ms --csv");
	struct csv csv;

	ASSERT_STATUS(run, has_sgx ? 0 : 2);
	if (!has_sgx) {
		EXPECT_CONTAINS(run.err, "no probe can be placed");
		return;
	}
	csv = csv_parse(run.out);
	ASSERT_EQ(2, csv.nr_rows);
	for (int row = 0; row < 2; row++)
		EXPECT_EQ(!strcmp(csv_cell(&csv, row, "cpu"), "-1"),
			  !!*csv_cell(&csv, row, "epc-loads"));
}

TEST_HARNESS_MAIN
