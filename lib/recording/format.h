/* SPDX-License-Identifier: MIT */
/* The recording format, which docs/man/rawpmc-recording.5 specifies. */
#ifndef RAWPMC_RECORDING_FORMAT_H
#define RAWPMC_RECORDING_FORMAT_H

#include <zlib.h>

#include "base/varint.h"
#include "rows/experiment.h"

#define FILE_VERSION 1
#define MAX_CHUNK (16U << 20)
/* A record's numbers take at most ten bytes each. */
#define MAX_ENCODED_RECORD (10 * (2 * RAWPMC_MAX_EVENTS + 24) + RAWPMC_MARK_NAME_SIZE)

/* The fixed-size fields are little-endian, like every machine that this runs on. */
struct file_header {
	char magic[sizeof(RAWPMC_RECORDING_MAGIC) - 1];
	uint32_t version;
	uint32_t crc; /* of the above */
};

struct chunk_header {
	uint32_t type;
	uint32_t size;
	uint32_t payload_crc;
	uint32_t crc; /* of the above, so that damage is not taken for the end of the file */
};

/* Of the fields before a header's last. */
#define header_crc(header) crc32(0, (const void *)(header), sizeof(*(header)) - sizeof(uint32_t))

enum chunk_type {
	CHUNK_EXPERIMENT = 1,
	CHUNK_RUN = 2,
	CHUNK_RECORDS = 3,
	CHUNK_OUTCOME = 4,
	CHUNK_END = 5,
	CHUNK_MAPPING = 6,
	CHUNK_KERNEL_SYMBOL = 7,
	CHUNK_VDSO = 8,
	CHUNK_PARTS = 9,
	CHUNK_CHECKPOINT = 10,
	CHUNK_JIT_SYMBOL = 16,
	CHUNK_THREAD_NAME = 17,
	CHUNK_FILE = 18,
	CHUNK_HARNESS = 19,
	CHUNK_DATA_MAPPING = 20,
	CHUNK_BLOCK = 21,
};

static const enum chunk_type code_chunks[] = {
	[RAWPMC_CODE_MAPPING] = CHUNK_MAPPING, [RAWPMC_CODE_KERNEL] = CHUNK_KERNEL_SYMBOL,
	[RAWPMC_CODE_JIT] = CHUNK_JIT_SYMBOL,  [RAWPMC_CODE_THREAD] = CHUNK_THREAD_NAME,
	[RAWPMC_CODE_VDSO] = CHUNK_VDSO,       [RAWPMC_CODE_FILE] = CHUNK_FILE,
	[RAWPMC_CODE_HARNESS] = CHUNK_HARNESS, [RAWPMC_CODE_DATA] = CHUNK_DATA_MAPPING,
	[RAWPMC_CODE_BLOCK] = CHUNK_BLOCK,
};

/* Where and when a recording was made. */
struct origin {
	char tool[32];
	char kernel[160];
	char cpu[64];
	uint64_t realtime_ns; /* at the same moment as: */
	uint64_t monotonic_ns;
};

/*
 * One description of each payload serves for both directions. Writing appends to
 * @bytes, which grows. Reading takes from them, and gives zeros once it has @failed.
 */
struct codec {
	bool reading;
	bool failed;
	bool no_memory; /* is why */
	uint8_t *bytes;
	size_t size;
	size_t position;
};

void codec_append(struct codec *codec, const void *bytes, size_t size);
/* Reading allocates the command, and the run's CPUs and events. */
void code_experiment(struct codec *codec, struct origin *origin, struct experiment *experiment);
void code_run(struct codec *codec, struct run *run);
void code_outcome(struct codec *codec, struct outcome *outcome);
#define MAX_TEXT 4096
/* Reading puts the texts into @room. */
void code_code(struct codec *codec, struct rawpmc_code *code, char room[3][MAX_TEXT]);
/* After that, a piece of a file has its bytes, deflated. Reading allocates @code->bytes. */
#define MAX_PIECE (1U << 20)
void code_piece(struct codec *codec, struct rawpmc_code *code);
void free_command(char *const *command);

/* Records are stored as differences from the CPU's record before, which @latest holds. */
struct record_coder {
	unsigned int nr_cpus;
	unsigned int nr_events;
	struct snapshot *latest;
	uint64_t *latest_ip;
};

int record_coder_start(struct record_coder *coder, const struct run *run);
void record_coder_free(struct record_coder *coder);
/* @to has room for MAX_ENCODED_RECORD bytes. Returns the new end. */
uint8_t *encode_record(struct record_coder *coder, uint8_t *to, unsigned int index,
		       const struct rawpmc_record *record);
/*
 * MAX_ENCODED_RECORD bytes can be read at *@from, which is moved on; the caller
 * checks that it stayed within the data. NULL if the record makes no sense.
 */
struct rawpmc_record *decode_record(struct record_coder *coder, const uint8_t **from,
				    unsigned int *index);

/*
 * A record's place in its run, in ns from the start. A tick counts as being at its deadline,
 * so that "--to 20ms" includes the 20th of 1 ms.
 */
uint64_t position_of(const struct run *run, const struct rawpmc_record *record);

/* Between two positions. */
struct span {
	uint64_t from_ns, to_ns;
};

/*
 * A checkpoint lets a reader start in the middle of a run. It has each CPU's latest record
 * in full, and a span: every CPU has reached its start, and no record so far is past its end.
 * Writing fails if some CPU's latest record could not be the baseline of a row.
 */
bool encode_checkpoint(struct codec *codec, struct record_coder *coder, const struct run *run);
void code_span(struct codec *codec, struct span *span);
/* After the span. The records are then in @coder->latest. Padded as for decode_record(). */
void decode_checkpoint(struct codec *codec, struct record_coder *coder);

/*
 * Parts are kept as they are, known or not, in a chunk before that of their records.
 * @number is the record's place in its chunk. Reading adds nothing if the next are another's.
 */
void encode_parts(struct codec *codec, uint64_t number, const struct rawpmc_record *record);
void decode_parts(struct codec *codec, uint64_t number, struct rawpmc_record *record);

#endif /* RAWPMC_RECORDING_FORMAT_H */
