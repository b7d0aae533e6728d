/* SPDX-License-Identifier: MIT */
/* The machine code that is generated round a snippet, and the memory that the snippet gets. */
#ifndef RAWPMC_BENCH_HARNESS_H
#define RAWPMC_BENCH_HARNESS_H

#include "common/common.h"

#define MIB (1UL << 20)

struct code {
	const uint8_t *bytes;
	size_t size;
};

struct snippet {
	struct code init; /* before each run, and not counted */
	struct code body;
	struct code baseline; /* as many copies of this are subtracted; if empty, see @cold */
	uint64_t unroll; /* copies */
	uint64_t loops; /* round the copies; 0 for no loop */
	uint64_t memory_size; /* of the main scratch area */
	bool cold; /* subtract no copies from @unroll, and not @unroll from twice as many */
	bool is_call; /* it runs on the thread's own stack */
};

/* The results are the difference between the first two. */
enum harness_program {
	PROGRAM_BASE,
	PROGRAM_FULL,
	PROGRAM_EMPTY, /* the harness alone */
	PROGRAM_ONE_COPY, /* with no loop */
	NR_PROGRAMS
};

struct harness;

/* With @presets, each program sets the module's trigger just before the snippet. */
int harness_create(struct harness **result, const struct snippet *snippet, bool presets);
void harness_destroy(struct harness *harness);
/* Give the scratch areas pages of their own, near the calling thread's CPU. */
void harness_touch_memory(struct harness *harness);

/* A run is these three calls. Whatever the caller does between them leaves the registers alone. */
void harness_init(struct harness *harness);
void harness_run(struct harness *harness, enum harness_program program);
void harness_finish(struct harness *harness);

/* The arguments of the following runs' RAWPMC_IOC_PRESET. */
void harness_set_preset(struct harness *harness, int fd, uint32_t cycles);
/* The instructions between that call and the snippet. They take over RAWPMC_MIN_PERIOD cycles. */
unsigned int harness_lead_in(const struct harness *harness);

/* Fails if the snippet has broken the harness's rules in the last run, which was of @program. */
int harness_check(const struct harness *harness, enum harness_program program);
/* Where @ip is, such as "the snippet at byte 3 of copy 1"; empty if it is in no user's code. */
struct long_text harness_locate(const struct harness *harness, uintptr_t ip);
/* Whether @address is in a scratch area, or just beside one. */
bool harness_is_near_memory(const struct harness *harness, uintptr_t address);
bool harness_is_in_stack(const struct harness *harness, uintptr_t address);

/* A call of @function with @argument, as a snippet. */
#define CALL_SIZE 24
struct code harness_make_call(uint8_t bytes[CALL_SIZE], void (*function)(void *), void *argument);

#endif /* RAWPMC_BENCH_HARNESS_H */
