// SPDX-License-Identifier: GPL-2.0
/* Recording A against recording B. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/metrics.h"
#include "output/text.h"
#include "report/report.h"

#define TITLES "change,percent,low,high,verdict"
/* A region's total is mentioned if it changed by this share more or less than its median did. */
#define NOTABLE_SHARE 0.01
#define SOME_REPEATS "some repeats have no value for it"

const char *change_verdict(double change, double margin)
{
	if (change == 0 && margin == 0)
		return "same";
	if (fabs(change) <= margin)
		return "within noise";
	return change > 0 ? "higher" : "lower";
}

static void add_median(struct grid *grid, struct distribution *distribution)
{
	if (distribution && distribution->count)
		grid_count(grid, distribution_median(distribution));
	else
		grid_skip(grid, 1);
}

void add_verdict(struct comparison *comparison, const char *text, const char *caveat)
{
	char whole[64 + 2 * MAX_FIELD + 64], *end = stpcpy(whole, text);

	if (caveat)
		end += sprintf(end, " (%s)", caveat);
	for (int side = 0; side < 2; side++)
		if (totals_flags(comparison->sides[side]))
			end += sprintf(end, " (%c: %s)", 'A' + side,
				       flags_text(totals_flags(comparison->sides[side])).text);
	grid_text(&comparison->grid, whole);
}

static double median_of(struct distribution *distribution)
{
	return distribution && distribution->count ? (double)distribution_median(distribution) :
						     NAN;
}

/* A median hides a change in the rarer calls, and in the number of calls. */
static void check_line(struct comparison *comparison, const struct compared_line *line, double a,
		       double b)
{
	struct gate *gate = &comparison->request->gate;
	struct change change = {
		.name = line->name,
		.region = comparison->of_regions ? line->part : NULL,
		.a = a,
		.b = b,
		.error = line->error,
		.obstacle = line->mismatched ? "A and B define it differently" : line->obstacle,
	};

	if (!gate_check(gate, &change) || !comparison->of_regions)
		return;
	change.where = " in the mean call";
	change.a = line->means[0];
	change.b = line->means[1];
	if (!gate_check(gate, &change) || !spans_same_work(comparison))
		return;
	change.where = " in all calls of a run";
	change.only_percent = true;
	change.a = line->totals[0];
	change.b = line->totals[1];
	gate_check(gate, &change);
}

static void begin_line(struct comparison *comparison, const struct compared_line *line, double a,
		       double b)
{
	if (comparison->of_regions || !strcmp(line->part, "run"))
		check_line(comparison, line, a, b);
	comparison->mismatched |= line->mismatched;
	grid_text(&comparison->grid, comparison->of_regions ? line->part : line->name);
	grid_text(&comparison->grid, comparison->of_regions ? line->name : line->part);
}

/* @margin is NAN if there is too little data for one. */
static void end_line(struct comparison *comparison, const struct compared_line *line, double before,
		     double change, double margin)
{
	const double *whole = spans_same_work(comparison) ? line->totals : line->means;
	double share = (whole[1] - whole[0]) / fabs(whole[0]);
	double unexplained = fabs(share * fabs(before) - change) - fmax(margin, 0);
	const char *caveat = line->mismatched ? MISMATCH : line->caveat;
	char text[64];
	int length = sprintf(text, "%s",
			     isnan(margin) ? "not enough data" : change_verdict(change, margin));

	if (comparison->of_regions && (unexplained > NOTABLE_SHARE * fabs(before) ||
				       (!before && !change && fabs(share) > NOTABLE_SHARE)))
		snprintf(text + length, sizeof(text) - length, " (%s %+.4g%%)",
			 whole == line->totals ? "total" : "mean", 100 * share);
	add_verdict(comparison, text, caveat);
}

void compare_metric(struct comparison *comparison, const struct compared_line *line,
		    const struct metric *metric, const struct metric_values *a,
		    const struct metric_values *b)
{
	double before = values_median(a), after = values_median(b), change = after - before, margin;
	struct grid *grid = &comparison->grid;

	if (!a || !b || !values_margin(a, b, &margin))
		margin = NAN;
	begin_line(comparison, line, before, after);
	grid_metric(grid, metric, before);
	grid_metric(grid, metric, after);
	grid_metric(grid, metric, change);
	if (isfinite(change / before))
		grid_number(grid, 100 * change / fabs(before), 2);
	else
		grid_skip(grid, 1);
	grid_metric(grid, metric, change - margin);
	grid_metric(grid, metric, change + margin);
	if (a && b)
		end_line(comparison, line, before, change, margin);
	else
		add_verdict(comparison, a ? "only in A" : "only in B", line->caveat);
}

void compare_counts(struct comparison *comparison, const struct compared_line *line,
		    struct distribution *a, struct distribution *b)
{
	struct compared_line rounded = *line;
	struct grid *grid = &comparison->grid;
	double before, change, margin;

	begin_line(comparison, line, median_of(a), median_of(b));
	add_median(grid, a);
	add_median(grid, b);
	if (!a || !b || !a->count || !b->count) {
		grid_skip(grid, 4);
		add_verdict(comparison, !a ? "only in B" : (!b ? "only in A" : "not enough data"),
			    line->caveat);
		return;
	}
	before = (double)distribution_median(a);
	change = (double)(int64_t)(distribution_median(b) - distribution_median(a));
	grid_change(grid, change);
	if (before > 0)
		grid_number(grid, 100 * change / before, 2);
	else
		grid_skip(grid, 1);
	if (!median_margin(a, b, &margin)) {
		grid_skip(grid, 2);
		end_line(comparison, line, before, change, NAN);
		return;
	}
	grid_change(grid, floor(change - margin));
	grid_change(grid, ceil(change + margin));
	if (!line->caveat && (!distribution_is_exact(a) || !distribution_is_exact(b)))
		rounded.caveat = "medians within 1%";
	end_line(comparison, &rounded, before, change, margin);
}

void comparison_begin(struct comparison *comparison, struct request *request, struct totals *a,
		      struct totals *b, enum compared compared)
{
	static const char *const titles[] = {
		[OF_RUNS] = "event,per,median_a,median_b," TITLES,
		[OF_REGIONS] = "region,event,median_a,median_b," TITLES,
		[OF_FUNCTIONS] = "event,a,b," TITLES ",function,file",
	};
	const struct recording *recordings[] = { request->recording, request->other };
	const struct totals *sides[] = { a, b };
	FILE *out = remarks(request);

	*comparison =
		(struct comparison){ request, { a, b }, .of_regions = compared == OF_REGIONS };
	grid_init(&comparison->grid, request->format, titles[compared]);
	for (int i = 0; i < 2; i++) {
		char *path = printable(recordings[i]->path);

		fprintf(out, "%c: %s, %u run%s\n", 'A' + i, path, sides[i]->nr_runs,
			plural(sides[i]->nr_runs));
		print_warnings(sides[i], out);
		free(path);
	}
	check_comparable(comparison);
	fputs("The change from A to B has a 95% interval, from low to high.\n\n", out);
}

int comparison_verdict(struct comparison *comparison, unsigned int spoiling)
{
	struct gate *gate = &comparison->request->gate;
	int status;

	/* The gate's words come after the table. */
	fflush(comparison->request->output.file);
	status = gate_verdict(gate, totals_flags(comparison->sides[0]),
			      totals_flags(comparison->sides[1]), spoiling);
	return !status && !gate->nr_limits && comparison->mismatched ? STATUS_INCOMPLETE : status;
}

static struct distribution *distribution_of(struct totals *totals, int column, bool of_intervals)
{
	if (column < 0)
		return NULL;
	return of_intervals ? &totals->columns[column].intervals : &totals->columns[column].runs;
}

static void add_line(struct comparison *comparison, int in_a, int in_b, bool of_intervals)
{
	struct totals *a = comparison->sides[0], *b = comparison->sides[1];
	struct compared_line line = {
		.name = in_a < 0 ? b->experiment->columns.names[in_b] :
				   a->experiment->columns.names[in_a],
		.part = of_intervals ? "interval" : "run",
		.mismatched = columns_differ(comparison, in_a, in_b),
	};

	for (int side = 0; side < 2 && !of_intervals; side++) {
		struct totals *totals = comparison->sides[side];
		int column = side ? in_b : in_a;

		if (column < 0)
			continue;
		if (totals->multiplexed & BIT64(column)) {
			line.caveat = "estimates";
			line.error += column_error(&totals->columns[column]);
		}
		if (totals->columns[column].runs.count < totals->nr_whole_repeats)
			line.obstacle = SOME_REPEATS;
		else if (may_miss_work(totals, BIT64(column)))
			line.obstacle = SOME_CORES;
	}
	compare_counts(comparison, &line, distribution_of(a, in_a, of_intervals),
		       distribution_of(b, in_b, of_intervals));
}

static void add_lines(struct comparison *comparison, bool of_intervals)
{
	const struct columns *a = &comparison->sides[0]->experiment->columns;
	const struct columns *b = &comparison->sides[1]->experiment->columns;

	for (int i = 0; i < (int)a->count; i++)
		add_line(comparison, i, find_column(comparison->sides[1], a->names[i]),
			 of_intervals);
	for (int i = 0; i < (int)b->count; i++)
		if (find_column(comparison->sides[0], b->names[i]) < 0)
			add_line(comparison, -1, i, of_intervals);
}

static void add_metric_line(struct comparison *comparison, const struct metric *metric,
			    bool of_intervals)
{
	const int indices[] = { find_metric(comparison->sides[0], metric->name),
				find_metric(comparison->sides[1], metric->name) };
	struct compared_line line = {
		.name = metric->name,
		.part = of_intervals ? "interval" : "run",
		.mismatched = metrics_differ(comparison, indices[0], indices[1]),
	};
	const struct metric_values *values[2] = {};

	for (int side = 0; side < 2; side++) {
		struct totals *totals = comparison->sides[side];
		int i = indices[side];

		if (i < 0)
			continue;
		values[side] =
			of_intervals ? &totals->metric_intervals[i] : &totals->metric_runs[i];
		if (of_intervals)
			continue;
		if (metric_is_inexact(totals, &totals->experiment->metrics.list[i])) {
			line.caveat = "counted at different times";
			line.error += metric_total(totals, i).result.error;
		}
		if (values[side]->count < totals->nr_whole_repeats)
			line.obstacle = SOME_REPEATS;
		else if (may_miss_work(totals, totals->experiment->metrics.list[i].needs))
			line.obstacle = SOME_CORES;
	}
	compare_metric(comparison, &line, metric, values[0], values[1]);
}

static void add_metric_lines(struct comparison *comparison, bool of_intervals)
{
	const struct totals *a = comparison->sides[0], *b = comparison->sides[1];

	/* A gate can name the ratio of an old recording. */
	if (!nr_shown_metrics(a) && !nr_shown_metrics(b) && !comparison->request->gate.nr_limits)
		return;
	for (unsigned int i = 0; i < a->experiment->metrics.count; i++)
		add_metric_line(comparison, &a->experiment->metrics.list[i], of_intervals);
	for (unsigned int i = 0; i < b->experiment->metrics.count; i++)
		if (find_metric(a, b->experiment->metrics.list[i].name) < 0)
			add_metric_line(comparison, &b->experiment->metrics.list[i], of_intervals);
}

static int print_diff(struct request *request, struct totals *sides)
{
	const struct rawpmc_params *a = &sides[0].rows.params, *b = &sides[1].rows.params;
	bool repeated = request->recording->experiment.nr_repeats >= MIN_SAMPLES &&
			request->other->experiment.nr_repeats >= MIN_SAMPLES;
	bool both_have_rows = has_intervals(a) && has_intervals(b);
	bool same_rows =
		a->interval_ns == b->interval_ns && (a->interval_ns || a->period == b->period);
	struct comparison comparison;

	comparison_begin(&comparison, request, &sides[0], &sides[1], OF_RUNS);
	add_lines(&comparison, false);
	compare_counts(&comparison, &(struct compared_line){ .name = "elapsed_ns", .part = "run" },
		       &sides[0].durations, &sides[1].durations);
	add_metric_lines(&comparison, false);
	if (!repeated && both_have_rows && same_rows) {
		add_lines(&comparison, true);
		add_metric_lines(&comparison, true);
	}
	grid_print(&comparison.grid, request->output.file);
	if (!repeated && !quiet)
		fputs("\nThe noise from one run to the next shows only in repeats: record both with -r 5 or more.\n",
		      remarks(request));
	if (!repeated && !quiet && both_have_rows && !same_rows)
		fputs("Their intervals differ; -i with a multiple of both compares those too.\n",
		      remarks(request));
	return comparison_verdict(&comparison, 0);
}

int report_diff(struct request *request)
{
	static const struct totals_hooks hooks = { .wants_intervals = true, .wants_metrics = true };
	const struct window *window = &request->options->window;
	struct totals *sides = xcalloc(2, sizeof(*sides));
	int status = replay_totals(window, request->recording, &sides[0], &hooks);

	if (!has_failed(status))
		status = replay_totals(window, request->other, &sides[1], &hooks);
	if (!has_failed(status))
		status = output_commit(&request->output, false) ?: print_diff(request, sides);
	totals_free(&sides[0]);
	totals_free(&sides[1]);
	free(sides);
	return status;
}
