// SPDX-License-Identifier: GPL-2.0
/* The traffic to memory, which every kind of uncore counts. A CPU uses only its own socket's. */
#include "qemu/osdep.h"
#include "cpu.h"

#include "uncore.h"

/* Nothing resets the free-running counters but a loss of power, so they are never found at 0. */
#define POWER_ON_LINES 0x12345678

void rig_uncore_create(const struct rig_model *model)
{
	if (model->uncore == UNCORE_NONE || model->uncore >= UNCORE_ZEN)
		return;
	rig_pci_create(model);
	rig_imc_create(model);
}

struct rig_cpu *rig_socket(unsigned int number)
{
	CPUState *cs;

	CPU_FOREACH(cs)
	{
		if (X86_CPU(cs)->socket_id == number)
			return rig_cpu_of(cs);
	}
	return NULL;
}

void rig_memory_watch(void)
{
	CPUState *cs;

	CPU_FOREACH(cs)
	{
		struct rig_cpu *cpu = rig_cpu_of(cs);

		if (cpu->state.knob[RIG_FORCE_MODELS])
			continue;
		rig_enter(cpu);
		cpu->state.knob[RIG_FORCE_MODELS] = 1;
		rig_counters_configure(cpu);
		rig_leave(cpu);
		rig_reconsider(cpu);
	}
}

static uint64_t all_lines(const struct rig_cpu *socket, enum rig_direction direction,
			  unsigned int slot)
{
	uint64_t device = socket->state.tally[RING_KERNEL][RIG_DEVICE_READS];
	uint64_t lines = direction == READS ? (device + slot) / INTERLEAVE : 0;
	CPUState *cs;

	CPU_FOREACH(cs)
	{
		if (rig_cpu_of(cs)->package == socket)
			lines += rig_cpu_of(cs)->state.traffic[direction][slot];
	}
	return lines;
}

/* Lines are spread over the channels by their address. */
uint64_t rig_memory_lines(struct rig_cpu *socket, enum rig_direction direction,
			  unsigned int channel, unsigned int channels)
{
	uint64_t lines = 0;

	rig_enter(socket);
	rig_leave(socket);
	for (unsigned int slot = channel; slot < INTERLEAVE; slot += channels)
		lines += all_lines(socket, direction, slot) + POWER_ON_LINES -
			 socket->state.uncore.at_power_on[direction][slot];
	return lines;
}

void rig_box_counter_sync(struct rig_box_counter *counter, uint64_t reading, bool stopped)
{
	if (!stopped)
		counter->value += reading - counter->seen;
	counter->seen = reading;
}

void rig_uncore_reset(struct rig_cpu *cpu)
{
	struct rig_uncore *uncore = &cpu->state.uncore;

	memset(uncore, 0, sizeof(*uncore));
	for (unsigned int slot = 0; slot < INTERLEAVE; slot++) {
		uncore->at_power_on[READS][slot] = all_lines(cpu, READS, slot);
		uncore->at_power_on[WRITES][slot] = all_lines(cpu, WRITES, slot);
	}
}
