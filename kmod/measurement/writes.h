/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_WRITES_H
#define RAWPMC_MEASUREMENT_WRITES_H

#include <linux/types.h>

struct rawpmc_cpu;
struct rawpmc_pmu;

/* Before any is loaded. */
void rawpmc_writes_add_counters(const struct rawpmc_pmu *pmu);
/* On the CPU, for a measurement that is not shared: once it has claimed its counters, and after. */
void rawpmc_writes_set_owner(struct rawpmc_cpu *cpu);
void rawpmc_writes_clear_owner(struct rawpmc_cpu *cpu);

/* These take the CPU hotplug lock. */
int rawpmc_writes_watch(void);
void rawpmc_writes_unwatch(void);
void rawpmc_writes_set_asleep(bool value);

#endif /* RAWPMC_MEASUREMENT_WRITES_H */
