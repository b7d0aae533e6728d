/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_CPU_STATE_H
#define RAWPMC_CPU_STATE_H

#include "pmu/counters.h"
#include "snapshot/ring.h"
#include "snapshot/stall.h"
#include "source/source.h"
#include "task/state.h"
#include "trigger/state.h"

/* A CPU's place among the measurements; see measurement/. */
struct rawpmc_cpu_owner {
	struct hlist_node link; /* among the CPU's owners */
	bool assumed; /* it has been offline since CONFIGURE, so its PMU is a guess */
	bool missed; /* it is not as assumed, or had another owner, and never starts */
	enum rawpmc_refusal refusal; /* of the last call on the CPU */
};

/*
 * One CPU of a measurement. While it runs, only that CPU touches it: with
 * interrupts off and between rawpmc_snapshot_enter() and _leave().
 */
struct rawpmc_cpu {
	/* snapshot/ */
	bool busy;
	bool deferred; /* the trigger interrupted while it was busy */
	bool running; /* started, and neither paused nor stopped */
	bool counting; /* running, and in task scope a tracked thread is on the CPU */
	bool loaded; /* the registers hold this measurement's events */
	bool reading; /* counting and loaded */
	bool lost; /* someone else has taken the registers */
	bool has_sources; /* an update has probes to read, or a loss or stall to flag */
	bool slow_samples; /* a sample needs a site, a look at the stop threshold, or a thaw */
	u8 rate_shift; /* no counter takes more than 2^this steps in a nanosecond */
	unsigned int nr_events;
	u64 sure_delta; /* growth that is plausible however little time the clock shows */
	struct rawpmc_writer writer;
	struct rawpmc_record record; /* the next one; its time is that of the last update */
	u64 totals[RAWPMC_MAX_EVENTS];
	u64 checked_ns; /* when the registers were last found intact */
	struct rawpmc_ring *ring;
	const struct rawpmc_trigger *trigger; /* NULL if only the timer interrupts */
	void (*flush)(struct rawpmc_cpu *cpu); /* publishes what precedes a record; or NULL */
	struct rawpmc_stall stall;

	/* trigger/ */
	struct rawpmc_timer timer;
	struct rawpmc_overflow overflow;
	struct rawpmc_rotation rotation;
	struct rawpmc_threshold threshold;
	struct rnd_state calls_random;

	struct rawpmc_counters counters;
	struct rawpmc_cpu_sources sources;
	struct rawpmc_cpu_task task;
	struct rawpmc_cpu_owner owner;
	struct rawpmc_measurement *measurement;
	unsigned int id;
} ____cacheline_aligned;

#endif /* RAWPMC_CPU_STATE_H */
