// SPDX-License-Identifier: GPL-2.0
/*
 * Sharing a CPU's counters between measurements of different threads.
 *
 * The first one saves all free counters and the last one restores them, so a context
 * switch only has to write selects. Between threads the counters are idle and hold 0.
 * RDPMC therefore shows a program nothing but the counts of its own thread.
 */
#include "measurement/writes.h"
#include "pmu/pmi.h"
#include "snapshot/snapshot.h"
#include "task/share.h"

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
	pool->bits = (pmu->info.general | (u64)pmu->info.fixed << GLOBAL_FIXED_SHIFT) & ~busy;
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
	struct rawpmc_share *share = cpu->share;
	enum rawpmc_refusal refusal = RAWPMC_REFUSED_NOTHING;

	if (!share->users)
		refusal = claim_pool(share, &cpu->counters.pmu);
	if (refusal) {
		rawpmc_counters_release(&share->pool);
		return refusal;
	}
	share->users += !cpu->joined;
	cpu->joined = true;
	return cpu->counters.bits & ~share->pool.bits ? RAWPMC_REFUSED_COUNTER_BUSY : refusal;
}

/* Once @cpu has given back its own counters. A restore that failed before is tried again. */
void rawpmc_share_leave(struct rawpmc_cpu *cpu)
{
	struct rawpmc_share *share = cpu->share;

	if (share->borrower == cpu)
		share->borrower = NULL;
	share->users -= cpu->joined;
	cpu->joined = false;
	cpu->enclave_status = 0;
	if (!share->users && share->pool.all)
		rawpmc_counters_release(&share->pool);
}

/* Go on with the period where the measurement's last thread on this CPU left it. */
static int resume_trigger(struct rawpmc_cpu *cpu)
{
	struct rawpmc_trigger *trigger = &cpu->trigger;
	u64 due = trigger->due, last_ns = trigger->last_ns;
	int err;

	if (!cpu->trigger_remaining)
		return rawpmc_overflow_start(cpu);
	err = rawpmc_trigger_arm(cpu, cpu->trigger_remaining);
	trigger->due = due;
	trigger->last_ns = last_ns;
	return err;
}

/* An overflow that has not been served yet comes again, soon after the next load. */
static void suspend_trigger(struct rawpmc_cpu *cpu)
{
	struct rawpmc_trigger *trigger = &cpu->trigger;
	u64 count, remaining = 0;

	rawpmc_trigger_disarm(cpu);
	count = rawpmc_rdpmc(trigger->rdpmc);
	if ((count & trigger->sign) && !READ_ONCE(cpu->deferred))
		remaining = -count & trigger->mask;
	cpu->trigger_remaining = clamp_t(u64, remaining, trigger->min_remaining, RAWPMC_MAX_PERIOD);
}

/* A thread of the measurement has come on to the CPU. After a failure, lose the CPU. */
enum rawpmc_refusal rawpmc_share_load(struct rawpmc_cpu *cpu)
{
	struct rawpmc_counters *counters = &cpu->counters;
	enum rawpmc_refusal refusal;

	cpu->share->borrower = cpu;
	cpu->loaded = true;
	__this_cpu_write(rawpmc_last_loaded, cpu);
	if (!rawpmc_counters_borrow(counters))
		return RAWPMC_REFUSED_COUNTER_BUSY;

	/* The status bit is sticky, and whatever set it was not this thread. */
	if (counters->pmu.info.features & RAWPMC_PMU_ENCLAVE) {
		cpu->enclave_status = counters->pmu.family->global_status;
		if (rawpmc_rdmsr_high(cpu->enclave_status) & upper_32_bits(GLOBAL_STATUS_ASCI))
			rawpmc_wrmsr(counters->pmu.family->global_clear, GLOBAL_STATUS_ASCI);
	}
	refusal = rawpmc_counters_enter(counters, cpu->record.set);
	if (!refusal && counters->trigger && resume_trigger(cpu))
		refusal = RAWPMC_REFUSED_MSR_FAULT;
	return refusal;
}

/* On fresh totals. */
void rawpmc_share_unload(struct rawpmc_cpu *cpu)
{
	rawpmc_cpu_check(cpu, cpu->record.time_ns);
	if (!cpu->loaded)
		return;
	rawpmc_stall_check_leaving(cpu);
	if (cpu->counters.trigger)
		suspend_trigger(cpu);
	cpu->loaded = false;
	cpu->reading = false;
	cpu->enclave_status = 0;
	if (rawpmc_counters_give_back(&cpu->counters))
		rawpmc_cpu_lose(cpu);
}
