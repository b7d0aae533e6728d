// SPDX-License-Identifier: GPL-2.0
/* Counters with no hardware behind them, as in a KVM guest whose host holds the PMU. */
#include "harness.h"
#include "support/support.h"

#define KERNEL_INSTRUCTIONS (0x00c0 | RAWPMC_SELECT_OS)
/* Counts nothing until RIG_TICK_RATE is set. */
#define RARE_EVENT RIG_TICKS_SELECT
#define TRIAL_INSTRUCTIONS 4096
#define COUNTER(n) (1ULL << RIG_GENERAL(n))

#define NEED_HYPERVISOR()                                          \
	do {                                                       \
		if (!is_guest())                                   \
			SKIP(return, "the CPU has no hypervisor"); \
	} while (0)

MACHINE_FIXTURE(rig, true);

static bool is_guest(void)
{
	return pmu_of(counted_cpu()).features & RAWPMC_PMU_HYPERVISOR;
}

static void starve(uint64_t counters)
{
	rig_set(counted_cpu(), RIG_STARVED_COUNTERS, counters);
}

/* Returns the status flags. */
static uint32_t finish(struct request *request)
{
	struct rawpmc_status status;

	request_stop(request);
	must(!rawpmc_get_status(request->pmc, &status));
	request_close(request);
	return status.flags;
}

static uint32_t gaps_after(struct request *request, int ms)
{
	uint32_t before = request->last.record.tally.gap;

	usleep(ms * 1000);
	request_drain(request);
	return request->last.record.tally.gap - before;
}

static void expect_starved(struct __test_metadata *_metadata, struct request *request, int event)
{
	struct registers wanted = registers_seed(counted_cpu());

	EXPECT_EQ(-EBUSY, request_try(request));
	EXPECT_EQ(RAWPMC_REFUSED_STARVED, request->config.refusal);
	EXPECT_EQ(counted_cpu(), request->config.refused_cpu);
	EXPECT_EQ(event, request->config.refused_event);
	request_close(request);
	EXPECT_TRUE(registers_are(counted_cpu(), &wanted));
}

TEST_F(rig, a_counter_that_gains_only_emulated_instructions_is_refused)
{
	struct request request;

	starve(COUNTER(0));
	request_init(&request, USER_INSTRUCTIONS, 0);
	expect_starved(_metadata, &request, 0);
}

TEST_F(rig, counters_that_count_only_one_at_a_time_are_refused)
{
	struct request request;

	rig_set(counted_cpu(), RIG_COUNTER_LIMIT, 1);
	request_init(&request, USER_INSTRUCTIONS, 0);
	request_add(&request, RAWPMC_EVENT_GENERAL, 1, RARE_EVENT);
	expect_starved(_metadata, &request, 1);
}

TEST_F(rig, a_starved_trigger_is_refused)
{
	struct request request;

	starve(COUNTER(1));
	request_init(&request, USER_INSTRUCTIONS, 0);
	request_trigger(&request, USER_INSTRUCTIONS, 100000);
	expect_starved(_metadata, &request, -1);
}

TEST_F(rig, a_slow_trial_passes)
{
	struct request request;

	rig_set(counted_cpu(), RIG_ACCESS_DELAY, 100 * US);
	request_init(&request, USER_INSTRUCTIONS, 0);
	for (int fixed = 0; fixed < 8; fixed++)
		if (pmu_of(counted_cpu()).fixed >> fixed & 1)
			request_add(&request, RAWPMC_EVENT_FIXED, fixed, ALL_INSTRUCTIONS);
	EXPECT_EQ(0, request_try(&request));
	request_close(&request);
}

TEST_F(rig, an_extra_register_that_ignores_writes_is_not_used)
{
	struct rawpmc_event *event;
	struct request request;

	if (!(pmu_of(counted_cpu()).extras & 1 << RAWPMC_EXTRA_OFFCORE0))
		SKIP(return, "the CPU has no offcore register");
	msr_write(counted_cpu(), 0x1a6, 0);
	rig_set(counted_cpu(), RIG_IGNORE_EXTRA_WRITES, 1);
	EXPECT_EQ(!is_guest(), pmu_of(counted_cpu()).extras >> RAWPMC_EXTRA_OFFCORE0 & 1);

	request_init(&request, USER_INSTRUCTIONS, 0);
	event = request_add(&request, RAWPMC_EVENT_GENERAL, 1, 0x01b7 | RAWPMC_SELECT_USR);
	event->extra = RAWPMC_EXTRA_OFFCORE0;
	event->extra_value = 0x10001;
	EXPECT_EQ(-EINVAL, request_try(&request));
	EXPECT_EQ(1, request.config.refused_event);
	request_close(&request);
}

TEST_F(rig, rare_events_and_idle_cpus_raise_no_alarm)
{
	static const uint64_t selects[] = { RARE_EVENT, USER_INSTRUCTIONS, KERNEL_INSTRUCTIONS };
	struct request request;

	for (size_t i = 0; i < ARRAY_SIZE(selects); i++) {
		for (int triggered = 0; triggered < 2; triggered++) {
			request_init(&request, selects[i], triggered ? 0 : 50 * MS);
			if (triggered)
				request_trigger(&request, selects[i], 1000000);
			request_start(&request);
			usleep(450000);
			EXPECT_EQ(0, finish(&request));
			EXPECT_EQ(0, request.last.record.tally.gap +
					     request.last.record.tally.late +
					     request.last.record.tally.foreign);
			EXPECT_EQ(selects[i] == KERNEL_INSTRUCTIONS, !!request.last.values[0]);
		}
	}
}

static int compare_counts(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/*
 * Of an idle CPU, by how much the rows with a check for stalls exceed the others in event 0.
 * At least one row in three has a check, and under a quarter have other work of the kernel's.
 */
static uint64_t cost_of_a_check(struct request *request)
{
	const struct rawpmc_record *record;
	uint64_t rows[40], before = 0;
	size_t count = 0;

	request->config.params.interval_ns = 50 * MS;
	request_start(request);
	usleep((ARRAY_SIZE(rows) + 1) * 50000);
	while (count < ARRAY_SIZE(rows) && (record = rawpmc_reader_next(request->reader))) {
		if (record->type == RAWPMC_RECORD_TICK)
			rows[count++] = rawpmc_record_values(record)[0] - before;
		before = rawpmc_record_values(record)[0];
	}
	must(count == ARRAY_SIZE(rows));
	qsort(rows, count, sizeof(*rows), compare_counts);
	return rows[count * 7 / 10] - rows[0];
}

TEST_F(rig, the_loops_that_try_a_counter_stay_out_of_every_total)
{
	struct request request;

	NEED_HYPERVISOR();
	request_init(&request, KERNEL_INSTRUCTIONS, 0);
	request_add(&request, RAWPMC_EVENT_GENERAL, 1, RARE_EVENT);
	EXPECT_LT(cost_of_a_check(&request), TRIAL_INSTRUCTIONS);
	EXPECT_EQ(0, finish(&request));
	EXPECT_EQ(0, request.last.values[1]);
}

TEST_F(rig, the_loops_that_try_a_counter_stay_out_of_the_triggers_period)
{
	struct request request;
	uint64_t total;

	NEED_HYPERVISOR();
	request_init(&request, KERNEL_INSTRUCTIONS, 0);
	request_add(&request, RAWPMC_EVENT_GENERAL, 2, RARE_EVENT);
	request_add(&request, RAWPMC_EVENT_GENERAL, 3, RARE_EVENT);
	/* With user mode it is another event, for which event 0 is no reference. */
	request_trigger(&request, ALL_INSTRUCTIONS, 20000);
	request_start(&request);
	sleep(2);
	EXPECT_EQ(0, finish(&request));
	total = request.last.values[0];
	EXPECT_NEAR(total / 20000, request.last.record.seq - 1, 1 + total / 400000);
}

TEST_F(rig, a_counter_that_misses_the_kernels_own_code_is_flagged_until_it_counts_again)
{
	struct request request;

	request_init(&request, ALL_INSTRUCTIONS, 10 * MS);
	request_start(&request);
	EXPECT_EQ(0, gaps_after(&request, 150));
	/* Only under a hypervisor is a counter that creeps suspected. */
	rig_set(counted_cpu(), is_guest() ? RIG_STARVED_COUNTERS : RIG_DEAD_COUNTERS, COUNTER(0));
	EXPECT_GT(gaps_after(&request, 250), 0);
	EXPECT_GE(gaps_after(&request, 100), 9);
	rig_reset();
	gaps_after(&request, 150);
	EXPECT_EQ(0, gaps_after(&request, 250));
	EXPECT_EQ(RAWPMC_STATUS_STALLED, finish(&request));
}

TEST_F(rig, a_recording_flags_the_rows_from_the_start_of_a_stall)
{
	struct job measurer = job_start(
		"exec rawpmc record -q -c $CPU -e r00c0 -i 10ms -d 700ms -o /tmp/stall.rpmc");
	uint64_t stalled_ns;
	struct csv csv;

	wait_measured(counted_cpu());
	usleep(350000);
	rig_set(counted_cpu(), is_guest() ? RIG_STARVED_COUNTERS : RIG_DEAD_COUNTERS, ~0ULL);
	stalled_ns = now_ns();
	EXPECT_STATUS(job_finish(measurer), 3);
	csv = csv_parse(shell("rawpmc report /tmp/stall.rpmc --csv; rm /tmp/stall.rpmc").out);
	ASSERT_EQ(70, csv.nr_rows);
	for (int row = 0; row < csv.nr_rows; row++) {
		uint64_t time_ns = csv_number(&csv, row, "time_ns");

		if (time_ns > stalled_ns)
			EXPECT_CONTAINS(csv_cell(&csv, row, "flags"), "gap");
		else if (time_ns < stalled_ns - 250 * MS)
			EXPECT_EQ(NULL, strstr(csv_cell(&csv, row, "flags"), "gap"));
	}
}

/* Straight code, so that two interrupts seldom find it at one address. */
static void work_for(uint64_t ns)
{
	for (uint64_t end = now_ns() + ns; now_ns() < end;)
		for (int i = 0; i < 1000; i++)
			__asm__ volatile(".rept 997; nop; .endr");
}

TEST_F(rig, a_counter_that_misses_user_code_is_flagged)
{
	struct request request;

	move_to(counted_cpu());
	request_init(&request, USER_INSTRUCTIONS, 10 * MS);
	request_start(&request);
	starve(COUNTER(0));
	work_for(330 * MS);
	rig_reset();
	EXPECT_EQ(RAWPMC_STATUS_STALLED, finish(&request));
	EXPECT_GT(request.last.record.tally.gap, 0);
}

TEST_F(rig, a_guest_finds_a_stall_of_any_event_without_ticks)
{
	struct request request;

	NEED_HYPERVISOR();
	request_init(&request, RARE_EVENT, 0);
	request_start(&request);
	starve(COUNTER(0));
	usleep(250000);
	rig_reset();
	EXPECT_EQ(RAWPMC_STATUS_STALLED, finish(&request));
	EXPECT_GT(request.last.record.tally.gap, 0);
}

TEST_F(rig, a_guest_finds_a_stall_just_before_the_end)
{
	struct request request;

	NEED_HYPERVISOR();
	move_to(counted_cpu());
	request_init(&request, USER_INSTRUCTIONS, 0);
	request_start(&request);
	spin(1000000);
	starve(COUNTER(0));
	EXPECT_EQ(RAWPMC_STATUS_STALLED, finish(&request));
	EXPECT_EQ(1, request.last.record.tally.gap);
}

/* The thread is on the counted CPU too briefly for the timer to find its counters loaded. */
static uint32_t status_of_visits(int starved_visits, int later_visits)
{
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags = SHARED_FLAGS;
	request_start(&request);
	must(!rawpmc_attach(request.pmc, getpid(), 0));
	for (int visit = 0; visit < starved_visits + later_visits; visit++) {
		starve(visit < starved_visits ? COUNTER(0) : 0);
		usleep(30000);
		move_to(counted_cpu());
		spin(1000);
		move_to(0);
	}
	return finish(&request);
}

TEST_F(rig, a_guest_finds_a_stall_of_shared_counters)
{
	NEED_HYPERVISOR();
	EXPECT_EQ(0, status_of_visits(0, 5));
	EXPECT_EQ(RAWPMC_STATUS_STALLED, status_of_visits(5, 1));
	EXPECT_EQ(RAWPMC_STATUS_STALLED, status_of_visits(1, 0));
}

TEST_F(rig, the_timer_stands_in_for_a_stalled_trigger_whose_event_is_reported)
{
	struct request request;

	move_to(counted_cpu());
	request_init(&request, USER_INSTRUCTIONS, 0);
	request_trigger(&request, USER_INSTRUCTIONS, 1000000);
	request_start(&request);
	starve(COUNTER(1));
	spin(20000000);
	EXPECT_EQ(RAWPMC_STATUS_LOST_OVERFLOW, finish(&request));
	EXPECT_GE(request.last.record.seq, 4);
	EXPECT_GE(request.last.values[0], 40000000);
	EXPECT_EQ(0, request.last.record.tally.gap);
}

TEST_F(rig, a_guest_finds_any_stalled_trigger)
{
	struct request request;

	NEED_HYPERVISOR();
	request_init(&request, USER_INSTRUCTIONS, 0);
	request_trigger(&request, RARE_EVENT, 1000000);
	request_start(&request);
	starve(COUNTER(1));
	usleep(250000);
	rig_reset();
	EXPECT_EQ(RAWPMC_STATUS_LOST_OVERFLOW, finish(&request));
	EXPECT_GT(request.last.record.tally.late, 0);
	EXPECT_EQ(0, request.last.record.tally.gap);
}

TEST_HARNESS_MAIN
