/* SPDX-License-Identifier: MIT */
/* The rows of all runs, added up. */
#ifndef RAWPMC_TOTALS_H
#define RAWPMC_TOTALS_H

#include "rows/quantity.h"
#include "rows/row.h"
#include "rows/sum.h"
#include "totals/distribution.h"

/* Each pass has a column of its own. */
#define MAX_PASSES MAX_COLUMNS

/* A column that several passes count is taken from the first of them. */
struct quantity_total {
	struct rawpmc_total shown;
	struct distribution repeats; /* the total of each; if multiplexed, its estimate */
	struct distribution intervals;
	struct estimator run_slices, all_slices;
	double latest; /* the total or estimate of this repeat, or NAN */
};

/* What a CPU has added to the totals. */
struct cpu_total {
	uint64_t columns;
	uint64_t uncore; /* the columns that it counts for its socket; they are not in @columns */
	int socket;
	uint64_t counts[MAX_COLUMNS];
};

/* The state of the latest run. */
struct run_total {
	bool open;
	bool has_intervals; /* each row is one, and they are kept */
	uint64_t start_ns;
	unsigned int nr_scopes;
	struct rawpmc_sum *scopes;
	struct rawpmc_sum *slices; /* one for each CPU, if there are several sets */
	struct rawpmc_sum *whole; /* it has the parts at once, and the counts at the end */
	struct rawpmc_summary before;
};

/* The passes of the latest repeat. */
struct passes {
	unsigned int repeat, pass;
	uint64_t earlier; /* the columns that earlier ones counted */
	uint64_t columns[MAX_PASSES]; /* those that are taken from each, in any repeat */
	uint64_t anchor_min, anchor_max;
};

/* All zeros but for the first four is an empty one. */
struct totals {
	const struct experiment *experiment;
	struct quantities *quantities;
	const struct row_builder *rows;
	uint64_t keep; /* RAWPMC_REQUEST_* */

	struct rawpmc_summary summary;
	struct rawpmc_status status;
	uint64_t flagged[RAWPMC_NR_ROW_FLAGS];
	uint64_t multiplexed;
	uint64_t uncore;
	struct rawpmc_total of_socket;
	struct quantity_total *of; /* by quantity_number() */
	unsigned int nr_cpus;
	struct cpu_total *cpus;
	struct run_total run;
	struct passes passes;
	size_t nr_kept;
	struct rawpmc_sum **kept; /* each run's; NULL for one that is left out, or not split */
};

/* totals.c. The builder has been made for @run. */
int totals_begin_run(struct totals *totals, const struct run *run);
int totals_add_row(struct totals *totals, const struct rawpmc_row *row);
/* If adds_up_intervals(), it needs the sum of each interval too. */
int totals_add_interval(struct totals *totals, const struct rawpmc_row *row);
/* Bring the summary up to date in the middle of a run. */
void totals_refresh(struct totals *totals);
/* @outcome is NULL for a run that was broken off. */
int totals_end_run(struct totals *totals, const struct outcome *outcome);
/* Leave it empty. */
void totals_clear(struct totals *totals);

/* A process leaves most CPUs' rows empty, so its intervals are of all CPUs together. */
static inline bool adds_up_intervals(const struct totals *totals)
{
	const struct rawpmc_params *params = &totals->rows->params;

	return totals->keep & RAWPMC_REQUEST_INTERVALS && counts_some_tasks(params) &&
	       params->interval_ns && params->nr_sets <= 1;
}

/* The flag for the counts after suspect_since_ns. */
static inline unsigned int suspect_flag(const struct rawpmc_status *status)
{
	return status->flags & RAWPMC_STATUS_STALLED ? RAWPMC_ROW_GAP : RAWPMC_ROW_FOREIGN;
}

/* outcome.c: what a run lost or left out. */
void totals_add_outcome(struct totals *totals, const struct outcome *outcome);

/* results.c */
const struct rawpmc_total *totals_get(struct totals *totals,
				      const struct rawpmc_quantity *quantity);
const struct rawpmc_total *totals_get_socket(struct totals *totals, int socket,
					     const struct rawpmc_quantity *quantity);
/* From the totals of the repeat that has just ended. */
double metric_of_repeat(const struct totals *totals, unsigned int index);
/* With no values, but with what does not depend on those. */
struct rawpmc_total empty_total(const struct totals *totals,
				const struct rawpmc_quantity *quantity);
const struct rawpmc_row *totals_get_run(struct totals *totals, unsigned int run);

struct tree_result {
	struct rawpmc_tree shown;
	struct long_text meaning, deeper;
};

bool totals_get_tree(struct totals *totals, unsigned int index, struct tree_result *result);

#endif /* RAWPMC_TOTALS_H */
