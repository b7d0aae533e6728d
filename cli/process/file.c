// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/file.h"
#include "process/process.h"

#define BUFFER_SIZE 65536
#define WRITING (O_WRONLY | O_CLOEXEC | O_NOCTTY)

static int write_failed(struct output *output)
{
	if (output->status)
		return output->status;
	if (errno == EPIPE)
		output->status = SINK_ENOUGH;
	else if (output->path)
		output->status = fail("cannot write to '%s': %s", output->path, strerror(errno));
	else
		output->status = fail("cannot write to standard output: %s", strerror(errno));
	return output->status;
}

static int open_path(struct output *output)
{
	int fd;

	invoker_files_begin();
	fd = open(output->path, WRITING | O_CREAT | O_EXCL, output->mode);
	output->created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(output->path, WRITING | O_CREAT, output->mode);
	invoker_files_end();
	return fd;
}

static int open_output(struct output *output, const char *path, mode_t mode)
{
	int fd;

	*output = (struct output){ .path = path && strcmp(path, "-") != 0 ? g_strdup(path) : NULL };
	output->mode = mode;
	fd = output->path ? open_path(output) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	output->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!output->file) {
		write_failed(output);
		free(output->path);
		return STATUS_FAILURE;
	}
	output->buffer = g_malloc(BUFFER_SIZE);
	setvbuf(output->file, output->buffer, _IOFBF, BUFFER_SIZE);
	return STATUS_OK;
}

int output_open(struct output *output, const char *path)
{
	return open_output(output, path, DEFFILEMODE);
}

int output_open_private(struct output *output, const char *path)
{
	return open_output(output, path, 0600);
}

void output_share(struct output *output)
{
	mode_t mask = umask(0);

	umask(mask);
	if (output->created)
		fchmod(fileno(output->file), DEFFILEMODE & ~mask);
}

bool is_recording(const char *path)
{
	g_autoptr(FILE) file = fopen(path, "re");
	char magic[sizeof(RAWPMC_RECORDING_MAGIC) - 1];

	return file && fread(magic, sizeof(magic), 1, file) &&
	       !memcmp(magic, RAWPMC_RECORDING_MAGIC, sizeof(magic));
}

int read_file(const char *option, const char *path, size_t limit, GBytes **content)
{
	g_autoptr(FILE) file = NULL;
	char *bytes = g_malloc0(limit + 1);

	invoker_files_begin();
	file = fopen(path, "re");
	invoker_files_end();
	*content = g_bytes_new_take(bytes, file ? fread(bytes, 1, limit + 1, file) : 0);
	if (!file || ferror(file))
		return bad_usage("%s: cannot read '%s': %s", option, path, strerror(errno));
	if (g_bytes_get_size(*content) > limit)
		return bad_usage("%s: '%s' is over the limit of %lu %s", option, path,
				 limit % MIB ? limit : limit / MIB, limit % MIB ? "bytes" : "MiB");
	return STATUS_OK;
}

/* Move the file to the first free name of FILE.old, FILE.old.2..., and start a new one. */
static int set_aside(struct output *output)
{
	char *path = realpath(output->path, NULL);
	struct stat unused;
	char *kept;
	int fd = -1;

	if (!path)
		return write_failed(output);
	kept = g_strdup_printf("%s.old", path);
	for (unsigned int number = 2; !lstat(kept, &unused); number++) {
		free(kept);
		kept = g_strdup_printf("%s.old.%u", path, number);
	}
	if (rename(path, kept)) {
		output->status =
			fail("cannot keep the earlier '%s' as '%s': %s; choose another name",
			     output->path, basename(kept), strerror(errno));
	} else {
		note("kept the earlier '%s' as '%s'", output->path, basename(kept));
		fd = open(path, WRITING | O_CREAT | O_EXCL, output->mode);
		output->created = fd >= 0;
		if (fd < 0 || dup3(fd, fileno(output->file), O_CLOEXEC) < 0)
			write_failed(output);
	}
	if (fd >= 0)
		close(fd);
	free(kept);
	free(path);
	return output->status;
}

int output_commit(struct output *output, bool keep_any)
{
	struct stat old;

	if (output->committed)
		return output->status;
	output->committed = true;
	if (!output->path || fstat(fileno(output->file), &old) || !S_ISREG(old.st_mode) ||
	    !old.st_size)
		return STATUS_OK;

	invoker_files_begin();
	if (keep_any || is_recording(output->path))
		set_aside(output);
	else if (ftruncate(fileno(output->file), 0))
		write_failed(output);
	invoker_files_end();
	return output->status;
}

int output_write(struct output *output, const void *bytes, size_t size)
{
	if (output->status || fwrite_unlocked(bytes, 1, size, output->file) < size)
		return write_failed(output);
	return STATUS_OK;
}

int output_copy(struct output *output, FILE *from)
{
	char buffer[BUFSIZ];
	size_t size;

	rewind(from);
	while (!output->status && (size = fread(buffer, 1, sizeof(buffer), from)))
		output_write(output, buffer, size);
	return output->status;
}

int output_flush(struct output *output)
{
	if (output->status || fflush(output->file) || ferror(output->file))
		return write_failed(output);
	return STATUS_OK;
}

int output_close(struct output *output)
{
	output_flush(output);
	if (fclose(output->file))
		write_failed(output);
	if (output->created && !output->committed) {
		invoker_files_begin();
		unlink(output->path);
		invoker_files_end();
	}
	free(output->buffer);
	free(output->path);
	return output->status == SINK_ENOUGH ? STATUS_OK : output->status;
}
