// SPDX-License-Identifier: GPL-2.0
/* rawpmc record */
#include <string.h>

#include "commands.h"
#include "measure/measure.h"
#include "record/recorder.h"

#define DEFAULT_STACK_INTERVAL_NS NS_PER_MS

static int open_recorder(struct sink **sink, const struct measurement *measurement)
{
	if (measurement->options->request.flags & RAWPMC_REQUEST_ADDRESSES)
		kallsyms_load(KALLSYMS);
	return recorder_sink_open(sink, measurement->session, measurement->options->output,
				  &measurement->tracker);
}

static int run_record(struct options *options)
{
	static const struct client client = { .open_sink = open_recorder };
	struct rawpmc_request *request = &options->request;
	int status;

	if (request->stack_depth && !request->interval_ns && !options->every)
		request->interval_ns = DEFAULT_STACK_INTERVAL_NS;
	request->flags |= RAWPMC_REQUEST_TASK_TOTALS;
	status = settle_measurement(options);
	if (status)
		return status;
	if (!options->output || !strcmp(options->output, "-"))
		return bad_usage("record needs a file; add -o FILE");
	/* Following CMD's threads costs a little at each switch, but lets them make marks. */
	if (*options->words && !options->pid && !options->request.cgroups)
		request->flags |= RAWPMC_REQUEST_MARKS;
	return measure(options, &client);
}

const struct command record_command = {
	.name = "record",
	.summary = "count events into a recording",
	.arguments = "[OPTIONS] -o FILE [[--] CMD...]",
	.purpose = "Count events into a recording, for 'rawpmc report' and 'rawpmc plot'.",
	.examples = "  rawpmc record -c 2 -M cache -i 100us -o run.rpmc -- ./program\n"
		    "  rawpmc record -p 1234 -e cycles --ip -i 1ms -o run.rpmc\n"
		    "  rawpmc record -g -M ipc -o run.rpmc -- ./program\n"
		    "  rawpmc record -c 2 -e cache-misses -i 100us --last 2s \\\n"
		    "          --stop-when 'cache-misses>5000' -o spike.rpmc\n",
	.launches = true,
	.run = run_record,
};
