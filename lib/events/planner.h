/* SPDX-License-Identifier: MIT */
/* The state of plan_make(): plan.c gathers the events, and arrange.c divides them into sets. */
#ifndef RAWPMC_EVENTS_PLANNER_H
#define RAWPMC_EVENTS_PLANNER_H

#include "events/plan.h"
#include "events/resolve.h"

#define NO_ITEM (-1)

struct item {
	struct spec spec;
	struct encoding encodings[MAX_CORE_KINDS];
};

/* Items are numbered alike here and in @packing: the columns, then those that are no column. */
struct planner {
	const struct event_request *request;
	struct cores *cores;
	char **notes;
	struct item items[PACK_MAX_ITEMS];
	struct packing packing;
	unsigned int nr_columns;
	int trigger;
	int second_trigger;
	bool may_skid; /* as in struct plan */
	int anchor;
	int set_cycles; /* only where sets rotate */
};

/* Resolve @spec and make it the next item. */
int planner_add(struct planner *planner, const struct spec *spec);

/* Pack the items as the request's mode allows, or refuse. */
int arrange(struct planner *planner);

#endif /* RAWPMC_EVENTS_PLANNER_H */
