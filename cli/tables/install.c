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

#include "output/text.h"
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

static int unpack(const char *archive, const char *source)
{
	/* clang-format off */
	const char *const argv[] = {
		"tar", "--extract", "--force-local", "--file", archive, "--directory", UNPACKED,
		"--no-same-owner", "--no-same-permissions", "--exclude=uncore-[!m]*.json",
		"--wildcards", "*mapfile.csv", "*.json", NULL
	};
	/* clang-format on */

	mkdir(UNPACKED, 0700);
	return run_program(
		argv, source,
		"is not a tar archive of Linux's source or Intel's perfmon; extract a zip file first");
}

/* Returns a status. */
static int copy_file(const struct rawpmc_tree_file *file, void *context)
{
	struct installation *job = context;
	FILE *in = fopen(file->path, "re"), *out;
	char buffer[1 << 16], *copy, *directory;
	int status = STATUS_OK;
	size_t size;

	if (!in)
		return bad_usage("cannot read %s: %s", file->path, strerror(errno));
	if (file->table) {
		job->kind = file->tree;
		job->nr_tables = file->table;
	}
	copy = g_strdup_printf(NEW_TREE "/%s", file->name);
	directory = g_path_get_dirname(copy);
	g_mkdir_with_parents(directory, 0755);
	free(directory);
	out = fopen(copy, "we");
	free(copy);
	while (out && (size = fread(buffer, 1, sizeof(buffer), in)) && fwrite(buffer, size, 1, out))
		;
	if (!out || (ferror(in) | ferror(out) | fclose(out)))
		status = fail("cannot copy %s: %s", file->path, strerror(errno));
	fclose(in);
	return status;
}

/* Without a @directory, the tree is the archive's top, or the one directory in it. */
static int copy_tree(struct installation *job, const char *directory)
{
	int result = rawpmc_tree_check(directory ?: UNPACKED, copy_file, job);
	glob_t tops;

	if (result == -ENOENT && !directory && !glob(UNPACKED "/*", 0, NULL, &tops)) {
		for (size_t i = 0; result == -ENOENT && i < tops.gl_pathc; i++)
			result = rawpmc_tree_check(tops.gl_pathv[i], copy_file, job);
		globfree(&tops);
	}
	/* The library's sentences would name the directory, and not what the user gave. */
	if (result == -ENOENT)
		return bad_usage("'%s' has no mapfile.csv; give Linux's source or Intel's perfmon",
				 job->source);
	if (result == -ENODATA)
		return bad_usage("'%s' has none of the tables that its mapfile.csv names",
				 job->source);
	return result < 0 ? explain_error(result) : result;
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
	struct stat about;
	int status;

	if (mkdir(WORK, 0700))
		return fail("cannot make " WORK ": %s", strerror(errno));
	if (!path)
		status = download(job->source)		      ?:
				 unpack(ARCHIVE, job->source) ?:
								copy_tree(job, NULL);
	else if (stat(path, &about) || !S_ISDIR(about.st_mode))
		status = unpack(path, job->source) ?: copy_tree(job, NULL);
	else
		status = copy_tree(job, path);
	return status ?: put_in_place(job->kind);
}

int install_tables(const char *source, const char *destination)
{
	struct installation job = { .source = source };
	char path[PATH_MAX];
	bool is_url = strstr(source, "://");
	int status, lock;

	/* Every user reads these. */
	umask(022);
	if (!is_url && !realpath(source, path))
		return bad_usage("cannot read %s: %s", source, strerror(errno));
	g_mkdir_with_parents(destination, 0755);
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
		printf("Installed %u table%s in %s/%s\n", job.nr_tables, plural(job.nr_tables),
		       destination, job.kind);
	return status;
}
