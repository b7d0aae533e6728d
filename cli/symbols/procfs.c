// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbols/held.h"
#include "symbols/procfs.h"

/* As proc(5) numbers them. */
#define STAT_PARENT 4
#define STAT_FLAGS 9
#define STAT_STACK 28
#define PF_FORKNOEXEC 0x40

/* "START-END PERMISSIONS OFFSET DEVICE INODE NAME". Returns whether it can be used at all. */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	char *permissions, *rest;

	mapping->start = strtoull(line, &rest, 16);
	mapping->end = strtoull(rest + 1, &permissions, 16);
	if (strnlen(permissions, 6) < 6 || !strncmp(permissions, " ---", 4))
		return false;
	mapping->is_data = permissions[3] != 'x';
	mapping->offset = strtoull(permissions + 6, &rest, 16);
	strtoull(strchrnul(rest + 1, ' '), &rest, 10);
	*strchrnul(rest, '\n') = '\0';
	mapping->name = rest + strspn(rest, " ");
	return true;
}

static bool read_thread_maps(uint32_t pid, uint32_t tid,
			     void (*found)(void *context, struct mapping *mapping, uint32_t tid),
			     void *context)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/maps", tid);
	g_autofree char *line = NULL;
	struct mapping mapping = { .pid = pid };
	g_autoptr(FILE) maps = fopen(path, "re");
	size_t size = 0;
	bool any = false;

	for (; maps && getline(&line, &size, maps) > 0; any = true)
		if (parse_mapping(line, &mapping))
			found(context, &mapping, tid);
	return any;
}

/* A main thread that has exited shows no mappings, but the others still do. */
void read_maps(uint32_t pid, void (*found)(void *context, struct mapping *mapping, uint32_t tid),
	       void *context)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	DIR *threads = opendir(path);
	struct dirent *thread;

	if (!threads)
		return;
	while ((thread = readdir(threads)))
		if (*thread->d_name != '.' &&
		    read_thread_maps(pid, strtoul(thread->d_name, NULL, 10), found, context))
			break;
	closedir(threads);
}

/* The first way finds even a deleted file, but is only root's. The last outlives the process. */
int open_mapped_file(const struct mapping *mapping, uint32_t tid)
{
	char *const paths[] = {
		g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
				mapping->end),
		g_strdup_printf("/proc/%u/root%s", tid, mapping->name),
		g_strdup(mapping->name),
	};
	int fd = -1;

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (fd < 0)
			fd = open_regular_file(paths[i]);
		free(paths[i]);
	}
	return fd;
}

/* A number from /proc/PID/stat, or 0. The name, which is the second field, may hold anything. */
static uint64_t read_stat_field(uint32_t pid, unsigned int number)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid);
	g_autofree char *text = NULL;
	char *field = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;

	for (; field && number > 2; number--)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

/* An orphan's new parent, or one that has gone on to another program, has another stack. */
uint32_t read_forking_parent(uint32_t pid)
{
	uint32_t parent;
	uint64_t stack;

	if (!(read_stat_field(pid, STAT_FLAGS) & PF_FORKNOEXEC))
		return 0;
	parent = read_stat_field(pid, STAT_PARENT);
	stack = read_stat_field(pid, STAT_STACK);
	return stack && stack == read_stat_field(parent, STAT_STACK) ? parent : 0;
}

bool read_thread_name(uint32_t pid, uint32_t tid, char name[THREAD_NAME_SIZE])
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/comm", pid, tid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, name, THREAD_NAME_SIZE);

	/* In place of its newline. */
	if (size > 0)
		name[size - 1] = '\0';
	if (fd >= 0)
		close(fd);
	return size > 0;
}
