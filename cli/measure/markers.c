// SPDX-License-Identifier: GPL-2.0
/* Programs that were written for other tools: --markers, and telling when it is needed. */
#include "measure/measure.h"

static const struct peer {
	const char *name, *title;
	const char *symbol; /* that a program with its markers has a part of */
	const char *in_fortran; /* or NULL if that is the same */
} peers[] = {
	{ "likwid", "LIKWID's markers", "likwid_marker", NULL },
	{ "papi", "calls of PAPI", "PAPI_", "papif_" },
};

int settle_markers(struct options *options)
{
	g_autofree char *name = g_strstrip(g_strdup(options->markers ?: ""));
	bool keeps_regions =
		options->view.number == VIEW_REGIONS || !strcmp(options->command->name, "record");
	const char *command = options->pid ? NULL : *options->words;

	for (const struct peer *peer = peers; peer < peers + ARRAY_SIZE(peers); peer++) {
		if (!options->markers && command && keeps_regions &&
		    (program_has_symbol(command, peer->symbol) ||
		     (peer->in_fortran && program_has_symbol(command, peer->in_fortran))))
			note("'%s' has %s; --markers %s makes regions of them", command,
			     peer->title, peer->name);
		if (strcasecmp(name, peer->name) != 0)
			continue;
		if (!command || options->request.cgroups)
			return bad_usage(
				"--markers needs the program to launch; add '-- CMD', without -p and -G");
		if (!keeps_regions && peer == peers)
			return bad_usage(
				"--markers likwid makes regions; add --regions to see them");
		return add_preload(options, peer->name);
	}
	return options->markers ? bad_usage("--markers '%s' is not likwid or papi", name) :
				  STATUS_OK;
}

/* No flag of the harness fixes the iterations, as a benchmark's MinTime() overrides them all. */
const char *adaptive_harness(char *const *command)
{
	return command && program_has_symbol(*command, "N9benchmark8internal") ?
		       "Google Benchmark" :
		       NULL;
}
