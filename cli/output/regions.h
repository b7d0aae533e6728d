/* SPDX-License-Identifier: GPL-2.0 */
/* The table of what the calls of each marked region counted. */
#ifndef CLI_OUTPUT_REGIONS_H
#define CLI_OUTPUT_REGIONS_H

#include "output/summary.h"

/* The status for a session's flags. Here, lost marks spoil the totals. */
int regions_verdict(const struct rawpmc_info *info);
void print_regions(struct rawpmc_session *session, const struct format *format, FILE *file);
/* Calls that were left out or flagged. @side is "" or "A: " or "B: ". */
void print_region_problems(struct rawpmc_session *session, const char *side, FILE *out);

/* A sink that prints the regions when it finishes, as printer_open() does rows. */
int regions_open(struct sink **sink, struct rawpmc_session *session, const struct format *format,
		 const char *path);

#endif /* CLI_OUTPUT_REGIONS_H */
