// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping perf off one CPU, and leaving it the others.
 *
 * The placeholder is a pinned, exclusive perf event that counts nothing. While it is active, perf
 * puts no other event on that CPU's counters. Flexible events wait, and perf reports for how long.
 * Pinned ones that come later go into their error state.
 *
 * Pinned events of a CPU go on in the order of their age. So an older one that is enabled in
 * mid-run evicts the placeholder, and the measurement then has to give way.
 *
 * perf still closes the global control for a moment in each NMI, and whenever it tries to schedule
 * its waiting events. Only its own code runs meanwhile, so no count of user mode is lost.
 */
#include <linux/cred.h>
#include <linux/sched/task.h>
#include <linux/smp.h>

#include "common/access.h"
#include "pmu/placeholder.h"
#include "pmu/watchdog.h"

DEFINE_PER_CPU(struct rawpmc_placeholder, rawpmc_placeholder);
DEFINE_PER_CPU(unsigned int, rawpmc_enclave_sightings);

/* It is not exclude_guest, so KVM's mediated PMU and it exclude each other on the whole machine. */
static struct perf_event *create_event(unsigned int id, u32 type, u64 config)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.disabled = 1,
		.pinned = 1,
		.exclusive = 1,
		.exclude_user = 1,
		.exclude_kernel = 1,
	};
	/* perf wants privilege for any event of a CPU, but it is the module that has this one. */
	struct cred *kernel = prepare_kernel_cred(&init_task);
	const struct cred *caller;
	struct perf_event *event;

	if (!kernel)
		return ERR_PTR(-ENOMEM);
	caller = override_creds(kernel);
	event = perf_event_create_kernel_counter(&attr, id, NULL, NULL, NULL);
	revert_creds(caller);
	put_cred(kernel);
	return event;
}

static struct perf_event *create(unsigned int id, const struct rawpmc_pmu *pmu)
{
	u64 config = pmu->family->placeholder_select;
	struct perf_event *event, *generic;

	if (!(pmu->info.features & RAWPMC_PMU_HYBRID))
		return create_event(id, PERF_TYPE_RAW, config);

	/* perf has a PMU for each type of core, and finds the right one only for a generic event. */
	generic = create_event(id, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	if (IS_ERR(generic))
		return generic;
	event = create_event(id, generic->pmu->type, config);
	perf_event_release_kernel(generic);
	return event;
}

/* Under RCU. An event of a cgroup is inactive until that runs, and would evict the placeholder. */
static enum rawpmc_refusal find_pinned(const struct perf_event *own, struct perf_event_context *ctx,
				       u32 flags, struct rawpmc_holder *holder)
{
	struct task_struct *task = READ_ONCE(ctx->task), *owner;
	enum rawpmc_refusal refusal = RAWPMC_REFUSED_NOTHING;
	struct perf_event *event;

	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		if (event->pmu != own->pmu || !event->attr.pinned ||
		    READ_ONCE(event->state) <
			    (task ? PERF_EVENT_STATE_ACTIVE : PERF_EVENT_STATE_INACTIVE))
			continue;
		if (!task && rawpmc_is_watchdog(event)) {
			if (!rawpmc_watchdog_may_pause(flags))
				refusal = RAWPMC_REFUSED_WATCHDOG;
			continue;
		}
		/* KVM's events belong to the kernel, and follow the guest's thread. */
		owner = READ_ONCE((event->parent ?: event)->owner);
		owner = IS_ERR_OR_NULL(owner) ? task : owner;
		if (!IS_ERR_OR_NULL(owner))
			rawpmc_task_describe(owner, holder);
		return RAWPMC_REFUSED_RESERVED;
	}
	return refusal;
}

/* The running task's pinned events would yield, but a guest's counters would stop without a sign. */
static enum rawpmc_refusal find_holder(const struct perf_event *own, u32 flags,
				       struct rawpmc_holder *holder)
{
	struct perf_cpu_context *cpu_context = container_of(own->ctx, struct perf_cpu_context, ctx);
	struct perf_event_context *task_context;
	enum rawpmc_refusal refusal;

	rcu_read_lock();
	refusal = find_pinned(own, own->ctx, flags, holder);
	task_context = READ_ONCE(cpu_context->task_ctx);
	if (!refusal && task_context)
		refusal = find_pinned(own, task_context, flags, holder);
	rcu_read_unlock();
	return refusal;
}

/*
 * Where the placeholder has a real counter, perf leaves that alone once it is stopped, as it does
 * for a throttled event. It takes it back only when it sorts its pinned events anew.
 */
static void settle(void *data)
{
	struct rawpmc_placeholder *placeholder = this_cpu_ptr(&rawpmc_placeholder);
	const struct rawpmc_pmu_info *info = &placeholder->pmu.info;
	struct perf_event *event = data;

	if (event->state != PERF_EVENT_STATE_ACTIVE)
		return;
	event->pmu->stop(event, PERF_EF_UPDATE);
	WRITE_ONCE(placeholder->event, event);
	WRITE_ONCE(placeholder->guards_status,
		   info->kind == RAWPMC_PMU_AMD_V2 || (info->features & RAWPMC_PMU_ENCLAVE));
}

/* AMD has no counter for the placeholder alone. Measurements use the highest one last. */
static void save_registers(void *unused)
{
	struct rawpmc_placeholder *placeholder = this_cpu_ptr(&rawpmc_placeholder);
	const struct rawpmc_family *family = placeholder->pmu.family;
	struct rawpmc_overwritten *saved = &placeholder->saved;
	u32 general = placeholder->pmu.info.general;

	*saved = (struct rawpmc_overwritten){ .counter = -1 };
	if (rawpmc_pmu_read_busy(&placeholder->pmu, &saved->busy) ||
	    (family->global_ctrl && rawpmc_rdmsr(family->global_ctrl, &saved->global)))
		saved->busy = U64_MAX;
	if (placeholder->pmu.info.vendor != RAWPMC_VENDOR_AMD)
		return;
	saved->counter = __fls((general & ~saved->busy) ?: general);
	if (rawpmc_rdmsr(rawpmc_bank_msr(&family->selects, saved->counter), &saved->select) ||
	    rawpmc_rdmsr(rawpmc_bank_msr(&family->counts, saved->counter), &saved->count) ||
	    (saved->busy & BIT_ULL(saved->counter)))
		saved->busy = U64_MAX;
}

/* If others have started or stopped counters meanwhile, the registers are theirs. */
static void restore_registers(void *unused)
{
	struct rawpmc_placeholder *placeholder = this_cpu_ptr(&rawpmc_placeholder);
	const struct rawpmc_family *family = placeholder->pmu.family;
	const struct rawpmc_overwritten *saved = &placeholder->saved;
	u64 busy;

	if (rawpmc_pmu_read_busy(&placeholder->pmu, &busy) || busy != saved->busy)
		return;
	if (saved->counter >= 0) {
		rawpmc_wrmsr(rawpmc_bank_msr(&family->counts, saved->counter), saved->count);
		rawpmc_wrmsr(rawpmc_bank_msr(&family->selects, saved->counter), saved->select);
	}
	if (family->global_ctrl && !(busy & ~saved->global))
		rawpmc_wrmsr(family->global_ctrl, saved->global);
}

static void destroy(struct perf_event *event)
{
	unsigned int id = event->cpu;

	perf_event_disable(event);
	rawpmc_watchdog_resume_beside(event);
	perf_event_release_kernel(event);
	smp_call_function_single(id, restore_registers, NULL, true);
}

static enum rawpmc_refusal place(unsigned int id, struct rawpmc_holder *holder)
{
	struct rawpmc_placeholder *placeholder = per_cpu_ptr(&rawpmc_placeholder, id);
	enum rawpmc_refusal refusal;
	struct perf_event *event;

	smp_call_function_single(id, save_registers, NULL, true);
	event = create(id, &placeholder->pmu);
	/* perf has no driver for this PMU, so there is nobody to keep off. */
	if (PTR_ERR_OR_ZERO(event) == -ENOENT)
		return RAWPMC_REFUSED_NOTHING;
	if (PTR_ERR_OR_ZERO(event) == -ENOMEM)
		return RAWPMC_REFUSED_NO_MEMORY;
	if (IS_ERR(event))
		return PTR_ERR(event) == -EOPNOTSUPP ? RAWPMC_REFUSED_MEDIATED :
						       RAWPMC_REFUSED_RESERVED;

	refusal = find_holder(event, placeholder->flags, holder);
	if (refusal) {
		perf_event_release_kernel(event);
		return refusal;
	}
	rawpmc_watchdog_pause_beside(event);
	/* perf tries an event's earlier counter first. */
	event->hw.idx = placeholder->saved.counter;
	perf_event_enable(event);
	smp_call_function_single(id, settle, event, true);
	if (placeholder->event)
		return RAWPMC_REFUSED_NOTHING;
	destroy(event);
	return RAWPMC_REFUSED_RESERVED;
}

/* The CPU may still be looking at the event, but its release waits for that CPU. */
void rawpmc_placeholder_pause(unsigned int id)
{
	struct rawpmc_placeholder *placeholder = per_cpu_ptr(&rawpmc_placeholder, id);
	struct perf_event *event = placeholder->event;

	WRITE_ONCE(placeholder->guards_status, false);
	WRITE_ONCE(placeholder->event, NULL);
	WRITE_ONCE(placeholder->refused, false);
	if (event)
		destroy(event);
}

void rawpmc_placeholder_resume(unsigned int id)
{
	struct rawpmc_placeholder *placeholder = per_cpu_ptr(&rawpmc_placeholder, id);
	struct rawpmc_holder unused;

	if (placeholder->users && !placeholder->event)
		WRITE_ONCE(placeholder->refused, place(id, &unused));
}

enum rawpmc_refusal rawpmc_placeholder_get(unsigned int id, const struct rawpmc_pmu *pmu, u32 flags,
					   struct rawpmc_holder *holder)
{
	struct rawpmc_placeholder *placeholder = per_cpu_ptr(&rawpmc_placeholder, id);
	enum rawpmc_refusal refusal = RAWPMC_REFUSED_NOTHING;
	const struct perf_event *event = placeholder->event;

	if (!placeholder->users) {
		placeholder->pmu = *pmu;
		placeholder->flags = flags;
		if (cpu_online(id))
			refusal = place(id, holder);
	} else if (event && READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE) {
		refusal = find_holder(event, flags, holder) ?: RAWPMC_REFUSED_RESERVED;
	} else if (placeholder->refused) {
		refusal = RAWPMC_REFUSED_RESERVED;
	}
	placeholder->users += !refusal;
	return refusal;
}

void rawpmc_placeholder_put(unsigned int id)
{
	if (!--per_cpu(rawpmc_placeholder, id).users)
		rawpmc_placeholder_pause(id);
}

/*
 * On Intel, perf's handler clears every bit of the status, also the one for enclaves.
 *
 * On AMD it warns of an overflow that is not its own. The counters are therefore stopped here
 * already, so that none can overflow between the two handlers. perf starts them again.
 */
void rawpmc_placeholder_guard_status(void)
{
	const struct rawpmc_pmu *pmu = this_cpu_ptr(&rawpmc_placeholder.pmu);

	if (pmu->info.vendor == RAWPMC_VENDOR_INTEL) {
		if (rawpmc_rdmsr_high(pmu->family->global_status) &
		    upper_32_bits(GLOBAL_STATUS_ASCI))
			this_cpu_inc(rawpmc_enclave_sightings);
	} else if (rawpmc_beside_perf() && !rawpmc_placeholder_is_evicted()) {
		rawpmc_wrmsr(pmu->family->global_ctrl, 0);
		rawpmc_wrmsr(pmu->family->global_clear, pmu->info.general);
	}
}
