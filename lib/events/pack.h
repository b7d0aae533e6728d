/* SPDX-License-Identifier: MIT */
/* Dividing events into sets, each of which fits the counters of every kind of core. */
#ifndef RAWPMC_EVENTS_PACK_H
#define RAWPMC_EVENTS_PACK_H

#include <linux/rawpmc.h>

#include "events/place.h"

#define MAX_CORE_KINDS 8
#define PACK_MAX_SETS 64
/* The columns, a trigger, and an anchor or the sets' cycles. */
#define PACK_MAX_ITEMS (RAWPMC_MAX_EVENTS + 4)

struct pack_item {
	struct constraint constraints[MAX_CORE_KINDS];
	unsigned int group; /* items with the same number stay together */
	bool pinned; /* in every set; the same for all of a group */
	uint64_t sets; /* out */
};

struct packing {
	struct pack_item items[PACK_MAX_ITEMS];
	unsigned int nr_items;
	unsigned int nr_cores;
	bool keep_counters; /* an item that is pinned has the same assignment in every set */
	unsigned int nr_sets; /* out */
};

/*
 * Use the fewest sets, up to @max_sets. The search is exhaustive within a budget
 * of steps; where that runs out it settles for one more set.
 */
bool pack_fewest(struct packing *packing, unsigned int max_sets);

/* The same for just @nr_sets. */
bool pack_into(struct packing *packing, unsigned int nr_sets);

/* Put a group in every set, if the rest can be repacked without adding one. */
bool pack_pin(struct packing *packing, unsigned int group);

/* Add an item to those sets that have room for it as they stand. */
void pack_where_room(struct packing *packing, unsigned int item);

/* Whether a group fits on @core beside the items that are pinned. */
bool pack_group_fits(const struct packing *packing, unsigned int group, unsigned int core);

/* The assignments of one set of a finished packing, indexed by item. */
void pack_assignments(const struct packing *packing, unsigned int core, unsigned int set,
		      struct assignment *assignments);

#endif /* RAWPMC_EVENTS_PACK_H */
