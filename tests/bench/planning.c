// SPDX-License-Identifier: GPL-2.0
/*
 * planning TABLES MODEL events|metrics|topdown [NAMES]: print the microseconds of CPU time that it
 * takes to read a model's tables and plan such a run. Each figure needs a process of its own.
 */
#include <string.h>

#include "events/core.h"
#include "metrics/select.h"

static uint64_t cpu_time_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (now.tv_sec * NS_PER_SEC + now.tv_nsec) / NS_PER_US;
}

static int measure(const struct cores *cores, const struct plan_request *request)
{
	struct rawpmc_pmu_info pmus[MAX_CORE_KINDS];
	static struct metrics metrics;
	struct plan plan;
	uint64_t start;
	int err;

	for (unsigned int i = 0; i < cores->count; i++) {
		pmus[i] = cores->kinds[i].pmu;
		pmus[i].cpu = i;
	}
	start = cpu_time_us();
	err = metrics_plan(&plan, &metrics, request, pmus, cores->count);
	if (!err)
		printf("%llu\n", (unsigned long long)(cpu_time_us() - start));
	plan_free(&plan);
	return err;
}

int main(int argc, char **argv)
{
	struct plan_request request = { .mode = PLAN_PASSES };
	static struct cores cores;

	if (argc < 4)
		return 2;
	request.tables = argv[1];
	if (!strcmp(argv[3], "events"))
		request.events = argv[4];
	else if (!strcmp(argv[3], "metrics"))
		request.metrics = argv[4];
	else
		request.topdown = TOPDOWN_ANY_LEVEL;
	if (!cores_identify(&cores, argv[2]) && !measure(&cores, &request))
		return 0;
	fprintf(stderr, "planning: %s\n", rawpmc_last_error());
	return 1;
}
