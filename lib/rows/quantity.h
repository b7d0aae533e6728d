/* SPDX-License-Identifier: MIT */
/* Events and metrics as programs see them. */
#ifndef RAWPMC_ROWS_QUANTITY_H
#define RAWPMC_ROWS_QUANTITY_H

#include "rows/experiment.h"

#define ELAPSED_NAME "elapsed_ns"

struct quantity {
	struct rawpmc_quantity shown;
	const struct metrics *metrics;
	const uint64_t *selectors; /* for each column, a digest of what it counts */
	bool estimate; /* as in struct metric */
	char short_name[RAWPMC_NAME_SIZE]; /* the bare name of an event, or the label of a metric */
};

/* The events, then the metrics, then the elapsed time. */
struct quantities {
	unsigned int count;
	struct quantity *all;
	const struct rawpmc_quantity **list; /* with NULL in place of the time */
	uint64_t selectors[MAX_COLUMNS];
};

/* @columns and @metrics must last. Free even those that failed. */
int quantities_init(struct quantities *quantities, const struct columns *columns,
		    const struct metrics *metrics);
void quantities_free(struct quantities *quantities);
/* Learn what each column of @run counts, whichever counters it was given. */
int quantities_add_run(struct quantities *quantities, const struct run *run);

/* Its place in struct quantities. */
static inline unsigned int quantity_number(const struct quantities *quantities,
					   const struct rawpmc_quantity *quantity)
{
	return outer(quantity, const struct quantity) - quantities->all;
}

#endif /* RAWPMC_ROWS_QUANTITY_H */
