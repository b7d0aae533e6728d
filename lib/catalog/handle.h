/* SPDX-License-Identifier: MIT */
/* What the calls of rawpmc-catalog.h share. */
#ifndef RAWPMC_CATALOG_HANDLE_H
#define RAWPMC_CATALOG_HANDLE_H

#include "events/resolve.h"
#include "events/table.h"

#define KFUNC_DESCRIPTION "Calls of a kernel function"

/* These two are a public structure, and what it points to. */
struct shown_core {
	struct rawpmc_core core;
	struct rawpmc_table tables[MAX_TABLES];
	const struct rawpmc_table *list[MAX_TABLES + 1];
	struct long_text advice;
};

struct shown_event {
	struct rawpmc_entry entry;
	struct long_text counters;
	struct long_text refusal;
};

struct rawpmc_catalog {
	struct cores cores;
	struct shown_core shown[MAX_CORE_KINDS];
	char tables[]; /* the request's */
};

void show_event(struct shown_event *shown, const struct rawpmc_core *core,
		const struct encoding *encoding);

#endif /* RAWPMC_CATALOG_HANDLE_H */
