// SPDX-License-Identifier: GPL-2.0
/* Recording A against recording B. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/metrics.h"
#include "output/text.h"
#include "report/report.h"

/* A region's total is mentioned if it changed by this share more or less than its median did. */
#define NOTABLE_SHARE 0.01

const char *change_verdict(double change, double margin)
{
	if (change == 0 && margin == 0)
		return "same";
	if (fabs(change) <= margin)
		return "within noise";
	return change > 0 ? "higher" : "lower";
}

void add_verdict(struct comparison *comparison, const char *text, const char *caveat)
{
	char whole[64 + 2 * MAX_FIELD + 64], *end = stpcpy(whole, text);

	if (caveat)
		end += sprintf(end, " (%s)", caveat);
	for (int side = 0; side < 2; side++)
		if (comparison->sides[side]->summary->flags)
			end += sprintf(end, " (%c: %s)", 'A' + side,
				       flags_text(comparison->sides[side]->summary->flags).text);
	grid_text(&comparison->grid, whole);
}

/* A median hides a change in the rarer calls, and in the number of calls. */
void check_line(struct comparison *comparison, const struct compared_line *line, double a, double b)
{
	struct gate *gate = &comparison->request->gate;
	struct change change = {
		.quantity = line->quantity,
		.region = comparison->of_regions ? line->part : NULL,
		.a = a,
		.b = b,
		.is_new = line->is_new,
		.error = line->error,
		.obstacle = line->mismatched ? "A and B define it differently" : line->obstacle,
	};

	if (!gate_check(gate, &change) || !comparison->of_regions || line->iterated)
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
	grid_text(&comparison->grid, comparison->of_regions ? line->part : line->quantity->name);
	grid_text(&comparison->grid, comparison->of_regions ? line->quantity->name : line->part);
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
	const char *unjudged =
		line->iterated || comparison->request->baseline ? "no interval" : "not enough data";
	int length = sprintf(text, "%s", isnan(margin) ? unjudged : change_verdict(change, margin));

	if (comparison->of_regions && !line->iterated && !isnan(change) &&
	    (unexplained > NOTABLE_SHARE * fabs(before) ||
	     (!before && !change && fabs(share) > NOTABLE_SHARE)))
		snprintf(text + length, sizeof(text) - length, " (%s %+.4g%%)",
			 whole == line->totals ? "total" : "mean", 100 * share);
	add_verdict(comparison, text, caveat);
}

/* A change of a count has a sign. @rounded_off is to the outside of an interval. */
static void add_change(struct grid *grid, const struct rawpmc_quantity *quantity, double change,
		       double (*rounded_off)(double))
{
	if (is_metric(quantity) || isnan(change))
		grid_real(grid, quantity, change);
	else
		grid_change(grid, rounded_off(change));
}

void compare_medians(struct comparison *comparison, const struct compared_line *line)
{
	const struct rawpmc_samples *a = line->samples[0], *b = line->samples[1];
	const struct rawpmc_quantity *quantity = line->quantity;
	struct rawpmc_value none = { .real = NAN };
	struct rawpmc_value before = a ? a->median : none, after = b ? b->median : none;
	double change = after.real - before.real,
	       margin = a && b && a->count && b->count ? rawpmc_median_margin(a, b) : NAN;
	struct compared_line rounded = *line;
	struct grid *grid = &comparison->grid;

	if (!is_metric(quantity) && !isnan(change))
		change = (double)(int64_t)(after.count - before.count);
	begin_line(comparison, line, before.real, after.real);
	grid_value(grid, quantity, before);
	grid_value(grid, quantity, after);
	add_change(grid, quantity, change, round);
	if (isfinite(change / before.real))
		grid_number(grid,
			    100 * (line->iterated ? after.real - before.real : change) /
				    fabs(before.real),
			    2);
	else
		grid_skip(grid, 1);
	add_change(grid, quantity, change - margin, floor);
	add_change(grid, quantity, change + margin, ceil);
	if (!a || !b) {
		add_verdict(comparison, a ? "only in A" : "only in B", line->caveat);
		return;
	}
	if (!line->caveat && !is_metric(quantity) && !isnan(margin) &&
	    (a->approximate || b->approximate))
		rounded.caveat = "approximate";
	end_line(comparison, &rounded, before.real, change, margin);
}

void comparison_begin(struct comparison *comparison, struct request *request, const char *titles)
{
	FILE *out = remarks(request);

	*comparison =
		(struct comparison){ request, .of_regions = g_str_has_prefix(titles, "region,") };
	grid_init(&comparison->grid, request->format, titles);
	grid_may_cut(&comparison->grid, "region");
	grid_may_drop(&comparison->grid, "low,high", 5);
	grid_may_drop(&comparison->grid, "median_a,median_b", 1);
	for (int i = 0; i < 2; i++) {
		const struct rawpmc_info *side =
			(i ? NULL : request->baseline) ?: rawpmc_session_info(request->sessions[i]);
		char *path = printable(side->path);

		comparison->sides[i] = side;
		fprintf(out, "%c: %s, %u run%s\n", 'A' + i, path, side->summary->nr_runs,
			plural(side->summary->nr_runs));
		print_warnings(side, out);
		free(path);
	}
	check_comparable(comparison);
	fputs(request->baseline ?
		      "\n" :
		      "The change from A to B has a 95% interval, from low to high.\n\n",
	      out);
}

int comparison_verdict(struct comparison *comparison, unsigned int spoiling)
{
	struct gate *gate = &comparison->request->gate;
	int status;

	/* The gate's words come after the table. */
	fflush(comparison->request->output.file);
	status = gate_verdict(gate, comparison->sides[0]->summary->flags,
			      comparison->sides[1]->summary->flags, spoiling);
	return !status && !gate->nr_limits && comparison->mismatched ? STATUS_INCOMPLETE : status;
}

/* For a quantity of side @own, which the other side may lack. */
static void add_line(struct comparison *comparison, int own, const struct rawpmc_quantity *quantity,
		     bool of_intervals)
{
	const struct rawpmc_quantity *other =
		counterpart(comparison->request->sessions[!own], quantity);
	const struct rawpmc_quantity *pair[] = { own ? other : quantity, own ? quantity : other };
	struct compared_line line = {
		.quantity = quantity,
		.part = of_intervals ? "interval" : "run",
		.mismatched = definitions_differ(comparison, pair[0], pair[1]),
	};

	/* A's line has it already. */
	if (own && other)
		return;
	for (int side = 0; side < 2; side++) {
		struct rawpmc_session *session = comparison->request->sessions[side];

		if (side != own && !other)
			continue;
		if (of_intervals)
			line.samples[side] = rawpmc_session_total(session, pair[side])->intervals;
		else
			take_side(&line, side, session, NULL, pair[side]);
	}
	compare_medians(comparison, &line);
}

/* Those of A, and then those that only B has. */
static void add_lines(struct comparison *comparison, enum rawpmc_quantity_kind kind,
		      bool of_intervals)
{
	for (int side = 0; side < 2; side++)
		for_each_quantity(quantity, comparison->sides[side]->quantities)
			if (quantity->kind == kind)
				add_line(comparison, side, quantity, of_intervals);
}

static int print_diff(struct request *request)
{
	const struct rawpmc_info *a = rawpmc_session_info(request->sessions[0]);
	const struct rawpmc_info *b = rawpmc_session_info(request->sessions[1]);
	bool repeated = a->nr_repeats >= RAWPMC_MIN_SAMPLES && b->nr_repeats >= RAWPMC_MIN_SAMPLES;
	bool both_have_rows = a->has_intervals && b->has_intervals;
	bool same_rows = a->params->interval_ns == b->params->interval_ns &&
			 (a->params->interval_ns || a->params->period == b->params->period);
	struct comparison comparison;

	comparison_begin(&comparison, request, "event,per,median_a,median_b," CHANGE_TITLES);
	add_lines(&comparison, RAWPMC_QUANTITY_EVENT, false);
	add_line(&comparison, 0, a->elapsed, false);
	add_lines(&comparison, RAWPMC_QUANTITY_METRIC, false);
	if (!repeated && both_have_rows && same_rows) {
		add_lines(&comparison, RAWPMC_QUANTITY_EVENT, true);
		add_lines(&comparison, RAWPMC_QUANTITY_METRIC, true);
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
	int status = replay_side(request, 0);

	if (!has_failed(status))
		status = replay_side(request, 1);
	if (has_failed(status))
		return status;
	return output_commit(&request->output, false) ?: print_diff(request);
}
