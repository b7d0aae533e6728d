/* SPDX-License-Identifier: MIT */
/* Processes, threads and settings in /proc. The names have a prefix for the static library's sake. */
#ifndef RAWPMC_BASE_PROC_H
#define RAWPMC_BASE_PROC_H

#include <sys/types.h>

#include "base/base.h"

/* A shell adds this to the number of the signal that ended a command. */
#define EXIT_SIGNALLED 128

/*
 * Visit each process below @parent, before its own children are listed. A positive result
 * leaves those out, and a negative one ends the walk. -ENOSYS: no CONFIG_PROC_CHILDREN.
 */
int rawpmc_walk_descendants(pid_t parent, int (*visit)(pid_t pid, void *context), void *context);

/* A thread's file /proc/TID/stat, or a negative errno. */
int rawpmc_thread_open(pid_t tid);
/* From that descriptor. Safe in a signal handler. */
bool rawpmc_thread_is_alive(int fd);

#endif /* RAWPMC_BASE_PROC_H */
