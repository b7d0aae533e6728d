// SPDX-License-Identifier: GPL-2.0
/* A row as one line of CSV, of JSON or of a table. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "output/metrics.h"
#include "output/printer.h"
#include "output/tasks.h"
#include "output/text.h"

#define LINES_PER_HEADER 40
/* Tables are sized for this many events a nanosecond; a larger count pushes its line out. */
#define EVENTS_PER_NS 20
#define DEFAULT_WIDTH 13

static char *put_value(char *to, const struct printer *printer, unsigned int index)
{
	const struct rawpmc_quantity *metric = printer->sink.info->metrics[index];
	bool table = printer->format == &table_format;
	char *end = put_metric(to, metric, printer->values[index], table);

	return table && end > to && is_percent(metric) ? stpcpy(end, "%") : end;
}

static bool is_name(const struct line_field *field)
{
	return field->kind == FIELD_THREAD || field->kind == FIELD_CGROUP;
}

static char *put_task(char *to, const struct printer *printer, enum field_kind kind,
		      const struct rawpmc_row *row)
{
	if (kind == FIELD_THREAD || kind == FIELD_CGROUP)
		return stpcpy(to, (kind == FIELD_THREAD ? printer->thread : printer->cgroup) ?: "");
	return has_task_ids(row) ?
		       put_count(to, (uint32_t)(kind == FIELD_PID ? row->pid : row->tid)) :
		       to;
}

static inline void evaluate(struct printer *printer, const struct rawpmc_row *row)
{
	if (printer->sink.info->nr_metrics)
		rawpmc_row_metrics(row, printer->values);
}

/* Nothing is put for an empty cell. */
static inline __attribute__((always_inline)) char *put_field(
	char *to, const struct printer *printer, const struct line_field *field,
	const struct rawpmc_row *row, char *(*put_number)(char *to, uint64_t count))
{
	bool has_sets = row->scope->nr_sets > 1;

	switch (field->kind) {
	case FIELD_TIME:
		return put_count(to, row->time_ns);
	case FIELD_CPU:
		return row->cpu < 0 ? stpcpy(to, "-1") : put_count(to, row->cpu);
	case FIELD_ELAPSED:
		return put_count(to, row->elapsed_ns);
	case FIELD_FLAGS:
		return row->flags ? put_flags(to, row->flags) : to;
	case FIELD_COUNT:
		if (!(row->measured & BIT64(field->index)))
			return to;
		return put_number(to, row->counts[field->index]);
	case FIELD_TICK:
		return put_count(to, row->tick);
	case FIELD_RUN:
		return put_count(to, printer->sink.info->summary->nr_runs - 1);
	case FIELD_SET:
		return has_sets && row->set != RAWPMC_SEVERAL_SETS ? put_count(to, row->set) : to;
	case FIELD_SET_CYCLES:
		return has_sets && row->set != RAWPMC_SEVERAL_SETS ? put_number(to, row->cycles) :
								     to;
	case FIELD_CORE:
		return stpcpy(to, row->scope->core ?: "");
	case FIELD_SOCKET:
		return row->scope->has_socket ? put_count(to, row->scope->socket) : to;
	case FIELD_PID:
	case FIELD_TID:
	case FIELD_THREAD:
	case FIELD_CGROUP:
		return put_task(to, printer, field->kind, row);
	case FIELD_METRIC:
		return put_value(to, printer, field->index);
	}
	return to;
}

static int write_line(struct printer *printer, char *end)
{
	*end++ = '\n';
	printer->line = end;
	return end - printer->batch < BATCH_SIZE ? STATUS_OK : write_lines(printer);
}

static void csv_header(struct printer *printer)
{
	for (unsigned int i = 0; i < printer->nr_fields; i++) {
		printer->fields[i].label = csv_field(printer->fields[i].name);
		fprintf(printer->output.file, "%s%c", printer->fields[i].label,
			i + 1 < printer->nr_fields ? ',' : '\n');
	}
}

static inline __attribute__((always_inline)) char *put_csv(char *to, const struct printer *printer,
							   struct line_field field,
							   const struct rawpmc_row *row)
{
	to = put_field(to, printer, &field, row, put_count);
	*to = ',';
	return to + 1;
}

/* The fields that every line has are spelled out, which spares them put_field()'s switch. */
static int csv_row(struct printer *printer, const struct rawpmc_row *row)
{
	unsigned int nr_columns = printer->nr_first_columns;
	char *to = printer->line;

	evaluate(printer, row);
	to = put_csv(to, printer, (struct line_field){ .kind = FIELD_TIME }, row);
	to = put_csv(to, printer, (struct line_field){ .kind = FIELD_CPU }, row);
	to = put_csv(to, printer, (struct line_field){ .kind = FIELD_ELAPSED }, row);
	to = put_csv(to, printer, (struct line_field){ .kind = FIELD_FLAGS }, row);
	for (unsigned int i = 0; i < nr_columns; i++)
		to = put_csv(to, printer, (struct line_field){ .kind = FIELD_COUNT, .index = i },
			     row);
	to = put_csv(to, printer, (struct line_field){ .kind = FIELD_TICK }, row);
	for (unsigned int i = FIELD_TICK + nr_columns; i < printer->nr_fields; i++)
		to = put_csv(to, printer, printer->fields[i], row);
	return write_line(printer, to - 1);
}

static void json_header(struct printer *printer)
{
	for (unsigned int i = 0; i < printer->nr_fields; i++) {
		char *name = json_quoted(printer->fields[i].name);

		printer->fields[i].label = g_strdup_printf("%c%s:", i ? ',' : '{', name);
		free(name);
	}
}

static int json_row(struct printer *printer, const struct rawpmc_row *row)
{
	char *to = printer->line;

	evaluate(printer, row);
	for (unsigned int i = 0; i < printer->nr_fields; i++) {
		const struct line_field *field = &printer->fields[i];
		bool is_text = field->kind == FIELD_FLAGS ||
			       (field->kind == FIELD_CORE && row->scope->core);
		char *value = stpcpy(to, field->label);

		if (is_text)
			*value++ = '"';
		to = put_field(value, printer, field, row, put_count);
		if (is_text)
			*to++ = '"';
		else if (to == value)
			to = stpcpy(to, "null");
	}
	*to++ = '}';
	return write_line(printer, to);
}

static int widest_cgroup(const struct rawpmc_info *info)
{
	int width = 0;

	for (unsigned int i = 0; i < info->nr_cgroups; i++)
		width = MAX(width, text_width(info->cgroups[i]));
	return width;
}

static int value_width(const struct printer *printer, enum field_kind kind)
{
	uint64_t interval_ns = printer->sink.info->params->interval_ns;

	switch (kind) {
	case FIELD_TIME:
		return sizeof("9999.999999") - 1;
	case FIELD_COUNT:
	case FIELD_SET_CYCLES:
		if (!interval_ns)
			return DEFAULT_WIDTH;
		return text_width(grouped(interval_ns * EVENTS_PER_NS).text);
	case FIELD_PID:
	case FIELD_TID:
		return sizeof("4194304") - 1;
	case FIELD_THREAD:
		return sizeof(((struct rawpmc_task *)NULL)->name) - 1;
	case FIELD_CGROUP:
		return widest_cgroup(printer->sink.info);
	case FIELD_METRIC:
		return sizeof("100.00%") - 1;
	default:
		return 0;
	}
}

static void table_header(struct printer *printer)
{
	for (unsigned int i = 0; i < printer->nr_fields; i++) {
		struct line_field *field = &printer->fields[i];

		field->label = printable(field->name);
		field->width = value_width(printer, field->kind);
		if (field->width < text_width(field->label))
			field->width = text_width(field->label);
	}
}

static char *put_aligned(char *to, const struct line_field *field, const char *text, int width)
{
	int spaces = field->kind == FIELD_FLAGS ? 0 : field->width - width;

	if (!*text)
		return to;
	spaces = (spaces > 0 ? spaces : 0) + (field->kind == FIELD_TIME ? 0 : 2);
	return stpcpy((char *)memset(to, ' ', spaces) + spaces, text);
}

static void write_titles(struct printer *printer)
{
	char *to = printer->line;

	for (unsigned int i = 0; i < printer->nr_fields; i++)
		to = put_aligned(to, &printer->fields[i], printer->fields[i].label,
				 text_width(printer->fields[i].label));
	write_line(printer, to);
}

static int table_row(struct printer *printer, const struct rawpmc_row *row)
{
	const struct rawpmc_info *info = printer->sink.info;
	char *to;

	if (!shows_rows(printer))
		return STATUS_OK;
	if (!printer->nr_lines || (printer->at_terminal && !(printer->nr_lines % LINES_PER_HEADER)))
		write_titles(printer);
	printer->nr_lines++;
	evaluate(printer, row);
	to = printer->line;

	for (unsigned int i = 0; i < printer->nr_fields; i++) {
		const struct line_field *field = &printer->fields[i];
		char text[RAWPMC_CGROUP_NAME_SIZE], *end;

		if (field->kind == FIELD_TIME)
			end = put_fixed(text, seconds_into_run(info, row->time_ns), 6);
		else if (field->kind == FIELD_CPU && row->cpu < 0)
			end = stpcpy(text, "all");
		else
			end = put_field(text, printer, field, row, put_grouped);
		if (end == text && field->kind != FIELD_FLAGS)
			*end++ = '-';
		*end = '\0';
		to = put_aligned(to, field, text,
				 is_name(field) ? text_width(text) : (int)(end - text));
	}
	return write_line(printer, to);
}

const struct format table_format = { .header = table_header, .row = table_row, .quote = printable };
const struct format csv_format = { .header = csv_header, .row = csv_row, .quote = csv_field };
const struct format json_format = { .header = json_header, .row = json_row, .quote = json_quoted };
