// SPDX-License-Identifier: MIT
/* A session's life: finding its source, and starting and stopping each run. */
#include <stdlib.h>
#include <string.h>

#include "recording/recorder.h"
#include "session/session.h"

int session_new(struct rawpmc_session **result, const struct rawpmc_request *request)
{
	struct rawpmc_session *session = calloc(1, sizeof(*session));

	*result = session;
	if (!session)
		return out_of_memory();
	session->consumer = session_consumer;
	session->info.summary = &session->totals.summary;
	session->totals.quantities = &session->quantities;
	session->totals.rows = &session->rows;
	session->regions.totals = &session->totals;
	return take_request(&session->request, request);
}

static int open_recording(struct rawpmc_session *session)
{
	int err;

	session->recording = calloc(1, sizeof(*session->recording));
	if (!session->recording)
		return out_of_memory();
	session->recording->progress = session->request.progress;
	err = window_parse(&session->window, &session->request) ?:
		      recording_open(session->recording, session->request.recording,
				     window_span(&session->window));
	session->info.cut_short = session->recording->ending & RAWPMC_RUN_TRUNCATED;
	return err;
}

int rawpmc_session_new(struct rawpmc_session **session, const struct rawpmc_request *request)
{
	int err = session_new(session, request);
	struct live_request live;

	if (err || (*session)->request.recording)
		return err ?: open_recording(*session);
	request = &(*session)->request;
	return make_live_request(&live, request) ?:
						   (request->flags & RAWPMC_REQUEST_JOIN ? live_join :
											   live_open)(&(*session)->live, &live);
}

static bool lacks_threads(const struct rawpmc_request *request, const struct run *run)
{
	return request->flags & RAWPMC_REQUEST_PER_THREAD &&
	       !(request->flags & RAWPMC_REQUEST_REGIONS) &&
	       !(run->params.flags & RAWPMC_CONFIG_PER_THREAD);
}

/* Those of the request replace those that were recorded. */
static int derive_metrics(struct rawpmc_session *session)
{
	struct plan_request request = plan_request_of(&session->request);
	struct recording *recording = session->recording;
	struct metrics *metrics = &recording->experiment.metrics;
	unsigned int nr_extra_columns = metrics->nr_extra_columns;
	int err;

	if (!asks_for_metrics(&request))
		return 0;
	err = metrics_for_recording(metrics, &request, &recording->experiment.columns,
				    &recording->first_run, &session->notes);
	metrics->nr_extra_columns = nr_extra_columns;
	return err ? failure(err, "'%s': %s", recording->path, rawpmc_last_error()) : 0;
}

static int plan_recording(struct rawpmc_session *session)
{
	const struct rawpmc_request *request = &session->request;
	struct recording *recording = session->recording;
	bool is_cut = request->from || request->to || request->cpus || request->interval_ns;
	int err;

	if (lacks_threads(request, &recording->first_run))
		return bad_input("'%s' is not split by thread; record it with %s", recording->path,
				 SETTING(PER_THREAD));
	err = derive_metrics(session) ?:
		      window_check(&session->window, request->cpus, recording, &session->notes);
	if (err)
		return err;
	filter_init(&session->filter, &session->window, &session->consumer);
	recording_rewind(recording, is_cut ? &session->filter.consumer : &session->consumer);
	session->experiment = &recording->experiment;
	return describe_experiment(session) ?: describe_run(session, &recording->first_run);
}

static int plan_live(struct rawpmc_session *session)
{
	struct live *live = session->live;
	int err = 0;

	if (live->joined && lacks_threads(&session->request, &live->run))
		return bad_input("that measurement is not split by thread; start it with %s",
				 SETTING(PER_THREAD));
	if (!session->planned)
		err = live->joined ? live_derive_metrics(live) : live_plan(live);
	/* The totals so far are of the columns so far. The refusal's sentence stands. */
	else if (session->nr_started || !live_avoid_busy_counters(live))
		return -EBUSY;
	if (err)
		return err;
	if (!session->experiment)
		session->experiment = malloc(sizeof(*session->experiment));
	if (!session->experiment)
		return out_of_memory();
	*session->experiment = (struct experiment){
		.columns = live->plan.columns,
		.nr_repeats = live->joined	       ? 1 :
			      session->request.repeats ?:
							 1,
		.nr_passes = live->plan.nr_passes,
		.command = session->request.command,
		.metrics = live->metrics,
	};
	return describe_experiment(session) ?: describe_run(session, &live->run);
}

int rawpmc_session_plan(struct rawpmc_session *session)
{
	int err;

	if (!session->live && !(session->recording && session->recording->first_run.nr_cpus))
		return bad_input("the session has no source; close it");
	if (session->planned && !session->live)
		return 0;
	err = session->live ? plan_live(session) : plan_recording(session);
	session->planned |= !err;
	return err;
}

static bool owns_counters(const struct rawpmc_session *session)
{
	return session->live && !session->live->joined;
}

static int note_counters(struct rawpmc_session *session, int err)
{
	session->info.refusal = session->live->refusal;
	session->info.control = session->live->pmc;
	session->info.params = &session->live->run.params;
	session->info.pid = session->live->run.pid;
	return err;
}

int rawpmc_session_configure(struct rawpmc_session *session)
{
	const struct experiment *experiment = session->experiment;
	struct live *live = session->live;
	int err;

	if (!session->planned)
		return bad_input("the session has no plan; call rawpmc_session_plan()");
	if (!live)
		return 0;
	if (session->nr_started == experiment->nr_repeats * experiment->nr_passes)
		return bad_input("the session has had all its runs; open another");
	if (live->joined)
		return 0;
	err = session->state >= RUN_STARTED ? rawpmc_session_end_run(session) : 0;
	if (err)
		return err;
	rawpmc_session_release(session);
	err = live_configure(live, &live->plan.runs[session->nr_started % experiment->nr_passes]);
	if (err && !session->nr_started && live_accept_skid(live)) {
		live_release(live);
		session->planned = false;
		err = rawpmc_session_plan(session) ?: live_configure(live, live->plan.runs);
	}
	live->run.repeat = session->nr_started / experiment->nr_passes;
	session->state = err ? RUN_NONE : RUN_CONFIGURED;
	if (err)
		live_release(live);
	return note_counters(session, err);
}

int rawpmc_session_attach(struct rawpmc_session *session, pid_t pid, unsigned int flags)
{
	if (!owns_counters(session) || !session->live->pmc)
		return bad_input("the session has no counters; call rawpmc_session_configure()");
	return note_counters(session, live_attach(session->live, pid, flags));
}

void rawpmc_session_release(struct rawpmc_session *session)
{
	if (!owns_counters(session))
		return;
	live_release(session->live);
	session->info.control = NULL;
	session->state = RUN_NONE;
}

static int configure_around_firmware(struct rawpmc_session *session)
{
	int err = rawpmc_session_configure(session);

	if (err && session->info.refusal == RAWPMC_REFUSED_COUNTER_BUSY &&
	    !rawpmc_session_plan(session))
		err = rawpmc_session_configure(session);
	return err;
}

int rawpmc_session_open(struct rawpmc_session **session, const struct rawpmc_request *request)
{
	int err = rawpmc_session_new(session, request);

	err = err ?: rawpmc_session_plan(*session) ?: configure_around_firmware(*session);
	if (err) {
		rawpmc_session_close(*session);
		*session = NULL;
	}
	return err;
}

int rawpmc_session_join(struct rawpmc_session **session, const char *cpus)
{
	const struct rawpmc_request request = { sizeof(request), .cpus = cpus,
						.flags = RAWPMC_REQUEST_JOIN };

	return rawpmc_session_open(session, &request);
}

int rawpmc_session_start(struct rawpmc_session *session)
{
	int err = session->state == RUN_CONFIGURED ? 0 : configure_around_firmware(session);

	if (err || !session->live)
		return err;
	err = live_start(session->live);
	if (err)
		return err;
	session->nr_started++;
	session->state = RUN_STARTED;
	session->outcome = (struct outcome){};
	session->experiment->ending = 0;
	session->had_last_visit = session->cancelled = false;
	session->info.start_ns = session->live->run.start_ns;
	session->info.visit_ns = live_visit_ns(session->live, session->queue.used);
	return 0;
}

void rawpmc_session_stop(struct rawpmc_session *session)
{
	struct live *live = session->live;

	if (session->recording)
		session->recording->replay.ended = true;
	if (session->state == RUN_NONE)
		return;
	live_stop(live);
	/* The module ends a run early only for a stop event. */
	session->totals.summary.stopped_above =
		live->request.stop_event && live->completed &&
		(!live->request.params.duration_ns || live->stop_ns < live->end_ns);
}

bool rawpmc_session_is_over(const struct rawpmc_session *session)
{
	if (!session->live)
		return !session->recording || session->recording->replay.ended;
	if (session->state < RUN_STARTED)
		return session->nr_started && session->state == RUN_NONE;
	return session->live->stopped || live_is_over(session->live);
}

int rawpmc_session_mark(struct rawpmc_session *session, const char *name)
{
	int err;

	if (!session->live || !session->live->merge.count)
		return bad_input("only a measurement can be marked");
	err = rawpmc_reader_mark(session->live->merge.rings->reader, name);
	return err ? failure(err, "cannot mark: %s", strerror(-err)) : 0;
}

const char *rawpmc_session_notes(const struct rawpmc_session *session)
{
	return (session->live ? session->live->notes : session->notes) ?: "";
}

void rawpmc_session_close(struct rawpmc_session *session)
{
	if (!session)
		return;
	if (session->recorder)
		recorder_close(session->recorder);
	regions_clear(&session->regions);
	totals_clear(&session->totals);
	sum_release(&session->interval.sum);
	queue_free(&session->queue);
	row_builder_free(&session->rows);
	free_description(session);
	if (session->live)
		free(session->experiment);
	live_close(session->live);
	filter_free(&session->filter);
	window_free(&session->window);
	if (session->recording)
		recording_close(session->recording);
	free(session->recording);
	free(session->notes);
	free(session);
}
