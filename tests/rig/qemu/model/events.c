// SPDX-License-Identifier: GPL-2.0
/* Which tally each event code stands for, and which counters may count it. */
#include "qemu/osdep.h"
#include "qemu/bitops.h"

#include "models.h"

/* clang-format off */
#define EVENT(code, umask, tally) { code, umask, 0xffff, tally, EVENT_PLAIN }
#define ANY_UMASK(code, tally) { code, 0, 0, tally, EVENT_PLAIN }
#define SPECIAL(code, umask, tally, kind) { code, umask, 0xffff, tally, kind }
/* clang-format on */

const struct rig_event rig_p6_events[] = {
	{ 0x2e, 0, 0, RIG_CACHE_REFERENCES, EVENT_MESI }, /* L2_RQSTS */
	EVENT(0x24, 0x00, RIG_CACHE_MISSES), /* L2_LINES_IN */
	EVENT(0x43, 0x00, RIG_LOADS), /* DATA_MEM_REFS, less the stores */
	EVENT(0x79, 0x00, RIG_CYCLES),
	EVENT(0x8b, 0x00, RIG_CONDITIONAL_BRANCHES),
	EVENT(0xc0, 0x00, RIG_INSTRUCTIONS),
	EVENT(0xc2, 0x00, RIG_SLOTS_RETIRING), /* UOPS_RETIRED */
	EVENT(0xc4, 0x00, RIG_BRANCHES),
	EVENT(0xc5, 0x00, RIG_BRANCH_MISSES),
	EVENT(0xc8, 0x00, RIG_INTERRUPTS),
	EVENT(0x14, 0x00, RIG_CONDITIONAL_BRANCHES), /* stand-ins, to give the constraints work */
	EVENT(0x12, 0x00, RIG_STORES),
	{},
};

const struct rig_event rig_architectural_events[] = {
	EVENT(0x3c, 0x00, RIG_CYCLES),	      EVENT(0x3c, 0x01, RIG_REF_CYCLES),
	EVENT(0xc0, 0x00, RIG_INSTRUCTIONS),  EVENT(0x2e, 0x4f, RIG_CACHE_REFERENCES),
	EVENT(0x2e, 0x41, RIG_CACHE_MISSES),  EVENT(0xc4, 0x00, RIG_BRANCHES),
	EVENT(0xc5, 0x00, RIG_BRANCH_MISSES), {},
};

const struct rig_event rig_core2_events[] = {
	{ 0x2e, 0x10, 0x30, RIG_CACHE_REFERENCES, EVENT_NOTHING }, /* prefetches only */
	{ 0x2e, 0x40, 0x40, RIG_CACHE_REFERENCES, EVENT_MESI },
	EVENT(0x08, 0x02, RIG_DTLB_LOAD_WALKS),
	EVENT(0x08, 0x08, RIG_DTLB_STORE_WALKS),
	EVENT(0x0c, 0x01, RIG_DTLB_WALKS),
	EVENT(0x8b, 0x00, RIG_CONDITIONAL_BRANCHES),
	EVENT(0xa1, 0x04, RIG_LOAD_PORT_UOPS),
	EVENT(0xc0, 0x01, RIG_LOADS),
	EVENT(0xc0, 0x02, RIG_STORES),
	EVENT(0xc8, 0x00, RIG_INTERRUPTS),
	{},
};

const struct rig_event rig_nehalem_events[] = {
	EVENT(0x08, 0x02, RIG_DTLB_LOAD_WALKS),
	EVENT(0x49, 0x02, RIG_DTLB_WALKS),
	EVENT(0x0b, 0x01, RIG_LOADS),
	EVENT(0x0b, 0x02, RIG_STORES),
	EVENT(0x1d, 0x01, RIG_INTERRUPTS),
	EVENT(0x40, 0x0f, RIG_LOADS), /* L1D_CACHE_LD.MESI */
	EVENT(0x89, 0x7f, RIG_BRANCH_MISSES),
	EVENT(0xb1, 0x04, RIG_LOAD_PORT_UOPS),
	SPECIAL(0xb7, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_0),
	EVENT(0xc0, 0x01, RIG_INSTRUCTIONS),
	EVENT(0xc4, 0x01, RIG_CONDITIONAL_BRANCHES),
	EVENT(0xc4, 0x04, RIG_BRANCHES),
	EVENT(0xcb, 0x10, RIG_CACHE_MISSES),
	{},
};

const struct rig_event rig_broadwell_events[] = {
	EVENT(0x08, 0x0e, RIG_DTLB_LOAD_WALKS),
	EVENT(0x49, 0x0e, RIG_DTLB_STORE_WALKS),
	EVENT(0x0d, 0x03, RIG_RECOVERY_CYCLES),
	EVENT(0x0e, 0x01, RIG_UOPS_ISSUED),
	EVENT(0x48, 0x01, RIG_MISS_CYCLES), /* L1D_PEND_MISS.PENDING */
	EVENT(0x9c, 0x01, RIG_SLOTS_FRONTEND),
	SPECIAL(0xa1, 0x04, RIG_LOAD_PORT_UOPS, EVENT_HALF),
	SPECIAL(0xa1, 0x08, RIG_LOAD_PORT_UOPS, EVENT_HALF),
	SPECIAL(0xb7, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_0),
	SPECIAL(0xbb, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_1),
	EVENT(0xc0, 0x01, RIG_INSTRUCTIONS), /* INST_RETIRED.PREC_DIST */
	EVENT(0xc2, 0x02, RIG_SLOTS_RETIRING),
	EVENT(0xc4, 0x01, RIG_CONDITIONAL_BRANCHES),
	EVENT(0xd0, 0x81, RIG_LOADS),
	EVENT(0xd0, 0x82, RIG_STORES),
	EVENT(0xd1, 0x20, RIG_CACHE_MISSES),
	{},
};

/* From Skylake on. */
const struct rig_event rig_big_core_events[] = {
	EVENT(0x24, 0x3f, RIG_CACHE_MISSES), /* L2_RQSTS */
	EVENT(0x24, 0xff, RIG_CACHE_REFERENCES),
	EVENT(0x51, 0x01, RIG_CACHE_REFERENCES), /* L1D.REPLACEMENT */
	SPECIAL(0xa3, 0x04, RIG_MISS_CYCLES, EVENT_STALL), /* CYCLE_ACTIVITY */
	SPECIAL(0xa3, 0x05, RIG_MISS_CYCLES, EVENT_STALL),
	SPECIAL(0xa3, 0x06, RIG_MISS_CYCLES, EVENT_STALL),
	SPECIAL(0xa3, 0x0c, RIG_MISS_CYCLES, EVENT_STALL),
	SPECIAL(0xa3, 0x14, RIG_MISS_CYCLES, EVENT_STALL),
	EVENT(0x9c, 0x01, RIG_SLOTS_FRONTEND),
	EVENT(0xc2, 0x02, RIG_SLOTS_RETIRING),
	SPECIAL(0xc6, 0x01, RIG_BRANCH_MISSES, EVENT_FRONTEND),
	{ 0xc7, 0, 0, RIG_FLOPS, EVENT_FP }, /* FP_ARITH_INST_RETIRED */
	EVENT(0xcb, 0x01, RIG_INTERRUPTS),
	SPECIAL(0xcd, 0x01, RIG_LOADS, EVENT_LATENCY),
	EVENT(0xd0, 0x81, RIG_LOADS),
	EVENT(0xd0, 0x82, RIG_STORES),
	EVENT(0xd1, 0x08, RIG_CACHE_REFERENCES), /* MEM_LOAD_RETIRED, with the stores */
	EVENT(0xd1, 0x20, RIG_CACHE_MISSES),
	{},
};

const struct rig_event rig_skylake_events[] = {
	EVENT(0x08, 0x0e, RIG_DTLB_LOAD_WALKS),
	EVENT(0x49, 0x0e, RIG_DTLB_STORE_WALKS),
	EVENT(0x0d, 0x01, RIG_RECOVERY_CYCLES),
	EVENT(0x0e, 0x01, RIG_UOPS_ISSUED),
	SPECIAL(0xa1, 0x04, RIG_LOAD_PORT_UOPS, EVENT_HALF),
	SPECIAL(0xa1, 0x08, RIG_LOAD_PORT_UOPS, EVENT_HALF),
	SPECIAL(0xb7, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_0),
	SPECIAL(0xbb, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_1),
	EVENT(0xc0, 0x01, RIG_INSTRUCTIONS), /* INST_RETIRED.PREC_DIST */
	EVENT(0xc4, 0x01, RIG_CONDITIONAL_BRANCHES),
	{},
};

const struct rig_event rig_icelake_events[] = {
	EVENT(0x08, 0x0e, RIG_DTLB_LOAD_WALKS),
	EVENT(0x49, 0x0e, RIG_DTLB_STORE_WALKS),
	EVENT(0x0d, 0x01, RIG_RECOVERY_CYCLES),
	EVENT(0x0e, 0x01, RIG_UOPS_ISSUED),
	EVENT(0xa1, 0x04, RIG_LOAD_PORT_UOPS),
	EVENT(0xa4, 0x01, RIG_SLOTS),
	EVENT(0xa4, 0x02, RIG_SLOTS_BACKEND),
	EVENT(0xa4, 0x08, RIG_SLOTS_BAD_SPECULATION),
	SPECIAL(0xb7, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_0),
	SPECIAL(0xbb, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_1),
	EVENT(0xc4, 0x11, RIG_CONDITIONAL_BRANCHES),
	{},
};

const struct rig_event rig_golden_cove_events[] = {
	EVENT(0x12, 0x0e, RIG_DTLB_LOAD_WALKS),
	EVENT(0x13, 0x0e, RIG_DTLB_STORE_WALKS),
	SPECIAL(0x2a, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_0),
	SPECIAL(0x2b, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_1),
	EVENT(0xa4, 0x01, RIG_SLOTS),
	EVENT(0xa4, 0x02, RIG_SLOTS_BACKEND),
	EVENT(0xa4, 0x04, RIG_SLOTS_BAD_SPECULATION),
	EVENT(0xa4, 0x08, RIG_SLOTS_BAD_SPECULATION),
	EVENT(0xad, 0x01, RIG_RECOVERY_CYCLES),
	EVENT(0xae, 0x01, RIG_UOPS_ISSUED),
	EVENT(0xb2, 0x04, RIG_LOAD_PORT_UOPS),
	SPECIAL(0xcd, 0x02, RIG_STORES, EVENT_LATENCY),
	EVENT(0xc4, 0x11, RIG_CONDITIONAL_BRANCHES),
	{},
};

/* Without UMASK2, Golden Cove's code for conditional branches leaves some out. */
const struct rig_event rig_lion_cove_events[] = {
	EVENT(0xc4, 0x0111, RIG_CONDITIONAL_BRANCHES),
	SPECIAL(0xc4, 0x11, RIG_CONDITIONAL_BRANCHES, EVENT_HALF),
	SPECIAL(0xc6, 0x03, RIG_BRANCH_MISSES, EVENT_FRONTEND),
	{},
};

const struct rig_event rig_atom_events[] = {
	EVENT(0x08, 0x0e, RIG_DTLB_LOAD_WALKS),
	EVENT(0x49, 0x0e, RIG_DTLB_STORE_WALKS),
	EVENT(0x71, 0x00, RIG_SLOTS_FRONTEND),
	EVENT(0x73, 0x00, RIG_SLOTS_BAD_SPECULATION),
	EVENT(0x74, 0x00, RIG_SLOTS_BACKEND),
	SPECIAL(0xb7, 0x01, RIG_CACHE_MISSES, EVENT_OFFCORE_0),
	SPECIAL(0xb7, 0x02, RIG_CACHE_MISSES, EVENT_OFFCORE_1),
	EVENT(0xc2, 0x00, RIG_SLOTS_RETIRING),
	EVENT(0xc4, 0x7e, RIG_CONDITIONAL_BRANCHES),
	SPECIAL(0xd0, 0x05, RIG_LOADS, EVENT_LATENCY),
	SPECIAL(0xd0, 0x06, RIG_STORES, EVENT_LATENCY),
	EVENT(0xd0, 0x81, RIG_LOADS),
	EVENT(0xd0, 0x82, RIG_STORES),
	{},
};

const struct rig_event rig_skymont_events[] = {
	EVENT(0x9c, 0x01, RIG_SLOTS_FRONTEND),
	EVENT(0xa4, 0x02, RIG_SLOTS_BACKEND),
	EVENT(0xc2, 0x02, RIG_SLOTS_RETIRING),
	{},
};

const struct rig_event rig_amd_events[] = {
	ANY_UMASK(0x76, RIG_CYCLES),	     ANY_UMASK(0xc0, RIG_INSTRUCTIONS),
	ANY_UMASK(0xc1, RIG_SLOTS_RETIRING), ANY_UMASK(0xc2, RIG_BRANCHES),
	ANY_UMASK(0xc3, RIG_BRANCH_MISSES),  {},
};

const struct rig_event rig_k8_events[] = {
	EVENT(0x40, 0x00, RIG_LOADS), /* data cache accesses, less the stores */
	EVENT(0x46, 0x00, RIG_DTLB_WALKS),
	EVENT(0x7d, 0x07, RIG_CACHE_REFERENCES),
	EVENT(0x7e, 0x07, RIG_CACHE_MISSES),
	EVENT(0xcf, 0x00, RIG_INTERRUPTS),
	{},
};

const struct rig_event rig_zen_events[] = {
	{ 0x03, 0, 0, RIG_FLOPS, EVENT_MERGED },
	EVENT(0x29, 0x01, RIG_LOADS),
	EVENT(0x29, 0x02, RIG_STORES),
	ANY_UMASK(0x2c, RIG_INTERRUPTS),
	EVENT(0x45, 0xf0, RIG_DTLB_WALKS),
	EVENT(0x60, 0xff, RIG_CACHE_REFERENCES),
	EVENT(0x64, 0x09, RIG_CACHE_MISSES),
	ANY_UMASK(0xd1, RIG_CONDITIONAL_BRANCHES),
	{},
};

const struct rig_event rig_zen3_events[] = {
	{ 0x5f, 0, 0, RIG_MISS_CYCLES, EVENT_QUARTER_UNLESS_MERGED }, /* allocated miss buffers */
	{},
};

const struct rig_event rig_zen4_events[] = {
	EVENT(0x0aa, 0x07, RIG_UOPS_ISSUED),
	EVENT(0x120, 0x01, RIG_REF_CYCLES),
	EVENT(0x1a0, 0x01, RIG_SLOTS_FRONTEND),
	EVENT(0x1a0, 0x1e, RIG_SLOTS_BACKEND),
	{},
};

const struct rig_constraint rig_p6_constraints[] = {
	{ 0x10, 0x10, 0, 0x1 },
	{ 0x11, 0x13, 0, 0x2 },
	{ 0x14, 0x14, 0, 0x1 },
	{},
};

/* The rest name only the ranges that hold an event above. */
const struct rig_constraint rig_core2_constraints[] = {
	{ 0xa1, 0xa1, 0, 0x1 },
	{},
};

const struct rig_constraint rig_nehalem_constraints[] = {
	{ 0x40, 0x43, 0, 0x3 },
	{},
};

const struct rig_constraint rig_broadwell_constraints[] = {
	{ 0x48, 0x48, 0x01, 0x4 },
	{ 0xd0, 0xd2, 0, 0xf },
	{},
};

const struct rig_constraint rig_skylake_constraints[] = {
	{ 0xc0, 0xc0, 0x01, 0x2 },
	{},
};

const struct rig_constraint rig_icelake_constraints[] = {
	{ 0x03, 0x0a, 0, 0xf },
	{ 0x48, 0x56, 0, 0xf },
	{ 0xb7, 0xbd, 0, 0xf },
	{ 0xd0, 0xe6, 0, 0xf },
	{},
};

const struct rig_constraint rig_golden_cove_constraints[] = {
	{ 0x01, 0x2d, 0, 0xf },
	{ 0xa4, 0xa4, 0x04, 0x1 },
	{ 0xa4, 0xa4, 0x08, 0x1 },
	{ 0xd0, 0xdf, 0, 0xf },
	{},
};

const struct rig_constraint rig_lion_cove_constraints[] = {
	{ 0x2a, 0x2b, 0x01, 0xf },
	{ 0xa4, 0xa4, 0x04, 0x1 },
	{ 0xa4, 0xa4, 0x08, 0x1 },
	{ 0xd0, 0xdf, 0, 0xf },
	{},
};
