// SPDX-License-Identifier: GPL-2.0
/* The tallies: what a CPU has done, whether or not anything counts it. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "qemu/timer.h"

#include "rig.h"

/* An instruction takes a cycle, and these add to it. */
#define WRONG_PATH_CYCLES 4
#define RECOVERY_CYCLES 8
#define CACHE_HIT_CYCLES 4
#define CACHE_MISS_CYCLES 40

/* Any thread may do this, because the words themselves are left alone. */
void rig_tally_fold(struct rig_cpu *cpu)
{
	for (int ring = 0; ring < RINGS; ring++) {
		uint64_t word = qatomic_read(&cpu->env->rig_retired[ring]);
		uint64_t fresh = word - cpu->folded[ring];

		cpu->folded[ring] = word;
		cpu->state.steps += fresh & RETIRED_FIELD_MASK;
		for (int tally = 0; fresh; tally++, fresh >>= RETIRED_BITS)
			cpu->state.tally[ring][tally] += fresh & RETIRED_FIELD_MASK;
	}
}

/* A watt is a thousand microjoules in each millisecond. */
static void add_energy(struct rig_state *state, uint64_t now)
{
	uint64_t ms = now / SCALE_MS - state->now / SCALE_MS;

	state->tally[RING_KERNEL][RIG_ENERGY_PACKAGE] +=
		ms * 1000 * (state->knob[RIG_POWER] ?: RIG_DEFAULT_POWER);
}

void rig_tally_clock(struct rig_cpu *cpu)
{
	struct rig_state *state = &cpu->state;
	uint64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);

	if (now <= state->now)
		return;
	state->tally[RING_KERNEL][RIG_TICKS] += (now - state->now) * state->knob[RIG_TICK_RATE];
	state->tally[RING_KERNEL][RIG_DEVICE_READS] +=
		(now - state->now) * state->knob[RIG_DEVICE_RATE];
	add_energy(state, now);
	state->now = now;
}

static uint64_t cache_hits(const uint64_t *tally)
{
	return tally[RIG_CACHE_HITS_S] + tally[RIG_CACHE_HITS_E] + tally[RIG_CACHE_HITS_M];
}

static uint64_t walks(const uint64_t *tally)
{
	return tally[RIG_DTLB_LOAD_WALKS] + tally[RIG_DTLB_STORE_WALKS];
}

static uint64_t miss_cycles(const uint64_t *tally)
{
	return CACHE_HIT_CYCLES * cache_hits(tally) + CACHE_MISS_CYCLES * tally[RIG_CACHE_MISSES];
}

static uint64_t stall_cycles(const uint64_t *tally)
{
	return miss_cycles(tally) + WALK_CYCLES * walks(tally);
}

static uint64_t mispredicted_cycles(const uint64_t *tally)
{
	return (WRONG_PATH_CYCLES + RECOVERY_CYCLES) * tally[RIG_BRANCH_MISSES];
}

static uint64_t cycles(const uint64_t *tally)
{
	return tally[RIG_INSTRUCTIONS] + stall_cycles(tally) + mispredicted_cycles(tally);
}

/*
 * Of the slots in an instruction's own cycle, one retires, one is lost to the front end and the
 * rest to the back end. The four top-down classes thus add up to the slots exactly.
 */
uint64_t rig_tally_read(const struct rig_cpu *cpu, enum rig_tally which, enum rig_ring ring)
{
	const uint64_t *tally = cpu->state.tally[ring];
	uint64_t width = cpu->core->slots_per_cycle;

	switch (which) {
	case RIG_CACHE_REFERENCES:
		return cache_hits(tally) + tally[RIG_CACHE_MISSES];
	case RIG_DTLB_WALKS:
		return walks(tally);
	case RIG_CYCLES:
		return cycles(tally);
	case RIG_REF_CYCLES:
		return cycles(tally) * 3 / 4;
	case RIG_SLOTS:
		return width * cycles(tally);
	case RIG_SLOTS_RETIRING:
	case RIG_SLOTS_FRONTEND:
		return tally[RIG_INSTRUCTIONS];
	case RIG_SLOTS_BAD_SPECULATION:
		return width * mispredicted_cycles(tally);
	case RIG_SLOTS_BACKEND:
		return (width - 2) * tally[RIG_INSTRUCTIONS] + width * stall_cycles(tally);
	case RIG_UOPS_ISSUED:
		return tally[RIG_INSTRUCTIONS] +
		       width * WRONG_PATH_CYCLES * tally[RIG_BRANCH_MISSES];
	case RIG_MISS_CYCLES:
		return miss_cycles(tally);
	case RIG_RECOVERY_CYCLES:
		return RECOVERY_CYCLES * tally[RIG_BRANCH_MISSES];
	case RIG_LOAD_PORT_UOPS:
		return tally[RIG_LOADS];
	case RIG_FLOPS:
		return tally[RIG_FP_SCALAR_DOUBLE] + tally[RIG_FP_SCALAR_SINGLE] +
		       2 * tally[RIG_FP_PACKED_DOUBLE] + 4 * tally[RIG_FP_PACKED_SINGLE];
	case RIG_ENERGY_CORES:
		return tally[RIG_ENERGY_PACKAGE] / 2;
	case RIG_ENERGY_DRAM:
		return tally[RIG_ENERGY_PACKAGE] / 4;
	case RIG_ENERGY_PLATFORM:
		return tally[RIG_ENERGY_PACKAGE] * 2;
	case RIG_ARMED:
		return ring == RING_KERNEL ? cpu->state.armed : 0;
	case RIG_LVTPC_MASKED:
		return ring == RING_KERNEL && rig_lvtpc_masked(cpu);
	default:
		return tally[which];
	}
}

void rig_block_aborted(CPUState *cs)
{
	CPUX86State *env = cs->env_ptr;

	for (int ring = 0; ring < RINGS; ring++) {
		qatomic_set(&env->rig_retired[ring],
			    env->rig_retired[ring] + env->rig_partial[ring]);
		env->rig_partial[ring] = 0;
	}
}

void rig_interrupt(CPUX86State *env, int vector, bool software, bool external)
{
	struct rig_cpu *cpu = env->rig;

	if (cpu->enclave.secs)
		rig_enclave_interrupt(cpu, vector, external);
	if (!external && (software || vector != EXCP0E_PAGE))
		return;

	rig_enter(cpu);
	rig_count(cpu, external ? RIG_INTERRUPTS : RIG_PAGE_FAULTS);
	if (external && vector == EXCP02_NMI)
		rig_count(cpu, RIG_NMIS);
	else if (external)
		rig_nmi_arm_injection(cpu, RIG_INJECT_AFTER_INTERRUPT);

	if (cpu->state.knob[RIG_OVERCOUNT] && rig_ring_of(env->hflags) == RING_USER) {
		rig_count(cpu, RIG_INSTRUCTIONS);
		rig_count(cpu, RIG_BRANCHES);
		rig_count(cpu, RIG_OVERCOUNTED);
	}
	rig_leave(cpu);
}
