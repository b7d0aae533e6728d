/* SPDX-License-Identifier: GPL-2.0 */
/* Finding out, while they are still there, what the sampled addresses belong to. */
#ifndef CLI_SYMBOLS_TRACKER_H
#define CLI_SYMBOLS_TRACKER_H

#include "symbols/mapping.h"

#define KALLSYMS "/proc/kallsyms"

struct heap_reader;
struct placement;
struct tracker;

/*
 * For one run. @log is a measurement with RAWPMC_CONFIG_MAPPINGS, or NULL if there is only
 * /proc to go by. Samples may come @keep_ns late.
 */
struct tracker *tracker_open(struct rawpmc *log, uint64_t keep_ns);
void tracker_close(struct tracker *tracker);
/* Files and directories in which to look first for an enclave's code. They must last. */
void tracker_use_enclaves(struct tracker *tracker, const struct placement *places, size_t count);
/* Also name the data of samples. @heap is for the blocks, or NULL; it must last. */
void tracker_follow_data(struct tracker *tracker, struct heap_reader *heap);
/* Learn now what a process and its descendants have mapped, as they may end before a sample. */
void tracker_read_tree(struct tracker *tracker, pid_t pid);
/* Code that is there from @time_ns on. This takes over @fd, which is its file or -1. */
void tracker_add_mapping(struct tracker *tracker, const struct mapping *mapping, uint64_t time_ns,
			 int fd);
/* Empty the module's log. Call it often, and only when the samples so far have been given. */
void tracker_idle(struct tracker *tracker, const struct mapping_sink *sink);
/* It is readable when tracker_idle() should not wait. It is -1 for NULL, or without a log. */
int tracker_fd(const struct tracker *tracker);
/* Put into @sink what it takes to name the record's addresses, as far as it lacks that. */
void tracker_sample(struct tracker *tracker, const struct rawpmc_record *record,
		    const struct rawpmc_site *site, const struct mapping_sink *sink);
/* Put the rest, and keep copies of the sampled files. The next sample is for a new sink. */
void tracker_flush(struct tracker *tracker, const struct mapping_sink *sink);

/* This process's vDSO, which is that of every other process of its word size, or NULL. */
const void *own_vdso(size_t *size);

/* kallsyms.c: loading is slow, so it is done once, before a run. */
void kallsyms_load(const char *path);
/* Put the function that holds @address, unless that was done since the last flush. */
void kallsyms_name(uint64_t address, const struct mapping_sink *sink);
void kallsyms_flush(const struct mapping_sink *sink);

#endif /* CLI_SYMBOLS_TRACKER_H */
