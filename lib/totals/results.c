// SPDX-License-Identifier: MIT
/* The totals as programs see them: medians, estimates, metrics and how far they may be off. */
#include <stdlib.h>
#include <string.h>

#include "metrics/topdown.h"
#include "totals/totals.h"

/* The share of each column's count that came from the CPUs that have all of @needs. */
static unsigned int find_shares(const struct totals *totals, uint64_t needs, double *shares)
{
	const struct cpu_total *end = totals->cpus + totals->nr_cpus;
	uint64_t all[MAX_COLUMNS] = {}, able[MAX_COLUMNS] = {}, columns = 0;
	unsigned int nr_cpus = 0;

	for (const struct cpu_total *cpu = totals->cpus; cpu < end; cpu++)
		columns |= cpu->columns;
	for (const struct cpu_total *cpu = totals->cpus; cpu < end; cpu++) {
		bool has_all = !(needs & columns & ~cpu->columns);

		nr_cpus += has_all;
		for_each_bit(column, cpu->columns) {
			all[column] += cpu->counts[column];
			able[column] += has_all ? cpu->counts[column] : 0;
		}
	}
	for (unsigned int column = 0; column < totals->experiment->columns.count; column++)
		shares[column] = all[column] ? (double)able[column] / (double)all[column] : 1;
	return nr_cpus;
}

static double half_range(double low, double high)
{
	return high > 0 ? (high - low) / (high + low) : 0;
}

static struct distribution *durations(struct totals *totals)
{
	return &totals->of[totals->quantities->count].repeats;
}

/*
 * How far one pass may be from the middle of them all. Instructions repeat far better than
 * cycles and misses do, so the time that the passes took is a witness too.
 */
static double pass_noise(struct totals *totals)
{
	/* Medians of repeats are not moved by the odd run. */
	unsigned int tail = totals->experiment->nr_repeats >= RAWPMC_MIN_SAMPLES ? 25 : 0;

	return fmax(half_range((double)totals->summary.anchor_low,
			       (double)totals->summary.anchor_high),
		    half_range((double)distribution_percentile(durations(totals), tail),
			       (double)distribution_percentile(durations(totals), 100 - tail)));
}

static void add_uncertainty(struct metric_input *input, uint64_t columns, double share)
{
	input->uncertainties[input->nr_uncertainties++] = (struct uncertainty){ columns, share };
}

/* The estimator has all repeats together, so its interval is taken as a share. NAN for none. */
static double estimate_error(const struct quantity_total *column)
{
	struct estimate estimate;

	if (!estimator_result(&column->all_slices, &estimate))
		return NAN;
	return (double)(estimate.high - estimate.value) / (double)(estimate.value ?: 1);
}

static double median_count(struct distribution *distribution)
{
	return value_of(distribution_median(distribution), true).real;
}

static struct metric_result evaluate(struct totals *totals, const struct rawpmc_quantity *metric)
{
	struct metric_input input = { .seconds = median_count(durations(totals)) / NS_PER_SEC };
	double noise = metric->across_passes ? pass_noise(totals) : 0;

	find_shares(totals, metric->columns, input.counts);
	for (unsigned int column = 0; column < totals->experiment->columns.count; column++)
		input.counts[column] *= median_count(&totals->of[column].repeats);
	for (unsigned int pass = 0; metric->across_passes && pass < MAX_PASSES; pass++)
		if (totals->passes.columns[pass] & metric->columns)
			add_uncertainty(&input, totals->passes.columns[pass], noise);
	for_each_bit(column, metric->columns & totals->multiplexed) {
		double error = estimate_error(&totals->of[column]);

		if (error > 0)
			add_uncertainty(&input, BIT64(column), error);
	}
	return metric_result(&totals->experiment->metrics, metric->index, &input);
}

double metric_of_repeat(const struct totals *totals, unsigned int index)
{
	const struct metrics *metrics = &totals->experiment->metrics;
	struct metric_input input = {
		.seconds = (double)(totals->summary.last_ns - totals->summary.first_ns) / NS_PER_SEC
	};

	find_shares(totals, metrics->list[index].needs, input.counts);
	for (unsigned int column = 0; column < totals->experiment->columns.count; column++)
		input.counts[column] *= totals->of[column].latest;
	return metric_result(metrics, index, &input).value;
}

static bool may_miss_work(const struct totals *totals, uint64_t columns)
{
	const struct row_builder *rows = totals->rows;

	columns &= ~rows->all.shared;
	for (unsigned int i = 0; counts_some_tasks(&rows->params) && i < totals->nr_cpus; i++) {
		const struct cpu_total *cpu = &totals->cpus[i];

		if (!(columns & ~cpu->columns))
			continue;
		if (!cpu->columns && !(i < rows->nr_cpus && rows->scopes[i].layout.scope.waiting))
			return true;
		for_each_bit(other, cpu->columns)
			if (cpu->counts[other])
				return true;
	}
	return false;
}

struct rawpmc_total empty_total(const struct totals *totals, const struct rawpmc_quantity *quantity)
{
	const struct rawpmc_value none = { .real = NAN };
	double shares[MAX_COLUMNS];

	return (struct rawpmc_total){
		.value = none,
		.error = outer(quantity, const struct quantity)->estimate ? INFINITY : NAN,
		.nr_cpus = find_shares(totals, quantity->columns, shares),
		.may_miss_work = may_miss_work(totals, quantity->columns),
		.raw = none,
		.share = NAN,
		.estimate = none,
		.estimate_low = none,
		.estimate_high = none,
		.cost = none,
		.mean = NAN,
		.per_repeat = NAN,
	};
}

static void describe_slices(struct rawpmc_total *total, const struct estimator *slices)
{
	struct estimate estimate;

	if (slices->cycles || slices->count)
		total->raw = value_of(slices->count, true);
	total->share = (double)slices->cycles / (double)(slices->all_cycles ?: 1);
	total->slices = slices->slices;
	if (!estimator_result(slices, &estimate))
		return;
	total->estimate = value_of(estimate.value, true);
	total->estimate_low = value_of(estimate.low, true);
	total->estimate_high = value_of(estimate.high, true);
}

const struct rawpmc_total *totals_get(struct totals *totals, const struct rawpmc_quantity *quantity)
{
	struct quantity_total *own = &totals->of[quantity_number(totals->quantities, quantity)];
	bool is_count = quantity->kind != RAWPMC_QUANTITY_METRIC;
	struct rawpmc_total *total = &own->shown;

	*total = empty_total(totals, quantity);
	total->samples = distribution_samples(&own->repeats);
	total->intervals = distribution_samples(&own->intervals);
	if (is_count) {
		total->value = total->samples->median;
		total->error =
			total->value.real * (quantity->multiplexed ? estimate_error(own) : 0);
		if (quantity->multiplexed)
			describe_slices(total, &own->all_slices);
	} else {
		struct metric_result result = evaluate(totals, quantity);

		total->value = value_of(result.value, false);
		if (!isinf(total->error))
			total->error = result.error;
		total->high = result.threshold == ABOVE_THRESHOLD;
	}
	return total;
}

/* Its share of all repeats together, taken of their median. */
static struct rawpmc_value socket_count(struct totals *totals, int socket, unsigned int column)
{
	uint64_t all = 0, own = 0;
	bool counted = false;

	for (const struct cpu_total *cpu = totals->cpus; cpu < totals->cpus + totals->nr_cpus;
	     cpu++) {
		all += cpu->counts[column];
		if (cpu->socket == socket && cpu->uncore & BIT64(column)) {
			own += cpu->counts[column];
			counted = true;
		}
	}
	if (!counted)
		return value_of(NAN, true);
	return value_of(roundl(own *
			       (distribution_median(&totals->of[column].repeats) / (all ?: 1))),
			true);
}

const struct rawpmc_total *totals_get_socket(struct totals *totals, int socket,
					     const struct rawpmc_quantity *quantity)
{
	struct rawpmc_total *total = &totals->of_socket;
	double counts[MAX_COLUMNS];

	if (!quantity->columns || quantity->columns & ~totals->uncore)
		return NULL;
	*total = empty_total(totals, quantity);
	for_each_bit(column, quantity->columns) {
		total->value = socket_count(totals, socket, column);
		counts[column] = total->value.real;
	}
	if (quantity->kind == RAWPMC_QUANTITY_METRIC)
		total->value =
			value_of(rawpmc_metric_value(quantity, counts,
						     median_count(durations(totals)) / NS_PER_SEC),
				 false);
	return total;
}

static uint64_t first_count(const struct rawpmc_sum *part)
{
	return part->row.measured ? part->counts[__builtin_ctzll(part->row.measured)] : 0;
}

static int compare_busiest(const void *left, const void *right)
{
	const struct rawpmc_sum *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(first_count(b), first_count(a))	 ?:
		       COMPARE(a->task.tid, b->task.tid) ?:
							   COMPARE(a->task.cgroup, b->task.cgroup);
}

const struct rawpmc_row *totals_get_run(struct totals *totals, unsigned int run)
{
	struct rawpmc_sum *sum = run < totals->nr_kept ? totals->kept[run] : NULL;

	if (!sum || !sum->row.nr_parts)
		return sum ? rawpmc_sum_row(sum) : NULL;
	qsort(sum->parts, sum->row.nr_parts, sizeof(void *), compare_busiest);
	/* What is not enough for an estimate of the whole is not enough for a part. */
	for_each_bit(column, totals->multiplexed) {
		for (size_t i = 0;
		     !totals->of[column].repeats.samples.count && i < sum->row.nr_parts; i++) {
			sum->parts[i]->row.measured &= ~BIT64(column);
			sum->parts[i]->counts[column] = RAWPMC_NOT_MEASURED;
		}
	}
	return rawpmc_sum_row(sum);
}

bool totals_get_tree(struct totals *totals, unsigned int index, struct tree_result *result)
{
	const struct metrics *metrics = &totals->experiment->metrics;
	const struct quantity *first = totals->quantities->all + totals->experiment->columns.count;
	struct metric_result results[MAX_METRICS];
	struct rawpmc_tree *shown = &result->shown;
	struct tree tree = {};
	int bottleneck;

	for (unsigned int i = 0; i <= index; i++)
		if (!topdown_next_tree(metrics, &tree))
			return false;
	for (unsigned int i = tree.first; i < tree.end; i++)
		results[i] = evaluate(totals, &first[i].shown);
	*shown = (struct rawpmc_tree){ .cores = tree.cores, .first = tree.first, .end = tree.end };
	bottleneck = topdown_bottleneck(metrics, &tree, results);
	if (bottleneck == NO_PARENT)
		return true;
	result->meaning = topdown_sentence(metrics, bottleneck, results);
	result->deeper = topdown_children(&metrics->list[bottleneck]);
	shown->bottleneck = &first[bottleneck].shown;
	shown->useful_work = topdown_is_useful_work(metrics, bottleneck);
	shown->meaning = result->meaning.text;
	shown->deeper = metrics->list[bottleneck].goes_deeper ? result->deeper.text : NULL;
	return true;
}
