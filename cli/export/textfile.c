// SPDX-License-Identifier: GPL-2.0
/* The page as a file for node_exporter, which must never see half of one. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/export.h"
#include "process/process.h"

#define SUFFIX ".prom"

/*
 * Write @page beside @path, and then put it in place or, without @keep, remove it again.
 * g_file_set_contents() would wait for the disk, while the rings fill.
 */
static int write_beside(const char *path, const char *page, bool keep)
{
	g_autofree char *temporary = g_strdup_printf("%s.XXXXXX", path);
	int fd, error = 0;

	invoker_files_begin();
	fd = mkostemp(temporary, O_CLOEXEC);
	/* node_exporter runs as a user of its own. */
	if (fd < 0 || fchmod(fd, 0644) || dprintf(fd, "%s", page) < 0)
		error = errno;
	if (fd >= 0 && close(fd) && !error)
		error = errno;
	if (!error && keep && rename(temporary, path))
		error = errno;
	if (fd >= 0 && (error || !keep))
		unlink(temporary);
	invoker_files_end();
	return error ? fail("cannot write to '%s': %s", path, strerror(error)) : STATUS_OK;
}

int textfile_check(const char *path)
{
	if (!g_str_has_suffix(path, SUFFIX))
		return bad_usage(
			"node_exporter would ignore '%s'; give a name that ends in " SUFFIX, path);
	return write_beside(path, "", false);
}

int textfile_write(const char *path, const char *page)
{
	return write_beside(path, page, true);
}
