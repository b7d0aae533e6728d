// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/metrics.h"
#include "plot/chart.h"

#define MAX_LINES 512
#define FIRST_BIN_WIDTH 1e-6

static void join_bins(struct bin *sum, const struct bin *part)
{
	if (part->used && (!sum->used || part->low.value < sum->low.value))
		sum->low = part->low;
	if (part->used && (!sum->used || part->high.value >= sum->high.value))
		sum->high = part->high;
	sum->used |= part->used;
	sum->broken |= part->broken;
}

static void join_shades(struct shade *sum, const struct shade *part)
{
	if (!part->flags)
		return;
	sum->from = sum->flags ? fmin(sum->from, part->from) : part->from;
	sum->to = sum->flags ? fmax(sum->to, part->to) : part->to;
	sum->flags |= part->flags;
}

static void halve_bins(struct bin *bins)
{
	for (unsigned int i = 1; bins && i < NR_BINS; i++) {
		join_bins(&bins[i / 2], &bins[i]);
		bins[i] = (struct bin){};
	}
}

static unsigned int bin_at(struct chart *chart, double seconds)
{
	while (seconds - chart->origin >= chart->bin_width * NR_BINS) {
		for (unsigned int line = 0; line < chart->nr_lines; line++)
			for (unsigned int panel = 0; panel < NR_PANELS; panel++)
				halve_bins(chart->lines[line].panels[panel]);
		for (unsigned int i = 1; i < NR_BINS; i++) {
			join_shades(&chart->shades[i / 2], &chart->shades[i]);
			chart->shades[i] = (struct shade){};
		}
		chart->bin_width *= 2;
	}
	return (unsigned int)fmin(fmax(seconds - chart->origin, 0) / chart->bin_width, NR_BINS - 1);
}

static double chart_time(const struct chart *chart, uint64_t time_ns)
{
	return chart->run_offset + seconds_into_run(chart->info, time_ns);
}

static void add_point(struct chart *chart, struct line *line, unsigned int panel, unsigned int bin,
		      struct point point)
{
	if (!line->panels[panel])
		line->panels[panel] = g_malloc0_n(NR_BINS, sizeof(struct bin));
	join_bins(&line->panels[panel][bin],
		  &(struct bin){ .used = true, .low = point, .high = point });
	chart->peaks[panel] = fmax(chart->peaks[panel], point.value);
	chart->troughs[panel] = fmin(chart->troughs[panel], point.value);
}

static void add_values(struct chart *chart, const struct rawpmc_row *row, unsigned int bin,
		       double seconds)
{
	struct line *line = &chart->lines[row->scope->index];
	const struct rawpmc_quantity *quantity;
	double metrics[RAWPMC_MAX_METRICS];

	rawpmc_row_metrics(row, metrics);
	for (unsigned int panel = 0; (quantity = panel_quantity(chart, panel)); panel++) {
		double value = is_metric(quantity)		 ? metrics[quantity->index] :
			       row->measured & quantity->columns ? row_rate(row, quantity->index) :
								   NAN;

		if (!isnan(value))
			add_point(chart, line, panel, bin, (struct point){ seconds, value });
		else if (line->panels[panel])
			line->panels[panel][bin].broken = true;
	}
	if (row->scope->nr_sets > 1 && row->set != RAWPMC_SEVERAL_SETS)
		add_point(chart, line, SET_PANEL, bin, (struct point){ seconds, row->set });
}

static int chart_row(void *context, const struct rawpmc_row *row)
{
	struct chart *chart = context;
	double from = chart_time(chart, row->time_ns - row->elapsed_ns);
	double to = chart_time(chart, row->time_ns);
	unsigned int bin;

	if (!chart->started)
		chart->origin = chart->first = chart->last = from;
	chart->started = true;
	chart->first = fmin(chart->first, from);
	chart->last = fmax(chart->last, to);
	bin = bin_at(chart, (from + to) / 2);
	join_shades(&chart->shades[bin], &(struct shade){ row->flags, from, to });
	if (!is_too_short(row) && row->scope->index < chart->nr_lines)
		add_values(chart, row, bin, (from + to) / 2);
	return STATUS_OK;
}

static struct label *add_label(struct chart *chart, double seconds)
{
	if (chart->nr_labels++ >= MAX_LABELS)
		return NULL;
	chart->labels[chart->nr_labels - 1].seconds = seconds;
	return &chart->labels[chart->nr_labels - 1];
}

static int chart_record(void *context, unsigned int index, const struct rawpmc_record *record)
{
	struct chart *chart = context;
	const struct rawpmc_mark_data *mark =
		rawpmc_record_mark(record, chart->info->params->nr_events);
	struct label *label;

	/* Every CPU has a copy of a mark that is no thread's. */
	if (!mark || !*mark->name || (!mark->tid && index))
		return STATUS_OK;
	label = add_label(chart, chart_time(chart, record->time_ns));
	if (label)
		snprintf(label->name, sizeof(label->name), "%s%s",
			 record->type == RAWPMC_RECORD_REGION_END ? "end of " : "",
			 rawpmc_record_name(record, chart->info->params->nr_events));
	return STATUS_OK;
}

static int chart_begin_run(void *context)
{
	struct chart *chart = context;
	struct label *label;

	if (chart->lines) {
		chart->run_offset = chart->last;
		label = add_label(chart, chart->last);
		if (label)
			snprintf(label->name, sizeof(label->name), "run %u",
				 chart->info->summary->nr_runs - 1);
		return STATUS_OK;
	}
	if (chart->info->nr_cpus > MAX_LINES)
		return bad_usage("a picture has room for %u CPUs; choose some with -c", MAX_LINES);
	chart->bin_width = FIRST_BIN_WIDTH;
	chart->nr_lines = chart->info->nr_scopes;
	chart->lines = g_malloc0_n(chart->nr_lines, sizeof(*chart->lines));
	for (unsigned int i = 0; i < chart->nr_lines; i++)
		g_strlcpy(chart->lines[i].name.text, chart->info->scopes[i]->name,
			  sizeof(struct short_text));
	return STATUS_OK;
}

const struct rawpmc_hooks chart_hooks = {
	.size = sizeof(chart_hooks),
	.begin_run = chart_begin_run,
	.record = chart_record,
	.row = chart_row,
};

const struct rawpmc_quantity *panel_quantity(const struct chart *chart, unsigned int panel)
{
	const struct rawpmc_info *info = chart->info;

	return panel < info->nr_columns + info->nr_metrics ? info->quantities[panel] : NULL;
}

const char *panel_name(const struct chart *chart, unsigned int panel)
{
	const struct rawpmc_quantity *quantity = panel_quantity(chart, panel);

	if (panel == SET_PANEL)
		return chart->info->params->nr_sets > 1 ? "live set" : NULL;
	return quantity ? quantity->name : NULL;
}

int find_panel(const struct chart *chart, const char *text, size_t length)
{
	for (int panel = 0; panel < NR_PANELS; panel++) {
		const char *name = panel_name(chart, panel);

		if (name && strlen(name) == length && !strncasecmp(name, text, length))
			return panel;
	}
	return -1;
}

void chart_free(struct chart *chart)
{
	for (unsigned int line = 0; line < chart->nr_lines; line++)
		for (unsigned int panel = 0; panel < NR_PANELS; panel++)
			free(chart->lines[line].panels[panel]);
	free(chart->lines);
	free(chart);
}
