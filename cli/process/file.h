/* SPDX-License-Identifier: GPL-2.0 */
/* Files that the user names. An output is tried early and replaced late, so a failure loses nothing. */
#ifndef CLI_PROCESS_FILE_H
#define CLI_PROCESS_FILE_H

#include "util/util.h"

struct output {
	FILE *file;
	char *buffer;
	char *path; /* NULL for stdout */
	mode_t mode; /* for a file that has to be created */
	bool created;
	bool committed;
	int status; /* after the first failed write: STATUS_FAILURE, or SINK_ENOUGH */
};

bool is_recording(const char *path);
/*
 * Read all of the file that @option names, as the invoking user. The bytes have a NUL after them,
 * and are the caller's whatever the status.
 */
int read_file(const char *option, const char *path, size_t limit, GBytes **content);

/* NULL or "-" is stdout. Nothing may be written before output_commit(). */
int output_open(struct output *output, const char *path);
/* The same, but a file that it creates is the user's alone until output_share(). */
int output_open_private(struct output *output, const char *path);
void output_share(struct output *output);
/* Empty the file, the first time. If it was a recording, or with @keep_any, it is renamed instead. */
int output_commit(struct output *output, bool keep_any);
int output_write(struct output *output, const void *bytes, size_t size);
/* Write all of @from, from its start. */
int output_copy(struct output *output, FILE *from);
/* This also notices a failed fprintf() to @output->file. */
int output_flush(struct output *output);
/* Never SINK_ENOUGH: a reader that left is no failure. */
int output_close(struct output *output);

#endif /* CLI_PROCESS_FILE_H */
