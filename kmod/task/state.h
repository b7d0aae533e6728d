/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_STATE_H
#define RAWPMC_TASK_STATE_H

#include "task/backlog.h"
#include "task/threads.h"

struct rawpmc_cpu;

struct rawpmc_cpu_task {
	struct rawpmc_thread *thread; /* the tracked one on this CPU, or NULL */
	struct rawpmc_self *self; /* the measurement's, or that of the thread's regions */
	struct rawpmc_split *split; /* NULL unless counts are split by thread or cgroup */
	struct rawpmc_share *share; /* NULL unless the measurement has shared counters */
	/* Set while the CPU is to start only when a tracked thread first comes. */
	void (*start)(struct rawpmc_cpu *cpu);
	bool excluded; /* the task on the CPU is in none of the cgroups */
	bool joined; /* it is one of the share's users */
	bool interrupted; /* its counters were unloaded for another measurement's trial */
	bool has_regions; /* some thread of the measurement has had a table of them */
	bool lacks_column; /* this type of core has no event for one of the columns */
	u64 calls_ratelimit_ns; /* for the rate limit on the records of regions */
	struct rawpmc_backlog backlog;
	u64 since[RAWPMC_MAX_EVENTS]; /* the CPU's totals when @thread came */
};

#endif /* RAWPMC_TASK_STATE_H */
