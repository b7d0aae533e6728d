// SPDX-License-Identifier: GPL-2.0
/* Rows and the closing summary, from made-up records. */
#include <inttypes.h>

#include "output/text.h"
#include "scratch.h"

#define HEADER "time_ns,cpu,elapsed_ns,flags,a,b,tick"

TEST_F(scratch, rows_are_differences_and_marks_do_not_split_them)
{
	struct synth_thread script = SYNTH_THREAD(0);

	start_rows(S, &csv_format);
	synth_tick(S, 0, 5, 0);
	synth_count(S, 0, 1, 1);
	synth_mark(S, 0, RAWPMC_RECORD_MARK, 1500 * US, &script, "here");
	synth_tick(S, 0, 1ULL << 40, 6);
	synth_count(S, 0, 2, 3);
	EXPECT_EQ(STATUS_OK, stop_and_finish(S, 2500 * US));
	EXPECT_STREQ(HEADER "\n"
			    "1001000000,2,1000000,,5,0,1\n"
			    "1002000000,2,1000000,,1099511627777,7,2\n"
			    "1002500000,2,500000,,2,3,3\n",
		     slurp("out"));
	EXPECT_IN("err",
		  "a 1,099,511,627,784\nb 10\n3 rows, 0 missed; worst lateness 0 ns; 2 interrupts");
}

TEST_F(scratch, lost_records_and_skipped_ticks_merge_rows)
{
	start_rows(S, &csv_format);
	synth_lose_tick(S, 0, 1, 0);
	synth_tick(S, 0, 2, 0);
	S->now[0].record.tick += 2;
	S->now[0].record.tally.late++;
	S->now[0].record.tally.max_late_ns = 2500;
	synth_tick(S, 0, 4, 0);
	EXPECT_EQ(STATUS_INCOMPLETE, stop_and_finish(S, 5 * MS));
	EXPECT_IN(
		"out",
		",2000000,merged,3,0,2\n1005000000,2,3000000,late|merged,4,0,5\n1005000000,2,0,,");
	EXPECT_IN("err", "3 missed, 1 late; worst lateness 2.5 us");
}

TEST_F(scratch, a_disturbed_zero_is_not_a_count)
{
	start_rows(S, &csv_format);
	S->now[0].record.tally.foreign++;
	synth_tick(S, 0, 7, 0);
	S->now[0].record.tally.gap++;
	synth_tick(S, 0, 0, 0);
	S->now[0].record.tally.enclave++;
	synth_tick(S, 0, 0, 1);
	S->outcome.suspect_since_ns = SYNTH_START + 300 * US;
	EXPECT_EQ(STATUS_COMPROMISED, stop_and_finish(S, 3 * MS));
	EXPECT_IN("out", ",foreign,7,,1\n");
	EXPECT_IN("out", ",gap,,,2\n");
	EXPECT_IN("out", ",enclave,0,1,3\n");
	EXPECT_IN("err", "suspect since 300 us");
	EXPECT_IN("err", "SGX_DBG_OPTIN=1");
}

TEST_F(scratch, a_dropped_thread_compromises_the_totals)
{
	start_rows(S, &csv_format);
	S->outcome.status = (struct rawpmc_status){ 0, RAWPMC_STATUS_CREDENTIALS, 3 * MS, 4 };
	EXPECT_EQ(STATUS_COMPROMISED, stop_and_finish(S, MS));
	EXPECT_IN("err", "credentials changed");
	EXPECT_IN("err", "ran for 3 ms on CPUs that were not counted");
	EXPECT_IN("err", "4 marks dropped");
}

TEST_F(scratch, a_hybrid_shows_core_types_and_leaves_absent_events_empty)
{
	synth_init(S, 2, MS);
	S->cpus[0].pmu.features = S->cpus[1].pmu.features = RAWPMC_PMU_HYBRID;
	S->cpus[0].pmu.core_id = 0x40000001;
	S->cpus[1].pmu.core_id = 0x20000001;
	S->events[1][1].kind = RAWPMC_EVENT_NONE;
	add_share(S, "share");
	start_rows(S, &json_format);
	synth_tick(S, 0, 2, 1);
	synth_tick(S, 1, 9, 0);
	stop_and_finish(S, MS);
	EXPECT_IN(
		"out",
		"{\"time_ns\":1001000000,\"cpu\":2,\"elapsed_ns\":1000000,\"flags\":\"\",\"a\":2,\"b\":1,\"tick\":1,\"core\":\"core\",\"share\":33.3333}\n");
	EXPECT_IN("out", "\"a\":9,\"b\":null,\"tick\":1,\"core\":\"atom\",\"share\":null}\n");
	EXPECT_IN("err", "a 11\nb 1\nshare 33.33 % (on 1 of the CPUs)\n");
}

TEST_F(scratch, events_sum_into_columns_and_machine_events_count_once)
{
	synth_init(S, 2, 0);
	S->run.params.nr_events = 1;
	synth_event(S, 0, 1, 0);
	synth_event(S, 1, 1, RAWPMC_EVENT_MACHINE);
	start_rows(S, &csv_format);
	synth_count(S, 0, 1, 2);
	synth_count(S, 1, 10, 20);
	S->now[0].values[2] = S->now[1].values[2] = 7;
	stop_and_finish(S, MS);
	EXPECT_IN("out",
		  ",2,1000000,,3,,1\n1001000000,-1,1000000,,,7,1\n1001000000,3,1000000,,30,,1\n");
	EXPECT_IN("err", "a 33\nb 7\n");
}

TEST_F(scratch, without_an_interval_a_cpu_has_one_row)
{
	synth_init(S, 1, 0);
	start_rows(S, &csv_format);
	synth_count(S, 0, 1, 1);
	synth_record(S, 0, RAWPMC_RECORD_PAUSE, MS);
	S->now[0].record.tally.gap++;
	synth_record(S, 0, RAWPMC_RECORD_RESUME, 2 * MS);
	synth_count(S, 0, 1, 2);
	stop_and_finish(S, 3 * MS);
	EXPECT_STREQ(HEADER "\n1003000000,2,3000000,gap,2,3,1\n", slurp("out"));
}

TEST_F(scratch, without_an_interval_the_table_is_the_totals)
{
	synth_init(S, 1, 0);
	S->events[0][1].kind = RAWPMC_EVENT_NONE;
	start_rows(S, &table_format);
	synth_count(S, 0, 1234, 0);
	stop_and_finish(S, MS);
	EXPECT_STREQ("Totals over 1 ms on CPU 2:\nevent total\na 1,234\nb - not measured\n",
		     squeezed("out"));
}

TEST_F(scratch, the_table_is_aligned)
{
	start_rows(S, &table_format);
	synth_tick(S, 0, 1234567, 0);
	S->now[0].record.tally.gap++;
	synth_count(S, 0, 8, 0);
	stop_and_finish(S, 1250 * US);
	EXPECT_STREQ("   time (s)  cpu           a           b  flags\n"
		     "   0.001000    2   1,234,567           0\n"
		     "   0.001250    2           8           -  gap\n",
		     slurp("out"));
}

TEST_F(scratch, perf_csv_adds_up_the_cpus)
{
	synth_init(S, 2, MS);
	S->events[0][1].kind = S->events[1][1].kind = RAWPMC_EVENT_NONE;
	start_rows(S, &perf_csv_format);
	synth_tick(S, 0, 1, 0);
	synth_tick(S, 1, 2, 0);
	synth_idle(S);
	EXPECT_STREQ("     0.001000000,3,,a,2000000,100.00,,\n"
		     "     0.001000000,<not counted>,,b,0,100.00,,\n",
		     slurp("out"));
	synth_count(S, 1, 5, 0);
	stop_and_finish(S, 1500 * US);
	EXPECT_IN("out", "0.001500000,5,,a,1000000,100.00,,\n");
}

TEST_F(scratch, repeats_give_min_median_and_max)
{
	static const uint64_t counts[] = { 30, 10, 11 };

	synth_init(S, 1, 0);
	S->experiment.nr_repeats = ARRAY_SIZE(counts);
	synth_print(S, &csv_format, "out");
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		synth_start(S);
		synth_count(S, 0, counts[i], 1);
		synth_stop(S, MS);
	}
	synth_finish(S);
	EXPECT_IN("out", HEADER ",run\n");
	EXPECT_IN("out", ",11,1,1,2\n");
	EXPECT_IN("err", "event min median max\na 10 11 30\nb 1 1 1\n");
}

TEST_F(scratch, passes_merge_and_the_anchor_is_not_added_up)
{
	synth_init(S, 1, 0);
	S->experiment.nr_passes = 2;
	S->experiment.columns = (struct columns){ 3, { "a", "b", "c" }, .anchor = 0 };
	start_rows(S, &csv_format);
	synth_count(S, 0, 990, 5);
	synth_stop(S, MS);
	S->events[0][1].column = 2;
	synth_start(S);
	synth_count(S, 0, 1000, 6);
	stop_and_finish(S, MS);
	EXPECT_IN("out", ",990,5,,1,0\n");
	EXPECT_IN("out", ",1000,,6,1,1\n");
	EXPECT_IN("err", "a 990\nb 5\nc 6\nThe passes differ by 1% on a, from 990 to 1,000.");
}

static void rotate(struct synth *s, unsigned int nr_slices)
{
	synth_init(s, 1, 0);
	synth_rotate(s);
	start_rows(s, &csv_format);
	for (unsigned int i = 1; i <= nr_slices; i++)
		synth_slice(s, i * MS, i % 2 ? 10 : 60, i % 2 ? 100 : 300, i % 2);
	stop_and_finish(s, nr_slices * MS);
}

TEST_F(scratch, rotation_keeps_raw_rows_and_marks_its_estimates)
{
	rotate(S, 20);
	EXPECT_IN(
		"out", HEADER
		",set,set_cycles\n1001000000,2,1000000,,10,,1,0,100\n1002000000,2,1000000,,,60,1,1,300\n");
	EXPECT_IN("err", "a 400 (estimate)\nb 800 (estimate)\n");
	EXPECT_IN("err", "a 100 25.0 10 400 400 400\nb 600 75.0 10 800 800 800\n");
}

TEST_F(scratch, too_few_slices_give_no_estimate)
{
	rotate(S, 18);
	EXPECT_NOT_IN("err", "estimate");
	EXPECT_IN("err", "a 90 25.0 9 not enough data\n");
}

TEST_F(scratch, a_row_over_lost_slices_keeps_every_sets_count)
{
	struct sink *sink;

	synth_init(S, 1, 0);
	synth_rotate(S);
	start_rows(S, &csv_format);
	sink = S->sink;
	S->sink = NULL;
	synth_slice(S, MS, 3, 100, 1);
	S->sink = sink;
	synth_slice(S, 2 * MS, 4, 100, 0);
	stop_and_finish(S, 2 * MS);
	EXPECT_IN("out", ",merged,3,4,1,,\n");
}

TEST_F(scratch, names_stay_text)
{
	S->experiment.columns =
		(struct columns){ 2, { "cpu/event=1,umask=2/", "=\"x\033\xff" }, .anchor = -1 };
	start_rows(S, &csv_format);
	stop_and_finish(S, MS);
	EXPECT_IN("out", "flags,\"cpu/event=1,umask=2/\",\"'=\"\"x\\x1b\\xff\",tick\n");
	EXPECT_NOT_IN("err", "\033");
	S->run.repeat = 0;
	start_rows(S, &json_format);
	stop_and_finish(S, MS);
	EXPECT_IN("out", ",\"=\\\"x\\u001B\\\\xff\":0,");
}

TEST_F(scratch, an_output_is_left_alone_until_a_run_begins)
{
	spill("out", "precious", 8);
	ASSERT_EQ(STATUS_OK, synth_print(S, &csv_format, "out"));
	EXPECT_EQ(STATUS_OK, synth_finish(S));
	EXPECT_STREQ("precious", slurp("out"));
	ASSERT_EQ(STATUS_OK, synth_print(S, &csv_format, "new"));
	synth_finish(S);
	EXPECT_NE(0, access("new", F_OK));
	EXPECT_EQ(STATUS_FAILURE, synth_print(S, &csv_format, "no/such"));
	EXPECT_IN("err", "cannot write to 'no/such': No such file");
}

TEST_F(scratch, a_full_disk_fails_and_a_closed_pipe_does_not)
{
	char path[32];
	int ends[2];

	ASSERT_EQ(STATUS_OK, synth_print(S, &csv_format, "/dev/full"));
	synth_start(S);
	EXPECT_EQ(STATUS_FAILURE, synth_finish(S));
	EXPECT_STREQ("rawpmc: cannot write to '/dev/full': No space left on device\n",
		     slurp("err"));

	restart_errors();
	signal(SIGPIPE, SIG_IGN);
	ASSERT_EQ(0, pipe(ends));
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[1]);
	S->status = synth_print(S, &csv_format, path);
	synth_start(S);
	close(ends[0]);
	synth_tick(S, 0, 1, 1);
	EXPECT_EQ(SINK_ENOUGH, synth_idle(S));
	EXPECT_EQ(STATUS_OK, synth_finish(S));
	EXPECT_STREQ("", slurp("err"));
}

TEST(numbers_match_printf)
{
	char ours[MAX_FIELD + 1], theirs[MAX_FIELD + 1];
	uint64_t power = 1;

	srand48(1);
	for (int i = 0; i < 100000; i++) {
		uint64_t value = ((uint64_t)mrand48() << 32 ^ lrand48()) >> i % 64;

		if (i < 40)
			value = i % 2 ? power : (power *= i ? 10 : 1) - 1;
		*put_count(ours, value) = '\0';
		snprintf(theirs, sizeof(theirs), "%" PRIu64, value);
		ASSERT_STREQ(theirs, ours);
	}
	*put_grouped(ours, UINT64_MAX) = '\0';
	EXPECT_STREQ("18,446,744,073,709,551,615", ours);
	*put_fixed(ours, -0.00996, 4) = '\0';
	EXPECT_STREQ("-0.0100", ours);
}

TEST_HARNESS_MAIN
