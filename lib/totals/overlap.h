/* SPDX-License-Identifier: MIT */
/*
 * What all threads see alike: the uncore's counts, and the time. A region has those once, for as
 * long as any thread is in it, and not once for each thread.
 */
#ifndef RAWPMC_TOTALS_OVERLAP_H
#define RAWPMC_TOTALS_OVERLAP_H

#include "rows/experiment.h"

/* The latest that a run's records have shown. All zeros is one that is not in use. */
struct uncore_totals {
	uint64_t events; /* bit n: event n is the uncore's */
	size_t nr_slots; /* one for each of those events in each domain */
	unsigned int *slots; /* by CPU and event */
	uint64_t *values;
	unsigned int nr_events;
	uint64_t time_ns;
};

/* One region's calls that are open, in one slot. The time has the last. */
struct overlap {
	uint64_t depth;
	uint64_t since;
};

int uncore_totals_init(struct uncore_totals *totals, const struct run *run);
void uncore_totals_free(struct uncore_totals *totals);
void uncore_totals_follow(struct uncore_totals *totals, unsigned int cpu,
			  const struct rawpmc_record *record);
/* Put those of @cpu's domains into @values. Returns whether CPU @other has the same domains. */
bool uncore_totals_get(const struct uncore_totals *totals, unsigned int cpu, unsigned int other,
		       __u64 *values);

/* A call begins on @cpu. */
void overlap_enter(struct overlap *overlaps, const struct uncore_totals *totals, unsigned int cpu);
/* One that began there ends. Gives what no other call has added yet, and returns the time. */
uint64_t overlap_leave(struct overlap *overlaps, const struct uncore_totals *totals,
		       unsigned int cpu, __u64 *counts);
/* One that began there will never end. */
void overlap_drop(struct overlap *overlaps, const struct uncore_totals *totals, unsigned int cpu);

#endif /* RAWPMC_TOTALS_OVERLAP_H */
