// SPDX-License-Identifier: GPL-2.0
/* A trace in the JSON trace event format, which Perfetto opens. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "output/text.h"
#include "output/calls.h"
#include "report/report.h"

/* Counter tracks belong to a process, so each CPU plays one, above any real PID. */
#define FIRST_CPU_PID 5000000

struct trace {
	struct totals totals;
	struct output *output;
	struct matcher matcher;
	uint64_t unmarked_calls;
	char *tracks[MAX_COLUMNS + MAX_METRICS]; /* their names, quoted */
};

static int cpu_pid(const struct layout *layout)
{
	return FIRST_CPU_PID + layout->cpu;
}

static struct field microseconds(uint64_t ns)
{
	struct field field;

	snprintf(field.text, sizeof(field.text), "%llu.%03llu", ns / NS_PER_US, ns % NS_PER_US);
	return field;
}

/* The caller adds any other members, and the closing brace. */
static FILE *open_event(struct trace *trace, char phase, const char *quoted_name, uint64_t time_ns,
			uint32_t pid, uint32_t tid)
{
	fprintf(trace->output->file,
		",\n{\"ph\":\"%c\",\"name\":%s,\"ts\":%s,\"pid\":%u,\"tid\":%u", phase, quoted_name,
		microseconds(time_ns).text, pid, tid);
	return trace->output->file;
}

/* A value holds until the next, so it goes at the start of its row, and the last at both ends. */
static void put_value(struct trace *trace, const struct row *row, const char *track, double value)
{
	char text[MAX_FIELD + 1];
	int pid = cpu_pid(row->layout);

	*put_fixed(text, value, 4) = '\0';
	for (int end = 0; end <= (row->ended_by == RAWPMC_RECORD_STOP); end++)
		fprintf(open_event(trace, 'C', track, row->time_ns - (end ? 0 : row->elapsed_ns),
				   pid, pid),
			",\"args\":{\"value\":%s}}", text);
}

static void put_span(struct trace *trace, const char *name, uint64_t start_ns, uint64_t end_ns,
		     uint32_t pid, uint32_t tid)
{
	char *quoted = json_quoted(name);

	fprintf(open_event(trace, 'X', quoted, start_ns, pid, tid), ",\"dur\":%s}",
		microseconds(end_ns - start_ns).text);
	free(quoted);
}

static void add_name(char **list, const char *name)
{
	char *longer = xasprintf("%s %s", *list ?: "no value:", name);

	free(*list);
	*list = longer;
}

/* A track cannot have a hole, so a span names those that still show an earlier row's value. */
static void put_holes(struct trace *trace, const struct row *row, const struct metrics *metrics,
		      const double *values)
{
	uint64_t present = row->layout->present;
	char *list = NULL;

	for_each_bit(column, present & ~row->cells.measured)
		add_name(&list, trace->totals.experiment->columns.names[column]);
	for (unsigned int i = 0; i < metrics->count; i++)
		if (isnan(values[i]) && !(metrics->list[i].needs & ~present))
			add_name(&list, metrics->list[i].name);
	if (list)
		put_span(trace, list, row->time_ns - row->elapsed_ns, row->time_ns,
			 cpu_pid(row->layout), cpu_pid(row->layout));
	free(list);
}

static int trace_row(struct totals *totals, const struct row *row)
{
	const struct metrics *metrics = &totals->experiment->metrics;
	struct trace *trace = outer(totals, struct trace);
	double values[MAX_METRICS] = {};

	if (is_too_short(row))
		return STATUS_OK;
	for_each_bit(column, row->cells.measured)
		put_value(trace, row, trace->tracks[column], row_rate(row, column));
	row_metrics(row, metrics, values);
	for (unsigned int i = 0; i < metrics->count; i++)
		if (!isnan(values[i]))
			put_value(trace, row, trace->tracks[MAX_COLUMNS + i], values[i]);
	if (row->layout->nr_sets > 1 && row->set != SEVERAL_SETS)
		put_value(trace, row, "\"live set\"", row->set);
	if (row->flags)
		put_span(trace, flags_text(row->flags).text, row->time_ns - row->elapsed_ns,
			 row->time_ns, cpu_pid(row->layout), cpu_pid(row->layout));
	put_holes(trace, row, metrics, values);
	return ferror(trace->output->file) ? output_flush(trace->output) : STATUS_OK;
}

static void trace_call(void *context, const struct call *call)
{
	if (*call->name)
		put_span(context, call->name, call->start_ns, call->end_ns, call->mark->pid,
			 call->mark->tid);
}

static void count_batch(void *context, const struct batch *batch)
{
	((struct trace *)context)->unmarked_calls += batch->calls->calls;
}

static int trace_record(struct totals *totals, unsigned int index,
			const struct rawpmc_record *record)
{
	const struct rawpmc_mark_data *mark =
		rawpmc_record_mark(record, totals->rows.params.nr_events);
	struct trace *trace = outer(totals, struct trace);
	uint32_t cpu = cpu_pid(&totals->rows.scopes[index].layout);
	char *name;

	matcher_record(&trace->matcher, index, record);
	if (!mark || record->type != RAWPMC_RECORD_MARK)
		return STATUS_OK;
	name = json_quoted(rawpmc_record_name(record, totals->rows.params.nr_events));
	fputs(",\"s\":\"t\"}", open_event(trace, 'i', name, record->time_ns,
					  mark->tid ? mark->pid : cpu, mark->tid ?: cpu));
	free(name);
	return STATUS_OK;
}

static char *track_name(const char *name, const char *unit)
{
	char *whole = xasprintf("%s%s", name, unit), *quoted = json_quoted(whole);

	free(whole);
	return quoted;
}

static void open_trace(struct trace *trace)
{
	const struct columns *columns = &trace->totals.experiment->columns;
	const struct metrics *metrics = &trace->totals.experiment->metrics;
	const struct row_builder *builder = &trace->totals.rows;

	for (unsigned int i = 0; i < columns->count; i++)
		trace->tracks[i] = track_name(columns->names[i], " per second");
	for (unsigned int i = 0; i < metrics->count; i++)
		trace->tracks[MAX_COLUMNS + i] =
			track_name(metrics->list[i].name,
				   metric_is_percent(&metrics->list[i]) ? " %" : "");
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", trace->output->file);
	for (unsigned int scope = 0; scope < builder->nr_scopes; scope++) {
		const struct layout *layout = &builder->scopes[scope].layout;

		fprintf(trace->output->file,
			"%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"%s\"}}",
			scope ? "," : "", cpu_pid(layout), scope_name(layout).text);
	}
}

static int trace_begin_run(struct totals *totals, const struct run *run)
{
	struct trace *trace = outer(totals, struct trace);
	int status = output_commit(trace->output, false);

	matcher_begin_run(&trace->matcher, run, false);
	if (!status && totals->nr_runs == 1)
		open_trace(trace);
	return status;
}

static int trace_end_run(struct totals *totals, const struct outcome *outcome)
{
	matcher_end_run(&outer(totals, struct trace)->matcher, UNMATCHED_CUT);
	return STATUS_OK;
}

int report_perfetto(struct request *request)
{
	static const struct totals_hooks hooks = {
		.begin_run = trace_begin_run,
		.record = trace_record,
		.row = trace_row,
		.end_run = trace_end_run,
	};
	struct trace *trace;
	int status;

	if (isatty(fileno(request->output.file)))
		return bad_usage("a trace is no use on a terminal; add -o trace.json");
	trace = xcalloc(1, sizeof(*trace));
	trace->output = &request->output;
	trace->matcher =
		(struct matcher){ .matched = trace_call, .summed = count_batch, .context = trace };
	status = replay_totals(&request->options->window, request->recording, &trace->totals,
			       &hooks);
	if (!has_failed(status)) {
		unsigned int flags = totals_flags(&trace->totals);

		if (flags)
			fprintf(request->output.file,
				",\n{\"ph\":\"i\",\"s\":\"g\",\"name\":\"flagged %s\",\"ts\":%s,\"pid\":%d}",
				flags_text(flags).text,
				microseconds(trace->totals.run.last_ns).text,
				cpu_pid(&trace->totals.rows.scopes[0].layout));
		fputs("\n]}\n", request->output.file);
		if (trace->unmarked_calls)
			note("%s calls of hot regions are not in the trace; --regions counts them",
			     grouped(trace->unmarked_calls).text);
		print_warnings(&trace->totals, stderr);
	}
	matcher_end_run(&trace->matcher, UNMATCHED_CUT);
	for (size_t i = 0; i < ARRAY_SIZE(trace->tracks); i++)
		free(trace->tracks[i]);
	totals_free(&trace->totals);
	free(trace);
	return status;
}
