/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SNAPSHOT_STALL_H
#define RAWPMC_SNAPSHOT_STALL_H

#include "cpu_state.h"

/* How often the control registers are compared with what was written, and stalls looked for. */
#define RAWPMC_CHECK_NS (100 * NSEC_PER_MSEC)

/* In the snapshot section. */
void rawpmc_stall_start(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_stall_check(struct rawpmc_cpu *cpu, u64 now, struct pt_regs *regs);
void rawpmc_stall_check_stopped(struct rawpmc_cpu *cpu);
void rawpmc_stall_check_leaving(struct rawpmc_cpu *cpu);
bool rawpmc_stall_needs_trial(const struct rawpmc_cpu *cpu);
void rawpmc_stall_flag(struct rawpmc_cpu *cpu, bool of_trigger);

static inline bool rawpmc_stall_check_is_due(const struct rawpmc_cpu *cpu, u64 now)
{
	return now - cpu->stall.checked_ns >= RAWPMC_CHECK_NS;
}

static inline bool rawpmc_stall_is_ongoing(const struct rawpmc_cpu *cpu)
{
	return cpu->stall.ongoing;
}

/* After a change of cpu->counting. */
static inline void rawpmc_stall_note_counting(struct rawpmc_cpu *cpu)
{
	cpu->stall.counted |= cpu->counting;
}

#endif /* RAWPMC_SNAPSHOT_STALL_H */
