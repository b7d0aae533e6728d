/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_CGROUPS_H
#define RAWPMC_TASK_CGROUPS_H

#include "measurement_state.h"

#ifdef CONFIG_CGROUPS
/*
 * For a measurement that splits the counts of whole CPUs. Destroy them after
 * a failure too, once the CPUs have stopped and the scheduler's hooks are detached.
 */
int rawpmc_cgroups_create(struct rawpmc_measurement *measurement,
			  const struct rawpmc_config *config);
void rawpmc_cgroups_destroy(struct rawpmc_measurement *measurement);
/* With interrupts off. @task is on this CPU, or about to be. */
void rawpmc_cgroups_switch(struct rawpmc_cgroups *cgroups, struct task_struct *task);
#else
static inline int rawpmc_cgroups_create(struct rawpmc_measurement *measurement,
					const struct rawpmc_config *config)
{
	return -EOPNOTSUPP;
}

static inline void rawpmc_cgroups_destroy(struct rawpmc_measurement *measurement)
{
}

static inline void rawpmc_cgroups_switch(struct rawpmc_cgroups *cgroups, struct task_struct *task)
{
}
#endif

#endif /* RAWPMC_TASK_CGROUPS_H */
