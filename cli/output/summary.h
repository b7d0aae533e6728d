/* SPDX-License-Identifier: GPL-2.0 */
/* The closing summary: totals, and how far they can be trusted. */
#ifndef CLI_OUTPUT_SUMMARY_H
#define CLI_OUTPUT_SUMMARY_H

#include "output/flags.h"
#include "output/format.h"
#include "output/sink.h"

/* summary.c */
/* One line for each event and metric, for a program to read. */
void print_totals_grid(struct rawpmc_session *session, const struct format *format, FILE *out);
/* The totals and the disturbances on stderr; with -q, only the warnings. */
void print_summary(struct rawpmc_session *session);
void print_totals(struct rawpmc_session *session, FILE *out);
void print_disturbances(const struct rawpmc_info *info, FILE *out);
/* Only the part of the disturbances that says why totals are wrong or incomplete. */
void print_warnings(const struct rawpmc_info *info, FILE *out);

/* topdown.c: the trees, if there are any. */
void print_topdown(struct rawpmc_session *session, FILE *out);

#endif /* CLI_OUTPUT_SUMMARY_H */
