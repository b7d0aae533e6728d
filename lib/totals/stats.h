/* SPDX-License-Identifier: MIT */
/* The two confidence intervals that rawpmc states: of a change of median, and of an estimate. */
#ifndef RAWPMC_TOTALS_STATS_H
#define RAWPMC_TOTALS_STATS_H

#include "common/common.h"

#define MIN_SLICES 10

/* What the interval for the difference of two medians needs to know of one side. */
struct median_spread {
	double size; /* Kish's measure: so many values of equal weight would tell as much */
	uint64_t low_rank, high_rank;
	double width; /* between the values that have those ranks */
	double rounding; /* the most that a histogram has moved the median */
};

/* It leaves @width and @rounding to the caller. */
struct median_spread median_ranks(uint64_t count, double extra_squares);
/* As rawpmc_median_margin(). */
double spreads_margin(struct median_spread a, struct median_spread b);

/* An event that was counted for only some of the cycles. All zeros is an empty one. */
struct estimator {
	uint64_t slices;
	uint64_t count;
	uint64_t cycles; /* while it was counted */
	uint64_t all_cycles;
	double count_squares, cycle_squares, products;
};

struct estimate {
	uint64_t value;
	uint64_t low, high; /* the 95% interval */
};

/* A stretch of @all_cycles, in @cycles of which the event was counted @count times. */
void estimator_add(struct estimator *estimator, uint64_t count, uint64_t cycles,
		   uint64_t all_cycles);
void estimator_merge(struct estimator *sum, const struct estimator *part);
/* False with fewer than MIN_SLICES slices, or if a few of them hold nearly all cycles. */
bool estimator_result(const struct estimator *estimator, struct estimate *estimate);

#endif /* RAWPMC_TOTALS_STATS_H */
