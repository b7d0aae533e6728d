// SPDX-License-Identifier: GPL-2.0
/* The catalogue, through the public header alone. Run from the top. */
#include <kselftest_harness.h>
#include <rawpmc.h>

#define INTEL_TREE "tests/data/perfmon"
#define ALL_KINDS (2 * RAWPMC_ENTRY_METRIC - 1)
#define STOP 7

static struct rawpmc_catalog *catalog;
static char seen[1 << 14];

#define see(...) snprintf(strchr(seen, '\0'), sizeof(seen) - strlen(seen), __VA_ARGS__)
#define EXPECT_SEEN(text) EXPECT_TRUE(strstr(seen, text))
#define SEARCH(kinds, ...)                                                                      \
	rawpmc_catalog_search(catalog, kinds, (const char *[]){ __VA_ARGS__, NULL }, see_entry, \
			      NULL)
#define EXPLAIN(events) rawpmc_catalog_explain(catalog, events, see_explanation, NULL)

static int open_model(const char *model, const char *tables)
{
	struct rawpmc_catalog_request request = { .size = sizeof(request),
						  .model = model,
						  .tables = tables };

	rawpmc_catalog_close(catalog);
	return rawpmc_catalog_open(&catalog, &request);
}

static int see_entry(const struct rawpmc_entry *entry, void *context)
{
	see("%s/%s %#llx %s;", entry->core ? entry->core->name : "", entry->name,
	    (unsigned long long)entry->select,
	    entry->refusal	    ?:
		    entry->counters ?:
				      "-");
	return 0;
}

static int see_explanation(const struct rawpmc_explanation *explanation, void *flags)
{
	see_entry(explanation->event, NULL);
	for (const struct rawpmc_field *const *field = explanation->fields; *field; field++)
		see("%s=%#x;", (*field)->name, (*field)->value);
	for (const struct rawpmc_entry *const *name = explanation->names; *name; name++)
		see("%s;", (*name)->name);
	if (flags)
		*(uint32_t *)flags = explanation->flags;
	return 0;
}

static int see_file(const struct rawpmc_tree_file *file, void *context)
{
	see("%s %s;", file->name, file->tree ?: "-");
	return 0;
}

static int stop_at_once(const struct rawpmc_entry *entry, void *visits)
{
	++*(int *)visits;
	return STOP;
}

TEST(no_request_means_this_machine)
{
	const struct rawpmc_core *core;

	ASSERT_EQ(0, rawpmc_catalog_open(&catalog, NULL));
	EXPECT_EQ(1, rawpmc_catalog_core(catalog, 0, &core));
}

TEST(a_request_may_grow_only_by_zeros)
{
	struct {
		struct rawpmc_catalog_request known;
		uint64_t later;
	} request = { .later = 1 };

	EXPECT_EQ(-EINVAL, rawpmc_catalog_open(&catalog, &request.known));
	request.known.size = sizeof(request);
	EXPECT_EQ(-E2BIG, rawpmc_catalog_open(&catalog, &request.known));
	request.later = 0;
	request.known.flags = 1U << 31;
	EXPECT_EQ(-E2BIG, rawpmc_catalog_open(&catalog, &request.known));
	request.known.flags = 0;
	EXPECT_EQ(0, rawpmc_catalog_open(&catalog, &request.known));
}

TEST(an_unknown_model_is_refused_by_its_member)
{
	EXPECT_EQ(-EINVAL, open_model("pentium-z", NULL));
	EXPECT_EQ(NULL, catalog);
	EXPECT_TRUE(strstr(rawpmc_last_error(), "request.model takes"));
}

TEST(a_hybrid_has_two_kinds_of_core)
{
	const struct rawpmc_core *core;

	ASSERT_EQ(0, open_model("alder-lake", NULL));
	ASSERT_EQ(1, rawpmc_catalog_core(catalog, 1, &core));
	EXPECT_STREQ("Alder Lake E-core", core->name);
	EXPECT_EQ(0, rawpmc_catalog_core(catalog, 2, &core));
}

TEST(tables_are_read_when_they_are_needed)
{
	const struct rawpmc_core *core;

	ASSERT_EQ(0, open_model("skylake", "absent.json"));
	EXPECT_EQ(0, EXPLAIN("page-faults"));
	EXPECT_EQ(-EINVAL, rawpmc_catalog_core(catalog, 0, &core));
	ASSERT_EQ(0, open_model("skylake", INTEL_TREE));
	ASSERT_EQ(1, rawpmc_catalog_core(catalog, 0, &core));
	EXPECT_LT(0, core->tables[0]->nr_events);
	ASSERT_EQ(0, open_model("haswell", INTEL_TREE));
	ASSERT_EQ(1, rawpmc_catalog_core(catalog, 0, &core));
	EXPECT_TRUE(strstr(rawpmc_catalog_notes(catalog), "no table for Haswell"));
}

TEST(a_search_takes_every_pattern_and_only_its_kinds)
{
	ASSERT_EQ(0, open_model("skylake", INTEL_TREE));
	EXPECT_EQ(0, SEARCH(ALL_KINDS, "sample.*", "plain"));
	EXPECT_SEEN("Skylake/SAMPLE.PLAIN 0x20d1 general");
	*seen = '\0';
	EXPECT_EQ(0, SEARCH(RAWPMC_ENTRY_PRESET, "ipc"));
	EXPECT_STREQ("/ipc 0 -;", seen);
	EXPECT_EQ(-EINVAL, SEARCH(2 * RAWPMC_ENTRY_UNCORE, "ipc"));
}

TEST(a_visitor_can_end_the_walk)
{
	int visits = 0;

	ASSERT_EQ(0, open_model("alder-lake", NULL));
	EXPECT_EQ(STOP, rawpmc_catalog_search(catalog, ALL_KINDS, NULL, stop_at_once, &visits));
	EXPECT_EQ(1, visits);
}

TEST(a_code_gets_its_fields_and_names)
{
	uint32_t flags;

	ASSERT_EQ(0, open_model("skylake", INTEL_TREE));
	EXPECT_EQ(0, EXPLAIN("cpu/event=0xd1,umask=0x20,cmask=2/"));
	EXPECT_SEEN("0x20020d1 general 0-3;event=0xd1;umask=0x20;cmask=0x2;SAMPLE.PLAIN;");
	EXPECT_EQ(0, rawpmc_catalog_explain(catalog, "0x0f2e", see_explanation, &flags));
	EXPECT_EQ(RAWPMC_EXPLAIN_UNDEFINED | RAWPMC_EXPLAIN_RELATED, flags);
}

TEST(an_event_that_cannot_be_counted_is_explained_and_ends_the_walk)
{
	ASSERT_EQ(0, open_model("skylake", NULL));
	EXPECT_EQ(-EOPNOTSUPP, EXPLAIN("stalled-cycles-frontend,cs"));
	EXPECT_STREQ(
		"Skylake/stalled-cycles-frontend 0 this CPU has no such event; request.topdown shows where it stalls;",
		seen);
	EXPECT_TRUE(strstr(rawpmc_last_error(), "cannot count 'stalled-cycles-frontend'"));
	EXPECT_EQ(-EINVAL, EXPLAIN("cylces"));
}

TEST(a_tree_gives_its_files)
{
	EXPECT_EQ(0, rawpmc_tree_check(INTEL_TREE, see_file, NULL));
	EXPECT_SEEN("mapfile.csv -;");
	EXPECT_SEEN("NEW/sample.json perfmon;");
	EXPECT_EQ(0, rawpmc_tree_check("tests/data/pmu-events", NULL, NULL));
	EXPECT_EQ(-ENOENT, rawpmc_tree_check("tests/unit", NULL, NULL));
}

TEST_HARNESS_MAIN
