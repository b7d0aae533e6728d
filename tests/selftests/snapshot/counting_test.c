// SPDX-License-Identifier: GPL-2.0
/* Counts are exact, and rows add up, on every PMU. */
#include <sys/mman.h>

#include "harness.h"
#include "support/support.h"

#define SHORT_TURNS 1000000
#define LONG_TURNS 1617283
#define MORE_INSTRUCTIONS (2 * (LONG_TURNS - SHORT_TURNS))

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

static const struct {
	const char *text;
	uint64_t ns;
	int nap_ms; /* so that the run crosses a tick */
} intervals[] = { { "100us", 100 * US, 1 }, { "1ms", MS, 2 }, { "1s", SECOND, 1100 } };

static uint64_t count_loop(const char *options, const char *column, int turns, int nap_ms)
{
	return total_of(shell("rawpmc -c $CPU --csv %s -- steps spin:%d sleep:%d spin:500000",
			      options, turns, nap_ms),
			column);
}

static int64_t growth(const char *options, const char *column, int nap_ms)
{
	return count_loop(options, column, LONG_TURNS, nap_ms) -
	       count_loop(options, column, SHORT_TURNS, nap_ms);
}

TEST_F(any, a_longer_loop_adds_exactly_its_instructions)
{
	static const char *const events[] = { "instructions:u", "branches,instructions:u" };
	char options[64];

	for (size_t i = 0; i < ARRAY_SIZE(intervals); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(events); j++) {
			int64_t seen;

			snprintf(options, sizeof(options), "-e %s -i %s", events[j],
				 intervals[i].text);
			seen = growth(options, "instructions:u", intervals[i].nap_ms);
			EXPECT_NEAR(MORE_INSTRUCTIONS, seen, tolerance(MORE_INSTRUCTIONS));
		}
	}
}

TEST_F(any, every_spelling_counts_the_same)
{
	static const char *const spellings[] = { "0x00c0:u", "r00C0:u", "cpu/event=0xc0/u",
						 "0x4100c0" };
	char options[64];

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		int64_t seen;

		snprintf(options, sizeof(options), "-e %s", spellings[i]);
		seen = growth(options, spellings[i], 1);
		EXPECT_NEAR(MORE_INSTRUCTIONS, seen, tolerance(MORE_INSTRUCTIONS));
	}
}

static uint64_t perf_count(int turns)
{
	struct result perf = shell(
		"taskset -c $CPU perf stat -x, -e instructions:u steps spin:%d 2>&1 | grep '^[0-9]'",
		turns);

	must(!perf.status);
	return strtoull(perf.out, NULL, 10);
}

TEST_F(any, perf_run_in_turn_agrees)
{
	int64_t ours, perfs;

	if (shell("command -v perf").status)
		SKIP(return, "perf is not installed");
	ours = growth("-e instructions:u -i 1ms", "instructions:u", 1);
	perfs = perf_count(LONG_TURNS) - perf_count(SHORT_TURNS);
	EXPECT_NEAR(perfs, ours, tolerance(MORE_INSTRUCTIONS));
}

TEST_F(any, the_default_command_line_gives_n_rows_on_the_grid)
{
	struct result run = shell("rawpmc -c 0,$CPU -e instructions -i 2ms -n 20 --csv");
	struct csv csv;

	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	if (!rig_present() && csv_flagged(&csv, "merged"))
		SKIP(return, "the machine was too busy to keep the interval");
	ASSERT_EQ(40, csv.nr_rows);
	for (int row = 0; row < csv.nr_rows; row++) {
		EXPECT_EQ(row % 2 ? counted_cpu() : 0, csv_number(&csv, row, "cpu"));
		EXPECT_EQ(row / 2 + 1, csv_number(&csv, row, "tick"));
		/* Lateness does not add up: each row is within its interval of the first one's grid. */
		EXPECT_NEAR(row / 2 * 2 * MS,
			    csv_number(&csv, row, "time_ns") - csv_number(&csv, 0, "time_ns"),
			    rig_present() ? MS / 2 : 2 * MS);
	}
}

/* Returns the count less what the rig added for interrupts and faults, which is in @added. */
static __attribute__((noinline)) uint64_t count_disturbed(uint64_t interval_ns, int turns,
							  uint64_t *added)
{
	volatile char *fresh =
		mmap(NULL, 16 * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct request request;
	uint64_t total;

	request_init(&request, USER_INSTRUCTIONS, interval_ns);
	request_prepare(&request);
	*added = -rig_tally(RIG_THIS_CPU, RIG_INTERRUPTS, RIG_USER) -
		 rig_tally(RIG_THIS_CPU, RIG_PAGE_FAULTS, RIG_USER);
	rawpmc_start(request.pmc);
	spin(turns);
	for (int page = 0; page < 16; page++)
		fresh[page * 4096] = 1;
	rawpmc_stop(request.pmc);
	*added += rig_tally(RIG_THIS_CPU, RIG_INTERRUPTS, RIG_USER) +
		  rig_tally(RIG_THIS_CPU, RIG_PAGE_FAULTS, RIG_USER);
	total = request_stop(&request);
	request_close(&request);
	return total - *added;
}

TEST_F(rig, overcounting_adds_exactly_the_interrupts_and_faults)
{
	uint64_t added, shorter, longer;

	move_to(counted_cpu());
	rig_set(RIG_ALL_CPUS, RIG_OVERCOUNT, 1);
	/* Once to have every function bound and paged in. */
	count_disturbed(MS, SHORT_TURNS, &added);
	for (size_t i = 0; i < ARRAY_SIZE(intervals); i++) {
		shorter = count_disturbed(intervals[i].ns, SHORT_TURNS, &added);
		longer = count_disturbed(intervals[i].ns, LONG_TURNS, &added);
		EXPECT_EQ(MORE_INSTRUCTIONS, longer - shorter);
		EXPECT_GE(added, 16 + 2 * LONG_TURNS / intervals[i].ns);
	}
}

TEST_F(rig, every_counter_gives_all_that_it_counted)
{
	struct rawpmc_pmu_info pmu = pmu_of(counted_cpu());
	uint64_t counters = pmu.general | (uint64_t)pmu.fixed << 32;
	struct request request;

	for (int bit = 0; bit < RIG_COUNTERS; bit++) {
		uint64_t before, total;

		if (!(counters >> bit & 1))
			continue;
		request_init(&request, ALL_INSTRUCTIONS, 100 * US);
		request.events[0].kind = bit < 32 ? RAWPMC_EVENT_GENERAL : RAWPMC_EVENT_FIXED;
		request.events[0].counter = bit % 32;
		request_prepare(&request);
		before = rig_counted(counted_cpu(), bit);
		ASSERT_EQ(0, rawpmc_start(request.pmc));
		usleep(1000);
		total = request_stop(&request);
		request_close(&request);
		/* Nehalem's cure runs the counters before the measurement does. */
		EXPECT_NEAR(rig_counted(counted_cpu(), bit) - before, total,
			    rig_cpu_is("nehalem") ? 50 : 0);
		EXPECT_GT(total, 0);
	}
}

/* The workload is stopped before and after, so the emulator's tally brackets just the same. */
static void rows_against_tally(struct __test_metadata *_metadata, bool lap)
{
	struct job work = job_start("exec steps cpu:$CPU stop spin:5000000 stop");
	uint64_t tally;
	struct result run;
	struct job measurer;
	struct csv csv;
	int merged;

	job_wait_stopped(work);
	measurer = job_start("exec rawpmc -c $CPU -e instructions:u -i 100us --csv %s",
			     lap ? "--ring 16" : "");
	wait_measured(counted_cpu());
	usleep(20000);
	if (lap)
		kill(measurer.pid, SIGSTOP);
	tally = -rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER);
	kill(work.pid, SIGCONT);
	job_wait_stopped(work);
	tally += rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER);
	usleep(5000);
	kill(measurer.pid, SIGCONT);
	run = job_signal(measurer, SIGINT);
	job_signal(work, SIGKILL);

	ASSERT_TOTALS_RIGHT(run);
	csv = csv_parse(run.out);
	EXPECT_GT(tally, 10000000);
	EXPECT_EQ(tally, csv_sum(&csv, "instructions:u"));
	merged = csv_flagged(&csv, "merged");
	EXPECT_STATUS(run, merged ? INCOMPLETE : 0);
	EXPECT_EQ(!merged, !!strstr(run.err, ", 0 missed"));
	EXPECT_TRUE(lap ? merged > 0 : merged <= csv.nr_rows / 100);
}

TEST_F(rig, rows_add_up_to_the_emulators_tally)
{
	rows_against_tally(_metadata, false);
}

TEST_F(rig, rows_add_up_after_the_reader_was_lapped)
{
	rows_against_tally(_metadata, true);
}

/* Returns the records that were published. */
static uint64_t count_ticks(struct __test_metadata *_metadata, uint64_t interval_ns,
			    uint64_t events)
{
	/* The fastest that the module allows for. */
	uint64_t rate = pmu_of(counted_cpu()).general_width < 48 ? 127 : 511;
	struct request request;
	uint64_t before, total;

	rig_set(counted_cpu(), RIG_TICK_RATE, rate);
	request_init(&request, RIG_TICKS_SELECT, interval_ns);
	request_prepare(&request);
	before = rig_counted(counted_cpu(), RIG_GENERAL(0));
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	sleep(events / rate / SECOND + 1);
	total = request_stop(&request);
	request_close(&request);

	EXPECT_GT(total, events);
	EXPECT_NEAR(rig_counted(counted_cpu(), RIG_GENERAL(0)) - before, total, 0);
	EXPECT_EQ(0, request.last.record.tally.foreign);
	return request.last.record.seq + 1;
}

TEST_F(rig, totals_pass_2_to_the_32)
{
	EXPECT_GT(count_ticks(_metadata, MS, 1ULL << 33), 100);
}

#define NEED_WRAP_IN_REACH(width)                                          \
	do {                                                               \
		if ((width) > 48)                                          \
			SKIP(return, "%d bits take hours to wrap", width); \
	} while (0)

TEST_F_TIMEOUT(rig, totals_pass_a_wrap_of_the_counter, 3600)
{
	int width = pmu_of(counted_cpu()).general_width;

	NEED_WRAP_IN_REACH(width);
	EXPECT_GT(count_ticks(_metadata, SECOND, 1ULL << width), 8);
}

TEST_F_TIMEOUT(rig, totals_pass_wraps_inside_one_interval, 3600)
{
	int width = pmu_of(counted_cpu()).general_width;

	NEED_WRAP_IN_REACH(width);
	EXPECT_EQ(2, count_ticks(_metadata, 3600 * SECOND, 5ULL << (width - 2)));
}

TEST_HARNESS_MAIN
