/* SPDX-License-Identifier: MIT */
/* Metrics, compiled for the columns of one measurement, and their values. */
#ifndef RAWPMC_METRICS_H
#define RAWPMC_METRICS_H

#include "events/run.h"
#include "metrics/program.h"

#define MAX_METRICS RAWPMC_MAX_METRICS
#define NO_NODE (-1)
#define NO_PARENT (-1)

struct metric {
	char name[RAWPMC_NAME_SIZE];
	char unit[24]; /* may be empty; a percentage's starts with '%' */
	uint64_t needs; /* the columns that its value is made of */
	bool timed; /* and whether the time that has passed is part of it */
	bool estimate; /* the uncore multiplexes one of its counts, with an unknown error */
	int value; /* a node of the program */
	int threshold; /* a node that says whether the value is worth a look, or NO_NODE */
	bool preset; /* its range is known, so a fixed number of decimals suits it */
	uint8_t level; /* in the top-down tree, or 0 if it is not in it */
	bool goes_deeper; /* it has children that are not counted */
	int parent; /* an earlier metric of the tree, or NO_PARENT */
};

/* It holds no pointer, so it can be copied. All zeros is an empty one. */
struct metrics {
	unsigned int count;
	/*
	 * The last so many columns and metrics are there only because there was room. Rows
	 * put them at their end, so that the others are always in the same place.
	 */
	unsigned int nr_extra_columns;
	unsigned int nr_extra_metrics;
	struct metric list[MAX_METRICS];
	struct program program;
};

/* Append a metric whose value is the node @value, which may be a negative errno. */
int metrics_append(struct metrics *metrics, const char *name, const char *unit, int value);

/*
 * All the metrics of one row. Bit n of @measured says that @counts[n] is not empty.
 * A metric that lacks a count, or would divide by zero, gets NAN.
 */
void metrics_evaluate(const struct metrics *metrics, const uint64_t *counts, uint64_t measured,
		      uint64_t elapsed_ns, double values[MAX_METRICS]);

/* Columns that were counted at the same times, and the share by which they may all be off. */
struct uncertainty {
	uint64_t columns;
	double share;
};

/* Counts that may come from several passes, or be estimates. */
struct metric_input {
	double counts[MAX_COLUMNS]; /* NAN where there is none */
	double seconds;
	unsigned int nr_uncertainties;
	struct uncertainty uncertainties[2 * MAX_COLUMNS];
};

enum threshold {
	THRESHOLD_UNKNOWN, /* there is no threshold, or its events were not counted */
	BELOW_THRESHOLD,
	ABOVE_THRESHOLD,
};

struct metric_result {
	double value; /* or NAN */
	double error; /* the most that the uncertainties add or take away */
	enum threshold threshold;
};

struct metric_result metric_result(const struct metrics *metrics, unsigned int index,
				   const struct metric_input *input);

#endif /* RAWPMC_METRICS_H */
