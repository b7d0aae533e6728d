/* SPDX-License-Identifier: MIT */
/*
 * A session owns a measurement, or joins one, and yields its records and rows.
 *
 *	session_open(), session_plan(), and for each run session_configure()
 *	or session_join()
 *
 *	rawpmc_session_start()
 *	until session_is_over():  session_refresh(), then take records or rows
 *	rawpmc_session_stop(), and take the rest
 */
#ifndef RAWPMC_SESSION_H
#define RAWPMC_SESSION_H

#include "base/cpuset.h"
#include "base/proc.h"
#include "metrics/select.h"
#include "session/merge.h"
#include "session/row.h"

/* Writers wake nobody, so a reader sleeps this long between visits to the rings. */
#define VISIT_NS (10 * NS_PER_MS)

/* Its strings must last while the session plans and configures. */
struct session_request {
	struct cpuset cpus; /* empty for all, or for those of the only measurement */
	pid_t pid; /* to attach to; a thread with RAWPMC_CONFIG_ONE_THREAD */
	const char *cgroups; /* with commas between, or NULL */
	uint64_t owner; /* the PID that made the measurement to join, or 0 */
	struct plan_request plan;
	struct rawpmc_params params; /* but for what the plan decides */
	bool every; /* the period ends rows, and not slices */
	const char *stop_event;
	uint64_t last_ns; /* that the rings must hold */
	uint64_t max_rows; /* for each CPU; 0 for no limit */
};

struct rawpmc_session {
	struct session_request request; /* with the CPUs filled in */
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
	enum rawpmc_refusal refusal; /* of the latest session_configure() */
	int refused_event;
	uint64_t id; /* the module's for this run */
	uint64_t end_ns; /* of its duration */
	bool stopped;
	struct merge merge;
	struct row_builder rows;
	bool flushed;
	const struct row *split_row; /* whose tasks are being handed out */
	size_t next_task;
	uint64_t noted_horizon_ns; /* of the latest visit that looked at: */
	uint64_t uncounted_ns; /* the process's time on other CPUs */
	uint64_t uncounted_until_ns; /* when that was last seen to grow */
	struct rawpmc_row row;
	uint64_t counts[MAX_COLUMNS];
};

/* session.c */
/* The caller closes @session whatever the result of the call that makes it. */
int session_new(struct rawpmc_session **session, const struct session_request *request);
/* Give back the current run's counters and rings. */
void session_release(struct rawpmc_session *session);
/* Whether the run's duration, rows or process have ended. Safe in a signal handler. */
bool session_is_over(const struct rawpmc_session *session);
/* Make the records so far available to the next two. */
void session_refresh(struct rawpmc_session *session);
/* The CPUs' records merged by time, or NULL for none yet. @index is into run.cpus. */
const struct rawpmc_record *session_next_record(struct rawpmc_session *session,
						unsigned int *index);
const struct row *session_next_row(struct rawpmc_session *session);
/* Go back to the request's last_ns before the newest record. Returns how much of it is there. */
uint64_t session_rewind(struct rawpmc_session *session);
/* Returns since when the counts are suspect, or 0. */
uint64_t session_get_status(const struct rawpmc_session *session, struct rawpmc_status *status);

/* configure.c */
/* Ask the module about the CPUs. This changes nothing. */
int session_open(struct rawpmc_session **result, const struct session_request *request);
/* Resolve and place the events. This is the step that reads event tables. */
int session_plan(struct rawpmc_session *session);
/* Plan again, without the counters that firmware keeps. Returns whether that can help. */
bool session_avoid_busy_counters(struct rawpmc_session *session);
/* Take the counters for one of the plan's runs, and attach to the request's process. */
int session_configure(struct rawpmc_session *session, const struct run *planned);
int session_attach(struct rawpmc_session *session, pid_t pid, unsigned int flags);

/* All of the above, for a request that has one run. */
int session_open_and_configure(struct rawpmc_session **session,
			       const struct session_request *request);

/* join.c */
/* -ENOENT: there is no such measurement. */
int session_join(struct rawpmc_session **result, const struct session_request *request);
/* Compile the request's metrics over the events that are being counted. This may read tables. */
int session_derive_metrics(struct rawpmc_session *session);
/* Once the merge has its readers: learn from the rings what they count. */
int session_describe(struct rawpmc_session *session);
int session_open_rings(struct rawpmc_session *session);

/* cgroups.c */
int session_open_cgroups(struct rawpmc_session *session);
void session_close_cgroups(struct rawpmc_session *session);
/* Once the merge has its readers: give the run its cgroups, as the module has them. */
int session_learn_cgroups(struct rawpmc_session *session);

/* refusal.c: the module's errors in words. Each returns the errno. */
int explain_open_error(int err);
int explain_refusal(enum rawpmc_refusal refusal, int cpu, const struct rawpmc_event *event);
int explain_cpu_holder(const struct rawpmc_holder *holder, int cpu);
/* With @own, the thread is the caller's or its child, so waiting would not help. */
int explain_thread_holder(const struct rawpmc_holder *holder, bool own);

/* For a PMU that is missing, and for one whose counters get only part of the hardware. */
#define VIRTUAL_PMU_FIX \
	"turn on the virtual PMU (QEMU with KVM: -cpu host,pmu=on; libvirt: host-passthrough; VMware: virtual CPU performance counters)"
#define STARVED_FIX \
	"on the host, end pinned perf events and run 'sysctl kernel.nmi_watchdog=0', or count fewer events at once"

#endif /* RAWPMC_SESSION_H */
