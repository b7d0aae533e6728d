// SPDX-License-Identifier: MIT
/* The names that PAPI, libpfm4's "perf" table and LIKWID give to events. */
#include <string.h>

#include "events/catalog.h"
#include "events/spec.h"

#define FROM_SANDY_BRIDGE UARCHS(SANDY_BRIDGE, PANTHER_COVE)
#define FROM_ICE_LAKE UARCHS(ICE_LAKE, REDWOOD_COVE)

/* The first row that fits holds. It has a name of rawpmc's, or else a code. */
static const struct preset {
	const char *name;
	uint64_t uarchs;
	const char *same;
	uint64_t select;
} presets[] = {
	{ "PAPI_TOT_INS", ~0ULL, "instructions", 0 },
	{ "PAPI_TOT_CYC", ~0ULL, "cycles", 0 },
	{ "PAPI_REF_CYC", ANY_INTEL, "ref-cycles", 0 },
	{ "PAPI_BR_INS", ~0ULL, "branches", 0 },
	{ "PAPI_BR_CN", FROM_SANDY_BRIDGE, "conditional-branches", 0 },
	{ "PAPI_BR_MSP", SANDY_BRIDGE | IVY_BRIDGE | ANY_AMD, "branch-misses", 0 },
	{ "PAPI_BR_MSP", UARCHS(HASWELL, SKYLAKE), NULL, 0x01c5 },
	{ "PAPI_BR_MSP", FROM_ICE_LAKE, NULL, 0x11c5 },
	{ "PAPI_BR_NTK", UARCHS(SANDY_BRIDGE, REDWOOD_COVE), NULL, 0x10c4 },
	{ "PAPI_BR_TKN", ANY_AMD, NULL, 0x00c4 },
	{ "PAPI_LD_INS", FROM_SANDY_BRIDGE, "L1-dcache-loads", 0 },
	{ "PAPI_SR_INS", FROM_SANDY_BRIDGE, "L1-dcache-stores", 0 },
	{ "PAPI_L1_DCM", UARCHS(SANDY_BRIDGE, REDWOOD_COVE), NULL, 0x0151 },
	{ "PAPI_L3_TCA", FROM_SANDY_BRIDGE, "cache-references", 0 },
	{ "PAPI_L3_TCM", FROM_SANDY_BRIDGE, "cache-misses", 0 },
};

void papi_find(const struct core *core, const char *name, struct entry *entry)
{
	const struct preset *preset = presets, *end = presets + ARRAY_SIZE(presets);

	while (preset < end && !(same_name(name, preset->name) && preset->uarchs & core->uarch))
		preset++;
	if (preset == end)
		return;
	if (preset->same) {
		generic_find(core, preset->same, entry);
		cache_find(core, preset->same, entry);
		return;
	}
	*entry = (struct entry){ .name = preset->name,
				 .description = "A preset of PAPI's",
				 .source = "PAPI",
				 .select = preset->select,
				 .counters = GENERAL_COUNTERS };
}

static bool skip_prefix(char *name, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncasecmp(name, prefix, length) != 0)
		return false;
	memmove(name, name + length, strlen(name + length) + 1);
	return true;
}

void translate_perf_name(char *name)
{
	/* Each is no longer than the name that it replaces. */
	static const char *const others[][2] = { { "REF_CPU_CYCLES", "ref-cycles" },
						 { "PAGE_FAULTS_MIN", "minor-faults" },
						 { "PAGE_FAULTS_MAJ", "major-faults" } };

	skip_prefix(name, "perf::");
	if (!strncasecmp(name, "PERF_COUNT_HW_CACHE_", strlen("PERF_COUNT_HW_CACHE_")) &&
	    !strcasestr(name, "_REFERENCES") && !strcasestr(name, "_MISSES"))
		return;
	if (!skip_prefix(name, "PERF_COUNT_HW_") && !skip_prefix(name, "PERF_COUNT_SW_"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		size_t old = strlen(others[i][0]), new = strlen(others[i][1]);

		if (strncasecmp(name, others[i][0], old) != 0)
			continue;
		memcpy(name, others[i][1], new);
		memmove(name + new, name + old, strlen(name + old) + 1);
	}
}

/* LIKWID has an underscore for the dot before a unit mask. */
int likwid_find(struct core *core, const char *name, struct entry *entry)
{
	static const char *const own[][2] = {
		{ "INSTR_RETIRED_ANY", "instructions" },
		{ "CPU_CLK_UNHALTED_CORE", "cycles" },
		{ "CPU_CLK_UNHALTED_REF", "ref-cycles" },
		{ "CPU_CLOCKS_UNHALTED", "cycles" },
		{ "RETIRED_BRANCH_INSTR", "branches" },
		{ "RETIRED_MISP_BRANCH_INSTR", "branch-misses" },
		{ "TOPDOWN_SLOTS", "slots" },
	};
	char *dotted = strndupa(name, MAX_SPEC_LENGTH);
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (same_name(name, own[i][0]))
			generic_find(core, own[i][1], entry);
	if (strpbrk(name, ".:-"))
		return 0;
	for (char *at = dotted; !err && !entry->name && (at = strchr(at, '_')); *at++ = '_') {
		*at = '.';
		err = perfmon_find(core, dotted, entry);
		if (!err && !entry->name)
			libpfm_find(core, dotted, entry);
	}
	return err;
}
