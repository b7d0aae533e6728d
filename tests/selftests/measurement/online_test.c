// SPDX-License-Identifier: GPL-2.0
/* CPUs that come online after the start, and processes that run on CPUs which were left out. */
#include <rawpmc-session.h>

#include "harness.h"
#include "support/support.h"

#define TURNS 2000000
#define WORK "steps stop:1 cpu:$CPU spin:2000000"
#define COUNT "-e instructions:u --csv"
#define CGROUP "/sys/fs/cgroup/rawpmc-online"

FIXTURE(rig)
{
	bool watchdog;
	bool prepared;
	bool alike; /* the counted CPU is of the same type as the one before it */
};

FIXTURE_SETUP(rig)
{
	if (machine_unfit(true))
		SKIP(return, "%s", machine_unfit(true));
	self->watchdog = watchdog_get();
	machine_prepare();
	self->prepared = true;
	self->alike = !(pmu_of(0).features & RAWPMC_PMU_HYBRID);
	set_online(counted_cpu(), false);
}

FIXTURE_TEARDOWN(rig)
{
	if (!self->prepared)
		return;
	set_online(1, true);
	set_online(counted_cpu(), true);
	rmdir(CGROUP);
	unlink("/tmp/online.rpmc");
	unlink("/tmp/online.prom");
	machine_restore(self->watchdog);
}

/* Bring the CPU online under rawpmc, which has @options and perhaps the PID after them. */
static struct result count_late_work(const char *options, bool by_pid)
{
	struct job work = job_start("exec " WORK), measurer;

	job_wait_stopped(work);
	measurer = job_start("exec rawpmc %s %.0d", options, by_pid ? work.pid : 0);
	wait_measured(0);
	set_online(counted_cpu(), true);
	must(!job_signal(work, SIGCONT).status);
	return by_pid ? job_finish(measurer) : job_signal(measurer, SIGINT);
}

static void expect_counted(struct __test_metadata *_metadata, struct result run, bool alike)
{
	struct csv csv = csv_parse(run.out);

	EXPECT_STATUS(run, alike ? 0 : 3);
	EXPECT_EQ(alike, !csv_flagged(&csv, "gap"));
	EXPECT_EQ(alike, csv_sum(&csv, "instructions:u") > 2 * TURNS);
	EXPECT_EQ(alike, !strstr(run.err, "A CPU could not be counted"));
}

TEST_F(rig, a_process_is_counted_there)
{
	expect_counted(_metadata, count_late_work(COUNT " -p", true), self->alike);
}

TEST_F(rig, all_cpus_include_it_in_their_sums)
{
	struct result run = count_late_work(COUNT " -a -i 200ms --sum", false);
	struct csv csv = csv_parse(run.out);

	expect_counted(_metadata, run, self->alike);
	EXPECT_EQ(0, csv_flagged(&csv, "merged"));
}

TEST_F(rig, a_cgroup_is_counted_there)
{
	struct result run;

	must(!shell("grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup").status);
	run = shell("mkdir " CGROUP " && rawpmc -G " CGROUP " " COUNT " -- sh -c '"
		    "echo 1 >/sys/devices/system/cpu/cpu$CPU/online; "
		    "steps enter:" CGROUP " cpu:$CPU spin:%d'",
		    TURNS);
	expect_counted(_metadata, run, self->alike);
}

TEST_F(rig, a_recording_has_it)
{
	count_late_work("record -e instructions:u -i 10ms -o /tmp/online.rpmc -p", true);
	expect_counted(_metadata, shell("rawpmc report /tmp/online.rpmc --csv"), self->alike);
}

TEST_F(rig, a_list_of_cpus_is_not_widened)
{
	struct result run = count_late_work(COUNT " -C 0,1", false);

	EXPECT_EQ(2, csv_parse(run.out).nr_rows);
	EXPECT_LT(total_of(run, "instructions:u"), 2 * TURNS);
}

TEST_F(rig, one_that_stays_offline_has_no_rows_and_holds_nothing_up)
{
	struct result run = shell("rawpmc -a -i 5ms -n 3 " COUNT);
	struct csv csv;

	EXPECT_STATUS(run, 0);
	EXPECT_EQ(6, csv_parse(run.out).nr_rows);
	EXPECT_CONTAINS(run.err, "on 2 CPUs");

	run = shell("rawpmc -a -i 5ms -d 15ms --sum " COUNT);
	csv = csv_parse(run.out);
	EXPECT_STATUS(run, 0);
	EXPECT_EQ(3, csv.nr_rows);
	EXPECT_EQ(0, csv_flagged(&csv, "merged"));
}

TEST_F(rig, one_that_stays_offline_has_no_series_and_does_not_trouble_the_gate)
{
	struct result run = shell("rawpmc export -a -e instructions -d 20ms --textfile "
				  "/tmp/online.prom && cat /tmp/online.prom");

	EXPECT_CONTAINS(run.out, "cpu=\"1\"");
	EXPECT_FALSE(strstr(run.out, "cpu=\"2\""));
	ASSERT_STATUS(shell("rawpmc record -e instructions:u -o /tmp/online.rpmc -- steps spin:9"),
		      0);
	EXPECT_STATUS(shell("rawpmc report /tmp/online.rpmc --diff /tmp/online.rpmc "
			    "--fail-above 'instructions:u>1%%'"),
		      0);
}

TEST_F(rig, one_that_another_measurement_holds_is_flagged_only_if_it_returns)
{
	struct request other;

	set_online(counted_cpu(), true);
	request_init(&other, USER_INSTRUCTIONS, 0);
	request_start(&other);
	set_online(counted_cpu(), false);
	EXPECT_STATUS(shell("rawpmc -a -d 1ms " COUNT), 0);
	expect_counted(_metadata, count_late_work(COUNT " -p", true), false);
}

TEST_F(rig, one_that_is_not_in_the_request_flags_every_later_record)
{
	struct rawpmc_status status;
	struct request request;
	uint32_t gaps;

	set_online(1, false);
	request_init(&request, USER_INSTRUCTIONS, 5 * MS);
	request.config.params.flags = RAWPMC_CONFIG_ALL_CPUS;
	request.cpu.cpu = 0;
	request_start(&request);
	usleep(20000);
	request_drain(&request);
	EXPECT_EQ(0, request.last.record.tally.gap);
	set_online(1, true);
	/* Past a check for stalls, which has gaps of its own to flag. */
	usleep(150000);
	request_drain(&request);
	gaps = request.last.record.tally.gap;
	request_stop(&request);
	EXPECT_GT(request.last.record.tally.gap, gaps);
	ASSERT_EQ(0, rawpmc_get_status(request.pmc, &status));
	EXPECT_EQ(RAWPMC_STATUS_CPU_MISSED, status.flags);
}

/* The flags of the rows of a session on CPU 0, while this process also runs on @cpu. */
static unsigned int flags_after_visiting(int cpu)
{
	struct rawpmc_request request = {
		.size = sizeof(request), .pid = getpid(), .cpus = "0", .events = "instructions:u"
	};
	struct rawpmc_session *session;
	const struct rawpmc_row *row;
	unsigned int flags = 0;

	must(!rawpmc_session_open(&session, &request) && !rawpmc_session_start(session));
	move_to(cpu);
	move_to(0);
	rawpmc_session_stop(session);
	while (rawpmc_session_next(session, &row, -1) > 0)
		flags |= row->flags;
	rawpmc_session_close(session);
	return flags;
}

TEST_F(rig, a_session_flags_a_count_that_is_only_part_of_the_process)
{
	EXPECT_EQ(0, flags_after_visiting(0));
	EXPECT_EQ(RAWPMC_ROW_GAP, flags_after_visiting(1));
}

TEST_HARNESS_MAIN
