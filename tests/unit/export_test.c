// SPDX-License-Identifier: GPL-2.0
/* The exporter's page, from made-up series. */
#include "export/export.h"
#include "scratch.h"

TEST_F(scratch, names_that_differ_in_any_byte_are_different_series)
{
	static const char *const names[] = { "/a?",	"/a\001",   "/a\002", "/a\377", "/a\376",
					     "/a\\x01", "/a\\\001", "/a\n",   "/a\\n",	"/a\"" };
	struct scope_series series[ARRAY_SIZE(names)] = {};
	const struct rawpmc_scope all = { .cpu = -1 };
	const char *lines[ARRAY_SIZE(names)];
	size_t count = 0;
	char *page;

	describe_experiment(synth_session(S, 0));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		series[i] = (struct scope_series){ &all, names[i], .columns = 1 };
	page = format_page(rawpmc_session_info(S->session), series, ARRAY_SIZE(names), true);
	for (char *line = strtok(page, "\n"); line; line = strtok(NULL, "\n")) {
		for (const char *byte = line; *byte; byte++)
			EXPECT_TRUE(*byte >= ' ' && *byte <= '~');
		if (strstr(line, "rawpmc_events_total{") != line)
			continue;
		ASSERT_LT(count, ARRAY_SIZE(lines));
		for (size_t i = 0; i < count; i++)
			EXPECT_STRNE(lines[i], line);
		lines[count++] = line;
	}
	EXPECT_EQ(ARRAY_SIZE(names), count);
	free(page);
	rawpmc_session_close(S->session);
}

TEST_HARNESS_MAIN
