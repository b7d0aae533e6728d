// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "events/precise.h"

#define WITH_SKID                                                       \
	"for samples with skid, leave out the 'p', or record " SETTING( \
		events) " cache-misses " SETTING(ADDRESSES)

#define INTEL_CYCLES 0x003c
/* The cycles in which fewer than 16 instructions retire, which is all of them. */
#define SKYLAKE_CYCLES 0x108000c0
#define INTEL_INSTRUCTIONS 0xc0
#define LOAD_LATENCY 0x01cd
#define ATOM_LOAD_LATENCY 0x05d0
#define ATOM_STORE_LATENCY 0x06d0
#define AMD_CYCLES 0x0076
#define AMD_OPS 0x00c1
#define AMD_LOADS 0x0129
#define AMD_STORES 0x0229

const char *precise_obstacle(const struct core *core)
{
	if (core->pmu.features & (RAWPMC_PMU_PEBS | RAWPMC_PMU_IBS))
		return NULL;
	if (core->pmu.features & RAWPMC_PMU_PEBS_UNSAFE)
		return "PEBS could write into a guest's memory while a hypervisor's module is loaded; run 'sudo modprobe -r kvm_intel' or, " WITH_SKID;
	if (core->pmu.features & RAWPMC_PMU_HYPERVISOR)
		return "in a virtual machine rawpmc uses no PEBS, and IBS only if the hypervisor offers it; " WITH_SKID;
	return "precise samples need PEBS, from Skylake on, or Zen's IBS, and a 64-bit kernel that knows the CPU; " WITH_SKID;
}

static uint32_t pebs_counters(const struct core *core, uint64_t select)
{
	uint64_t code = select & SELECT_CODE;

	if (core->uarch & GOLDMONT)
		return 0x1;
	if (core->uarch & (SKYLAKE | GOLDMONT_PLUS))
		return 0xf;
	if (core->uarch & ANY_ATOM)
		return code == ATOM_LOAD_LATENCY ? 0x3 : code == ATOM_STORE_LATENCY ? 0xf : ~0U;
	if (core->uarch & UARCHS(LION_COVE, PANTHER_COVE))
		return code == LOAD_LATENCY ? ~0x3U : ~0U;
	if (core->uarch & GOLDEN_COVES &&
	    (code == LOAD_LATENCY || (select & SELECT_EVENT) == INTEL_INSTRUCTIONS))
		return ~0x1U;
	return ~0U;
}

const char *precise_encode(const struct core *core, struct encoding *encoding)
{
	uint64_t code = encoding->select & ~SELECT_RINGS;

	if (core->pmu.features & RAWPMC_PMU_IBS) {
		if (code != AMD_CYCLES && code != AMD_OPS && code != AMD_LOADS &&
		    code != AMD_STORES)
			return "IBS samples only on cycles, on ops (r0c1), and on mem-loads and mem-stores, which show the misses too; use one of those, or leave out the 'p'";
		encoding->constraint =
			(struct constraint){ .extra_value = encoding->constraint.extra_value };
		return NULL;
	}
	if (encoding->select & RAWPMC_SELECT_ANY)
		return "PEBS is for one thread of a core; leave out any=1";
	if (encoding->constraint.extras & ~(1 << RAWPMC_EXTRA_FRONTEND))
		return "it needs an offcore register; mem-loads shows where loads were served from";
	if (core->uarch == SKYLAKE && code == INTEL_CYCLES)
		encoding->select ^= INTEL_CYCLES ^ SKYLAKE_CYCLES;
	encoding->constraint.counters &= pebs_counters(core, encoding->select);
	return encoding->constraint.counters ? NULL :
					       "no general counter that has PEBS can count it";
}

/* Without it, Golden Cove gives a load's source wrongly. */
const char *precise_companion(const struct core *core, const struct encoding *encoding)
{
	return core->uarch == GOLDEN_COVE && (encoding->select & SELECT_CODE) == LOAD_LATENCY ?
		       "cpu/event=0x03,umask=0x82/" :
		       NULL;
}

uint64_t precise_counted_as(const struct rawpmc_pmu_info *pmu, uint64_t select)
{
	uint64_t code = select & ~SELECT_RINGS;

	if (pmu->features & RAWPMC_PMU_IBS)
		return code == AMD_CYCLES || code == AMD_OPS ? select : 0;
	return code == SKYLAKE_CYCLES ? select ^ SKYLAKE_CYCLES ^ INTEL_CYCLES : select;
}

int rawpmc_find_trigger(const char *events, char *trigger, size_t size)
{
	struct spec_list *list = calloc(1, sizeof(*list));
	int err = list ? spec_parse_list(list, events) : out_of_memory();
	const struct spec *first = NULL;

	if (size)
		*trigger = '\0';
	for (unsigned int i = 0; !err && size && i < list->count; i++) {
		const struct spec *spec = &list->specs[i];
		size_t used = strlen(trigger);

		/* perf's users put this first in a group, whose :p it then has too. */
		if (!strcasecmp(spec->name, "mem-loads-aux"))
			continue;
		if (first ? first->of_accesses && spec->of_accesses : spec->precise) {
			snprintf(trigger + used, size - used, "%s%s", first ? "," : "", spec->text);
			first = first ?: spec;
		}
	}
	if (!err && first)
		err = first->of_accesses ? RAWPMC_TRIGGER_ACCESSES : RAWPMC_TRIGGER_PRECISE;
	for (unsigned int i = 0; !err && size && i < list->count; i++) {
		if (list->specs[i].prefers_precise && spec_is_hardware(&list->specs[i])) {
			snprintf(trigger, size, "%s", list->specs[i].text);
			err = RAWPMC_TRIGGER_PREFERRED;
		}
	}
	free(list);
	return err;
}
