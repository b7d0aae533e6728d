// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "output/sum.h"
#include "util/util.h"

void add_tasks(struct task_table *sum, const struct row *row)
{
	if (task_table_add(sum, row->tasks))
		exit(explain_error(-ENOMEM));
}

void row_sum_start(struct row_sum *sum, const struct row_builder *rows,
		   const struct metrics *metrics)
{
	*sum = (struct row_sum){ sum->done, sum->context, .rows = rows, .metrics = metrics };
	sum->layout = rows->scopes[0].layout;
	sum->layout.cpu = MACHINE_CPU;
	sum->layout.core = NULL;
	for (unsigned int scope = 0; scope < rows->nr_scopes; scope++)
		sum->layout.present |= rows->scopes[scope].layout.present;
}

static unsigned int nr_started(const struct row_sum *sum)
{
	return sum->rows->nr_scopes - sum->rows->nr_waiting;
}

int row_sum_flush(struct row_sum *sum)
{
	struct row *total = &sum->row;
	int status;

	if (!sum->nr_rows)
		return STATUS_OK;
	/* Some CPU's part of this interval is in another sum. */
	if (sum->rows->params.interval_ns && sum->nr_rows < nr_started(sum))
		total->flags |= RAWPMC_ROW_MERGED;
	total->whole &= !(total->flags & ~RAWPMC_ROW_LATE);
	if (sum->previous_ns && total->time_ns >= sum->previous_ns)
		total->elapsed_ns = total->time_ns - sum->previous_ns;
	status = sum->done(sum->context, sum);

	if (total->tasks)
		task_table_clear(&sum->tasks);
	sum->previous_ns = total->time_ns;
	sum->nr_rows = sum->nr_ended = 0;
	*total = (struct row){ .tick = total->tick };
	memset(sum->enabled_ns, 0, sizeof(sum->enabled_ns));
	memset(sum->running_ns, 0, sizeof(sum->running_ns));
	if (sum->parts)
		memset(sum->parts, 0, sum->rows->nr_scopes * sizeof(*sum->parts));
	return status;
}

static void add_to_part(struct sum_part *part, const struct row *row)
{
	add_cells(&part->cells, &row->cells, row->cells.measured);
	part->elapsed_ns += row->elapsed_ns;
	for_each_bit(column, row->cells.measured)
		part->running_ns[column] += row->elapsed_ns;
}

int row_sum_add(struct row_sum *sum, const struct row *row)
{
	const struct rawpmc_params *params = &sum->rows->params;
	struct row *total = &sum->row;
	int status = STATUS_OK;

	if (params->interval_ns && row->tick > total->tick)
		status = row_sum_flush(sum);
	total->layout = &sum->layout;
	total->whole = row->whole && (total->whole || !sum->nr_rows);
	total->flags |= row->flags |
			(params->interval_ns && row->tick < total->tick ? RAWPMC_ROW_MERGED : 0);
	total->tick = row->tick > total->tick ? row->tick : total->tick;
	total->time_ns = row->time_ns > total->time_ns ? row->time_ns : total->time_ns;
	total->elapsed_ns =
		row->elapsed_ns > total->elapsed_ns ? row->elapsed_ns : total->elapsed_ns;
	total->ended_by = row->ended_by;
	total->set = !sum->nr_rows || row->set == total->set ? row->set : SEVERAL_SETS;
	total->cycles += row->cycles;
	total->skewed_metrics |= row_skewed_metrics(row, sum->metrics);
	add_cells(&total->cells, &row->cells, row->cells.measured);
	if (row->tasks) {
		add_tasks(&sum->tasks, row);
		total->tasks = &sum->tasks;
	}
	for_each_bit(column, row->layout->present)
		sum->enabled_ns[column] += row->elapsed_ns;
	for_each_bit(column, row->cells.measured)
		sum->running_ns[column] += row->elapsed_ns;
	if (sum->parts)
		add_to_part(&sum->parts[row->scope], row);
	sum->nr_rows++;

	/* Periods are each CPU's own, so there is nothing to wait for. */
	if (row->ended_by == RAWPMC_RECORD_OVERFLOW && has_intervals(params))
		return row_sum_flush(sum) ?: status;
	if (row->ended_by == RAWPMC_RECORD_TICK && row->tick == total->tick &&
	    ++sum->nr_ended == nr_started(sum))
		return row_sum_flush(sum) ?: status;
	return status;
}
