// SPDX-License-Identifier: MIT
#include <string.h>

#include "rows/split.h"

static const __u64 zeros[RAWPMC_MAX_EVENTS];

static void take_counts(struct delta *delta, const struct layout *layout, const __u64 *totals)
{
	/* The row that they end up in says which set counted, and for how long. */
	delta->row = (struct rawpmc_row){ .measured = layout->scope.task_columns,
					  .set = RAWPMC_SEVERAL_SETS };
	layout_subtract(layout, totals, zeros, delta);
}

static int give(struct split *split, const struct rawpmc_task *task, const struct delta *delta)
{
	struct rawpmc_sum *part = sum_part(&split->tasks, task);

	return part ? sum_add_counts(part, &delta->row) : out_of_memory();
}

/* A thread that did not run is not known, but a cgroup is, and has counted 0. */
static int begin_row(struct split *split, const struct layout *layout)
{
	struct delta nothing;
	int err = 0;

	if (split->open)
		return 0;
	split->open = true;
	memset(split->known, 0, layout->nr_columns * sizeof(*split->known));
	rawpmc_sum_clear(&split->tasks);
	take_counts(&nothing, layout, zeros);
	for (uint32_t i = 0; !err && !layout->per_thread && i < layout->names->nr_cgroups; i++)
		err = give(split, &(struct rawpmc_task){ .cgroup = i }, &nothing);
	return err;
}

int split_add(struct split *split, const struct layout *layout, const struct rawpmc_record *record)
{
	const struct rawpmc_task *given = rawpmc_record_task(record, layout->nr_events);
	const struct run *run = layout->names;
	struct rawpmc_task task;
	struct delta delta;
	int err;

	if (!given)
		return 0;
	task = *given;
	task.name[sizeof(task.name) - 1] = '\0';
	if (task.cgroup >= run->nr_cgroups)
		task.cgroup = RAWPMC_NO_CGROUP;
	take_counts(&delta, layout, (const __u64 *)(given + 1));
	err = begin_row(split, layout) ?: give(split, &task, &delta);
	for_each_bit(column, delta.row.measured)
		split->known[column] += delta.counts[column];

	/* The limit is for a damaged recording, whose cgroups could be their own ancestors. */
	for (unsigned int depth = 1; !err && !layout->per_thread && depth < run->nr_cgroups;
	     depth++) {
		if (task.cgroup == RAWPMC_NO_CGROUP ||
		    run->cgroups[task.cgroup].parent >= run->nr_cgroups)
			break;
		task.cgroup = run->cgroups[task.cgroup].parent;
		err = give(split, &task, &delta);
	}
	return err;
}

/* The counts of the row that no task was given go to an unknown one. */
static int give_rest(struct split *split, struct rawpmc_row *row)
{
	static const struct rawpmc_task unknown = { .start_ns = UINT64_MAX,
						    .cgroup = RAWPMC_NO_CGROUP,
						    .name = RAWPMC_UNKNOWN_TASK };
	uint64_t columns = row->scope->task_columns;
	struct delta rest;
	bool any = false;

	/* The row was cut off before some of these records, and nothing says which. */
	for_each_bit(column, columns)
		split->open &= split->known[column] <= row->counts[column];
	if (begin_row(split, layout_of(row)))
		return -ENOMEM;

	take_counts(&rest, layout_of(row), zeros);
	for_each_bit(column, columns) {
		rest.counts[column] = row->counts[column] - split->known[column];
		any |= rest.counts[column] != 0;
	}
	if (!any)
		return 0;
	row->flags |= RAWPMC_ROW_MERGED;
	return give(split, &unknown, &rest) ?: 1;
}

int split_row(struct split *split, struct rawpmc_row *row)
{
	int result = give_rest(split, row);

	split->open = false;
	if (result < 0)
		return result;
	for (size_t i = 0; i < split->tasks.row.nr_parts; i++) {
		struct rawpmc_sum *part = split->tasks.parts[i];

		part->row.measured &= row->measured;
		for_each_bit(column, row->scope->task_columns) {
			bool measured = part->row.measured & BIT64(column);

			part->coverage[column].ns = measured ? row->elapsed_ns : 0;
			part->coverage[column].all_ns = row->elapsed_ns;
			if (!measured)
				part->counts[column] = RAWPMC_NOT_MEASURED;
		}
	}
	row->split = true;
	sum_hand_parts(&split->tasks, row);
	return result;
}
