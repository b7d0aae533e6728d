/* SPDX-License-Identifier: GPL-2.0 */
/* Whose counts they are: what one CPU of a measurement knows of the tasks that run on it. */
#ifndef RAWPMC_TASK_TASK_H
#define RAWPMC_TASK_TASK_H

#include "measurement_state.h"

/* On the CPU, with interrupts off. */
void rawpmc_cpu_switch(struct rawpmc_cpu *cpu, struct rawpmc_thread *next);
void rawpmc_cpu_switch_task(struct rawpmc_cpu *cpu, struct task_struct *next, u32 cgroup);
void rawpmc_cpu_update_self(struct rawpmc_cpu *cpu);
/* In the snapshot section, after a change of cpu->running or cpu->loaded. */
void rawpmc_cpu_update_scope(struct rawpmc_cpu *cpu);

/* The tracked thread that is on the CPU, or NULL. */
static inline struct rawpmc_thread *rawpmc_cpu_thread(const struct rawpmc_cpu *cpu)
{
	return cpu->task.thread;
}

/* A switch names the next thread, and reads the counters, a little before that is current. */
static inline bool rawpmc_thread_is_arriving(const struct rawpmc_cpu *cpu)
{
	return cpu->task.thread && cpu->task.thread->task != current;
}

/* Whether the CPU keeps its thread's totals in a page. */
static inline bool rawpmc_cpu_has_page(const struct rawpmc_cpu *cpu)
{
	return cpu->task.self;
}

/* Have each tracked thread's arrival call @start first, or nothing if that is NULL. */
static inline void rawpmc_cpu_start_with_thread(struct rawpmc_cpu *cpu,
						void (*start)(struct rawpmc_cpu *cpu))
{
	cpu->task.start = start;
}

/*
 * The running totals of @thread, which is on the CPU or has just left it, as marks and pages
 * show them. They go to every @stride'th of @values.
 */
static __always_inline void rawpmc_thread_read(const struct rawpmc_cpu *cpu,
					       const struct rawpmc_thread *thread, u64 *values,
					       size_t stride)
{
	const u64 *since = thread == cpu->task.thread ? cpu->task.since : cpu->totals;
	u64 unsplit = cpu->measurement->probes.unsplit;
	unsigned long i = cpu->nr_events;

	do {
		i--;
		values[i * stride] = thread->sum.counts[i] + cpu->totals[i] - since[i];
	} while (i);
	for (; unlikely(unsplit); unsplit &= unsplit - 1)
		values[__ffs64(unsplit) * stride] = cpu->totals[__ffs64(unsplit)];
}

#endif /* RAWPMC_TASK_TASK_H */
