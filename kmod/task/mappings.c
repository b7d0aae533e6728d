// SPDX-License-Identifier: GPL-2.0
/*
 * A log of the code that processes map, so that samples can be named after they are gone.
 * It is not in the rings: those overwrite, and cover only the counted CPUs.
 *
 * The hooks cannot sleep, so an entry only holds on to its file. The reader names it.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/kfifo.h>
#include <linux/kprobes.h>
#include <linux/magic.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <trace/events/task.h>

#include "common/hook.h"
#include "measurement_state.h"
#include "task/mappings.h"
#include "task/tracker.h"

struct entry {
	u64 time_ns;
	unsigned long start, end, pgoff;
	struct file *file;
	u64 file_size, modified_ns;
	char comm[TASK_COMM_LEN];
	u32 pid;
	u32 tid;
	u32 parent;
	enum rawpmc_mapping_type type;
};

struct rawpmc_mappings {
	struct rawpmc_measurement *measurement;
	struct kprobe kprobe;
	bool placed;
	struct rawpmc_hook renames;
	/*
	 * Among writers; the descriptor's lock makes the reader single. A kprobe's breakpoint
	 * counts as an NMI, in which lockdep allows no lock, but it never hits a holder.
	 */
	arch_spinlock_t lock;
	atomic_t lost;
	atomic_t nr_files;
	wait_queue_head_t readers;
	struct irq_work wake;
	DECLARE_KFIFO(log, struct entry, RAWPMC_MAX_MAPPINGS);
};

/* Whether a site could show the running thread, and its layout is no secret from the owner. */
static bool shows_current(struct rawpmc_measurement *measurement)
{
	u32 config = measurement->params.flags;
	bool trusted = config & RAWPMC_CONFIG_ANY_TASK, shown;
	struct rawpmc_thread *thread;
	unsigned long flags;

	if (trusted && !(config & RAWPMC_CONFIG_TASK))
		return true;
	if (!measurement->tracker)
		return false;
	local_irq_save(flags);
	thread = rawpmc_threads_find(&measurement->tracker->threads, current);
	shown = thread && (trusted || rawpmc_current_is_open(&thread->identity));
	local_irq_restore(flags);
	return shown;
}

/* The reader has to get at a file's contents before anyone overwrites them. */
static bool is_urgent(struct rawpmc_mappings *mappings)
{
	return atomic_read(&mappings->nr_files) ||
	       kfifo_len(&mappings->log) >= RAWPMC_MAX_MAPPINGS / 2;
}

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct rawpmc_mappings, wake)->readers);
}

__poll_t rawpmc_mappings_poll(struct rawpmc_mappings *mappings, struct file *file,
			      struct poll_table_struct *table)
{
	poll_wait(file, &mappings->readers, table);
	/* Pairs with wq_has_sleeper() in append(). */
	smp_mb();
	return is_urgent(mappings) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void append(struct rawpmc_mappings *mappings, struct task_struct *task, struct entry entry)
{
	unsigned long flags;

	entry.pid = task_tgid_nr_ns(task, mappings->measurement->pid_ns);
	if (!entry.pid)
		return;
	local_irq_save(flags);
	arch_spin_lock(&mappings->lock);
	entry.time_ns = ktime_get_mono_fast_ns();
	if (kfifo_is_full(&mappings->log)) {
		atomic_inc(&mappings->lost);
	} else {
		if (entry.file) {
			get_file(entry.file);
			atomic_inc(&mappings->nr_files);
		}
		kfifo_put(&mappings->log, entry);
	}
	arch_spin_unlock(&mappings->lock);
	if (is_urgent(mappings) && wq_has_sleeper(&mappings->readers))
		irq_work_queue(&mappings->wake);
	local_irq_restore(flags);
}

static bool is_logged(const struct rawpmc_mappings *mappings, const struct vm_area_struct *vma)
{
	return vma->vm_flags &
	       (mappings->measurement->params.flags & RAWPMC_CONFIG_DATA ? VM_ACCESS_FLAGS :
									   VM_EXEC);
}

static const char *anonymous_name(const struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_GROWSDOWN)
		return "[stack]";
	/* The kernel tells of a new break before it has stored it. */
	return vma->vm_start <= PAGE_ALIGN(vma->vm_mm->brk) && vma->vm_end > vma->vm_mm->start_brk ?
		       "[heap]" :
		       "";
}

/* An io_uring can hold the control descriptor, and then neither would ever be released. */
static struct file *file_to_keep(struct file *file)
{
	return file && file_inode(file)->i_sb->s_magic != ANON_INODE_FS_MAGIC ? file : NULL;
}

static void append_area(struct rawpmc_mappings *mappings, const struct vm_area_struct *vma)
{
	bool vdso = vma->vm_start == (unsigned long)vma->vm_mm->context.vdso;
	struct entry entry = {
		.type = vdso ? RAWPMC_MAPPING_VDSO : RAWPMC_MAPPING_CODE,
		.start = vma->vm_start,
		.end = vma->vm_end,
		.file = file_to_keep(vma->vm_file),
	};

	if (!(vma->vm_flags & VM_EXEC)) {
		entry.type = RAWPMC_MAPPING_DATA;
		strscpy(entry.comm, anonymous_name(vma), sizeof(entry.comm));
	}
	if (entry.file) {
		struct timespec64 modified = inode_get_mtime(file_inode(entry.file));

		entry.pgoff = vma->vm_pgoff;
		entry.file_size = i_size_read(file_inode(entry.file));
		entry.modified_ns = timespec64_to_ns(&modified);
	}
	append(mappings, current, entry);
}

/* What an exec maps waits for its end: only then is it known whether it may be shown. */
static int on_mmap(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct rawpmc_mappings *mappings = container_of(kprobe, struct rawpmc_mappings, kprobe);
	const struct vm_area_struct *vma = (void *)regs_get_kernel_argument(regs, 0);

	if (is_logged(mappings, vma) && vma->vm_mm == current->mm && !current->in_execve &&
	    shows_current(mappings->measurement))
		append_area(mappings, vma);
	return 0;
}
NOKPROBE_SYMBOL(on_mmap);

void rawpmc_mappings_exec(struct rawpmc_mappings *mappings)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;

	if (!shows_current(mappings->measurement))
		return;
	append(mappings, current, (struct entry){ .type = RAWPMC_MAPPING_EXEC });
	/* The address space is new, and has one thread, so hardly anyone else wants it. */
	if (!mmap_read_trylock(mm)) {
		atomic_inc(&mappings->lost);
		return;
	}
	for (vma = find_vma(mm, 0); vma; vma = find_vma(mm, vma->vm_end))
		if (is_logged(mappings, vma))
			append_area(mappings, vma);
	mmap_read_unlock(mm);
}

void rawpmc_mappings_fork(struct rawpmc_mappings *mappings, struct task_struct *child)
{
	struct rawpmc_measurement *measurement = mappings->measurement;

	if (child->mm && thread_group_leader(child) && shows_current(measurement))
		append(mappings, child,
		       (struct entry){ .type = RAWPMC_MAPPING_FORK,
				       .parent = task_tgid_nr_ns(current, measurement->pid_ns) });
}

/* A thread may end before the reader has asked /proc. Only its own process can rename it. */
static void on_rename(void *data, struct task_struct *task, const char *comm)
{
	struct rawpmc_mappings *mappings = data;
	struct entry entry = { .type = RAWPMC_MAPPING_NAME };

	if (current->in_execve || !current->mm || !same_thread_group(task, current) ||
	    !shows_current(mappings->measurement))
		return;
	entry.tid = task_pid_nr_ns(task, mappings->measurement->pid_ns);
	strscpy(entry.comm, comm, sizeof(entry.comm));
	append(mappings, task, entry);
}

int rawpmc_mappings_create(struct rawpmc_measurement *measurement)
{
	struct rawpmc_mappings *mappings;
	int err;

	/* register_kprobe() leaves this check to its callers. */
	if (security_locked_down(LOCKDOWN_KPROBES))
		return -ENOENT;
	mappings = kvzalloc(sizeof(*mappings), GFP_KERNEL_ACCOUNT);
	if (!mappings)
		return -ENOMEM;
	measurement->mappings = mappings;
	mappings->measurement = measurement;
	mappings->lock = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED;
	INIT_KFIFO(mappings->log);
	init_waitqueue_head(&mappings->readers);
	init_irq_work(&mappings->wake, wake_readers);

	/* No tracepoint tells of mmap() and mprotect(), but both tell perf. */
	mappings->kprobe.symbol_name = "perf_event_mmap";
	mappings->kprobe.pre_handler = on_mmap;
	err = register_kprobe(&mappings->kprobe);
	if (err)
		return err == -ENOMEM ? err : -ENOENT;
	mappings->placed = true;

	check_trace_callback_type_task_rename(on_rename);
	return rawpmc_hook_add(&mappings->renames, "task_rename", on_rename, mappings);
}

void rawpmc_mappings_stop(struct rawpmc_mappings *mappings)
{
	if (!mappings || !mappings->placed)
		return;
	mappings->placed = false;
	rawpmc_hook_remove(&mappings->renames);
	unregister_kprobe(&mappings->kprobe);
	tracepoint_synchronize_unregister();
	irq_work_sync(&mappings->wake);
}

void rawpmc_mappings_destroy(struct rawpmc_mappings *mappings)
{
	struct entry entry;

	while (mappings && kfifo_get(&mappings->log, &entry))
		if (entry.file)
			fput(entry.file);
	kvfree(mappings);
}

static int copy_name(struct rawpmc_mapping *reply, const struct entry *entry)
{
	const char *name = entry->comm;
	char *buffer = __getname();
	int err = 0;

	if (!buffer)
		return -ENOMEM;
	if (entry->file)
		name = d_path(file_user_path(entry->file), buffer, PATH_MAX);
	if (IS_ERR(name))
		name = "";
	if (copy_to_user(u64_to_user_ptr(reply->name), name, strlen(name) + 1))
		err = -EFAULT;
	__putname(buffer);
	return err;
}

/*
 * A descriptor passes by the directories on the way to the file. Who could have traced
 * the process could have read the file through it, but CAP_PERFMON alone could not.
 */
static struct file *open_for_reader(struct rawpmc_measurement *measurement, struct file *file)
{
	const struct path *path = file_user_path(file);
	bool proven = !(measurement->params.flags & RAWPMC_CONFIG_ANY_TASK);

	if (!d_is_reg(path->dentry) || path_permission(path, MAY_READ) ||
	    !(proven || capable(CAP_DAC_READ_SEARCH)))
		return NULL;
	file = dentry_open(path, O_RDONLY | O_NONBLOCK | O_LARGEFILE, current_cred());
	return IS_ERR(file) ? NULL : file;
}

int rawpmc_mappings_next(struct rawpmc_mappings *mappings, struct rawpmc_mapping *reply,
			 struct file **opened)
{
	struct entry entry;
	int err;

	if (!kfifo_get(&mappings->log, &entry))
		return -EAGAIN;
	reply->type = entry.type;
	reply->time_ns = entry.time_ns;
	reply->start = entry.start;
	reply->end = entry.end;
	reply->offset = (u64)entry.pgoff << PAGE_SHIFT;
	reply->pid = entry.pid;
	reply->file_size = entry.file_size;
	reply->modified_ns = entry.modified_ns;
	reply->tid = entry.tid;
	reply->padding = 0;
	reply->parent = entry.parent;
	reply->lost = atomic_read(&mappings->lost);
	err = copy_name(reply, &entry);
	*opened = entry.file && entry.type != RAWPMC_MAPPING_DATA && !err ?
			  open_for_reader(mappings->measurement, entry.file) :
			  NULL;
	if (entry.file) {
		atomic_dec(&mappings->nr_files);
		fput(entry.file);
	}
	return err;
}
