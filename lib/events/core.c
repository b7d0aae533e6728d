// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "events/table.h"

#define CRESTMONT_NATIVE_MODEL 2

static bool model_matches(const struct model *model, const struct rawpmc_pmu_info *pmu)
{
	unsigned int vendor = model->uarch & ANY_AMD ? RAWPMC_VENDOR_AMD : RAWPMC_VENDOR_INTEL;

	if (pmu->vendor != vendor || pmu->family != model->family ||
	    pmu->stepping < model->min_stepping)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(model->numbers) && model->numbers[i].last; i++)
		if (pmu->model >= model->numbers[i].first && pmu->model <= model->numbers[i].last)
			return true;
	return false;
}

bool model_is_hidden(const struct rawpmc_pmu_info *pmu)
{
	return pmu->family == 0xf && pmu->features & RAWPMC_PMU_HYPERVISOR;
}

const struct model *model_of(const struct rawpmc_pmu_info *pmu)
{
	/* Such a guest's events are those of a far newer host than a K8. */
	if (model_is_hidden(pmu))
		return NULL;
	for (const struct model *model = models; model->name; model++)
		if (model_matches(model, pmu))
			return model;
	return NULL;
}

/* "Ice Lake", "ice-lake" and "icelake" are one name. */
static bool same_letters(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " -_");
		b += strspn(b, " -_");
		if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return false;
		if (!*a)
			return true;
	}
}

const struct model *model_named(const char *name)
{
	for (const struct model *model = models; model->name; model++)
		if (same_letters(name, model->name) ||
		    (model->pfm && same_letters(name, model->pfm)))
			return model;
	return NULL;
}

static enum uarch unknown_uarch(const struct rawpmc_pmu_info *pmu)
{
	if (pmu->vendor == RAWPMC_VENDOR_AMD)
		return OTHER_AMD;
	return pmu->kind == RAWPMC_PMU_P6 ? P6 : OTHER_INTEL;
}

bool core_is_small(const struct core *core)
{
	return core->uarch & ANY_ATOM || core->pmu.core_id >> CORE_TYPE_SHIFT == CORE_TYPE_ATOM;
}

void core_init(struct core *core, const struct rawpmc_pmu_info *pmu)
{
	const struct model *model = model_of(pmu);
	const char *role = "";

	*core = (struct core){ .pmu = *pmu, .uarch = unknown_uarch(pmu) };
	if (pmu->features & RAWPMC_PMU_HYBRID)
		role = core_is_small(core) ? " E-core" : " P-core";
	if (model_is_hidden(pmu)) {
		snprintf(core->title, sizeof(core->title), "a generic virtual CPU");
		return;
	}
	if (!model) {
		snprintf(core->title, sizeof(core->title), "family %u model 0x%x%s", pmu->family,
			 pmu->model, role);
		return;
	}

	if (model->small_uarch && core_is_small(core)) {
		core->uarch = model->small_uarch;
		core->pfm = model->small_pfm;
		/* Arrow Lake's low-power cores are a generation older than its other small ones. */
		if (core->uarch == SKYMONT && (uint8_t)pmu->core_id == CRESTMONT_NATIVE_MODEL) {
			core->uarch = CRESTMONT;
			role = " low-power E-core";
		}
	} else {
		core->uarch = model->uarch;
		core->pfm = model->pfm;
	}
	snprintf(core->title, sizeof(core->title), "%s%s", model->name, role);
}

const char *core_pmu_name(const struct core *core)
{
	const struct model *model = model_of(&core->pmu);

	if (!core_is_small(core))
		return "cpu_core";
	return model && model->small_uarch > core->uarch ? "cpu_lowpower" : "cpu_atom";
}

const char *core_lacks_event(const struct core *core)
{
	return model_of(&core->pmu) ? "this CPU has no such event" :
				      "no event is known for it there";
}

uint64_t core_counters(const struct core *core)
{
	return core->pmu.general | (uint64_t)core->pmu.fixed << FIRST_FIXED;
}

static bool same_kind(const struct rawpmc_pmu_info *a, const struct rawpmc_pmu_info *b)
{
	return a->kind == b->kind && a->family == b->family && a->model == b->model &&
	       a->core_id == b->core_id && a->general == b->general && a->fixed == b->fixed &&
	       a->absent_events == b->absent_events && a->extras == b->extras &&
	       a->select_mask == b->select_mask;
}

int cores_add(struct cores *cores, const struct rawpmc_pmu_info *pmu)
{
	unsigned int kind = 0;

	while (kind < cores->count && !same_kind(&cores->kinds[kind].pmu, pmu))
		kind++;
	if (kind == MAX_CORE_KINDS)
		return failure(-E2BIG, "the CPUs have over %d kinds of PMU; choose fewer with %s",
			       MAX_CORE_KINDS, SETTING(cpus));
	if (kind == cores->count) {
		core_init(&cores->kinds[cores->count++], pmu);
		cores->kinds[kind].tables = cores->tables;
		cores->kinds[kind].notes = &cores->notes;
		for (unsigned int i = 0; i < kind; i++) {
			if (core_is_small(&cores->kinds[i]) == core_is_small(&cores->kinds[kind]))
				continue;
			cores->kinds[i].mixed = true;
			cores->kinds[kind].mixed = true;
		}
	}
	cores->kinds[kind].pmu.features |= pmu->features & RAWPMC_PMU_SMT;
	return kind;
}

void cores_free(struct cores *cores)
{
	for (unsigned int i = 0; i < cores->count; i++)
		table_free(cores->kinds[i].table);
	free(cores->notes);
	cores->notes = NULL;
	cores->count = 0;
}
