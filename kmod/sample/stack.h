/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_STACK_H
#define RAWPMC_STACK_H

#include "cpu.h"

/* Whether the running thread's memory is still open to whoever proved access to @identity. */
static inline bool rawpmc_current_is_open(const struct rawpmc_identity *identity)
{
	return current->mm && rawpmc_current_is_dumpable() && rawpmc_identity_is_current(identity);
}

/* @regs is NULL if the sample was put off, and what it interrupted is gone. */
void rawpmc_stack_add(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
		      const struct rawpmc_site *site, struct pt_regs *regs);
void rawpmc_stack_add_enclave(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
			      const struct rawpmc_site *site, struct pt_regs *regs);

#endif /* RAWPMC_STACK_H */
