/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_SELF_H
#define RAWPMC_TASK_SELF_H

#include <linux/rawpmc.h>
#include <linux/types.h>

struct mm_struct;
struct rawpmc_cpu;
struct rawpmc_thread;
struct task_struct;

/* The page through which a thread reads its own totals. Only the thread's CPU writes it. */
struct rawpmc_self {
	struct rawpmc_self_page *page;
	const struct task_struct *task; /* that made it; a key, never followed */
	u32 tally; /* the CPU's disturbances when they were last looked at */
	bool withdrawn; /* its RDPMC has faulted, so the page stays stale */

	/* For fixup.c, while the thread may use RDPMC. */
	struct list_head link;
	struct mm_struct *mm; /* NULL at other times */
	const u32 *busy; /* the thread reads only while this is not 0; or NULL */
};

struct rawpmc_self *rawpmc_self_create(void);
void rawpmc_self_destroy(struct rawpmc_self *self);
/* Once the CPU has its events. */
void rawpmc_self_prepare(struct rawpmc_cpu *cpu);
/* For the calling thread, if the page is its own and measurement @id allows it. */
void rawpmc_self_begin_rdpmc(struct rawpmc_self *self, u64 id);
/* The thread has no more reason to use RDPMC, and a fault is its own from here on. */
void rawpmc_self_end_rdpmc(struct rawpmc_self *self);
void rawpmc_self_stop(struct rawpmc_self *self);

/* With interrupts off. */
void rawpmc_self_arrive(struct rawpmc_cpu *cpu);
void rawpmc_self_resume(struct rawpmc_cpu *cpu);
void rawpmc_self_publish(struct rawpmc_cpu *cpu);
void rawpmc_self_publish_switch(struct rawpmc_cpu *cpu, const struct rawpmc_thread *prev);
void rawpmc_self_disturb(struct rawpmc_self *self, u32 cause);
void rawpmc_self_withdraw(struct rawpmc_self *self);

#endif /* RAWPMC_TASK_SELF_H */
