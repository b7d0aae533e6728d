/* SPDX-License-Identifier: MIT */
/* How the events of a scope make up the columns. */
#ifndef RAWPMC_ROWS_LAYOUT_H
#define RAWPMC_ROWS_LAYOUT_H

#include "rows/experiment.h"

#define MACHINE_CPU (-1)

struct layout {
	struct rawpmc_scope scope;
	const struct layout *all; /* that of all scopes together */
	const struct metrics *metrics;
	const struct run *names; /* it has the cgroups, and outlasts the run */
	bool per_thread;
	unsigned int nr_events;
	unsigned int nr_columns;
	bool one_to_one; /* event n is column n, as is usual */
	uint64_t multiplexed; /* the columns that some set does not count */
	uint64_t shared; /* those that one scope counts for several, such as energy */
	uint64_t uncore; /* those of them that are the uncore's */
	uint64_t live[RAWPMC_MAX_SETS];
	/* The metrics of which a set counts only a part. They have no value in a sum with it. */
	uint64_t skewed[RAWPMC_MAX_SETS];
	uint8_t column[RAWPMC_MAX_EVENTS];
	int8_t cycles_event[RAWPMC_MAX_SETS]; /* or -1 */
	struct short_text name;
	struct rawpmc_pmu_info pmu;
};

static inline const struct layout *layout_of(const struct rawpmc_row *row)
{
	return outer(row->scope, const struct layout);
}

/* The growth of the events' totals, as a row that has room for its columns. */
struct delta {
	struct rawpmc_row row;
	uint64_t counts[MAX_COLUMNS + 1]; /* the last takes the events that have no column */
	uint64_t set_cycles[RAWPMC_MAX_SETS];
	struct rawpmc_coverage coverage[MAX_COLUMNS];
};

/* What all scopes of a run share. It is the start of their union too. */
void layout_init_all(struct layout *all, const struct experiment *experiment, const struct run *run,
		     const struct run *names);
/* That of CPU @index, or of the machine if that is past the last. It is added to @all. */
void layout_init(struct layout *layout, struct layout *all, const struct run *run,
		 unsigned int index);

/* With several sets: give @delta the cycles of each set and column. */
void layout_cover(const struct layout *layout, const __u64 *after, const __u64 *before,
		  struct delta *delta);

/* Give @delta its scope, counts and cycles. */
static inline void layout_subtract(const struct layout *layout, const __u64 *after,
				   const __u64 *before, struct delta *delta)
{
	unsigned int nr_events = layout->nr_events;

	delta->row.scope = &layout->scope;
	delta->row.counts = delta->counts;
	delta->row.coverage = NULL;
	if (layout->one_to_one) {
		for (unsigned int i = 0; i < nr_events; i++)
			delta->counts[i] = after[i] - before[i];
	} else {
		__builtin_memset(delta->counts, 0, layout->nr_columns * sizeof(*delta->counts));
		for (unsigned int i = 0; i < nr_events; i++)
			delta->counts[layout->column[i]] += after[i] - before[i];
	}
	if (layout->scope.nr_sets > 1)
		layout_cover(layout, after, before, delta);
}

static inline uint64_t first_columns(unsigned int count)
{
	return count < 64 ? BIT64(count) - 1 : ~0ULL;
}

#endif /* RAWPMC_ROWS_LAYOUT_H */
