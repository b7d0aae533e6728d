// SPDX-License-Identifier: GPL-2.0
/*
 * The lines of "perf stat -x, -I" in Linux 6.1: time, count, unit, event, time
 * counted, its percentage, and a metric with its unit. As with perf's --no-scale,
 * a count is never scaled. With repeats it is their mean, and a variance follows the event.
 * A CPU or a thread's NAME-TID goes before the count, and a cgroup after the event.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events/unit.h"
#include "metrics/select.h"
#include "output/metrics.h"
#include "output/printer.h"
#include "output/text.h"

/* An event's counts and times, added up over @count repeats. */
struct tally {
	double count, squares;
	uint64_t sum, enabled_ns, running_ns;
	bool untimed; /* the clock was counted in another pass */
};

struct perf_lines {
	uint64_t clocks; /* the columns that count nanoseconds */
	uint64_t printed_metrics; /* those that some line has had */
	/* With -A there is a share for each scope. Otherwise the only one is the whole. */
	unsigned int nr_shares;
	struct share {
		int cpu;
		uint64_t present; /* its columns */
		struct tally now[MAX_COLUMNS], all[MAX_COLUMNS];
		double values[MAX_METRICS];
	} shares[];
};

static bool gives_means(const struct printer *printer)
{
	return printer->totals.experiment->nr_repeats > 1 && !printer->by_task &&
	       !has_intervals(&printer->totals.rows.params);
}

/* As in perf, a metric shares the line of one of its events; -1 if all those are taken. */
static int column_of_metric(const struct metrics *metrics, unsigned int index)
{
	uint64_t taken = 0;
	int column = -1;

	for (unsigned int i = 0; i <= index; i++) {
		uint64_t left = metrics->list[i].needs & ~taken;

		column = left ? 63 - __builtin_clzll(left) : -1;
		taken |= left ? BIT64(column) : 0;
	}
	return column;
}

/* One line. The first four are left out if they are NULL, and any other is then empty. */
struct line {
	const char *time, *owner, *cgroup, *variance;
	const char *count, *unit, *event;
	const char *running, *percent;
	const char *value, *label;
};

static void print_line(struct printer *printer, const struct line *line)
{
	char separator = printer->format->separator;
	char *owner = line->owner ? separated_field(line->owner, separator) : NULL;
	char *cgroup = line->cgroup ? separated_field(line->cgroup, separator) : NULL;
	char *event = separated_field(line->event ?: "", separator);
	char *label = separated_field(line->label ?: "", separator);
	const char *const fields[] = { line->time,
				       owner,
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
			fprintf(printer->output.file, "%s%c", fields[i], separator);
	fprintf(printer->output.file, "%s\n", label);
	free(label);
	free(event);
	free(cgroup);
	free(owner);
}

/* A metric of the totals says how far it can be trusted. */
static void print_with_metric(struct printer *printer, struct line line, unsigned int index,
			      double result)
{
	const struct metric *metric = &printer->totals.experiment->metrics.list[index];
	struct long_text doubt = { "" };
	char value[MAX_FIELD + 1], *label;

	if (!printer->totals.run.open && !printer->format->per_cpu &&
	    metric_is_inexact(&printer->totals, metric)) {
		struct metric_total total = metric_total(&printer->totals, index);

		put_doubt(stpcpy(doubt.text, " "), metric, &total, false);
	}
	label = xasprintf("%s%s%s%s", metric->unit, *metric->unit ? "  " : "", metric->name,
			  doubt.text);
	*put_metric(value, metric, result, false) = '\0';
	line.value = value;
	line.label = label;
	print_line(printer, &line);
	printer->perf->printed_metrics |= BIT64(index);
	free(label);
}

/* @start has the fields that all lines of the row share. */
static void print_lone_metric(struct printer *printer, struct line start, unsigned int index,
			      double result)
{
	char ns[MAX_FIELD + 1];

	if (isnan(result))
		return;
	if (strcmp(printer->totals.experiment->metrics.list[index].name, DURATION_NAME) != 0) {
		print_with_metric(printer, start, index, result);
		return;
	}
	*put_count(ns, round_count(result)) = '\0';
	start.count = ns;
	start.running = ns;
	start.unit = "ns";
	start.event = DURATION_NAME;
	start.percent = "100.00";
	print_line(printer, &start);
	printer->perf->printed_metrics |= BIT64(index);
}

/* Returns the unit. */
static const char *put_in_unit(char *text, const struct printer *printer, unsigned int column,
			       uint64_t count)
{
	if (printer->perf->clocks & BIT64(column)) {
		*put_fixed(text, (double)count / NS_PER_MS, 2) = '\0';
		return "msec";
	}
	if (strstr(printer->totals.experiment->columns.names[column], MICROJOULES)) {
		*put_fixed(text, (double)count / 1e6, 6) = '\0';
		return "Joules";
	}
	*put_count(text, count) = '\0';
	return NULL;
}

/* What perf calls the variance is the standard error of the mean, as a share of it. */
static void put_variance(char *text, const struct tally *tally)
{
	double count = fmax(tally->count, 1), mean = (double)tally->sum / count;
	double variance = fmax(tally->squares / count - mean * mean, 0) / fmax(count - 1, 1);

	memcpy(put_fixed(text, mean > 0 ? 100 * sqrt(variance) / mean : 0, 2), "%", sizeof("%"));
}

static void print_event(struct printer *printer, struct line line, unsigned int column,
			const struct tally *tally, const double *values)
{
	const struct metrics *metrics = &printer->totals.experiment->metrics;
	struct long_text name = without_unit(printer->totals.experiment->columns.names[column]);
	char count[MAX_FIELD + 1], running[MAX_FIELD + 1], percent[MAX_FIELD + 1];
	uint64_t repeats = line.variance && tally->count ? (uint64_t)tally->count : 1;
	double part = tally->enabled_ns ? (double)tally->running_ns / (double)tally->enabled_ns : 1;
	bool unasked = !strcmp(name.text, RUNNING_TIME_NAME);
	char variance[MAX_FIELD + 1];

	line.unit = put_in_unit(count, printer, column, (tally->sum + repeats / 2) / repeats);
	*put_count(running, tally->running_ns / repeats) = '\0';
	*put_fixed(percent, 100 * part, 2) = '\0';
	put_variance(variance, tally);
	line.count = tally->count ? count : "<not counted>";
	line.event = unasked ? "task-clock" : name.text;
	line.variance = line.variance ? variance : NULL;
	line.running = tally->untimed ? NULL : running;
	line.percent = percent;
	for (unsigned int i = 0; i < nr_shown_metrics(&printer->totals); i++) {
		if (metrics->list[i].needs & BIT64(column) && !isnan(values[i]) &&
		    column_of_metric(metrics, i) == (int)column) {
			print_with_metric(printer, line, i, values[i]);
			return;
		}
		unasked &= !(metrics->list[i].needs & BIT64(column));
	}
	if (!unasked)
		print_line(printer, &line);
}

/* With -A, a line starts with its CPU. */
static struct line line_of(const struct printer *printer, const struct share *share,
			   struct line line, struct short_text *room)
{
	if (!printer->format->per_cpu)
		return line;
	snprintf(room->text, sizeof(room->text), "CPU%d", share->cpu);
	line.owner = share->cpu == MACHINE_CPU ? "machine" : room->text;
	return line;
}

/* As in perf, the CPUs of one event stay together, and only the first has the duration. */
static void print_shares(struct printer *printer, struct line start, bool of_all)
{
	const struct experiment *experiment = printer->totals.experiment;
	const struct share *first = printer->perf->shares, *end = first + printer->perf->nr_shares;
	struct short_text cpu;

	for (unsigned int column = 0; column < experiment->columns.count; column++)
		for (const struct share *share = first; share < end; share++)
			if (!printer->format->per_cpu || share->present & BIT64(column))
				print_event(printer, line_of(printer, share, start, &cpu), column,
					    &(of_all ? share->all : share->now)[column],
					    share->values);
	for (unsigned int i = 0; i < nr_shown_metrics(&printer->totals); i++) {
		bool once = !strcmp(experiment->metrics.list[i].name, DURATION_NAME);

		if (column_of_metric(&experiment->metrics, i) >= 0)
			continue;
		for (const struct share *share = first; share < (once ? first + 1 : end); share++)
			print_lone_metric(printer, line_of(printer, share, start, &cpu), i,
					  share->values[i]);
	}
}

/* A task is counted only while it runs, which a clock among its events tells. */
static void fill_share(const struct printer *printer, struct share *share, const struct row *row,
		       const struct sum_part *part)
{
	uint64_t clocks = printer->perf->clocks & row->cells.measured;
	bool by_clock = printer->perf->clocks &&
			(row->task || counts_some_tasks(&printer->totals.rows.params));

	row_metrics(row, &printer->totals.experiment->metrics, share->values);
	for (unsigned int column = 0; column < printer->totals.experiment->columns.count;
	     column++) {
		bool measured = row->cells.measured & BIT64(column);
		struct tally *now = &share->now[column];

		*now = (struct tally){
			.count = measured,
			.untimed = measured && by_clock && !clocks,
			.sum = measured ? row->cells.counts[column] : 0,
			.enabled_ns = part ? part->elapsed_ns : printer->sum.enabled_ns[column],
			.running_ns = (part ? part->running_ns : printer->sum.running_ns)[column],
		};
		if (by_clock && clocks && now->enabled_ns) {
			uint64_t ran_ns = row->cells.counts[__builtin_ctzll(clocks)];

			now->running_ns = round_count((double)ran_ns * (double)now->running_ns /
						      (double)now->enabled_ns);
			now->enabled_ns = ran_ns;
		}
	}
}

static void fill_shares(struct printer *printer, const struct row *row)
{
	struct share *shares = printer->perf->shares;

	if (!printer->format->per_cpu) {
		fill_share(printer, shares, row, NULL);
		return;
	}
	for (unsigned int i = 0; i < printer->perf->nr_shares; i++) {
		const struct sum_part *part = &printer->sum.parts[i];
		struct row own = { .layout = &printer->totals.rows.scopes[i].layout,
				   .elapsed_ns = part->elapsed_ns,
				   .cells = part->cells };

		fill_share(printer, &shares[i], &own, part);
		/* A metric's events may have been counted at different times. */
		for_each_bit(index, row->skewed_metrics)
			shares[i].values[index] = NAN;
	}
}

/* A column that several passes count is taken from the one that the totals take. */
static void add_to_all(struct printer *printer)
{
	const struct totals *totals = &printer->totals;
	uint64_t columns = gives_means(printer) ? totals->pass_columns[totals->pass] : ~0ULL;

	for (unsigned int i = 0; i < printer->perf->nr_shares; i++) {
		struct share *share = &printer->perf->shares[i];

		for_each_bit(column, columns) {
			const struct tally *now = &share->now[column];
			struct tally *all = &share->all[column];

			all->untimed |= now->untimed;
			all->count += now->count;
			all->sum += now->sum;
			all->squares += (double)now->sum * (double)now->sum;
			all->enabled_ns += now->enabled_ns;
			all->running_ns += now->running_ns;
		}
	}
}

static const char *summary_time(const struct format *format)
{
	return format->summary && !format->bare_summary ? "         summary" : NULL;
}

static int print_row(struct printer *printer, const struct row *row)
{
	const struct totals *totals = &printer->totals;
	uint64_t since_start = row->time_ns - totals->run.start_ns;
	char time[MAX_FIELD + 1], thread[MAX_FIELD] = "";
	struct line start = { .time = has_intervals(&totals->rows.params) ?
					      time :
					      summary_time(printer->format) };

	fill_shares(printer, row);
	if (!totals->nr_left_out && (gives_means(printer) || printer->format->summary))
		add_to_all(printer);
	if (gives_means(printer))
		return STATUS_OK;
	snprintf(time, sizeof(time), "%6llu.%09llu", since_start / NS_PER_SEC,
		 since_start % NS_PER_SEC);
	if (row->task)
		snprintf(thread, sizeof(thread), "%s-%u", row->task->name, row->task->tid);
	if (printer->by_task && totals->rows.params.flags & RAWPMC_CONFIG_PER_THREAD)
		start.owner = thread;
	if (printer->by_task && totals->names.nr_cgroups)
		start.cgroup = printer->cgroup ?: "";
	print_shares(printer, start, false);
	return ferror(printer->output.file) ? output_flush(&printer->output) : STATUS_OK;
}

/* A CPU's metrics are those of its own mean counts, if no event was multiplexed. */
static void evaluate_share(struct printer *printer, struct share *share)
{
	struct totals *totals = &printer->totals;
	struct cells cells = {};

	for (unsigned int column = 0; column < totals->experiment->columns.count; column++) {
		const struct tally *all = &share->all[column];

		if (!all->count || totals->multiplexed & BIT64(column))
			continue;
		cells.measured |= BIT64(column);
		cells.counts[column] = all->sum / (gives_means(printer) ? (uint64_t)all->count : 1);
	}
	metrics_evaluate(&totals->experiment->metrics, cells.counts, cells.measured,
			 distribution_median(&totals->durations), share->values);
}

static void print_from_totals(struct printer *printer)
{
	struct line start = { .time = summary_time(printer->format),
			      .variance = gives_means(printer) ? "" : NULL };
	struct perf_lines *perf = printer->perf;
	double *values = perf->shares->values;

	for (unsigned int i = 0; i < nr_shown_metrics(&printer->totals); i++)
		values[i] = metric_total(&printer->totals, i).result.value;
	for (unsigned int i = 0; printer->format->per_cpu && i < perf->nr_shares; i++)
		evaluate_share(printer, &perf->shares[i]);
	if (gives_means(printer) || has_intervals(&printer->totals.rows.params)) {
		print_shares(printer, start, true);
		return;
	}
	/* No row has the metrics whose events were counted at different times. */
	for (unsigned int i = 0; i < nr_shown_metrics(&printer->totals); i++)
		if (!(perf->printed_metrics & BIT64(i)) && !printer->format->per_cpu)
			print_lone_metric(printer, start, i, values[i]);
}

/* perf's own files have comments like this. */
static void print_footer(struct printer *printer)
{
	if (printer->perf && !printer->by_task &&
	    (!has_intervals(&printer->totals.rows.params) || printer->format->summary))
		print_from_totals(printer);
	if (totals_flags(&printer->totals))
		fprintf(printer->output.file, "# flags: %s\n",
			flags_text(totals_flags(&printer->totals)).text);
}

static void begin_run(struct printer *printer, const struct run *run)
{
	const struct row_builder *rows = &printer->totals.rows;
	/* The scope of machine-wide events may be in only some of the passes. */
	unsigned int room = printer->format->per_cpu ? run->nr_cpus + 1 : 1;
	struct perf_lines *perf = printer->perf;

	if (!perf)
		perf = xcalloc(1, sizeof(*perf) +
					  room * (sizeof(struct share) + sizeof(struct sum_part)));
	printer->perf = perf;
	perf->nr_shares = printer->format->per_cpu ? rows->nr_scopes : 1;
	if (printer->format->per_cpu)
		printer->sum.parts = (struct sum_part *)(perf->shares + room);
	for (unsigned int i = 0; printer->format->per_cpu && i < rows->nr_scopes; i++) {
		perf->shares[i].cpu = rows->scopes[i].layout.cpu;
		perf->shares[i].present |= rows->scopes[i].layout.present;
	}
	for (unsigned int i = 0; i < run->params.nr_events; i++) {
		const struct rawpmc_event *event = &run->cpus[0].events[i];

		if (event->kind == RAWPMC_EVENT_TIME && event->column < MAX_COLUMNS)
			perf->clocks |= BIT64(event->column);
	}
}

const struct format perf_csv_format = {
	.begin_run = begin_run,
	.row = print_row,
	.footer = print_footer,
	.quote = printable,
	.adds_up_cpus = true,
	.separator = ',',
};
