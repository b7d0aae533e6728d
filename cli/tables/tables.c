// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "query/query.h"
#include "tables/install.h"
#include "util/util.h"

#define DISTRIBUTION_SOURCES "/usr/src/linux-source-*.tar*"

static void show_core(const struct rawpmc_core *core)
{
	puts(core->name);
	for (const struct rawpmc_table *const *table = core->tables; *table; table++) {
		fputs("  ", stdout);
		print_text((*table)->path, 0);
		printf(": %u events, %u metrics\n", (*table)->nr_events, (*table)->nr_metrics);
	}
	if (core->libpfm)
		printf("  libpfm4's table %s, for any other names\n", core->libpfm);
	else if (!*core->tables)
		puts("  no table");
	if (core->advice)
		note("%s", core->advice);
}

static int show_tables(struct rawpmc_catalog *catalog, const struct options *options)
{
	const struct rawpmc_core *core;
	int found;

	for (unsigned int i = 0; (found = rawpmc_catalog_core(catalog, i, &core)) > 0; i++)
		show_core(core);
	return explain_error(found);
}

static int install_newest_source(const char *destination)
{
	const char *newest;
	glob_t found;
	int status;

	if (glob(DISTRIBUTION_SOURCES, 0, NULL, &found))
		return bad_usage("there is no " DISTRIBUTION_SOURCES
				 "; install the linux-source package, or give a PATH or URL");
	newest = found.gl_pathv[0];
	for (size_t i = 1; i < found.gl_pathc; i++)
		if (strverscmp(found.gl_pathv[i], newest) > 0)
			newest = found.gl_pathv[i];
	status = install_tables(newest, destination);
	globfree(&found);
	return status;
}

static int run_tables(struct options *options)
{
	const char *destination = options->output ?: RAWPMC_LOCAL_TABLES;
	char **words = options->words;

	if (!words[0] && !options->output)
		return run_query(options, 0, show_tables);
	if (!words[0] || strcasecmp(words[0], "install") != 0 || (words[1] && words[2]) ||
	    !*destination)
		return bad_usage(
			"write 'rawpmc tables', or 'rawpmc tables install [--to DIR] [PATH|URL]'");
	if (options->model || options->request.tables)
		return bad_usage("'install' copies the tables of every CPU from PATH; leave out %s",
				 options->model ? "--cpu" : "--events");
	return words[1] ? install_tables(words[1], destination) :
			  install_newest_source(destination);
}

const struct command tables_command = {
	.name = "tables",
	.summary = "show or install the tables of event names and metrics",
	.arguments = "[install [PATH|URL]]",
	.purpose =
		"Show the tables that this CPU's names come from, or install newer ones in\n" RAWPMC_LOCAL_TABLES
		". PATH is Linux's source or Intel's perfmon repository, as a\n"
		"directory or a tar archive, and URL is such an archive. The default is the\n"
		"newest of " DISTRIBUTION_SOURCES ".\n",
	.examples =
		"  rawpmc tables --cpu alder-lake\n"
		"  sudo rawpmc tables install ~/linux\n"
		"  sudo rawpmc tables install https://github.com/intel/perfmon/archive/main.tar.gz\n",
	.run = run_tables,
};
