/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_PMU_WATCHDOG_H
#define RAWPMC_PMU_WATCHDOG_H

#include <linux/types.h>

struct perf_event;

/* Whether the administrator allows it, and a request with these RAWPMC_CONFIG_* flags does. */
bool rawpmc_watchdog_may_pause(u32 flags);

/* On one CPU: that of @event, which is a CPU-bound event of the core's PMU. */
bool rawpmc_is_watchdog(const struct perf_event *event);
void rawpmc_watchdog_pause_beside(const struct perf_event *event);
void rawpmc_watchdog_resume_beside(const struct perf_event *event);

/* On the whole machine. These take the CPU hotplug lock, and the caller serialises them. */
bool rawpmc_watchdog_is_on(void);
int rawpmc_watchdog_set(bool on);
void rawpmc_watchdog_exit(void);

#endif /* RAWPMC_PMU_WATCHDOG_H */
