/* SPDX-License-Identifier: MIT */
/* A session's rows, their sums, and the metrics of either. Include <rawpmc.h>, not this file. */
#ifndef RAWPMC_PUBLIC_ROWS_H
#define RAWPMC_PUBLIC_ROWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <linux/rawpmc.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RAWPMC_MAX_COLUMNS 64
#define RAWPMC_MAX_METRICS 64

#define RAWPMC_RUNNING_TIME_NAME "time-running"
/* Seconds in a formula; as an event, which is then a metric, nanoseconds. Both are as in perf. */
#define RAWPMC_DURATION_NAME "duration_time"

enum rawpmc_quantity_kind {
	RAWPMC_QUANTITY_EVENT,
	RAWPMC_QUANTITY_METRIC,
	RAWPMC_QUANTITY_ELAPSED,
};

/* Something that has a value: an event, a metric or the elapsed time. */
struct rawpmc_quantity {
	const char *name;
	/* Without the unit that ends a name such as "power/energy-pkg/ (uJ)". */
	const char *bare_name;
	const char *unit; /* often empty; a percentage's starts with '%' */
	uint32_t kind;
	uint32_t index; /* among the columns, or among the metrics */
	uint64_t columns; /* bit n: its value is made of column n */
	bool extra; /* it is there only because there was room */
	bool bounded; /* its range is known, so a fixed number of decimals suits it */
	bool multiplexed; /* its totals are estimates */
	bool across_passes; /* they are made of counts from different runs */
	bool uneven; /* some type of core counts only a part of it, so sums over CPUs mislead */
	uint8_t level; /* in a top-down tree, or 0 */
	const char *label; /* its short name there */
	const struct rawpmc_quantity *parent; /* or NULL */
	bool uncore; /* some of it is counted for whole sockets, whatever runs there */
};

/* What rows are of: a CPU, the machine for its own events, or all of those together. */
struct rawpmc_scope {
	int32_t cpu; /* -1 for the last two */
	uint32_t index; /* among the session's scopes; all together come after those */
	const char *name; /* "CPU 2", "CPU 8 atom", "machine" or "all" */
	const char *core; /* its type on a hybrid, or NULL */
	const struct rawpmc_pmu_info *pmu;
	uint64_t columns; /* bit n: it counts column n */
	uint64_t task_columns; /* those that are split among threads or cgroups */
	uint32_t nr_sets; /* that are multiplexed, or 1 */
	int32_t trigger_column; /* that counts what the trigger does, or -1 */
	bool waiting; /* it is offline or someone else's, or the process has yet to use it */
	bool has_socket; /* it is a CPU, and the uncore is being counted */
	int32_t socket;
};

#define RAWPMC_ROW_LATE (1U << 0) /* its snapshot came late */
#define RAWPMC_ROW_MERGED (1U << 1) /* it stands for several rows */
#define RAWPMC_ROW_THROTTLED (1U << 2) /* snapshots were left out to let the CPU work */
/* With these three, counts are missing or wrong. */
#define RAWPMC_ROW_FOREIGN (1U << 3) /* someone else wrote to the counters */
#define RAWPMC_ROW_GAP (1U << 4) /* time went uncounted, or the process ran outside @cpus */
#define RAWPMC_ROW_ENCLAVE (1U << 5) /* an enclave suppressed counting */
#define RAWPMC_ROW_COMPROMISED (RAWPMC_ROW_FOREIGN | RAWPMC_ROW_GAP | RAWPMC_ROW_ENCLAVE)
#define RAWPMC_NR_ROW_FLAGS 6

#define RAWPMC_NOT_MEASURED UINT64_MAX
#define RAWPMC_SEVERAL_SETS (-1)
/* The name of the task that gets the counts whose records were lost. */
#define RAWPMC_UNKNOWN_TASK "[unknown]"

/* For how much of a row a column was counted. Times add up over CPUs. This never grows. */
struct rawpmc_coverage {
	uint64_t ns, all_ns;
	uint64_t cycles, all_cycles; /* 0 unless sets are multiplexed */
};

/* What one CPU counted since its row before, or a part or a sum of such rows. */
struct rawpmc_row {
	uint64_t time_ns; /* at its end, on CLOCK_MONOTONIC */
	uint64_t elapsed_ns;
	int32_t cpu; /* -1 for events that are counted over the whole machine, and for all CPUs */
	uint32_t flags; /* RAWPMC_ROW_LATE... */
	const uint64_t *counts; /* one for each column, or RAWPMC_NOT_MEASURED; never scaled */
	/*
	 * Whose part of the CPU's counts it is, or NULL and 0. Counts whose records were lost
	 * are in a row that has the name RAWPMC_UNKNOWN_TASK and RAWPMC_ROW_MERGED.
	 */
	const char *cgroup;
	const char *thread; /* its name */
	int32_t pid;
	int32_t tid;

	const struct rawpmc_scope *scope;
	uint64_t measured; /* bit n: column n has a count */
	uint64_t tick; /* the number of its interval */
	uint64_t missed; /* rows that were merged into it */
	uint64_t interrupts; /* that rawpmc caused */
	uint64_t cycles; /* if sets are multiplexed */
	int32_t set; /* that was counting, or RAWPMC_SEVERAL_SETS */
	uint16_t ended_by; /* enum rawpmc_record_type */
	bool whole; /* one undisturbed interval or period, comparable with the others */
	bool split; /* by thread or cgroup. It has no parts if none ran. */
	size_t nr_parts;
	const struct rawpmc_row *const *parts;
	const struct rawpmc_task *task; /* if it is such a part */
	/* For each column, or NULL if those that have counts were counted throughout. */
	const struct rawpmc_coverage *coverage;
	uint64_t skewed; /* bit n: metric n's events did not all count the same work */
};

/* A call of a marked region. */
struct rawpmc_span {
	const char *name;
	uint64_t start_ns, end_ns;
	int32_t pid, tid;
};

/* The metrics of the row's raw counts. One that lacks a count, or divides by zero, is NAN. */
void rawpmc_row_metrics(const struct rawpmc_row *row, double values[RAWPMC_MAX_METRICS]);
/* An event or a metric, with multiplexed counts scaled by cycles to all of the row; or NAN. */
double rawpmc_row_estimate(const struct rawpmc_row *row, const struct rawpmc_quantity *quantity);
/* A metric of any counts, which are one for each column and NAN for none. */
double rawpmc_metric_value(const struct rawpmc_quantity *metric, const double *counts,
			   double seconds);

/* Rows added up, and their parts by thread or cgroup. Clear it before the next run begins. */
struct rawpmc_sum;

int rawpmc_sum_new(struct rawpmc_sum **sum);
int rawpmc_sum_add(struct rawpmc_sum *sum, const struct rawpmc_row *row);
/* It spans its rows' times, and lasts until the sum changes. NULL if it has none. */
const struct rawpmc_row *rawpmc_sum_row(struct rawpmc_sum *sum);
void rawpmc_sum_clear(struct rawpmc_sum *sum);
void rawpmc_sum_free(struct rawpmc_sum *sum);

#ifdef __cplusplus
}
#endif

#endif /* RAWPMC_PUBLIC_ROWS_H */
