// SPDX-License-Identifier: GPL-2.0
/*
 * Following whichever task runs on a measurement's CPUs, to count it only if it is in one of
 * the cgroups. With no cgroups, every task counts. Nothing is kept for a task: its cgroup is
 * looked up when it comes on to a CPU, and again if it is moved.
 */
#include <linux/cgroup.h>
#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <trace/events/cgroup.h>

#include "common/hook.h"
#include "task/cgroups.h"
#include "task/task.h"

/* The most that the kernel's tracepoints give. */
#define PATH_SIZE 1024

/* Hashed by the directory's name, which stays the same if it is removed and made again. */
struct entry {
	struct hlist_node node;
	u64 id;
	char path[PATH_SIZE];
};

struct local {
	struct rawpmc_cpu *cpu; /* NULL if it is not counted */
	u32 index; /* of the running task's cgroup */
	call_single_data_t call;
};

struct rawpmc_cgroups {
	struct local __percpu *cpus;
	bool per_thread;
	struct rawpmc_hook moves, mkdirs;
	DECLARE_HASHTABLE(table, 8);
	unsigned int count;
	struct entry entries[];
};

/* The innermost of the cgroups that @cgroup is in. */
static u32 find(const struct rawpmc_cgroups *cgroups, struct cgroup *cgroup)
{
	const struct entry *entry;

	for (; cgroup; cgroup = cgroup_parent(cgroup))
		hash_for_each_possible(cgroups->table, entry, node, cgroup->kn->hash)
			if (READ_ONCE(entry->id) == cgroup_id(cgroup))
				return entry - cgroups->entries;
	return RAWPMC_NO_CGROUP;
}

void rawpmc_cgroups_switch(struct rawpmc_cgroups *cgroups, struct task_struct *task)
{
	struct local *local = this_cpu_ptr(cgroups->cpus);
	u32 index = RAWPMC_NO_CGROUP;
	bool counts = true;

	lockdep_assert_irqs_disabled();
	if (!local->cpu)
		return;
	if (cgroups->count) {
		rcu_read_lock();
		index = find(cgroups, task_dfl_cgroup(task));
		rcu_read_unlock();
		counts = index != RAWPMC_NO_CGROUP;
	}
	if (index != local->index || (counts && cgroups->per_thread))
		rawpmc_cpu_switch_task(local->cpu, counts ? task : NULL, index);
	local->index = index;
}

static void follow_current(void *cgroups)
{
	rawpmc_cgroups_switch(cgroups, current);
}

/*
 * The tracepoint may have interrupts off, so another CPU cannot be waited for. A call that
 * is still queued serves for this move too, and cgroup_mutex keeps two from being queued at once.
 */
static void look_again(struct rawpmc_cgroups *cgroups, struct task_struct *task)
{
	unsigned int id = task_cpu(task);
	struct local *local = per_cpu_ptr(cgroups->cpus, id);

	if (local->cpu)
		smp_call_function_single_async(id, &local->call);
}

static void on_move(void *cgroups, struct cgroup *to, const char *path, struct task_struct *task,
		    bool whole_process)
{
	struct task_struct *thread;

	/* A thread that is seen on its old CPU finds the new cgroup when it arrives on the next. */
	smp_mb();
	if (!whole_process) {
		look_again(cgroups, task);
		return;
	}
	rcu_read_lock();
	for_each_thread(task, thread)
		look_again(cgroups, thread);
	rcu_read_unlock();
}

/* A service that restarts gets a new cgroup at its old path. No task can be in it yet. */
static void on_mkdir(void *data, struct cgroup *cgroup, const char *path)
{
	struct rawpmc_cgroups *cgroups = data;
	struct entry *entry;

	if (cgroup->root != &cgrp_dfl_root)
		return;
	hash_for_each_possible(cgroups->table, entry, node, cgroup->kn->hash)
		if (!strcmp(entry->path, path))
			WRITE_ONCE(entry->id, cgroup_id(cgroup));
}

static int add(struct rawpmc_cgroups *cgroups, struct cgroup *cgroup)
{
	struct entry *entry = &cgroups->entries[cgroups->count];
	u32 found = find(cgroups, cgroup);
	int length = cgroup_path(cgroup, entry->path, PATH_SIZE);

	if (length < 0 || length >= PATH_SIZE - 1)
		return -ENAMETOOLONG;
	entry->id = cgroup_id(cgroup);
	if (found != RAWPMC_NO_CGROUP && cgroups->entries[found].id == entry->id)
		return -EINVAL;
	hash_add(cgroups->table, &entry->node, cgroup->kn->hash);
	cgroups->count++;
	return 0;
}

/* @list comes from the caller, and is left as readers see it. */
static int add_all(struct rawpmc_cgroups *cgroups, struct rawpmc_cgroup *list, unsigned int count)
{
	struct cgroup **held = kcalloc(count, sizeof(struct cgroup *), GFP_KERNEL);
	unsigned int i;
	int err = 0;

	if (!held)
		return -ENOMEM;
	for (i = 0; !err && i < count; i++) {
		held[i] = cgroup_get_from_fd(list[i].fd);
		if (IS_ERR(held[i]))
			err = -EBADF;
		else if (!memchr(list[i].name, 0, sizeof(list[i].name)))
			err = -EINVAL;
		else
			err = add(cgroups, held[i]);
	}
	while (i--) {
		if (IS_ERR(held[i]))
			continue;
		list[i].fd = -1;
		list[i].parent = find(cgroups, cgroup_parent(held[i]));
		cgroup_put(held[i]);
	}
	kfree(held);
	return err;
}

static int take_list(struct rawpmc_measurement *measurement, const struct rawpmc_config *config)
{
	struct rawpmc_cgroup *list = rawpmc_ring_cgroups(measurement->cpus[0]->ring);
	size_t size = config->nr_cgroups * sizeof(*list);
	unsigned int i;
	int err;

	if (copy_from_user(list, u64_to_user_ptr(config->cgroups), size))
		return -EFAULT;
	err = add_all(measurement->cgroups, list, config->nr_cgroups);
	for (i = 1; i < measurement->nr_cpus; i++)
		memcpy(rawpmc_ring_cgroups(measurement->cpus[i]->ring), list, size);
	return err;
}

static int add_hooks(struct rawpmc_cgroups *cgroups)
{
	check_trace_callback_type_cgroup_mkdir(on_mkdir);
	check_trace_callback_type_cgroup_attach_task(on_move);

	if (!cgroups->count)
		return 0;
	return rawpmc_hook_add(&cgroups->mkdirs, "cgroup_mkdir", on_mkdir, cgroups) ?:
		       rawpmc_hook_add(&cgroups->moves, "cgroup_attach_task", on_move, cgroups);
}

int rawpmc_cgroups_create(struct rawpmc_measurement *measurement,
			  const struct rawpmc_config *config)
{
	struct rawpmc_cgroups *cgroups;
	unsigned int i;

	cgroups = kvzalloc(struct_size(cgroups, entries, config->nr_cgroups), GFP_KERNEL_ACCOUNT);
	if (!cgroups)
		return -ENOMEM;
	measurement->cgroups = cgroups;
	cgroups->per_thread = config->params.flags & RAWPMC_CONFIG_PER_THREAD;
	cgroups->cpus = alloc_percpu(struct local);
	if (!cgroups->cpus)
		return -ENOMEM;

	for (i = 0; i < measurement->nr_cpus; i++) {
		struct local *local = per_cpu_ptr(cgroups->cpus, measurement->cpus[i]->id);

		local->cpu = measurement->cpus[i];
		local->cpu->task.excluded = true;
		local->index = RAWPMC_NO_CGROUP;
		local->call.func = follow_current;
		local->call.info = cgroups;
	}
	return take_list(measurement, config) ?: add_hooks(cgroups);
}

static void do_nothing(void *unused)
{
}

void rawpmc_cgroups_destroy(struct rawpmc_measurement *measurement)
{
	struct rawpmc_cgroups *cgroups = measurement->cgroups;
	unsigned int i;

	if (!cgroups)
		return;
	rawpmc_hook_remove(&cgroups->moves);
	rawpmc_hook_remove(&cgroups->mkdirs);
	tracepoint_synchronize_unregister();
	/* A CPU takes its calls in order, so this waits for those of the last moves. */
	for_each_cpu(i, measurement->mask)
		smp_call_function_single(i, do_nothing, NULL, true);

	free_percpu(cgroups->cpus);
	kvfree(cgroups);
	measurement->cgroups = NULL;
}
