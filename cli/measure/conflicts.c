// SPDX-License-Identifier: GPL-2.0
/* How the options of a measurement bear on each other. */
#include <string.h>

#include "measure/measure.h"

static bool has_several_runs(const struct options *options)
{
	return options->nr_repeats > 1 || options->request.plan.mode == PLAN_PASSES;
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
	struct session_request *request = &options->request;
	const char *command = *options->words;
	bool has_cpus = cpuset_count(&request->cpus);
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
		request->params.flags |= RAWPMC_CONFIG_TRACK;
	request->pid = (pid_t)options->pid;
	if (options->task || options->pid || !has_cpus)
		request->params.flags |= RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK;
	return STATUS_OK;
}

static int settle_rows(struct session_request *request)
{
	struct rawpmc_params *params = &request->params;

	if (params->interval_ns && request->every)
		return bad_usage("-i and --every are alternatives; choose one");
	if (!params->interval_ns && !request->every &&
	    (request->max_rows || request->last_ns || request->stop_event ||
	     (params->flags & RAWPMC_CONFIG_IP)))
		return bad_usage(
			"-n, --ip, --last and --stop-when need intervals; add -i TIME or --every N:EVENT");

	if (request->max_rows && params->interval_ns) {
		if (request->max_rows > RAWPMC_MAX_TIME_NS / params->interval_ns)
			return bad_usage("-n times -i is over the limit of 366 days");
		params->duration_ns = request->max_rows * params->interval_ns;
		request->max_rows = 0;
	}
	if (request->last_ns && request->max_rows)
		return bad_usage("--last does not count rows as they come; use -d in place of -n");
	return STATUS_OK;
}

static int settle_seed(struct options *options)
{
	bool rotates = options->request.plan.mode == PLAN_ROTATE;
	uint64_t seed = rotates ? monotonic_ns() : 0;

	if (options->seed && !rotates)
		return bad_usage("--seed is for --rotate; add that, or leave it out");
	if (options->seed && parse_count("--seed", options->seed, 0, UINT64_MAX, &seed))
		return STATUS_USAGE;
	options->request.params.seed = seed;
	return STATUS_OK;
}

/* A tree needs more events than fit, so it takes passes wherever there is a command to repeat. */
static int settle_topdown(struct options *options)
{
	struct session_request *request = &options->request;
	const char *command = *options->words;

	if (!request->plan.topdown || !command)
		return STATUS_OK;
	if (strspn(command, "123456") == 1 && !command[1])
		return bad_usage("the level goes after an equals sign: --topdown=%s", command);
	if (request->plan.mode == PLAN_REFUSE && !options->pid && !request->last_ns &&
	    !request->stop_event)
		request->plan.mode = PLAN_PASSES;
	return STATUS_OK;
}

int settle_measurement(struct options *options)
{
	struct session_request *request = &options->request;

	if (request->max_rows && request->params.duration_ns)
		return bad_usage("-d and -n are alternatives; choose one");
	if (has_several_runs(options) && (request->last_ns || request->stop_event))
		return bad_usage(
			"--last and --stop-when are for a single run; leave out -r and --passes");
	if (options->nr_placements && !(request->params.flags & RAWPMC_CONFIG_IP))
		return bad_usage("--enclave names the code of samples; add --ip or -g");
	if (check_view(options))
		return STATUS_USAGE;
	while (request->params.nr_slots < options->nr_slots)
		request->params.nr_slots = 2 * request->params.nr_slots ?: RAWPMC_MIN_SLOTS;
	return settle_topdown(options)	      ?:
		       settle_target(options) ?:
		       settle_rows(request)   ?:
						settle_seed(options);
}
