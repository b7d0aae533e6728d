// SPDX-License-Identifier: MIT
/*
 * One pass of a benchmark: its runs, and their medians.
 *
 * Every pass also counts the kernel's instructions. A run that has more of them than the
 * harness needs was touched by an interrupt, a fault or another task, and is tried again.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bench/bench.h"
#include "counters/counters.h"
#include "rows/row.h"
#include "internal.h"

#define TRIES 20
/* For the runs after one that could not be had undisturbed, as the pass is flagged anyway. */
#define HOPELESS_TRIES 2
#define CALIBRATION_RUNS 8
#define SEARCH_RUNS 3
/* Looks at the ring, which take far longer than an overflow's NMI does to arrive. */
#define MAX_LOOKS 50000
/* Counters that run on for more cycles after the overflow did not freeze. */
#define MAX_FREEZE_DELAY 200
/* In place of the cycles after which a run is frozen. */
#define WHOLE_RUN 0

struct sampler {
	struct rawpmc_bench *bench;
	const struct batch *batch;
	const struct run *run;
	struct rawpmc_counters *counters;
	struct rawpmc_reader *reader; /* only with cycles */
	unsigned int nr_events;
	unsigned int cycles, instructions, kernel; /* the companions among those */
	uint64_t most_kernel; /* instructions in an undisturbed run */
	bool disturbed;
	/* The counts of each repeat, and room to sort one event's. */
	uint64_t (*base)[RAWPMC_MAX_EVENTS], (*full)[RAWPMC_MAX_EVENTS];
	uint64_t sorted[RAWPMC_BENCH_MAX_REPEATS];
};

static void prepare_run(struct sampler *sampler, uint32_t cycles)
{
	const struct rawpmc_bench *bench = sampler->bench;

	if (bench->request.init)
		bench->request.init(bench->request.argument);
	harness_set_preset(bench->harness, sampler->batch->live->pmc->fd, cycles);
	harness_init(bench->harness);
}

static int count_whole_run(struct sampler *sampler, enum harness_program program, uint64_t *counts)
{
	uint64_t earlier[RAWPMC_MAX_EVENTS], before[RAWPMC_MAX_EVENTS];
	struct rawpmc_counters *counters = sampler->counters;
	int err;

	prepare_run(sampler, RAWPMC_MAX_PERIOD);
	/* The kernel's counter is read last, so it takes this to cover the reading of the others. */
	rawpmc_counters_read(counters, earlier);
	rawpmc_counters_read(counters, before);
	harness_run(sampler->bench->harness, program);
	err = rawpmc_counters_read(counters, counts);
	if (err)
		return err == -ENODATA ? rawpmc_counters_reset(counters) ?: err : err;

	before[sampler->kernel] = earlier[sampler->kernel];
	for (unsigned int i = 0; i < sampler->nr_events; i++)
		counts[i] -= before[i];
	return 0;
}

/* Spin for it: the trigger counts only while this thread runs. */
static bool await_record(struct sampler *sampler, unsigned int type, struct reading *reading)
{
	for (unsigned int looks = 0; looks < MAX_LOOKS; looks++) {
		const struct rawpmc_record *record = rawpmc_reader_next(sampler->reader);

		if (record && record->type == type) {
			memcpy(reading, record,
			       sizeof(*record) + sampler->nr_events * sizeof(*reading->values));
			return true;
		}
	}
	return false;
}

static int count_frozen_run(struct sampler *sampler, enum harness_program program, uint32_t cycles,
			    uint64_t *counts)
{
	struct reading start, end;

	while (rawpmc_reader_next(sampler->reader))
		;
	prepare_run(sampler, cycles);
	harness_run(sampler->bench->harness, program);
	if (!await_record(sampler, RAWPMC_RECORD_PRESET, &start) || start.record.tally.foreign)
		return failure(-EBUSY, "the counters were taken away in mid-run; try again");
	if (!await_record(sampler, RAWPMC_RECORD_OVERFLOW, &end) ||
	    end.record.tally.gap != start.record.tally.gap || end.record.tally.foreign)
		return failure(
			-ENODATA,
			"the cycle counter's overflow does not interrupt; 'rawpmc doctor' tests that");

	for (unsigned int i = 0; i < sampler->nr_events; i++)
		counts[i] = end.values[i] - start.values[i];
	if (counts[sampler->cycles] > cycles + MAX_FREEZE_DELAY)
		return failure(
			-ENODATA,
			"the counters do not freeze: they ran on for %llu cycles after the overflow, as they may in a virtual machine",
			(unsigned long long)counts[sampler->cycles] - cycles);
	return 0;
}

/* -ENODATA: there are no counts, but another try may have them. */
static int try_run(struct sampler *sampler, enum harness_program program, uint32_t cycles,
		   uint64_t *counts)
{
	struct rawpmc_bench *bench = sampler->bench;
	int err = cycles == WHOLE_RUN ? count_whole_run(sampler, program, counts) :
					count_frozen_run(sampler, program, cycles, counts);

	harness_finish(bench->harness);
	bench->results->nr_runs++;
	return harness_check(bench->harness, program) ?: err;
}

/* An undisturbed run, or else the least disturbed. */
static int take_run(struct sampler *sampler, enum harness_program program, uint32_t cycles,
		    uint64_t *best)
{
	unsigned int kernel = sampler->kernel;
	int err = 0;

	best[kernel] = UINT64_MAX;
	for (int tries = sampler->disturbed ? HOPELESS_TRIES : TRIES; tries; tries--) {
		uint64_t counts[RAWPMC_MAX_EVENTS];

		err = try_run(sampler, program, cycles, counts);
		if (err && err != -ENODATA)
			return err;
		if (!err && counts[kernel] < best[kernel])
			memcpy(best, counts, sampler->nr_events * sizeof(*counts));
		if (!err && counts[kernel] <= sampler->most_kernel)
			return 0;
		sampler->bench->results->nr_discarded++;
	}
	sampler->disturbed = true;
	return best[kernel] == UINT64_MAX ? -EIO : 0;
}

/* Learn what the harness itself has the kernel do. With RDPMC that is nothing. */
static int calibrate(struct sampler *sampler, uint32_t cycles)
{
	uint64_t counts[RAWPMC_MAX_EVENTS], least = UINT64_MAX;

	sampler->most_kernel = UINT64_MAX;
	sampler->disturbed = false;
	for (unsigned int i = 0; i < CALIBRATION_RUNS; i++) {
		int err = take_run(sampler, PROGRAM_EMPTY, cycles, counts);

		if (err)
			return err;
		least = MIN(least, counts[sampler->kernel]);
	}
	sampler->most_kernel = least + least / 4;
	return 0;
}

static int warm_up(struct sampler *sampler, enum harness_program program)
{
	uint64_t counts[RAWPMC_MAX_EVENTS];

	for (uint64_t i = 0; i < sampler->bench->request.warm_ups; i++) {
		int err = try_run(sampler, program, WHOLE_RUN, counts);

		if (err && err != -ENODATA)
			return err;
	}
	return 0;
}

static int take_runs(struct sampler *sampler, enum harness_program program, uint32_t cycles,
		     uint64_t (*runs)[RAWPMC_MAX_EVENTS], size_t count)
{
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = take_run(sampler, program, cycles, runs[i]);
	return err;
}

/* Not the median of lib/totals: a pass may make no system call, and qsort() and malloc() can. */
static double median(struct sampler *sampler, uint64_t (*runs)[RAWPMC_MAX_EVENTS], size_t count,
		     unsigned int event)
{
	uint64_t *sorted = sampler->sorted;
	size_t middle = count / 2;

	for (size_t i = 0, place; i < count; i++) {
		for (place = i; place && sorted[place - 1] > runs[i][event]; place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = runs[i][event];
	}
	return ((double)sorted[middle] + (double)sorted[count - 1 - middle]) / 2;
}

/* The full runs less the base runs, for each of so many @executions of the snippet. */
static void store_values(struct sampler *sampler, uint64_t step, double executions)
{
	const struct rawpmc_bench *bench = sampler->bench;
	size_t repeats = bench->request.repeats;

	for (unsigned int i = 0; i < sampler->nr_events; i++) {
		unsigned int column = sampler->run->cpus->events[i].column;
		unsigned int index = sampler->batch->first_index + column;
		int64_t least = INT64_MAX, most = INT64_MIN;

		if (column == RAWPMC_NO_COLUMN)
			continue;
		for (size_t run = 0; run < repeats; run++) {
			int64_t difference =
				(int64_t)(sampler->full[run][i] - sampler->base[run][i]);

			least = MIN(least, difference);
			most = MAX(most, difference);
		}
		*bench_value(bench, index, step) = (struct rawpmc_bench_value){
			.median = (median(sampler, sampler->full, repeats, i) -
				   median(sampler, sampler->base, repeats, i)) /
				  executions,
			.min = (double)least / executions,
			.max = (double)most / executions,
		};
		bench->results->disturbed[index] |= sampler->disturbed;
	}
}

static int sample_whole_runs(struct sampler *sampler)
{
	const struct bench_request *request = &sampler->bench->request;
	const struct snippet *snippet = &request->snippet;
	int err = calibrate(sampler, WHOLE_RUN);

	if (!err && snippet->loops)
		err = take_run(sampler, PROGRAM_ONE_COPY, WHOLE_RUN, *sampler->full);
	err = err ?: warm_up(sampler, PROGRAM_BASE);
	err = err ?: take_runs(sampler, PROGRAM_BASE, WHOLE_RUN, sampler->base, request->repeats);
	err = err ?: warm_up(sampler, PROGRAM_FULL);
	err = err ?: take_runs(sampler, PROGRAM_FULL, WHOLE_RUN, sampler->full, request->repeats);
	if (!err)
		store_values(sampler, 0, (double)snippet->unroll * (double)MAX(snippet->loops, 1));
	return err;
}

/* The instructions that @program has retired after @cycles, or a negative errno. */
static int64_t count_retired(struct sampler *sampler, enum harness_program program, uint32_t cycles)
{
	uint64_t runs[SEARCH_RUNS][RAWPMC_MAX_EVENTS];

	return take_runs(sampler, program, cycles, runs, SEARCH_RUNS) ?:
		       (int64_t)median(sampler, runs, SEARCH_RUNS, sampler->instructions);
}

/*
 * The first cycle after @low by which @instructions have retired, or a negative errno. The
 * search gives up at @limit, and returns that. It keeps its steps short while it has found
 * no such cycle, as a freeze long after the snippet would come too late to be waited for.
 */
static int64_t find_cycle(struct sampler *sampler, int64_t instructions, int64_t low, int64_t limit)
{
	int64_t high = limit;

	for (int64_t step = 1; high - low > 1; step = MIN(2 * step, MAX_LOOKS)) {
		int64_t cycle = low + MIN(step, (high - low) / 2);
		int64_t retired = count_retired(sampler, PROGRAM_FULL, cycle);

		if (retired < 0)
			return retired;
		if (retired >= instructions)
			high = cycle;
		else
			low = cycle;
	}
	return high;
}

/* Cycle 0 is the one in which the fence before the snippet retires. */
static int sweep(struct sampler *sampler, int64_t length)
{
	const struct bench_request *request = &sampler->bench->request;
	int64_t lead_in = harness_lead_in(sampler->bench->harness);
	int64_t past_last = (int64_t)(request->first_cycle + request->nr_cycles);
	int64_t origin = find_cycle(sampler, lead_in, RAWPMC_MIN_PERIOD, MAX_LOOKS), end,
		taken = -1;
	int err;

	end = origin < 0 ? origin :
			   find_cycle(sampler, lead_in + length, origin, origin + past_last);
	if (end < 0)
		return (int)end;
	if (end < origin + past_last)
		sampler->bench->results->last_cycle = end - origin;

	err = take_runs(sampler, PROGRAM_FULL, origin, sampler->base, request->repeats);
	for (uint64_t step = 0; !err && step < request->nr_cycles; step++) {
		/* What comes after the snippet is the harness's, so its counts stay as they are. */
		int64_t cycle = MIN(origin + (int64_t)(request->first_cycle + step), end);

		if (cycle != taken)
			err = take_runs(sampler, PROGRAM_FULL, cycle, sampler->full,
					request->repeats);
		taken = cycle;
		store_values(sampler, step, 1);
	}
	return err;
}

static int sample_cycles(struct sampler *sampler)
{
	int err = calibrate(sampler, WHOLE_RUN) ?: warm_up(sampler, PROGRAM_FULL);
	int64_t empty = err ?: count_retired(sampler, PROGRAM_EMPTY, WHOLE_RUN);
	int64_t full = empty < 0 ? empty : count_retired(sampler, PROGRAM_FULL, WHOLE_RUN);

	if (full < 0)
		return (int)full;
	return calibrate(sampler, RAWPMC_MIN_PERIOD) ?: sweep(sampler, full - empty);
}

int sampler_run(struct sampler *sampler)
{
	return sampler->reader ? sample_cycles(sampler) : sample_whole_runs(sampler);
}

static int take_counters(struct sampler *sampler, unsigned int pass)
{
	const struct bench_request *request = &sampler->bench->request;
	struct live *live = sampler->batch->live;
	int err = counters_open_planned(&sampler->counters, live, pass);

	if (err)
		return err;
	sampler->run = &live->run;
	sampler->nr_events = live->run.params.nr_events;
	sampler->kernel = sampler->nr_events - 1;
	if (!request->nr_cycles)
		return 0;
	sampler->instructions = sampler->kernel - 1;
	sampler->cycles = sampler->kernel - 2;
	err = rawpmc_reader_open_one(&sampler->reader, request->cpu, live->id, 0);
	return err ? failure(err, "cannot read the snapshots: %s", strerror(-err)) : 0;
}

int sampler_open(struct sampler **result, struct rawpmc_bench *bench, const struct batch *batch,
		 unsigned int pass)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));
	struct cpuset cpu = {};

	*result = sampler;
	if (!sampler)
		return out_of_memory();
	sampler->bench = bench;
	sampler->batch = batch;
	sampler->base = calloc(2 * bench->request.repeats, sizeof(*sampler->base));
	if (!sampler->base)
		return out_of_memory();
	sampler->full = sampler->base + bench->request.repeats;

	cpuset_add(&cpu, bench->request.cpu);
	if (cpuset_bind(&cpu))
		return bad_input("this process's cpuset forbids CPU %u; choose another",
				 bench->request.cpu);
	harness_touch_memory(bench->harness);
	return take_counters(sampler, pass);
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	rawpmc_reader_close(sampler->reader);
	rawpmc_counters_close(sampler->counters);
	free(sampler->base);
	free(sampler);
}
