// SPDX-License-Identifier: GPL-2.0
/* The thread and the address of a sample. */
#include "measurement_state.h"
#include "sample/sample.h"
#include "task/task.h"

/* Returns whether the measurement may know of the task. */
static __always_inline bool fill_site(const struct rawpmc_cpu *cpu, struct rawpmc_site *site,
				      unsigned long ip, bool user)
{
	const struct rawpmc_measurement *measurement = cpu->measurement;
	const struct rawpmc_thread *thread = rawpmc_cpu_thread(cpu);
	u32 flags = measurement->params.flags;

	memset(site, 0, sizeof(*site));
	if (!ip)
		return false;
	if (thread) {
		site->pid = thread->sum.key.pid;
		site->tid = thread->sum.key.tid;
	} else if ((flags & RAWPMC_CONFIG_ANY_TASK) && cpu->counting) {
		site->pid = task_tgid_nr_ns(current, measurement->pid_ns);
		site->tid = task_pid_nr_ns(current, measurement->pid_ns);
	} else {
		return false;
	}

	if (!user)
		site->flags = RAWPMC_SITE_KERNEL;
	if (user || (flags & RAWPMC_CONFIG_KERNEL_IP))
		site->ip = ip;
	return true;
}

static __always_inline void add_stacks(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
				       const struct rawpmc_site *site, struct pt_regs *regs)
{
	u32 flags = cpu->measurement->params.flags;

	if (flags & RAWPMC_CONFIG_STACK)
		rawpmc_stack_add(cpu, record, site, regs);
	if (flags & RAWPMC_CONFIG_ENCLAVE)
		rawpmc_stack_add_enclave(cpu, record, site, regs);
}

void rawpmc_sample_add(const struct rawpmc_cpu *cpu, struct rawpmc_record *record, unsigned long ip,
		       struct pt_regs *regs)
{
	struct rawpmc_site *site = rawpmc_record_append(record, sizeof(*site));

	if (fill_site(cpu, site, ip, regs && user_mode(regs)))
		add_stacks(cpu, record, site, regs);
}

/* An instruction in user mode can touch the kernel's memory too, as in a system call. */
static void add_access(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
		       const struct rawpmc_precise_sample *sample, struct pt_regs *regs)
{
	bool sees_kernel = cpu->measurement->params.flags & RAWPMC_CONFIG_KERNEL_IP;
	struct rawpmc_access *access;

	if (!sees_kernel &&
	    (sample->ip >= TASK_SIZE_MAX || sample->access.address >= TASK_SIZE_MAX))
		return;
	if (!rawpmc_may_read_current(cpu))
		return;
	access = rawpmc_record_add_part(record, RAWPMC_PART_ACCESS, sizeof(*access));
	*access = sample->access;
	access->stack_pointer = regs && user_mode(regs) ? regs->sp : 0;
}

void rawpmc_sample_add_precise(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
			       const struct rawpmc_precise_sample *sample, struct pt_regs *regs)
{
	struct rawpmc_site *site = rawpmc_record_append(record, sizeof(*site));
	bool user = sample->ip < TASK_SIZE_MAX;

	if (!fill_site(cpu, site, sample->ip, user))
		return;
	site->flags |= RAWPMC_SITE_EXACT;
	/* The skid has led into the kernel, or out of it. */
	if (regs && user != !!user_mode(regs))
		regs = NULL;
	add_stacks(cpu, record, site, regs);
	if (sample->access.operations && cpu->counters.sampler.with_data)
		add_access(cpu, record, sample, regs);
}
