/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_PROBES_H
#define RAWPMC_PROBES_H

#include <linux/kprobes.h>
#include <linux/rawpmc.h>
#include <linux/tracepoint.h>

#include "source/msr.h"

/* A function on a tracepoint of the kernel's. */
struct rawpmc_hook {
	struct tracepoint *tracepoint; /* NULL while it is not registered */
	void *function;
	void *data;
};

/* On one CPU: the sum of what each thread added to a count of its own while it ran there. */
struct rawpmc_own_sum {
	const struct task_struct *task; /* the running one; a key, never followed */
	unsigned long offset; /* from its count to the sum */
	unsigned long at_switch; /* the sum, while no such thread is current */
};

/* One CPU's view of a source. */
struct rawpmc_reading {
	u64 last;
	u64 steps; /* of energy so far, in the hardware's own unit */
	struct rawpmc_meter meter;
};

/* An event that uses no counter. Time and the MSRs need nothing placed. */
struct rawpmc_probe {
	unsigned int event;
	unsigned int kind;
	struct rawpmc_reading __percpu *readings;
	unsigned long __percpu *calls;
	struct rawpmc_own_sum __percpu *own;
	unsigned long *migrated; /* bit n: thread n has not run since it was moved */
	atomic64_t machine_calls;
	struct rawpmc_hook hooks[2];
	struct kretprobe kretprobe; /* only its kprobe, unless it has a handler */
	bool placed;
	bool watches_exits;
};

struct rawpmc_probes {
	struct rawpmc_probe *all;
	unsigned int count;
	u64 machine; /* bit n: event n is machine-wide */
};

int rawpmc_hook_add(struct rawpmc_hook *hook, const char *name, void *function, void *data);
/* The same, to be called after the tracepoint's other functions. */
int rawpmc_hook_add_last(struct rawpmc_hook *hook, const char *name, void *function, void *data);
/* The function may still be running until tracepoint_synchronize_unregister(). */
void rawpmc_hook_remove(struct rawpmc_hook *hook);

/* @events must outlast the probes. Destroy them after a failure too. */
int rawpmc_probes_create(struct rawpmc_probes *probes, const struct rawpmc_event *events,
			 unsigned int nr_events, int *refused_event);
void rawpmc_probes_zero(struct rawpmc_probes *probes);
void rawpmc_probes_destroy(struct rawpmc_probes *probes);

/* This CPU's count so far. */
u64 rawpmc_probe_read_calls(const struct rawpmc_probe *probe, u64 now);
u64 rawpmc_probe_read_own(const struct rawpmc_probe *probe, u64 now);

static inline bool rawpmc_event_is_software(const struct rawpmc_event *event)
{
	return event->kind >= RAWPMC_EVENT_TIME;
}

#endif /* RAWPMC_PROBES_H */
