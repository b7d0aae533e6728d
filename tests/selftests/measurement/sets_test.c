// SPDX-License-Identifier: GPL-2.0
/* More events than counters: passes and rotation. */
#include "harness.h"
#include "support/support.h"

#define STEADY "steps steady:4000000"

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

#define MAX_EVENTS 24
#define NR_REAL_EVENTS 3

/* Each takes a general counter. After the real ones, only their number matters. */
static char events[MAX_EVENTS][16] = { "branches:u", "r00c0:u", "branch-misses:u" };

/* Enough to fill two sets, so that none can stay on its counter. */
static size_t overfull(void)
{
	size_t count = 2 * __builtin_popcount(pmu_of(0).general);

	return count < 6 ? 6 : count;
}

/* ",a,b,c" */
static char *first_events(size_t count)
{
	static char list[sizeof(events)];

	*list = '\0';
	for (size_t i = 0; i < count; i++) {
		if (i >= NR_REAL_EVENTS)
			snprintf(events[i], sizeof(events[i]), "r%02x0000c0:u", (unsigned char)i);
		strcat(strcat(list, ","), events[i]);
	}
	return list;
}

/* The number after @name on its line of the closing summary. */
static uint64_t summary_total(const char *summary, const char *name)
{
	const char *at = summary;
	uint64_t total = 0;

	/* The table indents it by two spaces; a note about an erratum does not. */
	while ((at = strstr(at + 2, name)) && (strncmp(at - 2, "  ", 2) || at[strlen(name)] != ' '))
		;
	must(at);
	for (at += strlen(name) + strspn(at + strlen(name), " "); *at > ' '; at++)
		if (*at != ',')
			total = total * 10 + (*at - '0');
	return total;
}

TEST_F(any, passes_give_the_same_instructions_however_many_events)
{
	uint64_t alone = 0;

	for (size_t count = 0; count <= overfull(); count++) {
		struct result run =
			shell("rawpmc --passes -e instructions:u%s -- steps spin:1000000 2>&1",
			      first_events(count));
		uint64_t total;

		ASSERT_EQ(0, run.status) TH_LOG("%s", run.out);
		total = summary_total(run.out, "instructions:u");
		alone = alone ?: total;
		EXPECT_NEAR(alone, total, tolerance(alone));
		if (count >= 2)
			EXPECT_NEAR(alone, summary_total(run.out, "r00c0:u"), tolerance(alone));
	}
	EXPECT_GT(alone, 2000000);
}

static void expect_estimates(struct __test_metadata *_metadata, const char *rotation)
{
	const char *list = first_events(overfull()) + 1;
	struct result exact = shell("rawpmc --passes -e %s -- " STEADY " 2>&1", list);
	struct result turns = shell("rawpmc %s --seed 1 -e %s -- " STEADY, rotation, list);

	ASSERT_EQ(0, exact.status) TH_LOG("%s", exact.out);
	ASSERT_TOTALS_RIGHT(turns);
	EXPECT_CONTAINS(turns.err, "(estimate)");
	for (size_t i = 0; i < NR_REAL_EVENTS; i++) {
		uint64_t truth = summary_total(exact.out, events[i]);
		uint64_t estimate = summary_total(turns.err, events[i]);

		TH_LOG("%s is off by %.3f%%", events[i],
		       100.0 * ((double)estimate - truth) / truth);
		EXPECT_NEAR(truth, estimate, truth / 100);
	}
}

TEST_F(rig, estimates_are_within_one_percent_on_a_steady_workload)
{
	expect_estimates(_metadata, "--rotate 100us");
}

TEST_F(rig, rotation_by_overflow_estimates_too_or_is_refused)
{
	struct result run;

	if (pmu_of(counted_cpu()).kind != RAWPMC_PMU_P6) {
		expect_estimates(_metadata, "--rotate 100000:instructions:u");
		return;
	}
	/* The trigger and the cycles take both counters. */
	run = shell("rawpmc --rotate 100000:instructions -e %s -- true", first_events(3) + 1);
	EXPECT_STATUS(run, 2);
}

static struct csv rotate_idle(int seed)
{
	struct result run = shell("rawpmc -c $CPU --rotate 1ms --seed %d -d 60ms --csv -e %s", seed,
				  first_events(overfull()) + 1);

	must(!run.status);
	return csv_parse(run.out);
}

TEST_F(rig, slices_are_random_and_repeat_with_the_seed)
{
	struct csv a = rotate_idle(1), b = rotate_idle(1), other = rotate_idle(2);
	uint64_t shortest = UINT64_MAX, longest = 0;
	int differences = 0;

	for (int row = 0; row < 40; row++) {
		uint64_t elapsed = csv_number(&a, row, "elapsed_ns");
		int counted = 0;

		EXPECT_EQ(csv_number(&a, row, "set"), csv_number(&b, row, "set"));
		EXPECT_NEAR(elapsed, csv_number(&b, row, "elapsed_ns"), 100 * US);
		differences += csv_number(&a, row, "set") != csv_number(&other, row, "set");
		shortest = elapsed < shortest ? elapsed : shortest;
		longest = elapsed > longest ? elapsed : longest;
		for (size_t i = 0; i < overfull(); i++)
			counted += !!*csv_cell(&a, row, events[i]);
		EXPECT_TRUE(counted > 0 && counted < (int)overfull());
	}
	EXPECT_GT(differences, 4);
	EXPECT_TRUE(shortest >= 500 * US && shortest < 700 * US);
	EXPECT_TRUE(longest > 1300 * US && longest < 1600 * US);
}

TEST_F(rig, an_event_in_every_set_loses_nothing)
{
	struct request request;
	uint64_t before[2];

	request_init(&request, ALL_INSTRUCTIONS, 0);
	request.events[0].sets = 7;
	for (int set = 0; set < 3; set++)
		request_add(&request, RAWPMC_EVENT_GENERAL, 1,
			    set ? ALL_INSTRUCTIONS : ALL_INSTRUCTIONS + 4)
			->sets = 1 << set;
	request.config.params.nr_sets = 3;
	request.config.params.slice_ns = RAWPMC_MIN_SLICE_NS;
	request_prepare(&request);
	for (int i = 0; i < 2; i++)
		before[i] = rig_counted(counted_cpu(), RIG_GENERAL(i));
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	usleep(20000);
	request_stop(&request);

	EXPECT_GT(request.last.record.seq, 150);
	EXPECT_EQ(rig_counted(counted_cpu(), RIG_GENERAL(0)) - before[0], request.last.values[0]);
	EXPECT_EQ(rig_counted(counted_cpu(), RIG_GENERAL(1)) - before[1],
		  request.last.values[1] + request.last.values[2] + request.last.values[3]);
	request_close(&request);
}

TEST_F(rig, rotation_works_with_regions_and_recordings)
{
	struct result run = shell(
		"rm -f /tmp/turns*; rawpmc record -o /tmp/turns --rotate 100us -e %s -- steps region:20000000",
		first_events(overfull()) + 1);
	struct result report = shell("rawpmc report /tmp/turns --regions");

	ASSERT_TOTALS_RIGHT(run);
	ASSERT_TOTALS_RIGHT(report);
	EXPECT_CONTAINS(report.out, "estimate");
	EXPECT_NEAR(20000000, summary_total(run.err, "branches:u"), 400000);
}

TEST_HARNESS_MAIN
