// SPDX-License-Identifier: MIT
#include "base/base.h"

struct short_text time_text(uint64_t ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	struct short_text result;
	double value = (double)ns;
	size_t unit = 0;

	for (; value >= 1000 && unit + 1 < ARRAY_SIZE(names); unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), value < 1000 ? "%.4g %s" : "%.0f %s", value,
		 names[unit]);
	return result;
}
