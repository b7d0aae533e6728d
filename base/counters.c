// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/counters.h"

struct long_text counters_text(uint64_t counters)
{
	struct long_text result = { "" };
	char *end = result.text;

	for (unsigned int base = 0; base <= FIRST_FIXED; base += FIRST_FIXED) {
		uint64_t half = counters >> base & GENERAL_COUNTERS;
		const char *lead = base ? "fixed " : "general ";

		if (half && end != result.text)
			end = stpcpy(end, ", ");
		for_each_bit(first, half & ~(half << 1)) {
			unsigned int length = __builtin_ctzll(~(half >> first));

			end += sprintf(end, "%s%u", lead, (unsigned int)first);
			if (length > 1)
				end += sprintf(end, "-%u", (unsigned int)first + length - 1);
			lead = ",";
		}
	}
	return result;
}
