// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/held.h"

/* Half of the usual limit. */
#define MAX_DESCRIPTORS 512
#define MAX_MEMORY (256 << 20)

int open_regular_file(const char *path)
{
	struct stat file;

	if (stat(path, &file))
		return -1;
	errno = EINVAL;
	return S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

struct file_version version_of(int fd)
{
	struct stat file = {};

	fstat(fd, &file);
	return (struct file_version){ file.st_dev, file.st_ino, file.st_size,
				      file.st_mtim.tv_sec * NS_PER_SEC + file.st_mtim.tv_nsec };
}

static bool is_unchanged(const struct held_file *file, int fd)
{
	struct file_version now = version_of(fd);

	return !memcmp(&now, &file->version, sizeof(now));
}

static void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void held_init(struct held_file *file, int fd, const char *path, struct held_usage *usage)
{
	if (usage->descriptors == MAX_DESCRIPTORS)
		close_if_open(&fd);
	usage->descriptors += fd >= 0;
	file->path = g_strdup(path);
	file->fd = fd;
	file->snapshot = -1;
}

bool held_snapshot(struct held_file *file, struct held_usage *usage, size_t *allowance)
{
	off_t done = (off_t)file->snapshot_size;
	uint64_t size = file->version.size;
	ssize_t copied;

	if (file->fd < 0 || (file->snapshot < 0 && size > MAX_MEMORY - usage->memory))
		return true;
	if (!*allowance)
		return false;
	if (file->snapshot < 0) {
		file->snapshot = memfd_create("rawpmc", MFD_CLOEXEC);
		if (file->snapshot < 0)
			return true;
		usage->memory += size;
	}
	copied = sendfile(file->snapshot, file->fd, &done, *allowance);
	if (copied <= 0 || !is_unchanged(file, file->fd)) {
		close_if_open(&file->snapshot);
		usage->memory -= size;
		return true;
	}
	*allowance -= copied;
	file->snapshot_size = done;
	if (file->snapshot_size == size)
		close_if_open(&file->fd);
	return file->fd < 0;
}

int held_open(const struct held_file *file)
{
	int fd;

	if (!file->path)
		return -1;
	if (file->fd < 0 && file->snapshot >= 0)
		return fcntl(file->snapshot, F_DUPFD_CLOEXEC, 0);
	fd = file->fd < 0 ? open_regular_file(file->path) : fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	if (!is_unchanged(file, fd))
		close_if_open(&fd);
	return fd;
}

void held_free(struct held_file *file)
{
	if (!file->path)
		return;
	close_if_open(&file->fd);
	close_if_open(&file->snapshot);
	free(file->path);
}
