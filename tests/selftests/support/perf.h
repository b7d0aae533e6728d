/* SPDX-License-Identifier: GPL-2.0 */
/* perf and the NMI watchdog, as rawpmc's neighbours. */
#ifndef SUPPORT_PERF_H
#define SUPPORT_PERF_H

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "support.h"

struct perf_reading {
	uint64_t count, enabled_ns, running_ns;
};

/* Instructions in user mode, on one CPU or, if that is -1, of this thread. -1 if perf refuses. */
static inline int perf_try(int cpu, struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.config = attr.config ?: PERF_COUNT_HW_INSTRUCTIONS;
	attr.exclude_kernel = 1;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static inline int perf_start(int cpu, struct perf_event_attr attr)
{
	int fd = perf_try(cpu, attr);

	must(fd >= 0);
	return fd;
}

#define FLEXIBLE ((struct perf_event_attr){})
#define PINNED ((struct perf_event_attr){ .pinned = 1 })

/* A pinned event that has lost its counter reads as the end of a file, and so as all zeros. */
static inline struct perf_reading perf_take(int fd)
{
	struct perf_reading reading = {};

	must(read(fd, &reading, sizeof(reading)) >= 0);
	return reading;
}

static inline bool shares_with_perf(void)
{
	return pmu_of(counted_cpu()).features & RAWPMC_PMU_BESIDE_PERF;
}

/* The switch reads 1 even when the watchdog has died, so ask the counters of an unmeasured CPU. */
static inline bool watchdog_counts_on(int cpu)
{
	struct rawpmc_pmu_info pmu = pmu_of(cpu);

	return watchdog_get() && (pmu.general_busy || pmu.fixed_busy);
}

static inline bool watchdog_counts(void)
{
	for (int tries = 0; tries < 100; tries++, usleep(10000))
		if (watchdog_counts_on(0) && watchdog_counts_on(counted_cpu()))
			return true;
	return false;
}

static inline void allow_watchdog_pause(bool allow)
{
	must(write_setting("/sys/module/rawpmc/parameters/pause_watchdog", allow ? "Y" : "N"));
}

#endif
