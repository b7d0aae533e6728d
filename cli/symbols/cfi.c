// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <string.h>

#include "symbols/cfi.h"

#define MAX_OPERANDS 8

struct evaluation {
	const struct machine *machine;
	uint64_t frame_address;
	unsigned int depth;
	uint64_t operands[MAX_OPERANDS];
	bool is_value; /* and not the address of one */
	bool failed;
};

bool machine_read(const struct machine *machine, uint64_t address, uint64_t *value)
{
	unsigned int word = machine->architecture->word;

	if (machine->size < word || address - machine->base > machine->size - word)
		return false;
	*value = 0;
	memcpy(value, machine->memory + (address - machine->base), word);
	return true;
}

enum step machine_return(struct machine *machine, uint64_t offset)
{
	const struct architecture *cpu = machine->architecture;
	uint64_t *registers = machine->registers;

	if (!machine_read(machine, registers[cpu->sp] + offset, &registers[cpu->ip]))
		return STEP_FAILED;
	registers[cpu->sp] += offset + cpu->word;
	return STEP_CALLER;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
	evaluation->failed |= evaluation->depth == MAX_OPERANDS;
	if (!evaluation->failed)
		evaluation->operands[evaluation->depth++] = value;
}

static uint64_t pop(struct evaluation *evaluation)
{
	evaluation->failed |= !evaluation->depth;
	return evaluation->failed ? 0 : evaluation->operands[--evaluation->depth];
}

static void push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
	evaluation->failed |= number >= NR_REGISTERS || !(evaluation->machine->known >> number & 1);
	if (!evaluation->failed)
		push(evaluation, evaluation->machine->registers[number] + offset);
}

static void apply_binary(struct evaluation *evaluation, unsigned int atom)
{
	uint64_t right = pop(evaluation), left = pop(evaluation);

	if (atom == DW_OP_plus)
		push(evaluation, left + right);
	else if (atom == DW_OP_minus)
		push(evaluation, left - right);
	else if (atom == DW_OP_mul)
		push(evaluation, left * right);
	else if (atom == DW_OP_and)
		push(evaluation, left & right);
	else if (atom == DW_OP_shl)
		push(evaluation, left << (right & 63));
	else if (atom == DW_OP_ge)
		push(evaluation, (int64_t)left >= (int64_t)right);
	else
		evaluation->failed = true;
}

/* What compilers, the PLT and the signal trampoline use. */
static void apply(struct evaluation *evaluation, const Dwarf_Op *op)
{
	uint64_t value = 0;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(evaluation, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(evaluation, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(evaluation, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(evaluation, op->number, op->number2);
		break;
	case DW_OP_regx:
		push_register(evaluation, op->number, 0);
		evaluation->is_value = true;
		break;
	case DW_OP_stack_value:
		evaluation->is_value = true;
		break;
	case DW_OP_call_frame_cfa:
		push(evaluation, evaluation->frame_address);
		break;
	case DW_OP_plus_uconst:
		push(evaluation, pop(evaluation) + op->number);
		break;
	case DW_OP_deref:
		value = pop(evaluation);
		evaluation->failed |= !machine_read(evaluation->machine, value, &value);
		push(evaluation, value);
		break;
	default:
		apply_binary(evaluation, op->atom);
	}
}

static bool evaluate(struct evaluation *evaluation, const Dwarf_Op *ops, size_t count,
		     uint64_t *result)
{
	for (size_t i = 0; i < count; i++)
		apply(evaluation, &ops[i]);
	*result = pop(evaluation);
	return !evaluation->failed;
}

bool cfi_frame_address(const struct machine *machine, Dwarf_Frame *rules, uint64_t *address)
{
	Dwarf_Op *ops;
	size_t count;

	return !dwarf_frame_cfa(rules, &ops, &count) &&
	       evaluate(&(struct evaluation){ .machine = machine }, ops, count, address);
}

/* Returns 1 if it set @value, 0 if the register was not saved, and -1 if it cannot be had. */
static int restore(const struct machine *machine, Dwarf_Frame *rules, uint64_t frame_address,
		   unsigned int number, uint64_t *value)
{
	struct evaluation evaluation;
	Dwarf_Op room[3], *ops;
	uint64_t result;
	size_t count;

	if (dwarf_frame_register(rules, (int)number, room, &ops, &count))
		return -1;
	if (!count)
		return 0;
	evaluation = (struct evaluation){ .machine = machine, .frame_address = frame_address };
	if (!evaluate(&evaluation, ops, count, &result) ||
	    (!evaluation.is_value && !machine_read(machine, result, &result)))
		return -1;
	*value = result;
	return 1;
}

static enum step follow_frame_pointer(struct machine *machine)
{
	const struct architecture *cpu = machine->architecture;
	uint64_t *registers = machine->registers, frame = registers[cpu->bp];

	if (!frame)
		return STEP_OUTERMOST;
	if (frame < registers[cpu->sp] || !machine_read(machine, frame, &registers[cpu->bp]) ||
	    !machine_read(machine, frame + cpu->word, &registers[cpu->ip]))
		return STEP_FAILED;
	registers[cpu->sp] = frame + 2ULL * cpu->word;
	return STEP_CALLER;
}

enum step cfi_step(struct machine *machine, Dwarf_Frame *rules)
{
	const struct architecture *cpu = machine->architecture;
	struct machine callee = *machine;
	uint64_t frame_address;
	bool signal = false;
	int found;

	if (!rules)
		return follow_frame_pointer(machine);
	if (!cfi_frame_address(&callee, rules, &frame_address))
		return STEP_FAILED;
	found = restore(&callee, rules, frame_address, cpu->ip, &machine->registers[cpu->ip]);
	if (found <= 0)
		return found ? STEP_FAILED : STEP_OUTERMOST;

	/* One that is said to lie below the stack pointer has been popped, and so is right. */
	machine->registers[cpu->sp] = frame_address;
	for (unsigned int number = 0; number < cpu->ip; number++)
		restore(&callee, rules, frame_address, number, &machine->registers[number]);
	dwarf_frame_info(rules, NULL, NULL, &signal);
	if (signal)
		return STEP_SIGNAL;
	return machine->registers[cpu->sp] >= callee.registers[cpu->sp] ? STEP_CALLER : STEP_FAILED;
}
