// SPDX-License-Identifier: GPL-2.0
/* The directory is laid out as a debuginfod server's URLs are. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/process.h"
#include "symbols/cache.h"
#include "symbols/debug_file.h"
#include "symbols/store.h"
#include "util/set.h"

#define STAMP_FIELD "%016" PRIx64
#define STAMP_FIELD_SIZE 16
/* The rings fill meanwhile. */
#define SNAPSHOT_STEP (8 << 20)

DEFINE_KEY(file, sizeof(struct file_version))

static void make_stamp(const struct file_version *version, char *stamp)
{
	snprintf(stamp, ID_SIZE, STAMP_FIELD STAMP_FIELD STAMP_FIELD, version->inode, version->size,
		 version->modified_ns);
}

/* A file that was moved has another inode. */
bool matches_stamp(const char *path, const char *stamp)
{
	int fd = open_regular_file(path);
	struct file_version version = version_of(fd);
	char now[ID_SIZE];

	if (fd >= 0)
		close(fd);
	make_stamp(&version, now);
	return !strcmp(now + STAMP_FIELD_SIZE, stamp + strnlen(stamp, STAMP_FIELD_SIZE));
}

static void identify(struct mapped_file *file, int fd, const char *path)
{
	const struct file_version *mapped = &file->parts[FILE_EXECUTABLE].version;
	struct file_version now;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	file->is_elf = elf_kind(elf) == ELF_K_ELF;
	elf_build_id(elf, file->build_id);
	elf_end(elf);
	now = version_of(fd);
	if (memcmp(&now, mapped, sizeof(now)) != 0) {
		file->is_elf = false;
		*file->build_id = '\0';
		/* The shared memory in which some runtimes put their code changes all the time. */
		file->overwritten = !strstr(path, DELETED_SUFFIX);
	}
	if (!*file->build_id)
		make_stamp(mapped, file->stamp);
}

struct mapped_file *store_add(struct store *store, int fd, const struct mapping *mapping)
{
	struct file_version version = version_of(fd);
	struct mapped_file *file;

	if (mapping->file_size) {
		version.size = mapping->file_size;
		version.modified_ns = mapping->modified_ns;
	}
	file = set_intern(store->known, store->files, &version, sizeof(version), sizeof(*file));
	if (!file->parts[FILE_EXECUTABLE].path) {
		identify(file, fd, mapping->name);
		held_init(&file->parts[FILE_EXECUTABLE], file->is_elf ? fd : -1, mapping->name,
			  &store->usage);
		if (file->is_elf)
			return file;
	}
	close(fd);
	return file->is_elf || file->overwritten ? file : NULL;
}

static void hold_debug_file(struct store *store, struct mapped_file *file)
{
	struct held_file *debug = &file->parts[FILE_DEBUGINFO];
	int program = debug->path ? -1 : held_open(&file->parts[FILE_EXECUTABLE]), fd;
	char *path;
	Elf *elf;

	if (program < 0)
		return;
	elf = elf_begin(program, ELF_C_READ, NULL);
	fd = open_debug_file(elf, file->parts[FILE_EXECUTABLE].path, &path);
	if (fd >= 0) {
		debug->version = version_of(fd);
		held_init(debug, fd, path, &store->usage);
	}
	free(path);
	elf_end(elf);
	close(program);
}

/* sudo drops XDG_CACHE_HOME, so a copy may be under the home directory all the same. */
static char *cache_path(const char *id, const char *name, bool in_home)
{
	const char *cache = in_home ? NULL : invoker_getenv("XDG_CACHE_HOME");
	bool has_cache = cache && *cache == '/';

	return g_build_filename(has_cache ? cache : invoker_home(), has_cache ? "" : ".cache",
				"rawpmc/buildid", id, name, NULL);
}

static char *copy_path(const char *id, enum file_part part, bool in_home)
{
	return cache_path(id, part == FILE_EXECUTABLE ? "executable" : "debuginfo", in_home);
}

int store_open(const char *id, enum file_part part)
{
	int fd = -1;

	if (!is_hex_id(id))
		return -1;
	for (int in_home = 0; in_home < 2 && fd < 0; in_home++) {
		g_autofree char *path = copy_path(id, part, in_home);

		fd = open_regular_file(path);
		if (fd >= 0)
			cache_mark_used(path, NULL);
	}
	return fd;
}

/* Returns an errno. Another recorder may be at the same file, so it appears all at once. */
static int copy_file(int from, off_t size, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *temporary = g_strdup_printf("%s.XXXXXX", path);
	int to, error = 0;
	off_t done = 0;

	g_mkdir_with_parents(directory, 0700);
	to = mkostemp(temporary, O_CLOEXEC);
	while (to >= 0 && done < size && sendfile(to, from, &done, 1 << 30) > 0)
		;
	if (to < 0 || close(to) || done < size || rename(temporary, path)) {
		error = errno ?: EIO;
		unlink(temporary);
	}
	return error;
}

/* Where the part belongs, or NULL if there is no such part or it is there already. */
static char *missing_copy(const struct mapped_file *file, enum file_part part)
{
	struct stat copy;
	char *path;

	if (!file->is_elf || !file->parts[part].path)
		return NULL;
	path = copy_path(*file->build_id ? file->build_id : file->stamp, part, false);
	/* Stripping keeps the build ID, so of two files that share one the larger says more. */
	if (stat(path, &copy) || (uint64_t)copy.st_size < file->parts[part].version.size)
		return path;
	free(path);
	return NULL;
}

/* Package managers put a new file in the place of an old one, which stays as it is. */
static bool may_be_overwritten(const struct mapped_file *file)
{
	static const char *const packaged[] = { "/usr/bin/", "/usr/sbin/", "/usr/lib",
						"/bin/",     "/sbin/",	   "/lib" };

	for (size_t i = 0; i < ARRAY_SIZE(packaged); i++)
		if (g_str_has_prefix(file->parts[FILE_EXECUTABLE].path, packaged[i]))
			return false;
	return file->is_elf;
}

/* Returns false if the allowance ran out first. */
static bool snapshot_file(struct store *store, struct mapped_file *file, size_t *allowance)
{
	bool done = true;

	if (!may_be_overwritten(file))
		return true;
	/* Without a build ID, it would take reading a debug file whole to know it. */
	if (*file->build_id)
		hold_debug_file(store, file);
	for (int part = 0; done && part < NR_FILE_PARTS; part++) {
		g_autofree char *path = missing_copy(file, part);

		done = !path || held_snapshot(&file->parts[part], &store->usage, allowance);
	}
	return done;
}

/*
 * It cannot wait for a file's first sample, which may be read only when the file is gone.
 * The newest come first, so that a short-lived program does not wait behind a large one.
 */
void store_take_snapshots(struct store *store)
{
	size_t allowance = SNAPSHOT_STEP;

	for (size_t i = store->files->len; i > store->nr_settled; i--) {
		struct mapped_file *file = store->files->pdata[i - 1];

		if (!file->settled && !snapshot_file(store, file, &allowance))
			return;
		file->settled = true;
	}
	store->nr_settled = store->files->len;
}

static int save_part(const struct mapped_file *file, enum file_part part, bool *grown)
{
	const struct held_file *held = &file->parts[part];
	g_autofree char *path = missing_copy(file, part);
	int fd = path ? held_open(held) : -1;
	int error = fd < 0 ? 0 : copy_file(fd, (off_t)held->version.size, path);

	if (error)
		note("cannot keep a copy of '%s' as '%s': %s; a report will need the file itself",
		     held->path, path, strerror(error));
	if (fd >= 0)
		close(fd);
	*grown |= fd >= 0;
	return error;
}

static int save_file(const struct mapped_file *file, bool *grown)
{
	g_autofree char *path =
		copy_path(*file->build_id ? file->build_id : file->stamp, FILE_EXECUTABLE, false);
	int error =
		save_part(file, FILE_EXECUTABLE, grown) ?: save_part(file, FILE_DEBUGINFO, grown);

	cache_mark_used(path, file->parts[FILE_EXECUTABLE].path);
	return error;
}

void store_save(struct store *store)
{
	g_autofree char *cache = cache_path("", "", false);
	bool grown = false;
	int error = 0;

	invoker_files_begin();
	for (size_t i = 0; i < store->files->len; i++) {
		struct mapped_file *file = store->files->pdata[i];

		if (file->sampled && file->is_elf && !error) {
			hold_debug_file(store, file);
			error = save_file(file, &grown);
		}
		file->sampled = false;
	}
	if (grown)
		cache_trim(cache, store->started);
	invoker_files_end();
}

static void release_file(void *entry)
{
	struct mapped_file *file = entry;

	for (int part = 0; part < NR_FILE_PARTS; part++)
		held_free(&file->parts[part]);
	free(file);
}

void store_init(struct store *store)
{
	*store = (struct store){ g_hash_table_new(file_hash, file_equal),
				 .files = g_ptr_array_new_with_free_func(release_file),
				 .started = time(NULL) };
}

void store_free(struct store *store)
{
	g_hash_table_unref(store->known);
	g_ptr_array_unref(store->files);
}
