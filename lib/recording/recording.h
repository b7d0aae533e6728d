/* SPDX-License-Identifier: MIT */
/* A recording as a source: it feeds a consumer as the live measurement did. */
#ifndef RAWPMC_RECORDING_H
#define RAWPMC_RECORDING_H

#include "recording/format.h"
#include "recording/suspect.h"

/* The offsets between which a run's records are read. */
struct extent {
	uint64_t start, end;
};

/* One pass over the file. */
struct replay {
	struct consumer *consumer;
	bool ended;
	struct run run;
	struct record_coder coder;
	struct codec parts; /* of the chunk of records at hand, or of the next */
	const uint8_t *next, *end; /* of that chunk's records */
	uint64_t number; /* of the next of them */
	size_t nr_runs; /* so far */
	struct extent extent; /* of the latest */
	const struct suspect_run *suspect; /* the same, or NULL */
};

/* All zeros but for @progress, which may be NULL, before it is opened. */
struct recording {
	void (*progress)(const char *activity, double done);
	char *path;
	struct origin origin;
	struct experiment experiment;
	struct run first_run;
	int exit_status; /* the command's last failure, or 0 */
	unsigned int ending; /* of the last run */
	struct replay replay;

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
	uint64_t checked; /* the offset of the last chunk whose payload was */
	struct chunk_header chunk;
	uint8_t *payload;
	bool partial; /* the file ends in the latest chunk */
	const char *activity;
};

/*
 * Replays may leave out records that are outside @span. For all time this reads the whole file,
 * so that damage is found before any output is made. Otherwise the first replay finds it.
 * Close it whatever the result.
 */
int recording_open(struct recording *recording, const char *path, struct span span);
/* From now on, replays go on to the end of each run. */
void recording_keep_ends(struct recording *recording);
void recording_close(struct recording *recording);

/* Begin a replay. */
void recording_rewind(struct recording *recording, struct consumer *consumer);
/* Pass on at most one record of each CPU. After any result but 0, the replay has ended. */
int recording_step(struct recording *recording);
/* Both, to the end. */
int recording_replay(struct recording *recording, struct consumer *consumer);

#endif /* RAWPMC_RECORDING_H */
