/* SPDX-License-Identifier: GPL-2.0 */
/* This process and its child: signals, CPUs, privilege and CMD. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "util/util.h"

/* signals.c: from signals_catch() on, these only set flags and cut waits short. */
void signals_catch(void);
/* In a child: ignore what was ignored at the start. Its exec resets the rest. */
void signals_restore(void);
/* The signal that asked for the end, or 0. */
int signals_stop_request(void);
int signals_nr_stop_requests(void);
/* A repeated request ends this process at once, except while it is @patient. */
void signals_be_patient(bool patient);
/* Whether it came from the terminal, and so went to CMD too. */
bool signals_came_from_terminal(void);
/* Whether SIGUSR1 has come since the last call. */
bool signals_take_dump_request(void);
/*
 * Unless this is called again soon after @after_ns, call @function from a signal handler, and
 * go on doing so. NULL ends that.
 */
void signals_on_stall(void (*function)(void *context), void *context, uint64_t after_ns);
/* poll() that a signal reliably cuts short. */
struct pollfd;
#define WAIT_FOREVER UINT64_MAX
void signals_wait(struct pollfd *fds, unsigned int count, uint64_t timeout_ns);

/* affinity.c */
/* Move off @counted, their SMT siblings and isolated CPUs, as far as others are free. */
void affinity_avoid(const struct cpuset *counted);
/* The CPUs that this process had before that. */
const struct cpuset *affinity_original(void);
/* Bind the calling thread to one CPU; 0 or a negative errno. */
int affinity_bind(unsigned int cpu);

/* invoker.c: root is for the counters only, and the rest is done as the user who ran sudo. */
/* With @as_root there is no such user. @handover is what start_over_as_root() passed, or NULL. */
int invoker_init(bool as_root, const char *handover);
/* Act on files as that user, until invoker_files_end(). Without sudo both do nothing. */
void invoker_files_begin(void);
void invoker_files_end(void);
/* That user's, or this process's own. A variable may be NULL. */
char **invoker_environ(void);
const char *invoker_getenv(const char *name);
const char *invoker_home(void);
/* Become that user for good, environment and all; 0 or a negative errno. */
int invoker_become(void);

/*
 * sudo.c: at a terminal, run @command again through sudo, and do not return. Elsewhere, or if
 * @command is NULL, print why root is needed and return a status.
 */
int start_over_as_root(const char *command, char *const *arguments);

/* program.c */
enum library {
	LIBRARY_LIKWID = 1 << 0,
	LIBRARY_PAPI = 1 << 1,
	LIBRARY_GOOGLE_BENCHMARK = 1 << 2,
};

/* The mask of those that the program of this @name has symbols of, or needs them. */
unsigned int program_libraries(const char *name);

/* child.c */
struct launch {
	char *const *argv;
	const struct cpuset *cpus; /* to pin it to, or NULL */
	char *settings[2]; /* each NAME=VALUE for its environment, or NULL */
	const char *preload; /* libraries to load before its own, or NULL */
	bool off_stdout; /* send its output to stderr, away from rows that a program will read */
	bool off_terminal; /* and discard that if it is a terminal */
};

struct child {
	pid_t pid; /* 0 for none, and once it has been waited for */
	int socket;
	int exit_status;
	int signal; /* that killed it, or 0 */
	const struct cpuset *pinned; /* to these CPUs, or NULL */
	bool adopting; /* its orphans become children of this process */
	GArray *unrelated; /* the PIDs of the children that this process had before */
};

/* Fork CMD and leave it just short of its exec. */
int child_prepare(struct child *child, const struct launch *launch);
/* From now until child_end(), so that none of its descendants gets away. */
void child_adopt_orphans(struct child *child);
/* Let it exec. If that fails, its exit status is a shell's: 126 or 127. */
int child_release(struct child *child, const char *name);
bool child_has_exited(struct child *child);
/* Whether any descendant was alive when it was found to have exited. Call before child_end(). */
bool child_has_survivors(const struct child *child);
/*
 * End it and its descendants, with @signal unless that is 0, and wait for it.
 * Descendants that live on get their CPUs back.
 */
void child_end(struct child *child, int signal);

#endif /* CLI_PROCESS_H */
