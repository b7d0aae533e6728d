/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_CGROUPS_H
#define RAWPMC_TASK_CGROUPS_H

#include "measurement_state.h"

#ifdef CONFIG_CGROUPS
/*
 * For a measurement that splits the counts of whole CPUs. Destroy them after
 * a failure too, once the CPUs have stopped.
 */
int rawpmc_cgroups_create(struct rawpmc_measurement *measurement,
			  const struct rawpmc_config *config);
void rawpmc_cgroups_destroy(struct rawpmc_measurement *measurement);
#else
static inline int rawpmc_cgroups_create(struct rawpmc_measurement *measurement,
					const struct rawpmc_config *config)
{
	return -EOPNOTSUPP;
}

static inline void rawpmc_cgroups_destroy(struct rawpmc_measurement *measurement)
{
}
#endif

#endif /* RAWPMC_TASK_CGROUPS_H */
