// SPDX-License-Identifier: MIT
#include <string.h>

#include "events/core.h"
#include "events/precise.h"
#include "events/unit.h"
#include "rows/layout.h"

static const char *core_type(const struct rawpmc_pmu_info *pmu)
{
	if (!(pmu->features & RAWPMC_PMU_HYBRID))
		return NULL;
	switch (pmu->core_id >> CORE_TYPE_SHIFT) {
	case CORE_TYPE_ATOM:
		return "atom";
	case CORE_TYPE_CORE:
		return "core";
	default:
		return "other";
	}
}

static void place_event(struct layout *layout, unsigned int index, const struct rawpmc_event *event)
{
	for (unsigned int set = 0; set < layout->scope.nr_sets; set++) {
		if (is_on_counter(event) && !(event->sets & BIT64(set)))
			continue;
		if (event->flags & RAWPMC_EVENT_SET_CYCLES)
			layout->cycles_event[set] = (int8_t)index;
		if (event->column < layout->nr_columns) {
			layout->column[index] = event->column;
			layout->live[set] |= BIT64(event->column);
			layout->scope.columns |= BIT64(event->column);
			if (!is_energy(event->kind) && !RAWPMC_EVENT_IS_UNCORE(event->kind))
				layout->scope.task_columns |= BIT64(event->column);
		}
	}
}

static uint64_t uncore_columns(const struct run *run, unsigned int nr_columns)
{
	uint64_t columns = 0;

	for_each_bit(event, uncore_events(run))
		if (run->cpus->events[event].column < nr_columns)
			columns |= BIT64(run->cpus->events[event].column);
	return columns;
}

static uint64_t shared_columns(const struct run *run, unsigned int nr_columns)
{
	uint64_t columns = uncore_columns(run, nr_columns);

	for (const struct run_cpu *cpu = run->cpus; cpu < run->cpus + run->nr_cpus; cpu++)
		for (unsigned int i = 0; i < run->params.nr_events; i++)
			if (cpu->events[i].flags & (RAWPMC_EVENT_REPEATED | RAWPMC_EVENT_MACHINE) &&
			    cpu->events[i].column < nr_columns)
				columns |= BIT64(cpu->events[i].column);
	return columns;
}

static bool counts_a_part(const struct layout *layout, unsigned int set,
			  const struct metric *metric)
{
	uint64_t needs = metric->needs & ~layout->shared, own = needs & layout->live[set];

	if (own)
		return own != needs;
	/* Time passes, and shared sources count, while the metric's events wait for their set. */
	return needs & layout->scope.columns && (metric->timed || needs != metric->needs);
}

static int trigger_column(const struct layout *layout, const struct run *run,
			  const struct run_cpu *cpu)
{
	uint64_t select = cpu->trigger_select;

	/* Samples of loads and of stores have periods of their own. */
	if (run->params.flags & RAWPMC_CONFIG_PRECISE)
		select = run->params.flags & RAWPMC_CONFIG_DATA ?
				 0 :
				 precise_counted_as(&cpu->pmu, select);
	for (unsigned int i = 0; i < layout->nr_events; i++) {
		const struct rawpmc_event *event = &cpu->events[i];

		if (is_on_counter(event) && event->select == select && !event->extra &&
		    event->column < layout->nr_columns &&
		    __builtin_popcount(event->sets) == (int)layout->scope.nr_sets)
			return event->column;
	}
	return -1;
}

static void clear_events(struct layout *layout)
{
	layout->scope.columns = layout->scope.task_columns = layout->multiplexed = 0;
	memset(layout->live, 0, sizeof(layout->live));
	memset(layout->column, MAX_COLUMNS, sizeof(layout->column));
	memset(layout->cycles_event, -1, sizeof(layout->cycles_event));
}

void layout_init_all(struct layout *all, const struct experiment *experiment, const struct run *run,
		     const struct run *names)
{
	*all = (struct layout){
		.scope = { .cpu = MACHINE_CPU,
			   .name = "all",
			   .pmu = &all->pmu,
			   .nr_sets = run->params.nr_sets ?: 1,
			   .trigger_column = -1 },
		.all = all,
		.metrics = &experiment->metrics,
		.names = names,
		.per_thread = run->params.flags & RAWPMC_CONFIG_PER_THREAD,
		.nr_events = run->params.nr_events,
		.nr_columns = experiment->columns.count,
		.shared = shared_columns(run, experiment->columns.count),
		.uncore = uncore_columns(run, experiment->columns.count),
		.pmu = run->cpus->pmu,
	};
	clear_events(all);
}

static void describe_scope(struct layout *layout, const struct run *run, const struct run_cpu *cpu,
			   bool machine)
{
	struct rawpmc_scope *scope = &layout->scope;

	layout->pmu = cpu->pmu;
	scope->pmu = &layout->pmu;
	if (machine) {
		scope->name = "machine";
		scope->nr_sets = 1;
		return;
	}
	scope->cpu = (int)cpu->pmu.cpu;
	scope->core = core_type(&cpu->pmu);
	scope->waiting = cpu->pmu.features & RAWPMC_PMU_DEFERRED;
	scope->trigger_column = trigger_column(layout, run, cpu);
	scope->name = layout->name.text;
	snprintf(layout->name.text, sizeof(layout->name.text), "CPU %d%s%s", scope->cpu,
		 scope->core ? " " : "", scope->core ?: "");
}

static void describe_socket(struct layout *layout, const struct rawpmc_event *event)
{
	size_t length = strlen(layout->name.text);

	layout->scope.has_socket = true;
	layout->scope.socket = event->socket;
	if (layout->scope.columns & layout->uncore)
		snprintf(layout->name.text + length, sizeof(layout->name.text) - length,
			 " (socket %u)", event->socket);
}

/* A thread's totals have this layout, since every CPU adds to them. */
static void unite(struct layout *all, const struct layout *layout)
{
	all->scope.index += !!layout->scope.columns || layout->scope.cpu != MACHINE_CPU;
	all->scope.columns |= layout->scope.columns;
	all->scope.task_columns |= layout->scope.task_columns;
	all->multiplexed |= layout->multiplexed;
	for (unsigned int i = 0; i < all->nr_events; i++)
		if (layout->column[i] < MAX_COLUMNS)
			all->column[i] = layout->column[i];
	for (unsigned int set = 0; set < layout->scope.nr_sets; set++)
		all->live[set] |= layout->live[set];
	if (!layout->scope.index)
		memcpy(all->cycles_event, layout->cycles_event, sizeof(all->cycles_event));
}

void layout_init(struct layout *layout, struct layout *all, const struct run *run,
		 unsigned int index)
{
	bool machine = index == run->nr_cpus;
	const struct run_cpu *cpu = &run->cpus[machine ? 0 : index];

	*layout = *all;
	layout->scope.index = index;
	clear_events(layout);
	describe_scope(layout, run, cpu, machine);
	layout->one_to_one = layout->nr_events == layout->nr_columns;
	for (unsigned int i = 0; i < layout->nr_events; i++) {
		const struct rawpmc_event *event = &cpu->events[i];

		if (event->kind != RAWPMC_EVENT_NONE &&
		    !(event->flags & (RAWPMC_EVENT_REPEATED | RAWPMC_EVENT_EXCLUDED)) &&
		    !!(event->flags & RAWPMC_EVENT_MACHINE) == machine)
			place_event(layout, i, event);
		layout->one_to_one &= layout->column[i] == i;
	}
	if (!machine && layout->uncore)
		describe_socket(layout, &cpu->events[__builtin_ctzll(uncore_events(run))]);
	if (machine || !(run->params.flags & RAWPMC_CONFIG_SPLIT))
		layout->scope.task_columns = 0;
	for (unsigned int set = 0; set < layout->scope.nr_sets; set++) {
		layout->multiplexed |= layout->scope.columns & ~layout->live[set];
		for (unsigned int i = 0; i < layout->metrics->count; i++)
			if (counts_a_part(layout, set, &layout->metrics->list[i]))
				layout->skewed[set] |= BIT64(i);
	}
	unite(all, layout);
}

void layout_cover(const struct layout *layout, const __u64 *after, const __u64 *before,
		  struct delta *delta)
{
	uint64_t cycles = 0;

	memset(delta->coverage, 0, layout->nr_columns * sizeof(*delta->coverage));
	for (unsigned int set = 0; set < layout->scope.nr_sets; set++) {
		int event = (int)layout->cycles_event[set];

		delta->set_cycles[set] = event < 0 ? 0 : after[event] - before[event];
		cycles += delta->set_cycles[set];
		for_each_bit(column, layout->live[set])
			delta->coverage[column].cycles += delta->set_cycles[set];
	}
	for_each_bit(column, layout->scope.columns)
		delta->coverage[column].all_cycles = cycles;
	delta->row.cycles = cycles;
	delta->row.coverage = delta->coverage;
}
