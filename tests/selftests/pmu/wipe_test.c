// SPDX-License-Identifier: GPL-2.0
/* perf zeroes the counters that it has used, once a CPU runs a process that may use RDPMC. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "harness.h"
#include "support/support.h"

#define RDPMC "/sys/bus/event_source/devices/cpu/rdpmc"
#define TURNS 1000000

FIXTURE(rig)
{
	bool watchdog;
};

static bool set_rdpmc(const char *value)
{
	return write_setting(RDPMC, value) ||
	       write_setting("/sys/bus/event_source/devices/cpu_core/rdpmc", value);
}

FIXTURE_SETUP(rig)
{
	if (machine_unfit(true))
		SKIP(return, "%s", machine_unfit(true));
	self->watchdog = watchdog_get();
	machine_prepare();
	if (!set_rdpmc("1"))
		SKIP(return, "perf does not drive this PMU");
}

FIXTURE_TEARDOWN(rig)
{
	if (machine_unfit(true))
		return;
	set_rdpmc("1");
	machine_restore(self->watchdog);
}

/* Leave perf with two counters to wipe on the counted CPU, which stays in one address space. */
static void use_perf(void)
{
	struct perf_event_attr branches = { .size = sizeof(branches),
					    .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS };
	int fds[2];

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		fds[i] = syscall(SYS_perf_event_open, &branches, -1, counted_cpu(), -1, 0);
		must(fds[i] >= 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
}

static uint64_t user_instructions(void)
{
	return rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER);
}

TEST_F(rig, the_watchdogs_counter_is_exact_where_everyone_may_use_rdpmc)
{
	struct result run;

	set_rdpmc("2");
	watchdog_set(true);
	run = shell("rawpmc -C $CPU -e cycles --csv -- steps cpu:$CPU spin:%d", TURNS);
	EXPECT_STATUS(run, 0);
	EXPECT_GT(total_of(run, "cycles"), 2 * TURNS);
	EXPECT_LT(total_of(run, "cycles"), 200 * TURNS);
}

static void start_on_dirty_counters(struct request *request)
{
	use_perf();
	request_init(request, USER_INSTRUCTIONS, 0);
	request_trigger(request, USER_INSTRUCTIONS, TURNS / 5);
	request_start(request);
}

TEST_F(rig, a_wipe_costs_no_count_and_no_overflow)
{
	struct request request;
	uint64_t before;

	set_rdpmc("2");
	start_on_dirty_counters(&request);
	before = user_instructions();
	must(!shell("steps cpu:$CPU spin:%d", TURNS).status);
	request_stop(&request);
	EXPECT_EQ(user_instructions() - before, request.last.values[0]);
	EXPECT_EQ(request.last.values[0] / (TURNS / 5), request.last.record.seq - 1);
	EXPECT_EQ(0, request.last.record.tally.foreign + request.last.record.tally.late);
}

/* The setting's own interrupt wipes them, with no switch of address space to warn of it. */
TEST_F(rig, allowing_rdpmc_in_mid_run_is_flagged)
{
	struct request request;

	use_perf();
	request_init(&request, USER_INSTRUCTIONS, 0);
	request_start(&request);
	must(!shell("steps cpu:$CPU spin:%d", TURNS).status);
	set_rdpmc("2");
	must(!shell("steps cpu:$CPU spin:%d spin:%d", TURNS, TURNS).status);
	/* The wipe takes what was counted since the last update: at most the first spin. */
	EXPECT_NEAR(5 * TURNS, request_stop(&request), TURNS + TURNS / 10);
	EXPECT_EQ(1, request.last.record.tally.foreign);
}

/* A thread's counters are loaded before its address space, so they are running at the wipe. */
TEST_F(rig, a_process_that_gets_rdpmc_in_mid_run_is_counted_exactly)
{
	struct rawpmc_counters *counters;
	uint64_t totals[2];

	use_perf();
	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u,instructions:k"));
	ASSERT_TRUE(rawpmc_counters_use_rdpmc(counters));
	move_to(counted_cpu());
	spin(TURNS);
	ASSERT_EQ(0, rawpmc_counters_read(counters, totals));
	EXPECT_NEAR(2 * TURNS, totals[0], 1000);
	EXPECT_LT(totals[1], 100 * TURNS);
}

TEST_HARNESS_MAIN
