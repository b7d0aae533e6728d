// SPDX-License-Identifier: GPL-2.0
/* report --regions, from made-up marks. */
#include "scratch.h"

static uint64_t now;

/* The thread counts @count of "a", then marks; each mark is 1 us after the one before. */
static void step(struct synth *s, unsigned int cpu, struct synth_thread *thread, uint64_t count,
		 const char *mark)
{
	thread->values[0] += count;
	now += US;
	synth_mark(s, cpu, *mark == '+' ? RAWPMC_RECORD_REGION_BEGIN : RAWPMC_RECORD_REGION_END,
		   now, thread, mark + 1);
}

static void call(struct synth *s, struct synth_thread *thread, const char *name, uint64_t count)
{
	char mark[16];

	snprintf(mark, sizeof(mark), "+%s", name);
	step(s, 0, thread, 1000, mark);
	*mark = '-';
	step(s, 0, thread, count, mark);
}

static void emit_with_part(struct synth *s, unsigned int type, const void *tail, size_t tail_size,
			   unsigned int part_type, const void *data, size_t size)
{
	struct snapshot *copy = calloc(1, sizeof(*copy));
	size_t base = sizeof(copy->record) + 2 * sizeof(__u64);
	struct rawpmc_part *part = (void *)((char *)copy + base + tail_size);

	memcpy(copy, &s->now[0], base);
	memcpy((char *)copy + base, tail, tail_size);
	*part = (struct rawpmc_part){ .type = part_type, .size = size };
	memcpy(part + 1, data, size);
	copy->record.type = type;
	copy->record.time_ns = s->run.start_ns + (now += US);
	copy->record.size = base + tail_size;
	copy->record.parts_size = RAWPMC_PART_SPACE(size);
	synth_feed(s, 0, &copy->record);
	s->now[0].record.seq++;
	free(copy);
}

/* A call of "hot" that is in the timeline. Its marks are 1,000 further apart than its readings. */
static void sample(struct synth *s, struct synth_thread *thread, uint64_t count, uint32_t weight)
{
	const struct {
		struct rawpmc_call call;
		__u64 counts[3];
	} part = { { weight }, { count, 0, 7 } };

	step(s, 0, thread, 0, "+hot");
	thread->values[0] += count + 1000;
	emit_with_part(s, RAWPMC_RECORD_REGION_END, thread,
		       sizeof(thread->mark) + 2 * sizeof(__u64), RAWPMC_PART_CALL, &part,
		       sizeof(part));
	thread->mark.seq++;
}

static void batch(struct synth *s, uint32_t tid, uint32_t begins, uint32_t calls,
		  struct rawpmc_calls_count count)
{
	const struct {
		struct rawpmc_calls calls;
		struct rawpmc_calls_count counts[3];
	} part = { { SYNTH_PID, tid, begins, calls, s->run.start_ns + now, "hot" },
		   { count, {}, { 7 * calls, 7, 7 } } };

	emit_with_part(s, RAWPMC_RECORD_CALLS, "", 0, RAWPMC_PART_CALLS, &part, sizeof(part));
}

#define COUNT(total, min, max) ((struct rawpmc_calls_count){ total, min, max })

TEST_F(scratch, batches_add_to_the_calls_in_the_timeline)
{
	struct synth_thread one = SYNTH_THREAD(1), two = SYNTH_THREAD(2);

	start_recording(S, "run");
	for (int i = 0; i < 5; i++)
		sample(S, &one, 10, 1);
	batch(S, 1, 99, 99, COUNT(99000, 3, 5000));
	sample(S, &one, 1001, 100);
	sample(S, &two, 20, 1);
	batch(S, 2, 3, 2, COUNT(40, 20, 20));
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--regions"));
	EXPECT_IN("out", "hot a 108 100,111 3 1,001 5,000\n");
	EXPECT_IN("out", "hot elapsed_ns 108 756 7 7 7\n");
	EXPECT_IN("out", "a sample of its calls");
	EXPECT_IN("out", "'hot' is unbalanced: 1 mark ");
	REPORT("run", "--regions", "--per-thread", "--csv");
	EXPECT_IN("out", "hot,1,,a,105,100051,3,1001,5000,");
	EXPECT_IN("out", "hot,2,,a,3,60,20,20,20,");
	EXPECT_EQ(STATUS_OK, REPORT("run", "--perfetto", "-o", "trace"));
	EXPECT_IN("err", "101 calls of hot regions are not in the trace");
}

TEST_F(scratch, the_median_of_a_metric_weighs_the_sampled_calls)
{
	struct synth_thread thread = SYNTH_THREAD(1);

	start_recording(S, "run");
	for (int i = 0; i < 5; i++)
		sample(S, &thread, 10, 1);
	batch(S, 1, 99, 99, COUNT(99000, 1000, 1000));
	sample(S, &thread, 1000, 100);
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--regions", "--csv", "--metric", "m=a/1"));
	EXPECT_IN("out", "hot,m,105,100050.0000,,1000.0000,");
}

TEST_F(scratch, calls_that_were_thinned_out_keep_their_numbers)
{
	struct synth_thread thread = SYNTH_THREAD(1);

	start_recording(S, "run");
	sample(S, &thread, 10, 1);
	batch(S, 1, 8, 8, COUNT(160, 20, 20));
	sample(S, &thread, 30, 9);
	sample(S, &thread, 40, 1);
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--regions", "--from", "10:hot", "--to", "10:hot"));
	EXPECT_IN("out", "hot a 1 30 30 30 30\n");
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--regions", "--from", "2:hot"));
	EXPECT_IN("err", "too hot for its call 2 ");
	EXPECT_EQ(STATUS_OK, REPORT("run", "--regions", "--to", "10:hot"));
	EXPECT_IN("out", "hot a 10 200 10 30 30\n");
	EXPECT_IN("out", "can gain or lose");
}

TEST_F(scratch, a_lost_or_disturbed_batch_is_flagged)
{
	for (int lost = 0; lost < 2; lost++) {
		synth_init(S, 1, 0);
		start_recording(S, lost ? "lost" : "disturbed");
		S->now[0].record.seq += lost;
		S->now[0].record.tally.foreign += !lost;
		batch(S, 1, 8, 8, COUNT(160, 20, 20));
		stop_and_finish(S, MS);
		EXPECT_EQ(STATUS_COMPROMISED, REPORT(lost ? "lost" : "disturbed", "--regions"));
		EXPECT_IN("out", lost ? "hot a 8 160 20 20 20 marks-lost\n" :
					"'hot' has 8 calls flagged foreign");
	}
}

/* A million calls are known only as well as their few samples show them. */
TEST_F(scratch, samples_give_a_comparison_no_more_confidence_than_their_number)
{
	for (int side = 0; side < 2; side++) {
		struct synth_thread thread = SYNTH_THREAD(1);

		synth_init(S, 1, 0);
		start_recording(S, side ? "two" : "one");
		for (int i = 0; i < 9; i++)
			sample(S, &thread, 1000 + 100 * i + 50 * side, 100000);
		stop_and_finish(S, MS);
	}
	REPORT("one", "--regions", "--diff", "two");
	EXPECT_IN("out", "hot a 1,400 1,450 +50 ");
	EXPECT_NOT_IN("out", "higher");
}

TEST_F(scratch, regions_nest_migrate_and_state_their_cost)
{
	struct synth_thread one = SYNTH_THREAD(1), two = SYNTH_THREAD(2);

	synth_init(S, 2, 0);
	start_recording(S, "run");
	call(S, &one, "", 15);
	call(S, &one, "", 12);
	step(S, 0, &one, 0, "+outer");
	step(S, 1, &two, 0, "+inner");
	call(S, &one, "inner", 20);
	call(S, &one, "inner", 90);
	step(S, 0, &two, 30, "-inner");
	step(S, 1, &one, 1, "-outer");
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--regions"));
	EXPECT_IN("out",
		  "region event calls total min median max cost\ninner a 3 140 20 30 90 12\n");
	EXPECT_IN("out", "outer a 1 2,111 2,111 2,111 2,111 12\n");
	EXPECT_IN("out", "outer elapsed_ns 1 7,000 ");
	EXPECT_NOT_IN("out", "left out");
	REPORT("run", "--regions", "--from", "outer", "--to", "outer", "--json");
	EXPECT_IN("out", "{\"region\":\"outer\",\"event\":\"a\",\"calls\":1,\"total\":2111,");
}

TEST_F(scratch, unbalanced_marks_are_reported_and_left_out)
{
	struct synth_thread thread = SYNTH_THREAD(1);

	start_recording(S, "run");
	step(S, 0, &thread, 0, "-stray");
	step(S, 0, &thread, 0, "+outer");
	step(S, 0, &thread, 1, "+leaky");
	step(S, 0, &thread, 2, "-outer");
	step(S, 0, &thread, 0, "+outer");
	stop_and_finish(S, MS);
	REPORT("run", "--regions", "--csv");
	EXPECT_IN("out", "leaky,a,0,,,,,,,,\n");
	EXPECT_IN("out", "outer,a,1,3,3,3,3,,,,\n");
	EXPECT_IN("err", "'leaky' is unbalanced: 1 mark ");
	EXPECT_IN("err", "'outer' is unbalanced: 1 mark ");
	EXPECT_IN("err", "'stray' is unbalanced: 1 mark ");
}

TEST_F(scratch, marks_on_either_side_of_lost_ones_are_not_paired)
{
	struct synth_thread thread = SYNTH_THREAD(1);

	start_recording(S, "run");
	step(S, 0, &thread, 0, "+work");
	thread.mark.seq += 2;
	step(S, 0, &thread, 500, "-work");
	call(S, &thread, "work", 5);
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_COMPROMISED, REPORT("run", "--regions"));
	EXPECT_IN("out", "work a 1 5 5 5 5 marks-lost\n");
	EXPECT_IN("out", "2 marks missed");
	EXPECT_NOT_IN("out", "unbalanced");
}

TEST_F(scratch, a_region_that_the_run_cut_is_not_blamed_on_the_program)
{
	struct synth_thread thread = SYNTH_THREAD(1);

	S->run.params.duration_ns = MS;
	start_recording(S, "run");
	call(S, &thread, "work", 5);
	step(S, 0, &thread, 0, "+work");
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--regions"));
	EXPECT_IN("out", "'work' was open when the measurement began or ended: 1 mark ");
}

TEST_F(scratch, only_a_disturbed_call_is_flagged)
{
	struct synth_thread thread = SYNTH_THREAD(1);

	start_recording(S, "run");
	step(S, 0, &thread, 0, "+ecall");
	S->now[0].record.tally.enclave++;
	step(S, 0, &thread, 1, "-ecall");
	S->now[0].record.tally.enclave++;
	call(S, &thread, "plain", 1);
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_COMPROMISED, REPORT("run", "--regions"));
	EXPECT_IN("out", "'ecall' has 1 call flagged enclave");
	EXPECT_NOT_IN("out", "'plain' has");
}

TEST_F(scratch, a_rotated_region_needs_enough_slices_for_an_estimate)
{
	struct synth_thread thread = SYNTH_THREAD(1);

	synth_rotate(S);
	start_recording(S, "run");
	step(S, 0, &thread, 0, "+long");
	for (unsigned int i = 1; i <= 20; i++)
		synth_slice(S, US, 1, 1, i % 2);
	thread.values[2] += 250;
	thread.values[3] += 750;
	step(S, 0, &thread, 40, "-long");
	step(S, 0, &thread, 0, "+short");
	thread.values[2] += 10;
	step(S, 0, &thread, 4, "-short");
	stop_and_finish(S, MS);
	REPORT("run", "--regions", "--csv");
	EXPECT_IN("out", "long,a,1,40,,,,,25.0,160,\n");
	EXPECT_IN("out", "short,a,1,4,,,,,100.0,,\nshort,b,1,,,,,,0.0,,\n");
}

TEST_F(scratch, regions_can_be_compared)
{
	for (int side = 0; side < 2; side++) {
		struct synth_thread thread = SYNTH_THREAD(1);

		synth_init(S, 1, 0);
		start_recording(S, side ? "two" : "one");
		for (int i = 0; i < 5; i++)
			call(S, &thread, "work", side ? 110 : 100);
		call(S, &thread, side ? "new" : "old", 1);
		stop_and_finish(S, MS);
	}
	EXPECT_EQ(STATUS_OK, REPORT("one", "--regions", "--diff", "two"));
	EXPECT_IN("out", "work a 100 110 +10 10.00 +10 +10 higher\n");
	EXPECT_IN("out", "old a 1 - - - - - only in A\n");
	EXPECT_IN("out", "new a - 1 - - - - only in B\n");
}

TEST_HARNESS_MAIN
