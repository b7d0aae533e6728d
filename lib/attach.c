// SPDX-License-Identifier: MIT
/*
 * Attaching to a process tree. The module follows new children by itself, but
 * each process that exists already needs its own proof of access.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "common/common.h"
#include "internal.h"

struct walk {
	struct rawpmc *pmc;
	unsigned int flags;
	/* Of the latest pass over the descendants. */
	int denied;
	bool found_new;
};

static bool is_alive(pid_t tid)
{
	int fd = rawpmc_thread_open(tid);
	bool alive = fd >= 0 && rawpmc_thread_is_alive(fd);

	if (fd >= 0)
		close(fd);
	return alive;
}

/* Positive if any thread was new. */
static int attach_threads(struct walk *walk, pid_t pid, int mem_fd)
{
	struct rawpmc_target target = {
		.size = sizeof(target), .flags = walk->flags, .pid = pid, .mem_fd = mem_fd
	};
	int result, added = 0;

	/* A thread that was not tracked yet may have made another meanwhile. */
	do {
		result = rawpmc_ioctl(walk->pmc->fd, RAWPMC_IOC_ATTACH, &target);
		added += result > 0;
	} while (result > 0);
	walk->pmc->holder = target.holder;
	return result ? result : added;
}

/* A thread that has exited has no memory. Its file is then root's, and proves nothing. */
static int attach_through(struct walk *walk, pid_t pid, pid_t tid)
{
	char path[48];
	int fd, result;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/mem", pid, tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	result = fd < 0 ? -errno : attach_threads(walk, pid, fd);
	if (fd >= 0)
		close(fd);
	return result == -ENOENT || (result == -EACCES && !is_alive(tid)) ? -ESRCH : result;
}

/* The main thread may have exited before the others, so any living thread gives the proof. */
static int attach_with_proof(struct walk *walk, pid_t pid)
{
	const struct dirent *entry;
	int result = -ESRCH;
	char path[32];
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return errno == ENOENT ? -ESRCH : -errno;
	while (result == -ESRCH && (entry = readdir(threads))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0)
			result = attach_through(walk, pid, tid);
	}
	closedir(threads);
	return result;
}

static int attach_process(struct walk *walk, pid_t pid)
{
	if (walk->pmc->flags & RAWPMC_CONFIG_ANY_TASK)
		return attach_threads(walk, pid, -1);
	return attach_with_proof(walk, pid);
}

/* The caller does not measure itself, or its own children, unless it asks to. */
static int attach_descendant(pid_t pid, void *context)
{
	struct walk *walk = context;
	int result;

	if (pid == getpid())
		return 1;
	result = attach_process(walk, pid);
	walk->found_new |= result > 0;
	if (result == -EACCES || result == -EPERM)
		walk->denied++;
	else if (result < 0 && result != -ESRCH)
		return result;
	return 0;
}

int rawpmc_attach(struct rawpmc *pmc, pid_t pid, unsigned int flags)
{
	struct walk walk = { .pmc = pmc, .flags = flags };
	int result = attach_process(&walk, pid);

	/* What a process did before the exec that is awaited is no part of the measurement. */
	walk.found_new = result > 0 && !(flags & RAWPMC_ATTACH_ON_EXEC) &&
			 !(pmc->flags & RAWPMC_CONFIG_ONE_THREAD);
	/* A process that was not followed yet may have made another meanwhile. */
	while (result >= 0 && walk.found_new) {
		walk.found_new = false;
		walk.denied = 0;
		result = rawpmc_walk_descendants(pid, attach_descendant, &walk);
	}
	return result < 0 ? result : walk.denied;
}

const struct rawpmc_holder *rawpmc_get_holder(const struct rawpmc *pmc)
{
	return &pmc->holder;
}
