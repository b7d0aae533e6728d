/* SPDX-License-Identifier: GPL-2.0 */
/* The values that a metric had over repeats, intervals or calls, in bounded memory. */
#ifndef CLI_OUTPUT_VALUES_H
#define CLI_OUTPUT_VALUES_H

#include "util/util.h"

/* With more different values than this, neighbours share a bin. None is left out. */
#define MAX_VALUE_BINS 4096

/* All zeros is an empty one. */
struct metric_values {
	uint64_t count;
	double extra_squares; /* the sum of the weights' squares, less @count */
	double min;
	double max;
	unsigned int shift; /* the values of a bin differ only in so many low bits */
	size_t nr_bins;
	struct value_bin *bins; /* in rising order */
};

/* A sample that stands for @weight values. NAN is not added. */
void values_add(struct metric_values *values, double value, uint32_t weight);
void values_free(struct metric_values *values);
/* NAN if @values is empty or NULL. */
double values_median(const struct metric_values *values);
/* As median_margin(). */
bool values_margin(const struct metric_values *a, const struct metric_values *b, double *margin);

#endif /* CLI_OUTPUT_VALUES_H */
