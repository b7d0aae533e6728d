// SPDX-License-Identifier: GPL-2.0
/* The sink that writes a recording. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "recording/format.h"
#include "recording/recorder.h"
#include "symbols/tracker.h"

#define BATCH_SIZE 60000
/* Bytes of records between checkpoints, for each CPU: about a hundred times their size. */
#define CHECKPOINT_SPACING 4096
/* The most that a kill -9 takes with it. */
#define FLUSH_NS (100 * NS_PER_MS)

struct recorder {
	struct sink sink;
	const struct experiment *experiment;
	bool opened; /* the experiment has been written */
	bool has_secrets;
	const struct run *run;
	struct output output;
	/* A flight recorder's earlier dump stays in place until there is a record to replace it. */
	FILE *prelude;
	char *prelude_bytes;
	size_t prelude_size;
	struct codec codec;
	struct record_coder coder;
	struct tracker *tracker; /* during a run that has one */
	struct mapping_sink mappings;
	uint64_t flushed_ns;
	struct codec parts; /* of the records in the batch */
	size_t nr_batched;
	size_t batched;
	size_t since_checkpoint;
	uint8_t batch[BATCH_SIZE + MAX_ENCODED_RECORD];
};

static int write_bytes(struct recorder *recorder, const void *bytes, size_t size)
{
	if (!recorder->prelude)
		return output_write(&recorder->output, bytes, size);
	return fwrite(bytes, 1, size, recorder->prelude) < size ? fail("out of memory") : STATUS_OK;
}

static int end_prelude(struct recorder *recorder)
{
	int fd = fileno(recorder->output.file);
	struct stat file;

	if (!recorder->prelude)
		return STATUS_OK;
	fclose(recorder->prelude);
	recorder->prelude = NULL;
	if (output_commit(&recorder->output, true))
		return recorder->output.status;
	if (!recorder->has_secrets)
		output_share(&recorder->output);
	else if (!fstat(fd, &file) && S_ISREG(file.st_mode))
		fchmod(fd, file.st_mode & 0700);
	return write_bytes(recorder, recorder->prelude_bytes, recorder->prelude_size) ?:
		       output_flush(&recorder->output);
}

static int write_chunk(struct recorder *recorder, enum chunk_type type, const void *payload,
		       size_t size)
{
	struct chunk_header header = { type, size, crc32(0, payload, size), 0 };

	header.crc = header_crc(&header);
	return write_bytes(recorder, &header, sizeof(header)) ?:
								write_bytes(recorder, payload, size);
}

static int write_batch(struct recorder *recorder)
{
	size_t size = recorder->batched;

	if (recorder->parts.position)
		write_chunk(recorder, CHUNK_PARTS, recorder->parts.bytes, recorder->parts.position);
	recorder->since_checkpoint += size + recorder->parts.position;
	recorder->batched = recorder->nr_batched = recorder->parts.position = 0;
	return size ? write_chunk(recorder, CHUNK_RECORDS, recorder->batch, size) : STATUS_OK;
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
	int status = write_batch(recorder);

	if (status || recorder->since_checkpoint < spacing ||
	    !encode_checkpoint(&recorder->codec, &recorder->coder, recorder->run))
		return status;
	recorder->since_checkpoint = 0;
	return write_coded(recorder, CHUNK_CHECKPOINT);
}

static void write_mapping(void *context, enum mapping_kind kind, struct mapping *mapping)
{
	struct recorder *recorder = context;

	code_mapping(&recorder->codec, mapping);
	write_coded(recorder, mapping_chunks[kind]);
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

static int write_opening(struct recorder *recorder, const struct rawpmc_params *params)
{
	struct file_header header = { .version = FILE_VERSION };
	struct experiment experiment = *recorder->experiment;
	struct origin origin = {};
	const void *vdso;
	size_t size;

	recorder->prelude = open_memstream(&recorder->prelude_bytes, &recorder->prelude_size);
	if (!recorder->prelude)
		return fail("out of memory");
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	header.crc = header_crc(&header);
	write_bytes(recorder, &header, sizeof(header));
	recorder->opened = true;
	find_origin(&origin);
	code_experiment(&recorder->codec, &origin, &experiment);
	write_coded(recorder, CHUNK_EXPERIMENT);
	vdso = own_vdso(&size);
	if (vdso && params->flags & RAWPMC_CONFIG_IP)
		write_chunk(recorder, CHUNK_VDSO, vdso, size);
	return STATUS_OK;
}

static int recorder_begin(struct sink *sink, const struct experiment *experiment)
{
	outer(sink, struct recorder)->experiment = experiment;
	return STATUS_OK;
}

static int recorder_begin_run(struct sink *sink, const struct run *run)
{
	struct recorder *recorder = outer(sink, struct recorder);
	int status = recorder->opened ? STATUS_OK : write_opening(recorder, &run->params);
	struct run copy = *run;

	/* Other users may not see where a program's code lies, let alone what is on its stack. */
	recorder->has_secrets = run->params.flags & RAWPMC_CONFIG_IP;
	recorder->run = run;
	recorder->since_checkpoint = 0;
	record_coder_start(&recorder->coder, run);
	if (status)
		return status;
	code_run(&recorder->codec, &copy);
	write_coded(recorder, CHUNK_RUN);
	recorder->tracker = recorder->experiment->tracker;
	return output_flush(&recorder->output);
}

static int recorder_record(struct sink *sink, unsigned int index,
			   const struct rawpmc_record *record)
{
	struct recorder *recorder = outer(sink, struct recorder);
	const struct rawpmc_site *site = rawpmc_record_site(record, recorder->coder.nr_events);
	uint8_t *end;

	if (recorder->prelude && end_prelude(recorder))
		return recorder->output.status;
	if (site && recorder->tracker)
		tracker_sample(recorder->tracker, record, site, &recorder->mappings);
	end = encode_record(&recorder->coder, recorder->batch + recorder->batched, index, record);
	recorder->batched = end - recorder->batch;
	if (record->parts_size)
		encode_parts(&recorder->parts, recorder->nr_batched, record);
	recorder->nr_batched++;
	if (recorder->batched + recorder->parts.position < BATCH_SIZE)
		return STATUS_OK;
	return write_batch_and_checkpoint(recorder);
}

static int recorder_idle(struct sink *sink)
{
	struct recorder *recorder = outer(sink, struct recorder);
	uint64_t now = monotonic_ns();

	if (recorder->tracker)
		tracker_idle(recorder->tracker, &recorder->mappings);
	if (now - recorder->flushed_ns < FLUSH_NS)
		return STATUS_OK;
	recorder->flushed_ns = now;
	write_batch_and_checkpoint(recorder);
	return output_flush(&recorder->output);
}

static int recorder_end_run(struct sink *sink, const struct outcome *outcome)
{
	struct recorder *recorder = outer(sink, struct recorder);
	struct outcome copy = *outcome;

	if (recorder->tracker)
		tracker_flush(recorder->tracker, &recorder->mappings);
	recorder->tracker = NULL;
	code_outcome(&recorder->codec, &copy);
	write_coded(recorder, CHUNK_OUTCOME);
	record_coder_free(&recorder->coder);
	return end_prelude(recorder) ?: output_flush(&recorder->output);
}

static int recorder_finish(struct sink *sink)
{
	struct recorder *recorder = outer(sink, struct recorder);
	bool broken_off = recorder->coder.nr_cpus;
	int status;

	if (recorder->prelude) {
		fclose(recorder->prelude);
	} else if (recorder->output.committed) {
		write_batch(recorder);
		if (!broken_off)
			write_chunk(recorder, CHUNK_END, "", 0);
	}
	status = output_close(&recorder->output);
	record_coder_free(&recorder->coder);
	free(recorder->prelude_bytes);
	free(recorder->codec.bytes);
	free(recorder->parts.bytes);
	free(recorder);
	return status;
}

int recorder_open(struct sink **sink, const char *path)
{
	struct recorder *recorder;
	struct output output;
	/* Someone who opened it before a chmod() could go on reading it. */
	int status = output_open_private(&output, path);

	if (status)
		return status;
	recorder = xcalloc(1, sizeof(*recorder));
	recorder->sink = (struct sink){ recorder_begin, recorder_begin_run, recorder_record,
					recorder_idle,	recorder_end_run,   recorder_finish };
	recorder->output = output;
	recorder->mappings = (struct mapping_sink){ write_mapping, recorder };
	*sink = &recorder->sink;
	return STATUS_OK;
}
