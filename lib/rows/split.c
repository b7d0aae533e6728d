// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "session/split.h"

static bool is_energy(const struct rawpmc_event *event)
{
	return event->kind >= RAWPMC_EVENT_ENERGY_PKG && event->kind <= RAWPMC_EVENT_ENERGY_PSYS;
}

struct split *split_new(const struct run *run, const struct layout *layout, unsigned int cpu_index)
{
	struct split *split = calloc(1, sizeof(*split));

	if (!split)
		return NULL;
	split->run = run;
	split->done = true;
	split->tasks.nr_columns = layout->nr_columns;
	for (unsigned int i = 0; i < layout->nr_events; i++)
		if (layout->column[i] < MAX_COLUMNS && !is_energy(&run->cpus[cpu_index].events[i]))
			split->columns |= BIT64(layout->column[i]);
	return split;
}

void split_free(struct split *split)
{
	if (split)
		task_table_clear(&split->tasks);
	free(split);
}

static bool only_by_cgroup(const struct split *split)
{
	return !(split->run->params.flags & RAWPMC_CONFIG_PER_THREAD);
}

/* A thread that did not run is not known, but a cgroup is, and has counted 0. */
static void begin_row(struct split *split)
{
	if (!split->done)
		return;
	split->done = false;
	split->known = (struct cells){};
	task_table_clear(&split->tasks);
	for (uint32_t i = 0; only_by_cgroup(split) && i < split->run->nr_cgroups; i++)
		task_table_get(&split->tasks, &(struct rawpmc_task){ .cgroup = i });
}

static bool give(struct split *split, const struct layout *layout, const struct rawpmc_task *task,
		 const struct cells *cells, const uint64_t *set_cycles)
{
	struct task_counts *entry = task_table_get(&split->tasks, task);

	if (!entry)
		return false;
	for_each_bit(column, split->columns) {
		entry->columns[column].count += cells->counts[column];
		if (set_cycles)
			entry->columns[column].cycles +=
				layout_column_cycles(layout, column, set_cycles);
	}
	for (unsigned int set = 0; set_cycles && set < layout->nr_sets; set++)
		entry->cycles += set_cycles[set];
	return true;
}

void split_add(struct split *split, const struct layout *layout, const struct rawpmc_record *record)
{
	static const __u64 zeros[RAWPMC_MAX_EVENTS];
	const struct rawpmc_task *given = rawpmc_record_task(record, layout->nr_events);
	uint64_t set_cycles[RAWPMC_MAX_SETS], *cycles = layout->nr_sets > 1 ? set_cycles : NULL;
	const struct run *run = split->run;
	struct rawpmc_task task;
	struct cells cells;

	if (!given)
		return;
	begin_row(split);
	task = *given;
	task.name[sizeof(task.name) - 1] = '\0';
	if (task.cgroup >= run->nr_cgroups)
		task.cgroup = RAWPMC_NO_CGROUP;
	layout_subtract(layout, (const __u64 *)(given + 1), zeros, &cells);
	if (cycles)
		layout_cycles(layout, (const __u64 *)(given + 1), zeros, cycles);
	if (give(split, layout, &task, &cells, cycles))
		add_cells(&split->known, &cells, split->columns);

	/* The limit is for a damaged recording, whose cgroups could be their own ancestors. */
	for (unsigned int depth = 1; only_by_cgroup(split) && depth < run->nr_cgroups; depth++) {
		if (task.cgroup == RAWPMC_NO_CGROUP ||
		    run->cgroups[task.cgroup].parent >= run->nr_cgroups)
			break;
		task.cgroup = run->cgroups[task.cgroup].parent;
		give(split, layout, &task, &cells, cycles);
	}
}

/* Returns whether the row has counts that no task was given, and puts them in @rest. */
static bool find_rest(struct split *split, const struct row *row, struct cells *rest)
{
	bool any = false;

	/* The row was cut off before some of these records, and nothing says which. */
	for_each_bit(column, split->columns)
		split->done |= split->known.counts[column] > row->cells.counts[column];
	begin_row(split);

	for_each_bit(column, split->columns) {
		rest->counts[column] = row->cells.counts[column] - split->known.counts[column];
		any |= rest->counts[column] != 0;
	}
	return any;
}

void split_row(struct split *split, struct row *row)
{
	static const struct rawpmc_task unknown = { .start_ns = UINT64_MAX,
						    .cgroup = RAWPMC_NO_CGROUP,
						    .name = UNKNOWN_TASK };
	struct cells rest;

	begin_row(split);
	if (find_rest(split, row, &rest)) {
		give(split, row->layout, &unknown, &rest, NULL);
		row->flags |= RAWPMC_ROW_MERGED;
		row->lost_marks = false;
	}
	for (size_t i = 0; i < split->tasks.count; i++)
		split->tasks.list[i]->measured = row->cells.measured & split->columns;
	row->tasks = &split->tasks;
	split->done = true;
}

void task_row(struct row *part, const struct row *row, const struct task_counts *entry)
{
	*part = *row;
	part->tasks = NULL;
	part->task = &entry->task;
	part->cycles = entry->cycles;
	part->cells.measured = entry->measured;
	for_each_bit(column, entry->measured)
		part->cells.counts[column] = entry->columns[column].count;
}
