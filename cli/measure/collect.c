// SPDX-License-Identifier: GPL-2.0
/*
 * The collect loop. With --last it is a flight recorder: the rings overwrite
 * themselves, and are read only at the end and on SIGUSR1.
 */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "measure/measure.h"
#include "symbols/tracker.h"

/* Unless it has mappings to track, the flight recorder only looks whether it is overdue. */
#define FLIGHT_VISIT_NS NS_PER_SEC
/* Waking up costs the kernel as much as twenty snapshots do. */
#define SLOW_VISIT_NS (50 * NS_PER_MS)

int finish_sink(struct measurement *measurement, int status)
{
	int last = measurement->sink ? measurement->sink->finish(measurement->sink) : STATUS_OK;

	measurement->sink = NULL;
	measurement->begun = false;
	return worse(status > 0 ? status : STATUS_OK, last > 0 ? last : STATUS_OK);
}

static int begin_run(struct measurement *measurement)
{
	struct sink *sink = measurement->sink;
	int status = measurement->begun ? STATUS_OK : sink->begin(sink, &measurement->experiment);

	measurement->begun = true;
	return status ?: sink->begin_run(sink, &measurement->session->run);
}

static int feed(struct measurement *measurement)
{
	struct rawpmc_session *session = measurement->session;
	uint64_t last_ns = session->request.last_ns;
	uint64_t held_ns = last_ns ? session_rewind(session) : 0;
	struct sink *sink = measurement->sink;
	const struct rawpmc_record *record;
	int status = STATUS_OK;
	unsigned int index;

	/* Marks and overflows come at a rate that was not known when the ring was sized. */
	measurement->outcome.overwritten = held_ns < last_ns;
	if (held_ns < last_ns)
		print_error(
			"the ring held only the last %s of the %s asked for; raise --ring from %u",
			time_text(held_ns).text, time_text(last_ns).text,
			session->run.params.nr_slots);
	while (!status && (record = session_next_record(session, &index)))
		status = sink->record(sink, index, record);
	return status;
}

static int end_run(struct measurement *measurement)
{
	struct outcome *outcome = &measurement->outcome;

	outcome->suspect_since_ns = session_get_status(measurement->session, &outcome->status);
	return measurement->sink->end_run(measurement->sink, outcome);
}

/* A sink that could not be opened after a dump gets another chance at the next. */
static int reopen_sink(struct measurement *measurement)
{
	if (measurement->sink)
		return STATUS_OK;
	return measurement->client->open_sink(&measurement->sink, measurement->options) ?:
		       begin_run(measurement);
}

/* Write a recording while the run goes on. The rings are intact if that fails, so the run is too. */
static void dump_rings(struct measurement *measurement)
{
	int status;

	measurement->outcome.unfinished = measurement->experiment.command;
	status = reopen_sink(measurement) ?: feed(measurement) ?: end_run(measurement);
	if (has_failed(finish_sink(measurement, status))) {
		print_error(
			"that dump is lost, but the run goes on; make room, and send SIGUSR1 again");
		measurement->lost_dump = true;
	}
	if (reopen_sink(measurement))
		finish_sink(measurement, STATUS_FAILURE);
}

static bool is_over(struct measurement *measurement)
{
	return signals_stop_request() || session_is_over(measurement->session) ||
	       (measurement->experiment.command && child_has_exited(&measurement->child));
}

/* The module ends a run early only for --stop-when. Safe in a signal handler. */
static void stop_counting(struct measurement *measurement)
{
	const struct rawpmc_session *session = measurement->session;

	if (measurement->stopped)
		return;
	measurement->stopped = true;
	measurement->ended_early =
		merge_nr_complete(&session->merge) &&
		(!session->request.params.duration_ns || monotonic_ns() < session->end_ns);
	measurement->outlasted = measurement->child.pid || merge_nr_complete(&session->merge);
	if (session->pmc)
		rawpmc_stop(session->pmc);
}

/* A reader that does not read must neither prolong the run, nor keep the machine from others. */
static void end_despite_stall(void *measurement)
{
	if (!is_over(measurement))
		return;
	stop_counting(measurement);
	watchdog_let_go();
}

/* Only the timer fills the rings, and they hold many times what it writes in a slow visit. */
static bool can_visit_slowly(const struct rawpmc_params *params)
{
	return !(params->flags & (RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_IP)) && !params->period &&
	       rawpmc_slots_for(params, 8 * SLOW_VISIT_NS) <= params->nr_slots;
}

/* How long until the run is due to end, by -d or by -n. */
static uint64_t remaining_ns(const struct rawpmc_session *session)
{
	const struct session_request *request = &session->request;
	uint64_t now = monotonic_ns(), end_ns = UINT64_MAX, span_ns;

	if (request->params.duration_ns)
		end_ns = session->end_ns;
	if (!__builtin_mul_overflow(request->max_rows, request->params.interval_ns, &span_ns) &&
	    span_ns && span_ns < end_ns - session->run.start_ns)
		end_ns = session->run.start_ns + span_ns;
	return end_ns > now ? end_ns - now : 0;
}

static uint64_t visit_ns(const struct rawpmc_session *session)
{
	const struct rawpmc_params *params = &session->run.params;

	if (session->request.last_ns && !(params->flags & RAWPMC_CONFIG_IP))
		return FLIGHT_VISIT_NS;
	return can_visit_slowly(params) && remaining_ns(session) > SLOW_VISIT_NS ? SLOW_VISIT_NS :
										   VISIT_NS;
}

/* Sleep until there may be something to do. Only a ring's end wakes a flight recorder. */
static void wait_a_while(const struct measurement *measurement, struct pollfd *fds)
{
	const struct rawpmc_session *session = measurement->session;
	const struct rawpmc_params *params = &session->run.params;
	unsigned int count = 0;

	fds[count++] = (struct pollfd){ .fd = session->pidfd, .events = POLLIN };
	/* It is the sink that empties the log of mappings. */
	fds[count++] = (struct pollfd){ .fd = measurement->sink ?
						      tracker_fd(measurement->experiment.tracker) :
						      -1,
					.events = POLLIN };
	/* Polling a ring has the kernel look at it a hundred times a second. */
	if (session->request.last_ns &&
	    (params->duration_ns || params->flags & RAWPMC_CONFIG_STOP_ABOVE))
		for (unsigned int i = 0; i < session->merge.count; i++)
			fds[count++].fd = rawpmc_reader_fd(session->merge.rings[i].reader);
	signals_wait(fds, count, visit_ns(session));
}

static int collect(struct measurement *measurement)
{
	struct rawpmc_session *session = measurement->session;
	struct pollfd *fds = xcalloc(session->merge.count + 2, sizeof(*fds));
	int status = STATUS_OK;

	while (!status && !is_over(measurement)) {
		signals_on_stall(end_despite_stall, measurement, visit_ns(session));
		opt_in_update(&measurement->opt_in);
		if (!session->request.last_ns) {
			session_refresh(session);
			status = feed(measurement);
		} else if (signals_take_dump_request()) {
			dump_rings(measurement);
		}
		if (!status && measurement->sink && measurement->sink->idle)
			status = measurement->sink->idle(measurement->sink);
		if (!status)
			wait_a_while(measurement, fds);
	}
	free(fds);
	return status;
}

/* CMD's status counts only if it ended by itself. One that catches Ctrl-C may well exit with 0. */
static int command_status(struct measurement *measurement)
{
	const struct experiment *experiment = &measurement->experiment;
	struct child *child = &measurement->child;
	int request = signals_stop_request();

	if (!experiment->command)
		return 0;
	if (!child_has_exited(child) || !child->exit_status ||
	    (request && child->exit_status == EXIT_SIGNALLED + request))
		return request ? EXIT_INTERRUPTED : 0;
	if (child->signal)
		print_error("'%s' was killed: %s", *experiment->command, strsignal(child->signal));
	else if (experiment->nr_repeats * experiment->nr_passes > 1)
		print_error("'%s' failed with status %d, so no more runs follow",
			    *experiment->command, child->exit_status);
	return child->exit_status;
}

/* With -n and --every, the rows after the last are dropped, even if CMD has ended meanwhile. */
static bool has_all_rows(const struct merge *merge)
{
	for (unsigned int i = 0; merge->max_rows && i < merge->count; i++)
		if (merge->rings[i].nr_rows >= merge->max_rows)
			return true;
	return false;
}

/* After the last records, and before what is left of CMD is ended. */
static void note_missed_work(struct measurement *measurement)
{
	struct outcome *outcome = &measurement->outcome;
	bool succeeded = measurement->experiment.command && !outcome->exit_status;

	outcome->unfinished =
		succeeded && (measurement->outlasted || has_all_rows(&measurement->session->merge));
	outcome->left_running =
		succeeded && !outcome->unfinished && child_has_survivors(&measurement->child);
}

/* A signal from the terminal has reached CMD already. */
static void end_command(struct child *child)
{
	int request = signals_stop_request();

	child_end(child, !request ? SIGTERM : signals_came_from_terminal() ? 0 : request);
}

int collect_run(struct measurement *measurement)
{
	const struct session_request *request = &measurement->session->request;
	int end_status, status;

	measurement->stopped = false;
	signals_on_stall(end_despite_stall, measurement, 0);
	status = begin_run(measurement);
	if (status) {
		signals_on_stall(NULL, NULL, 0);
		return status;
	}
	status = collect(measurement);
	stop_counting(measurement);
	rawpmc_session_stop(measurement->session);
	opt_in_end(&measurement->opt_in);
	if (request->stop_event && measurement->ended_early)
		note("stopped just after '%s' passed %llu", request->stop_event,
		     request->params.stop_above);

	measurement->outcome.exit_status = command_status(measurement);
	measurement->experiment.ending = exit_flags(measurement->outcome.exit_status) & RUN_KILLED;
	status = status ?: reopen_sink(measurement) ?: feed(measurement);
	note_missed_work(measurement);
	end_command(&measurement->child);
	end_status = measurement->sink ? end_run(measurement) : STATUS_OK;
	signals_on_stall(NULL, NULL, 0);
	return status ?: end_status;
}
