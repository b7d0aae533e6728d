// SPDX-License-Identifier: GPL-2.0
/* Made-up JSON tables. Set PERFMON_TREE to check a copy of Intel's real ones too. */
#include <jansson.h>
#include <sys/mman.h>

#include "planning.h"
#include "events/resolve.h"
#include "events/table.h"

#define SAMPLE_LINUX "tests/data/pmu-events"

TEST(entry_gives_every_field)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "sample:stalls:u,Sample.Third,SAMPLE.FIXED", .tables = SAMPLE_TREE);
	EXPECT_EQ(0x1084010e | USR, event(0)->select);
	EXPECT_EQ(2, event(1)->counter);
	EXPECT_EQ(RAWPMC_EVENT_FIXED, event(2)->kind);
	EXPECT_EQ(2, event(2)->counter);
	ASSERT_PLANS(.events = "sample.fixed_from_one", .tables = SAMPLE_TREE "/NEW/sample.json");
	EXPECT_EQ(0x0300 | BOTH, event(0)->select);
}

TEST(counters_without_smt_are_used_when_present)
{
	use_cpu("skylake");
	pmus[0].general = 0xf0;
	ASSERT_PLANS(.events = "sample.stalls", .tables = SAMPLE_TREE);
	EXPECT_REFUSED("general 2", .events = "sample.third", .tables = SAMPLE_TREE);
}

TEST(extras_come_from_the_entry)
{
	use_cpu("GenuineIntel-24-5");
	ASSERT_PLANS(.events = "sample.offcore_reads,sample.offcore_writes,sample.offcore_reads:u",
		     .tables = SAMPLE_TREE);
	EXPECT_EQ(0x01bb | BOTH, event(1)->select);
	EXPECT_EQ(0x10002, event(1)->extra_value);
	EXPECT_EQ(RAWPMC_EXTRA_OFFCORE0, event(2)->extra);
	EXPECT_REFUSED("two offcore registers", .tables = SAMPLE_TREE,
		       .events = "sample.offcore_reads,sample.offcore_writes,sample.offcore_code");
	EXPECT_REFUSED("PEBS", .events = "sample.latency", .tables = SAMPLE_TREE);
	EXPECT_REFUSED("does not program", .events = "sample.off_module", .tables = SAMPLE_TREE);
}

TEST(taken_alone_leaves_only_fixed_counters)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "sample.frontend,cycles", .tables = SAMPLE_TREE);
	EXPECT_REFUSED("no other event", .events = "sample.frontend,r1", .tables = SAMPLE_TREE);
}

TEST(mapfile_chooses_by_stepping)
{
	use_cpu("GenuineIntel-6-55-7");
	ASSERT_PLANS(.events = "sample.plain", .tables = SAMPLE_TREE);
	use_cpu("GenuineIntel-6-55-4");
	EXPECT_REFUSED("unknown event", .events = "sample.plain", .tables = SAMPLE_TREE);
}

TEST(hybrid_has_a_table_for_each_type_of_core)
{
	use_cpu("lunarlake");
	ASSERT_PLANS(.events = "sample.conditional,sample.big_only", .tables = SAMPLE_TREE);
	EXPECT_EQ(0x100000011c4 | BOTH, event_on(0, 0)->select);
	EXPECT_EQ(0x7ec4 | BOTH, event_on(1, 0)->select);
	EXPECT_EQ(8, event_on(0, 1)->counter);
	EXPECT_EQ(RAWPMC_EVENT_NONE, event_on(1, 1)->kind);
}

TEST(one_file_serves_only_its_half_of_a_hybrid)
{
	use_cpu("lunarlake");
	ASSERT_PLANS(.events = "sample.conditional",
		     .tables = SAMPLE_TREE "/HYB/samplemont_core.json");
	EXPECT_EQ(RAWPMC_EVENT_NONE, event_on(0, 0)->kind);
	EXPECT_EQ(0x7ec4 | BOTH, event_on(1, 0)->select);
	EXPECT_REFUSED("which type of core", .events = "sample.plain",
		       .tables = SAMPLE_TREE "/NEW/sample.json");
}

TEST(linux_tree_serves_each_type_of_core)
{
	use_cpu("lunarlake");
	ASSERT_PLANS(.events = "sample.reads,sample.writes,sample.wide", .tables = SAMPLE_LINUX);
	EXPECT_EQ(0x012b | BOTH, event_on(0, 1)->select);
	/* The table gives only the first register's code. */
	EXPECT_EQ(0x02b7 | BOTH, event_on(1, 1)->select);
	EXPECT_EQ(RAWPMC_EXTRA_OFFCORE1, event_on(1, 1)->extra);
	EXPECT_EQ(0x100000011c4 | BOTH, event_on(0, 2)->select);
	EXPECT_EQ(0x20000007ec4 | BOTH, event_on(1, 2)->select);
	EXPECT_REFUSED("unknown event", .events = "sample.uncore", .tables = SAMPLE_LINUX);
}

TEST(an_unknown_field_is_refused)
{
	use_cpu("lunarlake");
	EXPECT_REFUSED("\"UMask3\"", .events = "sample.novel", .tables = SAMPLE_LINUX);
}

TEST(linux_mapfile_has_regular_expressions_and_the_first_row_counts)
{
	use_cpu("AuthenticAMD-25-61");
	ASSERT_PLANS(.events = "sample_wide_code,retired_instructions", .tables = SAMPLE_LINUX);
	EXPECT_EQ(0x100001ea0 | BOTH, event(0)->select);
	/* libpfm4 has this name too. */
	EXPECT_EQ(0x00c7 | BOTH, event(1)->select);
	use_cpu("AuthenticAMD-25-1");
	EXPECT_REFUSED("amdold for Zen 3, but it is missing", .events = "sample_wide_code",
		       .tables = SAMPLE_LINUX);
}

TEST(metrics_are_those_of_the_type_of_core)
{
	struct cores cores = { .tables = SAMPLE_LINUX };
	const struct table_metric *metrics;
	unsigned int count;

	ASSERT_EQ(0, cores_identify(&cores, "lunarlake"));
	ASSERT_EQ(0, catalog_metrics(&cores.kinds[1], &metrics, &count));
	ASSERT_EQ(2, count);
	EXPECT_STREQ("", metrics[0].unit);
	EXPECT_STREQ("sample_share", metrics[1].name);
	EXPECT_STREQ("cpu_atom@SAMPLE.WIDE\\,cmask\\=1@ / cycles", metrics[1].expression);
	EXPECT_STREQ("sample_share > 0.1", metrics[1].threshold);
	EXPECT_STREQ("A;B", metrics[1].groups);
	EXPECT_STREQ("100%", metrics[1].unit);
	EXPECT_STREQ("Has \"EventName\": \"X\" and } in it", metrics[1].description);
	cores_free(&cores);
}

static bool wants_none(struct visitor *visitor, const char *name, const char *description)
{
	return false;
}

/* Read all of a table that is in memory. */
static int read_text(const char *text, size_t size)
{
	int fd = memfd_create("table", 0), err;
	struct visitor visitor = { .wants = wants_none };
	const struct table_metric *metrics;
	char path[32];
	struct cores cores = { .tables = path };
	unsigned int count;

	sprintf(path, "/proc/self/fd/%d", fd);
	if (write(fd, text, size) != (ssize_t)size || cores_identify(&cores, "granite-rapids"))
		abort();
	err = catalog_metrics(cores.kinds, &metrics, &count) ?: perfmon_each(cores.kinds, &visitor);
	cores_free(&cores);
	close(fd);
	return err;
}

TEST(a_damaged_table_is_read_or_refused_by_name)
{
	static const char damage[] = "\"\\{}[]:, x0\n\xff";
	FILE *file = fopen(SAMPLE_TREE "/NEW/sample.json", "r");
	char text[8192], copy[sizeof(text)];
	size_t size = fread(text, 1, sizeof(text), file);
	unsigned int refused = 0;

	fclose(file);
	ASSERT_EQ(0, read_text(text, size));
	for (size_t length = 0; length < size - 1; length++)
		ASSERT_EQ(-EINVAL, read_text(text, length));
	srand48(4);
	for (int round = 0; round < 2000; round++) {
		memcpy(copy, text, size);
		for (int i = 0; i <= round % 3; i++)
			copy[lrand48() % size] = damage[lrand48() % sizeof(damage)];
		if (!read_text(copy, size))
			continue;
		ASSERT_NE(NULL, strstr(rawpmc_last_error(), "/proc/self/fd/"));
		refused++;
	}
	EXPECT_LT(1000, refused);
}

static const char *field(const json_t *entry, const char *name)
{
	return json_string_value(json_object_get(entry, name)) ?: "0";
}

static uint64_t number(const json_t *entry, const char *name)
{
	return strtoull(field(entry, name), NULL, 0);
}

static bool lists(const char *list, unsigned long wanted)
{
	for (char *end; *list; list = end + (*end == ','))
		if (strtoul(list, &end, 0) == wanted)
			return true;
	return false;
}

/* Worked out afresh from the entry, and without the product's field macros. */
static bool obeys(const struct rawpmc_event *planned, const json_t *entry)
{
	static const unsigned int addresses[] = { 0, 0x1a6, 0x1a7, 0x3f7 };
	uint64_t select = number(entry, "EventCode") | number(entry, "UMask") << 8 | 3 << 16 |
			  number(entry, "EdgeDetect") << 18 | number(entry, "AnyThread") << 21 |
			  number(entry, "Invert") << 23 | number(entry, "CounterMask") << 24 |
			  number(entry, "Equal") << 36 | number(entry, "UMaskExt") << 40;
	unsigned int fixed;

	if (sscanf(field(entry, "Counter"), "Fixed counter %u", &fixed) == 1)
		return planned->kind == RAWPMC_EVENT_FIXED &&
		       planned->select >> 16 == select >> 16 &&
		       planned->counter + 1 == (number(entry, "UMask") ?: fixed);
	return planned->kind == RAWPMC_EVENT_GENERAL && planned->select == select &&
	       lists(field(entry, "Counter"), planned->counter) &&
	       addresses[planned->extra] == number(entry, "MSRIndex") &&
	       planned->extra_value == number(entry, "MSRValue");
}

struct tally {
	unsigned int encoded, refused;
};

static void check_table(struct __test_metadata *_metadata, struct core *core, struct tally *tally)
{
	json_t *root = json_load_file(core->table->paths[0], 0, NULL), *entry;
	size_t index;

	json_array_foreach(json_object_get(root, "Events"), index, entry) {
		struct rawpmc_event planned = { 0 };
		struct encoding encoding;
		struct assignment assignment;
		struct spec spec;

		ASSERT_EQ(0, spec_parse(&spec, field(entry, "EventName")));
		ASSERT_EQ(0, resolve(core, &spec, &encoding));
		ASSERT_FALSE(encoding.unknown) TH_LOG("%s", spec.column);
		if (!encoding.constraint.counters) {
			EXPECT_STRNE("", encoding.reason.text);
			tally->refused++;
			continue;
		}
		ASSERT_TRUE(place(&encoding.constraint, 1, &assignment));
		encoding_assign(&encoding, assignment, &planned);
		EXPECT_TRUE(obeys(&planned, entry)) TH_LOG("%s", spec.column);
		tally->encoded++;
	}
	json_decref(root);
}

static struct tally check_tree(struct __test_metadata *_metadata, const char *tree)
{
	struct tally tally = { 0 };

	for (const struct model *model = models; model->name; model++) {
		struct cores cores = { .tables = tree };

		ASSERT_EQ(0, cores_identify(&cores, model->name));
		for (unsigned int i = 0; i < cores.count; i++) {
			EXPECT_EQ(0, table_load(&cores.kinds[i])) TH_LOG("%s", model->name);
			if (cores.kinds[i].table->paths[0])
				check_table(_metadata, &cores.kinds[i], &tally);
		}
		cores_free(&cores);
	}
	return tally;
}

TEST(every_entry_encodes_to_its_fields_or_is_refused)
{
	struct tally tally = check_tree(_metadata, SAMPLE_TREE);

	EXPECT_EQ(26, tally.encoded);
	EXPECT_EQ(4, tally.refused);
	if (!getenv("PERFMON_TREE"))
		return;
	tally = check_tree(_metadata, getenv("PERFMON_TREE"));
	EXPECT_LT(0, tally.encoded);
	TH_LOG("%u encoded, %u refused", tally.encoded, tally.refused);
}

TEST_HARNESS_MAIN
