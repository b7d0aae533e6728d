// SPDX-License-Identifier: GPL-2.0
/* Rows and totals by thread and by cgroup, from made-up records. */
#include "scratch.h"

#define THREAD(id, text) \
	((struct rawpmc_task){ .pid = 42, .tid = (id), .cgroup = RAWPMC_NO_CGROUP, .name = text })
#define CGROUP(index) ((struct rawpmc_task){ .cgroup = (index) })

/* @task counts @counts, one for each event, and the CPU says so. */
static void run_task(struct synth *s, unsigned int cpu, uint64_t ns, struct rawpmc_task task,
		     const uint64_t *counts)
{
	size_t size = s->run.params.nr_events * sizeof(__u64);
	struct snapshot copy;
	struct rawpmc_part *part = (void *)&copy.values[s->run.params.nr_events];

	for (unsigned int i = 0; i < s->run.params.nr_events; i++)
		s->now[cpu].values[i] += counts[i];
	memcpy(&copy, &s->now[cpu], sizeof(copy.record) + size);
	task.last_ns = task.last_ns ?: ns;
	*part = (struct rawpmc_part){ .type = RAWPMC_PART_TASK, .size = sizeof(task) + size };
	memcpy(mempcpy(part + 1, &task, sizeof(task)), counts, size);
	copy.record.type = RAWPMC_RECORD_SPLIT;
	copy.record.time_ns = SYNTH_START + ns;
	copy.record.size = sizeof(copy.record) + size;
	copy.record.parts_size = RAWPMC_PART_SPACE(part->size);
	synth_feed(s, cpu, &copy.record);
	s->now[cpu].record.seq++;
}

#define RUN(cpu, ns, task, ...) run_task(S, cpu, ns, task, (uint64_t[]){ __VA_ARGS__ })

static void by_thread(struct synth *s, unsigned int nr_cpus, uint64_t interval_ns)
{
	synth_init(s, nr_cpus, interval_ns);
	s->run.params.flags = RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_PER_THREAD;
}

TEST_F(scratch, a_thread_has_one_row_for_each_interval_in_which_it_ran)
{
	struct rawpmc_task before = THREAD(7, "sh"), again = THREAD(7, "again");

	before.last_ns = 1;
	again.start_ns = 1;
	by_thread(S, 2, MS);
	add_share(S, "share");
	start_rows(S, &csv_format);
	RUN(0, MS, THREAD(7, "ls"), 1, 1);
	RUN(0, MS, THREAD(8, "cat"), 20, 0);
	synth_tick(S, 0, 0, 0);
	RUN(1, MS, before, 2, 0);
	synth_tick(S, 1, 0, 0);
	synth_tick(S, 0, 0, 0);
	synth_tick(S, 1, 0, 0);
	RUN(1, 2500 * US, again, 5, 5);
	EXPECT_EQ(STATUS_OK, stop_and_finish(S, 2500 * US));
	EXPECT_STREQ("time_ns,cpu,elapsed_ns,flags,a,b,tick,pid,tid,thread,share\n"
		     "1001000000,-1,1000000,,3,1,1,42,7,ls,25.0000\n"
		     "1001000000,-1,1000000,,20,0,1,42,8,cat,0.0000\n"
		     "1002500000,-1,500000,,5,5,3,42,7,again,50.0000\n",
		     slurp("out"));
	EXPECT_IN("err", "By thread:\npid tid thread a b share %\n42 8 cat 20 0 0.00\n"
			 "42 7 again 5 5 50.00\n42 7 ls 3 1 25.00\n");
}

TEST_F(scratch, a_name_stays_text_in_every_format)
{
	static const char *const cases[][2] = {
		{ "--csv", ",42,7,\"'=a,\"\"b\"\"\\x1b[2J\"\n" },
		{ "--json", "\"tid\":7,\"thread\":\"=a,\\\"b\\\"\\u001B[2J\"}\n" },
		{ "--perf-csv", "0.001000000,\"'=a,\"\"b\"\"\\x1b[2J-7\",3,,a," },
		{ "--rows", "0.001000 42 7 =a,\"b\"\\x1b[2J 3 4\n" },
		{ "--totals", "\nb,4,4,4,1,false,,,,42,7,\"'=a,\"\"b\"\"\\x1b[2J\"\n" },
		{ "--sum", "0.001000 all 3 4\n" },
	};

	by_thread(S, 1, MS);
	start_recording(S, "run");
	RUN(0, MS, THREAD(7, "=a,\"b\"\033[2J"), 3, 4);
	synth_tick(S, 0, 0, 0);
	ASSERT_EQ(STATUS_OK, stop_and_finish(S, 1500 * US));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(STATUS_OK, REPORT("run", (char *)cases[i][0]));
		EXPECT_IN("out", cases[i][1]);
	}
}

TEST_F(scratch, counts_whose_records_are_lost_belong_to_nobody)
{
	struct sink *sink;

	by_thread(S, 1, MS);
	start_rows(S, &csv_format);
	sink = S->sink;
	S->sink = NULL;
	RUN(0, MS, THREAD(7, "lost"), 100, 0);
	S->sink = sink;
	RUN(0, MS, THREAD(8, "seen"), 1, 2);
	synth_tick(S, 0, 0, 0);
	S->now[0].record.tally.gap++;
	EXPECT_EQ(STATUS_COMPROMISED, stop_and_finish(S, 1500 * US));
	EXPECT_IN("out",
		  ",merged,1,2,1,42,8,seen\n1001000000,-1,1000000,merged,100,0,1,,,[unknown]\n");
	/* No thread ran in the last row, but its flag is there. */
	EXPECT_IN("out", ",gap,,,2,,,\n");
	EXPECT_IN("err", "raise --ring");
	EXPECT_NOT_IN("err", "marks-lost");
}

/* The tick's records come a little after its deadline, and those of a mark well before. */
TEST_F(scratch, a_window_has_the_threads_of_its_own_rows)
{
	struct synth_thread script = SYNTH_THREAD(0);

	by_thread(S, 1, MS);
	start_recording(S, "run");
	for (uint64_t tick = 1; tick <= 4; tick++) {
		RUN(0, tick * MS - 700 * US, THREAD(7, "early"), tick, 0);
		synth_mark(S, 0, RAWPMC_RECORD_MARK, tick * MS - 700 * US, &script, "m");
		RUN(0, tick * MS + US, THREAD(8, "late"), 0, tick);
		synth_record(S, 0, RAWPMC_RECORD_TICK, tick * MS + US);
	}
	ASSERT_EQ(STATUS_OK, stop_and_finish(S, 4500 * US));
	EXPECT_EQ(STATUS_OK, REPORT("run", "--from", "1ms", "--to", "3ms"));
	EXPECT_IN("out", "7 early 5 0\n42 8 late 0 5\n");
	EXPECT_EQ(STATUS_OK, REPORT("run", "--from", "1.5ms", "--to", "3.5ms"));
	EXPECT_IN("out", "7 early 5 0\n42 8 late 0 5\n");
	EXPECT_EQ(STATUS_OK, REPORT("run", "--to", "3.5ms", "-i", "2ms"));
	EXPECT_IN("out", "7 early 6 0\n42 8 late 0 6\n");
	EXPECT_EQ(STATUS_OK, REPORT("run", "--from", "2:m", "--to", "4:m"));
	EXPECT_IN("out", "7 early 7 0\n42 8 late 0 5\n");
}

TEST_F(scratch, a_cgroup_has_the_counts_of_those_inside_it)
{
	struct rawpmc_cgroup cgroups[] = { { .parent = 1, .name = "/a/b" },
					   { .parent = RAWPMC_NO_CGROUP, .name = "/a" },
					   { .parent = RAWPMC_NO_CGROUP, .name = "/idle" } };

	S->run.params.flags = RAWPMC_CONFIG_CGROUPS;
	S->run.cgroups = cgroups;
	S->run.nr_cgroups = ARRAY_SIZE(cgroups);
	start_recording(S, "run");
	RUN(0, 500 * US, CGROUP(0), 1, 0);
	RUN(0, 500 * US, CGROUP(1), 10, 0);
	ASSERT_EQ(STATUS_OK, stop_and_finish(S, 500 * US));
	EXPECT_EQ(STATUS_OK, REPORT("run"));
	EXPECT_IN("out", "for 3 cgroups:\nevent total\na 11\n");
	EXPECT_IN("out", "By cgroup:\ncgroup a b\n/a 11 0\n/a/b 1 0\n/idle 0 0\n");
	EXPECT_EQ(STATUS_OK, REPORT("run", "--perf-csv"));
	EXPECT_IN("out", ",11,,a,/a,500000,100.00,,\n");
}

TEST_F(scratch, a_run_without_cgroups_does_not_get_those_of_the_run_before)
{
	S->experiment.nr_repeats = 2;
	S->run.params.flags = RAWPMC_CONFIG_CGROUPS;
	S->run.cgroups = &(struct rawpmc_cgroup){ .name = "/own-parent" };
	S->run.nr_cgroups = 1;
	start_recording(S, "run");
	RUN(0, 500 * US, CGROUP(0), 1, 0);
	synth_stop(S, 500 * US);
	S->run.params.flags = 0;
	synth_start(S);
	ASSERT_EQ(STATUS_OK, stop_and_finish(S, 500 * US));
	EXPECT_EQ(STATUS_OK, REPORT("run"));
	EXPECT_IN("out", "0 /own-parent 1 0\n");
}

/* Thread 7 has a quarter of its cycles in set 0, and thread 8 three quarters. */
TEST_F(scratch, a_multiplexed_event_is_scaled_by_the_threads_own_cycles)
{
	by_thread(S, 1, 0);
	synth_rotate(S);
	start_rows(S, &table_format);
	for (uint64_t ns = MS; ns < 200 * MS; ns += 2 * MS) {
		RUN(0, ns, THREAD(7, "x"), 1, 0, 100, 0);
		RUN(0, ns, THREAD(8, "y"), 30, 0, 300, 0);
		synth_slice(S, ns, 0, 0, 1);
		RUN(0, ns + MS, THREAD(7, "x"), 0, 3, 0, 300);
		RUN(0, ns + MS, THREAD(8, "y"), 0, 0, 0, 100);
		synth_slice(S, ns + MS, 0, 0, 0);
	}
	EXPECT_EQ(STATUS_OK, stop_and_finish(S, 200 * MS));
	EXPECT_IN("out", "with estimates");
	EXPECT_IN("out", "42 8 y 4,000 0\n42 7 x 400 400\n");
}

TEST_F(scratch, each_run_has_threads_of_its_own)
{
	by_thread(S, 1, 0);
	S->experiment.nr_repeats = 2;
	start_rows(S, &table_format);
	RUN(0, MS, THREAD(7, "x"), 1, 0);
	synth_stop(S, MS);
	synth_start(S);
	RUN(0, MS, THREAD(9, "x"), 2, 0);
	EXPECT_EQ(STATUS_OK, stop_and_finish(S, MS));
	EXPECT_IN("out", "run pid tid thread a b\n0 42 7 x 1 0\n1 42 9 x 2 0\n");
}

TEST_HARNESS_MAIN
