// SPDX-License-Identifier: GPL-2.0
/* RDMSR, WRMSR and RDPMC. Whatever a manual calls reserved or absent raises #GP. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "qemu/seqlock.h"
#include "qemu/timer.h"
#include "sysemu/cpu-timers.h"
#include "softmmu/timers-state.h"
#include "../tcg/helper-tcg.h"

#include "rig.h"

#define RDPMC_FIXED BIT(30)
#define RDPMC_METRICS BIT(29)
#define MISC_ENABLE_NO_BRANCH_TRACE BIT(11)

struct msr_range {
	uint32_t first;
	uint16_t count;
	uint8_t stride;
	struct rig_register first_register;
	unsigned int feature;
};

/* The first match decides. */
static const struct msr_range ranges[] = {
	{ 0xc1, 8, 1, { REG_SIGN_EXTENDED_COUNTER }, HAS_INTEL_MSRS },
	{ 0x10f, 1, 1, { REG_EXTRA, EXTRA_FORCE_ABORT }, HAS_TSX_FORCE_ABORT },
	{ 0x186, 8, 1, { REG_SELECT }, HAS_INTEL_MSRS },
	{ 0x1a6, 1, 1, { REG_EXTRA, EXTRA_OFFCORE_0 }, HAS_OFFCORE_0 },
	{ 0x1a7, 1, 1, { REG_EXTRA, EXTRA_OFFCORE_1 }, HAS_OFFCORE_1 },
	{ 0x1d9, 1, 1, { REG_EXTRA, EXTRA_DEBUG_CONTROL }, HAS_GLOBAL_CONTROL },
	{ 0x309, 8, 1, { REG_COUNTER, RIG_FIXED(0) }, HAS_GLOBAL_CONTROL },
	{ 0x329, 1, 1, { REG_METRICS }, HAS_METRICS },
	{ 0x345, 1, 1, { REG_CAPABILITIES }, HAS_GLOBAL_CONTROL },
	{ 0x38d, 1, 1, { REG_FIXED_CONTROL }, HAS_GLOBAL_CONTROL },
	{ 0x38e, 1, 1, { REG_STATUS }, HAS_GLOBAL_CONTROL },
	{ 0x38f, 1, 1, { REG_GLOBAL_CONTROL }, HAS_GLOBAL_CONTROL },
	{ 0x390, 1, 1, { REG_STATUS_CLEAR }, HAS_GLOBAL_CONTROL },
	{ 0x391, 1, 1, { REG_STATUS_SET }, HAS_STATUS_SET },
	{ 0x392, 1, 1, { REG_IN_USE }, HAS_STATUS_SET },
	{ 0x3f6, 1, 1, { REG_EXTRA, EXTRA_LOAD_LATENCY }, HAS_OFFCORE_0 },
	{ 0x3f7, 1, 1, { REG_EXTRA, EXTRA_FRONTEND }, HAS_FRONTEND },
	{ 0x4c1, 8, 1, { REG_COUNTER }, HAS_FULL_WIDTH },
	{ 0x1900, MAX_GENERAL, 4, { REG_COUNTER }, HAS_V6_MSRS },
	{ 0x1901, MAX_GENERAL, 4, { REG_SELECT }, HAS_V6_MSRS },
	{ 0x1980, 8, 4, { REG_COUNTER, RIG_FIXED(0) }, HAS_V6_MSRS },
	{ 0xc0000300, 1, 1, { REG_STATUS }, HAS_AMD_V2 },
	{ 0xc0000301, 1, 1, { REG_GLOBAL_CONTROL }, HAS_AMD_V2 },
	{ 0xc0000302, 1, 1, { REG_STATUS_CLEAR }, HAS_AMD_V2 },
	{ 0xc0000303, 1, 1, { REG_STATUS_SET }, HAS_AMD_V2 },
	{ 0xc0010000, 4, 1, { REG_SELECT }, HAS_AMD_MSRS },
	{ 0xc0010004, 4, 1, { REG_TRUNCATED_COUNTER }, HAS_AMD_MSRS },
	{ 0xc0010200, MAX_GENERAL, 2, { REG_SELECT }, HAS_AMD_EXT_CORE },
	{ 0xc0010201, MAX_GENERAL, 2, { REG_TRUNCATED_COUNTER }, HAS_AMD_EXT_CORE },

	/* Near misses that no model has, and which QEMU would accept in silence. */
	{ 0xc9, 2, 1 },
	{ 0x18e, 2, 1 },
	{ 0x3e0, 4, 1 },
	{ 0x4c9, 2, 1 },
	{ 0x1900, 0x100, 1 },
};

static bool decode_precise(const struct rig_cpu *cpu, uint32_t msr, struct rig_register *reg)
{
	switch (msr) {
	case 0x3f1 ... 0x3f2:
		*reg = (struct rig_register){ REG_EXTRA, EXTRA_PEBS_ENABLE + msr - 0x3f1 };
		return rig_has_pebs(cpu);
	case 0x600:
		*reg = (struct rig_register){ REG_EXTRA, EXTRA_DS_AREA };
		return rig_has_pebs(cpu);
	case 0xc0011033 ... 0xc0011039:
		*reg = (struct rig_register){ REG_EXTRA, EXTRA_IBS_CONTROL + msr - 0xc0011033 };
		return rig_has_ibs(cpu);
	case 0xc001103a:
		*reg = (struct rig_register){ REG_IBS_VECTOR };
		return rig_has_ibs(cpu);
	default:
		return false;
	}
}

/* False if the access is left to QEMU, which reads 0 and ignores writes where it knows no MSR. */
static bool decode_msr(const struct rig_cpu *cpu, uint32_t msr, struct rig_register *reg)
{
	if (rig_is_stock(cpu->model))
		return false;

	for (const struct msr_range *range = ranges; range < ranges + ARRAY_SIZE(ranges); range++) {
		uint32_t offset = msr - range->first;

		if (offset >= range->count * range->stride || offset % range->stride)
			continue;
		/* Every CPU has DEBUGCTL. Where it cannot freeze the counters, it is QEMU's. */
		if (msr == 0x1d9 && !rig_has(cpu, range->feature))
			return false;
		*reg = range->first_register;
		reg->index += offset / range->stride;
		if (!rig_has(cpu, range->feature))
			reg->kind = REG_ABSENT;
		return true;
	}
	return decode_precise(cpu, msr, reg);
}

static struct rig_register decode_rdpmc(const struct rig_cpu *cpu, uint32_t index)
{
	if (index < MAX_GENERAL)
		return (struct rig_register){ REG_COUNTER, RIG_GENERAL(index) };
	if (index - RDPMC_FIXED < RIG_COUNTERS - RIG_FIXED(0))
		return (struct rig_register){ REG_COUNTER, RIG_FIXED(index - RDPMC_FIXED) };
	if (index == RDPMC_METRICS && rig_has(cpu, HAS_METRICS))
		return (struct rig_register){ REG_METRICS };
	return (struct rig_register){ REG_ABSENT };
}

static bool fault_is_staged(struct rig_cpu *cpu)
{
	uint64_t *left = &cpu->state.knob[RIG_FAULT_AFTER];

	if (!*left || --*left)
		return false;
	rig_count_as_kernel(cpu, RIG_STAGED_FAULTS);
	return true;
}

void rig_spend_time(CPUState *cs, uint64_t ns)
{
	if (!icount_enabled()) {
		int64_t end = get_clock() + ns;

		while (get_clock() < end)
			cpu_relax();
		return;
	}
	seqlock_write_lock(&timers_state.vm_clock_seqlock, &timers_state.vm_clock_lock);
	qatomic_set_i64(&timers_state.qemu_icount_bias, timers_state.qemu_icount_bias + ns);
	seqlock_write_unlock(&timers_state.vm_clock_seqlock, &timers_state.vm_clock_lock);
	/* The CPU's turn was measured against the next timer, which is now nearer. */
	cpu_exit(cs);
}

static void finish_access(struct rig_cpu *cpu, bool ok, uintptr_t ra)
{
	uint64_t delay = cpu->state.knob[RIG_ACCESS_DELAY];

	if (ok)
		rig_counters_trapped(cpu);
	else
		rig_count_as_kernel(cpu, RIG_PMU_FAULTS);
	rig_leave(cpu);
	if (delay)
		rig_spend_time(cpu->cs, delay);
	if (!ok)
		raise_exception_err_ra(cpu->env, EXCP0D_GPF, 0, ra);
}

static bool read_into_edx_eax(struct rig_cpu *cpu, struct rig_register reg)
{
	uint64_t value;

	if (!rig_register_read(cpu, reg, &value))
		return false;
	if (cpu->state.knob[RIG_READ_ZERO])
		value = 0;
	cpu->env->regs[R_EAX] = (uint32_t)value;
	cpu->env->regs[R_EDX] = value >> 32;
	return true;
}

void rig_rdpmc(CPUX86State *env, uintptr_t ra)
{
	struct rig_cpu *cpu = env->rig;

	if (rig_fabric_rdpmc(cpu, env->regs[R_ECX]))
		return;
	rig_enter(cpu);
	rig_count(cpu, RIG_RDPMCS);
	rig_nmi_arm_injection(cpu, RIG_INJECT_AFTER_RDPMC);
	finish_access(cpu, read_into_edx_eax(cpu, decode_rdpmc(cpu, env->regs[R_ECX])), ra);
}

bool rig_rdmsr(CPUX86State *env, uintptr_t ra)
{
	struct rig_cpu *cpu = env->rig;
	struct rig_register reg;

	if (!decode_msr(cpu, env->regs[R_ECX], &reg)) {
		rig_count(cpu, RIG_OTHER_RDMSRS);
		/* The debug store is there for PEBS alone. */
		if (rig_has_pebs(cpu))
			env->msr_ia32_misc_enable |= MISC_ENABLE_NO_BRANCH_TRACE;
		return rig_epc_rdmsr(cpu, env->regs[R_ECX]) ||
		       rig_fabric_read(cpu, env->regs[R_ECX]) ||
		       rig_meter_read(cpu, env->regs[R_ECX], ra);
	}
	rig_enter(cpu);
	rig_count(cpu, RIG_PMU_RDMSRS);
	finish_access(cpu, !fault_is_staged(cpu) && read_into_edx_eax(cpu, reg), ra);
	return true;
}

static bool write_other(struct rig_cpu *cpu, uint32_t msr, uint64_t value, uintptr_t ra)
{
	enum rig_access access = rig_fabric_write(cpu, msr, value);

	if (access == ACCESS_FAULT)
		raise_exception_err_ra(cpu->env, EXCP0D_GPF, 0, ra);
	return access == ACCESS_DONE || rig_meter_write(cpu, msr, value, ra);
}

bool rig_wrmsr(CPUX86State *env, uint64_t value, uintptr_t ra)
{
	struct rig_cpu *cpu = env->rig;
	struct rig_register reg;

	if (!decode_msr(cpu, env->regs[R_ECX], &reg)) {
		rig_count(cpu, RIG_OTHER_WRMSRS);
		return write_other(cpu, env->regs[R_ECX], value, ra);
	}
	rig_enter(cpu);
	rig_count(cpu, RIG_PMU_WRMSRS);
	finish_access(cpu, !fault_is_staged(cpu) && rig_register_write(cpu, reg, value), ra);
	return true;
}
