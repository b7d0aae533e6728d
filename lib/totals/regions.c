// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "util/collect.h"
#include "output/metrics.h"
#include "output/text.h"
#include "output/regions.h"

#define TITLES "event,calls,total,min,median,max,cost,percent_counted,estimate,flags"

static int compare_regions(const void *first, const void *second)
{
	const struct region *a = first, *b = second;

	return strcmp(a->name, b->name) ?: (a->tid > b->tid) - (a->tid < b->tid);
}

static unsigned int nr_columns(const struct regions *regions)
{
	return regions->totals.experiment->columns.count;
}

struct region *find_region(const struct regions *regions, const char *name)
{
	struct region key = {};
	void **node;

	snprintf(key.name, sizeof(key.name), "%s", name);
	node = tfind(&key, &regions->tree, compare_regions);
	return node ? *node : NULL;
}

static struct region *make_region(struct regions *regions, const char *name, uint32_t tid)
{
	struct region key = { .tid = regions->per_thread && *name ? tid : 0 }, *region;

	strncpy(key.name, name, sizeof(key.name) - 1);
	region = intern(&regions->tree, &key, sizeof(key), compare_regions);
	if (region->measures)
		return region;
	region->measures = xcalloc(nr_columns(regions) + 1, sizeof(*region->measures));
	for (unsigned int column = 0; column <= nr_columns(regions); column++)
		region->measures[column].min = UINT64_MAX;
	region->metrics = xcalloc(nr_shown_metrics(&regions->totals) + 1, sizeof(*region->metrics));
	return region;
}

static void add_counts(struct measure *measure, uint64_t nr_calls,
		       const struct rawpmc_calls_count *count)
{
	measure->nr_calls += nr_calls;
	measure->total += count->total;
	if (count->min > count->max)
		return;
	if (count->min < measure->min)
		measure->min = count->min;
	if (count->max > measure->max)
		measure->max = count->max;
}

static void add_exact(struct measure *measure, uint64_t count, uint32_t weight)
{
	add_counts(measure, 1, &(struct rawpmc_calls_count){ count, count, count });
	distribution_add_sample(&measure->calls, count, weight);
}

static void add_call_metrics(const struct regions *regions, struct region *region,
			     const struct cells *cells, const struct call *call)
{
	const struct totals *totals = &regions->totals;
	double values[MAX_METRICS];

	if (!nr_shown_metrics(totals))
		return;
	metrics_evaluate(&totals->experiment->metrics, cells->counts,
			 regions->layout.present & ~totals->multiplexed, call->elapsed_ns, values);
	for (unsigned int i = 0; i < nr_shown_metrics(totals); i++)
		values_add(&region->metrics[i], values[i], call->weight);
}

/* Gives each column's count in @cells. Returns the columns that are left for the caller to add. */
static uint64_t add_multiplexed_counts(const struct regions *regions, struct region *region,
				       const __u64 *after, const __u64 *before, struct cells *cells)
{
	const struct layout *layout = &regions->layout;
	uint64_t columns = layout->present & ~regions->totals.earlier;
	uint64_t set_cycles[RAWPMC_MAX_SETS];
	uint64_t cycles = layout_cycles(layout, after, before, set_cycles);

	layout_subtract(layout, after, before, cells);
	for_each_bit(column, columns & regions->totals.multiplexed) {
		struct measure *measure = &region->measures[column];

		measure->total += cells->counts[column];
		measure->cycles += layout_column_cycles(layout, column, set_cycles);
		measure->all_cycles += cycles;
	}
	return columns & ~regions->totals.multiplexed;
}

static void add_slices(struct region *region, uint64_t first, uint64_t last)
{
	region->slices += last - (first > region->last_slice ? first - 1 : region->last_slice);
	region->last_slice = last;
}

static void add_call(void *context, const struct call *call)
{
	struct regions *regions = context;
	struct region *region = make_region(regions, call->name, call->mark->tid);
	struct cells cells;
	uint64_t exact = add_multiplexed_counts(regions, region, call->after, call->before, &cells);

	for_each_bit(column, exact)
		add_exact(&region->measures[column], cells.counts[column], call->weight);
	if (regions->first_pass)
		add_exact(&region->measures[nr_columns(regions)], call->elapsed_ns, call->weight);
	add_call_metrics(regions, region, &cells, call);
	region->flagged += !!call->flags;
	region->flags |= call->flags;
	region->last_ns = call->end_ns;
	add_slices(region, call->first_slice, call->last_slice);
}

/* The bounds of several events give those of their sum only if all but one counted nothing. */
static void add_batch_column(struct measure *measure, const struct layout *layout,
			     unsigned int column, const struct batch *batch)
{
	struct rawpmc_calls_count sum = {};

	for (unsigned int i = 0; i < layout->nr_events; i++) {
		const struct rawpmc_calls_count *count = &batch->counts[i];

		if (layout->column[i] != column || !count->total)
			continue;
		if (sum.total) {
			measure->lacks_bounds = true;
			sum.total += count->total;
		} else {
			sum = *count;
		}
	}
	add_counts(measure, batch->calls->calls, &sum);
}

static void add_batch(void *context, const struct batch *batch)
{
	static const __u64 zeros[RAWPMC_MAX_EVENTS];
	const struct rawpmc_calls *calls = batch->calls;
	struct regions *regions = context;
	struct region *region = make_region(regions, batch->name, calls->tid);
	unsigned int nr_events = regions->layout.nr_events;
	__u64 totals[RAWPMC_MAX_EVENTS];
	struct cells cells;
	uint64_t exact;

	regions->has_batches = true;
	region->unended += (int64_t)calls->begins - calls->calls;
	if (!calls->calls)
		return;
	for (unsigned int i = 0; i < nr_events; i++)
		totals[i] = batch->counts[i].total;
	exact = add_multiplexed_counts(regions, region, totals, zeros, &cells);
	for_each_bit(column, exact)
		add_batch_column(&region->measures[column], &regions->layout, column, batch);
	if (regions->first_pass)
		add_counts(&region->measures[nr_columns(regions)], calls->calls,
			   &batch->counts[nr_events]);
	region->nr_summed += calls->calls;
	region->flagged += batch->flags ? calls->calls : 0;
	region->flags |= batch->flags;
	region->last_ns = batch->end_ns;
	add_slices(region, batch->slice, batch->slice);
}

static void add_unmatched(void *context, const char *name, uint32_t tid, enum unmatched why)
{
	make_region(context, name, tid)->unmatched[why]++;
}

static int regions_begin_run(struct totals *totals, const struct run *run)
{
	struct regions *regions = outer(totals, struct regions);
	struct layout *all = &regions->layout;

	*all = totals->rows.scopes[0].layout;
	for (unsigned int scope = 1; scope < totals->rows.nr_scopes; scope++) {
		const struct layout *one = &totals->rows.scopes[scope].layout;

		all->present |= one->present;
		for (unsigned int i = 0; i < all->nr_events; i++)
			if (one->column[i] < MAX_COLUMNS)
				all->column[i] = one->column[i];
		for (unsigned int set = 0; set < one->nr_sets; set++)
			all->live[set] |= one->live[set];
	}
	regions->first_pass = !run->pass;
	regions->matcher.matched = add_call;
	regions->matcher.summed = add_batch;
	regions->matcher.unmatched = add_unmatched;
	regions->matcher.context = regions;
	matcher_begin_run(&regions->matcher, run, run->pid && !totals->experiment->command);
	return STATUS_OK;
}

static int regions_record(struct totals *totals, unsigned int index,
			  const struct rawpmc_record *record)
{
	matcher_record(&outer(totals, struct regions)->matcher, index, record);
	return STATUS_OK;
}

/* A part of a recording can have calls of a hot region, and none that is in the timeline. */
static void make_up_for_samples(struct measure *measure)
{
	if (!measure->calls.count && !measure->lacks_bounds && measure->min == measure->max)
		distribution_add(&measure->calls, measure->min);
}

static void close_regions(struct regions *regions, enum unmatched why)
{
	struct listing all = list_tree(regions->tree);

	for (size_t i = 0; i < all.count; i++) {
		struct region *region = all.entries[i];
		const char *thread = task_name(&regions->totals.run.tasks, region->tid);

		if (thread && !*region->thread)
			snprintf(region->thread, sizeof(region->thread), "%s", thread);
		if (region->unended > 0)
			region->unmatched[why] += region->unended;
		region->unended = 0;
		for (unsigned int column = 0; column <= nr_columns(regions); column++)
			make_up_for_samples(&region->measures[column]);
	}
	free(all.entries);
}

static int regions_end_run(struct totals *totals, const struct outcome *outcome)
{
	struct regions *regions = outer(totals, struct regions);
	struct matcher *matcher = &regions->matcher;
	const struct rawpmc_params *params = &totals->rows.params;
	enum unmatched why = UNMATCHED_UNBALANCED;

	if (matcher->missed_marks || (matcher->missed_records && regions->has_batches))
		totals->disturbances.flags |= RUN_MARKS_LOST;
	/* The program is blamed only if it had the chance to end its regions, and we to see that. */
	if (totals->disturbances.flags & RUN_MARKS_LOST)
		why = UNMATCHED_LOST;
	else if (outcome->exit_status || outcome->goes_on || matcher->attached ||
		 params->duration_ns || params->flags & RAWPMC_CONFIG_STOP_ABOVE)
		why = UNMATCHED_CUT;
	matcher_end_run(matcher, why);
	close_regions(regions, why);
	return STATUS_OK;
}

const struct totals_hooks regions_hooks = {
	.begin_run = regions_begin_run,
	.record = regions_record,
	.end_run = regions_end_run,
};

int regions_verdict(const struct regions *regions)
{
	unsigned int flags = totals_flags(&regions->totals);

	return flags & RUN_MARKS_LOST ? STATUS_COMPROMISED : flags_verdict(flags);
}

void regions_free(struct regions *regions)
{
	struct listing all;

	matcher_end_run(&regions->matcher, UNMATCHED_CUT);
	all = list_tree(regions->tree);
	for (size_t i = 0; i < all.count; i++) {
		struct region *region = all.entries[i];

		for (unsigned int column = 0; column <= nr_columns(regions); column++)
			distribution_free(&region->measures[column].calls);
		for (unsigned int n = 0; n < nr_shown_metrics(&regions->totals); n++)
			values_free(&region->metrics[n]);
		free(region->measures);
		free(region->metrics);
	}
	free(all.entries);
	tdestroy(regions->tree, free);
	totals_free(&regions->totals);
}

const char *measure_name(const struct regions *regions, unsigned int column)
{
	return column < nr_columns(regions) ? regions->totals.experiment->columns.names[column] :
					      ELAPSED_NAME;
}

static bool has_estimate(const struct regions *regions, const struct region *region,
			 const struct measure *measure)
{
	return measure->cycles && region->slices >= (uint64_t)MIN_SLICES * regions->layout.nr_sets;
}

double region_metric(const struct regions *regions, const struct region *region, unsigned int index,
		     double parts)
{
	const struct metrics *metrics = &regions->totals.experiment->metrics;
	struct metric_input input = {
		.seconds = (double)region->measures[nr_columns(regions)].total / NS_PER_SEC / parts
	};

	for (unsigned int column = 0; column < nr_columns(regions); column++) {
		const struct measure *measure = &region->measures[column];

		input.counts[column] = measure->nr_calls ? (double)measure->total : NAN;
		if (has_estimate(regions, region, measure))
			input.counts[column] = (double)measure->total *
					       (double)measure->all_cycles /
					       (double)measure->cycles;
		input.counts[column] /= parts;
	}
	if (!metric_adds_up(&regions->totals, &metrics->list[index]))
		return NAN;
	return metric_result(metrics, index, &input).value;
}

static void add_multiplexed(struct grid *grid, const struct regions *regions,
			    const struct region *region, const struct measure *measure)
{
	double share = (double)measure->cycles / (double)measure->all_cycles;

	grid_count(grid, region->measures[nr_columns(regions)].nr_calls);
	if (measure->cycles)
		grid_count(grid, measure->total);
	grid_skip(grid, measure->cycles ? 4 : 5);
	grid_number(grid, 100 * share, 1);
	if (has_estimate(regions, region, measure))
		grid_count(grid, round_count((double)measure->total / share));
	else if (grid->format == &table_format)
		grid_text(grid, "not enough data");
	else
		grid_skip(grid, 1);
}

static unsigned int timed_flags(const struct totals *totals)
{
	unsigned int flags = 0;

	for_each_bit(flag, ROW_COMPROMISED)
		flags |= totals->disturbances.flagged[flag] ? 1U << flag : 0;
	return flags;
}

static void add_flags(struct grid *grid, const struct regions *regions, const struct region *region)
{
	const struct disturbances *disturbances = &regions->totals.disturbances;
	/* A CPU's trouble counts only for the calls that it fell in, if it is known when that was. */
	unsigned int flags =
		region->flags | (totals_flags(&regions->totals) & ~timed_flags(&regions->totals));

	if (disturbances->suspect && region->last_ns > disturbances->suspect_since_ns)
		flags |= suspect_flag(&disturbances->status);
	if (disturbances->status.readings_adjusted)
		flags |= RUN_ADJUSTED;
	if (flags || grid->format != &table_format)
		grid_text(grid, flags_text(flags).text);
	else
		grid_skip(grid, 1);
}

static void begin_line(struct grid *grid, const struct regions *regions,
		       const struct region *region, const char *event)
{
	grid_text(grid, region->name);
	if (regions->per_thread) {
		char tid[16];

		snprintf(tid, sizeof(tid), "%u", region->tid);
		grid_numeral(grid, tid);
		if (*region->thread)
			grid_text(grid, region->thread);
		else
			grid_skip(grid, 1);
	}
	grid_text(grid, event);
}

static void add_metric(struct grid *grid, const struct regions *regions,
		       const struct region *region, unsigned int index)
{
	const struct metric *metric = &regions->totals.experiment->metrics.list[index];
	const struct metric_values *calls = &region->metrics[index];
	bool each_call = calls->count && metric_adds_up(&regions->totals, metric);
	bool inexact = metric_is_inexact(&regions->totals, metric);
	double value = region_metric(regions, region, index, 1);

	begin_line(grid, regions, region, metric->name);
	grid_count(grid, region->measures[nr_columns(regions)].nr_calls);
	grid_metric(grid, metric, inexact ? NAN : value);
	grid_metric(grid, metric, each_call && !region->nr_summed ? calls->min : NAN);
	grid_metric(grid, metric, each_call ? values_median(calls) : NAN);
	grid_metric(grid, metric, each_call && !region->nr_summed ? calls->max : NAN);
	grid_skip(grid, 2);
	grid_metric(grid, metric, inexact ? value : NAN);
	add_flags(grid, regions, region);
}

static void add_count_if(struct grid *grid, bool known, uint64_t count)
{
	if (known)
		grid_count(grid, count);
	else
		grid_skip(grid, 1);
}

static void add_measure(struct grid *grid, const struct regions *regions, struct region *region,
			unsigned int column)
{
	const struct region *empty = find_region(regions, "");
	struct measure *measure = &region->measures[column];
	bool has_bounds = !measure->lacks_bounds && measure->min <= measure->max;

	begin_line(grid, regions, region, measure_name(regions, column));
	if (measure->all_cycles) {
		add_multiplexed(grid, regions, region, measure);
	} else if (measure->nr_calls) {
		grid_count(grid, measure->nr_calls);
		grid_count(grid, measure->total);
		add_count_if(grid, has_bounds, measure->min);
		add_count_if(grid, measure->calls.count,
			     measure->calls.count ? distribution_median(&measure->calls) : 0);
		add_count_if(grid, has_bounds, measure->max);
		if (empty && empty->measures[column].min <= empty->measures[column].max)
			grid_count(grid, empty->measures[column].min);
		else
			grid_skip(grid, 1);
		grid_skip(grid, 2);
	} else {
		grid_count(grid, 0);
		grid_skip(grid, 7);
	}
	add_flags(grid, regions, region);
}

void print_region_problems(const struct regions *regions, const char *side, FILE *out)
{
	static const char *const reasons[NR_UNMATCHED] = {
		[UNMATCHED_UNBALANCED] = "is unbalanced",
		[UNMATCHED_CUT] = "was open when the measurement began or ended",
		[UNMATCHED_LOST] = "lost marks",
	};
	struct listing all = list_tree(regions->tree);
	uint64_t adjusted = regions->totals.disturbances.status.readings_adjusted;
	uint64_t missed = regions->matcher.missed_marks;

	if (adjusted)
		fprintf(out, "%sThe regions are flagged adjusted, for %s reading%s: %s.\n", side,
			grouped(adjusted).text, plural(adjusted),
			flag_meaning(__builtin_ctz(RUN_ADJUSTED)));
	if (missed)
		fprintf(out,
			"%s%s mark%s missed; regions that were open then are left out. Measure again with a larger --ring.\n",
			side, grouped(missed).text, plural(missed));
	if (regions->has_batches && regions->is_part)
		fprintf(out,
			"%sA hot region can gain or lose some milliseconds of calls at each end of this part,\n"
			"unless it is cut at a mark of the same thread or of every CPU.\n",
			side);
	for (size_t i = 0; i < all.count; i++) {
		const struct region *region = all.entries[i];
		char *name = printable(region->name);

		for (int why = 0; *name && why < NR_UNMATCHED; why++)
			if (region->unmatched[why])
				fprintf(out, "%s'%s' %s: %s mark%s without a partner, left out.\n",
					side, name, reasons[why],
					grouped(region->unmatched[why]).text,
					plural(region->unmatched[why]));
		if (*name && region->flagged)
			fprintf(out,
				"%s'%s' has %s call%s flagged %s, whose counts may be wrong.\n",
				side, name, grouped(region->flagged).text, plural(region->flagged),
				flags_text(region->flags).text);
		free(name);
	}
	free(all.entries);
}

void print_regions(const struct regions *regions, const struct format *format, FILE *file)
{
	struct listing all = list_tree(regions->tree);
	FILE *out = format == &table_format ? file : stderr;
	bool exact = true, binned = false;
	struct grid grid;

	grid_init(&grid, format,
		  regions->per_thread ? "region,tid,thread," TITLES : "region," TITLES);
	for (size_t i = 0; i < all.count; i++) {
		struct region *region = all.entries[i];

		for (unsigned int column = 0; *region->name && column <= nr_columns(regions);
		     column++) {
			add_measure(&grid, regions, region, column);
			exact &= distribution_is_exact(&region->measures[column].calls);
		}
		for (unsigned int n = 0; *region->name && n < nr_shown_metrics(&regions->totals);
		     n++) {
			add_metric(&grid, regions, region, n);
			binned |= region->metrics[n].shift;
		}
	}
	grid_print(&grid, file);
	fputs(find_region(regions, "") ?
		      "\nEvery call includes the constant cost of its marks, which is not subtracted.\n" :
		      "\nEvery call includes the constant cost of its marks, measured outside this part.\n",
	      out);
	if (regions->has_batches)
		fputs("A hot region's median is that of a sample of its calls, within 1%. The rest is exact.\n",
		      out);
	else if (!exact)
		fputs("Medians are approximate, within 1%.\n", out);
	if (binned)
		fputs("The medians of metrics are approximate.\n", out);
	if (regions->totals.multiplexed)
		fputs("For multiplexed events, the total is raw and the estimate is scaled by cycles.\n",
		      out);
	print_region_problems(regions, "", out);
	print_warnings(&regions->totals, out);
	free(all.entries);
}

struct regions_sink {
	struct regions regions;
	const struct format *format;
	struct output output;
};

static int regions_finish(struct sink *sink)
{
	struct regions_sink *own = outer(sink, struct regions_sink);
	struct regions *regions = &own->regions;
	int status = STATUS_OK;

	totals_close(&regions->totals);
	if (regions->totals.nr_runs && !regions->tree) {
		print_warnings(&regions->totals, stderr);
		status = fail(
			"the program made no region; it marks one with rawpmc_region_begin() and _end()");
	} else if (regions->tree && !output_commit(&own->output, false)) {
		print_regions(regions, own->format, own->output.file);
		status = regions_verdict(regions);
	}
	status = output_close(&own->output) ?: status;
	regions_free(regions);
	free(own);
	return status;
}

int regions_open(struct sink **sink, const struct format *format, const char *path, bool per_thread)
{
	struct regions_sink *own = xcalloc(1, sizeof(*own));
	int status = output_open(&own->output, path);

	if (status) {
		free(own);
		return status;
	}
	totals_init(&own->regions.totals, &regions_hooks);
	own->regions.totals.sink.finish = regions_finish;
	own->regions.per_thread = per_thread;
	own->format = format;
	*sink = &own->regions.totals.sink;
	return STATUS_OK;
}
