// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "rows/row.h"
#include "rows/split.h"

int row_builder_init(struct row_builder *builder, const struct experiment *experiment,
		     const struct run *run, const struct run *names)
{
	struct scope *scopes = calloc(run->nr_cpus + 1, sizeof(*scopes));

	if (!scopes)
		return out_of_memory();
	row_builder_free(builder);
	builder->scopes = scopes;
	builder->params = run->params;
	builder->one_row = !has_intervals(&run->params) && run->params.nr_sets <= 1;
	builder->nr_cpus = run->nr_cpus;
	builder->nr_waiting = 0;
	builder->delta.row = (struct rawpmc_row){};
	layout_init_all(&builder->all, experiment, run, names);
	for (unsigned int i = 0; i <= run->nr_cpus; i++) {
		layout_init(&scopes[i].layout, &builder->all, run, i);
		builder->nr_waiting += scopes[i].layout.scope.waiting;
	}
	builder->nr_scopes = builder->next_scope = builder->all.scope.index;
	for (unsigned int i = 0; run->params.flags & RAWPMC_CONFIG_SPLIT && i < run->nr_cpus; i++) {
		scopes[i].split = calloc(1, sizeof(struct split));
		if (!scopes[i].split)
			return out_of_memory();
	}
	return 0;
}

void row_builder_free(struct row_builder *builder)
{
	for (unsigned int i = 0; builder->scopes && i < builder->nr_cpus; i++) {
		if (builder->scopes[i].split)
			sum_release(&builder->scopes[i].split->tasks);
		free(builder->scopes[i].split);
	}
	free(builder->scopes);
	builder->scopes = NULL;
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

static uint64_t nonzero_columns(const struct rawpmc_row *row)
{
	uint64_t columns = 0;

	for_each_bit(column, row->scope->columns)
		if (row->counts[column])
			columns |= BIT64(column);
	return columns;
}

/* Where records were lost, other sets than the last may have been live. */
static void find_sets(struct delta *delta, const struct rawpmc_record *record)
{
	struct rawpmc_row *row = &delta->row;
	const struct layout *layout = layout_of(row);

	row->set = record->set % (int)layout->scope.nr_sets;
	row->measured = layout->live[row->set] | nonzero_columns(row);
	if (delta->set_cycles[row->set] == row->cycles)
		return;
	row->set = RAWPMC_SEVERAL_SETS;
	for (unsigned int set = 0; set < layout->scope.nr_sets; set++) {
		row->measured |= delta->set_cycles[set] ? layout->live[set] : 0;
		row->skewed |= delta->set_cycles[set] ? layout->skewed[set] : 0;
	}
}

static void mark_unmeasured(struct delta *delta)
{
	const struct rawpmc_row *row = &delta->row;

	for_each_bit(column, first_columns(layout_of(row)->nr_columns) & ~row->measured)
		delta->counts[column] = RAWPMC_NOT_MEASURED;
}

/* For a row that may lack columns, or has parts. Returns whether lost records were of those. */
static COLD bool finish_row(struct row_builder *builder, const struct scope *scope,
			    const struct rawpmc_record *record)
{
	struct delta *delta = &builder->delta;
	struct rawpmc_row *row = &delta->row;
	int result = 0;

	if (row->coverage)
		find_sets(delta, record);
	if (row->flags & (RAWPMC_ROW_FOREIGN | RAWPMC_ROW_GAP))
		row->measured = nonzero_columns(row);
	for_each_bit(column, row->coverage ? row->scope->columns : 0) {
		delta->coverage[column].ns = row->measured & BIT64(column) ? row->elapsed_ns : 0;
		delta->coverage[column].all_ns = row->elapsed_ns;
	}
	if (scope->split)
		result = split_row(scope->split, row);
	builder->err = result < 0 ? result : builder->err;
	mark_unmeasured(delta);
	return result > 0;
}

static inline uint64_t rows_missed(const struct row_builder *builder, const struct scope *scope,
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

static inline __attribute__((always_inline)) struct rawpmc_row *make_row(
	struct row_builder *builder, unsigned int index, const struct rawpmc_record *record)
{
	struct scope *scope = &builder->scopes[index];
	const struct rawpmc_record *base = &scope->base.record;
	const struct layout *layout = &scope->layout;
	struct rawpmc_row *row = &builder->delta.row;
	bool lost_marks;

	row->cpu = layout->scope.cpu;
	row->time_ns = record->time_ns;
	row->elapsed_ns = record->time_ns - base->time_ns;
	row->tick = record->tick;
	row->missed = rows_missed(builder, scope, record);
	lost_marks = scope->lost > row->missed;
	row->interrupts = record->tally.interrupts - base->tally.interrupts;
	row->flags = tally_flags(&base->tally, &record->tally);
	if (row->missed || (scope->lost && !builder->one_row))
		row->flags |= RAWPMC_ROW_MERGED;
	/* What disturbs a CPU's counters does not touch a machine-wide probe. */
	if (row->cpu == MACHINE_CPU)
		row->flags &= ~RAWPMC_ROW_COMPROMISED;
	row->ended_by = record->type;
	row->whole = on_grid(base) && on_grid(record) && !(row->flags & ~RAWPMC_ROW_LATE);
	row->measured = layout->scope.columns;
	row->cycles = row->skewed = row->nr_parts = 0;
	row->set = 0;
	row->split = false;
	layout_subtract(layout, rawpmc_record_values(record), scope->base.values, &builder->delta);
	if (!layout->one_to_one || row->flags || row->coverage || scope->split)
		lost_marks &= !finish_row(builder, scope, record);
	builder->lost_marks |= lost_marks;

	keep(&scope->base, record, layout->nr_events);
	scope->lost = 0;
	scope->held = false;
	return row;
}

struct rawpmc_row *row_builder_empty_row(struct row_builder *builder, uint64_t time_ns)
{
	const struct rawpmc_scope *first = &builder->scopes->layout.scope;

	builder->delta.row = (struct rawpmc_row){
		.time_ns = time_ns,
		.cpu = first->cpu,
		.counts = builder->delta.counts,
		.scope = first,
		.tick = builder->scopes->base.record.tick + 1,
		.ended_by = RAWPMC_RECORD_STOP,
		.set = RAWPMC_SEVERAL_SETS,
	};
	mark_unmeasured(&builder->delta);
	return &builder->delta.row;
}

static struct rawpmc_row *step(struct row_builder *builder, unsigned int index,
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
		/* So does a late start, which is more like the end of a pause. */
		if (scope->layout.scope.waiting && record->type == RAWPMC_RECORD_START)
			scope->base.record.type = RAWPMC_RECORD_RESUME;
		builder->nr_waiting -= scope->layout.scope.waiting;
		scope->layout.scope.waiting = false;
		return NULL;
	}
	if (!ends_row(record)) {
		/* Those that were published with the baseline are about the time before it. */
		if (scope->split && (scope->base.record.type != RAWPMC_RECORD_SPLIT ||
				     record->time_ns != scope->base.record.time_ns))
			builder->err =
				split_add(scope->split, &scope->layout, record) ?: builder->err;
		return NULL;
	}
	if (builder->one_row && record->type != RAWPMC_RECORD_STOP) {
		keep(&scope->latest, record, scope->layout.nr_events);
		scope->held = true;
		return NULL;
	}
	return make_row(builder, index, record);
}

struct rawpmc_row *row_builder_next(struct row_builder *builder)
{
	struct rawpmc_row *row = NULL;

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
