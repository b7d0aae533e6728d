/* SPDX-License-Identifier: GPL-2.0 */
/* What lay at which address. */
#ifndef CLI_SYMBOLS_MAPPING_H
#define CLI_SYMBOLS_MAPPING_H

#include "util/util.h"

#define MAX_BUILD_ID 64
#define ID_SIZE (2 * MAX_BUILD_ID + 1)
#define VDSO_NAME "[vdso]"
#define DELETED_SUFFIX " (deleted)"

enum mapping_kind {
	MAPPING_CODE = RAWPMC_CODE_MAPPING,
	MAPPING_KERNEL = RAWPMC_CODE_KERNEL,
	MAPPING_JIT = RAWPMC_CODE_JIT,
	MAPPING_THREAD = RAWPMC_CODE_THREAD,
	MAPPING_DATA = RAWPMC_CODE_DATA,
	NR_MAPPING_KINDS,
	MAPPING_BLOCK = RAWPMC_CODE_BLOCK, /* kept among the data, as each replaces the other */
};

struct mapping {
	uint32_t pid;
	uint64_t start, end;
	uint64_t offset;
	char *name;
	char *build_id; /* in hex; NULL or empty if it has none */
	char *stamp; /* in hex; for such a file, it names the copy that was kept */
	uint64_t file_size, modified_ns; /* when it was mapped, or 0; these are not recorded */
	bool is_data; /* in /proc, it is not executable */
	bool is_block;
};

struct mappings {
	size_t count;
	struct mapping *all;
};

#define NR_FILE_ROLES (RAWPMC_FILE_SHARED_DEBUGINFO + 1)

/* All that a recording knows of its addresses. */
struct address_map {
	struct mappings kinds[NR_MAPPING_KINDS];
	void *vdso;
	size_t vdso_size;
	uint64_t realtime_ns; /* when it was made */
	GHashTable *files; /* those that an archive has in it, or NULL */
};

/* mapping.c: for a map that starts as all zeros. Adding copies @code, and returns a status. */
int address_map_add(struct address_map *addresses, const struct rawpmc_code *code);
void address_map_free(struct address_map *addresses);
/* A new descriptor for an archive's file, or -1. @key is a path, a build ID and a stamp. */
int address_map_open(const struct address_map *addresses, const char *const key[3],
		     enum rawpmc_file_role role);
/* It refers to @mapping's texts. */
struct rawpmc_code code_of_mapping(enum mapping_kind kind, const struct mapping *mapping);

/* Where newly found ones go. */
struct mapping_sink {
	void (*found)(void *context, enum mapping_kind kind, struct mapping *mapping);
	void *context;
};

static inline void put_mapping(const struct mapping_sink *sink, enum mapping_kind kind,
			       struct mapping *mapping)
{
	sink->found(sink->context, kind, mapping);
}

#endif /* CLI_SYMBOLS_MAPPING_H */
