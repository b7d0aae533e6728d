// SPDX-License-Identifier: GPL-2.0
/* The PMU's registers, whichever address they were reached by. */
#include "qemu/osdep.h"
#include "cpu.h"

#include "rig.h"

#define SELECT_PIN_CONTROL BIT_ULL(19)
#define SELECT_IN_TX BIT_ULL(32)
#define SELECT_IN_TX_CHECKPOINTED BIT_ULL(33)
#define SELECT_AMD_EVENT_HIGH MAKE_64BIT_MASK(32, 4)
#define SELECT_EQUAL BIT_ULL(36)
#define SELECT_UMASK2 MAKE_64BIT_MASK(40, 8)

#define STATUS_TRACE BIT_ULL(55)
#define STATUS_LBR_FROZEN BIT_ULL(58)
#define STATUS_UNCORE BIT_ULL(61)
#define STATUS_CHANGED BIT_ULL(63)

#define CAPABILITY_PEBS (BIT_ULL(6) | BIT_ULL(7)) /* as a trap, and with the registers */
#define CAPABILITY_BASELINE BIT_ULL(14)
#define CAPABILITY_FULL_WIDTH BIT_ULL(13)
#define CAPABILITY_METRICS BIT_ULL(15)
#define IN_USE_INTERRUPT BIT_ULL(63)
#define IBS_VECTOR_0_VALID BIT_ULL(8)

static uint64_t bits_if(const struct rig_cpu *cpu, unsigned int feature, uint64_t bits)
{
	return rig_has(cpu, feature) ? bits : 0;
}

static bool has_adaptive_pebs(const struct rig_cpu *cpu)
{
	return rig_has_pebs(cpu) && cpu->model->pebs_format > 3;
}

static uint64_t pebs_capabilities(const struct rig_cpu *cpu)
{
	if (!rig_has_pebs(cpu))
		return 0;
	return CAPABILITY_PEBS | cpu->model->pebs_format << 8 |
	       (has_adaptive_pebs(cpu) ? CAPABILITY_BASELINE : 0);
}

static uint64_t select_bits(const struct rig_cpu *cpu, unsigned int n)
{
	uint64_t bits = UINT32_MAX & ~SELECT_ANY_THREAD;

	bits |= bits_if(cpu, HAS_ANY_THREAD, SELECT_ANY_THREAD);
	bits |= bits_if(cpu, HAS_V6_MSRS, SELECT_EQUAL | SELECT_UMASK2);
	bits |= bits_if(cpu, HAS_TSX_FORCE_ABORT,
			SELECT_IN_TX | (n == 2 ? SELECT_IN_TX_CHECKPOINTED : 0));
	bits |= bits_if(cpu, HAS_AMD_EXT_CORE,
			SELECT_AMD_EVENT_HIGH | SELECT_AMD_GUEST_ONLY | SELECT_AMD_HOST_ONLY);
	bits |= bits_if(cpu, HAS_OVERCOUNT_FIX, n == 2 ? SELECT_AMD_OVERCOUNT_FIX : 0);
	bits |= has_adaptive_pebs(cpu) ? SELECT_ADAPTIVE : 0;
	bits &= ~bits_if(cpu, HAS_AMD_EXT_CORE, SELECT_PIN_CONTROL);
	bits &= ~bits_if(cpu, HAS_SHARED_ENABLE, n ? SELECT_ENABLE : 0);
	return bits;
}

static uint64_t fixed_control_bits(const struct rig_cpu *cpu)
{
	uint64_t each =
		FIXED_OS | FIXED_USR | FIXED_INT | bits_if(cpu, HAS_ANY_THREAD, FIXED_ANY_THREAD);
	uint64_t bits = 0;

	each |= (uint64_t)has_adaptive_pebs(cpu) << 32;
	for_each_bit(n, cpu->core->fixed)
		bits |= each << (FIXED_CONTROL_BITS * n);
	return bits;
}

static uint64_t global_control_bits(const struct rig_cpu *cpu)
{
	return rig_counters_present(cpu) | bits_if(cpu, HAS_METRICS, BIT_ULL(FIRST_METRIC));
}

static uint64_t status_bits(const struct rig_cpu *cpu)
{
	/* Linux acknowledges every bit. */
	if (rig_has(cpu, HAS_AMD_V2))
		return UINT64_MAX;
	return global_control_bits(cpu) | STATUS_BUFFER | STATUS_CHANGED |
	       bits_if(cpu, HAS_ANY_THREAD | HAS_STATUS_SET, STATUS_UNCORE) |
	       bits_if(cpu, HAS_STATUS_SET, STATUS_TRACE | STATUS_LBR_FROZEN | STATUS_FROZEN) |
	       bits_if(cpu, HAS_SGX, STATUS_ASCI);
}

static uint64_t extra_bits(const struct rig_cpu *cpu, enum rig_extra extra)
{
	switch (extra) {
	case EXTRA_LOAD_LATENCY:
		return 0xffff;
	case EXTRA_FRONTEND:
		return 0x7fff1f;
	case EXTRA_DEBUG_CONTROL:
		return 0xffc7;
	case EXTRA_FORCE_ABORT:
		return 0x1;
	case EXTRA_PEBS_ENABLE:
		return has_adaptive_pebs(cpu) ? rig_counters_present(cpu) : 0xf0000000f;
	case EXTRA_PEBS_GROUPS:
		return has_adaptive_pebs(cpu) ? 0x7 : 0;
	case EXTRA_IBS_CONTROL:
		return 0x07ffffff07feffff | bits_if(cpu, HAS_AMD_V2, BIT(16));
	case EXTRA_DS_AREA:
	case EXTRA_IBS_RIP ... EXTRA_IBS_PHYSICAL:
		return UINT64_MAX;
	default:
		return cpu->core->offcore_bits;
	}
}

static uint64_t writable_bits(const struct rig_cpu *cpu, struct rig_register reg)
{
	switch (reg.kind) {
	case REG_SELECT:
		return select_bits(cpu, reg.index);
	case REG_COUNTER:
		return rig_counter_mask(cpu);
	case REG_FIXED_CONTROL:
		return fixed_control_bits(cpu);
	case REG_GLOBAL_CONTROL:
		return global_control_bits(cpu);
	case REG_STATUS_CLEAR:
	case REG_STATUS_SET:
		return status_bits(cpu);
	case REG_EXTRA:
		return extra_bits(cpu, reg.index);
	default:
		return UINT64_MAX;
	}
}

static bool exists(const struct rig_cpu *cpu, struct rig_register reg)
{
	switch (reg.kind) {
	case REG_ABSENT:
		return false;
	case REG_SELECT:
	case REG_COUNTER:
	case REG_SIGN_EXTENDED_COUNTER:
	case REG_TRUNCATED_COUNTER:
		return rig_counters_present(cpu) & BIT_ULL(reg.index);
	default:
		return true;
	}
}

/* The even counter of a merged pair reads as all 64 bits. */
static uint64_t read_counter(const struct rig_cpu *cpu, unsigned int n)
{
	const struct rig_counter *counter = &cpu->state.counter[n];

	if (counter->source.merged)
		return counter[1].value << cpu->core->counter_bits | counter->value;
	return counter->value;
}

/* A byte for each class: its share of the slots, out of 255. */
static uint64_t read_metrics(const struct rig_state *state)
{
	const struct rig_counter *metric = &state->counter[FIRST_METRIC];
	uint64_t slots = 0, below = 0, value = 0;

	for (int i = 0; i < METRICS; i++)
		slots += metric[i].value;
	/* Rounding the running sum makes the shares add up. */
	for (int i = 0; slots && i < METRICS; i++) {
		uint64_t share = (below + metric[i].value) * 255 / slots - below * 255 / slots;

		value |= share << (8 * i);
		below += metric[i].value;
	}
	return value;
}

static uint64_t read_in_use(const struct rig_cpu *cpu)
{
	const struct rig_state *state = &cpu->state;
	uint64_t value = 0;

	for_each_bit(n, cpu->core->general) {
		value |= extract64(state->select[n], 0, 8) ? BIT_ULL(n) : 0;
		value |= state->select[n] & SELECT_INT ? IN_USE_INTERRUPT : 0;
	}
	for_each_bit(n, cpu->core->fixed) {
		uint64_t control = state->fixed_control >> (FIXED_CONTROL_BITS * n);

		value |= control & (FIXED_OS | FIXED_USR) ? BIT_ULL(RIG_FIXED(n)) : 0;
		value |= control & FIXED_INT ? IN_USE_INTERRUPT : 0;
	}
	return value;
}

static uint64_t value_of(const struct rig_cpu *cpu, struct rig_register reg)
{
	const struct rig_state *state = &cpu->state;

	switch (reg.kind) {
	case REG_SELECT:
		return state->select[reg.index];
	case REG_COUNTER:
	case REG_SIGN_EXTENDED_COUNTER:
	case REG_TRUNCATED_COUNTER:
		return read_counter(cpu, reg.index);
	case REG_METRICS:
		return read_metrics(state);
	case REG_CAPABILITIES:
		return bits_if(cpu, HAS_FULL_WIDTH, CAPABILITY_FULL_WIDTH) |
		       bits_if(cpu, HAS_METRICS, CAPABILITY_METRICS) | pebs_capabilities(cpu);
	case REG_IBS_VECTOR:
		return IBS_VECTOR_0_VALID;
	case REG_FIXED_CONTROL:
		return state->fixed_control;
	case REG_GLOBAL_CONTROL:
		return state->global_control;
	case REG_STATUS:
		return state->global_status;
	case REG_IN_USE:
		return read_in_use(cpu);
	case REG_EXTRA:
		return state->extra[reg.index];
	default:
		return 0;
	}
}

bool rig_register_read(const struct rig_cpu *cpu, struct rig_register reg, uint64_t *value)
{
	if (!exists(cpu, reg))
		return false;
	*value = value_of(cpu, reg);
	return true;
}

bool rig_register_write(struct rig_cpu *cpu, struct rig_register reg, uint64_t value)
{
	struct rig_state *state = &cpu->state;

	if (!exists(cpu, reg) || (value & ~writable_bits(cpu, reg)))
		return false;

	switch (reg.kind) {
	case REG_SELECT:
		state->select[reg.index] = value;
		break;
	case REG_SIGN_EXTENDED_COUNTER:
		rig_counter_write(cpu, reg.index, (int32_t)value);
		break;
	case REG_COUNTER:
	case REG_TRUNCATED_COUNTER:
		rig_counter_write(cpu, reg.index, value);
		break;
	case REG_METRICS:
		for (int i = 0; i < METRICS; i++)
			state->counter[FIRST_METRIC + i].value = extract64(value, 8 * i, 8);
		break;
	case REG_FIXED_CONTROL:
		state->fixed_control = value;
		break;
	case REG_GLOBAL_CONTROL:
		state->global_control = value;
		break;
	case REG_STATUS_CLEAR:
		state->global_status &= ~value;
		state->to_acknowledge &= ~value;
		break;
	case REG_STATUS_SET:
		state->global_status |= value;
		break;
	case REG_EXTRA:
		if (!state->knob[RIG_IGNORE_EXTRA_WRITES] || reg.index == EXTRA_FORCE_ABORT)
			state->extra[reg.index] = value;
		break;
	default:
		return false;
	}
	rig_counters_configure(cpu);
	return true;
}
