// SPDX-License-Identifier: GPL-2.0
/*
 * Sharing a CPU's counters between measurements of different threads.
 *
 * The first one saves all free counters and the last one restores them, so a context
 * switch only has to write selects. Between threads the counters are idle and hold 0.
 * RDPMC therefore shows a program nothing but the counts of its own thread.
 */
#include <linux/slab.h>

#include "measurement_state.h"
#include "snapshot/snapshot.h"
#include "task/self.h"
#include "task/share.h"
#include "task/tracker.h"

/* One CPU's counters, which the measurements that share the CPU use in turn, or side by side. */
struct rawpmc_share {
	unsigned int users;
	struct rawpmc_counters pool;
	struct rawpmc_counter counters[RAWPMC_MAX_GENERAL + RAWPMC_MAX_FIXED];
};

int rawpmc_share_get(struct rawpmc_cpu *cpu, const struct rawpmc_cpu *other)
{
	cpu->task.share =
		other ? other->task.share :
			kzalloc_node(sizeof(*cpu->task.share), GFP_KERNEL, cpu_to_node(cpu->id));
	return cpu->task.share ? 0 : -ENOMEM;
}

/* The CPU has stopped, so its threads' switches no longer look at the share. */
void rawpmc_share_put(struct rawpmc_cpu *cpu, bool last)
{
	if (last)
		kfree(cpu->task.share);
	cpu->task.share = NULL;
}

static enum rawpmc_refusal claim_pool(struct rawpmc_share *share, const struct rawpmc_pmu *pmu)
{
	struct rawpmc_counters *pool = &share->pool;
	struct rawpmc_counter *counter;
	enum rawpmc_refusal refusal;
	u64 busy;

	if (rawpmc_pmu_read_busy(pmu, &busy))
		return RAWPMC_REFUSED_MSR_FAULT;
	memset(share->counters, 0, sizeof(share->counters));
	*pool = (struct rawpmc_counters){ .all = share->counters, .pmu = *pmu };
	pool->bits = rawpmc_pmu_bits(pmu) & ~busy;
	rawpmc_counters_describe(pool);

	refusal = rawpmc_counters_claim(pool);
	for_each_counter(counter, pool)
		if (!refusal && rawpmc_wrmsr(counter->count_msr, 0))
			refusal = RAWPMC_REFUSED_MSR_FAULT;
	return refusal;
}

/* At the start, or after a pause. Leave after a failure too. */
enum rawpmc_refusal rawpmc_share_join(struct rawpmc_cpu *cpu)
{
	struct rawpmc_share *share = cpu->task.share;
	enum rawpmc_refusal refusal = RAWPMC_REFUSED_NOTHING;

	if (!share->users)
		refusal = claim_pool(share, &cpu->counters.pmu);
	if (refusal) {
		rawpmc_counters_release(&share->pool);
		return refusal;
	}
	share->users += !cpu->task.joined;
	cpu->task.joined = true;
	return cpu->counters.bits & ~share->pool.bits ? RAWPMC_REFUSED_COUNTER_BUSY : refusal;
}

/* Once @cpu has given back its own counters. A restore that failed before is tried again. */
void rawpmc_share_leave(struct rawpmc_cpu *cpu)
{
	struct rawpmc_share *share = cpu->task.share;

	share->users -= cpu->task.joined;
	cpu->task.joined = false;
	rawpmc_enclave_unwatch(cpu);
	if (!share->users && share->pool.all)
		rawpmc_counters_release(&share->pool);
}

/* A thread of the measurement has come on to the CPU. After a failure, lose the CPU. */
enum rawpmc_refusal rawpmc_share_load(struct rawpmc_cpu *cpu)
{
	struct rawpmc_counters *counters = &cpu->counters;
	enum rawpmc_refusal refusal;

	cpu->loaded = true;
	if (!rawpmc_counters_take_shared(counters))
		return RAWPMC_REFUSED_COUNTER_BUSY;

	/* Whatever enclave has run before was not this thread's. */
	rawpmc_enclave_watch(cpu);
	if (rawpmc_enclave_is_watched(cpu))
		rawpmc_enclave_test_and_clear(cpu);
	refusal = rawpmc_counters_enter(counters, cpu->record.set);
	if (!refusal && cpu->trigger && cpu->trigger->arm(cpu))
		refusal = RAWPMC_REFUSED_MSR_FAULT;
	return refusal;
}

/* The same in mid-run, where a failure can only be flagged. */
void rawpmc_share_reload(struct rawpmc_cpu *cpu)
{
	if (cpu->lost)
		return;
	if (rawpmc_share_load(cpu))
		rawpmc_cpu_lose(cpu);
	cpu->reading = cpu->loaded;
}

/* On fresh totals. */
void rawpmc_share_unload(struct rawpmc_cpu *cpu)
{
	rawpmc_cpu_check_at_switch(cpu);
	if (!cpu->loaded)
		return;
	rawpmc_stall_check_leaving(cpu);
	if (cpu->trigger)
		cpu->trigger->suspend(cpu);
	cpu->loaded = false;
	cpu->reading = false;
	rawpmc_enclave_unwatch(cpu);
	if (rawpmc_counters_release_shared(&cpu->counters))
		rawpmc_cpu_lose(cpu);
}

/* The trial needs the counters, which the thread that it has interrupted may be using. */
enum rawpmc_refusal rawpmc_share_try(struct rawpmc_cpu *cpu)
{
	struct rawpmc_share *share = cpu->task.share;
	struct rawpmc_tracker_cpu *local;
	enum rawpmc_refusal refusal;
	struct rawpmc_cpu *user;

	for_each_running(local) {
		user = local->cpu;
		if (!share || !user || user->task.share != share)
			continue;
		rawpmc_snapshot_enter(user);
		user->task.interrupted = user->loaded;
		if (user->loaded) {
			rawpmc_update_totals(user, rawpmc_now(user));
			rawpmc_share_unload(user);
		}
	}
	refusal = rawpmc_counters_try(&cpu->counters, cpu->measurement->params.nr_sets);
	for_each_running(local) {
		user = local->cpu;
		if (!share || !user || user->task.share != share)
			continue;
		if (user->task.interrupted) {
			rawpmc_share_reload(user);
			rawpmc_self_publish(user);
		}
		rawpmc_snapshot_leave(user);
	}
	return refusal;
}
