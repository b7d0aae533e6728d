// SPDX-License-Identifier: GPL-2.0
/* The calls of a kernel function, counted by a kprobe. */
#include <linux/kprobes.h>

#include "source/source.h"

/* A call beyond these is missed, and flagged as a gap. */
#define MAX_SLEEPING_CALLS 256

struct kfunc {
	struct kretprobe kretprobe; /* only its kprobe, unless it has a handler */
	struct rawpmc_reading __percpu *readings; /* NULL with RAWPMC_EVENT_MACHINE */
	atomic64_t machine_calls;
};

static int count_call(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct kfunc *kfunc = container_of(kprobe, struct kfunc, kretprobe.kp);

	if (kfunc->readings)
		this_cpu_inc(kfunc->readings->count);
	else
		atomic64_inc(&kfunc->machine_calls);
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
	struct kfunc *kfunc = probe->state;
	struct kretprobe *kretprobe = &kfunc->kretprobe;

	if (!(event->flags & RAWPMC_EVENT_MACHINE))
		kfunc->readings = probe->readings;
	kretprobe->kp.symbol_name = event->symbol;
	if (!(event->flags & RAWPMC_EVENT_SUCCEEDED)) {
		kretprobe->kp.pre_handler = count_call;
		return register_kprobe(&kretprobe->kp);
	}
	kretprobe->handler = count_success;
	kretprobe->maxactive = num_possible_cpus() + MAX_SLEEPING_CALLS;
	return register_kretprobe(kretprobe);
}

static u64 kfunc_read(const struct rawpmc_probe *probe, u64 now)
{
	const struct kfunc *kfunc = probe->state;

	/* A kprobe that is hit inside another one's handler is not delivered. */
	this_cpu_write(probe->readings->missed, READ_ONCE(kfunc->kretprobe.kp.nmissed) +
							READ_ONCE(kfunc->kretprobe.nmissed));
	if (kfunc->readings)
		return this_cpu_read(kfunc->readings->count);
	return atomic64_read(&kfunc->machine_calls);
}

static void kfunc_stop(struct rawpmc_probe *probe)
{
	struct kfunc *kfunc = probe->state;

	if (kfunc->kretprobe.handler)
		unregister_kretprobe(&kfunc->kretprobe);
	else
		unregister_kprobe(&kfunc->kretprobe.kp);
}

const struct rawpmc_source_ops rawpmc_kfunc_ops = {
	.state_size = sizeof(struct kfunc),
	.start = kfunc_start,
	.read = kfunc_read,
	.stop = kfunc_stop,
};
