/* SPDX-License-Identifier: GPL-2.0 */
/* Percentiles in bounded memory, and the two confidence intervals that rawpmc states. */
#ifndef CLI_OUTPUT_STATS_H
#define CLI_OUTPUT_STATS_H

#include <stdbool.h>
#include <stdint.h>

/* Up to this many values are kept; after that, percentiles are within 1%. */
#define MAX_EXACT_VALUES 32768
#define MIN_SLICES 10
#define MIN_SAMPLES 3

/* The distribution of some counts. All zeros is an empty one. */
struct distribution {
	uint64_t count;
	uint64_t min;
	uint64_t max;
	uint64_t *slots; /* the values, or a histogram */
	bool is_histogram;
	bool sorted;
	double extra_squares; /* the sum of the weights' squares, less @count */
};

void distribution_add(struct distribution *distribution, uint64_t value);
/* A sample that stands for @weight values. With any above 1, percentiles are within 1%. */
void distribution_add_sample(struct distribution *distribution, uint64_t value, uint32_t weight);
void distribution_free(struct distribution *distribution);
bool distribution_is_exact(const struct distribution *distribution);
/* These need at least one value. A percentile is a value that occurred, by nearest rank. */
uint64_t distribution_percentile(struct distribution *distribution, unsigned int percent);
uint64_t distribution_median(struct distribution *distribution);

/*
 * Half the width of the 95% interval for the difference of two medians. False
 * with fewer than MIN_SAMPLES values on either side.
 */
bool median_margin(struct distribution *a, struct distribution *b, double *margin);

/* What that interval needs to know of one side, whatever kind of values it has. */
struct median_spread {
	double size; /* Kish's measure: so many values of equal weight would tell as much */
	uint64_t low_rank, high_rank;
	double width; /* between the values that have those ranks */
	double rounding; /* the most that a histogram has moved the median */
};

/* It leaves @width and @rounding to the caller. */
struct median_spread median_ranks(uint64_t count, double extra_squares);
bool spreads_margin(struct median_spread a, struct median_spread b, double *margin);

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

/* The nearest count; it saturates. */
uint64_t round_count(double value);

#endif /* CLI_OUTPUT_STATS_H */
