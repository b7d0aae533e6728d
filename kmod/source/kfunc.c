// SPDX-License-Identifier: GPL-2.0
/* The calls of a kernel function, counted by a kprobe. */
#include "source/source.h"

/* A call beyond these is missed, and flagged as a gap. */
#define MAX_SLEEPING_CALLS 256

static int count_call(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct rawpmc_probe *probe = container_of(kprobe, struct rawpmc_probe, kretprobe.kp);

	if (probe->calls)
		this_cpu_inc(*probe->calls);
	else
		atomic64_inc(&probe->machine_calls);
	return 0;
}
NOKPROBE_SYMBOL(count_call);

static int count_success(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct kretprobe *kretprobe = get_kretprobe(call);

	if (kretprobe && !IS_ERR_VALUE(regs_return_value(regs)))
		count_call(&kretprobe->kp, regs);
	return 0;
}
NOKPROBE_SYMBOL(count_success);

static int kfunc_start(struct rawpmc_probe *probe, const struct rawpmc_event *event)
{
	struct kretprobe *kretprobe = &probe->kretprobe;

	kretprobe->kp.symbol_name = event->symbol;
	if (!(event->flags & RAWPMC_EVENT_SUCCEEDED)) {
		kretprobe->kp.pre_handler = count_call;
		return register_kprobe(&kretprobe->kp);
	}
	kretprobe->handler = count_success;
	kretprobe->maxactive = num_possible_cpus() + MAX_SLEEPING_CALLS;
	return register_kretprobe(kretprobe);
}

static void kfunc_stop(struct rawpmc_probe *probe)
{
	if (probe->kretprobe.handler)
		unregister_kretprobe(&probe->kretprobe);
	else
		unregister_kprobe(&probe->kretprobe.kp);
}

const struct rawpmc_source_ops rawpmc_kfunc_ops = {
	.start = kfunc_start,
	.read = rawpmc_probe_read_calls,
	.stop = kfunc_stop,
};
