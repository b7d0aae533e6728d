/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_PMU_PLACEHOLDER_H
#define RAWPMC_PMU_PLACEHOLDER_H

#include <linux/percpu.h>
#include <linux/perf_event.h>

#include "pmu/pmu.h"

/* What perf overwrites for the placeholder, as it was before. */
struct rawpmc_overwritten {
	u64 busy;
	u64 global;
	int counter; /* that the placeholder takes, or -1 */
	u64 select, count;
};

/* What keeps perf off one CPU. It has no users while the whole machine is reserved. */
struct rawpmc_placeholder {
	struct perf_event *event; /* NULL unless it has been put in place */
	bool refused; /* the CPU came online or woke, and perf was first */
	bool guards_status; /* perf's NMI handler would do harm with the global status */
	unsigned int users;
	u32 flags; /* the RAWPMC_CONFIG_* of the first user, and: */
	struct rawpmc_pmu pmu;
	struct rawpmc_overwritten saved;
};

DECLARE_PER_CPU(struct rawpmc_placeholder, rawpmc_placeholder);
/* How often this CPU's global status was found to show an enclave, before that was cleared. */
DECLARE_PER_CPU(unsigned int, rawpmc_enclave_sightings);

/*
 * The caller serialises these, and holds the CPU hotplug lock. @id may be offline. @pmu is that of
 * any CPU. With RAWPMC_REFUSED_RESERVED, @holder is filled in if perf knows whose event it is.
 */
enum rawpmc_refusal rawpmc_placeholder_get(unsigned int id, const struct rawpmc_pmu *pmu, u32 flags,
					   struct rawpmc_holder *holder);
void rawpmc_placeholder_put(unsigned int id);
/* Round the time for which the CPU is offline or asleep. */
void rawpmc_placeholder_pause(unsigned int id);
void rawpmc_placeholder_resume(unsigned int id);

/* The rest run on the CPU, with interrupts off. */
void rawpmc_placeholder_guard_status(void);

static inline bool rawpmc_beside_perf(void)
{
	return this_cpu_read(rawpmc_placeholder.event);
}

/* Whether perf has taken this CPU although a measurement has it. */
static inline bool rawpmc_placeholder_is_evicted(void)
{
	const struct perf_event *event = this_cpu_read(rawpmc_placeholder.event);

	/* It is inactive for a moment whenever perf sorts its events anew. */
	return event ? READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE :
		       this_cpu_read(rawpmc_placeholder.refused);
}

/* First thing in any NMI, and before perf's handler runs. */
static __always_inline void rawpmc_placeholder_nmi(void)
{
	if (unlikely(this_cpu_read(rawpmc_placeholder.guards_status)))
		rawpmc_placeholder_guard_status();
}

#endif /* RAWPMC_PMU_PLACEHOLDER_H */
