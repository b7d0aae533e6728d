/* SPDX-License-Identifier: MIT */
/* Rows: the differences between a CPU's successive records, by column. */
#ifndef RAWPMC_ROWS_ROW_H
#define RAWPMC_ROWS_ROW_H

#include "rows/layout.h"

/* A record as far as its totals. */
struct reading {
	struct rawpmc_record record;
	__u64 values[RAWPMC_MAX_EVENTS];
};

/* The rows of one CPU, or of the machine-wide events. */
struct scope {
	struct layout layout;
	bool started;
	bool held; /* @latest has not been made into a row */
	uint64_t next_seq;
	uint64_t lost; /* records since @base */
	struct split *split; /* or NULL */
	struct reading base;
	struct reading latest;
};

/* Scope n is run->cpus[n]; machine-wide events, if there are any, have one more. */
struct row_builder {
	struct rawpmc_params params;
	bool one_row; /* nothing divides the run */
	unsigned int nr_cpus;
	unsigned int nr_scopes;
	unsigned int nr_waiting; /* CPUs that have not started, and so have no rows */
	struct scope *scopes;
	struct layout all;
	const struct rawpmc_record *record; /* the latest, or NULL at the end */
	unsigned int next_scope; /* that has not seen it */
	bool lost_marks; /* for some row, more records were lost than rows */
	int err;
	struct delta delta;
};

/* @experiment and @names, which has the cgroups, must last. */
int row_builder_init(struct row_builder *builder, const struct experiment *experiment,
		     const struct run *run, const struct run *names);
void row_builder_free(struct row_builder *builder);

/* Take in a record of CPU @index, or NULL with an @index of 0 at the end of the run. */
static inline void row_builder_add(struct row_builder *builder, unsigned int index,
				   const struct rawpmc_record *record)
{
	builder->record = record;
	builder->next_scope = index;
}

/* The rows that this ended, one at a time and then NULL. Each lasts until the next call. */
struct rawpmc_row *row_builder_next(struct row_builder *builder);
/* A row without counts, to take the place of the end that a run lacks. */
struct rawpmc_row *row_builder_empty_row(struct row_builder *builder, uint64_t time_ns);

/* The flags for what happened between two tallies of one CPU. */
unsigned int tally_flags(const struct rawpmc_tally *before, const struct rawpmc_tally *after);

#endif /* RAWPMC_ROWS_ROW_H */
