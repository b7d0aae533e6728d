// SPDX-License-Identifier: GPL-2.0
/*
 * RDPMC without the right to it is a general protection fault, and so a SIGSEGV. A thread
 * can lose the right between looking at its page and using it: the measurement ends, or
 * the administrator writes 0 to the rdpmc attribute, of which no module is told.
 *
 * The fault is therefore fixed up like one in the kernel's own exception table. The
 * instruction is skipped, and the page tells the thread to throw that reading away.
 *
 * A restartable sequence would not do. The administrator's write restarts nothing, and a
 * restart at each preemption would change the count of the region that is being read.
 */
#include <linux/kprobes.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>
#include <asm/trapnr.h>

#include "task/fixup.h"
#include "task/self.h"

static const u8 rdpmc_opcode[] = { 0x0f, 0x33 };

static DEFINE_RAW_SPINLOCK(readers_lock);
static LIST_HEAD(readers);
static bool available;

static bool is_at_rdpmc(const struct pt_regs *regs)
{
	u8 code[sizeof(rdpmc_opcode)];

	return !copy_from_user_nofault(code, (const void __user *)regs->ip, sizeof(code)) &&
	       !memcmp(code, rdpmc_opcode, sizeof(code));
}

/* Returns whether the calling thread may have been reading one of its pages. */
static bool withdraw_pages(void)
{
	struct rawpmc_self *self;
	unsigned long flags;
	bool found = false;

	raw_spin_lock_irqsave(&readers_lock, flags);
	list_for_each_entry(self, &readers, link) {
		if (self->task != current || self->mm != current->mm ||
		    (self->busy && !READ_ONCE(*self->busy)))
			continue;
		rawpmc_self_withdraw(self);
		found = true;
	}
	raw_spin_unlock_irqrestore(&readers_lock, flags);
	return found;
}

/* Returns 0 if the fault is fixed up, so that report_fixed() is called. */
static int skip_rdpmc(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct pt_regs *user = (struct pt_regs *)regs_get_kernel_argument(regs, 0);
	int trap = regs_get_kernel_argument(regs, 1);

	if (trap != X86_TRAP_GP || !is_at_rdpmc(user) || !withdraw_pages())
		return 1;
	user->ip += sizeof(rdpmc_opcode);
	return 0;
}
NOKPROBE_SYMBOL(skip_rdpmc);

static int report_fixed(struct kretprobe_instance *call, struct pt_regs *regs)
{
	regs_set_return_value(regs, true);
	return 0;
}
NOKPROBE_SYMBOL(report_fixed);

/* The kernel asks this function whether a fault in user mode can be fixed up, and nothing else. */
static struct kretprobe probe = {
	.kp.symbol_name = "fixup_vdso_exception",
	.entry_handler = skip_rdpmc,
	.handler = report_fixed,
};

bool rawpmc_fixup_is_available(void)
{
	return available;
}

void rawpmc_fixup_add(struct rawpmc_self *self)
{
	mmgrab(current->mm);
	self->mm = current->mm;
	raw_spin_lock_irq(&readers_lock);
	list_add(&self->link, &readers);
	raw_spin_unlock_irq(&readers_lock);
}

void rawpmc_fixup_remove(struct rawpmc_self *self)
{
	if (!self->mm)
		return;
	raw_spin_lock_irq(&readers_lock);
	list_del(&self->link);
	raw_spin_unlock_irq(&readers_lock);
	mmdrop(self->mm);
	self->mm = NULL;
}

void rawpmc_fixup_init(void)
{
	/* All threads of a program fault at once, and each can be preempted before its return. */
	probe.maxactive = num_possible_cpus() + 256;
	available = !register_kretprobe(&probe);
}

void rawpmc_fixup_exit(void)
{
	if (available)
		unregister_kretprobe(&probe);
}
