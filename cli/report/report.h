/* SPDX-License-Identifier: GPL-2.0 */
/* The views of a recording that "rawpmc report" offers. */
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include "output/grid.h"
#include "output/totals.h"
#include "process/file.h"
#include "options/options.h"
#include "report/gate.h"

struct request {
	const struct options *options;
	struct recording *recording;
	struct recording *other; /* B, of --diff */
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
int report_perfetto(struct request *request);

/* Remarks go with a table, but must stay out of CSV and JSON. */
static inline FILE *remarks(const struct request *request)
{
	return request->format == &table_format ? request->output.file : stderr;
}

/* diff.c: the table that compares two recordings, and the gate that judges its lines. */
enum compared {
	OF_RUNS,
	OF_REGIONS,
	OF_FUNCTIONS
};

#define MISMATCH "defined differently"
#define SOME_CORES "the process may have run on cores that do not count it"

struct comparison {
	struct request *request;
	struct totals *sides[2];
	bool of_regions;
	bool mismatched; /* some name stands for different things on the two sides */
	struct grid grid;
};

/* A line of the table, apart from the values whose medians it shows. */
struct compared_line {
	const char *name;
	const char *part; /* a region, or what the counts are per */
	const char *caveat; /* for the verdict, or NULL */
	bool mismatched;
	const char *obstacle; /* these two as in struct change */
	double error;
	double means[2], totals[2]; /* of a region: its mean call, and all its calls in one run */
};

void comparison_begin(struct comparison *comparison, struct request *request, struct totals *a,
		      struct totals *b, enum compared compared);
const char *change_verdict(double change, double margin);
/* It carries the flags of both sides, as nothing else does in CSV and JSON. */
void add_verdict(struct comparison *comparison, const char *text, const char *caveat);
/* @a or @b is NULL if that side lacks the event. */
void compare_counts(struct comparison *comparison, const struct compared_line *line,
		    struct distribution *a, struct distribution *b);
void compare_metric(struct comparison *comparison, const struct compared_line *line,
		    const struct metric *metric, const struct metric_values *a,
		    const struct metric_values *b);
/* The exit status. @spoiling are flags that make these totals wrong, beyond the usual ones. */
int comparison_verdict(struct comparison *comparison, unsigned int spoiling);

/* comparable.c: say how the recordings differ in what they measured, which fails a gate. */
void check_comparable(struct comparison *comparison);
/* Whether commands or marks bound what is compared. In a span of time, the calls may vary. */
bool spans_same_work(const struct comparison *comparison);
/* Whether the sides mean different things by one name. An index is -1 if its side lacks that. */
bool columns_differ(const struct comparison *comparison, int in_a, int in_b);
bool metrics_differ(const struct comparison *comparison, int in_a, int in_b);
/* Whether a process may have run on a type of core that does not count all of @columns. */
bool may_miss_work(const struct totals *totals, uint64_t columns);

#endif /* CLI_REPORT_REPORT_H */
