/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_TRACKER_H
#define RAWPMC_TASK_TRACKER_H

#include <linux/percpu.h>

#include "snapshot/losses.h"
#include "task/threads.h"

struct linux_binprm;

/* What a tracker knows of one CPU, counted or not. Only that CPU writes it. */
struct rawpmc_tracker_cpu {
	struct hlist_node link; /* in rawpmc_running, while it has a thread */
	struct rawpmc_tracker *tracker;
	struct rawpmc_thread *thread; /* the tracked one that is running, or NULL */
	struct rawpmc_cpu *cpu; /* NULL if it is not counted */
	u64 marks_ratelimit_ns; /* for the rate limit */
};

/* Follows a measurement's processes through switches, forks, execs and exits. */
struct rawpmc_tracker {
	struct rawpmc_measurement *measurement;
	struct rawpmc_losses *losses;
	struct rawpmc_self *self; /* if it follows only the thread that made it */
	struct rawpmc_tracker_cpu __percpu *cpus;
	bool open; /* between the start and the stop */
	bool inherits; /* it follows the threads and processes that its threads create */
	bool trusted; /* credentials may change */
	atomic_t calibrated;
	struct rawpmc_threads threads;
};

/* The trackers of the thread that is on this CPU. Use it with interrupts off. */
DECLARE_PER_CPU(struct hlist_head, rawpmc_running);
#define for_each_running(local) hlist_for_each_entry(local, this_cpu_ptr(&rawpmc_running), link)

/* A page for programs to map, that starts with the number of trackers that take marks. */
extern atomic_t *rawpmc_nr_trackers;

int rawpmc_trackers_init(void);
void rawpmc_trackers_exit(void);

int rawpmc_tracker_create(struct rawpmc_measurement *measurement);
void rawpmc_tracker_start(struct rawpmc_tracker *tracker);
/* Let go of every thread. Destroy it after rawpmc_sched_detach(). */
void rawpmc_tracker_stop(struct rawpmc_tracker *tracker);
void rawpmc_tracker_destroy(struct rawpmc_tracker *tracker);
int rawpmc_tracker_attach(struct rawpmc_tracker *tracker, struct rawpmc_target *target);
int rawpmc_tracker_attach_self(struct rawpmc_tracker *tracker, struct rawpmc_config *config);
void rawpmc_tracker_drop_cpu(struct rawpmc_tracker *tracker, unsigned int id);
void rawpmc_tracker_update_self(struct rawpmc_tracker *tracker);

/* For the scheduler's hooks, in the thread that forks, execs, exits or leaves the CPU. */
void rawpmc_trackers_fork(struct task_struct *child);
void rawpmc_trackers_exec(const struct linux_binprm *bprm);
void rawpmc_trackers_exit_thread(void);
void rawpmc_trackers_switch_tracked(struct task_struct *next);

static __always_inline void rawpmc_trackers_switch(struct task_struct *next)
{
	if (unlikely(this_cpu_read(rawpmc_running.first) || rawpmc_task_may_be_tracked(next)))
		rawpmc_trackers_switch_tracked(next);
}

/* With interrupts off: this CPU of the measurement, if a tracked thread runs on it; or NULL. */
static inline struct rawpmc_cpu *rawpmc_tracker_current_cpu(struct rawpmc_tracker *tracker)
{
	const struct rawpmc_tracker_cpu *local = this_cpu_ptr(tracker->cpus);

	return local->thread ? local->cpu : NULL;
}

#endif /* RAWPMC_TASK_TRACKER_H */
