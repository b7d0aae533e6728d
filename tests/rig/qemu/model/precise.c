// SPDX-License-Identifier: GPL-2.0
/* Following each instruction for PEBS and IBS. One has retired when the next one starts. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-proto.h"

#include "precise.h"

/* Unlike the instructions, what delays them is tallied at once. */
static uint64_t stall_cycles(const struct rig_cpu *cpu, enum rig_ring ring)
{
	return rig_tally_read(cpu, RIG_CYCLES, ring) - rig_tally_read(cpu, RIG_INSTRUCTIONS, ring);
}

void helper_rig_step(CPUX86State *env, target_ulong pc)
{
	enum rig_ring ring = rig_ring_of(env->hflags);
	struct rig_cpu *cpu = env->rig;
	struct rig_op op = cpu->op;
	uint64_t stalls = stall_cycles(cpu, op.ring);

	cpu->op = (struct rig_op){
		.pc = pc,
		.retires = RETIRED(RIG_INSTRUCTIONS),
		.ring = ring,
		.stalls_before = ring == op.ring ? stalls : stall_cycles(cpu, ring),
	};
	if (!op.retires)
		return;
	if (rig_has_ibs(cpu))
		rig_ibs_retire(cpu, &op, 1 + stalls - op.stalls_before);
	else
		rig_pebs_retire(cpu, &op, 1 + stalls - op.stalls_before, pc);
}

void helper_rig_retires(CPUX86State *env, uint64_t retires)
{
	env->rig->op.retires |= retires;
}
