// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"

/* NOLINTNEXTLINE(misc-no-recursion) */
int rawpmc_walk_descendants(pid_t parent, int (*visit)(pid_t pid, void *context), void *context)
{
	char pattern[48], *word = NULL;
	int result = 0;
	size_t size = 0;
	glob_t lists;

	/* Each thread has children of its own. */
	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/children", parent);
	if (glob(pattern, GLOB_NOSORT, NULL, &lists))
		return access("/proc/thread-self/children", F_OK) ? -ENOSYS : 0;
	for (size_t i = 0; result >= 0 && i < lists.gl_pathc; i++) {
		FILE *list = fopen(lists.gl_pathv[i], "re");

		while (list && result >= 0 && getdelim(&word, &size, ' ', list) > 1) {
			pid_t child = (pid_t)strtol(word, NULL, 10);

			result = visit(child, context) ?:
					 rawpmc_walk_descendants(child, visit, context);
		}
		if (list)
			fclose(list);
	}
	globfree(&lists);
	free(word);
	return result < 0 ? result : 0;
}

int rawpmc_thread_open(pid_t tid)
{
	char path[48];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

bool rawpmc_thread_is_alive(int fd)
{
	char text[128];
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
	const char *name_end;

	text[length < 0 ? 0 : length] = '\0';
	/* "PID (name) STATE", where the name can hold anything. */
	name_end = strrchr(text, ')');
	return name_end && strlen(name_end) > 2 && !strchr("ZX", name_end[2]);
}
