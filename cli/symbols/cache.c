// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/process.h"
#include "symbols/cache.h"

#define LIMIT_VARIABLE "RAWPMC_CACHE_MIB"
#define DEFAULT_LIMIT_MIB 2048
/* A symbolic link, which only names the copy for people. */
#define ORIGINAL "original"

static const char *const copies[] = { "executable", "debuginfo" };

struct entry {
	char *directory;
	time_t used;
	uint64_t size;
};

int cache_limit(uint64_t *limit)
{
	const char *text = invoker_getenv(LIMIT_VARIABLE);
	uint64_t mib = DEFAULT_LIMIT_MIB;
	int status = text && *text ? parse_count(LIMIT_VARIABLE, text, 0, UINT32_MAX, &mib) : 0;

	*limit = mib << 20;
	return status;
}

void cache_mark_used(const char *copy, const char *original)
{
	g_autofree char *directory = g_path_get_dirname(copy);
	g_autofree char *link = g_build_filename(directory, ORIGINAL, NULL);

	if (!original || symlink(original, link))
		utimensat(AT_FDCWD, directory, NULL, 0);
}

static void add_entry(GArray *entries, const char *cache, const char *id)
{
	struct entry entry = { .directory = g_build_filename(cache, id, NULL) };
	struct stat file;

	if (lstat(entry.directory, &file) || !S_ISDIR(file.st_mode)) {
		free(entry.directory);
		return;
	}
	entry.used = file.st_mtime;
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		g_autofree char *path = g_build_filename(entry.directory, copies[i], NULL);

		entry.size += lstat(path, &file) ? 0 : file.st_size;
	}
	g_array_append_val(entries, entry);
}

static int latest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(b->used, a->used) ?: strcmp(a->directory, b->directory);
}

static void drop(const struct entry *entry, uint64_t limit)
{
	g_autofree char *link = g_build_filename(entry->directory, ORIGINAL, NULL);
	g_autofree char *original = g_file_read_link(link, NULL);
	char date[32] = "";
	struct tm parts;

	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		g_autofree char *path = g_build_filename(entry->directory, copies[i], NULL);

		unlink(path);
	}
	unlink(link);
	rmdir(entry->directory);
	if (localtime_r(&entry->used, &parts))
		strftime(date, sizeof(date), "%F", &parts);
	/* Also with -q, as an old recording may lose its names by this. */
	print_error(
		"dropped the copy of '%s' (%.1f MiB, last used %s) to keep the cache within " LIMIT_VARIABLE
		"=%u",
		original ?: basename(entry->directory), (double)entry->size / (1 << 20), date,
		(unsigned int)(limit >> 20));
}

void cache_trim(const char *cache, time_t since)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
	g_autoptr(GDir) directory = g_dir_open(cache, 0, NULL);
	uint64_t limit, size = 0;

	if (!directory || cache_limit(&limit))
		return;
	for (const char *id; (id = g_dir_read_name(directory));)
		add_entry(entries, cache, id);
	g_array_sort(entries, latest_first);
	for (size_t i = 0; i < entries->len; i++) {
		struct entry *entry = &g_array_index(entries, struct entry, i);

		size += entry->size;
		if (size > limit && entry->used < since)
			drop(entry, limit);
		free(entry->directory);
	}
}
