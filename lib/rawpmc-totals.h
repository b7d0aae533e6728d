/* SPDX-License-Identifier: MIT */
/* What a session's rows add up to, and how far to trust it. Include <rawpmc.h>, not this file. */
#ifndef RAWPMC_PUBLIC_TOTALS_H
#define RAWPMC_PUBLIC_TOTALS_H

#include "rawpmc-rows.h"

#ifdef __cplusplus
extern "C" {
#endif

struct rawpmc_session;

/* Flags of a whole run, above those of its rows. The last rows carry the first two as well. */
#define RAWPMC_RUN_KILLED (1U << 6) /* a signal ended the command */
#define RAWPMC_RUN_TRUNCATED (1U << 7) /* the recording lacks its end */
#define RAWPMC_RUN_FAILED (1U << 8) /* the command did */
#define RAWPMC_RUN_INTERRUPTED (1U << 9) /* by the user, while the command was at work */
#define RAWPMC_RUN_MARKS_LOST (1U << 10) /* so regions lack calls */
#define RAWPMC_RUN_OVERWRITTEN (1U << 11) /* the rings held less than the request's last_ns */
#define RAWPMC_RUN_UNFINISHED (1U << 12) /* counting ended before the command did */
#define RAWPMC_RUN_LEFT_RUNNING (1U << 13) /* the command left processes at work */
#define RAWPMC_RUN_UNCOUNTED (1U << 14) /* the process also ran on other CPUs */
#define RAWPMC_RUN_ADJUSTED (1U << 15) /* of regions: some calls may be a few counts off */

/* With these, totals are wrong, or are not those of the whole run. */
#define RAWPMC_RUN_COMPROMISED (RAWPMC_ROW_COMPROMISED | RAWPMC_RUN_KILLED | RAWPMC_RUN_TRUNCATED)
/* With these the totals are right, but something else is missing. */
#define RAWPMC_RUN_INCOMPLETE                                                                   \
	(RAWPMC_ROW_MERGED | RAWPMC_ROW_THROTTLED | RAWPMC_RUN_FAILED | RAWPMC_RUN_MARKS_LOST | \
	 RAWPMC_RUN_OVERWRITTEN)

/* How the runs so far went. */
struct rawpmc_summary {
	uint32_t flags; /* all that any row or run had, but for RAWPMC_ROW_LATE */
	uint32_t nr_runs; /* that have begun */
	uint32_t nr_left_out; /* of the totals, as they did not finish */
	uint32_t nr_repeats; /* that are whole */
	uint64_t measured; /* bit n: column n has a count */
	uint64_t rows, missed, interrupts, max_late_ns;
	const uint64_t *flagged; /* how many rows had the flag of each bit */
	const struct rawpmc_status *status; /* the module's, added up */
	uint64_t suspect_since_ns; /* or 0 */
	uint64_t suspect_after_ns; /* the same, from the start of that run */
	uint64_t first_ns, last_ns; /* that the latest run's rows span */
	uint64_t skipped_ns; /* of a run's start, which is missing although it was asked for */
	uint64_t held_ns; /* with RAWPMC_RUN_OVERWRITTEN: what the rings did hold */
	uint64_t anchor_low, anchor_high; /* over the passes of the repeat where they differ most */
	uint64_t missed_marks;
	uint64_t summed_calls; /* of hot regions, which threads added up themselves */
	bool anchor_missed; /* by some pass */
	bool unknown_task; /* some counts could not be given to a thread or cgroup */
	bool stopped_above; /* the request's stop_event ended the run */
};

/* An event's count or a time is exact in @count. @real is NAN if there is no value. */
struct rawpmc_value {
	double real;
	uint64_t count;
};

/* How a quantity was distributed over repeats, intervals or calls. */
struct rawpmc_samples {
	uint64_t count;
	struct rawpmc_value min, median, p99, max;
	bool approximate; /* the median and p99 are within 1%, or of a sample of the calls */
};

/* A quantity over a whole session, or in one region. */
struct rawpmc_total {
	/*
	 * Of a session, the median of its repeats, or a metric of those medians; of a region, all
	 * its calls together.
	 * It is an estimate if the quantity is multiplexed.
	 */
	struct rawpmc_value value;
	double error; /* half its 95% interval; for a metric, the most that it may be off; or NAN */
	const struct rawpmc_samples *samples; /* in each repeat, or in each call */
	const struct rawpmc_samples *intervals; /* a session's, in each whole row, with INTERVALS */
	uint32_t nr_cpus; /* that count all its events */
	bool high; /* a metric is above its threshold */
	bool may_miss_work; /* the process may have run on cores that do not count it */

	/* Of a multiplexed event, over all repeats. A region's has only the first two. */
	struct rawpmc_value raw;
	double share; /* of the cycles, during which it was counted */
	uint64_t slices;
	struct rawpmc_value estimate, estimate_low, estimate_high;

	/* In a region. */
	uint64_t nr_calls;
	struct rawpmc_value cost; /* of the marks, which every call includes */
	double mean; /* for one call */
	double per_repeat;
};

struct rawpmc_region_info {
	const char *name;
	int32_t tid; /* 0 unless the request is PER_THREAD */
	const char *thread; /* its name, or NULL */
	uint32_t flags; /* of the run, as far as they bear on it, and: */
	uint32_t call_flags; /* of the rows that its calls fell in */
	uint64_t flagged_calls;
	/* Marks without a partner, which are left out: */
	uint64_t unbalanced; /* the program made none */
	uint64_t cut; /* it lies outside what was measured */
	uint64_t lost;
	bool iterated; /* its calls are iterations, and their mean stands in for the median */
};

/* A top-down tree. A hybrid has one for each type of core. */
struct rawpmc_tree {
	const char *cores; /* "P-cores" or "E-cores" there, or else NULL */
	uint32_t first, end; /* its metrics, each after its parent */
	const struct rawpmc_quantity
		*bottleneck; /* the deepest on the path, or NULL for no values */
	bool useful_work; /* that is retiring, or a part of it */
	const char *meaning; /* a sentence */
	const char *deeper; /* the group of metrics below it, if those are not counted; or NULL */
};

/* What these return lasts until the session goes on. Only runs that have ended are in it. */
const struct rawpmc_total *rawpmc_session_total(struct rawpmc_session *session,
						const struct rawpmc_quantity *quantity);
/* One socket's part, of which only the value is set. NULL unless it is made of the uncore alone. */
const struct rawpmc_total *rawpmc_session_socket_total(struct rawpmc_session *session, int socket,
						       const struct rawpmc_quantity *quantity);

/* With TASK_TOTALS: a run as one row, the busiest part first. NULL unless it is split and whole. */
const struct rawpmc_row *rawpmc_session_run_total(struct rawpmc_session *session, unsigned int run);
/* With REGIONS: they are in the order of their names. NULL past the last. */
const struct rawpmc_region_info *rawpmc_session_region(struct rawpmc_session *session,
						       size_t index);
const struct rawpmc_total *rawpmc_region_total(const struct rawpmc_region_info *region,
					       const struct rawpmc_quantity *quantity);
/* NULL past the last. It lasts until the next call. */
const struct rawpmc_tree *rawpmc_session_tree(struct rawpmc_session *session, unsigned int index);

#define RAWPMC_MIN_SAMPLES 3

/* Half the 95% interval for the difference of two medians. NAN with too few values on a side. */
double rawpmc_median_margin(const struct rawpmc_samples *a, const struct rawpmc_samples *b);
/* Whether two sessions' quantities have different selectors or formulas, on one CPU model. */
bool rawpmc_quantities_differ(const struct rawpmc_quantity *a, const struct rawpmc_quantity *b);

#ifdef __cplusplus
}
#endif

#endif /* RAWPMC_PUBLIC_TOTALS_H */
