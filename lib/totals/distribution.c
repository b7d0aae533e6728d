// SPDX-License-Identifier: GPL-2.0
/*
 * A histogram whose bins start as single values, and widen only when there are too many.
 * Keeping a sample of the values instead would fall into step with a periodic program.
 */
#include <float.h>
#include <math.h>

#include "output/stats.h"
#include "output/values.h"
#include "util/collect.h"

struct value_bin {
	double value; /* the mean of those in it */
	uint64_t weight;
};

/* The bits of doubles, turned so that they rise as the values do. */
static uint64_t bin_number(const struct metric_values *values, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return (signbit(value) ? ~bits : bits | BIT64(63)) >> values->shift;
}

static void join_bin(struct value_bin *bin, struct value_bin other)
{
	bin->weight += other.weight;
	if (other.value != bin->value)
		bin->value +=
			(other.value - bin->value) * ((double)other.weight / (double)bin->weight);
}

static void widen_bins(struct metric_values *values)
{
	struct value_bin *last = values->bins;

	values->shift++;
	for (size_t i = 1; i < values->nr_bins; i++) {
		if (bin_number(values, values->bins[i].value) == bin_number(values, last->value))
			join_bin(last, values->bins[i]);
		else
			*++last = values->bins[i];
	}
	values->nr_bins = last + 1 - values->bins;
}

/* The index of the first bin that is not below @number. */
static size_t find_bin(const struct metric_values *values, uint64_t number)
{
	size_t low = 0, high = values->nr_bins;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (bin_number(values, values->bins[middle].value) < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_bin(struct metric_values *values, struct value_bin bin)
{
	uint64_t number = bin_number(values, bin.value);
	size_t at = find_bin(values, number);

	if (at < values->nr_bins && bin_number(values, values->bins[at].value) == number) {
		join_bin(&values->bins[at], bin);
		return;
	}
	values->bins = grow(values->bins, values->nr_bins, sizeof(bin));
	memmove(&values->bins[at + 1], &values->bins[at], (values->nr_bins++ - at) * sizeof(bin));
	values->bins[at] = bin;
	while (values->nr_bins > MAX_VALUE_BINS)
		widen_bins(values);
}

void values_add(struct metric_values *values, double value, uint32_t weight)
{
	if (isnan(value))
		return;
	values->min = values->count ? fmin(values->min, value) : value;
	values->max = values->count ? fmax(values->max, value) : value;
	values->count += weight;
	values->extra_squares += (double)weight * (weight - 1);
	add_bin(values, (struct value_bin){ value, weight });
}

void values_free(struct metric_values *values)
{
	free(values->bins);
	*values = (struct metric_values){};
}

/* The smallest value has rank 1. */
static double at_rank(const struct metric_values *values, uint64_t rank)
{
	const struct value_bin *bin = values->bins;

	for (; rank > bin->weight; bin++)
		rank -= bin->weight;
	return bin->value;
}

double values_median(const struct metric_values *values)
{
	if (!values || !values->count)
		return NAN;
	return at_rank(values, (values->count + 1) / 2) / 2 +
	       at_rank(values, values->count / 2 + 1) / 2;
}

static struct median_spread spread_of(const struct metric_values *values)
{
	struct median_spread spread = median_ranks(values->count, values->extra_squares);

	if (!values->count)
		return spread;
	spread.width = at_rank(values, spread.high_rank) - at_rank(values, spread.low_rank);
	if (values->shift)
		spread.rounding =
			ldexp(fabs(values_median(values)) * DBL_EPSILON, (int)values->shift);
	return spread;
}

bool values_margin(const struct metric_values *a, const struct metric_values *b, double *margin)
{
	return spreads_margin(spread_of(a), spread_of(b), margin);
}
