// SPDX-License-Identifier: GPL-2.0
#include "symbols/ranges.h"

size_t ranges_first_ending_after(const GArray *ranges, uint64_t address)
{
	size_t low = 0, high = ranges ? ranges->len : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (range_at(ranges, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void ranges_put(GArray **ranges, struct range range)
{
	size_t first = ranges_first_ending_after(*ranges, range.start), last = first;
	struct range before = {}, after = {};

	if (range.start >= range.end)
		return;
	if (!*ranges)
		*ranges = g_array_new(false, false, sizeof(range));
	while (last < (*ranges)->len && range_at(*ranges, last)->start < range.end)
		last++;
	if (last > first) {
		before = *range_at(*ranges, first);
		before.end = range.start;
		after = *range_at(*ranges, last - 1);
		after.start = range.end;
		g_array_remove_range(*ranges, first, last - first);
	}
	if (before.start < before.end)
		g_array_insert_val(*ranges, first++, before);
	g_array_insert_val(*ranges, first++, range);
	if (after.start < after.end)
		g_array_insert_val(*ranges, first, after);
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
	size_t i = ranges_first_ending_after(ranges, address);

	if (!ranges || i == ranges->len || range_at(ranges, i)->start > address)
		return NULL;
	return range_at(ranges, i);
}
