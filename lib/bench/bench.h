/* SPDX-License-Identifier: MIT */
/*
 * A microbenchmark: bench_open(), bench_plan(), bench_map_results(), a sampler for each pass,
 * and bench_finish(). The results lie in shared memory, so a child process can take a pass.
 */
#ifndef RAWPMC_BENCH_H
#define RAWPMC_BENCH_H

#include "bench/harness.h"
#include "live/live.h"

#define DEFAULT_WARM_UPS 3
#define DEFAULT_REPEATS 11
#define MAX_REPEATS 1000
#define MAX_NR_CYCLES 10001
#define MAX_FIRST_CYCLE 100000000
#define MAX_BENCH_EVENTS 1024
/* A plan has room for this many events beside those of the metrics. */
#define BATCH_SIZE 32

/* Every pass counts these after its own events. Without cycles, only the last is there. */
#define CYCLE_COMPANIONS "cycles:u,instructions:u,"
#define KERNEL_COMPANION "instructions:k"

struct bench_request {
	struct snippet snippet; /* its code is copied */
	void (*init)(void *argument); /* or NULL */
	void *argument;
	struct plan_request plan; /* its strings must last as long as the benchmark */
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
};

/* Only numbers, as the snippet could overwrite them. */
struct bench_results {
	uint64_t nr_runs; /* it grows while a pass makes progress */
	uint64_t nr_discarded; /* runs, as the kernel ran meanwhile */
	uint64_t last_cycle; /* in which the snippet ends, or 0 if that is after those asked for */
	uint8_t disturbed[MAX_BENCH_EVENTS + MAX_COLUMNS + MAX_METRICS]; /* for each index */
	struct rawpmc_bench_value values[];
};

/* An index runs over the events of all batches, and then over the metrics of the last. */
struct rawpmc_bench {
	struct bench_request request;
	struct harness *harness;
	unsigned int nr_batches;
	struct batch batches[MAX_BENCH_EVENTS / BATCH_SIZE];
	unsigned int nr_events;
	unsigned int nr_values; /* in each cycle */
	struct bench_results *results;
	size_t results_size;
	char *notes;
};

/* bench.c */
/* The caller closes @bench whatever the result. This changes nothing on the machine. */
int bench_open(struct rawpmc_bench **result, const struct bench_request *request);
/* This is the step that reads event tables. */
int bench_plan(struct rawpmc_bench *bench);
/* Once the plans are final: a session plans again if it finds a counter busy. */
int bench_map_results(struct rawpmc_bench *bench);
/* That, and every pass in the calling thread, which stays on the request's CPU meanwhile. */
int bench_run_here(struct rawpmc_bench *bench);
/* Once every pass has been taken. -ENODATA: some results are flagged as disturbed. */
int bench_finish(struct rawpmc_bench *bench);
/* NULL for an event. */
const struct metric *bench_metric(const struct rawpmc_bench *bench, unsigned int index);

/* @step counts from the request's first cycle, and is 0 without cycles. */
static inline struct rawpmc_bench_value *bench_value(const struct rawpmc_bench *bench,
						     unsigned int index, uint64_t step)
{
	return &bench->results->values[step * bench->nr_values + index];
}

/* sampler.c */
struct sampler;
/* Bind the thread to the CPU, and take the counters. Close @sampler whatever the result. */
int sampler_open(struct sampler **result, struct rawpmc_bench *bench, const struct batch *batch,
		 unsigned int pass);
/* Its only system calls are RAWPMC_IOC_UPDATE_SELF and _PRESET, on the batch's descriptor. */
int sampler_run(struct sampler *sampler);
void sampler_close(struct sampler *sampler);

/* nanobench.c: append the events of a nanoBench configuration to @events, which may be NULL. */
int nanobench_parse(char **events, char **notes, const char *path, const char *text);

#endif /* RAWPMC_BENCH_H */
