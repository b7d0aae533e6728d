/* SPDX-License-Identifier: MIT */
/* A microbenchmark: its options, its steps, a sampler for each pass, and the results. */
#ifndef RAWPMC_BENCH_H
#define RAWPMC_BENCH_H

#include "bench/harness.h"
#include "live/live.h"
#include "rows/quantity.h"

#define MAX_BENCH_EVENTS 1024
/* A plan has room for this many events beside those of the metrics. */
#define BATCH_SIZE 32

/* Every pass counts these after its own events. Without cycles, only the last is there. */
#define CYCLE_COMPANIONS "cycles:u,instructions:u,"
#define KERNEL_COMPANION "instructions:k"

struct bench_request {
	struct snippet snippet; /* its code is copied */
	uint8_t call[CALL_SIZE], empty_call[CALL_SIZE]; /* the code, for a function */
	void (*init)(void *argument); /* or NULL */
	void *argument;
	struct plan_request plan;
	uint32_t config_flags; /* RAWPMC_CONFIG_*, beside those that it always needs */
	unsigned int cpu;
	uint64_t warm_ups;
	uint64_t repeats;
	uint64_t first_cycle;
	uint64_t nr_cycles; /* 0 for one figure for each event */
};

/* Events that are planned together. */
struct batch {
	struct live *live;
	char *events;
	unsigned int first_index;
	struct quantities quantities;
};

/* The last step that has succeeded. */
enum bench_state {
	BENCH_FAILED,
	BENCH_NEW,
	BENCH_PLANNED,
	BENCH_PREPARED,
};

/* Only numbers, as the snippet could overwrite them. */
struct bench_results {
	uint64_t nr_runs, nr_discarded, last_cycle; /* as in struct rawpmc_bench_info */
	uint8_t disturbed[MAX_BENCH_EVENTS + MAX_COLUMNS + MAX_METRICS]; /* for each index */
	struct rawpmc_bench_value values[];
};

/* An index runs over the events of all batches, and then over the metrics of the last. */
struct rawpmc_bench {
	struct bench_request request;
	enum bench_state state;
	struct rawpmc_bench_info info;
	char *events; /* the request's, if some are from a nanoBench configuration */
	struct harness *harness;
	struct sampler *sampler; /* of the pass that has begun, or NULL */
	unsigned int nr_batches;
	struct batch batches[MAX_BENCH_EVENTS / BATCH_SIZE];
	unsigned int nr_values; /* in each cycle */
	struct bench_results *results;
	size_t results_size;
	char *notes;
	struct rawpmc_bench_place place;
	struct long_text place_text;
};

/* options.c: fill in the benchmark's request. */
int bench_take_options(struct rawpmc_bench *bench, void (*function)(void *argument), void *argument,
		       const struct rawpmc_bench_options *given);

static inline const struct batch *last_batch(const struct rawpmc_bench *bench)
{
	return &bench->batches[bench->nr_batches - 1];
}

/* results.c */
/* Once the plans are final: a batch is planned again if it finds a counter busy. */
int bench_map_results(struct rawpmc_bench *bench);
/* Once every pass has been taken. -ENODATA: some results are flagged as disturbed. */
int bench_complete_results(struct rawpmc_bench *bench);

/* @step counts from the request's first cycle, and is 0 without cycles. */
static inline struct rawpmc_bench_value *bench_value(const struct rawpmc_bench *bench,
						     unsigned int index, uint64_t step)
{
	return &bench->results->values[step * bench->nr_values + index];
}

/* sampler.c */
/* Bind the thread to the CPU, and take the counters. Close @sampler whatever the result. */
int sampler_open(struct sampler **result, struct rawpmc_bench *bench, const struct batch *batch,
		 unsigned int pass);
/* Its only system calls are RAWPMC_IOC_UPDATE_SELF and _PRESET, on the batch's descriptor. */
int sampler_run(struct sampler *sampler);
void sampler_close(struct sampler *sampler);

/* nanobench.c: append the events of a nanoBench configuration to @events, which may be NULL. */
int nanobench_parse(char **events, char **notes, const char *path, const char *text,
		    const struct rawpmc_pmu_info *pmu);

#endif /* RAWPMC_BENCH_H */
