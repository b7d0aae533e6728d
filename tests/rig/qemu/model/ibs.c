// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's instruction-based sampling of ops (APM volume 2, "Instruction-Based Sampling"). Each
 * instruction is one op. It knows no privilege levels, and no guests.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "hw/i386/apic_internal.h"

#include "precise.h"

#define CONTROL_VALID BIT_ULL(18)
#define CONTROL_COUNTS_OPS BIT_ULL(19)
#define DATA_BRANCH BIT_ULL(37)
#define DATA3_LOAD BIT_ULL(0)
#define DATA3_STORE BIT_ULL(1)
#define DATA3_TLB_MISSES (BIT_ULL(2) | BIT_ULL(3))
#define DATA3_L1_MISS BIT_ULL(7)
#define DATA3_LOCKED BIT_ULL(15)
#define DATA3_ADDRESSES (BIT_ULL(17) | BIT_ULL(18))
#define DATA3_L2_MISS BIT_ULL(20)
#define SOURCE_DRAM 3
#define FIRST_EXTENDED_LVT 0x50

static void describe_access(struct rig_cpu *cpu, const struct rig_op *op, uint64_t *registers)
{
	bool loads = rig_op_has(op, RIG_LOADS);
	/* A modified line in the same complex. Zen 4 has renumbered the sources. */
	uint64_t other_core = rig_has(cpu, HAS_AMD_V2) ? 1 : 2;

	registers[EXTRA_IBS_DATA3] =
		DATA3_ADDRESSES | (loads ? DATA3_LOAD : 0) |
		(rig_op_has(op, RIG_STORES) ? DATA3_STORE : 0) |
		(op->missed_tlb ? DATA3_TLB_MISSES : 0) | (op->locked ? DATA3_LOCKED : 0) |
		(op->source > FROM_L1 ? DATA3_L1_MISS : 0) |
		(op->source > FROM_L2 ? DATA3_L2_MISS : 0) |
		(loads && op->source > FROM_L1 ? (uint64_t)rig_op_latency(op) << 32 : 0);
	if (loads && op->source > FROM_L2)
		registers[EXTRA_IBS_DATA2] = op->source == FROM_MEMORY ? SOURCE_DRAM : other_core;
	registers[EXTRA_IBS_LINEAR] = op->address;
	registers[EXTRA_IBS_PHYSICAL] =
		cpu_get_phys_page_debug(cpu->cs, op->address & TARGET_PAGE_MASK) |
		(op->address & ~TARGET_PAGE_MASK);
}

void rig_ibs_retire(struct rig_cpu *cpu, const struct rig_op *op, uint64_t cycles)
{
	uint64_t *registers = cpu->state.extra, control = registers[EXTRA_IBS_CONTROL];
	uint64_t period = extract64(control, 0, 16) << 4 | extract64(control, 20, 7) << 20;
	uint64_t count = extract64(control, 32, 27) + (control & CONTROL_COUNTS_OPS ? 1 : cycles);

	if (!(control & IBS_ENABLE) || (control & CONTROL_VALID) || !period)
		return;
	registers[EXTRA_IBS_CONTROL] = deposit64(control, 32, 27, count);
	if (count < period)
		return;

	/* The count starts again from seven random bits. */
	registers[EXTRA_IBS_CONTROL] =
		deposit64(control, 32, 27, rig_random(&cpu->state) >> 25) | CONTROL_VALID;
	registers[EXTRA_IBS_RIP] = op->pc;
	registers[EXTRA_IBS_DATA] = cycles << 16 | (rig_op_has(op, RIG_BRANCHES) ? DATA_BRANCH : 0);
	registers[EXTRA_IBS_DATA2] = registers[EXTRA_IBS_DATA3] = 0;
	if (rig_op_has(op, RIG_LOADS) || rig_op_has(op, RIG_STORES))
		describe_access(cpu, op, registers);
	cpu->state.tally[op->ring][RIG_PRECISE_SAMPLES]++;
	rig_interrupt_in_block(cpu, LINE_IBS);
}

/* The firmware has given IBS the first of the APIC's extended entries. */
bool rig_ibs_pass(const struct rig_cpu *cpu)
{
	uint32_t entry = cpu->state.extended_lvt[0];

	return !(entry & APIC_LVT_MASKED) && extract32(entry, 8, 3) == APIC_DM_NMI;
}

uint32_t *rig_extended_lvt(CPUState *cs, unsigned int index)
{
	struct rig_cpu *cpu = rig_cpu_of(cs);

	index -= FIRST_EXTENDED_LVT;
	return rig_has_ibs(cpu) && index < EXTENDED_LVTS ? &cpu->state.extended_lvt[index] : NULL;
}
