/* SPDX-License-Identifier: GPL-2.0 */
/* A profile's stacks as one tree of functions. */
#ifndef CLI_PROFILE_TREE_H
#define CLI_PROFILE_TREE_H

#include "profile/pair.h"

enum tree_kind {
	TREE_OF_CALLEES, /* from threads' names to sampled functions; children by name */
	TREE_OF_CALLERS, /* from sampled functions outwards; the heaviest child first */
};

struct branch {
	/* Its key. Both are NULL at the root. */
	struct branch *parent;
	const struct function *function;

	GSList *children;
	double self; /* the amount of the stacks that end here */
	double weights[]; /* of all that pass through */
};

struct tree {
	GHashTable *known;
	GPtrArray *branches; /* the same, each after its parent */
	struct branch *root;
	size_t nr_weights; /* of each branch */
	struct profile_pair *pair; /* or NULL */
	GHashTable *firsts; /* with that: for each shared name, the function that stands for it */
};

void tree_build(struct tree *tree, struct profile *profile, enum tree_kind kind);
/*
 * The tree of B's callees. After its own, a branch's weights are those that the same stacks have
 * in A. What only A has is left out.
 */
void tree_build_pair(struct tree *tree, struct profile_pair *pair);
void tree_free(struct tree *tree);

#endif /* CLI_PROFILE_TREE_H */
