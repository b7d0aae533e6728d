/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_SPLIT_H
#define RAWPMC_TASK_SPLIT_H

#include "cpu_state.h"

/* It does nothing for a measurement that does not split its counts. */
int rawpmc_split_create(struct rawpmc_cpu *cpu);
void rawpmc_split_destroy(struct rawpmc_cpu *cpu);

/* In the snapshot section, on fresh totals. @task is NULL if what runs next is not counted. */
void rawpmc_split_switch(struct rawpmc_cpu *cpu, struct task_struct *task, u32 cgroup);

#endif /* RAWPMC_TASK_SPLIT_H */
