/* SPDX-License-Identifier: GPL-2.0 */
/* How each function changed between two profiles, and which of them explains the whole. */
#ifndef CLI_REPORT_CHANGES_H
#define CLI_REPORT_CHANGES_H

#include "profile/pair.h"

/* Which stacks count for a function. */
enum extent {
	EXTENT_SELF, /* those that end in it */
	EXTENT_TOTAL, /* those that it is anywhere in */
	EXTENT_OWNED, /* those in which it is the deepest frame of the user's own code */
	NR_EXTENTS
};

struct changed {
	/* Its key, in shared names; what it is not split by is 0. */
	const char *name;
	const char *caller_name;
	const char *source_name;
	intptr_t line; /* from the function's first, as an edit above it moves them all */

	const struct frame *frame; /* one of its own, from B if it is there */
	const struct function *caller;
	const struct frame *place; /* at the line that is to be shown, or NULL */
	double depths, weight; /* the sum of its depths by weight, and of those weights */
	const struct stack *latest;
	double *sums[NR_EXTENTS][2];
	double room[];
};

struct changes {
	struct profile_pair *pair;
	GPtrArray *all; /* any culprit, and then the greatest changes */
	const struct changed *culprit; /* or NULL */
	double critical; /* as critical_value() gives it for all the intervals that are shown */
};

/* @splits as for rank(). Each function gets @nr_intervals. The caller frees @changes->all. */
void find_changes(struct changes *changes, struct profile_pair *pair, unsigned int splits,
		  unsigned int nr_intervals);
/* Of the amount. */
struct difference change_in(const struct changes *changes, const struct changed *changed,
			    enum extent extent);

#endif /* CLI_REPORT_CHANGES_H */
