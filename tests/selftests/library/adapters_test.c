// SPDX-License-Identifier: GPL-2.0
/* Programs for LIKWID, PAPI and Google Benchmark, in a guest of "boot --with suites". */
#include "support/workspace.h"

#define AT "/usr/libexec/suites/"
#define REGIONS "rawpmc --regions --csv -e instructions:u "
#define QUICKLY " --benchmark_min_time=0.01"
#define RECORD "rawpmc record -q -e instructions:u -o "
#define GATE " --regions --fail-above 'instructions:u>1%%' "
/* What a marker may cost beyond a native one. */
#define MOST_EXTRA 60

#define NEED(line, tool)                                       \
	do {                                                   \
		if (shell(line).status)                        \
			SKIP(return, "it needs --with " tool); \
	} while (0)
#define NEED_SUITES() NEED("ls " AT, "suites")

static int64_t figure(struct result run, const char *region, const char *column)
{
	struct csv csv;

	fputs(run.status ? run.err : "", stderr);
	must(!run.status);
	csv = csv_parse(run.out);
	return csv_number(&csv, csv_find(&csv, "region", region), column);
}

static void expect_cheap(struct __test_metadata *_metadata, struct result run)
{
	int64_t extra = figure(run, "empty", "min") - figure(run, "empty", "cost");

	TH_LOG("%lld instructions more than a native pair", (long long)extra);
	EXPECT_LE(extra, MOST_EXTRA);
}

TEST_F(workspace, likwids_markers_become_regions_in_each_thread)
{
	struct result few, many;

	NEED_SUITES();
	few = shell(REGIONS "--markers likwid " AT "with-likwid 1000000");
	many = shell(REGIONS "--markers ' LIKWID' " AT "with-likwid 1617283 ask");
	EXPECT_EQ(6, figure(few, "loop", "calls"));
	EXPECT_EQ(1234566, figure(many, "loop", "min") - figure(few, "loop", "min"));
	expect_cheap(_metadata, few);
	EXPECT_CONTAINS(many.err, "likwid_markerGetRegion() is not served");
	EXPECT_FALSE(strstr(strstr(many.err, "is not served") + 1, "is not served"));

	few = shell(RECORD "run --markers likwid " AT
			   "with-likwid-fortran && rawpmc report run --regions --csv");
	EXPECT_EQ(5, figure(few, "empty", "calls"));
	EXPECT_EQ(1, figure(few, "outer", "calls"));
	expect_cheap(_metadata, few);
	EXPECT_CONTAINS(shell(REGIONS AT "with-likwid 1").err,
			"--markers likwid makes regions of them");
}

static int64_t by_likwid(int turns)
{
	return atoll(shell("taskset 7 likwid-perfctr -f -O -m -C 1,2 -g INSTR_RETIRED_ANY:FIXC0 " AT
			   "with-likwid %d |"
			   "awk -F, '$1 == \"INSTR_RETIRED_ANY\" { print $3 + $4; exit }'",
			   turns)
			     .out);
}

TEST_F(workspace, likwid_itself_gives_the_same_growth)
{
	NEED_SUITES();
	NEED("command -v likwid-perfctr", "likwid");
	EXPECT_NEAR(6 * 1234566, by_likwid(1617283) - by_likwid(1000000), 6000);
}

TEST_F(workspace, papis_regions_and_calls_are_served)
{
	struct result run;

	NEED_SUITES();
	run = shell(REGIONS "--markers papi " AT "with-papi high");
	EXPECT_EQ(3, figure(run, "loop", "calls"));
	EXPECT_NEAR(2000000, figure(run, "loop", "min") - figure(run, "empty", "min"), 4);
	expect_cheap(_metadata, run);

	run = shell("rawpmc -q -o /dev/null -e cycles --markers papi " AT "with-papi low");
	EXPECT_CONTAINS(run.out, "growth 1234566 617283 617283\n");
	EXPECT_STREQ(shell(AT "with-papi low").out, run.out);

	run = shell("rawpmc -q -o /dev/null --markers papi " AT "with-papi more");
	EXPECT_CONTAINS(run.out, "(set) -18\nPAPI_add_named_event(set, \"PAPI_L2_DCM\") -7\n");
	EXPECT_STREQ(
		"rawpmc: PAPI_set_multiplex() is not served; run without --markers to use PAPI itself\n"
		"rawpmc: 'PAPI_L2_DCM:u' has no exact equivalent on Skylake; the nearest is cache-misses\n",
		run.err);
}

TEST_F(workspace, a_group_file_of_likwids_gives_its_events_and_metrics)
{
	struct csv csv;

	NEED_SUITES();
	csv = csv_parse(
		shell("sed 's/$/ \\r/' " AT
		      "BRANCH.txt >mine.TXT; rawpmc -M mine.TXT --totals steps spin:5000000")
			.out);
	EXPECT_NEAR(5000000,
		    csv_number(&csv, csv_find(&csv, "event", "BR_INST_RETIRED_ALL_BRANCHES:u"),
			       "value"),
		    50000);
	EXPECT_NEAR(500,
		    1000 * atof(csv_cell(&csv, csv_find(&csv, "event", "Branch_rate"), "value")),
		    5);
	EXPECT_CONTAINS(
		shell("sed s/PMC1.FIXC0/PMC7/ mine.TXT >bad.txt; rawpmc -M bad.txt true").err,
		"'PMC7' in a formula");
}

static double counter_of(const char *json, const char *name)
{
	const char *entry = strstr(json, name), *key = "\"instructions:u\": ";

	must(entry && strstr(entry, key));
	return atof(strstr(entry, key) + strlen(key));
}

TEST_F(workspace, each_benchmark_has_its_counts_for_one_iteration)
{
	struct result json, regions;

	NEED_SUITES();
	json = shell("MORE=1 " AT "suite --benchmark_format=json" QUICKLY);
	regions = shell("MORE=1 " REGIONS AT "suite" QUICKLY);
	EXPECT_NEAR(2000000,
		    1000 * (counter_of(json.out, "Spin/turns:2000") -
			    counter_of(json.out, "Spin/turns:1000")),
		    100);
	EXPECT_NEAR(2003, counter_of(json.out, "Spin/turns:1000"), 3);
	EXPECT_NEAR(2006, counter_of(json.out, "Threads/threads:2"), 6);
	EXPECT_NEAR(2003, counter_of(json.out, "Prepared/Spin"), 3);
	EXPECT_NEAR(1003, counter_of(json.out, "Late"), 3);
	EXPECT_NEAR(200100, counter_of(json.out, "Paused"), 100);
	EXPECT_NEAR(203, counter_of(json.out, "-100"), 3);
	EXPECT_NEAR(403, counter_of(json.out, "-200"), 3);
	EXPECT_NEAR(203, figure(regions, "Overloaded", "median"), 3);
	EXPECT_GT(figure(regions, "Breaks/iterations:200", "median"), 0);
	EXPECT_CONTAINS(regions.err, "instructions:u=2.00");
	EXPECT_NEAR(2003, figure(regions, "Spin/turns:1000", "median"), 3);
	EXPECT_NEAR(2006, figure(regions, "Threads/threads:2", "median"), 6);
	EXPECT_NEAR(2003, figure(regions, "Prepared/Spin", "median"), 3);
	EXPECT_NEAR(1003, figure(regions, "Late", "median"), 3);
	EXPECT_NEAR(200200, figure(regions, "Paused", "median"), 200);
}

TEST_F(workspace, the_gate_sees_two_percent_in_a_suite)
{
	struct result run;

	NEED_SUITES();
	ASSERT_STATUS(shell(RECORD "a " AT "suite" QUICKLY
				   " && rawpmc report a --regions --baseline -o a.json &&"
				   "MORE=1 " RECORD "more " AT "suite --benchmark_min_time=0.02 &&"
				   "EXTRA=20 " RECORD "slow " AT "suite" QUICKLY),
		      0);
	for (int i = 0; i < 2; i++) {
		const char *before = i ? "a.json" : "a";

		run = shell("rawpmc report %s --diff more" GATE, before);
		EXPECT_STATUS(run, 0);
		EXPECT_CONTAINS(run.err, "of Late is new");
		run = shell("rawpmc report %s --diff slow" GATE, before);
		EXPECT_STATUS(run, 5);
		EXPECT_CONTAINS(run.err, "of Spin/turns:1000 went from 200");
	}
	EXPECT_CONTAINS(shell("rawpmc report more --diff a" GATE).err,
			"B has no instructions:u of Late");
	EXPECT_STREQ("2\n", shell("grep -c -e '---~' a.json").out);
	run = shell("BREAK=1 " RECORD "broken " AT "suite" QUICKLY
		    " && rawpmc report a --diff broken" GATE);
	EXPECT_STATUS(run, 5);
	EXPECT_CONTAINS(run.err, "of Breaks/iterations:100");
}

TEST_F(workspace, a_whole_run_of_an_adaptive_harness_never_passes)
{
	struct result run;

	NEED_SUITES();
	run = shell(RECORD "run " AT "suite-plain --benchmark_filter=Spin --benchmark_min_time=0 &&"
			   "rawpmc report run --diff run --fail-above 'instructions:u>1%%'");
	EXPECT_STATUS(run, 5);
	EXPECT_CONTAINS(run.err, "-include rawpmc-benchmark.hpp");
}

TEST_HARNESS_MAIN
