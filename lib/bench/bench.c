// SPDX-License-Identifier: MIT
/* A benchmark's plan and its results. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "bench/bench.h"
#include "counters/counters.h"

/* Past the first BATCH_SIZE events, and the end of their group. */
static const char *end_of_batch(const char *text)
{
	bool in_terms = false, in_group = false;

	for (unsigned int count = 0; *text; text++) {
		in_terms ^= *text == '/';
		if (!in_terms && strchr("{}", *text))
			in_group = *text == '{';
		if (!in_terms && *text == ',' && ++count >= BATCH_SIZE && !in_group)
			break;
	}
	return text;
}

/* RDPMC needs the counters of every CPU. On a hybrid, that would mean planning for all of them. */
static int open_live(const struct rawpmc_bench *bench, struct batch *batch,
		     struct live_request *request)
{
	bool freezes = bench->request.nr_cycles;
	uint32_t features;
	int err;

	cpuset_add(&request->cpus, bench->request.cpu);
	err = live_open(&batch->live, request);
	if (err)
		return err;
	features = batch->live->pmus->features;
	if (freezes && !(features & RAWPMC_PMU_FREEZE))
		return explain_refusal(RAWPMC_REFUSED_NO_FREEZE, (int)bench->request.cpu, NULL);
	if (freezes || features & RAWPMC_PMU_HYBRID)
		return 0;
	live_close(batch->live);
	request->cpus = (struct cpuset){};
	return live_open(&batch->live, request);
}

static int add_batch(struct rawpmc_bench *bench, const char *events, size_t length, bool is_last)
{
	struct live_request request = { .plan = bench->request.plan, .params = self_params };
	struct batch *batch = &bench->batches[bench->nr_batches];

	if (bench->nr_batches == ARRAY_SIZE(bench->batches))
		return bad_input("too many events: at most %d can be asked for", MAX_BENCH_EVENTS);
	bench->nr_batches++;
	batch->events = events ? strndup(events, length) : NULL;
	if (events && !batch->events)
		return out_of_memory();

	request.plan.events = batch->events;
	request.plan.mode = PLAN_PASSES;
	request.plan.user_only = true;
	request.plan.companions = KERNEL_COMPANION;
	if (!is_last)
		request.plan.metrics = request.plan.definitions = NULL;
	if (bench->request.nr_cycles) {
		request.plan.companions = CYCLE_COMPANIONS KERNEL_COMPANION;
		request.plan.trigger = "cycles:u";
		request.params.flags |= RAWPMC_CONFIG_FREEZE;
		request.params.period = RAWPMC_MAX_PERIOD;
		request.every = true;
		if (!events && !asks_for_metrics(&request.plan))
			request.plan.events = "instructions";
	}
	return open_live(bench, batch, &request);
}

int bench_open(struct rawpmc_bench **result, const struct bench_request *request)
{
	struct rawpmc_bench *bench = calloc(1, sizeof(*bench));
	const char *events = request->plan.events;
	int err;

	*result = bench;
	if (!bench)
		return out_of_memory();
	bench->request = *request;
	err = harness_create(&bench->harness, &request->snippet, request->nr_cycles);
	if (!events)
		return err ?: add_batch(bench, NULL, 0, true);
	while (!err && events) {
		const char *end = end_of_batch(events), *rest = end + strspn(end, BLANKS ",");

		err = add_batch(bench, events, end - events, !*rest);
		events = *rest ? rest : NULL;
	}
	return err;
}

static int check_freezable(const struct plan *plan)
{
	for (const struct run *run = plan->runs; run < plan->runs + plan->nr_passes; run++)
		for (unsigned int i = 0; i < run->params.nr_events; i++)
			if (run->cpus->events[i].kind > RAWPMC_EVENT_FIXED)
				return bad_input(
					"'%s' cannot be counted cycle by cycle, as only the core's counters freeze; leave it out",
					run->cpus->events[i].name);
	return 0;
}

static const struct batch *last_batch(const struct rawpmc_bench *bench)
{
	return &bench->batches[bench->nr_batches - 1];
}

static uint64_t nr_steps(const struct rawpmc_bench *bench)
{
	return MAX(bench->request.nr_cycles, 1);
}

int bench_map_results(struct rawpmc_bench *bench)
{
	struct bench_results *results;
	size_t count;

	for (struct batch *batch = bench->batches; batch <= last_batch(bench); batch++) {
		batch->first_index = bench->nr_events;
		bench->nr_events += batch->live->plan.columns.count;
	}
	bench->nr_values = bench->nr_events + last_batch(bench)->live->metrics.count;
	count = nr_steps(bench) * bench->nr_values;
	bench->results_size = sizeof(*results) + count * sizeof(*results->values);
	results = mmap(NULL, bench->results_size, PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (results == MAP_FAILED)
		return out_of_memory();
	while (count--)
		results->values[count] = (struct rawpmc_bench_value){ NAN, NAN, NAN };
	bench->results = results;
	return 0;
}

int bench_plan(struct rawpmc_bench *bench)
{
	for (struct batch *batch = bench->batches; batch <= last_batch(bench); batch++) {
		struct live *live = batch->live;
		int err = live_plan(live);

		if (!err && bench->request.nr_cycles)
			err = check_freezable(&live->plan);
		if (err)
			return err;
		if (live->notes && *live->notes)
			add_note(&bench->notes, "%.*s", (int)strlen(live->notes) - 1, live->notes);
		free(live->notes);
		live->notes = NULL;
	}
	return 0;
}

static int run_pass(struct rawpmc_bench *bench, const struct batch *batch, unsigned int pass)
{
	struct sampler *sampler;
	int err = sampler_open(&sampler, bench, batch, pass) ?: sampler_run(sampler);

	sampler_close(sampler);
	return err;
}

int bench_run_here(struct rawpmc_bench *bench)
{
	struct cpuset before;
	int err;

	for (const struct batch *batch = bench->batches; batch <= last_batch(bench); batch++) {
		if (live_configure(batch->live, batch->live->plan.runs))
			live_avoid_busy_counters(batch->live);
		live_release(batch->live);
	}
	err = bench_map_results(bench);
	sched_getaffinity(0, sizeof(before.bits), before.bits);
	for (const struct batch *batch = bench->batches; batch <= last_batch(bench); batch++)
		for (unsigned int pass = 0; !err && pass < batch->live->plan.nr_passes; pass++)
			err = run_pass(bench, batch, pass);
	cpuset_bind(&before);
	return err;
}

const struct metric *bench_metric(const struct rawpmc_bench *bench, unsigned int index)
{
	if (index < bench->nr_events)
		return NULL;
	return &last_batch(bench)->live->metrics.list[index - bench->nr_events];
}

/* From the events' medians, which need not be of one run, so a metric has no spread. */
static void derive_metrics(struct rawpmc_bench *bench, uint64_t step)
{
	const struct batch *batch = last_batch(bench);
	const struct metrics *metrics = &batch->live->metrics;
	struct metric_input input = { .seconds = NAN };
	uint8_t *disturbed = bench->results->disturbed;

	for (unsigned int index = batch->first_index; index < bench->nr_events; index++)
		input.counts[index - batch->first_index] = bench_value(bench, index, step)->median;
	for (unsigned int i = 0; i < metrics->count; i++) {
		bench_value(bench, bench->nr_events + i, step)->median =
			metric_result(metrics, i, &input).value;
		for_each_bit(column, metrics->list[i].needs)
			disturbed[bench->nr_events + i] |= disturbed[batch->first_index + column];
	}
}

int bench_finish(struct rawpmc_bench *bench)
{
	for (uint64_t step = 0; step < nr_steps(bench); step++)
		derive_metrics(bench, step);
	for (unsigned int index = 0; index < bench->nr_events; index++)
		if (bench->results->disturbed[index])
			return failure(
				-ENODATA,
				"the kernel ran during every try of a run, so the counts include its disturbance; make a run shorter than the time between two interrupts, and free of page faults and system calls");
	return 0;
}

void rawpmc_bench_close(struct rawpmc_bench *bench)
{
	if (!bench)
		return;
	for (unsigned int i = 0; i < bench->nr_batches; i++) {
		live_close(bench->batches[i].live);
		free(bench->batches[i].events);
	}
	if (bench->results)
		munmap(bench->results, bench->results_size);
	harness_destroy(bench->harness);
	free(bench->notes);
	free(bench);
}
