// SPDX-License-Identifier: GPL-2.0
/* rawpmc export. Its sink adds rows to running totals, and publishes a page of them. */
#include <math.h>
#include <stdlib.h>

#include "commands.h"
#include "export/export.h"
#include "measure/measure.h"
#include "output/metrics.h"

/* However short the interval, nobody scrapes more often than this. */
#define PUBLISH_NS (100 * NS_PER_MS)

struct exporter {
	struct sink sink;
	/* Those of the scopes, and then those of the cgroups and of the counts of no known cgroup. */
	struct scope_series *series;
	unsigned int nr_series;
	struct server *server; /* or NULL */
	const char *textfile; /* or NULL */
	bool changed;
	uint64_t published_ns;
};

static int publish(struct exporter *exporter, bool running)
{
	char *page =
		format_page(exporter->sink.info, exporter->series, exporter->nr_series, running);
	int status = exporter->textfile ? textfile_write(exporter->textfile, page) : STATUS_OK;

	if (exporter->server)
		server_publish(exporter->server, page);
	free(page);
	exporter->changed = false;
	exporter->published_ns = monotonic_ns();
	return status;
}

/* With cgroups, a CPU's series keep only the events that belong to no task, such as energy. */
static int make_series(struct exporter *exporter)
{
	static const struct rawpmc_scope all_cpus = { .cpu = -1 };
	const struct rawpmc_info *info = exporter->sink.info;
	uint64_t by_cgroup = 0;

	exporter->nr_series = info->nr_scopes + info->nr_cgroups + 1;
	exporter->series = g_malloc0_n(exporter->nr_series, sizeof(*exporter->series));
	for (unsigned int i = 0; i < exporter->nr_series; i++) {
		struct scope_series *series = &exporter->series[i];
		unsigned int cgroup = i - info->nr_scopes;

		for (unsigned int metric = 0; metric < info->nr_metrics; metric++)
			series->metrics[metric] = NAN;
		if (i >= info->nr_scopes) {
			series->scope = cgroup < info->nr_cgroups ? &all_cpus : NULL;
			series->cgroup =
				series->scope ? info->cgroups[cgroup] : RAWPMC_UNKNOWN_TASK;
			series->columns = by_cgroup;
			continue;
		}
		series->scope = info->scopes[i];
		by_cgroup |= series->scope->task_columns;
		series->columns = series->scope->columns & ~by_cgroup;
		if (rawpmc_sum_new(&series->interval))
			return explain_error(-ENOMEM);
	}
	return STATUS_OK;
}

/* The server's thread starts only now, so that it too keeps off the counted CPUs. */
static int export_begin_run(void *context)
{
	struct exporter *exporter = context;
	int status = make_series(exporter) ?: publish(exporter, true);

	return status || !exporter->server ? status : server_start(exporter->server);
}

/* A multiplexed event was counted for its share of a cgroup's own cycles. */
static uint64_t counted_ns(const struct rawpmc_row *interval, unsigned int column)
{
	const struct rawpmc_coverage *coverage = &interval->coverage[column];

	if (!interval->task)
		return coverage->ns;
	if (!coverage->all_cycles)
		return interval->elapsed_ns;
	return round_count((double)interval->elapsed_ns * (double)coverage->cycles /
			   (double)coverage->all_cycles);
}

/* Wrong counts give no metric. */
static void add_interval(struct exporter *exporter, struct scope_series *series,
			 const struct rawpmc_row *interval)
{
	const struct rawpmc_info *info = exporter->sink.info;
	bool has_metrics = interval->elapsed_ns >= RAWPMC_MIN_INTERVAL_NS / 2 &&
			   (series->cgroup || !info->nr_cgroups);

	series->elapsed_ns += interval->elapsed_ns;
	for_each_bit(column, interval->measured) {
		series->counts[column] += interval->counts[column];
		series->counted_ns[column] += counted_ns(interval, column);
	}
	for (unsigned int i = 0; has_metrics && i < info->nr_metrics; i++)
		series->metrics[i] = interval->flags & RAWPMC_ROW_COMPROMISED ?
					     NAN :
					     rawpmc_row_estimate(interval, info->metrics[i]);
	exporter->changed = true;
}

static int export_sum(void *context, const struct rawpmc_row *sum)
{
	struct exporter *exporter = context;
	const struct rawpmc_info *info = exporter->sink.info;

	for (size_t i = 0; i < sum->nr_parts; i++) {
		uint32_t cgroup = sum->parts[i]->task->cgroup;
		struct scope_series *series =
			&exporter->series[info->nr_scopes +
					  (cgroup < info->nr_cgroups ? cgroup : info->nr_cgroups)];

		series->scope = sum->scope;
		add_interval(exporter, series, sum->parts[i]);
	}
	return STATUS_OK;
}

static int export_row(void *context, const struct rawpmc_row *row)
{
	struct exporter *exporter = context;
	struct scope_series *series = &exporter->series[row->scope->index];

	series->interrupts += row->interrupts;
	for_each_bit(flag, row->flags & (BIT64(RAWPMC_NR_ROW_FLAGS) - 1))
		series->flagged[flag]++;
	if (rawpmc_sum_add(series->interval, row))
		return explain_error(-ENOMEM);
	if (row->ended_by != RAWPMC_RECORD_SLICE) {
		add_interval(exporter, series, rawpmc_sum_row(series->interval));
		rawpmc_sum_clear(series->interval);
	}
	return STATUS_OK;
}

static int export_idle(struct sink *sink)
{
	struct exporter *exporter = outer(sink, struct exporter);

	if (!exporter->changed || monotonic_ns() - exporter->published_ns < PUBLISH_NS)
		return STATUS_OK;
	return publish(exporter, true);
}

static int export_end_run(void *exporter)
{
	return publish(exporter, false);
}

static int export_finish(struct sink *sink)
{
	struct exporter *exporter = outer(sink, struct exporter);
	int verdict = flags_verdict(sink->info->summary->flags);

	server_close(exporter->server);
	print_warnings(sink->info, stderr);
	for (unsigned int i = 0; i < exporter->nr_series; i++)
		rawpmc_sum_free(exporter->series[i].interval);
	free(exporter->series);
	free(exporter);
	return verdict;
}

static int open_exporter(struct sink **sink, const struct measurement *measurement)
{
	const struct options *options = measurement->options;
	const struct rawpmc_hooks hooks = { .size = sizeof(hooks),
					    .begin_run = export_begin_run,
					    .row = export_row,
					    .sum = options->request.cgroups ? export_sum : NULL,
					    .end_run = export_end_run };
	struct exporter *exporter = g_malloc0(sizeof(*exporter));
	int status = options->output ? textfile_check(options->output) : STATUS_OK;

	if (!status && (options->listen || !options->output))
		status = server_open(&exporter->server, options->listen ?: DEFAULT_PORT);
	if (status) {
		server_close(exporter->server);
		free(exporter);
		return status;
	}
	exporter->textfile = options->output;
	sink_attach(&exporter->sink, measurement->session, &hooks);
	exporter->sink.idle = export_idle;
	exporter->sink.finish = export_finish;
	*sink = &exporter->sink;
	return STATUS_OK;
}

static int run_export(struct options *options)
{
	static const struct client client = { .open_sink = open_exporter };
	struct rawpmc_request *request = &options->request;

	if (!request->interval_ns && !options->every)
		request->interval_ns = NS_PER_SEC;
	return settle_measurement(options) ?: measure(options, &client);
}

const struct command export_command = {
	.name = "export",
	.summary = "serve running totals to Prometheus",
	.arguments = "[OPTIONS] [[--] CMD...]",
	.purpose = "Serve running totals and metrics in Prometheus's text format.\n"
		   "They are brought up to date each second, or as -i says.",
	.examples =
		"  rawpmc export -c all -e instructions,cycles -M ipc\n"
		"  rawpmc export -c all -M cache --listen 0.0.0.0:" DEFAULT_PORT "\n"
		"  rawpmc export -G 'system.slice/*.service' -M ipc\n"
		"  rawpmc export -c all --textfile /var/lib/prometheus/node-exporter/rawpmc.prom\n",
	.launches = true,
	.run = run_export,
};
