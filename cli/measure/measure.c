// SPDX-License-Identifier: GPL-2.0
/* Getting each run started: the counters, the enclaves and CMD. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/heap.h"
#include "measure/measure.h"
#include "output/regions.h"
#include "symbols/tracker.h"

#define JOIN_RETRY_NS (10 * NS_PER_MS)

static int open_printer(struct sink **sink, const struct measurement *measurement)
{
	const struct options *options = measurement->options;

	if (options->view.number == VIEW_REGIONS)
		return regions_open(sink, measurement->session, chosen_format(options),
				    options->output);
	return printer_open(sink, measurement->session, chosen_format(options),
			    chosen_rows(options),
			    options->request.flags & RAWPMC_REQUEST_PER_THREAD, options->output);
}

const struct client rows_client = { .open_sink = open_printer };

/* Print the library's new notes, and then its error. */
static int tell(struct measurement *measurement, int err)
{
	const char *notes = rawpmc_session_notes(measurement->session);

	print_notes(notes + measurement->notes_shown);
	measurement->notes_shown = strlen(notes);
	return explain_error(err);
}

static int configure_session(void *session, uint32_t *refusal)
{
	int err = rawpmc_session_configure(session);

	*refusal = rawpmc_session_info(session)->refusal;
	return err;
}

static int plan_session(void *session)
{
	return rawpmc_session_plan(session);
}

static int configure(struct measurement *measurement)
{
	const struct claim claim = { configure_session, plan_session, measurement->session };
	int status = claim_counters(&claim, measurement->options), err = 0;

	if (!status && measurement->child.pid && !measurement->options->pid)
		err = rawpmc_session_attach(measurement->session, measurement->child.pid,
					    RAWPMC_ATTACH_ON_EXEC);
	return status ?: tell(measurement, err);
}

static int open_heap(struct measurement *measurement)
{
	int status;

	if (!measurement->options->heap)
		return STATUS_OK;
	invoker_files_begin();
	status = heap_open(&measurement->heap);
	invoker_files_end();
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
					&options->cpus :
					NULL,
			.settings = { options->enclave_opt_in ? OPT_IN_SETTING : NULL,
				      heap_setting(measurement->heap) },
			.preload = options->preload,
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
	int err = -EAGAIN, status;

	if (measurement->child.pid)
		child_adopt_orphans(&measurement->child);
	while (!signals_stop_request() &&
	       (err = rawpmc_session_start(measurement->session)) == -EAGAIN)
		signals_wait(NULL, 0, JOIN_RETRY_NS);
	if (err && signals_stop_request())
		return SINK_ENOUGH;
	if (err || !measurement->child.pid)
		return explain_error(err);
	status = child_release(&measurement->child, *measurement->options->words);
	if (status) {
		child_end(&measurement->child, 0);
		measurement->exit_status = measurement->child.exit_status;
	}
	return status;
}

/* It outlasts the sinks, of which a flight recorder has one for each dump. */
static struct tracker *open_tracker(const struct measurement *measurement)
{
	const struct options *options = measurement->options;
	const struct rawpmc_info *info = measurement->info;
	const struct rawpmc_request *request = &options->request;
	uint32_t flags = info->params->flags;
	struct tracker *tracker;

	if (!(flags & RAWPMC_CONFIG_IP) || !info->control)
		return NULL;
	tracker = tracker_open(flags & RAWPMC_CONFIG_MAPPINGS ? info->control : NULL,
			       request->last_ns);
	tracker_use_enclaves(tracker, options->placements, options->nr_placements);
	if (flags & RAWPMC_CONFIG_DATA)
		tracker_follow_data(tracker, measurement->heap);
	/* By the time of a dump, any process that is on these CPUs now may be gone. */
	if (request->pid || (request->last_ns && !(flags & RAWPMC_CONFIG_TASK)))
		tracker_read_tree(tracker, request->pid ?: 1);
	return tracker;
}

static int run_once(struct measurement *measurement, unsigned int number)
{
	/* Before the control descriptor exists, which the child would keep open. */
	int status = open_heap(measurement)		  ?:
			     prepare_command(measurement) ?:
							    configure(measurement);

	/* Starting over would repeat the runs so far. */
	if (status == STATUS_NEEDS_ROOT && number)
		status = start_over_as_root(NULL, NULL);
	measurement->tracker = status ? NULL : open_tracker(measurement);
	status = status ?: opt_in(measurement) ?: start(measurement) ?: collect_run(measurement);
	opt_in_end(&measurement->opt_in);
	tracker_close(measurement->tracker);
	measurement->tracker = NULL;
	g_clear_pointer(&measurement->heap, heap_close);
	rawpmc_session_release(measurement->session);
	child_end(&measurement->child, SIGTERM);
	return status;
}

static void avoid_counted_cpus(const struct rawpmc_info *info)
{
	struct cpuset counted = {};

	for (unsigned int i = 0; i < info->nr_cpus; i++)
		cpuset_add(&counted, info->scopes[i]->cpu);
	affinity_avoid(&counted);
}

int measure_session(struct rawpmc_session *session, const struct options *options,
		    const struct client *client)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	struct measurement measurement = { options, client, session, info, .child.socket = -1 };
	int err, status;

	/* The user names the tables, so root does not read them. */
	invoker_files_begin();
	err = rawpmc_session_plan(session);
	invoker_files_end();
	status = tell(&measurement, err) ?: client->open_sink(&measurement.sink, &measurement);
	if (status)
		return status;
	avoid_counted_cpus(info);
	signals_catch();
	for (unsigned int number = 0; number < info->nr_repeats * info->nr_passes; number++) {
		status = run_once(&measurement, number);
		if (status || measurement.exit_status || signals_stop_request())
			break;
	}
	status = finish_sink(&measurement, measurement.lost_dump ? STATUS_FAILURE : status);
	return measurement.exit_status > 0 ? measurement.exit_status : status;
}

int measure(const struct options *options, const struct client *client)
{
	struct rawpmc_session *session;
	int status = explain_error(rawpmc_session_new(&session, &options->request)) ?:
			     measure_session(session, options, client);

	rawpmc_session_close(session);
	return status;
}
