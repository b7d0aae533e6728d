/* SPDX-License-Identifier: MIT */
/* The top-down tree: which metrics are in it, and what their values say. */
#ifndef RAWPMC_METRICS_TOPDOWN_H
#define RAWPMC_METRICS_TOPDOWN_H

#include "metrics/metrics.h"

#define MAX_TOPDOWN_LEVEL RAWPMC_TOPDOWN_MAX_LEVEL
#define DEFAULT_TOPDOWN_LEVEL 3

struct linker;

struct tree_depth {
	unsigned int stalls;
	unsigned int retiring; /* its details take many events, and matter least */
	unsigned int small_cores; /* all of the second tree of a hybrid */
};

/*
 * Add a tree for each type of core, with each metric after its parent and before the
 * parent's next sibling. Returns the deepest level that was added, or a negative errno.
 */
int topdown_add(struct linker *linker, struct tree_depth depth, uint64_t rings, char **notes);

/* The metrics of one tree. */
struct tree {
	unsigned int first;
	unsigned int end;
	const char *cores; /* "P-cores" or "E-cores" on a hybrid, else NULL */
};

/* Step to the next tree, starting from all zeros. */
bool topdown_next_tree(const struct metrics *metrics, struct tree *tree);

/* "dram_bound" for "cpu_core/tma_dram_bound/u" */
struct long_text topdown_label(const struct metric *metric);
/* The group, for -M, of the metrics one level below. */
struct long_text topdown_children(const struct metric *metric);

/* The deepest metric on the path to the bottleneck, or NO_PARENT if there are no values. */
int topdown_bottleneck(const struct metrics *metrics, const struct tree *tree,
		       const struct metric_result *results);

/* Whether metric @index is retiring or a part of it. */
bool topdown_is_useful_work(const struct metrics *metrics, int index);

/* What it means that metric @index is the bottleneck. */
struct long_text topdown_sentence(const struct metrics *metrics, unsigned int index,
				  const struct metric_result *results);

#endif /* RAWPMC_METRICS_TOPDOWN_H */
