/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SGX enclaves. An interrupt or a fault inside one forces an asynchronous exit: the
 * CPU saves the registers in the enclave's state save area (SSA), and shows the
 * kernel made-up ones, with which the host program will resume it.
 */
#ifndef RAWPMC_SOURCE_ENCLAVE_H
#define RAWPMC_SOURCE_ENCLAVE_H

#include <linux/mm.h>
#include <linux/ptrace.h>

#include "cpu_state.h"
#include "pmu/placeholder.h"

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

/* It does nothing on a CPU that has no enclaves. */
static inline void rawpmc_enclave_watch(struct rawpmc_cpu *cpu)
{
	if (cpu->counters.pmu.info.features & RAWPMC_PMU_ENCLAVE)
		cpu->sources.enclave_status_msr = cpu->counters.pmu.family->global_status;
}

static inline void rawpmc_enclave_unwatch(struct rawpmc_cpu *cpu)
{
	cpu->sources.enclave_status_msr = 0;
}

static __always_inline bool rawpmc_enclave_is_watched(const struct rawpmc_cpu *cpu)
{
	return cpu->sources.enclave_status_msr;
}

/* Read the status next time, in case an unknown driver runs enclaves that leave no other sign. */
static inline void rawpmc_enclave_forget(struct rawpmc_cpu *cpu)
{
	cpu->sources.without_enclave.task = NULL;
}

/* Whether an enclave has run since the last call. Others read and clear the status bit too. */
static inline bool rawpmc_enclave_test_and_clear(struct rawpmc_cpu *cpu)
{
	unsigned int before = cpu->sources.enclave_sightings;

	if (rawpmc_rdmsr_high(cpu->sources.enclave_status_msr) &
	    upper_32_bits(GLOBAL_STATUS_ASCI)) {
		rawpmc_wrmsr(cpu->counters.pmu.family->global_clear, GLOBAL_STATUS_ASCI);
		this_cpu_inc(rawpmc_enclave_sightings);
	}
	cpu->sources.enclave_sightings = this_cpu_read(rawpmc_enclave_sightings);
	return cpu->sources.enclave_sightings != before;
}

/* In the snapshot section: note whether an enclave has suppressed counting. */
void rawpmc_enclave_update(struct rawpmc_cpu *cpu);

#endif /* RAWPMC_SOURCE_ENCLAVE_H */
