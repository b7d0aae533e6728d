/* SPDX-License-Identifier: GPL-2.0 */
/* A task's counts are what its CPU's totals grew by while it was there. */
#ifndef RAWPMC_TASK_SUM_H
#define RAWPMC_TASK_SUM_H

#include <linux/pid_namespace.h>
#include <linux/rawpmc.h>
#include <linux/sched.h>

/* The counts of a thread or a cgroup, laid out as in a RAWPMC_PART_TASK. */
struct rawpmc_sum {
	struct rawpmc_task key;
	u64 counts[];
};

/* An exec or a new name changes these. A thread that is exiting keeps the IDs that @key has. */
static inline void rawpmc_sum_identify(struct rawpmc_task *key, struct task_struct *task,
				       struct pid_namespace *ns)
{
	if (ns == &init_pid_ns) {
		key->pid = task->tgid;
		key->tid = task->pid;
	} else if (pid_alive(task)) {
		key->pid = task_tgid_nr_ns(task, ns);
		key->tid = task_pid_nr_ns(task, ns);
	}
	key->start_ns = task->start_time;
	/* The task's lock cannot be taken here; at worst, the name is half renamed. */
	memcpy(key->name, task->comm, sizeof(key->name) - 1);
	/* The CPUs' idle tasks share their ID, so they are shown as one thread. */
	if (!task->pid) {
		key->start_ns = 0;
		strscpy(key->name, "swapper", sizeof(key->name));
	}
}

/* Add what @totals have grown by since they were @since, and move that on. @sum may be NULL. */
static __always_inline void rawpmc_sum_add(struct rawpmc_sum *sum, u64 *since, const u64 *totals,
					   unsigned long nr_events)
{
	do {
		u64 total = totals[--nr_events];

		if (sum)
			sum->counts[nr_events] += total - since[nr_events];
		since[nr_events] = total;
	} while (nr_events);
}

#endif /* RAWPMC_TASK_SUM_H */
