/* SPDX-License-Identifier: MIT */
/* What it takes to sample an event with PEBS or IBS. */
#ifndef RAWPMC_EVENTS_PRECISE_H
#define RAWPMC_EVENTS_PRECISE_H

#include "events/resolve.h"

/* Why @core has no precise samples, with the way to do without; or NULL. */
const char *precise_obstacle(const struct core *core);
/* Give it the selector and the counters that it needs for that. Returns a problem, or NULL. */
const char *precise_encode(const struct core *core, struct encoding *encoding);
/* The event that has to count beside it on a big core, or NULL. */
const char *precise_companion(const struct core *core, const struct encoding *encoding);
/* The selector that counts what a precise trigger of @pmu has as its period, or 0. */
uint64_t precise_counted_as(const struct rawpmc_pmu_info *pmu, uint64_t select);

#endif /* RAWPMC_EVENTS_PRECISE_H */
