// SPDX-License-Identifier: GPL-2.0
/* The counters: keeping them up to date, and foreseeing their overflows. */
#include "qemu/osdep.h"
#include "cpu.h"

#include "rig.h"

/* The manuals leave counters undefined after a reset. */
#define POWER_ON_VALUE 0x5a5a5a5a
#define UNKNOWN_RESIDUE 0xffff

#define MERGED_HIGH_MASK 0xffff

/* INST_RETIRED.PREC_DIST, whose period Linux limits for Broadwell's errata BDM11 and BDM55. */
#define PRECISE_INSTRUCTIONS 0x01c0
#define PRECISE_PERIOD_MIN 128
#define PRECISE_PERIOD_STEP 64

/* An overflow of anything but instructions or ticks is looked for no more often than this. */
#define ROUGH_STEPS_MIN 32
/* Enough that a counter of cycles or slots is seldom found far past its overflow. */
#define ROUGH_EVENTS_PER_STEP 64

static bool counts_ticks(const struct rig_counter *counter)
{
	return counter->source.tallies == BIT_ULL(RIG_TICKS);
}

/* The odd counter of a merged pair holds the top 16 bits. Returns whether those overflow. */
static bool carry(struct rig_counter *odd)
{
	odd->value = (odd->value + 1) & MERGED_HIGH_MASK;
	return !odd->value;
}

static uint64_t events_to_overflow(const struct rig_cpu *cpu, const struct rig_counter *counter)
{
	return rig_counter_mask(cpu) - counter->value + 1;
}

static bool period_is_bad(const struct rig_cpu *cpu, unsigned int n)
{
	uint64_t period = cpu->state.counter[n].period;

	return rig_has(cpu, HAS_BROADWELL_ERRATA) && n < MAX_GENERAL &&
	       (uint16_t)cpu->state.select[n] == PRECISE_INSTRUCTIONS &&
	       (period < PRECISE_PERIOD_MIN || period % PRECISE_PERIOD_STEP);
}

static void advance(struct rig_cpu *cpu, unsigned int n, uint64_t events)
{
	struct rig_counter *counter = &cpu->state.counter[n];
	bool wraps = events >= events_to_overflow(cpu, counter);

	counter->counted += events;
	counter->value = (counter->value + events) & rig_counter_mask(cpu);
	if (!wraps || n >= FIRST_METRIC || (counter->source.merged && !carry(counter + 1)))
		return;

	cpu->state.global_status |= BIT_ULL(n);
	if (!counter->source.interrupts)
		return;
	cpu->state.wrapped |= BIT_ULL(n);
	if (period_is_bad(cpu, n))
		rig_count_as_kernel(cpu, RIG_BAD_PERIODS);
	rig_nmi_request(cpu, LINE_COUNTERS, !counts_ticks(counter));
	rig_freeze(cpu);
}

void rig_counter_write(struct rig_cpu *cpu, unsigned int n, uint64_t value)
{
	struct rig_state *state = &cpu->state;
	struct rig_counter *counter = &state->counter[n];

	if ((state->armed & BIT_ULL(n)) && counter->source.interrupts)
		rig_count_as_kernel(cpu, RIG_LIVE_WRITES);
	counter->value = value & rig_counter_mask(cpu);
	counter->period = events_to_overflow(cpu, counter);
	state->wrapped &= ~BIT_ULL(n);
	state->pebs_armed &= ~BIT_ULL(n);
	state->to_reload &= ~BIT_ULL(n);
}

/* Those whose interrupt is enabled, the global control aside. */
uint64_t rig_counters_interrupting(const struct rig_cpu *cpu)
{
	uint64_t counters = 0;

	for_each_bit(n, rig_counters_present(cpu)) {
		if (cpu->state.counter[n].source.interrupts)
			counters |= BIT_ULL(n);
	}
	return counters;
}

/* KVM adds the instruction that it has just emulated, with or without hardware behind a counter. */
void rig_counters_trapped(struct rig_cpu *cpu)
{
	for_each_bit(n, cpu->state.starved) {
		const struct rig_source *source = &cpu->state.counter[n].source;

		if (rig_source_is_instructions(source) &&
		    (source->rings & BIT(rig_ring_of(cpu->env->hflags))))
			advance(cpu, n, 1);
	}
}

/* An enclave that has not opted in hides from all but the two fixed cycle counters. */
static bool hidden_by_enclave(const struct rig_state *state, unsigned int n, enum rig_ring ring)
{
	return state->opted_out && ring == RING_USER && !(UNSUPPRESSED_COUNTERS & BIT_ULL(n));
}

static void sync_counter(struct rig_cpu *cpu, unsigned int n, const uint64_t *cuts)
{
	struct rig_state *state = &cpu->state;
	struct rig_counter *counter = &state->counter[n];
	uint64_t events = 0;

	for_each_bit(ring, counter->source.rings) {
		uint64_t reading = rig_source_read(cpu, &counter->source, ring);

		if (!hidden_by_enclave(state, n, ring))
			events += cuts[ring] ? rig_freeze_events(cpu, &counter->source, ring,
								 cuts[ring]) :
					       reading - counter->seen[ring];
		counter->seen[ring] = reading;
	}
	advance(cpu, n, events);
}

void rig_counters_sync(struct rig_cpu *cpu)
{
	uint64_t cuts[RINGS] = { rig_freeze_cut(cpu, RING_KERNEL), rig_freeze_cut(cpu, RING_USER) };

	/* The bitmap is read once, so a freeze leaves the rest their events up to it. */
	for_each_bit(n, cpu->state.running & ~cpu->state.starved & ~cpu->state.with_pebs)
		sync_counter(cpu, n, cuts);
	rig_freeze_remember(cpu);
}

static uint64_t globally_enabled(const struct rig_cpu *cpu)
{
	const struct rig_state *state = &cpu->state;
	uint64_t enabled = state->global_control;

	if (state->global_status & STATUS_FROZEN)
		return 0;
	enabled &= rig_counters_present(cpu);
	if ((state->global_control & BIT_ULL(FIRST_METRIC)) && (enabled & BIT_ULL(SLOTS_COUNTER)))
		enabled |= MAKE_64BIT_MASK(FIRST_METRIC, METRICS);
	return enabled;
}

/*
 * Nehalem's erratum, made certain: a counter keeps a residue of the event it has counted, and
 * miscounts any other until the four have been run with these selects.
 */
static void track_residue(struct rig_cpu *cpu)
{
	static const uint64_t ritual[] = { 0x4300b5, 0x4300d2, 0x4300b1, 0x4300b1 };
	struct rig_state *state = &cpu->state;
	bool cleansed = !memcmp(state->select, ritual, sizeof(ritual)) &&
			(state->global_control & cpu->core->general) == cpu->core->general;

	for_each_bit(n, cpu->core->general) {
		if (cleansed)
			state->counter[n].residue = 0;
		else if ((state->running & BIT_ULL(n)) && !state->counter[n].residue)
			state->counter[n].residue = state->select[n];
	}
}

/* The metrics fare as the slots counter does. */
static uint64_t with_metrics(uint64_t counters)
{
	counters &= MAKE_64BIT_MASK(0, RIG_COUNTERS);
	if (counters & BIT_ULL(SLOTS_COUNTER))
		counters |= MAKE_64BIT_MASK(FIRST_METRIC, METRICS);
	return counters;
}

static uint64_t starved_counters(const struct rig_state *state)
{
	uint64_t starved = state->knob[RIG_STARVED_COUNTERS];
	uint64_t room = state->knob[RIG_COUNTER_LIMIT] ?: ALL_COUNTERS;

	for_each_bit(n, state->running & ~starved) {
		if (room)
			room--;
		else
			starved |= BIT_ULL(n);
	}
	return state->running & with_metrics(starved);
}

/* Call after changing a register or a knob. The counters must have been synced before that. */
void rig_counters_configure(struct rig_cpu *cpu)
{
	struct rig_state *state = &cpu->state;
	bool models = state->knob[RIG_FORCE_MODELS];
	bool precise = state->extra[EXTRA_IBS_CONTROL] & IBS_ENABLE;
	uint64_t enabled = globally_enabled(cpu);

	state->armed = 0;
	/* Before the adaptive formats, the upper half is not for the fixed counters. */
	state->with_pebs = state->extra[EXTRA_PEBS_ENABLE] &
			   (cpu->model->pebs_format > 3 ? UINT64_MAX : UINT32_MAX);
	for_each_bit(n, rig_counters_present(cpu) | enabled) {
		struct rig_counter *counter = &state->counter[n];

		counter->source = (struct rig_source){};
		if (!rig_source_decode(cpu, n, &counter->source))
			continue;
		/* Whatever the global control says, which an NMI handler keeps changing. */
		models |= rig_source_needs_models(&counter->source);
		precise |= !!(state->with_pebs & BIT_ULL(n));
		state->armed |= enabled & BIT_ULL(n);
		for_each_bit(ring, counter->source.rings)
			counter->seen[ring] = rig_source_read(cpu, &counter->source, ring);
	}
	state->block_flags = precise ? HF_RIG_MODELS | HF_RIG_PRECISE : models ? HF_RIG_MODELS : 0;
	state->running = state->armed & ~with_metrics(state->knob[RIG_DEAD_COUNTERS]);
	state->starved = starved_counters(state);
	rig_freeze_remember(cpu);
	if (rig_has(cpu, HAS_RESET_ERRATUM))
		track_residue(cpu);
}

void rig_counters_wipe(struct rig_cpu *cpu)
{
	struct rig_state *state = &cpu->state;

	memset(state->select, 0, sizeof(state->select));
	memset(state->extra, 0, sizeof(state->extra));
	state->fixed_control = 0;
	state->global_control = cpu->core->general;
	state->global_status = 0;
	state->wrapped = 0;
	state->pebs_armed = 0;
	state->awaits_unmask = false;
	state->overflow_step = NEVER;
	for (int n = 0; n < ALL_COUNTERS; n++) {
		state->counter[n].value = n < FIRST_METRIC ? POWER_ON_VALUE : 0;
		state->counter[n].residue = UNKNOWN_RESIDUE;
	}
	rig_counters_configure(cpu);
}

bool rig_counters_force_overflow(struct rig_cpu *cpu)
{
	for_each_bit(n, cpu->state.running & ~cpu->state.starved) {
		const struct rig_counter *counter = &cpu->state.counter[n];

		if (counter->source.interrupts) {
			advance(cpu, n, events_to_overflow(cpu, counter));
			return true;
		}
	}
	return false;
}

static uint64_t rough_steps(const struct rig_source *source, uint64_t events)
{
	/* The tallies from RIG_CYCLES on can grow by many with one instruction. */
	if (source->tallies >= BIT_ULL(RIG_CYCLES) || source->inverted)
		events /= ROUGH_EVENTS_PER_STEP;
	return MAX(events, ROUGH_STEPS_MIN);
}

/* The steps hold for as long as the CPU stays in its present ring. */
struct rig_horizon rig_counters_horizon(const struct rig_cpu *cpu)
{
	const struct rig_state *state = &cpu->state;
	enum rig_ring ring = rig_ring_of(cpu->env->hflags);
	uint64_t rate = state->knob[RIG_TICK_RATE];
	struct rig_horizon next = { rig_freeze_steps(cpu, ring), NEVER, NEVER };

	for_each_bit(n, state->running & ~state->starved) {
		const struct rig_counter *counter = &state->counter[n];
		const struct rig_source *source = &counter->source;
		uint64_t left = events_to_overflow(cpu, counter);

		if (!source->interrupts)
			continue;
		if (counts_ticks(counter)) {
			if (rate)
				next.time = MIN(next.time, state->now + DIV_ROUND_UP(left, rate));
		} else if ((source->rings & BIT(ring)) && !hidden_by_enclave(state, n, ring)) {
			if (rig_source_is_instructions(source))
				next.exact_steps = MIN(next.exact_steps, left);
			else
				next.rough_steps = MIN(next.rough_steps, rough_steps(source, left));
		}
	}
	return next;
}
