/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_SCHED_H
#define RAWPMC_TASK_SCHED_H

#include <linux/types.h>

struct rawpmc_measurement;

/* A measurement's use of the scheduler's hooks. */
struct rawpmc_sched_user {
	bool attached;
	struct hlist_node switches; /* hashed if it sees every context switch */
	struct hlist_node processes; /* and if it sees every fork and exec */
};

/* Once it has its probes, tracker, cgroups and log of mappings, and before it tracks a thread. */
int rawpmc_sched_attach(struct rawpmc_measurement *measurement);
/* Once it tracks none. No hook is using any of those when this returns. */
void rawpmc_sched_detach(struct rawpmc_measurement *measurement);
void rawpmc_sched_exit(void);

#endif /* RAWPMC_TASK_SCHED_H */
