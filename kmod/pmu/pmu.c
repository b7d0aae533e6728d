// SPDX-License-Identifier: GPL-2.0
/* Finding out what PMU a CPU has, and who is using it. */
#include <linux/cpu.h>
#include <linux/smp.h>
#include <linux/topology.h>

#include "pmu/pmu.h"

static const struct vendor {
	u8 x86_vendor;
	enum rawpmc_vendor id;
	void (*probe)(struct rawpmc_pmu *pmu, struct cpuinfo_x86 *c);
} vendors[] = {
	{ X86_VENDOR_INTEL, RAWPMC_VENDOR_INTEL, rawpmc_intel_probe },
	{ X86_VENDOR_AMD, RAWPMC_VENDOR_AMD, rawpmc_amd_probe },
	{ X86_VENDOR_HYGON, RAWPMC_VENDOR_AMD, rawpmc_amd_probe },
};

int rawpmc_refusal_errno(enum rawpmc_refusal refusal)
{
	switch (refusal) {
	case RAWPMC_REFUSED_NOTHING:
		return 0;
	case RAWPMC_REFUSED_CPU_ABSENT:
	case RAWPMC_REFUSED_CPU_OFFLINE:
		return -ENXIO;
	case RAWPMC_REFUSED_NO_PMU:
	case RAWPMC_REFUSED_NETBURST:
	case RAWPMC_REFUSED_FAKE_PMU:
	case RAWPMC_REFUSED_DEAD_COUNTER:
		return -ENODEV;
	case RAWPMC_REFUSED_MSR_FAULT:
		return -EIO;
	case RAWPMC_REFUSED_CPU_TAKEN:
	case RAWPMC_REFUSED_THREAD_TAKEN:
	case RAWPMC_REFUSED_RESERVED:
	case RAWPMC_REFUSED_COUNTER_BUSY:
	case RAWPMC_REFUSED_STARVED:
	case RAWPMC_REFUSED_WATCHDOG:
	case RAWPMC_REFUSED_MEDIATED:
	case RAWPMC_REFUSED_UNCORE_BUSY:
	case RAWPMC_REFUSED_IBS_BUSY:
	case RAWPMC_REFUSED_PEBS_GUESTS:
	case RAWPMC_REFUSED_PEBS_BUFFER:
		return -EBUSY;
	case RAWPMC_REFUSED_NO_MEMORY:
		return -ENOMEM;
	case RAWPMC_REFUSED_NO_APIC:
	case RAWPMC_REFUSED_NO_FREEZE:
	case RAWPMC_REFUSED_NO_SOURCE:
	case RAWPMC_REFUSED_NO_PRECISE:
		return -EOPNOTSUPP;
	case RAWPMC_REFUSED_PROBE:
		return -ENOENT;
	case RAWPMC_REFUSED_CAPABILITY:
	case RAWPMC_REFUSED_LOCKDOWN:
		return -EPERM;
	case RAWPMC_REFUSED_MEMORY_LIMIT:
		return -EDQUOT;
	default:
		return -EINVAL;
	}
}

/*
 * The counters of this CPU that are really counting, laid out as in the global
 * control. The enable bit alone says nothing: an idle perf leaves it set on a P6.
 */
int rawpmc_pmu_read_busy(const struct rawpmc_pmu *pmu, u64 *busy)
{
	const struct rawpmc_family *family = pmu->family;
	unsigned long general = pmu->info.general;
	unsigned long fixed = pmu->info.fixed;
	bool enabled = false;
	unsigned int i;
	u64 value = 0;

	*busy = 0;
	for_each_set_bit(i, &general, RAWPMC_MAX_GENERAL) {
		if (rawpmc_rdmsr(rawpmc_bank_msr(&family->selects, i), &value))
			return -EIO;
		if (!i || !family->shared_enable)
			enabled = value & SELECT_EN;
		if (enabled && (value & SELECT_RINGS))
			*busy |= BIT_ULL(i);
	}

	if (fixed && rawpmc_rdmsr(family->fixed_ctrl, &value))
		return -EIO;
	for_each_set_bit(i, &fixed, RAWPMC_MAX_FIXED)
		if ((value >> (i * FIXED_CTRL_BITS)) & (FIXED_CTRL_OS | FIXED_CTRL_USR))
			*busy |= BIT_ULL(GLOBAL_FIXED_SHIFT + i);
	return 0;
}

/* The cores of a hybrid differ, so nothing is taken from the boot CPU. */
static void probe_here(void *data)
{
	struct cpuinfo_x86 *c = &cpu_data(smp_processor_id());
	struct rawpmc_pmu *pmu = data;
	struct rawpmc_pmu_info *info = &pmu->info;
	unsigned int i;
	u64 busy;

	info->family = c->x86;
	info->model = c->x86_model;
	info->stepping = c->x86_stepping;
	if (cpu_has(c, X86_FEATURE_HYPERVISOR))
		info->features |= RAWPMC_PMU_HYPERVISOR;
	if (cpumask_weight(topology_sibling_cpumask(info->cpu)) > 1)
		info->features |= RAWPMC_PMU_SMT;

	for (i = 0; i < ARRAY_SIZE(vendors); i++) {
		if (vendors[i].x86_vendor == c->x86_vendor) {
			info->vendor = vendors[i].id;
			vendors[i].probe(pmu, c);
		}
	}
	if (!pmu->family) {
		info->refusal = info->refusal ?: RAWPMC_REFUSED_NO_PMU;
		return;
	}
	if (rawpmc_pmu_read_busy(pmu, &busy)) {
		info->refusal = RAWPMC_REFUSED_MSR_FAULT;
		return;
	}

	info->kind = pmu->family->kind;
	info->general_busy = lower_32_bits(busy);
	info->fixed_busy = upper_32_bits(busy);
	if (IS_ENABLED(CONFIG_X86_LOCAL_APIC) && boot_cpu_has(X86_FEATURE_APIC))
		info->features |= RAWPMC_PMU_OVERFLOW;
	if (pmu->family->placeholder_select && !pmu->harmed_by_perf)
		info->features |= RAWPMC_PMU_BESIDE_PERF;
}

/* Whether this CPU has the PMU that @pmu describes, which was found on another. */
bool rawpmc_pmu_is_here(const struct rawpmc_pmu *pmu)
{
	struct rawpmc_pmu here = { .info.cpu = smp_processor_id() };
	const struct rawpmc_pmu_info *a = &pmu->info, *b = &here.info;

	probe_here(&here);
	return !b->refusal && here.family == pmu->family && a->family == b->family &&
	       a->model == b->model && a->core_id == b->core_id && a->general == b->general &&
	       a->fixed == b->fixed && a->extras == b->extras;
}

enum rawpmc_refusal rawpmc_pmu_probe(struct rawpmc_pmu *pmu, unsigned int cpu)
{
	memset(pmu, 0, sizeof(*pmu));
	pmu->info.size = sizeof(pmu->info);
	pmu->info.cpu = cpu;

	cpus_read_lock();
	if (cpu >= nr_cpu_ids || !cpu_present(cpu))
		pmu->info.refusal = RAWPMC_REFUSED_CPU_ABSENT;
	else if (smp_call_function_single(cpu, probe_here, pmu, true))
		pmu->info.refusal = RAWPMC_REFUSED_CPU_OFFLINE;
	cpus_read_unlock();

	return pmu->info.refusal;
}
