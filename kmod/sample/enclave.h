/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SGX enclaves. An interrupt or a fault inside one forces an asynchronous exit: the
 * CPU saves the registers in the enclave's state save area (SSA), and shows the
 * kernel made-up ones, with which the host program will resume it.
 */
#ifndef RAWPMC_ENCLAVE_H
#define RAWPMC_ENCLAVE_H

#include <linux/mm.h>
#include <linux/ptrace.h>

struct rawpmc_cpu;
struct rawpmc_record;

#define RAWPMC_ERESUME 3

/* A system call also leaves its return address in RCX, but then R11 holds the flags. */
static inline bool rawpmc_left_enclave(struct pt_regs *regs)
{
#ifdef CONFIG_X86_64
	return regs->ax == RAWPMC_ERESUME && regs->cx == regs->ip && user_mode(regs) && regs->bx &&
	       PAGE_ALIGNED(regs->bx) && !(regs->dx | regs->si | regs->di | regs->r11);
#else
	return false;
#endif
}

/* In the snapshot section: note whether an enclave has suppressed counting. */
void rawpmc_enclave_update(struct rawpmc_cpu *cpu);
/* Say where in its enclave the running thread is. @regs are its own, and it has left one. */
void rawpmc_enclave_add(struct rawpmc_record *record, unsigned int depth, bool may_read,
			struct pt_regs *regs);

#endif /* RAWPMC_ENCLAVE_H */
