// SPDX-License-Identifier: GPL-2.0
/* Names and tables in little room. */
#include "scratch.h"
#include "output/grid.h"
#include "output/names.h"

TEST(templates_and_parameters_are_folded)
{
	static const char *const cases[][2] = {
		{ "std::map<int, std::less<int> >::at(int const&) const",
		  "std::map<>::at() const" },
		{ "(anonymous namespace)::f<((1)>(2))>(void (*)(int))",
		  "(anonymous namespace)::f<>()" },
		{ "A<int>::operator<<(int)", "A<>::operator<<()" },
		{ "A::operator()(int)", "A::operator()()" },
		{ "operator< <int>(B<int>)", "operator< <>()" },
		{ "operator new(unsigned long)", "operator new()" },
		{ "f(int)::{lambda(char)#1}::operator()(char)", "f()::{lambda()#1}::operator()()" },
		{ "<alloc::Vec<fn() -> T> as core::Drop>::drop",
		  "<alloc::Vec<> as core::Drop>::drop" },
		{ "main.(*Tree).Walk", "main.(*Tree).Walk" },
		{ "open<(", "open<(" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		g_autofree char *folded = folded_name(cases[i][0]);

		EXPECT_STREQ(cases[i][1], folded);
	}
}

TEST(a_text_that_is_not_utf8_is_not_cut)
{
	/* A byte that claims five more, and one that continues an earlier one. */
	for (const char *byte = "\xfc\xa0"; *byte; byte++) {
		g_autofree char *text = g_strnfill(40, *byte), *before = g_strdup(text);

		cut_middle(text, 32);
		EXPECT_STREQ(before, text);
	}
}

static void print_table(const struct format *format, const char *name)
{
	g_autoptr(FILE) out = fopen("out", "w");
	struct grid grid;

	grid_init(&grid, format, "count,low,high,name");
	grid_may_drop(&grid, "low,high", 1);
	grid_may_cut(&grid, "name");
	for (int i = 0; i < 3; i++)
		grid_count(&grid, 1000000);
	grid_text(&grid, name);
	grid_print(&grid, out);
}

TEST_F(scratch, a_table_fits_any_terminal_and_csv_stays_whole)
{
	g_autoptr(GString) name = g_string_new("start");

	for (int i = 0; i < 100; i++)
		g_string_append(name, "x\u4e16");
	g_string_append(name, "end");
	for (int width = 30; width < 200; width++) {
		g_autofree char *columns = g_strdup_printf("%d", width);
		g_auto(GStrv) lines = NULL;

		setenv("COLUMNS", columns, 1);
		print_table(&table_format, name->str);
		lines = g_strsplit(slurp("out"), "\n", -1);
		EXPECT_LE(text_width(lines[1]), width);
		EXPECT_TRUE(g_utf8_validate(lines[1], -1, NULL) &&
			    g_str_has_suffix(lines[1], "end"));
		EXPECT_EQ(width < 67, !!strstr(lines[2], "No room for 2 more columns"));
	}
	print_table(&csv_format, name->str);
	EXPECT_IN("out", name->str);
}

TEST_F(scratch, regions_sort_by_the_numbers_in_their_names)
{
	static const char *const names[] = { "size 1024", "size 64", "size 512" };
	struct synth_thread thread = SYNTH_THREAD(7);

	start_recording(S, "run");
	for (int i = 0; i < 3; i++) {
		synth_mark(S, 0, RAWPMC_RECORD_REGION_BEGIN, (2 * i + 1) * US, &thread, names[i]);
		synth_mark(S, 0, RAWPMC_RECORD_REGION_END, (2 * i + 2) * US, &thread, names[i]);
	}
	stop_and_finish(S, MS);
	for (int diff = 0; diff < 2; diff++) {
		const char *out;

		REPORT("run", "--regions", "--csv", diff ? "--diff" : NULL, "run");
		out = slurp("out");
		ASSERT_TRUE(strstr(out, "size 64"));
		EXPECT_TRUE(strstr(out, "size 64") < strstr(out, "size 512"));
		EXPECT_TRUE(strstr(out, "size 512") < strstr(out, "size 1024"));
		EXPECT_NOT_IN("out", "only in");
	}
}

TEST_HARNESS_MAIN
