/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The snapshot path: add what the counters gained to the totals, and publish them. It runs
 * in NMIs and under the scheduler's lock, so it never waits, allocates or wakes.
 */
#ifndef RAWPMC_SNAPSHOT_H
#define RAWPMC_SNAPSHOT_H

#include <linux/timekeeping.h>

#include "cpu.h"
#include "sample/enclave.h"

void rawpmc_update_sources(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_update_doubtful(struct rawpmc_cpu *cpu, struct rawpmc_counter *counter, u64 delta);
void rawpmc_suspect_since(struct rawpmc_cpu *cpu, u64 since_ns);
void rawpmc_flag_foreign(struct rawpmc_cpu *cpu, u64 since_ns);
void rawpmc_flag_lost_overflow(struct rawpmc_cpu *cpu);
void rawpmc_publish(struct rawpmc_cpu *cpu, enum rawpmc_record_type type);
void rawpmc_publish_sample(struct rawpmc_cpu *cpu, enum rawpmc_record_type type, unsigned long ip,
			   struct pt_regs *regs);

/* The NMI-safe clock can step back a little while the kernel adjusts it. */
static __always_inline u64 rawpmc_now(const struct rawpmc_cpu *cpu)
{
	u64 now = ktime_get_mono_fast_ns();

	return max(now, cpu->record.time_ns);
}

/* Returns the first counter that grew by over @limit, with that in @excess, or NULL. */
static __always_inline struct rawpmc_counter *rawpmc_read_counters(struct rawpmc_counter *counter,
								   u64 limit, u64 *excess)
{
	for (; counter; counter = counter->next_live) {
		u64 count = rawpmc_rdpmc(counter->rdpmc);
		u64 delta = (count - counter->last) & counter->mask;

		counter->last = count;
		if (unlikely(delta > limit)) {
			*excess = delta;
			break;
		}
		*counter->total += delta;
	}
	return counter;
}

static __always_inline void rawpmc_update_totals(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_counter *doubtful;
	u64 excess;

	if (likely(cpu->reading)) {
		doubtful = rawpmc_read_counters(cpu->counters.live, cpu->sure_delta, &excess);
		if (unlikely(doubtful))
			rawpmc_update_doubtful(cpu, doubtful, excess);
	}
	if (unlikely(cpu->enclave_status))
		rawpmc_enclave_update(cpu);
	if (unlikely(cpu->has_sources))
		rawpmc_update_sources(cpu, now);
	cpu->record.time_ns = now;
}

/* Fill the next slot with the totals. The caller may add to it, and then commits. */
static __always_inline struct rawpmc_record *rawpmc_publish_begin(struct rawpmc_cpu *cpu,
								  enum rawpmc_record_type type)
{
	struct rawpmc_record *record = rawpmc_writer_begin(&cpu->writer);
	unsigned long i = cpu->nr_events;
	u64 *values = (u64 *)(record + 1);

	*record = cpu->record;
	record->type = type;
	do {
		values[i - 1] = cpu->totals[i - 1];
		/* Keeps this short loop from becoming a call of memcpy(), or growing more counters. */
		OPTIMIZER_HIDE_VAR(i);
	} while (--i);
	return record;
}

static __always_inline void *rawpmc_publish_append(struct rawpmc_record *record, size_t size)
{
	void *end = (void *)record + record->size;

	record->size += size;
	return end;
}

static __always_inline void rawpmc_publish_commit(struct rawpmc_cpu *cpu)
{
	rawpmc_writer_commit(&cpu->writer, ++cpu->record.seq);
}

#endif /* RAWPMC_SNAPSHOT_H */
