/* SPDX-License-Identifier: GPL-2.0 */
/* The formats that rows and results are printed in. */
#ifndef CLI_OUTPUT_FORMAT_H
#define CLI_OUTPUT_FORMAT_H

#include "output/sink.h"

struct printer;

struct format {
	void (*begin_run)(struct printer *printer); /* may be NULL */
	void (*header)(struct printer *printer); /* once, before the first row; may be NULL */
	int (*row)(struct printer *printer, const struct rawpmc_row *row); /* returns a status */
	/* With @per_cpu or @summary: each row that goes into the sum. */
	int (*part)(struct printer *printer, const struct rawpmc_row *row);
	int (*end_run)(struct printer *printer); /* may be NULL */
	void (*footer)(struct printer *printer); /* once, after the last row; may be NULL */
	void (*release)(struct printer *printer); /* may be NULL */
	char *(*quote)(const char *text); /* the caller frees it */
	bool adds_up_cpus;

	/* Only in perf's layout: its -x, -j, -A, --summary and --no-csv-summary. */
	char separator;
	bool as_json, per_cpu, summary, bare_summary;
};

enum rows {
	ROWS_OF_EACH_CPU, /* but a task's are added up where they can be, and so are a table's totals */
	ROWS_APART, /* none are */
	ROWS_SUMMED,
	ONLY_TOTALS,
};

extern const struct format table_format, csv_format, json_format, perf_csv_format;

/*
 * Rows to @path, or to stdout if it is NULL, and the closing summary to stderr. An existing
 * file stays as it is until the first run begins, and a new one is gone again if none does.
 * With @by_thread, even summed rows are split among their tasks.
 */
int printer_open(struct sink **sink, struct rawpmc_session *session, const struct format *format,
		 enum rows rows, bool by_thread, const char *path);

#endif /* CLI_OUTPUT_FORMAT_H */
