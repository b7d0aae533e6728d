// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "output/metrics.h"
#include "output/names.h"
#include "output/text.h"
#include "profile/table.h"

/* The higher, the sooner a narrow terminal does without it. */
enum {
	DROP_SAMPLES = 1,
	DROP_METRIC,
	DROP_FILE,
	DROP_SHARE,
	DROP_TOTAL,
};

struct table {
	const struct profile *profile;
	unsigned int splits;
	bool for_people;
	struct grid grid;
};

void grid_share(struct grid *grid, double part, double whole)
{
	grid_number(grid, 100 * part / whole, 2);
}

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

	if (weights) {
		grid_share(&table->grid, weights[index], profile->all[index]);
	} else if (index < WEIGHT_COUNTS) {
		grid_title(&table->grid, title);
	} else {
		add_title(&table->grid, profile->info->quantities[index - WEIGHT_COUNTS]->name,
			  title);
		grid_may_drop(&table->grid, NULL, *title == '%' ? DROP_SHARE : DROP_TOTAL);
	}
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
		if (!weights)
			grid_may_drop(&table->grid, NULL, DROP_METRIC);
	}
}

static void add_samples(struct table *table, const double *self)
{
	if (self)
		grid_count(&table->grid, (uint64_t)self[WEIGHT_SAMPLES]);
	else
		grid_title(&table->grid, "samples");
}

char *shown_name(const struct function *function)
{
	bool generated = !strcmp(function->file, JIT_FILE);
	g_autofree char *name = generated ? g_strdup(function->name) : short_name(function->name);

	return g_strdup_printf("%s%s", name, function->inlined ? INLINED_SUFFIX : "");
}

void grid_function(struct grid *grid, const struct function *function)
{
	g_autofree char *shown = function ? shown_name(function) : NULL;

	grid_text(grid, !function ? "" : grid->format == &table_format ? shown : function->name);
}

void grid_file(struct grid *grid, const char *path)
{
	grid_text(grid, grid->format == &table_format ? basename(path) : path);
}

void grid_line(struct grid *grid, const char *source, unsigned int line)
{
	g_autofree char *text = source ? g_strdup_printf("%s:%u", source, line) : g_strdup("");

	grid_file(grid, text);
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
	if (table->splits & SPLIT_LINE)
		grid_line(grid, hotspot->source, hotspot->line);
	if (table->splits & SPLIT_CALLER)
		grid_function(grid, hotspot->caller);
}

static void add_function(struct table *table, const struct hotspot *hotspot)
{
	bool named = !ranks_files(table->splits);

	if (!hotspot) {
		if (named)
			grid_title(&table->grid, "function");
		grid_title(&table->grid, "file");
	} else {
		if (named)
			grid_function(&table->grid, hotspot->function);
		grid_file(&table->grid, hotspot->function->file);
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
		       strverscmp(a->function->name, b->function->name);
}

/* In a short table, the callers of most of the work matter more than the coldest functions. */
static void make_room_for_callers(GPtrArray *ranking, size_t max_lines)
{
	size_t first = max_lines * 2 / 3;

	if (ranking->len > max_lines)
		qsort(ranking->pdata + first, ranking->len - first, sizeof(void *), by_total);
}

size_t print_ranking(struct profile *profile, const struct ranking_layout *layout, FILE *out)
{
	struct table table = { profile, layout->splits, layout->format == &table_format,
			       .grid = { layout->format, .width = layout->width } };
	g_autoptr(GPtrArray) ranking = rank(profile, table.splits);
	size_t shown = table.for_people ? MIN(ranking->len, layout->max_lines) : ranking->len;

	if (table.for_people && profile->has_callers)
		make_room_for_callers(ranking, layout->max_lines);
	add_line(&table, NULL);
	grid_may_cut(&table.grid, "line,caller,function,file");
	grid_may_drop(&table.grid, "samples,tid", DROP_SAMPLES);
	if (!(table.splits & SPLIT_FILE))
		grid_may_drop(&table.grid, "file", DROP_FILE);
	for (size_t i = 0; i < shown; i++)
		add_line(&table, ranking->pdata[i]);
	grid_print(&table.grid, out);
	return ranking->len - shown;
}
