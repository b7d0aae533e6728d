/* SPDX-License-Identifier: MIT */
/* Rows: the differences between a CPU's successive records, by column. */
#ifndef RAWPMC_SESSION_ROW_H
#define RAWPMC_SESSION_ROW_H

#include <math.h>

#include "metrics/metrics.h"
#include "session/tasks.h"

#define NR_ROW_FLAGS 6
#define ROW_COMPROMISED (RAWPMC_ROW_FOREIGN | RAWPMC_ROW_GAP | RAWPMC_ROW_ENCLAVE)

#define MACHINE_CPU (-1)
#define SEVERAL_SETS (-1)

/* A record as far as its totals. */
struct reading {
	struct rawpmc_record record;
	__u64 values[RAWPMC_MAX_EVENTS];
};

struct cells {
	uint64_t measured; /* bit n: column n is not empty */
	uint64_t counts[MAX_COLUMNS + 1]; /* the last takes the events that have no column */
};

static inline void add_cells(struct cells *sum, const struct cells *part, uint64_t columns)
{
	sum->measured |= columns;
	for_each_bit(column, columns)
		sum->counts[column] += part->counts[column];
}

/* How one CPU's events make up the columns. */
struct layout {
	int cpu;
	const char *core; /* its type on a hybrid, or NULL */
	unsigned int nr_events;
	unsigned int nr_columns;
	unsigned int nr_sets;
	bool one_to_one; /* event n is column n, as is usual */
	uint64_t present; /* columns that some set counts */
	uint64_t multiplexed; /* those that some other set does not */
	uint64_t shared; /* columns that one scope counts for several, such as energy */
	uint64_t live[RAWPMC_MAX_SETS];
	uint8_t column[RAWPMC_MAX_EVENTS];
	int8_t cycles_event[RAWPMC_MAX_SETS]; /* or -1 */
};

struct row {
	const struct layout *layout;
	unsigned int scope;
	uint64_t time_ns;
	uint64_t elapsed_ns;
	uint64_t tick;
	uint64_t missed; /* rows that were merged into this one */
	uint64_t interrupts;
	uint32_t max_late_ns; /* so far in the run */
	unsigned int flags;
	unsigned int ended_by; /* enum rawpmc_record_type */
	int set;
	bool lost_marks; /* more records were lost than rows */
	bool whole; /* one undisturbed interval or period, comparable with the others */
	uint64_t cycles; /* with several sets: those of the row, and each set's part */
	uint64_t set_cycles[RAWPMC_MAX_SETS];
	uint64_t skewed_metrics; /* in a sum: see row_skewed_metrics() */
	const struct task_table *tasks; /* its parts, if the run is split by thread or cgroup */
	const struct rawpmc_task *task; /* if it is such a part */
	struct cells cells;
};

/* The rows of one CPU, or of the machine-wide events. */
struct scope {
	struct layout layout;
	bool deferred; /* it may start after the others, or never */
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
	unsigned int nr_waiting; /* deferred CPUs that have not started, and so have no rows */
	struct scope *scopes;
	const struct rawpmc_record *record; /* the latest, or NULL at the end */
	unsigned int next_scope; /* that has not seen it */
	struct row row;
};

int row_builder_init(struct row_builder *builder, const struct run *run, unsigned int nr_columns);
void row_builder_free(struct row_builder *builder);

/* Whether scope @index is a CPU that has yet to come online, or to be used by the process. */
static inline bool cpu_is_waiting(const struct row_builder *builder, unsigned int index)
{
	return index < builder->nr_cpus && builder->scopes[index].deferred &&
	       !builder->scopes[index].started;
}

/* Take in a record of CPU @index, or NULL with an @index of 0 at the end of the run. */
static inline void row_builder_add(struct row_builder *builder, unsigned int index,
				   const struct rawpmc_record *record)
{
	builder->record = record;
	builder->next_scope = index;
}

/* The rows that this ended, one at a time and then NULL. Each lasts until the next call. */
const struct row *row_builder_next(struct row_builder *builder);

/* Whether the user asked for rows at intervals or periods, and not only for totals. */
bool has_intervals(const struct rawpmc_params *params);
/* Whether there are times when a CPU runs but does not count. */
static inline bool counts_some_tasks(const struct rawpmc_params *params)
{
	return params->flags & (RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_CGROUPS);
}

/* Whether a record of this type can end a row. */
static inline bool ends_row(const struct rawpmc_record *record)
{
	return record->type >= RAWPMC_RECORD_START && record->type <= RAWPMC_RECORD_STOP;
}

/* A scrap of an interval, whose rate would show the skew between reads as a spike. */
static inline bool is_too_short(const struct row *row)
{
	return !row->elapsed_ns || (!row->whole && row->elapsed_ns < RAWPMC_MIN_INTERVAL_NS / 2);
}

/* Events a second, in a row that took any time. */
static inline double row_rate(const struct row *row, unsigned int column)
{
	return (double)row->cells.counts[column] * NS_PER_SEC / (double)row->elapsed_ns;
}

/* "CPU 2", "CPU 8 atom" or "machine" */
struct short_text scope_name(const struct layout *layout);

/* The flags for what happened between two tallies of one CPU. */
unsigned int tally_flags(const struct rawpmc_tally *before, const struct rawpmc_tally *after);

/* Sum the growth of each event's total into its column; @cells->measured is left alone. */
void layout_subtract(const struct layout *layout, const __u64 *after, const __u64 *before,
		     struct cells *cells);
/* The cycles that each set was live for between two arrays of totals; returns their sum. */
uint64_t layout_cycles(const struct layout *layout, const __u64 *after, const __u64 *before,
		       uint64_t *set_cycles);
/* Of @set_cycles, those during which @column was counted. */
uint64_t layout_column_cycles(const struct layout *layout, unsigned int column,
			      const uint64_t *set_cycles);

/*
 * Bit n: @row's CPU, or one of its sets, counts only a part of metric n. In a sum with
 * this row the metric's counts would not cover the same work, so it has no value there.
 */
uint64_t row_skewed_metrics(const struct row *row, const struct metrics *metrics);

/* NAN for each metric that has no value in @row. */
static inline void row_metrics(const struct row *row, const struct metrics *metrics,
			       double values[MAX_METRICS])
{
	uint64_t skewed = row->skewed_metrics;

	if (!metrics->count)
		return;
	metrics_evaluate(metrics, row->cells.counts, row->cells.measured, row->elapsed_ns, values);
	if (row->set == SEVERAL_SETS)
		skewed |= row_skewed_metrics(row, metrics);
	for_each_bit(index, skewed)
		values[index] = NAN;
}

#endif /* RAWPMC_SESSION_ROW_H */
