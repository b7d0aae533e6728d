/* SPDX-License-Identifier: MIT */
/* The rows of all CPUs for one interval, added up into one. */
#ifndef RAWPMC_ROWS_INTERVAL_H
#define RAWPMC_ROWS_INTERVAL_H

#include "rows/row.h"
#include "rows/sum.h"

/* All zeros at the start of a run. */
struct interval {
	struct rawpmc_sum sum;
	uint64_t tick;
	unsigned int nr_ended; /* CPUs that have reached the tick */
	uint64_t longest_ns; /* of the rows of the first sum, whose CPUs start one by one */
	uint64_t previous_ns; /* when the sum before ended, or 0 */
};

/* Whether @row belongs to a later interval, so that the sum has to end before it. */
static inline bool interval_ends_before(const struct interval *interval,
					const struct row_builder *rows,
					const struct rawpmc_row *row)
{
	return rows->params.interval_ns && row->tick > interval->tick;
}

/* Returns 1 if the sum ends with @row. */
int interval_add(struct interval *interval, const struct row_builder *rows,
		 const struct rawpmc_row *row);
/* The sum, or NULL if it has no rows. It lasts until the caller clears it. */
const struct rawpmc_row *interval_end(struct interval *interval, const struct row_builder *rows);

#endif /* RAWPMC_ROWS_INTERVAL_H */
