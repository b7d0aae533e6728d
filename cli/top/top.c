// SPDX-License-Identifier: GPL-2.0
/* rawpmc top. Its sink joins rows into frames, and keeps the recent ones. */
#include <math.h>
#include <unistd.h>

#include "commands.h"
#include "measure/measure.h"
#include "output/metrics.h"
#include "top/top.h"

static void add_series(struct top *top, unsigned int scope, const struct rawpmc_quantity *quantity)
{
	top->series = g_realloc_n(top->series, top->nr_series + 1, sizeof(*top->series));
	top->series[top->nr_series++] = (struct series){ .scope = scope, .quantity = quantity };
	top->feeds[scope].nr_series++;
}

/* It has just the one run. */
static int top_begin_run(void *context)
{
	struct top *top = context;
	const struct rawpmc_info *info = top->sink.info;

	top->nr_feeds = info->nr_scopes;
	top->feeds = g_malloc0_n(top->nr_feeds, sizeof(*top->feeds));
	for (unsigned int scope = 0; scope < top->nr_feeds; scope++) {
		if (rawpmc_sum_new(&top->feeds[scope].frame))
			return explain_error(-ENOMEM);
		top->feeds[scope].first_series = top->nr_series;
		for_each_quantity(quantity, info->quantities)
			if (!(quantity->columns & ~info->scopes[scope]->columns))
				add_series(top, scope, quantity);
	}
	top->changed = true;
	return screen_open(&top->screen);
}

static void close_frame(struct top *top, struct feed *feed, const struct rawpmc_row *frame)
{
	for (size_t i = 0; i < feed->nr_series; i++) {
		struct series *series = &top->series[feed->first_series + i];
		const struct rawpmc_quantity *quantity = series->quantity;
		double value = rawpmc_row_estimate(frame, quantity);

		if (!is_metric(quantity) && frame->measured & quantity->columns) {
			value *= NS_PER_SEC / (double)frame->elapsed_ns;
			series->total += frame->counts[quantity->index];
			series->counted = true;
		}
		series->history[feed->nr_frames % HISTORY] = (float)value;
	}
	feed->nr_frames++;
	feed->shown_flags = frame->flags | (feed->shown_flags & RAWPMC_ROW_COMPROMISED);
	rawpmc_sum_clear(feed->frame);
	top->changed = true;
}

static int top_row(void *context, const struct rawpmc_row *row)
{
	struct top *top = context;
	struct feed *feed = &top->feeds[row->scope->index];
	const struct rawpmc_row *frame;

	if (rawpmc_sum_add(feed->frame, row))
		return explain_error(-ENOMEM);
	frame = rawpmc_sum_row(feed->frame);
	/* A little less, or an interval that is a nanosecond short would wait for the next. */
	if (frame->elapsed_ns >= FRAME_NS - FRAME_NS / 50)
		close_frame(top, feed, frame);
	return STATUS_OK;
}

static int top_idle(struct sink *sink)
{
	struct top *top = outer(sink, struct top);

	return top->screen ? screen_update(top) : STATUS_OK;
}

static int top_finish(struct sink *sink)
{
	struct top *top = outer(sink, struct top);
	int verdict = flags_verdict(sink->info->summary->flags);

	if (top->screen) {
		screen_close(&top->screen);
		print_summary(sink->session);
	}
	for (unsigned int i = 0; i < top->nr_feeds; i++)
		rawpmc_sum_free(top->feeds[i].frame);
	free(top->series);
	free(top->feeds);
	free(top);
	return verdict;
}

static int check_terminal(void)
{
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return STATUS_OK;
	return bad_usage(
		"top needs a terminal; for a file or a pipe, use 'rawpmc -i 1s', 'rawpmc follow' or 'rawpmc record'");
}

int top_sink_open(struct sink **sink, struct rawpmc_session *session)
{
	static const struct rawpmc_hooks hooks = { .size = sizeof(hooks),
						   .begin_run = top_begin_run,
						   .row = top_row };
	struct top *top;

	if (check_terminal())
		return STATUS_USAGE;
	top = g_malloc0(sizeof(*top));
	sink_attach(&top->sink, session, &hooks);
	top->sink.idle = top_idle;
	top->sink.finish = top_finish;
	*sink = &top->sink;
	return STATUS_OK;
}

static int open_top(struct sink **sink, const struct measurement *measurement)
{
	if (measurement->options->request.flags & RAWPMC_REQUEST_ADDRESSES)
		return check_terminal() ?: functions_sink_open(sink, measurement);
	return top_sink_open(sink, measurement->session);
}

static bool shows_functions(const struct options *options)
{
	return options->request.flags & RAWPMC_REQUEST_ADDRESSES || options->frequency ||
	       options->sample_period;
}

/* Whether the options ask for something that only a measurement of top's own can give. */
static bool describes_run(const struct options *options)
{
	const struct rawpmc_request *request = &options->request;

	return request->events || names_metrics(options) || request->detail || request->tables ||
	       request->trigger || request->flags & RAWPMC_REQUEST_MULTIPLEX ||
	       request->interval_ns || request->cgroups || options->pid || *options->words ||
	       request->nr_slots || shows_functions(options) ||
	       request->flags & (RAWPMC_REQUEST_EVERY_CPU | RAWPMC_REQUEST_EXCLUSIVE);
}

static int run_top(struct options *options)
{
	static const struct client client = { open_top, .takes_terminal = true };
	struct rawpmc_request *request = &options->request, joining;
	bool starts = describes_run(options);
	struct rawpmc_session *session = NULL;
	int status, err;

	if (starts && request->owner)
		return bad_usage(
			"--owner joins a measurement as it is; leave out the options that describe a new one");
	if (!request->interval_ns && !options->every && !shows_functions(options))
		request->interval_ns = FRAME_NS;
	if (!request->cpus && !*options->words && !options->pid)
		cpuset_from_sysfs(&options->cpus, "online");
	request->flags |= RAWPMC_REQUEST_TASK_TOTALS;
	status = settle_measurement(options);
	if (status)
		return status;

	joining = *request;
	joining.flags |= RAWPMC_REQUEST_JOIN;
	err = starts ? 0 : rawpmc_session_new(&session, &joining);
	starts |= err == -ENOENT && !request->owner;
	if (!starts)
		status = explain_error(err) ?: measure_session(session, options, &client);
	rawpmc_session_close(session);
	return starts ? measure(options, &client) : status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch rates or functions live",
	.arguments = "[OPTIONS] [[--] CMD...]",
	.purpose = "Watch rates live, or with --ip or -g the functions that run.\n"
		   "Unless the options describe a new measurement, join the running one, if any.",
	.examples = "  rawpmc top\n"
		    "  rawpmc top -g -p 1234\n"
		    "  rawpmc top -c 0-3 -M cache -i 250ms\n",
	.launches = true,
	.run = run_top,
};
