// SPDX-License-Identifier: GPL-2.0
/* Programs that were written for other tools: --markers, and telling when it is needed. */
#include "measure/measure.h"

static const struct peer {
	const char *name, *title;
	enum library library;
} peers[] = {
	{ "likwid", "LIKWID's markers", LIBRARY_LIKWID },
	{ "papi", "calls of PAPI", LIBRARY_PAPI },
};

int settle_markers(struct options *options)
{
	g_autofree char *name = g_strstrip(g_strdup(options->markers ?: ""));
	bool keeps_regions =
		options->view.number == VIEW_REGIONS || !strcmp(options->command->name, "record");
	const char *command = options->pid ? NULL : *options->words;
	unsigned int libraries =
		*options->words && keeps_regions ? program_libraries(*options->words) : 0;

	/* No flag of the harness fixes the iterations, as a benchmark's MinTime() overrides them all. */
	if (libraries & LIBRARY_GOOGLE_BENCHMARK)
		options->harness = "Google Benchmark";
	for (const struct peer *peer = peers; peer < peers + ARRAY_SIZE(peers); peer++) {
		if (!options->markers && command && libraries & peer->library)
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
