// SPDX-License-Identifier: GPL-2.0
/*
 * Rotating between sets. Lengths and order are random, so that the slices
 * cannot lock on to a rhythm of the measured program.
 */
#include <linux/hash.h>
#include <linux/math64.h>

#include "measurement_state.h"
#include "trigger/trigger.h"

/* Uniform in [0, limit). */
static u64 draw(struct rawpmc_rotation *rotation, u64 limit)
{
	return mul_u64_u32_shr(limit, prandom_u32_state(&rotation->random), 32);
}

u64 rawpmc_rotation_jitter(struct rawpmc_cpu *cpu, u64 mean)
{
	return mean / 2 + draw(&cpu->triggers.rotation, mean);
}

/* A shuffle, one step at a time: every set gets one slice in each round. */
static unsigned int draw_set(struct rawpmc_rotation *rotation, unsigned int nr_sets)
{
	unsigned int position = rotation->position;
	unsigned int other = position + draw(rotation, nr_sets - position);

	swap(rotation->order[position], rotation->order[other]);
	rotation->position = (position + 1) % nr_sets;
	return rotation->order[position];
}

static void rotation_prepare(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_params *params = &cpu->measurement->params;
	struct rawpmc_rotation *rotation = &cpu->triggers.rotation;
	unsigned int i;

	/* The generator takes its seed nearly as it is, so near seeds are hashed first. */
	prandom_seed_state(&rotation->random,
			   (params->seed * GOLDEN_RATIO_64 + cpu->id + 1) * GOLDEN_RATIO_64);
	for (i = 0; i < params->nr_sets; i++)
		rotation->order[i] = i;
	cpu->record.set = draw_set(rotation, params->nr_sets);
}

/* From after the switch, so that even a slow one leaves the CPU time to work. */
static void begin_slice(struct rawpmc_cpu *cpu)
{
	u64 mean_ns = cpu->measurement->params.slice_ns;

	cpu->triggers.rotation.slice_end_ns =
		mean_ns ? rawpmc_now(cpu) + rawpmc_rotation_jitter(cpu, mean_ns) : U64_MAX;
}

/* Counters that do the same in both sets never stop, which keeps their events exact. */
void rawpmc_rotate(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_params *params = &cpu->measurement->params;
	unsigned int next = draw_set(&cpu->triggers.rotation, params->nr_sets);

	/* Writing the selects would hide a foreign write, and undo it. */
	rawpmc_cpu_check(cpu, rawpmc_now(cpu));
	if (cpu->loaded && rawpmc_counters_leave(&cpu->counters, cpu->record.set, next))
		rawpmc_cpu_lose(cpu);

	rawpmc_update_totals(cpu, rawpmc_now(cpu));
	rawpmc_publish(cpu, RAWPMC_RECORD_SLICE);

	cpu->record.set = next;
	if (cpu->loaded && rawpmc_counters_enter(&cpu->counters, next))
		rawpmc_cpu_lose(cpu);
	begin_slice(cpu);

	/* Where neither ticks nor overflow snapshots end the intervals, the slices do. */
	if (!params->interval_ns && !(params->period && params->slice_ns))
		rawpmc_threshold_check(cpu);
}

static void rotation_start(struct rawpmc_cpu *cpu, u64 now)
{
	begin_slice(cpu);
}

const struct rawpmc_trigger rawpmc_rotation_trigger = {
	.prepare = rotation_prepare,
	.start = rotation_start,
};
