// SPDX-License-Identifier: GPL-2.0
/* perf's habits and perf's own readers, annotate, and taking a recording elsewhere. */
#include <math.h>

#include "support/workspace.h"

/* A P6 has one counter beside the trigger's. */
#define EVENTS "-e instructions$BRANCHES --every 40009:instructions "
#define PERF_REPORT "HOME=$PWD perf report --stdio -g none -t, "

#define NEED_OBJDUMP()                                       \
	do {                                                 \
		if (shell("command -v objdump").status)      \
			SKIP(return, "there is no objdump"); \
	} while (0)

static char *output_of(struct result run)
{
	if (!totals_are_right(run))
		fputs(run.err, stderr);
	must(totals_are_right(run));
	return run.out;
}

/* The number in that @field of the first line that has @part, after the line that has @heading. */
static double number_in(const char *text, const char *heading, const char *part, int field)
{
	const char *start = strstr(text, heading), *at = start ? strstr(start, part) : NULL;

	if (!at) {
		printf("# no '%s' in: %.2000s\n", part, text);
		return NAN;
	}
	while (at > text && at[-1] != '\n')
		at--;
	while (field--)
		at = strchr(at, ',') + 1;
	return atof(at);
}

#define EXPECT_SAME_SHARE(ours, theirs) EXPECT_NEAR(lround(100 * (ours)), lround(100 * (theirs)), 1)

static void compare_with_perf(struct __test_metadata *_metadata, const char *function)
{
	struct csv ours =
		csv_parse(output_of(shell("rawpmc report run --hotspots --no-inline --csv")));
	int row = csv_find(&ours, "function", function);
	char symbol[64], *theirs;

	ASSERT_GE(row, 0);
	output_of(shell("HOME=$PWD rawpmc report run --perf-data -o perf.data"));
	theirs = output_of(shell(PERF_REPORT "--children --sort sym | sed 's/ *$//'"));
	snprintf(symbol, sizeof(symbol), "] %s\n", function);
	EXPECT_GT(atof(csv_cell(&ours, row, "total %")), 10);
	EXPECT_SAME_SHARE(atof(csv_cell(&ours, row, "total %")),
			  number_in(theirs, "'instructions'", symbol, 0));
	EXPECT_SAME_SHARE(atof(csv_cell(&ours, row, "percent")),
			  number_in(theirs, "'instructions'", symbol, 1));
	if (getenv("BRANCHES"))
		EXPECT_SAME_SHARE(atof(csv_cell(&ours, row, "branches total %")),
				  number_in(theirs, "'branches'", symbol, 0));
}

static void choose_events(void)
{
	if (pmu_of(counted_cpu()).general > 3)
		setenv("BRANCHES", ",branches", 1);
}

TEST_F(workspace, perf_shows_the_same_shares_by_frame_pointer_and_by_dwarf)
{
	choose_events();
	output_of(shell("rawpmc record -o run -g " EVENTS "callers framed 2000000"));
	compare_with_perf(_metadata, "often");
	compare_with_perf(_metadata, "leaf");
	output_of(shell("rawpmc record -o run --call-graph dwarf " EVENTS "callers bare 2000000"));
	compare_with_perf(_metadata, "bare_seldom");
	EXPECT_CONTAINS(
		output_of(shell("HOME=$PWD perf script -F ip,sym | awk '{ printf \"%%s;\", $2 }'")),
		";leaf;bare_often;bare;main;");
}

TEST_F(workspace, perf_has_the_kernels_frames_and_the_threads)
{
	struct csv ours;

	choose_events();
	output_of(shell("rawpmc record -o run -g " EVENTS "callers kernel 2000000"));
	compare_with_perf(_metadata, "vfs_read");
	output_of(shell("rawpmc record -o run " EVENTS "--ip callers threads 2000000"));
	output_of(shell("HOME=$PWD rawpmc report run --perf-data -o perf.data"));
	ours = csv_parse(output_of(shell("rawpmc report run --sort thread,dso --csv")));
	EXPECT_SAME_SHARE(atof(csv_cell(&ours, 0, "percent")),
			  number_in(output_of(shell(PERF_REPORT "--sort pid,dso | grep -v '^#'")),
				    "", csv_cell(&ours, 0, "tid"), 0));
}

TEST_F(workspace, flags_travel_in_the_events_names)
{
	shell("rawpmc record -o run sh -c 'callers framed 2000000; kill -9 $$'");
	shell("HOME=$PWD rawpmc report run --perf-data -o perf.data");
	EXPECT_CONTAINS(shell(PERF_REPORT).out, "'cpu-clock [flags: killed]'");
}

TEST_F(workspace, annotate_agrees_with_perf_on_each_instruction)
{
	struct csv ours;
	double sum = 0;
	char *theirs;

	NEED_OBJDUMP();
	/* Both have to find the program, though it is gone. */
	output_of(shell("cp $(command -v callers) mine && rawpmc record -o run -g " EVENTS
			"./mine framed 2000000 && rm mine"));
	output_of(shell("HOME=$PWD rawpmc report run --perf-data -o perf.data"));
	theirs = output_of(shell("HOME=$PWD perf annotate --stdio --no-source leaf"));
	ours = csv_parse(output_of(shell("rawpmc annotate leaf run --csv | sed 's/\".*\"/-/'")));
	for (int row = 0; row < ours.nr_rows; row++) {
		double share = atof(csv_cell(&ours, row, "self %"));
		char address[32];

		snprintf(address, sizeof(address), " %s:", csv_cell(&ours, row, "address") + 2);
		EXPECT_SAME_SHARE(share, number_in(theirs, "for instructions", address, 0));
		sum += share;
	}
	EXPECT_SAME_SHARE(100, sum);
	EXPECT_CONTAINS(output_of(shell("rawpmc annotate run often | grep ' 33\\..* 0x'")),
			"call   leaf");
	EXPECT_CONTAINS(output_of(shell("rawpmc annotate -i run")),
			"count_down (inlined) in mine: ");
}

TEST_F(workspace, an_archive_has_every_name_and_line_and_nothing_else)
{
	static const char report[] = "rawpmc report %s --sort line --csv";
	char *before;

	output_of(shell(
		"cp $(command -v callers) mine && rawpmc record -o other.rpmc steps spin:3000000"));
	output_of(shell("rawpmc record -o run.rpmc --call-graph dwarf ./mine bare 4000000"));
	before = output_of(shell(report, "run.rpmc"));
	EXPECT_CONTAINS(before, "callers.c:");
	EXPECT_STATUS(shell("rawpmc archive run.rpmc && rm -r mine rawpmc"), 0);
	EXPECT_CONTAINS(shell(report, "run.rpmc").out, "[unreadable]");
	EXPECT_STREQ(before, output_of(shell(report, "run.archive.rpmc")));
	EXPECT_STREQ(shell("rawpmc report run.rpmc --csv").out,
		     shell("rawpmc report run.archive.rpmc --csv").out);
	EXPECT_STREQ("600\n0\n",
		     shell("stat -c %%a run.archive.rpmc; grep -c steps run.archive.rpmc").out);
	EXPECT_STATUS(shell("rawpmc archive run.rpmc -o late"), INCOMPLETE);
	EXPECT_STATUS(
		shell("rawpmc archive run.archive.rpmc -o again && cmp again run.archive.rpmc"), 0);
	EXPECT_STATUS(shell("rawpmc diff run.rpmc run.archive.rpmc >out"), INCOMPLETE);
	EXPECT_STREQ("0\n", shell("grep -c 'Most of\\|higher' out").out);
}

TEST_F(workspace, the_cache_drops_what_was_used_longest_ago_and_says_so)
{
	struct result run;

	output_of(shell("rawpmc record -o run callers framed 3000000"));
	shell("cd rawpmc/buildid; for id in aa bb; do mkdir $id; ln -s /old/$id $id/original;"
	      "dd if=/dev/zero of=$id/executable bs=1M seek=600 count=0; done;"
	      "touch -d 2020-01-01 aa; touch -d 2021-01-01 bb");
	run = shell("RAWPMC_CACHE_MIB=1000 rawpmc record -o run steps spin:3000000");
	EXPECT_CONTAINS(run.err, "dropped the copy of '/old/aa' (600.0 MiB, last used 2020-01-01)");
	EXPECT_STREQ("bb\n", shell("ls rawpmc/buildid | grep -x '..'").out);
	EXPECT_STATUS(shell("RAWPMC_CACHE_MIB=lots rawpmc record -o run true"), 2);
}

static const char *sampled_by(const char *options)
{
	output_of(shell("rawpmc record %s callers framed 4000000", options));
	return output_of(shell("rawpmc report rawpmc.rpmc"));
}

TEST_F(workspace, record_samples_as_perf_would)
{
	EXPECT_CONTAINS(sampled_by(""), "Interval  1 ms");
	EXPECT_CONTAINS(output_of(shell("rawpmc report")), " leaf ");
	EXPECT_CONTAINS(sampled_by("-F 4000"), "Interval  250 us");
	EXPECT_CONTAINS(sampled_by("-e branches:u -c 100000"), "Period    100,000 events");
	EXPECT_CONTAINS(output_of(shell("rawpmc report")), "ranking of 40 samples");
	EXPECT_CONTAINS(sampled_by("-c $CPU"), "CPU       ");
	EXPECT_CONTAINS(sampled_by("-e branches -g"), "Frequency 1,000 samples");
	EXPECT_CONTAINS(sampled_by("-e page-faults -g"), "Interval  1 ms");
	EXPECT_FALSE(strstr(sampled_by("-e branches"), "samples"));
}

TEST_F(workspace, a_frequency_is_kept_and_the_shares_are_right)
{
	struct csv rows, ranking;
	double seconds = 0;

	output_of(shell(
		"rawpmc record --task -c $CPU -e branches:u -F 2000 -g callers framed 100000000"));
	rows = csv_parse(output_of(shell("rawpmc report rawpmc.rpmc --csv")));
	for (int row = 0; row < rows.nr_rows; row++)
		if (csv_number(&rows, row, "branches:u"))
			seconds += csv_number(&rows, row, "elapsed_ns") / 1e9;
	EXPECT_NEAR(2000 * seconds, rows.nr_rows, 300 * seconds);
	ranking = csv_parse(output_of(shell("rawpmc report --csv")));
	EXPECT_NEAR(75,
		    atof(csv_cell(&ranking, csv_find(&ranking, "function", "often"), "total %")),
		    2);
}

TEST_F(workspace, top_shows_functions)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
	char screen[16384] = "";

	must(terminal >= 0 && !unlockpt(terminal) &&
	     open(ptsname(terminal), O_RDWR | O_NOCTTY) >= 0);
	output_of(shell("TERM=vt100 rawpmc top -g callers framed 200000000 <>%s >&0",
			ptsname(terminal)));
	ASSERT_GT(read(terminal, screen, sizeof(screen) - 1), 0);
	EXPECT_CONTAINS(screen, "leaf");
	EXPECT_CONTAINS(screen, "often");
}

/* The keys of each line, in their order. */
#define KEYS " | grep '^{' | grep -o '\"[-a-z]*\" :' | tr -d '\\n'"

TEST_F(workspace, stat_j_has_perfs_keys)
{
	static const char *const options[] = { "-e branches true", "-r 2 -e branches true",
					       "-A -C 0 -e branches -I 10 --interval-count 1" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		char *theirs = shell("perf stat -j %s 2>&1" KEYS, options[i]).out;

		EXPECT_CONTAINS(theirs, "counter-value");
		EXPECT_STREQ(theirs, shell("rawpmc stat -j %s" KEYS, options[i]).out);
	}
	EXPECT_CONTAINS(shell("timeout -s INT 1 rawpmc stat -a -d").err, "L1-dcache-loads");
}

TEST_HARNESS_MAIN
