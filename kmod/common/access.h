/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_COMMON_ACCESS_H
#define RAWPMC_COMMON_ACCESS_H

#include <linux/cred.h>
#include <linux/rawpmc.h>
#include <linux/sched.h>

/* What it took to make a measurement, and so takes to read it. */
struct rawpmc_privilege {
	kuid_t owner;
	bool owner_only; /* it shows the owner's processes */
	bool perfmon;
	bool kprobes;
	bool enclaves; /* it shows where debug enclaves are */
	bool any_task; /* of processes to which the owner proved no right */
	bool memory; /* it shows what is in the processes' memory */
};

/* Who made a measurement, for its readers and for those who find the counters taken. */
struct rawpmc_creator {
	struct pid *pid;
	struct mm_struct *mm; /* only for comparing */
	kuid_t uid;
	char name[TASK_COMM_LEN];
};

/* Enough of a thread's credentials to notice that they changed. */
struct rawpmc_identity {
	kuid_t uid, euid, suid;
	kgid_t gid, egid, sgid;
	kernel_cap_t permitted;
};

enum rawpmc_refusal rawpmc_privilege_check(const struct rawpmc_privilege *privilege);
enum rawpmc_refusal rawpmc_reader_check(const struct rawpmc_privilege *privilege,
					const struct rawpmc_creator *creator);
void rawpmc_creator_take(struct rawpmc_creator *creator);
void rawpmc_creator_copy(struct rawpmc_creator *copy, const struct rawpmc_creator *creator);
void rawpmc_creator_put(struct rawpmc_creator *creator);
void rawpmc_creator_describe(const struct rawpmc_creator *creator, struct rawpmc_holder *holder);
void rawpmc_task_describe(struct task_struct *task, struct rawpmc_holder *holder);
bool rawpmc_proc_hides_others(void);
void rawpmc_holder_hide(struct rawpmc_holder *holder);
const struct mm_struct *rawpmc_proven_mm(const struct file *file);
void rawpmc_identity_take(struct rawpmc_identity *identity, struct task_struct *task);

/* Each context switch of a tracked thread asks. */
static inline bool rawpmc_identity_is_current(const struct rawpmc_identity *identity)
{
	const struct cred *cred = current_real_cred();

	return uid_eq(identity->uid, cred->uid) && uid_eq(identity->euid, cred->euid) &&
	       uid_eq(identity->suid, cred->suid) && gid_eq(identity->gid, cred->gid) &&
	       gid_eq(identity->egid, cred->egid) && gid_eq(identity->sgid, cred->sgid) &&
	       !memcmp(&identity->permitted, &cred->cap_permitted, sizeof(kernel_cap_t));
}

/* Whether the running thread's memory is still open to whoever proved access to @identity. */
static inline bool rawpmc_current_is_open(const struct rawpmc_identity *identity)
{
	return current->mm && rawpmc_current_is_dumpable() && rawpmc_identity_is_current(identity);
}

#endif /* RAWPMC_COMMON_ACCESS_H */
