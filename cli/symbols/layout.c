// SPDX-License-Identifier: GPL-2.0
/* The unwind tables tell a frame's layout, except for what lld and Go leave out of them. */
#include <stdlib.h>
#include <string.h>

#include "symbols/binary.h"
#include "symbols/cfi.h"
#include "symbols/layout.h"

/* The C code in a Go program has its rules in .eh_frame, which Go's own code is never in. */
static bool is_go_code(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *rules;
	Dwarf_CFI *table;
	GElf_Shdr section;
	Dwarf_Addr bias;

	if (!binary_section(binary, ".go.buildinfo", &section))
		return false;
	table = dwfl_module_eh_cfi(binary->module, &bias);
	if (!table || dwarf_cfi_addrframe(table, address - bias, &rules))
		return true;
	free(rules);
	return false;
}

static bool code_is(struct binary *binary, uint64_t address, const char *bytes, size_t size)
{
	const uint8_t *code = binary_bytes(binary, address, size);

	return code && !memcmp(code, bytes, size);
}

/*
 * Go's rules always go by the stack pointer, yet every function that takes room on the stack
 * has a frame pointer, except at a few instructions. Around a call of duffzero or duffcopy, the
 * caller also makes that function's frame for it, below the stack pointer.
 */
static void find_go_frame(struct frame_layout *layout, struct binary *binary, uint64_t address)
{
	static const struct {
		const char *code;
		unsigned int size, distance; /* back from the address */
		bool frameless, extra_frame;
	} places[] = {
		{ "\x48\x89\x6c\x24\xf0", 5, 0, .frameless = false }, /* at mov %rbp,-16(%rsp) */
		{ "\x48\x8d\x6c\x24\xf0", 5, 0, .frameless = false }, /* at lea -16(%rsp),%rbp */
		{ "\x48\x8d\x6c\x24\xf0", 5, 5, .extra_frame = true }, /* after that */
		{ "\x48\x8b\x6d\x00", 4, 0, .extra_frame = true }, /* at mov (%rbp),%rbp */
		{ "\x48\x89\x6c\x24", 4, 0, .frameless = true }, /* at mov %rbp,N(%rsp) */
		{ "\x48\x89\xac\x24", 4, 0, .frameless = true },
		{ "\x48\x8d\x6c\x24", 4, 0, .frameless = true }, /* at lea N(%rsp),%rbp */
		{ "\x48\x8d\xac\x24", 4, 0, .frameless = true },
		{ "\x48\x89\xe5", 3, 0, .frameless = true }, /* at mov %rsp,%rbp */
		{ "\x48\x8b\x6c\x24", 4, 5, .frameless = true }, /* after mov N(%rsp),%rbp */
		{ "\x48\x8b\xac\x24", 4, 8, .frameless = true },
	};

	layout->frameless = false;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!code_is(binary, address - places[i].distance, places[i].code, places[i].size))
			continue;
		layout->frameless = places[i].frameless;
		layout->extra_frame = places[i].extra_frame;
		return;
	}
}

/* Functions in assembly may have their calling convention as a suffix. */
static bool is_function(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(symbol, name, length) &&
	       (!symbol[length] || !strcmp(symbol + length, ".abi0"));
}

/* Nor do Go's rules say where a stack ends. Its runtime knows these functions by name too. */
static void amend_for_go(struct frame_layout *layout, struct binary *binary, uint64_t address,
			 const struct architecture *cpu)
{
	const char *symbol = symbol_at(binary, address) ?: "";

	layout->outermost =
		is_function(symbol, "runtime.goexit") || is_function(symbol, "runtime.mstart") ||
		is_function(symbol, "runtime.rt0_go") || is_function(symbol, "runtime.mcall");
	layout->switches_stacks = is_function(symbol, "runtime.systemstack") ||
				  is_function(symbol, "runtime.morestack") ||
				  is_function(symbol, "runtime.asmcgocall");
	/* Go for the i386 has no frame pointers. */
	if (cpu->word == sizeof(uint64_t) &&
	    (layout->return_offset || is_function(symbol, "runtime.duffzero") ||
	     is_function(symbol, "runtime.duffcopy")))
		find_go_frame(layout, binary, address);
}

struct frame_layout find_frame_layout(struct binary *binary, uint64_t address,
				      const struct architecture *cpu)
{
	struct machine machine = { .architecture = cpu, .known = 1U << cpu->sp | 1U << cpu->ip };
	struct frame_layout layout = { .rules = binary_unwind_rules(binary, address) };
	uint64_t frame_address;

	if (!layout.rules) {
		int words = plt_pushed_words(binary, address);

		layout.frameless = words >= 0;
		layout.return_offset = layout.frameless ? words * cpu->word : 0;
		return layout;
	}
	/* Without a frame, the stack pointer is all that it takes to find the return address. */
	machine.registers[cpu->ip] = address;
	if (!cfi_frame_address(&machine, layout.rules, &frame_address))
		return layout;
	layout.frameless = true;
	layout.return_offset = frame_address - cpu->word;
	layout.outermost = cfi_step(&machine, layout.rules) == STEP_OUTERMOST;
	if (is_go_code(binary, address))
		amend_for_go(&layout, binary, address, cpu);
	return layout;
}
