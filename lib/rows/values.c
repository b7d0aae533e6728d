// SPDX-License-Identifier: MIT
/* The metrics and estimates of a row. */
#include <string.h>

#include "rows/quantity.h"
#include "rows/sum.h"

void rawpmc_row_metrics(const struct rawpmc_row *row, double values[RAWPMC_MAX_METRICS])
{
	const struct metrics *metrics = layout_of(row)->metrics;

	if (!metrics->count)
		return;
	metrics_evaluate(metrics, row->counts, row->measured, row->elapsed_ns, values);
	for_each_bit(index, row->skewed)
		values[index] = NAN;
}

double rawpmc_metric_value(const struct rawpmc_quantity *metric, const double *counts,
			   double seconds)
{
	struct metric_input input = { .seconds = seconds };

	for_each_bit(column, metric->columns)
		input.counts[column] = counts[column];
	return metric_result(outer(metric, const struct quantity)->metrics, metric->index, &input)
		.value;
}

static double estimate_column(const struct rawpmc_row *row, unsigned int column)
{
	const struct rawpmc_coverage *coverage = row->coverage;

	if (!(row->measured & BIT64(column)))
		return NAN;
	if (!coverage || !(layout_of(row)->multiplexed & BIT64(column)))
		return (double)row->counts[column];
	return scale_count(row->counts[column], coverage[column].cycles,
			   coverage[column].all_cycles);
}

double rawpmc_row_estimate(const struct rawpmc_row *row, const struct rawpmc_quantity *quantity)
{
	double counts[MAX_COLUMNS];

	if (quantity->kind == RAWPMC_QUANTITY_ELAPSED)
		return (double)row->elapsed_ns;
	if (quantity->kind == RAWPMC_QUANTITY_EVENT)
		return estimate_column(row, quantity->index);
	if (quantity->uneven && row->scope == &layout_of(row)->all->scope)
		return NAN;
	for_each_bit(column, quantity->columns)
		counts[column] = estimate_column(row, column);
	return rawpmc_metric_value(quantity, counts, (double)row->elapsed_ns / NS_PER_SEC);
}
