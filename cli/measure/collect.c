// SPDX-License-Identifier: GPL-2.0
/* A run from its start to its end: CMD, signals, and the dumps of a flight recorder. */
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "measure/measure.h"
#include "symbols/tracker.h"

int finish_sink(struct measurement *measurement, int status)
{
	struct sink *sink = measurement->sink;

	measurement->sink = NULL;
	if (sink)
		return sink_finish(sink, status);
	return status == SINK_ENOUGH ? STATUS_OK : status;
}

/* A sink that could not be opened after a dump gets another chance at the next. */
static int reopen_sink(struct measurement *measurement)
{
	if (measurement->sink)
		return STATUS_OK;
	return measurement->client->open_sink(&measurement->sink, measurement);
}

static void check_span(const struct measurement *measurement)
{
	const struct rawpmc_info *info = measurement->info;

	if (info->summary->flags & RAWPMC_RUN_OVERWRITTEN)
		print_error(
			"the ring held only the last %s of the %s asked for; raise --ring from %u",
			time_text(info->summary->held_ns).text,
			time_text(measurement->options->request.last_ns).text,
			info->params->nr_slots);
}

/* Write a recording while the run goes on. The rings are intact if that fails, so the run is too. */
static void dump_rings(struct measurement *measurement)
{
	int status =
		reopen_sink(measurement) ?: hook_status(rawpmc_session_dump(measurement->session));

	if (!status)
		check_span(measurement);
	if (has_failed(finish_sink(measurement, status))) {
		print_error(
			"that dump is lost, but the run goes on; make room, and send SIGUSR1 again");
		measurement->lost_dump = true;
	}
	reopen_sink(measurement);
}

static bool is_over(struct measurement *measurement)
{
	return signals_stop_request() || rawpmc_session_is_over(measurement->session) ||
	       (measurement->info->command && child_has_exited(&measurement->child));
}

/* Safe in a signal handler. */
static void stop_counting(struct measurement *measurement)
{
	if (measurement->stopped)
		return;
	measurement->stopped = true;
	measurement->outlasted = measurement->child.pid;
	rawpmc_session_stop(measurement->session);
}

/* A reader that does not read must neither prolong the run, nor keep the machine from others. */
static void end_despite_stall(void *measurement)
{
	if (is_over(measurement))
		stop_counting(measurement);
}

/* Without a sink, the session is left alone, so that it begins afresh with the next. */
static int visit(struct measurement *measurement)
{
	struct sink *sink = measurement->sink;
	int status = sink ? hook_status(rawpmc_session_dispatch(measurement->session)) : STATUS_OK;

	return status || !sink || !sink->idle ? status : sink->idle(sink);
}

static int collect(struct measurement *measurement)
{
	int fd = rawpmc_session_fd(measurement->session);
	int status = fd < 0 ? explain_error(fd) : STATUS_OK;

	while (!status && !is_over(measurement)) {
		/* It is the sink that empties the log of mappings. */
		struct pollfd fds[] = { { .fd = fd, .events = POLLIN },
					{ .fd = tracker_fd(measurement->tracker),
					  .events = POLLIN } };

		signals_on_stall(end_despite_stall, measurement, measurement->info->visit_ns);
		opt_in_update(&measurement->opt_in);
		if (measurement->options->request.last_ns && signals_take_dump_request())
			dump_rings(measurement);
		status = visit(measurement);
		if (!status)
			signals_wait(fds, measurement->sink ? ARRAY_SIZE(fds) : 0,
				     measurement->sink ? WAIT_FOREVER :
							 measurement->info->visit_ns);
	}
	return status;
}

/* CMD's status counts only if it ended by itself. One that catches Ctrl-C may well exit with 0. */
static int command_status(struct measurement *measurement)
{
	const struct rawpmc_info *info = measurement->info;
	struct child *child = &measurement->child;
	int request = signals_stop_request();

	if (!info->command)
		return 0;
	if (!child_has_exited(child) || !child->exit_status ||
	    (request && child->exit_status == EXIT_SIGNALLED + request))
		return request ? RAWPMC_EXIT_INTERRUPTED : 0;
	if (child->signal)
		print_error("'%s' was killed: %s", *info->command, strsignal(child->signal));
	else if (info->nr_repeats * info->nr_passes > 1)
		print_error("'%s' failed with status %d, so no more runs follow", *info->command,
			    child->exit_status);
	return child->exit_status;
}

/* Before what is left of CMD is ended. */
static void note_exit(struct measurement *measurement)
{
	unsigned int flags = measurement->outlasted ? RAWPMC_RUN_UNFINISHED : 0;

	measurement->exit_status = command_status(measurement);
	if (measurement->info->command && !measurement->exit_status && !flags &&
	    child_has_survivors(&measurement->child))
		flags = RAWPMC_RUN_LEFT_RUNNING;
	rawpmc_session_set_exit(measurement->session, measurement->exit_status, flags);
}

/* A signal from the terminal has reached CMD already. */
static void end_command(struct child *child)
{
	int request = signals_stop_request();

	child_end(child, !request ? SIGTERM : signals_came_from_terminal() ? 0 : request);
}

int collect_run(struct measurement *measurement)
{
	const struct rawpmc_request *request = &measurement->options->request;
	struct rawpmc_session *session = measurement->session;
	int end_status = STATUS_OK, status;

	measurement->stopped = false;
	status = collect(measurement);
	signals_on_stall(end_despite_stall, measurement, 0);
	stop_counting(measurement);
	opt_in_end(&measurement->opt_in);
	if (measurement->info->summary->stopped_above)
		note("stopped just after '%s' passed %llu", request->stop_event,
		     (unsigned long long)request->stop_above);
	note_exit(measurement);

	/* The last samples need CMD's mappings, and a JIT may write its names only as it ends. */
	status = status				  ?:
			 reopen_sink(measurement) ?:
						    hook_status(rawpmc_session_dispatch(session));
	end_command(&measurement->child);
	if (measurement->sink) {
		end_status = hook_status(rawpmc_session_end_run(session));
		check_span(measurement);
	}
	signals_on_stall(NULL, NULL, 0);
	return status ?: end_status;
}
