// SPDX-License-Identifier: GPL-2.0
/*
 * Writes to our counters by the rest of the kernel. A tracepoint tells of each, but only
 * afterwards, so what was counted since the last reading is lost. rawpmc's own are not traced.
 *
 * One writer comes uninvited. perf zeroes the counters that it has used, the NMI watchdog's
 * too, when the CPU next switches to an address space that may use RDPMC. That can be at
 * any time in a run, and a module can neither prevent it nor bring it forward without
 * waiting to be scheduled on that CPU. So the counters are read just before such a switch.
 *
 * The other is a perf event that evicts the placeholder. Its first write is the moment to give way.
 */
#include <asm/msr-trace.h>
#include <trace/events/tlb.h>

#include "common/hook.h"
#include "measurement/writes.h"
#include "pmu/placeholder.h"
#include "pmu/pmi.h"
#include "snapshot/snapshot.h"
#include "task/self.h"
#include "task/task.h"
#include "task/tracker.h"

/* Longer than a switch of address space takes, even under a hypervisor. */
#define SWITCH_NS (250 * NSEC_PER_USEC)

/* A counter has at most this many addresses. */
#define NR_ADDRESSES 4
/* Modulo this, no counter has the address of an MSR that the kernel writes often. */
#define FILTER_BITS 8192

/* The reading before a CPU's latest switch of address space. */
struct before_switch {
	const struct task_struct *task; /* a key, never followed */
	bool in_task; /* an idle CPU also switches in the interrupt of a TLB flush */
	u64 time_ns;
	u64 trigger_count;
};

struct write {
	u32 msr;
	u64 value;
};

typedef void visitor_t(struct rawpmc_cpu *cpu, void *data);

static DEFINE_PER_CPU(struct before_switch, before_switch);
/* The measurement that has this CPU's counters to itself, or NULL. */
static DEFINE_PER_CPU(struct rawpmc_cpu *, sole_owner);
/* perf may have yet to zero one of its counters, for a process that it has just allowed RDPMC. */
static DEFINE_PER_CPU(bool, awaits_zeroing);

static DEFINE_MUTEX(lock);
static struct rawpmc_hook flush_hook, write_hook;
static bool wanted, asleep;
/* The addresses of all counters of the PMUs that have been measured. */
static DECLARE_BITMAP(filter, FILTER_BITS) __read_mostly;

/* A counter that perf has zeroed, or has never used, still holds 0. */
void rawpmc_writes_set_owner(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_counter *counter;

	if (!cpu->counters.bits)
		return;
	__this_cpu_write(sole_owner, cpu);
	for_each_counter(counter, &cpu->counters)
		if (counter->saved_count && rawpmc_beside_perf())
			__this_cpu_write(awaits_zeroing, true);
}

void rawpmc_writes_clear_owner(struct rawpmc_cpu *cpu)
{
	if (__this_cpu_cmpxchg(sole_owner, cpu, NULL) == cpu)
		__this_cpu_write(awaits_zeroing, false);
}

/* An NMI may have come in the middle of a snapshot, and must leave that alone. */
static __always_inline void visit_if_loaded(struct rawpmc_cpu *cpu, visitor_t *visit, void *data)
{
	if (!cpu || !cpu->loaded || !cpu->counters.bits || rawpmc_snapshot_is_busy(cpu))
		return;
	rawpmc_snapshot_enter(cpu);
	visit(cpu, data);
	rawpmc_snapshot_leave(cpu);
}

/* With interrupts off: each measurement that has counters loaded on this CPU. */
static __always_inline void visit_loaded(visitor_t *visit, void *data)
{
	struct rawpmc_cpu *owner = __this_cpu_read(sole_owner);
	struct rawpmc_tracker_cpu *local;

	if (in_nmi())
		return;
	if (owner)
		visit_if_loaded(owner, visit, data);
	else
		for_each_running(local)
			visit_if_loaded(local->cpu, visit, data);
}

static void read_counters(struct rawpmc_cpu *cpu, void *data)
{
	struct before_switch *before = this_cpu_ptr(&before_switch);

	before->task = current;
	before->in_task = in_task();
	before->time_ns = rawpmc_now(cpu);
	rawpmc_update_for(cpu, before->time_ns, RAWPMC_UPDATE_SWITCH);
	if (cpu->counters.trigger)
		before->trigger_count = rawpmc_rdpmc(cpu->counters.pmi.rdpmc);
}

static noinline void read_before_switch(void)
{
	visit_loaded(read_counters, NULL);
}

/* Where everyone may use RDPMC, CR4.PCE is set already. */
static notrace void on_tlb_flush(void *data, int reason, unsigned long pages)
{
	if (reason == TLB_FLUSH_ON_TASK_SWITCH &&
	    (__this_cpu_read(awaits_zeroing) || (__read_cr4() & X86_CR4_PCE)))
		read_before_switch();
}

static bool was_read_before_switch(const struct rawpmc_cpu *cpu)
{
	const struct before_switch *before = this_cpu_ptr(&before_switch);

	return before->task == current && before->in_task == in_task() &&
	       rawpmc_now(cpu) - before->time_ns < SWITCH_NS;
}

/* Returns how many there are. The same one may come up twice. */
static unsigned int list_addresses(const struct rawpmc_family *family,
				   const struct rawpmc_counter *counter, u32 msrs[NR_ADDRESSES])
{
	unsigned int index = counter->bit % GLOBAL_FIXED_SHIFT;

	msrs[0] = counter->count_msr;
	if (counter->bit >= GLOBAL_FIXED_SHIFT) {
		msrs[1] = rawpmc_bank_msr(&family->old_fixed_counts, index);
		return 2;
	}
	msrs[1] = rawpmc_bank_msr(&family->counts, index);
	msrs[2] = rawpmc_bank_msr(&family->old_counts, index);
	msrs[3] = rawpmc_bank_msr(&family->reserved_counts, index);
	return NR_ADDRESSES;
}

static bool is_at(const struct rawpmc_family *family, const struct rawpmc_counter *counter, u32 msr)
{
	u32 msrs[NR_ADDRESSES];
	unsigned int i;

	for (i = list_addresses(family, counter, msrs); i--;)
		if (msrs[i] == msr)
			return true;
	return false;
}

/* All of them, as perf may take the CPU through any. */
void rawpmc_writes_add_counters(const struct rawpmc_pmu *pmu)
{
	u64 bits = rawpmc_pmu_bits(pmu);
	struct rawpmc_counter counter;
	u32 msrs[NR_ADDRESSES];
	unsigned int i;

	for (; bits; bits &= bits - 1) {
		rawpmc_counter_describe(&counter, pmu, __ffs64(bits));
		for (i = list_addresses(pmu->family, &counter, msrs); i--;)
			set_bit(msrs[i] % FILTER_BITS, filter);
	}
}

/* Without a reading it is left as it is, and the timer finds a lost overflow. */
static void restore_trigger(struct rawpmc_cpu *cpu)
{
	u64 count = this_cpu_ptr(&before_switch)->trigger_count;
	const struct rawpmc_pmi *pmi = &cpu->counters.pmi;

	if (was_read_before_switch(cpu) && (count & pmi->sign) &&
	    rawpmc_pmi_load(pmi, -count & pmi->mask))
		rawpmc_cpu_lose(cpu);
}

static void restart_counter(struct rawpmc_cpu *cpu, struct rawpmc_counter *counter, u64 value)
{
	counter->last = rawpmc_rdpmc(counter->rdpmc);
	if (cpu->reading &&
	    (value || !(was_read_before_switch(cpu) || rawpmc_thread_is_arriving(cpu))))
		rawpmc_flag_foreign(cpu, cpu->record.time_ns);
	rawpmc_self_publish(cpu);
}

static void check_write(struct rawpmc_cpu *cpu, void *data)
{
	const struct rawpmc_counters *counters = &cpu->counters;
	struct rawpmc_counter *counter = counters->live;
	const struct write *write = data;

	if (rawpmc_placeholder_is_evicted()) {
		rawpmc_cpu_lose(cpu);
		rawpmc_self_publish(cpu);
		return;
	}
	while (counter && !is_at(counters->pmu.family, counter, write->msr))
		counter = counter->next_live;
	if (counter)
		restart_counter(cpu, counter, write->value);
	else if (counters->trigger && is_at(counters->pmu.family, counters->trigger, write->msr))
		restore_trigger(cpu);
	/* perf zeroes them all in one go. */
	if (!write->value && was_read_before_switch(cpu))
		__this_cpu_write(awaits_zeroing, false);
}

static noinline void check_write_here(u32 msr, u64 value, bool failed)
{
	struct write write = { msr, value };
	unsigned long flags;

	local_irq_save(flags);
	if (!failed)
		visit_loaded(check_write, &write);
	local_irq_restore(flags);
}

/* The kernel writes other MSRs at every context switch and in interrupts. */
static notrace void on_write_msr(void *data, unsigned int msr, u64 value, int failed)
{
	if (unlikely(test_bit(msr % FILTER_BITS, filter)))
		check_write_here(msr, value, failed);
}

/* The hooks have no data of their own, so only the module's exit waits for them. */
static void remove_hooks(void)
{
	rawpmc_hook_remove(&flush_hook);
	rawpmc_hook_remove(&write_hook);
}

/* A kernel without tracepoints can still count, and notices only implausible values. */
static int update_hooks(void)
{
	int err;

	lockdep_assert_held(&lock);
	check_trace_callback_type_tlb_flush(on_tlb_flush);
	check_trace_callback_type_write_msr(on_write_msr);

	remove_hooks();
	if (!wanted || asleep)
		return 0;
	err = rawpmc_hook_add(&write_hook, "write_msr", on_write_msr, NULL);
	err = err ?: rawpmc_hook_add(&flush_hook, "tlb_flush", on_tlb_flush, NULL);
	if (err)
		remove_hooks();
	return err == -ENOENT ? 0 : err;
}

static int change(bool *setting, bool value)
{
	int err;

	mutex_lock(&lock);
	*setting = value;
	err = update_hooks();
	mutex_unlock(&lock);
	return err;
}

int rawpmc_writes_watch(void)
{
	return change(&wanted, true);
}

void rawpmc_writes_unwatch(void)
{
	change(&wanted, false);
}

/* A CPU that wakes writes MSRs before it has per-CPU data, and no tracepoint survives that. */
void rawpmc_writes_set_asleep(bool value)
{
	if (change(&asleep, value))
		pr_warn("no memory to watch for foreign writes after sleep\n");
}
