/* SPDX-License-Identifier: GPL-2.0 */
/* The rows sink, as its formats see it. */
#ifndef CLI_OUTPUT_PRINTER_H
#define CLI_OUTPUT_PRINTER_H

#include "output/summary.h"
#include "process/file.h"

/* What a line can have in it, in the order of CSV and JSON. */
enum field_kind {
	FIELD_TIME,
	FIELD_CPU,
	FIELD_ELAPSED,
	FIELD_FLAGS,
	FIELD_COUNT,
	FIELD_TICK,
	FIELD_RUN,
	FIELD_SET,
	FIELD_SET_CYCLES,
	FIELD_CORE,
	FIELD_SOCKET,
	FIELD_PID,
	FIELD_TID,
	FIELD_THREAD,
	FIELD_CGROUP,
	FIELD_METRIC,
};

#define MAX_FIELDS (FIELD_METRIC + RAWPMC_MAX_COLUMNS + RAWPMC_MAX_METRICS)

#define BATCH_SIZE 16384

struct line_field {
	enum field_kind kind;
	unsigned int index; /* of the column or metric */
	const char *name;
	char *label; /* the name as this format writes it */
	int width; /* in a table */
};

struct printer {
	struct sink sink;
	struct output output;
	const struct format *format;
	bool at_terminal;
	uint64_t nr_lines;
	unsigned int nr_first_columns; /* that come before the tick */
	bool begun;
	unsigned int nr_fields;
	struct line_field fields[MAX_FIELDS];
	double values[RAWPMC_MAX_METRICS]; /* of the row at hand */
	char *batch; /* lines go to the file many at a time */
	char *line; /* the next one; there is room for the longest */
	enum rows rows;
	bool keeps_cpus; /* apart, wherever they would otherwise be added up */
	bool by_task; /* a row that has tasks is printed as one row for each */
	char *thread,
		*cgroup; /* the names of the row at hand as this format writes them, or NULL */
	struct perf_lines *perf; /* what perf's layout keeps */
};

int write_lines(struct printer *printer);
/* Pass each of the row's tasks to the format. */
int print_by_task(void *context, const struct rawpmc_row *row);

/* Without intervals, a table usually has only the totals. */
static inline bool shows_rows(const struct printer *printer)
{
	return printer->sink.info->has_intervals || printer->keeps_cpus;
}

#endif /* CLI_OUTPUT_PRINTER_H */
