/* SPDX-License-Identifier: MIT */
/* What a source of records, live or recorded, tells of its runs. */
#ifndef RAWPMC_ROWS_EXPERIMENT_H
#define RAWPMC_ROWS_EXPERIMENT_H

#include <signal.h>

#include "base/proc.h"
#include "metrics/metrics.h"

/* @nr_repeats times @nr_passes runs, passes changing fastest. */
struct experiment {
	struct columns columns;
	unsigned int nr_repeats;
	unsigned int nr_passes;
	char *const *command; /* NULL-terminated, or NULL for none */
	/* RAWPMC_RUN_KILLED or _TRUNCATED. The source sets it before the last run's last records. */
	unsigned int ending;
	struct metrics metrics;
};

/* Room for a copy of any record, with its totals and parts. */
struct snapshot {
	struct rawpmc_record record;
	__u64 values[(RAWPMC_MAX_RECORD_SIZE - sizeof(struct rawpmc_record)) / sizeof(__u64)];
};

struct outcome {
	struct rawpmc_status status;
	uint64_t suspect_since_ns; /* the earliest of any CPU, or 0 */
	int exit_status; /* as for rawpmc_session_set_exit() */
	bool overwritten; /* the rings held less than the request's last_ns */
	bool unfinished; /* a limit ended the counts before the command ended */
	bool left_running; /* the command exited, and left descendants running */
	bool goes_on; /* the records end before the run does */
};

/* A shell that runs the real program passes on its death as this status too. */
static inline unsigned int exit_flags(int exit_status)
{
	if (exit_status > EXIT_SIGNALLED && exit_status < EXIT_SIGNALLED + NSIG)
		return RAWPMC_RUN_KILLED;
	return exit_status > 0 ? RAWPMC_RUN_FAILED : exit_status ? RAWPMC_RUN_INTERRUPTED : 0;
}

/*
 * Whatever takes a source's runs: begin_run(), then record() and code(), then end_run().
 * A result other than 0 stops the source. Only code() may be NULL.
 *
 * record() gets the CPUs' records merged by time; @index is into run->cpus. A CPU's
 * first record is only a baseline, and need not be a START. The run lasts until the next.
 */
struct consumer {
	int (*begin_run)(struct consumer *consumer, const struct run *run);
	int (*record)(struct consumer *consumer, unsigned int index,
		      const struct rawpmc_record *record);
	int (*end_run)(struct consumer *consumer, const struct outcome *outcome);
	int (*code)(struct consumer *consumer, const struct rawpmc_code *code);
};

/* Whether the user asked for rows at intervals or periods, and not only for totals. */
static inline bool has_intervals(const struct rawpmc_params *params)
{
	bool period_ends_slices = params->nr_sets > 1 && !params->slice_ns;

	return params->interval_ns || (params->period && !period_ends_slices);
}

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

#endif /* RAWPMC_ROWS_EXPERIMENT_H */
