// SPDX-License-Identifier: GPL-2.0
/* Counts for each thread, and of one thread. */
#include "support/workspace.h"

#define COLUMN "instructions:u"
#define THREE "steps start:1000000 start:2000000 start:3000000 leave"
/* What a thread takes to start, name itself and exit. The first one also binds the calls. */
#define OVERHEAD 5000

/* Of the rows that have @name in the column "thread". */
static uint64_t total_of_thread(const struct csv *csv, const char *name, const char *column)
{
	uint64_t sum = 0;

	for (int row = 0; row < csv->nr_rows; row++)
		if (!strcmp(csv_cell(csv, row, "thread"), name))
			sum += csv_number(csv, row, column);
	return sum;
}

static void expect_three(struct __test_metadata *_metadata, struct result run, const char *column)
{
	struct csv csv;

	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	for (uint64_t turns = 1000000; turns <= 3000000; turns += 1000000) {
		char name[16];

		snprintf(name, sizeof(name), "spin-%d", (int)turns);
		EXPECT_NEAR(2 * turns + OVERHEAD / 2, total_of_thread(&csv, name, column),
			    tolerance(2 * turns) + OVERHEAD / 2);
	}
	EXPECT_EQ(-1, csv_find(&csv, "thread", "[unknown]"));
}

TEST_F(workspace, three_threads_show_their_own_counts_and_add_up_to_the_total)
{
	struct result run = shell("rawpmc --per-thread --totals -e " COLUMN " -- " THREE);
	struct csv csv;

	expect_three(_metadata, run, "value");
	csv = csv_parse(run.out);
	/* The total, the time, and four threads. */
	ASSERT_EQ(6, csv.nr_rows);
	EXPECT_EQ(2 * csv_number(&csv, 0, "value"),
		  csv_sum(&csv, "value") - csv_number(&csv, 1, "value"));
	EXPECT_STREQ("spin-3000000", csv_cell(&csv, 2, "thread"));
	EXPECT_STREQ("steps", csv_cell(&csv, 5, "thread"));
	EXPECT_STREQ(csv_cell(&csv, 5, "tid"), csv_cell(&csv, 2, "pid"));
}

TEST_F(workspace, a_thread_that_moves_is_exact_and_keeps_its_last_name)
{
	const char *line =
		"N=%d; rawpmc --per-thread --csv -e " COLUMN
		" -- steps cpu:$CPU spin:$N fork:7 cpu:1 spin:$N cpu:0 name:last spin:$N";
	struct csv shorter = csv_parse(shell(line, 100000).out);
	struct csv longer = csv_parse(shell(line, 123456).out);

	ASSERT_EQ(2, longer.nr_rows);
	EXPECT_NEAR(3 * 2 * 23456,
		    total_of_thread(&longer, "last", COLUMN) -
			    total_of_thread(&shorter, "last", COLUMN),
		    tolerance(600000));
}

TEST_F(workspace, every_kind_of_row_is_split)
{
	expect_three(_metadata, shell("rawpmc --per-thread --csv -i 1ms -e " COLUMN " -- " THREE),
		     COLUMN);
	expect_three(_metadata,
		     shell("rawpmc --per-thread --csv --every 500000:" COLUMN " -- " THREE),
		     COLUMN);
	expect_three(_metadata,
		     shell("rawpmc --per-thread --csv -c $CPU -i 1ms -e " COLUMN " -- " THREE),
		     COLUMN);
}

TEST_F(workspace, a_recording_keeps_the_threads_in_any_window)
{
	struct result whole, cut;
	struct csv csv;

	ASSERT_STATUS(shell("rawpmc record --per-thread -i 1ms -e " COLUMN " -o run.rpmc -- steps "
			    "spin:700000 mark:a thread:1000000 mark:b start:1000000 start:2000000 "
			    "start:3000000 leave"),
		      0);
	expect_three(_metadata, shell("rawpmc report run.rpmc --csv"), COLUMN);
	expect_three(_metadata, shell("rawpmc report run.rpmc --per-thread --csv -i 3ms"), COLUMN);
	EXPECT_CONTAINS(shell("rawpmc report run.rpmc").out, "  spin-2000000  ");

	whole = shell("rawpmc report run.rpmc --sum --csv --from 1ms --to 6ms");
	cut = shell("rawpmc report run.rpmc --csv --from 1ms --to 6ms");
	ASSERT_STATUS(cut, 0);
	EXPECT_EQ(total_of(whole, COLUMN), total_of(cut, COLUMN));
	cut = shell("rawpmc report run.rpmc --csv --from a --to b");
	ASSERT_STATUS(cut, 0);
	csv = csv_parse(cut.out);
	EXPECT_EQ(-1, csv_find(&csv, "thread", "[unknown]"));
}

TEST_F(workspace, a_flight_recording_of_whole_cpus_starts_with_a_whole_row)
{
	struct result run =
		shell("rawpmc record -q -a --per-thread -i 1ms -d 9ms --last 3ms -e " COLUMN
		      " -o run.rpmc && rawpmc report run.rpmc --csv");
	struct csv csv = csv_parse(run.out);
	int idle = csv_find(&csv, "tid", "0");

	ASSERT_STATUS(run, 0);
	EXPECT_EQ(0, csv_flagged(&csv, "merged"));
	EXPECT_NEAR(MS, csv_number(&csv, 0, "elapsed_ns"), MS / 2);
	EXPECT_STREQ("swapper", csv_cell(&csv, idle, "thread"));
}

/* A CPU has sums for 256 threads at a time. */
TEST_F(workspace, many_short_threads_are_all_there_or_their_loss_is)
{
	const char *line =
		"rawpmc --per-thread --task -c $CPU --csv %s -e " COLUMN " -- steps crowd:300";
	struct result run = shell(line, "");
	struct csv csv = csv_parse(run.out);
	int short_ones = 0;

	ASSERT_STATUS(run, 0);
	ASSERT_EQ(301, csv.nr_rows);
	for (int row = 0; row < csv.nr_rows; row++)
		short_ones += csv_number(&csv, row, COLUMN) - 2000 < OVERHEAD;
	EXPECT_EQ(300, short_ones);

	run = shell(line, "--ring 16");
	EXPECT_STATUS(run, INCOMPLETE);
	EXPECT_CONTAINS(run.out, ",,,[unknown]\n");
	EXPECT_CONTAINS(run.err, "raise --ring");
}

static struct result attach(struct job work, const char *options)
{
	struct job measurer;

	job_wait_stopped(work);
	measurer = job_start("PID=%d; exec rawpmc %s --csv -e " COLUMN, work.pid, options);
	wait_measured(counted_cpu());
	must(!job_signal(work, SIGCONT).status);
	return job_finish(measurer);
}

TEST_F(workspace, one_thread_is_counted_without_the_others)
{
	struct result run =
		attach(job_start("exec steps stop spin:1000000 thread:500000 fork:500000"),
		       "-t $PID");

	EXPECT_NEAR(2000000, total_of(run, COLUMN), tolerance(2000000) + 20000);
	EXPECT_CONTAINS(run.err, "for thread ");
	run = attach(job_start("exec steps outlive:1000000"),
		     "-t $(ls /proc/$PID/task | grep -vx $PID)");
	EXPECT_NEAR(2000000, total_of(run, COLUMN), tolerance(2000000) + 20000);
}

TEST_F(workspace, the_library_gives_a_row_for_each_thread)
{
	struct job work = job_start("exec steps stop start:1000000 spin:500000 leave");
	struct rawpmc_request request = { .size = sizeof(request),
					  .pid = work.pid,
					  .events = COLUMN,
					  .interval_ns = MS,
					  .flags = RAWPMC_REQUEST_PER_THREAD };
	struct rawpmc_session *session;
	const struct rawpmc_row *row;
	uint64_t counts[2] = {};
	char name[16] = "";

	job_wait_stopped(work);
	ASSERT_EQ(0, rawpmc_session_open(&session, &request));
	ASSERT_EQ(0, rawpmc_session_start(session));
	job_signal(work, SIGCONT);
	while (rawpmc_session_next(session, &row, -1) > 0) {
		ASSERT_EQ(work.pid, row->pid);
		EXPECT_EQ(NULL, row->cgroup);
		counts[row->tid != row->pid] += row->counts[0];
		if (row->tid != row->pid)
			strcpy(name, row->thread);
	}
	rawpmc_session_close(session);
	EXPECT_NEAR(1000000, counts[0], tolerance(1000000) + 20000);
	EXPECT_NEAR(2000000, counts[1], tolerance(2000000) + OVERHEAD);
	EXPECT_STREQ("spin-1000000", name);
}

TEST_F(workspace, mistakes_are_named)
{
	static const char *const cases[][2] = {
		{ "-t 4194305", "there is no thread 4194305" },
		{ "-t 1,2", "-p PID --per-thread" },
		{ "-t 1 -p 1", "-t takes one thread" },
		{ "record -o run.rpmc -q -- true && rawpmc report run.rpmc --per-thread",
		  "record it with --per-thread" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result run = shell("rawpmc %s", cases[i][0]);

		EXPECT_STATUS(run, 2);
		EXPECT_CONTAINS(run.err, cases[i][1]);
	}
}

TEST_HARNESS_MAIN
