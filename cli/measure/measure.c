// SPDX-License-Identifier: GPL-2.0
/* Getting each run started: the counters, the watchdog and CMD. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "measure/measure.h"
#include "output/regions.h"
#include "symbols/tracker.h"

/* Other runs pause the watchdog and bring it back at any moment, even just after a refusal. */
#define MAX_ATTEMPTS 8
#define RETRY_NS (50 * NS_PER_MS)

static int open_printer(struct sink **sink, const struct options *options)
{
	if (options->view.number == VIEW_REGIONS)
		return regions_open(sink, chosen_format(options), options->output,
				    options->request.params.flags & RAWPMC_CONFIG_PER_THREAD);
	return printer_open(sink, chosen_format(options), chosen_rows(options), options->output);
}

const struct client rows_client = { .open_sink = open_printer };

/* Print the library's notes, and then its error. */
static int tell(struct rawpmc_session *session, int err)
{
	print_notes(session->notes);
	if (session->notes)
		*session->notes = '\0';
	return explain_error(err);
}

static int pause_watchdog(const struct options *options)
{
	static const char problem[] = "the NMI watchdog is using the counters";
	int err;

	if (options->keep_watchdog)
		return fail(
			"%s; leave out --keep-watchdog, or run 'sudo sysctl kernel.nmi_watchdog=0'",
			problem);
	err = watchdog_pause();
	if (err == -EACCES || err == -EPERM || err == -EROFS)
		return need_root(problem, "run 'sudo sysctl kernel.nmi_watchdog=0'");
	if (err)
		return fail("%s, and cannot be paused: %s", problem, strerror(-err));
	return STATUS_OK;
}

static bool avoid_busy_counters(struct rawpmc_session *session)
{
	bool helps;

	invoker_files_begin();
	helps = session_avoid_busy_counters(session);
	invoker_files_end();
	return helps;
}

/* CMD inherits our own measurement, if we are in one, so waiting for that would never end. */
static bool is_worth_waiting(const struct rawpmc_session *session)
{
	return session->refusal == RAWPMC_REFUSED_CPU_TAKEN ||
	       (session->refusal == RAWPMC_REFUSED_THREAD_TAKEN && session->request.pid);
}

static int configure_when_free(struct measurement *measurement, unsigned int pass)
{
	struct rawpmc_session *session = measurement->session;

	for (bool told = false;; told = true) {
		int err = session_configure(session, &session->plan.runs[pass]);

		if (!is_worth_waiting(session))
			return err;
		if (!measurement->options->wait)
			return failure(err, "%s, as --wait does", rawpmc_last_error());
		if (signals_stop_request())
			return err;
		if (!told)
			note("waiting: %.*s",
			     (int)(strrchr(rawpmc_last_error(), ';') - rawpmc_last_error()),
			     rawpmc_last_error());
		session_release(session);
		signals_wait(NULL, 0, RETRY_NS);
	}
}

static int configure(struct measurement *measurement, unsigned int pass)
{
	struct rawpmc_session *session = measurement->session;
	bool paused = false;
	int err, status;

	for (int attempt = 1;; attempt++) {
		err = configure_when_free(measurement, pass);
		if (attempt == MAX_ATTEMPTS || (session->refusal != RAWPMC_REFUSED_RESERVED &&
						session->refusal != RAWPMC_REFUSED_COUNTER_BUSY))
			break;
		if (rawpmc_watchdog_is_on()) {
			status = pause_watchdog(measurement->options);
			if (status)
				return status;
			paused = true;
		} else if (session->refusal == RAWPMC_REFUSED_COUNTER_BUSY &&
			   (measurement->begun || !avoid_busy_counters(session))) {
			break;
		}
	}
	if (!session->refusal && paused && !measurement->paused_watchdog)
		note("the NMI watchdog is paused until the run ends");
	measurement->paused_watchdog |= paused;
	if (!err && measurement->child.pid && !session->request.pid)
		err = session_attach(session, measurement->child.pid, RAWPMC_ATTACH_ON_EXEC);
	return tell(session, err);
}

int try_counters(struct rawpmc_session *session, const struct options *options)
{
	int status = configure(&(struct measurement){ .options = options, .session = session }, 0);

	session_release(session);
	return status;
}

static int prepare_command(struct measurement *measurement)
{
	const struct options *options = measurement->options;
	bool on_stdout = !options->output || !strcmp(options->output, "-");

	if (!*options->words)
		return STATUS_OK;
	return child_prepare(
		&measurement->child,
		&(struct launch){
			.argv = options->words,
			.cpus = options->pin && !options->pid && !options->request.cgroups ?
					&options->request.cpus :
					NULL,
			.setting = options->enclave_opt_in ? OPT_IN_SETTING : NULL,
			.off_stdout = measurement->client->takes_terminal ||
				      (on_stdout && chosen_format(options) != &table_format),
			.off_terminal = measurement->client->takes_terminal,
		});
}

/* A thread that is inside takes it up at its next exit, which the start forces. */
static int opt_in(struct measurement *measurement)
{
	pid_t attached = (pid_t)measurement->options->pid;

	if (!measurement->options->enclave_opt_in)
		return STATUS_OK;
	return opt_in_begin(&measurement->opt_in, attached ?: measurement->child.pid, !attached);
}

static int start(struct measurement *measurement)
{
	int err = 0, status;

	if (measurement->child.pid)
		child_adopt_orphans(&measurement->child);
	while (!signals_stop_request() &&
	       (err = rawpmc_session_start(measurement->session)) == -EAGAIN)
		signals_wait(NULL, 0, VISIT_NS);
	if (!measurement->session->run.start_ns && signals_stop_request())
		return SINK_ENOUGH;
	if (err || !measurement->child.pid)
		return explain_error(err);
	status = child_release(&measurement->child, *measurement->options->words);
	if (status) {
		child_end(&measurement->child, 0);
		measurement->outcome.exit_status = measurement->child.exit_status;
	}
	return status;
}

/* It outlasts the sinks, of which a flight recorder has one for each dump. */
static struct tracker *open_tracker(const struct rawpmc_session *session,
				    const struct options *options)
{
	const struct session_request *request = &session->request;
	uint32_t flags = session->run.params.flags;
	struct tracker *tracker;

	if (!(flags & RAWPMC_CONFIG_IP) || session->joined)
		return NULL;
	tracker = tracker_open(flags & RAWPMC_CONFIG_MAPPINGS ? session->pmc : NULL,
			       request->last_ns);
	tracker_use_enclaves(tracker, options->placements, options->nr_placements);
	/* By the time of a dump, any process that is on these CPUs now may be gone. */
	if (request->pid || (request->last_ns && !(flags & RAWPMC_CONFIG_TASK)))
		tracker_read_tree(tracker, request->pid ?: 1);
	return tracker;
}

static int run_once(struct measurement *measurement, unsigned int number)
{
	struct rawpmc_session *session = measurement->session;
	/* Before the control descriptor exists, which the child would keep open. */
	int status = prepare_command(measurement);

	if (!status && !session->joined)
		status = configure(measurement, number % session->plan.nr_passes);
	/* Starting over would repeat the runs so far. */
	if (status == STATUS_NEEDS_ROOT && number)
		status = start_over_as_root(NULL, NULL);
	session->run.repeat = number / session->plan.nr_passes;
	if (!number)
		measurement->experiment = (struct experiment){
			.columns = session->plan.columns,
			.metrics = session->metrics,
			.nr_repeats = measurement->options->nr_repeats,
			.nr_passes = session->plan.nr_passes,
			.command =
				*measurement->options->words ? measurement->options->words : NULL,
		};
	measurement->experiment.tracker =
		status ? NULL : open_tracker(session, measurement->options);
	status = status ?: opt_in(measurement) ?: start(measurement) ?: collect_run(measurement);
	opt_in_end(&measurement->opt_in);
	tracker_close(measurement->experiment.tracker);
	session_release(session);
	child_end(&measurement->child, SIGTERM);
	return status;
}

static int measure_session(struct rawpmc_session *session, const struct options *options,
			   const struct client *client)
{
	struct measurement measurement = { options, client, session, .child.socket = -1 };
	int status = client->open_sink(&measurement.sink, options);

	if (status)
		return status;
	affinity_avoid(&session->request.cpus);
	signals_catch();
	for (unsigned int number = 0; number < options->nr_repeats * session->plan.nr_passes;
	     number++) {
		status = run_once(&measurement, number);
		if (status || measurement.outcome.exit_status || signals_stop_request())
			break;
	}
	watchdog_release();
	status = finish_sink(&measurement, measurement.lost_dump ? STATUS_FAILURE : status);
	return measurement.outcome.exit_status > 0 ? measurement.outcome.exit_status : status;
}

int measure_joined(struct rawpmc_session *session, const struct options *options,
		   const struct client *client)
{
	int err;

	if (options->request.params.flags & RAWPMC_CONFIG_PER_THREAD &&
	    !(session->run.params.flags & RAWPMC_CONFIG_PER_THREAD))
		return bad_usage(
			"that measurement is not split by thread; start it with --per-thread");
	invoker_files_begin();
	err = session_derive_metrics(session);
	invoker_files_end();
	return tell(session, err) ?: measure_session(session, options, client);
}

int measure(const struct options *options, const struct client *client)
{
	struct rawpmc_session *session;
	int err, status = explain_error(session_open(&session, &options->request));

	if (!status) {
		/* The user names the tables, so root does not read them. */
		invoker_files_begin();
		err = session_plan(session);
		invoker_files_end();
		status = tell(session, err) ?: measure_session(session, options, client);
	}
	rawpmc_session_close(session);
	return status;
}
