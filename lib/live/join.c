// SPDX-License-Identifier: MIT
/* Finding a measurement's rings, and learning from them what it counts. */
#include <stdlib.h>
#include <string.h>

#include "live/live.h"

static int explain_join_error(int err, int cpu)
{
	struct rawpmc *pmc;
	int open_err = rawpmc_open(&pmc);

	rawpmc_close(pmc);
	if (open_err)
		return explain_open_error(open_err);
	if (err == -ENOENT && cpu < 0)
		return failure(err, "no measurement is running; start one that has intervals");
	if (err == -ENOENT)
		return failure(
			err, "nothing is measuring CPU %d; start a measurement that has intervals",
			cpu);
	if (err == -ENOTUNIQ)
		return bad_input(
			"several measurements share CPU %d; choose with %s, the PID of the rawpmc that runs it",
			cpu, SETTING(owner));
	if (err == -EDQUOT)
		return explain_refusal(RAWPMC_REFUSED_MEMORY_LIMIT, cpu, NULL);
	if (err == -EPERM)
		return failure(
			err,
			"that measurement shows another user's processes, ones that you may not debug, or the kernel");
	return failure(err, "cannot read the ring of CPU %d: %s", cpu, strerror(-err));
}

/* With no CPUs in the request, it takes all that are measured, and puts them there. */
int live_open_rings(struct live *live)
{
	struct cpuset *chosen = &live->request.cpus, cpus = *chosen;
	struct merge *merge = &live->merge;
	bool searching = !cpuset_count(chosen);

	if (searching)
		cpuset_from_sysfs(&cpus, "present");
	if (merge_init(merge, cpuset_count(&cpus)))
		return -ENOMEM;
	for_each_in_cpuset(cpu, &cpus) {
		int err = rawpmc_reader_open_one(&merge->rings[merge->count].reader, cpu, live->id,
						 (pid_t)live->request.owner);

		if (err == -ENOENT && searching)
			continue;
		if (err)
			return explain_join_error(err, cpu);
		cpuset_add(chosen, cpu);
		if (merge_header(merge, merge->count++)->id == merge_header(merge, 0)->id)
			continue;
		if (searching)
			return bad_input(
				"several measurements are running, on CPUs %d and %d for a start; choose with %s",
				cpuset_next(chosen, 0), cpu, SETTING(cpus));
		return bad_input(
			"CPUs %d and %d belong to different measurements; name those of one",
			cpuset_next(chosen, 0), cpu);
	}
	return merge->count ? 0 : explain_join_error(-ENOENT, -1);
}

/*
 * The columns are renumbered: a pass has only some of its owner's, and a program
 * that uses the library may have left them all 0 and unnamed.
 */
static uint16_t column_for(struct columns *columns, const struct rawpmc_event *event)
{
	char name[RAWPMC_NAME_SIZE];
	unsigned int column;

	if (event->column == RAWPMC_NO_COLUMN)
		return RAWPMC_NO_COLUMN;
	if (event->name[0])
		snprintf(name, sizeof(name), "%s", event->name);
	else
		snprintf(name, sizeof(name), "event%u", columns->count);

	for (column = 0; column < columns->count; column++)
		if (!strcmp(columns->names[column], name))
			return column;
	memcpy(columns->names[columns->count], name, sizeof(name));
	return columns->count++;
}

int live_describe(struct live *live)
{
	const struct merge *merge = &live->merge;
	struct run *run = calloc(1, sizeof(*run));
	struct plan *plan = &live->plan;

	if (!run)
		return out_of_memory();
	*plan = (struct plan){ .columns.anchor = -1, .nr_passes = 1, .runs = run };
	run->params = merge_header(merge, 0)->params;
	run->nr_cpus = merge->count;
	run->cpus = calloc(merge->count, sizeof(*run->cpus));
	for (unsigned int i = 0; run->cpus && i < merge->count; i++) {
		size_t size = run->params.nr_events * sizeof(struct rawpmc_event);
		struct run_cpu *cpu = &run->cpus[i];

		cpu->pmu = merge_header(merge, i)->pmu;
		cpu->trigger_select = merge_header(merge, i)->trigger_select;
		cpu->events = malloc(size);
		if (!cpu->events)
			return out_of_memory();
		memcpy(cpu->events, rawpmc_reader_events(merge->rings[i].reader), size);
		for (size_t event = 0; event < run->params.nr_events; event++)
			cpu->events[event].column =
				i ? run->cpus[0].events[event].column :
				    column_for(&plan->columns, &cpu->events[event]);
	}
	live->run = *run;
	live->joined = true;
	merge_seek_newest(&live->merge);
	return run->cpus ? live_learn_cgroups(live) : out_of_memory();
}

int live_join(struct live **result, const struct live_request *request)
{
	int err = live_new(result, request) ?: live_open_rings(*result);

	return err ?: live_describe(*result);
}

int live_derive_metrics(struct live *live)
{
	if (!asks_for_metrics(&live->request.plan))
		return 0;
	return metrics_for_recording(&live->metrics, &live->request.plan, &live->plan.columns,
				     &live->run, &live->notes);
}
