// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "commands.h"
#include "query/query.h"

#define NAME_WIDTH 38
#define CODE_WIDTH 10
#define MIN_DESCRIPTION_WIDTH 24
#define METRICS (RAWPMC_ENTRY_PRESET | RAWPMC_ENTRY_GROUP | RAWPMC_ENTRY_METRIC)

struct listing {
	char *heading; /* of the entry before, or NULL */
	int width; /* of the terminal, or 0 */
};

static char *heading_of(const struct rawpmc_entry *entry)
{
	switch (entry->kind) {
	case RAWPMC_ENTRY_HARDWARE:
		return g_strdup_printf("%s, %s", entry->core->name, entry->source);
	case RAWPMC_ENTRY_SOFTWARE:
		return g_strdup("Software events, which use no counter");
	case RAWPMC_ENTRY_UNCORE:
		return g_strdup("Uncore events, which count whole sockets and need root");
	case RAWPMC_ENTRY_PRESET:
		return g_strdup("Presets, for -M");
	case RAWPMC_ENTRY_GROUP:
		return g_strdup_printf("%s, groups of metrics, for -M", entry->core->name);
	default:
		return g_strdup_printf("%s, metrics, for -M", entry->core->name);
	}
}

static void print_heading(struct listing *listing, char *heading)
{
	if (!listing->heading || strcmp(heading, listing->heading) != 0) {
		fputs(listing->heading ? "\n" : "", stdout);
		print_text(heading, 0);
		puts(":");
	}
	free(listing->heading);
	listing->heading = heading;
}

static int print_row(const struct rawpmc_entry *entry, void *context)
{
	char *text = entry->refusal ? g_strdup_printf("Refused: %s", entry->refusal) : NULL,
	     number[24];
	const char *code = entry->kind == RAWPMC_ENTRY_HARDWARE ? entry->counters ?: "-" : "";
	int padding = MAX(NAME_WIDTH - (int)strlen(entry->name), 0), used;
	struct listing *listing = context;

	print_heading(listing, heading_of(entry));
	sprintf(number, "0x%04llx%s", (unsigned long long)entry->select, entry->extras ? "+" : "");
	fputs("  ", stdout);
	print_text(entry->name, 0);
	used = 2 + strlen(entry->name) +
	       printf("%*s %-*s ", padding, "", CODE_WIDTH, entry->general ? number : code);
	print_text(text ?: entry->description,
		   listing->width ? MAX(listing->width - used, MIN_DESCRIPTION_WIDTH) : 0);
	putchar('\n');
	free(text);
	return 0;
}

/* These are for completion, which leaves it to the user to name a function. */
static int print_name(const struct rawpmc_entry *entry, void *context)
{
	if (!entry->refusal) {
		print_text(strcmp(entry->name, "kfunc:NAME") ? entry->name : "kfunc:", 0);
		putchar('\n');
	}
	return 0;
}

static int list_entries(struct rawpmc_catalog *catalog, const struct options *options)
{
	const char *const *patterns = (const char *const *)options->words;
	const struct rawpmc_core *core;
	struct listing listing = {};
	struct winsize window;
	int err;

	if (options->names)
		return explain_error(rawpmc_catalog_search(
			catalog,
			RAWPMC_ENTRY_HARDWARE | RAWPMC_ENTRY_SOFTWARE | RAWPMC_ENTRY_UNCORE,
			patterns, print_name, NULL));
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &window))
		listing.width = window.ws_col;
	err = rawpmc_catalog_search(catalog, RAWPMC_ENTRY_HARDWARE, patterns, print_row, &listing);
	for (unsigned int i = 0; !err && rawpmc_catalog_core(catalog, i, &core) > 0; i++)
		if (core->advice)
			note("%s", core->advice);
	if (!err)
		err = rawpmc_catalog_search(catalog,
					    RAWPMC_ENTRY_SOFTWARE | RAWPMC_ENTRY_UNCORE | METRICS,
					    patterns, print_row, &listing);
	if (!err && !listing.heading && rawpmc_catalog_core(catalog, 0, &core) > 0)
		return fail("no event on %s matches; try a shorter pattern", core->name);
	free(listing.heading);
	return explain_error(err);
}

static int run_list(struct options *options)
{
	return run_query(options, RAWPMC_CATALOG_MODEL_OF_TABLES, list_entries);
}

const struct command list_command = {
	.name = "list",
	.summary = "search event names and descriptions",
	.arguments = "[OPTIONS] [PATTERN...]",
	.purpose =
		"Show the events and metrics whose name or description has every PATTERN, in any\n"
		"letter case; * and ? are wildcards. Needs neither the module nor root.",
	.examples = "  rawpmc list tlb\n"
		    "  rawpmc list l2 miss --cpu pentium-m\n"
		    "  rawpmc list 'mem_load*l3' --events ~/perfmon\n",
	.run = run_list,
};
