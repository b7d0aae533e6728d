// SPDX-License-Identifier: MIT
/* Names that mean the same on every CPU that has them. */
#include <string.h>

#include "events/catalog.h"

#define NO_STALLS "this CPU has no such event; " SETTING(topdown) " shows where it stalls"
#define SKYLAKE_FORMULA UARCHS(SANDY_BRIDGE, SKYLAKE)
#define LATE_ATOMS UARCHS(TREMONT, ARCTIC_WOLF)
#define FROM_SKYMONT UARCHS(SKYMONT, ARCTIC_WOLF)
#define FROM_ZEN4 UARCHS(ZEN4, ZEN6)
#define WITH_RTM UARCHS(HASWELL, REDWOOD_COVE)
#define WITH_HLE UARCHS(HASWELL, SKYLAKE)
#define NEEDS_TSX (1U << 31)
#define ARCHITECTURAL(bit) (1U << (bit))
#define BRANCH_MISSES_ABSENT ARCHITECTURAL(6)
#define NEHALEM_MISPREDICTS_EXECUTED 0x7f89

struct variant {
	uint64_t uarchs;
	uint64_t select; /* 0 if only a fixed counter has it */
	uint64_t fixed;
};

static const struct generic {
	const char *names[4]; /* the rest are perf's and Intel's spellings */
	const char *description;
	uint32_t architectural; /* its bit in absent_events, or NEEDS_TSX */
	struct variant variants[7]; /* the first that fits */
} generics[] = {
	/* clang-format off */
	{ { "cycles", "cpu-cycles", "cpu_clk_unhalted.thread", "cpu_clk_unhalted.core" },
	  "Core clock cycles while not halted", ARCHITECTURAL(0),
	  { { ANY_P6, 0x0079, 0 }, { ANY_INTEL, 0x003c, FIXED_COUNTER(1) }, { ANY_AMD, 0x0076, 0 } } },
	{ { "instructions", "inst_retired.any" }, "Instructions retired", ARCHITECTURAL(1),
	  { { ANY_INTEL, 0x00c0, FIXED_COUNTER(0) }, { ANY_AMD, 0x00c0, 0 } } },
	{ { "ref-cycles", "cpu_clk_unhalted.ref_tsc" },
	  "Cycles at a constant rate while not halted", 0,
	  { { COVES | FROM_SKYMONT, 0x013c, FIXED_COUNTER(2) },
	    { UARCHS(CORE2, OTHER_INTEL), 0, FIXED_COUNTER(2) },
	    { FROM_ZEN4, 0x100000120, 0 } } },
	{ { "bus-cycles" }, "Bus or crystal clock cycles while not halted", ARCHITECTURAL(2),
	  { { ANY_P6, 0x0062, 0 }, { ANY_INTEL, 0x013c, 0 } } },
	{ { "cache-references" }, "Requests to the last-level cache (L2 on P6 and AMD)",
	  ARCHITECTURAL(3),
	  { { ANY_P6, 0x0f2e, 0 }, { ANY_INTEL, 0x4f2e, 0 }, { ANY_ZEN, 0xff60, 0 },
	    { ANY_AMD, 0x077d, 0 } } },
	{ { "cache-misses" }, "Requests that missed the last-level cache (L2 on P6 and AMD)",
	  ARCHITECTURAL(4),
	  { { ANY_P6, 0x012e, 0 }, { ANY_INTEL, 0x412e, 0 }, { ANY_ZEN, 0x0964, 0 },
	    { ANY_AMD, 0x077e, 0 } } },
	{ { "branches", "branch-instructions" }, "Branch instructions retired", ARCHITECTURAL(5),
	  { { ANY_INTEL, 0x00c4, 0 }, { ANY_AMD, 0x00c2, 0 } } },
	{ { "branch-misses" }, "Mispredicted branch instructions retired", BRANCH_MISSES_ABSENT,
	  { { ANY_INTEL, 0x00c5, 0 }, { ANY_AMD, 0x00c3, 0 } } },
	{ { "conditional-branches" },
	  "Conditional branches retired (executed, on Pentium M and Core 2)", 0,
	  { { PENTIUM_M | CORE2, 0x008b, 0 }, { UARCHS(NEHALEM, SKYLAKE), 0x01c4, 0 },
	    { UARCHS(ICE_LAKE, REDWOOD_COVE), 0x11c4, 0 }, { LION_COVE, 0x100000011c4, 0 },
	    { UARCHS(TREMONT, SKYMONT), 0x7ec4, 0 },
	    { COUGAR_COVE | PANTHER_COVE | DARKMONT | ARCTIC_WOLF, 0x07c4, 0 },
	    { UARCHS(ZEN1, ZEN6), 0x00d1, 0 } } },

	{ { "stalled-cycles-frontend", "idle-cycles-frontend" },
	  "Cycles in which the front end delivered nothing", 0,
	  { { ANY_P6, 0x00a2, 0 }, { UARCHS(NEHALEM, IVY_BRIDGE), 0x180010e, 0 },
	    { UARCHS(K7, BULLDOZER), 0x00d0, 0 }, { ZEN1, 0x0287, 0 }, { ANY_ZEN, 0x00a9, 0 } } },
	{ { "stalled-cycles-backend", "idle-cycles-backend" },
	  "Cycles in which the back end executed nothing", 0,
	  { { NEHALEM | WESTMERE, 0x1803fb1, 0 }, { SANDY_BRIDGE, 0x18001b1, 0 },
	    { UARCHS(K7, BULLDOZER), 0x00d1, 0 }, { ZEN1, 0x0187, 0 } } },

	{ { "dtlb-load-walks" }, "Page walks completed for loads", 0,
	  { { NEHALEM | WESTMERE | SANDY_BRIDGE, 0x0208, 0 }, { IVY_BRIDGE, 0x8208, 0 },
	    { UARCHS(HASWELL, ICE_LAKE) | LATE_ATOMS, 0x0e08, 0 }, { COVES, 0x0e12, 0 } } },
	{ { "dtlb-store-walks" }, "Page walks completed for stores", 0,
	  { { SANDY_BRIDGE | IVY_BRIDGE, 0x0249, 0 },
	    { UARCHS(HASWELL, ICE_LAKE) | LATE_ATOMS, 0x0e49, 0 }, { COVES, 0x0e13, 0 } } },
	{ { "dtlb-walks" }, "Page walks for loads and stores together", 0,
	  { { CORE_DUO, 0x0049, 0 }, { CORE2, 0x010c, 0 }, { NEHALEM | WESTMERE, 0x0249, 0 },
	    { K7, 0x0046, 0 }, { K10 | BULLDOZER, 0x0746, 0 }, { UARCHS(ZEN1, ZEN6), 0xf045, 0 } } },

	{ { "load-port-uops" }, "Micro-operations sent to the load ports", 0,
	  { { CORE2 | ICE_LAKE, 0x04a1, 0 }, { NEHALEM | WESTMERE, 0x2004b1, 0 },
	    { COVES, 0x04b2, 0 } } },
	{ { "port2-uops" }, "Micro-operations sent to port 2: loads and store addresses", 0,
	  { { SANDY_BRIDGE | IVY_BRIDGE, 0x0ca1, 0 }, { UARCHS(HASWELL, SKYLAKE), 0x04a1, 0 } } },
	{ { "port3-uops" }, "Micro-operations sent to port 3: loads and store addresses", 0,
	  { { SANDY_BRIDGE | IVY_BRIDGE, 0x30a1, 0 }, { UARCHS(HASWELL, SKYLAKE), 0x08a1, 0 } } },

	{ { "slots", "topdown.slots" }, "Issue slots, used or not", 0,
	  { { ICE_LAKE | COVES, 0x01a4, FIXED_COUNTER(3) } } },
	{ { "topdown-retiring", "topdown-slots-retired" }, "Slots whose work retired", 0,
	  { { UARCHS(SANDY_BRIDGE, PANTHER_COVE), 0x02c2, 0 }, { TREMONT | GRACEMONT, 0x00c2, 0 },
	    { CRESTMONT, 0x0072, 0 },
	    { FROM_SKYMONT, 0x02c2, FIXED_COUNTER(6) }, { FROM_ZEN4, 0x00c1, 0 } } },
	{ { "topdown-bad-spec" }, "Slots lost to wrong speculation", 0,
	  { { COVES, 0x04a4, 0 }, { TREMONT, 0x0673, 0 },
	    { GRACEMONT | CRESTMONT, 0x0073, 0 },
	    { FROM_SKYMONT, 0x0073, FIXED_COUNTER(4) } } },
	{ { "topdown-fe-bound", "topdown-fetch-bubbles" }, "Slots that the front end left empty", 0,
	  { { UARCHS(SANDY_BRIDGE, PANTHER_COVE), 0x019c, 0 }, { UARCHS(TREMONT, CRESTMONT), 0x0071, 0 },
	    { FROM_SKYMONT, 0x019c, FIXED_COUNTER(5) }, { FROM_ZEN4, 0x1000001a0, 0 } } },
	{ { "topdown-be-bound" }, "Slots that the back end could not take", 0,
	  { { ICE_LAKE | COVES | FROM_SKYMONT, 0x02a4, 0 }, { UARCHS(TREMONT, CRESTMONT), 0x0074, 0 },
	    { FROM_ZEN4, 0x100001ea0, 0 } } },
	{ { "topdown-slots-issued" }, "Micro-operations issued", 0,
	  { { SKYLAKE_FORMULA, 0x010e, 0 }, { FROM_ZEN4, 0x07aa, 0 } } },
	{ { "topdown-recovery-cycles" }, "Cycles spent recovering from wrong speculation", 0,
	  { { SKYLAKE, 0x010d, 0 }, { SKYLAKE_FORMULA, 0x100030d, 0 } } },

	{ { "mem-loads" }, "Loads, for samples of their addresses and latencies; ldlat= sets the least", 0,
	  { { UARCHS(SKYLAKE, PANTHER_COVE), 0x01cd, 0 }, { UARCHS(GRACEMONT, DARKMONT), 0x05d0, 0 },
	    { ANY_ZEN, 0x0129, 0 } } },
	{ { "mem-stores" }, "Stores, for samples of their addresses", 0,
	  { { SKYLAKE | ICE_LAKE, 0x82d0, 0 }, { COVES, 0x02cd, 0 },
	    { UARCHS(GRACEMONT, DARKMONT), 0x06d0, 0 }, { ANY_ZEN, 0x0229, 0 } } },
	{ { "mem-loads-aux" }, "What perf needs beside mem-loads; rawpmc adds it by itself", 0,
	  { { GOLDEN_COVE, 0x8203, 0 } } },

	{ { "cycles-t" }, "Cycles inside transactions", NEEDS_TSX,
	  { { WITH_RTM, 0x003c | SELECT_INTEL_IN_TX, 0 } } },
	{ { "cycles-ct" }, "Cycles inside transactions that committed", NEEDS_TSX,
	  { { WITH_RTM, 0x003c | SELECT_INTEL_IN_TX | SELECT_INTEL_IN_TX_CHECKPOINT, 0 } } },
	{ { "tx-start" }, "Transactions started", NEEDS_TSX, { { WITH_RTM, 0x01c9, 0 } } },
	{ { "tx-commit" }, "Transactions committed", NEEDS_TSX, { { WITH_RTM, 0x02c9, 0 } } },
	{ { "tx-abort" }, "Transactions aborted", NEEDS_TSX, { { WITH_RTM, 0x04c9, 0 } } },
	{ { "tx-conflict", "el-conflict" }, "Aborts for a conflict over data", NEEDS_TSX,
	  { { WITH_RTM, 0x0154, 0 } } },
	{ { "tx-capacity", "el-capacity", "tx-capacity-write", "el-capacity-write" },
	  "Aborts for lack of room (for writes, from Ice Lake on)", NEEDS_TSX,
	  { { WITH_RTM, 0x0254, 0 } } },
	{ { "tx-capacity-read", "el-capacity-read" }, "Aborts for lack of room for reads", NEEDS_TSX,
	  { { UARCHS(ICE_LAKE, REDWOOD_COVE), 0x8054, 0 } } },
	{ { "el-start" }, "Lock elisions started", NEEDS_TSX, { { WITH_HLE, 0x01c8, 0 } } },
	{ { "el-commit" }, "Lock elisions committed", NEEDS_TSX, { { WITH_HLE, 0x02c8, 0 } } },
	{ { "el-abort" }, "Lock elisions aborted", NEEDS_TSX, { { WITH_HLE, 0x04c8, 0 } } },
	/* clang-format on */
};

static void make_entry(const struct core *core, const struct generic *generic, struct entry *entry)
{
	const struct variant *variant = generic->variants;
	const struct variant *end = variant + ARRAY_SIZE(generic->variants);

	*entry = (struct entry){ .name = generic->names[0],
				 .description = generic->description,
				 .source = "generic" };
	while (variant < end && !(variant->uarchs & core->uarch))
		variant++;
	if (variant == end) {
		entry->refusal = core_lacks_event(core);
		if (strstr(entry->name, "stalled") &&
		    core->uarch & (UARCHS(SANDY_BRIDGE, ARCTIC_WOLF) | ANY_ZEN))
			entry->refusal = NO_STALLS;
		return;
	}
	if (generic->architectural == NEEDS_TSX && !(core->pmu.select_mask & SELECT_INTEL_IN_TX)) {
		entry->refusal = "this CPU has no TSX, or it is switched off";
		return;
	}
	entry->select = variant->select;
	entry->counters = variant->fixed | GENERAL_COUNTERS;
	if (!variant->select)
		entry_set_fixed(entry, __builtin_ctzll(variant->fixed) - FIRST_FIXED);

	if (!(core->uarch & ANY_ARCHITECTURAL) ||
	    !(generic->architectural & ~NEEDS_TSX & core->pmu.absent_events))
		return;
	if (core->uarch == NEHALEM && generic->architectural == BRANCH_MISSES_ABSENT)
		entry->select = NEHALEM_MISPREDICTS_EXECUTED;
	else if (variant->fixed & core_counters(core))
		entry->counters = variant->fixed;
	else
		entry->refusal = "CPUID marks this architectural event as absent";
}

void generic_find(const struct core *core, const char *name, struct entry *entry)
{
	for (const struct generic *generic = generics; generic < generics + ARRAY_SIZE(generics);
	     generic++)
		for (size_t i = 0; i < ARRAY_SIZE(generic->names) && generic->names[i]; i++)
			if (same_name(name, generic->names[i]))
				make_entry(core, generic, entry);
}

void generic_each(const struct core *core, struct visitor *visitor)
{
	struct entry entry;

	for (size_t i = 0; i < ARRAY_SIZE(generics); i++) {
		make_entry(core, &generics[i], &entry);
		if (!entry.refusal && visitor->wants(visitor, entry.name, entry.description))
			visitor->visit(visitor, &entry);
	}
}
