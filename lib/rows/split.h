/* SPDX-License-Identifier: MIT */
/* Sharing out each row of one CPU among the tasks that ran during it. */
#ifndef RAWPMC_ROWS_SPLIT_H
#define RAWPMC_ROWS_SPLIT_H

#include "rows/sum.h"

/* All zeros at first. */
struct split {
	bool open; /* @tasks are those of the row to come */
	uint64_t known[MAX_COLUMNS]; /* the sum of what the records so far gave to some task */
	struct rawpmc_sum tasks;
};

/* Take in a record that does not end a row. */
int split_add(struct split *split, const struct layout *layout, const struct rawpmc_record *record);
/*
 * Give @row its parts, which add up to it. They last until the next call of either.
 * Returns 1 if one of them is the unknown task.
 */
int split_row(struct split *split, struct rawpmc_row *row);

#endif /* RAWPMC_ROWS_SPLIT_H */
