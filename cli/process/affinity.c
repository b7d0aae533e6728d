// SPDX-License-Identifier: GPL-2.0
/* Keeping rawpmc's own work out of what it counts. */
#include "process/process.h"

const struct cpuset *affinity_original(void)
{
	static struct cpuset original;

	if (!cpuset_count(&original))
		sched_getaffinity(0, sizeof(original.bits), original.bits);
	return &original;
}

/* Take @unwanted out of @choice, unless nothing would be left. */
static void narrow(struct cpuset *choice, const struct cpuset *unwanted)
{
	struct cpuset rest = *choice;

	cpuset_subtract(&rest, unwanted);
	if (cpuset_count(&rest))
		*choice = rest;
}

static void add_from_sysfs(struct cpuset *set, const char *name)
{
	struct cpuset more;

	cpuset_from_sysfs(&more, name);
	for_each_in_cpuset(cpu, &more)
		cpuset_add(set, cpu);
}

/*
 * Each kind of CPU is given up as a whole or not at all. Giving up as many as possible
 * would leave a single one, which a real-time task may never let go of.
 */
void affinity_avoid(const struct cpuset *counted)
{
	struct cpuset choice = *affinity_original(), spare = choice;
	struct cpuset reserved = {}, siblings = {};

	add_from_sysfs(&reserved, "isolated");
	add_from_sysfs(&reserved, "nohz_full");
	for_each_in_cpuset(cpu, counted) {
		g_autofree char *name = g_strdup_printf("cpu%d/topology/thread_siblings_list", cpu);

		add_from_sysfs(&siblings, name);
	}

	cpuset_subtract(&spare, counted);
	/* Started under taskset on the counted CPUs, as one would to pin CMD. */
	if (!cpuset_count(&spare)) {
		cpuset_from_sysfs(&spare, "online");
		cpuset_subtract(&spare, counted);
		cpuset_subtract(&spare, &reserved);
	}
	if (cpuset_count(&spare))
		choice = spare;
	narrow(&choice, &reserved);
	narrow(&choice, &siblings);
	cpuset_bind(&choice);
}

int affinity_bind(unsigned int cpu)
{
	struct cpuset one = {};

	cpuset_add(&one, cpu);
	return cpuset_bind(&one);
}
