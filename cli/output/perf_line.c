// SPDX-License-Identifier: GPL-2.0
#include "output/perf_line.h"
#include "output/text.h"

static void print_fields(char separator, FILE *out, const struct perf_line *line)
{
	char *thread = line->thread ? separated_field(line->thread, separator) : NULL;
	char *cgroup = line->cgroup ? separated_field(line->cgroup, separator) : NULL;
	char *event = separated_field(line->event ?: "", separator);
	char *label = separated_field(line->label ?: "", separator);
	const char *const fields[] = { line->time,
				       line->cpu,
				       thread,
				       line->count ?: "",
				       line->unit ?: "",
				       event,
				       cgroup,
				       line->variance,
				       line->running ?: "",
				       line->percent ?: "",
				       line->value ?: "" };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i])
			fprintf(out, "%s%c", fields[i], separator);
	fprintf(out, "%s\n", label);
	free(label);
	free(event);
	free(cgroup);
	free(thread);
}

static void add_text(GString *object, const char *key, const char *text)
{
	g_autofree char *quoted = text ? json_quoted(text) : NULL;

	if (text)
		g_string_append_printf(object, ", \"%s\" : %s", key, quoted);
}

/* @text may have blanks before the number, and a sign of percent after it. */
static void add_number(GString *object, const char *key, const char *text)
{
	text = text ? text + strspn(text, " ") : "";
	if (*text == '-' || g_ascii_isdigit(*text))
		g_string_append_printf(object, ", \"%s\" : %.*s", key, (int)strcspn(text, "%"),
				       text);
}

/* perf gives the count as a text with six decimals, and the CPU as a text too. */
static void print_object(FILE *out, const struct perf_line *line)
{
	bool is_whole = line->count && !line->count[strspn(line->count, "0123456789")];
	g_autofree char *count =
		is_whole ? g_strconcat(line->count, ".000000", NULL) : g_strdup(line->count);
	g_autoptr(GString) object = g_string_new(NULL);

	add_number(object, "interval", line->time);
	add_text(object, "cpu", line->cpu ? line->cpu + strspn(line->cpu, "CPU") : NULL);
	add_text(object, "thread", line->thread);
	add_text(object, "counter-value", count);
	add_text(object, "unit", line->event ? line->unit ?: "" : NULL);
	add_text(object, "event", line->event);
	add_text(object, "cgroup", line->cgroup);
	add_number(object, "variance", line->variance);
	add_number(object, "event-runtime", line->running);
	add_number(object, "pcnt-running", line->percent);
	add_number(object, "metric-value", line->value ?: "0.000000");
	add_text(object, "metric-unit", line->label ?: "");
	fprintf(out, "{%s}\n", object->str + strlen(", "));
}

void print_perf_line(const struct format *format, FILE *out, const struct perf_line *line)
{
	if (format->as_json)
		print_object(out, line);
	else
		print_fields(format->separator, out, line);
}
