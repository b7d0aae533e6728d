// SPDX-License-Identifier: GPL-2.0
/* What ends a sample, unless -i or --every says it: the first event that was named, or time. */
#include "measure/measure.h"

#define DEFAULT_FREQUENCY 1000
#define DEFAULT_TRIGGER "cycles"
/* A line has to be sampled in two threads before it shows as shared. */
#define DATA_FREQUENCY 4000
/* Slower than the L2 of any core, as with perf mem. */
#define DATA_EVENTS "mem-loads/ldlat=30/,mem-stores"
#define MAX_TRIGGER 1024

/* Returns the name of the first event, for the caller to free; or NULL if there is no plan. */
static char *try_plan(const struct rawpmc_request *request)
{
	struct rawpmc_session *session;
	char *first = NULL;
	int err;

	invoker_files_begin();
	err = rawpmc_session_new(&session, request) ?: rawpmc_session_plan(session);
	invoker_files_end();
	if (!err)
		first = g_strdup(rawpmc_session_info(session)->quantities[0]->bare_name);
	rawpmc_session_close(session);
	return first;
}

/* It may be a software event, or there may be no counter left for the trigger. */
static void try_event(struct rawpmc_request *request, const char *event, uint64_t frequency)
{
	struct rawpmc_request by_event = *request;
	g_autofree char *planned = NULL;

	by_event.interval_ns = 0;
	by_event.trigger = event;
	by_event.period = frequency;
	by_event.flags |= RAWPMC_REQUEST_FREQUENCY;
	planned = try_plan(&by_event);
	if (planned)
		*request = by_event;
	else
		note("sampling by time, and not on '%s': %s", event, rawpmc_last_error());
}

int check_sampling(struct options *options)
{
	struct rawpmc_request *request = &options->request;

	if (options->frequency && options->sample_period)
		return bad_usage("-F and a period are alternatives; choose one");
	if (!options->frequency && !options->sample_period)
		return STATUS_OK;
	if (request->interval_ns || request->trigger)
		return bad_usage("%s and %s are alternatives; choose one",
				 options->frequency ? "-F" : "a period",
				 request->interval_ns ? "-i" : "N:EVENT");
	request->flags |= RAWPMC_REQUEST_ADDRESSES;
	return STATUS_OK;
}

static int settle_heap(struct options *options)
{
	if (!*options->words || options->pid || options->request.cgroups)
		return bad_usage(
			"--heap needs the program to launch; add '-- CMD', without -p and -G");
	if (options->request.last_ns)
		return bad_usage("--heap and --last do not go together; use --data");
	options->request.flags |= RAWPMC_REQUEST_DATA;
	return add_preload(options, "heap");
}

/* Precise samples never give way to time, as their user would not notice the skid. */
static int settle_precise(struct options *options)
{
	struct rawpmc_request *request = &options->request;
	bool wants_data = request->flags & RAWPMC_REQUEST_DATA;
	const char *events = options->every ? request->trigger : request->events;
	char trigger[MAX_TRIGGER];
	int kind = events ? rawpmc_find_trigger(events, trigger, sizeof(trigger)) : 0;

	if (!kind && wants_data && !options->every) {
		g_autofree char *all = g_strjoin(",", DATA_EVENTS, events, NULL);

		request->events = g_intern_string(all);
		kind = rawpmc_find_trigger(all, trigger, sizeof(trigger));
	}
	/* A mistake in the list is reported with the plan. */
	if (kind < 0 || (!kind && !wants_data))
		return STATUS_OK;
	request->flags |= RAWPMC_REQUEST_ADDRESSES;
	if (!kind || request->interval_ns || (request->trigger && !options->every))
		return bad_usage("precise samples come with -F or -c; leave out %s",
				 request->interval_ns ? "-i" :
				 options->every	      ? "--every" :
							"--rotate");
	if (options->every)
		return STATUS_OK;
	request->trigger = g_intern_string(trigger);
	request->period = options->sample_period		  ?:
				  options->frequency		  ?:
				  kind == RAWPMC_TRIGGER_ACCESSES ? DATA_FREQUENCY :
								    DEFAULT_FREQUENCY;
	request->flags |= options->sample_period ? 0 : RAWPMC_REQUEST_FREQUENCY;
	options->every = true;
	return STATUS_OK;
}

static void settle_with_skid(struct options *options)
{
	uint64_t frequency = options->frequency ?: DEFAULT_FREQUENCY;
	struct rawpmc_request *request = &options->request;
	g_autofree char *first = NULL;

	if (!(request->flags & RAWPMC_REQUEST_ADDRESSES) || request->interval_ns || options->every)
		return;
	request->interval_ns = NS_PER_SEC / frequency;
	/* The trigger may be taken, for the slices of --rotate. */
	if (request->events && !request->trigger)
		first = try_plan(request);
	if (options->sample_period) {
		request->interval_ns = 0;
		request->period = options->sample_period;
		request->trigger = g_intern_string(first ?: DEFAULT_TRIGGER);
	} else if (first) {
		try_event(request, g_intern_string(first), frequency);
	}
}

int settle_sampling(struct options *options)
{
	int status = options->heap ? settle_heap(options) : STATUS_OK;

	/* Elsewhere an event with :p is only counted, as in perf stat. */
	if (!status && (options->request.flags & RAWPMC_REQUEST_ADDRESSES ||
			!strcmp(options->command->name, "record")))
		status = settle_precise(options);
	if (!status)
		settle_with_skid(options);
	return status;
}
