// SPDX-License-Identifier: GPL-2.0
/* rawpmc record */
#include <string.h>

#include "commands.h"
#include "measure/measure.h"
#include "record/recorder.h"
#include "symbols/cache.h"

static int open_recorder(struct sink **sink, const struct measurement *measurement)
{
	if (measurement->options->request.flags & RAWPMC_REQUEST_ADDRESSES)
		kallsyms_load(KALLSYMS);
	return recorder_sink_open(sink, measurement->session, measurement->options->output,
				  &measurement->tracker, measurement->options->harness);
}

/* Counts of whole CPUs into a named file are a timeline, whose rows are to stay cheap. */
static bool samples_by_default(const struct options *options)
{
	const struct rawpmc_request *request = &options->request;

	if (request->events || names_metrics(options) || request->detail)
		return false;
	return !options->output || options->pid || options->task ||
	       (*options->words && !request->cpus && !request->cgroups);
}

static int run_record(struct options *options)
{
	static const struct client client = { .open_sink = open_recorder };
	struct rawpmc_request *request = &options->request;
	uint64_t limit;
	int status;

	if (samples_by_default(options))
		request->flags |= RAWPMC_REQUEST_ADDRESSES;
	request->flags |= RAWPMC_REQUEST_TASK_TOTALS;
	status = settle_measurement(options) ?: cache_limit(&limit);
	if (status)
		return status;
	options->output = options->output ?: DEFAULT_RECORDING;
	if (!strcmp(options->output, "-"))
		return bad_usage("record needs a file; give its name with -o FILE");
	/* Following CMD's threads costs a little at each switch, but lets them make marks. */
	if (*options->words && !options->pid && !options->request.cgroups)
		request->flags |= RAWPMC_REQUEST_MARKS;
	return measure(options, &client);
}

const struct command record_command = {
	.name = "record",
	.summary = "sample a program, or count events, into a recording",
	.arguments = "[OPTIONS] [-o FILE] [[--] CMD...]",
	.purpose =
		"Make a recording, by default " DEFAULT_RECORDING
		", for 'rawpmc report' and 'rawpmc plot'.\n"
		"With no events named, it samples CMD. Named events are only counted, unless you ask.",
	.examples = "  rawpmc record ./program\n"
		    "  rawpmc record -e cache-misses -g -F 4000 ./program\n"
		    "  rawpmc record --data ./program\n"
		    "  rawpmc record -c 2 -M cache -i 100us -o run.rpmc -- ./program\n"
		    "  rawpmc record -p 1234 -e cycles --ip -i 1ms -o run.rpmc\n"
		    "  rawpmc record -c 2 -e cache-misses -i 100us --last 2s \\\n"
		    "          --stop-when 'cache-misses>5000' -o spike.rpmc\n",
	.launches = true,
	.run = run_record,
};
