/* SPDX-License-Identifier: GPL-2.0 */
/* --enclave-opt-in: have the counters count inside a process's debug enclaves. */
#ifndef CLI_PROCESS_OPT_IN_H
#define CLI_PROCESS_OPT_IN_H

#include "util/util.h"

/* With this in its environment, Intel's SDK opts in by itself, before the first ECALL. */
#define OPT_IN_SETTING "SGX_DBG_OPTIN=1"

/* All zeros does nothing, and so it is again after opt_in_end(). */
struct opt_in {
	pid_t pid;
	uint64_t next_look_ns;
	GHashTable *seen, *seen_before; /* the enclaves' mappings, at this look and the last */
	bool found_enclave;
	bool found_thread; /* whether or not it had opted in */
	int error; /* an errno from opening a process's memory */
	GArray *changed; /* the ranges that start at a thread that it has opted in */
};

/* Opt in the enclave threads of @pid and its descendants. A @launched one has none yet. */
int opt_in_begin(struct opt_in *opt_in, pid_t pid, bool launched);
/* Do the same for those that have come since. */
void opt_in_update(struct opt_in *opt_in);
/* Undo it all. */
void opt_in_end(struct opt_in *opt_in);

#endif /* CLI_PROCESS_OPT_IN_H */
