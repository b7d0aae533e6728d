// SPDX-License-Identifier: MIT
/* The "#name" constants of perf's expressions. */
#include <cpuid.h>
#include <string.h>
#include <unistd.h>

#include "base/cpuset.h"
#include "metrics/expand.h"

static double count_listed(const char *name)
{
	struct cpuset cpus;

	cpuset_from_sysfs(&cpus, name);
	return cpuset_count(&cpus);
}

/* How many different sets of CPUs the topology file @name shows. */
static double count_parts(const char *name)
{
	struct cpuset left, siblings;
	unsigned int count = 0;
	char path[64];

	cpuset_from_sysfs(&left, "online");
	for_each_in_cpuset(cpu, &left) {
		snprintf(path, sizeof(path), "cpu%d/topology/%s", cpu, name);
		cpuset_from_sysfs(&siblings, path);
		cpuset_subtract(&left, &siblings);
		count++;
	}
	return count;
}

static double has_table(const char *path)
{
	return !access(path, F_OK);
}

static double tsc_frequency(const char *unused)
{
	unsigned int eax, ebx, ecx, edx;

	/* The crystal's frequency times a ratio; failing that, the base frequency in MHz. */
	if (__get_cpuid(0x15, &eax, &ebx, &ecx, &edx) && eax && ebx && ecx)
		return (double)ecx * ebx / eax;
	if (__get_cpuid(0x16, &eax, &ebx, &ecx, &edx) && eax & 0xffff)
		return (eax & 0xffff) * 1e6;
	return -1;
}

static const struct {
	const char *name;
	double (*read)(const char *argument); /* negative if the machine does not tell */
	const char *argument;
} of_machine[] = {
	{ "num_cpus", count_listed, "present" },
	{ "num_cpus_online", count_listed, "online" },
	{ "num_cores", count_parts, "core_cpus_list" },
	{ "num_dies", count_parts, "die_cpus_list" },
	{ "num_packages", count_parts, "package_cpus_list" },
	{ "has_pmem", has_table, "/sys/firmware/acpi/tables/NFIT" },
	{ "system_tsc_freq", tsc_frequency, NULL },
};

int constant_value(const struct core *core, bool recorded, const char *name, double *value)
{
	bool smt = core->pmu.features & RAWPMC_PMU_SMT;

	/* A row is one thread's, so the formulas for whole cores hold only without a sibling. */
	if (same_name(name, "smt_on") || same_name(name, "core_wide")) {
		*value = same_name(name, "smt_on") == smt;
		return 0;
	}
	/* Persistent memory is rare, and a server's top-down formulas all ask for it. */
	if (recorded && same_name(name, "has_pmem")) {
		*value = 0;
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(of_machine); i++) {
		if (!same_name(name, of_machine[i].name))
			continue;
		*value = recorded ? -1 : of_machine[i].read(of_machine[i].argument);
		if (*value >= 0)
			return 0;
		return failure(-EUNAVAILABLE, "%s does not tell #%s; write the number instead",
			       recorded ? "a recording" : "this CPU", name);
	}
	return failure(
		-EUNAVAILABLE,
		"unknown constant '#%s'; there are #smt_on, #core_wide, #num_cpus, #num_cpus_online, #num_cores, #num_dies, #num_packages, #has_pmem and #system_tsc_freq",
		name);
}
