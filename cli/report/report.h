/* SPDX-License-Identifier: GPL-2.0 */
/* The views of a recording that "rawpmc report" offers. */
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include "output/grid.h"
#include "output/summary.h"
#include "process/file.h"
#include "options/options.h"
#include "report/gate.h"

struct request {
	const struct options *options;
	struct rawpmc_session *sessions[2]; /* A, and B of --diff or NULL */
	const struct format *format;
	struct output output;
	struct gate gate;
};

/* Each returns a status, and commits the output once it has something to say. */
int report_overview(struct request *request);
int report_diff(struct request *request);
int report_regions(struct request *request);
int report_hotspots(struct request *request);
int report_hotspots_diff(struct request *request);
int report_folded(struct request *request);
int report_pprof(struct request *request);
int report_perf_data(struct request *request);
int report_perfetto(struct request *request);

/* Remarks go with a table, but must stay out of CSV and JSON. */
static inline FILE *remarks(const struct request *request)
{
	return request->format == &table_format ? request->output.file : stderr;
}

/* diff.c: the table that compares two recordings, and the gate that judges its lines. */
#define CHANGE_TITLES "change,percent,low,high,verdict"
#define MISMATCH "defined differently"
#define SOME_CORES "the process may have run on cores that do not count it"

struct comparison {
	struct request *request;
	const struct rawpmc_info *sides[2];
	bool of_regions;
	bool mismatched; /* some name stands for different things on the two sides */
	struct grid grid;
};

/* A line of the table. */
struct compared_line {
	const struct rawpmc_quantity *quantity;
	const struct rawpmc_samples *samples[2]; /* NULL if that side lacks it */
	const char *part; /* a region, or what the counts are per */
	const char *caveat; /* for the verdict, or NULL */
	bool mismatched;
	const char *obstacle; /* these two as in struct change */
	double error;
	double means[2], totals[2]; /* of a region: its mean call, and all its calls in one run */
};

void comparison_begin(struct comparison *comparison, struct request *request, const char *titles);
const char *change_verdict(double change, double margin);
/* It carries the flags of both sides, as nothing else does in CSV and JSON. */
void add_verdict(struct comparison *comparison, const char *text, const char *caveat);
void compare_medians(struct comparison *comparison, const struct compared_line *line);
/* The exit status. @spoiling are flags that make these totals wrong, beyond the usual ones. */
int comparison_verdict(struct comparison *comparison, unsigned int spoiling);

/* comparable.c: say how the recordings differ in what they measured, which fails a gate. */
void check_comparable(struct comparison *comparison);
/* Whether commands or marks bound what is compared. In a span of time, the calls may vary. */
bool spans_same_work(const struct comparison *comparison);
/* Whether the sides mean different things by one name. Either is NULL if its side lacks that. */
bool definitions_differ(const struct comparison *comparison, const struct rawpmc_quantity *in_a,
			const struct rawpmc_quantity *in_b);

#endif /* CLI_REPORT_REPORT_H */
