/* SPDX-License-Identifier: GPL-2.0 */
/* The profiles of two recordings, A and B: which functions are the same, and how sure a change is. */
#ifndef CLI_PROFILE_PAIR_H
#define CLI_PROFILE_PAIR_H

#include "profile/profile.h"

struct profile_pair {
	struct profile *sides[2];
	double noise[2]; /* the relative deviation of one run from the next */
	bool lacks_names; /* a side has lost the file of much of its code, so no change is sure */
	GHashTable *inlined; /* the names of the functions that are, on either side */
	GHashTable *names; /* what shared_name() has found, by function */
};

/* Of one weight, in one run. */
struct difference {
	double a, b;
	double error; /* the standard error of b - a; NAN without enough named samples */
};

/* As for profile_load(). The caller frees @pair either way. */
int pair_load(struct profile_pair *pair, struct rawpmc_session *const sessions[2],
	      const struct profile_request *request);
void pair_free(struct profile_pair *pair);
/* What a frame's function is called on both sides. Equal names are the same pointer. */
const char *shared_name(struct profile_pair *pair, const struct frame *frame);
/* The name of a function of which the compiler made this version, as an interned text. */
const char *without_clone_suffix(const char *name);
/* Between the weights @in_a of @sums_a, and @in_b of @sums_b. */
struct difference difference_of(const struct profile_pair *pair, const double *sums_a,
				unsigned int in_a, const double *sums_b, unsigned int in_b);
/* The number of standard errors within which all of so many changes stay, 19 times in 20. */
double critical_value(size_t nr_changes);

#endif /* CLI_PROFILE_PAIR_H */
