/* SPDX-License-Identifier: GPL-2.0 */
/* "rawpmc bench": a snippet is assembled, run in a confined child, and its counts are shown. */
#ifndef CLI_BENCH_SNIPPET_H
#define CLI_BENCH_SNIPPET_H

#include "output/format.h"

struct timeline {
	const struct rawpmc_bench *bench;
	const char *title;
};

/*
 * assemble.c: *@code stays NULL for no bytes, and is the caller's whatever the status.
 * @option names @source.
 */
int assemble(const char *option, const char *source, bool att_syntax, GBytes **code);

/* confine.c: take one pass. A run that takes over @timeout_ns of CPU time ends it. */
int run_confined(struct rawpmc_bench *bench, unsigned int pass, uint64_t timeout_ns);

/* show.c */
void print_results(const struct rawpmc_bench *bench, const struct format *format, FILE *out);

/* For picture_draw(), with a struct timeline. */
void write_timeline(const void *data, const char *terminal, FILE *out);

#endif /* CLI_BENCH_SNIPPET_H */
