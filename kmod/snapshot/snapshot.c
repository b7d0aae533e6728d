// SPDX-License-Identifier: GPL-2.0
/* The parts of a snapshot that most measurements do without. */
#include "measurement.h"
#include "sample/stack.h"
#include "snapshot/snapshot.h"
#include "source/sources.h"
#include "task/split.h"
#include "task/tracker.h"

void rawpmc_suspect_since(struct rawpmc_cpu *cpu, u64 since_ns)
{
	struct rawpmc_ring_header *header = cpu->ring->header;

	if (!header->suspect_since_ns || since_ns < header->suspect_since_ns)
		header->suspect_since_ns = since_ns;
}

void rawpmc_flag_foreign(struct rawpmc_cpu *cpu, u64 since_ns)
{
	rawpmc_suspect_since(cpu, since_ns);
	cpu->record.tally.foreign++;
}

void rawpmc_flag_lost_overflow(struct rawpmc_cpu *cpu)
{
	cpu->record.tally.late++;
	rawpmc_losses_flag(cpu->ring->losses, RAWPMC_STATUS_LOST_OVERFLOW);
}

/*
 * Add a counter that grew a lot, and those after it. More than the time allows
 * means that someone overwrote it. The clock is read afresh, as an SMI or the
 * hypervisor may have come between the caller's reading of it and of the counter.
 */
void rawpmc_update_doubtful(struct rawpmc_cpu *cpu, struct rawpmc_counter *counter, u64 delta)
{
	do {
		u64 elapsed_ns = rawpmc_now(cpu) - cpu->record.time_ns;

		if (delta <= cpu->sure_delta + (elapsed_ns << cpu->rate_shift))
			*counter->total += delta;
		else
			rawpmc_flag_foreign(cpu, cpu->record.time_ns);
		counter = rawpmc_read_counters(counter->next_live, cpu->sure_delta, &delta);
	} while (counter);
}

/* Also called while not counting, to pass over what happened meanwhile. */
void rawpmc_update_sources(struct rawpmc_cpu *cpu, u64 now)
{
	if (cpu->lost)
		cpu->record.tally.foreign++;
	else if ((cpu->stall.ongoing && cpu->counting) ||
		 (atomic_read(&cpu->ring->losses->flags) & RAWPMC_STATUS_CPU_MISSED))
		cpu->record.tally.gap++;
	if (cpu->measurement->probes.count)
		rawpmc_sources_update(cpu, now);
}

void rawpmc_publish(struct rawpmc_cpu *cpu, enum rawpmc_record_type type)
{
	rawpmc_split_publish(cpu);
	rawpmc_publish_begin(cpu, type);
	rawpmc_publish_commit(cpu);
}

/* Returns whether the measurement may know of the task. */
static bool fill_site(const struct rawpmc_cpu *cpu, struct rawpmc_site *site, unsigned long ip,
		      bool user)
{
	const struct rawpmc_measurement *measurement = cpu->measurement;
	u32 flags = measurement->params.flags;

	memset(site, 0, sizeof(*site));
	if (!ip)
		return false;
	if (cpu->thread) {
		site->pid = cpu->thread->pid;
		site->tid = cpu->thread->tid;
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

/* What is due starts afresh after a pause, and the period is then not known. */
static void add_period(struct rawpmc_trigger *trigger, struct rawpmc_record *record)
{
	u64 period = trigger->due - trigger->sampled_due;

	trigger->sampled_due = trigger->due;
	if (period > trigger->period && period <= 2 * RAWPMC_MAX_PERIOD)
		*(u64 *)rawpmc_record_add_part(record, RAWPMC_PART_PERIOD, sizeof(u64)) = period;
}

/* A timer or overflow snapshot. @ip is 0 if it interrupted nothing that is worth naming. */
void rawpmc_publish_sample(struct rawpmc_cpu *cpu, enum rawpmc_record_type type, unsigned long ip,
			   struct pt_regs *regs)
{
	u32 flags = cpu->measurement->params.flags;
	struct rawpmc_record *record;

	rawpmc_split_publish(cpu);
	record = rawpmc_publish_begin(cpu, type);
	if (flags & RAWPMC_CONFIG_IP) {
		struct rawpmc_site *site = rawpmc_publish_append(record, sizeof(*site));
		bool known = fill_site(cpu, site, ip, regs && user_mode(regs));

		if (known && (flags & RAWPMC_CONFIG_STACK))
			rawpmc_stack_add(cpu, record, site, regs);
		if (known && (flags & RAWPMC_CONFIG_ENCLAVE))
			rawpmc_stack_add_enclave(cpu, record, site, regs);
	}
	if ((flags & RAWPMC_CONFIG_PERIOD) && type == RAWPMC_RECORD_OVERFLOW)
		add_period(&cpu->trigger, record);
	rawpmc_publish_commit(cpu);
}
