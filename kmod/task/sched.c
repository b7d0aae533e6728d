// SPDX-License-Identifier: GPL-2.0
/*
 * The hooks on context switch, fork, exec and exit. One set serves all measurements,
 * and this file alone decides the order of what happens at each.
 */
#include <linux/rculist.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "common/hook.h"
#include "measurement_state.h"
#include "task/cgroups.h"
#include "task/mappings.h"
#include "task/tracker.h"

/* For the hooks, and for changes to the lists, which are read under RCU. */
static DEFINE_MUTEX(lock);
static struct rawpmc_hook switch_hook, fork_hook, exec_hook, exit_hook;
static unsigned int nr_users;
static HLIST_HEAD(switch_users);
static HLIST_HEAD(process_users);

/*
 * A context switch, in this order:
 *
 * 1. The sources count it, so that it falls to the task that leaves.
 * 2. The tracked thread that leaves gets its counts, and frees any shared counters.
 * 3. The tracked thread that arrives loads them.
 * 4. A measurement that splits a whole CPU's counts turns to the next thread or cgroup.
 */
static noinline void switch_all(struct task_struct *next)
{
	struct rawpmc_measurement *measurement;

	hlist_for_each_entry_rcu(measurement, &switch_users, sched.switches)
		rawpmc_probes_switch(&measurement->probes, next);
	rawpmc_trackers_switch(next);
	hlist_for_each_entry_rcu(measurement, &switch_users, sched.switches)
		if (measurement->cgroups)
			rawpmc_cgroups_switch(measurement->cgroups, next);
}

/* Every context switch of the machine runs this, and most need only steps 2 and 3. */
static notrace void on_switch(RAWPMC_SWITCH_PROBE_ARGS(void *data, bool preempt,
						       struct task_struct *prev,
						       struct task_struct *next))
{
	if (likely(hlist_empty(&switch_users)))
		rawpmc_trackers_switch(next);
	else
		switch_all(next);
}

/* Here and at an exec, the trackers go first: they may drop a thread that a log would show. */
static void on_fork(void *data, struct task_struct *child, rawpmc_clone_flags_t clone_flags)
{
	struct rawpmc_measurement *measurement;

	rawpmc_grants_fork(child);
	rawpmc_trackers_fork(child);
	rcu_read_lock();
	hlist_for_each_entry_rcu(measurement, &process_users, sched.processes)
		rawpmc_mappings_fork(measurement->mappings, child);
	rcu_read_unlock();
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct rawpmc_measurement *measurement;

	rawpmc_trackers_exec(bprm);
	rcu_read_lock();
	hlist_for_each_entry_rcu(measurement, &process_users, sched.processes)
		rawpmc_mappings_exec(measurement->mappings);
	rcu_read_unlock();
}

static void on_exit(RAWPMC_EXIT_PROBE_ARGS(void *data, struct task_struct *task))
{
	rawpmc_trackers_exit_thread();
}

/* The hook on fork stays, as a fork that has copied a right to RDPMC can outlast that right. */
static void remove_hooks(void)
{
	rawpmc_hook_remove(&switch_hook);
	rawpmc_hook_remove(&exec_hook);
	rawpmc_hook_remove(&exit_hook);
}

static int add_hooks(void)
{
	int err = 0;

	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_task_newtask(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_sched_process_exit(on_exit);

	/* Unlike sched_process_fork, this one also sees the threads that io_uring makes. */
	if (!fork_hook.tracepoint)
		err = rawpmc_hook_add(&fork_hook, "task_newtask", on_fork, NULL);
	err = err ?: rawpmc_hook_add(&exit_hook, "sched_process_exit", on_exit, NULL);
	err = err ?: rawpmc_hook_add(&exec_hook, "sched_process_exec", on_exec, NULL);
	err = err ?: rawpmc_hook_add(&switch_hook, "sched_switch", on_switch, NULL);
	if (err)
		remove_hooks();
	return err;
}

static void switch_to_current(void *data)
{
	struct rawpmc_measurement *measurement = data;

	rawpmc_probes_switch(&measurement->probes, current);
	if (measurement->cgroups)
		rawpmc_cgroups_switch(measurement->cgroups, current);
}

int rawpmc_sched_attach(struct rawpmc_measurement *measurement)
{
	bool switches = measurement->probes.switches || measurement->cgroups;
	struct rawpmc_sched_user *user = &measurement->sched;
	int err;

	if (!switches && !measurement->tracker && !measurement->mappings)
		return 0;
	if (mutex_lock_killable(&lock))
		return -EINTR;
	err = nr_users ? 0 : add_hooks();
	if (!err) {
		nr_users++;
		user->attached = true;
		if (switches)
			hlist_add_head_rcu(&user->switches, &switch_users);
		if (measurement->mappings)
			hlist_add_head_rcu(&user->processes, &process_users);
	}
	mutex_unlock(&lock);

	/* Tasks that are running already will not pass a switch first. */
	if (!err && switches)
		on_each_cpu_mask(measurement->mask, switch_to_current, measurement, true);
	return err;
}

void rawpmc_sched_detach(struct rawpmc_measurement *measurement)
{
	struct rawpmc_sched_user *user = &measurement->sched;

	if (!user->attached)
		return;
	user->attached = false;
	mutex_lock(&lock);
	hlist_del_init_rcu(&user->switches);
	hlist_del_init_rcu(&user->processes);
	if (!--nr_users)
		remove_hooks();
	mutex_unlock(&lock);
	/* Also for lookups in the table of threads, which have interrupts off. */
	synchronize_rcu_expedited();
}

void rawpmc_sched_exit(void)
{
	rawpmc_hook_remove(&fork_hook);
	/* Any hook of the module's may still be running, though it has been removed. */
	tracepoint_synchronize_unregister();
}
