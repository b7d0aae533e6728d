/* SPDX-License-Identifier: MIT */
/* The values that a count or a metric had over repeats, intervals or calls, in bounded memory. */
#ifndef RAWPMC_TOTALS_DISTRIBUTION_H
#define RAWPMC_TOTALS_DISTRIBUTION_H

#include "totals/stats.h"

/* Up to this many values are kept as they are, unless they have weights. */
#define MAX_EXACT_VALUES 32768
/* After that, neighbours share a bin if there are more different ones than this. */
#define MAX_BINS 8192

/* All zeros is an empty one. A key is a count, or a double's bits turned so that they rise with it. */
struct distribution {
	struct rawpmc_samples samples; /* only its count is always up to date */
	struct median_spread spread;
	double extra_squares; /* the sum of the weights' squares, less the count */
	bool of_reals;
	bool sorted;
	uint64_t min, max; /* keys */
	uint64_t *keys; /* of all values, until there are bins */
	struct bin *bins; /* a hash table, unless it is sorted */
	size_t nr_bins, nr_slots;
	unsigned int shift; /* above 0, a bin's key is a double's without so many low bits */
};

/* A count that stands for @weight of them. */
int distribution_add(struct distribution *distribution, uint64_t key, uint32_t weight);
/* The same for a distribution of metrics. NAN is not added. */
int distribution_add_real(struct distribution *distribution, double value, uint32_t weight);
void distribution_free(struct distribution *distribution);
/* By nearest rank; NAN for no values. x86's long double holds any count and any double exactly. */
long double distribution_percentile(struct distribution *distribution, unsigned int percent);
long double distribution_median(struct distribution *distribution);
/* As programs see it. The median of counts is rounded down. */
struct rawpmc_samples *distribution_samples(struct distribution *distribution);

struct rawpmc_value value_of(long double number, bool is_count);

#endif /* RAWPMC_TOTALS_DISTRIBUTION_H */
