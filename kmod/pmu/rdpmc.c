// SPDX-License-Identifier: GPL-2.0
/*
 * A process's right to use RDPMC. Whenever the kernel loads an mm, it derives CR4.PCE
 * from the administrator's setting and from a count that perf keeps in the mm.
 */
#include <linux/cpu.h>
#include <linux/mmu_context.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/stop_machine.h>

#include "pmu/rdpmc.h"

/* perf adds 1 for each event that is mapped. Counting above that keeps the two apart. */
#define GRANT (1 << 16)

struct grant {
	struct list_head link;
	struct mm_struct *mm;
};

unsigned int rawpmc_nr_grants;

/* Held until a change has reached every CPU. */
static DEFINE_MUTEX(lock);
static LIST_HEAD(open_grants);

void rawpmc_grants_fork(struct task_struct *child)
{
	if (child->mm && child->mm != current->mm)
		atomic_and(GRANT - 1, &child->mm->context.perf_rdpmc_allowed);
}

static int drop_lazy_mm(void *unused)
{
	leave_mm();
	return 0;
}

/*
 * The function with which perf updates CR4 is not exported, so each CPU has to load @mm
 * afresh. That takes a kernel thread, and only the stopper runs ahead of any real-time task.
 */
static void reload_mm(struct mm_struct *mm)
{
	unsigned int id;

	cpus_read_lock();
	for_each_cpu_and(id, mm_cpumask(mm), cpu_online_mask)
		stop_core_cpuslocked(id, drop_lazy_mm, NULL);
	cpus_read_unlock();
}

static void revoke(struct grant *grant)
{
	struct mm_struct *mm = grant->mm;

	if (atomic_sub_and_test(GRANT, &mm->context.perf_rdpmc_allowed) &&
	    atomic_read(&mm->mm_users))
		reload_mm(mm);
	WRITE_ONCE(rawpmc_nr_grants, rawpmc_nr_grants - 1);
	mmdrop(mm);
	list_del(&grant->link);
	kfree(grant);
}

static bool add_grant(struct rawpmc_grants *grants, struct mm_struct *mm)
{
	struct grant *grant, *next;

	list_for_each_entry_safe(grant, next, &grants->processes, link) {
		if (grant->mm == mm)
			return true;
		/* A long measurement can see any number of processes come and go. */
		if (!atomic_read(&grant->mm->mm_users))
			revoke(grant);
	}

	grant = kmalloc(sizeof(*grant), GFP_KERNEL_ACCOUNT);
	if (!grant)
		return false;
	mmgrab(mm);
	grant->mm = mm;
	list_add(&grant->link, &grants->processes);
	WRITE_ONCE(rawpmc_nr_grants, rawpmc_nr_grants + 1);
	if (!atomic_fetch_add(GRANT, &mm->context.perf_rdpmc_allowed))
		reload_mm(mm);
	return true;
}

bool rawpmc_rdpmc_grant(u64 id)
{
	struct rawpmc_grants *grants;
	bool granted = false;

	if (mutex_lock_killable(&lock))
		return false;
	list_for_each_entry(grants, &open_grants, link)
		if (grants->id == id)
			granted = add_grant(grants, current->mm);
	mutex_unlock(&lock);
	return granted && (__read_cr4() & X86_CR4_PCE);
}

void rawpmc_grants_init(struct rawpmc_grants *grants, u64 id)
{
	INIT_LIST_HEAD(&grants->link);
	INIT_LIST_HEAD(&grants->processes);
	grants->id = id;
}

void rawpmc_grants_open(struct rawpmc_grants *grants)
{
	mutex_lock(&lock);
	list_add(&grants->link, &open_grants);
	mutex_unlock(&lock);
}

bool rawpmc_grants_close(struct rawpmc_grants *grants)
{
	mutex_lock(&lock);
	list_del_init(&grants->link);
	mutex_unlock(&lock);
	return !list_empty(&grants->processes);
}

void rawpmc_grants_revoke(struct rawpmc_grants *grants)
{
	struct grant *grant, *next;

	mutex_lock(&lock);
	list_for_each_entry_safe(grant, next, &grants->processes, link)
		revoke(grant);
	mutex_unlock(&lock);
}
