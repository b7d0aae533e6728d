// SPDX-License-Identifier: GPL-2.0
/*
 * A baseline: the figures that the gate needs of a recording, as JSON that is fit for git. It has
 * no times, which would change with every run.
 */
#include <jansson.h>
#include <math.h>

#include "output/metrics.h"
#include "output/regions.h"
#include "output/text.h"
#include "report/report.h"

#define VERSION_KEY "rawpmc_baseline"
#define VERSION 1

static bool wants_regions(const struct request *request)
{
	return request->options->view.number == VIEW_REGIONS;
}

static char *model_of(const struct rawpmc_info *info)
{
	const struct rawpmc_pmu_info *pmu = info->scopes[0]->pmu;

	return g_strdup_printf("%s family %u model %u",
			       pmu->vendor == RAWPMC_VENDOR_AMD ? "AMD" : "Intel", pmu->family,
			       pmu->model);
}

/* What has to be the same in a run for the figures to be comparable. */
static char *subject_of(const struct request *request, const struct rawpmc_info *info)
{
	GString *text = g_string_new(wants_regions(request) ? "regions" : scope_of(info));

	if (wants_regions(request) || info->params->flags & RAWPMC_CONFIG_TASK)
		return g_string_free(text, false);
	for (unsigned int i = 0; i < info->nr_cgroups; i++) {
		g_autofree char *name = escaped(info->cgroups[i], TEXT_IN_JSON);

		g_string_append_printf(text, " %s", name);
	}
	g_string_append_printf(text, " (%u of the CPUs)", info->nr_cpus);
	return g_string_free(text, false);
}

static void set_figure(json_t *figures, const char *key, double value)
{
	if (isfinite(value))
		json_object_set_new(figures, key,
				    value == floor(value) && fabs(value) < 0x1p62 ?
					    json_integer((json_int_t)value) :
					    json_real(value));
}

static double get_figure(const json_t *figures, const char *key)
{
	const json_t *value = json_object_get(figures, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static void add_figures(json_t *parts, const struct compared_line *line)
{
	g_autofree char *name = escaped(line->part, TEXT_IN_JSON);
	json_t *figures = json_object();

	if (!json_object_get(parts, name))
		json_object_set_new(parts, name, json_object());
	json_object_set_new(json_object_get(parts, name), line->quantity->name, figures);
	set_figure(figures, "median", line->samples[1]->median.real);
	set_figure(figures, "mean", line->iterated ? NAN : line->means[1]);
	set_figure(figures, "total", line->iterated ? NAN : line->totals[1]);
	set_figure(figures, "error", line->error ?: NAN);
}

/* A baseline keeps no flags, so it is made only of a recording that could pass a gate. */
static int check_sound(const struct request *request, const struct rawpmc_info *info)
{
	unsigned int flags =
		info->summary->flags &
		(UNCOMPARABLE_FLAGS | (wants_regions(request) ? RAWPMC_RUN_MARKS_LOST : 0));

	if (flags)
		return fail("'%s' is flagged %s, so it makes no baseline; record it again",
			    info->path, flags_text(flags).text);
	if (!info->command || info->summary->skipped_ns || info->lacks_cpus || info->from ||
	    info->to)
		return bad_usage(
			"a baseline is of a command from its start to its end; '%s' is not, or is cut",
			info->path);
	if (*request->harnesses && !wants_regions(request))
		return bad_usage("%s chooses its own number of iterations; add --regions",
				 *request->harnesses);
	return STATUS_OK;
}

int report_baseline(struct request *request)
{
	const struct rawpmc_info *info = rawpmc_session_info(request->sessions[0]);
	g_autofree char *model = model_of(info), *subject = subject_of(request, info);
	g_autoptr(GArray) lines = NULL;
	json_auto_t *parts = json_object(), *baseline = NULL;
	int status = replay_side(request, 0);

	status = has_failed(status) ? status : check_sound(request, info);
	if (status)
		return status;
	lines = lines_of(request->sessions[0], wants_regions(request));
	for (size_t i = 0; i < lines->len; i++) {
		const struct compared_line *line = &g_array_index(lines, struct compared_line, i);

		if (line->obstacle)
			return fail("%s of %s makes no baseline: %s", line->quantity->name,
				    line->part, line->obstacle);
		if (line->quantity != info->elapsed)
			add_figures(parts, line);
	}
	baseline = json_pack("{s:i, s:s, s:s, s:O}", VERSION_KEY, VERSION, "cpu", model, "of",
			     subject, "counts", parts);
	if (!output_commit(&request->output, false)) {
		json_dumpf(baseline, request->output.file, JSON_INDENT(1));
		fputc('\n', request->output.file);
	}
	return STATUS_OK;
}

/* Editors may put a byte order mark and blanks first. */
static FILE *open_baseline(const char *path)
{
	FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
	int first = EOF;

	while (file && (first = getc(file)) > 0 && strchr(BLANKS BYTE_ORDER_MARK, first))
		;
	if (first == '{' && ungetc(first, file) != EOF)
		return file;
	g_clear_pointer(&file, fclose);
	return NULL;
}

bool is_baseline(const char *path)
{
	g_autoptr(FILE) file = open_baseline(path);

	return file;
}

/* It takes the figures out of @parts, so that what is left has vanished. */
static void compare_line(struct comparison *comparison, json_t *parts, struct compared_line line)
{
	g_autofree char *name = escaped(line.part, TEXT_IN_JSON);
	json_t *part = json_object_get(parts, name);
	const json_t *figures = json_object_get(part, line.quantity->name);
	double median = get_figure(figures, "median");
	struct rawpmc_samples samples = { .median = { median, round_count(median) } };

	line.is_new = !part && comparison->of_regions;
	line.samples[0] = figures ? &samples : NULL;
	line.means[0] = get_figure(figures, "mean");
	line.totals[0] = get_figure(figures, "total");
	line.error += fmax(get_figure(figures, "error"), 0);
	compare_medians(comparison, &line);
	json_object_del(part, line.quantity->name);
}

static void compare_vanished(struct comparison *comparison, json_t *parts)
{
	const char *name, *event;
	json_t *part, *figures;

	json_object_foreach(parts, name, part) {
		json_object_foreach(part, event, figures) {
			const struct rawpmc_quantity unknown = { event, event, .unit = "" };
			double median = get_figure(figures, "median");
			struct rawpmc_samples samples = { .median = { median,
								      round_count(median) } };

			compare_medians(
				comparison,
				&(struct compared_line){
					.quantity =
						rawpmc_session_find(comparison->request->sessions[1], event) ?:
							&unknown,
					.samples = { &samples },
					.part = name });
		}
	}
}

static int compare(struct request *request, const char *path, json_t *parts, const char *model)
{
	struct rawpmc_session *session = request->sessions[1];
	struct rawpmc_info info = *rawpmc_session_info(session);
	g_autoptr(GArray) lines = lines_of(session, wants_regions(request));
	g_autofree char *own_model = model_of(&info);
	const uint64_t none_flagged[64] = {};
	const struct rawpmc_status status = {};
	const struct rawpmc_summary summary = { .nr_runs = 1,
						.flagged = none_flagged,
						.status = &status };
	struct comparison comparison;
	int verdict;

	info.path = path;
	info.summary = &summary;
	request->baseline = &info;
	comparison_begin(&comparison, request,
			 wants_regions(request) ? "region,event,median_a,median_b," CHANGE_TITLES :
						  "event,per,median_a,median_b," CHANGE_TITLES);
	if (strcmp(model, own_model) != 0)
		refuse_comparison(&comparison, g_strdup(OTHER_MODELS));
	for (size_t i = 0; i < lines->len; i++)
		if (g_array_index(lines, struct compared_line, i).quantity != info.elapsed)
			compare_line(&comparison, parts,
				     g_array_index(lines, struct compared_line, i));
	compare_vanished(&comparison, parts);
	grid_print(&comparison.grid, request->output.file);
	if (wants_regions(request))
		print_region_problems(session, "B: ", remarks(request));
	verdict =
		comparison_verdict(&comparison, wants_regions(request) ? RAWPMC_RUN_MARKS_LOST : 0);
	request->baseline = NULL;
	return verdict;
}

int report_baseline_diff(struct request *request, const char *path)
{
	const struct rawpmc_info *info = rawpmc_session_info(request->sessions[1]);
	g_autofree char *scope = subject_of(request, info);
	const char *model, *of;
	g_autoptr(FILE) file = open_baseline(path);
	json_error_t error = {};
	json_auto_t *baseline = file ? json_loadf(file, JSON_REJECT_DUPLICATES, &error) : NULL;
	int version, status;
	json_t *parts;

	if (!baseline || json_unpack_ex(baseline, &error, 0, "{s:i, s:s, s:s, s:o}", VERSION_KEY,
					&version, "cpu", &model, "of", &of, "counts", &parts))
		return bad_usage(
			"'%s' is no baseline: %s, in line %d; write it again with --baseline", path,
			error.text, MAX(error.line, 1));
	if (version != VERSION || !json_is_object(parts))
		return bad_usage(
			"'%s' is a baseline of another version; write it again with --baseline",
			path);
	if (strcmp(of, scope) != 0)
		return bad_usage("'%s' is a baseline of %s, and this compares %s; %s", path, of,
				 scope,
				 !strcmp(of, "regions") ? "add --regions" : "make both in one way");
	status = replay_side(request, 1);
	if (has_failed(status))
		return status;
	return output_commit(&request->output, false) ?: compare(request, path, parts, model);
}
