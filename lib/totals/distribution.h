/* SPDX-License-Identifier: MIT */
/* The values that a count or a metric had over repeats, intervals or calls, in bounded memory. */
#ifndef RAWPMC_TOTALS_DISTRIBUTION_H
#define RAWPMC_TOTALS_DISTRIBUTION_H

#include "totals/stats.h"

/* Up to this many values are kept as they are. */
#define MAX_EXACT_VALUES 32768
/* After that, neighbours share a bin if there are more different ones than this. */
#define MAX_BINS 8192

/* All zeros is an empty one. x86's long double holds any count and any metric exactly. */
struct distribution {
	struct rawpmc_samples samples; /* only its count is always up to date */
	struct median_spread spread;
	double extra_squares; /* the sum of the weights' squares, less the count */
	long double min, max;
	bool binned;
	unsigned int shift; /* the values of a bin differ only in so many low bits */
	size_t nr_bins;
	struct bin *bins;
};

/* A sample that stands for @weight values. NAN is not added. */
int distribution_add(struct distribution *distribution, long double value, uint32_t weight);
void distribution_free(struct distribution *distribution);
/* By nearest rank; NAN if there are no values. */
long double distribution_percentile(struct distribution *distribution, unsigned int percent);
long double distribution_median(struct distribution *distribution);
/* As programs see it. The median of counts is rounded down. */
struct rawpmc_samples *distribution_samples(struct distribution *distribution, bool of_counts);

struct rawpmc_value value_of(long double number, bool is_count);

#endif /* RAWPMC_TOTALS_DISTRIBUTION_H */
