// SPDX-License-Identifier: GPL-2.0
/* What rawpmc writes to the MSRs, what it leaves there, and what it does when others write. */
#include "harness.h"
#include "support/support.h"

#define ENABLED_BOTH_RINGS 0x430000

/* These write MSRs, which is not for someone's real machine. */
MACHINE_FIXTURE(rig, true);

static uint64_t rdmsr_tool(int cpu, uint32_t msr)
{
	struct result tool = shell("rdmsr -p %d %#x", cpu, msr);

	must(!tool.status);
	return strtoull(tool.out, NULL, 16);
}

static void run_and_end(struct __test_metadata *_metadata, const char *options, int signal,
			int status)
{
	struct registers counted = registers_seed(counted_cpu()), other = registers_seed(1);
	struct job measurer =
		job_start("exec rawpmc -c $CPU -e 0x00c0,instructions -i 1ms %s", options);
	struct result run;

	wait_measured(counted_cpu());
	EXPECT_EQ(ENABLED_BOTH_RINGS | 0x00c0, rdmsr_tool(counted_cpu(), select_msr(0)));
	EXPECT_EQ(other.selects[0], rdmsr_tool(1, select_msr(0)));
	EXPECT_TRUE(registers_are(1, &other));

	run = signal ? job_signal(measurer, signal) : job_finish(measurer);
	EXPECT_STATUS(run, status);
	EXPECT_EQ(counted.selects[0], rdmsr_tool(counted_cpu(), select_msr(0)));
	EXPECT_TRUE(registers_are(counted_cpu(), &counted));
}

TEST_F(rig, come_back_after_exit)
{
	run_and_end(_metadata, "-d 300ms", 0, 0);
}

TEST_F(rig, come_back_after_ctrl_c)
{
	run_and_end(_metadata, "", SIGINT, 0);
}

TEST_F(rig, come_back_after_kill_9)
{
	run_and_end(_metadata, "", SIGKILL, 128 + SIGKILL);
}

TEST_F(rig, a_counter_that_is_counting_is_left_alone)
{
	struct request request;

	registers_seed(counted_cpu());
	msr_write(counted_cpu(), select_msr(0), ENABLED_BOTH_RINGS | 0x00c4);
	request_init(&request, USER_INSTRUCTIONS, 0);
	EXPECT_EQ(-EBUSY, request_try(&request));
	EXPECT_EQ(RAWPMC_REFUSED_COUNTER_BUSY, request.config.refusal);
	EXPECT_EQ(ENABLED_BOTH_RINGS | 0x00c4, msr_read(counted_cpu(), select_msr(0)));
	request_close(&request);
	registers_seed(counted_cpu());
}

/* Returns the rows of a run in which @msr gets @value half-way. */
static struct csv overwrite(struct __test_metadata *_metadata, const char *option, uint32_t msr,
			    uint64_t value)
{
	struct job measurer =
		job_start("exec rawpmc -c $CPU -e 0x00c0 -i 5ms -d 400ms --csv %s", option);
	struct result run;
	struct csv csv;

	wait_measured(counted_cpu());
	usleep(150000);
	msr_write(counted_cpu(), msr, value);
	run = job_finish(measurer);
	EXPECT_STATUS(run, 3);
	EXPECT_CONTAINS(run.err, "uspect since");

	csv = csv_parse(run.out);
	EXPECT_STREQ("", csv_cell(&csv, 1, "flags"));
	for (int row = 0; row < csv.nr_rows; row++)
		EXPECT_LT(csv_number(&csv, row, "0x00c0"), 10000000);
	return csv;
}

TEST_F(rig, an_overwritten_select_is_flagged_and_kept)
{
	struct registers wanted = registers_seed(counted_cpu());
	struct csv csv = overwrite(_metadata, "", select_msr(0), 0x0100c5);

	EXPECT_STREQ("foreign", csv_cell(&csv, csv.nr_rows - 1, "flags"));
	EXPECT_STREQ("", csv_cell(&csv, csv.nr_rows - 1, "0x00c0"));
	wanted.selects[0] = 0x0100c5;
	wanted.counts[0] = msr_read(counted_cpu(), count_msr(0));
	EXPECT_TRUE(registers_are(counted_cpu(), &wanted));
}

TEST_F(rig, an_overwritten_count_costs_one_row)
{
	/* On a 48-bit counter, a step of 2^31 in 5 ms could be true. */
	static const uint64_t values[] = { 0, 0x7fff0000 };
	struct registers wanted = registers_seed(counted_cpu());

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		struct csv csv = overwrite(_metadata, "", count_msr(0), values[i]);

		EXPECT_EQ(1, csv_flagged(&csv, "foreign"));
		EXPECT_GT(csv_number(&csv, csv.nr_rows - 2, "0x00c0"), 0);
		EXPECT_TRUE(registers_are(counted_cpu(), &wanted));
	}
}

TEST_F(rig, a_cleared_enable_is_flagged)
{
	/* Without a global control, the select has the only enable there is. */
	uint32_t msr = global_ctrl_msr() ?: select_msr(0);
	struct csv csv;

	registers_seed(counted_cpu());
	csv = overwrite(_metadata, "", msr, 0);
	EXPECT_GT(csv_flagged(&csv, "foreign"), 10);
	/* Otherwise perf writes the global control again as the run ends. */
	if (pmu_of(counted_cpu()).version >= 6)
		return;
	registers_seed(counted_cpu());
	csv = overwrite(_metadata, "--exclusive", msr, 0);
	EXPECT_GT(csv_flagged(&csv, "foreign"), 10);
	EXPECT_EQ(0, msr_read(counted_cpu(), msr));
}

TEST_F(rig, an_overwrite_just_before_the_end_is_seen)
{
	struct request request;

	request_init(&request, ALL_INSTRUCTIONS, 0);
	request_start(&request);
	msr_write(counted_cpu(), select_msr(0), 0);
	request_stop(&request);
	EXPECT_GT(request.last.record.tally.foreign, 0);
	EXPECT_GE(rawpmc_reader_header(request.reader)->suspect_since_ns,
		  rawpmc_reader_header(request.reader)->start_ns);
	request_close(&request);
}

TEST_F(rig, a_fault_at_any_step_of_the_set_up_changes_nothing)
{
	struct registers wanted = registers_seed(counted_cpu());
	int refusals = 0;
	bool fired = true;

	if (pmu_of(counted_cpu()).version >= 6)
		SKIP(return, "perf cannot be kept from the registers of this PMU");
	for (int nth = 1; fired; nth++) {
		uint64_t faults = rig_tally(counted_cpu(), RIG_STAGED_FAULTS, RIG_BOTH);
		struct request request;
		int err;

		request_init(&request, ALL_INSTRUCTIONS, MS);
		request_trigger(&request, USER_INSTRUCTIONS, 100000);
		request.config.params.interval_ns = 0;
		/* perf's own accesses would fault too, and it does not expect that. */
		request.config.params.flags = RAWPMC_CONFIG_EXCLUSIVE;
		if (pmu_of(counted_cpu()).fixed)
			request_add(&request, RAWPMC_EVENT_FIXED, 1, ALL_INSTRUCTIONS);
		rig_set(counted_cpu(), RIG_FAULT_AFTER, nth);
		err = request_try(&request);
		err = err ?: rawpmc_start(request.pmc);
		rig_reset();
		fired = rig_tally(counted_cpu(), RIG_STAGED_FAULTS, RIG_BOTH) > faults;
		request_close(&request);

		refusals += !!err;
		ASSERT_TRUE(!err || (fired && err == -EIO)) TH_LOG("access %d gave %d", nth, err);
		/* Nehalem's cure borrows every counter, and a fault in it cannot be undone. */
		if (rig_cpu_is("nehalem"))
			registers_seed(counted_cpu());
		else
			ASSERT_TRUE(registers_are(counted_cpu(), &wanted)) TH_LOG("access %d", nth);
	}
	ASSERT_GT(refusals, 20);
	if (rig_cpu_is("nehalem"))
		SKIP(return, "on Nehalem only the errors can be checked, not the registers");
}

TEST_F(rig, a_pmu_that_does_not_count_is_refused)
{
	struct result run;

	rig_set(counted_cpu(), RIG_DEAD_COUNTERS, ~0ULL >> (64 - RIG_COUNTERS));
	run = shell("rawpmc -c $CPU -e 0x00c0 -i 1ms -n 3");
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "does not count");
	EXPECT_STREQ("", run.out);

	rig_reset();
	rig_set(counted_cpu(), RIG_READ_ZERO, 1);
	run = shell("rawpmc -c $CPU -e 0x00c0 -i 1ms -n 3");
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "has no PMU");
}

TEST_HARNESS_MAIN
