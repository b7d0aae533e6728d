// SPDX-License-Identifier: GPL-2.0
/* What a change of task does to one CPU of a measurement. */
#include "measurement_state.h"
#include "snapshot/snapshot.h"
#include "task/regions.h"
#include "task/self.h"
#include "task/share.h"
#include "task/split.h"
#include "task/task.h"

void rawpmc_cpu_update_scope(struct rawpmc_cpu *cpu)
{
	bool task_scope = cpu->measurement->params.flags & RAWPMC_CONFIG_TASK;

	cpu->counting = cpu->running && (task_scope ? !!cpu->task.thread : !cpu->task.excluded);
	cpu->reading = cpu->counting && cpu->loaded;
	rawpmc_stall_note_counting(cpu);
}

/*
 * In task scope, the first thread has come or the last has gone. Counters that are
 * not shared run on for other tasks, whose counts are passed over here.
 */
static noinline void change_scope(struct rawpmc_cpu *cpu)
{
	rawpmc_cpu_update_scope(cpu);
	if (cpu->task.share) {
		if (cpu->counting)
			rawpmc_share_reload(cpu);
		else
			rawpmc_share_unload(cpu);
		return;
	}
	if (cpu->trigger && cpu->loaded && cpu->trigger->gate(cpu))
		rawpmc_cpu_lose(cpu);
	if (cpu->reading)
		rawpmc_counters_skip(&cpu->counters);
}

static __always_inline void switch_threads(struct rawpmc_cpu *cpu, struct rawpmc_thread *next)
{
	struct rawpmc_thread *prev = cpu->task.thread;

	rawpmc_update_at_switch(cpu);
	rawpmc_sum_add(prev ? &prev->sum : NULL, cpu->task.since, cpu->totals, cpu->nr_events);
	cpu->task.thread = next;
	if (unlikely(cpu->task.split) && !cpu->measurement->cgroups)
		rawpmc_split_switch(cpu, next ? next->task : NULL, RAWPMC_NO_CGROUP);
	if (cpu->task.self && next)
		rawpmc_self_arrive(cpu);
	if (!(prev && next) && cpu->running &&
	    (cpu->measurement->params.flags & RAWPMC_CONFIG_TASK))
		change_scope(cpu);
	if (cpu->task.self)
		rawpmc_self_publish_switch(cpu, prev);
}

static noinline void switch_with_readers(struct rawpmc_cpu *cpu, struct rawpmc_thread *next)
{
	struct rawpmc_thread *prev = cpu->task.thread;

	if (prev && prev->regions)
		rawpmc_regions_leave(cpu, prev->regions);
	/* Going by way of no thread zeroes the counters, which RDPMC shows to the next process. */
	if (prev && next && prev->task->mm != next->task->mm && READ_ONCE(rawpmc_nr_grants) &&
	    cpu->task.share)
		switch_threads(cpu, NULL);
	switch_threads(cpu, next);
	if (next && next->regions)
		rawpmc_regions_arrive(cpu, next->regions);
}

/* A tracked thread leaves the CPU, or one arrives, or both. */
void rawpmc_cpu_switch(struct rawpmc_cpu *cpu, struct rawpmc_thread *next)
{
	if (unlikely(cpu->task.start))
		cpu->task.start(cpu);
	rawpmc_snapshot_enter(cpu);
	if (unlikely(cpu->task.has_regions | READ_ONCE(rawpmc_nr_grants)))
		switch_with_readers(cpu, next);
	else
		switch_threads(cpu, next);
	rawpmc_snapshot_leave(cpu);
}

/* The same where every task is followed. @next is NULL for one that is not counted. */
void rawpmc_cpu_switch_task(struct rawpmc_cpu *cpu, struct task_struct *next, u32 cgroup)
{
	bool was_excluded = cpu->task.excluded;

	rawpmc_snapshot_enter(cpu);
	rawpmc_update_at_switch(cpu);
	rawpmc_split_switch(cpu, next, cgroup);
	cpu->task.excluded = !next;
	if (cpu->running && cpu->task.excluded != was_excluded)
		change_scope(cpu);
	rawpmc_snapshot_leave(cpu);
}

/* The thread that counts itself is on this CPU, and has asked for its totals. */
void rawpmc_cpu_update_self(struct rawpmc_cpu *cpu)
{
	rawpmc_snapshot_enter(cpu);
	if (cpu->running) {
		rawpmc_update_totals(cpu, rawpmc_now(cpu));
		rawpmc_cpu_check(cpu, cpu->record.time_ns);
	}
	rawpmc_self_publish(cpu);
	rawpmc_snapshot_leave(cpu);
}
