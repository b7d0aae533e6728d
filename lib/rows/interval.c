// SPDX-License-Identifier: MIT
#include "rows/interval.h"

static unsigned int nr_started(const struct row_builder *rows)
{
	return rows->nr_scopes - rows->nr_waiting;
}

int interval_add(struct interval *interval, const struct row_builder *rows,
		 const struct rawpmc_row *row)
{
	if (rawpmc_sum_add(&interval->sum, row))
		return -ENOMEM;
	if (row->elapsed_ns > interval->longest_ns)
		interval->longest_ns = row->elapsed_ns;
	if (row->tick > interval->tick)
		interval->tick = row->tick;
	else if (rows->params.interval_ns && row->tick < interval->tick)
		interval->sum.row.flags |= RAWPMC_ROW_MERGED;

	/* Periods are each CPU's own, so there is nothing to wait for. */
	if (row->ended_by == RAWPMC_RECORD_OVERFLOW && has_intervals(&rows->params))
		return 1;
	return row->ended_by == RAWPMC_RECORD_TICK && row->tick == interval->tick &&
	       ++interval->nr_ended == nr_started(rows);
}

const struct rawpmc_row *interval_end(struct interval *interval, const struct row_builder *rows)
{
	struct rawpmc_sum *sum = &interval->sum;
	struct rawpmc_row *total = &sum->row;

	if (!rawpmc_sum_row(sum))
		return NULL;
	/* Some CPU's part of this interval is in another sum. */
	if (rows->params.interval_ns && sum->nr_rows < nr_started(rows))
		total->flags |= RAWPMC_ROW_MERGED;
	total->whole &= !(total->flags & ~RAWPMC_ROW_LATE);
	total->scope = &rows->all.scope;
	total->tick = interval->tick;
	if (interval->previous_ns && total->time_ns >= interval->previous_ns)
		sum->start_ns = interval->previous_ns;
	else
		sum->start_ns = total->time_ns - interval->longest_ns;
	interval->previous_ns = total->time_ns;
	interval->nr_ended = interval->longest_ns = 0;
	return rawpmc_sum_row(sum);
}
