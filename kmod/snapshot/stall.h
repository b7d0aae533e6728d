/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SNAPSHOT_STALL_H
#define RAWPMC_SNAPSHOT_STALL_H

#include <linux/rawpmc.h>

struct pt_regs;
struct rawpmc_cpu;

/* How things stood at the last look for a stalled counter. */
struct rawpmc_stall {
	bool ongoing;
	bool counted; /* the CPU has been counting at some time since */
	u32 other_causes;
	u64 checked_ns;
	u64 sound_ns; /* the look before the last one that followed any counting, or 0 */
	u64 trigger_count;
	unsigned long user_ip; /* or 0, if no counted user code was interrupted */
	u64 totals[RAWPMC_MAX_EVENTS];
};

/* In the snapshot section. */
void rawpmc_stall_start(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_stall_check(struct rawpmc_cpu *cpu, u64 now, struct pt_regs *regs);
void rawpmc_stall_check_stopped(struct rawpmc_cpu *cpu);
void rawpmc_stall_check_leaving(struct rawpmc_cpu *cpu);
bool rawpmc_stall_needs_trial(const struct rawpmc_cpu *cpu);
void rawpmc_stall_flag(struct rawpmc_cpu *cpu, bool of_trigger);

#endif /* RAWPMC_SNAPSHOT_STALL_H */
