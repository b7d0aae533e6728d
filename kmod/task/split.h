/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SPLIT_H
#define RAWPMC_SPLIT_H

#include "cpu.h"

/* It does nothing for a measurement that does not split its counts. */
int rawpmc_split_create(struct rawpmc_cpu *cpu);
void rawpmc_split_destroy(struct rawpmc_cpu *cpu);

/* In the snapshot section, on fresh totals. @task is NULL if what runs next is not counted. */
void rawpmc_split_switch(struct rawpmc_cpu *cpu, struct task_struct *task, u32 cgroup);
void rawpmc_split_flush(struct rawpmc_cpu *cpu);

/* Before any other record is published. */
static __always_inline void rawpmc_split_publish(struct rawpmc_cpu *cpu)
{
	if (unlikely(cpu->split))
		rawpmc_split_flush(cpu);
}

#endif /* RAWPMC_SPLIT_H */
