/* SPDX-License-Identifier: MIT */
/* Counts by task: by thread, by cgroup, or by both. */
#ifndef RAWPMC_SESSION_TASKS_H
#define RAWPMC_SESSION_TASKS_H

#include "events/run.h"

/* The name of the task that gets the counts whose records were lost. */
#define UNKNOWN_TASK "[unknown]"

struct task_column {
	uint64_t count;
	uint64_t cycles; /* with several sets: the task's, while this column was counted */
};

struct task_counts {
	struct rawpmc_task task; /* with its latest name */
	uint64_t measured; /* bit n: column n is not empty */
	uint64_t cycles; /* with several sets */
	struct task_column columns[];
};

/* All zeros but for @nr_columns is an empty one. */
struct task_table {
	unsigned int nr_columns;
	size_t count;
	size_t capacity;
	struct task_counts **list; /* in the order in which they came */
	void *tree;
};

/* The entry for @task, which is added if it is new. NULL if there is no memory. */
struct task_counts *task_table_get(struct task_table *table, const struct rawpmc_task *task);
int task_table_add(struct task_table *sum, const struct task_table *part);
/* Free what it holds. It can be used again. */
void task_table_clear(struct task_table *table);

/* The latest name of the last thread that had this ID, or NULL. It looks at every entry. */
const char *task_name(const struct task_table *table, uint32_t tid);

static inline bool is_unknown_task(const struct rawpmc_task *task)
{
	return task->start_ns == UINT64_MAX;
}

/* The name of its cgroup, or NULL if the run has none. */
static inline const char *task_cgroup(const struct run *run, const struct rawpmc_task *task)
{
	if (!run->nr_cgroups)
		return NULL;
	return task->cgroup < run->nr_cgroups ? run->cgroups[task->cgroup].name : UNKNOWN_TASK;
}

#endif /* RAWPMC_SESSION_TASKS_H */
