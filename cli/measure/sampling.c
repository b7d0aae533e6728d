// SPDX-License-Identifier: GPL-2.0
/* What ends a sample, unless -i or --every says it: the first event that was named, or time. */
#include "measure/measure.h"

#define DEFAULT_FREQUENCY 1000
#define DEFAULT_TRIGGER "cycles"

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

void settle_sampling(struct options *options)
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
