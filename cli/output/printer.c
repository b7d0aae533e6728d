// SPDX-License-Identifier: GPL-2.0
/* The sink that prints rows. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/metrics.h"
#include "output/printer.h"
#include "output/sockets.h"
#include "output/text.h"

/* JSON may need six bytes for one of a name's. */
#define MAX_LINE ((size_t)MAX_FIELDS * (6 * RAWPMC_NAME_SIZE + 2 * MAX_FIELD))

static void add_field(struct printer *printer, enum field_kind kind, unsigned int index,
		      const char *name)
{
	printer->fields[printer->nr_fields++] =
		(struct line_field){ .kind = kind, .index = index, .name = name };
}

static void add_task_fields(struct printer *printer)
{
	if (printer->sink.info->params->flags & RAWPMC_CONFIG_PER_THREAD) {
		add_field(printer, FIELD_PID, 0, "pid");
		add_field(printer, FIELD_TID, 0, "tid");
		add_field(printer, FIELD_THREAD, 0, "thread");
	}
	if (printer->sink.info->nr_cgroups)
		add_field(printer, FIELD_CGROUP, 0, "cgroup");
}

/* Those that are there only because there was room come last, so that the others stay in place. */
static unsigned int add_quantities(struct printer *printer, enum field_kind kind, bool extra)
{
	unsigned int before = printer->nr_fields;

	for_each_quantity(quantity, printer->sink.info->quantities)
		if (is_metric(quantity) == (kind == FIELD_METRIC) && quantity->extra == extra)
			add_field(printer, kind, quantity->index, quantity->name);
	return printer->nr_fields - before;
}

static void choose_fields(struct printer *printer)
{
	const struct rawpmc_info *info = printer->sink.info;
	bool table = printer->format == &table_format;

	add_field(printer, FIELD_TIME, 0, table ? "time (s)" : "time_ns");
	if (!table || !printer->by_task || printer->rows == ROWS_OF_EACH_CPU)
		add_field(printer, FIELD_CPU, 0, "cpu");
	if (table && printer->by_task)
		add_task_fields(printer);
	if (!table) {
		add_field(printer, FIELD_ELAPSED, 0, "elapsed_ns");
		add_field(printer, FIELD_FLAGS, 0, "flags");
	}
	printer->nr_first_columns = add_quantities(printer, FIELD_COUNT, false);
	if (!table)
		add_field(printer, FIELD_TICK, 0, "tick");
	if (info->nr_repeats > 1 || info->nr_passes > 1)
		add_field(printer, FIELD_RUN, 0, "run");
	if (info->params->nr_sets > 1) {
		add_field(printer, FIELD_SET, 0, "set");
		add_field(printer, FIELD_SET_CYCLES, 0, "set_cycles");
	}
	if (info->scopes[0]->core && printer->rows == ROWS_OF_EACH_CPU)
		add_field(printer, FIELD_CORE, 0, "core");
	if (counts_uncore(info) && printer->rows == ROWS_OF_EACH_CPU)
		add_field(printer, FIELD_SOCKET, 0, "socket");
	if (!table && printer->by_task)
		add_task_fields(printer);
	add_quantities(printer, FIELD_METRIC, false);
	add_quantities(printer, FIELD_COUNT, true);
	add_quantities(printer, FIELD_METRIC, true);
	if (table)
		add_field(printer, FIELD_FLAGS, 0, "flags");
}

int write_lines(struct printer *printer)
{
	size_t size = printer->line - printer->batch;

	printer->line = printer->batch;
	return output_write(&printer->output, printer->batch, size);
}

static int printer_idle(struct sink *sink)
{
	struct printer *printer = outer(sink, struct printer);

	return write_lines(printer) ?: output_flush(&printer->output);
}

static int print_task(struct printer *printer, const struct rawpmc_row *part)
{
	int status;

	printer->thread = part->thread ? printer->format->quote(part->thread) : NULL;
	printer->cgroup = part->cgroup ? printer->format->quote(part->cgroup) : NULL;
	status = printer->format->row(printer, part);
	free(printer->thread);
	free(printer->cgroup);
	printer->thread = printer->cgroup = NULL;
	return status;
}

static int print_row(void *context, const struct rawpmc_row *row)
{
	struct printer *printer = context;

	return printer->format->row(printer, row);
}

int print_by_task(void *context, const struct rawpmc_row *row)
{
	struct printer *printer = context;
	int status = STATUS_OK;

	/* A row in which no task ran has no parts, so it stands for itself if its flags must be seen. */
	if (!row->split || (!row->nr_parts && row->flags & ~RAWPMC_ROW_LATE))
		return printer->format->row(printer, row);
	for (size_t i = 0; !status && i < row->nr_parts; i++)
		status = print_task(printer, row->parts[i]);
	return status;
}

static int pass_part(void *context, const struct rawpmc_row *row)
{
	struct printer *printer = context;

	return printer->format->part(printer, row);
}

/* CMD's next run may write to the same place. */
static int printer_end_run(void *context)
{
	struct printer *printer = context;
	int status = printer->format->end_run ? printer->format->end_run(printer) : STATUS_OK;

	return status ?: printer_idle(context);
}

static int printer_begin_run(void *context)
{
	struct rawpmc_hooks hooks = { sizeof(hooks), printer_begin_run,
				      .end_run = printer_end_run };
	struct printer *printer = context;
	const struct rawpmc_params *params = printer->sink.info->params;
	bool end_together =
		printer->sink.info->nr_cpus == 1 || (!params->period && params->nr_sets <= 1);
	int (*print)(void *context, const struct rawpmc_row *row);
	bool is_first = !printer->begun;
	int status;

	/* A task's rows are of all CPUs together, wherever they can be. */
	printer->by_task &= !!(params->flags & RAWPMC_CONFIG_SPLIT);
	if (printer->by_task && !printer->keeps_cpus && end_together && params->nr_sets <= 1)
		printer->rows = ROWS_SUMMED;
	if (printer->rows == ROWS_SUMMED && !printer->format->adds_up_cpus && !end_together)
		return bad_usage(
			"--sum needs rows that end together on all CPUs; use -i, without --every and --rotate");
	printer->begun = true;
	print = printer->by_task ? print_by_task : print_row;
	hooks.sum = printer->rows == ROWS_SUMMED ? print : NULL;
	hooks.row = printer->rows == ROWS_OF_EACH_CPU			 ? print :
		    printer->format->per_cpu || printer->format->summary ? pass_part :
									   NULL;
	rawpmc_session_set_hooks(printer->sink.session, &hooks, printer);

	status = output_commit(&printer->output, false);
	if (printer->format->begin_run)
		printer->format->begin_run(printer);
	if (status || !is_first || printer->rows == ONLY_TOTALS)
		return status;
	choose_fields(printer);
	if (printer->format->header)
		printer->format->header(printer);
	return output_flush(&printer->output);
}

static bool is_stderr(FILE *file)
{
	struct stat a, b;

	return !fstat(fileno(file), &a) && !fstat(STDERR_FILENO, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static void summarise(struct printer *printer)
{
	struct rawpmc_session *session = printer->sink.session;
	const struct rawpmc_info *info = printer->sink.info;
	bool only_totals = printer->format == &table_format && !shows_rows(printer);
	bool same_place = is_stderr(printer->output.file);

	if (printer->rows == ONLY_TOTALS)
		print_totals_grid(session, printer->format, printer->output.file);
	else if (only_totals && !printer->output.status)
		print_totals(session, printer->output.file);
	else if (printer->format->footer)
		printer->format->footer(printer);
	/* Totals of the rows that nobody read would only mislead. */
	if (printer_idle(&printer->sink))
		return;
	if (quiet || printer->rows == ONLY_TOTALS) {
		print_warnings(info, stderr);
		return;
	}
	if (!only_totals && same_place)
		fputc('\n', stderr);
	if (!only_totals || !same_place)
		print_totals(session, stderr);
	print_disturbances(info, stderr);
}

static int printer_finish(struct sink *sink)
{
	struct printer *printer = outer(sink, struct printer);
	int verdict = flags_verdict(sink->info->summary->flags);
	int status;

	if (printer->begun)
		summarise(printer);
	status = output_close(&printer->output);
	for (unsigned int i = 0; i < printer->nr_fields; i++)
		free(printer->fields[i].label);
	if (printer->format->release)
		printer->format->release(printer);
	free(printer->batch);
	free(printer);
	return status ?: verdict;
}

int printer_open(struct sink **sink, struct rawpmc_session *session, const struct format *format,
		 enum rows rows, bool by_thread, const char *path)
{
	static const struct rawpmc_hooks hooks = { sizeof(hooks), .begin_run = printer_begin_run };
	struct printer *printer = g_malloc0(sizeof(*printer));
	int status = output_open(&printer->output, path);

	if (status) {
		free(printer);
		return status;
	}
	sink_attach(&printer->sink, session, &hooks);
	printer->sink.idle = printer_idle;
	printer->sink.finish = printer_finish;
	printer->format = format;
	printer->keeps_cpus = rows == ROWS_APART;
	rows = printer->keeps_cpus ? ROWS_OF_EACH_CPU : rows;
	printer->rows = format->adds_up_cpus ? ROWS_SUMMED : rows;
	printer->by_task = rows == ROWS_OF_EACH_CPU || (rows == ROWS_SUMMED && by_thread);
	printer->at_terminal = isatty(fileno(printer->output.file));
	printer->batch = g_malloc0_n(BATCH_SIZE + MAX_LINE, 1);
	printer->line = printer->batch;
	*sink = &printer->sink;
	return STATUS_OK;
}
