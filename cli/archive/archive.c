// SPDX-License-Identifier: GPL-2.0
/* rawpmc archive: a copy of a recording that has the sampled programs in it. */
#include "commands.h"
#include "output/text.h"
#include "process/file.h"
#include "symbols/binary.h"

#define SUFFIX ".rpmc"

struct contents {
	GPtrArray *codes;
	GPtrArray *files; /* that those point into */
	unsigned int nr_binaries, nr_missing;
};

static void add_code(struct contents *contents, struct rawpmc_code code)
{
	code.size = sizeof(code);
	g_ptr_array_add(contents->codes, g_memdup2(&code, sizeof(code)));
}

static void add_binary(struct contents *contents, const struct binary *binary)
{
	/* The recording has the vDSO already, and memory has no file. */
	if (*binary->path != '/')
		return;
	if (binary->excuse) {
		contents->nr_missing += binary_is_lost(binary);
		return;
	}
	contents->nr_binaries++;
	for (int role = 0; role < NR_FILE_ROLES; role++) {
		GMappedFile *file = binary_map(binary, role);

		if (!file)
			continue;
		g_ptr_array_add(contents->files, file);
		add_code(contents,
			 (struct rawpmc_code){ .kind = RAWPMC_CODE_FILE,
					       .start = role,
					       .end = g_mapped_file_get_length(file),
					       .name = binary->path,
					       .build_id = binary->build_id,
					       .stamp = binary->stamp,
					       .bytes = g_mapped_file_get_contents(file) });
	}
}

/* Their names may have come from a map that was written only after the recording. */
static void add_generated(struct contents *contents, const GPtrArray *locations)
{
	for (size_t i = 0; i < locations->len; i++) {
		const struct location *location = locations->pdata[i];
		const struct function *function = location->frames->function;

		if (!strcmp(function->file, JIT_FILE))
			add_code(contents, (struct rawpmc_code){ .kind = RAWPMC_CODE_JIT,
								 .pid = location->pid,
								 .start = location->address,
								 .end = location->address + 1,
								 .name = function->name });
	}
}

static int write_bytes(void *output, const void *bytes, size_t size)
{
	return output_write(output, bytes, size);
}

static int write_archive(const struct profile *profile, struct output *output)
{
	g_autoptr(GPtrArray) binaries = symbols_binaries(profile->symbols);
	g_autoptr(GPtrArray) codes = g_ptr_array_new_with_free_func(free);
	g_autoptr(GPtrArray) files =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_mapped_file_unref);
	struct contents contents = { .codes = codes, .files = files };
	int status;

	for (size_t i = 0; i < binaries->len; i++)
		add_binary(&contents, binaries->pdata[i]);
	add_generated(&contents, symbols_locations(profile->symbols));
	status =
		output_commit(output, true) ?:
			hook_status(rawpmc_session_copy(profile->session, (void *)codes->pdata, codes->len, write_bytes, output)) ?:
			output_flush(output);
	if (status)
		return status;
	note("'%s' has the recording and the code of %u sampled file%s", output->path ?: "-",
	     contents.nr_binaries, plural(contents.nr_binaries));
	if (!contents.nr_missing)
		return STATUS_OK;
	print_error("it lacks %u file%s that could not be found", contents.nr_missing,
		    plural(contents.nr_missing));
	return STATUS_INCOMPLETE;
}

static int pack_recording(struct rawpmc_session *session, const struct options *options)
{
	struct profile_request wanted = { .with_lines = true, .debuginfod = options->debuginfod };
	struct profile *profile;
	struct output output;
	int status = profile_load(&profile, session, &wanted);

	if (!has_failed(status))
		status = output_open_private(&output, options->output);
	if (!has_failed(status)) {
		status = write_archive(profile, &output);
		status = worse(status, output_close(&output));
	}
	profile_free(profile);
	return status;
}

static int run_archive(struct options *options)
{
	struct rawpmc_session *session = NULL;
	g_autofree char *name = NULL;
	int status = need_one_recording(options);
	const char *path = *options->words;

	if (status)
		return status;
	name = g_strdup_printf(
		"%.*s.archive" SUFFIX,
		(int)(strlen(path) - g_str_has_suffix(path, SUFFIX) * strlen(SUFFIX)), path);
	options->output = options->output ?: name;
	status = open_recording(&session, path, options, 0) ?: pack_recording(session, options);
	rawpmc_session_close(session);
	return status;
}

const struct command archive_command = {
	.name = "archive",
	.summary = "pack a recording with its programs, for another machine",
	.arguments = "[FILE] [OPTIONS]",
	.purpose =
		"Copy a recording to NAME.archive.rpmc, with the programs and libraries that it sampled\n"
		"and their debug files inside. Every command reads that as it reads the recording.",
	.examples = "  rawpmc archive run.rpmc\n"
		    "  rawpmc archive run.rpmc --debuginfod -o for-review.rpmc\n",
	.run = run_archive,
};
