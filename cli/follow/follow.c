// SPDX-License-Identifier: GPL-2.0
/* rawpmc follow */
#include "commands.h"
#include "measure/measure.h"

static int run_follow(struct options *options)
{
	struct rawpmc_session *session;
	int status, err;

	if (options->request.max_rows && options->request.params.duration_ns)
		return bad_usage("-d and -n are alternatives; choose one");
	if (*options->words)
		return bad_usage("follow runs no command; leave out '%s'", *options->words);
	if (check_view(options) || check_tables(options))
		return STATUS_USAGE;
	err = session_join(&session, &options->request);
	if (!err && !session->run.params.interval_ns && !session->run.params.period)
		note("that measurement has no interval, so its counts come only when it ends");
	status = explain_error(err) ?: measure_joined(session, options, &rows_client);
	rawpmc_session_close(session);
	return status;
}

const struct command follow_command = {
	.name = "follow",
	.summary = "print the rows of a running measurement",
	.arguments = "[OPTIONS]",
	.purpose =
		"Print the rows of a running measurement, from now on. Without -c, of the only one.",
	.examples = "  rawpmc follow -c 2\n"
		    "  rawpmc follow -c 2 -n 100 --csv -o rows.csv\n",
	.run = run_follow,
};
