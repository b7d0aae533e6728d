// SPDX-License-Identifier: GPL-2.0
/* From "record --data" to the table that misses and the line that is shared, and in perf's tools. */
#define RIG_ONLY true
#include "support/workspace.h"

/* Lines of workloads/accesses.c. */
#define MISSING_LOAD "accesses.c:58"
#define FIRST_BLOCK "read_blocks (accesses.c:77)"
#define SECOND_BLOCK "read_blocks (accesses.c:78)"
#define EARLIER_BLOCK "read_reused (accesses.c:103)"
#define LATER_BLOCK "read_reused (accesses.c:106)"
#define COUNTING "accesses.c:131"

#define RECORD "rawpmc record -q -F 45000 "
#define AS_BOB "sudo -u bob env PATH=$PATH XDG_CACHE_HOME=$PWD/bob "

static bool has_ibs(void)
{
	return pmu_of(0).features & RAWPMC_PMU_IBS;
}

/* IBS samples all ops, of which one in four is the load. */
static int thousands(int with_pebs)
{
	return has_ibs() ? 4 * with_pebs : with_pebs;
}

static struct csv view_of(struct result recorded, const char *view)
{
	struct result result = shell("rawpmc report --csv %s", view);

	if (!totals_are_right(recorded) || !totals_are_right(result))
		printf("# %s%s", recorded.err, result.err);
	must(totals_are_right(recorded) && totals_are_right(result));
	return csv_parse(result.out);
}

static const char *cell(const struct csv *csv, const char *data, const char *column)
{
	int row = csv_find(csv, "data", data);

	return row < 0 ? "0" : csv_cell(csv, row, column);
}

/* Of the misses of both, in percent. */
static int share(const struct csv *csv, const char *first, const char *second)
{
	double a = atof(cell(csv, first, "misses %")), b = atof(cell(csv, second, "misses %"));

	printf("# %s has %.2f%% of the misses, from %s loads, and %s %.2f%%\n", first, a,
	       cell(csv, first, "loads"), second, b);
	return a + b > 90 ? (int)(100 * a / (a + b) + 0.5) : 0;
}

TEST_F_TIMEOUT(workspace, two_tables_that_miss_3_to_1_are_shown_so, 600)
{
	struct csv csv =
		view_of(shell(RECORD "--data accesses tables:%d", thousands(30000)), "--data");

	EXPECT_NEAR(75, share(&csv, "orders[].price", "customers[].price"), 2);
	EXPECT_STREQ("orders[].price", csv_cell(&csv, 0, "data"));
	EXPECT_STREQ("global", csv_cell(&csv, 0, "kind"));
	EXPECT_CONTAINS(csv_cell(&csv, 0, "line"), MISSING_LOAD);
	EXPECT_LT(99, atof(csv_cell(&csv, 0, "DRAM %")));
	/* The model's, with a few misses in the TLB. */
	EXPECT_NEAR(44, csv_number(&csv, 0, "cycles"), 1);
}

/* With so few samples, 10 points are five standard deviations. */
TEST_F_TIMEOUT(workspace, a_block_is_named_by_the_line_that_allocated_it, 300)
{
	struct csv csv =
		view_of(shell(RECORD "--heap accesses heap:%d", thousands(2800)), "--data");

	EXPECT_NEAR(75, share(&csv, FIRST_BLOCK, SECOND_BLOCK), 10);
	EXPECT_STREQ("heap", cell(&csv, FIRST_BLOCK, "kind"));
	csv = view_of(shell(RECORD "--heap accesses reused:%d", thousands(2800)), "--data");
	EXPECT_NEAR(75, share(&csv, EARLIER_BLOCK, LATER_BLOCK), 10);
	csv = view_of(shell(RECORD "--heap sh -c 'accesses child:%d; :'", thousands(2800)),
		      "--data");
	EXPECT_NEAR(75, share(&csv, FIRST_BLOCK, SECOND_BLOCK), 10);
	EXPECT_STREQ("", shell("ls /dev/shm | grep rawpmc").out);
}

TEST_F_TIMEOUT(workspace, other_data_is_named_by_its_mapping, 300)
{
	struct csv csv =
		view_of(shell(RECORD "--data accesses places:%d", thousands(1000)), "--data");

	EXPECT_STREQ("[stack]", csv_cell(&csv, 0, "data"));
	EXPECT_CONTAINS(csv_cell(&csv, 1, "data"), "[anonymous at 0x");
	csv = view_of(shell(RECORD "--data accesses heap:%d", thousands(1000)), "--data");
	EXPECT_CONTAINS(csv_cell(&csv, 0, "data"), "[anonymous at 0x");
	EXPECT_CONTAINS(csv_cell(&csv, 1, "data"), "[anonymous at 0x");
	EXPECT_CONTAINS(shell("rawpmc report --data").out, "record --heap");
}

TEST_F_TIMEOUT(workspace, a_running_process_has_its_data_named_too, 300)
{
	struct csv csv = view_of(shell("accesses places:999999 & sleep 0.02; " RECORD
				       "--data -p $! -d 30ms; s=$?; kill $!; exit $s"),
				 "--data");

	EXPECT_STREQ("[stack]", csv_cell(&csv, 0, "data"));
	EXPECT_CONTAINS(csv_cell(&csv, 1, "data"), "[anonymous at 0x");
}

TEST_F_TIMEOUT(workspace, false_sharing_comes_first_and_is_gone_once_padded, 300)
{
	struct csv csv = view_of(shell(RECORD "--data accesses tables:100 false:200"), "--sharing");

	EXPECT_STREQ("false", csv_cell(&csv, 0, "sharing"));
	EXPECT_LT(90, atof(csv_cell(&csv, 0, "moves %")));
	EXPECT_CONTAINS(csv_cell(&csv, 0, "line"), COUNTING);
	EXPECT_STREQ("0", cell(&csv, "stats.sent", "offset"));
	EXPECT_STREQ("sender", cell(&csv, "stats.sent", "thread"));
	EXPECT_STREQ("8", cell(&csv, "stats.received", "offset"));
	EXPECT_STREQ("receiver", cell(&csv, "stats.received", "thread"));

	EXPECT_TRUE(totals_are_right(shell(RECORD "--data accesses padded:200")));
	EXPECT_CONTAINS(shell("rawpmc mem report").out, "padded_stats.sent");
	EXPECT_FALSE(strstr(shell("rawpmc c2c report").out, "stats"));

	csv = view_of(shell("rawpmc c2c record -F 30000 accesses true:200"), "--sharing");
	EXPECT_STREQ("true", csv_cell(&csv, 0, "sharing"));
	EXPECT_STREQ("stats.sent", csv_cell(&csv, 0, "data"));
}

static long number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? atol(strchr(found, ':') + 1) : -1;
}

TEST_F_TIMEOUT(workspace, perfs_own_reports_read_the_same_run, 300)
{
	struct csv csv = view_of(shell(RECORD "--data accesses false:100"), "--data");
	const char *stats;

	EXPECT_TRUE(totals_are_right(shell("HOME=. rawpmc report --perf-data -o perf.data")));
	EXPECT_CONTAINS(
		shell("HOME=. perf mem report --stdio --sort snoop,sym | grep -v '^#' | head -1")
			.out,
		"HitM");
	stats = shell("HOME=. perf c2c report --stdio --no-source 2>&1").out;
	EXPECT_EQ(csv_sum(&csv, "loads"), number_after(stats, "Load Operations"));
	EXPECT_EQ(csv_sum(&csv, "stores"), number_after(stats, "  Store Operations"));
	EXPECT_LE(csv_number(&csv, 0, "loads"), number_after(stats, "Load Local HITM"));
	EXPECT_CONTAINS(stats, "[.] count");
}

static int percent_at(const struct csv *csv, const char *line)
{
	double there = 0;

	for (int row = 0; row < csv->nr_rows; row++)
		if (strstr(csv_cell(csv, row, "line"), line))
			there += csv_number(csv, row, "samples");
	printf("# %.0f of %d samples are at %s\n", there, (int)csv_sum(csv, "samples"), line);
	return 100 * there / csv_sum(csv, "samples");
}

TEST_F_TIMEOUT(workspace, skid_does_not_move_a_precise_sample, 300)
{
	struct csv csv;

	rig_set(RIG_ALL_CPUS, RIG_SKID_RANDOM, 200);
	csv = view_of(shell(RECORD "-g -e mem-loads/ldlat=30/u accesses tables:%d",
			    thousands(3000)),
		      "--sort line");
	EXPECT_LE(99, percent_at(&csv, MISSING_LOAD));
	EXPECT_CONTAINS(shell("rawpmc report --folded").out, "main;");

	/* In the model the load has 9 in 10 of the loop's cycles, and half of its instructions. */
	csv = view_of(shell(RECORD "-e cycles:upp,instructions:u accesses tables:2000"),
		      "--sort line");
	EXPECT_LE(80, percent_at(&csv, MISSING_LOAD));
	csv = view_of(shell(RECORD "-e cycles:uP accesses tables:2000"), "--sort line");
	EXPECT_LE(80, percent_at(&csv, MISSING_LOAD));
	csv = view_of(shell(RECORD "-e cycles:u accesses tables:2000"), "--sort line");
	EXPECT_GE(60, percent_at(&csv, MISSING_LOAD));
}

TEST_F_TIMEOUT(workspace, perfs_spellings_sample_the_same_load, 300)
{
	static const char *const events[] = { "cpu/mem-loads,ldlat=30/P",
					      "mem_trans_retired.load_latency_gt_32",
					      "'{mem-loads-aux,mem-loads/ldlat=30/}:pp'" };

	for (size_t i = 0; i < (rig_cpu_is("sapphire") ? ARRAY_SIZE(events) : 1); i++) {
		struct csv csv =
			view_of(shell(RECORD "-e %s accesses tables:1000", events[i]), "--data");

		EXPECT_STREQ("orders[].price", csv_cell(&csv, 0, "data"));
	}
}

TEST_F(workspace, samples_carry_the_exact_totals_of_other_events)
{
	uint64_t counted = total_of(shell("rawpmc --csv -e instructions:u -- accesses tables:300"),
				    "instructions:u");
	struct csv csv =
		view_of(shell(RECORD "-o run.rpmc -e mem-loads,instructions:u accesses tables:300"),
			"run.rpmc");

	EXPECT_LT(20, csv.nr_rows);
	EXPECT_EQ(counted, csv_sum(&csv, "instructions:u"));
}

TEST_F_TIMEOUT(workspace, a_user_without_root_sees_no_address_of_the_kernels, 300)
{
	struct result result;

	shell("chmod o+rw " RAWPMC_DEVICE "; chmod a+rwx .");
	result = shell(AS_BOB RECORD "--no-sudo --heap accesses heap:1000");
	shell("chmod o-rw " RAWPMC_DEVICE);
	view_of(result, "--data");
	result = shell("rawpmc report --data");
	EXPECT_CONTAINS(result.out, FIRST_BLOCK);
	EXPECT_FALSE(strstr(result.out, "kernel"));
	EXPECT_STREQ("600\n", shell("stat -c %%a rawpmc.rpmc").out);

	view_of(shell(RECORD "--data accesses heap:1000"), "--data");
	EXPECT_CONTAINS(shell("rawpmc report --data").out, "[kernel]");
}

TEST_F(workspace, what_cannot_go_together_is_refused_by_name)
{
	static const char *const cases[][2] = {
		{ "record --data -i 1ms true", "leave out -i" },
		{ "record --heap -p 1", "--heap needs the program" },
		{ "record --heap --last 1s true", "use --data" },
		{ "record -e cycles:pp --rotate 1ms true", "multiplexing" },
		{ "mem true", "rawpmc mem record" },
		{ "report --sharing", "record with --data" },
	};

	shell("rawpmc record accesses tables:100");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result result = shell("rawpmc %s", cases[i][0]);

		EXPECT_STATUS(result, 2);
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
}

TEST_HARNESS_MAIN
