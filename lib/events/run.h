/* SPDX-License-Identifier: MIT */
/* What a measurement counts: the columns that the user sees, and each CPU's events. */
#ifndef RAWPMC_EVENTS_RUN_H
#define RAWPMC_EVENTS_RUN_H

#include "common/common.h"

#define MAX_COLUMNS RAWPMC_MAX_COLUMNS

/* What the user asked to see; struct rawpmc_event's column is an index into @names. */
struct columns {
	unsigned int count;
	char names[MAX_COLUMNS][RAWPMC_NAME_SIZE];
	int anchor; /* the column that every pass counts, or -1 */
};

struct run_cpu {
	struct rawpmc_pmu_info pmu; /* has the CPU's number */
	struct rawpmc_event *events; /* params.nr_events of them */
	uint64_t trigger_select;
	uint8_t trigger_counter;
	/* As in struct rawpmc_cpu_config_ext. They are not recorded. */
	uint8_t trigger_extra, second_counter;
	uint64_t trigger_extra_value, second_select;
};

/* One measurement. */
struct run {
	unsigned int repeat;
	unsigned int pass;
	struct rawpmc_params params;
	uint64_t start_ns;
	pid_t pid; /* launched or attached, or 0 */
	unsigned int nr_cpus;
	struct run_cpu *cpus; /* in rising order */
	unsigned int nr_cgroups;
	struct rawpmc_cgroup *cgroups;
};

static inline bool is_on_counter(const struct rawpmc_event *event)
{
	return event->kind == RAWPMC_EVENT_GENERAL || event->kind == RAWPMC_EVENT_FIXED;
}

/* Bit n: event n is the uncore's. */
static inline uint64_t uncore_events(const struct run *run)
{
	uint64_t events = 0;

	for (unsigned int i = 0; i < run->params.nr_events; i++)
		events |= RAWPMC_EVENT_IS_UNCORE(run->cpus->events[i].kind) ? BIT64(i) : 0;
	return events;
}

/* Free the CPUs, their events and the cgroups. */
void run_free(struct run *run);

#endif /* RAWPMC_EVENTS_RUN_H */
