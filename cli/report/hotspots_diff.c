// SPDX-License-Identifier: GPL-2.0
/* The table that compares two profiles. */
#include <math.h>

#include "output/metrics.h"
#include "output/text.h"
#include "profile/table.h"
#include "report/changes.h"
#include "report/report.h"

#define MAX_TABLE_LINES 32
#define MAX_TABLE_FUNCTIONS 15
#define TABLE_TITLES "event,a,b," CHANGE_TITLES ",self change,line,function,caller,file"
#define DATA_TITLES                                                                           \
	"event,a,b," CHANGE_TITLES ",function,file,line,caller,total_a,total_b,total_change," \
	"total_percent,total_low,total_high,total_verdict"

struct table {
	struct comparison comparison;
	struct changes changes;
	unsigned int splits;
};

/* An event or a metric on both sides. Without quantities, it is the amount. */
struct subject {
	const char *name;
	const struct rawpmc_quantity *in_a, *in_b;
};

static struct difference measure_change(const struct table *table, const struct subject *subject,
					double *const sums[2])
{
	const struct profile_pair *pair = table->changes.pair;

	if (!subject->in_a)
		return difference_of(pair, sums[0], WEIGHT_AMOUNT, sums[1], WEIGHT_AMOUNT);
	if (!is_metric(subject->in_a))
		return difference_of(pair, sums[0], WEIGHT_COUNTS + subject->in_a->index, sums[1],
				     WEIGHT_COUNTS + subject->in_b->index);
	return (struct difference){ profile_metric(pair->sides[0], subject->in_a, sums[0]),
				    profile_metric(pair->sides[1], subject->in_b, sums[1]), NAN };
}

static bool is_of_metric(const struct subject *subject)
{
	return subject->in_a && is_metric(subject->in_a);
}

static void add_number(struct grid *grid, const struct subject *subject, double value,
		       bool is_change)
{
	if (is_of_metric(subject))
		grid_real(grid, subject->in_a, value);
	else if (isnan(value))
		grid_skip(grid, 1);
	else if (is_change)
		grid_change(grid, value);
	else
		grid_count(grid, round_count(value));
}

/* The cells from "a" to "verdict". */
static void add_change(struct table *table, const struct subject *subject, double *const sums[2])
{
	struct difference difference = measure_change(table, subject, sums);
	double change = difference.b - difference.a;
	double margin = table->changes.critical * difference.error;
	bool mismatched = definitions_differ(&table->comparison, subject->in_a, subject->in_b);
	const char *no_verdict = is_of_metric(subject) ? "no interval" : "not enough data";
	struct grid *grid = &table->comparison.grid;

	add_number(grid, subject, difference.a, false);
	add_number(grid, subject, difference.b, false);
	add_number(grid, subject, change, true);
	grid_share(grid, change, isfinite(change) ? fabs(difference.a) : 0);
	add_number(grid, subject, change - margin, true);
	add_number(grid, subject, change + margin, true);
	table->comparison.mismatched |= mismatched;
	add_verdict(&table->comparison, isnan(margin) ? no_verdict : change_verdict(change, margin),
		    mismatched ? MISMATCH : NULL);
}

static bool has_totals(const struct table *table)
{
	struct profile *const *sides = table->changes.pair->sides;

	return sides[0]->has_callers && sides[1]->has_callers;
}

static void add_place(struct grid *grid, const struct frame *place)
{
	grid_line(grid, place ? place->source : NULL, place ? place->line : 0);
}

/* People get the totals first. The other formats start with the function's own counts. */
static void add_line(struct table *table, const struct changed *changed,
		     const struct subject *subject)
{
	const struct function *function = changed->frame->function;
	struct difference self = measure_change(table, subject, changed->sums[EXTENT_SELF]);
	struct grid *grid = &table->comparison.grid;
	bool for_people = grid->format == &table_format;

	grid_text(grid, subject->name);
	add_change(table, subject,
		   changed->sums[for_people && has_totals(table) ? EXTENT_TOTAL : EXTENT_SELF]);
	if (for_people) {
		if (has_totals(table))
			add_number(grid, subject, self.b - self.a, true);
		else
			grid_skip(grid, 1);
		add_place(grid, changed->place);
		grid_function(grid, ranks_files(table->splits) ? NULL : function);
		grid_function(grid, changed->caller);
		grid_file(grid, function->file);
		return;
	}
	grid_function(grid, ranks_files(table->splits) ? NULL : function);
	grid_file(grid, function->file);
	add_place(grid, changed->place);
	grid_function(grid, changed->caller);
	if (has_totals(table))
		add_change(table, subject, changed->sums[EXTENT_TOTAL]);
	else
		grid_skip(grid, 7);
}

/* What the samples were taken by comes first. */
static GArray *find_subjects(struct profile *const sides[2])
{
	const struct rawpmc_quantity *sampled =
		rawpmc_session_find(sides[0]->session, sides[0]->amount_name);
	GArray *subjects = g_array_new(false, false, sizeof(struct subject));
	struct subject amount = { .name = sides[0]->amount_name };

	if (!sampled)
		g_array_append_val(subjects, amount);
	for_each_quantity(in_a, sides[0]->info->quantities) {
		struct subject subject = { in_a->name, in_a, counterpart(sides[1]->session, in_a) };

		if (subject.in_b)
			g_array_insert_val(subjects, in_a == sampled ? 0 : subjects->len, subject);
	}
	return subjects;
}

static void print_culprit(const struct table *table, FILE *out)
{
	const struct changed *culprit = table->changes.culprit;
	struct difference total = change_in(&table->changes, culprit, EXTENT_TOTAL);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *name = shown_name(culprit->frame->function), *clean = NULL;

	g_string_printf(text, "Most of the %s is in %s", total.b > total.a ? "rise" : "fall",
			ranks_files(table->splits) ? basename(culprit->frame->function->file) :
						     name);
	if (culprit->place)
		g_string_append_printf(text, ", at %s:%u", basename(culprit->place->source),
				       culprit->place->line);
	clean = printable(text->str);
	fprintf(out, "%s.\n\n", clean);
}

static int print_changes(struct request *request, struct profile_pair *pair)
{
	g_autoptr(GArray) subjects = find_subjects(pair->sides);
	struct table table = { .splits = request->options->splits };
	bool for_people = request->format == &table_format;
	size_t shown;

	find_changes(&table.changes, pair, table.splits, 2 * subjects->len);
	shown = MIN(table.changes.all->len,
		    for_people ? CLAMP(MAX_TABLE_LINES / subjects->len, 3, MAX_TABLE_FUNCTIONS) :
				 SIZE_MAX);
	fprintf(remarks(request),
		"What each function counted in one run%s, going by its samples.\n",
		has_totals(&table) && for_people ? ", with its callees" : "");
	comparison_begin(&table.comparison, request, for_people ? TABLE_TITLES : DATA_TITLES);
	grid_may_cut(&table.comparison.grid, "line,function,caller,file");
	grid_may_drop(&table.comparison.grid, ranks_files(table.splits) ? "" : "file", 4);
	grid_may_drop(&table.comparison.grid, "self change", 3);
	grid_may_drop(&table.comparison.grid, "a,b", 2);
	grid_may_drop(&table.comparison.grid, "change", 1);
	if (table.changes.culprit)
		print_culprit(&table, remarks(request));
	for (size_t i = 0; i < shown; i++)
		for (size_t j = 0; j < subjects->len; j++)
			add_line(&table, table.changes.all->pdata[i],
				 &g_array_index(subjects, struct subject, j));
	grid_print(&table.comparison.grid, request->output.file);
	remark_on_rest(request, table.changes.all->len - shown);
	if (!has_totals(&table) && !quiet)
		fputs("With call stacks in both, from record -g, it would include the callees.\n",
		      remarks(request));
	print_sampling_warnings(pair->sides[0], "A: ", remarks(request));
	print_sampling_warnings(pair->sides[1], "B: ", remarks(request));
	g_ptr_array_unref(table.changes.all);
	return worse(comparison_verdict(&table.comparison, 0),
		     pair->lacks_names ? STATUS_INCOMPLETE : STATUS_OK);
}

int report_hotspots_diff(struct request *request)
{
	const struct options *options = request->options;
	bool stacks = has_callers(request->sessions[0]) && has_callers(request->sessions[1]);
	struct profile_request wanted =
		chosen_profile(options, stacks && !ranks_files(options->splits));
	struct profile_pair pair;
	int status = pair_load(&pair, request->sessions, &wanted);

	if (!has_failed(status))
		status = output_commit(&request->output, false) ?: print_changes(request, &pair);
	pair_free(&pair);
	return status;
}
