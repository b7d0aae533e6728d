/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of all CPUs for one interval, added up into one. */
#ifndef CLI_OUTPUT_SUM_H
#define CLI_OUTPUT_SUM_H

#include "session/row.h"

/* One scope's share of a sum. */
struct sum_part {
	struct cells cells;
	uint64_t elapsed_ns;
	uint64_t running_ns[MAX_COLUMNS];
};

struct row_sum {
	/* It gets each sum when that is complete, and returns a status. */
	int (*done)(void *context, const struct row_sum *sum);
	void *context;

	struct row row;
	uint64_t enabled_ns[MAX_COLUMNS]; /* over all CPUs */
	uint64_t running_ns[MAX_COLUMNS];
	struct sum_part *parts; /* one for each scope, if the caller sets it after the start */

	const struct row_builder *rows;
	const struct metrics *metrics;
	struct layout layout;
	struct task_table tasks; /* empty after a flush */
	unsigned int nr_rows;
	unsigned int nr_ended; /* CPUs that have reached the tick */
	uint64_t previous_ns; /* when the sum before ended, or 0 */
};

/* Add the tasks of a row that has some. */
void add_tasks(struct task_table *sum, const struct row *row);

/* For each run, with @done and @context set. */
void row_sum_start(struct row_sum *sum, const struct row_builder *rows,
		   const struct metrics *metrics);
int row_sum_add(struct row_sum *sum, const struct row *row);
int row_sum_flush(struct row_sum *sum);

#endif /* CLI_OUTPUT_SUM_H */
