// SPDX-License-Identifier: GPL-2.0
/* Being measured neither kills a program, nor holds it up, nor lets it see more afterwards. */
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <x86intrin.h>

#include "harness.h"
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
TEST_F(rig, forbidding_rdpmc_in_mid_run_loses_no_call)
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

TEST_F(rig, nobody_has_rdpmc_while_a_counter_counts_for_the_whole_core)
{
	struct rawpmc_counters *counters;
	struct request request;

	if (!(pmu_of(counted_cpu()).select_mask & RAWPMC_SELECT_ANY))
		SKIP(return, "the CPU has no AnyThread");
	request_init(&request, ALL_INSTRUCTIONS | RAWPMC_SELECT_ANY, 0);
	request.config.params.flags = SHARED_FLAGS;
	request_start(&request);
	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u"));
	EXPECT_FALSE(rawpmc_counters_use_rdpmc(counters));
	rawpmc_counters_close(counters);
	request_close(&request);

	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u"));
	ASSERT_TRUE(rawpmc_counters_use_rdpmc(counters));
	EXPECT_EQ(-EBUSY, request_try(&request));
	EXPECT_EQ(getpid(), request.config.holder.pid);
}

static const struct rawpmc_self_page *count_self(int fd)
{
	const struct rawpmc_self_page *page;
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_all_cpus(&request);
	request.config.params.flags = SELF_FLAGS;
	must(!ioctl(fd, RAWPMC_IOC_CONFIGURE, &request.config));
	request_close(&request);
	page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, fd, 0);
	must(page != MAP_FAILED);
	return page;
}

static void *run_ioctl(void *data)
{
	const int *arguments = data;

	must(!ioctl(arguments[0], arguments[1], 0));
	return NULL;
}

static void in_another_thread(int fd, int command)
{
	int arguments[] = { fd, command };
	pthread_t thread;

	must(!pthread_create(&thread, NULL, run_ioctl, arguments) && !pthread_join(thread, NULL));
}

TEST_F(rig, a_thread_survives_an_rdpmc_after_another_has_stopped_its_counters)
{
	int fd = open(RAWPMC_DEVICE, O_RDWR);
	const volatile struct rawpmc_self_page *page = count_self(fd);
	uint32_t seq;

	ASSERT_EQ(0, ioctl(fd, RAWPMC_IOC_START, 0));
	ASSERT_TRUE(page->has_rdpmc);
	in_another_thread(fd, RAWPMC_IOC_STOP);
	seq = page->seq;
	__asm__ volatile("rdpmc" : : "c"(0) : "eax", "edx", "memory");
	EXPECT_NE(seq, page->seq);
	EXPECT_FALSE(page->has_rdpmc);
}

/* A fault would be put down to the wrong thread. */
TEST_F(rig, a_start_by_another_thread_gives_no_rdpmc)
{
	int fd = open(RAWPMC_DEVICE, O_RDWR);
	const struct rawpmc_self_page *page = count_self(fd);

	in_another_thread(fd, RAWPMC_IOC_START);
	EXPECT_FALSE(page->has_rdpmc);
}

static void start_with_regions(struct request *request, uint64_t interval_ns, uint32_t flags)
{
	move_to(counted_cpu());
	request_init(request, USER_INSTRUCTIONS, interval_ns);
	request_all_cpus(request);
	request->config.params.flags = SHARED_FLAGS | RAWPMC_CONFIG_REGIONS | flags;
	request_start(request);
	must(!rawpmc_attach(request->pmc, getpid(), 0));
	must(!rawpmc_region_begin("work") && !rawpmc_region_end("work"));
}

/* Counting ends a while before the timer does, as the right to RDPMC is taken back in between. */
TEST_F(rig, no_tick_follows_the_last_record)
{
	struct request request;

	if (on_debug_kernel())
		SKIP(return, "the debug kernel cannot keep the interval");
	for (int i = 0; i < 5; i++) {
		start_with_regions(&request, 20 * US, 0);
		spin(2000000 + 1009 * i);
		request_stop(&request);
		EXPECT_EQ(request.last.record.seq + 1, rawpmc_reader_header(request.reader)->head);
		request_close(&request);
	}
}

TEST_F(rig, a_threads_counts_are_whole_when_the_last_record_has_to_wait)
{
	const struct rawpmc_record *record;
	uint64_t of_thread = 0, total = 0;
	uint32_t consumed[3] = {};
	struct request request;
	int fd;

	start_with_regions(&request, 0, RAWPMC_CONFIG_PER_THREAD);
	fd = rawpmc_mappings_fd(request.pmc);
	ASSERT_EQ(0, ioctl(fd, RAWPMC_IOC_CONSUMED, consumed));
	while (rawpmc_reader_header(request.reader)->head <= request.config.params.nr_slots / 2)
		ASSERT_EQ(0, rawpmc_mark("filler"));
	ASSERT_EQ(0, rawpmc_region_begin("work") ?: rawpmc_region_end("work"));
	spin(100000);
	ASSERT_EQ(0, rawpmc_stop(request.pmc));
	ASSERT_FALSE(rawpmc_reader_header(request.reader)->complete);
	consumed[counted_cpu()] = rawpmc_reader_header(request.reader)->head;
	ASSERT_EQ(0, ioctl(fd, RAWPMC_IOC_CONSUMED, consumed));

	while ((record = rawpmc_reader_next(request.reader))) {
		const struct rawpmc_task *task = rawpmc_record_task(record, 1);

		of_thread += task ? *(const uint64_t *)(task + 1) : 0;
		total = rawpmc_record_values(record)[0];
	}
	EXPECT_GT(total, 200000);
	EXPECT_EQ(total, of_thread);
	request_close(&request);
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
