// SPDX-License-Identifier: GPL-2.0
/* rawpmc mark */
#include <string.h>

#include "commands.h"

static int explain_mark_error(int err)
{
	if (err == -ENOTUNIQ)
		return bad_usage("several measurements follow this process; choose with -c");
	if (err == -ENOBUFS)
		return fail("the mark was dropped: scripts can make 1,000 a second");
	if (err == -ENOENT)
		return fail("the measurement has just ended");
	return err ? fail("cannot mark: %s", strerror(-err)) : STATUS_OK;
}

static int run_mark(struct options *options)
{
	const char *name = options->words[0];
	struct rawpmc_session *session;
	int status, err;

	if (!name || options->words[1])
		return bad_usage("mark takes one name; put it in quotes if it has spaces");
	if (!*name || strlen(name) >= RAWPMC_LONG_NAME_SIZE)
		return bad_usage("a mark's name has 1 to %d bytes", RAWPMC_LONG_NAME_SIZE - 1);
	err = options->request.cpus || options->request.owner ? -ENOENT : rawpmc_mark_all(name);
	if (err != -ENOENT)
		return explain_mark_error(err);

	options->request.flags |= RAWPMC_REQUEST_JOIN;
	status = explain_error(rawpmc_session_new(&session, &options->request));
	if (!status)
		status = explain_mark_error(rawpmc_session_mark(session, name));
	rawpmc_session_close(session);
	return status;
}

const struct command mark_command = {
	.name = "mark",
	.summary = "put a named mark into a running measurement",
	.arguments = "[OPTIONS] NAME",
	.purpose =
		"Take a named snapshot on every CPU of a running measurement: the one that has CPUS,\n"
		"else the one that measures this script, else the only one.",
	.examples = "  rawpmc mark warmed-up\n"
		    "  rawpmc mark -c 2 'phase 2'\n",
	.run = run_mark,
};
