// SPDX-License-Identifier: MIT
/* Times, as people type them. */
#include <stdlib.h>
#include <string.h>

#include "common/common.h"

static const struct unit {
	const char *name;
	uint64_t ns;
} units[] = {
	{ "ns", 1 },
	{ "us", NS_PER_US },
	{ "\u00b5s", NS_PER_US },
	{ "\u03bcs", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_SEC },
	{ "sec", NS_PER_SEC },
	{ "m", 60 * NS_PER_SEC },
	{ "min", 60 * NS_PER_SEC },
	{ "h", 3600 * NS_PER_SEC },
};

static bool blank(const char *text)
{
	return !text[strspn(text, BLANKS)];
}

static const struct unit *find_unit(const char *text)
{
	text += strspn(text, BLANKS);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		size_t length = strlen(units[i].name);

		if (!strncasecmp(text, units[i].name, length) && blank(text + length))
			return &units[i];
	}
	return NULL;
}

int rawpmc_parse_time(const char *text, uint64_t *ns)
{
	long double value;
	const char *number = text + strspn(text, BLANKS);
	size_t digits = strspn(number, DIGITS);
	const char *end = number + digits;
	const struct unit *unit;

	if (*end == '.') {
		size_t decimals = strspn(end + 1, DIGITS);

		digits += decimals;
		end += 1 + decimals;
	}
	if (digits && blank(end))
		return bad_input("'%s' has no unit; add us, ms, s, m or h", text);
	unit = find_unit(end);
	if (!digits || !unit)
		return bad_input("'%s' is not a time; write it like 10us, 1ms, 1.5s, 2m or 1h",
				 text);

	/* x86's long double holds every nanosecond up to the limit exactly. */
	value = strtold_l(number, NULL, c_locale()) * unit->ns;
	if (value > RAWPMC_MAX_TIME_NS)
		return bad_input("'%s' is over the limit of 366 days", text);
	*ns = (uint64_t)(value + 0.5L);
	return 0;
}
