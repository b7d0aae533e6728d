/* SPDX-License-Identifier: GPL-2.0 */
/* The totals of each thread or cgroup. */
#ifndef CLI_OUTPUT_TASKS_H
#define CLI_OUTPUT_TASKS_H

#include "output/grid.h"

/* A table for people, if the runs were split. */
void print_tasks(struct rawpmc_session *session, FILE *out);

/* For the grid of print_totals_grid(): its last columns, those of a line of no task, and lines. */
void add_task_titles(struct grid *grid, const struct rawpmc_info *info);
void add_no_task(struct grid *grid, const struct rawpmc_info *info);
void add_task_lines(struct grid *grid, struct rawpmc_session *session);

static inline bool has_task_ids(const struct rawpmc_row *row)
{
	return row->task && row->task->start_ns != UINT64_MAX;
}

#endif /* CLI_OUTPUT_TASKS_H */
