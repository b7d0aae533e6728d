// SPDX-License-Identifier: GPL-2.0
/* The way from an overflow to its NMI, and the NMIs that the knobs stage. */
#include "qemu/osdep.h"
#include "cpu.h"

#include "rig.h"

static uint64_t next_skid(struct rig_state *state)
{
	return state->knob[RIG_SKID] +
	       ((state->knob[RIG_SKID_RANDOM] + 1) * rig_random(state) >> 32);
}

/* An interrupt already on its way serves for this overflow too. */
void rig_nmi_request(struct rig_cpu *cpu, enum rig_line line, bool skids)
{
	struct rig_state *state = &cpu->state;
	uint64_t step = state->steps + (skids ? next_skid(state) : 0);

	state->lines |= line;
	state->overflow_step = MIN(state->overflow_step, step);
}

void rig_nmi_send_foreign(struct rig_cpu *cpu)
{
	rig_count_as_kernel(cpu, RIG_FOREIGN_NMIS);
	cpu->nmi_raised = true;
}

void rig_nmi_arm_injection(struct rig_cpu *cpu, enum rig_knob trigger)
{
	struct rig_state *state = &cpu->state;

	if (!state->knob[trigger])
		return;
	/* The knob holds one more than the distance; so much the better if RDPMC has yet to retire. */
	state->inject_step = state->steps + state->knob[trigger];
	if (trigger != RIG_INJECT_AFTER_RDPMC)
		state->inject_step--;
	state->knob[trigger] = 0;
}

static void inject(struct rig_cpu *cpu)
{
	if (!cpu->state.knob[RIG_INJECT_OVERFLOW])
		rig_nmi_send_foreign(cpu);
	else if (!rig_counters_force_overflow(cpu))
		return;
	rig_count_as_kernel(cpu, RIG_INJECTIONS);
}

static uint64_t time_after(const struct rig_state *state, enum rig_knob delay)
{
	return state->knob[delay] ? state->now + state->knob[delay] : NEVER;
}

static void send_overflow(struct rig_cpu *cpu)
{
	struct rig_state *state = &cpu->state;
	unsigned int lines = state->lines;

	state->lines = 0;
	if (rig_use_one(cpu, RIG_DROP_INTERRUPTS)) {
		rig_count_as_kernel(cpu, RIG_DROPPED);
		return;
	}
	if (!((lines & LINE_COUNTERS) && rig_lvtpc_pass(cpu)) &&
	    !((lines & LINE_IBS) && rig_ibs_pass(cpu)))
		return;
	if (rig_use_one(cpu, RIG_DROP_NMIS)) {
		rig_count_as_kernel(cpu, RIG_DROPPED);
		return;
	}
	rig_count_as_kernel(cpu, RIG_OVERFLOW_NMIS);
	state->delayed_time = MIN(state->delayed_time, state->now + state->knob[RIG_NMI_DELAY]);
}

static bool take_if_due(uint64_t *deadline, uint64_t present)
{
	if (*deadline > present)
		return false;
	*deadline = NEVER;
	return true;
}

/* Each stage may make the next one due at once. */
void rig_nmi_fire_due(struct rig_cpu *cpu)
{
	struct rig_state *state = &cpu->state;

	if (take_if_due(&state->inject_step, state->steps))
		inject(cpu);
	if (take_if_due(&state->overflow_step, state->steps))
		send_overflow(cpu);
	if (take_if_due(&state->echo_time, state->now))
		cpu->nmi_raised = true;
	if (take_if_due(&state->delayed_time, state->now)) {
		cpu->nmi_raised = true;
		state->echo_time = MIN(state->echo_time, time_after(state, RIG_NMI_ECHO));
	}
	if (take_if_due(&state->storm_time, state->now))
		rig_nmi_send_foreign(cpu);
	if (state->storm_time == NEVER)
		state->storm_time = time_after(state, RIG_NMI_STORM);
}

uint64_t rig_nmi_next_time(const struct rig_cpu *cpu)
{
	const struct rig_state *state = &cpu->state;
	uint64_t time = rig_counters_horizon(cpu).time;

	time = MIN(time, state->delayed_time);
	time = MIN(time, state->echo_time);
	return MIN(time, state->storm_time);
}
