// SPDX-License-Identifier: GPL-2.0
/*
 * Every code and rule that rawpmc has of its own, against Linux's drivers and event tables.
 * They are those of 6.12, unless LINUX_PMU names the newest source and NEWEST is set.
 */
#include <fnmatch.h>
#include <limits.h>

#include "planning.h"
#include "events/resolve.h"
#include "events/rules.h"
#include "events/table.h"

#define MAX_EVENTS 4096

/* The events of one core's table. */
struct listing {
	struct visitor visitor;
	struct entry entries[MAX_EVENTS];
	unsigned int count;
};

static void check_line(struct __test_metadata *_metadata, struct core *core, const char *kind,
		       const char *name, uint64_t code, uint64_t value)
{
	uint32_t present = core->uarch & UARCHS(SANDY_BRIDGE, SKYLAKE) ? 0xff : core->pmu.general;
	uint32_t counters = rules_counters(core, code | BOTH) & present;
	struct encoding encoding;
	struct spec spec;

	if (!strcmp(kind, "model")) {
		EXPECT_TRUE(model_of(&core->pmu) &&
			    (*name == '-' || model_of(&core->pmu) == model_named(name)))
		TH_LOG("%s %s", core->title, name);
	} else if (!strcmp(kind, "extra")) {
		EXPECT_NE(NULL, rules_extra(core->uarch, code))
		TH_LOG("%s: %#lx", core->title, code);
	} else if (!strcmp(kind, "counters")) {
		/* The JSON tables are stricter than Linux in places. Some codes are refused. */
		const struct extra_rule *rule = rules_extra(core->uarch, code);

		EXPECT_TRUE((rule && rule->need >= NEEDS_PEBS) ||
			    (counters && !(counters & ~value)))
		TH_LOG("%s: %#lx on %#x, not %#lx", core->title, code, counters, value);
	} else {
		ASSERT_EQ(0, spec_parse(&spec, name));
		ASSERT_EQ(0, resolve(core, &spec, &encoding));
		EXPECT_TRUE(!encoding.unknown &&
			    code == (encoding.constraint.counters ? encoding.select & ~BOTH : 0) &&
			    value == encoding.constraint.extra_value)
		TH_LOG("%s: %s is not %#lx with %#lx", core->title, name, code, value);
	}
}

TEST(codes_and_rules_are_those_of_the_drivers)
{
	char command[PATH_MAX + 64], kind[16], cpu[32], name[64];
	unsigned int small, lines = 0;
	uint64_t code, value;
	FILE *pipe;

	sprintf(command, "tests/unit/linux_codes.py '%s' %s", linux_source(),
		getenv("NEWEST") ? "newest" : "");
	pipe = popen(command, "r");
	for (;
	     fscanf(pipe, "%15s %31s %u %63s %lx %lx", kind, cpu, &small, name, &code, &value) == 6;
	     lines++) {
		struct cores cores = { 0 };

		ASSERT_EQ(0, cores_identify(&cores, cpu));
		check_line(_metadata, &cores.kinds[small], kind, name, code, value);
		cores_free(&cores);
	}
	EXPECT_EQ(0, pclose(pipe));
	EXPECT_LT(getenv("NEWEST") ? 9000 : 3000, lines);
}

static bool wants_all(struct visitor *visitor, const char *name, const char *description)
{
	return true;
}

static void keep(struct visitor *visitor, const struct entry *entry)
{
	struct listing *listing = (struct listing *)visitor;

	if (listing->count == MAX_EVENTS)
		abort();
	listing->entries[listing->count++] = *entry;
}

typedef void check_core(struct __test_metadata *_metadata, struct core *core,
			const struct listing *table);

static void check_every_table(struct __test_metadata *_metadata, check_core *check)
{
	static struct listing table = { .visitor = { wants_all, keep } };
	unsigned int checked = 0;

	for (const struct model *model = models; model->name; model++) {
		struct cores cores = { .tables = linux_source() };

		ASSERT_EQ(0, cores_identify(&cores, model->name));
		for (struct core *core = cores.kinds; core < cores.kinds + cores.count; core++) {
			table.count = 0;
			ASSERT_EQ(0, table_load(core) ?: perfmon_each(core, &table.visitor))
			TH_LOG("%s", rawpmc_last_error());
			if (table.count)
				check(_metadata, core, &table);
			checked += !!table.count;
		}
		cores_free(&cores);
	}
	EXPECT_LE(47, checked);
}

/* A raw code has only the rules to go by, so they must be as strict as its table. */
static void check_rules(struct __test_metadata *_metadata, struct core *core,
			const struct listing *table)
{
	for (const struct entry *entry = table->entries; entry < table->entries + table->count;
	     entry++) {
		uint32_t allowed = rules_counters(core, entry->select | BOTH) & core->pmu.general,
			 listed = 0;

		/* Events with one code and different counters: the code can go on any of those. */
		for (unsigned int i = 0; i < table->count; i++)
			if (table->entries[i].select == entry->select)
				listed |= table->entries[i].counters;
		/* Linux and Intel disagree over 0x01c0 with a cmask. */
		if (!listed || entry->refusal || (entry->select & SELECT_CODE) == 0x01c0)
			continue;
		EXPECT_TRUE(!(allowed & ~listed))
		TH_LOG("%s: %s %#lx is on %#x, not %#x", core->title, entry->name, entry->select,
		       listed, allowed);
		EXPECT_TRUE(!entry->has_value || rules_extra(core->uarch, entry->select))
		TH_LOG("%s: %s %#lx", core->title, entry->name, entry->select);
	}
}

TEST(rules_are_as_strict_as_the_tables)
{
	check_every_table(_metadata, check_rules);
}

/* Its umask is an event's, or the union of some. */
static bool table_has(const struct core *core, const struct listing *table, const struct entry *own)
{
	uint64_t umask_bits = SELECT_UMASK | SELECT_INTEL_UMASK2, covered = 0;
	uint64_t event_bits = SELECT_EVENT | (core->uarch & ANY_AMD ? SELECT_AMD_EVENT_HIGH : 0);
	/* Elsewhere Linux makes up its own offcore values, and the drivers are the test. */
	bool by_value =
		own->has_value &&
		(core->uarch & (UARCHS(GOLDEN_COVE, COUGAR_COVE) | UARCHS(GRACEMONT, DARKMONT)) ||
		 strstr(core->title, "Ice Lake SP"));
	bool found = false;

	for (const struct entry *entry = table->entries; entry < table->entries + table->count;
	     entry++) {
		if ((entry->select ^ own->select) & event_bits ||
		    entry->select & umask_bits & ~own->select)
			continue;
		found |= !by_value || entry->value == own->value;
		covered |= entry->select;
	}
	return found && !(own->select & umask_bits & ~covered);
}

/* Whether one of the @count pairs of patterns has the CPU and the name. */
static bool is_among(const char *const pairs[][2], size_t count, const struct core *core,
		     const char *name)
{
	char cpus[128], names[128];

	for (size_t i = 0; i < count; i++) {
		sprintf(cpus, "@(%s)", pairs[i][0]);
		sprintf(names, "@(%s)", pairs[i][1]);
		if (!fnmatch(cpus, core->title, FNM_EXTMATCH) &&
		    !fnmatch(names, name, FNM_EXTMATCH))
			return true;
	}
	return false;
}

/* CPUs and names whose codes the tables leave out. */
static bool is_unlisted(const struct core *core, const char *name)
{
	static const char *const unlisted[][2] = {
		/* These are in Linux's drivers, which the first test compares. */
		{ "Nehalem*|Westmere*", "branch*|dTLB-stores" },
		{ "Ivy*", "L1-dcache-store-misses|L1-dcache-prefetch-misses" },
		{ "Ice Lake|Tiger*|Rocket*|Nova*|Zen [56]", "cache-references" },
		{ "*Rapids|Ice Lake SP", "node-*" },
		{ "Granite*", "tx-*|LLC-stores" },
		{ "Bonnell", "L1-dcache-*s|dTLB-loads|dTLB-stores" },
		{ "Zen*", "L1-*|iTLB-load-misses" },
		{ "Arrow Lake E-core", "LLC-*" },
		{ "Nova Lake E-core", "L1-dcache-*|dTLB-*|dtlb-*" },
		/* It has the table of a hybrid, where TSX is off. */
		{ "Bartlett*", "tx-*" },
		/* Its table in 6.12 is an early one. These are in Intel's version 1.26. */
		{ "Lunar*",
		  "conditional-*|load-port-uops|topdown-bad-spec|L1-*-misses|LLC-*-misses" },
	};

	return is_among(unlisted, ARRAY_SIZE(unlisted), core, name);
}

static void check_names(struct __test_metadata *_metadata, struct core *core,
			const struct listing *table)
{
	static struct listing own = { .visitor = { wants_all, keep } };

	own.count = 0;
	generic_each(core, &own.visitor);
	cache_each(core, &own.visitor);
	for (const struct entry *entry = own.entries; entry < own.entries + own.count; entry++) {
		EXPECT_TRUE(!(entry->counters & GENERAL_COUNTERS) ||
			    table_has(core, table, entry) || is_unlisted(core, entry->name))
		TH_LOG("%s: %s %#lx %#lx", core->title, entry->name, entry->select, entry->value);
	}
}

TEST(generic_codes_are_in_the_tables)
{
	check_every_table(_metadata, check_names);
}

static void check_countable(struct __test_metadata *_metadata, struct core *core,
			    const struct listing *table)
{
	const struct table_metric *metrics;
	unsigned int count;

	ASSERT_EQ(0, catalog_metrics(core, &metrics, &count));
	for (const struct entry *entry = table->entries; entry < table->entries + table->count;
	     entry++) {
		struct encoding encoding;

		resolve_entry(core, entry, &encoding);
		EXPECT_TRUE(
			encoding.constraint.counters || strstr(encoding.reason.text, "PEBS") ||
			strstr(encoding.reason.text, "needs a value") ||
			(core->uarch & OFF_MODULE && strstr(encoding.reason.text, "not program")))
		TH_LOG("%s: %s: %s", core->title, entry->name, encoding.reason.text);
	}
}

TEST(every_event_can_be_counted_unless_it_needs_pebs)
{
	check_every_table(_metadata, check_countable);
}

static void check_conditional(struct __test_metadata *_metadata, struct core *core,
			      const struct listing *table)
{
	struct entry own = { 0 };

	generic_find(core, "conditional-branches", &own);
	for (const struct entry *entry = table->entries; entry < table->entries + table->count;
	     entry++) {
		if (fnmatch("@(BR_INST_RETIRED.COND?(ITIONAL)|ex_ret_?(brn_)cond)", entry->name,
			    FNM_EXTMATCH))
			continue;
		EXPECT_TRUE(!own.refusal && own.select == entry->select)
		TH_LOG("%s: %#lx, not %#lx", core->title, own.select, entry->select);
	}
}

TEST(conditional_branches_are_counted_where_a_table_has_them)
{
	check_every_table(_metadata, check_conditional);
}

/* What is programmed, apart from which of the two offcore registers it takes. */
static bool count_alike(const struct encoding *a, const struct encoding *b)
{
	uint64_t ignored = a->constraint.extra_value ? SELECT_CODE : 0;

	return !((a->select ^ b->select) & ~ignored) &&
	       a->constraint.extra_value == b->constraint.extra_value;
}

static void check_libpfm(struct __test_metadata *_metadata, struct core *core,
			 const struct listing *table)
{
	static const char *const also_right[][2] = {
		/* One of the two is the architectural code. */
		{ "Nehalem*|Westmere*|Sandy*", "BR_*_RETIRED.ALL_BRANCHES|INST_RETIRED.ANY_P" },
		/* Both cmasks are more than can retire in a cycle. */
		{ "*well*|*lake*|* Lake", "UOPS_RETIRED.TOTAL_CYCLES" },
		/* A cmask of 1 changes nothing for the edges of a signal of one bit. */
		{ "Knights*", "PAGE_WALKS.*WALKS" },
		/* Linux's own codes, the sum of both kinds, and a cmask that the table lacks. */
		{ "Bonnell", "L1D_CACHE.@(LD|ST)|BR_INST_RETIRED.MISPRED|UOPS_RETIRED.STALL*" },
	};

	for (const struct entry *entry = table->entries; entry < table->entries + table->count;
	     entry++) {
		struct encoding vendors, libpfms;
		struct entry found = { 0 };

		generic_find(core, entry->name, &found);
		if (found.name || is_among(also_right, ARRAY_SIZE(also_right), core, entry->name))
			continue;
		libpfm_find(core, entry->name, &found);
		if (!found.name)
			continue;
		resolve_entry(core, entry, &vendors);
		resolve_entry(core, &found, &libpfms);
		EXPECT_TRUE(!libpfms.constraint.counters || count_alike(&vendors, &libpfms))
		TH_LOG("%s: %s %s is %#lx %#lx, not %#lx %#lx", core->title, core->pfm, entry->name,
		       libpfms.select & ~BOTH, libpfms.constraint.extra_value,
		       vendors.select & ~BOTH, vendors.constraint.extra_value);
	}
}

TEST(libpfm_gives_the_vendors_selector_or_is_refused)
{
	check_every_table(_metadata, check_libpfm);
}

TEST_HARNESS_MAIN
