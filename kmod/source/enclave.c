// SPDX-License-Identifier: GPL-2.0
/* Noticing that an enclave has hidden its work from the counters. */
#include <linux/mmu_notifier.h>

#include "source/enclave.h"

/*
 * Reading the status MSR is slow, and under a hypervisor it is an exit. It can be left
 * out while the CPU stays with one thread that has no enclave. Every SGX driver, and
 * KVM, puts an MMU notifier on the address space, and that shows for as long as it lives.
 */
static bool enclave_may_have_run(struct rawpmc_timeslice *known)
{
	struct mm_struct *mm = current->mm;
	struct rawpmc_timeslice now = {
		.task = current,
		.switches = current->nvcsw + current->nivcsw,
		.address_space = mm ? mm->context.ctx_id : 0,
	};

	if (!IS_ENABLED(CONFIG_MMU_NOTIFIER) || (mm && mm_has_notifiers(mm)))
		return true;
	if (now.task == known->task && now.switches == known->switches &&
	    now.address_space == known->address_space)
		return false;
	/* Elsewhere, the scheduler may have counted a switch that it has yet to make. */
	if (hardirq_count() && !in_nmi())
		*known = now;
	return true;
}

/* The status is cleared also for an enclave that is not ours to count. */
void rawpmc_enclave_update(struct rawpmc_cpu *cpu)
{
	if (enclave_may_have_run(&cpu->sources.without_enclave) &&
	    rawpmc_enclave_test_and_clear(cpu) && cpu->counting)
		cpu->record.tally.enclave++;
}
