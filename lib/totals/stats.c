// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "util/collect.h"
#include "output/stats.h"

/* 64 buckets for each power of two: a bucket's middle is within 1/128 of all it holds. */
#define FINE_BITS 6
#define FINE (1U << FINE_BITS)
#define NR_BUCKETS ((size_t)(64 - FINE_BITS + 1) * FINE)
#define BUCKET_ERROR (0.5 / FINE)

#define NORMAL_975 1.959964

static unsigned int bucket_of(uint64_t value)
{
	unsigned int shift = 63 - FINE_BITS - __builtin_clzll(value | FINE);

	return shift * FINE + (unsigned int)(value >> shift);
}

static uint64_t bucket_middle(unsigned int bucket)
{
	unsigned int shift = bucket < FINE ? 0 : bucket / FINE - 1;

	return ((uint64_t)(bucket - shift * FINE) << shift) + ((1ULL << shift) >> 1);
}

/* After the buckets' counts come their values: the middle, unless all in a bucket are equal. */
static void add_to_histogram(uint64_t *buckets, uint64_t value, uint32_t weight)
{
	unsigned int bucket = bucket_of(value);
	uint64_t *typical = &buckets[NR_BUCKETS + bucket];

	*typical = !buckets[bucket] || *typical == value ? value : bucket_middle(bucket);
	buckets[bucket] += weight;
}

static void become_histogram(struct distribution *distribution)
{
	uint64_t *buckets = xcalloc(2 * NR_BUCKETS, sizeof(*buckets));

	for (size_t i = 0; i < distribution->count; i++)
		add_to_histogram(buckets, distribution->slots[i], 1);
	free(distribution->slots);
	distribution->slots = buckets;
	distribution->is_histogram = true;
}

inline void distribution_add_sample(struct distribution *distribution, uint64_t value,
				    uint32_t weight)
{
	uint64_t count = distribution->count;

	if (!distribution->is_histogram && (count == MAX_EXACT_VALUES || weight > 1))
		become_histogram(distribution);
	distribution->count += weight;
	if (weight > 1)
		distribution->extra_squares += (double)weight * (weight - 1);
	if (!count || value < distribution->min)
		distribution->min = value;
	if (value > distribution->max)
		distribution->max = value;
	if (distribution->is_histogram) {
		add_to_histogram(distribution->slots, value, weight);
		return;
	}
	distribution->slots = grow(distribution->slots, count, sizeof(value));
	distribution->slots[count] = value;
	distribution->sorted = false;
}

void distribution_add(struct distribution *distribution, uint64_t value)
{
	distribution_add_sample(distribution, value, 1);
}

void distribution_free(struct distribution *distribution)
{
	free(distribution->slots);
	*distribution = (struct distribution){};
}

bool distribution_is_exact(const struct distribution *distribution)
{
	return !distribution->is_histogram;
}

/* The smallest value has rank 1. */
static uint64_t at_rank(struct distribution *distribution, uint64_t rank)
{
	unsigned int bucket = 0;
	uint64_t value;

	if (distribution_is_exact(distribution)) {
		if (!distribution->sorted)
			qsort(distribution->slots, distribution->count, sizeof(value), compare_u64);
		distribution->sorted = true;
		return distribution->slots[rank - 1];
	}
	for (; rank > distribution->slots[bucket]; bucket++)
		rank -= distribution->slots[bucket];
	value = distribution->slots[NR_BUCKETS + bucket];
	if (value < distribution->min)
		return distribution->min;
	return value < distribution->max ? value : distribution->max;
}

uint64_t distribution_percentile(struct distribution *distribution, unsigned int percent)
{
	return at_rank(distribution, (distribution->count * percent + 99) / 100);
}

uint64_t distribution_median(struct distribution *distribution)
{
	uint64_t low = at_rank(distribution, (distribution->count + 1) / 2);

	return low + (at_rank(distribution, distribution->count / 2 + 1) - low) / 2;
}

/* Student's t at 97.5%, by its series in 1/freedom: within 1% from 4 degrees on. */
static double student_975(double freedom)
{
	const double z = NORMAL_975, square = z * z;

	return z + z * (square + 1) / (4 * freedom) +
	       z * ((5 * square + 16) * square + 3) / (96 * freedom * freedom) +
	       z * (((3 * square + 19) * square + 17) * square - 15) / (384 * pow(freedom, 3));
}

/* The z that a standard normal variable exceeds with probability @tail. */
static double normal_quantile(double tail)
{
	double low = 0, high = 8;

	while (high - low > 1e-6) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) / 2 > tail)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/* The chance of fewer than @heads in @tosses of a coin; far smaller terms are left out. */
static double binomial_tail(uint64_t heads, uint64_t tosses)
{
	double n = (double)tosses, sum = 0, term = 1;

	while (heads-- && term > 1e-12) {
		double k = (double)heads;

		term = exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * M_LN2);
		sum += term;
	}
	return sum;
}

/* Of so many values of equal weight, the lower of the two that enclose the median. */
static uint64_t enclosing_rank(double size)
{
	return round_count(fmax((size + 1) / 2 - sqrt(size), 1));
}

struct median_spread median_ranks(uint64_t count, double extra_squares)
{
	struct median_spread spread = {};
	double total = (double)count;

	if (!count)
		return spread;
	spread.size = round(total * (total / (total + extra_squares)));
	spread.low_rank =
		round_count((double)(enclosing_rank(spread.size) - 1) * (total / spread.size)) + 1;
	spread.high_rank = count + 1 - spread.low_rank;
	return spread;
}

/*
 * Price and Bonett's estimate: two order statistics enclose the true median with
 * a known probability, whatever the distribution, and that gives its standard error.
 */
static double median_variance(struct median_spread spread)
{
	double tail = binomial_tail(enclosing_rank(spread.size), round_count(spread.size));

	return pow(spread.width / (2 * normal_quantile(tail)), 2);
}

bool spreads_margin(struct median_spread a, struct median_spread b, double *margin)
{
	double fewer = fmin(a.size, b.size);

	if (fewer < MIN_SAMPLES)
		return false;
	*margin = student_975(2 * fewer - 2) * sqrt(median_variance(a) + median_variance(b));
	*margin += a.rounding + b.rounding;
	return true;
}

static struct median_spread spread_of(struct distribution *distribution)
{
	struct median_spread spread =
		median_ranks(distribution->count, distribution->extra_squares);

	if (!distribution->count)
		return spread;
	spread.width = (double)(at_rank(distribution, spread.high_rank) -
				at_rank(distribution, spread.low_rank));
	if (!distribution_is_exact(distribution) && distribution->min != distribution->max)
		spread.rounding = BUCKET_ERROR * (double)distribution_median(distribution);
	return spread;
}

bool median_margin(struct distribution *a, struct distribution *b, double *margin)
{
	return spreads_margin(spread_of(a), spread_of(b), margin);
}

void estimator_add(struct estimator *estimator, uint64_t count, uint64_t cycles,
		   uint64_t all_cycles)
{
	const struct estimator slice = {
		.slices = cycles > 0,
		.count = count,
		.cycles = cycles,
		.all_cycles = all_cycles,
		.count_squares = (double)count * (double)count,
		.cycle_squares = (double)cycles * (double)cycles,
		.products = (double)count * (double)cycles,
	};

	estimator_merge(estimator, &slice);
}

void estimator_merge(struct estimator *sum, const struct estimator *part)
{
	sum->slices += part->slices;
	sum->count += part->count;
	sum->cycles += part->cycles;
	sum->all_cycles += part->all_cycles;
	sum->count_squares += part->count_squares;
	sum->cycle_squares += part->cycle_squares;
	sum->products += part->products;
}

/*
 * The ratio estimator of survey sampling, with slices as the sample. The error
 * comes from how far the slices stray from one common rate. The usual discount for
 * the share that was seen is left out: a set gets one slice of each round, and where
 * phases are a slice long, the slices of a round differ more than random ones would.
 */
bool estimator_result(const struct estimator *estimator, struct estimate *estimate)
{
	double count = (double)estimator->count;
	double slices, rate, scale, residuals, margin;

	if (estimator->slices < MIN_SLICES || !estimator->cycles || !estimator->all_cycles)
		return false;
	/* Weighed by cycles, or the slices of idle CPUs would vouch for a busy one's few. */
	slices = pow((double)estimator->cycles, 2) / estimator->cycle_squares;
	if (slices < MIN_SLICES / 2.0)
		return false;
	rate = count / (double)estimator->cycles;
	scale = (double)estimator->all_cycles / (double)estimator->cycles;
	residuals = estimator->count_squares - 2 * rate * estimator->products +
		    rate * rate * estimator->cycle_squares;
	margin = student_975(slices - 1) * scale * sqrt(fmax(residuals * slices / (slices - 1), 0));

	estimate->value = round_count(count * scale);
	estimate->low = round_count(fmax(count * scale - margin, count));
	estimate->high = round_count(count * scale + margin);
	return true;
}

uint64_t round_count(double value)
{
	if (!(value > 0))
		return 0;
	return value < 0x1p64 ? (uint64_t)round(value) : UINT64_MAX;
}
