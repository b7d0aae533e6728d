// SPDX-License-Identifier: GPL-2.0
/* The calls of rig-abi.h. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "qemu/bswap.h"
#include "qemu/timer.h"

#include "rig.h"

static bool read_name(const struct rig_cpu *cpu, unsigned int offset, uint64_t *value)
{
	if (offset + sizeof(*value) > RIG_NAME_SIZE)
		return false;
	*value = ldq_le_p(cpu->model->name + offset);
	return true;
}

static bool add_tally(const struct rig_cpu *cpu, uint32_t selector, uint64_t *sum)
{
	unsigned int item = RIG_SELECTOR_ITEM(selector), rings = RIG_SELECTOR_RINGS(selector);

	if (item >= RIG_COUNTED && item < RIG_COUNTED + RIG_COUNTERS) {
		*sum += cpu->state.counter[item - RIG_COUNTED].counted;
		return true;
	}
	if (item >= RIG_TALLIES || !rings || rings > RIG_BOTH)
		return false;
	for_each_bit(ring, rings)
		*sum += rig_tally_read(cpu, item, ring);
	return true;
}

/* The limits keep the arithmetic on deadlines from overflowing. */
static uint64_t largest_setting(enum rig_knob knob)
{
	switch (knob) {
	case RIG_DEAD_COUNTERS:
	case RIG_STARVED_COUNTERS:
		return UINT64_MAX;
	case RIG_TICK_RATE:
	case RIG_POWER:
	case RIG_DEVICE_RATE:
		return BIT(24);
	case RIG_ACCESS_DELAY:
		return NANOSECONDS_PER_SECOND;
	default:
		return UINT32_MAX;
	}
}

static bool change_setting(struct rig_state *state, enum rig_knob knob, uint64_t value)
{
	if (knob >= RIG_SETTINGS || value > largest_setting(knob))
		return false;

	state->knob[knob] = value;
	if (knob == RIG_SKID_RANDOM)
		state->skid_random = value;
	if (knob == RIG_NMI_STORM)
		state->storm_time = NEVER;
	if (knob == RIG_INJECT_AFTER_RDPMC || knob == RIG_INJECT_AFTER_INTERRUPT)
		state->inject_step = NEVER;
	return true;
}

static bool turn_knob(struct rig_cpu *cpu, enum rig_knob knob, uint64_t value)
{
	switch (knob) {
	case RIG_SEND_NMI:
		rig_nmi_send_foreign(cpu);
		break;
	case RIG_SEND_SMI:
		rig_count_as_kernel(cpu, RIG_SMIS);
		cpu->state.tally[RING_KERNEL][RIG_INSTRUCTIONS] += value;
		rig_counters_sync(cpu);
		break;
	case RIG_WIPE:
		rig_counters_wipe(cpu);
		break;
	case RIG_FLUSH_MODELS:
		rig_caches_flush(cpu->caches);
		break;
	case RIG_RESET_KNOBS:
		for (int setting = 0; setting < RIG_SETTINGS; setting++)
			change_setting(&cpu->state, setting, 0);
		break;
	default:
		if (!change_setting(&cpu->state, knob, value))
			return false;
	}
	rig_counters_configure(cpu);
	return true;
}

static bool belongs_to_package(enum rig_call call, unsigned int item)
{
	if (call == RIG_CALL_SET)
		return item == RIG_POWER || item == RIG_DEVICE_RATE;
	return (item >= RIG_ENERGY_PACKAGE && item <= RIG_ENERGY_PLATFORM) ||
	       item == RIG_DEVICE_READS;
}

static bool call_each_cpu(struct rig_cpu *caller, enum rig_call call, uint32_t selector,
			  uint64_t *value)
{
	unsigned int target = RIG_SELECTOR_CPU(selector);
	uint64_t argument = *value;
	bool ok = false;
	CPUState *cs;

	if (target == RIG_THIS_CPU)
		target = caller->cs->cpu_index;

	*value = 0;
	CPU_FOREACH(cs)
	{
		struct rig_cpu *cpu = rig_cpu_of(cs);

		if (target != RIG_ALL_CPUS && target != cs->cpu_index)
			continue;
		if (belongs_to_package(call, RIG_SELECTOR_ITEM(selector))) {
			if (target == RIG_ALL_CPUS && cpu != cpu->package)
				continue;
			cpu = cpu->package;
		}
		rig_enter(cpu);
		if (call == RIG_CALL_TALLY)
			ok = add_tally(cpu, selector, value);
		else
			ok = turn_knob(cpu, RIG_SELECTOR_ITEM(selector), argument);
		rig_leave(cpu);
		if (call == RIG_CALL_SET)
			rig_reconsider(cpu);
	}
	return ok;
}

/* The handler is only accounted for: the firmware has set up SMM on the first CPU alone. */
static bool send_smi(struct rig_cpu *caller, uint32_t selector, uint64_t *value)
{
	uint64_t ns = *value;

	if (ns > NANOSECONDS_PER_SECOND || !call_each_cpu(caller, RIG_CALL_SET, selector, value))
		return false;
	rig_spend_time(caller->cs, ns);
	return true;
}

bool rig_control(struct rig_cpu *caller, enum rig_call call, uint32_t selector, uint64_t *value)
{
	unsigned int item = RIG_SELECTOR_ITEM(selector);

	if (call == RIG_CALL_NAME)
		return read_name(caller, item, value);
	if (call == RIG_CALL_TALLY)
		return call_each_cpu(caller, call, selector, value);

	switch (item) {
	case RIG_SEND_SMI:
		return send_smi(caller, selector, value);
	case RIG_WATCH_START:
		rig_watch_set_start(*value);
		return true;
	case RIG_WATCH_SIZE:
		rig_watch_set_size(caller, *value);
		return true;
	default:
		return call_each_cpu(caller, call, selector, value);
	}
}
