/* SPDX-License-Identifier: GPL-2.0 */
/* One line of "perf stat -x," or of "perf stat -j". */
#ifndef CLI_OUTPUT_PERF_LINE_H
#define CLI_OUTPUT_PERF_LINE_H

#include "output/format.h"

/* The first five are left out if they are NULL, and any other is then empty. */
struct perf_line {
	const char *time, *cpu, *thread, *cgroup, *variance;
	const char *count, *unit, *event;
	const char *running, *percent;
	const char *value, *label;
};

void print_perf_line(const struct format *format, FILE *out, const struct perf_line *line);

#endif /* CLI_OUTPUT_PERF_LINE_H */
