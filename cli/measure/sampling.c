// SPDX-License-Identifier: GPL-2.0
/* What ends a sample, unless -i or --every says it: the first event that was named, or time. */
#include <unistd.h>

#include "measure/measure.h"

#define DEFAULT_FREQUENCY 1000
#define DEFAULT_TRIGGER "cycles"
/* A line has to be sampled in two threads before it shows as shared. */
#define DATA_FREQUENCY 4000
/* Slower than the L2 of any core, as with perf mem. */
#define DATA_EVENTS "mem-loads/ldlat=30/,mem-stores"
#define MAX_TRIGGER 1024

/* The options set the rate, or else the event's own term does, or else @frequency. */
static void sample_on(struct rawpmc_request *request, const struct options *options,
		      const char *event, uint64_t frequency)
{
	struct rawpmc_rate rate = { options->sample_period, options->frequency };

	if (!rate.period && !rate.frequency)
		rawpmc_find_rate(event, &rate);
	request->interval_ns = 0;
	request->trigger = g_intern_string(event);
	request->period = rate.period ?: rate.frequency ?: frequency;
	request->flags |= RAWPMC_REQUEST_ADDRESSES | (rate.period ? 0 : RAWPMC_REQUEST_FREQUENCY);
}

static bool has_plan(const struct rawpmc_request *request)
{
	struct rawpmc_session *session;
	int err;

	invoker_files_begin();
	err = rawpmc_session_new(&session, request) ?: rawpmc_session_plan(session);
	invoker_files_end();
	rawpmc_session_close(session);
	return !err;
}

/* It may be a software event, or there may be no counter left for the trigger. */
static bool try_event(struct options *options, const char *event)
{
	struct rawpmc_request by_event = options->request;

	sample_on(&by_event, options, event, DEFAULT_FREQUENCY);
	if (!has_plan(&by_event))
		return false;
	options->request = by_event;
	return true;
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

	if (kind == RAWPMC_TRIGGER_PREFERRED)
		kind = 0;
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
	sample_on(request, options, trigger,
		  kind == RAWPMC_TRIGGER_ACCESSES ? DATA_FREQUENCY : DEFAULT_FREQUENCY);
	options->every = true;
	return STATUS_OK;
}

/* Whether a count can become a profile without needing more privilege, or losing a feature. */
static bool can_add_samples(const struct options *options)
{
	const struct rawpmc_request *request = &options->request;

	return (*options->words || options->pid || !geteuid()) && !request->cgroups &&
	       request->repeats <= 1 &&
	       !(request->flags &
		 (RAWPMC_REQUEST_PASSES | RAWPMC_REQUEST_MULTIPLEX | RAWPMC_REQUEST_PER_THREAD));
}

/*
 * :P and a term for the rate ask for samples of their event, but are never a reason to refuse.
 * Returns whether one of them has set the trigger.
 */
static bool settle_preferred(struct options *options)
{
	struct rawpmc_request *request = &options->request;
	bool samples = request->flags & RAWPMC_REQUEST_ADDRESSES;
	char trigger[MAX_TRIGGER];
	struct rawpmc_rate rate;

	if (!request->events || request->interval_ns || request->trigger)
		return false;
	if (rawpmc_find_trigger(request->events, trigger, sizeof(trigger)) ==
	    RAWPMC_TRIGGER_PREFERRED) {
		if ((samples || can_add_samples(options)) && try_event(options, trigger))
			return true;
		if (!samples && has_plan(request))
			note("'%s' is only counted; add --ip for samples", trigger);
		return false;
	}
	if (samples || !can_add_samples(options))
		return false;
	rawpmc_find_first(request->events, trigger, sizeof(trigger));
	rawpmc_find_rate(trigger, &rate);
	return (rate.period || rate.frequency) && try_event(options, trigger);
}

static void note_unused_terms(const struct options *options, bool rate_was_given)
{
	struct rawpmc_rate rate;
	int count = rawpmc_find_rate(options->request.events, &rate);

	rawpmc_find_rate(options->request.trigger, &rate);
	/* Without a plan nothing is settled, as the command may yet start over as root. */
	if (count > (!rate_was_given && (rate.period || rate.frequency)) &&
	    (options->request.trigger || has_plan(&options->request)))
		note("a period= or freq= in -e has no effect here; --count or -F sets the rate of samples");
}

static void settle_with_skid(struct options *options)
{
	uint64_t frequency = options->frequency ?: DEFAULT_FREQUENCY;
	struct rawpmc_request *request = &options->request;
	char first[MAX_TRIGGER] = "";

	if (!(request->flags & RAWPMC_REQUEST_ADDRESSES) || request->interval_ns || options->every)
		return;
	request->interval_ns = NS_PER_SEC / frequency;
	/* The trigger may be taken, for the slices of --rotate. */
	if (request->events && !request->trigger && has_plan(request))
		rawpmc_find_first(request->events, first, sizeof(first));
	if (options->sample_period)
		sample_on(request, options, *first ? first : DEFAULT_TRIGGER, frequency);
	else if (*first && !try_event(options, first))
		note("sampling by time, and not on '%s': %s", first, rawpmc_last_error());
}

int settle_sampling(struct options *options)
{
	struct rawpmc_request *request = &options->request;
	bool rate_was_given = options->frequency || options->sample_period || request->trigger;
	int status = options->heap ? settle_heap(options) : STATUS_OK;

	/* Elsewhere an event with :p is only counted, as in perf stat. */
	if (status || !(request->flags & RAWPMC_REQUEST_ADDRESSES ||
			!strcmp(options->command->name, "record")))
		return status;
	status = settle_precise(options);
	if (status)
		return status;
	if (!settle_preferred(options))
		settle_with_skid(options);
	note_unused_terms(options, rate_was_given);
	return STATUS_OK;
}
