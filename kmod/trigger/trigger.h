/* SPDX-License-Identifier: GPL-2.0 */
/* When a snapshot is taken: by time, at an overflow or a mark, at the end of a slice or the run. */
#ifndef RAWPMC_TRIGGER_TRIGGER_H
#define RAWPMC_TRIGGER_TRIGGER_H

#include "snapshot/snapshot.h"

/* How often the timer looks for a lost overflow, while overflows are coming. */
#define RAWPMC_POLL_TRIGGER_NS (10 * NSEC_PER_MSEC)

extern const struct rawpmc_trigger rawpmc_overflow_trigger, rawpmc_mark_trigger;
extern const struct rawpmc_trigger rawpmc_rotation_trigger, rawpmc_threshold_trigger;
extern const struct rawpmc_trigger rawpmc_precise_trigger, rawpmc_timer_trigger;

/* Each of these calls that operation of every trigger. */
int rawpmc_triggers_init(void);
void rawpmc_triggers_exit(void);
void rawpmc_triggers_prepare(struct rawpmc_cpu *cpu);
void rawpmc_triggers_start(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_triggers_stop(struct rawpmc_cpu *cpu);

/* When to look for a lost interrupt again: soon while they are coming, and seldom on a quiet CPU. */
static inline u64 rawpmc_trigger_next_poll(const struct rawpmc_cpu *cpu, u64 now)
{
	bool quiet = now - cpu->counters.pmi.last_ns >= RAWPMC_CHECK_NS;

	return now + (quiet ? RAWPMC_CHECK_NS : RAWPMC_POLL_TRIGGER_NS);
}

/* In any NMI: whether it was a precise sample's. */
bool rawpmc_precise_nmi(struct pt_regs *regs);

/* The rest run on the CPU, in the snapshot section. */
int rawpmc_overflow_preset(struct rawpmc_cpu *cpu, u64 events);
u64 rawpmc_rotation_jitter(struct rawpmc_cpu *cpu, u64 mean);
void rawpmc_rotate(struct rawpmc_cpu *cpu);
void rawpmc_threshold_check(struct rawpmc_cpu *cpu);
void rawpmc_cpu_finish(struct rawpmc_cpu *cpu, enum rawpmc_record_type type);

#endif /* RAWPMC_TRIGGER_TRIGGER_H */
