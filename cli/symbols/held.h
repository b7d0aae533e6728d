/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file whose contents are needed at the end of a run. A descriptor outlasts its deletion and
 * its mount namespace, and a snapshot in memory outlasts its being overwritten.
 */
#ifndef CLI_SYMBOLS_HELD_H
#define CLI_SYMBOLS_HELD_H

#include "util/util.h"

struct file_version {
	uint64_t device, inode, size, modified_ns;
};

struct held_file {
	struct file_version version;
	char *path; /* NULL if there is no file */
	int fd; /* or -1, and then it is opened again by name */
	int snapshot; /* or -1 */
	uint64_t snapshot_size; /* so far */
};

/* What all held files use together. */
struct held_usage {
	unsigned int descriptors;
	uint64_t memory;
};

struct file_version version_of(int fd);
/* This takes over @fd. @file->version is the caller's to set. */
void held_init(struct held_file *file, int fd, const char *path, struct held_usage *usage);
/* Take up to *@allowance more bytes into the snapshot. Returns false if more are to come. */
bool held_snapshot(struct held_file *file, struct held_usage *usage, size_t *allowance);
/* A new descriptor for the contents, or -1 if they are lost. */
int held_open(const struct held_file *file);
void held_free(struct held_file *file);

/* A descriptor, or -1; a name in a recording or in /proc may by now be anything. */
int open_regular_file(const char *path);

#endif /* CLI_SYMBOLS_HELD_H */
