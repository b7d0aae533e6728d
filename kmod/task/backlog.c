// SPDX-License-Identifier: GPL-2.0
/*
 * When the sums of a thread's regions go to the ring, once the thread has left the CPU.
 *
 * They wait if the thread switches too often, or if the ring's reader has fallen behind.
 * Only the second lets the backlog grow long, and a reader that says how far it has read
 * also comes back to have the backlog drained. So nothing has to publish more than one
 * batch with interrupts off.
 */
#include <linux/sched.h>
#include <linux/smp.h>

#include "measurement_state.h"
#include "snapshot/snapshot.h"
#include "task/threads.h"

/* In regions, each of which is a record. A batch takes a full backlog and the running thread's. */
#define MAX_WAITING 256
#define BATCH (MAX_WAITING + RAWPMC_MAX_REGIONS)

void rawpmc_backlog_init(struct rawpmc_cpu *cpu)
{
	INIT_LIST_HEAD(&cpu->task.backlog.tables);
}

bool rawpmc_backlog_holds_stop(const struct rawpmc_cpu *cpu)
{
	return cpu->task.backlog.holds_stop;
}

static void add(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions, unsigned int nr_pending)
{
	struct rawpmc_backlog *backlog = &cpu->task.backlog;

	arch_spin_lock(&backlog->lock);
	list_add_tail(&regions->backlog_link, &backlog->tables);
	backlog->nr_tables++;
	backlog->nr_regions += nr_pending;
	regions->nr_pending = nr_pending;
	WRITE_ONCE(regions->backlog, backlog);
	arch_spin_unlock(&backlog->lock);
}

static void remove_locked(struct rawpmc_backlog *backlog, struct rawpmc_regions *regions)
{
	list_del(&regions->backlog_link);
	backlog->nr_tables--;
	backlog->nr_regions -= regions->nr_pending;
	/* Pairs with rawpmc_regions_backlog(): now it may be used elsewhere, or freed. */
	smp_store_release(&regions->backlog, NULL);
}

/* The table's thread runs on this CPU, which alone may publish its sums from now on. */
void rawpmc_backlog_remove(struct rawpmc_regions *regions)
{
	struct rawpmc_backlog *backlog = rawpmc_regions_backlog(regions);

	if (likely(!backlog))
		return;
	arch_spin_lock(&backlog->lock);
	if (regions->backlog)
		remove_locked(backlog, regions);
	arch_spin_unlock(&backlog->lock);
}

/* The thread may sleep for long, so its sums go out now unless there is a reason to wait. */
void rawpmc_backlog_leave(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions, bool for_good)
{
	struct rawpmc_backlog *backlog = &cpu->task.backlog;
	unsigned int nr_pending;
	bool now;

	rawpmc_backlog_remove(regions);
	nr_pending = rawpmc_calls_pending(regions);
	if (!nr_pending)
		return;
	rawpmc_update_for(cpu, rawpmc_now(cpu), RAWPMC_UPDATE_SWITCH);
	if (rawpmc_snapshot_is_ahead(cpu, RAWPMC_RING_HALF)) {
		/* Threads that have gone must not keep memory without bound. */
		now = backlog->nr_tables >= RAWPMC_MAX_THREADS;
		WRITE_ONCE(backlog->overdue, true);
	} else {
		now = for_good || backlog->nr_regions + nr_pending > MAX_WAITING ||
		      rawpmc_calls_ratelimit_switch(cpu, regions);
	}
	if (now)
		rawpmc_calls_publish(cpu, regions);
	else
		add(cpu, regions, nr_pending);
}

static void publish_batch(struct rawpmc_cpu *cpu, bool force)
{
	struct rawpmc_backlog *backlog = &cpu->task.backlog;
	struct rawpmc_regions *regions, *next;
	unsigned int count = 0;

	arch_spin_lock(&backlog->lock);
	list_for_each_entry_safe(regions, next, &backlog->tables, backlog_link) {
		if (count >= BATCH || (!force && rawpmc_snapshot_is_ahead(cpu, RAWPMC_RING_HALF)))
			break;
		count += max(rawpmc_calls_publish(cpu, regions), 1U);
		remove_locked(backlog, regions);
	}
	WRITE_ONCE(backlog->overdue, backlog->nr_tables);
	arch_spin_unlock(&backlog->lock);

	if (backlog->holds_stop && !backlog->overdue) {
		backlog->holds_stop = false;
		rawpmc_publish(cpu, RAWPMC_RECORD_STOP);
		rawpmc_ring_complete(cpu->ring);
	}
}

static void add_running(struct rawpmc_cpu *cpu)
{
	struct rawpmc_regions *regions =
		cpu->running && cpu->task.thread ? cpu->task.thread->regions : NULL;

	if (!regions)
		return;
	rawpmc_backlog_remove(regions);
	add(cpu, regions, rawpmc_calls_pending(regions));
}

/* So that no call is missing before the next record. */
void rawpmc_backlog_publish(struct rawpmc_cpu *cpu)
{
	struct rawpmc_regions *running = cpu->task.thread ? cpu->task.thread->regions : NULL;

	publish_batch(cpu, true);
	if (running) {
		rawpmc_backlog_remove(running);
		rawpmc_calls_publish(cpu, running);
	}
}

void rawpmc_backlog_end(struct rawpmc_cpu *cpu)
{
	/* The last record may have to wait until the CPU no longer knows its task. */
	rawpmc_publish_pending(cpu);
	add_running(cpu);
	cpu->task.backlog.holds_stop = true;
	publish_batch(cpu, false);
	rawpmc_losses_end(cpu->ring->losses);
}

struct drain {
	struct rawpmc_cpu *cpu;
	bool force;
};

static void drain_here(void *data)
{
	const struct drain *drain = data;
	struct rawpmc_cpu *cpu = drain->cpu;

	rawpmc_snapshot_enter(cpu);
	if (cpu->running)
		rawpmc_update_totals(cpu, rawpmc_now(cpu));
	publish_batch(cpu, drain->force);
	rawpmc_snapshot_leave(cpu);
}

static void drain_cpu(struct rawpmc_cpu *cpu, bool force, bool owned)
{
	/* Threads can add to it meanwhile, but each batch takes at least one that was there. */
	unsigned int batches = READ_ONCE(cpu->task.backlog.nr_tables) + 1;

	while (batches-- && READ_ONCE(cpu->task.backlog.overdue) &&
	       (force || !rawpmc_snapshot_is_ahead(cpu, RAWPMC_RING_HALF))) {
		if (!owned) {
			/* The CPU has been given up, so any other may write its ring. */
			local_irq_disable();
			publish_batch(cpu, force);
			local_irq_enable();
		} else if (smp_call_function_single(cpu->id, drain_here,
						    &(struct drain){ cpu, force }, true)) {
			return;
		}
		cond_resched();
	}
}

void rawpmc_backlog_drain(struct rawpmc_measurement *measurement, bool force)
{
	unsigned int i;

	for (i = 0; i < measurement->nr_cpus; i++)
		drain_cpu(measurement->cpus[i], force, !list_empty(&measurement->link));
}
