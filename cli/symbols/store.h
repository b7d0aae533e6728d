/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of sampled programs, libraries and their debug files, in the user's cache directory. */
#ifndef CLI_SYMBOLS_STORE_H
#define CLI_SYMBOLS_STORE_H

#include "symbols/held.h"
#include "symbols/mapping.h"

enum file_part {
	FILE_EXECUTABLE,
	FILE_DEBUGINFO,
	NR_FILE_PARTS
};

/* A file that some process has mapped. Its key is the first part's version. */
struct mapped_file {
	struct held_file parts[NR_FILE_PARTS];
	bool is_elf;
	bool overwritten; /* before it could be read, so it has only a stamp */
	bool settled; /* it has all the snapshots that it will get */
	bool sampled;
	char build_id[ID_SIZE];
	char stamp[ID_SIZE];
};

struct store {
	GHashTable *known;
	GPtrArray *files; /* the same, the oldest first */
	struct held_usage usage;
	time_t started;
	size_t nr_settled; /* the first so many files are */
};

void store_init(struct store *store);
/* This takes over @fd, the file behind @mapping. NULL if that is known to be no ELF file. */
struct mapped_file *store_add(struct store *store, int fd, const struct mapping *mapping);
/* Go on with the snapshots of files that may be overwritten. It takes some milliseconds at most. */
void store_take_snapshots(struct store *store);
/* Copy the files that were sampled. That can be slow, so it waits for the end of a run. */
void store_save(struct store *store);
void store_free(struct store *store);
/* The copy that has this build ID or stamp, or -1. */
int store_open(const char *id, enum file_part part);
/* Whether the file at @path has the size and the time of the one that got @stamp. */
bool matches_stamp(const char *path, const char *stamp);

#endif /* CLI_SYMBOLS_STORE_H */
