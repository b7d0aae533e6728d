// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/collect.h"
#include "recording/recording.h"

#define PROGRESS_NS (250 * NS_PER_MS)
/* Not a status: there are no more chunks. */
#define AT_END (-2)
#define ALL_RECORDS ((struct extent){ 0, UINT64_MAX })
#define NO_RECORDS ((struct extent){})

struct replay {
	struct recording *recording;
	struct sink *sink;
	struct run run;
	struct record_coder coder;
	struct codec parts; /* of the next chunk of records */
	size_t nr_runs; /* so far */
	struct extent extent; /* of the latest */
	const struct suspect_run *suspect; /* the same, or NULL */
};

static void show_progress(struct recording *recording)
{
	uint64_t now = monotonic_ns();

	if (!recording->activity || now - recording->progress_ns < PROGRESS_NS)
		return;
	recording->progress_ns = now;
	recording->progress_shown = true;
	fprintf(stderr, "\r%s: %3.0f%%", recording->activity,
		100 * (double)recording->offset / (double)recording->file_size);
}

static void hide_progress(struct recording *recording)
{
	if (recording->progress_shown)
		fputs("\r\033[K", stderr);
	recording->progress_shown = false;
}

static int refuse_damage(struct recording *recording)
{
	hide_progress(recording);
	if (!recording->first_run.nr_cpus)
		return bad_usage("'%s' is damaged at byte %" PRIu64 ", before its first record",
				 recording->path, recording->offset);
	return bad_usage("'%s' is damaged at byte %" PRIu64 "; 'head -c %" PRIu64
			 "' saves the part before, which can be read",
			 recording->path, recording->offset, recording->offset);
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
		return fail("cannot read '%s': %s", recording->path, strerror(errno));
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
	return STATUS_OK;
}

static bool is_left_out(const struct recording *recording, struct extent extent)
{
	uint32_t type = recording->chunk.type;

	return (type == CHUNK_RECORDS || type == CHUNK_PARTS) &&
	       (recording->offset < extent.start || recording->offset >= extent.end) &&
	       recording->offset > sizeof(struct file_header);
}

/* It passes over records that are outside @extent. */
static int next_chunk(struct recording *recording, struct extent extent)
{
	struct chunk_header *chunk = &recording->chunk;
	size_t size;
	int status;

	while (!(status = read_header(recording)) && is_left_out(recording, extent))
		fseeko(recording->file, chunk->size, SEEK_CUR);
	if (status)
		return status;

	recording->payload = xreallocarray(recording->payload, chunk->size + MAX_ENCODED_RECORD, 1);
	size = fread(recording->payload, 1, chunk->size, recording->file);
	memset(recording->payload + size, 0, MAX_ENCODED_RECORD);
	if (size < chunk->size) {
		/* There is no checking this one, so zeros at its end are not believed. */
		while (size && !recording->payload[size - 1])
			size--;
		recording->partial = true;
		chunk->size = size;
		return chunk->type == CHUNK_RECORDS ? STATUS_OK : end_of_file(recording);
	}
	if (recording->offset <= recording->checked)
		return STATUS_OK;
	if (chunk->payload_crc != crc32(0, recording->payload, size))
		return failed_check(recording);
	recording->checked = recording->offset;
	return STATUS_OK;
}

static void start_over(struct recording *recording, const char *activity)
{
	fseeko(recording->file, sizeof(struct file_header), SEEK_SET);
	recording->partial = false;
	recording->activity = isatty(STDERR_FILENO) ? activity : NULL;
	recording->progress_ns = monotonic_ns();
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
		return bad_usage("'%s' is not a regular file; give a file from 'rawpmc record'",
				 path);
	recording->file_size = file.st_size;
	size = fread(&header, 1, sizeof(header), recording->file);
	if (!size)
		return bad_usage("'%s' is empty", path);
	if (memcmp(header.magic, FILE_MAGIC, MAGIC_SIZE) != 0)
		return bad_usage("'%s' is not a recording; make one with 'rawpmc record'", path);
	if (size == sizeof(header) && header.crc != header_crc(&header))
		return refuse_damage(recording);
	if (header.version > FILE_VERSION)
		return bad_usage(
			"'%s' has format version %u, and this rawpmc reads up to %u; use a newer one",
			path, header.version, FILE_VERSION);
	return STATUS_OK;
}

static void add_extent(struct recording *recording)
{
	recording->extents =
		grow(recording->extents, recording->nr_extents, sizeof(*recording->extents));
	recording->extents[recording->nr_extents++] = ALL_RECORDS;
	recording->last_run_offset = recording->offset;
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
	int status;

	start_over(recording, "Checking");
	while (!(status = next_chunk(recording, whole ? ALL_RECORDS : NO_RECORDS))) {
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
		if (type == CHUNK_RUN)
			add_extent(recording);
		if (codec.failed)
			return refuse_damage(recording);
		recording->has_suspects |= last.suspect_since_ns != 0;
		ended = type == CHUNK_END;
	}
	hide_progress(recording);
	if (status != AT_END)
		return status;
	if (!whole)
		recording->checked = 0;
	if (!recording->first_run.nr_cpus)
		return bad_usage("'%s' is cut short before its first record", recording->path);
	recording->ending =
		(exit_flags(last.exit_status) & RUN_KILLED) | (ended ? 0 : RUN_TRUNCATED);
	if (!ended)
		print_error(
			"warning: '%s' is cut short, or still being written; reading up to its last whole record",
			recording->path);
	return STATUS_OK;
}

/* What makes a record suspect comes after it, perhaps outside the span. */
static int find_suspects(struct recording *recording)
{
	struct suspects suspects;
	int status;

	if (!recording->has_suspects)
		return STATUS_OK;
	recording_keep_ends(recording);
	suspects_init(&suspects);
	status = recording_replay(recording, &suspects.sink, true);
	recording->suspects = suspects;
	return status;
}

int recording_open(struct recording **result, const char *path, struct span span)
{
	FILE *file = fopen(path, "re");
	struct recording *recording;
	int status;

	if (!file)
		return bad_usage("cannot open '%s': %s", path, strerror(errno));
	recording = xcalloc(1, sizeof(*recording));
	recording->path = path;
	recording->file = file;
	recording->span = span;
	status = check_header(recording) ?: survey(recording) ?: find_suspects(recording);
	if (status)
		recording_close(recording);
	else
		*result = recording;
	return status;
}

static void free_mappings(struct address_map *addresses)
{
	for (int kind = 0; kind < NR_MAPPING_KINDS; kind++) {
		struct mappings *mappings = &addresses->kinds[kind];

		for (size_t i = 0; i < mappings->count; i++) {
			free(mappings->all[i].name);
			free(mappings->all[i].build_id);
			free(mappings->all[i].stamp);
		}
		free(mappings->all);
		*mappings = (struct mappings){};
	}
}

int recording_derive_metrics(struct recording *recording, const struct plan_request *request)
{
	struct experiment *experiment = &recording->experiment;
	unsigned int nr_extra_columns = experiment->metrics.nr_extra_columns;
	char *notes = NULL;
	int err;

	if (!asks_for_metrics(request))
		return STATUS_OK;
	err = metrics_for_recording(&experiment->metrics, request, &experiment->columns,
				    &recording->first_run, &notes);
	experiment->metrics.nr_extra_columns = nr_extra_columns;
	experiment->has_old_ratios = false;
	print_notes(notes);
	free(notes);
	return explain_error(err ? failure(err, "'%s': %s", recording->path, rawpmc_last_error()) :
				   0);
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	fclose(recording->file);
	free_command(recording->experiment.command);
	run_free(&recording->first_run);
	free_mappings(&recording->addresses);
	free(recording->addresses.vdso);
	free(recording->extents);
	suspects_free(&recording->suspects);
	free(recording->payload);
	free(recording);
}

static int play_records(struct replay *replay)
{
	struct recording *recording = replay->recording;
	const uint8_t *next = recording->payload, *end = next + recording->chunk.size;
	struct sink *sink = replay->sink;
	int status = STATUS_OK;

	for (uint64_t number = 0; !status && next < end; number++) {
		unsigned int index;
		struct rawpmc_record *record = decode_record(&replay->coder, &next, &index);

		if (record && replay->parts.position < replay->parts.size)
			decode_parts(&replay->parts, number, record);
		if (!record || next > end || replay->parts.failed)
			return recording->partial ? AT_END : refuse_damage(recording);
		/* The next record is decoded as a difference from this one. */
		if (replay->suspect)
			flag_if_suspect(replay->suspect, index, record);
		status = sink->record(sink, index, record);
	}
	replay->parts.size = 0;
	return status;
}

/* Its records replace all those before it, as the CPUs' baselines. */
static int play_checkpoint(struct replay *replay, struct codec *codec)
{
	struct record_coder *coder = &replay->coder;
	int status = STATUS_OK;

	code_span(codec, &(struct span){});
	decode_checkpoint(codec, coder);
	if (codec->failed)
		return refuse_damage(replay->recording);
	for (unsigned int i = 0; i < coder->nr_cpus && !status; i++)
		status = replay->sink->record(replay->sink, i, &coder->latest[i].record);
	return status;
}

static int end_run(struct replay *replay, const struct outcome *outcome)
{
	int status = replay->sink->end_run(replay->sink, outcome);

	if (outcome->exit_status > 0)
		replay->recording->exit_status = outcome->exit_status;
	record_coder_free(&replay->coder);
	return status;
}

static void add_mapping(struct mappings *mappings, struct codec *codec)
{
	mappings->all = grow(mappings->all, mappings->count, sizeof(*mappings->all));
	mappings->all[mappings->count] = (struct mapping){};
	code_mapping(codec, &mappings->all[mappings->count++]);
}

static const struct suspect_run *find_suspect(const struct suspects *suspects, size_t run)
{
	return run < suspects->nr_runs && suspects->runs[run].since_ns ? &suspects->runs[run] :
									 NULL;
}

static int play_chunk(struct replay *replay)
{
	struct recording *recording = replay->recording;
	struct codec codec = payload_codec(recording);
	bool in_run = replay->coder.nr_cpus;
	struct outcome outcome = {};

	switch (recording->chunk.type) {
	case CHUNK_RUN:
		if (in_run)
			return refuse_damage(recording);
		recording->experiment.ending =
			recording->offset == recording->last_run_offset ? recording->ending : 0;
		run_free(&replay->run);
		code_run(&codec, &replay->run);
		if (codec.failed)
			break;
		record_coder_start(&replay->coder, &replay->run);
		replay->suspect = find_suspect(&recording->suspects, replay->nr_runs);
		/* A file that is still being written may have more runs by now. */
		replay->extent = replay->nr_runs < recording->nr_extents ?
					 recording->extents[replay->nr_runs++] :
					 ALL_RECORDS;
		return replay->sink->begin_run(replay->sink, &replay->run);
	case CHUNK_RECORDS:
		return play_records(replay);
	case CHUNK_CHECKPOINT:
		if (in_run && recording->offset == replay->extent.start)
			return play_checkpoint(replay, &codec);
		break;
	case CHUNK_PARTS:
		free(replay->parts.bytes);
		replay->parts = codec;
		recording->payload = NULL;
		break;
	case CHUNK_OUTCOME:
		code_outcome(&codec, &outcome);
		return codec.failed || !in_run ? refuse_damage(recording) :
						 end_run(replay, &outcome);
	case CHUNK_VDSO:
		recording->addresses.vdso_size = codec.size;
		recording->addresses.vdso =
			xreallocarray(recording->addresses.vdso, codec.size + 1, 1);
		memcpy(recording->addresses.vdso, codec.bytes, codec.size);
		break;
	default:
		for (int kind = 0; kind < NR_MAPPING_KINDS; kind++)
			if (recording->chunk.type == mapping_chunks[kind])
				add_mapping(&recording->addresses.kinds[kind], &codec);
	}
	return codec.failed ? refuse_damage(recording) : STATUS_OK;
}

int recording_replay(struct recording *recording, struct sink *sink, bool with_progress)
{
	struct replay replay = { .recording = recording, .sink = sink, .extent = ALL_RECORDS };
	int status = sink->begin(sink, &recording->experiment);
	int verdict;

	free_mappings(&recording->addresses);
	recording->addresses.realtime_ns = recording->origin.realtime_ns;
	start_over(recording, with_progress ? "Reading" : NULL);
	while (!status)
		status = next_chunk(recording, replay.extent) ?: play_chunk(&replay);
	hide_progress(recording);
	if (status == AT_END && replay.coder.nr_cpus)
		status = end_run(&replay, &(struct outcome){ .exit_status = EXIT_INTERRUPTED });
	verdict = sink->finish(sink);
	record_coder_free(&replay.coder);
	run_free(&replay.run);
	free(replay.parts.bytes);
	return status > 0 ? status : verdict;
}
