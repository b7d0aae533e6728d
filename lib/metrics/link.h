/* SPDX-License-Identifier: MIT */
/* Adding metrics to a measurement, and the columns that they need. */
#ifndef RAWPMC_METRICS_LINK_H
#define RAWPMC_METRICS_LINK_H

#include "metrics/expand.h"

#define NR_CORE_TYPES 2

/* Where a metric or a tree is counted. */
struct filter {
	uint64_t rings; /* SELECT_RINGS, or the one mode that its events are narrowed to */
	enum core_choice cores;
};

#define UNFILTERED ((struct filter){ .rings = SELECT_RINGS })

struct linker {
	struct names names;
	struct metrics *metrics;
	bool skips_uncore; /* which needs root, and so is only for those who ask for it by name */
	/* One core of each type that is in use; performance cores come first. */
	unsigned int nr_types;
	struct core *types[NR_CORE_TYPES];
	struct expansion expansions[NR_CORE_TYPES];
	struct {
		struct definition definition;
		struct core *core;
		struct filter filter;
	} sources[MAX_METRICS];
};

/* What link_undo() goes back to. */
struct link_mark {
	unsigned int nr_columns;
	unsigned int nr_metrics;
	unsigned int nr_nodes;
};

/* @linker->names has its cores and columns, and the rest is all zeros. */
void linker_init(struct linker *linker, struct metrics *metrics);

/*
 * Add the metric of that name, unless it is there. On a hybrid whose types of core
 * have different formulas, each gets its own: cpu_core/NAME/ and cpu_atom/NAME/.
 * It adds nothing if it fails; -ENOENT, with no message, if there is no such metric.
 */
int link_metric(struct linker *linker, enum metric_origin origin, const char *name,
		struct filter filter);
/* Add one definition for one core. Returns the index of the metric. */
int link_definition(struct linker *linker, const struct definition *definition, struct core *core,
		    struct filter filter);
/* Thresholds add no column, so they come last, and use those that are there. */
int link_thresholds(struct linker *linker);

struct link_mark link_mark(const struct linker *linker);
void link_undo(struct linker *linker, struct link_mark mark);

/* The type of @core if both types are in use, and ANY_CORE if not. */
enum core_choice linker_type(const struct linker *linker, const struct core *core);

/* Whether @groups, which is like "Mem;TopdownL3", has @group. */
bool in_group(const char *groups, const char *group);

#endif /* RAWPMC_METRICS_LINK_H */
