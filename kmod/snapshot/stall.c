// SPDX-License-Identifier: GPL-2.0
/*
 * Noticing a counter that stands still in mid-run. KVM backs each of a guest's
 * counters with a perf event on the host. If that loses the hardware, the guest's
 * registers look as before, and the counter stays stopped until it is reprogrammed.
 *
 * That a counter does not move proves nothing by itself: its event may be rare, or
 * the CPU idle. It has stalled only if it missed code that is known to have run.
 */
#include <asm/ptrace.h>

#include "measurement_state.h"
#include "snapshot/snapshot.h"

#define SELECT_AMD_BRANCHES 0x00c2
#define SELECT_INTEL_BRANCHES 0x00c4

/* A hypervisor needs over 2^this nanoseconds to emulate an instruction. */
#define EMULATION_SHIFT 8

/* What is known of the time since the last check. */
struct window {
	u64 ns;
	u64 rings; /* in which instructions have certainly retired */
	bool trying; /* trials have begun */
};

static bool is_guest(const struct rawpmc_cpu *cpu)
{
	return cpu->counters.pmu.info.features & RAWPMC_PMU_HYPERVISOR;
}

/* A select without its rings, or for a fixed counter that of the same event. */
static u64 event_code(const struct rawpmc_cpu *cpu, const struct rawpmc_counter *counter,
		      u64 select)
{
	if (counter->bit == GLOBAL_FIXED_SHIFT)
		return SELECT_INSTRUCTIONS;
	if (counter->bit == GLOBAL_FIXED_SHIFT + 1)
		return cpu->counters.pmu.cycles_select;
	return counter->bit < GLOBAL_FIXED_SHIFT ? select & ~SELECT_RINGS : 0;
}

/* KVM adds the instructions and branches that it emulates even to a stalled counter. */
static bool has_moved(u64 code, u64 delta, u64 ns)
{
	code &= SELECT_CODE;
	if (code == SELECT_INSTRUCTIONS || code == SELECT_AMD_BRANCHES ||
	    code == SELECT_INTEL_BRANCHES)
		return delta > ns >> EMULATION_SHIFT;
	return delta;
}

/* A trial's loop is longer than all else that an idle CPU does, so no event may count it. */
static void begin_trials(struct rawpmc_cpu *cpu, struct window *window)
{
	if (window->trying)
		return;
	window->trying = true;
	if (cpu->counters.trigger)
		rawpmc_counters_gate_trigger(&cpu->counters, false);
	rawpmc_update_totals(cpu, rawpmc_now(cpu));
}

static void end_trials(struct rawpmc_cpu *cpu)
{
	rawpmc_counters_skip(&cpu->counters);
	/* After a foreign write this fails, and the check of the registers finds the rest. */
	if (cpu->counters.trigger)
		rawpmc_counters_gate_trigger(&cpu->counters, cpu->counting);
}

/* Returns whether counts were lost, and sets @stalled if more will be. */
static bool check_counter(struct rawpmc_cpu *cpu, struct rawpmc_counter *counter,
			  struct window *window, bool *stalled)
{
	unsigned int index = counter->total - cpu->totals;
	const struct rawpmc_event *event = &cpu->counters.events[index];
	u64 delta = *counter->total - cpu->stall.totals[index];
	u64 code = event_code(cpu, counter, event->select);
	u64 rings = event->select & window->rings;
	bool missed;

	/* An event that rotates was live for this handler, but perhaps for no user code. */
	if (hweight32(event->sets) != cpu->measurement->params.nr_sets)
		rings &= RAWPMC_SELECT_OS;
	missed = rings && !delta &&
		 (code == SELECT_INSTRUCTIONS || code == cpu->counters.pmu.cycles_select);
	if (!is_guest(cpu)) {
		*stalled |= missed;
		return missed;
	}
	if (has_moved(code, delta, window->ns))
		return false;

	begin_trials(cpu, window);
	/* First as it is, since reprogramming would hide a stall whose cause has passed. */
	if (code == SELECT_INSTRUCTIONS && (event->select & RAWPMC_SELECT_OS)) {
		if (rawpmc_counter_counts_loop(counter))
			return false;
		missed = true;
	}
	if (!rawpmc_counter_fails_trial(&cpu->counters, counter))
		return missed;
	*stalled = true;
	return true;
}

/* Without a reference counter, nothing else shows that a trigger has stalled. */
static void check_trigger(struct rawpmc_cpu *cpu, struct window *window)
{
	const struct rawpmc_pmi *pmi = &cpu->counters.pmi;
	struct rawpmc_counters *counters = &cpu->counters;
	struct rawpmc_stall *stall = &cpu->stall;
	u64 count = rawpmc_rdpmc(pmi->rdpmc);
	u64 delta = (count - stall->trigger_count) & pmi->mask;

	stall->trigger_count = count;
	if (pmi->last_ns > stall->checked_ns || !(count & pmi->sign) ||
	    has_moved(counters->trigger_select, delta, window->ns))
		return;
	begin_trials(cpu, window);
	if (rawpmc_counter_fails_trial(counters, counters->trigger))
		rawpmc_flag_lost_overflow(cpu);
}

void rawpmc_stall_flag(struct rawpmc_cpu *cpu, bool of_trigger)
{
	if (of_trigger) {
		rawpmc_flag_lost_overflow(cpu);
		return;
	}
	/* A counter that moved between two looks may still have stalled before the second. */
	rawpmc_suspect_since(cpu, cpu->stall.sound_ns ?: cpu->stall.checked_ns);
	cpu->record.tally.gap++;
	rawpmc_losses_flag(cpu->ring->losses, RAWPMC_STATUS_STALLED);
}

/* Either of these keeps counts out of the totals, and is flagged for what it is. */
static u32 other_causes(const struct rawpmc_cpu *cpu)
{
	return cpu->record.tally.enclave + cpu->record.tally.foreign;
}

/* Once the counters run, at the start or after a pause. */
void rawpmc_stall_start(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_stall *stall = &cpu->stall;

	memcpy(stall->totals, cpu->totals, cpu->nr_events * sizeof(u64));
	if (cpu->counters.trigger)
		stall->trigger_count = rawpmc_rdpmc(cpu->counters.pmi.rdpmc);
	stall->checked_ns = now;
	stall->other_causes = other_causes(cpu);
	stall->counted = cpu->counting;
	stall->user_ip = 0;
}

/* On fresh totals, with the registers intact. @regs are those of the timer interrupt, or NULL. */
void rawpmc_stall_check(struct rawpmc_cpu *cpu, u64 now, struct pt_regs *regs)
{
	unsigned long user_ip = cpu->counting && regs && user_mode(regs) ? regs->ip : 0;
	struct rawpmc_stall *stall = &cpu->stall;
	struct window window = { .ns = now - stall->checked_ns };
	bool missed = false, stalled = false;
	struct rawpmc_counter *counter;

	if (cpu->counting && stall->other_causes == other_causes(cpu)) {
		window.rings = RAWPMC_SELECT_OS;
		/* At one address, it may be a single long string instruction. */
		if (user_ip && stall->user_ip && user_ip != stall->user_ip)
			window.rings |= RAWPMC_SELECT_USR;
	}
	if (stall->counted) {
		for (counter = cpu->counters.live; counter; counter = counter->next_live)
			missed |= check_counter(cpu, counter, &window, &stalled);
		if (cpu->counters.trigger && is_guest(cpu))
			check_trigger(cpu, &window);
	}
	if (window.trying)
		end_trials(cpu);
	if (missed)
		rawpmc_stall_flag(cpu, false);
	if (stall->counted)
		stall->sound_ns = stall->checked_ns;
	stall->ongoing = stalled;
	if (stalled || cpu->measurement->probes.count || cpu->measurement->lacks_cpu)
		rawpmc_snapshot_look_for_gaps(cpu);
	else
		cpu->snapshot.has_sources = false;

	rawpmc_stall_start(cpu, now);
	stall->user_ip = user_ip;
}

/*
 * After the last reading. A counter that stalled since the last check has moved all
 * the same, so a guest tries every one; by now that disturbs no count.
 */
void rawpmc_stall_check_stopped(struct rawpmc_cpu *cpu)
{
	struct rawpmc_counter *counter;

	if (!is_guest(cpu) || !cpu->loaded || !cpu->stall.counted)
		return;
	counter = rawpmc_counters_find_stalled(&cpu->counters);
	if (counter)
		rawpmc_stall_flag(cpu, counter == cpu->counters.trigger);
}

/* Before shared counters are unloaded: the timer may never find a thread that runs briefly. */
void rawpmc_stall_check_leaving(struct rawpmc_cpu *cpu)
{
	u64 now = is_guest(cpu) ? rawpmc_now(cpu) : 0;

	if (now >= cpu->stall.checked_ns + RAWPMC_CHECK_NS)
		rawpmc_stall_check(cpu, now, NULL);
}

/* At the end, shared counters have mostly been unloaded, and escape the check of stopped ones. */
bool rawpmc_stall_needs_trial(const struct rawpmc_cpu *cpu)
{
	return is_guest(cpu) && cpu->running && cpu->stall.counted && !cpu->loaded && !cpu->lost;
}
