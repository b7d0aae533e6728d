/* SPDX-License-Identifier: GPL-2.0 */
/* What a column counts, whatever its name is and whichever counters it was given. */
#ifndef CLI_OUTPUT_SELECTORS_H
#define CLI_OUTPUT_SELECTORS_H

#include "events/run.h"

struct totals;

/* Give a digest of its selectors to each column that @run counts and that still has 0. */
void digest_selectors(const struct run *run, uint64_t digests[MAX_COLUMNS]);
/* If not, their selectors say nothing about whether they count the same. */
bool have_same_model(const struct run *a, const struct run *b);
/* Whether two metrics differ in their formulas, or in the selectors of their events. */
bool formulas_differ(const struct totals *a, int in_a, const struct totals *b, int in_b);

#endif /* CLI_OUTPUT_SELECTORS_H */
