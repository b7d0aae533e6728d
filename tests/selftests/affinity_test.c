// SPDX-License-Identifier: GPL-2.0
/* The CPUs that rawpmc's own process runs on. */
#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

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

TEST_F(workspace, a_real_time_poller_on_the_last_cpu_does_not_hold_a_run_up)
{
	int last = get_nprocs() - 1;
	struct result run;
	pid_t poller;

	if (!last)
		SKIP(return, "needs two CPUs");
	poller = fork();
	must(poller >= 0);
	if (!poller) {
		/* It ends before the kernel would throttle it, and so let rawpmc run. */
		uint64_t end_ns = now_ns() + 800 * MS;

		move_to(last);
		must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
		while (now_ns() < end_ns)
			spin(10000);
		_exit(0);
	}
	usleep(2000);
	run = shell("taskset -c 0-%d rawpmc -e instructions true", last - 1);
	EXPECT_EQ(0, waitpid(poller, NULL, WNOHANG));
	kill(poller, SIGKILL);
	waitpid(poller, NULL, 0);
	EXPECT_STATUS(run, 0);
}

TEST_HARNESS_MAIN
