/* SPDX-License-Identifier: GPL-2.0 */
/* From a sampled data address to what a programmer calls it, during a replay. */
#ifndef CLI_PROFILE_OBJECTS_H
#define CLI_PROFILE_OBJECTS_H

#include "symbols/symbols.h"

/* Both texts are interned. */
struct data_object {
	const char *kind; /* global, heap, stack, mapping, kernel or unknown */
	const char *name;
};

/* All zeros at first. */
struct objects {
	bool with_indexes; /* "table[3].key", and not "table[].key" */
	bool has_blocks; /* some address was in one */
	size_t nr_taken;
	GHashTable *processes;
};

static inline bool is_kernel_data(uint64_t address)
{
	return address & BIT64(63);
}

struct data_object objects_find(struct objects *objects, struct symbols *symbols,
				const struct address_map *addresses, uint32_t pid,
				const struct rawpmc_access *access);
/* Whether the allocator hook might have given it a better name. */
bool may_hold_blocks(struct data_object object);
void objects_free(struct objects *objects);

#endif /* CLI_PROFILE_OBJECTS_H */
