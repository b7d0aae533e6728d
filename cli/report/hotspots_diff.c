// SPDX-License-Identifier: GPL-2.0
/*
 * The hotspots of two recordings, function by function. It compares counts and not shares,
 * since one function's gain changes the share of every other. Two builds may have different
 * paths, so functions are matched by name alone.
 */
#include <math.h>

#include "util/set.h"
#include "output/metrics.h"
#include "output/text.h"
#include "report/report.h"

#define MAX_TABLE_FUNCTIONS 15
#define Z_95 1.96
/* With fewer on both sides together, that interval would be too narrow. */
#define LEAST_SAMPLES 10

struct pair {
	const char *name; /* its key */
	const char *file;
	double size; /* of its change, for the order */
	double *weights[2];
	double room[];
};

struct pairs {
	struct comparison comparison;
	struct profile *sides[2];
	GHashTable *known;
	GPtrArray *all;
};

DEFINE_KEY(pair, offsetof(struct pair, file))

static void add_side(struct pairs *pairs, int side)
{
	unsigned int first = pairs->sides[0]->nr_weights,
		     both = first + pairs->sides[1]->nr_weights;
	struct profile *profile = pairs->sides[side];

	for (size_t i = 0; i < profile->stacks->len; i++) {
		const struct stack *stack = profile->stacks->pdata[i];
		const struct frame **frames;
		struct pair *pair;
		const char *name;

		profile_frames(profile, stack, &frames);
		name = frames[0]->function->name;
		pair = set_intern(pairs->known, pairs->all, &name, sizeof(name),
				  sizeof(*pair) + both * sizeof(double));
		pair->file = frames[0]->function->file;
		pair->weights[0] = pair->room;
		pair->weights[1] = pair->room + first;
		add_weights(profile, pair->weights[side], stack_weights(stack));
	}
}

/* Every pass has time and the trigger, but a column is taken from one of them. */
static double in_one_run(const struct pairs *pairs, const struct pair *pair, int side, int index)
{
	const struct rawpmc_info *info = pairs->sides[side]->info;
	unsigned int nr_runs = index < WEIGHT_COUNTS ? info->summary->nr_runs : info->repeat + 1;

	return pair->weights[side][index] / nr_runs;
}

/* The number of samples in a function is taken to be Poisson's. */
static double variance(double value, const double *weights)
{
	return weights[WEIGHT_SAMPLES] ? value * value / weights[WEIGHT_SAMPLES] : 0;
}

static void end_line(struct pairs *pairs, const struct pair *pair, const char *verdict,
		     bool mismatched)
{
	struct grid *grid = &pairs->comparison.grid;

	pairs->comparison.mismatched |= mismatched;
	add_verdict(&pairs->comparison, verdict, mismatched ? MISMATCH : NULL);
	grid_text(grid, pair->name);
	grid_text(grid, grid->format == &table_format ? basename(pair->file) : pair->file);
}

static void add_percent(struct grid *grid, double before, double after)
{
	if (isfinite(after / before))
		grid_number(grid, 100 * (after - before) / fabs(before), 2);
	else
		grid_skip(grid, 1);
}

static void add_count_line(struct pairs *pairs, const struct pair *pair, const char *event,
			   int in_a, int in_b)
{
	double a = in_one_run(pairs, pair, 0, in_a), b = in_one_run(pairs, pair, 1, in_b);
	double margin = Z_95 * sqrt(variance(a, pair->weights[0]) + variance(b, pair->weights[1]));
	bool mismatched =
		in_a >= WEIGHT_COUNTS &&
		definitions_differ(&pairs->comparison,
				   pairs->sides[0]->info->quantities[in_a - WEIGHT_COUNTS],
				   pairs->sides[1]->info->quantities[in_b - WEIGHT_COUNTS]);
	struct grid *grid = &pairs->comparison.grid;

	grid_text(grid, event);
	grid_count(grid, round_count(a));
	grid_count(grid, round_count(b));
	grid_change(grid, b - a);
	add_percent(grid, a, b);
	if (pair->weights[0][WEIGHT_SAMPLES] + pair->weights[1][WEIGHT_SAMPLES] < LEAST_SAMPLES) {
		grid_skip(grid, 2);
		end_line(pairs, pair, "not enough data", mismatched);
		return;
	}
	grid_change(grid, b - a - margin);
	grid_change(grid, b - a + margin);
	end_line(pairs, pair, change_verdict(b - a, margin), mismatched);
}

static void add_metric_line(struct pairs *pairs, const struct pair *pair,
			    const struct rawpmc_quantity *metric,
			    const struct rawpmc_quantity *in_b)
{
	double a = profile_metric(pairs->sides[0], metric, pair->weights[0]);
	double b = profile_metric(pairs->sides[1], in_b, pair->weights[1]);
	struct grid *grid = &pairs->comparison.grid;

	grid_text(grid, metric->name);
	grid_real(grid, metric, a);
	grid_real(grid, metric, b);
	grid_real(grid, metric, b - a);
	add_percent(grid, a, b);
	grid_skip(grid, 2);
	end_line(pairs, pair, "no interval", definitions_differ(&pairs->comparison, metric, in_b));
}

static void add_lines(struct pairs *pairs, const struct pair *pair)
{
	const struct profile *a = pairs->sides[0];

	if (!rawpmc_session_find(a->session, a->amount_name))
		add_count_line(pairs, pair, a->amount_name, WEIGHT_AMOUNT, WEIGHT_AMOUNT);
	for_each_quantity(in_a, a->info->quantities) {
		const struct rawpmc_quantity *in_b = counterpart(pairs->sides[1]->session, in_a);

		if (in_b && is_metric(in_a))
			add_metric_line(pairs, pair, in_a, in_b);
		else if (in_b)
			add_count_line(pairs, pair, in_a->name, WEIGHT_COUNTS + (int)in_a->index,
				       WEIGHT_COUNTS + (int)in_b->index);
	}
}

static int by_size(const void *left, const void *right)
{
	const struct pair *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->size, a->size) ?: strcmp(a->name, b->name);
}

static int print_pairs(struct request *request, struct pairs *pairs)
{
	size_t shown;

	add_side(pairs, 0);
	add_side(pairs, 1);
	for (size_t i = 0; i < pairs->all->len; i++) {
		struct pair *pair = pairs->all->pdata[i];

		pair->size = fabs(in_one_run(pairs, pair, 1, WEIGHT_AMOUNT) -
				  in_one_run(pairs, pair, 0, WEIGHT_AMOUNT));
	}
	g_ptr_array_sort(pairs->all, by_size);
	shown = pairs->all->len;
	if (request->format == &table_format && shown > MAX_TABLE_FUNCTIONS)
		shown = MAX_TABLE_FUNCTIONS;

	fputs("What the rows that ended in each function counted in one run; the greatest change first.\n",
	      remarks(request));
	comparison_begin(&pairs->comparison, request, OF_FUNCTIONS);
	for (size_t i = 0; i < shown; i++)
		add_lines(pairs, pairs->all->pdata[i]);
	grid_print(&pairs->comparison.grid, request->output.file);
	if (shown < pairs->all->len)
		fprintf(remarks(request), "%zu more functions; --csv lists all.\n",
			pairs->all->len - shown);
	return comparison_verdict(&pairs->comparison, 0);
}

int report_hotspots_diff(struct request *request)
{
	struct profile_request wanted =
		chosen_profile(request->options, has_callers(request->sessions[0]) &&
							 has_callers(request->sessions[1]));
	struct pairs pairs = { .known = g_hash_table_new(pair_hash, pair_equal),
			       .all = g_ptr_array_new_with_free_func(free) };
	int status = profile_load(&pairs.sides[0], request->sessions[0], &wanted);

	if (!has_failed(status))
		status = profile_load(&pairs.sides[1], request->sessions[1], &wanted);
	if (!has_failed(status) &&
	    strcasecmp(pairs.sides[0]->amount_name, pairs.sides[1]->amount_name) != 0)
		status = bad_usage("'%s' was sampled by %s and '%s' by %s; record both in one way",
				   pairs.sides[0]->info->path, pairs.sides[0]->amount_name,
				   pairs.sides[1]->info->path, pairs.sides[1]->amount_name);
	if (!has_failed(status))
		status = output_commit(&request->output, false) ?: print_pairs(request, &pairs);
	g_hash_table_unref(pairs.known);
	g_ptr_array_unref(pairs.all);
	profile_free(pairs.sides[0]);
	profile_free(pairs.sides[1]);
	return status;
}
