// SPDX-License-Identifier: GPL-2.0
/* rawpmc plot */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "output/metrics.h"
#include "output/picture.h"
#include "output/text.h"
#include "plot/chart.h"
#include "plot/flame.h"

#define MAX_TITLE 100

struct plot {
	struct picture picture;
	struct rawpmc_session *sessions[2];
	struct chart *charts[2];
};

static void write_figure(const void *figure, const char *terminal, FILE *out)
{
	write_script(figure, terminal, out);
}

static char *default_title(const struct rawpmc_info *info)
{
	char *const *command = info->command;
	char *title = command ? command_line(command) : g_strdup(basename(info->path));
	size_t end = MAX_TITLE - strlen("...");

	if (strlen(title) <= MAX_TITLE)
		return title;
	/* Not in the middle of a character. */
	while (end && (title[end] & 0xc0) == 0x80)
		end--;
	memcpy(title + end, "...", sizeof("..."));
	return title;
}

/* A name can hold commas, so the longest that ends at one is taken. */
static int choose_panels(struct figure *figure, const char *names)
{
	const struct chart *chart = figure->sides[0];

	for (unsigned int panel = 0; !names && panel < NR_PANELS; panel++)
		if (panel_name(chart, panel))
			figure->panels[figure->nr_panels++] = panel;
	while (names && *(names += strspn(names, BLANKS ",")) && figure->nr_panels < NR_PANELS) {
		size_t length = strlen(names);
		int panel = -1;

		for (; length && panel < 0; length--)
			if (strchr(BLANKS ",", names[length]))
				panel = find_panel(chart, names, length);
		if (panel < 0)
			return bad_usage(
				"--panels names '%.*s', which is not in the recording; 'rawpmc report' lists what is",
				(int)strcspn(names, ","), names);
		figure->panels[figure->nr_panels++] = panel;
		names += length + 1;
	}
	return figure->nr_panels ? STATUS_OK :
				   bad_usage("--panels is empty; name events or metrics");
}

static bool panels_differ(const struct chart *a, unsigned int in_a, const struct chart *b, int in_b)
{
	return in_b >= 0 && in_a != SET_PANEL && in_b != SET_PANEL &&
	       rawpmc_quantities_differ(panel_quantity(a, in_a), panel_quantity(b, in_b));
}

/* Two lines in one panel have to be of the same thing. */
static int check_panels(const struct plot *plot, const struct figure *figure)
{
	const struct chart *a = plot->charts[0], *b = plot->charts[1];

	if (!b || !have_same_model(a->info, b->info))
		return STATUS_OK;
	for (unsigned int i = 0; i < figure->nr_panels; i++) {
		const char *name = panel_name(a, figure->panels[i]);

		if (panels_differ(a, figure->panels[i], b, find_panel(b, name, strlen(name))))
			return bad_usage(
				"the two recordings define '%s' differently; choose other --panels",
				name);
	}
	return STATUS_OK;
}

static int make_chart(struct plot *plot, unsigned int side, const char *path,
		      const struct options *options)
{
	int status = open_recording(&plot->sessions[side], path, options, 0);
	struct chart *chart;

	if (status)
		return status;
	chart = g_malloc0(sizeof(*chart));
	plot->charts[side] = chart;
	chart->info = rawpmc_session_info(plot->sessions[side]);
	if (!chart->info->has_intervals && chart->info->params->nr_sets <= 1)
		return bad_usage("'%s' has only totals; record with -i to get a picture", path);
	status = replay(plot->sessions[side], &chart_hooks, chart);
	if (has_failed(status))
		return status;
	if (chart->last <= chart->first)
		return bad_usage("'%s' has no rows to draw", path);
	if (chart->nr_labels > MAX_LABELS)
		note("only the first %u of %s marks are drawn; --from shows later ones", MAX_LABELS,
		     grouped(chart->nr_labels).text);
	print_warnings(chart->info, stderr);
	return STATUS_OK;
}

static int draw(struct plot *plot, const struct options *options)
{
	const struct chart *a = plot->charts[0], *b = plot->charts[1];
	char *name_a = g_strdup_printf("A: %.16s", basename(*options->words));
	char *name_b = g_strdup_printf("B: %.16s", basename(options->other ?: ""));
	char *title = default_title(a->info);
	struct figure figure = { { a, b }, { name_a, name_b }, .title = options->title ?: title };
	int status = choose_panels(&figure, options->panels) ?:
			     check_panels(plot, &figure)     ?:
							       picture_open(&plot->picture);

	status = status ?: picture_draw(&plot->picture, write_figure, &figure);
	free(name_a);
	free(name_b);
	free(title);
	if (status || !b)
		return status ?: flags_verdict(a->info->summary->flags);
	return comparison_status(a->info->summary->flags | b->info->summary->flags);
}

static int draw_flames(struct profile *profile, const struct options *options)
{
	const struct rawpmc_quantity *metric =
		options->color ? rawpmc_session_find(profile->session, options->color) : NULL;
	struct output output;
	char *title;
	int status;

	if (options->color && (!metric || !is_metric(metric)))
		return bad_usage(
			"--color '%s' is no metric of the recording; 'rawpmc report' lists those, and -M or --metric adds one",
			options->color);
	status = output_open(&output, options->output);
	if (status)
		return status;
	title = default_title(profile->info);
	if (!output_commit(&output, false))
		write_flame_graph(profile, options->title ?: title, metric, output.file);
	free(title);
	print_profile_warnings(profile, stderr);
	return output_close(&output);
}

static int compare_flames(struct plot *plot, const struct options *options,
			  const struct profile_request *wanted)
{
	g_autofree char *title = g_strdup_printf("A: %s, B: %s", basename(*options->words),
						 basename(options->other));
	struct profile_pair pair = {};
	struct output output;
	int status = open_recording(&plot->sessions[1], options->other, options, 0) ?:
			     pair_load(&pair, plot->sessions, wanted);
	bool loaded = pair.sides[1] && !has_failed(status);

	status = loaded ? output_open(&output, options->output) : status;
	if (loaded && !status) {
		if (!output_commit(&output, false))
			write_differential_flame_graph(&pair, options->title ?: title, output.file);
		print_profile_warnings(pair.sides[0], stderr);
		print_profile_warnings(pair.sides[1], stderr);
		status = output_close(&output) ?:
				 comparison_status(pair.sides[0]->info->summary->flags |
						   pair.sides[1]->info->summary->flags);
		status = worse(status, pair.lacks_names ? STATUS_INCOMPLETE : STATUS_OK);
	}
	pair_free(&pair);
	return status;
}

static int plot_flames(struct plot *plot, const struct options *options)
{
	struct profile_request wanted = chosen_profile(options, true);
	struct profile *profile = NULL;
	int status;

	if (options->panels)
		return bad_usage("--flame and --panels do not go together; give one");
	if (options->other && options->color)
		return bad_usage("with --diff the colours show the change; leave out --color");
	if (names_metrics(options) && !options->color)
		return bad_usage("a flame graph shows a metric as its colours; add --color METRIC");
	if (strcasecmp(strrchr(options->output ?: "", '.') ?: "", ".svg") != 0)
		return bad_usage(
			"a flame graph is an SVG file; name it with -o, such as -o flame.svg");
	status = open_recording(&plot->sessions[0], *options->words, options, 0);
	if (!status && options->other)
		return compare_flames(plot, options, &wanted);
	status = status ?: profile_load(&profile, plot->sessions[0], &wanted);
	if (profile && !has_failed(status))
		status = draw_flames(profile, options) ?: status;
	profile_free(profile);
	return status;
}

static int plot_panels(struct plot *plot, const struct options *options)
{
	int status;

	if (options->color || options->nr_placements || options->inlining.option)
		return bad_usage("--%s is only for --flame", options->inlining.option ?:
								     options->color   ? "color" :
											"symbols");
	if (options->debuginfod)
		return bad_usage("--debuginfod is only for --flame");
	status = picture_init(&plot->picture, "-o", options->output) ?:
			 make_chart(plot, 0, *options->words, options);
	if (!status && options->other)
		status = make_chart(plot, 1, options->other, options);
	return status ?: draw(plot, options);
}

static int run_plot(struct options *options)
{
	struct plot plot = {};
	int status = need_one_recording(options) ?: check_tables(options);

	if (!status)
		status = (options->view.number == VIEW_FLAME ? plot_flames : plot_panels)(&plot,
											  options);
	for (unsigned int side = 0; side < 2; side++) {
		if (plot.charts[side])
			chart_free(plot.charts[side]);
		rawpmc_session_close(plot.sessions[side]);
	}
	return status;
}

const struct command plot_command = {
	.name = "plot",
	.summary = "draw a recording",
	.arguments = "[FILE] -o PICTURE [OPTIONS]",
	.purpose = "Draw a recording with gnuplot: a panel for each event, a line for each CPU.\n"
		   "Or draw its call stacks as a flame graph.",
	.examples =
		"  rawpmc plot run.rpmc -o run.svg\n"
		"  rawpmc plot run.rpmc -c 2 --from 1s --to 1.1s -o spike.png\n"
		"  rawpmc plot --flame run.rpmc --color ipc -o flame.svg\n"
		"  rawpmc plot --flame before.rpmc --diff after.rpmc -o change.svg\n"
		"  rawpmc plot before.rpmc --diff after.rpmc --panels cache-misses -o both.svg\n",
	.run = run_plot,
};
