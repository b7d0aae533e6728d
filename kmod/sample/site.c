// SPDX-License-Identifier: GPL-2.0
/* The thread and the address of a sample. */
#include "measurement_state.h"
#include "sample/sample.h"
#include "task/task.h"

/* Returns whether the measurement may know of the task. */
static bool fill_site(const struct rawpmc_cpu *cpu, struct rawpmc_site *site, unsigned long ip,
		      bool user)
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

void rawpmc_sample_add(const struct rawpmc_cpu *cpu, struct rawpmc_record *record, unsigned long ip,
		       struct pt_regs *regs)
{
	struct rawpmc_site *site = rawpmc_record_append(record, sizeof(*site));
	u32 flags = cpu->measurement->params.flags;

	if (!fill_site(cpu, site, ip, regs && user_mode(regs)))
		return;
	if (flags & RAWPMC_CONFIG_STACK)
		rawpmc_stack_add(cpu, record, site, regs);
	if (flags & RAWPMC_CONFIG_ENCLAVE)
		rawpmc_stack_add_enclave(cpu, record, site, regs);
}
