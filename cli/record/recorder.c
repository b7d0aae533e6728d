// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/stat.h>

#include "output/summary.h"
#include "process/file.h"
#include "record/recorder.h"

struct recorder_sink {
	struct sink sink;
	struct output output;
	const char *path;
	struct tracker *const *tracker;
	const char *harness;
	struct mapping_sink mappings;
	bool in_run;
};

/* Other users may not see where a program's code lies, let alone what is on its stack. */
static int commit(struct recorder_sink *recorder)
{
	int fd = fileno(recorder->output.file);
	struct stat file;

	if (output_commit(&recorder->output, true))
		return recorder->output.status;
	if (!(recorder->sink.info->params->flags & RAWPMC_CONFIG_IP))
		output_share(&recorder->output);
	else if (!fstat(fd, &file) && S_ISREG(file.st_mode))
		fchmod(fd, file.st_mode & 0700);
	return STATUS_OK;
}

static int write_bytes(void *context, const void *bytes, size_t size)
{
	struct recorder_sink *recorder = context;
	struct output *output = &recorder->output;

	if (output->committed)
		return output_write(output, bytes, size);
	return commit(recorder) ?: output_write(output, bytes, size) ?: output_flush(output);
}

/* A failure shows again with the next record. */
static void add_mapping(void *context, enum mapping_kind kind, struct mapping *mapping)
{
	const struct rawpmc_code code = code_of_mapping(kind, mapping);

	rawpmc_session_add_code(((struct sink *)context)->session, &code);
}

/* For the gate, as a whole run of such a harness does more work the faster it is. */
static int note_harness(const struct recorder_sink *recorder)
{
	struct rawpmc_code code = { .size = sizeof(code), .kind = RAWPMC_CODE_HARNESS };

	if (!recorder->harness || recorder->sink.info->summary->nr_runs > 1)
		return STATUS_OK;
	code.name = recorder->harness;
	return hook_status(rawpmc_session_add_code(recorder->sink.session, &code));
}

static int begin_run(void *context)
{
	struct rawpmc_code vdso = { .size = sizeof(vdso), .kind = RAWPMC_CODE_VDSO };
	struct recorder_sink *recorder = context;
	const struct rawpmc_info *info = recorder->sink.info;
	size_t size;

	recorder->in_run = true;
	if (note_harness(recorder))
		return STATUS_FAILURE;
	vdso.bytes = own_vdso(&size);
	if (!vdso.bytes || info->summary->nr_runs > 1 || !(info->params->flags & RAWPMC_CONFIG_IP))
		return STATUS_OK;
	vdso.end = size;
	return hook_status(rawpmc_session_add_code(recorder->sink.session, &vdso));
}

static int name_sample(void *context, unsigned int scope, const struct rawpmc_record *record)
{
	struct recorder_sink *recorder = context;
	const struct rawpmc_site *site =
		rawpmc_record_site(record, recorder->sink.info->params->nr_events);

	if (site && *recorder->tracker)
		tracker_sample(*recorder->tracker, record, site, &recorder->mappings);
	return STATUS_OK;
}

static int recorder_sink_idle(struct sink *sink)
{
	struct recorder_sink *recorder = outer(sink, struct recorder_sink);

	if (*recorder->tracker && recorder->in_run)
		tracker_idle(*recorder->tracker, &recorder->mappings);
	return output_flush(&recorder->output);
}

static int end_run(void *context)
{
	struct recorder_sink *recorder = context;

	recorder->in_run = false;
	if (*recorder->tracker)
		tracker_flush(*recorder->tracker, &recorder->mappings);
	return STATUS_OK;
}

static int recorder_sink_finish(struct sink *sink)
{
	struct recorder_sink *recorder = outer(sink, struct recorder_sink);
	bool has_rows = recorder->output.committed && sink->info->summary->rows;
	int status = output_close(&recorder->output);

	if (!status && has_rows) {
		print_summary(sink->session);
		note("recorded to '%s'", recorder->path);
		status = flags_verdict(sink->info->summary->flags);
	}
	free(recorder);
	return status;
}

int recorder_sink_open(struct sink **sink, struct rawpmc_session *session, const char *path,
		       struct tracker *const *tracker, const char *harness)
{
	static const struct rawpmc_hooks hooks = { .size = sizeof(hooks),
						   .begin_run = begin_run,
						   .record = name_sample,
						   .end_run = end_run,
						   .write = write_bytes };
	struct recorder_sink *recorder = g_malloc0(sizeof(*recorder));
	/* Someone who opened it before a chmod() could go on reading it. */
	int status = output_open_private(&recorder->output, path);

	if (status) {
		free(recorder);
		return status;
	}
	sink_attach(&recorder->sink, session, &hooks);
	recorder->sink.idle = recorder_sink_idle;
	recorder->sink.finish = recorder_sink_finish;
	recorder->path = path;
	recorder->tracker = tracker;
	recorder->harness = harness;
	recorder->mappings = (struct mapping_sink){ add_mapping, recorder };
	*sink = &recorder->sink;
	return STATUS_OK;
}
