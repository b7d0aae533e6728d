// SPDX-License-Identifier: GPL-2.0
/*
 * The ways in which a CPU stops counting: it is told to, it passes the stop
 * threshold, or someone else takes its registers. Any of them can happen in an NMI.
 */
#include "measurement.h"
#include "pmu/pmi.h"
#include "snapshot/snapshot.h"

/*
 * Someone else has written a control register. Fighting back would ruin their
 * counts too, so give up the hardware and go on publishing flagged records.
 */
void rawpmc_cpu_lose(struct rawpmc_cpu *cpu)
{
	cpu->lost = true;
	cpu->loaded = false;
	cpu->reading = false;
	cpu->has_sources = true;
	cpu->enclave_status = 0;
	rawpmc_flag_foreign(cpu, cpu->checked_ns);
	rawpmc_trigger_disarm(cpu);
	rawpmc_counters_release(&cpu->counters);
}

void rawpmc_cpu_check(struct rawpmc_cpu *cpu, u64 now)
{
	if (cpu->loaded && !rawpmc_counters_intact(&cpu->counters))
		rawpmc_cpu_lose(cpu);
	cpu->checked_ns = now;
	/* In case an unknown driver runs enclaves that enclave.c cannot see. */
	cpu->without_enclave.task = NULL;
}

/* Stop the counters first, so that the record has all they ever counted. */
void rawpmc_cpu_halt(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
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
	rawpmc_counters_release(&cpu->counters);
}

/* When sets rotate, one column is the sum of an event from each set that counts it. */
void rawpmc_cpu_init_threshold(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_params *params = &cpu->measurement->params;
	const struct rawpmc_event *events = cpu->counters.events;
	const struct rawpmc_event *stop = &events[params->stop_event];
	unsigned int i;

	if (!(params->flags & RAWPMC_CONFIG_STOP_ABOVE))
		return;
	cpu->stop_events = BIT_ULL(params->stop_event);
	if (stop->column == RAWPMC_NO_COLUMN || !stop->name[0])
		return;
	for (i = 0; i < cpu->nr_events; i++)
		if (events[i].column == stop->column && !strcmp(events[i].name, stop->name))
			cpu->stop_events |= BIT_ULL(i);
}

/* After the record that ends an interval. It may halt the CPU. */
void rawpmc_cpu_check_threshold(struct rawpmc_cpu *cpu)
{
	struct rawpmc_measurement *measurement = cpu->measurement;
	u64 events, total = 0;

	if (!cpu->stop_events)
		return;
	for (events = cpu->stop_events; events; events &= events - 1)
		total += cpu->totals[__ffs64(events)];
	if (total - cpu->stop_total > measurement->params.stop_above)
		WRITE_ONCE(measurement->tripped, true);
	cpu->stop_total = total;

	if (READ_ONCE(measurement->tripped)) {
		cpu->record.tick++;
		rawpmc_cpu_halt(cpu, RAWPMC_RECORD_STOP);
	}
}
