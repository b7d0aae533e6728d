// SPDX-License-Identifier: MIT
/*
 * A snippet may change any register, so each program keeps the caller's in memory, and
 * addresses that memory without one. The registers that the init code leaves are kept there
 * too, which lets C code read the counters between the init code and the snippet.
 *
 * The same encodings serve for x86-64 and i386: only the former has a REX prefix, and takes
 * a bare displacement as relative to the next instruction.
 */
#include <cpuid.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "bench/harness.h"

#define PAGE 4096UL
#define LINE 64UL
#define GUARD_SIZE MIB
/* More than a program has beside the copies. */
#define FRAME_SIZE (2 * PAGE)
/* The x87, SSE, AVX, AVX-512 and APX registers, which all end before this offset. */
#define XSAVE_COMPONENTS 0x800e7
#define XSAVE_SIZE PAGE
#define LEAD_IN_CYCLES (RAWPMC_MIN_PERIOD + 32)

enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI,
	R14 = 14,
	R15
};

#ifdef __x86_64__
#define IS_64BIT true
#define NR_REGISTERS 16
#define LOOP_COUNTER R15
#define SYSTEM_CALL "\x0f\x05"
static const uint8_t call_registers[] = { AX, DI, SI, DX };
static const uint8_t scratch_registers[] = { SP, R14, DI, SI, BP };
#else
#define IS_64BIT false
#define NR_REGISTERS 8
#define LOOP_COUNTER BP
#define SYSTEM_CALL "\xcd\x80"
static const uint8_t call_registers[] = { AX, BX, CX, DX };
static const uint8_t scratch_registers[] = { SP, SI, DI };
#endif

/* As in scratch_registers. */
enum {
	STACK_AREA,
	MAIN_AREA,
	NR_AREAS = ARRAY_SIZE(scratch_registers)
};

enum {
	LOAD = 0x8b,
	STORE = 0x89,
	GROUP_5 = 0xff,
	POP = 0x8f
};
enum {
	PUSH_OPERATION = 6
};

#define PUSHF "\x9c"
#define POPF "\x9d"
#define LFENCE "\x0f\xae\xe8"
#define RET "\xc3"

struct registers {
	uint8_t vectors[XSAVE_SIZE];
	uintptr_t general[NR_REGISTERS];
	uintptr_t flags;
} __attribute__((aligned(LINE)));

/* What the generated code reads and writes. It lies just before that code. */
struct context {
	struct registers caller;
	struct registers initial; /* for the init code */
	struct registers snippet;
	uintptr_t preset[ARRAY_SIZE(call_registers)];
	uintptr_t loops;
	uintptr_t final_stack;
	uintptr_t final_counter;
} __attribute__((aligned(PAGE)));

struct span {
	uint8_t *start;
	size_t size;
};

struct routine {
	void (*call)(void);
	struct span copies;
	size_t copy_size;
};

struct harness {
	struct snippet snippet;
	struct span mapping;
	struct context *context;
	struct span areas[NR_AREAS];
	struct routine init, finish, programs[NR_PROGRAMS];
	unsigned int lead_in;
	bool presets;
	bool has_xsave;
	bool has_fence;
	uint8_t *next; /* byte to generate */
};

static void emit_bytes(struct harness *harness, const void *bytes, size_t size)
{
	if (size)
		harness->next = mempcpy(harness->next, bytes, size);
}

#define emit(harness, literal) emit_bytes(harness, literal, sizeof(literal) - 1)

static void emit_u32(struct harness *harness, uint32_t value)
{
	emit_bytes(harness, &value, sizeof(value));
}

static void emit_relative(struct harness *harness, const void *target)
{
	emit_u32(harness, (uintptr_t)target - (uintptr_t)harness->next - sizeof(uint32_t));
}

static void emit_operand(struct harness *harness, unsigned int reg, const void *memory)
{
	*harness->next++ = (reg & 7) << 3 | 5;
	if (IS_64BIT)
		emit_relative(harness, memory);
	else
		emit_u32(harness, (uintptr_t)memory);
}

static void emit_access(struct harness *harness, uint8_t opcode, unsigned int reg,
			const uintptr_t *word)
{
	if (IS_64BIT)
		*harness->next++ = reg < 8 ? 0x48 : 0x4c;
	*harness->next++ = opcode;
	emit_operand(harness, reg, word);
}

/* Returns the number of instructions. */
static unsigned int emit_general(struct harness *harness, uint8_t opcode, struct registers *set)
{
	bool keep_stack = harness->snippet.is_call && set != &harness->context->caller;

	for (unsigned int reg = 0; reg < NR_REGISTERS; reg++)
		if (reg != SP || !keep_stack)
			emit_access(harness, opcode, reg, &set->general[reg]);
	return NR_REGISTERS - keep_stack;
}

/* XSAVE and XRSTOR, or FXSAVE and FXRSTOR. It changes AX and DX. */
static void emit_vectors(struct harness *harness, uint8_t opcode, struct registers *set)
{
	emit(harness, "\xb8");
	emit_u32(harness, XSAVE_COMPONENTS);
	emit(harness, "\xba\0\0\0\0\x0f\xae");
	emit_operand(harness, 4 * harness->has_xsave + (opcode == LOAD), set->vectors);
}

static void emit_flags(struct harness *harness, uint8_t opcode, struct registers *set)
{
	if (opcode == LOAD) {
		emit_access(harness, GROUP_5, PUSH_OPERATION, &set->flags);
		emit(harness, POPF);
	} else {
		emit(harness, PUSHF);
		emit_access(harness, POP, 0, &set->flags);
	}
}

/* The Pentium III has no LFENCE. */
static void emit_fence(struct harness *harness)
{
	if (harness->has_fence)
		emit(harness, LFENCE);
}

/* Three words align the stack for a call, at either word size, and leave room for an argument. */
static void emit_entry(struct harness *harness, struct routine *routine)
{
	routine->call = (void (*)(void))harness->next;
	emit(harness, PUSHF PUSHF PUSHF);
	emit_general(harness, STORE, &harness->context->caller);
}

static void emit_return(struct harness *harness)
{
	emit_general(harness, LOAD, &harness->context->caller);
	emit(harness, "\x58\x58" POPF RET);
}

static void emit_copies(struct harness *harness, struct routine *routine, struct code code,
			uint64_t count)
{
	routine->copies = (struct span){ harness->next, code.size * count };
	routine->copy_size = code.size;
	while (count--)
		emit_bytes(harness, code.bytes, code.size);
}

static void generate_init(struct harness *harness)
{
	struct context *context = harness->context;

	emit_entry(harness, &harness->init);
	emit_vectors(harness, STORE, &context->caller);
	emit_vectors(harness, LOAD, &context->initial);
	emit_general(harness, LOAD, &context->initial);
	emit_copies(harness, &harness->init, harness->snippet.init, 1);
	emit_general(harness, STORE, &context->snippet);
	emit_access(harness, LOAD, SP, &context->caller.general[SP]);
	emit_flags(harness, STORE, &context->snippet);
	emit_vectors(harness, STORE, &context->snippet);
	emit_return(harness);
}

static void generate_finish(struct harness *harness)
{
	harness->finish.call = (void (*)(void))harness->next;
	emit_vectors(harness, LOAD, &harness->context->caller);
	emit(harness, RET);
}

/* A chain of BSWAPs lets the shortest period that the module takes pass before the snippet. */
static void emit_preset(struct harness *harness)
{
	for (size_t i = 0; i < ARRAY_SIZE(call_registers); i++)
		emit_access(harness, LOAD, call_registers[i], &harness->context->preset[i]);
	emit(harness, SYSTEM_CALL);
	for (unsigned int i = 0; i < LEAD_IN_CYCLES; i++)
		emit(harness, "\x0f\xc8");
}

static void emit_lead_in(struct harness *harness, struct routine *routine, bool loops)
{
	struct context *context = harness->context;

	emit_entry(harness, routine);
	emit_vectors(harness, LOAD, &context->snippet);
	emit_flags(harness, LOAD, &context->snippet);
	if (harness->presets)
		emit_preset(harness);
	harness->lead_in = LEAD_IN_CYCLES + emit_general(harness, LOAD, &context->snippet) + 2;
	emit_access(harness, LOAD, LOOP_COUNTER,
		    loops ? &context->loops : &context->snippet.general[LOOP_COUNTER]);
	emit_fence(harness);
}

static void generate_program(struct harness *harness, enum harness_program program,
			     struct code code, uint64_t copies, bool loops)
{
	struct routine *routine = &harness->programs[program];
	uint8_t *start = harness->next;

	/* The first attempt shows where to start, for the first copy to begin a cache line. */
	emit_lead_in(harness, routine, loops);
	harness->next = start + -(uintptr_t)harness->next % LINE;
	emit_lead_in(harness, routine, loops);

	emit_copies(harness, routine, code, copies);
	if (loops) {
		/* DEC and JNZ, which leave the carry flag alone. */
		if (IS_64BIT)
			emit(harness, "\x49");
		*harness->next++ = GROUP_5;
		*harness->next++ = 0xc8 | (LOOP_COUNTER & 7);
		emit(harness, "\x0f\x85");
		emit_relative(harness, routine->copies.start);
	}
	emit_fence(harness);
	emit_access(harness, STORE, SP, &harness->context->final_stack);
	emit_access(harness, STORE, LOOP_COUNTER, &harness->context->final_counter);
	emit_return(harness);
}

static void generate(struct harness *harness)
{
	const struct snippet *snippet = &harness->snippet;
	uint64_t copies = snippet->unroll;
	uint64_t both = snippet->cold || snippet->baseline.size ? 0 : copies;

	generate_init(harness);
	generate_finish(harness);
	if (both)
		generate_program(harness, PROGRAM_BASE, snippet->body, both, snippet->loops);
	else
		generate_program(harness, PROGRAM_BASE, snippet->baseline, copies, snippet->loops);
	generate_program(harness, PROGRAM_FULL, snippet->body, both + copies, snippet->loops);
	generate_program(harness, PROGRAM_EMPTY, snippet->body, 0, false);
	generate_program(harness, PROGRAM_ONE_COPY, snippet->body, 1, false);
}

static void probe_cpu(struct harness *harness)
{
	unsigned int eax, ebx, ecx = 0, edx = 0;

	__get_cpuid(1, &eax, &ebx, &ecx, &edx);
	harness->has_xsave = ecx & bit_OSXSAVE;
	harness->has_fence = edx & bit_SSE2;
}

/* Vector registers start at 0, and with the usual control words. */
static void fill_context(struct harness *harness)
{
	static const uint16_t x87_control = 0x37f, sse_control = 0x1f80;
	struct context *context = harness->context;

	memcpy(context->initial.vectors, &x87_control, sizeof(x87_control));
	memcpy(context->initial.vectors + 24, &sse_control, sizeof(sse_control));
	for (size_t i = 0; i < NR_AREAS; i++)
		context->initial.general[scratch_registers[i]] =
			(uintptr_t)harness->areas[i].start + harness->areas[i].size / 2;
	context->loops = harness->snippet.loops;
}

/* The context, the code and the areas, with a guard before and after each area. */
static int map_memory(struct harness *harness, size_t code_size)
{
	size_t size = sizeof(struct context) + code_size + GUARD_SIZE;
	uint8_t *next;

	for (size_t i = 0; i < NR_AREAS; i++) {
		if (!harness->snippet.is_call)
			harness->areas[i].size =
				i == MAIN_AREA ? harness->snippet.memory_size : MIB;
		size += harness->areas[i].size + GUARD_SIZE;
	}
	next = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (next == MAP_FAILED)
		return -1;
	harness->mapping = (struct span){ next, size };
	harness->context = (struct context *)next;
	harness->next = next + sizeof(struct context);
	/* Whether there are huge pages to be had must not change the results. */
	madvise(next, size, MADV_NOHUGEPAGE);

	next = harness->next + code_size;
	for (struct span *area = harness->areas; area < harness->areas + NR_AREAS; area++) {
		area->start = next + GUARD_SIZE;
		next = area->start + area->size;
		if (mprotect(area->start, area->size, PROT_READ | PROT_WRITE))
			return -1;
	}
	return mprotect(harness->context, sizeof(struct context) + code_size,
			PROT_READ | PROT_WRITE);
}

int harness_create(struct harness **result, const struct snippet *snippet, bool presets)
{
	uint64_t unrolled = snippet->unroll * MAX(snippet->body.size, snippet->baseline.size);
	size_t code_size = roundup(snippet->init.size + snippet->body.size + 3 * unrolled, PAGE) +
			   (NR_PROGRAMS + 1) * FRAME_SIZE;
	struct harness *harness;

	*result = NULL;
	if (unrolled > RAWPMC_BENCH_MAX_UNROLLED_SIZE)
		return bad_input(
			"%llu copies of %zu bytes are over the limit of %lu MiB; unroll less, and loop more",
			(unsigned long long)snippet->unroll, snippet->body.size,
			RAWPMC_BENCH_MAX_UNROLLED_SIZE / MIB);
	harness = calloc(1, sizeof(*harness));
	if (!harness)
		return out_of_memory();
	*result = harness;
	harness->snippet = *snippet;
	harness->presets = presets;
	if (map_memory(harness, code_size))
		return failure(-ENOMEM, "no memory for the benchmark's code and data: %s",
			       strerror(errno));
	probe_cpu(harness);
	fill_context(harness);
	generate(harness);
	if (mprotect(harness->context + 1, code_size, PROT_READ | PROT_EXEC))
		return failure(-ENOEXEC, "a security policy forbids running generated code: %s",
			       strerror(errno));
	return 0;
}

void harness_destroy(struct harness *harness)
{
	if (harness && harness->mapping.start)
		munmap(harness->mapping.start, harness->mapping.size);
	free(harness);
}

void harness_touch_memory(struct harness *harness)
{
	for (struct span *area = harness->areas; area < harness->areas + NR_AREAS; area++)
		for (size_t offset = 0; offset < area->size; offset += PAGE)
			area->start[offset] = 0;
}

void harness_init(struct harness *harness)
{
	harness->init.call();
}

void harness_run(struct harness *harness, enum harness_program program)
{
	harness->programs[program].call();
}

void harness_finish(struct harness *harness)
{
	harness->finish.call();
}

void harness_set_preset(struct harness *harness, int fd, uint32_t cycles)
{
	const uintptr_t call[] = { SYS_ioctl, fd, RAWPMC_IOC_PRESET, cycles };

	memcpy(harness->context->preset, call, sizeof(call));
}

unsigned int harness_lead_in(const struct harness *harness)
{
	return harness->lead_in;
}

static bool is_within(struct span span, size_t margin, uintptr_t address)
{
	return address - ((uintptr_t)span.start - margin) < span.size + 2 * margin;
}

bool harness_is_in_stack(const struct harness *harness, uintptr_t address)
{
	return is_within(harness->areas[STACK_AREA], 0, address);
}

bool harness_is_near_memory(const struct harness *harness, uintptr_t address)
{
	for (size_t i = 0; i < NR_AREAS; i++)
		if (is_within(harness->areas[i], GUARD_SIZE, address))
			return true;
	return false;
}

int harness_check(const struct harness *harness, enum harness_program program)
{
	const struct context *context = harness->context;

	if (harness->snippet.is_call)
		return 0;
	if (!harness_is_in_stack(harness, context->final_stack))
		return failure(
			-EFAULT,
			"%s clobbered the stack pointer, and left it at %#lx; it may push and pop, but has to stay in its 1 MiB",
			harness_is_in_stack(harness, context->snippet.general[SP]) ?
				"the snippet" :
				"the init code",
			(unsigned long)context->final_stack);
	if (program == PROGRAM_ONE_COPY && harness->snippet.loops &&
	    context->final_counter != context->snippet.general[LOOP_COUNTER])
		return failure(-EFAULT,
			       "the snippet changes " RAWPMC_BENCH_LOOP_REGISTER
			       ", which counts the turns of the loop; use another register");
	return 0;
}

struct long_text harness_locate(const struct harness *harness, uintptr_t ip)
{
	struct long_text place = {};

	if (is_within(harness->init.copies, 0, ip))
		snprintf(place.text, sizeof(place.text), "the init code, at byte %zu,",
			 (size_t)(ip - (uintptr_t)harness->init.copies.start));
	for (size_t i = 0; i < NR_PROGRAMS; i++) {
		const struct routine *routine = &harness->programs[i];
		size_t offset = ip - (uintptr_t)routine->copies.start;

		if (is_within(routine->copies, 0, ip))
			snprintf(place.text, sizeof(place.text),
				 "the snippet, at byte %zu of copy %zu,",
				 offset % routine->copy_size, offset / routine->copy_size + 1);
	}
	return place;
}

struct code harness_make_call(uint8_t bytes[CALL_SIZE], void (*function)(void *), void *argument)
{
	struct harness writer = { .next = bytes };

	/* MOV to RDI or to the top of the stack, MOV to AX, and CALL AX. */
	if (IS_64BIT)
		emit(&writer, "\x48\xbf");
	else
		emit(&writer, "\xc7\x04\x24");
	emit_bytes(&writer, &argument, sizeof(argument));
	if (IS_64BIT)
		emit(&writer, "\x48");
	emit(&writer, "\xb8");
	emit_bytes(&writer, &function, sizeof(function));
	emit(&writer, "\xff\xd0");
	return (struct code){ bytes, writer.next - bytes };
}
