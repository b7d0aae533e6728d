/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_SHARE_H
#define RAWPMC_TASK_SHARE_H

#include "cpu_state.h"

/* One CPU's counters, which the measurements that share the CPU use in turn. */
struct rawpmc_share {
	struct rawpmc_cpu *holder; /* the latest; it has them while it is loaded */
	unsigned int users;
	struct rawpmc_counters pool;
	struct rawpmc_counter counters[RAWPMC_MAX_GENERAL + RAWPMC_MAX_FIXED];
};

/* On the CPU, with interrupts off and in the snapshot section. */
enum rawpmc_refusal rawpmc_share_join(struct rawpmc_cpu *cpu);
void rawpmc_share_leave(struct rawpmc_cpu *cpu);
enum rawpmc_refusal rawpmc_share_load(struct rawpmc_cpu *cpu);
void rawpmc_share_reload(struct rawpmc_cpu *cpu);
void rawpmc_share_unload(struct rawpmc_cpu *cpu);

#endif /* RAWPMC_TASK_SHARE_H */
