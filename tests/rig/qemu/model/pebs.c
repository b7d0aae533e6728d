// SPDX-License-Identifier: GPL-2.0
/*
 * Intel's processor event-based sampling (SDM volume 3, "Debug Store" and "Adaptive PEBS"). An
 * overflow arms it, and the next event writes a record through the page tables of the moment.
 */
#include "qemu/osdep.h"
#include "cpu.h"

#include "precise.h"

#define GROUP_MEMORY BIT(0)
#define GROUP_REGISTERS BIT(1)
#define GROUP_XMM BIT(2)
#define REGISTER_WORDS 18
#define XMM_WORDS 32
#define FIXED_ADAPTIVE_SHIFT 32
#define LOAD_LATENCY_AUXILIARY 0x8203
#define FIRST_ADAPTIVE_FORMAT 4

struct debug_store {
	uint64_t branch_trace[4];
	uint64_t base, index, end, threshold;
};

struct record {
	uint64_t words[4 + 4 + REGISTER_WORDS + XMM_WORDS];
	unsigned int count;
};

static void put(struct record *record, uint64_t word)
{
	record->words[record->count++] = word;
}

/* A chip would take a page fault here, in whatever it was running. */
static bool transfer(struct rig_cpu *cpu, uint64_t address, void *bytes, size_t size, bool writes)
{
	if (!cpu_memory_rw_debug(cpu->cs, address, bytes, size, writes))
		return true;
	if (!cpu->state.tally[RING_KERNEL][RIG_PEBS_FAULTS]++)
		fprintf(stderr, "rig: WARNING: CPU %d has no page for PEBS at %#" PRIx64 "\n",
			cpu->cs->cpu_index, address);
	return false;
}

static bool has_auxiliary(const struct rig_cpu *cpu)
{
	for_each_bit(n, cpu->core->general) {
		if ((uint16_t)cpu->state.select[n] == LOAD_LATENCY_AUXILIARY &&
		    (cpu->state.select[n] & SELECT_ENABLE))
			return true;
	}
	return false;
}

static uint64_t data_source(const struct rig_cpu *cpu, const struct rig_op *op, unsigned int n)
{
	const struct rig_source *source = &cpu->state.counter[n].source;
	const struct rig_data_sources *codes = cpu->core->data_sources;

	if (!source->has_latency)
		return source->tallies == BIT_ULL(RIG_STORES) && op->source == FROM_L1;
	if (cpu->model->needs_auxiliary && cpu->core == cpu->model->core &&
	    source->tallies == BIT_ULL(RIG_LOADS) && !has_auxiliary(cpu))
		return 0;
	return codes->levels[op->source] | op->missed_tlb << codes->tlb_bit |
	       op->locked << codes->lock_bit;
}

static void put_memory(struct record *record, const struct rig_cpu *cpu, const struct rig_op *op,
		       unsigned int n)
{
	uint64_t latency = cpu->state.counter[n].source.has_latency ? rig_op_latency(op) : 0;

	put(record, op->address);
	put(record, data_source(cpu, op, n));
	/* From Golden Cove and Gracemont on, that of the instruction comes first. */
	put(record, cpu->core->hybrid_id && latency ? latency << 32 | (latency + 1) : latency);
}

static void put_registers(struct record *record, const CPUX86State *env, uint64_t next_pc,
			  bool adaptive)
{
	static const uint8_t fixed_order[] = { R_EAX, R_EBX, R_ECX, R_EDX,
					       R_ESI, R_EDI, R_EBP, R_ESP };

	put(record, env->eflags);
	put(record, next_pc);
	for (unsigned int i = 0; i < CPU_NB_REGS; i++)
		put(record, env->regs[adaptive || i >= sizeof(fixed_order) ? i : fixed_order[i]]);
}

static bool is_adaptive(const struct rig_state *state, unsigned int n)
{
	if (n < RIG_FIXED(0))
		return state->select[n] & SELECT_ADAPTIVE;
	return extract64(state->fixed_control,
			 FIXED_ADAPTIVE_SHIFT + FIXED_CONTROL_BITS * (n - RIG_FIXED(0)), 1);
}

/* The clock cannot be read in mid-block, so the time is that of the last look at it. */
static void make_record(struct record *record, const struct rig_cpu *cpu, const struct rig_op *op,
			unsigned int n, uint64_t next_pc)
{
	const struct rig_state *state = &cpu->state;
	uint64_t groups = is_adaptive(state, n) ? state->extra[EXTRA_PEBS_GROUPS] : 0;
	uint64_t tsc = state->now + cpu->env->tsc_offset;

	if (cpu->model->pebs_format < FIRST_ADAPTIVE_FORMAT) {
		put_registers(record, cpu->env, next_pc, false);
		put(record, BIT_ULL(n));
		put_memory(record, cpu, op, n);
		put(record, op->pc);
		put(record, 0);
		put(record, tsc);
		return;
	}
	*record = (struct record){ { groups, op->pc, BIT_ULL(n), tsc }, 4 };
	if (groups & GROUP_MEMORY) {
		put_memory(record, cpu, op, n);
		put(record, 0);
	}
	if (groups & GROUP_REGISTERS)
		put_registers(record, cpu->env, next_pc, true);
	if (groups & GROUP_XMM)
		record->count += XMM_WORDS;
	record->words[0] |= record->count * sizeof(uint64_t) << 48;
}

static unsigned int reset_slot(const struct rig_cpu *cpu, unsigned int n)
{
	return n >= RIG_FIXED(0) && cpu->model->pebs_format == FIRST_ADAPTIVE_FORMAT ?
		       8 + n - RIG_FIXED(0) :
		       n;
}

/* With a full buffer there is no record, and the counter is not reloaded. */
static void assist(struct rig_cpu *cpu, const struct rig_op *op, unsigned int n, uint64_t next_pc)
{
	struct rig_state *state = &cpu->state;
	uint64_t area = state->extra[EXTRA_DS_AREA], reset, size;
	struct record record = {};
	struct debug_store store;

	state->pebs_armed &= ~BIT_ULL(n);
	make_record(&record, cpu, op, n, next_pc);
	size = record.count * sizeof(uint64_t);
	if (!transfer(cpu, area, &store, sizeof(store), false) ||
	    !transfer(cpu, area + sizeof(store) + reset_slot(cpu, n) * sizeof(reset), &reset,
		      sizeof(reset), false) ||
	    store.index + size > store.end || !transfer(cpu, store.index, record.words, size, true))
		return;
	store.index += size;
	transfer(cpu, area + offsetof(struct debug_store, index), &store.index, sizeof(store.index),
		 true);
	state->counter[n].value = reset & rig_counter_mask(cpu);
	state->global_status &= ~BIT_ULL(n);
	state->tally[op->ring][RIG_PRECISE_SAMPLES]++;
	if (store.index < store.threshold)
		return;
	state->global_status |= STATUS_BUFFER;
	rig_interrupt_in_block(cpu, LINE_COUNTERS);
}

/* Up to version 4 of the PMU, the threshold has an enable bit of its own. */
static bool is_slow_enough(const struct rig_cpu *cpu, const struct rig_op *op, unsigned int n)
{
	const uint64_t *extra = cpu->state.extra;

	return (cpu->model->perfmon_version >= 5 ||
		extract64(extra[EXTRA_PEBS_ENABLE], 32 + n, 1)) &&
	       rig_op_latency(op) > extra[EXTRA_LOAD_LATENCY];
}

static uint64_t events_of(struct rig_cpu *cpu, const struct rig_op *op, unsigned int n,
			  uint64_t cycles)
{
	struct rig_counter *counter = &cpu->state.counter[n];
	const struct rig_source *source = &counter->source;
	uint64_t before = counter->seen[op->ring];

	if (source->tallies == BIT_ULL(RIG_CYCLES) || (source->inverted && !source->tallies))
		return cycles;
	if (source->has_latency && source->tallies == BIT_ULL(RIG_LOADS))
		return rig_op_has(op, RIG_LOADS) && is_slow_enough(cpu, op, n);
	if (source->tallies && source->tallies < BIT_ULL(RETIRED_FIELDS))
		return rig_op_has(op, ctz64(source->tallies));
	counter->seen[op->ring] = rig_source_read(cpu, source, op->ring);
	return counter->seen[op->ring] - before;
}

void rig_pebs_retire(struct rig_cpu *cpu, const struct rig_op *op, uint64_t cycles,
		     uint64_t next_pc)
{
	struct rig_state *state = &cpu->state;

	for_each_bit(n, state->running & state->with_pebs) {
		struct rig_counter *counter = &state->counter[n];
		uint64_t events =
			counter->source.rings & BIT(op->ring) ? events_of(cpu, op, n, cycles) : 0;
		uint64_t left = rig_counter_mask(cpu) - counter->value + 1;
		bool armed = state->pebs_armed & BIT_ULL(n);

		counter->counted += events;
		counter->value = (counter->value + events) & rig_counter_mask(cpu);
		if (events >= left) {
			state->pebs_armed |= BIT_ULL(n);
			state->global_status |= BIT_ULL(n);
		}
		if (events > (armed ? 0 : left))
			assist(cpu, op, n, next_pc);
	}
}
