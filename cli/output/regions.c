// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "output/metrics.h"
#include "output/regions.h"
#include "output/sockets.h"
#include "output/text.h"
#include "process/file.h"

#define TITLES "event,calls,total,min,median,max,cost,percent_counted,estimate,flags"

struct table {
	struct grid grid;
	bool has_costs;
	bool approximate;
	bool iterated;
};

int regions_verdict(const struct rawpmc_info *info)
{
	unsigned int flags = info->summary->flags;

	return flags & RAWPMC_RUN_MARKS_LOST ? STATUS_COMPROMISED : flags_verdict(flags);
}

static void add_owner(struct grid *grid, const struct rawpmc_region_info *region)
{
	struct field tid;

	grid_text(grid, region->name);
	if (!region->tid)
		return;
	*put_count(tid.text, (uint32_t)region->tid) = '\0';
	grid_numeral(grid, tid.text);
	if (region->thread)
		grid_text(grid, region->thread);
	else
		grid_skip(grid, 1);
}

static void add_line(struct table *table, const struct rawpmc_region_info *region,
		     const struct rawpmc_quantity *quantity)
{
	const struct rawpmc_total *total = rawpmc_region_total(region, quantity);
	bool is_estimate = is_metric(quantity) ? is_inexact(quantity) : !isnan(total->share);
	struct grid *grid = &table->grid;
	bool for_people = grid->format == &table_format;

	add_owner(grid, region);
	grid_text(grid, quantity->name);
	grid_count(grid, total->nr_calls);
	grid_value(grid, quantity, is_estimate ? total->raw : total->value);
	grid_value(grid, quantity, total->samples->min);
	grid_value(grid, quantity, total->samples->median);
	grid_value(grid, quantity, total->samples->max);
	grid_value(grid, quantity, total->cost);
	grid_number(grid, 100 * total->share, 1);
	if (for_people && !isnan(total->share) && isnan(total->value.real))
		grid_text(grid, "not enough data");
	else
		grid_value(grid, quantity,
			   is_estimate ? total->value : (struct rawpmc_value){ NAN, 0 });
	if (region->flags || !for_people)
		grid_text(grid, flags_text(region->flags).text);
	else
		grid_skip(grid, 1);
	table->has_costs |= !isnan(total->cost.real);
	table->iterated |= region->iterated;
	table->approximate |= total->samples->approximate;
}

static void print_unmatched(const char *side, const char *name, const char *why, uint64_t count,
			    FILE *out)
{
	if (count)
		fprintf(out, "%s'%s' %s: %s mark%s without a partner, left out.\n", side, name, why,
			grouped(count).text, plural(count));
}

void print_region_problems(struct rawpmc_session *session, const char *side, FILE *out)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	uint64_t adjusted = info->summary->status->readings_adjusted;
	uint64_t missed = info->summary->missed_marks;
	const struct rawpmc_region_info *region;

	if (adjusted)
		fprintf(out, "%sThe regions are flagged adjusted, for %s reading%s: %s.\n", side,
			grouped(adjusted).text, plural(adjusted),
			flag_meaning(__builtin_ctz(RAWPMC_RUN_ADJUSTED)));
	if (missed)
		fprintf(out,
			"%s%s mark%s missed; regions that were open then are left out. Measure again with a larger --ring.\n",
			side, grouped(missed).text, plural(missed));
	if (info->summary->summed_calls && (info->from || info->to))
		fprintf(out,
			"%sA hot region can gain or lose some milliseconds of calls at each end of this part,\n"
			"unless it is cut at a mark of the same thread or of every CPU.\n",
			side);
	for (size_t i = 0; (region = rawpmc_session_region(session, i)); i++) {
		char *name = printable(region->name);

		print_unmatched(side, name, "is unbalanced", region->unbalanced, out);
		print_unmatched(side, name, "was open when the measurement began or ended",
				region->cut, out);
		print_unmatched(side, name, "lost marks", region->lost, out);
		if (region->flagged_calls)
			fprintf(out,
				"%s'%s' has %s call%s flagged %s, whose counts may be wrong.\n",
				side, name, grouped(region->flagged_calls).text,
				plural(region->flagged_calls), flags_text(region->call_flags).text);
		free(name);
	}
}

void print_regions(struct rawpmc_session *session, const struct format *format, FILE *file)
{
	const struct rawpmc_region_info *region = rawpmc_session_region(session, 0);
	const struct rawpmc_info *info = rawpmc_session_info(session);
	FILE *out = format == &table_format ? file : stderr;
	struct table table = {};

	grid_init(&table.grid, format,
		  region->tid ? "region,tid,thread," TITLES : "region," TITLES);
	grid_may_cut(&table.grid, "region,thread");
	grid_may_drop(&table.grid, "min,max", 1);
	for (size_t i = 0; (region = rawpmc_session_region(session, i)); i++) {
		for (unsigned int column = 0; column < info->nr_columns; column++)
			add_line(&table, region, info->quantities[column]);
		add_line(&table, region, info->elapsed);
		for_each_quantity(metric, info->metrics)
			add_line(&table, region, metric);
	}
	grid_print(&table.grid, file);
	if (table.iterated)
		fputs("\nA benchmark's calls are its iterations, and its median is their mean.\n",
		      out);
	else
		fprintf(out, "\nEvery call includes the constant cost of its marks, %s.\n",
			table.has_costs ? "which is not subtracted" : "measured outside this part");
	if (info->summary->summed_calls && !table.iterated)
		fputs("A hot region's median is that of a sample of its calls, within 1%. The rest is exact.\n",
		      out);
	else if (table.approximate)
		fputs("Medians are approximate, within 1%.\n", out);
	if (counts_uncore(info))
		fputs("The uncore's counts are those of the whole socket, whatever ran there. In their totals and\n"
		      "in that of the time, calls that overlap count once.\n",
		      out);
	if (info->multiplexed)
		fputs("For multiplexed events, the total is raw and the estimate is scaled by cycles.\n",
		      out);
	print_region_problems(session, "", out);
	print_warnings(info, out);
}

struct regions_sink {
	struct sink sink;
	const struct format *format;
	struct output output;
};

static int regions_finish(struct sink *sink)
{
	struct regions_sink *own = outer(sink, struct regions_sink);
	bool has_regions = rawpmc_session_region(sink->session, 0);
	int status = STATUS_OK;

	if (sink->info->summary->nr_runs && !has_regions) {
		print_warnings(sink->info, stderr);
		status = fail(
			"the program made no region; it marks one with rawpmc_region_begin() and _end()");
	} else if (has_regions && !output_commit(&own->output, false)) {
		print_regions(sink->session, own->format, own->output.file);
		status = regions_verdict(sink->info);
	}
	status = output_close(&own->output) ?: status;
	free(own);
	return status;
}

int regions_open(struct sink **sink, struct rawpmc_session *session, const struct format *format,
		 const char *path)
{
	struct regions_sink *own = g_malloc0(sizeof(*own));
	int status = output_open(&own->output, path);

	if (status) {
		free(own);
		return status;
	}
	sink_attach(&own->sink, session, NULL);
	own->sink.finish = regions_finish;
	own->format = format;
	*sink = &own->sink;
	return STATUS_OK;
}
