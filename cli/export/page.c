// SPDX-License-Identifier: GPL-2.0
/* The series, in version 0.0.4 of Prometheus's text format. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "export/export.h"

struct page {
	FILE *out;
	const struct rawpmc_info *info;
	const char *family; /* of the samples being written */
};

static void put_label(FILE *out, char before, const char *name, const char *value)
{
	char *text = printable(value);

	fprintf(out, "%c%s=\"", before, name);
	for (const char *at = text; *at; at++)
		fprintf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
	fputc('"', out);
	free(text);
}

/* A sample's name, and the labels that all of its scope have. */
static void put_scope(const struct page *page, const struct scope_series *series)
{
	fputs(page->family, page->out);
	if (series->cgroup)
		put_label(page->out, '{', "cgroup", series->cgroup);
	else if (series->scope->cpu < 0)
		put_label(page->out, '{', "cpu", "all");
	else
		fprintf(page->out, "{cpu=\"%d\"", series->scope->cpu);
	if (series->scope->has_socket)
		fprintf(page->out, ",socket=\"%d\"", series->scope->socket);
	if (series->scope->core)
		put_label(page->out, ',', "core", series->scope->core);
}

/* All of a sample but its value. @label may be NULL. */
static void begin_sample(const struct page *page, const struct scope_series *series,
			 const char *label, const char *value)
{
	put_scope(page, series);
	if (label)
		put_label(page->out, ',', label, value);
	fputs("} ", page->out);
}

static void put_seconds(FILE *out, uint64_t ns)
{
	fprintf(out, "%" PRIu64 ".%09" PRIu64 "\n", (uint64_t)(ns / NS_PER_SEC),
		(uint64_t)(ns % NS_PER_SEC));
}

static void put_events(const struct page *page, const struct scope_series *series)
{
	for_each_bit(column, series->columns) {
		begin_sample(page, series, "event", page->info->quantities[column]->name);
		fprintf(page->out, "%" PRIu64 "\n", series->counts[column]);
	}
}

static void put_counted(const struct page *page, const struct scope_series *series)
{
	for_each_bit(column, series->columns) {
		begin_sample(page, series, "event", page->info->quantities[column]->name);
		put_seconds(page->out, series->counted_ns[column]);
	}
}

static void put_elapsed(const struct page *page, const struct scope_series *series)
{
	begin_sample(page, series, NULL, NULL);
	put_seconds(page->out, series->elapsed_ns);
}

static void put_metrics(const struct page *page, const struct scope_series *series)
{
	const struct rawpmc_quantity *const *metrics = page->info->metrics;

	for (unsigned int i = 0; i < page->info->nr_metrics; i++) {
		if (!isfinite(series->metrics[i]))
			continue;
		put_scope(page, series);
		put_label(page->out, ',', "metric", metrics[i]->name);
		if (metrics[i]->multiplexed)
			put_label(page->out, ',', "estimate", "true");
		fprintf(page->out, "} %.9g\n", series->metrics[i]);
	}
}

static void put_flagged(const struct page *page, const struct scope_series *series)
{
	for (unsigned int flag = 0; flag < RAWPMC_NR_ROW_FLAGS && series->scope->cpu >= 0; flag++) {
		begin_sample(page, series, "flag", flag_name(flag));
		fprintf(page->out, "%" PRIu64 "\n", series->flagged[flag]);
	}
}

static void put_interrupts(const struct page *page, const struct scope_series *series)
{
	if (series->scope->cpu < 0)
		return;
	begin_sample(page, series, NULL, NULL);
	fprintf(page->out, "%" PRIu64 "\n", series->interrupts);
}

static const struct family {
	const char *name, *type, *help;
	void (*put)(const struct page *page, const struct scope_series *series);
} families[] = {
	{ "rawpmc_events_total", "counter", "Events counted, never scaled.", put_events },
	{ "rawpmc_counted_seconds_total", "counter", "Time during which the event was counted.",
	  put_counted },
	{ "rawpmc_elapsed_seconds_total", "counter", "Time that the totals cover.", put_elapsed },
	{ "rawpmc_metric", "gauge", "The metric's value over the last interval.", put_metrics },
	{ "rawpmc_flagged_rows_total", "counter",
	  "Disturbed intervals. With foreign, gap or enclave, counts are wrong or missing.",
	  put_flagged },
	{ "rawpmc_interrupts_total", "counter", "Interrupts that rawpmc itself caused.",
	  put_interrupts },
};

static void put_header(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

char *format_page(const struct rawpmc_info *info, const struct scope_series *series,
		  unsigned int nr_series, bool running)
{
	char *text = NULL;
	size_t size;
	struct page page = { .out = open_memstream(&text, &size), .info = info };

	if (!page.out)
		exit(explain_error(-ENOMEM));
	for (const struct family *family = families; family < families + ARRAY_SIZE(families);
	     family++) {
		page.family = family->name;
		put_header(page.out, family->name, family->type, family->help);
		for (unsigned int i = 0; i < nr_series; i++)
			if (series[i].scope && !series[i].scope->waiting)
				family->put(&page, &series[i]);
	}
	put_header(page.out, "rawpmc_running", "gauge", "0 once the measurement has ended.");
	fprintf(page.out, "rawpmc_running %d\n", running);
	if (fclose(page.out))
		exit(explain_error(-ENOMEM));
	return text;
}
