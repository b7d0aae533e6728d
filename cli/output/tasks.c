// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "output/metrics.h"
#include "output/tasks.h"
#include "output/text.h"
#include "util/collect.h"

/* One task of one run. */
struct line {
	const struct totals *totals;
	const struct task_run *run;
	const struct rawpmc_task *task;
	struct cells cells; /* multiplexed columns are estimates */
	double metrics[MAX_METRICS];
};

static bool by_thread(const struct totals *totals)
{
	return totals->rows.params.flags & RAWPMC_CONFIG_PER_THREAD;
}

/* Each run has threads of its own, so runs cannot be summed up as the totals are. */
static bool by_run(const struct totals *totals)
{
	return totals->nr_task_runs &&
	       totals->experiment->nr_repeats * totals->experiment->nr_passes > 1;
}

void add_task_titles(struct grid *grid, const struct totals *totals)
{
	if (by_run(totals))
		grid_title(grid, "run");
	if (by_thread(totals)) {
		grid_title(grid, "pid");
		grid_title(grid, "tid");
		grid_title(grid, "thread");
	}
	if (totals->names.nr_cgroups)
		grid_title(grid, "cgroup");
}

void add_no_task(struct grid *grid, const struct totals *totals)
{
	grid_skip(grid, by_run(totals) + 3 * by_thread(totals) + !!totals->names.nr_cgroups);
}

static void add_id(struct grid *grid, const struct rawpmc_task *task, uint32_t id)
{
	struct field field;

	*put_count(field.text, id) = '\0';
	if (is_unknown_task(task))
		grid_skip(grid, 1);
	else
		grid_numeral(grid, field.text);
}

static void add_task(struct grid *grid, const struct line *line)
{
	if (by_run(line->totals))
		grid_count(grid, line->run->number);
	if (by_thread(line->totals)) {
		add_id(grid, line->task, line->task->pid);
		add_id(grid, line->task, line->task->tid);
		grid_text(grid, line->task->name);
	}
	if (line->totals->names.nr_cgroups)
		grid_text(grid, task_cgroup(&line->totals->names, line->task));
}

static void fill_line(struct line *line, const struct task_counts *entry)
{
	const struct totals *totals = line->totals;

	line->task = &entry->task;
	line->cells.measured = entry->measured;
	for_each_bit(column, entry->measured) {
		const struct task_column *own = &entry->columns[column];

		line->cells.counts[column] = own->count;
		if (!(totals->multiplexed & BIT64(column)))
			continue;
		/* What is not enough for an estimate of the whole is not enough for a part. */
		if (!totals->columns[column].runs.count || (entry->cycles && !own->cycles))
			line->cells.measured &= ~BIT64(column);
		else if (entry->cycles)
			line->cells.counts[column] = round_count(
				(double)own->count * (double)entry->cycles / (double)own->cycles);
	}
	metrics_evaluate(&totals->experiment->metrics, line->cells.counts, line->cells.measured,
			 line->run->elapsed_ns, line->metrics);
	for (unsigned int i = 0; i < totals->experiment->metrics.count; i++)
		if (!metric_adds_up(totals, &totals->experiment->metrics.list[i]))
			line->metrics[i] = NAN;
}

static uint64_t first_count(const struct task_counts *entry)
{
	return entry->measured ? entry->columns[__builtin_ctzll(entry->measured)].count : 0;
}

static int compare_busiest(const void *left, const void *right)
{
	const struct task_counts *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(first_count(b), first_count(a))	 ?:
		       COMPARE(a->task.tid, b->task.tid) ?:
							   COMPARE(a->task.cgroup, b->task.cgroup);
}

static void visit_lines(struct grid *grid, const struct totals *totals,
			void (*add)(struct grid *grid, const struct line *line))
{
	for (size_t i = 0; i < totals->nr_task_runs; i++) {
		struct line line = { .totals = totals, .run = &totals->task_runs[i] };
		const struct task_table *tasks = &line.run->tasks;

		if (!line.run->counted || !tasks->count)
			continue;
		qsort(tasks->list, tasks->count, sizeof(void *), compare_busiest);
		for (size_t n = 0; n < tasks->count; n++) {
			fill_line(&line, tasks->list[n]);
			add(grid, &line);
		}
	}
}

static void add_count(struct grid *grid, const struct line *line, unsigned int column)
{
	if (line->cells.measured & BIT64(column))
		grid_count(grid, line->cells.counts[column]);
	else
		grid_skip(grid, 1);
}

static void add_table_line(struct grid *grid, const struct line *line)
{
	const struct experiment *experiment = line->totals->experiment;

	add_task(grid, line);
	for (unsigned int column = 0; column < experiment->columns.count; column++)
		add_count(grid, line, column);
	for (unsigned int i = 0; i < experiment->metrics.count; i++)
		grid_metric(grid, &experiment->metrics.list[i], line->metrics[i]);
}

void print_tasks(struct totals *totals, FILE *out)
{
	const struct experiment *experiment = totals->experiment;
	struct grid grid = { .format = &table_format };

	if (!totals->nr_task_runs)
		return;
	add_task_titles(&grid, totals);
	for (unsigned int column = 0; column < experiment->columns.count; column++)
		grid_title(&grid, experiment->columns.names[column]);
	for (unsigned int i = 0; i < experiment->metrics.count; i++) {
		const struct metric *metric = &experiment->metrics.list[i];
		char *title =
			xasprintf("%s%s", metric->name, metric_is_percent(metric) ? " %" : "");

		grid_title(&grid, title);
		free(title);
	}
	visit_lines(&grid, totals, add_table_line);
	if (grid.nr_cells == grid.nr_columns)
		fputs("\nNo thread ran while it was counted.\n", out);
	else
		fprintf(out, "\nBy %s%s:\n", by_thread(totals) ? "thread" : "cgroup",
			totals->multiplexed ? ", with estimates for the multiplexed events" : "");
	grid_print(&grid, out);
}

/* After the value, min and max. */
static void end_line(struct grid *grid, const struct line *line, bool has_value, uint64_t needs,
		     const char *unit)
{
	grid_count(grid, has_value);
	grid_boolean(grid, needs & line->totals->multiplexed);
	grid_skip(grid, 1);
	grid_text(grid, unit);
	grid_text(grid, flags_text(totals_flags(line->totals)).text);
	add_task(grid, line);
}

static void add_program_lines(struct grid *grid, const struct line *line)
{
	const struct experiment *experiment = line->totals->experiment;

	for (unsigned int column = 0; column < experiment->columns.count; column++) {
		grid_text(grid, experiment->columns.names[column]);
		for (int copy = 0; copy < 3; copy++)
			add_count(grid, line, column);
		end_line(grid, line, line->cells.measured & BIT64(column), BIT64(column), "");
	}
	for (unsigned int i = 0; i < experiment->metrics.count; i++) {
		const struct metric *metric = &experiment->metrics.list[i];

		grid_text(grid, metric->name);
		for (int copy = 0; copy < 3; copy++)
			grid_metric(grid, metric, line->metrics[i]);
		end_line(grid, line, !isnan(line->metrics[i]), metric->needs, metric->unit);
	}
}

void add_task_lines(struct grid *grid, const struct totals *totals)
{
	visit_lines(grid, totals, add_program_lines);
}
