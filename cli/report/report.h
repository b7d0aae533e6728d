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
	const struct rawpmc_info *baseline; /* what stands for A if that is a text file, or NULL */
	char *harnesses[2]; /* that chose their iterations by time, or NULL */
};

/* Each returns a status, and commits the output once it has something to say. */
int report_overview(struct request *request);
int report_diff(struct request *request);
/* baseline.c. Both recordings of the comparison are B. */
int report_baseline(struct request *request);
int report_baseline_diff(struct request *request, const char *path);
bool is_baseline(const char *path);
/* budget.c: the gate for one recording, after its view. */
int check_budget(struct request *request);
int report_regions(struct request *request);
int report_hotspots(struct request *request);
int report_hotspots_diff(struct request *request);
int report_data(struct request *request);
int report_sharing(struct request *request);
int report_folded(struct request *request);
int report_pprof(struct request *request);
int report_perf_data(struct request *request);
int report_perfetto(struct request *request);

/* Remarks go with a table, but must stay out of CSV and JSON. */
static inline FILE *remarks(const struct request *request)
{
	return request->format == &table_format ? request->output.file : stderr;
}

static inline void remark_on_rest(const struct request *request, size_t nr_left_out)
{
	if (nr_left_out)
		fprintf(remarks(request), "%zu more; --csv lists all.\n", nr_left_out);
}

/* diff.c: the table that compares two recordings, and the gate that judges its lines. */
#define CHANGE_TITLES "change,percent,low,high,verdict"
#define OTHER_MODELS \
	"A and B come from different CPU models, where an event may mean different things"
#define MISMATCH "defined differently"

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
	bool is_new; /* only B has the region */
	bool iterated; /* the harness chose how many calls there are */
	const char *obstacle; /* these two as in struct change */
	double error;
	double means[2], totals[2]; /* of a region: its mean call, and all its calls in one run */
};

/* figures.c: fill in one side of a line, for a @region or else for the whole run. */
void take_side(struct compared_line *line, int side, struct rawpmc_session *session,
	       const struct rawpmc_region_info *region, const struct rawpmc_quantity *quantity);
/* A line with only B's side, for each event and metric of the run or of each region. */
GArray *lines_of(struct rawpmc_session *session, bool of_regions);
/* A hook for code, whose context is one of the request's harnesses. */
int take_harness(void *context, const struct rawpmc_code *code);
/* Replay one side, and learn its harness. A side without the regions that are wanted fails. */
int replay_side(struct request *request, int side);

void check_line(struct comparison *comparison, const struct compared_line *line, double a,
		double b);
void comparison_begin(struct comparison *comparison, struct request *request, const char *titles);
const char *change_verdict(double change, double margin);
/* It carries the flags of both sides, as nothing else does in CSV and JSON. */
void add_verdict(struct comparison *comparison, const char *text, const char *caveat);
void compare_medians(struct comparison *comparison, const struct compared_line *line);
/* The exit status. @spoiling are flags that make these totals wrong, beyond the usual ones. */
int comparison_verdict(struct comparison *comparison, unsigned int spoiling);

/* comparable.c: say how the recordings differ in what they measured, which fails a gate. */
void check_comparable(struct comparison *comparison);
/* Fail the gate, or say so above the table. It frees @reason. */
void refuse_comparison(struct comparison *comparison, char *reason);
/* "a process", "whole CPUs" or the like. */
const char *scope_of(const struct rawpmc_info *info);
/* Whether commands or marks bound what is compared. In a span of time, the calls may vary. */
bool spans_same_work(const struct comparison *comparison);
/* Whether the sides mean different things by one name. Either is NULL if its side lacks that. */
bool definitions_differ(const struct comparison *comparison, const struct rawpmc_quantity *in_a,
			const struct rawpmc_quantity *in_b);

#endif /* CLI_REPORT_REPORT_H */
