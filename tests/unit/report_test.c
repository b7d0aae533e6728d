// SPDX-License-Identifier: GPL-2.0
/* Cutting, comparing and drawing recordings. */
#include <jansson.h>

#include "scratch.h"

/* On two CPUs, tick n counts n of "a". Marks "go" and "halt" split the 4th and the 8th. */
static void record_ramp(struct synth *s)
{
	struct synth_thread script = SYNTH_THREAD(0);

	synth_init(s, 2, MS);
	start_recording(s, "run");
	for (unsigned int tick = 1; tick <= 10; tick++) {
		for (unsigned int cpu = 0; cpu < 2; cpu++) {
			synth_count(s, cpu, 1, 0);
			if (tick % 4 == 0)
				synth_mark(s, cpu, RAWPMC_RECORD_MARK, tick * MS - 500 * US + cpu,
					   &script, tick == 4 ? "go" : "halt");
		}
		for (unsigned int cpu = 0; cpu < 2; cpu++) {
			synth_count(s, cpu, tick - 1, 100 * cpu);
			synth_record(s, cpu, RAWPMC_RECORD_TICK, tick * MS + 7);
		}
	}
	stop_and_finish(s, 10 * MS + 9);
}

TEST_F(scratch, the_overview_has_totals_distribution_and_marks)
{
	record_ramp(S);
	EXPECT_EQ(STATUS_OK, REPORT("run"));
	EXPECT_IN("out", "CPUs 2-3\nInterval 1 ms\n");
	EXPECT_IN("out", "a 110\nb 1,000\n");
	EXPECT_IN("out", "event min median p99 max rows\na 1 5 10 10 20\n");
	EXPECT_IN("out", "go mark 0.003500\nhalt mark 0.007500\n");
}

TEST_F(scratch, times_cut_at_deadlines)
{
	record_ramp(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--from", "2ms", "--to", "4ms", "-c", "3", "--csv"));
	EXPECT_IN("out", "tick\n1003000007,3,1000000,,3,100,3\n1004000007,3,1000000,,4,100,4\n");
	EXPECT_IN("err", "2 rows, 0 missed");
	REPORT("run", "--from", "3.7ms", "--to", "4.5ms", "-c", "2", "--csv");
	EXPECT_STREQ("time_ns,cpu,elapsed_ns,flags,a,b,tick\n1004000007,2,1000000,,4,0,4\n",
		     slurp("out"));
}

TEST_F(scratch, marks_cut_exactly_on_every_cpu)
{
	record_ramp(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--from", "go", "--to", "halt", "--csv"));
	EXPECT_IN("out", "tick\n1004000007,2,500007,,3,0,4\n1004000007,3,500006,,3,100,4\n");
	EXPECT_IN("out", "1007500000,2,499993,,1,0,8\n1007500001,3,499994,,1,0,8\n");
	EXPECT_IN("err", "a 44\nb 400\n10 rows, 0 missed");
}

TEST_F(scratch, coarser_rows_keep_the_totals)
{
	record_ramp(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "-i", "4ms", "-c", "2", "--csv"));
	EXPECT_IN(
		"out",
		"tick\n1004000007,2,4000007,,10,0,1\n1008000007,2,4000000,,26,0,2\n1010000009,2,2000002,,19,0,3\n");
	REPORT("run", "-i", "3ms", "--from", "1ms", "--to", "8ms", "-c", "2");
	EXPECT_IN("out", "a 35\n");
	EXPECT_IN("out", "a 15 15 15 15 1\n");
	EXPECT_IN("out", "3 rows, 0 missed");
}

TEST_F(scratch, a_window_that_is_not_there_is_refused)
{
	static char *const cases[][3] = {
		{ "--from=nowhere", "-c2", "has no mark 'nowhere'" },
		{ "--from=halt", "--to=go", "has no mark 'go' after --from" },
		{ "--from=1s", "-c2", "no row of 'run' ends between" },
		{ "--from=2ms", "--to=1ms", "--to must be later" },
		{ "--from=2", "-c2", "has no unit" },
		{ "-i2.5ms", "-c2", "multiple of the recording's interval, 1 ms; try 3 ms" },
		{ "-c2-4", "--csv", "CPU 4 is not in 'run'" },
		{ "--csv", "--json", "--csv and --json do not go together" },
		{ "--regions", "--csv", "has no regions" },
		{ "--hotspots", "--csv", "record with --ip" },
		{ "--hotspots", "--symbols=file", "is not FILE@ADDRESS" },
	};

	record_ramp(S);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(STATUS_USAGE, REPORT("run", cases[i][0], cases[i][1]));
		EXPECT_IN("err", cases[i][2]);
		EXPECT_NE(0, access("out", F_OK));
	}
}

static void record_repeats(struct synth *s, const char *path, unsigned int count, uint64_t a,
			   uint64_t b)
{
	synth_init(s, 1, 0);
	s->experiment.nr_repeats = count;
	synth_record_to(s, path);
	for (unsigned int i = 0; i < count; i++) {
		synth_start(s);
		synth_count(s, 0, a + 10 * i, b + 10 * i);
		synth_stop(s, MS);
	}
	synth_finish(s);
}

TEST_F(scratch, a_diff_tells_change_from_noise)
{
	record_repeats(S, "one", 5, 980, 980);
	record_repeats(S, "two", 5, 780, 985);
	EXPECT_EQ(STATUS_OK, REPORT("one", "--diff", "two", "--csv"));
	EXPECT_STREQ("event,per,median_a,median_b,change,percent,low,high,verdict\n"
		     "a,run,1000,800,-200,-20.00,-236,-164,lower\n"
		     "b,run,1000,1005,5,0.50,-31,41,within noise\n"
		     "elapsed_ns,run,1000000,1000000,0,0.00,0,0,same\n",
		     slurp("out"));
	record_repeats(S, "once", 1, 500, 1);
	REPORT("one", "--diff", "once");
	EXPECT_IN("out", "a run 1,000 500 -500 -50.00 not enough data\n");
	EXPECT_IN("out", "record both with -r");
}

TEST_F(scratch, the_gate_holds_each_event_to_its_limit)
{
	static const struct {
		char *limits;
		int status;
		const char *message;
	} cases[] = {
		{ "b>0.5%", STATUS_OK, "the gate passes" },
		{ " B > 0.49 % ", STATUS_GATE,
		  "b went from 1000 to 1005 (+0.5%), and the limit is +0.49%" },
		{ "a>0,b>5", STATUS_OK, "the gate passes" },
		{ "a>0, b>4", STATUS_GATE, "the limit is +4\n" },
		{ "a>-25%", STATUS_GATE, "a went from 1000 to 800" },
		{ "elapsed_ns>0%", STATUS_OK, "the gate passes" },
		{ "c>1%", STATUS_GATE, "neither recording has c" },
		{ "a", STATUS_USAGE, "is not EVENT>LIMIT" },
		{ "a>nan", STATUS_USAGE, "is not EVENT>LIMIT" },
		{ "a>1%x", STATUS_USAGE, "is not EVENT>LIMIT" },
		{ "", STATUS_USAGE, "--fail-above is empty" },
	};

	record_repeats(S, "one", 5, 980, 980);
	record_repeats(S, "two", 5, 780, 985);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].status,
			  REPORT("one", "--diff", "two", "--fail-above", cases[i].limits));
		EXPECT_IN("err", cases[i].message);
	}
	synth_init(S, 1, 0);
	strcpy(S->experiment.columns.names[1], "other");
	start_recording(S, "lacking");
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_GATE, REPORT("one", "--diff", "lacking", "--fail-above", "b>1%"));
	EXPECT_IN("err", "B has no b");
	EXPECT_EQ(STATUS_USAGE, REPORT("one", "--fail-above", "b>1%"));
}

TEST_F(scratch, totals_are_a_line_for_each_event_and_metric)
{
	record_repeats(S, "run", 5, 980, 1980);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--totals", "--metric", "gap=b-a+a/1000"));
	EXPECT_STREQ("event,value,min,max,repeats,estimate,error,unit,flags\n"
		     "a,1000,980,1020,5,false,,,\n"
		     "b,2000,1980,2020,5,false,,,\n"
		     "gap,1001.0000,1000.9800,1001.0200,5,false,,,\n"
		     "elapsed_ns,1000000,1000000,1000000,5,false,,ns,\n",
		     slurp("out"));
	EXPECT_STREQ("", slurp("err"));

	synth_init(S, 1, 0);
	synth_rotate(S);
	start_recording(S, "sets");
	for (unsigned int i = 1; i <= 40; i++)
		synth_slice(S, i * MS, 50, 100, i % 2);
	stop_and_finish(S, 40 * MS);
	EXPECT_EQ(STATUS_OK, REPORT("sets", "--totals", "--json"));
	EXPECT_IN(
		"out",
		"{\"event\":\"a\",\"value\":2000,\"min\":2000,\"max\":2000,\"repeats\":1,\"estimate\":true,\"error\":");
	EXPECT_EQ(STATUS_USAGE, REPORT("sets", "--totals", "--perf-csv"));
}

/* The standard error of 980, 990, 1000, 1010 and 1020 is 7.07. */
TEST_F(scratch, repeats_in_perfs_layout_are_a_mean_and_a_variance)
{
	record_repeats(S, "run", 5, 980, 1980);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--perf-csv", "-q"));
	EXPECT_STREQ("1000,,a,0.71%,1000000,100.00,,\n2000,,b,0.35%,1000000,100.00,,\n",
		     slurp("out"));
	EXPECT_STREQ("", slurp("err"));
}

TEST_F(scratch, a_sum_has_one_row_for_each_interval)
{
	record_ramp(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--sum", "--csv", "--to", "2ms"));
	EXPECT_STREQ("time_ns,cpu,elapsed_ns,flags,a,b,tick\n1001000007,-1,1000007,,2,100,1\n"
		     "1002000007,-1,1000000,,4,100,2\n",
		     slurp("out"));

	synth_init(S, 2, MS);
	start_recording(S, "lossy");
	synth_tick(S, 0, 1, 0);
	synth_lose_tick(S, 1, 10, 0);
	for (unsigned int i = 0; i < 4; i++)
		synth_tick(S, i % 2, i % 2 ? 10 : 1, 0);
	stop_and_finish(S, 3 * MS);
	EXPECT_EQ(STATUS_INCOMPLETE, REPORT("lossy", "--sum", "--csv"));
	EXPECT_IN(
		"out",
		",merged,1,0,1\n1002000000,-1,1000000,merged,21,0,2\n1003000000,-1,1000000,,11,0,3\n");

	synth_init(S, 2, 0);
	S->run.params.period = 1000;
	start_recording(S, "periods");
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_USAGE, REPORT("periods", "--sum"));
}

TEST_F(scratch, a_process_has_the_intervals_of_all_cpus_together)
{
	synth_init(S, 3, MS);
	S->run.params.flags = RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK;
	start_recording(S, "run");
	for (unsigned int i = 0; i < 30; i++)
		synth_tick(S, i % 3, i % 3 == i / 12 ? 500 : 0, i % 3 == 0);
	stop_and_finish(S, 10 * MS + 1);
	EXPECT_EQ(STATUS_OK, REPORT("run"));
	EXPECT_IN(
		"out",
		"1 ms on all CPUs together:\nevent min median p99 max rows\na 500 500 500 500 10");
	EXPECT_IN("out", "\nb 1 1 1 1 10\n");
}

TEST_F(scratch, a_bound_can_be_the_nth_mark)
{
	struct synth_thread script = SYNTH_THREAD(0), thread = SYNTH_THREAD(7);

	synth_init(S, 2, 0);
	start_recording(S, "run");
	for (unsigned int round = 1; round <= 4; round++) {
		for (unsigned int cpu = 0; cpu < 2; cpu++)
			synth_mark(S, cpu, RAWPMC_RECORD_MARK, round * MS + cpu, &script, "lap");
		synth_mark(S, 0, RAWPMC_RECORD_REGION_BEGIN, round * MS + US, &thread, "work");
		synth_count(S, 0, 1 << round, 0);
		synth_count(S, 1, 0, 1 << round);
		synth_mark(S, 0, RAWPMC_RECORD_REGION_END, round * MS + 2 * US, &thread, "work");
	}
	stop_and_finish(S, 5 * MS);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--from", "2:lap", "--to", "4:lap", "--totals"));
	EXPECT_IN("out", "\na,12,12,12,1,false,,,\nb,12,");
	EXPECT_EQ(STATUS_OK,
		  REPORT("run", "--from", "3:work", "--to", "3:work", "-c2", "--totals"));
	EXPECT_IN("out", "\na,8,");
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--from", "5:lap"));
	EXPECT_IN("err", "has no mark 'lap' number 5");
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--from", "0:lap"));
}

TEST_F(scratch, a_picture_has_the_panels_asked_for_and_both_recordings)
{
	record_ramp(S);
	rename("run", "before");
	synth_init(S, 1, MS);
	strcpy(S->experiment.columns.names[0], "cpu/event=1,umask=2/");
	start_recording(S, "after");
	synth_tick(S, 0, 1, 777);
	stop_and_finish(S, 2 * MS);

	EXPECT_EQ(STATUS_OK,
		  PLOT("after", "--panels", " B , cpu/event=1,umask=2/", "-o", "one.gp"));
	EXPECT_TRUE(strstr(strstr(slurp("one.gp"), "label 100 \"b\"") ?: "",
			   "label 100 \"cpu/event=1,umask=2/\""));
	EXPECT_EQ(STATUS_OK, PLOT("before", "--diff", "after", "--panels", "b", "-o", "both.gp"));
	EXPECT_IN("both.gp", "$side1_panel1_line0 << END\n0.5 777000\n");
	EXPECT_NOT_IN("both.gp", "label 100 \"a\"");
	EXPECT_EQ(STATUS_OK, PLOT("before", "--diff", "after", "-o", "both.svg"));
	EXPECT_IN("both.svg", "B: after");
	EXPECT_IN("both.svg", "a (only in A)");
	EXPECT_EQ(STATUS_USAGE, PLOT("before", "--panels", "a,c", "-o", "bad.svg"));
	EXPECT_IN("err", "--panels names 'c'");
}

TEST_F(scratch, every_mark_keeps_its_label_and_stray_bytes_stay_out)
{
	struct synth_thread thread = SYNTH_THREAD(1);

	start_recording(S, "run");
	synth_mark(S, 0, RAWPMC_RECORD_REGION_END, US, &thread, "work");
	synth_mark(S, 0, RAWPMC_RECORD_MARK, US + 1, &thread, "caf\xe9 \2332J \xc3\xa9");
	synth_tick(S, 0, 1, 1);
	stop_and_finish(S, 2 * MS);
	ASSERT_EQ(STATUS_OK, PLOT("run", "-o", "run.svg"));
	EXPECT_IN("run.svg", "end of work");
	EXPECT_IN("run.svg", "caf\\xe9 \\x9b2J \xc3\xa9");
	EXPECT_EQ(STATUS_OK, REPORT("run"));
	EXPECT_IN("out", "caf\\xe9 \\x9b2J \xc3\xa9 mark");
}

TEST_F(scratch, a_trace_has_a_track_for_each_cpu_and_event)
{
	json_t *trace, *tracks = json_object(), *event;
	size_t index, marks = 0;

	record_ramp(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--perfetto"));
	trace = json_load_file("out", 0, NULL);
	json_array_foreach(json_object_get(trace, "traceEvents"), index, event) {
		const char *phase, *name;
		char track[64];
		int pid;

		ASSERT_EQ(0, json_unpack(event, "{s:s, s:s, s:i}", "ph", &phase, "name", &name,
					 "pid", &pid));
		snprintf(track, sizeof(track), "%d %s", pid, name);
		if (*phase == 'C')
			json_object_set(tracks, track, json_null());
		marks += *phase == 'i';
	}
	EXPECT_EQ(4, json_object_size(tracks));
	EXPECT_EQ(4, marks);
	EXPECT_IN(
		"out",
		"\"name\":\"b per second\",\"ts\":1001000.007,\"pid\":5000003,\"tid\":5000003,\"args\":{\"value\":100000.0000}}");
	json_decref(tracks);
	json_decref(trace);
}

TEST_F(scratch, a_trace_says_where_a_track_has_no_value)
{
	add_share(S, "share");
	start_recording(S, "run");
	synth_tick(S, 0, 3, 1);
	S->now[0].record.tally.gap++;
	synth_tick(S, 0, 3, 0);
	synth_tick(S, 0, 0, 0);
	stop_and_finish(S, 3 * MS);
	REPORT("run", "--perfetto");
	EXPECT_IN("out", "\"no value: b share\",\"ts\":1001000.000,");
	EXPECT_IN("out", "\"no value: share\",\"ts\":1002000.000,");
}

TEST_F(scratch, thinning_keeps_spikes_dips_and_flags)
{
	start_recording(S, "run");
	for (unsigned int tick = 1; tick <= 200000; tick++) {
		S->now[0].record.tally.late += tick == 777;
		synth_tick(S, 0, tick == 123457 ? 9876 : 50 + tick % 3, tick == 54321 ? 7 : 50);
	}
	stop_and_finish(S, 200000 * MS);
	EXPECT_EQ(STATUS_OK, PLOT("run", "-o", "run.gp"));
	EXPECT_IN("run.gp", "\n123.4565 9876000\n");
	EXPECT_IN("run.gp", "\n54.3205 7000\n");
	EXPECT_IN("run.gp", "$tint0 << END\n0.7765 ");
	EXPECT_LT(file_size("run.gp"), 200000);
}

TEST_F(scratch, names_in_a_picture_stay_text)
{
	struct synth_thread script = SYNTH_THREAD(0);

	strcpy(S->experiment.columns.names[0], "x_y`touch ran`@z");
	start_recording(S, "run");
	synth_mark(S, 0, RAWPMC_RECORD_MARK, US, &script, "';system 'touch ran'#\n!touch ran");
	synth_tick(S, 0, 1, 1);
	stop_and_finish(S, 2 * MS);
	ASSERT_EQ(STATUS_OK, PLOT("run", "-o", "run.SVG", "--title", "'`touch ran`\"<\\"));
	EXPECT_NE(0, access("ran", F_OK));
	EXPECT_IN("run.SVG", "x_y`touch ran`@z");
	EXPECT_IN("run.SVG", "';system 'touch ran'#\\x0a!touch ran");
	EXPECT_IN("run.SVG", "'`touch ran`\"&lt;\\");
}

TEST_F(scratch, a_picture_says_what_was_not_measured)
{
	S->events[0][1].kind = RAWPMC_EVENT_NONE;
	start_recording(S, "run");
	synth_tick(S, 0, 1, 0);
	stop_and_finish(S, 2 * MS);
	ASSERT_EQ(STATUS_OK, PLOT("run", "-o", "run.svg"));
	EXPECT_IN("run.svg", "b (not measured)");
}

TEST_F(scratch, a_picture_that_cannot_be_drawn_leaves_the_old_one)
{
	record_ramp(S);
	spill("run.png", "precious", 8);
	setenv("PATH", "/nonexistent", 1);
	EXPECT_EQ(STATUS_FAILURE, PLOT("run", "-o", "run.png"));
	EXPECT_IN("err", "install gnuplot");
	EXPECT_STREQ("precious", slurp("run.png"));
	EXPECT_EQ(STATUS_USAGE, PLOT("run", "-o", "run.jpg"));
}

TEST_HARNESS_MAIN
