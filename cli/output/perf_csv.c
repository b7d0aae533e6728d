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

#include "output/metrics.h"
#include "output/perf_line.h"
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
	unsigned int nr_shares, room;
	bool closing; /* the lines are of totals, and not of an interval */
	bool printed; /* the shares' rows are those of an interval that has ended */
	bool summing_up; /* the row at hand is of a whole run that had intervals */
	struct rawpmc_sum *run; /* with sums_up_runs(): all rows of this one */
	struct share {
		int cpu;
		uint64_t present; /* its columns */
		struct rawpmc_sum *rows, *run; /* with -A: its own, of this interval and run */
		struct tally now[RAWPMC_MAX_COLUMNS], all[RAWPMC_MAX_COLUMNS];
		double values[RAWPMC_MAX_METRICS];
	} shares[];
};

static bool gives_means(const struct printer *printer)
{
	return printer->sink.info->nr_repeats > 1 && !printer->by_task &&
	       !printer->sink.info->has_intervals;
}

/* Each run has threads and intervals of its own, so it has its own summary too. */
static bool sums_up_runs(const struct printer *printer)
{
	const struct rawpmc_info *info = printer->sink.info;

	return printer->format->summary && info->has_intervals &&
	       (printer->by_task || info->nr_repeats * info->nr_passes > 1);
}

/* As in perf, a metric shares the line of one of its events; -1 if all those are taken. */
static int column_of_metric(const struct rawpmc_info *info, unsigned int index)
{
	uint64_t taken = 0;
	int column = -1;

	for (unsigned int i = 0; i <= index; i++) {
		uint64_t left = info->metrics[i]->columns & ~taken;

		column = left ? 63 - __builtin_clzll(left) : -1;
		taken |= left ? BIT64(column) : 0;
	}
	return column;
}

/* A metric of the totals says how far it can be trusted. */
static void print_with_metric(struct printer *printer, struct perf_line line, unsigned int index,
			      double result)
{
	const struct rawpmc_quantity *metric = printer->sink.info->metrics[index];
	struct long_text doubt = { "" };
	char value[MAX_FIELD + 1], *label;

	if (printer->perf->closing && !printer->format->per_cpu && is_inexact(metric))
		put_doubt(stpcpy(doubt.text, " "), metric,
			  rawpmc_session_total(printer->sink.session, metric)->error, false);
	label = g_strdup_printf("%s%s%s%s", metric->unit, *metric->unit ? "  " : "", metric->name,
				doubt.text);
	*put_metric(value, metric, result, false) = '\0';
	line.value = value;
	line.label = label;
	print_perf_line(printer->format, printer->output.file, &line);
	printer->perf->printed_metrics |= BIT64(index);
	free(label);
}

/* @start has the fields that all lines of the row share. */
static void print_lone_metric(struct printer *printer, struct perf_line start, unsigned int index,
			      double result)
{
	char ns[MAX_FIELD + 1];

	if (isnan(result))
		return;
	if (!is_duration(printer->sink.info->metrics[index])) {
		print_with_metric(printer, start, index, result);
		return;
	}
	*put_count(ns, round_count(result)) = '\0';
	start.count = ns;
	start.running = ns;
	start.unit = "ns";
	start.event = RAWPMC_DURATION_NAME;
	start.percent = "100.00";
	print_perf_line(printer->format, printer->output.file, &start);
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
	if (!strcmp(printer->sink.info->quantities[column]->unit, "uJ")) {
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

static void print_event(struct printer *printer, struct perf_line line, unsigned int column,
			const struct tally *tally, const double *values)
{
	const struct rawpmc_info *info = printer->sink.info;
	const char *name = info->quantities[column]->bare_name;
	char count[MAX_FIELD + 1], running[MAX_FIELD + 1], percent[MAX_FIELD + 1];
	uint64_t repeats = line.variance && tally->count ? (uint64_t)tally->count : 1;
	double part = tally->enabled_ns ? (double)tally->running_ns / (double)tally->enabled_ns : 1;
	bool unasked = !strcmp(name, RAWPMC_RUNNING_TIME_NAME);
	char variance[MAX_FIELD + 1];

	line.unit = put_in_unit(count, printer, column, (tally->sum + repeats / 2) / repeats);
	*put_count(running, tally->running_ns / repeats) = '\0';
	*put_fixed(percent, 100 * part, 2) = '\0';
	put_variance(variance, tally);
	line.count = tally->count ? count : "<not counted>";
	line.event = unasked ? "task-clock" : name;
	line.variance = line.variance ? variance : NULL;
	line.running = tally->untimed ? NULL : running;
	line.percent = percent;
	for (unsigned int i = 0; i < printer->sink.info->nr_metrics; i++) {
		if (info->metrics[i]->columns & BIT64(column) && !isnan(values[i]) &&
		    column_of_metric(info, i) == (int)column) {
			print_with_metric(printer, line, i, values[i]);
			return;
		}
		unasked &= !(info->metrics[i]->columns & BIT64(column));
	}
	if (!unasked)
		print_perf_line(printer->format, printer->output.file, &line);
}

/* With -A, a line starts with its CPU. */
static struct perf_line line_of(const struct printer *printer, const struct share *share,
				struct perf_line line, struct short_text *room)
{
	if (!printer->format->per_cpu)
		return line;
	snprintf(room->text, sizeof(room->text), "CPU%d", share->cpu);
	line.cpu = share->cpu < 0 ? "machine" : room->text;
	return line;
}

/* As in perf, the CPUs of one event stay together, and only the first has the duration. */
static void print_shares(struct printer *printer, struct perf_line start, bool of_all)
{
	const struct rawpmc_info *info = printer->sink.info;
	const struct share *first = printer->perf->shares, *end = first + printer->perf->nr_shares;
	struct short_text cpu;

	for (unsigned int column = 0; column < info->nr_columns; column++)
		for (const struct share *share = first; share < end; share++)
			if (!printer->format->per_cpu || share->present & BIT64(column))
				print_event(printer, line_of(printer, share, start, &cpu), column,
					    &(of_all ? share->all : share->now)[column],
					    share->values);
	for (unsigned int i = 0; i < printer->sink.info->nr_metrics; i++) {
		bool once = is_duration(info->metrics[i]);

		if (column_of_metric(info, i) >= 0)
			continue;
		for (const struct share *share = first; share < (once ? first + 1 : end); share++)
			print_lone_metric(printer, line_of(printer, share, start, &cpu), i,
					  share->values[i]);
	}
}

/* A task is counted only while it runs, which a clock among its events tells. */
static void fill_share(const struct printer *printer, struct share *share,
		       const struct rawpmc_row *row)
{
	const struct rawpmc_info *info = printer->sink.info;
	uint64_t clocks = row ? printer->perf->clocks & row->measured : 0;
	bool by_clock = printer->perf->clocks && ((row && row->task) || counts_only_tasks(info));

	memset(share->now, 0, sizeof(share->now));
	for (unsigned int i = 0; i < info->nr_metrics; i++)
		share->values[i] = NAN;
	if (!row)
		return;
	rawpmc_row_metrics(row, share->values);
	for (unsigned int column = 0; column < info->nr_columns; column++) {
		bool measured = row->measured & BIT64(column);
		struct tally *now = &share->now[column];

		*now = (struct tally){
			.count = measured,
			.untimed = measured && by_clock && !clocks,
			.sum = measured ? row->counts[column] : 0,
			.enabled_ns = row->coverage[column].all_ns,
			.running_ns = row->coverage[column].ns,
		};
		if (by_clock && clocks && now->enabled_ns) {
			uint64_t ran_ns = row->counts[__builtin_ctzll(clocks)];

			now->running_ns = round_count((double)ran_ns * (double)now->running_ns /
						      (double)now->enabled_ns);
			now->enabled_ns = ran_ns;
		}
	}
}

static int add_part(struct printer *printer, const struct rawpmc_row *row)
{
	struct perf_lines *perf = printer->perf;
	struct share *share = &perf->shares[printer->format->per_cpu ? row->scope->index : 0];
	int err = 0;

	for (unsigned int i = 0; perf->printed && i < perf->nr_shares; i++)
		rawpmc_sum_clear(perf->shares[i].rows);
	perf->printed = false;
	if (printer->format->per_cpu)
		err = rawpmc_sum_add(share->rows, row) ?:
			      sums_up_runs(printer)    ? rawpmc_sum_add(share->run, row) :
							 0;
	return explain_error(err ?: sums_up_runs(printer) ? rawpmc_sum_add(perf->run, row) : 0);
}

/* What one CPU has of @row, which may be a task's. NULL for nothing. */
static const struct rawpmc_row *own_row(struct rawpmc_sum *sum, const struct rawpmc_row *row)
{
	const struct rawpmc_row *own = rawpmc_sum_row(sum);

	if (!own || !row->task)
		return own;
	for (size_t i = 0; i < own->nr_parts; i++) {
		const struct rawpmc_task *task = own->parts[i]->task;

		if (task->tid == row->task->tid && task->start_ns == row->task->start_ns &&
		    task->cgroup == row->task->cgroup)
			return own->parts[i];
	}
	return NULL;
}

static void fill_shares(struct printer *printer, const struct rawpmc_row *row)
{
	struct perf_lines *perf = printer->perf;

	for (struct share *share = perf->shares; share < perf->shares + perf->nr_shares; share++)
		fill_share(printer, share,
			   printer->format->per_cpu ?
				   own_row(perf->summing_up ? share->run : share->rows, row) :
				   row);
	perf->printed = true;
}

/* A column that several passes count is taken from the one that the totals take. */
static void add_to_all(struct printer *printer)
{
	uint64_t columns = gives_means(printer) ? printer->sink.info->taken : ~0ULL;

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

static int print_row(struct printer *printer, const struct rawpmc_row *row)
{
	const struct rawpmc_info *info = printer->sink.info;
	uint64_t since_start = row->time_ns - info->start_ns;
	char time[MAX_FIELD + 1], thread[MAX_FIELD] = "";
	bool is_interval = info->has_intervals && !printer->perf->summing_up;
	struct perf_line start = { .time = is_interval ? time : summary_time(printer->format) };

	printer->perf->closing = !info->has_intervals;
	fill_shares(printer, row);
	if (!info->summary->nr_left_out && (gives_means(printer) || printer->format->summary))
		add_to_all(printer);
	if (gives_means(printer))
		return STATUS_OK;
	snprintf(time, sizeof(time), "%6llu.%09llu", since_start / NS_PER_SEC,
		 since_start % NS_PER_SEC);
	if (row->task)
		snprintf(thread, sizeof(thread), "%s-%u", row->task->name, row->task->tid);
	if (printer->by_task && info->params->flags & RAWPMC_CONFIG_PER_THREAD)
		start.thread = thread;
	if (printer->by_task && info->nr_cgroups)
		start.cgroup = printer->cgroup ?: "";
	print_shares(printer, start, false);
	return ferror(printer->output.file) ? output_flush(&printer->output) : STATUS_OK;
}

/* The sums refer to the run's CPUs, and so cannot outlast it. */
static int end_run(struct printer *printer)
{
	struct perf_lines *perf = printer->perf;
	const struct rawpmc_row *run = rawpmc_sum_row(perf->run);
	int status = STATUS_OK;

	perf->summing_up = true;
	if (run)
		status = printer->by_task ? print_by_task(printer, run) : print_row(printer, run);
	perf->summing_up = false;
	rawpmc_sum_clear(perf->run);
	for (struct share *share = perf->shares; share < perf->shares + perf->nr_shares; share++) {
		rawpmc_sum_clear(share->rows);
		rawpmc_sum_clear(share->run);
	}
	return status;
}

/* A CPU's metrics are those of its own mean counts, if no event was multiplexed. */
static void evaluate_share(struct printer *printer, struct share *share)
{
	const struct rawpmc_info *info = printer->sink.info;
	double ns = rawpmc_session_total(printer->sink.session, info->elapsed)->value.real;
	double counts[RAWPMC_MAX_COLUMNS];

	for (unsigned int column = 0; column < info->nr_columns; column++) {
		const struct tally *all = &share->all[column];

		counts[column] = !all->count || info->multiplexed & BIT64(column) ?
					 NAN :
					 (double)all->sum / (gives_means(printer) ? all->count : 1);
	}
	for_each_quantity(metric, info->metrics)
		share->values[metric->index] = rawpmc_metric_value(metric, counts, ns / NS_PER_SEC);
}

static void print_from_totals(struct printer *printer)
{
	struct perf_line start = { .time = summary_time(printer->format),
				   .variance = gives_means(printer) ? "" : NULL };
	struct perf_lines *perf = printer->perf;
	double *values = perf->shares->values;

	perf->closing = true;
	for_each_quantity(metric, printer->sink.info->metrics)
		values[metric->index] =
			rawpmc_session_total(printer->sink.session, metric)->value.real;
	for (unsigned int i = 0; printer->format->per_cpu && i < perf->nr_shares; i++)
		evaluate_share(printer, &perf->shares[i]);
	if (gives_means(printer) || printer->sink.info->has_intervals) {
		print_shares(printer, start, true);
		return;
	}
	/* No row has the metrics whose events were counted at different times. */
	for (unsigned int i = 0; i < printer->sink.info->nr_metrics; i++)
		if (!(perf->printed_metrics & BIT64(i)) && !printer->format->per_cpu)
			print_lone_metric(printer, start, i, values[i]);
}

/* perf's own files have comments like this. */
static void print_footer(struct printer *printer)
{
	if (printer->perf && !printer->by_task && !sums_up_runs(printer) &&
	    (!printer->sink.info->has_intervals || printer->format->summary))
		print_from_totals(printer);
	if (printer->sink.info->summary->flags)
		fprintf(printer->output.file,
			printer->format->as_json ? "{\"flags\" : \"%s\"}\n" : "# flags: %s\n",
			flags_text(printer->sink.info->summary->flags).text);
}

static struct rawpmc_sum *new_sum(void)
{
	struct rawpmc_sum *sum;

	if (rawpmc_sum_new(&sum))
		exit(explain_error(-ENOMEM));
	return sum;
}

static void begin_run(struct printer *printer)
{
	const struct rawpmc_info *info = printer->sink.info;
	unsigned int count = printer->format->per_cpu ? info->nr_scopes : 1;
	struct perf_lines *perf = printer->perf ?: g_malloc0(sizeof(*perf));
	const struct rawpmc_event *event;

	/* The scope of machine-wide events may be in only some of the passes. */
	if (count > perf->room)
		perf = g_realloc_n(perf, 1, sizeof(*perf) + count * sizeof(struct share));
	for (; perf->room < count; perf->room++) {
		perf->shares[perf->room] = (struct share){};
		perf->shares[perf->room].rows = new_sum();
		perf->shares[perf->room].run = new_sum();
	}
	perf->run = perf->run ?: new_sum();
	printer->perf = perf;
	perf->nr_shares = count;
	for (unsigned int i = 0; i < count; i++) {
		perf->shares[i].cpu = info->scopes[i]->cpu;
		perf->shares[i].present |= info->scopes[i]->columns;
	}
	for (unsigned int i = 0; (event = rawpmc_session_event(printer->sink.session, 0, i)); i++)
		if (event->kind == RAWPMC_EVENT_TIME && event->column < RAWPMC_MAX_COLUMNS)
			perf->clocks |= BIT64(event->column);
}

static void release(struct printer *printer)
{
	if (!printer->perf)
		return;
	for (unsigned int i = 0; i < printer->perf->room; i++) {
		rawpmc_sum_free(printer->perf->shares[i].rows);
		rawpmc_sum_free(printer->perf->shares[i].run);
	}
	rawpmc_sum_free(printer->perf->run);
	free(printer->perf);
}

const struct format perf_csv_format = {
	.begin_run = begin_run,
	.row = print_row,
	.part = add_part,
	.end_run = end_run,
	.footer = print_footer,
	.release = release,
	.quote = printable,
	.adds_up_cpus = true,
	.separator = ',',
};
