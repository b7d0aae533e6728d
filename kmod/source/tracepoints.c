// SPDX-License-Identifier: GPL-2.0
/* Events that the kernel counts for us, at tracepoints and kprobes. */
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "source/exits.h"
#include "source/tracepoints.h"

/* A call beyond these is missed, and flagged as a gap. */
#define MAX_SLEEPING_CALLS 256

struct search {
	const char *name;
	struct tracepoint *found;
};

static void __maybe_unused match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* The tracepoints that are needed here are not exported, but can be found by name. */
static int add_hook(struct rawpmc_hook *hook, const char *name, void *function, void *data,
		    int priority)
{
#ifdef CONFIG_TRACEPOINTS
	struct search search = { .name = name };
	int err;

	for_each_kernel_tracepoint(match_tracepoint, &search);
	if (!search.found)
		return -ENOENT;
	err = tracepoint_probe_register_prio(search.found, function, data, priority);
	if (!err)
		*hook = (struct rawpmc_hook){ search.found, function, data };
	return err;
#else
	return -ENOENT;
#endif
}

int rawpmc_hook_add(struct rawpmc_hook *hook, const char *name, void *function, void *data)
{
	return add_hook(hook, name, function, data, TRACEPOINT_DEFAULT_PRIO);
}

int rawpmc_hook_add_last(struct rawpmc_hook *hook, const char *name, void *function, void *data)
{
	return add_hook(hook, name, function, data, TRACEPOINT_DEFAULT_PRIO - 1);
}

void rawpmc_hook_remove(struct rawpmc_hook *hook)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && hook->tracepoint)
		tracepoint_probe_unregister(hook->tracepoint, hook->function, hook->data);
	hook->tracepoint = NULL;
}

static void count_fault(void *data, unsigned long address, struct pt_regs *regs,
			unsigned long error_code)
{
	struct rawpmc_probe *probe = data;

	this_cpu_inc(*probe->calls);
}

static void count_switch(RAWPMC_SWITCH_PROBE_ARGS(void *data, bool preempt,
						  struct task_struct *prev,
						  struct task_struct *next))
{
	struct rawpmc_probe *probe = data;

	this_cpu_inc(*probe->calls);
}

static int count_call(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct rawpmc_probe *probe = container_of(kprobe, struct rawpmc_probe, kretprobe.kp);

	if (probe->calls)
		this_cpu_inc(*probe->calls);
	else
		atomic64_inc(&probe->machine_calls);
	return 0;
}
NOKPROBE_SYMBOL(count_call);

static int count_success(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct kretprobe *kretprobe = get_kretprobe(call);

	if (kretprobe && !IS_ERR_VALUE(regs_return_value(regs)))
		count_call(&kretprobe->kp, regs);
	return 0;
}
NOKPROBE_SYMBOL(count_success);

u64 rawpmc_probe_read_calls(const struct rawpmc_probe *probe, u64 now)
{
	return this_cpu_read(*probe->calls);
}

/* The kernel has no tracepoint for the end of a fault, but counts each kind for each thread. */
static unsigned long own_count(const struct rawpmc_probe *probe, const struct task_struct *task)
{
	if (probe->kind == RAWPMC_EVENT_CPU_MIGRATIONS)
		return 0;
	return probe->kind == RAWPMC_EVENT_MINOR_FAULTS ? READ_ONCE(task->min_flt) :
							  READ_ONCE(task->maj_flt);
}

u64 rawpmc_probe_read_own(const struct rawpmc_probe *probe, u64 now)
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

	sum->at_switch = rawpmc_probe_read_own(probe, 0);
	barrier();
	WRITE_ONCE(sum->task, NULL);
	barrier();
	sum->offset = sum->at_switch - own_count(probe, next);
	if (probe->migrated && test_bit(next->pid, probe->migrated))
		sum->offset += test_and_clear_bit(next->pid, probe->migrated);
	barrier();
	WRITE_ONCE(sum->task, next);
}

static void follow_switch(RAWPMC_SWITCH_PROBE_ARGS(void *data, bool preempt,
						   struct task_struct *prev,
						   struct task_struct *next))
{
	follow(data, next);
}

static void follow_current(void *probe)
{
	follow(probe, current);
}

static void note_migration(void *data, struct task_struct *task, int destination)
{
	struct rawpmc_probe *probe = data;

	if (task_cpu(task) != destination)
		set_bit(task->pid, probe->migrated);
}

static int follow_threads(struct rawpmc_probe *probe)
{
	int err;

	probe->own = alloc_percpu(struct rawpmc_own_sum);
	if (!probe->own)
		return -ENOMEM;
	check_trace_callback_type_sched_switch(follow_switch);
	err = rawpmc_hook_add(&probe->hooks[0], "sched_switch", follow_switch, probe);
	if (!err)
		on_each_cpu(follow_current, probe, true);
	return err;
}

static int follow_migrations(struct rawpmc_probe *probe)
{
	probe->migrated = kvcalloc(BITS_TO_LONGS(PID_MAX_LIMIT), sizeof(long), GFP_KERNEL_ACCOUNT);
	if (!probe->migrated)
		return -ENOMEM;
	check_trace_callback_type_sched_migrate_task(note_migration);
	return follow_threads(probe) ?:
		       rawpmc_hook_add(&probe->hooks[1], "sched_migrate_task", note_migration,
				       probe);
}

static int place_kprobe(struct kretprobe *kretprobe, const struct rawpmc_event *event)
{
	kretprobe->kp.symbol_name = event->symbol;
	if (!(event->flags & RAWPMC_EVENT_SUCCEEDED)) {
		kretprobe->kp.pre_handler = count_call;
		return register_kprobe(&kretprobe->kp);
	}
	kretprobe->handler = count_success;
	kretprobe->maxactive = num_possible_cpus() + MAX_SLEEPING_CALLS;
	return register_kretprobe(kretprobe);
}

static int place(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	int err = 0;

	if (!(event->flags & RAWPMC_EVENT_MACHINE)) {
		probe->readings = alloc_percpu(struct rawpmc_reading);
		probe->calls = alloc_percpu(unsigned long);
		if (!probe->readings || !probe->calls)
			return -ENOMEM;
	}

	switch (event->kind) {
	case RAWPMC_EVENT_PAGE_FAULTS:
		if (event->select & RAWPMC_SELECT_USR)
			err = rawpmc_hook_add(&probe->hooks[0], "page_fault_user", count_fault,
					      probe);
		if (!err && (event->select & RAWPMC_SELECT_OS))
			err = rawpmc_hook_add(&probe->hooks[1], "page_fault_kernel", count_fault,
					      probe);
		break;
	case RAWPMC_EVENT_CONTEXT_SWITCHES:
		check_trace_callback_type_sched_switch(count_switch);
		err = rawpmc_hook_add(&probe->hooks[0], "sched_switch", count_switch, probe);
		break;
	case RAWPMC_EVENT_CPU_MIGRATIONS:
		err = follow_migrations(probe);
		break;
	case RAWPMC_EVENT_MINOR_FAULTS:
	case RAWPMC_EVENT_MAJOR_FAULTS:
		err = follow_threads(probe);
		break;
	case RAWPMC_EVENT_ENCLAVE_EXITS:
	case RAWPMC_EVENT_OWN_ENCLAVE_EXITS:
		err = rawpmc_exits_watch();
		probe->watches_exits = !err;
		break;
	case RAWPMC_EVENT_KFUNC:
		err = place_kprobe(&probe->kretprobe, event);
		probe->placed = !err;
		break;
	}
	/* Unknown, inlined, ambiguous or forbidden: the user's choices are the same. */
	return !err || err == -ENOMEM ? err : -ENOENT;
}

int rawpmc_probes_create(struct rawpmc_probes *probes, const struct rawpmc_event *events,
			 unsigned int nr_events, int *refused_event)
{
	unsigned int i, count = 0;
	int err;

	for (i = 0; i < nr_events; i++)
		count += rawpmc_event_is_software(&events[i]);
	probes->all = kcalloc(count, sizeof(*probes->all), GFP_KERNEL_ACCOUNT);
	if (!probes->all)
		return -ENOMEM;

	for (i = 0; i < nr_events; i++) {
		struct rawpmc_probe *probe;

		if (!rawpmc_event_is_software(&events[i]))
			continue;
		probe = &probes->all[probes->count++];
		probe->event = i;
		probe->kind = events[i].kind;
		if (events[i].flags & RAWPMC_EVENT_MACHINE)
			probes->machine |= BIT_ULL(i);
		err = place(probe, &events[i]);
		if (err) {
			*refused_event = i;
			return err;
		}
	}
	return 0;
}

void rawpmc_probes_zero(struct rawpmc_probes *probes)
{
	unsigned int i;

	for (i = 0; i < probes->count; i++)
		atomic64_set(&probes->all[i].machine_calls, 0);
}

void rawpmc_probes_destroy(struct rawpmc_probes *probes)
{
	unsigned int i;

	for (i = 0; i < probes->count; i++) {
		struct rawpmc_probe *probe = &probes->all[i];

		rawpmc_hook_remove(&probe->hooks[0]);
		rawpmc_hook_remove(&probe->hooks[1]);
		if (probe->placed && probe->kretprobe.handler)
			unregister_kretprobe(&probe->kretprobe);
		else if (probe->placed)
			unregister_kprobe(&probe->kretprobe.kp);
		if (probe->watches_exits)
			rawpmc_exits_unwatch();
	}
	if (probes->count)
		tracepoint_synchronize_unregister();
	for (i = 0; i < probes->count; i++) {
		free_percpu(probes->all[i].calls);
		free_percpu(probes->all[i].own);
		free_percpu(probes->all[i].readings);
		kvfree(probes->all[i].migrated);
	}
	kfree(probes->all);
	memset(probes, 0, sizeof(*probes));
}
