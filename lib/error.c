// SPDX-License-Identifier: MIT
/*
 * The sentence that goes with a thread's latest failure. It is on the heap, because a library
 * that dlopen() loads gets only a few bytes of the fast thread-local storage that marks need.
 */
#include <ctype.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/common.h"

#define MAX_ERROR 8192

static __thread const char *last_error = "";
static const char *const *setting_names;
static pthread_key_t owner;
static bool has_owner;

static void create_owner(void)
{
	has_owner = !pthread_key_create(&owner, free);
}

void rawpmc_name_settings(const char *const *names)
{
	setting_names = names;
}

static int put_setting(char *to, size_t size, const char *name, int length)
{
	for (const char *const *pair = setting_names; pair && *pair; pair += 2)
		if (!strncmp(*pair, name, length) && !(*pair)[length])
			return snprintf(to, size, "%s", pair[1]);
	return snprintf(to, size, "%s%.*s",
			isupper((unsigned char)*name) ? "RAWPMC_REQUEST_" : "request.", length,
			name);
}

void rawpmc_expand_settings(char *to, size_t size, const char *text)
{
	static const char marks[] = SETTING();
	size_t length = 0;

	while (*text && length + 1 < size) {
		const char *end = *text == marks[0] ? strchr(text, marks[1]) : NULL;

		if (end)
			length += put_setting(to + length, size - length, text + 1,
					      (int)(end - text - 1));
		else
			to[length++] = *text;
		text = (end ?: text) + 1;
	}
	to[length < size ? length : size - 1] = '\0';
}

void rawpmc_set_error(const char *format, ...)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char text[MAX_ERROR], *buffer;
	va_list args;

	/* Not in place, as one of the arguments may be the old sentence. */
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	pthread_once(&once, create_owner);
	buffer = has_owner ? pthread_getspecific(owner) : NULL;
	if (!buffer && has_owner) {
		buffer = malloc(sizeof(text));
		if (pthread_setspecific(owner, buffer)) {
			free(buffer);
			buffer = NULL;
		}
	}
	if (buffer)
		rawpmc_expand_settings(buffer, sizeof(text), text);
	last_error = buffer ?: "out of memory";
}

const char *rawpmc_last_error(void)
{
	return last_error;
}
