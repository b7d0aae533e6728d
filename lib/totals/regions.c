// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "totals/regions.h"

/* One quantity in one region. */
struct measure {
	struct rawpmc_total shown;
	uint64_t nr_calls; /* 0 for a multiplexed event */
	uint64_t nr_iterations; /* if the region has those */
	uint64_t min, max;
	bool lacks_bounds; /* of some calls */
	struct distribution calls; /* those in the timeline */
};

struct region {
	struct rawpmc_region_info shown;
	struct regions *regions;
	char thread[sizeof(((struct rawpmc_task *)NULL)->name)];
	uint64_t nr_summed; /* calls that came in batches */
	int64_t unended; /* of those, in this run */
	uint64_t last_ns; /* when a call or batch was last reported */
	uint64_t slices, last_slice; /* that its calls touched */
	uint64_t elapsed_ns;
	struct overlap *overlaps; /* in this run, or NULL */
	struct rawpmc_sum sum;
	struct measure measures[]; /* by quantity_number(); its name follows them */
};

static int compare_regions(const void *first, const void *second)
{
	const struct rawpmc_region_info *a = first, *b = second;

	return strverscmp(a->name, b->name) ?: COMPARE((uint32_t)a->tid, (uint32_t)b->tid);
}

static unsigned int time_number(const struct regions *regions)
{
	return regions->totals->quantities->count;
}

static struct region *intern_region(struct regions *regions, const char *name, uint32_t tid)
{
	struct rawpmc_region_info key = { name,
					  .tid = regions->per_thread && *name ? (int)tid : 0 };
	size_t size = sizeof(struct region) + (time_number(regions) + 1) * sizeof(struct measure);
	struct region **found = tfind(&key, &regions->tree, compare_regions), *region;

	if (found)
		return *found;
	region = calloc(1, size + strlen(name) + 1);
	if (region) {
		key.name = memcpy((char *)region + size, name, strlen(name));
		region->shown = key;
	}
	if (!region || make_room(&regions->list, regions->count, sizeof(void *)) ||
	    !tsearch(region, &regions->tree, compare_regions)) {
		free(region);
		return NULL;
	}
	region->regions = regions;
	for (unsigned int i = 0; i <= time_number(regions); i++)
		region->measures[i].min = UINT64_MAX;
	*(*name ? &regions->list[regions->count++] : &regions->calibration) = region;
	regions->sorted = false;
	return region;
}

/* NULL if there is no memory. A name may end in a tab and the iterations of each of @nr_calls. */
static struct region *make_region(struct regions *regions, const char *name, uint32_t tid,
				  uint64_t nr_calls)
{
	const struct totals *totals = regions->totals;
	const char *tab = strrchr(name, '\t');
	struct region *region;

	if (!tab || tab == name || !tab[1] || tab[1 + strspn(tab + 1, DIGITS)])
		return intern_region(regions, name, tid);
	region = intern_region(regions, strndupa(name, tab - name), tid);
	if (!region)
		return NULL;
	region->shown.iterated = true;
	nr_calls *= strtoull(tab + 1, NULL, 10);
	/* Each pass may have had its own number. */
	for_each_bit(column, totals->rows->all.scope.columns & ~totals->passes.earlier)
		region->measures[column].nr_iterations += nr_calls;
	region->measures[time_number(regions)].nr_iterations += regions->first_pass ? nr_calls : 0;
	return region;
}

static void add_bounds(struct measure *measure, uint64_t nr_calls, uint64_t min, uint64_t max)
{
	measure->nr_calls += nr_calls;
	if (min > max)
		return;
	if (min < measure->min)
		measure->min = min;
	if (max > measure->max)
		measure->max = max;
}

static int add_exact(struct measure *measure, uint64_t count, uint32_t weight)
{
	add_bounds(measure, 1, count, count);
	return distribution_add(&measure->calls, count, weight);
}

/* Add the growth of a thread's totals to the region, and leave it in @delta. */
static int add_counts(struct region *region, const __u64 *after, const __u64 *before,
		      struct delta *delta)
{
	const struct totals *totals = region->regions->totals;
	const struct layout *layout = &totals->rows->all;

	delta->row =
		(struct rawpmc_row){ .measured = layout->scope.columns & ~totals->passes.earlier,
				     .set = RAWPMC_SEVERAL_SETS };
	layout_subtract(layout, after, before, delta);
	return sum_add_counts(&region->sum, &delta->row);
}

static void add_slices(struct region *region, uint64_t first, uint64_t last)
{
	region->slices += last - (first > region->last_slice ? first - 1 : region->last_slice);
	region->last_slice = last;
}

static int add_call_metrics(struct region *region, struct rawpmc_row *row, const struct call *call)
{
	const struct totals *totals = region->regions->totals;
	struct measure *measures = region->measures + totals->experiment->columns.count;
	double values[MAX_METRICS];
	int err = 0;

	row->measured = row->scope->columns & ~totals->multiplexed;
	row->elapsed_ns = call->elapsed_ns;
	rawpmc_row_metrics(row, values);
	for (unsigned int i = 0; !err && i < totals->experiment->metrics.count; i++)
		err = distribution_add_real(&measures[i].calls, values[i], call->weight);
	return err;
}

static int open_call(void *context, const char *name, uint32_t tid, unsigned int cpu, bool dropped)
{
	const struct uncore_totals *uncore = &((struct regions *)context)->matcher.uncore;
	struct region *region = make_region(context, name, tid, 0);

	if (region && !region->overlaps)
		region->overlaps = calloc(uncore->nr_slots + 1, sizeof(*region->overlaps));
	if (!region || !region->overlaps)
		return out_of_memory();
	(dropped ? overlap_drop : overlap_enter)(region->overlaps, uncore, cpu);
	return 0;
}

/* The sum has all of @delta. Take out what other calls saw too, and return the time that is new. */
static uint64_t remove_overlap(struct region *region, const struct call *call,
			       const struct delta *delta)
{
	const struct uncore_totals *uncore = &region->regions->matcher.uncore;
	const uint8_t *columns = region->regions->totals->rows->all.column;
	__u64 counts[RAWPMC_MAX_EVENTS];
	uint64_t elapsed_ns = overlap_leave(region->overlaps, uncore, call->cpu, counts);

	for_each_bit(event, uncore->events)
		if (columns[event] < MAX_COLUMNS && delta->row.measured & BIT64(columns[event]))
			region->sum.counts[columns[event]] +=
				counts[event] - delta->counts[columns[event]];
	return elapsed_ns;
}

static int add_call(void *context, const struct call *call)
{
	struct regions *regions = context;
	struct region *region = make_region(regions, call->name, call->mark->tid, 1);
	struct rawpmc_span span = { call->name, call->start_ns, call->end_ns,
				    (int32_t)call->mark->pid, (int32_t)call->mark->tid };
	uint64_t elapsed_ns = call->elapsed_ns;
	struct delta delta;
	int err = 0;

	if (!region || add_counts(region, call->after, call->before, &delta))
		return out_of_memory();
	if (region->overlaps)
		elapsed_ns = remove_overlap(region, call, &delta);
	for_each_bit(column, delta.row.measured & ~regions->totals->multiplexed)
		err = add_exact(&region->measures[column], delta.counts[column], call->weight) ?:
												 err;
	if (!err && regions->first_pass) {
		region->elapsed_ns += elapsed_ns;
		err = add_exact(&region->measures[time_number(regions)], call->elapsed_ns,
				call->weight);
	}
	region->shown.flagged_calls += !!call->flags;
	region->shown.call_flags |= call->flags;
	region->last_ns = call->end_ns;
	add_slices(region, call->first_slice, call->last_slice);
	err = err ?: add_call_metrics(region, &delta.row, call);
	return err || !regions->on_call || !*call->name ? err :
							  regions->on_call(regions->context, &span);
}

/* The bounds of several events give those of their sum only if all but one counted nothing. */
static void add_batch_column(struct measure *measure, const struct layout *layout,
			     unsigned int column, const struct call_batch *batch)
{
	struct rawpmc_calls_count first = {};

	for (unsigned int i = 0; i < layout->nr_events; i++) {
		if (layout->column[i] != column || !batch->counts[i].total)
			continue;
		if (first.total)
			measure->lacks_bounds = true;
		else
			first = batch->counts[i];
	}
	add_bounds(measure, batch->calls->calls, first.min, first.max);
}

static int add_batch(void *context, const struct call_batch *batch)
{
	static const __u64 zeros[RAWPMC_MAX_EVENTS];
	const struct rawpmc_calls *calls = batch->calls;
	struct regions *regions = context;
	struct region *region = make_region(regions, batch->name, calls->tid, calls->calls);
	const struct layout *layout = &regions->totals->rows->all;
	const struct rawpmc_calls_count *time = &batch->counts[layout->nr_events];
	__u64 totals[RAWPMC_MAX_EVENTS] = {};
	struct delta delta;

	if (!region)
		return out_of_memory();
	regions->has_batches = true;
	region->unended += (int64_t)calls->begins - calls->calls;
	if (!calls->calls)
		return 0;
	for (unsigned int i = 0; i < layout->nr_events; i++)
		totals[i] = batch->counts[i].total;
	if (add_counts(region, totals, zeros, &delta))
		return -ENOMEM;
	for_each_bit(column, delta.row.measured & ~regions->totals->multiplexed)
		add_batch_column(&region->measures[column], layout, column, batch);
	if (regions->first_pass) {
		region->elapsed_ns += time->total;
		add_bounds(&region->measures[time_number(regions)], calls->calls, time->min,
			   time->max);
	}
	regions->totals->summary.summed_calls += calls->calls;
	region->nr_summed += calls->calls;
	region->shown.flagged_calls += batch->flags ? calls->calls : 0;
	region->shown.call_flags |= batch->flags;
	region->last_ns = batch->end_ns;
	add_slices(region, batch->slice, batch->slice);
	return 0;
}

static uint64_t *unmatched(struct region *region, enum unmatched why)
{
	if (why == UNMATCHED_UNBALANCED)
		return &region->shown.unbalanced;
	return why == UNMATCHED_CUT ? &region->shown.cut : &region->shown.lost;
}

static int add_unmatched(void *context, const char *name, uint32_t tid, enum unmatched why)
{
	struct region *region = make_region(context, name, tid, 0);

	if (!region)
		return out_of_memory();
	++*unmatched(region, why);
	return 0;
}

int regions_begin_run(struct regions *regions, const struct run *run)
{
	regions->first_pass = !run->pass;
	regions->matcher.wall_time =
		!(run->params.flags & RAWPMC_CONFIG_REGIONS) &&
		(uncore_events(run) || regions->totals->keep & RAWPMC_REQUEST_WALL_TIME);
	regions->matcher.opened = open_call;
	regions->matcher.matched = add_call;
	regions->matcher.summed = add_batch;
	regions->matcher.unmatched = add_unmatched;
	regions->matcher.context = regions;
	return matcher_begin_run(&regions->matcher, run,
				 run->pid && !regions->totals->experiment->command);
}

/* The latest name of the last thread that had its ID. */
static void name_thread(struct region *region, const struct rawpmc_sum *run)
{
	const struct rawpmc_task *latest = NULL;

	for (size_t i = 0; run && !region->shown.thread && i < run->row.nr_parts; i++) {
		const struct rawpmc_task *task = &run->parts[i]->task;

		if (task->tid == (uint32_t)region->shown.tid && !is_unknown_task(task) &&
		    (!latest || task->last_ns >= latest->last_ns))
			latest = task;
	}
	if (latest && *latest->name)
		region->shown.thread = memcpy(region->thread, latest->name, sizeof(region->thread));
}

static void forget_overlaps(struct region *region)
{
	if (!region)
		return;
	free(region->overlaps);
	region->overlaps = NULL;
}

static int close_region(struct region *region, enum unmatched why)
{
	const struct totals *totals = region->regions->totals;
	int err = 0;

	if (region->regions->per_thread)
		name_thread(region, totals->run.whole ?: totals->kept[totals->nr_kept - 1]);
	if (region->unended > 0)
		*unmatched(region, why) += region->unended;
	region->unended = 0;
	forget_overlaps(region);
	/* A part of a recording can have calls of a hot region, and none that is in the timeline. */
	for (unsigned int i = 0; !err && i <= time_number(region->regions); i++) {
		struct measure *measure = &region->measures[i];

		if (!measure->calls.samples.count && !measure->lacks_bounds &&
		    measure->min == measure->max)
			err = distribution_add(&measure->calls, measure->min, 1);
	}
	return err;
}

int regions_end_run(struct regions *regions, const struct outcome *outcome)
{
	struct rawpmc_summary *summary = &regions->totals->summary;
	const struct rawpmc_params *params = &regions->totals->rows->params;
	struct matcher *matcher = &regions->matcher;
	enum unmatched why = UNMATCHED_UNBALANCED;
	int err;

	summary->missed_marks = matcher->missed_marks;
	if (matcher->missed_marks || (matcher->missed_records && regions->has_batches))
		summary->flags |= RAWPMC_RUN_MARKS_LOST;
	/* The program is blamed only if it had the chance to end its regions, and we to see that. */
	if (summary->flags & RAWPMC_RUN_MARKS_LOST)
		why = UNMATCHED_LOST;
	else if (outcome->exit_status || outcome->goes_on || matcher->attached ||
		 params->duration_ns || params->flags & RAWPMC_CONFIG_STOP_ABOVE)
		why = UNMATCHED_CUT;
	err = matcher_end_run(matcher, why);
	forget_overlaps(regions->calibration);
	for (size_t i = 0; !err && i < regions->count; i++)
		err = close_region(regions->list[i], why);
	return err;
}

static void free_region(void *node)
{
	struct region *region = node;

	for (unsigned int i = 0; i <= time_number(region->regions); i++)
		distribution_free(&region->measures[i].calls);
	forget_overlaps(region);
	sum_release(&region->sum);
	free(region);
}

void regions_clear(struct regions *regions)
{
	matcher_end_run(&regions->matcher, UNMATCHED_CUT);
	tdestroy(regions->tree, free_region);
	free(regions->list);
	*regions = (struct regions){ regions->totals, regions->per_thread, regions->on_call,
				     .context = regions->context };
}

static unsigned int region_flags(const struct totals *totals, const struct region *region)
{
	unsigned int flags = totals->summary.flags;

	/* A CPU's trouble counts only for the calls that it fell in, if it is known when that was. */
	for_each_bit(flag, RAWPMC_ROW_COMPROMISED)
		flags &= totals->flagged[flag] ? ~(1U << flag) : ~0U;
	if (totals->summary.suspect_since_ns && region->last_ns > totals->summary.suspect_since_ns)
		flags |= suspect_flag(&totals->status);
	if (totals->status.readings_adjusted)
		flags |= RAWPMC_RUN_ADJUSTED;
	return flags | region->shown.call_flags;
}

static int compare_entries(const void *a, const void *b)
{
	return compare_regions(*(void *const *)a, *(void *const *)b);
}

const struct rawpmc_region_info *regions_get(struct regions *regions, size_t index)
{
	if (index >= regions->count)
		return NULL;
	if (!regions->sorted)
		qsort(regions->list, regions->count, sizeof(void *), compare_entries);
	regions->sorted = true;
	regions->list[index]->shown.flags = region_flags(regions->totals, regions->list[index]);
	return &regions->list[index]->shown;
}

/* All calls together. It is an estimate for a multiplexed event, and NAN if there is none. */
static long double column_total(const struct region *region, unsigned int column)
{
	const struct rawpmc_coverage *coverage = region->sum.coverage;
	unsigned int nr_sets = region->regions->totals->rows->all.scope.nr_sets;

	if (region->measures[column].nr_calls)
		return region->sum.counts[column];
	if (!coverage || !coverage[column].cycles ||
	    region->slices < (uint64_t)MIN_SLICES * nr_sets)
		return NAN;
	return scale_count(region->sum.counts[column], coverage[column].cycles,
			   coverage[column].all_cycles);
}

/* Over all calls together, with their counts and time divided by @parts. */
static double metric_total(const struct region *region, const struct rawpmc_quantity *metric,
			   double parts)
{
	double counts[MAX_COLUMNS];

	for_each_bit(column, metric->columns)
		counts[column] = (double)column_total(region, column) / parts;
	return metric->uneven ?
		       NAN :
		       rawpmc_metric_value(metric, counts,
					   (double)region->elapsed_ns / NS_PER_SEC / parts);
}

static void describe_metric(struct measure *measure, const struct region *region,
			    const struct rawpmc_quantity *metric, double nr_repeats)
{
	struct rawpmc_total *total = &measure->shown;
	struct rawpmc_samples *samples;

	if (metric->uneven)
		distribution_free(&measure->calls);
	samples = distribution_samples(&measure->calls);
	if (region->nr_summed)
		samples->min = samples->max = value_of(NAN, false);
	total->samples = samples;
	total->value = value_of(metric_total(region, metric, 1), false);
	total->mean = metric_total(region, metric, (double)total->nr_calls);
	total->per_repeat = metric_total(region, metric, nr_repeats);
}

static void describe_count(struct measure *measure, const struct region *region,
			   unsigned int number, double nr_repeats)
{
	const struct region *empty = region->regions->calibration;
	bool has_bounds = !measure->lacks_bounds && measure->min <= measure->max;
	struct rawpmc_samples *samples = distribution_samples(&measure->calls);
	const struct rawpmc_coverage *coverage = region->sum.coverage;
	struct rawpmc_total *total = &measure->shown;
	bool is_time = number == time_number(region->regions);

	samples->min = value_of(has_bounds ? (long double)measure->min : NAN, true);
	samples->max = value_of(has_bounds ? (long double)measure->max : NAN, true);
	total->samples = samples;
	if (!is_time)
		total->value = value_of(roundl(column_total(region, number)), true);
	else if (measure->nr_calls)
		total->value = value_of(region->elapsed_ns, true);
	if (!is_time && !measure->nr_calls && coverage && coverage[number].all_cycles) {
		total->share =
			(double)coverage[number].cycles / (double)coverage[number].all_cycles;
		if (coverage[number].cycles)
			total->raw = value_of(region->sum.counts[number], true);
	} else {
		total->nr_calls = measure->nr_calls;
	}
	if (measure->nr_calls && empty &&
	    empty->measures[number].min <= empty->measures[number].max)
		total->cost = value_of(empty->measures[number].min, true);
	total->mean = total->value.real / (double)total->nr_calls;
	total->per_repeat = total->value.real / nr_repeats;
}

/* Only their mean is known, and it stands in for the median. */
static void describe_iterations(struct measure *measure, const struct region *region,
				const struct rawpmc_quantity *quantity)
{
	struct rawpmc_total *total = &measure->shown;
	bool is_metric = quantity->kind == RAWPMC_QUANTITY_METRIC;
	const struct measure *time = &region->measures[time_number(region->regions)];
	double count = (double)(is_metric ? time : measure)->nr_iterations;
	struct rawpmc_samples *samples;

	total->nr_calls = (uint64_t)count;
	total->mean = is_metric ? metric_total(region, quantity, count) : total->value.real / count;
	total->cost = value_of(NAN, false);
	distribution_free(&measure->calls);
	samples = distribution_samples(&measure->calls);
	if (isfinite(total->mean) && isnan(total->share))
		samples->median =
			(struct rawpmc_value){ total->mean, is_metric ? 0 : llround(total->mean) };
}

const struct rawpmc_total *rawpmc_region_total(const struct rawpmc_region_info *region,
					       const struct rawpmc_quantity *quantity)
{
	struct region *own = outer(region, struct region);
	const struct totals *totals = own->regions->totals;
	unsigned int number = quantity_number(totals->quantities, quantity);
	struct measure *measure = &own->measures[number];

	measure->shown = empty_total(totals, quantity);
	measure->shown.nr_calls = own->measures[time_number(own->regions)].nr_calls;
	if (quantity->kind == RAWPMC_QUANTITY_METRIC)
		describe_metric(measure, own, quantity, totals->passes.repeat + 1.0);
	else
		describe_count(measure, own, number, totals->passes.repeat + 1.0);
	if (region->iterated)
		describe_iterations(measure, own, quantity);
	return &measure->shown;
}
