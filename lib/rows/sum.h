/* SPDX-License-Identifier: MIT */
/* The one accumulator: rows added up over time, over CPUs, or by thread, cgroup or region. */
#ifndef RAWPMC_ROWS_SUM_H
#define RAWPMC_ROWS_SUM_H

#include <math.h>

#include "rows/layout.h"

/* All zeros is an empty one. */
struct rawpmc_sum {
	struct rawpmc_row row;
	struct rawpmc_task task; /* of a part: its key, with its latest name */
	uint64_t nr_rows;
	uint64_t start_ns;
	uint64_t covered_ns; /* for every column of the scope; it is yet to be added to them */
	unsigned int nr_columns;
	uint64_t *counts;
	struct rawpmc_coverage *coverage;
	struct rawpmc_sum **parts; /* in the order in which they came */
	void *tree; /* of the same */
};

/* The two halves of rawpmc_sum_add(). */
int sum_add_parts(struct rawpmc_sum *sum, const struct rawpmc_row *row);
int sum_add_counts(struct rawpmc_sum *sum, const struct rawpmc_row *row);
/* The part for @task, which is added if it is new. NULL if there is no memory. */
struct rawpmc_sum *sum_part(struct rawpmc_sum *sum, const struct rawpmc_task *task);
/* Make the parts of @sum those of @row, which gives them all but their counts. */
void sum_hand_parts(struct rawpmc_sum *sum, struct rawpmc_row *row);
/* Free what it holds, and leave it empty. */
void sum_release(struct rawpmc_sum *sum);

/* To the row and its parts. */
void row_add_flags(struct rawpmc_row *row, unsigned int flags);

static inline bool is_unknown_task(const struct rawpmc_task *task)
{
	return task->start_ns == UINT64_MAX;
}

/* The one estimate: what was counted in @cycles goes on at that rate for @all_cycles. */
static inline double scale_count(uint64_t count, uint64_t cycles, uint64_t all_cycles)
{
	if (cycles == all_cycles)
		return (double)count;
	return cycles ? (double)count * ((double)all_cycles / (double)cycles) : NAN;
}

#endif /* RAWPMC_ROWS_SUM_H */
