/* SPDX-License-Identifier: MIT */
/* Microbenchmarks of a function or a snippet. Include <rawpmc.h>, not this file. */
#ifndef RAWPMC_PUBLIC_BENCH_H
#define RAWPMC_PUBLIC_BENCH_H

#include "rawpmc-rows.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The results of one benchmark. */
struct rawpmc_bench;

#define RAWPMC_BENCH_MAX_REPEATS 1000
#define RAWPMC_BENCH_MAX_NR_CYCLES 10001
#define RAWPMC_BENCH_MAX_FIRST_CYCLE 100000000
#define RAWPMC_BENCH_MAX_MEMORY_MIB 2048
#define RAWPMC_BENCH_MAX_UNROLLED_SIZE (32UL << 20)

/* Those that point at scratch memory when a snippet starts, and the one that counts its loops. */
#ifdef __x86_64__
#define RAWPMC_BENCH_SCRATCH_REGISTERS "r14, rdi, rsi, rbp and rsp"
#define RAWPMC_BENCH_LOOP_REGISTER "r15"
#else
#define RAWPMC_BENCH_SCRATCH_REGISTERS "esi, edi and esp"
#define RAWPMC_BENCH_LOOP_REGISTER "ebp"
#endif

#define RAWPMC_BENCH_ON_CPU (1U << 0) /* run on @cpu, and not on the thread's present one */
#define RAWPMC_BENCH_NO_WARM_UP (1U << 1)
/* Count the snippet's first execution after the init code. @nr_cycles implies this. */
#define RAWPMC_BENCH_COLD (1U << 2)
/* These two are as in struct rawpmc_request. */
#define RAWPMC_BENCH_EXCLUSIVE (1U << 3)
#define RAWPMC_BENCH_KEEP_WATCHDOG (1U << 4)

/* What is 0 or NULL takes its default. The texts must last until the benchmark is prepared. */
struct rawpmc_bench_options {
	size_t size; /* of this structure */
	const char *events; /* as for rawpmc -e, as many as you like; they count user mode */
	const char *metrics; /* as for rawpmc -M; with neither, "ipc" */
	void (*init)(void *argument); /* called before each run, and not counted */
	uint32_t unroll; /* in a run: 10 calls or 1000 copies; 1 with @nr_cycles or COLD */
	uint32_t warm_ups; /* runs that are not counted: 3 */
	uint32_t repeats; /* runs that are: 11 */
	/* Count cycle by cycle, from the call on, for this many cycles. */
	uint32_t nr_cycles;
	uint32_t first_cycle;
	uint32_t reserved;

	uint32_t flags; /* RAWPMC_BENCH_* */
	uint32_t cpu;
	const char *formulas; /* these two are as in struct rawpmc_request */
	const char *tables;
	const char *nanobench; /* more events: the text of a nanoBench configuration */
	const char *nanobench_name; /* what sentences call it */

	/* A snippet of machine code, in place of a function. */
	const void *code;
	const void *init_code; /* it runs before each run, and leaves the snippet its registers */
	uint32_t code_size;
	uint32_t init_code_size;
	uint32_t loops; /* round the copies; 0 for no loop */
	uint32_t memory_mib; /* of the main scratch area: 1 */
	/* grows here */
};

/* Over the repeats. What is not known is NAN. */
struct rawpmc_bench_value {
	double median;
	double min;
	double max;
	bool disturbed; /* the kernel ran during every try of some run */
};

/* It is kept up to date, so the pointer is good until the close. */
struct rawpmc_bench_info {
	uint32_t cpu; /* these four are the options, with their defaults */
	uint32_t repeats;
	uint32_t first_cycle;
	uint32_t nr_cycles;
	uint32_t refusal; /* enum rawpmc_refusal: why it could not be prepared */

	/* Once it is prepared. */
	uint32_t nr_events; /* the metrics come after them */
	uint32_t nr_passes;
	const volatile uint64_t *nr_runs; /* it grows while a pass makes progress, in any process */

	/* Once it is finished. */
	uint64_t nr_discarded; /* runs, as the kernel ran meanwhile */
	uint64_t last_cycle; /* in which the code ends, or 0 if that is after those asked for */
};

/* What lies at an address, to explain a snippet's fault with. */
struct rawpmc_bench_place {
	const char *
		code; /* "the snippet, at byte 3 of copy 1,"; NULL if it is no code of the caller's */
	bool in_stack; /* the snippet's */
	bool near_memory; /* in a scratch area, or just beside one */
};

/*
 * Count one call of @function, less one call of an empty function. It runs many times, in
 * the calling thread, which stays on its present CPU meanwhile. @options may be NULL.
 * With a snippet in @options, @function is NULL, and nothing confines the snippet.
 * Close @bench whatever the result, which is 0 or a negative errno with rawpmc_last_error().
 *
 * -ENODATA: there are values, but the kernel ran during every try of some run.
 * -EOPNOTSUPP: with @nr_cycles, the CPU cannot freeze its counters.
 */
int rawpmc_bench_run(struct rawpmc_bench **bench, void (*function)(void *argument), void *argument,
		     const struct rawpmc_bench_options *options);

/*
 * The same in steps. The results lie in shared memory, so a child that is forked once the
 * benchmark is prepared can take a pass. The first step changes nothing on the machine.
 */
int rawpmc_bench_new(struct rawpmc_bench **bench, void (*function)(void *argument), void *argument,
		     const struct rawpmc_bench_options *options);
/*
 * Resolve the events and metrics, which is the step that reads tables. After
 * RAWPMC_REFUSED_COUNTER_BUSY, another call plans without the counters that firmware keeps.
 */
int rawpmc_bench_plan(struct rawpmc_bench *bench);
/* Check that the counters can be had, and make room for the results. */
int rawpmc_bench_prepare(struct rawpmc_bench *bench);
/* Bind the calling thread to the CPU, and take the counters. Returns their descriptor. */
int rawpmc_bench_begin_pass(struct rawpmc_bench *bench, unsigned int pass);
/* Its only system calls are RAWPMC_IOC_UPDATE_SELF and RAWPMC_IOC_PRESET on that descriptor. */
int rawpmc_bench_run_pass(struct rawpmc_bench *bench);
/* Give the counters back, and complete the results. -ENODATA: some are disturbed. */
int rawpmc_bench_finish(struct rawpmc_bench *bench);

const struct rawpmc_bench_info *rawpmc_bench_info(const struct rawpmc_bench *bench);
/* It lasts until the next call. */
const struct rawpmc_bench_place *rawpmc_bench_locate(struct rawpmc_bench *bench, uintptr_t address);

/* Closing NULL does nothing. */
void rawpmc_bench_close(struct rawpmc_bench *bench);

/* The number of events and metrics, and each one's name; NULL past the last. */
unsigned int rawpmc_bench_count(const struct rawpmc_bench *bench);
const char *rawpmc_bench_name(const struct rawpmc_bench *bench, unsigned int index);
/* Its @index and @columns are not those of the benchmark, which can have more than 64 events. */
const struct rawpmc_quantity *rawpmc_bench_quantity(const struct rawpmc_bench *bench,
						    unsigned int index);

/* For one call or execution. With @nr_cycles it is NULL, as it is past the last. */
const struct rawpmc_bench_value *rawpmc_bench_get(const struct rawpmc_bench *bench,
						  unsigned int index);

/* With @nr_cycles: the count in the first @cycle cycles. NULL for one that was not asked for. */
const struct rawpmc_bench_value *rawpmc_bench_get_at(const struct rawpmc_bench *bench,
						     unsigned int index, uint32_t cycle);

/* Lines that the user should see, such as an erratum of one of the events; often empty. */
const char *rawpmc_bench_notes(const struct rawpmc_bench *bench);

#ifdef __cplusplus
}
#endif

#endif /* RAWPMC_PUBLIC_BENCH_H */
