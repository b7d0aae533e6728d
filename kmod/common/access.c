// SPDX-License-Identifier: GPL-2.0
/* Who may measure what. Counters are a side channel. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/highuid.h>
#include <linux/magic.h>
#include <linux/namei.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>
#include <linux/proc_fs.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/security.h>

#include "common/access.h"

/*
 * Modules cannot call ptrace_may_access(), but opening /proc/PID/mem or environ does, with
 * every security module's say. The file then pins the address space that was checked.
 * The result is only for comparing; NULL if @file is not the one called @name.
 */
static const struct mm_struct *checked_mm(const struct file *file, const char *name)
{
	const struct dentry *dentry = file->f_path.dentry;

	/* Names in procfs never change, so this one needs no lock. */
	if (dentry->d_sb->s_magic != PROC_SUPER_MAGIC || strcmp(dentry->d_name.name, name))
		return NULL;
	return file->private_data;
}

const struct mm_struct *rawpmc_proven_mm(const struct file *file)
{
	return checked_mm(file, "mem");
}

/* "mem" takes the right to attach a debugger, and "environ" the lesser one that perf asks for. */
static bool may_inspect(const struct rawpmc_creator *creator, const char *name)
{
	char path[sizeof("/proc/2147483647/environ")];
	struct file *file;
	bool allowed;

	if (creator->mm == current->mm)
		return true;
	snprintf(path, sizeof(path), "/proc/%d/%s", pid_vnr(creator->pid), name);
	file = filp_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	if (IS_ERR(file))
		return false;
	allowed = checked_mm(file, name) == creator->mm;
	fput(file);
	return allowed;
}

static bool is_of_another_user(const struct rawpmc_privilege *privilege)
{
	return privilege->owner_only && !uid_eq(privilege->owner, current_euid());
}

/* With @foreign, the caller has no right of its own to the measured processes. */
static enum rawpmc_refusal check(const struct rawpmc_privilege *privilege, bool foreign)
{
	if ((privilege->perfmon || foreign) && !perfmon_capable())
		return RAWPMC_REFUSED_CAPABILITY;
	if (privilege->kprobes && !capable(CAP_SYS_ADMIN))
		return RAWPMC_REFUSED_CAPABILITY;
	if (privilege->enclaves && (privilege->any_task || foreign) && !capable(CAP_SYS_PTRACE))
		return RAWPMC_REFUSED_CAPABILITY;
	if (privilege->perfmon && security_locked_down(LOCKDOWN_PERF))
		return RAWPMC_REFUSED_LOCKDOWN;
	if (privilege->kprobes && security_locked_down(LOCKDOWN_KPROBES))
		return RAWPMC_REFUSED_LOCKDOWN;
	return RAWPMC_REFUSED_NOTHING;
}

enum rawpmc_refusal rawpmc_privilege_check(const struct rawpmc_privilege *privilege)
{
	return check(privilege, is_of_another_user(privilege));
}

/* Whoever may inspect the creator could take from it all that a reader sees. */
enum rawpmc_refusal rawpmc_reader_check(const struct rawpmc_privilege *privilege,
					const struct rawpmc_creator *creator)
{
	bool foreign = is_of_another_user(privilege);

	if (privilege->owner_only && !foreign)
		foreign = !may_inspect(creator, privilege->memory ? "mem" : "environ");
	return check(privilege, foreign);
}

void rawpmc_creator_take(struct rawpmc_creator *creator)
{
	creator->pid = get_pid(task_tgid(current));
	creator->mm = current->mm;
	mmgrab(creator->mm);
	creator->uid = current_uid();
	get_task_comm(creator->name, current->group_leader);
}

void rawpmc_creator_copy(struct rawpmc_creator *copy, const struct rawpmc_creator *creator)
{
	*copy = *creator;
	get_pid(copy->pid);
	mmgrab(copy->mm);
}

void rawpmc_creator_put(struct rawpmc_creator *creator)
{
	mmdrop(creator->mm);
	put_pid(creator->pid);
}

/* In the caller's namespaces. A process that it cannot see stays nameless. */
void rawpmc_creator_describe(const struct rawpmc_creator *creator, struct rawpmc_holder *holder)
{
	*holder = (struct rawpmc_holder){
		.pid = pid_vnr(creator->pid),
		.uid = from_kuid_munged(current_user_ns(), creator->uid),
	};
	if (holder->pid)
		strscpy(holder->name, creator->name, sizeof(holder->name));
}

/* The same for the process of @task, under RCU. */
void rawpmc_task_describe(struct task_struct *task, struct rawpmc_holder *holder)
{
	struct rawpmc_creator creator = { .pid = task_tgid(task), .uid = task_uid(task) };

	strscpy(creator.name, task->comm, sizeof(creator.name));
	rawpmc_creator_describe(&creator, holder);
}

static bool shows_every_process(struct super_block *sb)
{
	const struct proc_fs_info *info = proc_sb_info(sb);

	if (sb->s_magic != PROC_SUPER_MAGIC || info->pid_ns != task_active_pid_ns(current))
		return false;
	return info->hide_pid == HIDEPID_OFF ||
	       (info->hide_pid != HIDEPID_NOT_PTRACEABLE && in_group_p(info->pid_gid));
}

/* Whether the caller's /proc has hidepid, or is missing. It may wait for any file system. */
bool rawpmc_proc_hides_others(void)
{
	bool shown = false;
	struct path path;

	if (!kern_path("/proc", LOOKUP_FOLLOW, &path)) {
		shown = shows_every_process(path.dentry->d_sb);
		path_put(&path);
	}
	return !shown && !capable(CAP_SYS_PTRACE);
}

/* Before @holder goes to the caller: leave out what /proc would not tell. */
void rawpmc_holder_hide(struct rawpmc_holder *holder)
{
	/* Every ID that the caller's namespace lacks is shown as the same. */
	bool own = holder->uid != overflowuid &&
		   holder->uid == from_kuid(current_user_ns(), current_uid());

	if (!own && rawpmc_proc_hides_others())
		*holder = (struct rawpmc_holder){ .uid = -1 };
}

void rawpmc_identity_take(struct rawpmc_identity *identity, struct task_struct *task)
{
	const struct cred *cred;

	rcu_read_lock();
	cred = __task_cred(task);
	identity->uid = cred->uid;
	identity->euid = cred->euid;
	identity->suid = cred->suid;
	identity->gid = cred->gid;
	identity->egid = cred->egid;
	identity->sgid = cred->sgid;
	identity->permitted = cred->cap_permitted;
	rcu_read_unlock();
}
