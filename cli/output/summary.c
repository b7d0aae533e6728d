// SPDX-License-Identifier: GPL-2.0
/* The closing summary: totals, and how far they can be trusted. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/metrics.h"
#include "output/tasks.h"
#include "output/text.h"
#include "session/session.h"

static unsigned int nr_counted(const struct totals *totals)
{
	return totals->nr_runs - totals->nr_left_out;
}

static unsigned int nr_passes(const struct totals *totals)
{
	unsigned int planned = totals->experiment->nr_passes;

	return nr_counted(totals) < planned ? nr_counted(totals) : planned;
}

static unsigned int nr_repeats(const struct totals *totals)
{
	return (nr_counted(totals) - 1) / (totals->experiment->nr_passes ?: 1) + 1;
}

static void print_heading(struct totals *totals, FILE *out)
{
	unsigned int nr_cpus = totals->rows.nr_cpus - totals->rows.nr_waiting;
	unsigned int passes = nr_passes(totals);

	fputs("Totals", out);
	if (nr_repeats(totals) > 1)
		fprintf(out, " of %u repeats", nr_repeats(totals));
	if (passes > 1)
		fprintf(out, " from %u passes", passes);
	if (totals->durations.count)
		fprintf(out, " over %s%s", time_text(distribution_median(&totals->durations)).text,
			nr_counted(totals) > 1 ? " each" : "");
	if (nr_cpus == 1)
		fprintf(out, " on CPU %d", totals->first_cpu);
	else
		fprintf(out, " on %u CPUs", nr_cpus);
	if (totals->rows.params.flags & RAWPMC_CONFIG_ONE_THREAD)
		fprintf(out, ", for thread %d", totals->names.pid);
	else if (totals->rows.params.flags & RAWPMC_CONFIG_TASK)
		fputs(", for the process tree", out);
	else if (totals->names.nr_cgroups)
		fprintf(out, ", for %u cgroup%s", totals->names.nr_cgroups,
			plural(totals->names.nr_cgroups));
	fputs(":\n", out);
}

static void add_total(struct grid *grid, struct totals *totals, unsigned int column)
{
	struct distribution *runs = &totals->columns[column].runs;
	bool repeated = nr_repeats(totals) > 1, multiplexed = totals->multiplexed & BIT64(column);

	/* The table of the rotation says why there is no estimate. */
	if (multiplexed && !runs->count)
		return;
	grid_text(grid, totals->experiment->columns.names[column]);
	if (!runs->count) {
		grid_skip(grid, repeated ? 3 : 1);
		grid_text(grid, "not measured");
		return;
	}
	if (repeated)
		grid_count(grid, runs->min);
	grid_count(grid, distribution_median(runs));
	if (repeated)
		grid_count(grid, runs->max);
	grid_text(grid, multiplexed ? "(estimate)" : "");
}

static void add_metric(struct grid *grid, struct totals *totals, unsigned int index)
{
	const struct metric *metric = &totals->experiment->metrics.list[index];
	struct metric_total total = metric_total(totals, index);
	const struct metric_values *runs = &totals->metric_runs[index];
	bool has_range = runs->count && !totals->experiment->has_old_ratios;
	bool repeated = nr_repeats(totals) > 1;

	grid_text(grid, metric->name);
	if (repeated)
		grid_metric(grid, metric, has_range ? runs->min : NAN);
	grid_metric(grid, metric, total.result.value);
	if (repeated)
		grid_metric(grid, metric, has_range ? runs->max : NAN);
	grid_text(grid, metric_remark(totals, metric, &total).text);
}

static void print_rotation(const struct totals *totals, FILE *out)
{
	struct grid grid;

	fprintf(out, "\nMultiplexed in %u sets%s, with 95%% intervals:\n",
		totals->rows.params.nr_sets, totals->nr_runs > 1 ? ", all repeats together" : "");
	grid_init(&grid, &table_format, "event,raw count,% of cycles,slices,estimate,low,high,");
	for_each_bit(column, totals->multiplexed) {
		const struct estimator *rotation = &totals->columns[column].rotation;
		struct estimate estimate;

		grid_text(&grid, totals->experiment->columns.names[column]);
		if (rotation->cycles || rotation->count)
			grid_count(&grid, rotation->count);
		else
			grid_skip(&grid, 1);
		grid_number(&grid,
			    100 * (double)rotation->cycles / (double)(rotation->all_cycles ?: 1),
			    1);
		grid_count(&grid, rotation->slices);
		if (estimator_result(rotation, &estimate)) {
			grid_count(&grid, estimate.value);
			grid_count(&grid, estimate.low);
			grid_count(&grid, estimate.high);
			grid_text(&grid, "");
		} else {
			grid_skip(&grid, 3);
			grid_text(&grid, "not enough data");
		}
	}
	grid_print(&grid, out);
}

static void print_anchor(const struct totals *totals, FILE *out)
{
	const struct columns *columns = &totals->experiment->columns;
	uint64_t low = totals->anchor_low, high = totals->anchor_high;
	char *name;

	if (columns->anchor < 0 || !high) {
		fputs("The passes share no event, so they cannot be compared.\n", out);
		return;
	}
	name = printable(columns->names[columns->anchor]);
	if (low == high)
		fprintf(out, "The passes agree exactly on %s.\n", name);
	else
		fprintf(out, "The passes differ by %.2g%% on %s, from %s to %s.\n",
			100 * (double)(high - low) / (double)high, name, grouped(low).text,
			grouped(high).text);
	if (totals->anchor_missed)
		fputs("Not every pass had room for it.\n", out);
	free(name);
}

void print_totals(struct totals *totals, FILE *out)
{
	const struct columns *columns = &totals->experiment->columns;
	struct grid grid;

	print_heading(totals, out);
	grid_init(&grid, &table_format,
		  nr_repeats(totals) > 1 ? "event,min,median,max," : "event,total,");
	for (unsigned int column = 0; column < columns->count; column++)
		add_total(&grid, totals, column);
	for (unsigned int i = 0; i < totals->experiment->metrics.count; i++)
		if (!totals->experiment->metrics.list[i].level)
			add_metric(&grid, totals, i);
	grid_print(&grid, out);
	if (totals->multiplexed)
		print_rotation(totals, out);
	if (nr_passes(totals) > 1)
		print_anchor(totals, out);
	if (totals->nr_left_out)
		fputs("The last run did not finish, and is left out.\n", out);
	print_topdown(totals, out);
	print_tasks(totals, out);
}

static void add_line(struct grid *grid, struct distribution *runs, bool estimated, double error)
{
	if (runs->count) {
		grid_count(grid, distribution_median(runs));
		grid_count(grid, runs->min);
		grid_count(grid, runs->max);
	} else {
		grid_skip(grid, 3);
	}
	grid_count(grid, runs->count);
	grid_boolean(grid, estimated);
	if (estimated && !isnan(error))
		grid_count(grid, round_count(error));
	else
		grid_skip(grid, 1);
}

static void add_metric_line(struct grid *grid, struct totals *totals, unsigned int index)
{
	const struct metric *metric = &totals->experiment->metrics.list[index];
	struct metric_total total = metric_total(totals, index);
	bool inexact = total.multiplexed || total.across_passes;
	const struct metric_values *runs = &totals->metric_runs[index];
	bool repeated = runs->count > 1;

	grid_metric(grid, metric, total.result.value);
	grid_metric(grid, metric, repeated ? runs->min : total.result.value);
	grid_metric(grid, metric, repeated ? runs->max : total.result.value);
	grid_count(grid, isnan(total.result.value) ? 0 : totals->nr_whole_repeats);
	grid_boolean(grid, inexact);
	grid_metric(grid, metric,
		    inexact && isfinite(total.result.error + total.result.value) ?
			    total.result.error :
			    NAN);
}

void print_totals_grid(struct totals *totals, const struct format *format, FILE *out)
{
	const struct columns *columns = &totals->experiment->columns;
	const struct metrics *metrics = &totals->experiment->metrics;
	struct grid grid;

	grid_init(&grid, format, "event,value,min,max,repeats,estimate,error,unit,flags");
	add_task_titles(&grid, totals);
	for (unsigned int i = 0; i < columns->count + metrics->count; i++) {
		const struct metric *metric =
			i < columns->count ? NULL : &metrics->list[i - columns->count];

		grid_text(&grid, metric ? metric->name : columns->names[i]);
		if (metric)
			add_metric_line(&grid, totals, i - columns->count);
		else
			add_line(&grid, &totals->columns[i].runs, totals->multiplexed & BIT64(i),
				 column_error(&totals->columns[i]));
		grid_text(&grid, metric ? metric->unit : "");
		grid_text(&grid, flags_text(totals_flags(totals)).text);
		add_no_task(&grid, totals);
	}
	grid_text(&grid, "elapsed_ns");
	add_line(&grid, &totals->durations, false, NAN);
	grid_text(&grid, "ns");
	grid_text(&grid, flags_text(totals_flags(totals)).text);
	add_no_task(&grid, totals);
	add_task_lines(&grid, totals);
	grid_print(&grid, out);
}

static void print_dropped(uint64_t count, const char *why, FILE *out)
{
	if (count)
		fprintf(out, "%s mark%s dropped: %s.\n", grouped(count).text, plural(count), why);
}

void print_warnings(const struct totals *totals, FILE *out)
{
	const struct disturbances *disturbances = &totals->disturbances;
	const struct rawpmc_status *status = &disturbances->status;

	for_each_bit(flag, totals_flags(totals)) {
		uint64_t rows = flag < NR_ROW_FLAGS ? disturbances->flagged[flag] : 0;

		if (rows)
			fprintf(out, "%s row%s flagged", grouped(rows).text, plural(rows));
		else
			fputs("The run is flagged", out);
		fprintf(out, " %s: %s.\n", flag_name(flag), flag_meaning(flag));
	}
	if (disturbances->unknown_task)
		fputs("The counts under " UNKNOWN_TASK
		      " lost the records that say whose they are; raise --ring.\n",
		      out);
	if (disturbances->suspect)
		fprintf(out,
			"The counts are suspect since %s into the run (time_ns %" PRIu64 ").\n",
			time_text(disturbances->suspect_after_ns).text,
			disturbances->suspect_since_ns);
	if (status->flags & RAWPMC_STATUS_STALLED)
		fputs("A counter stood still, probably because the hypervisor's host took the hardware.\n"
		      "The fix: " STARVED_FIX ".\n",
		      out);
	if (status->flags & RAWPMC_STATUS_LOST_OVERFLOW)
		fputs("An overflow did not interrupt, so rows are late or missing; the totals are right.\n",
		      out);
	if (status->flags & RAWPMC_STATUS_CREDENTIALS)
		fputs("A thread was dropped when its credentials changed; root can follow it.\n",
		      out);
	if (status->flags & RAWPMC_STATUS_THREAD_LIMIT)
		fprintf(out, "Threads beyond the limit of %u were dropped.\n", RAWPMC_MAX_THREADS);
	if (status->flags & RAWPMC_STATUS_CPU_MISSED)
		fputs("A CPU that came online could not be counted; bring it online before the run.\n",
		      out);
	if (status->uncounted_ns)
		fprintf(out, "The process also ran for %s on CPUs that were not counted.\n",
			time_text(status->uncounted_ns).text);
	print_dropped(status->marks_too_fast, "made too fast", out);
	print_dropped(status->marks_uncounted, "made on a CPU that was not counted", out);
	print_dropped(status->marks_bad_name, "a name has 1 to 255 bytes", out);
	if (!status->marks_too_fast && !status->marks_uncounted && !status->marks_bad_name)
		print_dropped(status->marks_dropped,
			      "made too fast, or on a CPU that was not counted", out);
}

void print_disturbances(const struct totals *totals, FILE *out)
{
	const struct disturbances *disturbances = &totals->disturbances;

	fprintf(out, "%s row%s, %s missed", grouped(disturbances->rows).text,
		plural(disturbances->rows), grouped(disturbances->missed).text);
	for_each_bit(flag, RAWPMC_ROW_LATE | RAWPMC_ROW_THROTTLED)
		if (disturbances->flagged[flag])
			fprintf(out, ", %s %s", grouped(disturbances->flagged[flag]).text,
				flag_name(flag));
	if (totals->rows.params.interval_ns)
		fprintf(out, "; worst lateness %s", time_text(disturbances->max_late_ns).text);
	fprintf(out, "; %s interrupt%s caused by rawpmc\n", grouped(disturbances->interrupts).text,
		plural(disturbances->interrupts));
	print_warnings(totals, out);
}

void print_summary(struct totals *totals)
{
	if (!quiet)
		print_totals(totals, stderr);
	(quiet ? print_warnings : print_disturbances)(totals, stderr);
}
