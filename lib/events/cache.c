// SPDX-License-Identifier: MIT
/* perf's cache events, such as LLC-load-misses, with the codes that Linux gives them. */
#include <string.h>

#include "events/catalog.h"

#define NR_KINDS 6 /* loads, stores and prefetches, each with its misses */
#define MAX_ALIASES 6

enum cache {
	L1D,
	L1I,
	LLC,
	DTLB,
	ITLB,
	BRANCH,
	NODE,
	NR_CACHES
};

/* clang-format off */
#define NAMES(cache) { cache "-loads", cache "-load-misses", cache "-stores", \
	cache "-store-misses", cache "-prefetches", cache "-prefetch-misses" }

static const struct {
	const char *aliases[MAX_ALIASES];
	const char *names[NR_KINDS];
	const char *descriptions[2];
} caches[NR_CACHES] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" }, NAMES("L1-dcache"),
	  { "Accesses of the L1 data cache", "Misses of the L1 data cache" } },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" }, NAMES("L1-icache"),
	  { "Accesses of the L1 instruction cache", "Misses of the L1 instruction cache" } },
	{ { "LLC", "L2" }, NAMES("LLC"),
	  { "Accesses of the last-level cache", "Misses of the last-level cache" } },
	{ { "dTLB", "d-tlb", "Data-TLB" }, NAMES("dTLB"),
	  { "Accesses of the data TLB", "Misses of the data TLB" } },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, NAMES("iTLB"),
	  { "Accesses of the instruction TLB", "Misses of the instruction TLB" } },
	{ { "branch", "branches", "bpu", "btb", "bpc" }, NAMES("branch"),
	  { "Branches retired", "Branches mispredicted" } },
	{ { "node" }, NAMES("node"),
	  { "Accesses that memory served", "Accesses that another node served" } },
};

static const char *const operations[][MAX_ALIASES] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};

static const char *const results[][MAX_ALIASES] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

#define CODES(cache, uarchs, ...) { uarchs, "", { __VA_ARGS__ }, cache, false }
/* Values for the offcore-response register, on the models with @title in their name. */
#define OFFCORE(cache, uarchs, title, ...) { uarchs, title, { __VA_ARGS__ }, cache, true }

/* The first row that fits holds, and 0 means that there is no such event. */
static const struct row {
	uint64_t uarchs;
	const char *title;
	uint64_t codes[NR_KINDS];
	enum cache cache;
	bool offcore;
} rows[] = {
	CODES(L1D, ANY_P6, 0x0043, 0x0045, 0, 0x0f29),
	CODES(L1D, CORE2, 0x0f40, 0x0140, 0x0f41, 0x0141, 0x104e),
	CODES(L1D, NEHALEM | WESTMERE, 0x010b, 0x0151, 0x020b, 0x0251, 0x014e, 0x024e),
	CODES(L1D, SANDY_BRIDGE | IVY_BRIDGE, 0x81d0, 0x0151, 0x82d0, 0x0851, 0, 0x024e),
	CODES(L1D, UARCHS(HASWELL, ICE_LAKE), 0x81d0, 0x0151, 0x82d0),
	CODES(L1D, COVES, 0x81d0, 0xe124, 0x82d0),
	CODES(L1D, BONNELL, 0x2140, 0, 0x2240),
	CODES(L1D, SILVERMONT | KNIGHTS, 0, 0x0104),
	CODES(L1D, UARCHS(GOLDMONT, ARCTIC_WOLF), 0x81d0, 0, 0x82d0),
	CODES(L1D, UARCHS(K7, BULLDOZER), 0x0040, 0x0141, 0, 0, 0x0267, 0x0167),
	CODES(L1D, UARCHS(ZEN1, ZEN6), 0x0040, 0xc860, 0, 0, 0xff5a),

	CODES(L1I, ANY_P6, 0x0080, 0x0f28),
	CODES(L1I, CORE2 | UARCHS(ZEN1, ZEN6), 0x0080, 0x0081),
	CODES(L1I, NEHALEM | WESTMERE | ANY_ATOM, 0x0380, 0x0280),
	CODES(L1I, UARCHS(SANDY_BRIDGE, BROADWELL), 0, 0x0280),
	CODES(L1I, SKYLAKE | ICE_LAKE, 0, 0x0283),
	CODES(L1I, COVES, 0, 0xe424),
	CODES(L1I, UARCHS(K7, BULLDOZER), 0x0080, 0x0081, 0, 0, 0x014b),

	CODES(LLC, ANY_P6, 0, 0, 0, 0x0025),
	CODES(LLC, CORE2 | BONNELL, 0x4f29, 0x4129, 0x4f2a, 0x412a),
	OFFCORE(LLC, NEHALEM | WESTMERE, "", 0xf701, 0xf001, 0xf70a, 0xf00a, 0xf730, 0xf030),
	OFFCORE(LLC, SANDY_BRIDGE | IVY_BRIDGE, "", 0x10081, 0x3fffc00081, 0x10102, 0x3fffc00102,
		0x10030, 0x3fffc00030),
	OFFCORE(LLC, HASWELL, "", 0x10001, 0x3fb8400001, 0x10002, 0x3fb8400002),
	OFFCORE(LLC, BROADWELL, "", 0x10001, 0x3fbc000001, 0x10002, 0x3fbc000002),
	OFFCORE(LLC, ICE_LAKE, "SP", 0x10001, 0x3fbfc00001, 0x3f3ffc0002, 0x3f3fc00002),
	OFFCORE(LLC, SKYLAKE | ICE_LAKE, "", 0x3fc0010001, 0x3ffc020001, 0x3fc0010002, 0x3ffc020002),
	OFFCORE(LLC, GOLDEN_COVES, "Rapids", 0x10001, 0x3fbfc00001, 0x3f3ffc0002, 0x3f3fc00002),
	OFFCORE(LLC, GOLDEN_COVES | CRESTMONT, "", 0x10001, 0x3fbfc00001, 0x10002, 0x3fbfc00002),
	OFFCORE(LLC, LION_COVE, "Arrow Lake", 0x10001, 0xfe7f8000001, 0x10002, 0xfe7f8000002),
	OFFCORE(LLC, LION_COVE | COUGAR_COVE, "", 0x10001, 0x9e7fa000001, 0x10002, 0x9e7fa000002),
	OFFCORE(LLC, SILVERMONT, "", 0x10001, 0, 0x10002, 0x3680000002, 0x10030, 0x3680000030),
	OFFCORE(LLC, KNIGHTS, "", 0x10001, 0, 0x10002, 0x3f81f80002, 0x10030, 0x3f81f80030),
	OFFCORE(LLC, GOLDMONT, "", 0x10001, 0x3600000001, 0x10002, 0x3600000002, 0x10030,
		0x3600000030),
	OFFCORE(LLC, GOLDMONT_PLUS, "", 0x10001, 0x3600000001, 0x10002, 0x3600000002),
	OFFCORE(LLC, TREMONT, "", 0x10001, 0x3f04000001, 0x10002, 0x3f04000002),
	OFFCORE(LLC, GRACEMONT, "", 0x10001, 0x3f84400001, 0x10002, 0x3f84400002),
	OFFCORE(LLC, DARKMONT, "Forest", 0x10001, 0x33fbfc00001, 0x10002, 0x33fbfc00002),
	OFFCORE(LLC, SKYMONT | DARKMONT, "", 0x10001, 0x13fbfc00001, 0x10002, 0x13fbfc00002),
	CODES(LLC, UARCHS(K7, BULLDOZER), 0x037d, 0x037e, 0x017f),

	CODES(DTLB, ANY_P6, 0x0043),
	CODES(DTLB, CORE2, 0x0f40, 0x0208, 0x0f41, 0x0808),
	CODES(DTLB, NEHALEM, 0x0f40, 0x0108, 0x0f41, 0x010c),
	CODES(DTLB, WESTMERE, 0x010b, 0x0108, 0x020b, 0x010c),
	CODES(DTLB, IVY_BRIDGE, 0x81d0, 0x8108, 0x82d0, 0x0149),
	CODES(DTLB, UARCHS(SANDY_BRIDGE, BROADWELL), 0x81d0, 0x0108, 0x82d0, 0x0149),
	CODES(DTLB, SKYLAKE | ICE_LAKE | UARCHS(GOLDMONT_PLUS, ARCTIC_WOLF), 0x81d0, 0x0e08, 0x82d0,
	      0x0e49),
	CODES(DTLB, COVES, 0x81d0, 0x0e12, 0x82d0, 0x0e13),
	CODES(DTLB, BONNELL, 0x2140, 0x0508, 0x2240, 0x0608),
	CODES(DTLB, SILVERMONT | KNIGHTS, 0, 0x0804),
	CODES(DTLB, GOLDMONT, 0x81d0, 0, 0x82d0),
	CODES(DTLB, UARCHS(K7, BULLDOZER), 0x0040, 0x0746),
	CODES(DTLB, UARCHS(ZEN1, ZEN6), 0xff45, 0xf045),

	CODES(ITLB, ANY_P6, 0x0080, 0x0085),
	CODES(ITLB, CORE2, 0x00c0, 0x1282),
	CODES(ITLB, NEHALEM, 0x01c0, 0x20c8),
	CODES(ITLB, WESTMERE, 0x01c0, 0x0185),
	CODES(ITLB, SANDY_BRIDGE | IVY_BRIDGE, 0x1085, 0x0185),
	CODES(ITLB, HASWELL | BROADWELL, 0x6085, 0x0185),
	CODES(ITLB, SKYLAKE, 0x2085, 0x0e85),
	CODES(ITLB, ICE_LAKE | UARCHS(GRACEMONT, DARKMONT), 0, 0x0e85),
	CODES(ITLB, COVES, 0, 0x0e11),
	CODES(ITLB, BONNELL, 0x00c0, 0x0282),
	CODES(ITLB, SILVERMONT | KNIGHTS, 0x00c0, 0x40205),
	CODES(ITLB, GOLDMONT | GOLDMONT_PLUS, 0x00c0, 0x0481),
	CODES(ITLB, TREMONT, 0, 0x0481),
	CODES(ITLB, UARCHS(K7, BULLDOZER), 0x0080, 0x0385),
	CODES(ITLB, UARCHS(ZEN1, ZEN6), 0x0084, 0xff85),

	CODES(BRANCH, NEHALEM | WESTMERE, 0x00c4, 0x03e8),
	CODES(BRANCH, ANY_INTEL, 0x00c4, 0x00c5),
	CODES(BRANCH, ANY_AMD, 0x00c2, 0x00c3),

	OFFCORE(NODE, NEHALEM | WESTMERE, "", 0x7001, 0x2001, 0x700a, 0x200a, 0x7030, 0x2030),
	OFFCORE(NODE, SANDY_BRIDGE | IVY_BRIDGE, "", 0x1fffc00081, 0x1fff800081, 0x1fffc00102,
		0x1fff800102, 0x1fffc00030, 0x1fff800030),
	OFFCORE(NODE, HASWELL, "", 0x1f80400001, 0x1fb8000001, 0x1f80400002, 0x1fb8000002),
	OFFCORE(NODE, BROADWELL, "", 0x1f84000001, 0x1fb8000001, 0x1f84000002, 0x1fb8000002),
	OFFCORE(NODE, ICE_LAKE, "SP", 0x104000001, 0x730000001, 0x104000002, 0x730000002),
	OFFCORE(NODE, SKYLAKE | ICE_LAKE, "", 0x1fc4000001, 0x1ff8000001, 0x1fc4000002, 0x1ff8000002),
	OFFCORE(NODE, GOLDEN_COVES, "Rapids", 0x104000001, 0x730000001),
	CODES(NODE, K7 | K10, 0xb8e9, 0x98e9),
};
/* clang-format on */

static void make_entry(const struct core *core, enum cache cache, unsigned int kind,
		       struct entry *entry)
{
	const struct row *row = rows, *end = rows + ARRAY_SIZE(rows);

	*entry = (struct entry){ .name = caches[cache].names[kind],
				 .description = caches[cache].descriptions[kind % 2],
				 .source = "perf's cache events",
				 .counters = GENERAL_COUNTERS };
	while (row < end && !(row->cache == cache && row->uarchs & core->uarch &&
			      strstr(core->title, row->title)))
		row++;
	if (row == end && cache == LLC && core->uarch & ANY_ZEN) {
		entry->refusal =
			"its L3 cache has a PMU of its own: amd_l3/misses/ counts for a whole core complex, and cache-misses counts the misses of L2";
	} else if (cache == LLC && core->uarch & OFF_MODULE) {
		entry->refusal =
			"it needs an off-module response register, which rawpmc does not program; cache-misses counts the last-level cache's misses";
	} else if (row == end || !row->codes[kind]) {
		entry->refusal = core_lacks_event(core);
	} else if (row->offcore) {
		entry->select = core->uarch & COVES ? 0x012a : 0x01b7;
		entry->has_value = true;
		entry->value = row->codes[kind];
	} else {
		entry->select = row->codes[kind];
	}
}

/* Take the longest of @aliases that stands between dashes at the start of @text. */
static bool take_word(const char **text, const char *const *aliases)
{
	size_t longest = 0;

	for (size_t i = 0; i < MAX_ALIASES && aliases[i]; i++) {
		size_t length = strlen(aliases[i]);

		if (length > longest && !strncasecmp(*text, aliases[i], length) &&
		    strchr("-", (*text)[length]))
			longest = length;
	}
	*text += longest + (longest && (*text)[longest]);
	return longest;
}

/* perf takes an operation and a result in either order, and loads and accesses by default. */
static int parse_kind(const char *text)
{
	int operation = -1, result = -1;

	for (int round = 0; round < 2; round++) {
		for (int i = 0; operation < 0 && i < (int)ARRAY_SIZE(operations); i++)
			if (take_word(&text, operations[i]))
				operation = i;
		for (int i = 0; result < 0 && i < (int)ARRAY_SIZE(results); i++)
			if (take_word(&text, results[i]))
				result = i;
	}
	return *text ? -1 : (operation > 0 ? 2 * operation : 0) + (result > 0);
}

/* The short forms need their dashes: LLC_MISSES and L1D are other events, of libpfm4's. */
void cache_find(const struct core *core, const char *name, struct entry *entry)
{
	for (enum cache cache = 0; cache < NR_CACHES; cache++) {
		const char *rest = name;
		int kind = strchr(name, '-') && take_word(&rest, caches[cache].aliases) ?
				   parse_kind(rest) :
				   -1;

		for (int i = 0; i < NR_KINDS; i++)
			if (i == kind || same_name(name, caches[cache].names[i]))
				make_entry(core, cache, i, entry);
	}
}

void cache_each(const struct core *core, struct visitor *visitor)
{
	struct entry entry;

	for (unsigned int i = 0; i < NR_CACHES * NR_KINDS; i++) {
		make_entry(core, i / NR_KINDS, i % NR_KINDS, &entry);
		if (!entry.refusal && visitor->wants(visitor, entry.name, entry.description))
			visitor->visit(visitor, &entry);
	}
}
