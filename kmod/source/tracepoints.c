// SPDX-License-Identifier: GPL-2.0
/* Faults, context switches and migrations, counted at the kernel's tracepoints. */
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "source/source.h"

/* On one CPU: the sum of what each thread added to a count of its own while it ran there. */
struct rawpmc_own_sum {
	const struct task_struct *task; /* the running one; a key, never followed */
	unsigned long offset; /* from its count to the sum */
	unsigned long at_switch; /* the sum, while no such thread is current */
};

static void count_fault(void *data, unsigned long address, struct pt_regs *regs,
			unsigned long error_code)
{
	struct rawpmc_probe *probe = data;

	this_cpu_inc(*probe->calls);
}

static int start_faults(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	int err = 0;

	if (event->select & RAWPMC_SELECT_USR)
		err = rawpmc_hook_add(&probe->hooks[0], "page_fault_user", count_fault, probe);
	if (!err && (event->select & RAWPMC_SELECT_OS))
		err = rawpmc_hook_add(&probe->hooks[1], "page_fault_kernel", count_fault, probe);
	return err;
}

const struct rawpmc_source_ops rawpmc_page_fault_ops = {
	.start = start_faults,
	.read = rawpmc_probe_read_calls,
};

static void count_switch(struct rawpmc_probe *probe, const struct task_struct *next)
{
	this_cpu_inc(*probe->calls);
}

const struct rawpmc_source_ops rawpmc_context_switch_ops = {
	.read = rawpmc_probe_read_calls,
	.context_switch = count_switch,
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
	const struct rawpmc_own_sum *sum = this_cpu_ptr(probe->own);

	return sum->task == current ? sum->offset + own_count(probe, current) : sum->at_switch;
}

/*
 * A migration shows only once @next is current, so that it counts for that thread and
 * not for the one before. An NMI reads the right sum between any two of these steps.
 */
static void follow(struct rawpmc_probe *probe, const struct task_struct *next)
{
	struct rawpmc_own_sum *sum = this_cpu_ptr(probe->own);

	sum->at_switch = read_own(probe, 0);
	barrier();
	WRITE_ONCE(sum->task, NULL);
	barrier();
	sum->offset = sum->at_switch - own_count(probe, next);
	if (probe->migrated && test_bit(next->pid, probe->migrated))
		sum->offset += test_and_clear_bit(next->pid, probe->migrated);
	barrier();
	WRITE_ONCE(sum->task, next);
}

static void note_migration(void *data, struct task_struct *task, int destination)
{
	struct rawpmc_probe *probe = data;

	if (task_cpu(task) != destination)
		set_bit(task->pid, probe->migrated);
}

static int follow_threads(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	probe->own = alloc_percpu(struct rawpmc_own_sum);
	return probe->own ? 0 : -ENOMEM;
}

const struct rawpmc_source_ops rawpmc_fault_kind_ops = {
	.start = follow_threads,
	.read = read_own,
	.context_switch = follow,
};

static int follow_migrations(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	probe->migrated = kvcalloc(BITS_TO_LONGS(PID_MAX_LIMIT), sizeof(long), GFP_KERNEL_ACCOUNT);
	if (!probe->migrated)
		return -ENOMEM;
	check_trace_callback_type_sched_migrate_task(note_migration);
	return follow_threads(probe, event) ?:
		       rawpmc_hook_add(&probe->hooks[1], "sched_migrate_task", note_migration,
				       probe);
}

const struct rawpmc_source_ops rawpmc_migration_ops = {
	.start = follow_migrations,
	.read = read_own,
	.context_switch = follow,
};
