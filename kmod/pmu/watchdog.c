// SPDX-License-Identifier: GPL-2.0
/*
 * Pausing the NMI watchdog, which is a pinned perf event on each CPU. It exports no way to do so.
 *
 * On one CPU, its event is disabled like any other. That leaves the sysctls and the detection of
 * soft lockups alone. But perf keeps its reservation for as long as any event exists, so to have
 * the whole machine, the watchdog has to be turned off with its sysctl.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/moduleparam.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <linux/rawpmc.h>
#include <linux/workqueue.h>

#include "pmu/watchdog.h"

static bool pause_watchdog = true;
module_param(pause_watchdog, bool, 0644);
MODULE_PARM_DESC(pause_watchdog, "Pause the NMI watchdog where a measurement needs its counter");

/* Nobody's own /proc will do: it may be read-only, or gone with the process that is exiting. */
static struct vfsmount *proc;

struct sysctl_access {
	struct work_struct work;
	bool writes;
	char value;
	int err;
};

bool rawpmc_watchdog_may_pause(u32 flags)
{
	return READ_ONCE(pause_watchdog) && !(flags & RAWPMC_CONFIG_KEEP_WATCHDOG);
}

/* The kernel's own events have an error pointer as their owner, and no other of them is like this. */
bool rawpmc_is_watchdog(const struct perf_event *event)
{
	return IS_ERR(READ_ONCE(event->owner)) && event->cpu >= 0 && event->attr.pinned &&
	       event->attr.sample_period && !event->overflow_handler_context;
}

/* The watchdog can release its event at any time, and the last reference is then ours. */
static void apply_beside(const struct perf_event *neighbour, void (*change)(struct perf_event *))
{
	struct perf_event *event, *found = NULL;

	rcu_read_lock();
	list_for_each_entry_rcu(event, &neighbour->ctx->event_list, event_entry) {
		if (event->pmu == neighbour->pmu && rawpmc_is_watchdog(event) &&
		    atomic_long_inc_not_zero(&event->refcount)) {
			found = event;
			break;
		}
	}
	rcu_read_unlock();
	if (!found)
		return;
	change(found);
	if (!atomic_long_add_unless(&found->refcount, -1, 1))
		perf_event_release_kernel(found);
}

void rawpmc_watchdog_pause_beside(const struct perf_event *event)
{
	apply_beside(event, perf_event_disable);
}

/* This also revives one that was turned on meanwhile, and found no counter. */
void rawpmc_watchdog_resume_beside(const struct perf_event *event)
{
	apply_beside(event, perf_event_enable);
}

static int mount_proc(void)
{
	struct file_system_type *type = get_fs_type("proc");
	struct vfsmount *mount = type ? kern_mount(type) : ERR_PTR(-ENODEV);

	if (!IS_ERR(mount))
		proc = mount;
	return PTR_ERR_OR_ZERO(mount);
}

static void access_sysctl(struct work_struct *work)
{
	struct sysctl_access *access = container_of(work, struct sysctl_access, work);
	struct file *file;
	loff_t offset = 0;
	ssize_t done;

	access->err = proc ? 0 : mount_proc();
	if (access->err)
		return;
	file = file_open_root_mnt(proc, "sys/kernel/nmi_watchdog",
				  access->writes ? O_WRONLY : O_RDONLY, 0);
	access->err = PTR_ERR_OR_ZERO(file);
	if (access->err)
		return;
	done = access->writes ? kernel_write(file, &access->value, 1, &offset) :
				kernel_read(file, &access->value, 1, &offset);
	access->err = min_t(ssize_t, done, 0);
	fput(file);
}

/* A worker has the kernel's credentials and namespaces, whoever the caller is. */
static int run_in_worker(struct sysctl_access *access)
{
	INIT_WORK_ONSTACK(&access->work, access_sysctl);
	queue_work(system_dfl_wq, &access->work);
	flush_work(&access->work);
	destroy_work_on_stack(&access->work);
	return access->err;
}

bool rawpmc_watchdog_is_on(void)
{
	struct sysctl_access access = {};

	return !run_in_worker(&access) && access.value == '1';
}

int rawpmc_watchdog_set(bool on)
{
	struct sysctl_access access = { .writes = true, .value = on ? '1' : '0' };

	return run_in_worker(&access);
}

void rawpmc_watchdog_exit(void)
{
	kern_unmount(proc);
}
