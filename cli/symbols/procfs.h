/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc tells of a living process. */
#ifndef CLI_SYMBOLS_PROCFS_H
#define CLI_SYMBOLS_PROCFS_H

#include "symbols/mapping.h"

#define THREAD_NAME_SIZE 64

/* Call @found for each mapping that can be used. @tid is a thread that is still alive. */
void read_maps(uint32_t pid, void (*found)(void *context, struct mapping *mapping, uint32_t tid),
	       void *context);
/* The file behind a mapping of the thread's process, or -1. */
int open_mapped_file(const struct mapping *mapping, uint32_t tid);
/* The parent of a process that is still a copy of it, as after a fork with no exec; or 0. */
uint32_t read_forking_parent(uint32_t pid);
/* Returns false if the thread is gone. */
bool read_thread_name(uint32_t pid, uint32_t tid, char name[THREAD_NAME_SIZE]);

#endif /* CLI_SYMBOLS_PROCFS_H */
