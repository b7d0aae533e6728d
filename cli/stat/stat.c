// SPDX-License-Identifier: GPL-2.0
/* rawpmc stat */
#include "commands.h"
#include "measure/measure.h"

static int run_stat(struct options *options)
{
	struct rawpmc_request *request = &options->request;
	int status = settle_measurement(options);

	/* perf's layout has the time for which the counted tasks ran. */
	if (chosen_format(options)->separator &&
	    (request->cgroups || request->pid ||
	     request->flags & (RAWPMC_REQUEST_PROCESS | RAWPMC_REQUEST_PER_THREAD)))
		request->flags |= RAWPMC_REQUEST_RUNNING_TIME;
	request->flags |= RAWPMC_REQUEST_TASK_TOTALS;
	return status ?: measure(options, &rows_client);
}

const struct command stat_command = {
	.name = "stat",
	.summary = "count events; the default command",
	.arguments = "[OPTIONS] [[--] CMD...]",
	.purpose = "Count events on CPUs or in a process. The word 'stat' can be left out.",
	.examples = "  rawpmc -c 2 -e 0x0f2e -i 1ms\n"
		    "  rawpmc -M ipc -- make\n"
		    "  rawpmc -p 1234 -e instructions:u,page-faults -i 100ms --csv\n"
		    "  rawpmc -c 2 -e cache-misses --every 100000:instructions -- ./program\n"
		    "  rawpmc --passes -M cache -M branch -M tlb -- ./program\n",
	.launches = true,
	.run = run_stat,
};
