// SPDX-License-Identifier: GPL-2.0
/* What CPUID says about the PMU. */
#include "qemu/osdep.h"
#include "cpu.h"

#include "sgx.h"
#include "uncore.h"

#define LEAF_6_ECX_APERF_MPERF BIT(0)
#define LEAF_7_EDX_TSX_FORCE_ABORT BIT(13)
#define LEAF_7_EDX_HYBRID BIT(15)
#define LEAF_7_1_EAX_PERFMON_LEAF BIT(8)
#define LEAF_A_EBX_NO_BRANCH_MISSES BIT(6)
#define LEAF_A_EDX_NO_ANY_THREAD BIT(15)
#define LEAF_80000007_EDX_RAPL BIT(14)
#define LEAF_80000001_ECX_PERFCTR_LLC BIT(28)
/* Valid; ops; a count that can be written; counting ops; long periods; the check of the RIP. */
#define IBS_OPS 0xdd
#define IBS_ZEN4 BIT(11)
#define ARCHITECTURAL_EVENTS 7

struct answer {
	uint32_t eax, ebx, ecx, edx;
};

/* Leaf 0xA describes only what all the cores have, and general counters up to the first hole. */
static struct answer perfmon_leaf(const struct rig_cpu *cpu)
{
	const struct rig_model *model = cpu->model;
	const struct rig_core *other = model->small_core ?: model->core;
	uint32_t general = model->core->general & other->general;
	uint32_t fixed = model->core->fixed & other->fixed;
	uint32_t bits = cpu->core->counter_bits;
	bool v5 = model->perfmon_version >= 5;

	if (!model->perfmon_version)
		return (struct answer){};
	return (struct answer){
		.eax = model->perfmon_version | cto32(general) << 8 | bits << 16 |
		       ARCHITECTURAL_EVENTS << 24,
		.ebx = rig_has(cpu, HAS_RESET_ERRATUM) ? LEAF_A_EBX_NO_BRANCH_MISSES : 0,
		.ecx = v5 ? fixed : 0,
		.edx = cto32(fixed) | bits << 5 | (v5 ? LEAF_A_EDX_NO_ANY_THREAD : 0),
	};
}

static struct answer extended_perfmon_leaf(const struct rig_cpu *cpu, uint32_t subleaf)
{
	switch (subleaf) {
	case 0:
		/* Subleaves 0, 1 and 3 are valid; UMASK2 and EQ exist. */
		return (struct answer){ .eax = 0xb, .ebx = 0x3 };
	case 1:
		return (struct answer){ .eax = cpu->core->general, .ebx = cpu->core->fixed };
	case 3:
		return (struct answer){ .eax = BIT(ARCHITECTURAL_EVENTS) - 1 };
	default:
		return (struct answer){};
	}
}

static struct answer sgx_leaf(uint32_t subleaf)
{
	switch (subleaf) {
	case 0:
		/* SGX1, with enclaves of up to 2^36 bytes. */
		return (struct answer){ .eax = 1, .edx = 36 << 8 };
	case 1:
		return (struct answer){ .eax = ATTRIBUTES_ALLOWED, .ecx = XFRM_ALLOWED };
	case 2:
		return (struct answer){ (uint32_t)EPC_BASE | 1, EPC_BASE >> 32, EPC_SIZE | 1 };
	default:
		return (struct answer){};
	}
}

static void amend_feature_leaf(const struct rig_cpu *cpu, uint32_t subleaf, struct answer *answer)
{
	if (subleaf == 1 && rig_has(cpu, HAS_V6_MSRS))
		answer->eax |= LEAF_7_1_EAX_PERFMON_LEAF;
	if (subleaf)
		return;
	if (rig_has(cpu, HAS_V6_MSRS))
		answer->eax = 1;
	if (rig_has(cpu, HAS_SGX))
		answer->ebx |= CPUID_7_0_EBX_SGX;
	if (cpu->model->epc)
		answer->ecx |= CPUID_7_0_ECX_SGX_LC;
	if (rig_has(cpu, HAS_TSX_FORCE_ABORT))
		answer->edx |= LEAF_7_EDX_TSX_FORCE_ABORT;
	if (cpu->model->small_core)
		answer->edx |= LEAF_7_EDX_HYBRID;
}

static void amend_basic_leaf(const struct rig_cpu *cpu, uint32_t leaf, uint32_t subleaf,
			     struct answer *answer)
{
	switch (leaf) {
	case 1:
		if (!rig_is_virtual(cpu))
			answer->ecx &= ~CPUID_EXT_HYPERVISOR;
		if (rig_has(cpu, HAS_GLOBAL_CONTROL))
			answer->ecx |= CPUID_EXT_PDCM;
		if (rig_has_pebs(cpu)) {
			answer->ecx |= CPUID_EXT_DTES64;
			answer->edx |= CPUID_DTS;
		}
		break;
	case 6:
		if (rig_has_meter(cpu, METER_APERF_MPERF))
			answer->ecx |= LEAF_6_ECX_APERF_MPERF;
		break;
	case 7:
		amend_feature_leaf(cpu, subleaf, answer);
		break;
	case 0xa:
		*answer = perfmon_leaf(cpu);
		break;
	case 0x12:
		if (cpu->model->epc)
			*answer = sgx_leaf(subleaf);
		break;
	case 0x1a:
		*answer = (struct answer){ .eax = cpu->core->hybrid_id };
		break;
	case 0x23:
		*answer = extended_perfmon_leaf(cpu, subleaf);
		break;
	}
}

static void amend_for_fabric(const struct rig_cpu *cpu, uint32_t leaf, struct answer *answer)
{
	if (leaf == 0x80000001)
		answer->ecx |=
			CPUID_EXT3_TOPOEXT | CPUID_EXT3_PERFNB | LEAF_80000001_ECX_PERFCTR_LLC;
	if (leaf == 0x8000001d && extract32(answer->eax, 5, 3) == 3)
		answer->eax = deposit32(answer->eax, 14, 12, rig_complex_size() - 1);
	if (leaf == 0x80000022 && cpu->model->uncore == UNCORE_ZEN4)
		answer->ebx |= rig_fabric_counters_leaf(&answer->ecx);
}

static void amend_extended_leaf(const struct rig_cpu *cpu, uint32_t leaf, struct answer *answer)
{
	if (leaf == 0x80000001 && rig_has(cpu, HAS_AMD_EXT_CORE))
		answer->ecx |= CPUID_EXT3_PERFCORE;
	if (leaf == 0x80000001 && rig_has_ibs(cpu))
		answer->ecx |= CPUID_EXT3_IBS | CPUID_EXT3_EXTAPIC;
	if (leaf == 0x8000001b && rig_has_ibs(cpu))
		*answer = (struct answer){ .eax = IBS_OPS |
						  (rig_has(cpu, HAS_AMD_V2) ? IBS_ZEN4 : 0) };
	if (leaf == 0x80000007 && cpu->model->invariant_tsc)
		answer->edx |= CPUID_APM_INVTSC;
	if (leaf == 0x80000007 && rig_has_meter(cpu, METER_AMD_RAPL))
		answer->edx |= LEAF_80000007_EDX_RAPL;
	if (leaf == 0x80000022 && rig_has(cpu, HAS_AMD_V2))
		*answer = (struct answer){ .eax = 1, .ebx = ctpop32(cpu->core->general) };
	if (cpu->model->uncore >= UNCORE_ZEN && !rig_is_virtual(cpu))
		amend_for_fabric(cpu, leaf, answer);
}

static struct answer answer_call(CPUX86State *env)
{
	uint64_t value = deposit64(env->regs[R_EBX], 32, 32, env->regs[R_EDX]);
	bool ok = rig_control(env->rig, (uint32_t)env->regs[R_EAX], env->regs[R_ECX], &value);

	return (struct answer){ value, RIG_MAGIC, ok ? 0 : RIG_REFUSED, value >> 32 };
}

void rig_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	struct answer answer = { *eax, *ebx, *ecx, *edx };
	uint32_t leaf = env->regs[R_EAX];

	if (leaf >= RIG_CALL_NAME && leaf < RIG_CALL_END)
		answer = answer_call(env);
	else if (leaf <= env->cpuid_level)
		amend_basic_leaf(env->rig, leaf, env->regs[R_ECX], &answer);
	else
		amend_extended_leaf(env->rig, leaf, &answer);

	*eax = answer.eax;
	*ebx = answer.ebx;
	*ecx = answer.ecx;
	*edx = answer.edx;
}
