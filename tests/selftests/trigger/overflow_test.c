// SPDX-License-Identifier: GPL-2.0
/* Snapshots by NMI. An NMI that nobody claims fails the guest, unless a test announces it. */
#include "harness.h"
#include "support/support.h"

#define PERIOD 100000
#define UNKNOWN_NMI "NMI received for unknown reason"
/* More instructions than the longest way from a read of the counters to the end of a snapshot. */
#define PATH_LENGTH 500

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

static void start_triggered(struct request *request, uint64_t select, uint64_t period)
{
	request_init(request, select, 0);
	request_trigger(request, select, period);
	request->config.params.nr_slots = 4096;
	request_prepare(request);
}

/* Those that the kernel has logged since the first call. */
static int unknown_nmis(void)
{
	static int log = -1, count;
	char line[8192];
	ssize_t length;

	if (log < 0) {
		log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
		must(log >= 0 && lseek(log, 0, SEEK_END) >= 0);
	}
	while ((length = read(log, line, sizeof(line))) > 0)
		count += !!memmem(line, length, UNKNOWN_NMI, strlen(UNKNOWN_NMI));
	return count;
}

TEST_F(any, totals_stay_exact)
{
	uint64_t totals[2];

	for (int i = 0; i < 2; i++) {
		struct result run = shell(
			"rawpmc -c $CPU -e instructions:u --every 100000:instructions:u --csv -- steps spin:%d",
			2000000 + i * 654321);

		totals[i] = total_of(run, "instructions:u");
		if (rig_present())
			EXPECT_EQ(totals[i] / PERIOD + 1, csv_parse(run.out).nr_rows);
	}
	EXPECT_NEAR(2 * 654321, totals[1] - totals[0], tolerance(2 * 654321));
}

TEST_F(any, n_limits_the_rows_even_beside_an_idle_cpu)
{
	struct result run = shell(
		"rawpmc -C 1,$CPU --every 2000000:instructions:u -n 5 --csv -- steps cpu:$CPU spin:4000000000");
	struct csv csv = csv_parse(run.out);
	int rows = 0;

	EXPECT_STATUS(run, 0);
	for (int row = 0; row < csv.nr_rows; row++)
		rows += csv_number(&csv, row, "cpu") == counted_cpu();
	EXPECT_EQ(5, rows);
	EXPECT_LT(now_ns() - csv_number(&csv, 0, "time_ns"), SECOND);
}

TEST_F(rig, skid_shows_in_each_row_and_does_not_add_up)
{
	const struct rawpmc_record *record;
	struct request request;
	uint64_t seen = 0, worst = 0;

	move_to(counted_cpu());
	rig_set(counted_cpu(), RIG_SKID, 50);
	rig_set(counted_cpu(), RIG_SKID_RANDOM, 2000);
	start_triggered(&request, ALL_INSTRUCTIONS, PERIOD);
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	spin(100 * PERIOD);
	rawpmc_stop(request.pmc);

	while ((record = rawpmc_reader_next(request.reader))) {
		uint64_t skid = rawpmc_record_values(record)[0] - record->tick * PERIOD;

		if (record->type != RAWPMC_RECORD_OVERFLOW)
			continue;
		ASSERT_EQ(++seen, record->tick);
		ASSERT_LT(skid, 8000);
		worst = skid > worst ? skid : worst;
	}
	EXPECT_GE(seen, 200);
	EXPECT_GT(worst, 1800);
	request_close(&request);
}

/* The module answers a question about a CPU on that CPU, in an interrupt. */
TEST_F(rig, it_sees_code_that_runs_with_interrupts_off)
{
	struct result module = shell("awk '$1 == \"rawpmc\" { print $2, $6 }' /proc/modules");
	uint64_t size = strtoull(module.out, &module.out, 10),
		 start = strtoull(module.out, NULL, 16);
	const struct rawpmc_record *record;
	struct request request;
	int inside = 0;

	request_init(&request, ALL_INSTRUCTIONS, 0);
	request_trigger(&request, ALL_INSTRUCTIONS, 5003);
	request.config.params.flags =
		RAWPMC_CONFIG_IP | RAWPMC_CONFIG_KERNEL_IP | RAWPMC_CONFIG_ANY_TASK;
	request_start(&request);
	for (int i = 0; i < 2000; i++)
		pmu_of(counted_cpu());
	rawpmc_stop(request.pmc);

	while ((record = rawpmc_reader_next(request.reader)))
		if (record->type == RAWPMC_RECORD_OVERFLOW)
			inside += rawpmc_record_site(record, 1)->ip - start < size;
	EXPECT_GT(inside, 0);
	request_close(&request);
}

static int64_t interrupts_in_a_second(void)
{
	uint64_t before = rig_tally(counted_cpu(), RIG_INTERRUPTS, RIG_BOTH);

	sleep(1);
	return rig_tally(counted_cpu(), RIG_INTERRUPTS, RIG_BOTH) - before;
}

TEST_F(rig, an_idle_cpu_is_woken_only_ten_times_a_second)
{
	int64_t unmeasured = interrupts_in_a_second();
	struct request request;

	start_triggered(&request, USER_INSTRUCTIONS, PERIOD);
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	/* In the first tenth, overflows are still expected. */
	usleep(150000);
	/* The kernel's tick may follow each time. Polling at the fast rate would make 100. */
	EXPECT_LE(interrupts_in_a_second() - unmeasured, 40);
	request_stop(&request);
	EXPECT_LE(request.last.record.tally.interrupts, 10 + 12);
	EXPECT_EQ(1, request.last.record.seq);
	request_close(&request);
}

/*
 * A loop of 2 ms keeps a quarter of the CPU. That is asked of most laps and not of their sum, as
 * the kernel's own work on any CPU moves the rig's clock too.
 */
static void expect_survival(struct __test_metadata *_metadata, struct request *request)
{
	uint64_t before = rig_counted(counted_cpu(), RIG_GENERAL(0));
	int slow_laps = 0;

	ASSERT_EQ(0, rawpmc_start(request->pmc));
	for (int lap = 0; lap < 7; lap++) {
		uint64_t start = now_ns();

		spin(1000000);
		slow_laps += now_ns() - start >= 8 * MS;
	}
	EXPECT_LE(slow_laps, 3);
	request_stop(request);
	EXPECT_GT(request->last.record.tally.throttled, 0);
	EXPECT_EQ(0, request->last.record.tally.foreign);
	EXPECT_NEAR(rig_counted(counted_cpu(), RIG_GENERAL(0)) - before, request->last.values[0],
		    0);
	request_close(request);
}

TEST_F(rig, a_period_too_short_to_survive_is_throttled)
{
	struct request request;

	move_to(counted_cpu());
	for (uint64_t delay_ns = 0; delay_ns <= 20 * US; delay_ns += 20 * US) {
		rig_set(counted_cpu(), RIG_ACCESS_DELAY, delay_ns);
		start_triggered(&request, ALL_INSTRUCTIONS, RAWPMC_MIN_PERIOD);
		expect_survival(_metadata, &request);
	}
}

TEST_F(rig, an_interval_too_short_for_the_cpu_is_throttled)
{
	struct request request;

	move_to(counted_cpu());
	rig_set(counted_cpu(), RIG_ACCESS_DELAY, 25 * US);
	request_init(&request, ALL_INSTRUCTIONS, RAWPMC_MIN_INTERVAL_NS);
	request_prepare(&request);
	expect_survival(_metadata, &request);
}

TEST_F(rig, a_late_nmi_is_claimed_also_after_the_stop)
{
	int unknown = unknown_nmis(), in_flight = 0;
	struct request request;

	move_to(counted_cpu());
	rig_set(counted_cpu(), RIG_NMI_DELAY, 30 * US);
	for (int turns = 30000; turns < 80000; turns += 1700) {
		uint64_t nmis = rig_tally(counted_cpu(), RIG_NMIS, RIG_BOTH);

		start_triggered(&request, USER_INSTRUCTIONS, PERIOD);
		ASSERT_EQ(0, rawpmc_start(request.pmc));
		spin(turns);
		request_stop(&request);
		request_close(&request);
		usleep(100);
		in_flight += rig_tally(counted_cpu(), RIG_NMIS, RIG_BOTH) - nmis >
			     request.last.record.tally.interrupts;
	}
	EXPECT_GT(in_flight, 0);
	EXPECT_EQ(unknown, unknown_nmis());
}

/* A mark is a snapshot that can be had at will, with an overflow at each step of it in turn. */
TEST_F(rig, an_overflow_at_each_instruction_of_a_snapshot_is_harmless)
{
	uint64_t before, injections = rig_tally(counted_cpu(), RIG_INJECTIONS, RIG_BOTH);
	struct request request;

	request_init(&request, ALL_INSTRUCTIONS, 0);
	request_trigger(&request, USER_INSTRUCTIONS, RAWPMC_MAX_PERIOD);
	request_prepare(&request);
	before = rig_counted(counted_cpu(), RIG_GENERAL(0));
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	rig_set(counted_cpu(), RIG_INJECT_OVERFLOW, 1);
	for (int step = 0; step < PATH_LENGTH; step++) {
		rig_set(counted_cpu(), RIG_INJECT_AFTER_RDPMC, step + 1);
		ASSERT_EQ(0, rawpmc_reader_mark(request.reader, "here"));
		usleep(1000);
		/* Wakes the CPU, in case it went idle before the count ran out. */
		pmu_of(counted_cpu());
		request_drain(&request);
		ASSERT_EQ(2 * (step + 1), request.last.record.seq);
	}
	request_stop(&request);

	EXPECT_EQ(injections + PATH_LENGTH, rig_tally(counted_cpu(), RIG_INJECTIONS, RIG_BOTH));
	EXPECT_EQ(2 * PATH_LENGTH + 1, request.last.record.seq);
	EXPECT_EQ(0, request.last.record.tally.foreign);
	EXPECT_NEAR(rig_counted(counted_cpu(), RIG_GENERAL(0)) - before, request.last.values[0], 0);
	request_close(&request);
}

/* Ticks and a trigger go together only when the trigger ends slices. */
TEST_F(rig, an_overflow_at_each_instruction_of_a_tick_is_harmless)
{
	struct request request;
	uint64_t before;

	request_init(&request, ALL_INSTRUCTIONS, 200 * US);
	request_trigger(&request, USER_INSTRUCTIONS, RAWPMC_MAX_PERIOD);
	request.config.params.nr_sets = 2;
	request.events[0].sets = 3;
	request_prepare(&request);
	before = rig_counted(counted_cpu(), RIG_GENERAL(0));
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	rig_set(counted_cpu(), RIG_INJECT_OVERFLOW, 1);
	for (int step = 0; step < PATH_LENGTH; step++) {
		rig_set(counted_cpu(), RIG_INJECT_AFTER_RDPMC, step + 1);
		usleep(450);
		request_drain(&request);
	}
	request_stop(&request);

	EXPECT_EQ(PATH_LENGTH, request.last.record.seq - request.last.record.tick);
	EXPECT_EQ(0, request.last.record.tally.foreign);
	if (!rig_cpu_is("nehalem"))
		EXPECT_EQ(rig_counted(counted_cpu(), RIG_GENERAL(0)) - before,
			  request.last.values[0]);
	request_close(&request);
}

/* Last, as the announcement holds for the rest of the suite. */
TEST_F(rig, no_other_sources_nmi_is_swallowed)
{
	struct request request;
	int unknown, sent = 0;

	write_setting("/dev/kmsg", "expect unknown NMI\n");
	unknown = unknown_nmis();
	/* Newer kernels log only ten in five seconds. */
	sleep(6);
	move_to(counted_cpu());
	request_init(&request, USER_INSTRUCTIONS, 0);
	request_trigger(&request, USER_INSTRUCTIONS, PERIOD);
	/* The model has a debug store without branch tracing, where perf's handler takes every NMI. */
	if (pmu_of(counted_cpu()).features & RAWPMC_PMU_PEBS)
		request.config.params.flags = RAWPMC_CONFIG_EXCLUSIVE;
	request_start(&request);
	for (int step = 0; step < PATH_LENGTH; step += 25, sent++) {
		rig_set(counted_cpu(), RIG_INJECT_AFTER_RDPMC, step + 1);
		spin(2 * PERIOD);
		sleep(1);
	}
	rig_set(counted_cpu(), RIG_SEND_NMI, 0);
	request_stop(&request);
	rig_set(counted_cpu(), RIG_SEND_NMI, 0);
	usleep(1000);

	EXPECT_EQ(unknown + sent + 2, unknown_nmis());
	EXPECT_EQ(request.last.values[0] / PERIOD + 1, request.last.record.tick);
	request_close(&request);
}

TEST_HARNESS_MAIN
