// SPDX-License-Identifier: MIT
/* Checking a whole tree of tables, as is done before it is installed. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "events/mapfile.h"
#include "events/table.h"

struct walk {
	char top[PATH_MAX]; /* with no link in it */
	json_t *seen; /* its keys are the tables so far */
	struct rawpmc_tree_file file;
	int (*visit)(const struct rawpmc_tree_file *file, void *context);
	void *context;
};

/* Root may be running this on a stranger's archive, whose links could lead anywhere. */
static int visit_file(const char *path, void *context)
{
	const struct walk *walk = context;
	struct rawpmc_tree_file file = walk->file;
	size_t length = strlen(walk->top);
	char real[PATH_MAX];

	if (!realpath(path, real))
		return bad_input("cannot read %s: %m", path);
	file.path = real;
	file.name = path + length + 1;
	if (strncmp(real, walk->top, length) != 0 || real[length] != '/' ||
	    strstr(path + length, "/.."))
		return bad_input("%s leads out of its tree", file.name);
	return walk->visit ? walk->visit(&file, walk->context) : 0;
}

static int visit_if_there(struct walk *walk, const char *name)
{
	char path[3 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", walk->top, name);
	return access(path, F_OK) ? 0 : visit_file(path, walk);
}

/* Many rows name one table, and a partial copy of a tree lacks some. */
static int visit_table(const struct map_row *row, void *context)
{
	struct walk *walk = context;
	char path[2 * PATH_MAX];
	int err;

	snprintf(path, sizeof(path), "%s/%s", walk->top, row->table);
	if (!*row->table || access(path, F_OK) || json_object_get(walk->seen, row->table))
		return 0;
	if (json_object_set_new_nocheck(walk->seen, row->table, json_null()))
		return out_of_memory();
	walk->file.tree = is_directory(path) ? LINUX_TREE : INTEL_TREE;
	walk->file.table++;
	err = table_each_file(path, visit_file, walk);
	snprintf(path, sizeof(path), "%s/" UNCORE_FILE, row->table);
	return err ?: visit_if_there(walk, path);
}

static bool wants_none(struct visitor *visitor, const char *name, const char *description)
{
	return false;
}

/* Read every event and metric of a model, or of this machine if it is NULL. */
static int check_model(const char *tree, const char *model)
{
	struct visitor visitor = { .wants = wants_none };
	struct cores cores = { .tables = tree };
	const struct table_metric *metrics;
	int err = cores_identify(&cores, model);
	unsigned int count;

	for (unsigned int i = 0; !err && i < cores.count; i++)
		err = catalog_metrics(&cores.kinds[i], &metrics, &count) ?:
			      perfmon_each(&cores.kinds[i], &visitor);
	cores_free(&cores);
	return err;
}

int rawpmc_tree_check(const char *directory,
		      int (*visit)(const struct rawpmc_tree_file *file, void *context),
		      void *context)
{
	struct walk walk = { .visit = visit, .context = context };
	char tree[PATH_MAX];
	int err;

	if (!mapfile_find(directory, tree) || !realpath(tree, walk.top))
		return failure(-ENOENT,
			       "'%s' has no mapfile.csv; give Linux's source or Intel's perfmon",
			       directory);
	walk.seen = json_object();
	err = visit_if_there(&walk, "mapfile.csv") ?: visit_if_there(&walk, "LICENSE");
	err = err ?: mapfile_each(walk.top, visit_table, &walk);
	json_decref(walk.seen);
	if (!err && !walk.file.table)
		return failure(-ENODATA, "'%s' has none of the tables that its mapfile.csv names",
			       directory);
	err = err ?: check_model(walk.top, NULL);
	for (const struct model *model = models; !err && model->name; model++)
		err = check_model(walk.top, model->name);
	return err;
}
