// SPDX-License-Identifier: GPL-2.0
/* How the options of a measurement bear on each other. */
#include <string.h>

#include "measure/measure.h"

static bool has_several_runs(const struct options *options)
{
	return options->request.repeats > 1 || options->request.flags & RAWPMC_REQUEST_PASSES;
}

/* CMD only sets the duration, as with -p. */
static int settle_cgroups(const struct options *options)
{
	if (options->pid || options->task)
		return bad_usage("-G counts every task of a cgroup; leave out -p, -t and --task");
	if (options->view.number == VIEW_REGIONS)
		return bad_usage("--regions follows the program that marks them; leave out -G");
	if (options->enclave_opt_in)
		return bad_usage("--enclave-opt-in is for one program; leave out -G");
	return STATUS_OK;
}

static int settle_target(struct options *options)
{
	struct rawpmc_request *request = &options->request;
	const char *command = *options->words;
	bool has_cpus = cpuset_count(&options->cpus);
	bool launches = command && !options->pid;

	if (command && (!strcmp(command, "record") || !strcmp(command, "stat")) &&
	    strcmp(options->words[-1], "--") != 0)
		return bad_usage(
			"'%s' goes before the options; to run a program of that name, put -- before it",
			command);
	if (options->pid && options->task)
		return bad_usage(
			"-p and --task are alternatives: one attaches, the other launches CMD");
	if (options->task && !command)
		return bad_usage("--task needs a command; add '-- CMD', or attach with -p PID");
	if (!has_cpus && !command && !options->pid && !request->cgroups)
		return bad_usage(
			"nothing to count; give CPUs (-c 2), a process (-p PID), a cgroup (-G NAME) or a command (-- CMD)");
	if (!launches && has_several_runs(options))
		return bad_usage(
			"-r and --passes run a command several times; add '-- CMD', without -p");
	if (request->cgroups)
		return settle_cgroups(options);

	if (options->view.number == VIEW_REGIONS && !command && !options->pid)
		return bad_usage(
			"--regions needs the program that marks them; add '-- CMD' or -p PID");
	if (options->enclave_opt_in && !command && !options->pid)
		return bad_usage(
			"--enclave-opt-in needs the program that has the enclave; add '-- CMD' or -p PID");

	if (options->view.number == VIEW_REGIONS)
		request->flags |= RAWPMC_REQUEST_REGIONS;
	request->pid = (pid_t)options->pid;
	if (options->task || !has_cpus)
		request->flags |= RAWPMC_REQUEST_PROCESS;
	return STATUS_OK;
}

static int settle_seed(struct options *options)
{
	uint64_t *seed = &options->request.seed;

	if (!options->seed)
		return STATUS_OK;
	if (!(options->request.flags & RAWPMC_REQUEST_MULTIPLEX))
		return bad_usage("--seed is for --rotate; add that, or leave it out");
	if (parse_count("--seed", options->seed, 0, UINT64_MAX, seed))
		return STATUS_USAGE;
	/* To the library, 0 is any. */
	*seed = *seed ?: UINT64_MAX;
	return STATUS_OK;
}

/* A tree needs more events than fit, so it takes passes wherever there is a command to repeat. */
static int settle_topdown(struct options *options)
{
	struct rawpmc_request *request = &options->request;
	const char *command = *options->words;

	if (!request->topdown || !command)
		return STATUS_OK;
	if (strspn(command, "123456") == 1 && !command[1])
		return bad_usage("the level goes after an equals sign: --topdown=%s", command);
	if (!(request->flags & RAWPMC_REQUEST_MULTIPLEX) && !options->pid && !request->last_ns &&
	    !request->stop_event)
		request->flags |= RAWPMC_REQUEST_PASSES;
	return STATUS_OK;
}

int settle_measurement(struct options *options)
{
	struct rawpmc_request *request = &options->request;
	int status = check_sampling(options);

	if (status)
		return status;
	if (request->interval_ns && options->every)
		return bad_usage("-i and --every are alternatives; choose one");
	if (has_several_runs(options) && (request->last_ns || request->stop_event))
		return bad_usage(
			"--last and --stop-when are for a single run; leave out -r and --passes");
	if (options->nr_placements && !(request->flags & RAWPMC_REQUEST_ADDRESSES))
		return bad_usage("--enclave names the code of samples; add --ip or -g");
	if (check_view(options))
		return STATUS_USAGE;
	request->command = *options->words ? options->words : NULL;
	status = settle_topdown(options)	?:
			 settle_target(options) ?:
			 settle_seed(options)	?:
						  settle_markers(options);
	return status ?: settle_sampling(options);
}
