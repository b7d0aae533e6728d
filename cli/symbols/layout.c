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

static bool code_is(struct binary *binary, uint64_t address, const char *bytes)
{
	const uint8_t *code = binary_bytes(binary, address, strlen(bytes));

	return code && !memcmp(code, bytes, strlen(bytes));
}

/*
 * Go's rules always go by the stack pointer, yet every function that takes room on the stack
 * has a frame pointer. These are the instructions at which it has the room but not the pointer.
 */
static bool is_go_prologue_or_epilogue(struct binary *binary, uint64_t address)
{
	static const struct {
		const char *code;
		unsigned int distance; /* back from the address */
	} places[] = {
		{ "\x48\x89\x6c\x24", 0 }, /* at mov %rbp,N(%rsp) */
		{ "\x48\x89\xac\x24", 0 },
		{ "\x48\x8d\x6c\x24", 0 }, /* at lea N(%rsp),%rbp */
		{ "\x48\x8d\xac\x24", 0 },
		{ "\x48\x89\xe5", 0 }, /* at mov %rsp,%rbp, from Go 1.21 on */
		{ "\x48\x8b\x6c\x24", 5 }, /* after mov N(%rsp),%rbp */
		{ "\x48\x8b\xac\x24", 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (code_is(binary, address - places[i].distance, places[i].code))
			return true;
	return false;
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
	if (cpu->word == sizeof(uint64_t) && layout->return_offset)
		layout->frameless = is_go_prologue_or_epilogue(binary, address);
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
