// SPDX-License-Identifier: GPL-2.0
/* Beside perf: rawpmc takes only its own CPUs, and neither's counts are ever wrong without a sign. */
#include <sys/mman.h>

#include "harness.h"
#include "support/perf.h"

#define TURNS 1000000
#define PERIOD 100000
/* What this program and its helpers run in user mode, beside the loop. */
#define SLACK 20000
#define RUNS 150

MACHINE_FIXTURE(rig, true);

#define NEED_SHARING()                                                       \
	do {                                                                 \
		if (!shares_with_perf())                                     \
			SKIP(return, "this PMU cannot be shared with perf"); \
	} while (0)

static uint64_t user_instructions(int cpu)
{
	return rig_tally(cpu, RIG_INSTRUCTIONS, RIG_USER);
}

static void spin_on(int cpu)
{
	move_to(cpu);
	spin(TURNS);
	move_to(0);
}

/* A measurement of one CPU, and what the emulator had counted there at its start. */
struct witnessed {
	struct request request;
	uint64_t before;
};

static int try_start(struct witnessed *run, int cpu, bool overflows, uint32_t flags)
{
	struct request *request = &run->request;
	int err;

	request_init(request, USER_INSTRUCTIONS, overflows ? 0 : MS);
	request->cpu.cpu = cpu;
	request->config.params.flags = flags;
	if (overflows)
		request_trigger(request, USER_INSTRUCTIONS, PERIOD);
	err = request_try(request);
	if (err) {
		request_close(request);
		return err;
	}
	must(!rawpmc_reader_open(&request->reader, cpu) && !rawpmc_start(request->pmc));
	run->before = user_instructions(cpu);
	return 0;
}

/* Returns whether it is flagged. Otherwise it has to be exact. */
static bool finish(struct __test_metadata *_metadata, struct witnessed *run)
{
	uint64_t total = request_stop(&run->request);
	const struct rawpmc_tally *tally = &run->request.last.record.tally;
	bool flagged = tally->foreign || tally->gap;

	if (!flagged)
		EXPECT_EQ(user_instructions(run->request.cpu.cpu) - run->before, total);
	if (!flagged && run->request.config.params.period)
		EXPECT_EQ(total / PERIOD, run->request.last.record.seq - 1);
	request_close(&run->request);
	return flagged;
}

TEST_F(rig, perf_counts_and_samples_on_another_cpu_whichever_started_first)
{
	NEED_SHARING();
	watchdog_set(true);
	for (int order = 0; order < 4; order++) {
		struct perf_event_attr sampling = { .pinned = 1, .sample_period = PERIOD };
		int fd = order % 2 ? -1 : perf_start(1, sampling);
		uint64_t before, nmis = rig_tally(1, RIG_OVERFLOW_NMIS, RIG_BOTH);
		struct witnessed run;

		ASSERT_EQ(0, try_start(&run, counted_cpu(), order / 2, 0));
		fd = fd < 0 ? perf_start(1, sampling) : fd;
		before = perf_take(fd).count;
		spin_on(1);
		spin_on(counted_cpu());
		EXPECT_FALSE(finish(_metadata, &run));
		EXPECT_NEAR(2 * TURNS, perf_take(fd).count - before, SLACK);
		EXPECT_GE(rig_tally(1, RIG_OVERFLOW_NMIS, RIG_BOTH) - nmis, 2 * TURNS / PERIOD - 1);
		close(fd);
	}
}

TEST_F(rig, flexible_events_wait_on_a_held_cpu_and_go_on_afterwards)
{
	NEED_SHARING();
	for (int overflows = 0; overflows < 2; overflows++) {
		int earlier = perf_start(counted_cpu(), FLEXIBLE), later, own;
		struct perf_reading before, after;
		struct witnessed run;

		ASSERT_EQ(0, try_start(&run, counted_cpu(), overflows, 0));
		later = perf_start(counted_cpu(), FLEXIBLE);
		own = perf_start(-1, FLEXIBLE);
		before = perf_take(earlier);
		for (int i = 0; i < 10; i++)
			spin_on(counted_cpu());
		after = perf_take(earlier);
		EXPECT_EQ(before.running_ns, after.running_ns);
		EXPECT_GT(after.enabled_ns, before.enabled_ns);
		EXPECT_EQ(0, perf_take(later).running_ns);
		after = perf_take(own);
		EXPECT_LT(after.count, TURNS);
		EXPECT_LT(after.running_ns, after.enabled_ns - TURNS);
		EXPECT_FALSE(finish(_metadata, &run));

		usleep(20000);
		spin_on(counted_cpu());
		EXPECT_NEAR(2 * TURNS, perf_take(later).count, SLACK);
		close(earlier);
		close(later);
		close(own);
	}
}

TEST_F(rig, perf_stat_of_all_cpus_marks_the_held_one)
{
	struct witnessed run;
	struct result perf;

	NEED_SHARING();
	watchdog_set(true);
	ASSERT_EQ(0, try_start(&run, counted_cpu(), false, 0));
	perf = shell("perf stat -a -A -x, -e instructions:u -- steps cpu:$CPU spin:%d", TURNS);
	EXPECT_STATUS(perf, 0);
	EXPECT_CONTAINS(perf.err, "CPU2,<not counted>");
	EXPECT_FALSE(strstr(perf.err, "CPU0,<not counted>"));
	EXPECT_FALSE(finish(_metadata, &run));
}

TEST_F(rig, a_pinned_event_that_comes_later_is_in_error)
{
	struct witnessed run;
	int fd;

	NEED_SHARING();
	ASSERT_EQ(0, try_start(&run, counted_cpu(), true, 0));
	fd = perf_start(counted_cpu(), PINNED);
	spin_on(counted_cpu());
	EXPECT_EQ(0, perf_take(fd).enabled_ns);
	/* Putting the placeholder on anew runs the cure for an erratum there. */
	EXPECT_EQ(rig_cpu_is("nehalem"), finish(_metadata, &run));
}

TEST_F(rig, an_older_pinned_event_that_comes_back_counts_right_and_the_run_is_flagged)
{
	static const uint64_t events[] = { PERF_COUNT_HW_INSTRUCTIONS,
					   PERF_COUNT_HW_BRANCH_INSTRUCTIONS };

	NEED_SHARING();
	for (int i = 0; i < 4; i++) {
		struct perf_event_attr older = { .config = events[i % 2],
						 .pinned = 1,
						 .disabled = 1 };
		int fd = perf_start(counted_cpu(), older);
		struct witnessed run;

		ASSERT_EQ(0, try_start(&run, counted_cpu(), i / 2, 0));
		spin_on(counted_cpu());
		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
		request_drain(&run.request);
		spin_on(counted_cpu());
		/* From the first row on that ends after it. */
		request_drain(&run.request);
		EXPECT_TRUE(i / 2 || run.request.last.record.tally.foreign);
		EXPECT_TRUE(finish(_metadata, &run));
		spin_on(counted_cpu());
		EXPECT_NEAR(i % 2 ? 2 * TURNS : 4 * TURNS, perf_take(fd).count, SLACK);
		close(fd);
	}
}

/* perf zeroes the counters that it has used before it lets a process read any. */
TEST_F(rig, a_process_that_has_mapped_its_events_arrives_without_harm)
{
	struct witnessed run;
	int fd;

	NEED_SHARING();
	fd = perf_start(counted_cpu(),
			(struct perf_event_attr){ .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS });
	must(!shell("steps cpu:$CPU spin:1").status);
	ASSERT_EQ(0, try_start(&run, counted_cpu(), false, 0));
	must(!shell("steps cpu:$CPU spin:%d", TURNS).status);
	ASSERT_NE(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0));
	spin_on(counted_cpu());
	EXPECT_FALSE(finish(_metadata, &run));
}

/* On PerfMonV2, perf's handler would warn of an overflow that is not its own. */
TEST_F(rig, perfs_handler_does_no_harm_in_a_storm_of_nmis)
{
	struct request request;
	uint64_t before, total;

	NEED_SHARING();
	must(write_setting("/dev/kmsg", "expect unknown NMI"));
	request_init(&request, USER_INSTRUCTIONS, 0);
	request_trigger(&request, ALL_INSTRUCTIONS, 20011);
	request_start(&request);
	before = user_instructions(counted_cpu());
	rig_set(counted_cpu(), RIG_NMI_STORM, 1000003);
	for (int i = 0; i < 20; i++)
		spin_on(counted_cpu());
	rig_set(counted_cpu(), RIG_NMI_STORM, 0);
	total = request_stop(&request);
	EXPECT_EQ(user_instructions(counted_cpu()) - before, total);
	EXPECT_EQ(0, request.last.record.tally.foreign);
}

TEST_F(rig, a_cpu_that_perf_holds_is_refused_by_name_or_waited_for)
{
	int fd = perf_start(counted_cpu(), PINNED);
	struct result run = shell("rawpmc -c 1,$CPU -e instructions -d 1ms");
	struct job waiter;
	char holder[64];

	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "--wait");
	if (shares_with_perf()) {
		snprintf(holder, sizeof(holder), "(PID %d, run by root)", getpid());
		EXPECT_CONTAINS(run.err, "CPU 2 is held by a pinned perf event of '");
		EXPECT_CONTAINS(run.err, holder);
	} else {
		EXPECT_CONTAINS(run.err, "needs the whole machine");
	}
	EXPECT_STATUS(shell("rawpmc -c $CPU -e page-faults,msr/tsc/ -d 1ms"), 0);
	EXPECT_STATUS(shell("rawpmc -e page-faults -- steps cpu:$CPU spin:1"), 0);

	waiter = job_start("exec rawpmc -c $CPU -e instructions -d 1ms --wait");
	usleep(on_debug_kernel() ? 3000000 : 300000);
	EXPECT_GT(perf_take(fd).running_ns, 300 * MS);
	close(fd);
	run = job_finish(waiter);
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.err, "waiting: ");
}

TEST_F(rig, an_exclusive_run_keeps_perf_off_every_cpu)
{
	struct witnessed run;
	int fd;

	watchdog_set(true);
	ASSERT_EQ(0, try_start(&run, counted_cpu(), true, RAWPMC_CONFIG_EXCLUSIVE));
	fd = perf_try(1, FLEXIBLE);
	spin_on(1);
	spin_on(counted_cpu());
	/* Where the reservation would not hold, perf's events wait instead of being refused. */
	EXPECT_TRUE(fd < 0 || !perf_take(fd).running_ns);
	EXPECT_TRUE(fd < 0 || pmu_of(0).version >= 6 || !access("/rawpmc/kvm", F_OK));
	EXPECT_FALSE(finish(_metadata, &run));
	close(fd);

	fd = perf_start(1, PINNED);
	EXPECT_EQ(-EBUSY, try_start(&run, counted_cpu(), true, RAWPMC_CONFIG_EXCLUSIVE));
	EXPECT_TRUE(watchdog_counts());
}

/* The placeholder sits on one of AMD's counters. */
TEST_F(rig, every_counter_can_be_used_beside_perf)
{
	uint32_t general = pmu_of(counted_cpu()).general;
	struct request request;
	uint64_t before;
	int own;

	NEED_SHARING();
	/* By an erratum, its others count nothing in user mode alone. */
	if (rig_cpu_is("broadwell"))
		general &= 0xf;
	watchdog_set(true);
	request_init(&request, USER_INSTRUCTIONS, MS);
	for (int counter = 1; counter < 32; counter++)
		if (general >> counter & 1)
			request_add(&request, RAWPMC_EVENT_GENERAL, counter, USER_INSTRUCTIONS);
	request_start(&request);
	before = user_instructions(counted_cpu());
	own = perf_start(-1, FLEXIBLE);
	for (int i = 0; i < 10; i++)
		spin_on(counted_cpu());
	request_stop(&request);
	EXPECT_EQ(0, request.last.record.tally.foreign);
	for (int i = 0; i < request.config.params.nr_events; i++)
		EXPECT_EQ(user_instructions(counted_cpu()) - before, request.last.values[i]);
	close(own);
}

/* One of perf's events, and what it would have counted had it always had a counter. */
struct neighbour {
	int fd, cpu;
	bool enabled;
	uint64_t before;
};

/* Returns whether perf vouched for the count. */
static bool end_neighbour(struct __test_metadata *_metadata, struct neighbour *neighbour)
{
	struct perf_reading reading = perf_take(neighbour->fd);
	bool whole = reading.enabled_ns && reading.running_ns == reading.enabled_ns;

	if (whole)
		EXPECT_EQ(user_instructions(neighbour->cpu) - neighbour->before, reading.count);
	close(neighbour->fd);
	*neighbour = (struct neighbour){};
	return whole;
}

static bool move_neighbour(struct __test_metadata *_metadata, struct neighbour *neighbour)
{
	if (neighbour->enabled)
		return end_neighbour(_metadata, neighbour);
	if (neighbour->fd > 0) {
		must(!ioctl(neighbour->fd, PERF_EVENT_IOC_ENABLE, 0));
		neighbour->enabled = true;
	} else {
		struct perf_event_attr attr = { .pinned = rand() % 2, .disabled = !(rand() % 3) };

		attr.sample_period = rand() % 2 ? PERIOD : 0;
		neighbour->cpu = 1 + rand() % 2;
		neighbour->fd = perf_try(neighbour->cpu, attr);
		neighbour->enabled = neighbour->fd > 0 && !attr.disabled;
	}
	neighbour->before = user_instructions(neighbour->cpu);
	return false;
}

/* Only this program runs in user mode on CPUs 1 and 2, and only when it spins there. */
TEST_F_TIMEOUT(rig, in_any_order_each_total_is_right_or_says_that_it_is_not, 300)
{
	unsigned int exact = 0, vouched = 0;
	struct neighbour neighbours[3] = {};
	struct witnessed runs[2] = {};
	bool running[2] = {};

	srand(25);
	for (int step = 0; step < RUNS || running[0] || running[1]; step++) {
		int choice = step < RUNS ? rand() % 7 : !running[0];

		if (choice < 2 && running[choice]) {
			exact += !finish(_metadata, &runs[choice]);
			running[choice] = false;
		} else if (choice < 2) {
			int err = try_start(&runs[choice], 1 + choice, rand() % 2,
					    rand() % 8 ? 0 : RAWPMC_CONFIG_EXCLUSIVE);

			EXPECT_TRUE(!err || err == -EBUSY);
			running[choice] = !err;
		} else if (choice < 5) {
			vouched += move_neighbour(_metadata, &neighbours[choice - 2]);
		} else {
			watchdog_set(choice == 5);
		}
		move_to(1 + rand() % 2);
		spin(1 + rand() % (3 * PERIOD));
		move_to(0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++)
		if (neighbours[i].fd > 0)
			end_neighbour(_metadata, &neighbours[i]);
	TH_LOG("%u runs were exact, and %u of perf's counts", exact, vouched);
	EXPECT_GE(exact, shares_with_perf() ? 5 : 1);
	EXPECT_GE(vouched, 3);
	if (watchdog_get())
		EXPECT_TRUE(watchdog_counts());
}

TEST_HARNESS_MAIN
