// SPDX-License-Identifier: MIT
/* Describing a PMU without the module: from CPUID, or from the name of a model. */
#include <cpuid.h>
#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpuset.h"
#include "events/core.h"
#include "events/select.h"

#define OFFCORE (1 << RAWPMC_EXTRA_OFFCORE0 | 1 << RAWPMC_EXTRA_OFFCORE1)
#define ALL_EXTRAS (OFFCORE | 1 << RAWPMC_EXTRA_FRONTEND)
#define TSX (SELECT_INTEL_IN_TX | SELECT_INTEL_IN_TX_CHECKPOINT)
/* By default the kernel lets other threads run at least once in this time. */
#define PATIENCE_SEC 1
#define VERSION_6_BITS (SELECT_INTEL_EQUAL | SELECT_INTEL_UMASK2)

/* Each microarchitecture as it is usually sold, with SMT on. */
static const struct layout {
	uint64_t uarchs;
	uint8_t kind;
	uint8_t nr_general;
	uint8_t fixed;
	uint8_t extras;
	uint64_t select_bits;
} layouts[] = {
	{ ANY_P6, RAWPMC_PMU_P6, 2, 0, 0, 0 },
	{ CORE_DUO, RAWPMC_PMU_INTEL, 2, 0, 0, 0 },
	{ CORE2, RAWPMC_PMU_INTEL, 2, 0x7, 0, 0 },
	{ NEHALEM, RAWPMC_PMU_INTEL, 4, 0x7, 1 << RAWPMC_EXTRA_OFFCORE0, RAWPMC_SELECT_ANY },
	{ UARCHS(WESTMERE, IVY_BRIDGE), RAWPMC_PMU_INTEL, 4, 0x7, OFFCORE, RAWPMC_SELECT_ANY },
	{ HASWELL | BROADWELL, RAWPMC_PMU_INTEL, 4, 0x7, OFFCORE, RAWPMC_SELECT_ANY | TSX },
	{ SKYLAKE, RAWPMC_PMU_INTEL, 4, 0x7, ALL_EXTRAS, RAWPMC_SELECT_ANY | TSX },
	{ UARCHS(ICE_LAKE, REDWOOD_COVE), RAWPMC_PMU_INTEL, 8, 0xf, ALL_EXTRAS, TSX },
	{ LION_COVE | COUGAR_COVE, RAWPMC_PMU_INTEL, 10, 0xf, ALL_EXTRAS, VERSION_6_BITS },
	{ PANTHER_COVE, RAWPMC_PMU_INTEL, 8, 0xf, 1 << RAWPMC_EXTRA_FRONTEND, VERSION_6_BITS },
	{ BONNELL, RAWPMC_PMU_INTEL, 2, 0x7, 0, RAWPMC_SELECT_ANY },
	{ SILVERMONT | KNIGHTS, RAWPMC_PMU_INTEL, 2, 0x7, OFFCORE, RAWPMC_SELECT_ANY },
	{ UARCHS(GOLDMONT, TREMONT), RAWPMC_PMU_INTEL, 4, 0x7, OFFCORE, 0 },
	{ GRACEMONT, RAWPMC_PMU_INTEL, 6, 0x7, OFFCORE, 0 },
	{ CRESTMONT, RAWPMC_PMU_INTEL, 8, 0x7, OFFCORE, 0 },
	{ SKYMONT | DARKMONT, RAWPMC_PMU_INTEL, 8, 0x77, OFFCORE, VERSION_6_BITS },
	{ ARCTIC_WOLF, RAWPMC_PMU_INTEL, 8, 0x77, 0, VERSION_6_BITS },
	{ OTHER_INTEL, RAWPMC_PMU_INTEL, 8, 0x7f, ALL_EXTRAS, VERSION_6_BITS },
	{ K7 | K10, RAWPMC_PMU_AMD_K7, 4, 0, 0, SELECT_AMD_EVENT_HIGH },
	{ UARCHS(BULLDOZER, ZEN3), RAWPMC_PMU_AMD_CORE, 6, 0, 0, SELECT_AMD_EVENT_HIGH },
	{ ANY_AMD, RAWPMC_PMU_AMD_V2, 6, 0, 0, SELECT_AMD_EVENT_HIGH },
};

struct leaf {
	unsigned int eax, ebx, ecx, edx;
};

static struct leaf cpuid(unsigned int number, unsigned int subleaf)
{
	struct leaf leaf = { 0 };

	__get_cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

/* Fill in the counters from the identity. */
static void assume_layout(struct rawpmc_pmu_info *pmu)
{
	const struct layout *layout = layouts;
	struct core core;

	core_init(&core, pmu);
	while (!(layout->uarchs & core.uarch))
		layout++;
	pmu->kind = layout->kind;
	pmu->general = (1U << layout->nr_general) - 1;
	pmu->fixed = layout->fixed;
	pmu->extras = layout->extras;
	pmu->select_mask = SELECT_COMMON | layout->select_bits;
	if (pmu->features & RAWPMC_PMU_HYBRID)
		pmu->select_mask &= ~TSX;
	if (core.uarch & ANY_ZEN)
		pmu->features |= RAWPMC_PMU_PAIRS;
}

static unsigned int vendor_named(const char *name)
{
	if (!strcasecmp(name, "GenuineIntel"))
		return RAWPMC_VENDOR_INTEL;
	if (!strcasecmp(name, "AuthenticAMD") || !strcasecmp(name, "HygonGenuine"))
		return RAWPMC_VENDOR_AMD;
	return RAWPMC_VENDOR_OTHER;
}

/* Leaf 0xA gives only what a hybrid's cores have in common, so those keep their usual layout. */
static void read_intel_counters(struct rawpmc_pmu_info *pmu)
{
	struct leaf perfmon = cpuid(0xa, 0);
	unsigned int nr_general = perfmon.eax >> 8 & 0xff;

	pmu->version = perfmon.eax & 0xff;
	if (!pmu->version || nr_general >= FIRST_FIXED)
		return;
	pmu->absent_events = perfmon.ebx;
	if (cpuid(7, 1).eax & 1 << 8 && cpuid(0x23, 0).eax & 1 << 1) {
		pmu->general = cpuid(0x23, 1).eax;
		pmu->fixed = cpuid(0x23, 1).ebx;
	} else if (!(pmu->features & RAWPMC_PMU_HYBRID)) {
		pmu->general = (1U << nr_general) - 1;
	}
}

void pmu_from_cpuid(struct rawpmc_pmu_info *pmu)
{
	struct leaf top = cpuid(0, 0), identity = cpuid(1, 0);
	unsigned int vendor[] = { top.ebx, top.edx, top.ecx, 0 };

	*pmu = (struct rawpmc_pmu_info){
		.vendor = vendor_named((const char *)vendor),
		.family = identity.eax >> 8 & 0xf,
		.model = identity.eax >> 4 & 0xf,
		.stepping = identity.eax & 0xf,
		.core_id = cpuid(0x1a, 0).eax,
	};
	if (pmu->family >= 6)
		pmu->model |= identity.eax >> 12 & 0xf0;
	if (pmu->family == 0xf)
		pmu->family += identity.eax >> 20 & 0xff;
	if (identity.ecx >> 31)
		pmu->features |= RAWPMC_PMU_HYPERVISOR;
	if (cpuid(7, 0).edx & 1 << 15)
		pmu->features |= RAWPMC_PMU_HYBRID;
	if (cpuid(7, 0).ebx & 1 << 2)
		pmu->features |= RAWPMC_PMU_ENCLAVE;
	assume_layout(pmu);
	if (pmu->vendor == RAWPMC_VENDOR_INTEL && !(cpuid(7, 0).ebx & (1 << 4 | 1 << 11)))
		pmu->select_mask &= ~TSX;
	if (pmu->vendor == RAWPMC_VENDOR_INTEL)
		read_intel_counters(pmu);
	if (pmu->vendor == RAWPMC_VENDOR_AMD && !(cpuid(0x80000001, 0).ecx & 1 << 23)) {
		pmu->kind = RAWPMC_PMU_AMD_K7;
		pmu->general = 0xf;
	}
}

static void *identify_thread(void *pmu)
{
	pmu_from_cpuid(pmu);
	return NULL;
}

/* A real-time task may never let the thread run. It then describes the caller's CPU instead. */
static int join_or_recall(pthread_t thread)
{
	struct cpuset here = { 0 };
	struct timespec limit;

	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec += PATIENCE_SEC;
	if (!pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &limit))
		return 0;
	cpuset_add(&here, sched_getcpu());
	pthread_setaffinity_np(thread, sizeof(here.bits), here.bits);
	return pthread_join(thread, NULL);
}

/* In a thread of its own, since the caller's affinity cannot be read back and restored exactly. */
static bool identify_cpu(int cpu, struct rawpmc_pmu_info *pmu)
{
	struct cpuset one = { 0 };
	pthread_attr_t attr;
	pthread_t thread;
	int err;

	cpuset_add(&one, cpu);
	pthread_attr_init(&attr);
	err = pthread_attr_setaffinity_np(&attr, sizeof(one.bits), one.bits) ?:
		      pthread_create(&thread, &attr, identify_thread, pmu)   ?:
									       join_or_recall(thread);
	pthread_attr_destroy(&attr);
	return !err;
}

static int identify_machine(struct cores *cores)
{
	struct cpuset cpus = { 0 };
	struct rawpmc_pmu_info pmu;

	pmu_from_cpuid(&pmu);
	if (pmu.features & RAWPMC_PMU_HYBRID)
		cpuset_from_sysfs(&cpus, "online");
	for_each_in_cpuset(cpu, &cpus)
		if (identify_cpu(cpu, &pmu) && cores_add(cores, &pmu) < 0)
			return -E2BIG;
	return cores->count ? 0 : cores_add(cores, &pmu);
}

static bool parse_name(const char *text, struct rawpmc_pmu_info *pmu)
{
	const struct model *model = model_named(text);

	if (!model)
		return false;
	pmu->vendor = model->uarch & ANY_AMD ? RAWPMC_VENDOR_AMD : RAWPMC_VENDOR_INTEL;
	pmu->family = model->family;
	pmu->model = model->numbers[0].first;
	pmu->stepping = model->min_stepping;
	return true;
}

/* As in Intel's mapfile.csv: GenuineIntel-6-55-4, with only the family in decimal. */
static bool parse_signature(const char *text, struct rawpmc_pmu_info *pmu)
{
	static const int bases[] = { 10, 16, 16 };
	unsigned long numbers[ARRAY_SIZE(bases)] = { 0 };
	char *copy = strndupa(text, 64), *rest = copy, *end = NULL;
	size_t count;
	bool valid;

	pmu->vendor = vendor_named(strsep(&rest, "-"));
	valid = pmu->vendor != RAWPMC_VENDOR_OTHER;
	for (count = 0; valid && rest && count < ARRAY_SIZE(bases); count++) {
		const char *field = strsep(&rest, "-");

		numbers[count] = strtoul(field, &end, bases[count]);
		valid = *field && !*end && numbers[count] <= UINT8_MAX;
	}

	pmu->family = numbers[0];
	pmu->model = numbers[1];
	pmu->stepping = numbers[2];
	return valid && count >= 2 && !rest;
}

static int refuse_model(const char *text)
{
	char names[2048], *end = names;

	for (const struct model *model = models; model->name; model++) {
		end = stpcpy(end, (model - models) % 6 ? " " : "\n  ");
		for (const char *c = model->name; *c; c++)
			*end++ = *c == ' ' ? '-' : tolower((unsigned char)*c);
	}
	*end = '\0';
	return bad_input("unknown CPU '%s'; %s takes a signature such as GenuineIntel-6-5E, or:%s",
			 text, SETTING(model), names);
}

static int add_assumed(struct cores *cores, struct rawpmc_pmu_info pmu, uint32_t core_id)
{
	pmu.core_id = core_id;
	assume_layout(&pmu);
	return cores_add(cores, &pmu) < 0 ? -E2BIG : 0;
}

int cores_identify(struct cores *cores, const char *text)
{
	struct rawpmc_pmu_info pmu = { 0 };
	const struct model *model;

	if (!text)
		return identify_machine(cores);
	if (!parse_name(text, &pmu) && !parse_signature(text, &pmu))
		return refuse_model(text);

	model = model_of(&pmu);
	if (!model || !model->small_uarch)
		return add_assumed(cores, pmu, 0);
	pmu.features = RAWPMC_PMU_HYBRID;
	return add_assumed(cores, pmu, CORE_TYPE_CORE << CORE_TYPE_SHIFT | model->native) ?:
		       add_assumed(cores, pmu, CORE_TYPE_ATOM << CORE_TYPE_SHIFT | model->native);
}
