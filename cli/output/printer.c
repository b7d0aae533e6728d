// SPDX-License-Identifier: GPL-2.0
/* The sink that prints rows. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/printer.h"
#include "output/text.h"
#include "session/split.h"

/* JSON may need six bytes for one of a name's. */
#define MAX_LINE ((size_t)MAX_FIELDS * (6 * RAWPMC_NAME_SIZE + 2 * MAX_FIELD))

static void add_field(struct printer *printer, enum field_kind kind, unsigned int index,
		      const char *name)
{
	printer->fields[printer->nr_fields++] =
		(struct line_field){ .kind = kind, .index = index, .name = name };
}

static void add_task_fields(struct printer *printer, const struct run *run)
{
	if (run->params.flags & RAWPMC_CONFIG_PER_THREAD) {
		add_field(printer, FIELD_PID, 0, "pid");
		add_field(printer, FIELD_TID, 0, "tid");
		add_field(printer, FIELD_THREAD, 0, "thread");
	}
	if (run->nr_cgroups)
		add_field(printer, FIELD_CGROUP, 0, "cgroup");
}

static void choose_fields(struct printer *printer, const struct run *run)
{
	const struct experiment *experiment = printer->totals.experiment;
	const struct columns *columns = &experiment->columns;
	const struct metrics *metrics = &experiment->metrics;
	unsigned int nr_columns = columns->count - metrics->nr_extra_columns;
	unsigned int nr_metrics = metrics->count - metrics->nr_extra_metrics;
	bool table = printer->format == &table_format;

	add_field(printer, FIELD_TIME, 0, table ? "time (s)" : "time_ns");
	if (!table || !printer->by_task || printer->rows == ROWS_OF_EACH_CPU)
		add_field(printer, FIELD_CPU, 0, "cpu");
	if (table && printer->by_task)
		add_task_fields(printer, run);
	if (!table) {
		add_field(printer, FIELD_ELAPSED, 0, "elapsed_ns");
		add_field(printer, FIELD_FLAGS, 0, "flags");
	}
	for (unsigned int i = 0; i < nr_columns; i++)
		add_field(printer, FIELD_COUNT, i, columns->names[i]);
	if (!table)
		add_field(printer, FIELD_TICK, 0, "tick");
	if (experiment->nr_repeats > 1 || experiment->nr_passes > 1)
		add_field(printer, FIELD_RUN, 0, "run");
	if (run->params.nr_sets > 1) {
		add_field(printer, FIELD_SET, 0, "set");
		add_field(printer, FIELD_SET_CYCLES, 0, "set_cycles");
	}
	if (printer->totals.rows.scopes[0].layout.core && printer->rows == ROWS_OF_EACH_CPU)
		add_field(printer, FIELD_CORE, 0, "core");
	if (!table && printer->by_task)
		add_task_fields(printer, run);
	for (unsigned int i = 0; i < nr_metrics; i++)
		add_field(printer, FIELD_METRIC, i, metrics->list[i].name);
	for (unsigned int i = nr_columns; i < columns->count; i++)
		add_field(printer, FIELD_COUNT, i, columns->names[i]);
	for (unsigned int i = nr_metrics; i < metrics->count; i++)
		add_field(printer, FIELD_METRIC, i, metrics->list[i].name);
	if (table)
		add_field(printer, FIELD_FLAGS, 0, "flags");
}

static int printer_begin_run(struct totals *totals, const struct run *run)
{
	struct printer *printer = outer(totals, struct printer);
	bool end_together = run->nr_cpus == 1 || (!run->params.period && run->params.nr_sets <= 1);
	int status;

	/* A task's rows are of all CPUs together, wherever they can be. */
	printer->by_task &= !!(run->params.flags & RAWPMC_CONFIG_SPLIT);
	if (printer->by_task && end_together && run->params.nr_sets <= 1)
		printer->rows = ROWS_SUMMED;
	if (printer->rows == ROWS_SUMMED && !printer->format->adds_up_cpus && !end_together) {
		totals->nr_runs = 0;
		return bad_usage(
			"--sum needs rows that end together on all CPUs; use -i, without --every and --rotate");
	}
	status = output_commit(&printer->output, false);
	row_sum_start(&printer->sum, &totals->rows, &totals->experiment->metrics);
	if (printer->format->begin_run)
		printer->format->begin_run(printer, run);
	if (status || totals->nr_runs > 1 || printer->rows == ONLY_TOTALS)
		return status;
	choose_fields(printer, run);
	if (printer->format->header)
		printer->format->header(printer);
	return output_flush(&printer->output);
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

static int print_task(struct printer *printer, const struct row *row,
		      const struct task_counts *entry)
{
	const char *cgroup = task_cgroup(&printer->totals.names, &entry->task);
	struct row part;
	int status;

	task_row(&part, row, entry);
	printer->thread = printer->format->quote(entry->task.name);
	printer->cgroup = cgroup ? printer->format->quote(cgroup) : NULL;
	status = printer->format->row(printer, &part);
	free(printer->thread);
	free(printer->cgroup);
	printer->thread = printer->cgroup = NULL;
	return status;
}

static inline int print_row(struct printer *printer, const struct row *row)
{
	int status = STATUS_OK;

	if (!printer->by_task || !shows_as_tasks(row))
		return printer->format->row(printer, row);
	for (size_t i = 0; !status && i < row->tasks->count; i++)
		status = print_task(printer, row, row->tasks->list[i]);
	return status;
}

static int print_sum(void *printer, const struct row_sum *sum)
{
	return print_row(printer, &sum->row);
}

static int printer_row(struct totals *totals, const struct row *row)
{
	struct printer *printer = outer(totals, struct printer);

	if (printer->rows == ROWS_OF_EACH_CPU)
		return print_row(printer, row);
	return printer->rows == ROWS_SUMMED ? row_sum_add(&printer->sum, row) : STATUS_OK;
}

/* CMD's next run may write to the same place. */
static int printer_end_run(struct totals *totals, const struct outcome *outcome)
{
	return row_sum_flush(&outer(totals, struct printer)->sum) ?: printer_idle(&totals->sink);
}

static bool is_stderr(FILE *file)
{
	struct stat a, b;

	return !fstat(fileno(file), &a) && !fstat(STDERR_FILENO, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static void summarise(struct printer *printer)
{
	struct totals *totals = &printer->totals;
	bool only_totals = printer->format == &table_format && !has_intervals(&totals->rows.params);
	bool same_place = is_stderr(printer->output.file);

	if (printer->rows == ONLY_TOTALS)
		print_totals_grid(totals, printer->format, printer->output.file);
	else if (only_totals && !printer->output.status)
		print_totals(totals, printer->output.file);
	else if (printer->format->footer)
		printer->format->footer(printer);
	/* Totals of the rows that nobody read would only mislead. */
	if (printer_idle(&totals->sink))
		return;
	if (quiet || printer->rows == ONLY_TOTALS) {
		print_warnings(totals, stderr);
		return;
	}
	if (!only_totals && same_place)
		fputc('\n', stderr);
	if (!only_totals || !same_place)
		print_totals(totals, stderr);
	print_disturbances(totals, stderr);
}

static int printer_finish(struct sink *sink)
{
	struct printer *printer = outer(sink, struct printer);
	int verdict = totals_close(&printer->totals);
	int status;

	if (printer->totals.nr_runs)
		summarise(printer);
	status = output_close(&printer->output);
	for (unsigned int i = 0; i < printer->nr_fields; i++)
		free(printer->fields[i].label);
	totals_free(&printer->totals);
	task_table_clear(&printer->sum.tasks);
	free(printer->perf);
	free(printer->batch);
	free(printer);
	return status ?: verdict;
}

int printer_open(struct sink **sink, const struct format *format, enum rows rows, const char *path)
{
	static const struct totals_hooks hooks = {
		.begin_run = printer_begin_run,
		.row = printer_row,
		.end_run = printer_end_run,
	};
	struct printer *printer = xcalloc(1, sizeof(*printer));
	int status = output_open(&printer->output, path);

	if (status) {
		free(printer);
		return status;
	}
	totals_init(&printer->totals, &hooks);
	printer->totals.sink.idle = printer_idle;
	printer->totals.sink.finish = printer_finish;
	printer->format = format;
	printer->rows = format->adds_up_cpus ? ROWS_SUMMED : rows;
	printer->by_task = rows == ROWS_OF_EACH_CPU;
	printer->sum = (struct row_sum){ .done = print_sum, .context = printer };
	printer->at_terminal = isatty(fileno(printer->output.file));
	printer->batch = xcalloc(BATCH_SIZE + MAX_LINE, 1);
	printer->line = printer->batch;
	*sink = &printer->totals.sink;
	return STATUS_OK;
}
