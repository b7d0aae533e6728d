// SPDX-License-Identifier: MIT
/* The functions of rawpmc-bench.h. */
#include <string.h>

#include "bench/bench.h"
#include "internal.h"

#define DEFAULT_CALLS 10

static void do_nothing(void *argument)
{
}

static int take_options(struct bench_request *request, const struct rawpmc_bench_options *given)
{
	struct rawpmc_bench_options options = {};

	if (given && given->size < sizeof(options))
		return bad_input("set the options' size to sizeof(struct rawpmc_bench_options)");
	for (size_t i = offsetof(typeof(options), reserved); given && i < given->size; i++)
		if (((const char *)given)[i])
			return failure(-E2BIG, "this librawpmc is too old for one of the options");
	if (given)
		options = *given;
	if (options.repeats > MAX_REPEATS || options.nr_cycles > MAX_NR_CYCLES ||
	    options.first_cycle > MAX_FIRST_CYCLE)
		return bad_input("the limits are %d repeats, and %d cycles from cycle %d",
				 MAX_REPEATS, MAX_NR_CYCLES, MAX_FIRST_CYCLE);
	if (options.first_cycle && !options.nr_cycles)
		return bad_input("first_cycle needs nr_cycles");

	request->plan.events = options.events;
	request->plan.metrics = options.metrics;
	request->init = options.init;
	request->snippet.unroll = options.unroll ?: options.nr_cycles ? 1 : DEFAULT_CALLS;
	request->warm_ups = options.warm_ups ?: DEFAULT_WARM_UPS;
	request->repeats = options.repeats ?: DEFAULT_REPEATS;
	request->first_cycle = options.first_cycle;
	request->nr_cycles = options.nr_cycles;
	return 0;
}

int rawpmc_bench_run(struct rawpmc_bench **bench, void (*function)(void *argument), void *argument,
		     const struct rawpmc_bench_options *options)
{
	uint8_t call[CALL_SIZE], empty_call[CALL_SIZE];
	struct bench_request request = {
		.snippet.body = harness_make_call(call, function, argument),
		.snippet.baseline = harness_make_call(empty_call, do_nothing, argument),
		.snippet.is_call = true,
		.argument = argument,
		.cpu = sched_getcpu(),
	};
	int err = function ? take_options(&request, options) : bad_input("the function is NULL");

	*bench = NULL;
	err = err ?: bench_open(bench, &request);
	err = err ?: bench_plan(*bench);
	err = err ?: bench_run_here(*bench);
	if (!err)
		return bench_finish(*bench);
	rawpmc_bench_close(*bench);
	*bench = NULL;
	return err;
}

unsigned int rawpmc_bench_count(const struct rawpmc_bench *bench)
{
	return bench->nr_values;
}

const char *rawpmc_bench_name(const struct rawpmc_bench *bench, unsigned int index)
{
	const struct batch *batch = &bench->batches[bench->nr_batches - 1];

	if (index >= bench->nr_values)
		return NULL;
	if (bench_metric(bench, index))
		return bench_metric(bench, index)->name;
	while (index < batch->first_index)
		batch--;
	return batch->live->plan.columns.names[index - batch->first_index];
}

const struct rawpmc_bench_value *rawpmc_bench_get(const struct rawpmc_bench *bench,
						  unsigned int index)
{
	if (index >= bench->nr_values || bench->request.nr_cycles)
		return NULL;
	return bench_value(bench, index, 0);
}

const struct rawpmc_bench_value *rawpmc_bench_get_at(const struct rawpmc_bench *bench,
						     unsigned int index, uint32_t cycle)
{
	uint64_t step = cycle - bench->request.first_cycle;

	if (index >= bench->nr_values || step >= bench->request.nr_cycles)
		return NULL;
	return bench_value(bench, index, step);
}

const char *rawpmc_bench_notes(const struct rawpmc_bench *bench)
{
	return bench->notes ?: "";
}
