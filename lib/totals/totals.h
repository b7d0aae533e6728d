/* SPDX-License-Identifier: GPL-2.0 */
/* The part that all sinks share: it turns records into rows, and adds those up. */
#ifndef CLI_OUTPUT_TOTALS_H
#define CLI_OUTPUT_TOTALS_H

#include "session/row.h"
#include "recording/window.h"
#include "output/flags.h"
#include "output/stats.h"
#include "output/sum.h"
#include "output/values.h"

/* Each pass has a column of its own. */
#define MAX_PASSES MAX_COLUMNS

struct format;
struct totals;
struct slice;

/* Any may be NULL. @record sees every record, before the row that it ends. */
struct totals_hooks {
	int (*begin_run)(struct totals *totals, const struct run *run);
	int (*record)(struct totals *totals, unsigned int index,
		      const struct rawpmc_record *record);
	int (*row)(struct totals *totals, const struct row *row);
	int (*end_run)(struct totals *totals, const struct outcome *outcome);
	bool wants_intervals;
	bool wants_metrics; /* of those intervals too */
};

/* A column that several passes count is taken from the first of them. */
struct column_total {
	struct distribution runs; /* the total of each repeat; if multiplexed, its estimate */
	struct distribution intervals; /* whole rows, if the hooks want them */
	struct estimator rotation; /* of all repeats together */
};

/* What went wrong, over all runs. */
struct disturbances {
	unsigned int flags; /* all that any row or run had */
	uint64_t rows;
	uint64_t missed;
	bool unknown_task; /* some counts could not be given to a thread or cgroup */
	uint64_t flagged[NR_ROW_FLAGS];
	uint64_t interrupts;
	uint64_t max_late_ns;
	bool suspect;
	uint64_t suspect_after_ns; /* from the start of the first such run */
	uint64_t suspect_since_ns;
	struct rawpmc_status status;
};

/* The state of the latest run. */
struct run_total {
	bool open;
	bool stopped; /* its last rows have come */
	struct row_sum intervals; /* of a process, on all CPUs */
	uint64_t start_ns;
	uint64_t first_ns, last_ns;
	struct cells cells; /* the sum of the scopes', once the run is over */
	struct cells *scopes;
	struct task_table tasks; /* once the run is over, it belongs to a struct task_run */
	struct estimator rotation[MAX_COLUMNS];
	struct slice *slices; /* one for each CPU, if there are several sets */
};

/* The threads or cgroups of a run that is over. */
struct task_run {
	unsigned int number;
	bool counted; /* it is not left out of the totals */
	uint64_t elapsed_ns;
	struct task_table tasks;
};

/* A sink has this as its first member, and sets @sink.finish and perhaps @sink.idle. */
struct totals {
	struct sink sink;
	struct sink *next; /* for totals without hooks: it gets every call but finish() too */
	const struct totals_hooks *hooks;
	const struct experiment *experiment;
	struct row_builder rows;
	struct run_total run;
	unsigned int nr_runs;
	unsigned int nr_left_out; /* of those, as they did not finish */
	unsigned int repeat;
	int first_cpu;
	uint64_t earlier; /* columns that an earlier pass of this repeat counted */
	uint64_t pass_columns[MAX_PASSES]; /* those that are taken from each pass */
	unsigned int pass;
	uint64_t measured;
	uint64_t multiplexed;
	uint64_t selectors[MAX_COLUMNS]; /* a digest of what each column counts */
	uint64_t skipped_ns; /* the most of a run that passed before some CPU's first record */
	uint64_t anchor_min, anchor_max; /* in this repeat */
	uint64_t anchor_low, anchor_high; /* in the repeat where they differ most */
	bool anchor_missed; /* by some pass */
	unsigned int nr_cpus;
	struct cells *per_cpu; /* what each CPU added to the totals, and the columns that it has */
	struct distribution durations;
	struct cells latest; /* the totals or estimates of this repeat */
	unsigned int nr_whole_repeats;
	struct metric_values metric_runs[MAX_METRICS]; /* in each of those */
	struct metric_values metric_intervals[MAX_METRICS];
	size_t nr_task_runs;
	struct task_run *task_runs;
	struct run names; /* the first run's PID and cgroups, and nothing else */
	struct disturbances disturbances;
	struct column_total columns[MAX_COLUMNS];
};

/* @totals is all zeros before. */
void totals_init(struct totals *totals, const struct totals_hooks *hooks);
/* Count in a run that was broken off. Returns the status for the flags. */
int totals_close(struct totals *totals);
void totals_free(struct totals *totals);
/* Add up a window of a recording in @totals, which is left for the caller to read and free. */
int replay_totals(const struct window *window, struct recording *recording, struct totals *totals,
		  const struct totals_hooks *hooks);

/* A process leaves most CPUs' rows empty, so its intervals are of all CPUs together. */
static inline bool adds_up_intervals(const struct rawpmc_params *params)
{
	return counts_some_tasks(params) && params->interval_ns && params->nr_sets <= 1;
}

static inline double seconds_into_run(const struct totals *totals, uint64_t time_ns)
{
	return (double)(int64_t)(time_ns - totals->run.start_ns) / NS_PER_SEC;
}

/* Half the width of the 95% interval of a multiplexed column's median, or NAN. */
double column_error(struct column_total *column);
/* The column that has this name, or -1. */
int find_column(const struct totals *totals, const char *name);

/* Those that say something is wrong or missing. */
static inline unsigned int totals_flags(const struct totals *totals)
{
	return totals->disturbances.flags & ~RAWPMC_ROW_LATE;
}

/* summary.c */
/* One line for each event and metric, for a program to read. */
void print_totals_grid(struct totals *totals, const struct format *format, FILE *out);
/* The totals and the disturbances on stderr; with -q, only the warnings. */
void print_summary(struct totals *totals);
void print_totals(struct totals *totals, FILE *out);
void print_disturbances(const struct totals *totals, FILE *out);
/* Only the part of the disturbances that says why totals are wrong or incomplete. */
void print_warnings(const struct totals *totals, FILE *out);

#endif /* CLI_OUTPUT_TOTALS_H */
