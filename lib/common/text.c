// SPDX-License-Identifier: MIT
/* Pieces of the library's sentences. */
#include <stdarg.h>
#include <stdlib.h>

#include "common/common.h"

int add_note(char **notes, const char *format, ...)
{
	char text[2048], line[2048], *longer;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	rawpmc_expand_settings(line, sizeof(line), text);
	if (asprintf(&longer, "%s%s\n", *notes ?: "", line) < 0)
		return out_of_memory();
	free(*notes);
	*notes = longer;
	return 0;
}
