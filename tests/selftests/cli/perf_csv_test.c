// SPDX-License-Identifier: GPL-2.0
/* --perf-csv and perf's own options, beside the real perf. */
#include "support/workspace.h"

#define EVENT "instructions:u"
#define TURNS 1000000
#define LOOP "taskset -c $CPU twins libtwins.so 1000000"

/* perf's file starts with a comment and an empty line. */
static struct csv lines_of(const char *command, bool with_time)
{
	struct result result =
		shell("%s >/dev/null && echo %scount,unit,event,running,percent,metric,of && "
		      "grep '^[ 0-9]' lines",
		      command, with_time ? "time," : "");

	must(!result.status);
	return csv_parse(result.out);
}

static bool has_perf(void)
{
	return !shell("perf --version").status;
}

TEST_F(workspace, intervals_have_the_columns_and_the_sum_that_perf_has)
{
	struct csv theirs, ours;

	if (!has_perf())
		SKIP(return, "perf is not installed");
	theirs = lines_of("perf stat -C $CPU -I 10 -x, -o lines -e " EVENT " -- " LOOP, true);
	ours = lines_of("rawpmc -C $CPU -I 10 --perf-csv -o lines -e " EVENT " -- " LOOP, true);
	ASSERT_GT(ours.nr_rows, 0);
	EXPECT_EQ(strlen(csv_cell(&theirs, 0, "time")), strlen(csv_cell(&ours, 0, "time")));
	EXPECT_STREQ(csv_cell(&theirs, 0, "unit"), csv_cell(&ours, 0, "unit"));
	EXPECT_STREQ(csv_cell(&theirs, 0, "event"), csv_cell(&ours, 0, "event"));
	EXPECT_STREQ(csv_cell(&theirs, 0, "percent"), csv_cell(&ours, 0, "percent"));
	/* Either tool's own child may pass over the CPU. */
	EXPECT_NEAR(csv_sum(&theirs, "count"), csv_sum(&ours, "count"), 16 * TURNS / 50);
	if (rig_present())
		EXPECT_NEAR(10 * MS, csv_number(&ours, 0, "running"), MS);
}

TEST_F(workspace, totals_have_no_time_column)
{
	struct csv theirs, ours;

	if (!has_perf())
		SKIP(return, "perf is not installed");
	theirs = lines_of("perf stat -x, -o lines -e " EVENT " -- " LOOP, false);
	ours = lines_of("rawpmc --perf-csv -o lines -e " EVENT " -- " LOOP, false);
	ASSERT_EQ(1, ours.nr_rows);
	EXPECT_STREQ(csv_cell(&theirs, 0, "event"), csv_cell(&ours, 0, "event"));
	/* perf adds to the environment, which start-up code reads. */
	EXPECT_NEAR(csv_number(&theirs, 0, "count"), csv_number(&ours, 0, "count"),
		    16 * TURNS / 200);
}

TEST_F(workspace, repeats_have_the_variance_where_perf_has_it)
{
	static const char shape[] = "sed -n 's/[0-9][0-9]*/9/gp' lines | grep -v '^#'";

	if (!has_perf())
		SKIP(return, "perf is not installed");
	EXPECT_STREQ(shell("perf stat -r 2 -x, -o lines -e " EVENT " true; %s", shape).out,
		     shell("rawpmc -r 2 --perf-csv -o lines -e " EVENT " true; %s", shape).out);
	EXPECT_CONTAINS(shell("%s", shape).out, EVENT ",9.9%,");
}

/* Without the figures, and without the metrics that perf adds of its own accord. */
static const char *shape_of(const char *tool, const char *options)
{
	struct result run = shell("%s -x, -o lines %s && sed -E '/^#|^$/d; s/(,[^,]*){2}$//; "
				  "s/CPU0/CPUa/; s/[0-9]+/9/g' lines",
				  tool, options);

	must(!run.status && *run.out);
	return run.out;
}

TEST_F(workspace, lines_have_perfs_fields_units_and_order)
{
	static const char *const cases[] = {
		"-e task-clock,cpu-clock,task-clock/name=x/,page-faults,duration_time true",
		"-aA -e " EVENT ",task-clock,duration_time true",
		"-aA -r 2 -e " EVENT ",task-clock true",
		"-aA -I 10 --interval-count 2 --summary -e " EVENT ",duration_time",
		"-a -I 10 --interval-count 2 --summary --no-csv-summary -e " EVENT,
		"--summary -e " EVENT " true",
	};

	if (!has_perf())
		SKIP(return, "perf is not installed");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *theirs = shape_of("perf stat", cases[i]);
		const char *ours = shape_of("rawpmc", cases[i]);

		EXPECT_STREQ(theirs, ours);
	}
}

TEST_F(workspace, a_with_c_counts_only_those_cpus)
{
	struct result run = shell("rawpmc -aA -C $CPU -x, -d 1ms -e cs | cut -d, -f1");

	EXPECT_STREQ(shell("echo CPU$CPU").out, run.out);
}

TEST_F(workspace, the_summary_of_each_cpu_is_the_sum_of_its_lines)
{
	struct result run = shell(
		"rawpmc -aA -x, -I 2 --summary -o lines -e " EVENT " -- " LOOP " >/dev/null && "
		"awk -F, -v cpu=CPU$CPU 'BEGIN { print \"rows,summary\" } $2 != cpu { next } "
		"$1 ~ /summary/ { printf \"%%.0f,%%s\\n\", sum, $3 } { sum += $3 }' lines");
	struct csv sums = csv_parse(run.out);

	ASSERT_EQ(1, sums.nr_rows);
	EXPECT_EQ(csv_number(&sums, 0, "rows"), csv_number(&sums, 0, "summary"));
	EXPECT_GT(csv_number(&sums, 0, "summary"), 16 * TURNS);
}

/* Adds up the lines of intervals by the fields @key, and compares that with each summary line. */
static void expect_summaries(struct __test_metadata *_metadata, const char *options,
			     const char *key, int count_field, int at_least)
{
	struct result run = shell(
		"rawpmc -x, -I 2 --summary -o lines -e " EVENT " %s >/dev/null && "
		"awk -F, 'BEGIN { print \"rows,summary\" } { key = %s; count = $%d + 0 } "
		"$1 ~ /summary/ { printf \"%%.0f,%%.0f\\n\", sums[key], count; sums[key] = 0; next } "
		"{ sums[key] += count }' lines",
		options, key, count_field);
	struct csv sums = csv_parse(run.out);

	ASSERT_STATUS(run, 0);
	EXPECT_GE(sums.nr_rows, at_least);
	for (int row = 0; row < sums.nr_rows; row++)
		EXPECT_EQ(csv_number(&sums, row, "rows"), csv_number(&sums, row, "summary"));
	EXPECT_GT(csv_sum(&sums, "summary"), 4 * TURNS);
}

#define THREADS "-- steps thread:1000000 cpu:$CPU spin:1000000"

TEST_F(workspace, summaries_go_by_thread_by_cpu_and_by_run)
{
	expect_summaries(_metadata, "--per-thread " THREADS, "$2", 3, 2);
	expect_summaries(_metadata, "--per-thread -A " THREADS, "$2 $3", 4, 4);
	expect_summaries(_metadata, "-r 3 " THREADS, "1", 2, 3);
	expect_summaries(_metadata, "-r 2 -A " THREADS, "$2", 3, 4);
}

TEST_F(workspace, no_aggr_keeps_the_cpus_apart_in_every_format)
{
	struct result run = shell("rawpmc -A --per-thread --csv -e " EVENT " " THREADS);
	struct csv csv = csv_parse(run.out);
	uint64_t on_counted = 0;

	for (int row = 0; row < csv.nr_rows; row++)
		if (atoi(csv_cell(&csv, row, "cpu")) == counted_cpu())
			on_counted += csv_number(&csv, row, EVENT);
	EXPECT_NEAR(2 * TURNS, on_counted, TURNS / 10);
	run = shell("rawpmc -qA -C 0,$CPU -e cs -d 1ms | awk '{ print $2 }' | xargs");
	EXPECT_STREQ(shell("echo '(s)' 0 $CPU").out, run.out);
}

TEST_F(workspace, a_program_is_counted_for_as_long_as_it_runs)
{
	struct csv alone = lines_of("rawpmc -x, -o lines -e " EVENT " sleep 0.2", false);
	struct csv clock = lines_of("rawpmc -x, -o lines -e task-clock -- " LOOP, false);

	ASSERT_EQ(1, alone.nr_rows);
	EXPECT_GT(csv_number(&alone, 0, "running"), 0);
	EXPECT_LT(csv_number(&alone, 0, "running"), 50 * MS);
	ASSERT_EQ(1, clock.nr_rows);
	EXPECT_NEAR(csv_number(&clock, 0, "running"), atof(csv_cell(&clock, 0, "count")) * MS,
		    10 * US);
}

TEST_F(workspace, a_cpu_given_as_perf_does_not_pin_the_command)
{
	struct csv ours = lines_of("rawpmc -C $CPU --perf-csv -o lines -e " EVENT
				   " -- taskset -c 0 twins libtwins.so 1000000",
				   false);
	struct result allowed = shell("taskset -c 0 rawpmc -C $CPU -e " EVENT
				      " -o lines -- grep Cpus_allowed_list /proc/self/status");

	EXPECT_STREQ("Cpus_allowed_list:\t0\n", allowed.out);
	if (rig_present())
		EXPECT_LT(csv_number(&ours, 0, "count"), TURNS);
}

TEST_HARNESS_MAIN
