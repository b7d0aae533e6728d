// SPDX-License-Identifier: GPL-2.0
/* record --ip and report --hotspots, on two equal loops in a library. */
#include <math.h>

#include "support/workspace.h"

#define RECORD "rawpmc record -e instructions:u --ip -o run "

/* Some hundreds of samples at 100 us. */
static unsigned long turns(void)
{
	return rig_present() ? 4000000 : 200000000;
}

static struct csv ranking(void)
{
	struct result report = shell("rawpmc report run --hotspots --csv");

	must(totals_are_right(report));
	return csv_parse(report.out);
}

static double share_of(const struct csv *ranking, const char *function, const char *column)
{
	int row = csv_find(ranking, "function", function);

	return row < 0 ? 0 : atof(csv_cell(ranking, row, column));
}

static double share(const struct csv *ranking, const char *function)
{
	return share_of(ranking, function, "percent");
}

static double share_of_part(const struct csv *ranking, const char *part)
{
	double sum = 0;

	for (int row = 0; row < ranking->nr_rows; row++)
		if (strstr(csv_cell(ranking, row, "function"), part))
			sum += atof(csv_cell(ranking, row, "percent"));
	return sum;
}

static void expect_twins(struct __test_metadata *_metadata, struct result record)
{
	/* The CPUs share one clock, so a debug kernel's work for the reader passes for a twin's time. */
	const char *column = on_debug_kernel() ? "instructions:u %" : "percent";
	double half = 50, left, right;
	struct csv csv;

	ASSERT_TOTALS_RIGHT(record);
	csv = ranking();
	left = share_of(&csv, "left_twin", column);
	right = share_of(&csv, "right_twin", column);
	TH_LOG("left %.2f%%, right %.2f%%", left, right);
	/* A debug kernel takes a third of the samples itself, so there the twins halve the rest. */
	if (on_debug_kernel())
		half = (left + right) / 2;
	EXPECT_TRUE(half > 20);
	EXPECT_TRUE(fabs(left - half) <= 2);
	EXPECT_TRUE(fabs(right - half) <= 2);
	EXPECT_CONTAINS(csv_cell(&csv, 0, "file"), "/libtwins.so");
}

static struct result attach(const char *when)
{
	struct job twins = job_start("exec twins libtwins.so %lu %s", turns(), when), record;

	job_wait_stopped(twins);
	record = job_start(RECORD "-i 100us -p %d", twins.pid);
	wait_measured(counted_cpu());
	must(!job_signal(twins, SIGCONT).status);
	return job_finish(record);
}

TEST_F(workspace, launched_twins_take_half_each)
{
	/* Longer, since starting up takes its share too. */
	expect_twins(_metadata, shell(RECORD "-i 200us -- twins libtwins.so %lu", 2 * turns()));
}

TEST_F(workspace, twins_mapped_before_the_attach_take_half_each)
{
	expect_twins(_metadata, attach("after"));
}

TEST_F(workspace, twins_opened_after_the_attach_take_half_each)
{
	expect_twins(_metadata, attach("before"));
}

/* The child is gone before any sample is read. */
TEST_F(workspace, twins_in_a_flight_recording_of_a_child_take_half_each)
{
	expect_twins(_metadata, shell(RECORD "--every 200003:instructions:u --last 300ms -- sh -c "
					     "'twins libtwins.so %lu; true'",
				      turns()));
}

TEST_F(workspace, a_library_that_changed_is_named_from_its_copy_or_not_at_all)
{
	struct result report;

	ASSERT_STATUS(shell("cp $(dirname $(which twins))/libtwins.so . && " RECORD
			    "-i 1ms -- twins ./libtwins.so %lu",
			    turns()),
		      0);
	report = shell("cp $(which twins) libtwins.so && rawpmc report run --hotspots");
	EXPECT_CONTAINS(report.out, "left_twin");
	report = shell("rm -r rawpmc && rawpmc report run --hotspots");
	EXPECT_CONTAINS(report.err, "libtwins.so' has changed since the recording");
	EXPECT_CONTAINS(report.out, "[changed]");
}

TEST_F(workspace, kernel_functions_are_named_by_the_recording)
{
	struct result record =
		shell(RECORD "-i 100us -- dd if=/dev/zero of=/dev/null bs=1M count=%d",
		      rig_present() ? 30 : 3000);
	struct csv csv;
	double zeroing;

	ASSERT_TOTALS_RIGHT(record);
	EXPECT_STREQ("600\n", shell("stat -c %%a run").out);
	csv = ranking();
	EXPECT_STREQ("[kernel]", csv_cell(&csv, 0, "file"));
	zeroing = share_of_part(&csv, "clear_user") + share_of_part(&csv, "rep_stos") +
		  share_of_part(&csv, "read_zero");
	TH_LOG("zeroing has %.2f%%; the hottest is %s, with %s%%", zeroing,
	       csv_cell(&csv, 0, "function"), csv_cell(&csv, 0, "percent"));
	/* On a debug kernel, the checking outweighs the work. */
	EXPECT_TRUE(zeroing >= (on_debug_kernel() ? 1 : atof(csv_cell(&csv, 0, "percent"))));
	EXPECT_TRUE(share(&csv, "[unknown]") < 1);
}

TEST_F(workspace, kernel_names_survive_a_killed_recorder)
{
	struct job dd = job_start("exec dd if=/dev/zero of=/dev/null bs=1M");
	struct job record = job_start("exec " RECORD "-i 1ms -p %d", dd.pid);
	struct result report;
	struct csv csv;

	wait_measured(counted_cpu());
	sleep(1);
	job_signal(record, SIGKILL);
	job_signal(dd, SIGKILL);
	report = shell("rawpmc report run --hotspots --csv");
	EXPECT_CONTAINS(report.err, "cut short");
	csv = csv_parse(report.out);
	EXPECT_STREQ("[kernel]", csv_cell(&csv, 0, "file"));
	EXPECT_NE('[', *csv_cell(&csv, 0, "function"));
}

/* Both parts retire as many instructions, but only the fast one is sampled too often. */
static void expect_even_when_throttled(struct __test_metadata *_metadata, const char *event)
{
	/* The debug kernel's NMI takes 6 us, so 4,000 would just reach the least gap of 10 us. */
	int period = on_debug_kernel() ? 2000 : 4000;
	struct csv csv;

	ASSERT_STATUS(shell("rawpmc record -e %s --ip --every %d:instructions:u -o run -- paces",
			    event, period),
		      INCOMPLETE);
	csv = csv_parse(shell("rawpmc report run --hotspots --csv").out);
	TH_LOG("%s: %s samples, %s%%; %s: %s samples, %s%%", csv_cell(&csv, 0, "function"),
	       csv_cell(&csv, 0, "samples"), csv_cell(&csv, 0, "percent"),
	       csv_cell(&csv, 1, "function"), csv_cell(&csv, 1, "samples"),
	       csv_cell(&csv, 1, "percent"));
	EXPECT_TRUE(fabs(share(&csv, "fast") - share(&csv, "slow")) < 4);
	EXPECT_TRUE(share(&csv, "fast") > 40);
	EXPECT_GT(csv_number(&csv, csv_find(&csv, "function", "slow"), "samples"),
		  3 * csv_number(&csv, csv_find(&csv, "function", "fast"), "samples") / 2);
}

TEST_F(workspace, throttled_samples_weigh_what_their_rows_counted)
{
	expect_even_when_throttled(_metadata, "instructions:u");
}

TEST_F(workspace, throttled_samples_weigh_the_period_that_the_module_states)
{
	expect_even_when_throttled(_metadata, "page-faults");
}

static uint64_t samples_of_paces(const char *options)
{
	uint64_t samples = 0;
	struct csv csv;

	must(totals_are_right(shell("rawpmc record %s -o run -- paces", options)));
	csv = ranking();
	for (int row = 0; row < csv.nr_rows; row++)
		samples += csv_number(&csv, row, "samples");
	return samples;
}

TEST_F(workspace, a_renamed_event_is_sampled_as_itself)
{
	static const char *const requests[] = {
		"-e instructions/period=100000,name=work/u",
		"-e instructions/name=work/u --count 100000",
		"-e duration_time,instructions/name=branches/u --count 100000",
	};
	uint64_t expected = samples_of_paces("-e instructions:u --count 100000");

	ASSERT_GT(expected, 20);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		uint64_t samples = samples_of_paces(requests[i]);

		EXPECT_NEAR(expected, samples, expected / 10);
	}
}

TEST_F(workspace, the_first_event_is_sampled_if_the_preferred_one_cannot_be)
{
	uint64_t expected, samples;

	if (!strstr(shell("rawpmc record -e cycles --every 100000:ref-cycles -o run -- true").err,
		    "cannot be a trigger"))
		SKIP(return, "it needs a CPU with ref-cycles only on a fixed counter");
	expected = samples_of_paces("-e instructions:u --count 100000");
	samples = samples_of_paces("-e instructions:u,ref-cycles:P --count 100000");
	EXPECT_NEAR(expected, samples, expected / 10);
}

TEST_F(workspace, without_pebs_or_ibs_a_precise_sample_is_refused_with_the_way_round)
{
	static const char *const requests[] = { "-e cycles:pp", "--data", "-e mem-loads" };

	if (pmu_of(0).features & (RAWPMC_PMU_PEBS | RAWPMC_PMU_IBS))
		SKIP(return, "the CPU has precise samples");
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		struct result result = shell("rawpmc record %s echo ran", requests[i]);

		EXPECT_STATUS(result, 2);
		EXPECT_CONTAINS(result.err, "leave out the 'p', or record -e cache-misses --ip");
		EXPECT_STREQ("", result.out);
	}
}

TEST_HARNESS_MAIN
