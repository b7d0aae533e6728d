/* SPDX-License-Identifier: GPL-2.0 */
/* What a column counts, whatever its name is and whichever counters it was given. */
#ifndef CLI_OUTPUT_SELECTORS_H
#define CLI_OUTPUT_SELECTORS_H

#include "events/run.h"

/* Give a digest of its selectors to each column that @run counts and that still has 0. */
void digest_selectors(const struct run *run, uint64_t digests[MAX_COLUMNS]);

#endif /* CLI_OUTPUT_SELECTORS_H */
