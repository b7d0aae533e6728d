// SPDX-License-Identifier: GPL-2.0
/*
 * Counting asynchronous exits from enclaves. No counter has the event, and the exits
 * enter the kernel by many ways. But there is one way back, except from an NMI.
 */
#include <linux/cpuhotplug.h>
#include <linux/mutex.h>
#include <linux/sched/task_stack.h>
#include <linux/user-return-notifier.h>
#include <asm/irq_regs.h>
#include <asm/nmi.h>

#include "pmu/pmi.h"
#include "source/enclave.h"
#include "source/source.h"

#define NMI_HANDLER_NAME KBUILD_MODNAME "-enclave"

static DEFINE_PER_CPU(unsigned long, all_exits);
static DEFINE_PER_CPU(unsigned long, own_exits);
/* The thread that rawpmc last interrupted in an enclave, until it returns; never followed. */
static DEFINE_PER_CPU(const struct task_struct *, interrupted);

static u64 read_all(const struct rawpmc_probe *probe, u64 now)
{
	return this_cpu_read(all_exits);
}

/*
 * Each of rawpmc's interrupts reads its sources, so this is where it shows, at no cost to
 * other measurements. It is counted with the exit itself, so both fall in the same row.
 */
static u64 read_own(const struct rawpmc_probe *probe, u64 now)
{
	struct pt_regs *regs = hardirq_count() && !in_nmi() ? get_irq_regs() : NULL;

	if (regs && rawpmc_left_enclave(regs))
		this_cpu_write(interrupted, current);
	return this_cpu_read(own_exits);
}

#if defined(CONFIG_X86_64) && defined(CONFIG_USER_RETURN_NOTIFIER)

static void count_return(struct user_return_notifier *notifier)
{
	if (!rawpmc_left_enclave(task_pt_regs(current)))
		return;
	this_cpu_inc(all_exits);
	if (this_cpu_read(interrupted) == current) {
		this_cpu_write(interrupted, NULL);
		this_cpu_inc(own_exits);
	}
}

/* It runs before the overflow's handler, and so finds the trigger not yet reloaded. */
static int count_nmi(unsigned int type, struct pt_regs *regs)
{
	const struct rawpmc_counters *armed = this_cpu_read(rawpmc_nmi_state.armed);

	if (!rawpmc_left_enclave(regs))
		return NMI_DONE;
	this_cpu_inc(all_exits);
	if (armed && !(rawpmc_rdpmc(armed->pmi.rdpmc) & armed->pmi.sign))
		this_cpu_inc(own_exits);
	return NMI_DONE;
}

static DEFINE_PER_CPU(struct user_return_notifier, notifiers);
static DEFINE_MUTEX(watch_lock);
static unsigned int watchers;
static int hotplug_state;

/* KVM changes the same list, also from an interrupt. */
static int watch_cpu(unsigned int cpu)
{
	local_irq_disable();
	this_cpu_write(interrupted, NULL);
	/* An initialiser would not do: a module's per-CPU data is not relocated. */
	this_cpu_write(notifiers.on_user_return, count_return);
	user_return_notifier_register(this_cpu_ptr(&notifiers));
	local_irq_enable();
	return 0;
}

static int unwatch_cpu(unsigned int cpu)
{
	local_irq_disable();
	user_return_notifier_unregister(this_cpu_ptr(&notifiers));
	local_irq_enable();
	return 0;
}

static int start_watching(void)
{
	int err = register_nmi_handler(NMI_LOCAL, count_nmi, NMI_FLAG_FIRST, NMI_HANDLER_NAME);

	if (err)
		return err;
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "x86/rawpmc:enclave", watch_cpu,
					  unwatch_cpu);
	if (hotplug_state >= 0)
		return 0;
	unregister_nmi_handler(NMI_LOCAL, NMI_HANDLER_NAME);
	return hotplug_state;
}

static int exits_start(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	int err = 0;

	mutex_lock(&watch_lock);
	if (!watchers)
		err = start_watching();
	if (!err)
		watchers++;
	mutex_unlock(&watch_lock);
	return err;
}

static void exits_stop(struct rawpmc_probe *probe)
{
	mutex_lock(&watch_lock);
	if (!--watchers) {
		cpuhp_remove_state(hotplug_state);
		unregister_nmi_handler(NMI_LOCAL, NMI_HANDLER_NAME);
	}
	mutex_unlock(&watch_lock);
}

#else

static int exits_start(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	return -ENOENT;
}

static void exits_stop(struct rawpmc_probe *probe)
{
}

#endif

static enum rawpmc_refusal exits_open(const struct rawpmc_probe *probe,
				      const struct rawpmc_pmu_info *info,
				      struct rawpmc_event *event)
{
	return info->features & RAWPMC_PMU_ENCLAVE ? RAWPMC_REFUSED_NOTHING :
						     RAWPMC_REFUSED_NO_SOURCE;
}

const struct rawpmc_source_ops rawpmc_exit_ops = {
	.start = exits_start,
	.open = exits_open,
	.read = read_all,
	.stop = exits_stop,
};

/* Only those that rawpmc's interrupts caused. */
const struct rawpmc_source_ops rawpmc_own_exit_ops = {
	.start = exits_start,
	.open = exits_open,
	.read = read_own,
	.stop = exits_stop,
};
