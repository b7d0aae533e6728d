// SPDX-License-Identifier: GPL-2.0
/* The plain report: where a recording came from, its totals, their distribution and its marks. */
#include <inttypes.h>
#include <time.h>

#include "util/collect.h"
#include "output/text.h"
#include "report/report.h"

#define MAX_NAMES 20

struct mark_name {
	char name[RAWPMC_LONG_NAME_SIZE];
	bool is_region;
	double first;
};

struct overview {
	struct totals totals;
	unsigned int nr_names;
	bool more_names;
	struct mark_name names[MAX_NAMES];
};

static int note_mark(struct totals *totals, unsigned int index, const struct rawpmc_record *record)
{
	const char *text = rawpmc_record_name(record, totals->rows.params.nr_events);
	struct overview *overview = outer(totals, struct overview);
	struct mark_name *name = overview->names;

	if (!text || !*text)
		return STATUS_OK;
	for (; name < overview->names + overview->nr_names; name++)
		if (!strcmp(name->name, text))
			return STATUS_OK;
	if (overview->nr_names == MAX_NAMES) {
		overview->more_names = true;
		return STATUS_OK;
	}
	overview->nr_names++;
	snprintf(name->name, sizeof(name->name), "%s", text);
	name->is_region = record->type != RAWPMC_RECORD_MARK;
	name->first = seconds_into_run(totals, record->time_ns);
	return STATUS_OK;
}

/* It frees @text. */
static void print_fact(FILE *out, const char *title, char *text)
{
	char *clean = printable(text);

	fprintf(out, "%-10s%s\n", title, clean);
	free(clean);
	free(text);
}

static void print_cpus(const struct run *run, FILE *out)
{
	fprintf(out, "%-10s", run->nr_cpus > 1 ? "CPUs" : "CPU");
	for (unsigned int first = 0, last = 0; first < run->nr_cpus; first = ++last) {
		while (last + 1 < run->nr_cpus &&
		       run->cpus[last + 1].pmu.cpu == run->cpus[last].pmu.cpu + 1)
			last++;
		fprintf(out, "%s%u", first ? "," : "", run->cpus[first].pmu.cpu);
		if (last > first)
			fprintf(out, "-%u", run->cpus[last].pmu.cpu);
	}
	fputc('\n', out);
}

static void print_selectors(const struct run *run, FILE *out)
{
	const char *title = "Events";

	for (unsigned int i = 0; i < run->params.nr_events; i++) {
		const struct rawpmc_event *event = &run->cpus[0].events[i];

		if ((event->kind != RAWPMC_EVENT_GENERAL && event->kind != RAWPMC_EVENT_FIXED) ||
		    event->flags & RAWPMC_EVENT_SET_CYCLES)
			continue;
		print_fact(out, title,
			   xasprintf("%s: selector %#" PRIx64 " on %s counter %u", event->name,
				     (uint64_t)event->select,
				     event->kind == RAWPMC_EVENT_FIXED ? "fixed" : "general",
				     event->counter));
		title = "";
	}
}

static void print_origin(const struct recording *recording, FILE *out)
{
	const struct origin *origin = &recording->origin;
	const struct run *run = &recording->first_run;
	const struct rawpmc_pmu_info *pmu = &run->cpus[0].pmu;
	time_t started =
		(time_t)((origin->realtime_ns - origin->monotonic_ns + run->start_ns) / NS_PER_SEC);
	char date[64] = "";
	struct tm parts;

	if (localtime_r(&started, &parts))
		strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S %z", &parts);
	print_fact(out, "Recorded",
		   xasprintf("%s by %s on %s", date, origin->tool, origin->kernel));
	print_fact(out, "Machine",
		   xasprintf("%s (family %u, model %u, stepping %u)", origin->cpu, pmu->family,
			     pmu->model, pmu->stepping));
	if (recording->experiment.command)
		print_fact(out, "Command", command_line(recording->experiment.command));
	if (recording->exit_status)
		print_fact(out, "", xasprintf("failed with status %d", recording->exit_status));
	print_cpus(run, out);
	if (run->params.interval_ns)
		print_fact(out, "Interval", xstrdup(time_text(run->params.interval_ns).text));
	else if (has_intervals(&run->params))
		print_fact(out, "Period", xasprintf("%s events", grouped(run->params.period).text));
	print_selectors(run, out);
	fputc('\n', out);
}

static void print_distribution(struct totals *totals, FILE *out)
{
	const struct columns *columns = &totals->experiment->columns;
	uint64_t interval_ns = totals->rows.params.interval_ns;
	bool any = false, exact = true;
	struct grid grid;

	for (unsigned int column = 0; column < columns->count; column++) {
		any |= totals->columns[column].intervals.count > 0;
		exact &= distribution_is_exact(&totals->columns[column].intervals);
	}
	if (!any)
		return;
	fprintf(out, "\nIn one whole %s%s on %s%s:\n", interval_ns ? "interval of " : "period",
		interval_ns ? time_text(interval_ns).text : "",
		adds_up_intervals(&totals->rows.params) && totals->rows.nr_cpus > 1 ?
			"all CPUs together" :
			"one CPU",
		exact ? "" : " (median and p99 are approximate, within 1%)");
	grid_init(&grid, &table_format, "event,min,median,p99,max,rows");
	for (unsigned int column = 0; column < columns->count; column++) {
		struct distribution *distribution = &totals->columns[column].intervals;

		grid_text(&grid, columns->names[column]);
		if (distribution->count) {
			grid_count(&grid, distribution->min);
			grid_count(&grid, distribution_median(distribution));
			grid_count(&grid, distribution_percentile(distribution, 99));
			grid_count(&grid, distribution->max);
		} else {
			grid_skip(&grid, 4);
		}
		grid_count(&grid, distribution->count);
	}
	grid_print(&grid, out);
}

static void print_marks(const struct overview *overview, FILE *out)
{
	struct grid grid;

	if (!overview->nr_names)
		return;
	fputs(overview->more_names ? "\nThe first marks:\n" : "\nMarks:\n", out);
	grid_init(&grid, &table_format, "name,kind,first at (s)");
	for (unsigned int i = 0; i < overview->nr_names; i++) {
		grid_text(&grid, overview->names[i].name);
		grid_text(&grid, overview->names[i].is_region ? "region" : "mark");
		grid_number(&grid, overview->names[i].first, 6);
	}
	grid_print(&grid, out);
}

int report_overview(struct request *request)
{
	static const struct totals_hooks hooks = { .record = note_mark, .wants_intervals = true };
	struct overview *overview = xcalloc(1, sizeof(*overview));
	struct totals *totals = &overview->totals;
	int status = replay_totals(&request->options->window, request->recording, totals, &hooks);
	FILE *out = request->output.file;

	if (!has_failed(status) && !output_commit(&request->output, false)) {
		print_origin(request->recording, out);
		print_totals(totals, out);
		print_distribution(totals, out);
		print_marks(overview, out);
		fputc('\n', out);
		print_disturbances(totals, out);
	}
	totals_free(totals);
	free(overview);
	return status;
}
