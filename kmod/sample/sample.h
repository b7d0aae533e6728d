/* SPDX-License-Identifier: GPL-2.0 */
/* Where a thread was when a snapshot interrupted it. All of this runs in NMIs too. */
#ifndef RAWPMC_SAMPLE_SAMPLE_H
#define RAWPMC_SAMPLE_SAMPLE_H

#include <linux/ptrace.h>
#include <linux/rawpmc.h>

struct rawpmc_cpu;
struct rawpmc_precise_sample;

/*
 * Add the site, and the parts that the measurement asks for. @ip is 0 if the snapshot
 * interrupted nothing that is worth naming. @regs is NULL if it was put off, and what it
 * interrupted is gone.
 */
void rawpmc_sample_add(const struct rawpmc_cpu *cpu, struct rawpmc_record *record, unsigned long ip,
		       struct pt_regs *regs);
void rawpmc_sample_add_precise(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
			       const struct rawpmc_precise_sample *sample, struct pt_regs *regs);

/* Whether the measurement may see what is in the running thread's memory. */
bool rawpmc_may_read_current(const struct rawpmc_cpu *cpu);
void rawpmc_stack_add(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
		      const struct rawpmc_site *site, struct pt_regs *regs);
void rawpmc_stack_add_enclave(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
			      const struct rawpmc_site *site, struct pt_regs *regs);
/* Say where in its enclave the running thread is. @regs are its own, and it has left one. */
void rawpmc_enclave_add(struct rawpmc_record *record, unsigned int depth, bool may_read,
			struct pt_regs *regs);

#endif /* RAWPMC_SAMPLE_SAMPLE_H */
