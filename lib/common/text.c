// SPDX-License-Identifier: MIT
/* Taking text in, and the pieces of the library's sentences. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/common.h"

char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}

const char *skip_byte_order_mark(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";

	return strncmp(text, mark, strlen(mark)) ? text : text + strlen(mark);
}

/* glibc returns a static object for it, so this cannot fail, and there is nothing to free. */
locale_t c_locale(void)
{
	return newlocale(LC_ALL_MASK, "C", 0);
}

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
