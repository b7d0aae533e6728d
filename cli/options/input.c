// SPDX-License-Identifier: GPL-2.0
/* Opening the recording that a command line names, with its cuts and metrics. */
#include <sys/stat.h>
#include <unistd.h>

#include "options/options.h"

static bool is_same_file(const char *first, const char *second)
{
	struct stat a, b;
	g_autofree char *one = g_canonicalize_filename(first, NULL);
	g_autofree char *other = g_canonicalize_filename(second, NULL);

	if (stat(first, &a) || stat(second, &b))
		return !strcmp(one, other);
	return S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int check_outputs(const struct options *options, const char *input)
{
	const char *const paths[] = { options->output, options->markdown, options->junit };
	static const char *const names[] = { "-o", "--markdown", "--junit" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (paths[i] && is_same_file(paths[i], input))
			return bad_usage(
				"%s '%s' is the recording itself, or the baseline; choose another name",
				names[i], paths[i]);
		for (size_t j = 0; paths[i] && j < i; j++)
			if (paths[j] && is_same_file(paths[i], paths[j]))
				return bad_usage("%s and %s both name '%s'; give each its own file",
						 names[j], names[i], paths[i]);
	}
	return STATUS_OK;
}

int need_one_recording(struct options *options)
{
	const char *name = options->command->name;
	char **words = options->words;

	if (*words && (*options->input || words[1]))
		return bad_usage("'%s' is one argument too many; see 'rawpmc %s --help'",
				 words[!*options->input], name);
	if (!*words && !*options->input && access(DEFAULT_RECORDING, F_OK))
		return bad_usage("name a recording, as there is no '" DEFAULT_RECORDING
				 "' here; see 'rawpmc %s --help'",
				 name);
	*options->input = *words ?: *options->input ?: (char *)DEFAULT_RECORDING;
	options->words = options->input;
	return STATUS_OK;
}

int open_recording(struct rawpmc_session **session, const char *path, const struct options *options,
		   uint64_t flags)
{
	struct rawpmc_request request = options->request;
	int err;

	request.recording = path;
	request.flags |= flags;
	request.progress = show_progress;
	err = rawpmc_session_new(session, &request);
	/* Root would not help, as it is the user who names the file. */
	if (err)
		return err == -EIO || err == -ENOMEM ? explain_error(err) :
						       bad_usage("%s", rawpmc_last_error());
	if (check_outputs(options, path))
		return STATUS_USAGE;
	err = rawpmc_session_plan(*session);
	if (rawpmc_session_info(*session)->cut_short)
		print_error(
			"warning: '%s' is cut short, or still being written; reading up to its last whole record",
			path);
	print_notes(rawpmc_session_notes(*session));
	return explain_error(err);
}
