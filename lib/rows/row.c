// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "events/core.h"
#include "session/split.h"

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
	bool on_counter = event->kind == RAWPMC_EVENT_GENERAL || event->kind == RAWPMC_EVENT_FIXED;

	for (unsigned int set = 0; set < layout->nr_sets; set++) {
		if (on_counter && !(event->sets & BIT64(set)))
			continue;
		if (event->flags & RAWPMC_EVENT_SET_CYCLES)
			layout->cycles_event[set] = (int8_t)index;
		if (event->column < layout->nr_columns) {
			layout->column[index] = event->column;
			layout->live[set] |= BIT64(event->column);
			layout->present |= BIT64(event->column);
		}
	}
}

static void layout_init(struct layout *layout, const struct run *run, const struct run_cpu *cpu,
			unsigned int nr_columns, bool machine)
{
	layout->cpu = machine ? MACHINE_CPU : (int)cpu->pmu.cpu;
	layout->core = machine ? NULL : core_type(&cpu->pmu);
	layout->nr_events = run->params.nr_events;
	layout->nr_columns = nr_columns;
	layout->nr_sets = machine || !run->params.nr_sets ? 1 : run->params.nr_sets;
	memset(layout->column, MAX_COLUMNS, sizeof(layout->column));
	memset(layout->cycles_event, -1, sizeof(layout->cycles_event));

	for (unsigned int i = 0; i < layout->nr_events; i++) {
		const struct rawpmc_event *event = &cpu->events[i];

		if (event->kind != RAWPMC_EVENT_NONE &&
		    !(event->flags & (RAWPMC_EVENT_REPEATED | RAWPMC_EVENT_EXCLUDED)) &&
		    !!(event->flags & RAWPMC_EVENT_MACHINE) == machine)
			place_event(layout, i, event);
	}
	for (unsigned int set = 0; set < layout->nr_sets; set++)
		layout->multiplexed |= layout->present & ~layout->live[set];
	layout->one_to_one = layout->nr_events == nr_columns;
	for (unsigned int i = 0; i < layout->nr_events; i++)
		layout->one_to_one &= layout->column[i] == i;
}

static uint64_t shared_columns(const struct run *run, unsigned int nr_columns)
{
	uint64_t columns = 0;

	for (const struct run_cpu *cpu = run->cpus; cpu < run->cpus + run->nr_cpus; cpu++)
		for (unsigned int i = 0; i < run->params.nr_events; i++)
			if (cpu->events[i].flags & (RAWPMC_EVENT_REPEATED | RAWPMC_EVENT_MACHINE) &&
			    cpu->events[i].column < nr_columns)
				columns |= BIT64(cpu->events[i].column);
	return columns;
}

int row_builder_init(struct row_builder *builder, const struct run *run, unsigned int nr_columns)
{
	uint64_t shared = shared_columns(run, nr_columns);
	struct layout *machine;

	builder->params = run->params;
	builder->one_row = !has_intervals(&run->params) && run->params.nr_sets <= 1;
	builder->nr_cpus = run->nr_cpus;
	builder->scopes = calloc(run->nr_cpus + 1, sizeof(*builder->scopes));
	if (!builder->scopes)
		return out_of_memory();
	builder->nr_waiting = 0;
	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		layout_init(&builder->scopes[i].layout, run, &run->cpus[i], nr_columns, false);
		builder->scopes[i].deferred = run->cpus[i].pmu.features & RAWPMC_PMU_DEFERRED;
		builder->nr_waiting += builder->scopes[i].deferred;
	}
	machine = &builder->scopes[run->nr_cpus].layout;
	layout_init(machine, run, &run->cpus[0], nr_columns, true);
	builder->nr_scopes = run->nr_cpus + !!machine->present;
	builder->next_scope = builder->nr_scopes;
	for (unsigned int i = 0; i < builder->nr_scopes; i++)
		builder->scopes[i].layout.shared = shared;
	for (unsigned int i = 0; run->params.flags & RAWPMC_CONFIG_SPLIT && i < run->nr_cpus; i++) {
		builder->scopes[i].split = split_new(run, &builder->scopes[i].layout, i);
		if (!builder->scopes[i].split)
			return out_of_memory();
	}
	return 0;
}

void row_builder_free(struct row_builder *builder)
{
	for (unsigned int i = 0; builder->scopes && i < builder->nr_cpus; i++)
		split_free(builder->scopes[i].split);
	free(builder->scopes);
	builder->scopes = NULL;
}

bool has_intervals(const struct rawpmc_params *params)
{
	bool period_ends_slices = params->nr_sets > 1 && !params->slice_ns;

	return params->interval_ns || (params->period && !period_ends_slices);
}

struct short_text scope_name(const struct layout *layout)
{
	struct short_text name = { "machine" };

	if (layout->cpu != MACHINE_CPU)
		snprintf(name.text, sizeof(name.text), "CPU %d%s%s", layout->cpu,
			 layout->core ? " " : "", layout->core ?: "");
	return name;
}

inline unsigned int tally_flags(const struct rawpmc_tally *before, const struct rawpmc_tally *after)
{
	if (!memcmp(before, after, offsetof(struct rawpmc_tally, max_late_ns)))
		return 0;
	return (before->late != after->late ? RAWPMC_ROW_LATE : 0) |
	       (before->throttled != after->throttled ? RAWPMC_ROW_THROTTLED : 0) |
	       (before->foreign != after->foreign ? RAWPMC_ROW_FOREIGN : 0) |
	       (before->gap != after->gap ? RAWPMC_ROW_GAP : 0) |
	       (before->enclave != after->enclave ? RAWPMC_ROW_ENCLAVE : 0);
}

inline void layout_subtract(const struct layout *layout, const __u64 *after, const __u64 *before,
			    struct cells *cells)
{
	unsigned int nr_events = layout->nr_events;

	if (layout->one_to_one) {
		for (unsigned int i = 0; i < nr_events; i++)
			cells->counts[i] = after[i] - before[i];
		return;
	}
	memset(cells->counts, 0, layout->nr_columns * sizeof(*cells->counts));
	for (unsigned int i = 0; i < nr_events; i++)
		cells->counts[layout->column[i]] += after[i] - before[i];
}

uint64_t layout_cycles(const struct layout *layout, const __u64 *after, const __u64 *before,
		       uint64_t *set_cycles)
{
	uint64_t sum = 0;

	for (unsigned int set = 0; set < layout->nr_sets; set++) {
		int event = (int)layout->cycles_event[set];

		set_cycles[set] = event < 0 ? 0 : after[event] - before[event];
		sum += set_cycles[set];
	}
	return sum;
}

uint64_t layout_column_cycles(const struct layout *layout, unsigned int column,
			      const uint64_t *set_cycles)
{
	uint64_t sum = 0;

	for (unsigned int set = 0; set < layout->nr_sets; set++)
		if (layout->live[set] & BIT64(column))
			sum += set_cycles[set];
	return sum;
}

static bool counts_a_part(const struct layout *layout, unsigned int set,
			  const struct metric *metric)
{
	uint64_t needs = metric->needs & ~layout->shared, own = needs & layout->live[set];

	if (own)
		return own != needs;
	/* Time passes, and shared sources count, while the metric's events wait for their set. */
	return needs & layout->present && (metric->timed || needs != metric->needs);
}

uint64_t row_skewed_metrics(const struct row *row, const struct metrics *metrics)
{
	uint64_t skewed = 0;

	for (unsigned int set = 0; set < row->layout->nr_sets; set++) {
		if (row->set == SEVERAL_SETS ? !row->set_cycles[set] : row->set != (int)set)
			continue;
		for (unsigned int i = 0; i < metrics->count; i++)
			if (counts_a_part(row->layout, set, &metrics->list[i]))
				skewed |= BIT64(i);
	}
	return skewed;
}

static uint64_t nonzero_columns(const struct row *row)
{
	uint64_t columns = 0;

	for_each_bit(column, row->layout->present)
		if (row->cells.counts[column])
			columns |= BIT64(column);
	return columns;
}

/* Where records were lost, other sets than the last may have been live. */
static void find_sets(struct row *row, const struct scope *scope,
		      const struct rawpmc_record *record)
{
	const struct layout *layout = &scope->layout;

	row->set = record->set % (int)layout->nr_sets;
	row->cycles = layout_cycles(layout, rawpmc_record_values(record), scope->base.values,
				    row->set_cycles);
	row->cells.measured = layout->live[row->set] | nonzero_columns(row);
	if (row->set_cycles[row->set] == row->cycles)
		return;
	row->set = SEVERAL_SETS;
	for (unsigned int set = 0; set < layout->nr_sets; set++)
		if (row->set_cycles[set])
			row->cells.measured |= layout->live[set];
}

static uint64_t rows_missed(const struct row_builder *builder, const struct scope *scope,
			    const struct rawpmc_record *record)
{
	const struct rawpmc_record *base = &scope->base.record;
	/* A STOP may replace the tick that was due with it. */
	uint64_t due = base->tick + (base->type == RAWPMC_RECORD_TICK) +
		       (record->type == RAWPMC_RECORD_STOP);
	uint64_t skipped =
		builder->params.interval_ns && record->tick > due ? record->tick - due : 0;

	/* Where only ticks end rows, any other record that was lost was a mark. */
	if (builder->one_row || (builder->params.interval_ns && builder->params.nr_sets <= 1))
		return skipped;
	return skipped > scope->lost ? skipped : scope->lost;
}

static bool on_grid(const struct rawpmc_record *record)
{
	return record->type <= RAWPMC_RECORD_OVERFLOW;
}

static void keep(struct reading *reading, const struct rawpmc_record *record,
		 unsigned int nr_events)
{
	reading->record = *record;
	for (unsigned int i = 0; i < nr_events; i++)
		reading->values[i] = rawpmc_record_values(record)[i];
}

static inline __attribute__((always_inline)) const struct row *make_row(
	struct row_builder *builder, unsigned int index, const struct rawpmc_record *record)
{
	struct scope *scope = &builder->scopes[index];
	const struct rawpmc_record *base = &scope->base.record;
	struct row *row = &builder->row;

	row->layout = &scope->layout;
	row->scope = index;
	row->time_ns = record->time_ns;
	row->elapsed_ns = record->time_ns - base->time_ns;
	row->tick = record->tick;
	row->missed = rows_missed(builder, scope, record);
	row->lost_marks = scope->lost > row->missed;
	row->interrupts = record->tally.interrupts - base->tally.interrupts;
	row->max_late_ns = record->tally.max_late_ns;
	row->flags = tally_flags(&base->tally, &record->tally);
	if (row->missed || (scope->lost && !builder->one_row))
		row->flags |= RAWPMC_ROW_MERGED;
	/* What disturbs a CPU's counters does not touch a machine-wide probe. */
	if (scope->layout.cpu == MACHINE_CPU)
		row->flags &= ~ROW_COMPROMISED;
	row->ended_by = record->type;
	row->whole = on_grid(base) && on_grid(record) && !(row->flags & ~RAWPMC_ROW_LATE);

	layout_subtract(&scope->layout, rawpmc_record_values(record), scope->base.values,
			&row->cells);
	row->set = 0;
	row->cells.measured = scope->layout.present;
	if (scope->layout.nr_sets > 1)
		find_sets(row, scope, record);
	if (row->flags & (RAWPMC_ROW_FOREIGN | RAWPMC_ROW_GAP))
		row->cells.measured = nonzero_columns(row);
	row->tasks = NULL;
	if (scope->split)
		split_row(scope->split, row);

	keep(&scope->base, record, scope->layout.nr_events);
	scope->lost = 0;
	scope->held = false;
	return row;
}

static const struct row *step(struct row_builder *builder, unsigned int index,
			      const struct rawpmc_record *record)
{
	struct scope *scope = &builder->scopes[index];

	if (scope->started)
		scope->lost += record->seq - scope->next_seq;
	scope->next_seq = record->seq + 1;
	if (!scope->started) {
		/* A mark is as good a baseline as any, but lies off the grid. */
		keep(&scope->base, record, scope->layout.nr_events);
		scope->started = true;
		builder->nr_waiting -= scope->deferred;
		/* So does a late start, which is more like the end of a pause. */
		if (scope->deferred && record->type == RAWPMC_RECORD_START)
			scope->base.record.type = RAWPMC_RECORD_RESUME;
		return NULL;
	}
	if (!ends_row(record)) {
		/* Those that were published with the baseline are about the time before it. */
		if (scope->split && (scope->base.record.type != RAWPMC_RECORD_SPLIT ||
				     record->time_ns != scope->base.record.time_ns))
			split_add(scope->split, &scope->layout, record);
		return NULL;
	}
	if (builder->one_row && record->type != RAWPMC_RECORD_STOP) {
		keep(&scope->latest, record, scope->layout.nr_events);
		scope->held = true;
		return NULL;
	}
	return make_row(builder, index, record);
}

const struct row *row_builder_next(struct row_builder *builder)
{
	const struct row *row = NULL;

	while (!row && builder->next_scope < builder->nr_scopes) {
		unsigned int index = builder->next_scope++;
		struct scope *scope = &builder->scopes[index];

		if (!builder->record) {
			row = scope->held ? make_row(builder, index, &scope->latest.record) : NULL;
			continue;
		}
		/* The first CPU's records also make the rows of the machine-wide events. */
		builder->next_scope = index ? builder->nr_scopes : builder->nr_cpus;
		row = step(builder, index, builder->record);
	}
	return row;
}
