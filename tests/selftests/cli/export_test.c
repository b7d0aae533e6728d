// SPDX-License-Identifier: GPL-2.0
/* The series of "rawpmc export", through --textfile. scrape_test has the HTTP server. */
#include "support/page.h"

#define EXPORT "rawpmc export -c $CPU --textfile run.prom "

static char *page_after(const char *options, int status)
{
	struct result run = shell(EXPORT "%s", options);

	if (run.status != status)
		printf("# status %d: %s\n", run.status, run.err);
	must(run.status == status);
	return shell("cat run.prom").out;
}

TEST_F(workspace, totals_are_exact_and_metrics_follow_them)
{
	char *shorter = page_after("-e instructions:u -i 1ms -- steps spin:1000000", 0);
	char *longer = page_after("-e instructions:u -i 1ms -- steps spin:1617283", 0);
	char *page =
		page_after("--metric 'per_branch=instructions:u/branches:u' -- steps spin:10000000",
			   0);

	EXPECT_NEAR(1234566, sample(longer, INSTRUCTIONS) - sample(shorter, INSTRUCTIONS),
		    tolerance(1234566));
	EXPECT_CONTAINS(longer, "\nrawpmc_running 0\n");
	EXPECT_NEAR(2000, 1000 * sample(page, "rawpmc_metric{cpu=\"%d\",metric=\"per_branch\"} "),
		    20);
	EXPECT_STREQ("644 run.prom\n", shell("stat -c '%%a %%n' *").out);
}

TEST_F(workspace, a_multiplexed_event_says_how_long_it_was_counted)
{
	char *page = page_after("-e r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc --rotate 1ms -d 60ms", 0);
	double elapsed = sample(page, "rawpmc_elapsed_seconds_total{cpu=\"%d\"} ");
	double counted = sample(page, "rawpmc_counted_seconds_total{cpu=\"%d\",event=\"rc\"} ");

	EXPECT_NEAR(60, 1000 * elapsed, 2);
	EXPECT_TRUE(counted > 0 && counted < 0.7 * elapsed);
}

TEST_F(workspace, a_metric_of_multiplexed_events_is_labelled)
{
	char *page = page_after(
		"-e r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc --rotate 1ms -d 60ms --metric 'some=1+rc;all=1+page\\-faults'",
		0);

	EXPECT_CONTAINS(page, "metric=\"some\",estimate=\"true\"} ");
	EXPECT_CONTAINS(page, "metric=\"all\"} ");
}

TEST_F(workspace, a_disturbance_is_a_series_and_withholds_the_metrics)
{
	char options[128], *page;

	if (!rig_present())
		SKIP(return, "it needs the simulated PMU");
	snprintf(options, sizeof(options), "-e r00c0 --metric twice=2*r00c0 -- wrmsr -p $CPU %#x 0",
		 select_msr(0));
	page = page_after(options, 3);
	EXPECT_EQ(1, (int)sample(page, "rawpmc_flagged_rows_total{cpu=\"%d\",flag=\"foreign\"} "));
	EXPECT_EQ(0, (int)sample(page, "rawpmc_flagged_rows_total{cpu=\"%d\",flag=\"gap\"} "));
	EXPECT_FALSE(strstr(page, "twice"));
}

TEST_F(workspace, bad_destinations_are_named_and_nothing_is_lost)
{
	static const struct {
		const char *option;
		int status;
		const char *message;
	} cases[] = {
		{ "--textfile run.rpmc", 2, "ends in .prom" },
		{ "--textfile no/such.prom", 1, "cannot write to 'no/such.prom'" },
		{ "--listen 127.0.0.1", 2, "has no port" },
		{ "--listen 65536", 2, "has no port" },
		{ "--textfile run.prom -e instrucions", 2, "instructions" },
	};

	shell("echo precious | tee run.rpmc >run.prom");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result run = shell("rawpmc export -c $CPU -d 1ms %s", cases[i].option);

		EXPECT_STATUS(run, cases[i].status);
		EXPECT_CONTAINS(run.err, cases[i].message);
	}
	EXPECT_STREQ("precious\nprecious\n", shell("cat *").out);
}

TEST_HARNESS_MAIN
