// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>

#include "symbols/mapping.h"

static char *file_key(const char *const key[3], uint64_t role)
{
	return g_strdup_printf("%u %s %s %s", (unsigned int)role, key[1] ?: "", key[2] ?: "",
			       key[0] ?: "");
}

static void close_file(void *file)
{
	fclose(file);
}

/* On disk, as a program with its debug information may not fit in memory. */
static int add_piece(struct address_map *addresses, const struct rawpmc_code *code)
{
	g_autofree char *key =
		file_key((const char *[]){ code->name, code->build_id, code->stamp }, code->start);
	size_t size = code->end - code->offset;
	FILE *file;

	if (!addresses->files)
		addresses->files = g_hash_table_new_full(g_str_hash, g_str_equal, free, close_file);
	file = g_hash_table_lookup(addresses->files, key);
	if (!file) {
		file = tmpfile();
		if (file)
			g_hash_table_insert(addresses->files, g_strdup(key), file);
	}
	if (!file || pwrite(fileno(file), code->bytes, size, (off_t)code->offset) != (ssize_t)size)
		return fail("cannot unpack '%s' in " P_tmpdir ": %s", code->name, strerror(errno));
	return STATUS_OK;
}

int address_map_open(const struct address_map *addresses, const char *const key[3],
		     enum rawpmc_file_role role)
{
	g_autofree char *name = file_key(key, role);
	FILE *file =
		addresses && addresses->files ? g_hash_table_lookup(addresses->files, name) : NULL;

	return file ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
}

int address_map_add(struct address_map *addresses, const struct rawpmc_code *code)
{
	struct mappings *mappings;

	if (code->kind == RAWPMC_CODE_FILE)
		return add_piece(addresses, code);
	if (code->kind == RAWPMC_CODE_VDSO) {
		g_free(addresses->vdso);
		addresses->vdso = g_memdup2(code->bytes, code->end);
		addresses->vdso_size = code->end;
		return STATUS_OK;
	}
	if (code->kind > RAWPMC_CODE_BLOCK)
		return STATUS_OK;
	mappings = &addresses->kinds[code->kind == RAWPMC_CODE_BLOCK ? MAPPING_DATA : code->kind];
	/* The room doubles whenever the count is a power of two. */
	if (!(mappings->count & (mappings->count - 1)))
		mappings->all = g_renew(struct mapping, mappings->all, 2 * mappings->count + 1);
	mappings->all[mappings->count++] = (struct mapping){
		.pid = code->pid,
		.start = code->start,
		.end = code->end,
		.offset = code->offset,
		.name = g_strdup(code->name),
		.build_id = g_strdup(code->build_id),
		.stamp = g_strdup(code->stamp),
		.is_block = code->kind == RAWPMC_CODE_BLOCK,
	};
	return STATUS_OK;
}

void address_map_free(struct address_map *addresses)
{
	for (int kind = 0; kind < NR_MAPPING_KINDS; kind++) {
		struct mappings *mappings = &addresses->kinds[kind];

		for (size_t i = 0; i < mappings->count; i++) {
			g_free(mappings->all[i].name);
			g_free(mappings->all[i].build_id);
			g_free(mappings->all[i].stamp);
		}
		g_free(mappings->all);
	}
	g_free(addresses->vdso);
	g_clear_pointer(&addresses->files, g_hash_table_unref);
}

struct rawpmc_code code_of_mapping(enum mapping_kind kind, const struct mapping *mapping)
{
	return (struct rawpmc_code){
		.size = sizeof(struct rawpmc_code),
		.kind = kind,
		.pid = mapping->pid,
		.start = mapping->start,
		.end = mapping->end,
		.offset = mapping->offset,
		.name = mapping->name,
		.build_id = mapping->build_id,
		.stamp = mapping->stamp,
	};
}
