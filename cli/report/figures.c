// SPDX-License-Identifier: GPL-2.0
/* From a recording to the figures that comparisons, baselines and budgets go by. */
#include <math.h>

#include "output/metrics.h"
#include "output/regions.h"
#include "report/report.h"

#define SOME_REPEATS "some repeats have no value for it"
#define SOME_CORES "the process may have run on cores that do not count it"

static void take_region(struct compared_line *line, const struct rawpmc_region_info *region)
{
	if (region->call_flags)
		line->caveat = "flagged";
	if (region->unbalanced && !line->obstacle)
		line->obstacle = "the region is unbalanced, so calls are left out";
	line->iterated |= region->iterated;
}

void take_side(struct compared_line *line, int side, struct rawpmc_session *session,
	       const struct rawpmc_region_info *region, const struct rawpmc_quantity *quantity)
{
	const struct rawpmc_total *total = region ? rawpmc_region_total(region, quantity) :
						    rawpmc_session_total(session, quantity);

	line->samples[side] = total->samples;
	if (total->may_miss_work)
		line->obstacle = SOME_CORES;
	if (region) {
		line->means[side] = total->mean;
		line->totals[side] = total->per_repeat;
		take_region(line, region);
		return;
	}
	if (is_inexact(quantity)) {
		line->caveat = is_metric(quantity) ? "counted at different times" : "estimates";
		line->error += total->error;
	}
	if (total->samples->count < rawpmc_session_info(session)->summary->nr_repeats)
		line->obstacle = SOME_REPEATS;
}

static void add_line(GArray *lines, struct rawpmc_session *session,
		     const struct rawpmc_region_info *region,
		     const struct rawpmc_quantity *quantity)
{
	struct compared_line line = { .quantity = quantity,
				      .part = region ? region->name : "run",
				      .means = { NAN, NAN },
				      .totals = { NAN, NAN } };

	take_side(&line, 1, session, region, quantity);
	g_array_append_val(lines, line);
}

GArray *lines_of(struct rawpmc_session *session, bool of_regions)
{
	GArray *lines = g_array_new(false, false, sizeof(struct compared_line));
	const struct rawpmc_info *info = rawpmc_session_info(session);
	const struct rawpmc_region_info *region = NULL;

	for (size_t i = 0; of_regions ? !!(region = rawpmc_session_region(session, i)) : !i; i++) {
		for_each_quantity(quantity, info->quantities)
			add_line(lines, session, region, quantity);
		add_line(lines, session, region, info->elapsed);
	}
	return lines;
}

int take_harness(void *context, const struct rawpmc_code *code)
{
	char **harness = context;

	if (code->kind == RAWPMC_CODE_HARNESS && !*harness)
		*harness = g_strdup(code->name);
	return STATUS_OK;
}

int replay_side(struct request *request, int side)
{
	static const struct rawpmc_hooks hooks = { .size = sizeof(hooks), .code = take_harness };
	struct rawpmc_session *session = request->sessions[side];
	const struct rawpmc_info *info = rawpmc_session_info(session);
	int status = replay(session, &hooks, &request->harnesses[side]);

	if (has_failed(status) || request->options->view.number != VIEW_REGIONS)
		return status;
	if (!rawpmc_session_region(session, 0))
		return bad_usage(
			"'%s' has no regions%s; %s", info->path,
			info->from || info->to ? " in this part" : "",
			request->harnesses[side] ?
				"compile the suite with -include rawpmc-benchmark.hpp" :
				"the program marks them with rawpmc_region_begin() and _end()");
	return regions_verdict(info);
}
