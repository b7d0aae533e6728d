// SPDX-License-Identifier: MIT
/*
 * A histogram whose bins start as single values, and widen only when there are too many.
 * Keeping a sample of the values instead would fall into step with a periodic program.
 */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "totals/distribution.h"

struct bin {
	long double value; /* the mean of those in it */
	uint64_t weight;
};

/* The bits of doubles, turned so that they rise as the values do. */
static uint64_t bin_number(const struct distribution *distribution, long double exact)
{
	double value = (double)exact;
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return (signbit(value) ? ~bits : bits | BIT64(63)) >> distribution->shift;
}

static void join_bin(struct bin *bin, const struct bin *other)
{
	bin->weight += other->weight;
	if (other->value != bin->value)
		bin->value += (other->value - bin->value) * other->weight / bin->weight;
}

static int compare_bins(const void *a, const void *b)
{
	return COMPARE(((const struct bin *)a)->value, ((const struct bin *)b)->value);
}

static void sort_bins(struct distribution *distribution)
{
	if (!distribution->binned && distribution->nr_bins)
		qsort(distribution->bins, distribution->nr_bins, sizeof(struct bin), compare_bins);
}

/* Join the bins that have one number, and widen them until they are few enough. */
static void join_bins(struct distribution *distribution)
{
	for (;; distribution->shift++) {
		struct bin *last = distribution->bins, *end = last + distribution->nr_bins;

		for (const struct bin *bin = last + 1; bin < end; bin++) {
			if (bin_number(distribution, bin->value) ==
			    bin_number(distribution, last->value))
				join_bin(last, bin);
			else
				*++last = *bin;
		}
		distribution->nr_bins = last + 1 - distribution->bins;
		if (distribution->nr_bins <= MAX_BINS)
			return;
	}
}

/* The index of the first bin that is not below @number. */
static size_t find_bin(const struct distribution *distribution, uint64_t number)
{
	size_t low = 0, high = distribution->nr_bins;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (bin_number(distribution, distribution->bins[middle].value) < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int add_bin(struct distribution *distribution, const struct bin *bin)
{
	uint64_t number = bin_number(distribution, bin->value);
	size_t count = distribution->nr_bins;
	size_t at = distribution->binned ? find_bin(distribution, number) : count;

	if (at < count && bin_number(distribution, distribution->bins[at].value) == number) {
		join_bin(&distribution->bins[at], bin);
		return 0;
	}
	if (make_room(&distribution->bins, count, sizeof(*bin)))
		return -ENOMEM;
	memmove(&distribution->bins[at + 1], &distribution->bins[at], (count - at) * sizeof(*bin));
	distribution->bins[at] = *bin;
	if (++distribution->nr_bins > (distribution->binned ? MAX_BINS : MAX_EXACT_VALUES)) {
		sort_bins(distribution);
		distribution->binned = true;
		join_bins(distribution);
	}
	return 0;
}

int distribution_add(struct distribution *distribution, long double value, uint32_t weight)
{
	if (isnan(value))
		return 0;
	if (add_bin(distribution, &(struct bin){ value, weight }))
		return -ENOMEM;
	if (!distribution->samples.count || value < distribution->min)
		distribution->min = value;
	if (!distribution->samples.count || value > distribution->max)
		distribution->max = value;
	distribution->samples.count += weight;
	distribution->extra_squares += (double)weight * (weight - 1);
	return 0;
}

void distribution_free(struct distribution *distribution)
{
	free(distribution->bins);
	*distribution = (struct distribution){};
}

/* The bins are sorted. The smallest value has rank 1. */
static long double at_rank(const struct distribution *distribution, uint64_t rank)
{
	const struct bin *bin = distribution->bins;

	if (!distribution->samples.count)
		return NAN;
	for (; rank > bin->weight; bin++)
		rank -= bin->weight;
	return bin->value;
}

long double distribution_percentile(struct distribution *distribution, unsigned int percent)
{
	sort_bins(distribution);
	return at_rank(distribution, (distribution->samples.count * percent + 99) / 100);
}

long double distribution_median(struct distribution *distribution)
{
	long double low = distribution_percentile(distribution, 50);

	return low + (at_rank(distribution, distribution->samples.count / 2 + 1) - low) / 2;
}

struct rawpmc_value value_of(long double number, bool is_count)
{
	uint64_t count = number >= 0x1p64L ? UINT64_MAX : number > 0 ? (uint64_t)number : 0;

	return (struct rawpmc_value){ is_count && !isnan(number) ? (double)count : (double)number,
				      count };
}

struct rawpmc_samples *distribution_samples(struct distribution *distribution, bool of_counts)
{
	struct rawpmc_samples *samples = &distribution->samples;
	struct median_spread *spread = &distribution->spread;
	uint64_t count = samples->count;

	samples->median = value_of(distribution_median(distribution), of_counts);
	samples->p99 = value_of(at_rank(distribution, (count * 99 + 99) / 100), of_counts);
	samples->min = value_of(count ? distribution->min : NAN, of_counts);
	samples->max = value_of(count ? distribution->max : NAN, of_counts);
	samples->approximate = distribution->shift || distribution->extra_squares > 0;
	*spread = median_ranks(count, distribution->extra_squares);
	spread->width = (double)(at_rank(distribution, spread->high_rank) -
				 at_rank(distribution, spread->low_rank));
	if (distribution->shift)
		spread->rounding =
			ldexp(fabs(samples->median.real) * DBL_EPSILON, (int)distribution->shift);
	return samples;
}

double rawpmc_median_margin(const struct rawpmc_samples *a, const struct rawpmc_samples *b)
{
	return spreads_margin(outer(a, const struct distribution)->spread,
			      outer(b, const struct distribution)->spread);
}
