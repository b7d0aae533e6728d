// SPDX-License-Identifier: GPL-2.0
/* The last snapshot: a CPU is told to stop, or passes the stop threshold. Both can be in an NMI. */
#include "measurement_state.h"
#include "trigger/trigger.h"

/* Stop the counters first, so that the record has all they ever counted. */
static void halt_cpu(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	rawpmc_cpu_check(cpu, rawpmc_now(cpu));
	rawpmc_trigger_disarm(cpu);
	if (cpu->loaded && rawpmc_counters_leave(&cpu->counters, cpu->record.set, RAWPMC_NO_SET))
		rawpmc_cpu_lose(cpu);
	rawpmc_update_totals(cpu, rawpmc_now(cpu));
	rawpmc_stall_check_stopped(cpu);
	if (type == RAWPMC_RECORD_STOP) {
		rawpmc_backlog_end(cpu);
	} else {
		rawpmc_backlog_publish(cpu);
		rawpmc_publish(cpu, type);
	}

	cpu->running = false;
	cpu->counting = false;
	cpu->loaded = false;
	cpu->reading = false;
	/* The timer may fire again before it is cancelled. */
	rawpmc_snapshot_forbid_fast(cpu);
	rawpmc_counters_release(&cpu->counters);
}

/* Halt, after a last look for the overflows that the timer would have found missing. */
void rawpmc_cpu_finish(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	if (cpu->trigger) {
		rawpmc_cpu_check(cpu, rawpmc_now(cpu));
		rawpmc_update_totals(cpu, rawpmc_now(cpu));
		if (cpu->loaded)
			cpu->trigger->drain(cpu);
	}
	halt_cpu(cpu, type);
}

/* When sets rotate, one column is the sum of an event from each set that counts it. */
static void threshold_prepare(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_params *params = &cpu->measurement->params;
	const struct rawpmc_event *events = cpu->counters.events;
	const struct rawpmc_event *stop = &events[params->stop_event];
	unsigned int i;

	if (!(params->flags & RAWPMC_CONFIG_STOP_ABOVE))
		return;
	cpu->triggers.threshold.events = BIT_ULL(params->stop_event);
	if (stop->column == RAWPMC_NO_COLUMN || !stop->name[0])
		return;
	for (i = 0; i < cpu->nr_events; i++)
		if (events[i].column == stop->column && !strcmp(events[i].name, stop->name))
			cpu->triggers.threshold.events |= BIT_ULL(i);
}

/* After the record that ends an interval. It may halt the CPU. */
void rawpmc_threshold_check(struct rawpmc_cpu *cpu)
{
	struct rawpmc_measurement *measurement = cpu->measurement;
	u64 events, total = 0;

	if (!cpu->triggers.threshold.events)
		return;
	for (events = cpu->triggers.threshold.events; events; events &= events - 1)
		total += cpu->totals[__ffs64(events)];
	if (total - cpu->triggers.threshold.total > measurement->params.stop_above)
		WRITE_ONCE(measurement->tripped, true);
	cpu->triggers.threshold.total = total;

	if (READ_ONCE(measurement->tripped)) {
		cpu->record.tick++;
		halt_cpu(cpu, RAWPMC_RECORD_STOP);
	}
}

const struct rawpmc_trigger rawpmc_threshold_trigger = {
	.prepare = threshold_prepare,
};
