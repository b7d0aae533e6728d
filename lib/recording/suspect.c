// SPDX-License-Identifier: GPL-2.0
#include "recording/suspect.h"
#include "util/collect.h"

static struct suspect_run *latest_run(struct sink *sink)
{
	struct suspects *suspects = outer(sink, struct suspects);

	return &suspects->runs[suspects->nr_runs - 1];
}

static int suspects_begin(struct sink *sink, const struct experiment *experiment)
{
	return STATUS_OK;
}

static int suspects_begin_run(struct sink *sink, const struct run *run)
{
	struct suspects *suspects = outer(sink, struct suspects);

	suspects->runs = grow(suspects->runs, suspects->nr_runs, sizeof(*suspects->runs));
	suspects->runs[suspects->nr_runs++] = (struct suspect_run){
		.nr_cpus = run->nr_cpus,
		.cpus = xcalloc(run->nr_cpus, sizeof(struct suspect_cpu)),
	};
	return STATUS_OK;
}

static int suspects_record(struct sink *sink, unsigned int index,
			   const struct rawpmc_record *record)
{
	struct suspect_cpu *cpu = &latest_run(sink)->cpus[index];

	if (cpu->seen && record->tally.foreign != cpu->tally.foreign)
		cpu->foreign_ns = record->time_ns;
	if (cpu->seen && record->tally.gap != cpu->tally.gap)
		cpu->gap_ns = record->time_ns;
	cpu->seen = true;
	cpu->tally = record->tally;
	return STATUS_OK;
}

static int suspects_end_run(struct sink *sink, const struct outcome *outcome)
{
	struct suspect_run *run = latest_run(sink);

	run->since_ns = outcome->suspect_since_ns;
	run->stalled = outcome->status.flags & RAWPMC_STATUS_STALLED;
	return STATUS_OK;
}

static int suspects_finish(struct sink *sink)
{
	return STATUS_OK;
}

void suspects_init(struct suspects *suspects)
{
	*suspects = (struct suspects){
		.sink = { suspects_begin, suspects_begin_run, suspects_record, NULL,
			  suspects_end_run, suspects_finish },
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
