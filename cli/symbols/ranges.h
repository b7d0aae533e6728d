/* SPDX-License-Identifier: GPL-2.0 */
/* Ranges of addresses that each stand for something, kept in order and without overlap. */
#ifndef CLI_SYMBOLS_RANGES_H
#define CLI_SYMBOLS_RANGES_H

#include "util/util.h"

struct range {
	uint64_t start, end;
	union {
		size_t index; /* into an array of the caller's */
		const char *name;
	};
};

/* It replaces those parts of others that it overlaps. NULL is an empty array. */
void ranges_put(GArray **ranges, struct range range);
/* Its index, which may be their number. */
size_t ranges_first_ending_after(const GArray *ranges, uint64_t address);
/* Or NULL. */
const struct range *ranges_find(const GArray *ranges, uint64_t address);

static inline struct range *range_at(const GArray *ranges, size_t index)
{
	return &g_array_index(ranges, struct range, index);
}

static inline void ranges_clear(GArray **ranges)
{
	g_clear_pointer(ranges, g_array_unref);
}

#endif /* CLI_SYMBOLS_RANGES_H */
