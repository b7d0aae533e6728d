// SPDX-License-Identifier: GPL-2.0
/* Things that go away in the middle: CPUs, owners, targets, the module and the machine. */
#include <sys/wait.h>

#include "harness.h"
#include "support/support.h"

#define METER "exec rawpmc -c 1,$CPU -e 0x00c0 -i 5ms --csv"

MACHINE_FIXTURE(rig, true);

static void expect_one_gap(struct __test_metadata *_metadata, struct result run, bool returned,
			   int gaps)
{
	struct csv csv = csv_parse(run.out);
	int last = csv.nr_rows - 1;

	EXPECT_STATUS(run, 3);
	EXPECT_EQ(gaps, csv_flagged(&csv, "gap"));
	EXPECT_EQ(0, csv_flagged(&csv, "foreign"));
	for (int row = 0; row < csv.nr_rows; row++) {
		EXPECT_EQ(!!strstr(csv_cell(&csv, row, "flags"), "gap"),
			  !*csv_cell(&csv, row, "0x00c0"));
		EXPECT_LT(csv_number(&csv, row, "0x00c0"), 10000000);
	}
	EXPECT_EQ(counted_cpu(), csv_number(&csv, last, "cpu"));
	EXPECT_EQ(returned, csv_number(&csv, last, "0x00c0") > 0);
}

TEST_F(rig, a_cpu_goes_offline_and_returns)
{
	struct job measurer = job_start(METER);

	wait_measured(counted_cpu());
	usleep(20000);
	set_online(counted_cpu(), false);
	rig_set(counted_cpu(), RIG_WIPE, 0);
	usleep(20000);
	set_online(counted_cpu(), true);
	usleep(20000);
	expect_one_gap(_metadata, job_signal(measurer, SIGINT), true, 1);
	EXPECT_EQ(0, msr_read(counted_cpu(), select_msr(0)));
}

TEST_F(rig, a_run_ends_while_its_cpu_is_offline)
{
	struct job measurer = job_start(METER " -d 500ms");
	struct result run;

	wait_measured(counted_cpu());
	set_online(counted_cpu(), false);
	run = job_finish(measurer);
	set_online(counted_cpu(), true);
	expect_one_gap(_metadata, run, false, 1);
}

TEST_F(rig, a_cpu_goes_offline_before_the_start)
{
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, MS);
	request_prepare(&request);
	set_online(counted_cpu(), false);
	EXPECT_EQ(-ENXIO, rawpmc_start(request.pmc));
	set_online(counted_cpu(), true);
	EXPECT_TRUE(rawpmc_reader_done(request.reader));
	request_close(&request);
}

TEST_F(rig, the_machine_sleeps_and_wakes)
{
	struct job measurer = job_start(METER);
	struct result sleep;

	wait_measured(counted_cpu());
	usleep(20000);
	sleep = shell(
		"echo deep >/sys/power/mem_sleep && echo +2 >/sys/class/rtc/rtc0/wakealarm && echo mem >/sys/power/state");
	EXPECT_STATUS(sleep, 0);
	usleep(20000);
	expect_one_gap(_metadata, job_signal(measurer, SIGINT), true, 2);
}

TEST_F(rig, kill_9_at_any_moment_leaves_the_registers_as_they_were)
{
	static const char *const modes[] = { "-i 50us", "--every 20000:instructions",
					     "--task -i 1ms" };
	struct registers wanted = registers_seed(counted_cpu());
	uint64_t start = now_ns();
	struct job measurer = job_start("exec rawpmc -c $CPU -e 0x00c0 -- sleep 100");
	int start_up_us, hits = 0;

	/* So that the moments fall before, during and after the set-up on any kernel. */
	wait_measured(counted_cpu());
	start_up_us = (now_ns() - start) / US;
	job_signal(measurer, SIGKILL);

	srand(1);
	for (int round = 0; round < 45; round++) {
		measurer = job_start("exec rawpmc -c $CPU -e 0x00c0 %s -- steps spin:4000000000",
				     modes[round % 3]);

		usleep(rand() % (2 * start_up_us));
		hits += msr_read(counted_cpu(), select_msr(0)) != wanted.selects[0];
		job_signal(measurer, SIGKILL);
		ASSERT_TRUE(registers_are(counted_cpu(), &wanted));
	}
	EXPECT_GT(hits, 0);
	EXPECT_LT(hits, 45);
}

TEST_F(rig, a_mapping_outlives_its_owner_and_holds_the_module)
{
	struct request request;

	request_init(&request, ALL_INSTRUCTIONS, MS);
	request_start(&request);
	EXPECT_NE(0, shell("rmmod rawpmc").status);
	close(rawpmc_reader_fd(request.reader));
	rawpmc_close(request.pmc);
	EXPECT_NE(0, shell("rmmod rawpmc").status);

	request_drain(&request);
	EXPECT_EQ(RAWPMC_RECORD_STOP, request.last.record.type);
	EXPECT_GT(request.last.values[0], 0);
	rawpmc_reader_close(request.reader);
	EXPECT_EQ(0, shell("rmmod rawpmc && insmod $RAWPMC_KO").status);
}

TEST_F(rig, an_inherited_descriptor_keeps_counting_until_its_last_close)
{
	struct request request;
	pid_t child;

	request_init(&request, ALL_INSTRUCTIONS, MS);
	request_start(&request);
	child = fork();
	if (!child)
		_exit(pause());
	rawpmc_close(request.pmc);
	usleep(5000);
	request_drain(&request);
	EXPECT_EQ(RAWPMC_RECORD_TICK, request.last.record.type);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	request_drain(&request);
	EXPECT_EQ(RAWPMC_RECORD_STOP, request.last.record.type);
}

TEST_F(rig, a_process_exits_during_the_attach)
{
	int attached = 0, gone = 0;
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags =
		RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_ANY_TASK;
	request_start(&request);
	for (int round = 0; round < 200; round++) {
		pid_t child = fork();
		int err;

		if (!child) {
			move_to(1);
			_exit(0);
		}
		usleep(round * round / 8);
		err = rawpmc_attach(request.pmc, child, RAWPMC_ATTACH_ON_EXEC);
		ASSERT_TRUE(!err || err == -ESRCH);
		attached += !err;
		gone += !!err;
		waitpid(child, NULL, 0);
	}
	/* An entry left behind would adopt one of these, as they reuse the same tasks. */
	for (int round = 0; round < 5; round++)
		shell("steps cpu:$CPU spin:1000");
	EXPECT_EQ(0, request_stop(&request));
	EXPECT_TRUE(attached && gone);
	request_close(&request);
}

/* Last, as the announcement holds for the rest of the suite. */
TEST_F(rig, an_nmi_storm_changes_no_count)
{
	const char *line =
		"rawpmc -c $CPU -e instructions:u --every 100000:instructions:u --csv -- steps spin:2000000";
	struct result calm = shell("%s", line), stormy;
	uint64_t nmis = rig_tally(counted_cpu(), RIG_FOREIGN_NMIS, RIG_BOTH);

	write_setting("/dev/kmsg", "expect unknown NMI\n");
	rig_set(counted_cpu(), RIG_NMI_STORM, 500 * US);
	stormy = shell("%s", line);
	EXPECT_GE(rig_tally(counted_cpu(), RIG_FOREIGN_NMIS, RIG_BOTH) - nmis, 8);
	EXPECT_EQ(total_of(calm, "instructions:u"), total_of(stormy, "instructions:u"));
	EXPECT_EQ(csv_parse(calm.out).nr_rows, csv_parse(stormy.out).nr_rows);
}

TEST_HARNESS_MAIN
