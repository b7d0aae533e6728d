// SPDX-License-Identifier: GPL-2.0
/*
 * profile SAMPLES DIRECTORY: record that many samples of a thousand different stacks in this
 * program, and print what "rawpmc report --hotspots" takes for them.
 */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../unit/sampling.h"
#include "commands.h"

#define NR_STACKS 1000
#define DEPTH 8

static struct synth synth;

static int record(const char *path, uint64_t nr_samples)
{
	struct rawpmc_site site = { .pid = getpid(), .tid = getpid() };
	static uint64_t stacks[NR_STACKS][DEPTH];

	for (int i = 0; i < NR_STACKS; i++)
		for (int level = 0; level < DEPTH; level++)
			stacks[i][level] = (uintptr_t)record + rand() % 50000;
	synth_init(&synth, 1, NS_PER_MS);
	start_sampling(&synth, path, RAWPMC_CONFIG_STACK);
	while (nr_samples--) {
		const uint64_t *stack = stacks[rand() % NR_STACKS];

		site.ip = *stack;
		synth_count(&synth, 0, 200000, 100);
		sample_chain(&synth, site, (struct rawpmc_callchain){ .nr_user = DEPTH }, stack,
			     DEPTH);
	}
	return stop_sampling(&synth);
}

int main(int argc, char **argv)
{
	struct rusage usage;
	uint64_t nr_samples;
	char *path;
	int status;

	if (argc != 3 || parse_count("SAMPLES", argv[1], 1, UINT64_MAX, &nr_samples))
		return bad_usage("usage: profile SAMPLES DIRECTORY");
	setenv("XDG_CACHE_HOME", argv[2], 1);
	unsetenv("DEBUGINFOD_URLS");
	path = g_strdup_printf("%s/bench-%d.rpmc", argv[2], getpid());
	status = record(path, nr_samples);
	if (!status && !fork())
		exit(dispatch(5,
			      (char *[]){ "report", "--hotspots", "-o", "/dev/null", path, NULL }));
	if (!status && wait3(&status, 0, &usage) > 0)
		printf("ms %ld\nrss_kib %ld\n",
		       1000 * (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
			       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000,
		       usage.ru_maxrss);
	unlink(path);
	return !!status;
}
