// SPDX-License-Identifier: MIT
/* From the options of any release to a benchmark's request. */
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"

#define DEFAULT_CALLS 10
#define DEFAULT_COPIES 1000
#define DEFAULT_WARM_UPS 3
#define DEFAULT_REPEATS 11

/* The first release's options ended here. */
#define MIN_OPTIONS_SIZE offsetof(struct rawpmc_bench_options, flags)
#define KNOWN_FLAGS (2 * RAWPMC_BENCH_KEEP_WATCHDOG - 1)

static void do_nothing(void *argument)
{
}

static int check_options(const struct rawpmc_bench_options *options)
{
	if (options->reserved || options->flags & ~KNOWN_FLAGS)
		return failure(-E2BIG, "this librawpmc is too old for one of the options");
	if (options->repeats > RAWPMC_BENCH_MAX_REPEATS ||
	    options->nr_cycles > RAWPMC_BENCH_MAX_NR_CYCLES ||
	    options->first_cycle > RAWPMC_BENCH_MAX_FIRST_CYCLE)
		return bad_input("the limits are %d repeats, and %d cycles from cycle %d",
				 RAWPMC_BENCH_MAX_REPEATS, RAWPMC_BENCH_MAX_NR_CYCLES,
				 RAWPMC_BENCH_MAX_FIRST_CYCLE);
	if (options->first_cycle && !options->nr_cycles)
		return bad_input("first_cycle needs nr_cycles");
	if (options->warm_ups && options->flags & RAWPMC_BENCH_NO_WARM_UP)
		return bad_input("give warm_ups or RAWPMC_BENCH_NO_WARM_UP, but not both");
	if (options->cpu && !(options->flags & RAWPMC_BENCH_ON_CPU))
		return bad_input("cpu needs RAWPMC_BENCH_ON_CPU");
	if (options->cpu >= MAX_CPUS)
		return bad_input("there is no CPU %u; 'lscpu' lists the CPUs", options->cpu);
	return 0;
}

static int take_function(struct bench_request *request, void (*function)(void *argument),
			 const struct rawpmc_bench_options *options)
{
	if (options->code || options->init_code || options->loops || options->memory_mib ||
	    options->flags & RAWPMC_BENCH_COLD)
		return bad_input(
			"the options are those of a snippet, so the function has to be NULL");
	request->snippet = (struct snippet){
		.body = harness_make_call(request->call, function, request->argument),
		.baseline = harness_make_call(request->empty_call, do_nothing, request->argument),
		.unroll = options->nr_cycles ? 1 : DEFAULT_CALLS,
		.is_call = true,
	};
	return 0;
}

static int take_snippet(struct bench_request *request, const struct rawpmc_bench_options *options)
{
	bool cold = options->flags & RAWPMC_BENCH_COLD || options->nr_cycles;

	if (!options->code || !options->code_size)
		return bad_input("the function is NULL, and the options have no code");
	if (options->init_code_size && !options->init_code)
		return bad_input("init_code_size needs init_code");
	if (options->loops && options->nr_cycles)
		return bad_input("nr_cycles would show the loop too; use unroll in place of loops");
	if (options->memory_mib > RAWPMC_BENCH_MAX_MEMORY_MIB)
		return bad_input("the limit is %d MiB of scratch memory",
				 RAWPMC_BENCH_MAX_MEMORY_MIB);
	request->snippet = (struct snippet){
		.init = { options->init_code, options->init_code_size },
		.body = { options->code, options->code_size },
		.unroll = cold ? 1 : DEFAULT_COPIES,
		.loops = options->loops,
		.memory_size = (options->memory_mib ?: 1) * MIB,
		.cold = cold,
	};
	return 0;
}

static int take_nanobench(struct rawpmc_bench *bench, const struct rawpmc_bench_options *options)
{
	struct rawpmc_pmu_info pmu;
	struct rawpmc *pmc = NULL;
	/* Without the module, the next step fails and says why. */
	int err = rawpmc_open(&pmc) ?: rawpmc_get_pmu(pmc, bench->request.cpu, &pmu);

	rawpmc_close(pmc);
	bench->events = strdup(options->events ?: "");
	if (!bench->events)
		return out_of_memory();
	err = nanobench_parse(&bench->events, &bench->notes, options->nanobench_name ?: "nanobench",
			      options->nanobench, err ? NULL : &pmu);
	bench->request.plan.events = bench->events;
	return err;
}

int bench_take_options(struct rawpmc_bench *bench, void (*function)(void *argument), void *argument,
		       const struct rawpmc_bench_options *given)
{
	struct bench_request *request = &bench->request;
	struct rawpmc_bench_options options = {};
	int err;

	if (given && given->size < MIN_OPTIONS_SIZE)
		return bad_input("set the options' size to sizeof(struct rawpmc_bench_options)");
	err = given ? take_sized(&options, sizeof(options), given, given->size) : 0;
	err = err ?: check_options(&options);
	if (err)
		return err;

	*request = (struct bench_request){
		.init = options.init,
		.argument = argument,
		.plan = { .events = options.events,
			  .metrics = options.metrics,
			  .definitions = options.formulas,
			  .tables = options.tables },
		.config_flags =
			(options.flags & RAWPMC_BENCH_EXCLUSIVE ? RAWPMC_CONFIG_EXCLUSIVE : 0) |
			(options.flags & RAWPMC_BENCH_KEEP_WATCHDOG ? RAWPMC_CONFIG_KEEP_WATCHDOG :
								      0),
		.cpu = options.flags & RAWPMC_BENCH_ON_CPU ? options.cpu : (uint32_t)sched_getcpu(),
		.repeats = options.repeats ?: DEFAULT_REPEATS,
		.first_cycle = options.first_cycle,
		.nr_cycles = options.nr_cycles,
	};
	if (!(options.flags & RAWPMC_BENCH_NO_WARM_UP))
		request->warm_ups = options.warm_ups ?: DEFAULT_WARM_UPS;
	err = function ? take_function(request, function, &options) :
			 take_snippet(request, &options);
	if (options.unroll)
		request->snippet.unroll = options.unroll;
	return err || !options.nanobench ? err : take_nanobench(bench, &options);
}
