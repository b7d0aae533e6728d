// SPDX-License-Identifier: GPL-2.0
/* The regions of a recording, or of two side by side. */
#include <math.h>

#include "output/metrics.h"
#include "output/regions.h"
#include "report/report.h"
#include "util/collect.h"

static int replay_regions(const struct window *window, struct recording *recording,
			  struct regions *regions)
{
	int status = replay_totals(window, recording, &regions->totals, &regions_hooks);

	regions->is_part = window->from.given || window->to.given;
	if (has_failed(status))
		return status;
	if (!regions->tree)
		return bad_usage(
			"'%s' has no regions%s; the program marks them with rawpmc_region_begin() and _end()",
			recording->path, regions->is_part ? " in this part" : "");
	return regions_verdict(regions);
}

static const struct metric_values *calls_of(const struct regions *regions,
					    const struct region *region, int index)
{
	static const struct metric_values none;

	if (!region || index < 0 || index >= (int)nr_shown_metrics(&regions->totals))
		return NULL;
	return metric_adds_up(&regions->totals, &regions->totals.experiment->metrics.list[index]) ?
		       &region->metrics[index] :
		       &none;
}

/* What all lines of a region share. Either of @pair may be NULL. */
static struct compared_line region_line(struct region *const *pair, const char *name)
{
	struct compared_line line = { .part = name, .means = { NAN, NAN }, .totals = { NAN, NAN } };

	for (int side = 0; side < 2; side++) {
		if (pair[side] && pair[side]->flags)
			line.caveat = "flagged";
		if (pair[side] && pair[side]->unmatched[UNMATCHED_UNBALANCED])
			line.obstacle = "the region is unbalanced, so calls are left out";
	}
	return line;
}

static void compare_measure(struct comparison *comparison, const struct regions *sides,
			    struct region *const *pair, struct compared_line line, int in_a)
{
	bool is_time = in_a == (int)sides[0].totals.experiment->columns.count;
	struct distribution *calls[2] = {};
	int in_b;

	line.name = measure_name(&sides[0], in_a);
	in_b = is_time ? (int)sides[1].totals.experiment->columns.count :
			 find_column(&sides[1].totals, line.name);
	line.mismatched = !is_time && columns_differ(comparison, in_a, in_b);
	for (int side = 0; side < 2; side++) {
		int column = side ? in_b : in_a;
		struct measure *measure;

		if (!pair[side] || column < 0)
			continue;
		measure = &pair[side]->measures[column];
		calls[side] = &measure->calls;
		line.means[side] = (double)measure->total / (double)measure->nr_calls;
		line.totals[side] = (double)measure->total / (sides[side].totals.repeat + 1.0);
		if (!is_time && may_miss_work(&sides[side].totals, BIT64(column)))
			line.obstacle = SOME_CORES;
	}
	compare_counts(comparison, &line, calls[0], calls[1]);
}

static void compare_region_metric(struct comparison *comparison, const struct regions *sides,
				  struct region *const *pair, struct compared_line line, int in_a)
{
	const struct metric *metric = &sides[0].totals.experiment->metrics.list[in_a];
	int in_b = find_metric(&sides[1].totals, metric->name);
	const struct metric_values *calls[2];

	line.name = metric->name;
	line.mismatched = metrics_differ(comparison, in_a, in_b);
	for (int side = 0; side < 2; side++) {
		const struct regions *regions = &sides[side];
		const struct experiment *experiment = regions->totals.experiment;
		const struct region *region = pair[side];
		int index = side ? in_b : in_a;

		calls[side] = calls_of(regions, region, index);
		if (!calls[side])
			continue;
		line.means[side] =
			region_metric(regions, region, index,
				      (double)region->measures[experiment->columns.count].nr_calls);
		line.totals[side] =
			region_metric(regions, region, index, regions->totals.repeat + 1.0);
		if (may_miss_work(&regions->totals, experiment->metrics.list[index].needs))
			line.obstacle = SOME_CORES;
	}
	compare_metric(comparison, &line, metric, calls[0], calls[1]);
}

static void compare_region(struct comparison *comparison, const struct regions *sides,
			   const char *name)
{
	struct region *pair[] = { find_region(&sides[0], name), find_region(&sides[1], name) };
	struct compared_line line = region_line(pair, name);

	for (int i = 0; i <= (int)sides[0].totals.experiment->columns.count; i++)
		compare_measure(comparison, sides, pair, line, i);
	for (int i = 0; i < (int)nr_shown_metrics(&sides[0].totals); i++)
		compare_region_metric(comparison, sides, pair, line, i);
}

static int print_regions_diff(struct request *request, struct regions *sides)
{
	struct comparison comparison;

	comparison_begin(&comparison, request, &sides[0].totals, &sides[1].totals, OF_REGIONS);
	for (int side = 0; side < 2; side++) {
		struct listing all = list_tree(sides[side].tree);

		for (size_t i = 0; i < all.count; i++) {
			const char *name = ((const struct region *)all.entries[i])->name;

			if (*name && (!side || !find_region(&sides[0], name)))
				compare_region(&comparison, sides, name);
		}
		free(all.entries);
	}
	grid_print(&comparison.grid, request->output.file);
	print_region_problems(&sides[0], "A: ", remarks(request));
	print_region_problems(&sides[1], "B: ", remarks(request));
	return comparison_verdict(&comparison, RUN_MARKS_LOST);
}

int report_regions(struct request *request)
{
	const struct window *window = &request->options->window;
	struct regions *sides = xcalloc(2, sizeof(*sides));
	int status;

	/* Two runs have no thread in common. */
	sides->per_thread = request->options->request.flags & RAWPMC_REQUEST_PER_THREAD &&
			    !request->other;
	status = replay_regions(window, request->recording, &sides[0]);
	if (!has_failed(status) && request->other)
		status = worse(status, replay_regions(window, request->other, &sides[1]));
	if (!has_failed(status) && !output_commit(&request->output, false)) {
		if (request->other)
			status = print_regions_diff(request, sides);
		else
			print_regions(sides, request->format, request->output.file);
	}
	regions_free(&sides[0]);
	regions_free(&sides[1]);
	free(sides);
	return status;
}
