/* SPDX-License-Identifier: MIT */
/*
 * Sessions: a request in, rows and totals out. The source is a new measurement, a running one or
 * a recording. Include <rawpmc.h>, not this file.
 *
 * Structures that the library hands out belong to it, and may grow at their end. A call takes
 * only the library's own pointer to one, and not a copy.
 */
#ifndef RAWPMC_PUBLIC_SESSION_H
#define RAWPMC_PUBLIC_SESSION_H

#include <sys/types.h>

#include "rawpmc-totals.h"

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

/* A time as people write it, such as "1.5 ms". */
int rawpmc_parse_time(const char *text, uint64_t *ns);

/* Split each row by thread. On whole CPUs this needs root. */
#define RAWPMC_REQUEST_PER_THREAD (1U << 0)
/* @pid is the ID of a thread. Count it alone, without the threads and children that it creates. */
#define RAWPMC_REQUEST_ONE_THREAD (1U << 1)
/* Count only the process that rawpmc_session_attach() names, which may differ in each run. */
#define RAWPMC_REQUEST_PROCESS (1U << 2)
/* Let that process make marks, also while whole CPUs are counted. */
#define RAWPMC_REQUEST_MARKS (1U << 3)
/* Read the running measurement that has @cpus or @owner, or else the only one. */
#define RAWPMC_REQUEST_JOIN (1U << 4)
/* Events that do not fit at once take several runs. */
#define RAWPMC_REQUEST_PASSES (1U << 5)
/* Or they are multiplexed: every @multiplex_ns, which implies this, or else every @period. */
#define RAWPMC_REQUEST_MULTIPLEX (1U << 6)
/* Records say where the CPU was interrupted, and the module logs what processes map. */
#define RAWPMC_REQUEST_ADDRESSES (1U << 7)
/* Add a column of the time for which the counted tasks ran, RAWPMC_RUNNING_TIME_NAME. */
#define RAWPMC_REQUEST_RUNNING_TIME (1U << 8)
/* rawpmc_session_next() gives the rows of all CPUs added up. */
#define RAWPMC_REQUEST_SUM (1U << 9)
/* These keep more than the totals: the marked regions, which implies MARKS, */
#define RAWPMC_REQUEST_REGIONS (1U << 10)
/* each run's totals by thread or cgroup, */
#define RAWPMC_REQUEST_TASK_TOTALS (1U << 11)
/* and how events, or metrics too, are distributed over the intervals. */
#define RAWPMC_REQUEST_INTERVALS (1U << 12)
#define RAWPMC_REQUEST_INTERVAL_METRICS (1U << 13)
/* Keep perf and the NMI watchdog off every CPU, and not only off those that are counted. */
#define RAWPMC_REQUEST_EXCLUSIVE (1U << 14)
/* Fail rather than pause the NMI watchdog. */
#define RAWPMC_REQUEST_KEEP_WATCHDOG (1U << 15)
/* Fail rather than count a process without the CPUs that perf or another measurement holds. */
#define RAWPMC_REQUEST_EVERY_CPU (1U << 16)
/* With ADDRESSES: @period is a number of samples a second, and the real period adapts to that. */
#define RAWPMC_REQUEST_FREQUENCY (1U << 17)
/*
 * A region's time is that in which any thread was in it, and not the sum of its calls. Each call
 * then makes marks, and is held to their rate. An event of the uncore implies this.
 */
#define RAWPMC_REQUEST_WALL_TIME (1U << 18)
/* With ADDRESSES and a precise trigger: samples say what they accessed. mem-loads implies this. */
#define RAWPMC_REQUEST_DATA (1U << 19)

#define RAWPMC_TRIGGER_PRECISE 1 /* it has :p */
#define RAWPMC_TRIGGER_ACCESSES 2 /* it is mem-loads, mem-stores or their like, or both */
#define RAWPMC_TRIGGER_PREFERRED 3 /* it has :P, and no event insists on precise samples */
/*
 * Copy to @trigger the first of a list of @events that asks for precise samples, or its loads and
 * stores. Returns one of the above, 0 if there is none, or a negative errno.
 */
int rawpmc_find_trigger(const char *events, char *trigger, size_t size);
/* Copy the first of @events but duration_time, with its terms. Returns 0 or a negative errno. */
int rawpmc_find_first(const char *events, char *first, size_t size);

/* A number of events for each sample, or else of samples for each second. */
struct rawpmc_rate {
	uint64_t period, frequency;
};

/*
 * Returns how many of a list of @events have perf's period= or freq=, or a negative errno.
 * @rate gets the last of those, if it is in range, and zeros otherwise.
 */
int rawpmc_find_rate(const char *events, struct rawpmc_rate *rate);

#define RAWPMC_TOPDOWN_MAX_LEVEL 6
#define RAWPMC_TOPDOWN_ANY_LEVEL 255

/*
 * What to count. It may grow: set @size to the sizeof() you compiled with, and zero the rest.
 * The texts must last until the last run is configured, and @command until the close.
 */
struct rawpmc_request {
	uint32_t size;
	int32_t pid; /* count only this process, its threads and children; 0 for whole CPUs */
	const char *cpus; /* "2" or "0-3,8"; NULL for all */
	const char *events; /* "instructions:u,0x0f2e" */
	const char *trigger; /* with a @period: the event that it counts */
	uint64_t period; /* a row every so many trigger events, or: */
	uint64_t interval_ns; /* a row this often; with neither, one row for each CPU at the end */
	uint64_t duration_ns; /* stop after this long; 0 for never */
	/* Switch sets this often if the events do not fit; 0 to refuse them. */
	uint64_t multiplex_ns;
	uint64_t flags; /* RAWPMC_REQUEST_* */
	/* In place of @pid, with commas between: a row for each of these on each CPU. */
	const char *cgroups;

	const char *metrics; /* "ipc,cache" */
	const char *formulas; /* "mpki=1000*cache-misses/instructions", with ';' between */
	const char *tables; /* of events and metrics, in place of the installed ones */
	uint32_t topdown; /* the level of the top-down tree, or 0 for none */
	uint32_t topdown_mode; /* RAWPMC_SELECT_USR or _OS; 0 for both */
	uint32_t detail; /* add perf's detailed events: 1 to 3 */
	uint16_t stack_depth; /* with ADDRESSES, as in struct rawpmc_params */
	uint16_t stack_size;

	uint64_t repeats; /* of all the passes; 0 for 1 */
	uint64_t max_rows; /* stop after so many on some CPU */
	const char *stop_event; /* stop after the first row that has more of it than: */
	uint64_t stop_above;
	uint64_t last_ns; /* read only this much, at the end or at a dump */
	uint64_t nr_slots; /* the least records that each ring holds */
	uint64_t seed; /* of the order of multiplexed sets; 0 for any */
	uint64_t owner; /* with JOIN: the PID that runs the measurement */
	char *const *command; /* that the caller runs in each run, for the record */

	/* Read this file. Then @cpus choose among its CPUs, and @interval_ns joins its rows. */
	const char *recording;
	const char *from, *to; /* "1.5s", "NAME" of a mark, "3:NAME" or "mark:NAME" */
	/* It gets the share of the file that is done, or a NULL @activity at the end. */
	void (*progress)(const char *activity, double done);
};

/* How the file of a recording starts. */
#define RAWPMC_RECORDING_MAGIC "\x89RAWPMC\n"

enum rawpmc_cut {
	RAWPMC_CUT_NOWHERE,
	RAWPMC_CUT_AT_TIME,
	RAWPMC_CUT_AT_MARK,
};

/* What a session counts. It is kept up to date, so the pointer is good until the close. */
struct rawpmc_info {
	const struct rawpmc_quantity *const *quantities; /* the events, the metrics, and NULL */
	const struct rawpmc_quantity *const *metrics;
	const struct rawpmc_quantity *elapsed; /* the time, which totals have too */
	uint32_t nr_columns; /* one for each event */
	uint32_t nr_metrics;
	uint32_t nr_repeats;
	uint32_t nr_passes; /* in each repeat, and each is a run */
	const struct rawpmc_quantity *anchor; /* the event that every pass counts, or NULL */
	uint64_t multiplexed; /* bit n: column n is */
	char *const *command; /* or NULL */
	const struct rawpmc_summary *summary;

	/* Of the latest run. Until the first begins, a recording's are those of all its CPUs. */
	uint32_t repeat;
	uint32_t pass;
	uint64_t taken; /* the columns that totals take from it, as no earlier pass had them */
	const struct rawpmc_params *params;
	bool has_intervals; /* its rows end at times or periods, and not only with it */
	uint64_t start_ns;
	int32_t pid; /* or 0 */
	uint32_t nr_cpus;
	uint32_t nr_scopes; /* the CPUs, and then the machine if some event is its own */
	uint32_t nr_cgroups;
	const struct rawpmc_scope *const *scopes; /* they last until the next run begins */
	const char *const *cgroups;

	/* Of a measurement. */
	struct rawpmc *control; /* while the session has the counters, or NULL */
	uint32_t refusal; /* enum rawpmc_refusal: why it did not get them */
	uint64_t visit_ns; /* the longest that rawpmc_session_fd() stays quiet */

	/* Of a recording, or else NULL and 0. */
	const char *path;
	const char *tool, *kernel, *cpu_name; /* that made it */
	uint64_t realtime_ns, monotonic_ns; /* one moment on both clocks */
	int32_t exit_status; /* the command's last failure */
	bool cut_short; /* or still being written */
	bool lacks_cpus; /* the request leaves some out */
	uint8_t from, to; /* enum rawpmc_cut */
};

enum rawpmc_code_kind {
	RAWPMC_CODE_MAPPING, /* executable memory of a process; the name is its file's */
	RAWPMC_CODE_KERNEL, /* a function, with only a range and a name */
	RAWPMC_CODE_JIT, /* the same in a process that generated it */
	RAWPMC_CODE_THREAD, /* the name of the thread whose ID is @start */
	RAWPMC_CODE_VDSO, /* only its @end bytes, at @bytes */
	/*
	 * @bytes are those from @offset to @end of a file that belongs to the mappings with this
	 * name, build ID and stamp. @start says which: an enum rawpmc_file_role.
	 */
	RAWPMC_CODE_FILE,
	RAWPMC_CODE_HARNESS, /* only the name of one that chooses its iterations by time */
	RAWPMC_CODE_DATA, /* as MAPPING, for other memory that a sample accessed */
	/* An allocated block that one accessed. The name is return addresses: "7f12,55ab", in hex. */
	RAWPMC_CODE_BLOCK,
};

enum rawpmc_file_role {
	RAWPMC_FILE_EXECUTABLE,
	RAWPMC_FILE_DEBUGINFO,
	RAWPMC_FILE_SHARED_DEBUGINFO, /* what dwz has moved out of that */
};

/* What a recording keeps, so that its addresses can be named. A text may be NULL for none. */
struct rawpmc_code {
	uint32_t size;
	uint32_t kind;
	uint64_t start, end;
	uint64_t offset; /* in the file */
	const char *name;
	const char *build_id; /* in hex */
	const char *stamp; /* in hex; it stands in for a build ID */
	const void *bytes;
	uint32_t pid;
};

/*
 * What rawpmc_session_dispatch() calls. Any may be NULL. A result other than 0 ends the
 * dispatch, which returns it; one above 0 cannot be taken for an error of the library's.
 */
struct rawpmc_hooks {
	size_t size;
	int (*begin_run)(void *context);
	/* Each CPU's records, merged by time. Its first is a baseline, and need not be a START. */
	int (*record)(void *context, unsigned int scope, const struct rawpmc_record *record);
	int (*row)(void *context, const struct rawpmc_row *row); /* after the record that ends it */
	int (*sum)(void *context, const struct rawpmc_row *row); /* of an interval on all CPUs */
	int (*call)(void *context, const struct rawpmc_span *call); /* with REGIONS */
	int (*code)(void *context, const struct rawpmc_code *code); /* before it is needed */
	int (*end_run)(void *context);
	/* With this, a measurement is recorded, and it gets the file's next bytes. */
	int (*write)(void *context, const void *bytes, size_t size);
};

/* The next three calls in one. After a failure there is no session. */
int rawpmc_session_open(struct rawpmc_session **session, const struct rawpmc_request *request);
/* Find the source. This changes nothing. Close @session whatever the result. */
int rawpmc_session_new(struct rawpmc_session **session, const struct rawpmc_request *request);
/*
 * Resolve the events and metrics, which is the step that reads tables. After
 * RAWPMC_REFUSED_COUNTER_BUSY, another call plans without the counters that firmware keeps.
 */
int rawpmc_session_plan(struct rawpmc_session *session);
/* Take the counters for the next run. Nothing is counted until the start. */
int rawpmc_session_configure(struct rawpmc_session *session);
/* With PROCESS or MARKS, after the above. @flags are those of rawpmc_attach(). */
int rawpmc_session_attach(struct rawpmc_session *session, pid_t pid, unsigned int flags);
/* Give the counters back. */
void rawpmc_session_release(struct rawpmc_session *session);
void rawpmc_session_close(struct rawpmc_session *session);

/* Read someone else's measurement, from now on: that of @cpus or, with NULL, the only one. */
int rawpmc_session_join(struct rawpmc_session **session, const char *cpus);

/* Start the next run. -EAGAIN: the owner of a joined measurement has not started it yet. */
int rawpmc_session_start(struct rawpmc_session *session);
/*
 * End the counting, or leave a joined measurement. The remaining rows can still be read.
 * This and the next are safe in a signal handler.
 */
void rawpmc_session_stop(struct rawpmc_session *session);
/* Whether the run's time, rows or @pid have ended, or a recording has no more. */
bool rawpmc_session_is_over(const struct rawpmc_session *session);
/* Put a named mark on every CPU. */
int rawpmc_session_mark(struct rawpmc_session *session, const char *name);

/* The user ended the run while the command was still at work. */
#define RAWPMC_EXIT_INTERRUPTED (-1)
/* After the stop: the status of @command as a shell gives it, and UNFINISHED or LEFT_RUNNING. */
void rawpmc_session_set_exit(struct rawpmc_session *session, int exit_status, unsigned int flags);
/* Stop, dispatch the rest, and add the run to the totals; of a recording, every run. */
int rawpmc_session_end_run(struct rawpmc_session *session);
/* With @last_ns: the same for what the rings hold now, while the counting goes on. */
int rawpmc_session_dump(struct rawpmc_session *session);
/* Complete the totals and the recording. After a dump, new ones begin. */
int rawpmc_session_finish(struct rawpmc_session *session);

/*
 * The next row of any CPU, in time order; it lasts until the next call. Returns 1,
 * or 0 after the last row, or -ETIMEDOUT after @timeout_ms (-1 for no limit).
 */
int rawpmc_session_next(struct rawpmc_session *session, const struct rawpmc_row **row,
			int timeout_ms);

/* In place of that. @hooks may be NULL. */
int rawpmc_session_set_hooks(struct rawpmc_session *session, const struct rawpmc_hooks *hooks,
			     void *context);
/* Pass on what has come, or the next piece of a recording. It never waits. */
int rawpmc_session_dispatch(struct rawpmc_session *session);
/* This run's descriptor, which is readable when it is time for either; or a negative errno. */
int rawpmc_session_fd(struct rawpmc_session *session);
/* Put @code into the recording, before the record at hand. */
int rawpmc_session_add_code(struct rawpmc_session *session, const struct rawpmc_code *code);
/* After a replay: give @write the recording's file, with @codes added before its first run. */
int rawpmc_session_copy(struct rawpmc_session *session, const struct rawpmc_code *const *codes,
			size_t nr_codes,
			int (*write)(void *context, const void *bytes, size_t size), void *context);

/* Its members mean something once the session is planned. */
const struct rawpmc_info *rawpmc_session_info(const struct rawpmc_session *session);
/* A column's name, or NULL past the last. */
const char *rawpmc_session_column(const struct rawpmc_session *session, unsigned int column);
/* The event, metric or "elapsed_ns" that has this name in any letter case, or NULL. */
const struct rawpmc_quantity *rawpmc_session_find(const struct rawpmc_session *session,
						  const char *name);
/* What the module was given to count on one CPU, or NULL past the last. */
const struct rawpmc_event *rawpmc_session_event(const struct rawpmc_session *session,
						unsigned int scope, unsigned int index);

/* Lines that the user should see, such as an erratum of one of the events; often empty. */
const char *rawpmc_session_notes(const struct rawpmc_session *session);

#ifdef __cplusplus
}
#endif

#endif /* RAWPMC_PUBLIC_SESSION_H */
