// SPDX-License-Identifier: GPL-2.0
/* Zen's L3, Data Fabric and unified memory controllers (UMC). */
#include <linux/bitfield.h>
#include <asm/processor.h>

#include "pmu/pmu.h"
#include "uncore/unit.h"

#define L3_PMC_CFG0 0xc0010230
#define DF_PERF_CTL0 0xc0010240
#define UMC_PERF_CTL0 0xc0010800

#define L3_COUNTERS 6
#define OLD_DF_COUNTERS 4

#define LEAF_CACHES 0x8000001d
#define CACHES_INDEX_L3 3
#define CACHES_EAX_SHARING GENMASK(25, 14)
#define LEAF_TOPOLOGY 0x8000001e
#define TOPOLOGY_ECX_NODE GENMASK(7, 0)
#define PERFMON_EAX_V2 BIT(0)
#define PERFMON_EBX_DF_COUNTERS GENMASK(15, 10)
#define PERFMON_EBX_UMC_COUNTERS GENMASK(21, 16)

#define LAST_ZEN1_MODEL 0x2f
/* Zen 1 numbers its complexes as if none had a core missing. */
#define ZEN1_COMPLEX_SHIFT 3

static bool is_zen1(void)
{
	return boot_cpu_data.x86 < FAMILY_ZEN3 && boot_cpu_data.x86_model <= LAST_ZEN1_MODEL;
}

static bool has_perfmon_v2(void)
{
	return boot_cpu_data.extended_cpuid_level >= LEAF_AMD_PERFMON &&
	       (cpuid_eax(LEAF_AMD_PERFMON) & PERFMON_EAX_V2);
}

static unsigned int this_complex(void)
{
	unsigned int eax, ebx, ecx, edx;

	cpuid_count(LEAF_CACHES, CACHES_INDEX_L3, &eax, &ebx, &ecx, &edx);
	return cpuid_eax(LEAF_TOPOLOGY) >>
	       (is_zen1() ? ZEN1_COMPLEX_SHIFT :
			    get_count_order(FIELD_GET(CACHES_EAX_SHARING, eax) + 1));
}

static unsigned int this_node(void)
{
	return FIELD_GET(TOPOLOGY_ECX_NODE, cpuid_ecx(LEAF_TOPOLOGY));
}

static void add_box(struct rawpmc_boxes *boxes, u32 msr, u8 nr_counters, u16 number)
{
	rawpmc_boxes_add(boxes, (struct rawpmc_box){ .selects = msr,
						     .counts = msr + 1,
						     .nr_counters = nr_counters,
						     .number = number });
}

static void find_l3(const struct rawpmc_unit *unit, unsigned int cpu, unsigned int domain,
		    struct rawpmc_boxes *boxes)
{
	add_box(boxes, L3_PMC_CFG0, L3_COUNTERS, 0);
}

static void find_fabric(const struct rawpmc_unit *unit, unsigned int cpu, unsigned int domain,
			struct rawpmc_boxes *boxes)
{
	add_box(boxes, DF_PERF_CTL0,
		has_perfmon_v2() ? FIELD_GET(PERFMON_EBX_DF_COUNTERS, cpuid_ebx(LEAF_AMD_PERFMON)) :
				   OLD_DF_COUNTERS,
		0);
}

struct umc_leaf {
	unsigned int nr_counters, nr_active;
};

static void read_umc_leaf(void *data)
{
	struct umc_leaf *leaf = data;

	leaf->nr_counters = FIELD_GET(PERFMON_EBX_UMC_COUNTERS, cpuid_ebx(LEAF_AMD_PERFMON));
	leaf->nr_active = hweight32(cpuid_ecx(LEAF_AMD_PERFMON));
}

/* The controllers that have memory share the socket's counters evenly. */
static void find_umcs(const struct rawpmc_unit *unit, unsigned int cpu, unsigned int domain,
		      struct rawpmc_boxes *boxes)
{
	struct umc_leaf leaf = {};
	unsigned int i;

	smp_call_function_single(cpu, read_umc_leaf, &leaf, true);
	for (i = 0; i < leaf.nr_active; i++) {
		unsigned int each = leaf.nr_counters / leaf.nr_active;

		add_box(boxes, UMC_PERF_CTL0 + 2 * each * i, each, domain * leaf.nr_active + i);
	}
}

#define MSR_PAIRS .select_stride = 2, .count_stride = 2
#define L3 .domain = this_complex, .find = find_l3, .width = 48, .enable = BIT(22), MSR_PAIRS
#define FABRIC .domain = this_node, .find = find_fabric, .width = 48, .enable = BIT(22), MSR_PAIRS

/* Besides the event and umask, these choose the slices, cores and threads. */
static const struct rawpmc_unit zen_l3 = { L3, .select_mask = 0xff0f00000000ffff };
static const struct rawpmc_unit zen3_l3 = { L3, .select_mask = 0x0307dc000000ffff };

static const struct rawpmc_unit zen_fabric = { FABRIC, .select_mask = 0x1800000f0000ffff };
static const struct rawpmc_unit zen4_fabric = { FABRIC, .select_mask = 0x0000003f0f00ffff };

/* Each channel's requests with data. Bit 8 of the event goes to bit 32. */
static const u64 dram_channels[] = { 0x000003807, 0x000003847, 0x000003887, 0x0000038c7,
				     0x100003807, 0x100003847, 0x100003887, 0x1000038c7 };

static const struct rawpmc_unit zen_dram = {
	FABRIC,
	.multiplexed = dram_channels,
	.nr_multiplexed = ARRAY_SIZE(dram_channels),
};

static const struct rawpmc_unit umc = {
	.domain = this_node,
	.find = find_umcs,
	.width = 47,
	.saturates = true,
	.numbered_by_machine = true,
	.select_mask = 0x3ff,
	.enable = BIT(31),
	MSR_PAIRS,
};

const struct rawpmc_unit *rawpmc_amd_unit(unsigned int kind)
{
	bool has_fabric = boot_cpu_has(X86_FEATURE_PERFCTR_NB);

	if (boot_cpu_data.x86 < FAMILY_ZEN || !boot_cpu_has(X86_FEATURE_TOPOEXT))
		return NULL;
	if (kind == RAWPMC_EVENT_AMD_L3 && boot_cpu_has(X86_FEATURE_PERFCTR_LLC))
		return boot_cpu_data.x86 < FAMILY_ZEN3 ? &zen_l3 : &zen3_l3;
	if (kind == RAWPMC_EVENT_AMD_DF && has_fabric)
		return has_perfmon_v2() ? &zen4_fabric : &zen_fabric;
	if (kind == RAWPMC_EVENT_AMD_DRAM && has_fabric && !has_perfmon_v2())
		return &zen_dram;
	return kind == RAWPMC_EVENT_AMD_UMC && has_perfmon_v2() ? &umc : NULL;
}
