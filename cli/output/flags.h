/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whatever was lost, throttled, cut short or killed is a flag. Every view shows the flags of
 * its data, and they decide the exit status.
 */
#ifndef CLI_OUTPUT_FLAGS_H
#define CLI_OUTPUT_FLAGS_H

#include "session/row.h"
#include "sink.h"

/* With these, totals are wrong, or are not those of the whole run. */
#define COMPROMISING_FLAGS (ROW_COMPROMISED | RUN_KILLED | RUN_TRUNCATED)
/* With these the totals are right, but something else is missing. */
#define INCOMPLETE_FLAGS \
	(RAWPMC_ROW_MERGED | RAWPMC_ROW_THROTTLED | RUN_FAILED | RUN_MARKS_LOST | RUN_OVERWRITTEN)
/* With these the totals are what the user asked for, but not those of all the command's work. */
#define PARTIAL_FLAGS (RUN_INTERRUPTED | RUN_UNFINISHED | RUN_LEFT_RUNNING | RUN_UNCOUNTED)
/* With these, a comparison of two runs says nothing about the program. */
#define UNCOMPARABLE_FLAGS (COMPROMISING_FLAGS | PARTIAL_FLAGS | RUN_FAILED | RUN_OVERWRITTEN)

const char *flag_name(unsigned int bit);
const char *flag_meaning(unsigned int bit);
/* The flags for what a run lost or left out, apart from those of CMD's exit status. */
unsigned int outcome_flags(const struct outcome *outcome);

/* The flag for the counts after suspect_since_ns. */
static inline unsigned int suspect_flag(const struct rawpmc_status *status)
{
	return status->flags & RAWPMC_STATUS_STALLED ? RAWPMC_ROW_GAP : RAWPMC_ROW_FOREIGN;
}

static inline int flags_verdict(unsigned int flags)
{
	if (flags & COMPROMISING_FLAGS)
		return STATUS_COMPROMISED;
	return flags & INCOMPLETE_FLAGS ? STATUS_INCOMPLETE : STATUS_OK;
}

static inline int comparison_status(unsigned int flags)
{
	return flags_verdict(flags) ?: flags & UNCOMPARABLE_FLAGS ? STATUS_INCOMPLETE : STATUS_OK;
}

#endif /* CLI_OUTPUT_FLAGS_H */
