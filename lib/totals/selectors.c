// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <zlib.h>

#include "events/select.h"
#include "output/selectors.h"
#include "output/totals.h"
#include "util/collect.h"

#define NR_TRIALS 8

static uint32_t digest_event(const struct rawpmc_pmu_info *pmu, const struct rawpmc_event *event)
{
	/* Either offcore register will do, and each has an event code of its own. */
	bool offcore =
		event->extra == RAWPMC_EXTRA_OFFCORE0 || event->extra == RAWPMC_EXTRA_OFFCORE1;
	bool on_counter = event->kind == RAWPMC_EVENT_GENERAL || event->kind == RAWPMC_EVENT_FIXED;
	const uint64_t fields[] = {
		on_counter ? RAWPMC_EVENT_GENERAL : event->kind,
		on_counter ? pmu->core_id : 0,
		offcore ? event->select & ~SELECT_CODE : event->select,
		offcore ? RAWPMC_EXTRA_OFFCORE0 : event->extra,
		event->extra_value,
		event->flags & (RAWPMC_EVENT_MACHINE | RAWPMC_EVENT_SUCCEEDED),
	};

	return crc32(crc32(0, (const void *)fields, sizeof(fields)), (const void *)event->symbol,
		     strlen(event->symbol));
}

void digest_selectors(const struct run *run, uint64_t digests[MAX_COLUMNS])
{
	struct listing distinct;
	void *tree = NULL;

	for (const struct run_cpu *cpu = run->cpus; cpu < run->cpus + run->nr_cpus; cpu++) {
		for (unsigned int i = 0; i < run->params.nr_events; i++) {
			const struct rawpmc_event *event = &cpu->events[i];
			uint64_t key;

			if (event->kind == RAWPMC_EVENT_NONE || event->column >= MAX_COLUMNS ||
			    digests[event->column])
				continue;
			key = (uint64_t)event->column << 32 | digest_event(&cpu->pmu, event);
			intern(&tree, &key, sizeof(key), compare_u64);
		}
	}
	distinct = list_tree(tree);
	for (size_t i = 0; i < distinct.count; i++) {
		const uint64_t *key = distinct.entries[i];

		digests[*key >> 32] += (*key & UINT32_MAX) + 1;
	}
	free(distinct.entries);
	tdestroy(tree, free);
}

bool have_same_model(const struct run *a, const struct run *b)
{
	const struct rawpmc_pmu_info *first = &a->cpus->pmu, *second = &b->cpus->pmu;

	return first->vendor == second->vendor && first->family == second->family &&
	       first->model == second->model;
}

/* The value for made-up counts, which follow from the columns' selectors alone. */
static double trial_value(const struct totals *totals, int index, unsigned int trial)
{
	struct metric_input input = { .seconds = trial + 0.3 };

	for (unsigned int column = 0; column < MAX_COLUMNS; column++)
		input.counts[column] = 1 + (double)(totals->selectors[column] % (999983 - trial));
	return metric_result(&totals->experiment->metrics, index, &input).value;
}

/* Trying the formulas finds them equal however they were written, and in any order of columns. */
bool formulas_differ(const struct totals *a, int in_a, const struct totals *b, int in_b)
{
	for (unsigned int trial = 0; trial < NR_TRIALS; trial++) {
		double first = trial_value(a, in_a, trial), second = trial_value(b, in_b, trial);

		if (!isnan(first) != !isnan(second) || fabs(second - first) > 1e-9 * fabs(first))
			return true;
	}
	return false;
}
