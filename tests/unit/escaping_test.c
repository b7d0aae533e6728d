// SPDX-License-Identifier: GPL-2.0
/* Different names stay different in every output. */
#include "output/text.h"
#include "scratch.h"
#include "sampling.h"

#define CODE 0x100000

static char *in_folded_stack(const char *text)
{
	return escaped(text, TEXT_IN_FOLDED_STACK);
}

TEST(only_what_is_harmful_or_ambiguous_is_escaped)
{
	static const char *const cases[][2] = {
		{ "a\tb\n", "a\\x09b\\x0a" },
		{ "caf\xc3\xa9 \xe9", "caf\xc3\xa9 \\xe9" },
		{ "\xc2\x9b\xef\xbf\xbf", "\\xc2\\x9b\\xef\\xbf\\xbf" },
		{ "\xed\xa0\x80\xf4\x90\x80\x80", "\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80" },
		{ "\\x09", "\\x5cx09" },
		{ "system-serial\\x2dgetty.slice", "system-serial\\x2dgetty.slice" },
		{ "msr@tsc\\,cpu=1@;?", "msr@tsc\\,cpu=1@;?" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = printable(cases[i][0]);

		EXPECT_STREQ(cases[i][1], text);
		free(text);
	}
}

/* Every text of up to four pieces, which between them spell each kind of escape. */
TEST(no_two_texts_come_out_alike)
{
	static const char *const pieces[] = {
		"",  "\\", "x01", "x5c", "x3b",	 "xff",	 "\1",	 ";",
		":", "?",  "'",	  "=",	 "\xff", "\xc2", "\x9b", "\""
	};
	char *(*const forms[])(const char *) = { printable, csv_field, json_quoted,
						 in_folded_stack };

	for (size_t form = 0; form < ARRAY_SIZE(forms); form++) {
		g_autoptr(GHashTable) texts =
			g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
		g_autoptr(GHashTable) results =
			g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);

		for (unsigned int n = 0; n < 1 << 16; n++) {
			char text[16];

			snprintf(text, sizeof(text), "%s%s%s%s", pieces[n & 15],
				 pieces[n >> 4 & 15], pieces[n >> 8 & 15], pieces[n >> 12]);
			g_hash_table_add(texts, g_strdup(text));
			g_hash_table_add(results, forms[form](text));
		}
		EXPECT_EQ(g_hash_table_size(texts), g_hash_table_size(results));
	}
}

static void expect_names(struct __test_metadata *_metadata, const char *path)
{
	EXPECT_IN(path, "f\\x01");
	EXPECT_IN(path, "f\\xfe");
	EXPECT_IN(path, "f\\x5cx01");
	EXPECT_NOT_IN(path, "\\x5cx5c");
}

TEST_F(scratch, each_view_of_a_profile_escapes_once)
{
	static const char *const names[] = { "f\x01", "f\xfe", "f\\x01" };
	char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");

	start_sampling(S, "run", 0);
	tracker_add_mapping(S->tracker, &(struct mapping){ getpid(), CODE, 2 * CODE, .name = "" },
			    0, -1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		fprintf(map, "%zx 1 %s\n", CODE + i, names[i]);
		sample(S, CODE + i, 0, 1);
	}
	fclose(map);
	stop_sampling(S);
	unlink(path);
	free(path);

	REPORT("run", "--hotspots");
	expect_names(_metadata, "out");
	REPORT("run", "--hotspots", "--csv");
	expect_names(_metadata, "out");
	REPORT("run", "--folded");
	expect_names(_metadata, "out");
	PLOT("--flame", "run", "-o", "out.svg");
	expect_names(_metadata, "out.svg");
	REPORT("run", "--pprof");
	ASSERT_EQ(0, system("gzip -d <out | tr -d '\\000' >strings"));
	expect_names(_metadata, "strings");
	REPORT("run", "--hotspots", "--json");
	EXPECT_IN("out", "\"f\\u0001\"");
	EXPECT_IN("out", "\"f\\\\xfe\"");
	EXPECT_IN("out", "\"f\\\\x5cx01\"");
}

TEST_HARNESS_MAIN
