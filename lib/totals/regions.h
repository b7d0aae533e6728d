/* SPDX-License-Identifier: MIT */
/* What the calls of each marked region counted. */
#ifndef RAWPMC_TOTALS_REGIONS_H
#define RAWPMC_TOTALS_REGIONS_H

#include "totals/calls.h"
#include "totals/totals.h"

/* All zeros but for the first four is an empty one. */
struct regions {
	struct totals *totals;
	bool per_thread;
	int (*on_call)(void *context, const struct rawpmc_span *call); /* may be NULL */
	void *context;

	struct matcher matcher;
	bool first_pass;
	bool has_batches;
	struct region *calibration; /* the library's own, which has no name */
	size_t count;
	struct region **list; /* of the others */
	bool sorted;
	void *tree;
};

/* Each comes after the totals' own call. */
int regions_begin_run(struct regions *regions, const struct run *run);
int regions_end_run(struct regions *regions, const struct outcome *outcome);
const struct rawpmc_region_info *regions_get(struct regions *regions, size_t index);
/* Leave it empty. */
void regions_clear(struct regions *regions);

#endif /* RAWPMC_TOTALS_REGIONS_H */
