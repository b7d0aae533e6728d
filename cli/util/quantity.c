// SPDX-License-Identifier: GPL-2.0
/* Times and counts, as people type and read them. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/rawpmc.h>

#include "util/util.h"

int parse_time(const char *option, const char *text, uint64_t *ns)
{
	return rawpmc_parse_time(text, ns) ? bad_usage("%s %s", option, rawpmc_last_error()) :
					     STATUS_OK;
}

int parse_count(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *count)
{
	const char *number = text + strspn(text, BLANKS);
	char *end;

	errno = 0;
	*count = strtoull(number, &end, 10);
	if (!isdigit((unsigned char)*number) || end[strspn(end, BLANKS)])
		return bad_usage("%s '%s' is not a whole number; use digits only", option, text);
	if (errno || *count < min || *count > max)
		return bad_usage("%s '%s' is out of range; give %" PRIu64 " to %" PRIu64, option,
				 text, min, max);
	return STATUS_OK;
}
