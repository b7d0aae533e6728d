// SPDX-License-Identifier: GPL-2.0
/* Sessions and their totals as a program uses them, against loops of known length. */
#include <math.h>
#include <poll.h>

#include "harness.h"
#include "support/support.h"

#define INSTRUCTIONS "instructions:u"
#define BRANCHES "branches:u"
#define TURNS 1000000
/* The most instructions that the workload has besides its loop. */
#define REST 10000

#define ASSERT_OK(call) ASSERT_EQ(0, call) TH_LOG("%s", rawpmc_last_error())

MACHINE_FIXTURE(rig, true);

/* It waits for SIGCONT before it takes @steps. */
static struct job prepare(const char *steps)
{
	struct job job = job_start("exec steps cpu:$CPU stop %s", steps);

	job_wait_stopped(job);
	return job;
}

static int run(struct rawpmc_session *session, const char *steps)
{
	struct job job = prepare(steps);
	int err = rawpmc_session_configure(session);

	err = err ?: rawpmc_session_attach(session, job.pid, 0);
	err = err ?: rawpmc_session_start(session);
	kill(job.pid, SIGCONT);
	rawpmc_session_set_exit(session, job_finish(job).status, 0);
	return err ?: rawpmc_session_end_run(session);
}

static int plan(struct rawpmc_session **session, struct rawpmc_request request)
{
	request.size = sizeof(request);
	request.flags |= RAWPMC_REQUEST_PROCESS;
	return rawpmc_session_new(session, &request) ?: rawpmc_session_plan(*session);
}

static const struct rawpmc_total *total(struct rawpmc_session *session, const char *name)
{
	must(rawpmc_session_find(session, name));
	return rawpmc_session_total(session, rawpmc_session_find(session, name));
}

/* More than the counters can hold at once, with the branches last. */
static const char *too_many_events(void)
{
	static char events[256];
	char *end = stpcpy(events, INSTRUCTIONS);

	for (int i = 1; i <= __builtin_popcount(pmu_of(counted_cpu()).general); i++)
		end += sprintf(end, ",r%x", i);
	strcpy(end, "," BRANCHES);
	return events;
}

TEST_F(rig, a_formula_brings_its_events_and_has_a_value_in_rows_and_totals)
{
	struct job job = prepare("spin:1000000");
	struct rawpmc_request request = { sizeof(request), job.pid,
					  .formulas = "length=" INSTRUCTIONS "/" BRANCHES,
					  .interval_ns = 200 * US, .flags = RAWPMC_REQUEST_SUM };
	const struct rawpmc_quantity *length, *branches;
	double values[RAWPMC_MAX_METRICS];
	struct rawpmc_session *session;
	const struct rawpmc_row *row;
	uint64_t sum = 0;

	ASSERT_OK(rawpmc_session_open(&session, &request) ?: rawpmc_session_start(session));
	length = rawpmc_session_find(session, "length");
	branches = rawpmc_session_find(session, BRANCHES);
	kill(job.pid, SIGCONT);
	while (rawpmc_session_next(session, &row, -1) > 0) {
		EXPECT_EQ(-1, row->cpu);
		sum += row->counts[branches->index];
		if (row->counts[branches->index] < 5 * REST)
			continue;
		rawpmc_row_metrics(row, values);
		EXPECT_NEAR(200, 100 * values[length->index], 20);
		EXPECT_TRUE(values[length->index] == rawpmc_row_estimate(row, length));
	}
	EXPECT_NEAR(TURNS, sum, REST);
	EXPECT_EQ(sum, total(session, BRANCHES)->value.count);
	EXPECT_NEAR(200, 100 * total(session, "length")->value.real, 1);
	rawpmc_session_close(session);
	job_finish(job);
}

TEST_F(rig, passes_and_repeats_give_exact_medians)
{
	static const char *const steps[] = { "spin:300000", "spin:100000", "spin:200000" };
	const struct rawpmc_samples *samples;
	struct rawpmc_session *session;
	const struct rawpmc_info *info;

	ASSERT_OK(plan(&session, (struct rawpmc_request){ .events = too_many_events(),
							  .repeats = ARRAY_SIZE(steps),
							  .flags = RAWPMC_REQUEST_PASSES }));
	info = rawpmc_session_info(session);
	ASSERT_GT(info->nr_passes, 1);
	for (unsigned int i = 0; i < info->nr_repeats * info->nr_passes; i++)
		ASSERT_OK(run(session, steps[i / info->nr_passes]));
	EXPECT_EQ(-EINVAL, rawpmc_session_configure(session));
	ASSERT_OK(rawpmc_session_finish(session));

	EXPECT_EQ(0, info->summary->flags);
	EXPECT_EQ(3, info->summary->nr_repeats);
	EXPECT_NEAR(400000, total(session, INSTRUCTIONS)->value.count, REST);
	samples = total(session, BRANCHES)->samples;
	EXPECT_EQ(3, samples->count);
	EXPECT_EQ(samples->median.count, total(session, BRANCHES)->value.count);
	EXPECT_EQ(100000, samples->median.count - samples->min.count);
	EXPECT_EQ(100000, samples->max.count - samples->median.count);
	rawpmc_session_close(session);
}

TEST_F(rig, two_medians_differ_by_the_extra_turns)
{
	const struct rawpmc_request request = { .events = BRANCHES, .repeats = RAWPMC_MIN_SAMPLES };
	const struct rawpmc_samples *samples[2];
	struct rawpmc_session *sessions[2];

	for (int side = 0; side < 2; side++) {
		ASSERT_OK(plan(&sessions[side], request));
		for (int i = 0; i < RAWPMC_MIN_SAMPLES; i++)
			ASSERT_OK(run(sessions[side], side ? "spin:100007" : "spin:100000"));
		rawpmc_session_release(sessions[side]);
		samples[side] = total(sessions[side], BRANCHES)->samples;
	}
	EXPECT_EQ(7, samples[1]->median.count - samples[0]->median.count);
	EXPECT_TRUE(rawpmc_median_margin(samples[0], samples[1]) < 7);
	EXPECT_FALSE(rawpmc_quantities_differ(rawpmc_session_find(sessions[0], BRANCHES),
					      rawpmc_session_find(sessions[1], BRANCHES)));
	rawpmc_session_close(sessions[0]);
	rawpmc_session_close(sessions[1]);
}

TEST_F(rig, a_multiplexed_total_is_an_estimate_beside_its_raw_count)
{
	const struct rawpmc_total *branches;
	struct rawpmc_session *session;

	ASSERT_OK(plan(&session, (struct rawpmc_request){ .events = too_many_events(),
							  .multiplex_ns = 100 * US,
							  .seed = 1 }));
	ASSERT_OK(run(session, "spin:10000000"));
	branches = total(session, BRANCHES);
	EXPECT_TRUE(rawpmc_session_find(session, BRANCHES)->multiplexed);
	EXPECT_NEAR(10 * TURNS, branches->value.count, TURNS / 2);
	EXPECT_TRUE(branches->share > 0.1 && branches->share < 0.6);
	EXPECT_NEAR(10 * TURNS * branches->share, branches->raw.count, TURNS / 2);
	EXPECT_LE(branches->estimate_low.count, branches->value.count);
	EXPECT_GE(branches->estimate_high.count, branches->value.count);
	rawpmc_session_close(session);
}

TEST_F(rig, the_summary_flags_a_failed_repeat_and_the_totals_leave_it_out)
{
	const struct rawpmc_summary *summary;
	struct rawpmc_session *session;

	ASSERT_OK(plan(&session, (struct rawpmc_request){ .events = BRANCHES, .repeats = 2 }));
	summary = rawpmc_session_info(session)->summary;
	ASSERT_OK(run(session, "spin:1000000"));
	EXPECT_EQ(0, summary->flags);
	ASSERT_OK(run(session, "no-such-step"));
	EXPECT_EQ(RAWPMC_RUN_FAILED, summary->flags);
	EXPECT_EQ(2, summary->nr_runs);
	EXPECT_EQ(1, summary->nr_left_out);
	EXPECT_NEAR(TURNS, total(session, BRANCHES)->value.count, REST);
	rawpmc_session_close(session);
}

TEST_F(rig, the_summary_flags_work_on_other_cpus)
{
	const struct rawpmc_summary *summary;
	struct rawpmc_session *session;

	ASSERT_OK(plan(&session, (struct rawpmc_request){ .events = BRANCHES, .cpus = "1" }));
	summary = rawpmc_session_info(session)->summary;
	ASSERT_OK(run(session, "cpu:0 spin:1000000 cpu:1 spin:100000"));
	EXPECT_EQ(RAWPMC_RUN_UNCOUNTED, summary->flags);
	EXPECT_GT(summary->status->uncounted_ns, 0);
	EXPECT_NEAR(100000, total(session, BRANCHES)->value.count, REST);
	rawpmc_session_close(session);
}

struct seen {
	struct rawpmc_sum *rows;
	uint64_t in_sums;
	unsigned int nr_sums, nr_calls, nr_ends;
	FILE *file;
};

static int add_row(void *context, const struct rawpmc_row *row)
{
	return rawpmc_sum_add(((struct seen *)context)->rows, row);
}

static int add_sum(void *context, const struct rawpmc_row *row)
{
	struct seen *seen = context;

	seen->nr_sums++;
	seen->in_sums += row->counts[0];
	return 0;
}

static int count_call(void *context, const struct rawpmc_span *call)
{
	((struct seen *)context)->nr_calls += !strcmp(call->name, "loop");
	return 0;
}

static int count_end(void *context)
{
	((struct seen *)context)->nr_ends++;
	return 0;
}

static int write_bytes(void *context, const void *bytes, size_t size)
{
	return fwrite(bytes, 1, size, ((struct seen *)context)->file) != size;
}

TEST_F(rig, hooks_in_an_event_loop_get_rows_and_sums_that_add_up)
{
	const struct rawpmc_hooks hooks = { sizeof(hooks), .row = add_row, .sum = add_sum,
					    .end_run = count_end };
	struct job job = prepare("spin:1000000 sleep:30 cpu:1 spin:1000000");
	struct rawpmc_request request = { sizeof(request), job.pid, .events = BRANCHES,
					  .interval_ns = MS };
	struct pollfd ready = { .events = POLLIN };
	struct rawpmc_session *session;
	struct seen seen = {};

	ASSERT_OK(rawpmc_sum_new(&seen.rows) ?: rawpmc_session_open(&session, &request));
	ASSERT_OK(rawpmc_session_set_hooks(session, &hooks, &seen));
	ASSERT_OK(rawpmc_session_start(session));
	ready.fd = rawpmc_session_fd(session);
	kill(job.pid, SIGCONT);
	while (!rawpmc_session_is_over(session)) {
		ASSERT_EQ(1, poll(&ready, 1, 1000));
		ASSERT_OK(rawpmc_session_dispatch(session));
	}
	EXPECT_GT(seen.nr_sums, 10);
	EXPECT_EQ(0, seen.nr_ends);
	ASSERT_OK(rawpmc_session_end_run(session));

	EXPECT_EQ(1, seen.nr_ends);
	EXPECT_NEAR(2 * TURNS, seen.in_sums, REST);
	EXPECT_EQ(seen.in_sums, rawpmc_sum_row(seen.rows)->counts[0]);
	EXPECT_EQ(seen.in_sums, total(session, BRANCHES)->value.count);
	rawpmc_sum_clear(seen.rows);
	EXPECT_FALSE(rawpmc_sum_row(seen.rows));
	rawpmc_sum_free(seen.rows);
	rawpmc_session_close(session);
	job_finish(job);
}

static void expect_three_calls(struct __test_metadata *_metadata, struct rawpmc_session *session)
{
	const struct rawpmc_region_info *region = rawpmc_session_region(session, 0);
	const struct rawpmc_total *calls;

	ASSERT_TRUE(region);
	EXPECT_STREQ("loop", region->name);
	EXPECT_EQ(0, region->flags);
	EXPECT_FALSE(rawpmc_session_region(session, 1));
	calls = rawpmc_region_total(region, rawpmc_session_find(session, INSTRUCTIONS));
	EXPECT_EQ(3, calls->nr_calls);
	EXPECT_NEAR(2000 + calls->cost.count, calls->samples->min.count, 20);
	EXPECT_EQ(calls->samples->min.count + 2000, calls->samples->median.count);
	EXPECT_EQ(calls->samples->min.count + 4000, calls->samples->max.count);
	EXPECT_EQ(3 * calls->samples->median.count, calls->value.count);
}

TEST_F(rig, regions_and_totals_are_the_same_live_and_from_a_recording)
{
	const struct rawpmc_hooks hooks = { sizeof(hooks), .call = count_call,
					    .write = write_bytes };
	char path[] = "/tmp/rawpmc-test.XXXXXX";
	struct rawpmc_request request = { sizeof(request), .recording = path,
					  .flags = RAWPMC_REQUEST_REGIONS };
	struct seen seen = { .file = fdopen(mkstemp(path), "w") };
	struct rawpmc_session *live, *recorded;

	ASSERT_OK(plan(&live, (struct rawpmc_request){ .events = INSTRUCTIONS "," BRANCHES,
						       .interval_ns = MS,
						       .flags = RAWPMC_REQUEST_REGIONS }));
	ASSERT_OK(rawpmc_session_set_hooks(live, &hooks, &seen));
	ASSERT_OK(run(live, "region:3000 region:1000 spin:1000000 region:2000"));
	ASSERT_OK(rawpmc_session_finish(live));
	ASSERT_EQ(0, fclose(seen.file));
	EXPECT_EQ(3, seen.nr_calls);
	expect_three_calls(_metadata, live);

	ASSERT_OK(rawpmc_session_open(&recorded, &request) ?: rawpmc_session_end_run(recorded));
	unlink(path);
	expect_three_calls(_metadata, recorded);
	EXPECT_EQ(0, rawpmc_session_info(recorded)->summary->flags);
	EXPECT_GT(total(recorded, BRANCHES)->value.count, TURNS);
	for (const char *const *name =
		     (const char *[]){ INSTRUCTIONS, BRANCHES, "elapsed_ns", NULL };
	     *name; name++)
		EXPECT_EQ(total(live, *name)->value.count, total(recorded, *name)->value.count);
	rawpmc_session_close(recorded);
	rawpmc_session_close(live);
}

TEST_F(rig, the_examples_of_the_man_pages_run)
{
	static const char *const examples[][2] = {
		{ "man_rawpmc_session_new steps spin:1000", "\nipc " },
		{ "man_rawpmc_session_total", "\nipc " },
		{ "man_rawpmc_session_dispatch | wc -l", "10\n" },
		{ "man_rawpmc_row_metrics | wc -l", "10\n" },
		{ "man_rawpmc_session_finish >/tmp/example.rpmc && "
		  "man_rawpmc_session_info /tmp/example.rpmc && rm /tmp/example.rpmc",
		  "totals are right" },
	};

	if (!rig_cpu_is("skylake"))
		SKIP(return, "the examples' metrics need more counters than some models have");
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct result result = shell("%s", examples[i][0]);

		EXPECT_STATUS(result, 0);
		EXPECT_CONTAINS(result.out, examples[i][1]);
	}
}

TEST_HARNESS_MAIN
