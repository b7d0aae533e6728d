// SPDX-License-Identifier: MIT
/* Finding a core's tables: the file that was given, or its own in a tree. */
#include <limits.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "events/mapfile.h"
#include "events/table.h"

#define NATIVE_MODEL_MASK ((1U << CORE_TYPE_SHIFT) - 1)

struct search {
	const struct core *core;
	const char *tree;
	char *path;
};

static unsigned int listed_model(const struct rawpmc_pmu_info *pmu)
{
	const struct model *model = model_of(pmu);

	/* Linux's patterns give some of AMD's models the next Zen's table, but never the first. */
	if (model && model->uarch & ANY_AMD)
		return model->numbers[0].first;
	return model && model->listed_as ? model->listed_as : pmu->model;
}

/* 1 if it matches, and -1 if it is no regular expression. */
static int signature_matches(const char *pattern, const struct rawpmc_pmu_info *pmu)
{
	bool amd = pmu->vendor == RAWPMC_VENDOR_AMD;
	char signature[48], whole[1040];
	int length = sprintf(signature, "%s-%u-%X", amd ? "AuthenticAMD" : "GenuineIntel",
			     pmu->family, listed_model(pmu));
	bool found;
	regex_t regex;

	/* Most rows are for another vendor or plainly another model, and regcomp() is slow. */
	if (strncasecmp(pattern, signature,
			MIN(strcspn(pattern, "[(|.?*+{\\") - 1, (size_t)length)) != 0)
		return 0;
	snprintf(whole, sizeof(whole), "^(%s)$", pattern);
	if (regcomp(&regex, whole, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		return -1;
	found = !regexec(&regex, signature, 0, NULL, 0);
	sprintf(signature + length, "-%X", pmu->stepping);
	found |= !regexec(&regex, signature, 0, NULL, 0);
	regfree(&regex);
	return found;
}

static int take_if_own(const struct map_row *row, void *context)
{
	struct search *search = context;
	const struct core *core = search->core;
	uint32_t native = core->pmu.core_id & NATIVE_MODEL_MASK;
	int matches;

	/* With its small cores switched off, a hybrid may give no core type at all. */
	if (row->hybrid &&
	    (row->core_type != (core_is_small(core) ? CORE_TYPE_ATOM : CORE_TYPE_CORE) ||
	     (native && row->native_model != native)))
		return 0;
	matches = signature_matches(row->pattern, &core->pmu);
	if (matches < 0)
		return bad_input("%s/mapfile.csv: '%.80s' is not a regular expression",
				 search->tree, row->pattern);
	if (!matches)
		return 0;
	return asprintf(&search->path, "%s/%s", search->tree, row->table) < 0 ? out_of_memory() : 1;
}

static bool is_foreign(const struct core *core, const struct model *model)
{
	return model && !((model->uarch | model->small_uarch) & core->uarch);
}

/* Linux's last pattern for a family of AMD's also takes the models that came later. */
static const struct model *zen_of(const char *path)
{
	const char *name = basename(path);

	return strncmp(name, "amd", strlen("amd")) ? NULL : model_named(name + strlen("amd"));
}

/* A tree that lacks this core is no error, as the name may be libpfm4's or another core's. */
static int search_tree(const char *directory, const struct core *core, char **path)
{
	char tree[PATH_MAX];
	struct search search = { core, tree, NULL };
	int found;

	mapfile_find(directory, tree);
	found = mapfile_each(tree, take_if_own, &search);
	if (!found && core->tables)
		return add_note(core->notes, "%s/mapfile.csv names no table for %s", tree,
				core->title);
	if (found <= 0)
		return found;
	if (is_foreign(core, zen_of(search.path))) {
		add_note(core->notes, "%s is for %s, so it is not used on %s", search.path,
			 zen_of(search.path)->name, core->title);
	} else if (access(search.path, F_OK)) {
		/* People copy only the files that they need. */
		add_note(core->notes, "%s/mapfile.csv names %s for %s, but it is missing", tree,
			 search.path, core->title);
	} else {
		*path = search.path;
		return 0;
	}
	free(search.path);
	return 0;
}

const struct model *locate_model(const char *path)
{
	char *name = strndupa(basename(path), NAME_MAX);

	return is_directory(path) ? NULL : model_named(strsep(&name, "_"));
}

/* Only its name tells the type of core: lunarlake_lioncove_core, lunarlake_skymont_core. */
static unsigned int core_type_of(const char *path)
{
	const char *name = basename(path);

	if (strcasestr(name, "cove_core"))
		return CORE_TYPE_CORE;
	return strcasestr(name, "mont_core") || strcasestr(name, "wolf_core") ? CORE_TYPE_ATOM : 0;
}

bool locate_is_ambiguous(const struct core *core, const char *path)
{
	return core->mixed && core->tables && !strcmp(path, core->tables) && !core_type_of(path);
}

static int given_file(const struct core *core, char **path)
{
	const struct model *model = locate_model(core->tables);

	if (core->pmu.features & RAWPMC_PMU_HYBRID &&
	    core_type_of(core->tables) == (core_is_small(core) ? CORE_TYPE_CORE : CORE_TYPE_ATOM))
		return 0;
	if (is_foreign(core, model))
		add_note(core->notes, "%s is for %s; its codes may count something else on %s",
			 core->tables, model->name, core->title);
	*path = strdup(core->tables);
	return *path ? 0 : out_of_memory();
}

static int search_installed(const char *kind, const struct core *core, char **path)
{
	static const char *const places[] = { RAWPMC_LOCAL_TABLES, RAWPMC_PREFIX "/share/rawpmc",
					      "/usr/share/rawpmc" };
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(places) && !*path && !err; i++) {
		char tree[PATH_MAX];

		snprintf(tree, sizeof(tree), "%s/%s", places[i], kind);
		if (is_directory(tree))
			err = search_tree(tree, core, path);
	}
	return err;
}

int locate_tables(const struct core *core, char **paths)
{
	if (core->tables)
		return is_directory(core->tables) ? search_tree(core->tables, core, paths) :
						    given_file(core, paths);
	return search_installed(INTEL_TREE, core, paths) ?:
		       search_installed(LINUX_TREE, core, paths + !!*paths);
}
