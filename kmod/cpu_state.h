/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_CPU_STATE_H
#define RAWPMC_CPU_STATE_H

#include "measurement/state.h"
#include "pmu/counters.h"
#include "snapshot/state.h"
#include "source/state.h"
#include "task/state.h"
#include "trigger/state.h"

/*
 * One CPU of a measurement. While it runs, only that CPU touches it: with
 * interrupts off and between rawpmc_snapshot_enter() and _leave().
 *
 * A member whose type is in a folder's state.h is that folder's own, and the others use
 * the functions in its headers. What every snapshot needs comes first, to share cache lines.
 */
struct rawpmc_cpu {
	struct rawpmc_cpu_snapshot snapshot;

	bool running; /* started, and neither paused nor stopped */
	bool counting; /* running, and in task scope a tracked thread is on the CPU */
	bool loaded; /* the registers hold this measurement's events */
	bool reading; /* counting and loaded */
	bool lost; /* someone else has taken the registers */
	unsigned int nr_events;
	struct rawpmc_record record; /* the next one; its time is that of the last update */
	u64 totals[RAWPMC_MAX_EVENTS];

	unsigned int id;
	struct rawpmc_measurement *measurement;
	struct rawpmc_ring *ring;
	const struct rawpmc_trigger *trigger; /* that follows the counters, or NULL */
	void (*flush)(struct rawpmc_cpu *cpu); /* publishes what precedes a record; or NULL */
	struct rawpmc_counters counters;

	struct rawpmc_cpu_sources sources;
	struct rawpmc_stall stall;
	struct rawpmc_cpu_task task;
	struct rawpmc_cpu_triggers triggers;
	struct rawpmc_cpu_owner owner;
} ____cacheline_aligned;

#endif /* RAWPMC_CPU_STATE_H */
