// SPDX-License-Identifier: GPL-2.0
/* From a thread's table of regions to the ring: the sums of the calls that are not in the timeline. */
#include "measurement_state.h"
#include "snapshot/name.h"
#include "snapshot/snapshot.h"
#include "task/calls.h"

static unsigned int nr_regions(const struct rawpmc_regions *regions)
{
	return min_t(u32, READ_ONCE(regions->table->nr_regions), RAWPMC_MAX_REGIONS);
}

static bool is_pending(const struct rawpmc_regions *regions, unsigned int index)
{
	const struct rawpmc_region_state *state = &regions->states[index];
	const struct rawpmc_region *region = rawpmc_region_at(regions, index);

	return READ_ONCE(region->calls) != state->calls ||
	       READ_ONCE(region->begins) != state->begins;
}

unsigned int rawpmc_calls_pending(struct rawpmc_regions *regions)
{
	unsigned int i, count = 0;

	for (i = nr_regions(regions); i--;)
		count += is_pending(regions, i);
	return count;
}

/* A thread that was interrupted in a mark may have stored a bound of the next batch already. */
static void take_counts(struct rawpmc_regions *regions, unsigned int index, u32 calls,
			bool keep_bounds, struct rawpmc_calls_count *count)
{
	struct rawpmc_region_sum *sum = (void *)(rawpmc_region_at(regions, index) + 1);
	u64 *published = &regions->totals[index * regions->nr_values];
	unsigned int i;

	for (i = 0; i < regions->nr_values; i++, sum++, count++) {
		count->total = sum->total[calls % 2] - published[i];
		count->min = sum->min;
		count->max = sum->max;
		published[i] += count->total;
		if (!keep_bounds) {
			sum->min = U64_MAX;
			sum->max = 0;
		}
	}
	count--;
	count->total = rawpmc_regions_ns(regions, count->total);
	count->min = rawpmc_regions_ns(regions, count->min);
	count->max = rawpmc_regions_ns(regions, count->max);
}

static void account_records(struct rawpmc_cpu *cpu, unsigned int count)
{
	rawpmc_ratelimit(&cpu->task.calls_ratelimit_ns, cpu->record.time_ns,
			 count * RAWPMC_MARK_COST_NS, 2 * RAWPMC_MARK_BURST_NS);
}

/* Returns whether there was anything to publish. */
static bool publish_region(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions,
			   unsigned int index, bool keep_bounds)
{
	struct rawpmc_region_state *state = &regions->states[index];
	struct rawpmc_region *region = rawpmc_region_at(regions, index);
	struct rawpmc_record *record;
	struct rawpmc_calls *part;
	unsigned int nr_records;
	u32 calls;

	if (!is_pending(regions, index))
		return false;
	nr_records = 1 + rawpmc_name_publish(cpu, state->long_name);
	/* Pairs with the thread's store-release, after it has written the totals. */
	calls = smp_load_acquire(&region->calls);
	record = rawpmc_publish_begin(cpu, RAWPMC_RECORD_CALLS);
	part = rawpmc_record_add_part(record, RAWPMC_PART_CALLS,
				      RAWPMC_CALLS_SIZE(regions->nr_values - 1));
	*part = (struct rawpmc_calls){
		.pid = regions->pid,
		.tid = regions->tid,
		.begins = READ_ONCE(region->begins) - state->begins,
		.calls = calls - state->calls,
		.since_ns = state->sample_ns,
	};
	memcpy(part->name, region->name, sizeof(part->name) - 1);
	take_counts(regions, index, calls, keep_bounds, (void *)(part + 1));
	state->begins += part->begins;
	state->calls = calls;
	rawpmc_publish_commit(cpu);

	account_records(cpu, nr_records);
	return true;
}

static unsigned int publish_regions(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions,
				    bool keep_bounds)
{
	unsigned int i, count = nr_regions(regions), published = 0;

	for (i = 0; i < count; i++)
		published += publish_region(cpu, regions, i, keep_bounds);
	return published;
}

void rawpmc_calls_check_losses(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions)
{
	if (unlikely(regions->table->lost_marks) && !rawpmc_losses_ended(cpu->ring->losses))
		rawpmc_losses_flag(cpu->ring->losses, RAWPMC_STATUS_MARKS_LOST);
}

/* Whatever the rate. The thread may be anywhere in its code. Returns the number of regions. */
unsigned int rawpmc_calls_publish(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions)
{
	rawpmc_calls_check_losses(cpu, regions);
	return publish_regions(cpu, regions, READ_ONCE(regions->table->busy));
}

static bool is_within_rate(const struct rawpmc_cpu *cpu)
{
	return cpu->task.calls_ratelimit_ns <= cpu->record.time_ns + RAWPMC_MARK_BURST_NS;
}

bool rawpmc_calls_have_room(const struct rawpmc_cpu *cpu, enum rawpmc_watermark watermark)
{
	return is_within_rate(cpu) && !rawpmc_snapshot_is_ahead(cpu, watermark);
}

/* A recording can be cut at a mark, so the calls before it go first. */
void rawpmc_calls_before_mark(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions)
{
	if (rawpmc_calls_have_room(cpu, RAWPMC_RING_MOST))
		rawpmc_calls_publish(cpu, regions);
}

/* The same before a call of that region goes in the timeline. A hot one leaves the others be. */
void rawpmc_calls_before_call(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions,
			      unsigned int index)
{
	const struct rawpmc_region_state *state = &regions->states[index];

	if (state->hot)
		publish_region(cpu, regions, index, false);
	else
		publish_regions(cpu, regions, false);
	/* For the records of its beginning and end. */
	account_records(cpu, 2 * (1 + rawpmc_name_records(state->long_name)));
}

/* Whether the rate allows the thread's sums to be published at this context switch. */
bool rawpmc_calls_ratelimit_switch(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions)
{
	return is_within_rate(cpu) && rawpmc_ratelimit(&regions->ratelimit_ns, cpu->record.time_ns,
						       RAWPMC_CALL_COST_NS, RAWPMC_CALL_BURST_NS);
}
