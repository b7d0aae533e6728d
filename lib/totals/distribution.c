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

#define SIGN BIT64(63)
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL
#define FIRST_SLOTS 16

struct bin {
	uint64_t key;
	uint64_t weight; /* 0 in an empty slot */
};

static uint64_t key_of(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits & SIGN ? ~bits : bits | SIGN;
}

static double real_of(uint64_t key)
{
	uint64_t bits = key & SIGN ? key & ~SIGN : ~key;
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static uint64_t bin_key(const struct distribution *distribution, uint64_t key)
{
	if (!distribution->shift)
		return key;
	return (distribution->of_reals ? key : key_of((double)key)) >> distribution->shift;
}

static inline void add_to_bin(struct distribution *distribution, uint64_t key, uint64_t weight)
{
	size_t mask = distribution->nr_slots - 1;
	size_t slot = (key ^ key >> 32) * GOLDEN_RATIO >> 40 & mask;

	while (distribution->bins[slot].weight && distribution->bins[slot].key != key)
		slot = (slot + 1) & mask;
	distribution->nr_bins += !distribution->bins[slot].weight;
	distribution->bins[slot].key = key;
	distribution->bins[slot].weight += weight;
}

/* As doubles, counts end in many zeros. Leaving out only those would join no bins. */
static unsigned int first_shift(const struct distribution *distribution)
{
	uint64_t bits = SIGN >> 16;

	for (size_t i = 0; !distribution->of_reals && i < distribution->nr_slots; i++)
		bits |= key_of((double)distribution->bins[i].key);
	return distribution->of_reals ? 1 : __builtin_ctzll(bits) + 1;
}

/* Make a new table, with room for one more. If the bins are too many, they widen. */
static COLD int rehash(struct distribution *distribution)
{
	struct bin *old = distribution->bins, *end = old ? old + distribution->nr_slots : NULL;
	bool widens = distribution->nr_bins > MAX_BINS, was_exact = !distribution->shift;
	size_t nr_slots = FIRST_SLOTS;
	struct bin *bins;

	while (nr_slots <= 2 * distribution->nr_bins && nr_slots < (size_t)2 * MAX_BINS)
		nr_slots *= 2;
	bins = calloc(nr_slots, sizeof(*bins));
	if (!bins)
		return out_of_memory();
	distribution->shift += widens && was_exact ? first_shift(distribution) : widens;
	distribution->bins = bins;
	distribution->nr_slots = nr_slots;
	distribution->nr_bins = 0;
	distribution->sorted = false;
	for (const struct bin *bin = old; bin != end; bin++)
		if (bin->weight)
			add_to_bin(distribution,
				   was_exact ? bin_key(distribution, bin->key) : bin->key >> widens,
				   bin->weight);
	free(old);
	return 0;
}

static inline int add_binned(struct distribution *distribution, uint64_t key, uint32_t weight)
{
	while (distribution->sorted || 2 * distribution->nr_bins > distribution->nr_slots)
		if (rehash(distribution))
			return -ENOMEM;
	add_to_bin(distribution, bin_key(distribution, key), weight);
	return 0;
}

/* Until there are bins. */
static COLD int add_early(struct distribution *distribution, uint64_t key, uint32_t weight)
{
	uint64_t count = distribution->samples.count;
	int err;

	distribution->sorted = false;
	if (weight == 1 && count < MAX_EXACT_VALUES) {
		err = make_room(&distribution->keys, count, sizeof(key));
		if (!err)
			distribution->keys[count] = key;
		return err;
	}
	err = rehash(distribution);
	for (size_t i = 0; !err && i < count; i++)
		err = add_binned(distribution, distribution->keys[i], 1);
	if (err) {
		distribution_free(distribution);
		return err;
	}
	free(distribution->keys);
	distribution->keys = NULL;
	return add_binned(distribution, key, weight);
}

int distribution_add(struct distribution *distribution, uint64_t key, uint32_t weight)
{
	if (distribution->bins ? add_binned(distribution, key, weight) :
				 add_early(distribution, key, weight))
		return -ENOMEM;
	if (!distribution->samples.count || key < distribution->min)
		distribution->min = key;
	if (key > distribution->max)
		distribution->max = key;
	distribution->samples.count += weight;
	if (weight > 1)
		distribution->extra_squares += (double)weight * (weight - 1);
	return 0;
}

int distribution_add_real(struct distribution *distribution, double value, uint32_t weight)
{
	distribution->of_reals = true;
	return isnan(value) ? 0 : distribution_add(distribution, key_of(value), weight);
}

void distribution_free(struct distribution *distribution)
{
	free(distribution->keys);
	free(distribution->bins);
	*distribution = (struct distribution){};
}

/* A bin starts with its key. */
static int compare_keys(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static long double number_of(const struct distribution *distribution, uint64_t key)
{
	if (!distribution->samples.count)
		return NAN;
	return distribution->of_reals ? real_of(key) : (long double)key;
}

/* The smallest value has rank 1. A wide bin stands for its middle. */
static long double at_rank(struct distribution *distribution, uint64_t rank)
{
	unsigned int shift = distribution->shift;
	struct bin *bin = distribution->bins;
	double value;

	if (!distribution->samples.count)
		return NAN;
	if (!distribution->sorted && bin)
		qsort(bin, distribution->nr_slots, sizeof(*bin), compare_keys);
	else if (!distribution->sorted)
		qsort(distribution->keys, distribution->samples.count, sizeof(rank), compare_keys);
	distribution->sorted = true;
	rank = rank ?: 1;
	if (!bin)
		return number_of(distribution, distribution->keys[rank - 1]);
	for (; rank > bin->weight; bin++)
		rank -= bin->weight;
	if (!shift)
		return number_of(distribution, bin->key);
	value = real_of(bin->key << shift | BIT64(shift - 1));
	return fminl(fmaxl(value, number_of(distribution, distribution->min)),
		     number_of(distribution, distribution->max));
}

long double distribution_percentile(struct distribution *distribution, unsigned int percent)
{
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

struct rawpmc_samples *distribution_samples(struct distribution *distribution)
{
	bool of_counts = !distribution->of_reals;
	struct rawpmc_samples *samples = &distribution->samples;
	struct median_spread *spread = &distribution->spread;
	uint64_t count = samples->count;

	samples->median = value_of(distribution_median(distribution), of_counts);
	samples->p99 = value_of(at_rank(distribution, (count * 99 + 99) / 100), of_counts);
	samples->min = value_of(number_of(distribution, distribution->min), of_counts);
	samples->max = value_of(number_of(distribution, distribution->max), of_counts);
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
