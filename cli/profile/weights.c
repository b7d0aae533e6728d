// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "profile/weights.h"
#include "util/util.h"

int scales_begin_run(struct scales *scales, const struct rawpmc_info *info)
{
	int err = 0;

	scales_free(scales);
	scales->info = info;
	scales->count = info->nr_cpus;
	scales->stretches = g_new0(struct stretch, scales->count);
	for (unsigned int i = 0; !err && i < scales->count; i++)
		err = rawpmc_sum_new(&scales->stretches[i].rows);
	return err;
}

void scales_free(struct scales *scales)
{
	while (scales->count)
		rawpmc_sum_free(scales->stretches[--scales->count].rows);
	g_clear_pointer(&scales->stretches, g_free);
}

void scales_add_record(struct scales *scales, unsigned int index,
		       const struct rawpmc_record *record)
{
	const struct rawpmc_part *period = rawpmc_record_find_part(record, RAWPMC_PART_PERIOD);
	struct stretch *stretch = &scales->stretches[index];
	bool tick = record->type == RAWPMC_RECORD_TICK;

	if (stretch->started)
		stretch->lost += record->seq - stretch->next_seq;
	stretch->next_seq = record->seq + 1;
	stretch->ticks = record->tick + 1 - stretch->first_tick;
	if (tick || !stretch->started || record->type == RAWPMC_RECORD_RESUME)
		stretch->first_tick = record->tick + tick;
	stretch->started = true;
	stretch->period = period && period->size >= sizeof(__u64) ?
				  *(const __u64 *)rawpmc_part_data(period) :
				  0;
}

/*
 * Lost records were samples too, and of other places, so the one that is left gets their
 * mean. Some of them may have been marks, but it stands for no less than was asked for.
 */
static double amount_of(struct scales *scales, const struct stretch *stretch,
			const struct rawpmc_row *row)
{
	const struct rawpmc_params *params = scales->info->params;
	int column = row->scope->trigger_column;
	double asked = (double)(params->interval_ns ?: params->period), amount;

	if (params->flags & RAWPMC_CONFIG_FREQUENCY)
		asked = (double)(stretch->period ?: RAWPMC_MIN_PERIOD);
	if (params->interval_ns) {
		amount = asked * (double)stretch->ticks;
	} else if (column >= 0 && row->measured & BIT64(column)) {
		amount = (double)row->counts[column];
	} else {
		scales->guessed |= row->flags & RAWPMC_ROW_THROTTLED &&
				   !(params->flags & RAWPMC_CONFIG_PERIOD);
		return stretch->period ? (double)stretch->period : asked;
	}
	amount /= (double)(stretch->lost + 1);
	return stretch->lost && amount < asked ? asked : amount;
}

int scales_add_row(struct scales *scales, const struct rawpmc_row *row, struct weight *weight)
{
	bool is_sample =
		row->ended_by == RAWPMC_RECORD_TICK || row->ended_by == RAWPMC_RECORD_OVERFLOW;
	struct stretch *stretch;
	const struct rawpmc_row *sum;

	if (row->cpu < 0)
		return 0;
	stretch = &scales->stretches[row->scope->index];
	/* Most samples stand for just one row. */
	if ((!is_sample || rawpmc_sum_row(stretch->rows)) && rawpmc_sum_add(stretch->rows, row))
		return -ENOMEM;
	if (!is_sample)
		return 0;
	sum = rawpmc_sum_row(stretch->rows) ?: row;
	weight->amount = amount_of(scales, stretch, sum);
	for (unsigned int column = 0; column < scales->info->nr_columns; column++)
		weight->counts[column] =
			sum->measured & BIT64(column) ?
				(double)sum->counts[column] / (double)(stretch->lost + 1) :
				0;
	if (sum != row)
		rawpmc_sum_clear(stretch->rows);
	stretch->lost = 0;
	return 1;
}
