/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_MAPPINGS_H
#define RAWPMC_TASK_MAPPINGS_H

#include <linux/rawpmc.h>

struct file;
struct poll_table_struct;
struct rawpmc_mappings;
struct rawpmc_measurement;
struct task_struct;

/* After the tracker. Destroy it after a failure too. */
int rawpmc_mappings_create(struct rawpmc_measurement *measurement);
/*
 * Log no more: after rawpmc_sched_detach(), and before the tracker goes. What is in the log
 * can still be read. Both take NULL.
 */
void rawpmc_mappings_stop(struct rawpmc_mappings *mappings);
void rawpmc_mappings_destroy(struct rawpmc_mappings *mappings);
__poll_t rawpmc_mappings_poll(struct rawpmc_mappings *mappings, struct file *file,
			      struct poll_table_struct *table);
/* Take the oldest entry. *@opened is its file for the caller to install or put, or NULL. */
int rawpmc_mappings_next(struct rawpmc_mappings *mappings, struct rawpmc_mapping *reply,
			 struct file **opened);

/* For the scheduler's hooks, in the thread that forks or execs. */
void rawpmc_mappings_fork(struct rawpmc_mappings *mappings, struct task_struct *child);
void rawpmc_mappings_exec(struct rawpmc_mappings *mappings);

#endif /* RAWPMC_TASK_MAPPINGS_H */
