/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_WRITES_H
#define RAWPMC_MEASUREMENT_WRITES_H

#include <linux/types.h>

struct rawpmc_counters;

/* Before they are first loaded. */
void rawpmc_writes_add_counters(const struct rawpmc_counters *counters);

/* These take the CPU hotplug lock. */
int rawpmc_writes_watch(void);
void rawpmc_writes_unwatch(void);
void rawpmc_writes_set_asleep(bool value);

#endif /* RAWPMC_MEASUREMENT_WRITES_H */
