/* SPDX-License-Identifier: GPL-2.0 */
/* A profile's stacks, added up by function. */
#ifndef CLI_PROFILE_RANKING_H
#define CLI_PROFILE_RANKING_H

#include "profile/profile.h"

/* What a function's samples are split by. */
#define SPLIT_LINE (1U << 0)
#define SPLIT_ADDRESS (1U << 1)
#define SPLIT_THREAD (1U << 2)
#define SPLIT_CALLER (1U << 3)
#define SPLIT_FUNCTION (1U << 4)
#define SPLIT_FILE (1U << 5)

/* Whether a file's functions are added up. One of them then stands for the file. */
static inline bool ranks_files(unsigned int splits)
{
	return (splits & ~SPLIT_THREAD) == SPLIT_FILE;
}

struct hotspot {
	/* Its key; what it is not split by is 0. */
	const struct function *function;
	const struct function *caller;
	const struct location *location;
	const struct sampled_thread *thread;
	const char *source;
	uintptr_t line;

	const struct stack *latest; /* in its total; recursion must not add one twice */
	double *total; /* of the stacks that it is anywhere in */
	double self[]; /* of those that end in it */
};

/* The hotspots, the hottest first. They are freed with the array. */
GPtrArray *rank(struct profile *profile, unsigned int splits);

#endif /* CLI_PROFILE_RANKING_H */
