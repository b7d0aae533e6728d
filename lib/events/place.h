/* SPDX-License-Identifier: MIT */
/* Putting events that count at the same time on one CPU's counters. */
#ifndef RAWPMC_EVENTS_PLACE_H
#define RAWPMC_EVENTS_PLACE_H

#include "base/counters.h"
#include "common/common.h"

struct constraint {
	uint64_t counters; /* any one of these; with none, the event is left out */
	uint64_t extra_value;
	uint8_t extras; /* bit n: enum rawpmc_extra n will do; 0 if it needs none */
	bool pair; /* it takes the next counter too */
	bool alone; /* no other general counter may be in use */
};

struct assignment {
	uint8_t counter; /* a bit number of struct constraint's @counters */
	uint8_t extra; /* enum rawpmc_extra */
};

/*
 * Meet every constraint, if that can be done at all. Fixed counters are preferred,
 * and events share an extra register only if they want the same value in it.
 */
bool place(const struct constraint *constraints, unsigned int count,
	   struct assignment *assignments);

#endif /* RAWPMC_EVENTS_PLACE_H */
