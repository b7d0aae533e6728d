// SPDX-License-Identifier: GPL-2.0
/* The plain report: where a recording came from, its totals, their distribution and its marks. */
#include <inttypes.h>
#include <time.h>

#include "output/metrics.h"
#include "output/text.h"
#include "report/report.h"

#define MAX_NAMES 20

struct mark_name {
	char name[RAWPMC_LONG_NAME_SIZE];
	bool is_region;
	double first;
};

struct overview {
	const struct rawpmc_info *info;
	char **harness;
	unsigned int nr_names;
	bool more_names;
	struct mark_name names[MAX_NAMES];
};

static int note_harness(void *context, const struct rawpmc_code *code)
{
	return take_harness(((struct overview *)context)->harness, code);
}

static int note_mark(void *context, unsigned int scope, const struct rawpmc_record *record)
{
	struct overview *overview = context;
	const char *text = rawpmc_record_name(record, overview->info->params->nr_events);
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
	name->first = seconds_into_run(overview->info, record->time_ns);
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

static void print_cpus(const struct rawpmc_info *info, FILE *out)
{
	fprintf(out, "%-10s", info->nr_cpus > 1 ? "CPUs" : "CPU");
	for (unsigned int first = 0, last = 0; first < info->nr_cpus; first = ++last) {
		while (last + 1 < info->nr_cpus &&
		       info->scopes[last + 1]->cpu == info->scopes[last]->cpu + 1)
			last++;
		fprintf(out, "%s%d", first ? "," : "", info->scopes[first]->cpu);
		if (last > first)
			fprintf(out, "-%d", info->scopes[last]->cpu);
	}
	fputc('\n', out);
}

static void print_selectors(const struct rawpmc_session *session, FILE *out)
{
	const struct rawpmc_event *event;
	const char *title = "Events";

	for (unsigned int i = 0; (event = rawpmc_session_event(session, 0, i)); i++) {
		if ((event->kind != RAWPMC_EVENT_GENERAL && event->kind != RAWPMC_EVENT_FIXED) ||
		    event->flags & RAWPMC_EVENT_SET_CYCLES)
			continue;
		print_fact(out, title,
			   g_strdup_printf("%s: selector %#" PRIx64 " on %s counter %u",
					   event->name, (uint64_t)event->select,
					   event->kind == RAWPMC_EVENT_FIXED ? "fixed" : "general",
					   event->counter));
		title = "";
	}
}

static void print_origin(const struct rawpmc_session *session, FILE *out)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	const struct rawpmc_pmu_info *pmu = info->scopes[0]->pmu;
	time_t started =
		(time_t)((info->realtime_ns - info->monotonic_ns + info->start_ns) / NS_PER_SEC);
	char date[64] = "";
	struct tm parts;

	if (localtime_r(&started, &parts))
		strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S %z", &parts);
	print_fact(out, "Recorded",
		   g_strdup_printf("%s by %s on %s", date, info->tool, info->kernel));
	print_fact(out, "Machine",
		   g_strdup_printf("%s (family %u, model %u, stepping %u)", info->cpu_name,
				   pmu->family, pmu->model, pmu->stepping));
	if (info->command)
		print_fact(out, "Command", command_line(info->command));
	if (info->exit_status)
		print_fact(out, "", g_strdup_printf("failed with status %d", info->exit_status));
	print_cpus(info, out);
	if (info->params->interval_ns)
		print_fact(out, "Interval", g_strdup(time_text(info->params->interval_ns).text));
	else if (info->params->flags & RAWPMC_CONFIG_FREQUENCY)
		print_fact(out, "Frequency",
			   g_strdup_printf("%s samples a second",
					   grouped(info->params->period).text));
	else if (info->has_intervals)
		print_fact(out, "Period",
			   g_strdup_printf("%s events", grouped(info->params->period).text));
	print_selectors(session, out);
	fputc('\n', out);
}

static void print_distribution(struct rawpmc_session *session, FILE *out)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	uint64_t interval_ns = info->params->interval_ns;
	bool together = counts_only_tasks(info) && interval_ns && info->params->nr_sets <= 1;
	bool any = false, approximate = false;
	struct grid grid;

	for (unsigned int column = 0; column < info->nr_columns; column++) {
		const struct rawpmc_samples *rows =
			rawpmc_session_total(session, info->quantities[column])->intervals;

		any |= rows->count > 0;
		approximate |= rows->approximate;
	}
	if (!any)
		return;
	fprintf(out, "\nIn one whole %s%s on %s%s:\n", interval_ns ? "interval of " : "period",
		interval_ns ? time_text(interval_ns).text : "",
		together && info->nr_cpus > 1 ? "all CPUs together" : "one CPU",
		approximate ? " (median and p99 are approximate, within 1%)" : "");
	grid_init(&grid, &table_format, "event,min,median,p99,max,rows");
	for (unsigned int column = 0; column < info->nr_columns; column++) {
		const struct rawpmc_quantity *event = info->quantities[column];
		const struct rawpmc_samples *rows = rawpmc_session_total(session, event)->intervals;

		grid_text(&grid, event->name);
		grid_value(&grid, event, rows->min);
		grid_value(&grid, event, rows->median);
		grid_value(&grid, event, rows->p99);
		grid_value(&grid, event, rows->max);
		grid_count(&grid, rows->count);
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
	static const struct rawpmc_hooks hooks = { .size = sizeof(hooks),
						   .record = note_mark,
						   .code = note_harness };
	struct rawpmc_session *session = request->sessions[0];
	struct overview overview = { .info = rawpmc_session_info(session),
				     .harness = request->harnesses };
	g_autofree char *origin = NULL;
	size_t size;
	FILE *out = open_memstream(&origin, &size);
	int status;

	if (!out)
		return fail("out of memory");
	/* The replay goes on to other runs, and cuts them. */
	print_origin(session, out);
	fclose(out);
	status = replay(session, &hooks, &overview);
	if (has_failed(status) || output_commit(&request->output, false))
		return status;
	out = request->output.file;
	fputs(origin, out);
	print_totals(session, out);
	print_distribution(session, out);
	print_marks(&overview, out);
	fputc('\n', out);
	print_disturbances(overview.info, out);
	if (has_samples(session) && !quiet)
		fputs("It has samples, which --hotspots ranks.\n", out);
	return status;
}
