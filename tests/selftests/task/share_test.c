// SPDX-License-Identifier: GPL-2.0
/* Measurements of different tasks on the same CPUs. */
#include "harness.h"
#include "support/support.h"

#define USER "instructions:u"
#define BRANCHES "branches:u"

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

/* A measurement that has started, of a process that waits for SIGCONT. */
struct pair {
	struct job work, measurer;
};

static struct pair start_pair(const char *options)
{
	struct pair pair = { job_start("exec steps cpu:$CPU stop naps:20 spin:6000000") };
	struct rawpmc_reader *reader = NULL;

	job_wait_stopped(pair.work);
	pair.measurer = job_start("exec rawpmc -p %d %s --csv", pair.work.pid, options);
	for (int tries = 0; !reader || !rawpmc_reader_next(reader); tries++) {
		must(tries < 5000);
		usleep(2000);
		if (!reader)
			rawpmc_reader_open_one(&reader, counted_cpu(), 0, pair.measurer.pid);
	}
	rawpmc_reader_close(reader);
	return pair;
}

static struct result finish_pair(struct pair pair)
{
	must(!job_signal(pair.work, SIGCONT).status);
	return job_finish(pair.measurer);
}

TEST_F(rig, each_counts_what_it_counts_alone_and_the_registers_come_back)
{
	static const char *const options[] = { "-e " USER, "-e " BRANCHES "," USER " -i 1ms",
					       "--every 100000:" USER };
	struct registers wanted = registers_seed(counted_cpu());
	uint64_t alone = total_of(finish_pair(start_pair(options[0])), USER);
	struct pair pairs[ARRAY_SIZE(options)];
	struct result run;
	struct csv csv;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		pairs[i] = start_pair(options[i]);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		kill(pairs[i].work.pid, SIGCONT);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		run = finish_pair(pairs[i]);
		EXPECT_EQ(alone, total_of(run, USER));
	}
	EXPECT_GT(alone, 12000000);
	/* One row for each period, and each CPU's last. */
	csv = csv_parse(run.out);
	EXPECT_EQ(alone / 100000 + 3, csv.nr_rows);
	EXPECT_EQ(0, csv_flagged(&csv, "throttled"));
	EXPECT_TRUE(registers_are(counted_cpu(), &wanted));
}

TEST_F(any, a_taken_thread_or_cpu_names_its_holder)
{
	struct pair pair = start_pair("-e " USER);
	struct result run = shell("rawpmc -p %d -d 1ms", pair.work.pid);
	char holder[96];

	snprintf(holder, sizeof(holder), "'rawpmc -p %d -e " USER " --csv' (PID %d, run by root)",
		 pair.work.pid, pair.measurer.pid);
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, holder);
	run = shell("rawpmc -c $CPU -d 1ms");
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, holder);
	EXPECT_CONTAINS(run.err, "--wait");
	EXPECT_GT(total_of(finish_pair(pair), USER), 12000000);
}

TEST_F(any, wait_starts_once_the_holder_has_ended)
{
	struct job holder = job_start("exec rawpmc -c $CPU -e " USER " -d 500ms");
	struct result run;

	wait_measured(counted_cpu());
	run = shell("rawpmc --wait -e " USER " --csv -- steps spin:1000000");
	EXPECT_CONTAINS(run.err, "waiting: CPU");
	EXPECT_GT(total_of(run, USER), 2000000);
	EXPECT_EQ(0, job_finish(holder).status);
}

TEST_F(rig, a_process_is_measured_while_another_run_holds_a_cpu)
{
	static const char line[] =
		"taskset -c 1 rawpmc -e " USER " --csv -- steps cpu:%d spin:1000000";
	uint64_t alone = total_of(shell(line, 1), USER);

	for (int cpu = 0; cpu <= counted_cpu(); cpu += counted_cpu()) {
		struct job holder = job_start("exec rawpmc -c %d -e " USER, cpu);
		struct result run;

		wait_measured(cpu);
		run = shell(line, 1);
		EXPECT_CONTAINS(run.err, "another measurement holds CPU");
		EXPECT_EQ(alone, total_of(run, USER));
		run = shell(line, cpu);
		EXPECT_STATUS(run, 3);
		EXPECT_CONTAINS(run.err, "on CPUs that were not counted");
		EXPECT_STATUS(shell("rawpmc -c %d -e page-faults -i 1ms -n 2", cpu), 0);
		EXPECT_STATUS(job_signal(holder, SIGINT), 0);
	}
}

TEST_F(any, wait_takes_a_thread_once_its_holder_has_ended)
{
	struct pair pair = start_pair("-e " BRANCHES "," USER " -d 2s");
	struct job waiter = job_start("exec rawpmc --wait -p %d -e " USER " --csv", pair.work.pid);
	struct result run;

	EXPECT_EQ(0, job_finish(pair.measurer).status);
	wait_measured(counted_cpu());
	pair.measurer = waiter;
	run = finish_pair(pair);
	EXPECT_CONTAINS(run.err, "waiting: the process is already being counted by 'rawpmc -p");
	EXPECT_GT(total_of(run, USER), 12000000);
}

TEST_F(any, a_measurement_inside_another_is_refused_and_does_not_wait)
{
	struct result run = shell("rawpmc -e " USER " -- rawpmc --wait -e " USER " -- true");

	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "run it outside that one");
}

#define SPIN_MILLIONS "taskset 7 rawpmc -e " USER " --csv -- steps spin:%zu000000"

/* As under make -j. Only the last to end brings the watchdog back. */
TEST_F(rig, many_commands_start_at_once_on_a_stock_machine)
{
	uint64_t alone = total_of(shell(SPIN_MILLIONS, (size_t)1), USER);
	struct job jobs[6];
	bool watchdog;

	watchdog_set(true);
	watchdog = watchdog_get();
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = job_start(SPIN_MILLIONS, i + 1);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		EXPECT_EQ(alone + 2000000 * i, total_of(job_finish(jobs[i]), USER));
	usleep(100000);
	EXPECT_EQ(watchdog, watchdog_get());
}

TEST_F(any, a_task_measurement_that_does_not_ask_to_share_keeps_its_cpu)
{
	struct request first, second;

	request_init(&first, USER_INSTRUCTIONS, 0);
	first.config.params.flags = RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK;
	request_start(&first);
	request_init(&second, USER_INSTRUCTIONS, 0);
	second.config.params.flags = SHARED_FLAGS;
	EXPECT_EQ(-EBUSY, request_try(&second));
	EXPECT_EQ(RAWPMC_REFUSED_CPU_TAKEN, second.config.refusal);
	EXPECT_EQ(getpid(), second.config.holder.pid);

	request_close(&first);
	EXPECT_EQ(0, request_try(&second));
	EXPECT_EQ(-EBUSY, request_try(&first));
}

TEST_F(any, a_follower_chooses_by_the_owner)
{
	struct pair first = start_pair("-e " USER " -i 10ms");
	struct pair second = start_pair("-e " BRANCHES " -i 10ms");
	struct result run = shell("rawpmc follow -n 1");

	EXPECT_STATUS(run, 2);
	EXPECT_CONTAINS(run.err, "--owner");
	run = shell("rawpmc follow --owner %d -n 1 --csv", second.measurer.pid);
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, BRANCHES);
	finish_pair(first);
	finish_pair(second);
}

TEST_HARNESS_MAIN
