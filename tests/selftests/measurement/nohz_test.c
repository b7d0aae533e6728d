// SPDX-License-Identifier: GPL-2.0
/* Leaving a nohz_full CPU alone. The counted CPU has to be one. */
#include "harness.h"
#include "support/support.h"

#define METER "rawpmc -e instructions:u --csv -i 1ms"

MACHINE_FIXTURE(rig, true);

#define NEED_NOHZ_FULL()                                                            \
	do {                                                                        \
		if (shell("grep -x $CPU /sys/devices/system/cpu/nohz_full").status) \
			SKIP(return, "the counted CPU is not nohz_full");           \
	} while (0)

static uint64_t interrupts(void)
{
	return rig_tally(counted_cpu(), RIG_INTERRUPTS, RIG_BOTH);
}

TEST_F(rig, a_process_that_runs_elsewhere_causes_no_interrupt)
{
	struct result run;
	struct job measurer;
	uint64_t before;

	NEED_NOHZ_FULL();
	measurer = job_start("exec " METER " --sum -- sleep 10");
	wait_measured(0);
	usleep(100000);
	before = interrupts();
	usleep(300000);
	/* The kernel has a few of its own; ticks would be 300. */
	EXPECT_LT(interrupts() - before, 10);
	run = job_signal(measurer, SIGINT);
	EXPECT_GT(csv_parse(run.out).nr_rows, 300);
	EXPECT_FALSE(strstr(run.out, "merged"));
}

TEST_F(rig, a_process_is_counted_from_its_first_instruction_there)
{
	struct result run;
	uint64_t before, total = 0;
	struct csv csv;

	NEED_NOHZ_FULL();
	before = rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER);
	run = shell(METER " -- steps spin:5000000 cpu:$CPU spin:5000000 region:1000");
	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	for (int row = 0; row < csv.nr_rows; row++)
		if (csv_number(&csv, row, "cpu") == (uint64_t)counted_cpu())
			total += csv_number(&csv, row, "instructions:u");
	EXPECT_GT(total, 10000000);
	/* The tally also has what rawpmc runs there, if the scheduler puts it there. */
	EXPECT_LE(total, rig_tally(counted_cpu(), RIG_INSTRUCTIONS, RIG_USER) - before);
	EXPECT_EQ(0, csv_flagged(&csv, "merged"));
}

TEST_F(rig, a_thread_that_counts_itself_moves_there)
{
	struct rawpmc_counters *counters;
	uint64_t total;

	NEED_NOHZ_FULL();
	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u"));
	spin(100000);
	move_to(counted_cpu());
	spin(100000);
	ASSERT_EQ(0, rawpmc_counters_read(counters, &total));
	EXPECT_NEAR(400000, total, 1000);
}

TEST_HARNESS_MAIN
