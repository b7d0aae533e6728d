// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events/unit.h"
#include "output/metrics.h"
#include "output/selectors.h"
#include "util/collect.h"

#define FORWARD(totals, call, ...) \
	((totals)->next ? (totals)->next->call((totals)->next, __VA_ARGS__) : STATUS_OK)

/* Ticks cut a slice into rows, but it is the slice that was drawn at random. */
struct slice {
	uint64_t cycles;
	uint64_t set_cycles[RAWPMC_MAX_SETS];
	uint64_t counts[MAX_COLUMNS];
};

static void close_slice(struct totals *totals, unsigned int scope)
{
	const struct layout *layout = &totals->rows.scopes[scope].layout;
	struct slice *slice = &totals->run.slices[scope];

	for_each_bit(column, layout->present & totals->multiplexed)
		estimator_add(&totals->run.rotation[column], slice->counts[column],
			      layout_column_cycles(layout, column, slice->set_cycles),
			      slice->cycles);
	memset(slice, 0, sizeof(*slice));
}

static void add_to_slice(struct totals *totals, const struct row *row)
{
	struct slice *slice = &totals->run.slices[row->scope];

	slice->cycles += row->cycles;
	for (unsigned int set = 0; set < row->layout->nr_sets; set++)
		slice->set_cycles[set] += row->set_cycles[set];
	for_each_bit(column, row->cells.measured)
		slice->counts[column] += row->cells.counts[column];
	if (row->ended_by == RAWPMC_RECORD_SLICE || row->set == SEVERAL_SETS)
		close_slice(totals, row->scope);
}

static void add_disturbances(struct disturbances *disturbances, const struct row *row)
{
	disturbances->rows++;
	disturbances->missed += row->missed;
	disturbances->interrupts += row->interrupts;
	if (row->max_late_ns > disturbances->max_late_ns)
		disturbances->max_late_ns = row->max_late_ns;
	for_each_bit(flag, row->flags & (BIT64(NR_ROW_FLAGS) - 1))
		disturbances->flagged[flag]++;
}

static void add_interval(struct totals *totals, const struct row *row)
{
	const struct metrics *metrics = &totals->experiment->metrics;
	double values[MAX_METRICS];

	for_each_bit(column, row->whole ? row->cells.measured & ~totals->earlier : 0)
		distribution_add(&totals->columns[column].intervals, row->cells.counts[column]);
	if (!row->whole || !totals->hooks->wants_metrics)
		return;
	row_metrics(row, metrics, values);
	for (unsigned int i = 0; i < metrics->count; i++)
		values_add(&totals->metric_intervals[i], values[i], 1);
}

static int add_interval_sum(void *totals, const struct row_sum *sum)
{
	add_interval(totals, &sum->row);
	return STATUS_OK;
}

static int add_row(struct totals *totals, const struct row *row)
{
	struct run_total *run = &totals->run;

	if (row->time_ns - row->elapsed_ns < run->first_ns)
		run->first_ns = row->time_ns - row->elapsed_ns;
	if (row->time_ns > run->last_ns)
		run->last_ns = row->time_ns;
	add_cells(&run->scopes[row->scope], &row->cells, row->cells.measured);
	if (row->tasks)
		add_tasks(&run->tasks, row);
	/* A multiplexed process is nowhere in a row without cycles. */
	if (totals->hooks->wants_intervals && adds_up_intervals(&totals->rows.params))
		row_sum_add(&run->intervals, row);
	else if (totals->hooks->wants_intervals && (row->cycles || row->layout->nr_sets == 1 ||
						    !counts_some_tasks(&totals->rows.params)))
		add_interval(totals, row);
	totals->disturbances.flags |= row->flags | (row->lost_marks ? RUN_MARKS_LOST : 0);
	if (row->layout->cpu != MACHINE_CPU) {
		add_disturbances(&totals->disturbances, row);
		if (run->slices)
			add_to_slice(totals, row);
	}
	return totals->hooks->row ? totals->hooks->row(totals, row) : STATUS_OK;
}

/* The rows that end a run say if it was killed or cut short. */
static int add_last_row(struct totals *totals, const struct row *row)
{
	struct row last = *row;

	totals->run.stopped = true;
	last.flags |= totals->experiment->ending;
	return add_row(totals, &last);
}

static int add_rows(struct totals *totals, unsigned int index, const struct rawpmc_record *record)
{
	const struct row *row;
	int status = STATUS_OK;

	row_builder_add(&totals->rows, index, record);
	while ((row = row_builder_next(&totals->rows)))
		status =
			(row->ended_by == RAWPMC_RECORD_STOP ? add_last_row : add_row)(totals, row) ?:
				status;
	return status;
}

static int totals_begin(struct sink *sink, const struct experiment *experiment)
{
	struct totals *totals = outer(sink, struct totals);

	totals->experiment = experiment;
	return FORWARD(totals, begin, experiment);
}

static int totals_idle(struct sink *sink)
{
	struct sink *next = outer(sink, struct totals)->next;

	return next && next->idle ? next->idle(next) : STATUS_OK;
}

static void keep_names(struct run *names, const struct run *run)
{
	names->pid = run->pid;
	names->nr_cgroups = run->nr_cgroups;
	names->cgroups = xcalloc(run->nr_cgroups + 1, sizeof(*run->cgroups));
	for (unsigned int i = 0; i < run->nr_cgroups; i++)
		names->cgroups[i] = run->cgroups[i];
}

static int totals_begin_run(struct sink *sink, const struct run *run)
{
	struct totals *totals = outer(sink, struct totals);

	row_builder_free(&totals->rows);
	if (row_builder_init(&totals->rows, run, totals->experiment->columns.count))
		return explain_error(-ENOMEM);
	totals->run = (struct run_total){
		.open = true,
		.start_ns = run->start_ns,
		.intervals = { .done = add_interval_sum, .context = totals },
		.first_ns = UINT64_MAX,
		.scopes = xcalloc(totals->rows.nr_scopes, sizeof(struct cells)),
	};
	row_sum_start(&totals->run.intervals, &totals->rows, &totals->experiment->metrics);
	if (!totals->per_cpu) {
		keep_names(&totals->names, run);
		totals->nr_cpus = run->nr_cpus;
		totals->per_cpu = xcalloc(run->nr_cpus, sizeof(struct cells));
	}
	if (run->params.nr_sets > 1)
		totals->run.slices = xcalloc(run->nr_cpus, sizeof(struct slice));
	for (unsigned int i = 0; i < run->nr_cpus; i++)
		totals->multiplexed |= totals->rows.scopes[i].layout.multiplexed;
	digest_selectors(run, totals->selectors);
	if (!totals->nr_runs++ || run->repeat != totals->repeat) {
		totals->repeat = run->repeat;
		totals->earlier = 0;
		totals->latest.measured = 0;
		totals->anchor_min = UINT64_MAX;
		totals->anchor_max = 0;
	}
	totals->pass = run->pass % MAX_PASSES;
	totals->first_cpu = (int)run->cpus[0].pmu.cpu;
	return totals->hooks->begin_run ? totals->hooks->begin_run(totals, run) :
					  FORWARD(totals, begin_run, run);
}

static void note_baseline(struct totals *totals, const struct rawpmc_record *record)
{
	if (record->type != RAWPMC_RECORD_START &&
	    record->time_ns > totals->run.start_ns + totals->skipped_ns)
		totals->skipped_ns = record->time_ns - totals->run.start_ns;
}

static int totals_record(struct sink *sink, unsigned int index, const struct rawpmc_record *record)
{
	struct totals *totals = outer(sink, struct totals);
	int status = totals->hooks->record ? totals->hooks->record(totals, index, record) :
					     FORWARD(totals, record, index, record);
	int row_status;

	if (!totals->rows.scopes[index].started)
		note_baseline(totals, record);
	row_status = add_rows(totals, index, record);
	return status ?: row_status;
}

static void compare_anchor(struct totals *totals)
{
	int anchor = totals->experiment->columns.anchor;
	uint64_t count;

	if (anchor < 0 || !(totals->run.cells.measured & BIT64(anchor))) {
		totals->anchor_missed = true;
		return;
	}
	count = totals->run.cells.counts[anchor];
	if (count < totals->anchor_min)
		totals->anchor_min = count;
	if (count > totals->anchor_max)
		totals->anchor_max = count;
	if ((totals->earlier & BIT64(anchor)) &&
	    totals->anchor_max - totals->anchor_min >= totals->anchor_high - totals->anchor_low) {
		totals->anchor_low = totals->anchor_min;
		totals->anchor_high = totals->anchor_max;
	}
}

static void add_up_scopes(struct totals *totals)
{
	struct run_total *run = &totals->run;

	for (unsigned int scope = 0; scope < totals->rows.nr_scopes; scope++) {
		const struct layout *layout = &totals->rows.scopes[scope].layout;

		add_cells(&run->cells, &run->scopes[scope], run->scopes[scope].measured);
		if (scope < totals->nr_cpus)
			add_cells(&totals->per_cpu[scope], &run->scopes[scope],
				  layout->present & ~layout->shared & ~totals->earlier);
	}
}

static void end_repeat(struct totals *totals)
{
	totals->nr_whole_repeats++;
	for (unsigned int i = 0; i < totals->experiment->metrics.count; i++)
		values_add(&totals->metric_runs[i], metric_of_repeat(totals, i), 1);
}

static void count_run_in(struct totals *totals)
{
	struct run_total *run = &totals->run;

	add_up_scopes(totals);
	compare_anchor(totals);
	for_each_bit(column, (run->cells.measured | totals->multiplexed) & ~totals->earlier) {
		struct column_total *total = &totals->columns[column];
		struct estimate estimate = { .value = run->cells.counts[column] };

		estimator_merge(&total->rotation, &run->rotation[column]);
		if (totals->multiplexed & BIT64(column) &&
		    !estimator_result(&run->rotation[column], &estimate))
			continue;
		distribution_add(&total->runs, estimate.value);
		totals->latest.counts[column] = estimate.value;
		totals->latest.measured |= BIT64(column);
	}
	totals->pass_columns[totals->pass] |= run->cells.measured & ~totals->earlier;
	totals->earlier |= run->cells.measured;
	totals->measured |= run->cells.measured;
	if (run->first_ns <= run->last_ns)
		distribution_add(&totals->durations, run->last_ns - run->first_ns);
	if (totals->pass + 1 == totals->experiment->nr_passes)
		end_repeat(totals);
}

static void keep_tasks(struct totals *totals, bool counted)
{
	const struct run_total *run = &totals->run;

	totals->task_runs = grow(totals->task_runs, totals->nr_task_runs, sizeof(struct task_run));
	totals->task_runs[totals->nr_task_runs++] = (struct task_run){
		.number = totals->nr_runs - 1,
		.counted = counted,
		.elapsed_ns = run->last_ns - run->first_ns,
		.tasks = run->tasks,
	};
	for (size_t i = 0; i < run->tasks.count; i++)
		totals->disturbances.unknown_task |= is_unknown_task(&run->tasks.list[i]->task);
}

/* Part of a run would pass for a whole one among the others, and spoil their median. */
static void close_run(struct totals *totals, bool whole)
{
	struct run_total *run = &totals->run;

	for (unsigned int scope = 0; run->slices && scope < totals->rows.nr_cpus; scope++)
		close_slice(totals, scope);
	if (whole || totals->nr_runs == 1)
		count_run_in(totals);
	else
		totals->nr_left_out++;
	if (totals->rows.params.flags & RAWPMC_CONFIG_SPLIT)
		keep_tasks(totals, whole || totals->nr_runs == 1);
	task_table_clear(&run->intervals.tasks);
	free(run->scopes);
	run->scopes = NULL;
	free(run->slices);
	run->slices = NULL;
	run->open = false;
}

static int totals_end_run(struct sink *sink, const struct outcome *outcome)
{
	struct totals *totals = outer(sink, struct totals);
	struct disturbances *disturbances = &totals->disturbances;
	int status = add_rows(totals, 0, NULL);

	/* An empty row takes the place of the end that a recording lacks. */
	if (totals->experiment->ending && !totals->run.stopped)
		status = add_last_row(totals, &(struct row){
				.layout = &totals->rows.scopes[0].layout,
				.time_ns = totals->run.last_ns ?: totals->run.start_ns,
				.tick = totals->rows.scopes[0].base.record.tick + 1,
				.ended_by = RAWPMC_RECORD_STOP,
				.set = SEVERAL_SETS,
			}) ?: status;
	row_sum_flush(&totals->run.intervals);
	close_run(totals, !outcome->exit_status);

	disturbances->flags |= outcome_flags(outcome) |
			       (totals->experiment->ending ?: exit_flags(outcome->exit_status));
	disturbances->status.marks_too_fast += outcome->status.marks_too_fast;
	disturbances->status.marks_uncounted += outcome->status.marks_uncounted;
	disturbances->status.marks_bad_name += outcome->status.marks_bad_name;
	disturbances->status.readings_adjusted += outcome->status.readings_adjusted;
	disturbances->status.flags |= outcome->status.flags;
	disturbances->status.uncounted_ns += outcome->status.uncounted_ns;
	disturbances->status.marks_dropped += outcome->status.marks_dropped;
	if (outcome->suspect_since_ns && !disturbances->suspect) {
		disturbances->suspect = true;
		disturbances->suspect_since_ns = outcome->suspect_since_ns;
		if (outcome->suspect_since_ns > totals->run.start_ns)
			disturbances->suspect_after_ns =
				outcome->suspect_since_ns - totals->run.start_ns;
	}
	if (totals->hooks->end_run)
		status = totals->hooks->end_run(totals, outcome) ?: status;
	return FORWARD(totals, end_run, outcome) ?: status;
}

void totals_init(struct totals *totals, const struct totals_hooks *hooks)
{
	totals->sink.begin = totals_begin;
	totals->sink.begin_run = totals_begin_run;
	totals->sink.record = totals_record;
	totals->sink.idle = totals_idle;
	totals->sink.end_run = totals_end_run;
	totals->hooks = hooks;
}

int totals_close(struct totals *totals)
{
	if (totals->run.open)
		close_run(totals, false);
	return flags_verdict(totals->disturbances.flags);
}

static int finish_replay(struct sink *sink)
{
	return totals_close(outer(sink, struct totals));
}

int replay_totals(const struct window *window, struct recording *recording, struct totals *totals,
		  const struct totals_hooks *hooks)
{
	totals_init(totals, hooks);
	totals->sink.finish = finish_replay;
	return window_replay(window, recording, &totals->sink, true);
}

void totals_free(struct totals *totals)
{
	for (unsigned int column = 0; column < MAX_COLUMNS; column++) {
		distribution_free(&totals->columns[column].runs);
		distribution_free(&totals->columns[column].intervals);
	}
	for (unsigned int i = 0; i < MAX_METRICS; i++) {
		values_free(&totals->metric_runs[i]);
		values_free(&totals->metric_intervals[i]);
	}
	distribution_free(&totals->durations);
	row_builder_free(&totals->rows);
	free(totals->per_cpu);
	for (size_t i = 0; i < totals->nr_task_runs; i++)
		task_table_clear(&totals->task_runs[i].tasks);
	free(totals->task_runs);
	run_free(&totals->names);
}

/* The estimator has all repeats together, so its interval is taken as a share. */
double column_error(struct column_total *column)
{
	struct estimate estimate;

	if (!column->runs.count || !estimator_result(&column->rotation, &estimate))
		return NAN;
	return (double)distribution_median(&column->runs) *
	       (double)(estimate.high - estimate.value) / (double)(estimate.value ?: 1);
}

int find_column(const struct totals *totals, const char *name)
{
	const struct columns *columns = &totals->experiment->columns;

	for (unsigned int column = 0; column < columns->count; column++)
		if (column_is_named(columns->names[column], name))
			return (int)column;
	return -1;
}
