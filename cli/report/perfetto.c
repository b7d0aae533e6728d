// SPDX-License-Identifier: GPL-2.0
/* A trace in the JSON trace event format, which Perfetto opens. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "output/text.h"
#include "output/metrics.h"
#include "report/report.h"

/* Counter tracks belong to a process, so each CPU plays one, above any real PID. */
#define FIRST_CPU_PID 5000000

struct trace {
	const struct rawpmc_info *info;
	struct output *output;
	GPtrArray *tracks; /* the names of the events and then the metrics, quoted */
};

static int cpu_pid(const struct rawpmc_scope *scope)
{
	return FIRST_CPU_PID + scope->cpu;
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
static void put_value(struct trace *trace, const struct rawpmc_row *row, const char *track,
		      double value)
{
	char text[MAX_FIELD + 1];
	int pid = cpu_pid(row->scope);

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

/* A track cannot have a hole, so a span names those that still show an earlier row's value. */
static void put_holes(struct trace *trace, const struct rawpmc_row *row, const double *values)
{
	g_autoptr(GString) list = g_string_new("");

	for_each_quantity(quantity, trace->info->quantities)
		if (!(quantity->columns & ~row->scope->columns) &&
		    (is_metric(quantity) ? isnan(values[quantity->index]) :
					   !(row->measured & quantity->columns)))
			g_string_append_printf(list, "%s %s",
					       list->len ? "" : "no value:", quantity->name);
	if (list->len)
		put_span(trace, list->str, row->time_ns - row->elapsed_ns, row->time_ns,
			 cpu_pid(row->scope), cpu_pid(row->scope));
}

static int trace_row(void *context, const struct rawpmc_row *row)
{
	struct trace *trace = context;
	const struct rawpmc_info *info = trace->info;
	double values[RAWPMC_MAX_METRICS] = {};

	if (is_too_short(row))
		return STATUS_OK;
	for_each_bit(column, row->measured)
		put_value(trace, row, trace->tracks->pdata[column], row_rate(row, column));
	rawpmc_row_metrics(row, values);
	for (unsigned int i = 0; i < info->nr_metrics; i++)
		if (!isnan(values[i]))
			put_value(trace, row, trace->tracks->pdata[info->nr_columns + i],
				  values[i]);
	if (row->scope->nr_sets > 1 && row->set != RAWPMC_SEVERAL_SETS)
		put_value(trace, row, "\"live set\"", row->set);
	if (row->flags)
		put_span(trace, flags_text(row->flags).text, row->time_ns - row->elapsed_ns,
			 row->time_ns, cpu_pid(row->scope), cpu_pid(row->scope));
	put_holes(trace, row, values);
	return ferror(trace->output->file) ? output_flush(trace->output) : STATUS_OK;
}

static int trace_call(void *trace, const struct rawpmc_span *call)
{
	put_span(trace, call->name, call->start_ns, call->end_ns, call->pid, call->tid);
	return STATUS_OK;
}

static int trace_record(void *context, unsigned int scope, const struct rawpmc_record *record)
{
	struct trace *trace = context;
	unsigned int nr_events = trace->info->params->nr_events;
	const struct rawpmc_mark_data *mark = rawpmc_record_mark(record, nr_events);
	uint32_t cpu = cpu_pid(trace->info->scopes[scope]);
	char *name;

	if (!mark || record->type != RAWPMC_RECORD_MARK)
		return STATUS_OK;
	name = json_quoted(rawpmc_record_name(record, nr_events));
	fputs(",\"s\":\"t\"}", open_event(trace, 'i', name, record->time_ns,
					  mark->tid ? mark->pid : cpu, mark->tid ?: cpu));
	free(name);
	return STATUS_OK;
}

static int trace_begin_run(void *context)
{
	struct trace *trace = context;
	const struct rawpmc_info *info = trace->info;
	int status = output_commit(trace->output, false);

	if (status || info->summary->nr_runs > 1)
		return status;
	for_each_quantity(quantity, info->quantities) {
		const char *unit = !is_metric(quantity) ? " per second" :
				   is_percent(quantity) ? " %" :
							  "";
		g_autofree char *name = g_strconcat(quantity->name, unit, NULL);

		g_ptr_array_add(trace->tracks, json_quoted(name));
	}
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", trace->output->file);
	for (unsigned int i = 0; i < info->nr_scopes; i++)
		fprintf(trace->output->file,
			"%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"%s\"}}",
			i ? "," : "", cpu_pid(info->scopes[i]), info->scopes[i]->name);
	return STATUS_OK;
}

int report_perfetto(struct request *request)
{
	static const struct rawpmc_hooks hooks = { .size = sizeof(hooks),
						   .begin_run = trace_begin_run,
						   .record = trace_record,
						   .row = trace_row,
						   .call = trace_call };
	const struct rawpmc_info *info = rawpmc_session_info(request->sessions[0]);
	const struct rawpmc_summary *summary = info->summary;
	g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func(free);
	struct trace trace = { info, &request->output, tracks };
	int status;

	if (isatty(fileno(request->output.file)))
		return bad_usage("a trace is no use on a terminal; add -o trace.json");
	status = replay(request->sessions[0], &hooks, &trace);
	if (has_failed(status))
		return status;
	if (summary->flags)
		fprintf(request->output.file,
			",\n{\"ph\":\"i\",\"s\":\"g\",\"name\":\"flagged %s\",\"ts\":%s,\"pid\":%d}",
			flags_text(summary->flags).text, microseconds(summary->last_ns).text,
			cpu_pid(info->scopes[0]));
	fputs("\n]}\n", request->output.file);
	if (summary->summed_calls)
		note("%s calls of hot regions are not in the trace; --regions counts them",
		     grouped(summary->summed_calls).text);
	print_warnings(info, stderr);
	return status;
}
