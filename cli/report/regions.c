// SPDX-License-Identifier: GPL-2.0
/* The regions of a recording, or of two side by side. */
#include <math.h>

#include "output/metrics.h"
#include "output/regions.h"
#include "report/report.h"

/* Either of @pair may be NULL. */
static void compare_quantity(struct comparison *comparison,
			     const struct rawpmc_region_info *const *pair,
			     const struct rawpmc_quantity *in_a)
{
	const struct rawpmc_quantity *in_b = counterpart(comparison->request->sessions[1], in_a);
	struct compared_line line = {
		.quantity = in_a,
		.part = (pair[0] ?: pair[1])->name,
		.mismatched = definitions_differ(comparison, in_a, in_b),
		.is_new = !pair[0],
		.means = { NAN, NAN },
		.totals = { NAN, NAN },
	};

	for (int side = 0; side < 2; side++)
		if (pair[side] && (!side || in_b))
			take_side(&line, side, comparison->request->sessions[side], pair[side],
				  side ? in_b : in_a);
	compare_medians(comparison, &line);
}

static void compare_region(struct comparison *comparison,
			   const struct rawpmc_region_info *const *pair)
{
	const struct rawpmc_info *a = comparison->sides[0];

	for (unsigned int column = 0; column < a->nr_columns; column++)
		compare_quantity(comparison, pair, a->quantities[column]);
	compare_quantity(comparison, pair, a->elapsed);
	for_each_quantity(metric, a->metrics)
		compare_quantity(comparison, pair, metric);
}

/* Regions are in the order of their names, so @index only moves on. NULL if there is none. */
static const struct rawpmc_region_info *seek_region(struct rawpmc_session *session, size_t *index,
						    const char *name)
{
	const struct rawpmc_region_info *region;

	while ((region = rawpmc_session_region(session, *index)) &&
	       strverscmp(region->name, name) < 0)
		++*index;
	return region && !strcmp(region->name, name) ? region : NULL;
}

static int print_regions_diff(struct request *request)
{
	struct rawpmc_session **sessions = request->sessions;
	const struct rawpmc_region_info *pair[2];
	struct comparison comparison;

	comparison_begin(&comparison, request, "region,event,median_a,median_b," CHANGE_TITLES);
	for (int side = 0; side < 2; side++) {
		size_t other = 0;

		for (size_t i = 0; (pair[side] = rawpmc_session_region(sessions[side], i)); i++) {
			pair[!side] = seek_region(sessions[!side], &other, pair[side]->name);
			if (!side || !pair[0])
				compare_region(&comparison, pair);
		}
	}
	grid_print(&comparison.grid, request->output.file);
	print_region_problems(sessions[0], "A: ", remarks(request));
	print_region_problems(sessions[1], "B: ", remarks(request));
	return comparison_verdict(&comparison, RAWPMC_RUN_MARKS_LOST);
}

int report_regions(struct request *request)
{
	struct rawpmc_session *other = request->sessions[1];
	int status = replay_side(request, 0);

	if (!has_failed(status) && other)
		status = worse(status, replay_side(request, 1));
	if (has_failed(status) || output_commit(&request->output, false))
		return status;
	if (other)
		return print_regions_diff(request);
	print_regions(request->sessions[0], request->format, request->output.file);
	return status;
}
