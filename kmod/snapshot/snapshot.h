/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The snapshot path: add what the counters gained to the totals, and publish them. It runs
 * in NMIs and under the scheduler's lock, so it never waits, allocates or wakes.
 */
#ifndef RAWPMC_SNAPSHOT_SNAPSHOT_H
#define RAWPMC_SNAPSHOT_SNAPSHOT_H

#include <linux/timekeeping.h>

#include "cpu_state.h"
#include "snapshot/stall.h"
#include "source/enclave.h"
#include "source/source.h"

/*
 * A reason to take snapshots. Only @prepare is required. A trigger takes its snapshots by
 * itself, with the inline functions below, so none of these is called for each snapshot.
 */
struct rawpmc_trigger {
	/* When the module is loaded and unloaded. */
	int (*init)(void);
	void (*exit)(void);
	/* For each CPU of every measurement, whether that asks for the trigger or not. */
	void (*prepare)(struct rawpmc_cpu *cpu);
	/* On the CPU, in the snapshot section, before its first record and after each pause. */
	void (*start)(struct rawpmc_cpu *cpu, u64 now);
	/* On the CPU, with interrupts off, once it has paused or stopped. Also if it never began. */
	void (*stop)(struct rawpmc_cpu *cpu);

	/*
	 * Hardware that interrupts has to follow the counters. Its @prepare makes it
	 * cpu->trigger, and it has all of the rest. They run on the CPU, in the snapshot
	 * section. An error means that someone else has the registers.
	 */

	/* Once the counters are loaded. */
	int (*arm)(struct rawpmc_cpu *cpu);
	/* Also if it is not armed, in an NMI, and in a panic. */
	void (*disarm)(struct rawpmc_cpu *cpu);
	/* Disarm it, so that arming goes on where it was. */
	void (*suspend)(struct rawpmc_cpu *cpu);
	/* Follow a change of cpu->counting, while it stays armed. */
	int (*gate)(struct rawpmc_cpu *cpu);
	/* Look for an interrupt that did not come, on fresh totals. Returns when to look again. */
	u64 (*poll)(struct rawpmc_cpu *cpu, u64 now);
	/* The same for the last time, before the CPU halts. */
	void (*drain)(struct rawpmc_cpu *cpu);
	/* Do what an interrupt had to leave, as it came in another snapshot section. */
	void (*run_deferred)(struct rawpmc_cpu *cpu);
};

/*
 * The snapshot section. Interrupts are off, so only an overflow NMI can nest. It must
 * not update the totals while someone else has read a counter and not yet stored it:
 * that stale reading would become a difference of nearly the counter's whole range.
 * It defers its snapshot to the end of the section instead.
 */
static __always_inline void rawpmc_snapshot_enter(struct rawpmc_cpu *cpu)
{
	WRITE_ONCE(cpu->snapshot.busy, true);
	barrier();
}

static __always_inline bool rawpmc_snapshot_is_busy(const struct rawpmc_cpu *cpu)
{
	return cpu->snapshot.busy;
}

static __always_inline bool rawpmc_snapshot_is_deferred(const struct rawpmc_cpu *cpu)
{
	return READ_ONCE(cpu->snapshot.deferred);
}

/* Whether the trigger's run_deferred() is called at the end of the section. */
static inline void rawpmc_snapshot_set_deferred(struct rawpmc_cpu *cpu, bool deferred)
{
	WRITE_ONCE(cpu->snapshot.deferred, deferred);
}

void rawpmc_snapshot_run_deferred(struct rawpmc_cpu *cpu);

static __always_inline void rawpmc_snapshot_leave(struct rawpmc_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->snapshot.busy, false);
	if (unlikely(rawpmc_snapshot_is_deferred(cpu)))
		rawpmc_snapshot_run_deferred(cpu);
}

/* Once the CPU has its ring and its probes. */
void rawpmc_snapshot_prepare(struct rawpmc_cpu *cpu);
/* The longest that the CPU's counters and sources can go unread. */
u64 rawpmc_snapshot_wrap_ns(const struct rawpmc_cpu *cpu);
/* The ring's owner has read that many records, modulo 2^32. */
void rawpmc_snapshot_set_consumed(struct rawpmc_cpu *cpu, u32 consumed);
/* On the CPU: have each update look for losses, as when the measurement has missed another CPU. */
void rawpmc_snapshot_look_for_gaps(struct rawpmc_cpu *cpu);

/* Whether records that can wait should. It is never so for an owner that does not say. */
static inline bool rawpmc_snapshot_is_ahead(const struct rawpmc_cpu *cpu,
					    enum rawpmc_watermark watermark)
{
	const struct rawpmc_writer *writer = &cpu->snapshot.writer;
	u32 nr_slots = READ_ONCE(writer->nr_slots);

	return nr_slots &&
	       READ_ONCE(*writer->head) - READ_ONCE(writer->consumed) > nr_slots / 4 * watermark;
}

/* The rest need the snapshot section. */
void rawpmc_cpu_check(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_cpu_check_at_switch(struct rawpmc_cpu *cpu);
void rawpmc_cpu_lose(struct rawpmc_cpu *cpu);
/* Let rawpmc_now_fast() succeed for a while, if it can. */
void rawpmc_snapshot_allow_fast(struct rawpmc_cpu *cpu, u64 now);

static inline void rawpmc_snapshot_forbid_fast(struct rawpmc_cpu *cpu)
{
	rawpmc_clock_expire(&cpu->snapshot.clock);
}

void rawpmc_update_sources(struct rawpmc_cpu *cpu, u64 now, enum rawpmc_update why);
void rawpmc_update_doubtful(struct rawpmc_cpu *cpu, struct rawpmc_counter *counter);
void rawpmc_suspect_since(struct rawpmc_cpu *cpu, u64 since_ns);
void rawpmc_flag_foreign(struct rawpmc_cpu *cpu, u64 since_ns);
void rawpmc_flag_lost_overflow(struct rawpmc_cpu *cpu);
void rawpmc_publish(struct rawpmc_cpu *cpu, enum rawpmc_record_type type);
struct rawpmc_record *rawpmc_publish_begin_sample(struct rawpmc_cpu *cpu,
						  enum rawpmc_record_type type, unsigned long ip,
						  struct pt_regs *regs);

static inline void rawpmc_trigger_disarm(struct rawpmc_cpu *cpu)
{
	if (cpu->trigger)
		cpu->trigger->disarm(cpu);
}

/* The NMI-safe clock can step back a little while the kernel adjusts it. */
static __always_inline u64 rawpmc_now(const struct rawpmc_cpu *cpu)
{
	u64 now = ktime_get_mono_fast_ns();

	return max(now, cpu->record.time_ns);
}

/* The time by the TSC. False if that is not known, or if there is more to read than counters. */
static __always_inline bool rawpmc_now_fast(const struct rawpmc_cpu *cpu, u64 *now)
{
	return likely(rawpmc_clock_read(&cpu->snapshot.clock, now)) &&
	       likely(*now >= cpu->record.time_ns);
}

/* Stops at a counter that has wrapped or grown a lot, and returns that as it was; or NULL. */
static __always_inline struct rawpmc_counter *rawpmc_read_counters(struct rawpmc_cpu *cpu)
{
	struct rawpmc_counter *counter;

	if (unlikely(!cpu->reading))
		return NULL;
	for (counter = cpu->counters.live; counter; counter = counter->next_live) {
		u64 delta = rawpmc_rdpmc(counter->rdpmc) - counter->last;

		if (unlikely(delta > cpu->snapshot.sure_delta))
			break;
		/* Or the compiler keeps the count in a second register. */
		barrier();
		counter->last += delta;
		*counter->total += delta;
	}
	return counter;
}

static __always_inline void rawpmc_update_for(struct rawpmc_cpu *cpu, u64 now,
					      enum rawpmc_update why)
{
	struct rawpmc_counter *doubtful = rawpmc_read_counters(cpu);

	if (unlikely(doubtful))
		rawpmc_update_doubtful(cpu, doubtful);
	if (unlikely(rawpmc_enclave_is_watched(cpu)))
		rawpmc_enclave_update(cpu);
	if (unlikely(cpu->snapshot.has_sources))
		rawpmc_update_sources(cpu, now, why);
	cpu->record.time_ns = now;
}

static __always_inline void rawpmc_update_totals(struct rawpmc_cpu *cpu, u64 now)
{
	rawpmc_update_for(cpu, now, RAWPMC_UPDATE_SNAPSHOT);
}

/*
 * The same with no call, at a time from rawpmc_now_fast(). After false, the totals still need
 * rawpmc_update_totals().
 */
static __always_inline bool rawpmc_update_fast(struct rawpmc_cpu *cpu, u64 now)
{
	if (unlikely(rawpmc_read_counters(cpu)))
		return false;
	cpu->record.time_ns = now;
	return true;
}

/* Reading the clock would cost as much as the rest, and only sources need it. */
static __always_inline void rawpmc_update_at_switch(struct rawpmc_cpu *cpu)
{
	if (cpu->running)
		rawpmc_update_for(cpu,
				  cpu->snapshot.has_sources ? rawpmc_now(cpu) : cpu->record.time_ns,
				  RAWPMC_UPDATE_SWITCH);
}

/* Before any record that ends an interval or marks a point in it. */
static __always_inline void rawpmc_publish_pending(struct rawpmc_cpu *cpu)
{
	if (unlikely(cpu->flush))
		cpu->flush(cpu);
}

/* Fill the next slot with the totals. The caller may add to it, and then commits. */
static __always_inline struct rawpmc_record *rawpmc_publish_begin(struct rawpmc_cpu *cpu,
								  enum rawpmc_record_type type)
{
	struct rawpmc_record *record = rawpmc_writer_begin(&cpu->snapshot.writer);
	u64 *values = (u64 *)(record + 1);
	long i;

	*record = cpu->record;
	record->type = type;
	/* Every slot has room for two totals. */
	values[0] = cpu->totals[0];
	values[1] = cpu->totals[1];
	for (i = (long)cpu->nr_events - 2; i > 0; i--) {
		values[i + 1] = cpu->totals[i + 1];
		/* Keeps this short loop from becoming a call of memcpy(), or growing more counters. */
		OPTIMIZER_HIDE_VAR(i);
	}
	return record;
}

static __always_inline void rawpmc_publish_commit(struct rawpmc_cpu *cpu)
{
	rawpmc_writer_commit(&cpu->snapshot.writer, ++cpu->record.seq);
}

#endif /* RAWPMC_SNAPSHOT_SNAPSHOT_H */
