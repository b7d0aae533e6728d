// SPDX-License-Identifier: GPL-2.0
/* Measuring beside a SCHED_FIFO thread that never gives up its CPU. */
#include <sched.h>
#include <sys/wait.h>

#include "harness.h"
#include "support/support.h"

FIXTURE(rig)
{
	bool watchdog;
	pid_t poller;
};

FIXTURE_SETUP(rig)
{
	if (machine_unfit(true))
		SKIP(return, "%s", machine_unfit(true));
	self->watchdog = watchdog_get();
	machine_prepare();
	allow_pollers(true);
	self->poller = fork();
	if (!self->poller) {
		move_to(counted_cpu());
		alarm(on_debug_kernel() ? 30 : 3);
		must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ POLLER_PRIORITY }));
		for (;;)
			spin(1000);
	}
	while (sched_getscheduler(self->poller) != SCHED_FIFO)
		usleep(1000);
}

FIXTURE_TEARDOWN(rig)
{
	if (machine_unfit(true))
		return;
	kill(self->poller, SIGKILL);
	allow_pollers(false);
	machine_restore(self->watchdog);
}

/* Not those with a kprobe: Linux removes one only once every runnable task has had its turn. */
TEST_F(rig, measurements_start_and_end)
{
	static const char *const options[] = {
		"-C $CPU -i 1ms",
		"-C $CPU --per-thread -e instructions,page-faults,cpu-migrations",
		"record --task -C 0,$CPU -e instructions --every 100000:instructions -o /dev/null",
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		EXPECT_STATUS(shell("rawpmc %s -- true", options[i]), 0);
		ASSERT_EQ(0, waitpid(self->poller, NULL, WNOHANG)) TH_LOG("%s", options[i]);
	}
}

TEST_F(rig, a_plain_run_keeps_to_its_taskset_and_so_off_the_pollers_cpu)
{
	EXPECT_STATUS(shell("taskset -c 0,1 rawpmc -e instructions true"), 0);
	EXPECT_STATUS(shell("taskset -c 0,1 rawpmc -a -e instructions true"), 0);
	EXPECT_EQ(0, waitpid(self->poller, NULL, WNOHANG));
}

/* On a hybrid it asks each CPU what type of core it is. */
TEST_F(rig, explaining_an_event_ends)
{
	EXPECT_STATUS(shell("rawpmc explain instructions"), 0);
	EXPECT_EQ(0, waitpid(self->poller, NULL, WNOHANG));
}

TEST_HARNESS_MAIN
