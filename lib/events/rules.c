// SPDX-License-Identifier: MIT
#include "events/catalog.h"
#include "events/rules.h"

#define ALL 0xffffffffU
#define EVEN_COUNTERS 0x55555555U
#define CHECKPOINT_COUNTER 0x4U
#define ZEN_FLOPS 0x003
#define ZEN3_MISS_BUFFERS 0x05f
#define SMT_COUNTERS 0xfU /* those that a thread has with SMT on */
#define LION_COVES (LION_COVE | COUGAR_COVE)
#define SIBLING_BUG UARCHS(SANDY_BRIDGE, HASWELL)

/* An event on the wrong counter gives a wrong count, not a fault. The first row that fits holds. */
static const struct counter_rule {
	uint64_t uarchs;
	struct {
		uint16_t first, last; /* event codes */
		uint8_t umask, umask_bits; /* those bits must have that value */
	};
	uint32_t counters;
} counter_rules[] = {
/* clang-format off */
#define RANGE(first, last) { first, last, 0, 0 }
#define EVENT(event) RANGE(event, event)
#define CODE(code) { (code) & 0xff, (code) & 0xff, (code) >> 8, 0xff }
	{ ANY_P6 | CORE_DUO, EVENT(0xc1), 0x1 },
	{ ANY_P6 | CORE2, EVENT(0x10), 0x1 },
	{ UARCHS(P6, CORE2), RANGE(0x11, 0x13), 0x2 },
	{ UARCHS(P6, CORE2), EVENT(0x14), 0x1 },
	{ CORE_DUO | CORE2, EVENT(0x19), 0x2 },
	{ CORE2, EVENT(0x18), 0x1 },
	{ CORE2, EVENT(0xa1), 0x1 },
	{ CORE2, EVENT(0xc9), 0x1 },
	{ CORE2, EVENT(0xcb), 0x1 },

	{ NEHALEM, RANGE(0x40, 0x43), 0x3 },
	{ NEHALEM, EVENT(0x48), 0x3 },
	{ NEHALEM | WESTMERE, RANGE(0x4c, 0x4e), 0x3 },
	{ NEHALEM | WESTMERE, RANGE(0x51, 0x52), 0x3 },
	{ NEHALEM, EVENT(0x53), 0x3 },
	{ NEHALEM, CODE(0x01b7), 0x4 },
	{ NEHALEM | WESTMERE, EVENT(0x63), 0x3 },
	{ WESTMERE, EVENT(0x60), 0x1 },
	{ WESTMERE, EVENT(0xb3), 0x1 },

	{ SANDY_BRIDGE, EVENT(0x48), 0x4 },
	{ SANDY_BRIDGE, CODE(0x02a3), 0x4 },
	{ SANDY_BRIDGE, CODE(0x06a3), 0x4 },
	{ UARCHS(IVY_BRIDGE, BROADWELL) | LION_COVES, CODE(0x0148), 0x4 },
	{ IVY_BRIDGE | HASWELL | LION_COVES, CODE(0x08a3), 0x4 },
	{ IVY_BRIDGE | HASWELL | LION_COVES, CODE(0x0ca3), 0x4 },
	{ BROADWELL, { 0xa3, 0xa3, 0x08, 0x08 }, 0x4 },
	{ UARCHS(SANDY_BRIDGE, SKYLAKE), CODE(0x01c0), 0x2 },
	{ UARCHS(SANDY_BRIDGE, HASWELL), EVENT(0xcd), 0x8 },
	{ UARCHS(SANDY_BRIDGE, HASWELL), CODE(0x04a3), 0xf },
	{ SANDY_BRIDGE | IVY_BRIDGE, CODE(0x05a3), 0xf },
	{ IVY_BRIDGE, CODE(0x02a3), 0xf },
	{ IVY_BRIDGE, CODE(0x06a3), 0xf },
	{ IVY_BRIDGE, CODE(0x0279), 0xf },
	{ IVY_BRIDGE, CODE(0x019c), 0xf },
	{ UARCHS(SANDY_BRIDGE, SKYLAKE), RANGE(0xd0, 0xd3), 0xf },
	{ BROADWELL | SKYLAKE, EVENT(0xcd), 0xf },
	{ SKYLAKE, EVENT(0xc6), 0xf },

	{ ICE_LAKE, RANGE(0x03, 0x0a), 0xf },
	{ ICE_LAKE, RANGE(0x1f, 0x28), 0xf },
	{ ICE_LAKE, EVENT(0x32), 0xf },
	{ ICE_LAKE, RANGE(0x48, 0x56), 0xf },
	{ ICE_LAKE, RANGE(0x60, 0x8b), 0xf },
	{ ICE_LAKE, CODE(0x04a3), ALL },
	{ ICE_LAKE, CODE(0x10a3), ALL },
	{ ICE_LAKE, CODE(0x14a3), ALL },
	{ ICE_LAKE, EVENT(0xa3), 0xf },
	{ ICE_LAKE, RANGE(0xa8, 0xb0), 0xf },
	{ ICE_LAKE, RANGE(0xb7, 0xbd), 0xf },
	{ ICE_LAKE, RANGE(0xd0, 0xe6), 0xf },
	{ ICE_LAKE, RANGE(0xef, 0xf4), 0xf },

	{ GOLDEN_COVES, EVENT(0x2e), ALL },
	{ GOLDEN_COVES, EVENT(0x3c), ALL },
	{ GOLDEN_COVES, RANGE(0x01, 0x8f), 0xf },
	{ GOLDEN_COVES, CODE(0x04a3), ALL },
	{ GOLDEN_COVES, CODE(0x10a3), ALL },
	{ GOLDEN_COVES, EVENT(0xa3), 0xf },
	{ COVES, CODE(0x04a4), 0x1 },
	{ COVES, CODE(0x08a4), 0x1 },
	{ GOLDEN_COVES, CODE(0x02cd), 0x1 },
	{ GOLDEN_COVES | PANTHER_COVE, EVENT(0xce), 0x1 },
	{ LION_COVES, CODE(0x87d0), ALL },
	{ GOLDEN_COVES | LION_COVES, RANGE(0xd0, 0xdf), 0xf },
	{ LION_COVES | PANTHER_COVE, EVENT(0x20), 0xf },
	{ LION_COVES, RANGE(0x2a, 0x2b), 0xf },
	{ LION_COVES, CODE(0x0175), 0x4 },
	{ LION_COVES | PANTHER_COVE, CODE(0x10a4), 0x8 },
	{ LION_COVES | PANTHER_COVE, CODE(0x01b1), 0x8 },
	{ LION_COVES | PANTHER_COVE, CODE(0x02cd), 0x3 },
	{ LION_COVES, CODE(0x00e0), 0xf },
	{ PANTHER_COVE, CODE(0x0446), 0xf },
	{ PANTHER_COVE, CODE(0x0846), 0xf },
	{ PANTHER_COVE, CODE(0x0847), 0xf },
	{ PANTHER_COVE, CODE(0x0148), 0xf },
	{ PANTHER_COVE, CODE(0x0275), 0xf },
	{ PANTHER_COVE, CODE(0x0176), 0xf },
	{ PANTHER_COVE, EVENT(0x79), 0xf },
	{ PANTHER_COVE, CODE(0x01b2), 0xf },
	{ PANTHER_COVE, CODE(0x02b2), 0xf },
	{ PANTHER_COVE, RANGE(0xd0, 0xd1), 0xf },
	{ PANTHER_COVE, EVENT(0xd4), 0xf },
	{ PANTHER_COVE, EVENT(0xd6), 0xf },
	{ PANTHER_COVE, EVENT(0xdf), 0xf },

	{ ARCTIC_WOLF, CODE(0x0175), 0x1 },
	{ ARCTIC_WOLF, CODE(0x0275), 0x2 },
	{ ARCTIC_WOLF, CODE(0x21d3), 0x1 },
	{ ARCTIC_WOLF, CODE(0x22d3), 0x1 },

	/* Events 0 and 4 need counter 3 only for some umasks, but it is right for all. */
	{ BULLDOZER, EVENT(0x000), 0x08 },
	{ BULLDOZER, RANGE(0x003, 0x004), 0x08 },
	{ BULLDOZER, EVENT(0x00b), 0x08 },
	{ BULLDOZER, EVENT(0x00d), 0x08 },
	{ BULLDOZER, RANGE(0x000, 0x01f), 0x38 },
	{ BULLDOZER, EVENT(0x023), 0x07 },
	{ BULLDOZER, EVENT(0x02d), 0x08 },
	{ BULLDOZER, EVENT(0x02e), 0x09 },
	{ BULLDOZER, EVENT(0x031), 0x07 },
	{ BULLDOZER, EVENT(0x043), 0x07 },
	{ BULLDOZER, RANGE(0x045, 0x046), 0x07 },
	{ BULLDOZER, RANGE(0x054, 0x055), 0x07 },
	{ BULLDOZER, EVENT(0x08f), 0x01 },
	{ BULLDOZER, RANGE(0x060, 0x09f), 0x07 },
	{ BULLDOZER, RANGE(0x0d0, 0x0da), 0x07 },
	{ BULLDOZER, RANGE(0x0e0, 0x0ff), 0 }, /* the northbridge's */
	{ BULLDOZER, RANGE(0x100, 0x11f), 0x38 },
	{ BULLDOZER, RANGE(0x187, 0x188), 0x01 },
	{ BULLDOZER, RANGE(0x160, 0x19f), 0x07 },
	{ BULLDOZER, EVENT(0x1c0), 0x38 },
	{ BULLDOZER, EVENT(0x1d6), ALL },
	{ BULLDOZER, EVENT(0x1d8), ALL },
	{ BULLDOZER, RANGE(0x1d0, 0x1df), 0x07 },
	{ BULLDOZER, RANGE(0x1e0, 0x1ff), 0 },
	/* clang-format on */
};

static const struct extra_rule extra_rules[] = {
	{ UARCHS(NEHALEM, ICE_LAKE), NEEDS_OFFCORE, { 0x01b7, 0x01bb } },
	{ UARCHS(GOLDEN_COVE, COUGAR_COVE), NEEDS_OFFCORE, { 0x012a, 0x012b } },
	{ UARCHS(SILVERMONT, DARKMONT), NEEDS_OFFCORE, { 0x01b7, 0x02b7 } },
	{ UARCHS(SKYLAKE, GOLDEN_COVE), NEEDS_FRONTEND, { 0x01c6, 0x01c6 } },
	{ COVES, NEEDS_FRONTEND, { 0x02c6, 0x03c6 } },
	{ COVES, NEEDS_FRONTEND, { 0x40ad, 0x04c2 } },
	{ NEHALEM | WESTMERE, NEEDS_PEBS, { 0x100b, 0x100b } },
	{ UARCHS(SANDY_BRIDGE, PANTHER_COVE), NEEDS_PEBS, { 0x01cd, 0x01cd } },
	{ UARCHS(GRACEMONT, ARCTIC_WOLF), NEEDS_PEBS, { 0x05d0, 0x05d0 } },
	/* Snoop response, and then off-module response. */
	{ UARCHS(CRESTMONT, ARCTIC_WOLF), NEEDS_OTHER, { 0x0127, 0x0227 } },
	{ PANTHER_COVE, NEEDS_OTHER, { 0x012a, 0x022a } },
	{ PANTHER_COVE, NEEDS_OTHER, { 0x042a, 0x082a } },
	{ PANTHER_COVE, NEEDS_OTHER, { 0x014f, 0x024f } },
	{ PANTHER_COVE, NEEDS_OTHER, { 0x044f, 0x084f } },
	{ PANTHER_COVE, NEEDS_OTHER, { 0x01d6, 0x02d6 } },
	{ PANTHER_COVE, NEEDS_OTHER, { 0x04d6, 0x08d6 } },
	{ ARCTIC_WOLF, NEEDS_OTHER, { 0x01b7, 0x02b7 } },
	{ ARCTIC_WOLF, NEEDS_OTHER, { 0x04b7, 0x08b7 } },
};

static unsigned int event_of(const struct core *core, uint64_t select)
{
	return select_get(select,
			  SELECT_EVENT | (core->uarch & ANY_AMD ? SELECT_AMD_EVENT_HIGH : 0));
}

bool rules_needs_pair(const struct core *core, uint64_t select)
{
	unsigned int event = event_of(core, select);

	/* Without Merge, Zen 3 counts a quarter of its miss buffers, rounded down. */
	return core->pmu.features & RAWPMC_PMU_PAIRS &&
	       (event == ZEN_FLOPS || (core->uarch == ZEN3 && event == ZEN3_MISS_BUFFERS));
}

uint32_t rules_counters(const struct core *core, uint64_t select)
{
	unsigned int event = event_of(core, select), umask = select_get(select, SELECT_UMASK);
	uint32_t counters = ALL;

	if (rules_needs_pair(core, select))
		return EVEN_COUNTERS & (core->pmu.general >> 1);
	if (core->uarch & ANY_INTEL && select & SELECT_INTEL_IN_TX_CHECKPOINT)
		counters = CHECKPOINT_COUNTER;
	/* The counters that Broadwell gains without SMT stand still unless the OS bit is set. */
	if (core->uarch == BROADWELL && !(select & RAWPMC_SELECT_OS))
		counters &= SMT_COUNTERS;
	for (size_t i = 0; i < ARRAY_SIZE(counter_rules); i++) {
		const struct counter_rule *row = &counter_rules[i];

		if (row->uarchs & core->uarch && event >= row->first && event <= row->last &&
		    (umask & row->umask_bits) == row->umask)
			return counters & row->counters;
	}
	return counters;
}

const struct extra_rule *rules_extra(uint64_t uarchs, uint64_t select)
{
	for (size_t i = 0; i < ARRAY_SIZE(extra_rules); i++) {
		const struct extra_rule *rule = &extra_rules[i];

		if (rule->uarchs & uarchs && ((select & SELECT_CODE) == rule->codes[0] ||
					      (select & SELECT_CODE) == rule->codes[1]))
			return rule;
	}
	return NULL;
}

const char *rules_refusal(const struct core *core, uint64_t select)
{
	unsigned int umask = select_get(select, SELECT_UMASK);

	if (core->uarch & ANY_INTEL && select & RAWPMC_SELECT_ANY &&
	    select & (SELECT_INTEL_IN_TX | SELECT_INTEL_IN_TX_CHECKPOINT))
		return "in_tx and in_tx_cp do not work together with any";
	if (core->uarch == BULLDOZER && event_of(core, select) == 0x031 && umask & (umask - 1))
		return "this event takes one umask bit at a time";
	return NULL;
}

/* The events of AMD's erratum 1292. Errata 990 and 1291 are its forerunners. */
static bool zen_overcounts(const struct core *core, unsigned int event)
{
	switch (event) {
	case 0x0c0 ... 0x0c5:
	case 0x0c8 ... 0x0ca:
	case 0x0cc:
	case 0x1c7:
	case 0x1d0:
		return core->uarch & UARCHS(ZEN1, ZEN3);
	case 0x0d1:
		return core->uarch & (ZEN2 | ZEN3);
	default:
		return false;
	}
}

static const char *fixed_warning(const struct core *core, uint64_t select)
{
	unsigned int event = event_of(core, select), code = select & SELECT_CODE;

	if (p6_takes_states(core, select) && !(select & 0x0f00))
		return "it counts nothing, as its umask chooses no line state; 0x0f chooses all four";
	if (p6_takes_states(core, select) && select & 0xc000)
		return "umask bits 6 and 7 are undefined on a P6, and programmed as given; leave them 0";
	if (core->uarch & ANY_ARCHITECTURAL && !event)
		return "event 0 counts nothing on a general counter; fixed counters go by name, as in ref-cycles";
	if (core->uarch & SIBLING_BUG && core->pmu.features & RAWPMC_PMU_SMT && event >= 0xd0 &&
	    event <= 0xd3)
		return "events 0xd0 to 0xd3 leak into the sibling thread's counter of the same number (errata BJ122, BV98, HSD29); count on one thread of each core only";
	if (core->uarch == NEHALEM && code == 0x00c5)
		return "this event is unreliable (erratum AAJ80); 0x7f89 counts executed mispredictions";
	if (core->uarch == NEHALEM && code == 0x7f89)
		return "this counts mispredictions executed, more than retire; the retired event is unreliable (erratum AAJ80)";
	if (zen_overcounts(core, event))
		return "retired instructions, ops and branches may be overcounted (AMD errata 990, 1291, 1292)";
	if (core->uarch == ZEN1 && event == 0x041)
		return "miss buffer allocations may be miscounted (AMD erratum 1047)";
	if (core->uarch & ANY_ZEN && (event == 0x080 || event == 0x081))
		return "AMD says that events 0x80 and 0x81 miscount; 0x1060 counts instruction cache misses";
	if (core->uarch & (K7 | K10) && (event & 0xe0) == 0xe0)
		return "northbridge events share their counters among a node's cores; count on one core of each node only";
	if (select & SELECT_INVERT && !(select & SELECT_CMASK))
		return "inv has no effect without a cmask";
	return "";
}

struct long_text rules_warning(const struct core *core, uint64_t select)
{
	unsigned int umask = select_get(select, SELECT_UMASK);
	bool misses = umask == 0x01;
	struct long_text warning;

	/* From the Core Duo on, this event's umask also has to choose a core. */
	if (!(core->uarch & (ANY_P6 | BULLDOZER)) && event_of(core, select) == 0x2e && umask &&
	    umask <= 0x0f)
		snprintf(warning.text, sizeof(warning.text),
			 "this is a P6 encoding, undefined here and programmed as given; use %s",
			 core->uarch & ANY_AMD ? (misses ? "cache-misses" : "cache-references") :
						 (misses ? "0x412e" : "0x4f2e"));
	else
		snprintf(warning.text, sizeof(warning.text), "%s", fixed_warning(core, select));
	return warning;
}
