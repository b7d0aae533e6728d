// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots on a precise sample. The hardware keeps the sample until it is taken, so an interrupt
 * that is late or put off spoils only the moment of the totals. One that never comes loses it.
 */
#include <linux/random.h>

#include "measurement_state.h"
#include "pmu/pmi.h"
#include "sample/sample.h"
#include "task/task.h"
#include "trigger/period.h"
#include "trigger/trigger.h"

/* Several can come during one interrupt's skid. More than this means that interrupts were lost. */
#define MAX_AT_ONCE 8

static void lose_samples(struct rawpmc_cpu *cpu, unsigned int count)
{
	if (!count)
		return;
	cpu->record.tally.late++;
	rawpmc_losses_add_samples(cpu->ring->losses, count);
}

/* IBS knows no modes, and samples a guest too, whose addresses are none of the host's. */
static bool is_wanted(const struct rawpmc_precise_sample *sample)
{
	return sample->ip && !(current->flags & PF_VCPU) &&
	       (sample->stream->select &
		(sample->ip < TASK_SIZE_MAX ? RAWPMC_SELECT_USR : RAWPMC_SELECT_OS));
}

/*
 * Double the period while samples come too fast, and halve it again once there is room. Further
 * samples of the same interrupt have no gap. They show that the period is shorter than the skid,
 * which may leave the CPU no time at all, so it grows by twice what they counted.
 */
static void adjust_period(struct rawpmc_cpu *cpu, const struct rawpmc_precise_sample *sample,
			  u64 now)
{
	const struct rawpmc_precise *precise = &cpu->triggers.precise;
	struct rawpmc_stream *stream = sample->stream;
	u64 gap_ns = now - stream->last_ns, period = stream->period;

	stream->last_ns = now;
	if (!gap_ns)
		period += 2ULL * sample->period;
	else if (precise->wanted_gap_ns)
		period = rawpmc_period_for_gap(period, sample->period, gap_ns,
					       max(precise->wanted_gap_ns, precise->min_gap_ns));
	else if (gap_ns < precise->min_gap_ns)
		period *= 2;
	else if (gap_ns > 4 * precise->min_gap_ns && period > precise->period)
		period = max(period / 2, precise->period);
	stream->period = min_t(u64, period, cpu->counters.sampler.max_period);
	if (!precise->wanted_gap_ns && stream->period > precise->period)
		cpu->record.tally.throttled++;
}

static void publish(struct rawpmc_cpu *cpu, const struct rawpmc_precise_sample *sample,
		    struct pt_regs *regs)
{
	struct rawpmc_record *record;

	rawpmc_publish_pending(cpu);
	record = rawpmc_publish_begin(cpu, RAWPMC_RECORD_OVERFLOW);
	rawpmc_sample_add_precise(cpu, record, sample, regs);
	*(u64 *)rawpmc_record_add_part(record, RAWPMC_PART_PERIOD, sizeof(u64)) = sample->period;
	rawpmc_publish_commit(cpu);
	cpu->record.tick++;
}

/* Without @regs, what the interrupt found is gone. */
static void take_samples(struct rawpmc_cpu *cpu, u64 now, struct pt_regs *regs)
{
	struct rawpmc_counters *counters = &cpu->counters;
	struct rawpmc_precise_sample sample;
	unsigned int count = 0;

	while (counters->sampler.ops->take(counters, &sample)) {
		adjust_period(cpu, &sample, now);
		if (!is_wanted(&sample))
			continue;
		/* It would be given to the wrong thread. */
		if (count >= MAX_AT_ONCE || rawpmc_thread_is_arriving(cpu)) {
			lose_samples(cpu, 1);
			continue;
		}
		if (!count++)
			rawpmc_update_totals(cpu, now);
		publish(cpu, &sample, regs);
	}
	counters->pmi.last_ns = now;
	if (count)
		rawpmc_threshold_check(cpu);
}

static int start(struct rawpmc_cpu *cpu)
{
	struct rawpmc_sampler *sampler = &cpu->counters.sampler;
	int err;

	if (!cpu->counting || sampler->started)
		return 0;
	/* Its first interrupt can come before it returns. */
	this_cpu_write(rawpmc_nmi_state.others, 0);
	this_cpu_write(rawpmc_nmi_state.sampling, &cpu->counters);
	err = sampler->ops->start(&cpu->counters);
	sampler->started = !err;
	if (err)
		this_cpu_write(rawpmc_nmi_state.sampling, NULL);
	if (err != -EAGAIN)
		return err;
	if (!cpu->triggers.precise.held_back)
		cpu->record.tally.throttled++;
	cpu->triggers.precise.held_back = true;
	rawpmc_losses_flag(cpu->ring->losses, RAWPMC_STATUS_PEBS_STOPPED);
	return 0;
}

/* A sample can be made at any moment before this ends, and its interrupt can come later. */
static int stop(struct rawpmc_cpu *cpu)
{
	struct rawpmc_sampler *sampler = &cpu->counters.sampler;

	if (!sampler->started)
		return 0;
	sampler->started = false;
	rawpmc_pmi_expect_nmi();
	this_cpu_write(rawpmc_nmi_state.sampling, NULL);
	barrier();
	return sampler->ops->stop(&cpu->counters);
}

static int stop_and_discard(struct rawpmc_cpu *cpu)
{
	struct rawpmc_counters *counters = &cpu->counters;
	struct rawpmc_precise_sample sample;
	unsigned int count = 0;
	int err;

	if (!counters->sampler.started)
		return 0;
	err = stop(cpu);
	while (counters->sampler.ops->take(counters, &sample))
		count += is_wanted(&sample);
	lose_samples(cpu, count);
	return err;
}

static void review(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_precise *precise = &cpu->triggers.precise;

	rawpmc_cpu_check(cpu, now);
	precise->min_gap_ns = rawpmc_min_gap_ns(rawpmc_now(cpu) - now);
	precise->review_ns = now + RAWPMC_CHECK_NS;
}

/* Nothing interrupts an NMI, so it need not mark the CPU busy itself. */
bool rawpmc_precise_nmi(struct pt_regs *regs)
{
	struct rawpmc_counters *counters = this_cpu_read(rawpmc_nmi_state.sampling);
	struct rawpmc_cpu *cpu = container_of(counters, struct rawpmc_cpu, counters);
	u64 now;

	if (!counters || !counters->sampler.ops->claim(counters, rawpmc_snapshot_is_busy(cpu)))
		return false;
	if (rawpmc_snapshot_is_busy(cpu)) {
		rawpmc_snapshot_set_deferred(cpu, true);
		return true;
	}
	cpu->record.tally.interrupts++;
	now = rawpmc_now(cpu);
	take_samples(cpu, now, regs);
	if (unlikely(now >= cpu->triggers.precise.review_ns))
		review(cpu, now);
	if (counters->sampler.started && counters->sampler.ops->go_on(counters))
		rawpmc_cpu_lose(cpu);
	return true;
}

static void precise_run_deferred(struct rawpmc_cpu *cpu)
{
	int err;

	if (!cpu->counters.sampler.started)
		return;
	cpu->record.tally.interrupts++;
	err = stop(cpu);
	take_samples(cpu, rawpmc_now(cpu), NULL);
	if (err ?: start(cpu))
		rawpmc_cpu_lose(cpu);
}

static int precise_gate(struct rawpmc_cpu *cpu)
{
	return cpu->counting ? start(cpu) : stop_and_discard(cpu);
}

static void precise_disarm(struct rawpmc_cpu *cpu)
{
	stop_and_discard(cpu);
}

/* The interrupt may only be skidding, so it has to be stuck twice, with no sample between. */
static u64 precise_poll(struct rawpmc_cpu *cpu, u64 now)
{
	struct rawpmc_precise *precise = &cpu->triggers.precise;
	struct rawpmc_counters *counters = &cpu->counters;
	bool was_stuck = precise->stuck_ns > counters->pmi.last_ns;
	bool stuck = counters->sampler.started && counters->sampler.ops->is_stuck(counters);

	precise->stuck_ns = stuck && !was_stuck ? now : 0;
	if (stuck && !was_stuck)
		return now + RAWPMC_GRACE_NS;
	if (stuck && counters->sampler.streams->counter)
		rawpmc_pmi_unmask();
	if ((stuck ? stop_and_discard(cpu) : 0) ?: start(cpu))
		rawpmc_cpu_lose(cpu);
	return rawpmc_trigger_next_poll(cpu, now);
}

static void precise_drain(struct rawpmc_cpu *cpu)
{
	if (stop_and_discard(cpu))
		rawpmc_cpu_lose(cpu);
}

/* The placeholder goes when the CPU pauses, and perf's buffer may go with it. */
static void precise_stop(struct rawpmc_cpu *cpu)
{
	cpu->counters.sampler.store = NULL;
}

static void precise_prepare(struct rawpmc_cpu *cpu)
{
	const struct rawpmc_params *params = &cpu->measurement->params;
	struct rawpmc_sampler *sampler = &cpu->counters.sampler;
	struct rawpmc_precise *precise = &cpu->triggers.precise;
	struct rawpmc_stream *stream;

	if (!sampler->ops)
		return;
	cpu->trigger = &rawpmc_precise_trigger;
	precise->period = min_t(u64, rawpmc_first_period(params, &precise->wanted_gap_ns),
				sampler->max_period);
	precise->min_gap_ns = RAWPMC_MIN_OVERFLOW_GAP_NS;
	sampler->random = get_random_u32();
	for_each_stream(stream, sampler)
		stream->period = precise->period;
}

static void stop_for_hypervisor(void *unused)
{
	struct rawpmc_counters *counters = this_cpu_read(rawpmc_nmi_state.sampling);
	struct rawpmc_cpu *cpu = container_of(counters, struct rawpmc_cpu, counters);

	if (!counters)
		return;
	rawpmc_snapshot_enter(cpu);
	if (stop_and_discard(cpu) ?: start(cpu))
		rawpmc_cpu_lose(cpu);
	rawpmc_snapshot_leave(cpu);
}

static int precise_init(void)
{
	return rawpmc_hypervisors_init(stop_for_hypervisor);
}

const struct rawpmc_trigger rawpmc_precise_trigger = {
	.init = precise_init,
	.exit = rawpmc_hypervisors_exit,
	.prepare = precise_prepare,
	.stop = precise_stop,
	.arm = start,
	.disarm = precise_disarm,
	.suspend = precise_drain,
	.gate = precise_gate,
	.poll = precise_poll,
	.drain = precise_drain,
	.run_deferred = precise_run_deferred,
};
