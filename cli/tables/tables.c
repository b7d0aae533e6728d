// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "events/mapfile.h"
#include "events/table.h"
#include "tables/install.h"
#include "util/util.h"

#define DISTRIBUTION_SOURCES "/usr/src/linux-source-*.tar*"

static void show_core(const struct core *core)
{
	const struct table *table = core->table;

	printf("%s\n", core->title);
	for (char *const *path = table->paths; *path; path++) {
		unsigned int counts[2] = { 0 };
		char *safe = printable(*path);

		for (size_t i = 0; i < table->nr_items; i++)
			counts[table->items[i].is_metric] += table->items[i].file->table == *path;
		printf("  %s: %u events, %u metrics\n", safe, counts[false], counts[true]);
		free(safe);
	}
	if (libpfm_has_table(core))
		printf("  libpfm4's table %s, for any other names\n", core->pfm);
	else if (!*table->paths)
		puts("  no table");
	if (*catalog_advice(core).text)
		note("%s", catalog_advice(core).text);
}

static int show_tables(const struct options *options)
{
	struct cores cores = { .tables = options->request.plan.tables };
	int err = cores_identify(&cores, options->model);

	for (unsigned int i = 0; !err && i < cores.count; i++) {
		err = table_load(&cores.kinds[i]);
		if (!err)
			show_core(&cores.kinds[i]);
	}
	print_notes(cores.notes);
	cores_free(&cores);
	return explain_error(err);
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
	const char *destination = options->output ?: LOCAL_TABLES;
	char **words = options->words;

	if (!words[0] && !options->output)
		return show_tables(options);
	if (!words[0] || strcasecmp(words[0], "install") != 0 || (words[1] && words[2]) ||
	    !*destination)
		return bad_usage(
			"write 'rawpmc tables', or 'rawpmc tables install [--to DIR] [PATH|URL]'");
	if (options->model || options->request.plan.tables)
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
		"Show the tables that this CPU's names come from, or install newer ones in\n" LOCAL_TABLES
		". PATH is Linux's source or Intel's perfmon repository, as a\n"
		"directory or a tar archive, and URL is such an archive. The default is the\n"
		"newest of " DISTRIBUTION_SOURCES ".\n",
	.examples =
		"  rawpmc tables --cpu alder-lake\n"
		"  sudo rawpmc tables install ~/linux\n"
		"  sudo rawpmc tables install https://github.com/intel/perfmon/archive/main.tar.gz\n",
	.run = run_tables,
};
