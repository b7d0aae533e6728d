// SPDX-License-Identifier: GPL-2.0
/* Being measured neither kills a program, nor holds it up, nor lets it see more afterwards. */
#include <pthread.h>
#include <sched.h>
#include <x86intrin.h>

#include "kselftest_harness.h"
#include "support/regions.h"

FIXTURE(rig)
{
	bool watchdog;
};

FIXTURE_SETUP(rig)
{
	const char *why = machine_unfit(true);

	self->watchdog = watchdog_get();
	if (why)
		SKIP(return, "%s", why);
	machine_prepare();
}

FIXTURE_TEARDOWN(rig)
{
	write_setting(RDPMC_SWITCH, "1");
	allow_pollers(false);
	machine_restore(self->watchdog);
}

TEST_F(rig, a_program_cannot_punch_a_hole_in_anothers_table)
{
	struct job work = job_start("exec hot stop calls:10 stop calls:10");
	struct job measurer = measure_step(work);

	EXPECT_STATUS(shell(LIVE " -- sudo -u bob $(which hot) calls:1 punch"), 0);
	EXPECT_STATUS(job_signal(work, SIGCONT), 0);
	expect_exact(_metadata, job_finish(measurer), 20);
}

/* The marks take a third of its time, so the setting changes in the middle of some. */
TEST_F_TIMEOUT(rig, forbidding_rdpmc_in_mid_run_loses_no_call, 120)
{
	for (int i = 0; i < 4; i++) {
		struct job work = job_start(
			"exec taskset -c $CPU hot stop calls:10 stop calls:11990 stop calls:10");
		struct job measurer = measure_step(work);
		struct result run;

		kill(work.pid, SIGCONT);
		usleep(500 + 131 * i);
		ASSERT_TRUE(write_setting(RDPMC_SWITCH, "0"));
		job_wait_stopped(work);
		EXPECT_STATUS(job_signal(work, SIGCONT), 0);
		run = job_finish(measurer);
		ASSERT_TRUE(write_setting(RDPMC_SWITCH, "1"));
		ASSERT_STATUS(run, 0);
		EXPECT_EQ(12010, cell(run, "work", "calls"));
		/* Later calls skip their RDPMCs, and the one that faults reads twice. */
		EXPECT_GT(cell(run, "work", "min"), WORK);
		EXPECT_LT(cell(run, "work", "max"), WORK + 2 * cell(run, "work", "cost"));
		EXPECT_CONTAINS(run.out, ",adjusted\n");
	}
}

static uint64_t count_loop(struct rawpmc_counters *counters, unsigned long turns)
{
	uint64_t before, after;

	must(!rawpmc_counters_read(counters, &before));
	spin(turns);
	must(!rawpmc_counters_read(counters, &after));
	return after - before;
}

TEST_F(rig, forbidding_rdpmc_under_open_counters_loses_no_count)
{
	struct rawpmc_counters *counters;

	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u"));
	ASSERT_TRUE(rawpmc_counters_use_rdpmc(counters));
	ASSERT_TRUE(write_setting(RDPMC_SWITCH, "0"));
	EXPECT_NEAR(200000, count_loop(counters, 100000), 300);
	EXPECT_FALSE(rawpmc_counters_use_rdpmc(counters));
	move_to(counted_cpu());
	EXPECT_NEAR(200000, count_loop(counters, 100000), 300);
}

TEST_F(rig, a_program_that_stays_in_a_mark_cannot_read_the_next_measurement)
{
	struct job work = job_start("exec hot stop calls:10 pretend stop peek");
	struct request request;

	expect_exact(_metadata, job_signal(measure_step(work), SIGINT), 10);
	request_init(&request, ALL_INSTRUCTIONS, 0);
	request_start(&request);
	EXPECT_STATUS(job_signal(work, SIGCONT), 0);
}

struct looker {
	pthread_barrier_t step;
	pid_t tid;
	uint64_t most;
};

static void *look_at_counter(void *data)
{
	struct looker *looker = data;

	move_to(counted_cpu());
	looker->tid = gettid();
	pthread_barrier_wait(&looker->step);
	pthread_barrier_wait(&looker->step);
	for (int i = 0; i < 5; i++) {
		uint64_t count;

		usleep(2000);
		count = __rdpmc(0);
		looker->most = count > looker->most ? count : looker->most;
	}
	return NULL;
}

/* One measurement has two processes, and one of those has the right to RDPMC from another. */
TEST_F(rig, a_process_that_counts_itself_sees_nothing_of_one_that_is_measured_with_it)
{
	struct job other = job_start("exec steps cpu:$CPU spin:4000000000");
	struct rawpmc_counters *counters;
	struct looker looker = {};
	struct request request;
	pthread_t thread;

	pthread_barrier_init(&looker.step, NULL, 2);
	ASSERT_EQ(0, pthread_create(&thread, NULL, look_at_counter, &looker));
	pthread_barrier_wait(&looker.step);
	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags = SHARED_FLAGS | RAWPMC_CONFIG_ONE_THREAD;
	request_start(&request);
	ASSERT_EQ(0, rawpmc_attach(request.pmc, other.pid, 0));
	ASSERT_EQ(0, rawpmc_attach(request.pmc, looker.tid, 0));
	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u"));
	pthread_barrier_wait(&looker.step);
	pthread_join(thread, NULL);
	job_signal(other, SIGKILL);
	/* Its own way back from the sleep, and none of the other's millions. */
	EXPECT_GT(looker.most, 0);
	EXPECT_LT(looker.most, 10000);
}

/* With no limit on real-time tasks, nothing that waits for the poller's CPU would ever go on. */
TEST_F(rig, regions_begin_and_end_beside_a_real_time_poller)
{
	struct job work;

	allow_pollers(true);
	work = job_start("exec hot poller:1 stop calls:10 stop");
	expect_exact(_metadata, job_signal(measure_step(work), SIGINT), 10);
	EXPECT_STATUS(job_signal(work, SIGCONT), 0);
}

TEST_HARNESS_MAIN
