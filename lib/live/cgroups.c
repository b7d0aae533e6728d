// SPDX-License-Identifier: MIT
/* From the names of cgroups, as people write them, to their open directories. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "live/live.h"

static int find_mount(char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char line[2 * PATH_MAX];

	*path = '\0';
	while (mounts && !*path && getmntent_r(mounts, &mount, line, sizeof(line)))
		if (!strcmp(mount.mnt_type, "cgroup2"))
			snprintf(path, PATH_MAX, "%s", mount.mnt_dir);
	if (mounts)
		endmntent(mounts);
	if (*path)
		return 0;
	return failure(
		-ENOENT,
		"cgroup v2 is not mounted; run 'sudo mount -t cgroup2 none DIRECTORY' on an empty directory");
}

/* As in /proc/PID/cgroup, however it was typed, so that one cgroup always has one name. */
static const char *name_of(const char *path, const char *mount)
{
	size_t length = strlen(mount);

	if (strncmp(path, mount, length) != 0 || (path[length] && path[length] != '/'))
		return path;
	return path[length] ? path + length : "/";
}

static int add_directory(struct live *live, const char *path, const char *mount)
{
	struct rawpmc_cgroup *cgroup = &live->cgroups[live->nr_cgroups];
	char resolved[PATH_MAX];
	struct statfs system;
	const char *name;

	if (!realpath(path, resolved) || statfs(resolved, &system))
		return failure(-ENOENT, "cannot open the cgroup '%s': %s", path, strerror(errno));
	if (system.f_type != CGROUP2_SUPER_MAGIC)
		return bad_input(
			"'%s' is not in cgroup v2; give the path after '0::' in /proc/PID/cgroup",
			resolved);
	name = name_of(resolved, mount);
	for (unsigned int i = 0; i < live->nr_cgroups; i++)
		if (!strcmp(live->cgroups[i].name, name))
			return 0;
	if (live->nr_cgroups == RAWPMC_MAX_CGROUPS)
		return bad_input("that is over the limit of %d cgroups; count their parents",
				 RAWPMC_MAX_CGROUPS);
	if (strlen(name) >= sizeof(cgroup->name))
		return bad_input("a cgroup's path is over the limit of %zu bytes; count its parent",
				 sizeof(cgroup->name) - 1);
	cgroup->fd = open(resolved, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (cgroup->fd < 0)
		return failure(-ENOENT, "cannot open the cgroup '%s': %s", name, strerror(errno));
	memcpy(cgroup->name, name, strlen(name));
	live->nr_cgroups++;
	return 0;
}

/* Returns how many directories match, or an error. systemd's backslashes are no escapes. */
static int add_matches(struct live *live, const char *prefix, const char *name, const char *mount)
{
	char pattern[2 * PATH_MAX];
	int count = 0, err = 0;
	struct stat file;
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s%s%s", prefix, *prefix ? "/" : "", name);
	if (glob(pattern, GLOB_NOESCAPE, NULL, &found))
		return 0;
	for (size_t i = 0; !err && i < found.gl_pathc; i++) {
		if (stat(found.gl_pathv[i], &file) || !S_ISDIR(file.st_mode))
			continue;
		err = add_directory(live, found.gl_pathv[i], mount);
		count++;
	}
	globfree(&found);
	return err ?: count;
}

static int add_named(struct live *live, const char *name, const char *mount)
{
	bool is_local = !strcmp(name, ".") || !strncmp(name, "./", 2) || !strncmp(name, "..", 2);
	int result = is_local ? 0 : add_matches(live, mount, name, mount);

	if (!result && (is_local || *name == '/'))
		result = add_matches(live, "", name, mount);
	if (!result)
		return bad_input(
			"there is no cgroup '%.300s' in %s; 'systemd-cgls' lists them, and /proc/PID/cgroup names a process's",
			name, mount);
	return result < 0 ? result : 0;
}

int live_open_cgroups(struct live *live)
{
	char mount[PATH_MAX], *list = strdup(live->request.cgroups), *rest = list;
	int err;

	live->cgroups = calloc(RAWPMC_MAX_CGROUPS, sizeof(*live->cgroups));
	err = list && live->cgroups ? find_mount(mount) : out_of_memory();
	while (!err && rest) {
		const char *name = trim(strsep(&rest, ",\n"));

		if (*name)
			err = add_named(live, name, mount);
	}
	free(list);
	if (!err && !live->nr_cgroups)
		return bad_input("the list of cgroups is empty; name one, such as system.slice");
	return err;
}

void live_close_cgroups(struct live *live)
{
	for (unsigned int i = 0; i < live->nr_cgroups; i++)
		if (live->cgroups[i].fd >= 0)
			close(live->cgroups[i].fd);
	free(live->cgroups);
}

int live_learn_cgroups(struct live *live)
{
	const struct rawpmc_reader *reader = live->merge.rings->reader;
	const struct rawpmc_cgroup *cgroup;

	if (!(live->run.params.flags & RAWPMC_CONFIG_CGROUPS))
		return 0;
	if (!live->cgroups)
		live->cgroups = calloc(RAWPMC_MAX_CGROUPS, sizeof(*live->cgroups));
	if (!live->cgroups)
		return out_of_memory();
	for (unsigned int i = 0; (cgroup = rawpmc_reader_get_cgroup(reader, i)); i++) {
		if (i == live->nr_cgroups)
			live->cgroups[live->nr_cgroups++] = *cgroup;
		live->cgroups[i].parent = cgroup->parent;
	}
	live->run.cgroups = live->cgroups;
	live->run.nr_cgroups = live->nr_cgroups;
	return 0;
}
