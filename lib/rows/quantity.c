// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#include "events/select.h"
#include "events/unit.h"
#include "metrics/topdown.h"
#include "rows/quantity.h"

#define NR_TRIALS 8

static void describe_event(struct quantity *quantity, const char *name, unsigned int column)
{
	snprintf(quantity->short_name, sizeof(quantity->short_name), "%.*s", RAWPMC_NAME_SIZE - 1,
		 without_unit(name).text);
	quantity->shown = (struct rawpmc_quantity){
		.name = name,
		.bare_name = quantity->short_name,
		.unit = strstr(name, MICROJOULES) ? "uJ" : "",
		.kind = RAWPMC_QUANTITY_EVENT,
		.index = column,
		.columns = BIT64(column),
	};
}

static void describe_metric(struct quantity *first, const struct metrics *metrics,
			    unsigned int index)
{
	const struct metric *metric = &metrics->list[index];
	struct quantity *quantity = first + index;

	snprintf(quantity->short_name, sizeof(quantity->short_name), "%.*s", RAWPMC_NAME_SIZE - 1,
		 metric->level ? topdown_label(metric).text : without_unit(metric->name).text);
	quantity->estimate = metric->estimate;
	quantity->shown = (struct rawpmc_quantity){
		.name = metric->name,
		.bare_name = metric->level ? metric->name : quantity->short_name,
		.unit = metric->unit,
		.kind = RAWPMC_QUANTITY_METRIC,
		.index = index,
		.columns = metric->needs,
		.extra = index + metrics->nr_extra_metrics >= metrics->count,
		.bounded = metric->preset,
		.level = metric->level,
		.label = metric->level ? quantity->short_name : "",
		.parent = metric->parent == NO_PARENT ? NULL : &first[metric->parent].shown,
	};
}

int quantities_init(struct quantities *quantities, const struct columns *columns,
		    const struct metrics *metrics)
{
	unsigned int count = columns->count + metrics->count;
	struct quantity *all = calloc(count + 1, sizeof(*all));

	*quantities = (struct quantities){ count, all, calloc(count + 1, sizeof(void *)), {} };
	if (!all || !quantities->list)
		return out_of_memory();
	for (unsigned int i = 0; i < columns->count; i++) {
		describe_event(&all[i], columns->names[i], i);
		all[i].shown.extra = i + metrics->nr_extra_columns >= columns->count;
	}
	for (unsigned int i = 0; i < metrics->count; i++)
		describe_metric(all + columns->count, metrics, i);
	all[count].shown = (struct rawpmc_quantity){ ELAPSED_NAME, ELAPSED_NAME, "ns",
						     .kind = RAWPMC_QUANTITY_ELAPSED };
	for (unsigned int i = 0; i <= count; i++) {
		all[i].metrics = metrics;
		all[i].selectors = quantities->selectors;
		quantities->list[i] = i < count ? &all[i].shown : NULL;
	}
	return 0;
}

void quantities_free(struct quantities *quantities)
{
	free(quantities->all);
	free(quantities->list);
	quantities->all = NULL;
	quantities->list = NULL;
}

static uint32_t digest_event(const struct rawpmc_pmu_info *pmu, const struct rawpmc_event *event)
{
	/* Either offcore register will do, and each has an event code of its own. */
	bool offcore =
		event->extra == RAWPMC_EXTRA_OFFCORE0 || event->extra == RAWPMC_EXTRA_OFFCORE1;
	bool on_counter = is_on_counter(event);
	const uint64_t fields[] = {
		on_counter ? RAWPMC_EVENT_GENERAL : event->kind,
		on_counter ? pmu->core_id : 0,
		offcore ? event->select & ~SELECT_CODE : event->select,
		offcore ? RAWPMC_EXTRA_OFFCORE0 : event->extra,
		RAWPMC_EVENT_IS_UNCORE(event->kind) ? event->box : event->extra_value,
		event->flags & (RAWPMC_EVENT_MACHINE | RAWPMC_EVENT_SUCCEEDED),
	};

	return crc32(crc32(0, (const void *)fields, sizeof(fields)), (const void *)event->symbol,
		     strlen(event->symbol));
}

static int compare_keys(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A digest is the sum of the different ones of a column's events, on however many CPUs. */
int quantities_add_run(struct quantities *quantities, const struct run *run)
{
	uint64_t *keys = calloc((size_t)run->nr_cpus * run->params.nr_events + 1, sizeof(*keys));
	size_t count = 0;

	if (!keys)
		return out_of_memory();
	for (const struct run_cpu *cpu = run->cpus; cpu < run->cpus + run->nr_cpus; cpu++) {
		for (unsigned int i = 0; i < run->params.nr_events; i++) {
			const struct rawpmc_event *event = &cpu->events[i];

			if (event->kind != RAWPMC_EVENT_NONE && event->column < MAX_COLUMNS &&
			    !quantities->selectors[event->column])
				keys[count++] = (uint64_t)event->column << 32 |
						digest_event(&cpu->pmu, event);
		}
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	for (size_t i = 0; i < count; i++)
		if (!i || keys[i] != keys[i - 1])
			quantities->selectors[keys[i] >> 32] += (keys[i] & UINT32_MAX) + 1;
	free(keys);
	return 0;
}

/* The value for made-up counts, which follow from the columns' selectors alone. */
static double trial_value(const struct quantity *metric, unsigned int trial)
{
	double counts[MAX_COLUMNS];

	for_each_bit(column, metric->shown.columns)
		counts[column] = 1 + (double)(metric->selectors[column] % (999983 - trial));
	return rawpmc_metric_value(&metric->shown, counts, trial + 0.3);
}

/* Trying the formulas finds them equal however they were written, and in any order of columns. */
bool rawpmc_quantities_differ(const struct rawpmc_quantity *a, const struct rawpmc_quantity *b)
{
	const struct quantity *left = outer(a, const struct quantity);
	const struct quantity *right = outer(b, const struct quantity);

	if (a->kind != b->kind || a->kind == RAWPMC_QUANTITY_ELAPSED)
		return a->kind != b->kind;
	if (a->kind == RAWPMC_QUANTITY_EVENT)
		return left->selectors[a->index] != right->selectors[b->index];
	for (unsigned int trial = 0; trial < NR_TRIALS; trial++) {
		double first = trial_value(left, trial), second = trial_value(right, trial);

		if (!isnan(first) != !isnan(second) || fabs(second - first) > 1e-9 * fabs(first))
			return true;
	}
	return false;
}
