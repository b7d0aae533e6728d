// SPDX-License-Identifier: MIT
#include <math.h>

#include "rows/sum.h"
#include "totals/stats.h"

#define NORMAL_975 1.959964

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

double spreads_margin(struct median_spread a, struct median_spread b)
{
	double fewer = fmin(a.size, b.size);

	if (fewer < RAWPMC_MIN_SAMPLES)
		return NAN;
	return student_975(2 * fewer - 2) * sqrt(median_variance(a) + median_variance(b)) +
	       a.rounding + b.rounding;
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
	double slices, rate, scale, residuals, margin, value;

	if (estimator->slices < MIN_SLICES || !estimator->cycles || !estimator->all_cycles)
		return false;
	/* Weighed by cycles, or the slices of idle CPUs would vouch for a busy one's few. */
	slices = pow((double)estimator->cycles, 2) / estimator->cycle_squares;
	if (slices < MIN_SLICES / 2.0)
		return false;
	rate = count / (double)estimator->cycles;
	scale = scale_count(1, estimator->cycles, estimator->all_cycles);
	value = scale_count(estimator->count, estimator->cycles, estimator->all_cycles);
	residuals = estimator->count_squares - 2 * rate * estimator->products +
		    rate * rate * estimator->cycle_squares;
	margin = student_975(slices - 1) * scale * sqrt(fmax(residuals * slices / (slices - 1), 0));

	estimate->value = round_count(value);
	estimate->low = round_count(fmax(value - margin, count));
	estimate->high = round_count(value + margin);
	return true;
}
