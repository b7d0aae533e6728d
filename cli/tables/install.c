// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "events/mapfile.h"
#include "events/table.h"
#include "tables/install.h"
#include "util/util.h"

/* Inside the destination, so that a rename finishes the job. The next run clears a leftover. */
#define WORK ".installing"
#define NEW_TREE WORK "/new"
#define ARCHIVE ".installing/archive"
#define UNPACKED ".installing/unpacked"
#define MAX_DOWNLOAD "1G"

/* Paths that are not absolute start at the destination, which is the current directory. */
struct installation {
	const char *source; /* as it was given */
	char tree[PATH_MAX];
	const char *kind;
	unsigned int nr_tables;
};

static int remove_one(const char *path, const struct stat *about, int type, struct FTW *where)
{
	return remove(path);
}

static void remove_tree(const char *path)
{
	nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

/* Like mkdir -p, for all of @path but its last part. */
static void make_parents(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		char *parent = xasprintf("%.*s", (int)(slash - path), path);

		mkdir(parent, 0755);
		free(parent);
	}
}

/* The program says what went wrong, before @problem does. */
static int run_program(const char *const *argv, const char *source, const char *problem)
{
	int result = 0, error;
	pid_t pid;

	error = posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ);
	if (error)
		return fail("cannot run %s: %s; install it, or give a directory", argv[0],
			    strerror(error));
	return waitpid(pid, &result, 0) < 0 || result ? fail("'%s' %s", source, problem) :
							STATUS_OK;
}

static int download(const char *url)
{
	/* clang-format off */
	const char *const argv[] = {
		"curl", "--fail", "--location", "--globoff", "--show-error",
		isatty(STDERR_FILENO) ? "--progress-bar" : "--silent", "--proto", "=http,https",
		"--proto-redir", strncasecmp(url, "https:", strlen("https:")) ? "=http,https" :
		"=https", "--max-filesize", MAX_DOWNLOAD, "--output", ARCHIVE, "--url", url,
		NULL
	};
	/* clang-format on */

	return run_program(argv, url, "could not be downloaded");
}

/* The tree is the archive's top, or the one directory in it. */
static int unpack(struct installation *job, const char *archive)
{
	/* clang-format off */
	const char *const argv[] = {
		"tar", "--extract", "--force-local", "--file", archive, "--directory", UNPACKED,
		"--no-same-owner", "--no-same-permissions", "--exclude=uncore*.json",
		"--wildcards", "*mapfile.csv", "*.json", NULL
	};
	/* clang-format on */
	int status;
	glob_t tops;

	mkdir(UNPACKED, 0700);
	status = run_program(
		argv, job->source,
		"is not a tar archive of Linux's source or Intel's perfmon; extract a zip file first");
	if (status || mapfile_find(UNPACKED, job->tree) || glob(UNPACKED "/*", 0, NULL, &tops))
		return status;
	for (size_t i = 0; i < tops.gl_pathc && !mapfile_find(tops.gl_pathv[i], job->tree); i++)
		;
	globfree(&tops);
	return STATUS_OK;
}

/* Root may be running this on a stranger's archive, whose links could lead anywhere. */
static int copy_file(const char *path, void *context)
{
	const struct installation *job = context;
	size_t length = strlen(job->tree), size;
	char real[PATH_MAX], buffer[1 << 16], *copy;
	FILE *in, *out;
	bool failed;

	if (!realpath(path, real))
		return bad_input("cannot read %s: %m", path);
	if (strncmp(real, job->tree, length) != 0 || real[length] != '/' ||
	    strstr(path + length, "/.."))
		return bad_input("%s leads out of its tree", path + length + 1);
	in = fopen(real, "re");
	if (!in)
		return bad_input("cannot read %s: %m", path);
	copy = xasprintf(NEW_TREE "%s", path + length);
	make_parents(copy);
	out = fopen(copy, "we");
	free(copy);
	while (out && (size = fread(buffer, 1, sizeof(buffer), in)) && fwrite(buffer, size, 1, out))
		;
	failed = !out || (ferror(in) | ferror(out) | fclose(out));
	if (failed)
		rawpmc_set_error("cannot copy %s: %m", path);
	fclose(in);
	return failed ? -EIO : 0;
}

/* Many rows name one table, and a partial copy of a tree lacks some. */
static int copy_table(const struct map_row *row, void *context)
{
	struct installation *job = context;
	char *table = xasprintf("%s/%s", job->tree, row->table);
	char *copy = xasprintf(NEW_TREE "/%s", row->table);
	int err = 0;

	if (*row->table && !access(table, F_OK) &&
	    (strstr(row->table, "..") || access(copy, F_OK))) {
		job->kind = is_directory(table) ? LINUX_TREE : INTEL_TREE;
		job->nr_tables++;
		err = table_each_file(table, copy_file, job);
	}
	free(copy);
	free(table);
	return err;
}

static int copy_tree(struct installation *job)
{
	char *tree = realpath(job->tree, NULL), *mapfile, *licence;
	int err;

	snprintf(job->tree, sizeof(job->tree), "%s", tree ?: "");
	mapfile = xasprintf("%s/mapfile.csv", job->tree);
	licence = xasprintf("%s/LICENSE", job->tree);
	if (!tree || access(mapfile, F_OK))
		err = bad_input("'%s' has no mapfile.csv; give Linux's source or Intel's perfmon",
				job->source);
	else
		err = copy_file(mapfile, job) ?: mapfile_each(job->tree, copy_table, job);
	if (!err && !access(licence, F_OK))
		err = copy_file(licence, job);
	if (!err && !job->nr_tables)
		err = bad_input("'%s' has none of the tables that its mapfile.csv names",
				job->source);
	free(licence);
	free(mapfile);
	free(tree);
	return err;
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

static int check_tree(const char *tree)
{
	int err = check_model(tree, NULL);

	for (const struct model *model = models; !err && model->name; model++)
		err = check_model(tree, model->name);
	return err;
}

/* In one step, so that no failure and no run that starts meanwhile finds the tables gone. */
static int put_in_place(const char *name)
{
	if (!renameat2(AT_FDCWD, NEW_TREE, AT_FDCWD, name, RENAME_EXCHANGE) ||
	    (errno == ENOENT && !rename(NEW_TREE, name)))
		return STATUS_OK;
	return fail("cannot replace %s: %s; nothing was changed; move it away, and try again", name,
		    strerror(errno));
}

static int install_here(struct installation *job, const char *path)
{
	int status = STATUS_OK;

	if (mkdir(WORK, 0700))
		return fail("cannot make " WORK ": %s", strerror(errno));
	if (!path)
		status = download(job->source) ?: unpack(job, ARCHIVE);
	else if (!is_directory(path))
		status = unpack(job, path);
	else
		mapfile_find(path, job->tree);
	status = status ?: explain_error(copy_tree(job) ?: check_tree(job->tree));
	return status ?: put_in_place(job->kind);
}

int install_tables(const char *source, const char *destination)
{
	struct installation job = { .source = source };
	char path[PATH_MAX], *inside = xasprintf("%s/", destination);
	bool is_url = strstr(source, "://");
	int status, lock;

	/* Every user reads these. */
	umask(022);
	status = is_url || realpath(source, path) ?
			 STATUS_OK :
			 bad_usage("cannot read %s: %s", source, strerror(errno));
	if (!status)
		make_parents(inside);
	free(inside);
	if (status)
		return status;
	if (access(destination, W_OK) || chdir(destination))
		return fail("cannot write to %s; use sudo, or choose a directory with --to",
			    destination);
	lock = open(".", O_RDONLY | O_CLOEXEC);
	flock(lock, LOCK_EX);
	remove_tree(WORK);
	status = install_here(&job, is_url ? NULL : path);
	remove_tree(WORK);
	close(lock);
	if (!status)
		printf("Installed %u table%s in %s/%s\n", job.nr_tables,
		       job.nr_tables == 1 ? "" : "s", destination, job.kind);
	return status;
}
