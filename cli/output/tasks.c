// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "output/metrics.h"
#include "output/sockets.h"
#include "output/tasks.h"
#include "output/text.h"

/* One task of one run. */
struct line {
	const struct rawpmc_info *info;
	unsigned int run;
	const struct rawpmc_row *row;
};

static bool by_thread(const struct rawpmc_info *info)
{
	return info->params->flags & RAWPMC_CONFIG_PER_THREAD;
}

static bool is_split(const struct rawpmc_info *info)
{
	return by_thread(info) || info->nr_cgroups;
}

/* Each run has threads of its own, so runs cannot be summed up as the totals are. */
static bool by_run(const struct rawpmc_info *info)
{
	return is_split(info) && info->nr_repeats * info->nr_passes > 1;
}

void add_task_titles(struct grid *grid, const struct rawpmc_info *info)
{
	if (by_run(info))
		grid_title(grid, "run");
	if (by_thread(info)) {
		grid_title(grid, "pid");
		grid_title(grid, "tid");
		grid_title(grid, "thread");
	}
	if (info->nr_cgroups)
		grid_title(grid, "cgroup");
}

void add_no_task(struct grid *grid, const struct rawpmc_info *info)
{
	grid_skip(grid, by_run(info) + 3 * by_thread(info) + !!info->nr_cgroups);
}

static void add_id(struct grid *grid, const struct rawpmc_row *row, uint32_t id)
{
	struct field field;

	*put_count(field.text, id) = '\0';
	if (has_task_ids(row))
		grid_numeral(grid, field.text);
	else
		grid_skip(grid, 1);
}

static void add_task(struct grid *grid, const struct line *line)
{
	if (by_run(line->info))
		grid_count(grid, line->run);
	if (by_thread(line->info)) {
		add_id(grid, line->row, line->row->pid);
		add_id(grid, line->row, line->row->tid);
		grid_text(grid, line->row->thread);
	}
	if (line->info->nr_cgroups)
		grid_text(grid, line->row->cgroup);
}

static struct rawpmc_value value_in(const struct rawpmc_row *row,
				    const struct rawpmc_quantity *quantity)
{
	double real = rawpmc_row_estimate(row, quantity);
	bool is_exact = !is_metric(quantity) && !quantity->multiplexed;

	return (struct rawpmc_value){ real,
				      is_exact ? row->counts[quantity->index] : round_count(real) };
}

static void visit_lines(struct grid *grid, struct rawpmc_session *session,
			void (*add)(struct grid *grid, const struct line *line))
{
	struct line line = { .info = rawpmc_session_info(session) };

	for (; line.run < line.info->summary->nr_runs; line.run++) {
		const struct rawpmc_row *whole = rawpmc_session_run_total(session, line.run);

		for (size_t i = 0; whole && i < whole->nr_parts; i++) {
			line.row = whole->parts[i];
			add(grid, &line);
		}
	}
}

static void add_table_line(struct grid *grid, const struct line *line)
{
	add_task(grid, line);
	for_each_quantity(quantity, line->info->quantities)
		grid_value(grid, quantity, value_in(line->row, quantity));
}

void print_tasks(struct rawpmc_session *session, FILE *out)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	struct grid grid = { .format = &table_format };
	bool any = false;

	if (!is_split(info))
		return;
	add_task_titles(&grid, info);
	for_each_quantity(quantity, info->quantities) {
		char *title =
			g_strdup_printf("%s%s", quantity->name, is_percent(quantity) ? " %" : "");

		grid_title(&grid, title);
		free(title);
	}
	for (unsigned int run = 0; run < info->summary->nr_runs; run++) {
		const struct rawpmc_row *whole = rawpmc_session_run_total(session, run);

		any |= whole && whole->nr_parts;
	}
	if (any)
		fprintf(out, "\nBy %s%s:\n", by_thread(info) ? "thread" : "cgroup",
			info->multiplexed ? ", with estimates for the multiplexed events" : "");
	else
		fputs("\nNo thread ran while it was counted.\n", out);
	visit_lines(&grid, session, add_table_line);
	grid_print(&grid, out);
}

static void add_program_lines(struct grid *grid, const struct line *line)
{
	for_each_quantity(quantity, line->info->quantities) {
		struct rawpmc_value value = value_in(line->row, quantity);

		grid_text(grid, quantity->name);
		for (int copy = 0; copy < 3; copy++)
			grid_value(grid, quantity, value);
		grid_count(grid, !isnan(value.real));
		grid_boolean(grid, quantity->multiplexed);
		grid_skip(grid, 1);
		grid_text(grid, is_metric(quantity) ? quantity->unit : "");
		grid_text(grid, flags_text(line->info->summary->flags).text);
		add_task(grid, line);
		grid_skip(grid, counts_uncore(line->info));
	}
}

void add_task_lines(struct grid *grid, struct rawpmc_session *session)
{
	visit_lines(grid, session, add_program_lines);
}
