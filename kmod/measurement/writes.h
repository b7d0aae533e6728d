/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_WRITES_H
#define RAWPMC_WRITES_H

#include <linux/percpu.h>

/* The last to have loaded this CPU's counters, or NULL. Use it with interrupts off. */
DECLARE_PER_CPU(struct rawpmc_cpu *, rawpmc_last_loaded);

/* These take the CPU hotplug lock. */
int rawpmc_writes_watch(void);
void rawpmc_writes_unwatch(void);
void rawpmc_writes_set_asleep(bool value);

#endif /* RAWPMC_WRITES_H */
