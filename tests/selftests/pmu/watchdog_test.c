// SPDX-License-Identifier: GPL-2.0
/* The module pauses the NMI watchdog where it has to, and it comes back however a run ends. */
#include <sys/stat.h>

#include "harness.h"
#include "support/perf.h"

#define HEADLINE "rawpmc -c $CPU -e 0x0f2e -i 1ms"

FIXTURE(any)
{
	bool watchdog;
};

FIXTURE_VARIANT(any)
{
	const char *option;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(any, by_default) { "" };
FIXTURE_VARIANT_ADD(any, exclusive) { "--exclusive" };
/* clang-format on */

FIXTURE_SETUP(any)
{
	if (machine_unfit(false))
		SKIP(return, "%s", machine_unfit(false));
	self->watchdog = watchdog_get();
	machine_prepare();
	watchdog_set(true);
	if (!rig_present() && !watchdog_counts())
		SKIP(return, "this kernel's watchdog uses no counter");
	ASSERT_TRUE(watchdog_counts());
}

FIXTURE_TEARDOWN(any)
{
	if (machine_unfit(false))
		return;
	allow_watchdog_pause(true);
	machine_restore(self->watchdog);
}

TEST_F(any, it_stays_on_wherever_it_can_and_is_back_when_the_command_returns)
{
	struct job measurer = job_start("exec " HEADLINE " %s", variant->option);
	struct result run;

	wait_measured(counted_cpu());
	EXPECT_EQ(shares_with_perf() && !*variant->option, watchdog_counts_on(0));
	run = job_signal(measurer, SIGINT);
	EXPECT_STATUS(run, 0);
	EXPECT_EQ(!shares_with_perf(), !!strstr(run.err, "this PMU cannot be shared"));
	EXPECT_TRUE(watchdog_counts_on(0) && watchdog_counts_on(counted_cpu()));
}

TEST_F(any, the_user_or_the_administrator_can_forbid_the_pause)
{
	struct result run = shell(HEADLINE " -n 5 --keep-watchdog %s", variant->option);

	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "kernel.nmi_watchdog=0");
	allow_watchdog_pause(false);
	run = shell(HEADLINE " -n 5 %s", variant->option);
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "pause_watchdog");
	EXPECT_STATUS(shell("rawpmc -c $CPU -e page-faults -d 1ms %s", variant->option), 0);
	EXPECT_TRUE(watchdog_counts());

	watchdog_set(false);
	EXPECT_STATUS(shell(HEADLINE " -n 5 --keep-watchdog %s", variant->option), 0);
	EXPECT_FALSE(watchdog_get());
}

TEST_F(any, it_survives_the_killing_of_the_whole_cgroup)
{
	char directory[] = "/tmp/cgroup-XXXXXX";
	struct job measurer;

	ASSERT_TRUE(mkdtemp(directory));
	ASSERT_STATUS(shell("mount -t cgroup2 none %1$s && mkdir %1$s/doomed", directory), 0);
	measurer = job_start("echo $$ >%s/doomed/cgroup.procs; exec " HEADLINE " %s -- sleep 100",
			     directory, variant->option);
	wait_measured(counted_cpu());
	EXPECT_STATUS(shell("kill -9 $(cat %s/doomed/cgroup.procs)", directory), 0);
	EXPECT_EQ(128 + SIGKILL, job_finish(measurer).status);
	EXPECT_TRUE(watchdog_counts());
	shell("sleep 0.1; rmdir %1$s/doomed; umount %1$s; rmdir %1$s", directory);
}

TEST_F(any, it_waits_for_the_last_of_overlapping_runs)
{
	struct job first = job_start("exec " HEADLINE " %s", variant->option), second;

	wait_measured(counted_cpu());
	second = job_start("exec rawpmc -c 0 -e cycles -i 10ms");
	wait_measured(0);
	EXPECT_STATUS(job_signal(first, SIGINT), 0);
	usleep(200000);
	EXPECT_STATUS(job_signal(second, SIGINT), 0);
	EXPECT_TRUE(watchdog_counts());
}

TEST_F(any, one_that_is_turned_on_in_mid_run_works_afterwards)
{
	struct job measurer;

	watchdog_set(false);
	measurer = job_start("exec rawpmc -c $CPU -e cycles -i 10ms %s", variant->option);
	wait_measured(counted_cpu());
	watchdog_set(true);
	usleep(50000);
	EXPECT_STATUS(job_signal(measurer, SIGINT), 0);
	EXPECT_TRUE(watchdog_counts());
}

TEST_F(any, a_cpu_that_comes_back_online_is_counted_and_watched_again)
{
	struct job measurer =
		job_start("exec rawpmc -c $CPU -e cycles -i 10ms --csv %s", variant->option);
	struct result run;
	struct csv csv;

	wait_measured(counted_cpu());
	set_online(counted_cpu(), false);
	set_online(counted_cpu(), true);
	must(!shell("steps cpu:$CPU spin:20000000").status);
	run = job_signal(measurer, SIGINT);
	csv = csv_parse(run.out);
	EXPECT_EQ(0, csv_flagged(&csv, "foreign"));
	EXPECT_GT(csv_sum(&csv, "cycles"), 20000000);
	EXPECT_TRUE(watchdog_counts());
}

TEST_HARNESS_MAIN
