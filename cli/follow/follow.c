// SPDX-License-Identifier: GPL-2.0
/* rawpmc follow */
#include "commands.h"
#include "measure/measure.h"

static int open_follower(struct sink **sink, const struct measurement *measurement)
{
	const struct rawpmc_params *params = measurement->info->params;

	if (!params->interval_ns && !params->period)
		note("that measurement has no interval, so its counts come only when it ends");
	return rows_client.open_sink(sink, measurement);
}

static int run_follow(struct options *options)
{
	static const struct client client = { .open_sink = open_follower };

	if (*options->words)
		return bad_usage("follow runs no command; leave out '%s'", *options->words);
	if (check_view(options) || check_tables(options))
		return STATUS_USAGE;
	options->request.flags |= RAWPMC_REQUEST_JOIN | RAWPMC_REQUEST_TASK_TOTALS;
	return measure(options, &client);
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
