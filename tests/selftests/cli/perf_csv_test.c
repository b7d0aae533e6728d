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
