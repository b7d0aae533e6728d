// SPDX-License-Identifier: GPL-2.0
/* Do the percentiles and the 95% intervals hold what they promise? All of it is seeded. */
#include <math.h>

#include "scratch.h"

#define NR_SEEDS 400

static int compare_u64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(percentiles_are_exact_while_there_is_room)
{
	struct distribution distribution = {};
	const struct rawpmc_samples *samples;

	for (uint64_t i = 200; i; i--)
		distribution_add(&distribution, 1000 * i + 1, 1);
	samples = distribution_samples(&distribution);
	EXPECT_FALSE(samples->approximate);
	EXPECT_EQ(1001, samples->min.count);
	EXPECT_EQ(100501, samples->median.count);
	EXPECT_EQ(198001, samples->p99.count);
	EXPECT_EQ(200001, samples->max.count);
	distribution_free(&distribution);
}

TEST(percentiles_of_many_are_within_one_percent)
{
	static uint64_t values[4 * MAX_EXACT_VALUES];
	struct distribution distribution = {};

	srand48(1);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		values[i] = i ? round_count(exp2(64 * drand48())) - 1 : UINT64_MAX;
		distribution_add(&distribution, values[i], 1);
	}
	qsort(values, ARRAY_SIZE(values), sizeof(*values), compare_u64);
	EXPECT_TRUE(distribution_samples(&distribution)->approximate);
	for (unsigned int percent = 1; percent <= 100; percent++) {
		double truth = values[(ARRAY_SIZE(values) * percent + 99) / 100 - 1];

		EXPECT_TRUE(fabsl(distribution_percentile(&distribution, percent) - truth) <=
			    truth / 100);
	}
	distribution_free(&distribution);
}

TEST(few_different_values_stay_exact_however_many_and_however_large)
{
	struct distribution distribution = {};

	for (uint64_t i = 0; i < 3 * MAX_EXACT_VALUES; i++) {
		distribution_add(&distribution, UINT64_MAX - i % 3, 1);
		/* Reading it in between must not spoil it. */
		if (!(i % 10000))
			distribution_median(&distribution);
	}
	EXPECT_EQ(UINT64_MAX - 1, distribution_samples(&distribution)->median.count);
	EXPECT_FALSE(distribution.samples.approximate);
	distribution_free(&distribution);
}

/* Skewed, as run times are. */
static void draw(struct distribution *distribution, unsigned int count, double shift)
{
	while (count--)
		distribution_add(distribution, round_count(1e6 + shift - 1e4 * log(1 - drand48())),
				 1);
}

TEST(the_interval_for_a_change_of_median_covers_it)
{
	static const unsigned int sizes[] = { RAWPMC_MIN_SAMPLES, 4, 5, 10, 30, 300 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		unsigned int covered = 0, noticed = 0;

		for (unsigned int seed = 0; seed < NR_SEEDS; seed++) {
			struct distribution a = {}, b = {};
			double change, margin;

			srand48(seed);
			draw(&a, sizes[i], 0);
			draw(&b, sizes[i], 1e5);
			margin = rawpmc_median_margin(distribution_samples(&a),
						      distribution_samples(&b));
			change = (double)distribution_median(&b) - (double)distribution_median(&a);
			covered += fabs(change - 1e5) <= margin;
			noticed += change > margin;
			distribution_free(&a);
			distribution_free(&b);
		}
		ksft_print_msg("%u a side: covered %u and noticed %u of %u\n", sizes[i], covered,
			       noticed, NR_SEEDS);
		EXPECT_GE(covered, NR_SEEDS * 93 / 100);
		EXPECT_GE(noticed, NR_SEEDS * 95 / 100);
	}
}

TEST(idle_slices_do_not_vouch_for_a_busy_one)
{
	struct estimator estimator = {};
	struct estimate estimate;

	for (int i = 0; i < 100; i++)
		estimator_add(&estimator, 1, 10, 20);
	EXPECT_TRUE(estimator_result(&estimator, &estimate));
	estimator_add(&estimator, 500000, 1000000, 2000000);
	EXPECT_FALSE(estimator_result(&estimator, &estimate));
}

/* Events up to a cycle, in phases of one mean slice: 1 in 10 cycles, then 9 in 10. */
#define PHASE 100000
static uint64_t events_until(uint64_t cycle)
{
	uint64_t within = cycle % (2 * PHASE);

	return cycle / (2 * PHASE) * PHASE +
	       (within < PHASE ? within / 10 : PHASE / 10 + (within - PHASE) * 9 / 10);
}

/* Rotate as struct rawpmc_params says, with a tick inside each slice. Returns the true count. */
static uint64_t rotate(struct synth *s, unsigned int nr_rounds)
{
	static struct sink no_sink;
	uint64_t cycle = 0;

	synth_init(s, 1, MS);
	synth_rotate(s);
	s->sink = &no_sink;
	synth_session(s, 0);
	synth_start(s);
	for (unsigned int slice = 0, set = 0; slice < 2 * nr_rounds; slice++) {
		uint64_t half = PHASE / 4 + lrand48() % (PHASE / 2);

		set = slice % 2 ? !set : drand48() < 0.5;
		s->now[0].record.set = set;
		s->now[0].values[set] += events_until(cycle + half) - events_until(cycle);
		s->now[0].values[2 + set] += half;
		synth_record(s, 0, RAWPMC_RECORD_TICK, cycle += half);
		synth_slice(s, cycle + half, events_until(cycle + half) - events_until(cycle), half,
			    0);
		cycle += half;
	}
	synth_stop(s, cycle);
	return events_until(cycle);
}

TEST_F(scratch, the_interval_for_a_rotated_event_covers_it_when_phases_match_the_slices)
{
	static const unsigned int rounds[] = { MIN_SLICES, 100, 2000 };

	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++) {
		unsigned int covered = 0;
		double worst = 0, widths = 0;

		for (unsigned int seed = 0; seed < NR_SEEDS; seed++) {
			const struct rawpmc_total *total;
			uint64_t truth;

			srand48(seed);
			truth = rotate(S, rounds[i]);
			total = rawpmc_session_total(S->session,
						     rawpmc_session_find(S->session, "a"));
			ASSERT_EQ(rounds[i], total->slices);
			ASSERT_FALSE(isnan(total->estimate.real));
			covered += total->estimate_low.count <= truth &&
				   truth <= total->estimate_high.count;
			worst = fmax(worst, fabs(total->estimate.real / truth - 1));
			widths += (total->estimate_high.real - total->estimate.real) / truth;
			rawpmc_session_close(S->session);
		}
		ksft_print_msg(
			"%u slices a set: covered %u of %u, mean margin %.1f%%, worst error %.1f%%\n",
			rounds[i], covered, NR_SEEDS, 100 * widths / NR_SEEDS, 100 * worst);
		EXPECT_GE(covered, NR_SEEDS * 90 / 100);
		/* An interval that covers by being huge would be no use. */
		EXPECT_TRUE(widths / NR_SEEDS < worst);
		EXPECT_TRUE(rounds[i] < 2000 || worst < 0.03);
	}
}

TEST_HARNESS_MAIN
