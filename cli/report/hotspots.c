// SPDX-License-Identifier: GPL-2.0
/* The functions that snapshots interrupted most often, and who called them. */
#include <inttypes.h>

#include "output/metrics.h"
#include "output/text.h"
#include "profile/tree.h"
#include "report/report.h"

#define MAX_TABLE_LINES 40
/* The table shows the callers of so many functions, down to these shares. */
#define MAX_CALLEES 5
#define LEAST_OF_ALL 0.02
#define LEAST_OF_CALLEE 0.05
#define MAX_CALLERS 6

struct table {
	const struct profile *profile;
	unsigned int splits;
	bool for_people;
	struct grid grid;
};

static void add_title(struct grid *grid, const char *name, const char *suffix)
{
	char *title = g_strdup_printf("%s %s", name, suffix);

	grid_title(grid, title);
	free(title);
}

/* A NULL @weights gives the title; so do the like functions below. */
static void add_share(struct table *table, const double *weights, unsigned int index,
		      const char *title)
{
	const struct profile *profile = table->profile;

	if (!weights && index < WEIGHT_COUNTS)
		grid_title(&table->grid, title);
	else if (!weights)
		add_title(&table->grid, profile->info->quantities[index - WEIGHT_COUNTS]->name,
			  title);
	else if (profile->all[index])
		grid_number(&table->grid, 100 * weights[index] / profile->all[index], 2);
	else
		grid_skip(&table->grid, 1);
}

static void add_metrics(struct table *table, const double *weights, bool of_total)
{
	for_each_quantity(metric, table->profile->info->metrics) {
		if (weights)
			grid_real(&table->grid, metric,
				  profile_metric(table->profile, metric, weights));
		else if (of_total)
			add_title(&table->grid, metric->name, "total");
		else
			grid_title(&table->grid, metric->name);
	}
}

static void add_samples(struct table *table, const double *self)
{
	if (self)
		grid_count(&table->grid, (uint64_t)self[WEIGHT_SAMPLES]);
	else
		grid_title(&table->grid, "samples");
}

static char *shown_name(const struct function *function)
{
	return g_strdup_printf("%s%s", function->name, function->inlined ? " (inlined)" : "");
}

static void add_own_text(struct grid *grid, char *text)
{
	if (text)
		grid_text(grid, text);
	else
		grid_skip(grid, 1);
	free(text);
}

static void add_split_titles(struct table *table)
{
	static const struct {
		unsigned int split;
		const char *title;
	} titles[] = { { SPLIT_THREAD, "tid" },
		       { SPLIT_THREAD, "thread" },
		       { SPLIT_ADDRESS, "address" },
		       { SPLIT_LINE, "line" },
		       { SPLIT_CALLER, "caller" } };

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		if (table->splits & titles[i].split)
			grid_title(&table->grid, titles[i].title);
}

static void add_splits(struct table *table, const struct hotspot *hotspot)
{
	struct grid *grid = &table->grid;
	const char *source;

	if (!hotspot) {
		add_split_titles(table);
		return;
	}
	if (table->splits & SPLIT_THREAD) {
		char tid[16];

		snprintf(tid, sizeof(tid), "%u", hotspot->thread->tid);
		grid_numeral(grid, tid);
		grid_text(grid, hotspot->thread->name);
	}
	if (table->splits & SPLIT_ADDRESS)
		add_own_text(grid,
			     hotspot->location->kind == LOCATION_LABEL ?
				     g_strdup("") :
				     g_strdup_printf("0x%" PRIx64, hotspot->location->address));
	source = hotspot->source && table->for_people ? basename(hotspot->source) : hotspot->source;
	if (table->splits & SPLIT_LINE)
		add_own_text(grid, source ? g_strdup_printf("%s:%" PRIuPTR, source, hotspot->line) :
					    g_strdup(""));
	if (table->splits & SPLIT_CALLER)
		grid_text(grid, hotspot->caller ? hotspot->caller->name : "");
}

static void add_function(struct table *table, const struct hotspot *hotspot)
{
	bool named = !ranks_files(table->splits);

	if (!hotspot) {
		if (named)
			grid_title(&table->grid, "function");
		grid_title(&table->grid, "file");
	} else if (table->for_people) {
		if (named)
			add_own_text(&table->grid, shown_name(hotspot->function));
		grid_text(&table->grid, basename(hotspot->function->file));
	} else {
		if (named)
			grid_text(&table->grid, hotspot->function->name);
		grid_text(&table->grid, hotspot->function->file);
	}
}

/* A table for people says these in the function's name and in its warnings. */
static void add_remarks(struct table *table, const struct hotspot *hotspot)
{
	const struct profile *profile = table->profile;

	if (profile->request.with_inlined && hotspot)
		grid_boolean(&table->grid, hotspot->function->inlined);
	else if (profile->request.with_inlined)
		grid_title(&table->grid, "inlined");
	if (hotspot)
		grid_text(&table->grid, flags_text(profile->info->summary->flags).text);
	else
		grid_title(&table->grid, "flags");
}

/* Names can be long, so they come after the numbers. */
static void add_line(struct table *table, const struct hotspot *hotspot)
{
	const double *self = hotspot ? hotspot->self : NULL,
		     *total = hotspot ? hotspot->total : NULL;
	const struct profile *profile = table->profile;

	add_share(table, self, WEIGHT_AMOUNT,
		  table->for_people && profile->has_callers ? "self %" : "percent");
	if (profile->has_callers)
		add_share(table, total, WEIGHT_AMOUNT, "total %");
	add_samples(table, self);
	for (unsigned int i = WEIGHT_COUNTS; i < profile->nr_weights; i++) {
		add_share(table, self, i, "%");
		if (profile->has_callers)
			add_share(table, total, i, "total %");
	}
	add_metrics(table, self, false);
	if (!table->for_people && profile->has_callers)
		add_metrics(table, total, true);
	add_splits(table, hotspot);
	add_function(table, hotspot);
	if (!table->for_people)
		add_remarks(table, hotspot);
}

static int by_total(const void *left, const void *right)
{
	const struct hotspot *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->total[WEIGHT_AMOUNT], a->total[WEIGHT_AMOUNT]) ?:
		       strcmp(a->function->name, b->function->name);
}

/* In a short table, the callers of most of the work matter more than the coldest functions. */
static void make_room_for_callers(GPtrArray *ranking)
{
	size_t first = MAX_TABLE_LINES * 2 / 3;

	if (ranking->len > MAX_TABLE_LINES)
		qsort(ranking->pdata + first, ranking->len - first, sizeof(void *), by_total);
}

static void print_ranking(const struct request *request, struct profile *profile)
{
	struct table table = { profile, request->options->splits, request->format == &table_format,
			       .grid.format = request->format };
	g_autoptr(GPtrArray) ranking = rank(profile, table.splits);
	size_t shown;

	shown = table.for_people && ranking->len > MAX_TABLE_LINES ? MAX_TABLE_LINES : ranking->len;
	if (table.for_people && profile->has_callers)
		make_room_for_callers(ranking);
	add_line(&table, NULL);
	for (size_t i = 0; i < shown; i++)
		add_line(&table, ranking->pdata[i]);
	grid_print(&table.grid, request->output.file);
	if (shown < ranking->len)
		fprintf(remarks(request), "%zu more; --csv lists all.\n", ranking->len - shown);
}

static void print_name(const char *before, const struct function *function, FILE *out)
{
	char *name = shown_name(function), *clean = printable(name);

	fprintf(out, "%s%s", before, clean);
	free(clean);
	free(name);
}

/* A line follows the callers until they part. Returns the branch where they do, or NULL. */
static const struct branch *print_chain(const struct branch *branch, unsigned int *depth, FILE *out)
{
	double amount = branch->weights[WEIGHT_AMOUNT];

	print_name("<- ", branch->function, out);
	for (++*depth; branch->children; ++*depth) {
		const struct branch *heaviest = branch->children->data;

		if (*depth >= MAX_CALLERS) {
			fputs(" <- ...", out);
			return NULL;
		}
		if (heaviest->weights[WEIGHT_AMOUNT] < (1 - LEAST_OF_CALLEE) * amount)
			break;
		branch = heaviest;
		print_name(" <- ", branch->function, out);
	}
	return branch;
}

/* NOLINTNEXTLINE(misc-no-recursion): it ends at MAX_CALLERS. */
static void print_callers_of(const struct branch *callee, double least, double whole, int indent,
			     unsigned int depth, FILE *out)
{
	for (const GSList *link = callee ? callee->children : NULL; link; link = link->next) {
		const struct branch *caller = link->data;
		unsigned int reached = depth;

		if (caller->weights[WEIGHT_AMOUNT] < least)
			break;
		fprintf(out, "%8.2f%*s", 100 * caller->weights[WEIGHT_AMOUNT] / whole, indent, "");
		caller = print_chain(caller, &reached, out);
		fputc('\n', out);
		print_callers_of(caller, least, whole, indent + 3, reached, out);
	}
}

static void print_callers(struct profile *profile, FILE *out)
{
	double whole = profile->all[WEIGHT_AMOUNT];
	struct tree tree;

	tree_build(&tree, profile, TREE_OF_CALLERS);
	fputs("\n  self %  function, and its callers\n", out);
	for (size_t i = 0; i < MAX_CALLEES && g_slist_nth(tree.root->children, i); i++) {
		const struct branch *callee = g_slist_nth_data(tree.root->children, i);
		double amount = callee->weights[WEIGHT_AMOUNT];

		if (i && amount < LEAST_OF_ALL * whole)
			break;
		fprintf(out, "%8.2f", 100 * amount / whole);
		print_name("  ", callee->function, out);
		fputc('\n', out);
		print_callers_of(callee, LEAST_OF_CALLEE * amount, whole, 4, 0, out);
	}
	tree_free(&tree);
}

static void print_hotspots(const struct request *request, struct profile *profile)
{
	uint64_t samples = (uint64_t)profile->all[WEIGHT_SAMPLES];

	fprintf(remarks(request),
		"A statistical ranking of %s sample%s. An event's percentage is that of the rows\n"
		"which ended in the function, not a count made inside it.%s\n\n",
		grouped(samples).text, plural(samples),
		profile->has_callers ? " A total includes its callees." : "");
	print_ranking(request, profile);
	if (profile->has_callers && request->format == &table_format && !request->options->splits &&
	    profile->all[WEIGHT_AMOUNT])
		print_callers(profile, request->output.file);
	print_profile_warnings(profile, remarks(request));
}

int report_hotspots(struct request *request)
{
	const struct options *options = request->options;
	bool stacks = has_callers(request->sessions[0]);
	/* Without callers to show it in, inlined code stays with the function that holds it. */
	struct profile_request wanted =
		chosen_profile(options, (stacks && !ranks_files(options->splits)) ||
						options->splits & (SPLIT_LINE | SPLIT_ADDRESS));
	struct profile *profile;
	int status;

	if (request->sessions[1])
		return report_hotspots_diff(request);
	if (options->splits & SPLIT_CALLER && !stacks)
		return bad_usage("'%s' has no callers to sort by; record with -g",
				 rawpmc_session_info(request->sessions[0])->path);
	status = profile_load(&profile, request->sessions[0], &wanted);
	if (!has_failed(status) && !output_commit(&request->output, false))
		print_hotspots(request, profile);
	profile_free(profile);
	return status;
}
