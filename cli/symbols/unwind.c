// SPDX-License-Identifier: GPL-2.0
/* From a sample to its stack of locations, with a label wherever a part of it is missing. */
#include <string.h>

#include "symbols/binary.h"
#include "symbols/callchain.h"
#include "symbols/cfi.h"
#include "symbols/enclave.h"
#include "symbols/symbols.h"

static const struct architecture x86_64 = { .word = 8, .sp = 7, .bp = 6, .ip = 16 };
static const struct architecture x86_32 = { .word = 4, .sp = 4, .bp = 5, .ip = 8 };

struct walk {
	struct symbols *symbols;
	const struct architecture *architecture;
	uint32_t pid;
	size_t depth;
	struct location **stack;
	uint64_t *addresses; /* or NULL */
};

/* The last place is kept for the label that says so. */
static bool push(struct walk *walk, struct location *location, uint64_t address)
{
	if (!location || walk->depth >= MAX_LOCATIONS - 1)
		return false;
	if (walk->addresses)
		walk->addresses[walk->depth] = address;
	walk->stack[walk->depth++] = location;
	return true;
}

static bool push_user(struct walk *walk, uint64_t address)
{
	return push(walk, locate(walk->symbols, walk->pid, address), address);
}

static bool push_caller(struct walk *walk, uint64_t address)
{
	return push(walk, locate_caller(walk->symbols, walk->pid, address), address);
}

static void push_kernel(struct walk *walk, uint64_t address)
{
	push(walk, locate_kernel(walk->symbols, address), address);
}

static void push_label(struct walk *walk, const char *name, const char *file)
{
	push(walk, locate_label(walk->symbols, name, file), 0);
}

static void mark_truncated(struct walk *walk)
{
	struct location *label = locate_label(walk->symbols, TRUNCATED_LABEL, "");

	if (walk->stack[walk->depth - 1] != label)
		walk->stack[walk->depth++] = label;
}

/* Of the outermost location so far. */
static inline const struct frame_layout *latest(const struct walk *walk)
{
	struct location *location = walk->stack[walk->depth - 1];

	if (location->has_layout)
		return &location->layout;
	if (location->kind == LOCATION_FILE)
		location->layout =
			find_frame_layout(location->binary, location->address, walk->architecture);
	location->has_layout = true;
	return &location->layout;
}

/*
 * The chain skips the caller of a function without a frame, such as a small leaf or any function
 * in its prologue. For the sampled one, the top of the stack usually has that caller.
 */
static bool follow_chain(struct walk *walk, const struct rawpmc_callchain *chain)
{
	struct machine top = { walk->architecture, .memory = chain->top,
			       .size = sizeof(chain->top) };
	unsigned int first = latest(walk)->extra_frame ? 2 : 1;
	struct location *unknown = locate_label(walk->symbols, UNKNOWN_CALLER_LABEL, "");
	const struct frame_layout *layout;
	uint64_t address;

	if (latest(walk)->frameless && !latest(walk)->outermost &&
	    machine_read(&top, latest(walk)->return_offset, &address))
		push_caller(walk, address - 1);
	layout = latest(walk);
	for (unsigned int i = first; i < chain->nr_user && !layout->outermost; i++) {
		struct location *caller =
			locate_caller(walk->symbols, walk->pid, user_address(chain, i));

		if (!caller || walk->depth >= MAX_LOCATIONS - 2)
			return false;
		/* Without a branch, as nothing predicts which functions have a frame. */
		walk->stack[walk->depth] = unknown;
		walk->depth += layout->frameless;
		push(walk, caller, user_address(chain, i));
		layout = latest(walk);
	}
	/* In a function without a frame, a frame pointer of 0 may be chance. */
	return latest(walk)->outermost ||
	       (!(chain->flags & RAWPMC_CALLCHAIN_USER_TRUNCATED) && !latest(walk)->frameless);
}

static enum step step_out(struct machine *machine, const struct frame_layout *layout)
{
	if (layout->outermost)
		return STEP_OUTERMOST;
	if (layout->switches_stacks)
		return STEP_FAILED;
	if (layout->frameless && !layout->rules)
		return machine_return(machine, layout->return_offset);
	return cfi_step(machine, layout->rules);
}

/* Python calls its interpreter through a copy of a stub that has one word on the stack. */
static bool is_python_trampoline(const struct walk *walk)
{
	const struct location *callee = walk->depth > 1 ? walk->stack[walk->depth - 2] : NULL;

	return walk->stack[walk->depth - 1]->kind == LOCATION_MEMORY && callee &&
	       callee->kind == LOCATION_FILE &&
	       g_str_has_prefix(symbol_at(callee->binary, callee->address) ?: "",
				"_PyEval_EvalFrameDefault");
}

static bool unwind_copy(struct walk *walk, const struct rawpmc_part *part)
{
	const struct rawpmc_user_stack *copy = rawpmc_part_data(part);
	const struct architecture *cpu = walk->architecture;
	struct machine machine = { .architecture = cpu, .known = (2U << cpu->ip) - 1 };

	if (part->size < sizeof(*copy))
		return false;
	memcpy(machine.registers, copy->registers, sizeof(machine.registers));
	machine.base = machine.registers[cpu->sp];
	machine.memory = (const uint8_t *)(copy + 1);
	machine.size = part->size - sizeof(*copy);
	for (;;) {
		enum step step = is_python_trampoline(walk) ? machine_return(&machine, cpu->word) :
							      step_out(&machine, latest(walk));
		uint64_t address = machine.registers[cpu->ip] - (step == STEP_CALLER);

		if (step == STEP_OUTERMOST || step == STEP_FAILED)
			return step == STEP_OUTERMOST;
		if (!push_caller(walk, address))
			return false;
	}
}

/* Returns whether it came to the thread's first function. */
static bool walk_user(struct walk *walk, const struct rawpmc_record *record,
		      const struct rawpmc_callchain *chain)
{
	const struct rawpmc_part *copy = rawpmc_record_find_part(record, RAWPMC_PART_USER_STACK);

	if (!chain->nr_user)
		return !(chain->flags & RAWPMC_CALLCHAIN_USER_TRUNCATED);
	walk->architecture = chain->flags & RAWPMC_CALLCHAIN_32BIT ? &x86_32 : &x86_64;
	if (!push_user(walk, user_address(chain, 0)))
		return false;
	return copy ? unwind_copy(walk, copy) : follow_chain(walk, chain);
}

/* Its outermost function was called from the host, whose own chain goes on from there. */
static void walk_enclave(struct walk *walk, const struct rawpmc_callchain *chain)
{
	walk->architecture = &x86_64;
	if (chain->nr_user && push_user(walk, user_address(chain, 0)) && !follow_chain(walk, chain))
		mark_truncated(walk);
}

size_t unwind_sample(struct symbols *symbols, const struct rawpmc_record *record,
		     const struct rawpmc_site *site, struct location **stack, uint64_t *addresses)
{
	const struct rawpmc_callchain *chain = find_callchain(record);
	const struct rawpmc_enclave_site *enclave = find_enclave_site(record);
	struct walk walk = { .symbols = symbols, .pid = site->pid, .stack = stack };
	bool has_user_chain = chain && chain->nr_user;
	size_t host;

	walk.addresses = addresses;
	if (site->flags & RAWPMC_SITE_KERNEL)
		push_kernel(&walk, site->ip);
	else if (!site->ip)
		push_label(&walk, "[hidden]", "[other task]");
	else if (!has_user_chain && enclave && !enclave->chain.nr_user)
		push_label(&walk, ENCLAVE_LABEL, "");
	else if (!has_user_chain)
		push_user(&walk, enclave ? user_address(&enclave->chain, 0) : site->ip);
	if (!chain)
		return walk.depth;

	for (unsigned int i = 1; i < chain->nr_kernel; i++)
		push_kernel(&walk, kernel_address(chain, i));
	if (walk.depth && chain->flags & RAWPMC_CALLCHAIN_KERNEL_TRUNCATED)
		mark_truncated(&walk);
	if (enclave && chain->nr_user)
		walk_enclave(&walk, &enclave->chain);
	host = walk.depth;
	if (!walk_user(&walk, record, chain))
		mark_truncated(&walk);
	/* The chain had to be unwound from where the interrupt came, a little later. */
	if (site->flags & RAWPMC_SITE_EXACT && !host && has_user_chain) {
		*stack = locate(symbols, site->pid, site->ip);
		if (addresses)
			*addresses = site->ip;
	}
	/* The host is about to resume the enclave, in code that differs from loader to loader. */
	if (enclave && chain->nr_user && host < walk.depth)
		stack[host] = locate_label(symbols, ENCLAVE_LABEL, "");
	return walk.depth;
}
