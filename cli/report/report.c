// SPDX-License-Identifier: GPL-2.0
/* rawpmc report */
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "report/report.h"

static bool is_export(enum view view)
{
	return view == VIEW_FOLDED || view == VIEW_PPROF || view == VIEW_PERF_DATA;
}

static bool shows_accesses(enum view view)
{
	return view == VIEW_DATA || view == VIEW_SHARING;
}

static bool shows_samples(const struct options *options)
{
	enum view view = options->view.number;

	return view == VIEW_HOTSPOTS || shows_accesses(view) || is_export(view);
}

static int check_choices(const struct options *options)
{
	enum view view = options->view.number;
	bool of_samples = shows_samples(options);

	if (options->other && view && view != VIEW_REGIONS && view != VIEW_HOTSPOTS)
		return bad_usage("--%s and --diff do not go together; give one",
				 options->view.option);
	if (options->fail_above && !options->other && !of_samples &&
	    ((view && view != VIEW_REGIONS) || (!view && options->format.option)))
		return bad_usage("--fail-above and --%s do not go together; give one",
				 options->view.option ?: options->format.option);
	if ((options->markdown || options->junit) && !options->fail_above)
		return bad_usage("--%s has the result of a gate; add --fail-above",
				 options->markdown ? "markdown" : "junit");
	if (options->baseline &&
	    (options->other || options->fail_above || options->format.option ||
	     options->request.interval_ns || options->request.flags & RAWPMC_REQUEST_PER_THREAD ||
	     (view && view != VIEW_REGIONS)))
		return bad_usage(
			"--baseline is a report of its own, of the run or of its --regions; leave out the other options");
	if (options->fail_above && of_samples)
		return bad_usage("--fail-above needs exact counts; leave out --%s",
				 options->view.option);
	if ((options->nr_placements || options->inlining.option) && !of_samples)
		return bad_usage("--%s is only for --hotspots, --folded and --pprof",
				 options->inlining.option ?: "symbols");
	if (options->debuginfod && !of_samples)
		return bad_usage("--debuginfod is only for --hotspots, --folded and --pprof");
	if ((options->splits || (options->stdio && !shows_accesses(view))) && view != VIEW_HOTSPOTS)
		return bad_usage("--%s is only for --hotspots", options->splits ? "sort" : "stdio");
	if (options->other && options->splits & (SPLIT_ADDRESS | SPLIT_THREAD))
		return bad_usage(
			"addresses and threads differ from run to run; with --diff, sort by function, line, caller or file");
	if (view == VIEW_PERF_DATA && (options->inlining.option || options->nr_placements))
		return bad_usage("perf finds the names itself; leave out --%s",
				 options->inlining.option ?: "symbols");
	if (view == VIEW_PERF_DATA && !options->output && isatty(STDOUT_FILENO))
		return bad_usage("--perf-data is no text; add -o perf.data");
	if (options->format.option && is_export(view))
		return bad_usage("--%s and --%s do not go together; give one",
				 options->format.option, options->view.option);
	if (ranks_files(options->splits) && options->inlining.option)
		return bad_usage("--sort file shows no functions; leave out --%s",
				 options->inlining.option);
	if (names_metrics(options) && (is_export(view) || shows_accesses(view)))
		return bad_usage("--%s has no room for metrics; --hotspots shows them",
				 options->view.option);
	if (options->request.flags & RAWPMC_REQUEST_PER_THREAD &&
	    (options->other || view == VIEW_PERFETTO || view == VIEW_DATA))
		return bad_usage("--per-thread and --%s do not go together; give one",
				 options->other ? "diff" : options->view.option);
	if (options->request.interval_ns && (view == VIEW_TOTALS || view == VIEW_REGIONS))
		return bad_usage("-i joins rows, and --%s shows none; leave it out",
				 options->view.option);
	return check_view(options) ?: check_tables(options);
}

/* What a session has to keep for the view. */
static uint64_t wanted_flags(const struct options *options)
{
	switch (options->view.number) {
	case VIEW_REGIONS:
	case VIEW_PERFETTO:
		return RAWPMC_REQUEST_REGIONS;
	case VIEW_DEFAULT:
		if (options->other)
			return RAWPMC_REQUEST_INTERVAL_METRICS;
		return RAWPMC_REQUEST_TASK_TOTALS |
		       (options->format.option ? 0 : RAWPMC_REQUEST_INTERVALS);
	default:
		return RAWPMC_REQUEST_TASK_TOTALS;
	}
}

static int report_rows(struct request *request)
{
	const struct options *options = request->options;
	struct rawpmc_session *session = request->sessions[0];
	struct sink *sink;
	int status =
		printer_open(&sink, session, request->format, chosen_rows(options),
			     options->request.flags & RAWPMC_REQUEST_PER_THREAD, options->output);

	if (!options->output && isatty(STDOUT_FILENO))
		progress_mute();
	return status ?: sink_finish(sink, hook_status(rawpmc_session_end_run(session)));
}

static int write_findings(const struct request *request, const char *path,
			  void (*write)(const struct gate *gate, FILE *out))
{
	struct output output;

	if (!path)
		return STATUS_OK;
	if (output_open(&output, path))
		return STATUS_FAILURE;
	if (!output_commit(&output, false))
		write(&request->gate, output.file);
	return output_close(&output);
}

/* With a baseline for A, both sessions are B's. */
static int open_sides(struct request *request)
{
	const struct options *options = request->options;
	struct rawpmc_session **sessions = request->sessions;
	uint64_t flags = wanted_flags(options);
	int status;

	if (!is_baseline(*options->words)) {
		status = open_recording(&sessions[0], *options->words, options, flags);
		return status || !options->other ?
			       status :
			       open_recording(&sessions[1], options->other, options, flags);
	}
	if (!options->other || shows_samples(options) || options->request.from ||
	    options->request.to)
		return bad_usage(
			"'%s' is a baseline, which is only for --diff with a whole recording, or its --regions",
			*options->words);
	status = check_outputs(options, *options->words) ?:
			 open_recording(&sessions[1], options->other, options, flags);
	sessions[0] = sessions[1];
	return status;
}

static int report(struct request *request)
{
	static int (*const views[])(struct request *) = {
		[VIEW_DEFAULT] = report_overview,    [VIEW_PERFETTO] = report_perfetto,
		[VIEW_REGIONS] = report_regions,     [VIEW_HOTSPOTS] = report_hotspots,
		[VIEW_FOLDED] = report_folded,	     [VIEW_PPROF] = report_pprof,
		[VIEW_PERF_DATA] = report_perf_data, [VIEW_DATA] = report_data,
		[VIEW_SHARING] = report_sharing,
	};
	const struct options *options = request->options;
	enum view view = options->view.number;
	int status;

	if (view == VIEW_ROWS || view == VIEW_SUM || view == VIEW_TOTALS ||
	    (!view && !request->sessions[1] && options->format.option))
		return report_rows(request);
	/* It has the addresses that the recording keeps from other users. */
	status = (view == VIEW_PERF_DATA ? output_open_private : output_open)(&request->output,
									      options->output);
	if (status)
		return status;
	if (options->baseline)
		status = report_baseline(request);
	else if (request->sessions[0] == request->sessions[1])
		status = report_baseline_diff(request, *options->words);
	else
		status =
			!view && request->sessions[1] ? report_diff(request) : views[view](request);
	if (!has_failed(status) && options->fail_above && !options->other)
		status = check_budget(request);
	if (!status || status == STATUS_GATE)
		status = write_findings(request, options->markdown, write_markdown)   ?:
				 write_findings(request, options->junit, write_junit) ?:
											status;
	return output_close(&request->output) ?: status;
}

static bool is_profile(const char *path)
{
	struct rawpmc_request request = { sizeof(request), .recording = path };
	struct rawpmc_session *session;
	bool sampled = !rawpmc_session_open(&session, &request) && has_samples(session);

	rawpmc_session_close(session);
	return sampled;
}

/* A command line in perf's style, which has no FILE, gets perf's view if there are samples. */
static void choose_view(struct options *options, bool like_perf)
{
	if (options->splits || options->stdio ||
	    (like_perf && !options->fail_above && !options->baseline &&
	     !chosen_format(options)->separator && is_profile(*options->words) &&
	     (!options->other || is_profile(options->other))))
		options->view = (struct choice){ "hotspots", NULL, VIEW_HOTSPOTS };
}

static int run_report(struct options *options)
{
	struct request request = { .options = options, .format = chosen_format(options) };
	bool like_perf = !*options->words;
	int status = need_one_recording(options);

	if (!status && !options->view.option)
		choose_view(options, like_perf);
	status = status ?: check_choices(options);
	/* Every sample knows its thread, so the recording need not be split. */
	if (shows_samples(options) && options->request.flags & RAWPMC_REQUEST_PER_THREAD) {
		options->request.flags &= ~RAWPMC_REQUEST_PER_THREAD;
		options->splits |= SPLIT_THREAD;
	}
	status = status ?:
			  gate_parse(&request.gate, options->fail_above,
				     options->fail_above && !options->other);
	status = status ?: open_sides(&request) ?: report(&request);
	gate_free(&request.gate);
	if (request.sessions[0] != request.sessions[1])
		rawpmc_session_close(request.sessions[0]);
	rawpmc_session_close(request.sessions[1]);
	free(request.harnesses[0]);
	free(request.harnesses[1]);
	return status;
}

/* An output that replaces a recording keeps it as FILE.old or FILE.old.N, whichever is free. */
static const char *latest_kept(void)
{
	const char *latest = DEFAULT_RECORDING ".old";
	struct timespec newest = {};
	struct stat file;
	glob_t kept = {};

	glob(DEFAULT_RECORDING ".old*", 0, NULL, &kept);
	for (size_t i = 0; i < kept.gl_pathc; i++) {
		if (stat(kept.gl_pathv[i], &file) ||
		    (COMPARE(file.st_mtim.tv_sec, newest.tv_sec) ?:
			     COMPARE(file.st_mtim.tv_nsec, newest.tv_nsec)) < 0)
			continue;
		newest = file.st_mtim;
		latest = g_intern_string(kept.gl_pathv[i]);
	}
	globfree(&kept);
	return latest;
}

int run_diff(struct options *options)
{
	char **words = options->words;

	if (options->other || *options->input || (*words && words[1] && words[2]))
		return bad_usage("diff takes two recordings: rawpmc diff BEFORE AFTER");
	*options->input = *words ?: (char *)latest_kept();
	options->other = *words && words[1] ? words[1] : DEFAULT_RECORDING;
	options->words += g_strv_length(words);
	return run_report(options);
}

const struct command report_command = {
	.name = "report",
	.summary = "summarise, cut, compare or convert a recording",
	.arguments = "[FILE] [OPTIONS]",
	.purpose =
		"Summarise, cut, compare or convert a recording. It needs no module and no privilege.\n"
		"By itself, a format such as --csv gives the rows. Without FILE, it ranks the samples of\n" DEFAULT_RECORDING
		". 'rawpmc diff BEFORE AFTER' compares two profiles.",
	.examples =
		"  rawpmc report run.rpmc\n"
		"  rawpmc report run.rpmc --from 2s --to 3s -i 10ms --csv\n"
		"  rawpmc report run.rpmc --from warmed-up --regions\n"
		"  rawpmc report run.rpmc --hotspots --sort line\n"
		"  rawpmc report --data\n"
		"  rawpmc report before.rpmc --diff after.rpmc --fail-above 'instructions:u>1%'\n"
		"  rawpmc report run.rpmc --perfetto -o trace.json\n",
	.run = run_report,
};
