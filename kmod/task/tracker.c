// SPDX-License-Identifier: GPL-2.0
/* Following threads, so that counts can be given to them. */
#include <linux/binfmts.h>
#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "measurement_state.h"
#include "snapshot/snapshot.h"
#include "task/regions.h"
#include "task/self.h"
#include "task/task.h"
#include "task/tracker.h"

DEFINE_PER_CPU(struct hlist_head, rawpmc_running);
atomic_t *rawpmc_nr_trackers;

static struct rawpmc_tracker *tracker_of(struct rawpmc_threads *threads)
{
	return container_of(threads, struct rawpmc_tracker, threads);
}

/* From now on this CPU's counts go to @next, which may be NULL. */
static void set_thread(struct rawpmc_tracker *tracker, struct rawpmc_thread *next)
{
	struct rawpmc_tracker_cpu *local = this_cpu_ptr(tracker->cpus);

	if (next && (next->awaits_exec || !READ_ONCE(tracker->open)))
		next = NULL;
	if (next == local->thread)
		return;

	if (!next)
		hlist_del(&local->link);
	else if (!local->thread)
		hlist_add_head(&local->link, this_cpu_ptr(&rawpmc_running));
	local->thread = next;

	if (local->cpu) {
		rawpmc_cpu_switch(local->cpu, next);
		return;
	}
	rawpmc_losses_set_uncounted(tracker->losses, next);
	if (tracker->self)
		rawpmc_self_disturb(tracker->self, RAWPMC_SELF_UNCOUNTED);
	else if ((tracker->measurement->params.flags & RAWPMC_CONFIG_ALL_CPUS) &&
		 !rawpmc_losses_ended(tracker->losses))
		rawpmc_losses_flag(tracker->losses, RAWPMC_STATUS_CPU_MISSED);
}

/* Those that lose the CPU go first, as the others may need their counters. @task may be NULL. */
static void switch_to_task(const struct task_struct *task)
{
	struct rawpmc_tracker_cpu *local;
	struct rawpmc_thread *thread;
	struct hlist_node *next;

	lockdep_assert_irqs_disabled();
	hlist_for_each_entry_safe(local, next, this_cpu_ptr(&rawpmc_running), link)
		set_thread(local->tracker,
			   task ? rawpmc_threads_find(&local->tracker->threads, task) : NULL);
	if (task)
		for_each_entry_of(thread, task)
			set_thread(tracker_of(thread->owner), thread);
}

/* Something will go uncounted from here on. */
static void flag_loss(struct rawpmc_tracker *tracker, u32 status_flag)
{
	struct rawpmc_cpu *cpu = this_cpu_ptr(tracker->cpus)->cpu;

	rawpmc_losses_flag(tracker->losses, status_flag);
	if (cpu && cpu->running) {
		rawpmc_snapshot_enter(cpu);
		cpu->record.tally.gap++;
		rawpmc_snapshot_leave(cpu);
	}
}

static void drop_current(struct rawpmc_tracker *tracker)
{
	flag_loss(tracker, RAWPMC_STATUS_CREDENTIALS);
	rawpmc_regions_close(this_cpu_ptr(tracker->cpus), false);
	set_thread(tracker, NULL);
	rawpmc_threads_remove_current(&tracker->threads);
}

/* Drop the running thread if it is no longer who the proof of access was for. */
static bool keep_current(struct rawpmc_tracker *tracker, struct rawpmc_thread *thread, bool gained)
{
	if (tracker->trusted || (!gained && rawpmc_identity_is_current(&thread->identity)))
		return true;
	drop_current(tracker);
	return false;
}

static noinline void switch_trackers(struct task_struct *task)
{
	struct rawpmc_tracker_cpu *local;
	struct hlist_node *next;

	hlist_for_each_entry_safe(local, next, this_cpu_ptr(&rawpmc_running), link)
		keep_current(local->tracker, local->thread, false);
	switch_to_task(task);
}

/* Either may be NULL. */
static noinline void hand_over(struct rawpmc_tracker_cpu *local, struct rawpmc_thread *next)
{
	struct rawpmc_tracker *tracker = next ? tracker_of(next->owner) : NULL;

	if (local && local->tracker != tracker)
		set_thread(local->tracker, NULL);
	if (next)
		set_thread(tracker, next);
}

static __always_inline bool can_just_leave(const struct rawpmc_tracker_cpu *local)
{
	return !local->link.next &&
	       (local->tracker->trusted || rawpmc_identity_is_current(&local->thread->identity));
}

/* There is nothing to search while neither task is in more than one measurement. */
void rawpmc_trackers_switch_tracked(struct task_struct *task)
{
	struct rawpmc_thread *next = rawpmc_thread_alone(task);
	struct rawpmc_tracker_cpu *local =
		hlist_entry_safe(this_cpu_read(rawpmc_running.first), typeof(*local), link);

	if ((!next && rawpmc_task_may_be_tracked(task)) || (local && !can_just_leave(local))) {
		switch_trackers(task);
	} else if (next && local && next->owner == &local->tracker->threads && local->cpu &&
		   !next->awaits_exec) {
		local->thread = next;
		rawpmc_cpu_switch(local->cpu, next);
	} else {
		hand_over(local, next);
	}
}

void rawpmc_trackers_fork(struct task_struct *child)
{
	struct rawpmc_threads *holder;
	struct rawpmc_thread *thread;
	unsigned long flags;

	local_irq_save(flags);
	for_each_entry_of(thread, current) {
		struct rawpmc_tracker *tracker = tracker_of(thread->owner);

		if (tracker->inherits && keep_current(tracker, thread, false) &&
		    rawpmc_threads_add(&tracker->threads, child, thread->awaits_exec, &holder) < 0)
			flag_loss(tracker, RAWPMC_STATUS_THREAD_LIMIT);
	}
	local_irq_restore(flags);
}

void rawpmc_trackers_exec(const struct linux_binprm *bprm)
{
	/* Set-user-ID, file capabilities, a security transition, or an unreadable program. */
	bool gained = bprm->secureexec || (bprm->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP);
	struct rawpmc_thread *thread;
	unsigned long flags;

	local_irq_save(flags);
	rawpmc_regions_close_all(true);
	for_each_entry_of(thread, current) {
		struct rawpmc_tracker *tracker = tracker_of(thread->owner);

		if (tracker->self) {
			/* The program that asked to be counted is gone. */
			drop_current(tracker);
		} else if (keep_current(tracker, thread, gained)) {
			/* A thread that execs takes over its leader's ID. */
			rawpmc_thread_name(thread, current);
			thread->awaits_exec = false;
		}
	}
	switch_to_task(current);
	local_irq_restore(flags);
}

void rawpmc_trackers_exit_thread(void)
{
	unsigned long flags;

	local_irq_save(flags);
	rawpmc_regions_close_all(true);
	switch_to_task(NULL);
	rawpmc_threads_remove_current(NULL);
	local_irq_restore(flags);
}

static void switch_to_current(void *unused)
{
	switch_to_task(current);
}

/* Threads that are running already will not pass a switch first. */
static void set_open(struct rawpmc_tracker *tracker, bool open)
{
	WRITE_ONCE(tracker->open, open);
	on_each_cpu(switch_to_current, NULL, true);
}

void rawpmc_tracker_start(struct rawpmc_tracker *tracker)
{
	set_open(tracker, true);
}

void rawpmc_tracker_stop(struct rawpmc_tracker *tracker)
{
	set_open(tracker, false);
	rawpmc_threads_close(&tracker->threads);
}

/* For a CPU that has never started, so that no thread has counts from it. */
void rawpmc_tracker_drop_cpu(struct rawpmc_tracker *tracker, unsigned int id)
{
	per_cpu_ptr(tracker->cpus, id)->cpu = NULL;
}

static bool runs_on(int id, void *data)
{
	struct rawpmc_tracker *tracker = data;

	return READ_ONCE(per_cpu_ptr(tracker->cpus, id)->thread);
}

static void update_self_here(void *data)
{
	struct rawpmc_tracker *tracker = data;
	struct rawpmc_tracker_cpu *local = this_cpu_ptr(tracker->cpus);

	if (local->thread && local->cpu)
		rawpmc_cpu_update_self(local->cpu);
	else if (local->thread)
		rawpmc_self_disturb(tracker->self, RAWPMC_SELF_UNCOUNTED);
}

/* Bring the page up to date. A thread that is not running, or has just moved, left it so. */
void rawpmc_tracker_update_self(struct rawpmc_tracker *tracker)
{
	bool own;

	local_irq_disable();
	own = runs_on(smp_processor_id(), tracker);
	update_self_here(tracker);
	local_irq_enable();
	if (!own)
		on_each_cpu_cond(runs_on, update_self_here, tracker, true);
}

/* Under RCU. */
static int add_thread(struct rawpmc_tracker *tracker, struct task_struct *task, bool awaits_exec,
		      struct rawpmc_holder *holder)
{
	struct rawpmc_threads *other;
	int result = rawpmc_threads_add(&tracker->threads, task, awaits_exec, &other);

	if (result == -EBUSY)
		rawpmc_creator_describe(&tracker_of(other)->measurement->creator, holder);
	return result;
}

int rawpmc_tracker_attach_self(struct rawpmc_tracker *tracker, struct rawpmc_config *config)
{
	u64 taken;
	int result;

	rcu_read_lock();
	result = add_thread(tracker, current, false, &config->holder);
	rcu_read_unlock();
	if (result >= 0)
		return 0;
	taken = rawpmc_threads_taken(&tracker->threads);
	config->general_taken = lower_32_bits(taken);
	config->fixed_taken = upper_32_bits(taken) & GENMASK(RAWPMC_MAX_FIXED - 1, 0);
	return result;
}

static int add_threads(struct rawpmc_tracker *tracker, struct rawpmc_target *target,
		       const struct mm_struct *proven)
{
	struct task_struct *leader, *task;
	int err = -ESRCH, added = 0;

	rcu_read_lock();
	leader = pid_task(find_vpid(target->pid), PIDTYPE_PID);
	if (!leader)
		goto unlock;

	for_each_thread(leader, task) {
		int result = -EACCES;

		if ((READ_ONCE(task->flags) & PF_EXITING) || (!tracker->inherits && task != leader))
			continue;
		/* An exec changes mm under this lock, so its hook sees the entry or it is refused. */
		task_lock(task);
		if (tracker->trusted || task->mm == proven)
			result = add_thread(tracker, task, target->flags & RAWPMC_ATTACH_ON_EXEC,
					    &target->holder);
		else if (task->flags & PF_EXITING)
			result = 0;
		task_unlock(task);

		err = min(result, 0);
		if (err)
			break;
		added += result;
	}
unlock:
	rcu_read_unlock();
	return err ?: added;
}

int rawpmc_tracker_attach(struct rawpmc_tracker *tracker, struct rawpmc_target *target)
{
	struct file *proof;
	int result;

	if (tracker->self)
		return -EBADFD;
	if (target->flags & ~RAWPMC_ATTACH_ON_EXEC)
		return -EINVAL;

	if (tracker->trusted) {
		result = add_threads(tracker, target, NULL);
	} else {
		proof = fget(target->mem_fd);
		if (!proof)
			return -EBADF;
		result = rawpmc_proven_mm(proof) ?
				 add_threads(tracker, target, rawpmc_proven_mm(proof)) :
				 -EACCES;
		fput(proof);
	}

	if (tracker->open)
		on_each_cpu(switch_to_current, NULL, true);
	return result;
}

void rawpmc_tracker_destroy(struct rawpmc_tracker *tracker)
{
	atomic_sub(!tracker->self, rawpmc_nr_trackers);
	rawpmc_threads_destroy(&tracker->threads);
	free_percpu(tracker->cpus);
	kfree(tracker);
}

int rawpmc_tracker_create(struct rawpmc_measurement *measurement)
{
	u32 flags = measurement->params.flags;
	struct rawpmc_tracker *tracker;
	unsigned int i;

	tracker = kzalloc(sizeof(*tracker), GFP_KERNEL_ACCOUNT);
	if (!tracker)
		return -ENOMEM;
	tracker->measurement = measurement;
	tracker->losses = measurement->cpus[0]->ring->losses;
	tracker->self = measurement->self;
	tracker->inherits = !(flags & (RAWPMC_CONFIG_SELF | RAWPMC_CONFIG_ONE_THREAD));
	tracker->trusted = flags & (RAWPMC_CONFIG_ANY_TASK | RAWPMC_CONFIG_SELF);

	tracker->cpus = alloc_percpu(struct rawpmc_tracker_cpu);
	if (!tracker->cpus)
		goto free_tracker;
	for_each_possible_cpu(i)
		per_cpu_ptr(tracker->cpus, i)->tracker = tracker;
	for (i = 0; i < measurement->nr_cpus; i++)
		per_cpu_ptr(tracker->cpus, measurement->cpus[i]->id)->cpu = measurement->cpus[i];

	tracker->threads = (struct rawpmc_threads){
		.pid_ns = measurement->pid_ns,
		.nr_events = measurement->params.nr_events,
		.capacity = tracker->self ? 1 : RAWPMC_MAX_THREADS,
		.counters = rawpmc_is_shared(measurement) ? measurement->counters : 0,
		.cpus = measurement->mask,
	};
	if (rawpmc_threads_init(&tracker->threads))
		goto free_cpus;
	atomic_add(!tracker->self, rawpmc_nr_trackers);
	measurement->tracker = tracker;
	return 0;

free_cpus:
	free_percpu(tracker->cpus);
free_tracker:
	kfree(tracker);
	return -ENOMEM;
}

int rawpmc_trackers_init(void)
{
	rawpmc_thread_table_init();
	rawpmc_nr_trackers = vzalloc(PAGE_SIZE);
	return rawpmc_nr_trackers ? 0 : -ENOMEM;
}

void rawpmc_trackers_exit(void)
{
	vfree(rawpmc_nr_trackers);
}
