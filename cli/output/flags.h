/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whatever was lost, throttled, cut short or killed is a flag. Every view shows the flags of
 * its data, and they decide the exit status.
 */
#ifndef CLI_OUTPUT_FLAGS_H
#define CLI_OUTPUT_FLAGS_H

#include "util/util.h"

/* With these the totals are what the user asked for, but not those of all the command's work. */
#define PARTIAL_FLAGS                                                               \
	(RAWPMC_RUN_INTERRUPTED | RAWPMC_RUN_UNFINISHED | RAWPMC_RUN_LEFT_RUNNING | \
	 RAWPMC_RUN_UNCOUNTED)
/* With these, a comparison of two runs says nothing about the program. */
#define UNCOMPARABLE_FLAGS \
	(RAWPMC_RUN_COMPROMISED | PARTIAL_FLAGS | RAWPMC_RUN_FAILED | RAWPMC_RUN_OVERWRITTEN)

const char *flag_name(unsigned int bit);
const char *flag_meaning(unsigned int bit);

static inline int flags_verdict(unsigned int flags)
{
	if (flags & RAWPMC_RUN_COMPROMISED)
		return STATUS_COMPROMISED;
	return flags & RAWPMC_RUN_INCOMPLETE ? STATUS_INCOMPLETE : STATUS_OK;
}

static inline int comparison_status(unsigned int flags)
{
	return flags_verdict(flags) ?: flags & UNCOMPARABLE_FLAGS ? STATUS_INCOMPLETE : STATUS_OK;
}

#endif /* CLI_OUTPUT_FLAGS_H */
