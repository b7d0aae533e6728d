// SPDX-License-Identifier: MIT
/* A benchmark's results, which lie in memory that it shares with its children. */
#include <math.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "bench/bench.h"

static uint64_t nr_steps(const struct rawpmc_bench *bench)
{
	return MAX(bench->request.nr_cycles, 1);
}

static int describe_batches(struct rawpmc_bench *bench)
{
	struct rawpmc_bench_info *info = &bench->info;

	info->nr_events = info->nr_passes = 0;
	for (struct batch *batch = bench->batches; batch <= last_batch(bench); batch++) {
		const struct live *live = batch->live;

		batch->first_index = info->nr_events;
		info->nr_events += live->plan.columns.count;
		info->nr_passes += live->plan.nr_passes;
		quantities_free(&batch->quantities);
		if (quantities_init(&batch->quantities, &live->plan.columns, &live->metrics))
			return -ENOMEM;
		for (unsigned int pass = 0; pass < live->plan.nr_passes; pass++)
			if (quantities_add_run(&batch->quantities, &live->plan.runs[pass]))
				return -ENOMEM;
	}
	return 0;
}

int bench_map_results(struct rawpmc_bench *bench)
{
	struct bench_results *results;
	size_t nr_values, count;

	if (describe_batches(bench))
		return -ENOMEM;
	nr_values = bench->info.nr_events + last_batch(bench)->live->metrics.count;
	count = nr_steps(bench) * nr_values;
	bench->results_size = sizeof(*results) + count * sizeof(*results->values);
	results = mmap(NULL, bench->results_size, PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (results == MAP_FAILED)
		return out_of_memory();
	while (count--)
		results->values[count] = (struct rawpmc_bench_value){ NAN, NAN, NAN, false };
	bench->results = results;
	bench->nr_values = nr_values;
	bench->info.nr_runs = &results->nr_runs;
	return 0;
}

/* From the events' medians, which need not be of one run, so a metric has no spread. */
static void derive_metrics(struct rawpmc_bench *bench, uint64_t step)
{
	const struct batch *batch = last_batch(bench);
	const struct metrics *metrics = &batch->live->metrics;
	struct metric_input input = { .seconds = NAN };
	uint8_t *disturbed = bench->results->disturbed;

	for (unsigned int index = batch->first_index; index < bench->info.nr_events; index++)
		input.counts[index - batch->first_index] = bench_value(bench, index, step)->median;
	for (unsigned int i = 0; i < metrics->count; i++) {
		bench_value(bench, bench->info.nr_events + i, step)->median =
			metric_result(metrics, i, &input).value;
		for_each_bit(column, metrics->list[i].needs)
			disturbed[bench->info.nr_events + i] |=
				disturbed[batch->first_index + column];
	}
}

int bench_complete_results(struct rawpmc_bench *bench)
{
	const struct bench_results *results = bench->results;

	bench->info.nr_discarded = results->nr_discarded;
	bench->info.last_cycle = results->last_cycle;
	for (uint64_t step = 0; step < nr_steps(bench); step++) {
		derive_metrics(bench, step);
		for (unsigned int index = 0; index < bench->nr_values; index++)
			bench_value(bench, index, step)->disturbed = results->disturbed[index];
	}
	for (unsigned int index = 0; index < bench->info.nr_events; index++)
		if (results->disturbed[index])
			return failure(
				-ENODATA,
				"the kernel ran during every try of a run, so the counts include its disturbance; make a run shorter than the time between two interrupts, and free of page faults and system calls");
	return 0;
}

const struct rawpmc_bench_info *rawpmc_bench_info(const struct rawpmc_bench *bench)
{
	return &bench->info;
}

unsigned int rawpmc_bench_count(const struct rawpmc_bench *bench)
{
	return bench->nr_values;
}

const struct rawpmc_quantity *rawpmc_bench_quantity(const struct rawpmc_bench *bench,
						    unsigned int index)
{
	const struct batch *batch;

	if (index >= bench->nr_values)
		return NULL;
	batch = last_batch(bench);
	while (index < batch->first_index)
		batch--;
	return batch->quantities.list[index - batch->first_index];
}

const char *rawpmc_bench_name(const struct rawpmc_bench *bench, unsigned int index)
{
	return index < bench->nr_values ? rawpmc_bench_quantity(bench, index)->name : NULL;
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
