// SPDX-License-Identifier: MIT
/* From a request of any release to what the folders below need. */
#include "metrics/topdown.h"
#include "session/session.h"

/* The first release's request ended here. */
#define MIN_REQUEST_SIZE (offsetof(struct rawpmc_request, multiplex_ns) + sizeof(uint64_t))
#define KNOWN_FLAGS (2ULL * RAWPMC_REQUEST_DATA - 1)

static bool period_ends_rows(const struct rawpmc_request *request)
{
	return request->period &&
	       (request->multiplex_ns || !(request->flags & RAWPMC_REQUEST_MULTIPLEX));
}

static int check_measurement(const struct rawpmc_request *request)
{
	uint64_t flags = request->flags;

	if (!request->period != !request->trigger ||
	    (period_ends_rows(request) && request->interval_ns))
		return bad_input("give a period with its trigger, or an interval, or neither");
	if (flags & RAWPMC_REQUEST_FREQUENCY &&
	    (!(flags & RAWPMC_REQUEST_ADDRESSES) || !period_ends_rows(request) ||
	     request->period > RAWPMC_MAX_FREQUENCY))
		return bad_input("a frequency needs %s and a trigger, and is at most %llu",
				 SETTING(ADDRESSES), RAWPMC_MAX_FREQUENCY);
	if (request->pid ? !!request->cgroups : flags & RAWPMC_REQUEST_ONE_THREAD)
		return bad_input("give a process, or a thread's ID as the pid, or cgroups");
	if (flags & RAWPMC_REQUEST_MULTIPLEX &&
	    (flags & RAWPMC_REQUEST_PASSES || (!request->multiplex_ns && !request->period)))
		return bad_input("multiplexing needs a time or a period, and no passes");
	if (!request->interval_ns && !period_ends_rows(request) &&
	    (request->max_rows || request->last_ns || request->stop_event ||
	     flags & RAWPMC_REQUEST_ADDRESSES))
		return bad_input("%s, %s, %s and %s need intervals; add %s or %s",
				 SETTING(max_rows), SETTING(ADDRESSES), SETTING(last_ns),
				 SETTING(stop_event), SETTING(interval_ns), SETTING(period));
	if (request->interval_ns && request->max_rows > RAWPMC_MAX_TIME_NS / request->interval_ns)
		return bad_input("%s times %s is over the limit of 366 days", SETTING(max_rows),
				 SETTING(interval_ns));
	if (request->last_ns && request->max_rows && !request->interval_ns)
		return bad_input("%s does not count rows as they come; use %s in place of %s",
				 SETTING(last_ns), SETTING(duration_ns), SETTING(max_rows));
	if (request->topdown > MAX_TOPDOWN_LEVEL && request->topdown != TOPDOWN_ANY_LEVEL)
		return bad_input("%s has %u levels", SETTING(topdown), MAX_TOPDOWN_LEVEL);
	if (request->repeats > UINT32_MAX / MAX_PASSES || request->nr_slots > 1U << 31)
		return bad_input("%s or %s is out of range", SETTING(repeats), SETTING(nr_slots));
	return 0;
}

int take_request(struct rawpmc_request *request, const struct rawpmc_request *given)
{
	int err;

	if (given->size < MIN_REQUEST_SIZE)
		return bad_input("set the request's size to sizeof(struct rawpmc_request)");
	err = take_sized(request, sizeof(*request), given, given->size);
	if (err)
		return err;
	if (request->flags & ~KNOWN_FLAGS)
		return bad_input("the request has a flag that this librawpmc does not know");
	request->flags |= request->multiplex_ns ? RAWPMC_REQUEST_MULTIPLEX : 0;
	if (request->flags & RAWPMC_REQUEST_INTERVAL_METRICS)
		request->flags |= RAWPMC_REQUEST_INTERVALS;
	/* A region's thread gets its name from those. */
	if (request->flags & RAWPMC_REQUEST_REGIONS && request->flags & RAWPMC_REQUEST_PER_THREAD)
		request->flags |= RAWPMC_REQUEST_TASK_TOTALS;
	if (request->recording)
		return 0;
	if (request->from || request->to)
		return bad_input("%s and %s cut a recording; name one", SETTING(from), SETTING(to));
	return request->flags & RAWPMC_REQUEST_JOIN ? 0 : check_measurement(request);
}

struct plan_request plan_request_of(const struct rawpmc_request *request)
{
	return (struct plan_request){
		.events = request->events,
		.metrics = request->metrics,
		.definitions = request->formulas,
		.tables = request->tables,
		.trigger = request->trigger,
		.mode = request->flags & RAWPMC_REQUEST_MULTIPLEX ? PLAN_ROTATE :
			request->flags & RAWPMC_REQUEST_PASSES	  ? PLAN_PASSES :
								    PLAN_REFUSE,
		.samples = request->flags & RAWPMC_REQUEST_ADDRESSES && period_ends_rows(request),
		.timed = request->flags & RAWPMC_REQUEST_RUNNING_TIME,
		.detail = request->detail,
		.topdown = request->topdown,
		.topdown_rings = request->topdown_mode & (RAWPMC_SELECT_USR | RAWPMC_SELECT_OS),
	};
}

static uint32_t config_flags(const struct rawpmc_request *request)
{
	static const struct {
		uint64_t asked;
		uint32_t config;
	} flags[] = {
		{ RAWPMC_REQUEST_PER_THREAD, RAWPMC_CONFIG_PER_THREAD },
		{ RAWPMC_REQUEST_ONE_THREAD, RAWPMC_CONFIG_ONE_THREAD },
		{ RAWPMC_REQUEST_PROCESS, RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK },
		{ RAWPMC_REQUEST_MARKS | RAWPMC_REQUEST_REGIONS, RAWPMC_CONFIG_TRACK },
		{ RAWPMC_REQUEST_ADDRESSES, RAWPMC_CONFIG_IP | RAWPMC_CONFIG_MAPPINGS },
		{ RAWPMC_REQUEST_FREQUENCY, RAWPMC_CONFIG_FREQUENCY },
		{ RAWPMC_REQUEST_DATA, RAWPMC_CONFIG_DATA },
		{ RAWPMC_REQUEST_EXCLUSIVE, RAWPMC_CONFIG_EXCLUSIVE },
		{ RAWPMC_REQUEST_KEEP_WATCHDOG, RAWPMC_CONFIG_KEEP_WATCHDOG },
	};
	uint64_t asked = request->flags | (request->pid ? RAWPMC_REQUEST_PROCESS : 0);
	uint32_t config = 0;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		config |= asked & flags[i].asked ? flags[i].config : 0;
	return config | (request->stack_depth ? RAWPMC_CONFIG_STACK : 0) |
	       (request->stop_event ? RAWPMC_CONFIG_STOP_ABOVE : 0) |
	       (request->cpus && cpuset_text_is_all(request->cpus) ? RAWPMC_CONFIG_ALL_CPUS : 0);
}

int make_live_request(struct live_request *live, const struct rawpmc_request *request)
{
	bool multiplexes = request->flags & RAWPMC_REQUEST_MULTIPLEX;
	uint64_t span_ns = request->max_rows * request->interval_ns;
	struct rawpmc_params *params = &live->params;
	struct cpuset online;
	const char *problem;

	*live = (struct live_request){
		.pid = request->pid,
		.cgroups = request->cgroups,
		.owner = request->owner,
		.plan = plan_request_of(request),
		.params = { .interval_ns = request->interval_ns,
			    .duration_ns = request->duration_ns,
			    .period = request->period,
			    .slice_ns = request->multiplex_ns,
			    .seed = multiplexes ? request->seed ?: monotonic_ns() : 0,
			    .stop_above = request->stop_above,
			    .flags = config_flags(request),
			    .stack_depth = request->stack_depth,
			    .stack_size = request->stack_size },
		.every = period_ends_rows(request),
		.needs_every_cpu =
			request->flags & (RAWPMC_REQUEST_EVERY_CPU | RAWPMC_REQUEST_EXCLUSIVE),
		.wall_time = request->flags & RAWPMC_REQUEST_WALL_TIME,
		.stop_event = request->stop_event,
		.last_ns = request->last_ns,
		.max_rows = request->max_rows,
	};
	while (params->nr_slots < request->nr_slots && params->nr_slots < 1U << 31)
		params->nr_slots = 2 * params->nr_slots ?: RAWPMC_MIN_SLOTS;
	/* The module ends a run on time, where a reader would notice the last row too late. */
	if (span_ns) {
		live->max_rows = 0;
		if (!params->duration_ns || span_ns < params->duration_ns)
			params->duration_ns = span_ns;
	}
	if (!request->cpus)
		return 0;
	cpuset_from_sysfs(&online, "online");
	problem = cpuset_parse(&live->cpus, request->cpus, &online);
	return problem ? bad_input(BAD_CPU_LIST, request->cpus, problem) : 0;
}
