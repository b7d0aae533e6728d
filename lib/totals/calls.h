/* SPDX-License-Identifier: MIT */
/*
 * Calls: a region's beginning and end on one thread, with nothing lost between them. An end
 * belongs to the latest open beginning of its name, so regions may nest or overlap.
 * Most calls of a hot region have no marks, and come in batches that the thread has added up.
 */
#ifndef RAWPMC_TOTALS_CALLS_H
#define RAWPMC_TOTALS_CALLS_H

#include "rows/row.h"
#include "totals/overlap.h"

struct call {
	const char *name;
	const struct rawpmc_mark_data *mark; /* of its end */
	uint64_t start_ns, end_ns;
	const __u64 *before, *after; /* the thread's totals */
	uint64_t elapsed_ns; /* between those readings */
	unsigned int cpu; /* the index of the one that it began on */
	uint32_t weight; /* how many calls it is a sample of */
	uint64_t first_slice, last_slice;
	unsigned int flags; /* the RAWPMC_ROW_COMPROMISED that any CPU reported meanwhile */
};

struct call_batch {
	const char *name;
	const struct rawpmc_calls *calls;
	const struct rawpmc_calls_count *counts; /* one for each event, then the time */
	uint64_t end_ns;
	uint64_t slice;
	unsigned int flags;
};

/* Why a beginning or an end has no partner. */
enum unmatched {
	UNMATCHED_UNBALANCED, /* the program made none */
	UNMATCHED_CUT, /* it lies outside what was measured */
	UNMATCHED_LOST,
};

/* All zeros but for the callbacks, @context and @wall_time is a matcher that has seen nothing. */
struct matcher {
	/* With @wall_time: a call has begun on a CPU or, with @dropped, will never end. */
	int (*opened)(void *context, const char *name, uint32_t tid, unsigned int cpu,
		      bool dropped);
	int (*matched)(void *context, const struct call *call);
	int (*summed)(void *context, const struct call_batch *batch);
	int (*unmatched)(void *context, const char *name, uint32_t tid, enum unmatched why);
	void *context;
	bool wall_time;
	uint64_t missed_marks;
	bool missed_records; /* which may have been batches */

	unsigned int nr_events;
	bool attached; /* to a program that was running already */
	bool joined_late;
	uint64_t slice;
	uint64_t flagged_ns[RAWPMC_NR_ROW_FLAGS]; /* when each was last reported */
	struct matcher_cpu *cpus;
	struct uncore_totals uncore; /* with @wall_time */
	void *threads; /* a tree */
	int err; /* the first result of a callback that was not 0 */
};

int matcher_begin_run(struct matcher *matcher, const struct run *run, bool attached);
int matcher_record(struct matcher *matcher, unsigned int index, const struct rawpmc_record *record);
/* Regions that are still open are unmatched, for this reason. It frees what the run took, and may be repeated. */
int matcher_end_run(struct matcher *matcher, enum unmatched why);

#endif /* RAWPMC_TOTALS_CALLS_H */
