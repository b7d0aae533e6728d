// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "totals/overlap.h"

static unsigned int *slot_of(const struct uncore_totals *totals, unsigned int cpu,
			     unsigned int event)
{
	return &totals->slots[cpu * totals->nr_events + event];
}

int uncore_totals_init(struct uncore_totals *totals, const struct run *run)
{
	size_t room = (size_t)run->nr_cpus * run->params.nr_events + 1;

	*totals = (struct uncore_totals){ .events = uncore_events(run),
					  .slots = calloc(room, sizeof(*totals->slots)),
					  .values = calloc(room, sizeof(*totals->values)),
					  .nr_events = run->params.nr_events };
	if (!totals->slots || !totals->values)
		return out_of_memory();
	for_each_bit(event, totals->events) {
		for (unsigned int cpu = 0; cpu < run->nr_cpus; cpu++) {
			unsigned int first = 0;

			while (run->cpus[first].events[event].leader !=
			       run->cpus[cpu].events[event].leader)
				first++;
			*slot_of(totals, cpu, event) =
				first < cpu ? *slot_of(totals, first, event) : totals->nr_slots++;
		}
	}
	return 0;
}

void uncore_totals_free(struct uncore_totals *totals)
{
	free(totals->slots);
	free(totals->values);
	*totals = (struct uncore_totals){};
}

void uncore_totals_follow(struct uncore_totals *totals, unsigned int cpu,
			  const struct rawpmc_record *record)
{
	totals->time_ns = MAX(totals->time_ns, record->time_ns);
	for_each_bit(event, totals->events) {
		uint64_t *value = &totals->values[*slot_of(totals, cpu, event)];

		*value = MAX(*value, rawpmc_record_values(record)[event]);
	}
}

bool uncore_totals_get(const struct uncore_totals *totals, unsigned int cpu, unsigned int other,
		       __u64 *values)
{
	bool same = true;

	for_each_bit(event, totals->events) {
		values[event] = totals->values[*slot_of(totals, cpu, event)];
		same &= *slot_of(totals, cpu, event) == *slot_of(totals, other, event);
	}
	return same;
}

static void enter(struct overlap *overlap, uint64_t value)
{
	if (!overlap->depth++)
		overlap->since = value;
}

void overlap_enter(struct overlap *overlaps, const struct uncore_totals *totals, unsigned int cpu)
{
	for_each_bit(event, totals->events)
		enter(&overlaps[*slot_of(totals, cpu, event)],
		      totals->values[*slot_of(totals, cpu, event)]);
	enter(&overlaps[totals->nr_slots], totals->time_ns);
}

static uint64_t advance(struct overlap *overlap, uint64_t value)
{
	uint64_t count = value - overlap->since;

	overlap->since = value;
	return count;
}

uint64_t overlap_leave(struct overlap *overlaps, const struct uncore_totals *totals,
		       unsigned int cpu, __u64 *counts)
{
	overlap_drop(overlaps, totals, cpu);
	for_each_bit(event, totals->events)
		counts[event] = advance(&overlaps[*slot_of(totals, cpu, event)],
					totals->values[*slot_of(totals, cpu, event)]);
	return advance(&overlaps[totals->nr_slots], totals->time_ns);
}

void overlap_drop(struct overlap *overlaps, const struct uncore_totals *totals, unsigned int cpu)
{
	for_each_bit(event, totals->events)
		overlaps[*slot_of(totals, cpu, event)].depth--;
	overlaps[totals->nr_slots].depth--;
}
