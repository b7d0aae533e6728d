/* SPDX-License-Identifier: MIT */
#ifndef RAWPMC_COUNTERS_H
#define RAWPMC_COUNTERS_H

#include "live/live.h"

/* What the request of such a session has to start from. */
extern const struct rawpmc_params self_params;

/*
 * rawpmc_counters_open() for one pass of a session that has been planned. A read gives
 * each event of that pass, in order. The session stays the caller's, and has to last
 * until the close. Reads use RDPMC only if the session has every CPU.
 */
int counters_open_planned(struct rawpmc_counters **counters, struct live *live, unsigned int pass);

#endif /* RAWPMC_COUNTERS_H */
