/* SPDX-License-Identifier: MIT */
/* From the events and metrics that the user asks for to a plan. */
#ifndef RAWPMC_METRICS_SELECT_H
#define RAWPMC_METRICS_SELECT_H

#include "events/plan.h"
#include "metrics/metrics.h"

/* The deepest level that can be counted, up to DEFAULT_TOPDOWN_LEVEL. */
#define TOPDOWN_ANY_LEVEL RAWPMC_TOPDOWN_ANY_LEVEL

/* Any text may be NULL. */
struct plan_request {
	const char *events; /* every -e, joined by commas */
	const char *metrics; /* every -M, likewise */
	const char *definitions; /* every --metric, joined by semicolons */
	const char *tables; /* --events */
	const char *trigger; /* the EVENT of N:EVENT */
	const char *companions; /* as in struct event_request */
	enum plan_mode mode;
	bool samples, with_skid; /* as in struct event_request */
	bool user_only; /* an event without :u or :k counts user mode, and not both */
	bool timed; /* count task-clock too, as RAWPMC_RUNNING_TIME_NAME */
	unsigned int detail; /* how often perf's -d was given */
	unsigned int topdown; /* the level of the tree, or 0 for none */
	uint64_t topdown_rings; /* RAWPMC_SELECT_USR or _OS to count the tree in one mode, or 0 */
};

static inline bool asks_for_metrics(const struct plan_request *request)
{
	return request->metrics || request->definitions || request->topdown;
}

/* Uses only the counters in each PMU's @general and @fixed. Free even a plan that failed. */
int metrics_plan(struct plan *plan, struct metrics *metrics, const struct plan_request *request,
		 const struct rawpmc_pmu_info *pmus, unsigned int nr_cpus);

/* The metrics of @request over @columns that were recorded on the CPUs of @run. */
int metrics_for_recording(struct metrics *metrics, const struct plan_request *request,
			  const struct columns *columns, const struct run *run, char **notes);

#endif /* RAWPMC_METRICS_SELECT_H */
