// SPDX-License-Identifier: MIT
/* From how a run ended to the flags of the summary. */
#include "totals/totals.h"

static unsigned int status_flags(const struct rawpmc_status *status)
{
	unsigned int harmless = RAWPMC_STATUS_LOST_OVERFLOW | RAWPMC_STATUS_THREADS_UNLISTED |
				RAWPMC_STATUS_MARKS_LOST;
	bool lost_marks = status->marks_dropped || status->flags & RAWPMC_STATUS_MARKS_LOST;

	/* A loss that a newer module knows of is taken to be a serious one. */
	return (status->flags & ~harmless ? RAWPMC_ROW_GAP : 0) |
	       (status->flags & RAWPMC_STATUS_LOST_OVERFLOW ? RAWPMC_ROW_MERGED : 0) |
	       (status->uncounted_ns ? RAWPMC_RUN_UNCOUNTED : 0) |
	       (lost_marks ? RAWPMC_RUN_MARKS_LOST : 0);
}

static unsigned int outcome_flags(const struct outcome *outcome)
{
	return status_flags(&outcome->status) |
	       (outcome->overwritten ? RAWPMC_RUN_OVERWRITTEN : 0) |
	       (outcome->suspect_since_ns ? suspect_flag(&outcome->status) : 0) |
	       (outcome->unfinished ? RAWPMC_RUN_UNFINISHED : 0) |
	       (outcome->left_running ? RAWPMC_RUN_LEFT_RUNNING : 0);
}

void totals_add_outcome(struct totals *totals, const struct outcome *outcome)
{
	struct rawpmc_summary *summary = &totals->summary;
	struct rawpmc_status *status = &totals->status;

	summary->flags |= outcome_flags(outcome) |
			  (totals->experiment->ending ?: exit_flags(outcome->exit_status));
	status->size = sizeof(*status);
	status->flags |= outcome->status.flags;
	status->uncounted_ns += outcome->status.uncounted_ns;
	status->marks_dropped += outcome->status.marks_dropped;
	status->marks_too_fast += outcome->status.marks_too_fast;
	status->marks_uncounted += outcome->status.marks_uncounted;
	status->marks_bad_name += outcome->status.marks_bad_name;
	status->readings_adjusted += outcome->status.readings_adjusted;
	status->samples_lost += outcome->status.samples_lost;
	if (summary->suspect_since_ns)
		return;
	summary->suspect_since_ns = outcome->suspect_since_ns;
	if (outcome->suspect_since_ns > totals->run.start_ns)
		summary->suspect_after_ns = outcome->suspect_since_ns - totals->run.start_ns;
}
