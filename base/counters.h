/* SPDX-License-Identifier: MIT */
/* Sets of a core's counters. */
#ifndef RAWPMC_BASE_COUNTERS_H
#define RAWPMC_BASE_COUNTERS_H

#include "base/base.h"

/* A mask of counters has the general ones in its low half and the fixed ones above. */
#define FIRST_FIXED 32
#define GENERAL_COUNTERS 0xffffffffULL
#define FIXED_COUNTER(n) (1ULL << (FIRST_FIXED + (n)))

/* "general 0-3, fixed 1" */
struct long_text counters_text(uint64_t counters);

#endif /* RAWPMC_BASE_COUNTERS_H */
