/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How measured data travels through the CLI. A source (the collect loop, or a recording's replay)
 * feeds a sink (the recorder, a window before another sink, or totals for a view) in this order:
 *
 *	begin(experiment)
 *	for each run:  begin_run(run), record() and idle()..., end_run(outcome)
 *	finish()
 */
#ifndef CLI_SINK_H
#define CLI_SINK_H

#include <signal.h>

#include "metrics/metrics.h"
#include "util/util.h"

/* Flags of a whole run. The lower bits are the flags of its rows. */
#define RUN_KILLED (1U << 6)
#define RUN_TRUNCATED (1U << 7)
#define RUN_FAILED (1U << 8)
#define RUN_INTERRUPTED (1U << 9)
#define RUN_MARKS_LOST (1U << 10)
#define RUN_OVERWRITTEN (1U << 11)
#define RUN_UNFINISHED (1U << 12)
#define RUN_LEFT_RUNNING (1U << 13)
#define RUN_UNCOUNTED (1U << 14)
#define RUN_ADJUSTED (1U << 15) /* only regions have it */
#define NR_FLAGS 16

/* One invocation: @nr_repeats times @nr_passes runs, passes changing fastest. */
struct experiment {
	struct columns columns;
	unsigned int nr_repeats;
	unsigned int nr_passes;
	char *const *command; /* NULL-terminated, or NULL for none */
	/* RUN_KILLED or RUN_TRUNCATED. The source sets it before the last run's last records. */
	unsigned int ending;
	struct metrics metrics;
	bool has_old_ratios; /* its metrics are a 0.1 recording's ratios, which fewer views show */
	struct tracker *tracker; /* of a live run that samples addresses */
};

/* Room for a copy of any record, with its totals and parts. */
struct snapshot {
	struct rawpmc_record record;
	__u64 values[(RAWPMC_MAX_RECORD_SIZE - sizeof(struct rawpmc_record)) / sizeof(__u64)];
};

struct outcome {
	struct rawpmc_status status;
	uint64_t suspect_since_ns; /* the earliest of any CPU, or 0 */
	int exit_status; /* CMD's, as a shell gives it, or EXIT_INTERRUPTED */
	bool overwritten; /* the rings held less than --last */
	bool unfinished; /* a limit such as -d ended the counts before CMD ended */
	bool left_running; /* CMD exited, and left descendants running */
	bool goes_on; /* the records end before the run does */
};

/* The user ended the run while CMD was still at work. */
#define EXIT_INTERRUPTED (-1)
#define EXIT_SIGNALLED 128

/* A shell that runs the real program passes on its death as this status too. */
static inline unsigned int exit_flags(int exit_status)
{
	if (exit_status > EXIT_SIGNALLED && exit_status < EXIT_SIGNALLED + NSIG)
		return RUN_KILLED;
	return exit_status > 0 ? RUN_FAILED : exit_status ? RUN_INTERRUPTED : 0;
}

/* Stop the measurement; nothing is wrong. The reader of a pipe left, or the user pressed q. */
#define SINK_ENOUGH (-1)

/*
 * Each call returns a status or SINK_ENOUGH, and only @idle may be NULL.
 * What is passed to begin() lasts until finish(), and to begin_run() until end_run().
 *
 * record() gets the CPUs' records merged by time; @index is into run->cpus. A CPU's
 * first record is only a baseline, and need not be a START.
 * idle() comes whenever a live source has no more for now: within 50 ms, or 1 s under --last.
 * finish() always comes, even with no begin(), and frees the sink. It returns
 * the status for the flags that it has seen.
 */
struct sink {
	int (*begin)(struct sink *sink, const struct experiment *experiment);
	int (*begin_run)(struct sink *sink, const struct run *run);
	int (*record)(struct sink *sink, unsigned int index, const struct rawpmc_record *record);
	int (*idle)(struct sink *sink);
	int (*end_run)(struct sink *sink, const struct outcome *outcome);
	int (*finish)(struct sink *sink);
};

#endif /* CLI_SINK_H */
