// SPDX-License-Identifier: GPL-2.0
/* Programs that were written for other tools: --markers, and telling when it is needed. */
#include <unistd.h>

#include "measure/measure.h"

static const struct peer {
	const char *name, *title;
	const char *symbol, *in_fortran; /* that a program with its markers has a part of */
} peers[] = {
	{ "likwid", "LIKWID's markers", "likwid_marker", "likwid_marker" },
	{ "papi", "calls of PAPI", "PAPI_", "papif_" },
};

/* Beside the command in a build, or else where it was installed. */
static int find_adapter(struct options *options, const struct peer *peer)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(self ?: "/");
	g_autofree char *path = g_strdup_printf("%s/librawpmc-%s.so", directory, peer->name);

	if (access(path, R_OK)) {
		free(path);
		path = g_strdup_printf(RAWPMC_LIBDIR "/rawpmc/librawpmc-%s.so", peer->name);
	}
	if (access(path, R_OK))
		return fail("cannot read '%s': %s; run 'make install'", path, strerror(errno));
	if (strpbrk(path, ": "))
		return fail("'%s' cannot be preloaded, as it has a colon or a space; move it",
			    path);
	options->preload = g_intern_string(path);
	return STATUS_OK;
}

int settle_markers(struct options *options)
{
	g_autofree char *name = g_strstrip(g_strdup(options->markers ?: ""));
	bool keeps_regions =
		options->view.number == VIEW_REGIONS || !strcmp(options->command->name, "record");
	const char *command = options->pid ? NULL : *options->words;

	for (const struct peer *peer = peers; peer < peers + ARRAY_SIZE(peers); peer++) {
		if (!options->markers && command && keeps_regions &&
		    (program_has_symbol(command, peer->symbol) ||
		     program_has_symbol(command, peer->in_fortran)))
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
		return find_adapter(options, peer);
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
