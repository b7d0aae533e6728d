// SPDX-License-Identifier: GPL-2.0
/* Faults, context switches and migrations, counted at the kernel's tracepoints. */
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "common/hook.h"
#include "source/source.h"

struct fault_hooks {
	struct rawpmc_hook user, kernel;
};

static void count_fault(void *data, unsigned long address, struct pt_regs *regs,
			unsigned long error_code)
{
	struct rawpmc_probe *probe = data;

	this_cpu_inc(probe->readings->count);
}

static void stop_faults(struct rawpmc_probe *probe)
{
	struct fault_hooks *hooks = probe->state;

	rawpmc_hook_remove(&hooks->user);
	rawpmc_hook_remove(&hooks->kernel);
}

static int start_faults(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	struct fault_hooks *hooks = probe->state;
	int err = 0;

	if (event->select & RAWPMC_SELECT_USR)
		err = rawpmc_hook_add(&hooks->user, "page_fault_user", count_fault, probe);
	if (!err && (event->select & RAWPMC_SELECT_OS))
		err = rawpmc_hook_add(&hooks->kernel, "page_fault_kernel", count_fault, probe);
	if (err)
		stop_faults(probe);
	return err;
}

const struct rawpmc_source_ops rawpmc_page_fault_ops = {
	.state_size = sizeof(struct fault_hooks),
	.start = start_faults,
	.read = rawpmc_probe_read_count,
	.stop = stop_faults,
};

static void count_switch(struct rawpmc_probe *probe, const struct task_struct *next)
{
	this_cpu_inc(probe->readings->count);
}

const struct rawpmc_source_ops rawpmc_context_switch_ops = {
	.read = rawpmc_probe_read_count,
	.context_switch = count_switch,
};

/* On one CPU: the sum of what each thread added to a count of its own while it ran there. */
struct own_sum {
	const struct task_struct *task; /* the running one; a key, never followed */
	unsigned long offset; /* from its count to the sum */
	unsigned long at_switch; /* the sum, while no such thread is current */
};

struct own_counts {
	struct own_sum __percpu *sums;
	unsigned long *migrated; /* bit n: thread n has not run since it was moved */
	struct rawpmc_hook migrations;
};

/* The kernel has no tracepoint for the end of a fault, but counts each kind for each thread. */
static unsigned long own_count(const struct rawpmc_probe *probe, const struct task_struct *task)
{
	if (probe->kind == RAWPMC_EVENT_CPU_MIGRATIONS)
		return 0;
	return probe->kind == RAWPMC_EVENT_MINOR_FAULTS ? READ_ONCE(task->min_flt) :
							  READ_ONCE(task->maj_flt);
}

static u64 read_own(const struct rawpmc_probe *probe, u64 now)
{
	const struct own_counts *own = probe->state;
	const struct own_sum *sum = this_cpu_ptr(own->sums);

	return sum->task == current ? sum->offset + own_count(probe, current) : sum->at_switch;
}

/*
 * A migration shows only once @next is current, so that it counts for that thread and
 * not for the one before. An NMI reads the right sum between any two of these steps.
 */
static void follow(struct rawpmc_probe *probe, const struct task_struct *next)
{
	struct own_counts *own = probe->state;
	struct own_sum *sum = this_cpu_ptr(own->sums);

	sum->at_switch = read_own(probe, 0);
	barrier();
	WRITE_ONCE(sum->task, NULL);
	barrier();
	sum->offset = sum->at_switch - own_count(probe, next);
	if (own->migrated && test_bit(next->pid, own->migrated))
		sum->offset += test_and_clear_bit(next->pid, own->migrated);
	barrier();
	WRITE_ONCE(sum->task, next);
}

static int start_own(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	struct own_counts *own = probe->state;

	own->sums = alloc_percpu(struct own_sum);
	return own->sums ? 0 : -ENOMEM;
}

static void release_own(struct rawpmc_probe *probe)
{
	struct own_counts *own = probe->state;

	free_percpu(own->sums);
	kvfree(own->migrated);
}

const struct rawpmc_source_ops rawpmc_fault_kind_ops = {
	.state_size = sizeof(struct own_counts),
	.start = start_own,
	.read = read_own,
	.context_switch = follow,
	.release = release_own,
};

static void note_migration(void *data, struct task_struct *task, int destination)
{
	struct own_counts *own = data;

	if (task_cpu(task) != destination)
		set_bit(task->pid, own->migrated);
}

static int start_migrations(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	struct own_counts *own = probe->state;

	own->migrated = kvcalloc(BITS_TO_LONGS(PID_MAX_LIMIT), sizeof(long), GFP_KERNEL_ACCOUNT);
	if (!own->migrated || start_own(probe, event))
		return -ENOMEM;
	check_trace_callback_type_sched_migrate_task(note_migration);
	return rawpmc_hook_add(&own->migrations, "sched_migrate_task", note_migration, own);
}

static void stop_migrations(struct rawpmc_probe *probe)
{
	struct own_counts *own = probe->state;

	rawpmc_hook_remove(&own->migrations);
}

const struct rawpmc_source_ops rawpmc_migration_ops = {
	.state_size = sizeof(struct own_counts),
	.start = start_migrations,
	.read = read_own,
	.context_switch = follow,
	.stop = stop_migrations,
	.release = release_own,
};
