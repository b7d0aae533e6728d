/* SPDX-License-Identifier: MIT */
/* Sessions: events by name in, rows out. Include <rawpmc.h>, not this file. */
#ifndef RAWPMC_PUBLIC_SESSION_H
#define RAWPMC_PUBLIC_SESSION_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why the calling thread's latest session call failed, and what to do about it. */
const char *rawpmc_last_error(void);

/*
 * Have sentences and notes call the members and flags of a request what the program's users do.
 * @names is pairs, such as "cpus", "-c", "PASSES", "--passes", and then NULL. It must last.
 */
void rawpmc_name_settings(const char *const *names);

struct rawpmc_session;

/* A row for each thread that ran, in place of each CPU's row. On whole CPUs this needs root. */
#define RAWPMC_REQUEST_PER_THREAD (1U << 0)
/* @pid is the ID of a thread. Count it alone, without the threads and children that it creates. */
#define RAWPMC_REQUEST_ONE_THREAD (1U << 1)

/* What to count. It may grow: set @size to the sizeof() you compiled with, and zero the rest. */
struct rawpmc_request {
	uint32_t size;
	int32_t pid; /* count only this process, its threads and children; 0 for whole CPUs */
	const char *cpus; /* "2" or "0-3,8"; NULL for all */
	const char *events; /* as rawpmc -e takes them */
	const char *trigger; /* with a @period: the event that it counts */
	uint64_t period; /* a row every so many trigger events, or: */
	uint64_t interval_ns; /* a row this often; with neither, one row for each CPU at the end */
	uint64_t duration_ns; /* stop after this long; 0 for never */
	/* Switch sets this often if the events do not fit; 0 to refuse them. */
	uint64_t multiplex_ns;
	uint64_t flags; /* RAWPMC_REQUEST_* */
	/* In place of @pid, as rawpmc -G takes them: a row for each of these on each CPU. */
	const char *cgroups;
};

#define RAWPMC_ROW_LATE (1U << 0) /* its snapshot came late */
#define RAWPMC_ROW_MERGED (1U << 1) /* it stands for several rows */
#define RAWPMC_ROW_THROTTLED (1U << 2) /* snapshots were left out to let the CPU work */
/* With these three, counts are missing or wrong. */
#define RAWPMC_ROW_FOREIGN (1U << 3) /* someone else wrote to the counters */
#define RAWPMC_ROW_GAP (1U << 4) /* time went uncounted, or the process ran outside @cpus */
#define RAWPMC_ROW_ENCLAVE (1U << 5) /* an enclave suppressed counting */

#define RAWPMC_NOT_MEASURED UINT64_MAX

/* What one CPU counted since its row before. */
struct rawpmc_row {
	uint64_t time_ns; /* at its end, on CLOCK_MONOTONIC */
	uint64_t elapsed_ns;
	int32_t cpu; /* -1 for events that are counted over the whole machine */
	uint32_t flags; /* RAWPMC_ROW_LATE... */
	const uint64_t *counts; /* one for each column, or RAWPMC_NOT_MEASURED; never scaled */
	/*
	 * Whose part of the CPU's counts it is, or NULL and 0. Counts whose records were lost
	 * are in a row that has the name "[unknown]" and RAWPMC_ROW_MERGED.
	 */
	const char *cgroup;
	const char *thread; /* its name */
	int32_t pid;
	int32_t tid;
};

/* Take the counters for @request. Nothing is counted until the start. */
int rawpmc_session_open(struct rawpmc_session **session, const struct rawpmc_request *request);

/* Read someone else's measurement, from now on: that of @cpus or, with NULL, the only one. */
int rawpmc_session_join(struct rawpmc_session **session, const char *cpus);

/* -EAGAIN: the owner of a joined measurement has not started it yet. */
int rawpmc_session_start(struct rawpmc_session *session);

/*
 * The next row of any CPU, in time order; it lasts until the next call. Returns 1,
 * or 0 after the last row, or -ETIMEDOUT after @timeout_ms (-1 for no limit).
 */
int rawpmc_session_next(struct rawpmc_session *session, const struct rawpmc_row **row,
			int timeout_ms);

/* End the measurement, or leave a joined one. The remaining rows can still be read. */
void rawpmc_session_stop(struct rawpmc_session *session);

void rawpmc_session_close(struct rawpmc_session *session);

/* A column's name, or NULL past the last. */
const char *rawpmc_session_column(const struct rawpmc_session *session, unsigned int column);

/* Lines that the user should see, such as an erratum of one of the events; often empty. */
const char *rawpmc_session_notes(const struct rawpmc_session *session);

#ifdef __cplusplus
}
#endif

#endif /* RAWPMC_PUBLIC_SESSION_H */
