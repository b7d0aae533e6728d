/* SPDX-License-Identifier: GPL-2.0 */
/* The mappings and heap blocks of running processes, of which a recording gets the sampled ones. */
#ifndef CLI_SYMBOLS_SPACES_H
#define CLI_SYMBOLS_SPACES_H

#include "symbols/heap.h"
#include "symbols/mapping.h"

struct spaces;

/* @heap may be NULL. */
struct spaces *spaces_open(struct heap_reader *heap);
void spaces_close(struct spaces *spaces);
/* An entry of the module's log. It takes effect when the samples have come to its time. */
void spaces_log(struct spaces *spaces, const struct rawpmc_mapping *entry, const char *name);
/* What /proc shows. */
void spaces_add(struct spaces *spaces, const struct mapping *mapping);
/* No sample from before @time_ns is still to come. */
void spaces_advance(struct spaces *spaces, uint64_t time_ns);
/* Put into @sink what is at the address, unless it knows. */
void spaces_sample(struct spaces *spaces, uint32_t pid, uint64_t address, uint64_t time_ns,
		   const struct mapping_sink *sink);
/* The next sample is for a new sink. */
void spaces_flush(struct spaces *spaces);
void spaces_forget(struct spaces *spaces, uint32_t pid);

#endif /* CLI_SYMBOLS_SPACES_H */
