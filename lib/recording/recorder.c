// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "recording/format.h"
#include "recording/recorder.h"

#define BATCH_SIZE 60000
/* Bytes of records between checkpoints, for each CPU: about a hundred times their size. */
#define CHECKPOINT_SPACING 4096
/* The most that a kill -9 takes with it. */
#define FLUSH_NS (100 * NS_PER_MS)

struct recorder {
	struct consumer consumer;
	int (*write)(void *context, const void *bytes, size_t size);
	void *context;
	int err; /* after which nothing more is written */
	const struct run *run;
	bool has_records;
	struct codec prelude; /* what comes before them */
	struct codec codec;
	struct record_coder coder;
	uint64_t flushed_ns;
	struct codec parts; /* of the records in the batch */
	size_t nr_batched;
	size_t batched;
	size_t since_checkpoint;
	uint8_t batch[BATCH_SIZE + MAX_ENCODED_RECORD];
};

static int write_bytes(struct recorder *recorder, const void *bytes, size_t size)
{
	if (recorder->prelude.no_memory || recorder->codec.no_memory || recorder->parts.no_memory)
		recorder->err = out_of_memory();
	if (!recorder->has_records)
		codec_append(&recorder->prelude, bytes, size);
	else if (!recorder->err && size)
		recorder->err = recorder->write(recorder->context, bytes, size);
	return recorder->err;
}

static int end_prelude(struct recorder *recorder)
{
	if (recorder->has_records)
		return recorder->err;
	recorder->has_records = true;
	return write_bytes(recorder, recorder->prelude.bytes, recorder->prelude.position);
}

static int write_chunk(struct recorder *recorder, enum chunk_type type, const void *payload,
		       size_t size)
{
	struct chunk_header header = { type, size, crc32(0, payload, size), 0 };

	header.crc = header_crc(&header);
	write_bytes(recorder, &header, sizeof(header));
	return write_bytes(recorder, payload, size);
}

static int write_batch(struct recorder *recorder)
{
	size_t size = recorder->batched;

	if (recorder->parts.position)
		write_chunk(recorder, CHUNK_PARTS, recorder->parts.bytes, recorder->parts.position);
	recorder->since_checkpoint += size + recorder->parts.position;
	recorder->batched = recorder->nr_batched = recorder->parts.position = 0;
	return size ? write_chunk(recorder, CHUNK_RECORDS, recorder->batch, size) : recorder->err;
}

/* What the codec holds, after the records that came before it. */
static int write_coded(struct recorder *recorder, enum chunk_type type)
{
	size_t size = recorder->codec.position;

	recorder->codec.position = 0;
	write_batch(recorder);
	return write_chunk(recorder, type, recorder->codec.bytes, size);
}

static int write_batch_and_checkpoint(struct recorder *recorder)
{
	size_t spacing = BATCH_SIZE / 2 + (size_t)CHECKPOINT_SPACING * recorder->coder.nr_cpus;
	int err = write_batch(recorder);

	if (err || recorder->since_checkpoint < spacing ||
	    !encode_checkpoint(&recorder->codec, &recorder->coder, recorder->run))
		return err;
	recorder->since_checkpoint = 0;
	return write_coded(recorder, CHUNK_CHECKPOINT);
}

static void find_origin(struct origin *origin)
{
	struct utsname system;
	struct timespec now;

	snprintf(origin->tool, sizeof(origin->tool), "rawpmc %s", RAWPMC_VERSION);
	uname(&system);
	snprintf(origin->kernel, sizeof(origin->kernel), "Linux %s %s", system.release,
		 system.machine);
	snprintf(origin->cpu, sizeof(origin->cpu), "%.63s", cpu_brand().text);
	clock_gettime(CLOCK_REALTIME, &now);
	origin->realtime_ns = now.tv_sec * NS_PER_SEC + now.tv_nsec;
	origin->monotonic_ns = monotonic_ns();
}

static int recorder_begin_run(struct consumer *consumer, const struct run *run)
{
	struct recorder *recorder = outer(consumer, struct recorder);
	struct run copy = *run;

	recorder->run = run;
	recorder->since_checkpoint = 0;
	code_run(&recorder->codec, &copy);
	return record_coder_start(&recorder->coder, run) ?: write_coded(recorder, CHUNK_RUN);
}

static int recorder_record(struct consumer *consumer, unsigned int index,
			   const struct rawpmc_record *record)
{
	struct recorder *recorder = outer(consumer, struct recorder);
	uint8_t *end;

	if (end_prelude(recorder))
		return recorder->err;
	end = encode_record(&recorder->coder, recorder->batch + recorder->batched, index, record);
	recorder->batched = end - recorder->batch;
	if (record->parts_size)
		encode_parts(&recorder->parts, recorder->nr_batched, record);
	recorder->nr_batched++;
	if (recorder->batched + recorder->parts.position < BATCH_SIZE)
		return 0;
	return write_batch_and_checkpoint(recorder);
}

static int write_code(struct recorder *recorder, struct rawpmc_code code)
{
	char unused[3][MAX_TEXT];

	if (code.kind == RAWPMC_CODE_VDSO)
		codec_append(&recorder->codec, code.bytes, code.end);
	else
		code_code(&recorder->codec, &code, unused);
	if (code.kind == RAWPMC_CODE_FILE)
		code_piece(&recorder->codec, &code);
	return write_coded(recorder, code_chunks[code.kind]);
}

static int recorder_code(struct consumer *consumer, const struct rawpmc_code *code)
{
	struct recorder *recorder = outer(consumer, struct recorder);
	struct rawpmc_code piece = *code;
	int err = 0;

	if (code->kind >= ARRAY_SIZE(code_chunks) ||
	    (code->kind == RAWPMC_CODE_VDSO && code->end > MAX_CHUNK))
		return bad_input("a recording cannot hold code of that kind or size");
	if (code->kind != RAWPMC_CODE_FILE)
		return write_code(recorder, *code);
	for (; !err && piece.offset < code->end; piece.offset = piece.end) {
		piece.end =
			code->end - piece.offset > MAX_PIECE ? piece.offset + MAX_PIECE : code->end;
		piece.bytes = (const char *)code->bytes + (piece.offset - code->offset);
		err = write_code(recorder, piece);
	}
	return err;
}

static int recorder_end_run(struct consumer *consumer, const struct outcome *outcome)
{
	struct recorder *recorder = outer(consumer, struct recorder);
	struct outcome copy = *outcome;

	code_outcome(&recorder->codec, &copy);
	write_coded(recorder, CHUNK_OUTCOME);
	record_coder_free(&recorder->coder);
	return end_prelude(recorder);
}

int recorder_open(struct consumer **result, const struct experiment *experiment,
		  int (*write)(void *context, const void *bytes, size_t size), void *context)
{
	struct file_header header = { .version = FILE_VERSION };
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	struct experiment copy = *experiment;
	struct origin origin = {};

	if (!recorder)
		return out_of_memory();
	recorder->consumer = (struct consumer){ recorder_begin_run, recorder_record,
						recorder_end_run, recorder_code };
	recorder->write = write;
	recorder->context = context;
	*result = &recorder->consumer;

	memcpy(header.magic, RAWPMC_RECORDING_MAGIC, sizeof(header.magic));
	header.crc = header_crc(&header);
	write_bytes(recorder, &header, sizeof(header));
	find_origin(&origin);
	code_experiment(&recorder->codec, &origin, &copy);
	return write_coded(recorder, CHUNK_EXPERIMENT);
}

int recorder_idle(struct consumer *consumer)
{
	struct recorder *recorder = outer(consumer, struct recorder);
	uint64_t now = monotonic_ns();

	if (now - recorder->flushed_ns < FLUSH_NS || !recorder->batched)
		return recorder->err;
	recorder->flushed_ns = now;
	return write_batch_and_checkpoint(recorder);
}

int recorder_close(struct consumer *consumer)
{
	struct recorder *recorder = outer(consumer, struct recorder);
	bool broken_off = recorder->coder.nr_cpus;
	int err = write_batch(recorder);

	if (!broken_off)
		err = write_chunk(recorder, CHUNK_END, "", 0);
	record_coder_free(&recorder->coder);
	free(recorder->prelude.bytes);
	free(recorder->codec.bytes);
	free(recorder->parts.bytes);
	free(recorder);
	return err;
}

static int copy_bytes(struct recorder *recorder, FILE *from, uint64_t size)
{
	size_t got = 1;

	for (; got && size && !recorder->err; size -= got) {
		got = fread(recorder->batch, 1, size < BATCH_SIZE ? size : BATCH_SIZE, from);
		write_bytes(recorder, recorder->batch, got);
	}
	return ferror(from) ? failure(-EIO, "cannot read the recording: %s", strerror(errno)) :
			      recorder->err;
}

/* Those of an earlier copy. */
static void skip_files(FILE *from)
{
	struct chunk_header chunk;
	off_t end = ftello(from);

	while (fread(&chunk, sizeof(chunk), 1, from) && chunk.type == CHUNK_FILE &&
	       !fseeko(from, chunk.size, SEEK_CUR))
		end = ftello(from);
	fseeko(from, end, SEEK_SET);
}

int recorder_copy(FILE *from, const struct rawpmc_code *const *codes, size_t nr_codes,
		  int (*write)(void *context, const void *bytes, size_t size), void *context)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	struct chunk_header first = {};
	struct rawpmc_code code;
	int err;

	if (!recorder)
		return out_of_memory();
	recorder->write = write;
	recorder->context = context;
	recorder->has_records = true;
	fseeko(from, sizeof(struct file_header), SEEK_SET);
	err = fread(&first, sizeof(first), 1, from) ? 0 : bad_input("the recording has changed");
	fseeko(from, 0, SEEK_SET);
	err = err   ?:
		      copy_bytes(recorder, from,
				 sizeof(struct file_header) + sizeof(first) + first.size);
	skip_files(from);
	for (size_t i = 0; !err && i < nr_codes; i++)
		err = take_sized(&code, sizeof(code), codes[i], codes[i]->size) ?:
			      recorder_code(&recorder->consumer, &code);
	err = err ?: copy_bytes(recorder, from, UINT64_MAX);
	free(recorder->codec.bytes);
	free(recorder);
	return err;
}
