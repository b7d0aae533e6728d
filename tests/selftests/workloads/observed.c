// SPDX-License-Identifier: GPL-2.0
/* Says in the file "observed" how it was started, marks a region, and lasts for a while. */
#include <rawpmc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

int main(void)
{
	FILE *file = fopen("observed", "a");
	cpu_set_t cpus;

	if (!file || sched_getaffinity(0, sizeof(cpus), &cpus))
		return 1;
	fprintf(file, "CMD runs as %d on %d CPUs%s%s\n", getuid(), CPU_COUNT(&cpus),
		getenv("SGX_DBG_OPTIN") ? ", opted in" : "",
		getenv("LD_PRELOAD") ? ", preloaded" : "");
	fclose(file);
	rawpmc_region_begin("marked");
	spin(1000);
	rawpmc_region_end("marked");
	return usleep(30000);
}
