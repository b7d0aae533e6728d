// SPDX-License-Identifier: GPL-2.0
/* rawpmc roofline */
#include <string.h>

#include "commands.h"
#include "measure/measure.h"
#include "output/flags.h"
#include "output/metrics.h"
#include "output/names.h"
#include "output/picture.h"
#include "output/regions.h"
#include "output/summary.h"
#include "output/text.h"
#include "roofline/roofline.h"

#define DEFAULT_PICTURE "roofline.svg"
#define TITLE_WIDTH 90
#define FLOP "flop"
#define BYTES "memory-bytes"
#define CPU_TIME "task-clock"

struct roofline_sink {
	struct sink sink;
	const struct options *options;
	struct picture picture;
};

static double value_of(struct rawpmc_session *session, const struct rawpmc_region_info *region,
		       const struct rawpmc_quantity *quantity)
{
	const struct rawpmc_total *total = region ? rawpmc_region_total(region, quantity) :
						    rawpmc_session_total(session, quantity);

	return total ? total->value.real : NAN;
}

/* A type of core that never ran the code measures nothing, and takes nothing from the others. */
static void add_measured(double *sum, double value)
{
	if (!isnan(value))
		*sum = isnan(*sum) ? value : *sum + value;
}

/* A hybrid has a metric of operations for each type of core, and an estimate's name says so. */
static struct point point_of(struct rawpmc_session *session,
			     const struct rawpmc_region_info *region)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	double ns = value_of(session, region, info->elapsed);
	struct point point = {
		.region = region ? region->name : NULL,
		.seconds = ns / NS_PER_SEC,
		.flop = NAN,
		.bytes = NAN,
		.cpus = value_of(session, region, rawpmc_session_find(session, CPU_TIME)) / ns,
	};

	for_each_quantity(metric, info->metrics)
		add_measured(g_str_has_prefix(metric->name, FLOP) ? &point.flop : &point.bytes,
			     value_of(session, region, metric));
	return point;
}

static int longest_first(const void *a, const void *b)
{
	const struct point *first = a, *second = b;

	if (!first->region || !second->region)
		return first->region ? 1 : -1;
	return COMPARE(fmax(second->seconds, 0), fmax(first->seconds, 0));
}

static GArray *gather_points(struct rawpmc_session *session)
{
	GArray *points = g_array_new(false, false, sizeof(struct point));
	const struct rawpmc_region_info *region = NULL;
	size_t index = 0;

	do {
		struct point point = point_of(session, region);

		g_array_append_val(points, point);
	} while ((region = rawpmc_session_region(session, index++)));
	g_array_sort(points, longest_first);
	return points;
}

static enum traffic traffic_of(const struct rawpmc_info *info)
{
	for_each_quantity(metric, info->metrics)
		if (metric->uncore)
			return strcmp(metric->name, BYTES) ? TRAFFIC_ESTIMATED : TRAFFIC_COUNTED;
	return TRAFFIC_OF_MISSES;
}

/* They come after the program, so that a refusal comes at once. */
static int measure_roofs(struct roofline *roofline, const struct options *options)
{
	const struct cpuset *cpus =
		cpuset_count(&options->cpus) ? &options->cpus : affinity_original();
	bool reads_only = roofline->traffic == TRAFFIC_OF_MISSES;
	struct cpuset first = {};
	int status;

	cpuset_add(&first, cpuset_next(cpus, 0));
	status = measure_ceilings(&roofline->one, &first, reads_only);
	roofline->all = roofline->one;
	if (status || cpuset_count(cpus) == 1)
		return status;
	return measure_ceilings(&roofline->all, cpus, reads_only);
}

static void warn_of_gaps(struct rawpmc_session *session, const struct roofline *roofline)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);

	print_region_problems(session, "", stderr);
	print_warnings(info, stderr);
	if (rawpmc_session_total(session, info->metrics[0])->may_miss_work)
		print_error(
			"some cores count no floating-point operations; keep the program off them with -c");
	if (!g_array_index(roofline->points, struct point, 0).flop)
		note("the program made no floating-point operation of SSE or AVX, so it has no place under the roofs");
}

static int show(struct roofline_sink *own)
{
	struct rawpmc_session *session = own->sink.session;
	const struct rawpmc_info *info = own->sink.info;
	g_autoptr(GArray) points = gather_points(session);
	g_autofree char *command = command_line(info->command);
	struct field flags = flags_text(info->summary->flags);
	struct roofline roofline = { own->options->title ?: command, traffic_of(info), flags.text,
				     .points = points };
	int status = measure_roofs(&roofline, own->options);

	if (status)
		return worse(status, output_close(&own->picture.output));
	cut_middle(command, TITLE_WIDTH);
	print_roofline(&roofline, chosen_format(own->options), stdout);
	fflush(stdout);
	warn_of_gaps(session, &roofline);
	status = picture_draw(&own->picture, write_roofline_script, &roofline);
	if (!status)
		note("wrote %s", own->picture.path);
	return status ?: regions_verdict(info);
}

static int roofline_finish(struct sink *sink)
{
	g_autofree struct roofline_sink *own = outer(sink, struct roofline_sink);

	if (sink->info->summary->nr_repeats)
		return show(own);
	if (sink->info->summary->nr_runs)
		print_error("the program did not finish its runs, so there is no roofline");
	return output_close(&own->picture.output) ?: !!sink->info->summary->nr_runs;
}

static int open_sink(struct sink **sink, const struct measurement *measurement)
{
	struct roofline_sink *own = g_new0(struct roofline_sink, 1);
	int status =
		picture_init(&own->picture, "-o", measurement->options->picture ?: DEFAULT_PICTURE) ?:
			picture_open(&own->picture);

	if (status) {
		free(own);
		return status;
	}
	sink_attach(&own->sink, measurement->session, NULL);
	own->sink.finish = roofline_finish;
	own->options = measurement->options;
	*sink = &own->sink;
	return STATUS_OK;
}

/* Any other failure is left to the measurement, which meets it too and explains it. */
static bool has_uncore(const struct options *options)
{
	const struct rawpmc_request request = {
		.size = sizeof(request),
		.cpus = options->request.cpus,
		.metrics = BYTES,
		.flags = RAWPMC_REQUEST_PROCESS,
	};
	struct rawpmc_session *session;
	bool found = !rawpmc_session_new(&session, &request) && !rawpmc_session_plan(session) &&
		     (!rawpmc_session_configure(session) ||
		      rawpmc_session_info(session)->refusal != RAWPMC_REFUSED_NO_SOURCE);

	rawpmc_session_close(session);
	return found;
}

static int run_roofline(struct options *options)
{
	static const struct client client = { .open_sink = open_sink };
	struct rawpmc_request *request = &options->request;
	int status;

	if (!*options->words)
		return bad_usage("roofline needs a program; add '-- CMD'");
	options->task = true;
	request->flags |= RAWPMC_REQUEST_PASSES | RAWPMC_REQUEST_REGIONS | RAWPMC_REQUEST_WALL_TIME;
	request->events = CPU_TIME;
	status = settle_measurement(options);
	if (status)
		return status;
	if (options->no_uncore || !has_uncore(options)) {
		request->metrics = FLOP;
		request->formulas = "missed-bytes=64*cache-misses";
		return measure(options, &client);
	}
	request->metrics = FLOP "," BYTES;
	status = measure(options, &client);
	if (status == STATUS_NEEDS_ROOT && !access(RAWPMC_DEVICE, W_OK))
		return need_root(
			"the memory controllers count for everyone, so they need root",
			"put 'sudo' before the command, or count cache misses with --no-uncore");
	return status;
}

const struct command roofline_command = {
	.name = "roofline",
	.summary = "show whether memory or arithmetic bounds a program",
	.arguments = "[OPTIONS] [--] CMD...",
	.purpose =
		"Count the floating-point operations and memory traffic of CMD and of each region that it\n"
		"marks, and draw them under the machine's ceilings. This may run CMD more than once.",
	.examples = "  sudo rawpmc roofline -- ./program\n"
		    "  rawpmc roofline --no-uncore -c 2 -o solver.png -- ./solver input\n",
	.launches = true,
	.run = run_roofline,
};
