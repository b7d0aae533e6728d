/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow, and the C library's search trees as sets. */
#ifndef CLI_UTIL_COLLECT_H
#define CLI_UTIL_COLLECT_H

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

static inline int compare_u64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Make room for one more in an array of @count that only this function has allocated. */
static inline void *grow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : xreallocarray(array, count ? 2 * count : 1, size);
}

/* The tree's entry that equals @key; a copy of its @size bytes is added if there is none. */
static inline void *intern(void **tree, const void *key, size_t size,
			   int (*compare)(const void *, const void *))
{
	void **node = tfind(key, tree, compare);
	void *entry;

	if (node)
		return *node;
	entry = memcpy(xcalloc(1, size), key, size);
	if (!tsearch(entry, tree, compare))
		exit(fail("out of memory"));
	return entry;
}

struct listing {
	void **entries;
	size_t count;
};

static inline void list_node(const void *node, VISIT visit, void *context)
{
	struct listing *listing = context;

	if (visit != postorder && visit != leaf)
		return;
	listing->entries = grow(listing->entries, listing->count, sizeof(void *));
	listing->entries[listing->count++] = *(void *const *)node;
}

/* A tree's entries in order; the caller frees the array. */
static inline struct listing list_tree(const void *tree)
{
	struct listing listing = {};

	twalk_r(tree, list_node, &listing);
	return listing;
}

#endif /* CLI_UTIL_COLLECT_H */
