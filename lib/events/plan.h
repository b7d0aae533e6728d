/* SPDX-License-Identifier: MIT */
/* From events as typed to selectors on counters. */
#ifndef RAWPMC_EVENTS_PLAN_H
#define RAWPMC_EVENTS_PLAN_H

#include "events/run.h"

/* What to do when the events do not all fit at once. */
enum plan_mode {
	PLAN_REFUSE,
	PLAN_PASSES,
	PLAN_ROTATE,
	PLAN_AT_ONCE, /* refuse, to a caller who cannot ask for the other two */
};

struct cores;
struct spec_list;

struct event_request {
	struct cores *cores; /* has the kinds of all the CPUs */
	const struct spec_list *columns; /* as from spec_parse_list_on() */
	const char *trigger; /* the EVENT of N:EVENT, or NULL */
	bool samples; /* so the trigger may be precise, and may be two events of accesses */
	bool with_skid; /* :P does not make the trigger precise */
	/* Events that are no column, and come last in every pass; or NULL. */
	const char *companions;
	enum plan_mode mode;
	/* No column takes a metric's name, and its columns share a set if that adds no set. */
	unsigned int nr_metrics;
	const char *const *metric_names;
	const uint64_t *metric_needs;
};

/*
 * @runs has one entry for each pass, with its pass, CPUs, params.nr_events and
 * params.nr_sets filled in, and any params.flags that the trigger needs.
 */
struct plan {
	struct columns columns;
	unsigned int nr_passes;
	struct run *runs;
	bool may_skid; /* the trigger is precise only for its :P */
	char *notes; /* lines for the user, or NULL */
};

/* Uses only the counters in each PMU's @general and @fixed. Free even a plan that failed. */
int plan_make(struct plan *plan, const struct event_request *request,
	      const struct rawpmc_pmu_info *pmus, unsigned int nr_cpus);
void plan_free(struct plan *plan);

/* Whether rows have a field of this name besides their columns, as they have "cpu". */
bool is_field_name(const char *name);

#endif /* RAWPMC_EVENTS_PLAN_H */
