/* SPDX-License-Identifier: MIT */
/* Sharing out each row of one CPU among the tasks that ran during it. */
#ifndef RAWPMC_SESSION_SPLIT_H
#define RAWPMC_SESSION_SPLIT_H

#include "session/row.h"

struct split {
	const struct run *run;
	uint64_t columns; /* those that belong to a task, as energy does not */
	bool done; /* @tasks are those of the row before */
	struct cells known; /* the sum of what the records so far gave to some task */
	struct task_table tasks;
};

/* NULL if there is no memory. */
struct split *split_new(const struct run *run, const struct layout *layout, unsigned int cpu_index);
void split_free(struct split *split);
/* Take in a record that does not end a row. */
void split_add(struct split *split, const struct layout *layout,
	       const struct rawpmc_record *record);
/* Give @row its tasks, which add up to it. They last until the next call of either. */
void split_row(struct split *split, struct row *row);

/* A row in which no task ran has no parts, so it stands for itself if its flags must be seen. */
static inline bool shows_as_tasks(const struct row *row)
{
	return row->tasks && (row->tasks->count || !(row->flags & ~RAWPMC_ROW_LATE));
}

/* One task's part of @row, as a row. */
void task_row(struct row *part, const struct row *row, const struct task_counts *entry);

#endif /* RAWPMC_SESSION_SPLIT_H */
