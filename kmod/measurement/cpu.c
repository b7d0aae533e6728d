// SPDX-License-Identifier: GPL-2.0
/* The life of one CPU of a measurement: start, pause, resume and stop. */
#include <linux/slab.h>

#include "measurement/cpu.h"
#include "measurement/writes.h"
#include "measurement_state.h"
#include "snapshot/snapshot.h"
#include "task/self.h"
#include "task/share.h"
#include "task/split.h"
#include "task/task.h"
#include "trigger/trigger.h"

/* On success the CPU takes over the reference to @ring. NULL if there is no memory. */
struct rawpmc_cpu *rawpmc_cpu_create(struct rawpmc_measurement *measurement,
				     const struct rawpmc_pmu *pmu, struct rawpmc_ring *ring)
{
	const struct rawpmc_params *params = &measurement->params;
	int node = cpu_to_node(pmu->info.cpu);
	struct rawpmc_cpu *cpu;

	cpu = kzalloc_node(sizeof(*cpu), GFP_KERNEL_ACCOUNT, node);
	if (!cpu)
		return NULL;

	ring->header->id = measurement->id;
	cpu->ring = ring;
	cpu->id = pmu->info.cpu;
	cpu->measurement = measurement;
	cpu->nr_events = params->nr_events;
	cpu->record.size = sizeof(cpu->record) + params->nr_events * sizeof(u64);
	cpu->counters.pmu = *pmu;
	cpu->counters.events = rawpmc_ring_events(ring);
	cpu->counters.totals = cpu->totals;
	cpu->counters.refused_event = -1;
	rawpmc_backlog_init(cpu);
	return cpu;
}

/* Once the counters are laid out and the probes placed. */
void rawpmc_cpu_prepare(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_measurement *measurement = cpu->measurement;

	rawpmc_snapshot_prepare(cpu);
	rawpmc_self_prepare(cpu);
	if (measurement->counters && !rawpmc_is_shared(measurement))
		rawpmc_enclave_watch(cpu);
	cpu->ring->privilege = measurement->privilege;
	cpu->ring->header->trigger_select = cpu->counters.trigger_select;
	rawpmc_writes_add_counters(&cpu->counters.pmu);
	rawpmc_triggers_prepare(cpu);
}

void rawpmc_cpu_destroy(struct rawpmc_cpu *cpu)
{
	rawpmc_counters_free(&cpu->counters);
	rawpmc_split_destroy(cpu);
	rawpmc_ring_uncharge(cpu->ring, cpu->ring->creator);
	rawpmc_ring_put(cpu->ring);
	kfree(cpu);
}

void rawpmc_cpu_try(struct rawpmc_cpu *cpu)
{
	cpu->owner.refusal = rawpmc_share_try(cpu);
}

static enum rawpmc_refusal program(struct rawpmc_cpu *cpu)
{
	struct rawpmc_counters *counters = &cpu->counters;
	enum rawpmc_refusal refusal;

	if (rawpmc_is_shared(cpu->measurement)) {
		refusal = rawpmc_share_join(cpu);
		return refusal || !cpu->counting ? refusal : rawpmc_share_load(cpu);
	}
	cpu->loaded = true;
	refusal = rawpmc_counters_claim(counters);
	rawpmc_writes_set_owner(cpu);
	if (!refusal)
		refusal = rawpmc_counters_enter(counters, cpu->record.set);
	if (!refusal && cpu->trigger && cpu->trigger->arm(cpu))
		refusal = RAWPMC_REFUSED_MSR_FAULT;
	return refusal;
}

static void begin(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	u64 now;

	rawpmc_snapshot_enter(cpu);
	now = rawpmc_now(cpu);
	rawpmc_update_totals(cpu, now);
	rawpmc_cpu_check(cpu, now);
	rawpmc_sources_arm(cpu, now);
	cpu->running = true;
	rawpmc_cpu_update_scope(cpu);

	cpu->owner.refusal = cpu->lost ? RAWPMC_REFUSED_NOTHING : program(cpu);
	rawpmc_cpu_update_scope(cpu);
	rawpmc_stall_start(cpu, now);
	rawpmc_triggers_start(cpu, now);
	rawpmc_publish(cpu, type);
	if (cpu->owner.refusal)
		rawpmc_cpu_lose(cpu);
	rawpmc_self_publish(cpu);
	rawpmc_snapshot_leave(cpu);
}

/* What CONFIGURE would have checked, had the CPU been online. */
static enum rawpmc_refusal check_assumptions(struct rawpmc_cpu *cpu)
{
	if (!rawpmc_pmu_is_here(&cpu->counters.pmu) || !rawpmc_sources_cover(cpu))
		return RAWPMC_REFUSED_CPU_OFFLINE;
	rawpmc_cpu_try(cpu);
	return cpu->owner.refusal;
}

static bool is_deferred(const struct rawpmc_cpu *cpu)
{
	return cpu->counters.pmu.info.features & RAWPMC_PMU_DEFERRED;
}

static void start_for_thread(struct rawpmc_cpu *cpu)
{
	rawpmc_cpu_start_with_thread(cpu, NULL);
	if (!rawpmc_losses_ended(cpu->ring->losses))
		begin(cpu, RAWPMC_RECORD_START);
}

void rawpmc_cpu_start(struct rawpmc_cpu *cpu)
{
	cpu->owner.refusal =
		cpu->counters.pmu.assumed ? check_assumptions(cpu) : RAWPMC_REFUSED_NOTHING;
	if (cpu->owner.refusal)
		return;
	cpu->counters.pmu.assumed = false;
	if (!is_deferred(cpu) || !(cpu->measurement->params.flags & RAWPMC_CONFIG_SHARED) ||
	    rawpmc_cpu_thread(cpu)) {
		begin(cpu, RAWPMC_RECORD_START);
		return;
	}
	/* The counters are zeroed now, as RDPMC shows them to threads that are not tracked too. */
	if (rawpmc_is_shared(cpu->measurement))
		cpu->owner.refusal = rawpmc_share_join(cpu);
	if (!cpu->owner.refusal)
		rawpmc_cpu_start_with_thread(cpu, start_for_thread);
}

static bool has_yet_to_start(struct rawpmc_cpu *cpu)
{
	return is_deferred(cpu) && !cpu->record.seq && !cpu->owner.missed &&
	       cpu->measurement->start_ns && !rawpmc_losses_ended(cpu->ring->losses);
}

static bool is_paused(struct rawpmc_cpu *cpu)
{
	return cpu->record.seq && !cpu->running && !rawpmc_backlog_holds_stop(cpu) &&
	       !rawpmc_ring_is_complete(cpu->ring);
}

void rawpmc_cpu_resume(struct rawpmc_cpu *cpu)
{
	if (has_yet_to_start(cpu)) {
		rawpmc_cpu_start(cpu);
		cpu->owner.missed = cpu->owner.refusal && !cpu->record.seq;
		return;
	}
	if (!is_paused(cpu))
		return;
	cpu->record.tally.gap++;
	rawpmc_self_resume(cpu);
	begin(cpu, RAWPMC_RECORD_RESUME);
}

static void stop_counting(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	if (rawpmc_stall_needs_trial(cpu)) {
		rawpmc_cpu_try(cpu);
		if (cpu->owner.refusal == RAWPMC_REFUSED_STARVED)
			rawpmc_stall_flag(cpu, cpu->counters.refused_event < 0);
	}

	rawpmc_snapshot_enter(cpu);
	if (cpu->running)
		rawpmc_cpu_finish(cpu, type);
	rawpmc_self_publish(cpu);
	rawpmc_snapshot_leave(cpu);
}

/* Shared counters stay claimed and zeroed, until rawpmc_cpu_stop(). */
void rawpmc_cpu_stop_counting(struct rawpmc_cpu *cpu)
{
	stop_counting(cpu, RAWPMC_RECORD_STOP);
}

static void end(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	stop_counting(cpu, type);
	rawpmc_snapshot_enter(cpu);
	rawpmc_sources_disarm(cpu);
	rawpmc_counters_release(&cpu->counters);
	if (rawpmc_is_shared(cpu->measurement))
		rawpmc_share_leave(cpu);
	rawpmc_snapshot_leave(cpu);
	rawpmc_cpu_start_with_thread(cpu, NULL);
	rawpmc_writes_clear_owner(cpu);
	rawpmc_triggers_stop(cpu);
}

void rawpmc_cpu_pause(struct rawpmc_cpu *cpu)
{
	end(cpu, RAWPMC_RECORD_PAUSE);
}

void rawpmc_cpu_stop(struct rawpmc_cpu *cpu)
{
	end(cpu, RAWPMC_RECORD_STOP);
}

/* In a panic, which may have come in the middle of anything: only restore the registers. */
void rawpmc_cpu_crash(struct rawpmc_cpu *cpu)
{
	rawpmc_trigger_disarm(cpu);
	rawpmc_sources_disarm(cpu);
	rawpmc_counters_release(&cpu->counters);
	if (rawpmc_is_shared(cpu->measurement))
		rawpmc_share_leave(cpu);
}

/* From any CPU, after the stop: close the ring of one that was paused or never started. */
void rawpmc_cpu_abandon(struct rawpmc_cpu *cpu)
{
	if (is_paused(cpu)) {
		cpu->record.tally.gap++;
		cpu->record.time_ns = rawpmc_now(cpu);
		local_irq_disable();
		rawpmc_backlog_end(cpu);
		local_irq_enable();
	} else if (!rawpmc_backlog_holds_stop(cpu)) {
		rawpmc_ring_complete(cpu->ring);
	}
}
