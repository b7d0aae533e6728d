// SPDX-License-Identifier: GPL-2.0
/* rawpmc top. Its sink joins rows into frames, and keeps the recent ones. */
#include <math.h>
#include <unistd.h>

#include "util/collect.h"
#include "commands.h"
#include "measure/measure.h"
#include "top/top.h"

static void add_series(struct top *top, unsigned int scope, unsigned int index)
{
	top->series = grow(top->series, top->nr_series, sizeof(*top->series));
	top->series[top->nr_series++] = (struct series){ .scope = scope, .index = index };
	top->feeds[scope].nr_series++;
}

static int top_begin_run(struct totals *totals, const struct run *run)
{
	const struct metrics *metrics = &totals->experiment->metrics;
	struct top *top = outer(totals, struct top);

	free(top->feeds);
	top->feeds = xcalloc(totals->rows.nr_scopes, sizeof(*top->feeds));
	top->nr_series = 0;
	for (unsigned int scope = 0; scope < totals->rows.nr_scopes; scope++) {
		uint64_t present = totals->rows.scopes[scope].layout.present;

		top->feeds[scope].first_series = top->nr_series;
		for_each_bit(column, present)
			add_series(top, scope, column);
		for (unsigned int i = 0; i < metrics->count; i++)
			if (!(metrics->list[i].needs & ~present))
				add_series(top, scope, MAX_COLUMNS + i);
	}
	top->changed = true;
	return top->screen ? STATUS_OK : screen_open(top);
}

static void close_frame(struct top *top, struct feed *feed)
{
	const struct metrics *metrics = &top->totals.experiment->metrics;
	struct metric_input input = { .seconds = (double)feed->elapsed_ns / NS_PER_SEC };

	/* A multiplexed event is scaled up to the whole frame. */
	for (unsigned int column = 0; column < MAX_COLUMNS; column++)
		input.counts[column] = NAN;
	for_each_bit(column, feed->cells.measured)
		input.counts[column] = (double)feed->cells.counts[column] *
				       (double)feed->elapsed_ns /
				       (double)(feed->counted_ns[column] ?: 1);
	for (size_t i = 0; i < feed->nr_series; i++) {
		struct series *series = &top->series[feed->first_series + i];
		double value = NAN;

		if (series->index >= MAX_COLUMNS) {
			value = metric_result(metrics, series->index - MAX_COLUMNS, &input).value;
		} else if (feed->cells.measured & BIT64(series->index)) {
			value = input.counts[series->index] / input.seconds;
			series->total += feed->cells.counts[series->index];
			series->counted = true;
		}
		series->history[feed->nr_frames % HISTORY] = (float)value;
	}
	*feed = (struct feed){
		.nr_frames = feed->nr_frames + 1,
		.shown_flags = feed->flags | (feed->shown_flags & ROW_COMPROMISED),
		.first_series = feed->first_series,
		.nr_series = feed->nr_series,
	};
	top->changed = true;
}

static int top_row(struct totals *totals, const struct row *row)
{
	struct top *top = outer(totals, struct top);
	struct feed *feed = &top->feeds[row->scope];

	feed->elapsed_ns += row->elapsed_ns;
	feed->flags |= row->flags;
	add_cells(&feed->cells, &row->cells, row->cells.measured);
	for_each_bit(column, row->cells.measured)
		feed->counted_ns[column] += row->elapsed_ns;
	/* A little less, or an interval that is a nanosecond short would wait for the next. */
	if (feed->elapsed_ns >= FRAME_NS - FRAME_NS / 50)
		close_frame(top, feed);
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
	int verdict = totals_close(&top->totals);

	if (top->screen) {
		screen_close(top);
		print_summary(&top->totals);
	}
	totals_free(&top->totals);
	free(top->series);
	free(top->feeds);
	free(top);
	return verdict;
}

int top_sink_open(struct sink **sink)
{
	static const struct totals_hooks hooks = { .begin_run = top_begin_run, .row = top_row };
	struct top *top;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return bad_usage(
			"top needs a terminal; for a file or a pipe, use 'rawpmc -i 1s' or 'rawpmc follow'");
	top = xcalloc(1, sizeof(*top));
	totals_init(&top->totals, &hooks);
	top->totals.sink.idle = top_idle;
	top->totals.sink.finish = top_finish;
	*sink = &top->totals.sink;
	return STATUS_OK;
}

static int open_top(struct sink **sink, const struct options *options)
{
	return top_sink_open(sink);
}

/* Whether the options ask for something that only a measurement of top's own can give. */
static bool describes_run(const struct options *options)
{
	const struct session_request *request = &options->request;
	const struct plan_request *plan = &request->plan;

	return plan->events || asks_for_metrics(plan) || plan->detail || plan->tables ||
	       plan->trigger || plan->mode != PLAN_REFUSE || request->params.interval_ns ||
	       request->cgroups || options->pid || *options->words || options->nr_slots ||
	       options->wait;
}

static int run_top(struct options *options)
{
	static const struct client client = { open_top, .takes_terminal = true };
	struct session_request *request = &options->request;
	bool starts = describes_run(options);
	struct cpuset chosen = request->cpus;
	struct rawpmc_session *session = NULL;
	int status, err;

	if (starts && request->owner)
		return bad_usage(
			"--owner joins a measurement as it is; leave out the options that describe a new one");
	if (!request->params.interval_ns && !request->every)
		request->params.interval_ns = FRAME_NS;
	if (!cpuset_count(&chosen) && !*options->words && !options->pid)
		cpuset_from_sysfs(&request->cpus, "online");
	status = settle_measurement(options);
	if (status)
		return status;

	request->cpus = chosen;
	err = starts ? 0 : session_join(&session, request);
	starts |= err == -ENOENT && !request->owner;
	if (!starts)
		status = explain_error(err) ?: measure_joined(session, options, &client);
	rawpmc_session_close(session);
	return starts ? measure(options, &client) : status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch rates live",
	.arguments = "[OPTIONS] [[--] CMD...]",
	.purpose = "Watch rates live.\n"
		   "Unless the options describe a new measurement, join the running one, if any.",
	.examples = "  rawpmc top\n"
		    "  rawpmc top -c 0-3 -M cache -i 250ms\n",
	.launches = true,
	.run = run_top,
};
