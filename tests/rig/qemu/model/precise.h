/* SPDX-License-Identifier: GPL-2.0 */
/* Precise sampling. While it is on, every instruction is reported as it retires. */
#ifndef RIG_PRECISE_H
#define RIG_PRECISE_H

#include "rig.h"

static inline bool rig_op_has(const struct rig_op *op, enum rig_tally tally)
{
	return op->retires & RETIRED(tally);
}

/* Of its load, in cycles. */
static inline unsigned int rig_op_latency(const struct rig_op *op)
{
	static const uint8_t cycles[] = {
		[FROM_L1] = 4, [FROM_L2] = 8, [FROM_MEMORY] = 44, [FROM_OTHER_CORE] = 74
	};

	return cycles[op->source] + (op->missed_tlb ? WALK_CYCLES : 0);
}

/* These run in mid-block, without the lock. @cycles are those that the instruction took. */
void rig_pebs_retire(struct rig_cpu *cpu, const struct rig_op *op, uint64_t cycles,
		     uint64_t next_pc);
void rig_ibs_retire(struct rig_cpu *cpu, const struct rig_op *op, uint64_t cycles);

#endif
