// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "events/unit.h"
#include "metrics/metrics.h"

int metrics_append(struct metrics *metrics, const char *name, const char *unit, int value)
{
	struct metric *metric = &metrics->list[metrics->count];
	const struct node *nodes = metrics->program.nodes;
	bool used[MAX_NODES];

	if (value < 0)
		return value;
	if (metrics->count == MAX_METRICS)
		return failure(-E2BIG, "too many metrics: one run takes at most %d", MAX_METRICS);
	*metric = (struct metric){ .value = value, .threshold = NO_NODE, .parent = NO_PARENT };
	snprintf(metric->name, sizeof(metric->name), "%s", name);
	snprintf(metric->unit, sizeof(metric->unit), "%s", unit);
	/* Recordings keep only the label. */
	metric->estimate = strstr(name, ESTIMATE);
	program_mark(&metrics->program, value, used);
	for (int i = 0; i <= value; i++) {
		if (used[i] && nodes[i].op == OP_COUNT)
			metric->needs |= BIT64(nodes[i].operands[0]);
		metric->timed |= used[i] && nodes[i].op == OP_SECONDS;
	}
	metrics->count++;
	return 0;
}

/* Adding 0 turns -0 into 0. */
static double finite_or_nan(double value)
{
	return isfinite(value) ? value + 0.0 : NAN;
}

void metrics_evaluate(const struct metrics *metrics, const uint64_t *counts, uint64_t measured,
		      uint64_t elapsed_ns, double values[MAX_METRICS])
{
	double inputs[MAX_COLUMNS], results[MAX_NODES];

	for (unsigned int column = 0; column < MAX_COLUMNS; column++)
		inputs[column] = NAN;
	for_each_bit(column, measured)
		inputs[column] = (double)counts[column];
	program_run(&metrics->program, inputs, (double)elapsed_ns / NS_PER_SEC, results);
	for (unsigned int i = 0; i < metrics->count; i++) {
		const struct metric *metric = &metrics->list[i];

		values[i] = metric->needs & ~measured ? NAN : finite_or_nan(results[metric->value]);
	}
}

/* The value if the counts of @columns were @factor times as large. */
static double value_scaled(const struct metrics *metrics, const struct metric *metric,
			   const struct metric_input *input, uint64_t columns, double factor)
{
	double counts[MAX_COLUMNS], results[MAX_NODES];

	memcpy(counts, input->counts, sizeof(counts));
	for_each_bit(column, columns)
		counts[column] *= factor;
	program_run(&metrics->program, counts, input->seconds, results);
	return results[metric->value];
}

/*
 * Each uncertainty is tried by itself, both ways, and the effects are added up. Adding
 * their squares would be too hopeful: when one set sees more than its share of a
 * program's phase, the others see less, so their errors are not independent.
 */
static double error_of(const struct metrics *metrics, const struct metric *metric,
		       const struct metric_input *input, double value)
{
	double error = 0;

	for (unsigned int i = 0; i < input->nr_uncertainties; i++) {
		uint64_t columns = input->uncertainties[i].columns & metric->needs;
		double share = input->uncertainties[i].share, high, low;

		if (!columns)
			continue;
		high = value_scaled(metrics, metric, input, columns, 1 + share);
		low = value_scaled(metrics, metric, input, columns, fmax(1 - share, 0));
		/* A divisor that may be 0 leaves no bound. */
		if (isnan(high) || isnan(low))
			return INFINITY;
		error += fmax(fabs(high - value), fabs(low - value));
	}
	return error;
}

struct metric_result metric_result(const struct metrics *metrics, unsigned int index,
				   const struct metric_input *input)
{
	const struct metric *metric = &metrics->list[index];
	struct metric_result result = { .value = NAN };
	double results[MAX_NODES];

	for_each_bit(column, metric->needs)
		if (isnan(input->counts[column]))
			return result;
	program_run(&metrics->program, input->counts, input->seconds, results);
	result.value = finite_or_nan(results[metric->value]);
	if (isnan(result.value))
		return result;
	result.error = error_of(metrics, metric, input, result.value);
	if (metric->threshold != NO_NODE && !isnan(results[metric->threshold]))
		result.threshold =
			results[metric->threshold] != 0 ? ABOVE_THRESHOLD : BELOW_THRESHOLD;
	return result;
}
