/* SPDX-License-Identifier: GPL-2.0 */
/* A recording as a source: it feeds a sink as the live measurement did. */
#ifndef CLI_RECORDING_H
#define CLI_RECORDING_H

#include "metrics/select.h"
#include "recording/format.h"
#include "recording/suspect.h"

/* The offsets between which a run's records are read. */
struct extent {
	uint64_t start, end;
};

struct recording {
	const char *path;
	struct origin origin;
	struct experiment experiment;
	struct run first_run;
	int exit_status; /* the last failure of CMD, or 0 */

	/* It grows during a replay; a mapping comes before the records that need it. */
	struct address_map addresses;

	/* The rest is the reader's own. */
	FILE *file;
	uint64_t file_size;
	uint64_t offset; /* of the latest chunk */
	struct span span;
	struct extent *extents; /* one for each run */
	size_t nr_extents;
	bool has_suspects;
	struct suspects suspects; /* it has no runs unless some are suspect */
	uint64_t last_run_offset;
	unsigned int ending; /* of that run */
	uint64_t checked; /* the offset of the last chunk whose payload was */
	struct chunk_header chunk;
	uint8_t *payload;
	bool partial; /* the file ends in the latest chunk */
	const char *activity; /* to show progress with, or NULL */
	uint64_t progress_ns;
	bool progress_shown;
};

#define ALL_TIME ((struct span){ 0, UINT64_MAX })

/*
 * Replays may leave out records that are outside @span. For ALL_TIME this reads the whole file,
 * so that damage is found before any output is made. Otherwise the first replay finds it.
 */
int recording_open(struct recording **result, const char *path, struct span span);
/* From now on, replays go on to the end of each run. */
void recording_keep_ends(struct recording *recording);
void recording_close(struct recording *recording);
/* If @request has metrics, they replace those that were recorded. */
int recording_derive_metrics(struct recording *recording, const struct plan_request *request);
/* Everything from begin() to finish(). With @with_progress, a terminal on stderr shows it. */
int recording_replay(struct recording *recording, struct sink *sink, bool with_progress);

#endif /* CLI_RECORDING_H */
