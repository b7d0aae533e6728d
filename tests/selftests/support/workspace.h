/* SPDX-License-Identifier: GPL-2.0 */
/* MACHINE_FIXTURE, and an empty directory to work in, for tests that make files. */
#ifndef WORKSPACE_H
#define WORKSPACE_H

#include <kselftest_harness.h>

#include "support/support.h"

/* A suite that stages faults, or that stops CPUs, defines this first. */
#ifndef RIG_ONLY
#define RIG_ONLY false
#endif

FIXTURE(workspace)
{
	bool watchdog;
	char directory[32];
};

FIXTURE_SETUP(workspace)
{
	const char *why = machine_unfit(RIG_ONLY);

	self->watchdog = watchdog_get();
	if (why)
		SKIP(return, "%s", why);
	machine_prepare();
	strcpy(self->directory, "/tmp/rawpmc-test.XXXXXX");
	must(mkdtemp(self->directory) && !chdir(self->directory));
	setenv("XDG_CACHE_HOME", self->directory, 1);
	unsetenv("DEBUGINFOD_URLS");
}

FIXTURE_TEARDOWN(workspace)
{
	if (*self->directory)
		shell("rm -r %s", self->directory);
	machine_restore(self->watchdog);
}

/* The first row that has @text in @column, or -1. */
static inline int csv_find(const struct csv *csv, const char *column, const char *text)
{
	for (int row = 0; row < csv->nr_rows; row++)
		if (!strcmp(csv_cell(csv, row, column), text))
			return row;
	return -1;
}

#endif
