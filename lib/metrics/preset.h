/* SPDX-License-Identifier: MIT */
/* The metrics that are built in, and so need no table of metrics. */
#ifndef RAWPMC_METRICS_PRESET_H
#define RAWPMC_METRICS_PRESET_H

#include "events/core.h"

#define MAX_PRESET_METRICS 4
#define MAX_RECIPE_EVENTS 6

/* A group of metrics. */
struct preset {
	const char *name;
	const char *description;
	const char *metrics[MAX_PRESET_METRICS + 1];
	const char *extras[MAX_PRESET_METRICS + 1]; /* added only while counters are free */
	const char *(*why_none)(const struct core *core); /* if none can be counted; or NULL */
};

struct formula {
	const char *name;
	const char *unit; /* with a scale before it, as in perf's files */
	const char *expression;
	const char *threshold;
};

/* Formulas that go together, for the cores that have all of @events. */
struct recipe {
	uint64_t uarchs;
	const char *events[MAX_RECIPE_EVENTS + 1]; /* in the order of their columns */
	struct formula formulas[MAX_PRESET_METRICS + 1];
	bool whole_core; /* it takes the slots of both of a core's threads for one's */
	bool (*suits)(const struct core *core); /* a further condition, or NULL */
};

/* Each list ends at an entry that is all zeros. Of two recipes for a metric, the first wins. */
extern const struct preset presets[];
extern const struct recipe recipes[];

/* A formula that gives a field of Intel's metrics register from ordinary events, or NULL. */
const char *register_field_formula(const struct core *core, const char *name);

#endif /* RAWPMC_METRICS_PRESET_H */
