// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

bool quiet;
static struct long_text why_root;
static const char *root_fix;

void print_error(const char *format, ...)
{
	char text[8192], *clean;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	clean = escaped(text, TEXT_IN_MESSAGE);
	fprintf(stderr, "rawpmc: %s\n", clean);
	free(clean);
}

int need_root(const char *problem, const char *fix)
{
	snprintf(why_root.text, sizeof(why_root.text), "%s", problem);
	root_fix = fix;
	return STATUS_NEEDS_ROOT;
}

const char *root_problem(const char **fix)
{
	*fix = root_fix;
	return why_root.text;
}

int explain_error(int err)
{
	if (!err)
		return STATUS_OK;
	if (err == -EACCES || err == -EPERM)
		return need_root(rawpmc_last_error(), NULL);
	print_error("%s", rawpmc_last_error());
	return err == -EINVAL || err == -ENXIO ? STATUS_USAGE : STATUS_FAILURE;
}

void print_notes(const char *notes)
{
	for (const char *end; notes && (end = strchr(notes, '\n')); notes = end + 1)
		note("%.*s", (int)(end - notes), notes);
}
