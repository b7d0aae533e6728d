// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "recording/suspect.h"

static struct suspect_run *latest_run(struct consumer *consumer)
{
	struct suspects *suspects = outer(consumer, struct suspects);

	return &suspects->runs[suspects->nr_runs - 1];
}

static int suspects_begin_run(struct consumer *consumer, const struct run *run)
{
	struct suspects *suspects = outer(consumer, struct suspects);
	struct suspect_cpu *cpus = calloc(run->nr_cpus, sizeof(*cpus));

	if (!cpus || make_room(&suspects->runs, suspects->nr_runs, sizeof(*suspects->runs))) {
		free(cpus);
		return out_of_memory();
	}
	suspects->runs[suspects->nr_runs++] =
		(struct suspect_run){ .nr_cpus = run->nr_cpus, .cpus = cpus };
	return 0;
}

static int suspects_record(struct consumer *consumer, unsigned int index,
			   const struct rawpmc_record *record)
{
	struct suspect_cpu *cpu = &latest_run(consumer)->cpus[index];

	if (cpu->seen && record->tally.foreign != cpu->tally.foreign)
		cpu->foreign_ns = record->time_ns;
	if (cpu->seen && record->tally.gap != cpu->tally.gap)
		cpu->gap_ns = record->time_ns;
	cpu->seen = true;
	cpu->tally = record->tally;
	return 0;
}

static int suspects_end_run(struct consumer *consumer, const struct outcome *outcome)
{
	struct suspect_run *run = latest_run(consumer);

	run->since_ns = outcome->suspect_since_ns;
	run->stalled = outcome->status.flags & RAWPMC_STATUS_STALLED;
	return 0;
}

void suspects_init(struct suspects *suspects)
{
	*suspects = (struct suspects){
		.consumer = { suspects_begin_run, suspects_record, suspects_end_run, NULL },
	};
}

void suspects_free(struct suspects *suspects)
{
	for (size_t i = 0; i < suspects->nr_runs; i++)
		free(suspects->runs[i].cpus);
	free(suspects->runs);
}

/* Only the start of the first disturbance is known, so all up to the last one is suspect. */
void flag_if_suspect(const struct suspect_run *run, unsigned int index,
		     struct rawpmc_record *record)
{
	if (index >= run->nr_cpus || record->time_ns <= run->since_ns)
		return;
	record->tally.foreign += record->time_ns < run->cpus[index].foreign_ns;
	record->tally.gap += run->stalled && record->time_ns < run->cpus[index].gap_ns;
}
