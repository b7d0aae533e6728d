// SPDX-License-Identifier: MIT
/* A benchmark's steps, from its plan to its close. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "bench/bench.h"
#include "counters/counters.h"
#include "internal.h"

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

	request.params.flags |= bench->request.config_flags;
	request.needs_every_cpu = true;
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

static int add_batches(struct rawpmc_bench *bench)
{
	const char *events = bench->request.plan.events;
	int err = events ? 0 : add_batch(bench, NULL, 0, true);

	while (!err && events) {
		const char *end = end_of_batch(events), *rest = end + strspn(end, BLANKS ",");

		err = add_batch(bench, events, end - events, !*rest);
		events = *rest ? rest : NULL;
	}
	return err;
}

int rawpmc_bench_new(struct rawpmc_bench **bench, void (*function)(void *argument), void *argument,
		     const struct rawpmc_bench_options *options)
{
	struct rawpmc_bench *made = calloc(1, sizeof(*made));
	const struct bench_request *request;
	int err;

	*bench = made;
	if (!made)
		return out_of_memory();
	request = &made->request;
	err = bench_take_options(made, function, argument, options);
	err = err ?: harness_create(&made->harness, &request->snippet, request->nr_cycles);
	err = err ?: add_batches(made);
	if (err)
		return err;
	made->info = (struct rawpmc_bench_info){
		.cpu = request->cpu,
		.repeats = request->repeats,
		.first_cycle = request->first_cycle,
		.nr_cycles = request->nr_cycles,
	};
	made->state = BENCH_NEW;
	return 0;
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

static int plan_batches(struct rawpmc_bench *bench)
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
	bench->state = BENCH_PLANNED;
	return 0;
}

/* After a failure, the refusal's sentence stands. */
static int avoid_busy_counters(struct rawpmc_bench *bench)
{
	for (struct batch *batch = bench->batches; batch <= last_batch(bench); batch++) {
		struct live *live = batch->live;
		bool fits =
			!live_configure(live, live->plan.runs) || live_avoid_busy_counters(live);

		live_release(live);
		if (!fits)
			return -EBUSY;
	}
	return 0;
}

static int need_step(const char *call)
{
	return bad_input("the benchmark is not ready for that; %s() has to succeed first", call);
}

int rawpmc_bench_plan(struct rawpmc_bench *bench)
{
	if (bench->state == BENCH_FAILED)
		return need_step("rawpmc_bench_new");
	if (bench->state == BENCH_NEW)
		return plan_batches(bench);
	return bench->info.refusal == RAWPMC_REFUSED_COUNTER_BUSY ? avoid_busy_counters(bench) : 0;
}

/* Each pass takes the counters for itself, as they count the thread that does so. */
int rawpmc_bench_prepare(struct rawpmc_bench *bench)
{
	int err = 0;

	if (bench->state != BENCH_PLANNED)
		return bench->state == BENCH_PREPARED ? 0 : need_step("rawpmc_bench_plan");
	for (struct batch *batch = bench->batches; !err && batch <= last_batch(bench); batch++) {
		err = live_configure(batch->live, batch->live->plan.runs);
		bench->info.refusal = batch->live->refusal;
		live_release(batch->live);
	}
	err = err ?: bench_map_results(bench);
	if (!err)
		bench->state = BENCH_PREPARED;
	return err;
}

static void end_pass(struct rawpmc_bench *bench)
{
	sampler_close(bench->sampler);
	bench->sampler = NULL;
}

int rawpmc_bench_begin_pass(struct rawpmc_bench *bench, unsigned int pass)
{
	const struct batch *batch = bench->batches;
	int err;

	if (bench->state != BENCH_PREPARED)
		return need_step("rawpmc_bench_prepare");
	if (pass >= bench->info.nr_passes)
		return bad_input("the benchmark's last pass is %u", bench->info.nr_passes - 1);
	for (; pass >= batch->live->plan.nr_passes; batch++)
		pass -= batch->live->plan.nr_passes;

	/* A thread's first error allocates its buffer, which takes system calls. */
	rawpmc_set_error("%s", rawpmc_last_error());
	end_pass(bench);
	err = sampler_open(&bench->sampler, bench, batch, pass);
	if (err)
		end_pass(bench);
	return err ?: batch->live->pmc->fd;
}

int rawpmc_bench_run_pass(struct rawpmc_bench *bench)
{
	return bench->sampler ? sampler_run(bench->sampler) : need_step("rawpmc_bench_begin_pass");
}

int rawpmc_bench_finish(struct rawpmc_bench *bench)
{
	if (bench->state != BENCH_PREPARED)
		return need_step("rawpmc_bench_prepare");
	end_pass(bench);
	return bench_complete_results(bench);
}

static int run_passes(struct rawpmc_bench *bench)
{
	struct cpuset before;
	int err = 0;

	sched_getaffinity(0, sizeof(before.bits), before.bits);
	for (unsigned int pass = 0; !err && pass < bench->info.nr_passes; pass++) {
		int fd = rawpmc_bench_begin_pass(bench, pass);

		err = fd < 0 ? fd : rawpmc_bench_run_pass(bench);
	}
	cpuset_bind(&before);
	return err;
}

static int prepare_around_firmware(struct rawpmc_bench *bench)
{
	int err = rawpmc_bench_prepare(bench);

	if (bench->info.refusal == RAWPMC_REFUSED_COUNTER_BUSY && !rawpmc_bench_plan(bench))
		err = rawpmc_bench_prepare(bench);
	return err;
}

int rawpmc_bench_run(struct rawpmc_bench **bench, void (*function)(void *argument), void *argument,
		     const struct rawpmc_bench_options *options)
{
	int err = rawpmc_bench_new(bench, function, argument, options);

	err = err ?: rawpmc_bench_plan(*bench);
	err = err ?: prepare_around_firmware(*bench);
	err = err ?: run_passes(*bench);
	if (!err)
		return rawpmc_bench_finish(*bench);
	rawpmc_bench_close(*bench);
	*bench = NULL;
	return err;
}

const struct rawpmc_bench_place *rawpmc_bench_locate(struct rawpmc_bench *bench, uintptr_t address)
{
	if (bench->state == BENCH_FAILED)
		return &bench->place;
	bench->place_text = harness_locate(bench->harness, address);
	bench->place = (struct rawpmc_bench_place){
		.code = *bench->place_text.text ? bench->place_text.text : NULL,
		.in_stack = harness_is_in_stack(bench->harness, address),
		.near_memory = harness_is_near_memory(bench->harness, address),
	};
	return &bench->place;
}

void rawpmc_bench_close(struct rawpmc_bench *bench)
{
	if (!bench)
		return;
	end_pass(bench);
	for (unsigned int i = 0; i < bench->nr_batches; i++) {
		quantities_free(&bench->batches[i].quantities);
		live_close(bench->batches[i].live);
		free(bench->batches[i].events);
	}
	if (bench->results)
		munmap(bench->results, bench->results_size);
	harness_destroy(bench->harness);
	free(bench->events);
	free(bench->notes);
	free(bench);
}
