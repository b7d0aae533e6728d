/* SPDX-License-Identifier: MIT */
/*
 * A live measurement, owned or joined, as a source of records.
 *
 *	live_open(), live_plan(), and for each run live_configure()
 *	or live_join()
 *
 *	live_start()
 *	until live_is_over():  live_refresh(), then take records
 *	live_stop(), and take the rest
 */
#ifndef RAWPMC_LIVE_H
#define RAWPMC_LIVE_H

#include "base/advice.h"
#include "base/cpuset.h"
#include "base/proc.h"
#include "metrics/select.h"
#include "live/merge.h"
#include "rows/experiment.h"

/* Writers wake nobody, so a reader sleeps this long between visits to the rings. */
#define VISIT_NS (10 * NS_PER_MS)

/* Its strings must last while it plans and configures. */
struct live_request {
	struct cpuset cpus; /* empty for all, or for those of the only measurement */
	pid_t pid; /* to attach to; a thread with RAWPMC_CONFIG_ONE_THREAD */
	const char *cgroups; /* with commas between, or NULL */
	uint64_t owner; /* the PID that made the measurement to join, or 0 */
	struct plan_request plan;
	struct rawpmc_params params; /* but for what the plan decides */
	bool every; /* the period ends rows, and not slices */
	bool needs_every_cpu; /* a process is not counted without those that others hold */
	bool wall_time;
	const char *stop_event;
	uint64_t last_ns; /* that the rings must hold */
	uint64_t max_rows; /* for each CPU; 0 for no limit */
};

struct live {
	struct live_request request; /* with the CPUs filled in */
	bool joined;
	unsigned int nr_cpus;
	struct rawpmc_pmu_info *pmus;
	struct plan plan;
	struct metrics metrics;
	int pidfd; /* of the request's process, or -1 */
	int thread_fd; /* the stat file of its one thread, or -1 */
	unsigned int nr_cgroups;
	struct rawpmc_cgroup *cgroups;
	char *notes;

	/* Of the current run. */
	struct rawpmc *pmc;
	struct run run; /* its CPUs belong to the plan */
	enum rawpmc_refusal refusal; /* of the latest live_configure() */
	int refused_event;
	uint32_t general_taken, fixed_taken; /* the counters that were in its way */
	bool told_of_others; /* the notes say how it shares the machine */
	uint64_t id; /* the module's for this run */
	uint64_t end_ns; /* of its duration */
	/* A signal handler may set these. */
	volatile bool stopped;
	bool completed; /* before the stop, some ring had its last record */
	uint64_t stop_ns;
	struct merge merge;
	/* These are -1 until live_fd() is called. */
	int epoll_fd, timer_fd;
};

/* live.c */
/* The caller closes @live whatever the result of the call that makes it. */
int live_new(struct live **live, const struct live_request *request);
/* Give back the current run's counters and rings. */
void live_release(struct live *live);
void live_close(struct live *live);
/* -EAGAIN: the owner of a joined measurement has not started it yet. */
int live_start(struct live *live);
/* Safe in a signal handler. */
void live_stop(struct live *live);
/* Whether the run's duration, rows or process have ended. Safe in a signal handler. */
bool live_is_over(const struct live *live);
/* Make the records so far available to the next. */
void live_refresh(struct live *live);
/* The CPUs' records merged by time, or NULL for none yet. @index is into run.cpus. */
const struct rawpmc_record *live_next_record(struct live *live, unsigned int *index);
/* Go back to the request's last_ns before the newest record. Returns how much of it is there. */
uint64_t live_rewind(struct live *live);
/* Returns since when the counts are suspect, or 0. */
uint64_t live_get_status(const struct live *live, struct rawpmc_status *status);

/* wait.c */
/* How long the rings can be left alone from now on. With @prompt, someone waits for each row. */
uint64_t live_visit_ns(const struct live *live, bool prompt);
/* A descriptor that is readable once that has passed, or the run may be over. */
int live_fd(struct live *live, uint64_t visit_ns);
/* Make it quiet again. */
void live_sleep(struct live *live, uint64_t visit_ns);
void live_close_fd(struct live *live);

/* configure.c */
/* Ask the module about the CPUs. This changes nothing. */
int live_open(struct live **result, const struct live_request *request);
/* Resolve and place the events. This is the step that reads event tables. */
int live_plan(struct live *live);
/* Plan again, without the counters that were in the way. Returns whether that can help. */
bool live_avoid_busy_counters(struct live *live);
/* After a refusal, have the next plan take :P as an ordinary trigger. Returns whether that can help. */
bool live_accept_skid(struct live *live);
/* Take the counters for one of the plan's runs, and attach to the request's process. */
int live_configure(struct live *live, const struct run *planned);
int live_attach(struct live *live, pid_t pid, unsigned int flags);

/* All of the above, for a request that has one run. */
int live_open_and_configure(struct live **live, const struct live_request *request);

/* join.c */
/* -ENOENT: there is no such measurement. */
int live_join(struct live **result, const struct live_request *request);
/* Compile the request's metrics over the events that are being counted. This may read tables. */
int live_derive_metrics(struct live *live);
/* Once the merge has its readers: learn from the rings what they count. */
int live_describe(struct live *live);
int live_open_rings(struct live *live);

/* cgroups.c */
int live_open_cgroups(struct live *live);
void live_close_cgroups(struct live *live);
/* Once the merge has its readers: give the run its cgroups, as the module has them. */
int live_learn_cgroups(struct live *live);

/* refusal.c: the module's errors in words. Each returns the errno. */
int explain_open_error(int err);
int explain_refusal(enum rawpmc_refusal refusal, int cpu, const struct rawpmc_event *event);
int explain_cpu_holder(const struct rawpmc_holder *holder, int cpu);
int explain_perf_holder(const struct rawpmc_holder *holder, int cpu);
/* With @own, the thread is the caller's or its child, so waiting would not help. */
int explain_thread_holder(const struct rawpmc_holder *holder, bool own);

#endif /* RAWPMC_LIVE_H */
