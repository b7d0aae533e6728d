/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_PMU_RDPMC_H
#define RAWPMC_PMU_RDPMC_H

#include <linux/types.h>

struct task_struct;

/* The processes to which one measurement has given the right to use RDPMC. */
struct rawpmc_grants {
	struct list_head link; /* empty unless it can give more */
	struct list_head processes;
	u64 id; /* the measurement's */
};

/* How many there are in all. While it is not 0, a process may read what another has counted. */
extern unsigned int rawpmc_nr_grants;

void rawpmc_grants_init(struct rawpmc_grants *grants, u64 id);
void rawpmc_grants_open(struct rawpmc_grants *grants);
/* Give no more. Returns whether there are any to revoke. */
bool rawpmc_grants_close(struct rawpmc_grants *grants);

/*
 * These two take the hotplug lock, and are in force on every CPU when they return. The
 * first gives the caller's process the right, unless measurement @id or the administrator
 * forbids it. The rights from several measurements add up.
 */
bool rawpmc_rdpmc_grant(u64 id);
void rawpmc_grants_revoke(struct rawpmc_grants *grants);

/* A new process has copied the rights of its parent, and may not keep them. */
void rawpmc_grants_fork(struct task_struct *child);

#endif /* RAWPMC_PMU_RDPMC_H */
