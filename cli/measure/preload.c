// SPDX-License-Identifier: GPL-2.0
/* The libraries that are loaded into CMD before its own. */
#include <unistd.h>

#include "measure/measure.h"

/* Beside the command in a build, or else where it was installed. */
int add_preload(struct options *options, const char *name)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(self ?: "/");
	g_autofree char *path = g_strdup_printf("%s/librawpmc-%s.so", directory, name);
	g_autofree char *list = NULL;

	if (access(path, R_OK)) {
		free(path);
		path = g_strdup_printf(RAWPMC_LIBDIR "/rawpmc/librawpmc-%s.so", name);
	}
	if (access(path, R_OK))
		return fail("cannot read '%s': %s; run 'make install'", path, strerror(errno));
	if (strpbrk(path, ": "))
		return fail("'%s' cannot be preloaded, as it has a colon or a space; move it",
			    path);
	list = g_strjoin(":", path, options->preload, NULL);
	options->preload = g_intern_string(list);
	return STATUS_OK;
}
