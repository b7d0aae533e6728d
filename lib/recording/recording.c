// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "recording/recording.h"

/* Not an errno: there are no more chunks. */
#define AT_END INT_MIN
#define ALL_RECORDS ((struct extent){ 0, UINT64_MAX })
#define NO_RECORDS ((struct extent){})

static void show_progress(const struct recording *recording)
{
	if (recording->progress)
		recording->progress(recording->activity,
				    (double)recording->offset / (double)recording->file_size);
}

static void hide_progress(struct recording *recording)
{
	recording->activity = NULL;
	show_progress(recording);
}

static int refuse_damage(struct recording *recording)
{
	if (!recording->first_run.nr_cpus)
		return bad_input("'%s' is damaged at byte %" PRIu64 ", before its first record",
				 recording->path, recording->offset);
	return bad_input("'%s' is damaged at byte %" PRIu64 "; 'head -c %" PRIu64
			 "' saves the part before, which can be read",
			 recording->path, recording->offset, recording->offset);
}

static int check_codec(struct recording *recording, const struct codec *codec)
{
	return codec->no_memory ? out_of_memory() : codec->failed ? refuse_damage(recording) : 0;
}

/* After a crash, a file system may show zeros for what it never wrote. */
static bool rest_is_zeros(FILE *file, uint64_t offset)
{
	int byte;

	fseeko(file, (off_t)offset, SEEK_SET);
	do
		byte = getc_unlocked(file);
	while (!byte);
	return byte == EOF;
}

static int end_of_file(struct recording *recording)
{
	if (ferror(recording->file))
		return failure(-EIO, "cannot read '%s': %s", recording->path, strerror(errno));
	return AT_END;
}

/* A chunk that fails its check ends the file if only zeros follow from its last byte on. */
static int failed_check(struct recording *recording)
{
	uint64_t last = ftello(recording->file) - 1;

	if (last + 1 < recording->file_size && rest_is_zeros(recording->file, last))
		return AT_END;
	if (rest_is_zeros(recording->file, recording->offset))
		return AT_END;
	return refuse_damage(recording);
}

static int read_header(struct recording *recording)
{
	struct chunk_header *chunk = &recording->chunk;

	recording->offset = ftello(recording->file);
	show_progress(recording);
	if (recording->partial || !fread(chunk, sizeof(*chunk), 1, recording->file))
		return end_of_file(recording);
	if (chunk->crc != header_crc(chunk) || chunk->size > MAX_CHUNK)
		return failed_check(recording);
	return 0;
}

static bool is_left_out(const struct recording *recording, struct extent extent)
{
	uint32_t type = recording->chunk.type;

	return (type == CHUNK_RECORDS || type == CHUNK_PARTS) &&
	       (recording->offset < extent.start || recording->offset >= extent.end) &&
	       recording->offset > sizeof(struct file_header);
}

/* It passes over records that are outside @extent. */
static COLD int next_chunk(struct recording *recording, struct extent extent)
{
	struct chunk_header *chunk = &recording->chunk;
	size_t size;
	int err;

	while (!(err = read_header(recording)) && is_left_out(recording, extent))
		fseeko(recording->file, chunk->size, SEEK_CUR);
	if (err)
		return err;

	free(recording->payload);
	recording->payload = malloc(chunk->size + MAX_ENCODED_RECORD);
	if (!recording->payload)
		return out_of_memory();
	size = fread(recording->payload, 1, chunk->size, recording->file);
	memset(recording->payload + size, 0, MAX_ENCODED_RECORD);
	if (size < chunk->size) {
		/* There is no checking this one, so zeros at its end are not believed. */
		while (size && !recording->payload[size - 1])
			size--;
		recording->partial = true;
		chunk->size = size;
		return chunk->type == CHUNK_RECORDS ? 0 : end_of_file(recording);
	}
	if (recording->offset <= recording->checked)
		return 0;
	if (chunk->payload_crc != crc32(0, recording->payload, size))
		return failed_check(recording);
	recording->checked = recording->offset;
	return 0;
}

static void start_over(struct recording *recording, const char *activity)
{
	fseeko(recording->file, sizeof(struct file_header), SEEK_SET);
	recording->partial = false;
	recording->activity = activity;
}

static struct codec payload_codec(const struct recording *recording)
{
	return (struct codec){
		.reading = true,
		.bytes = recording->payload,
		.size = recording->chunk.size,
	};
}

static int check_header(struct recording *recording)
{
	const char *path = recording->path;
	struct file_header header = {};
	struct stat file;
	size_t size;

	if (fstat(fileno(recording->file), &file) || !S_ISREG(file.st_mode))
		return bad_input("'%s' is not a regular file; give a file from 'rawpmc record'",
				 path);
	recording->file_size = file.st_size;
	size = fread(&header, 1, sizeof(header), recording->file);
	if (!size)
		return bad_input("'%s' is empty", path);
	if (memcmp(header.magic, RAWPMC_RECORDING_MAGIC, sizeof(header.magic)) != 0)
		return bad_input("'%s' is not a recording; make one with 'rawpmc record'", path);
	if (size == sizeof(header) && header.crc != header_crc(&header))
		return refuse_damage(recording);
	if (header.version > FILE_VERSION)
		return bad_input(
			"'%s' has format version %u, and this rawpmc reads up to %u; use a newer one",
			path, header.version, FILE_VERSION);
	return 0;
}

static int add_extent(struct recording *recording)
{
	if (make_room(&recording->extents, recording->nr_extents, sizeof(*recording->extents)))
		return -ENOMEM;
	recording->extents[recording->nr_extents++] = ALL_RECORDS;
	recording->last_run_offset = recording->offset;
	return 0;
}

/* From the last checkpoint before the span to the first after it. */
static void narrow_extent(struct recording *recording, struct codec *codec)
{
	struct extent *extent = &recording->extents[recording->nr_extents - 1];
	struct span reached = {};

	code_span(codec, &reached);
	if (extent->end != UINT64_MAX)
		return;
	if (reached.to_ns < recording->span.from_ns)
		extent->start = recording->offset;
	else if (reached.from_ns > recording->span.to_ns)
		extent->end = recording->offset;
}

void recording_keep_ends(struct recording *recording)
{
	for (size_t i = 0; i < recording->nr_extents; i++)
		recording->extents[i].end = UINT64_MAX;
	recording->checked = 0;
}

/* Check the chunks, and take in those that describe the recording. */
static int survey(struct recording *recording)
{
	bool whole = !recording->span.from_ns && recording->span.to_ns == UINT64_MAX;
	struct outcome last = {};
	bool ended = false;
	int err;

	start_over(recording, "Checking");
	while (!(err = next_chunk(recording, whole ? ALL_RECORDS : NO_RECORDS))) {
		bool is_first = recording->offset == sizeof(struct file_header);
		struct codec codec = payload_codec(recording);
		uint32_t type = recording->chunk.type;

		if (ended || is_first != (type == CHUNK_EXPERIMENT))
			return refuse_damage(recording);
		if (is_first)
			code_experiment(&codec, &recording->origin, &recording->experiment);
		else if (type == CHUNK_RUN && !recording->first_run.cpus)
			code_run(&codec, &recording->first_run);
		else if (type == CHUNK_OUTCOME)
			code_outcome(&codec, &last);
		else if (type == CHUNK_CHECKPOINT && recording->nr_extents)
			narrow_extent(recording, &codec);
		err = check_codec(recording, &codec);
		if (!err && type == CHUNK_RUN)
			err = add_extent(recording);
		if (err)
			return err;
		if (last.exit_status > 0)
			recording->exit_status = last.exit_status;
		recording->has_suspects |= last.suspect_since_ns != 0;
		ended = type == CHUNK_END;
	}
	if (err != AT_END)
		return err;
	if (!whole)
		recording->checked = 0;
	if (!recording->first_run.nr_cpus)
		return bad_input("'%s' is cut short before its first record", recording->path);
	recording->ending = (exit_flags(last.exit_status) & RAWPMC_RUN_KILLED) |
			    (ended ? 0 : RAWPMC_RUN_TRUNCATED);
	return 0;
}

/* What makes a record suspect comes after it, perhaps outside the span. */
static int find_suspects(struct recording *recording)
{
	struct suspects suspects;
	int err;

	if (!recording->has_suspects)
		return 0;
	recording_keep_ends(recording);
	suspects_init(&suspects);
	err = recording_replay(recording, &suspects.consumer);
	recording->suspects = suspects;
	return err;
}

int recording_open(struct recording *recording, const char *path, struct span span)
{
	int err;

	recording->file = fopen(path, "re");
	err = -errno;
	if (!recording->file)
		return failure(err, "cannot open '%s': %s", path, strerror(-err));
	recording->path = strdup(path);
	if (!recording->path)
		return out_of_memory();
	recording->span = span;
	err = check_header(recording) ?: survey(recording);
	hide_progress(recording);
	return err ?: find_suspects(recording);
}

static void free_replay(struct replay *replay)
{
	record_coder_free(&replay->coder);
	run_free(&replay->run);
	free(replay->parts.bytes);
}

void recording_close(struct recording *recording)
{
	if (recording->file)
		fclose(recording->file);
	free_replay(&recording->replay);
	free_command(recording->experiment.command);
	run_free(&recording->first_run);
	free(recording->extents);
	suspects_free(&recording->suspects);
	free(recording->payload);
	free(recording->path);
}

static int play_record(struct recording *recording)
{
	struct replay *replay = &recording->replay;
	unsigned int index;
	struct rawpmc_record *record = decode_record(&replay->coder, &replay->next, &index);

	if (record && replay->parts.position < replay->parts.size)
		decode_parts(&replay->parts, replay->number, record);
	if (!record || replay->next > replay->end || replay->parts.failed)
		return recording->partial ? AT_END : refuse_damage(recording);
	replay->number++;
	if (replay->next == replay->end)
		replay->parts.size = 0;
	/* The next record is decoded as a difference from this one. */
	if (replay->suspect)
		flag_if_suspect(replay->suspect, index, record);
	return replay->consumer->record(replay->consumer, index, record);
}

/* Its records replace all those before it, as the CPUs' baselines. */
static int play_checkpoint(struct recording *recording, struct codec *codec)
{
	struct consumer *consumer = recording->replay.consumer;
	struct record_coder *coder = &recording->replay.coder;
	int err;

	code_span(codec, &(struct span){});
	decode_checkpoint(codec, coder);
	err = check_codec(recording, codec);
	for (unsigned int i = 0; i < coder->nr_cpus && !err; i++)
		err = consumer->record(consumer, i, &coder->latest[i].record);
	return err;
}

static int play_run(struct recording *recording, struct codec *codec)
{
	const struct suspects *suspects = &recording->suspects;
	struct replay *replay = &recording->replay;
	size_t number = replay->nr_runs++;
	struct run run = {};
	int err;

	code_run(codec, &run);
	err = check_codec(recording, codec) ?: record_coder_start(&replay->coder, &run);
	run_free(err ? &run : &replay->run);
	if (err)
		return err;
	replay->run = run;
	recording->experiment.ending =
		recording->offset == recording->last_run_offset ? recording->ending : 0;
	replay->suspect = number < suspects->nr_runs && suspects->runs[number].since_ns ?
				  &suspects->runs[number] :
				  NULL;
	/* A file that is still being written may have more runs by now. */
	replay->extent = number < recording->nr_extents ? recording->extents[number] : ALL_RECORDS;
	return replay->consumer->begin_run(replay->consumer, &replay->run);
}

static int end_run(struct replay *replay, const struct outcome *outcome)
{
	record_coder_free(&replay->coder);
	return replay->consumer->end_run(replay->consumer, outcome);
}

static int play_code(struct recording *recording, struct codec *codec, enum rawpmc_code_kind kind)
{
	struct rawpmc_code code = { .size = sizeof(code), .kind = kind };
	struct consumer *consumer = recording->replay.consumer;
	char room[3][MAX_TEXT];
	int err;

	if (kind == RAWPMC_CODE_VDSO) {
		code.bytes = codec->bytes;
		code.end = codec->size;
	} else {
		code_code(codec, &code, room);
	}
	if (kind == RAWPMC_CODE_FILE && consumer->code)
		code_piece(codec, &code);
	err = check_codec(recording, codec);
	if (!err && consumer->code)
		err = consumer->code(consumer, &code);
	if (kind == RAWPMC_CODE_FILE)
		free((void *)code.bytes);
	return err;
}

static COLD int play_chunk(struct recording *recording)
{
	struct codec codec = payload_codec(recording);
	struct replay *replay = &recording->replay;
	bool in_run = replay->coder.nr_cpus;
	struct outcome outcome = {};

	switch (recording->chunk.type) {
	case CHUNK_RUN:
		return in_run ? refuse_damage(recording) : play_run(recording, &codec);
	case CHUNK_RECORDS:
		replay->next = codec.bytes;
		replay->end = codec.bytes + codec.size;
		replay->number = 0;
		return 0;
	case CHUNK_CHECKPOINT:
		return in_run && recording->offset == replay->extent.start ?
			       play_checkpoint(recording, &codec) :
			       0;
	case CHUNK_PARTS:
		free(replay->parts.bytes);
		replay->parts = codec;
		recording->payload = NULL;
		return 0;
	case CHUNK_OUTCOME:
		code_outcome(&codec, &outcome);
		return codec.failed || !in_run ? refuse_damage(recording) :
						 end_run(replay, &outcome);
	default:
		for (size_t kind = 0; kind < ARRAY_SIZE(code_chunks); kind++)
			if (recording->chunk.type == code_chunks[kind])
				return play_code(recording, &codec, kind);
		return 0;
	}
}

void recording_rewind(struct recording *recording, struct consumer *consumer)
{
	free_replay(&recording->replay);
	recording->replay = (struct replay){ .consumer = consumer, .extent = ALL_RECORDS };
	start_over(recording, "Reading");
}

int recording_step(struct recording *recording)
{
	struct replay *replay = &recording->replay;
	int err = replay->next != replay->end		? play_record(recording) :
		  next_chunk(recording, replay->extent) ?:
							  play_chunk(recording);

	if (!err)
		return 0;
	replay->ended = true;
	hide_progress(recording);
	if (err != AT_END)
		return err;
	if (!replay->coder.nr_cpus)
		return 0;
	return end_run(replay, &(struct outcome){ .exit_status = RAWPMC_EXIT_INTERRUPTED });
}

int recording_replay(struct recording *recording, struct consumer *consumer)
{
	int err = 0;

	recording_rewind(recording, consumer);
	while (!recording->replay.ended)
		err = recording_step(recording);
	return err;
}
