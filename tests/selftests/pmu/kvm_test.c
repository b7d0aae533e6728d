// SPDX-License-Identifier: GPL-2.0
/*
 * rawpmc on KVM's virtual PMU, in a guest of "boot --kvm". KVM backs each counter with one of the
 * host's perf events, which stands still without a word when pinned events hold the hardware.
 */
#include "harness.h"
#include "support/support.h"

#define TURNS 5000000
#define PERIOD 1000000
/* KVM counts the instructions that it emulates, and an exit can cost or add one. */
#define SLACK 100
#define REFUSED 1
#define COUNTS_SUSPECT 3

FIXTURE(kvm)
{
	bool held;
};

FIXTURE_SETUP(kvm)
{
	if (strcmp(getenv("RAWPMC_RIG_KVM") ?: "", "yes"))
		SKIP(return, "it needs a guest of the rig's KVM");
	machine_prepare();
}

FIXTURE_TEARDOWN(kvm)
{
	if (self->held)
		must(!shell("host-counters release").status);
}

static void take_counters(FIXTURE_DATA(kvm) * self, int counters)
{
	self->held = true;
	must(!shell("host-counters hold %d", counters).status);
}

static struct result run_loop(const char *options, int turns)
{
	return shell("rawpmc -c $CPU --csv %s -- steps spin:%d", options, turns);
}

static int64_t growth(const char *options, const char *column)
{
	return total_of(run_loop(options, TURNS), column) -
	       total_of(run_loop(options, TURNS / 5), column);
}

TEST_F(kvm, a_known_loop_counts_right)
{
	EXPECT_NEAR(2 * (TURNS - TURNS / 5), growth("-e instructions:u -i 1ms", "instructions:u"),
		    SLACK);
	EXPECT_NEAR(TURNS - TURNS / 5, growth("-e instructions:u,branches:u -i 1ms", "branches:u"),
		    SLACK);
}

TEST_F(kvm, each_overflow_gives_a_row)
{
	struct result run = run_loop("-e instructions:u --every 1000000:instructions:u", TURNS);
	uint64_t total = total_of(run, "instructions:u");
	struct csv csv = csv_parse(run.out);

	EXPECT_NEAR(2 * TURNS, total, PERIOD / 2);
	ASSERT_EQ(total / PERIOD + 1, csv.nr_rows);
	for (int row = 0; row < csv.nr_rows - 1; row++) {
		EXPECT_NEAR(PERIOD, csv_number(&csv, row, "instructions:u"), SLACK);
		EXPECT_STREQ("", csv_cell(&csv, row, "flags"));
	}
}

TEST_F(kvm, the_doctor_passes)
{
	struct result run = shell("rawpmc doctor");

	EXPECT_EQ(0, run.status) TH_LOG("%s", run.out);
	EXPECT_CONTAINS(run.out, "general 5");
}

/* The witness of the staging itself: without rawpmc, the guest's counter really stands still. */
TEST_F(kvm, held_counters_starve_perf_too)
{
	static const char line[] = "perf stat -x, -e instructions:u steps spin:5000000 2>&1";

	EXPECT_GT(strtoull(shell(line).out, NULL, 10), 2 * TURNS);
	take_counters(self, 6);
	EXPECT_LT(strtoull(shell(line).out, NULL, 10), TURNS / 100);
}

TEST_F(kvm, held_counters_are_refused_until_they_are_released)
{
	static const char *const options[] = { "-e instructions:u", "-e cycles",
					       "--every 1000000:instructions:u" };
	struct result run;

	take_counters(self, 6);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		run = run_loop(options[i], TURNS);
		EXPECT_STATUS(run, REFUSED);
		EXPECT_STREQ("", run.out);
		EXPECT_CONTAINS(run.err, "hypervisor");
	}
	run = shell("rawpmc doctor -c $CPU");
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.out, "hypervisor");
	EXPECT_FALSE(strstr(run.out, "idle")) TH_LOG("%s", run.out);

	must(!shell("host-counters release").status);
	EXPECT_NEAR(2 * TURNS, total_of(run_loop(options[0], TURNS), "instructions:u"), PERIOD / 2);
}

/* Each of the three counters works alone, so only a trial of all together can tell. */
TEST_F(kvm, a_run_that_needs_more_than_the_host_left_is_refused)
{
	struct result run;

	take_counters(self, 4);
	run = run_loop("-e instructions:u,branches:u", TURNS);
	EXPECT_NEAR(2 * TURNS, total_of(run, "instructions:u"), PERIOD / 2);
	EXPECT_NEAR(TURNS, total_of(run, "branches:u"), PERIOD / 2);

	run = run_loop("-e instructions:u,branches:u,cycles:u", TURNS);
	EXPECT_STATUS(run, REFUSED);
	EXPECT_CONTAINS(run.err, "hypervisor");
}

static void expect_stall_flagged(struct __test_metadata *_metadata, const char *options)
{
	struct result run = shell(
		"rawpmc -c $CPU --csv %s -- sh -c 'steps spin:%d; host-counters hold; steps spin:%d'",
		options, TURNS, 4 * TURNS);
	struct csv csv;

	ASSERT_STATUS(run, COUNTS_SUSPECT);
	EXPECT_CONTAINS(run.err, "hypervisor");
	csv = csv_parse(run.out);
	EXPECT_STREQ("", csv_cell(&csv, 0, "flags"));
	EXPECT_GT(csv_flagged(&csv, "gap"), 0);
}

TEST_F(kvm, a_counter_taken_in_mid_run_is_flagged)
{
	self->held = true;
	expect_stall_flagged(_metadata, "-e instructions -i 5ms");
}

TEST_F(kvm, a_trigger_taken_in_mid_run_is_flagged)
{
	self->held = true;
	expect_stall_flagged(_metadata, "-e instructions:u --every 1000000:instructions:u");
}

TEST_HARNESS_MAIN
