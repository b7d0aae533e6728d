// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "session/tasks.h"

static int compare_tasks(const void *left, const void *right)
{
	const struct rawpmc_task *a = left, *b = right;

	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return (a->cgroup > b->cgroup) - (a->cgroup < b->cgroup);
}

static struct task_counts *add_entry(struct task_table *table, const struct rawpmc_task *task)
{
	struct task_counts *entry, **list;

	if (table->count == table->capacity) {
		list = reallocarray(table->list, 2 * table->count + 1, sizeof(void *));
		if (!list)
			return NULL;
		table->list = list;
		table->capacity = 2 * table->count + 1;
	}
	entry = calloc(1, sizeof(*entry) + table->nr_columns * sizeof(*entry->columns));
	if (!entry)
		return NULL;
	entry->task = *task;
	if (!tsearch(entry, &table->tree, compare_tasks)) {
		free(entry);
		return NULL;
	}
	return table->list[table->count++] = entry;
}

struct task_counts *task_table_get(struct task_table *table, const struct rawpmc_task *task)
{
	struct task_counts **found = tfind(task, &table->tree, compare_tasks);

	if (!found)
		return add_entry(table, task);
	if (task->last_ns >= (*found)->task.last_ns)
		(*found)->task = *task;
	return *found;
}

int task_table_add(struct task_table *sum, const struct task_table *part)
{
	sum->nr_columns = part->nr_columns;
	for (size_t i = 0; i < part->count; i++) {
		const struct task_counts *from = part->list[i];
		struct task_counts *to = task_table_get(sum, &from->task);

		if (!to)
			return out_of_memory();
		to->measured |= from->measured;
		to->cycles += from->cycles;
		for_each_bit(column, from->measured) {
			to->columns[column].count += from->columns[column].count;
			to->columns[column].cycles += from->columns[column].cycles;
		}
	}
	return 0;
}

void task_table_clear(struct task_table *table)
{
	tdestroy(table->tree, free);
	free(table->list);
	*table = (struct task_table){ .nr_columns = table->nr_columns };
}

const char *task_name(const struct task_table *table, uint32_t tid)
{
	const struct task_counts *latest = NULL;

	for (size_t i = 0; i < table->count; i++)
		if (table->list[i]->task.tid == tid && !is_unknown_task(&table->list[i]->task) &&
		    (!latest || table->list[i]->task.last_ns >= latest->task.last_ns))
			latest = table->list[i];
	return latest ? latest->task.name : NULL;
}
