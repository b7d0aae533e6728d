/* SPDX-License-Identifier: MIT */
/* Sets of CPUs, and the lists that name them. */
#ifndef RAWPMC_CPUSET_H
#define RAWPMC_CPUSET_H

#include <sched.h>

#include "base/base.h"

#define MAX_CPUS 8192
#define BAD_CPU_LIST "bad CPU list '%s': %s; write it like 2, 0-3,8 or all"

struct cpuset {
	cpu_set_t bits[MAX_CPUS / CPU_SETSIZE];
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_in_cpuset(cpu, set) \
	for (int cpu = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

bool cpuset_text_is_all(const char *text);
/* "0-3,8"; "all" gives @all. Returns NULL, or the problem to go after @text in BAD_CPU_LIST. */
const char *cpuset_parse(struct cpuset *set, const char *text, const struct cpuset *all);
/* A list in a file under /sys/devices/system/cpu, such as "online"; empty if there is none. */
void cpuset_from_sysfs(struct cpuset *set, const char *name);
void cpuset_add(struct cpuset *set, unsigned int cpu);
bool cpuset_has(const struct cpuset *set, unsigned int cpu);
void cpuset_subtract(struct cpuset *set, const struct cpuset *other);
unsigned int cpuset_count(const struct cpuset *set);
/* The first CPU from @cpu on, or -1. */
int cpuset_next(const struct cpuset *set, int cpu);
/* Bind the calling thread. */
int cpuset_bind(const struct cpuset *set);

#endif /* RAWPMC_CPUSET_H */
