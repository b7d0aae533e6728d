// SPDX-License-Identifier: GPL-2.0
/* The parts of a snapshot that most measurements do without. */
#include "measurement_state.h"
#include "sample/sample.h"
#include "snapshot/snapshot.h"

/*
 * The fastest that any event is taken to count, as a power of two for each
 * nanosecond. Occupancy events add dozens each cycle; the cores with narrow
 * counters are slower and narrower themselves.
 */
#define RATE_SHIFT_WIDE 9
#define RATE_SHIFT_NARROW 7
#define WIDE_BITS 48
#define CLOCK_SLACK_NS (100 * NSEC_PER_USEC)

static unsigned int counter_width(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_pmu_info *info = &cpu->counters.pmu.info;

	return min_not_zero(info->general_width, info->fixed_width);
}

void rawpmc_snapshot_prepare(struct rawpmc_cpu *cpu)
{
	struct rawpmc_cpu_snapshot *snapshot = &cpu->snapshot;

	rawpmc_ring_init_writer(cpu->ring, &snapshot->writer);
	snapshot->rate_shift =
		counter_width(cpu) >= WIDE_BITS ? RATE_SHIFT_WIDE : RATE_SHIFT_NARROW;
	snapshot->sure_delta = (u64)(CLOCK_SLACK_NS + hrtimer_resolution) << snapshot->rate_shift;
	snapshot->has_sources = cpu->measurement->probes.count;
}

/* Reading within half the range leaves the other half to tell a foreign write by. */
u64 rawpmc_snapshot_wrap_ns(const struct rawpmc_cpu *cpu)
{
	return min(BIT_ULL(counter_width(cpu) - 1 - cpu->snapshot.rate_shift),
		   rawpmc_sources_wrap_ns(cpu));
}

void rawpmc_snapshot_set_consumed(struct rawpmc_cpu *cpu, u32 consumed)
{
	WRITE_ONCE(cpu->snapshot.writer.consumed, consumed);
	WRITE_ONCE(cpu->snapshot.writer.nr_slots, cpu->measurement->params.nr_slots);
}

void rawpmc_snapshot_look_for_gaps(struct rawpmc_cpu *cpu)
{
	cpu->snapshot.has_sources = true;
	rawpmc_snapshot_forbid_fast(cpu);
}

void rawpmc_snapshot_allow_fast(struct rawpmc_cpu *cpu, u64 now)
{
	if (cpu->running && !cpu->snapshot.has_sources &&
	    !(cpu->counters.pmu.info.features & RAWPMC_PMU_ENCLAVE))
		rawpmc_clock_sync(&cpu->snapshot.clock, now);
}

void rawpmc_snapshot_run_deferred(struct rawpmc_cpu *cpu)
{
	do {
		rawpmc_snapshot_enter(cpu);
		WRITE_ONCE(cpu->snapshot.deferred, false);
		if (cpu->running && cpu->loaded)
			cpu->trigger->run_deferred(cpu);
		barrier();
		WRITE_ONCE(cpu->snapshot.busy, false);
	} while (READ_ONCE(cpu->snapshot.deferred));
}

void rawpmc_suspect_since(struct rawpmc_cpu *cpu, u64 since_ns)
{
	struct rawpmc_ring_header *header = cpu->ring->header;

	if (!header->suspect_since_ns || since_ns < header->suspect_since_ns)
		header->suspect_since_ns = since_ns;
}

void rawpmc_flag_foreign(struct rawpmc_cpu *cpu, u64 since_ns)
{
	rawpmc_suspect_since(cpu, since_ns);
	cpu->record.tally.foreign++;
}

void rawpmc_flag_lost_overflow(struct rawpmc_cpu *cpu)
{
	cpu->record.tally.late++;
	rawpmc_losses_flag(cpu->ring->losses, RAWPMC_STATUS_LOST_OVERFLOW);
}

/*
 * Someone else has written a control register. Fighting back would ruin their
 * counts too, so give up the hardware and go on publishing flagged records.
 */
void rawpmc_cpu_lose(struct rawpmc_cpu *cpu)
{
	cpu->lost = true;
	cpu->loaded = false;
	cpu->reading = false;
	rawpmc_snapshot_look_for_gaps(cpu);
	rawpmc_enclave_unwatch(cpu);
	rawpmc_flag_foreign(cpu, cpu->snapshot.checked_ns);
	rawpmc_trigger_disarm(cpu);
	rawpmc_counters_release(&cpu->counters);
}

static void check_counters(struct rawpmc_cpu *cpu)
{
	if (cpu->loaded && !rawpmc_counters_intact(&cpu->counters))
		rawpmc_cpu_lose(cpu);
	rawpmc_enclave_forget(cpu);
}

void rawpmc_cpu_check(struct rawpmc_cpu *cpu, u64 now)
{
	check_counters(cpu);
	if (cpu->measurement->probes.unsplit && cpu->running && !rawpmc_sources_intact(cpu))
		rawpmc_flag_foreign(cpu, cpu->snapshot.checked_ns);
	cpu->snapshot.checked_ns = now;
}

/* The uncore's registers are too slow to read here. */
void rawpmc_cpu_check_at_switch(struct rawpmc_cpu *cpu)
{
	check_counters(cpu);
	if (!cpu->measurement->probes.unsplit)
		cpu->snapshot.checked_ns = cpu->record.time_ns;
}

/*
 * Add a counter that wrapped or grew a lot, and those after it. More than the time allows
 * means that someone overwrote it. The clock is read afresh, as an SMI or the
 * hypervisor may have come between the caller's reading of it and of the counter.
 */
void rawpmc_update_doubtful(struct rawpmc_cpu *cpu, struct rawpmc_counter *counter)
{
	const struct rawpmc_cpu_snapshot *snapshot = &cpu->snapshot;

	for (; counter; counter = counter->next_live) {
		u64 count = rawpmc_rdpmc(counter->rdpmc);
		u64 delta = (count - counter->last) & counter->mask;
		u64 limit = snapshot->sure_delta;

		counter->last = count;
		if (delta > limit)
			limit += (rawpmc_now(cpu) - cpu->record.time_ns) << snapshot->rate_shift;
		if (delta <= limit)
			*counter->total += delta;
		else
			rawpmc_flag_foreign(cpu, cpu->record.time_ns);
	}
}

/* Also called while not counting, to pass over what happened meanwhile. */
void rawpmc_update_sources(struct rawpmc_cpu *cpu, u64 now, enum rawpmc_update why)
{
	if (cpu->lost)
		cpu->record.tally.foreign++;
	else if ((cpu->stall.ongoing && cpu->counting) ||
		 (atomic_read(&cpu->ring->losses->flags) & RAWPMC_STATUS_CPU_MISSED))
		cpu->record.tally.gap++;
	if (cpu->measurement->probes.count)
		cpu->record.tally.gap += rawpmc_sources_update(cpu, now, why);
}

void rawpmc_publish(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	rawpmc_publish_pending(cpu);
	rawpmc_publish_begin(cpu, type);
	rawpmc_publish_commit(cpu);
}

/* For a timer or overflow snapshot, which the caller commits. See rawpmc_sample_add(). */
struct rawpmc_record *rawpmc_publish_begin_sample(struct rawpmc_cpu *cpu,
						  enum rawpmc_record_type type, unsigned long ip,
						  struct pt_regs *regs)
{
	struct rawpmc_record *record;

	rawpmc_publish_pending(cpu);
	record = rawpmc_publish_begin(cpu, type);
	if (cpu->measurement->params.flags & RAWPMC_CONFIG_IP)
		rawpmc_sample_add(cpu, record, ip, regs);
	return record;
}
