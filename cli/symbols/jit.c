// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/jit.h"
#include "symbols/procfs.h"

/* The line lists its PIDs from the outermost namespace to its own. */
static uint32_t find_own_pid(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
	g_autoptr(FILE) status = fopen(path, "re");
	g_autofree char *line = NULL;
	size_t size = 0;

	while (status && getline(&line, &size, status) > 0)
		if (g_str_has_prefix(line, "NSpid:\t"))
			pid = strtoul(strrchr(line, '\t'), NULL, 10);
	return pid;
}

/* Anyone may have put anything there, such as a FIFO or a link to a secret. */
static FILE *open_map(const struct jit_place *place, uint32_t own_pid, struct stat *file)
{
	g_autofree char *path =
		g_strdup_printf("%sperf-%u.map", place->tmp ? "" : "/tmp/", own_pid);
	int directory = place->tmp ? dirfd(place->tmp) : AT_FDCWD, fd = -1;

	if (!fstatat(directory, path, file, AT_SYMLINK_NOFOLLOW) && S_ISREG(file->st_mode))
		fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	return fd < 0 ? NULL : fdopen(fd, "r");
}

static void add_ancestor(struct jit_place *place, struct jit_ancestor ancestor)
{
	if (place->nr_ancestors < MAX_ANCESTORS)
		place->ancestors[place->nr_ancestors++] = ancestor;
}

static void add_parent(struct jit_place *place, uint32_t own_pid)
{
	struct stat file;
	g_autoptr(FILE) map = open_map(place, own_pid, &file);

	add_ancestor(place, (struct jit_ancestor){ own_pid, map ? file.st_size : 0 });
}

void jit_find(struct jit_place *place, uint32_t pid)
{
	struct stat theirs, ours;
	g_autofree char *path = NULL;

	if (place->looked)
		return;
	place->looked = true;
	place->own_pid = find_own_pid(pid);
	path = g_strdup_printf("/proc/%u/root/tmp", pid);
	if (!stat(path, &theirs) &&
	    (stat("/tmp", &ours) || theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino))
		place->tmp = opendir(path);
	while (place->nr_ancestors < MAX_ANCESTORS && (pid = read_forking_parent(pid)))
		add_parent(place, find_own_pid(pid));
}

void jit_inherit(struct jit_place *place, uint32_t pid, const struct jit_place *parent)
{
	jit_free(place);
	place->looked = true;
	place->own_pid = find_own_pid(pid);
	if (parent->tmp)
		place->tmp = fdopendir(fcntl(dirfd(parent->tmp), F_DUPFD_CLOEXEC, 0));
	add_parent(place, parent->own_pid);
	for (size_t i = 0; i < parent->nr_ancestors; i++)
		add_ancestor(place, parent->ancestors[i]);
}

/* "START SIZE NAME", with the numbers in hex. */
static bool parse_line(char *line, struct mapping *function)
{
	char *size, *name;

	line += byte_order_mark_length(line);
	line[strcspn(line, "\r\n")] = '\0';
	function->start = strtoull(line, &size, 16);
	function->end = function->start + strtoull(size, &name, 16);
	function->name = name + strspn(name, BLANKS);
	return function->end > function->start && function->name > name && *function->name;
}

/* The lines that start from @from on, and before @to. */
static void read_lines(FILE *map, off_t from, off_t to, uint32_t pid,
		       const struct mapping_sink *sink)
{
	struct mapping function = { .pid = pid };
	char *line = NULL;
	size_t size = 0;
	ssize_t length;

	rewind(map);
	for (off_t at = 0; at < to && (length = getline(&line, &size, map)) > 0; at += length)
		if (at >= from && parse_line(line, &function))
			put_mapping(sink, MAPPING_JIT, &function);
	free(line);
}

/*
 * A line from after the fork may have waited in a buffer, but may also be for new code that the
 * child does not have. So it names only what no earlier line does.
 */
void jit_read_ancestors(const struct jit_place *place, uint32_t pid,
			const struct mapping_sink *sink)
{
	for (int early = 0; early < 2; early++) {
		for (size_t i = place->nr_ancestors; i--;) {
			off_t fork = place->ancestors[i].size;
			struct stat file;
			g_autoptr(FILE) map = open_map(place, place->ancestors[i].own_pid, &file);

			if (map)
				read_lines(map, early ? 0 : fork, early ? fork : file.st_size, pid,
					   sink);
		}
	}
}

void jit_read(const struct jit_place *place, uint32_t pid, uint64_t since_ns,
	      const struct mapping_sink *sink)
{
	struct stat file;
	g_autoptr(FILE) map = open_map(place, place->own_pid ?: pid, &file);

	if (map && (uint64_t)file.st_mtime >= since_ns / NS_PER_SEC)
		read_lines(map, 0, file.st_size, pid, sink);
}

void jit_free(struct jit_place *place)
{
	if (place->tmp)
		closedir(place->tmp);
	*place = (struct jit_place){};
}
