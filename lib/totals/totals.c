// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "totals/totals.h"

/* Ticks cut a slice into rows, but it is the slice that was drawn at random. */
static void close_slice(struct totals *totals, struct rawpmc_sum *sum)
{
	const struct rawpmc_row *slice = rawpmc_sum_row(sum);

	for_each_bit(column, slice ? slice->scope->columns & totals->multiplexed : 0)
		estimator_add(&totals->of[column].run_slices,
			      slice->measured & BIT64(column) ? slice->counts[column] : 0,
			      slice->coverage[column].cycles, slice->cycles);
	rawpmc_sum_clear(sum);
}

static int add_to_slice(struct totals *totals, const struct rawpmc_row *row)
{
	struct rawpmc_sum *slice = &totals->run.slices[row->scope->index];
	int err = sum_add_counts(slice, row);

	if (row->ended_by == RAWPMC_RECORD_SLICE || row->set == RAWPMC_SEVERAL_SETS)
		close_slice(totals, slice);
	return err;
}

static COLD int add_interval_metrics(struct totals *totals, const struct rawpmc_row *row)
{
	const struct experiment *experiment = totals->experiment;
	struct quantity_total *metrics = totals->of + experiment->columns.count;
	double values[MAX_METRICS];
	int err = 0;

	rawpmc_row_metrics(row, values);
	for (unsigned int i = 0; !err && i < experiment->metrics.count; i++)
		err = distribution_add_real(&metrics[i].intervals, values[i], 1);
	return err;
}

int totals_add_interval(struct totals *totals, const struct rawpmc_row *row)
{
	if (!row->whole)
		return 0;
	for_each_bit(column, row->measured & ~totals->passes.earlier)
		if (distribution_add(&totals->of[column].intervals, row->counts[column], 1))
			return -ENOMEM;
	return totals->keep & RAWPMC_REQUEST_INTERVAL_METRICS ? add_interval_metrics(totals, row) :
								0;
}

/* What most rows do not need. */
static COLD int add_details(struct totals *totals, const struct rawpmc_row *row)
{
	int err = 0;

	for_each_bit(flag,
		     row->cpu == MACHINE_CPU ? 0 : row->flags & first_columns(RAWPMC_NR_ROW_FLAGS))
		totals->flagged[flag]++;
	for (size_t i = 0; i < row->nr_parts; i++)
		totals->summary.unknown_task |= is_unknown_task(row->parts[i]->task);
	if (totals->keep & RAWPMC_REQUEST_TASK_TOTALS)
		err = sum_add_parts(totals->run.whole, row);
	if (totals->run.slices && row->cpu != MACHINE_CPU)
		err = add_to_slice(totals, row) ?: err;
	return err;
}

int totals_add_row(struct totals *totals, const struct rawpmc_row *row)
{
	if ((row->flags || row->split || row->coverage) && add_details(totals, row))
		return -ENOMEM;
	/* A multiplexed process is nowhere in a row without cycles. */
	if (totals->run.has_intervals &&
	    (!row->coverage || row->cycles || !counts_some_tasks(&totals->rows->params)) &&
	    totals_add_interval(totals, row))
		return -ENOMEM;
	return sum_add_counts(&totals->run.scopes[row->scope->index], row);
}

void totals_refresh(struct totals *totals)
{
	const struct rawpmc_summary *before = &totals->run.before;
	struct rawpmc_summary *summary = &totals->summary;

	if (!totals->run.open)
		return;
	summary->rows = before->rows;
	summary->missed = before->missed;
	summary->interrupts = before->interrupts;
	summary->flags |= totals->rows->lost_marks ? RAWPMC_RUN_MARKS_LOST : 0;
	for (unsigned int i = 0; i < totals->rows->nr_scopes; i++) {
		const struct rawpmc_sum *sum = &totals->run.scopes[i];

		if (!sum->nr_rows)
			continue;
		summary->flags |= sum->row.flags & ~RAWPMC_ROW_LATE;
		summary->first_ns =
			summary->last_ns ? MIN(summary->first_ns, sum->start_ns) : sum->start_ns;
		summary->last_ns = MAX(summary->last_ns, sum->row.time_ns);
		if (i == totals->rows->nr_cpus)
			continue;
		summary->rows += sum->nr_rows;
		summary->missed += sum->row.missed;
		summary->interrupts += sum->row.interrupts;
		summary->max_late_ns = MAX(summary->max_late_ns,
					   totals->rows->scopes[i].base.record.tally.max_late_ns);
	}
}

/* On a hybrid, whether two CPUs count different parts of @columns. */
static bool is_uneven(const struct totals *totals, uint64_t columns)
{
	uint64_t seen = 0;

	for (unsigned int i = 0; i < totals->nr_cpus; i++) {
		uint64_t own = totals->cpus[i].columns & columns;

		if (own && seen && own != seen)
			return true;
		seen |= own;
	}
	return false;
}

static void describe_quantities(struct totals *totals)
{
	for (unsigned int i = 0; i < totals->quantities->count; i++) {
		struct rawpmc_quantity *quantity = &totals->quantities->all[i].shown;
		unsigned int nr_passes = 0;

		for (unsigned int pass = 0; pass < MIN(totals->experiment->nr_passes, MAX_PASSES);
		     pass++)
			nr_passes += !!(totals->passes.columns[pass] & quantity->columns);
		quantity->across_passes = nr_passes > 1;
		quantity->multiplexed = quantity->columns & totals->multiplexed ||
					totals->quantities->all[i].estimate;
		quantity->uncore = quantity->columns & totals->uncore;
		quantity->uneven = is_uneven(totals, quantity->columns);
	}
}

static uint64_t own_columns(const struct totals *totals, unsigned int cpu)
{
	const struct layout *layout = &totals->rows->scopes[cpu].layout;

	return layout->scope.columns & ~layout->shared & ~totals->passes.earlier;
}

static void begin_pass(struct totals *totals, const struct run *run)
{
	struct passes *passes = &totals->passes;

	if (!totals->summary.nr_runs++ || run->repeat != passes->repeat) {
		passes->repeat = run->repeat;
		passes->earlier = passes->anchor_max = 0;
		passes->anchor_min = UINT64_MAX;
		for (unsigned int i = 0; i < totals->experiment->columns.count; i++)
			totals->of[i].latest = NAN;
	}
	passes->pass = run->pass % MAX_PASSES;
	for (unsigned int i = 0; i < MIN(run->nr_cpus, totals->nr_cpus); i++)
		totals->cpus[i].columns |= own_columns(totals, i);
	totals->multiplexed |= totals->rows->all.multiplexed;
	totals->uncore |= totals->rows->all.uncore;
	describe_quantities(totals);
}

static void free_run(struct totals *totals)
{
	struct run_total *run = &totals->run;

	for (unsigned int i = 0; i < run->nr_scopes; i++) {
		sum_release(&run->scopes[i]);
		if (run->slices)
			sum_release(&run->slices[i]);
	}
	free(run->scopes);
	free(run->slices);
	rawpmc_sum_free(run->whole);
	*run = (struct run_total){ .start_ns = run->start_ns };
}

int totals_begin_run(struct totals *totals, const struct run *run)
{
	struct run_total *total = &totals->run;
	unsigned int nr_scopes = totals->rows->nr_scopes;
	bool has_slices = run->params.nr_sets > 1;

	if (!totals->of)
		totals->of = calloc(totals->quantities->count + 1, sizeof(*totals->of));
	if (!totals->cpus) {
		totals->cpus = calloc(run->nr_cpus, sizeof(*totals->cpus));
		totals->nr_cpus = totals->cpus ? run->nr_cpus : 0;
	}
	free_run(totals);
	total->scopes = calloc(nr_scopes, sizeof(*total->scopes));
	total->slices = has_slices ? calloc(nr_scopes, sizeof(*total->slices)) : NULL;
	if (!totals->of || !totals->cpus || !total->scopes || (has_slices && !total->slices) ||
	    rawpmc_sum_new(&total->whole) || quantities_add_run(totals->quantities, run))
		return out_of_memory();
	total->open = true;
	total->has_intervals =
		totals->keep & RAWPMC_REQUEST_INTERVALS && !adds_up_intervals(totals);
	total->nr_scopes = nr_scopes;
	total->start_ns = run->start_ns;
	total->before = totals->summary;
	totals->summary.first_ns = totals->summary.last_ns = 0;
	begin_pass(totals, run);
	return 0;
}

static void compare_anchor(struct totals *totals, const struct rawpmc_row *whole)
{
	struct rawpmc_summary *summary = &totals->summary;
	int anchor = totals->experiment->columns.anchor;
	struct passes *passes = &totals->passes;

	if (anchor < 0 || !(whole->measured & BIT64(anchor))) {
		summary->anchor_missed = true;
		return;
	}
	passes->anchor_min = MIN(passes->anchor_min, whole->counts[anchor]);
	passes->anchor_max = MAX(passes->anchor_max, whole->counts[anchor]);
	if ((passes->earlier & BIT64(anchor)) &&
	    passes->anchor_max - passes->anchor_min >= summary->anchor_high - summary->anchor_low) {
		summary->anchor_low = passes->anchor_min;
		summary->anchor_high = passes->anchor_max;
	}
}

static void add_to_cpu(struct totals *totals, unsigned int index, const struct rawpmc_row *row)
{
	uint64_t uncore = totals->uncore & row->measured & ~totals->passes.earlier;
	struct cpu_total *cpu = &totals->cpus[index];

	if (uncore)
		cpu->socket = row->scope->socket;
	cpu->uncore |= uncore;
	for_each_bit(column, (own_columns(totals, index) & row->measured) | uncore)
		cpu->counts[column] += row->counts[column];
}

static int add_up_scopes(struct totals *totals)
{
	for (unsigned int i = 0; i < totals->run.nr_scopes; i++) {
		const struct rawpmc_row *row = rawpmc_sum_row(&totals->run.scopes[i]);

		if (!row)
			continue;
		if (i < totals->nr_cpus)
			add_to_cpu(totals, i, row);
		if (sum_add_counts(totals->run.whole, row))
			return -ENOMEM;
	}
	/* A scope of one CPU does not outlast the run. */
	totals->run.whole->row.scope = &totals->rows->all.scope;
	return 0;
}

static int add_column(struct totals *totals, unsigned int column, const struct rawpmc_row *whole)
{
	struct quantity_total *total = &totals->of[column];
	struct estimate estimate;

	estimator_merge(&total->all_slices, &total->run_slices);
	if (!(totals->multiplexed & BIT64(column)))
		estimate.value = whole->counts[column];
	else if (!estimator_result(&total->run_slices, &estimate))
		return 0;
	total->latest = (double)estimate.value;
	return distribution_add(&total->repeats, estimate.value, 1);
}

static int end_repeat(struct totals *totals)
{
	const struct experiment *experiment = totals->experiment;
	int err = 0;

	totals->summary.nr_repeats++;
	for (unsigned int i = 0; !err && i < experiment->metrics.count; i++)
		err = distribution_add_real(&totals->of[experiment->columns.count + i].repeats,
					    metric_of_repeat(totals, i), 1);
	return err;
}

static int count_run_in(struct totals *totals)
{
	static const struct rawpmc_row nothing;
	struct passes *passes = &totals->passes;
	int err = add_up_scopes(totals);
	const struct rawpmc_row *whole = rawpmc_sum_row(totals->run.whole) ?: &nothing;

	compare_anchor(totals, whole);
	for_each_bit(column, (whole->measured | totals->multiplexed) & ~passes->earlier)
		err = add_column(totals, column, whole) ?: err;
	passes->columns[passes->pass] |= whole->measured & ~passes->earlier;
	passes->earlier |= whole->measured;
	totals->summary.measured |= whole->measured;
	describe_quantities(totals);
	if (!err && whole != &nothing)
		err = distribution_add(&totals->of[totals->quantities->count].repeats,
				       whole->elapsed_ns, 1);
	return err ?: passes->pass + 1 == totals->experiment->nr_passes ? end_repeat(totals) : 0;
}

static int keep_run(struct totals *totals, bool counted)
{
	if (make_room(&totals->kept, totals->nr_kept, sizeof(void *)))
		return -ENOMEM;
	totals->kept[totals->nr_kept++] = counted ? totals->run.whole : NULL;
	if (counted)
		totals->run.whole = NULL;
	return 0;
}

int totals_end_run(struct totals *totals, const struct outcome *outcome)
{
	/* Part of a run would pass for a whole one among the others, and spoil their median. */
	bool counted = (outcome && !outcome->exit_status) || totals->summary.nr_runs == 1;
	struct run_total *run = &totals->run;
	int err;

	if (!run->open)
		return 0;
	totals_refresh(totals);
	run->open = false;
	for (unsigned int i = 0; run->slices && i < run->nr_scopes; i++)
		close_slice(totals, &run->slices[i]);
	err = counted ? count_run_in(totals) : 0;
	totals->summary.nr_left_out += !counted;
	for (unsigned int i = 0; i < totals->experiment->columns.count; i++)
		totals->of[i].run_slices = (struct estimator){};
	if (outcome)
		totals_add_outcome(totals, outcome);
	if (!err && totals->keep & RAWPMC_REQUEST_TASK_TOTALS)
		err = keep_run(totals, counted && totals->rows->params.flags & RAWPMC_CONFIG_SPLIT);
	return err;
}

void totals_clear(struct totals *totals)
{
	free_run(totals);
	for (unsigned int i = 0; totals->of && i <= totals->quantities->count; i++) {
		distribution_free(&totals->of[i].repeats);
		distribution_free(&totals->of[i].intervals);
	}
	for (size_t i = 0; i < totals->nr_kept; i++)
		rawpmc_sum_free(totals->kept[i]);
	free(totals->kept);
	free(totals->of);
	free(totals->cpus);
	*totals =
		(struct totals){ totals->experiment, totals->quantities, totals->rows, totals->keep,
				 .summary = { .flagged = totals->flagged,
					      .status = &totals->status } };
}
