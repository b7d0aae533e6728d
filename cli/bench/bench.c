// SPDX-License-Identifier: GPL-2.0
/* rawpmc bench */
#include <elf.h>
#include <string.h>

#include "bench/snippet.h"
#include "commands.h"
#include "measure/measure.h"
#include "output/picture.h"
#include "output/text.h"

#define DEFAULT_TIMEOUT_NS NS_PER_SEC
#define MAX_CONFIG_SIZE MIB
#define MAX_PANELS 32

struct job {
	const struct options *options;
	struct rawpmc_bench_options request;
	GBytes *code, *init_code, *config; /* what that points at, or NULL */
	struct rawpmc_bench *bench;
	struct output output;
	struct picture picture;
};

static int read_code(const char *option, const char *path, GBytes **code)
{
	int status = read_file(option, path, RAWPMC_BENCH_MAX_UNROLLED_SIZE, code);

	if (!status && g_bytes_get_size(*code) >= SELFMAG &&
	    !memcmp(g_bytes_get_data(*code, NULL), ELFMAG, SELFMAG))
		return bad_usage(
			"%s takes bare instructions; 'objcopy -O binary -j .text' gets them out of '%s'",
			option, path);
	return status;
}

static int load_code(struct job *job)
{
	const struct bench_options *given = &job->options->bench;
	int status = given->code ? read_code("--code", given->code, &job->code) :
				   assemble("--asm", given->source, given->att, &job->code);

	if (status)
		return status;
	if (!job->code || !g_bytes_get_size(job->code))
		return bad_usage("the snippet has no instruction");
	job->request.code = g_bytes_get_data(job->code, NULL);
	job->request.code_size = g_bytes_get_size(job->code);

	if (given->init_code)
		status = read_code("--init-code", given->init_code, &job->init_code);
	else if (given->init)
		status = assemble("--init", given->init, given->att, &job->init_code);
	if (job->init_code) {
		job->request.init_code = g_bytes_get_data(job->init_code, NULL);
		job->request.init_code_size = g_bytes_get_size(job->init_code);
	}
	return status;
}

static int load_config(struct job *job, const char *path)
{
	int status = read_file("--config", path, MAX_CONFIG_SIZE, &job->config);

	if (status)
		return status;
	job->request.nanobench = g_bytes_get_data(job->config, NULL) ?: "";
	job->request.nanobench_name = path;
	if (strlen(job->request.nanobench) < g_bytes_get_size(job->config))
		return bad_usage("--config: '%s' is not plain text; save it as UTF-8", path);
	return STATUS_OK;
}

static int parse_warm_ups(const char *text, struct rawpmc_bench_options *request)
{
	uint64_t count;
	int status = parse_count("--warm-up", text, 0, UINT32_MAX, &count);

	request->warm_ups = count;
	request->flags |= count ? 0 : RAWPMC_BENCH_NO_WARM_UP;
	return status;
}

static int parse_cycles(const char *text, struct rawpmc_bench_options *request)
{
	g_auto(GStrv) ends = g_strsplit(text, ":", 2);
	uint64_t first, last;
	int status;

	if (g_strv_length(ends) != 2)
		return bad_usage("--cycles '%s' is not FROM:TO, such as 0:50", text);
	status = parse_count("--cycles", ends[0], 0, RAWPMC_BENCH_MAX_FIRST_CYCLE, &first);
	status = status ?: parse_count("--cycles", ends[1], 0, UINT32_MAX, &last);
	if (status)
		return status;
	if (last < first || last - first >= RAWPMC_BENCH_MAX_NR_CYCLES)
		return bad_usage("--cycles '%s': TO has to be from FROM to %d cycles after it",
				 text, RAWPMC_BENCH_MAX_NR_CYCLES - 1);
	request->first_cycle = first;
	request->nr_cycles = last - first + 1;
	return STATUS_OK;
}

/* CPU 0 gets the most interrupts, and on a hybrid the first CPUs are the big cores. */
static unsigned int choose_cpu(const struct options *options)
{
	int cpu = cpuset_next(&options->cpus, 0);

	if (cpu < 0)
		cpu = cpuset_next(affinity_original(), 1);
	return cpu < 0 ? 0 : cpu;
}

static int check_options(const struct options *options)
{
	const struct bench_options *given = &options->bench;

	if (*options->words)
		return bad_usage("unexpected '%s'; put the snippet in quotes, after --asm",
				 *options->words);
	if (!given->source == !given->code)
		return bad_usage(
			"give the snippet with either --asm 'add rax, rbx' or --code FILE");
	if (given->init && given->init_code)
		return bad_usage("--init and --init-code are alternatives; give one");
	if (given->att && !given->source && !given->init)
		return bad_usage("--att is the syntax of --asm and --init; leave it out");
	if (cpuset_count(&options->cpus) > 1)
		return bad_usage("a snippet runs on one CPU; give -c just one");
	if (given->cycles && given->loops)
		return bad_usage(
			"--cycles would show the loop too; use --unroll in place of --loop");
	if (given->plot && !given->cycles)
		return bad_usage("--plot draws the counts of each cycle; add --cycles FROM:TO");
	return STATUS_OK;
}

static int make_request(struct job *job)
{
	const struct rawpmc_request *counted = &job->options->request;
	const struct bench_options *given = &job->options->bench;
	int status = STATUS_OK;

	job->request = (struct rawpmc_bench_options){
		.size = sizeof(job->request),
		.events = counted->events,
		.metrics = counted->metrics,
		.formulas = counted->formulas,
		.tables = counted->tables,
		.flags = RAWPMC_BENCH_ON_CPU | (given->cold ? RAWPMC_BENCH_COLD : 0) |
			 (counted->flags & RAWPMC_REQUEST_EXCLUSIVE ? RAWPMC_BENCH_EXCLUSIVE : 0) |
			 (counted->flags & RAWPMC_REQUEST_KEEP_WATCHDOG ?
				  RAWPMC_BENCH_KEEP_WATCHDOG :
				  0),
		.cpu = choose_cpu(job->options),
		.unroll = given->unroll,
		.loops = given->loops,
		.repeats = given->repeats,
		.memory_mib = given->memory_mib,
	};
	if (given->warm_ups)
		status = parse_warm_ups(given->warm_ups, &job->request);
	if (!status && given->cycles)
		status = parse_cycles(given->cycles, &job->request);
	if (!status && given->plot)
		status = picture_init(&job->picture, "--plot", given->plot);
	if (!status && given->config)
		status = load_config(job, given->config);
	return status ?: load_code(job);
}

static int prepare(void *bench, uint32_t *refusal)
{
	int err = rawpmc_bench_prepare(bench);

	*refusal = rawpmc_bench_info(bench)->refusal;
	return err;
}

static int plan_again(void *bench)
{
	return rawpmc_bench_plan(bench);
}

/* The children take the counters for themselves, once this has cleared the way. */
static int plan(struct job *job)
{
	int err = rawpmc_bench_new(&job->bench, NULL, NULL, &job->request), status;
	const struct claim claim = { prepare, plan_again, job->bench };

	if (!job->bench)
		return explain_error(err);
	invoker_files_begin();
	err = err ?: rawpmc_bench_plan(job->bench);
	invoker_files_end();
	print_notes(rawpmc_bench_notes(job->bench));
	status = explain_error(err) ?: claim_counters(&claim, job->options);
	if (!status && job->picture.path && rawpmc_bench_info(job->bench)->nr_events > MAX_PANELS)
		return bad_usage("--plot draws up to %d events; count fewer", MAX_PANELS);
	return status;
}

static int run_passes(struct rawpmc_bench *bench, uint64_t timeout_ns)
{
	const struct rawpmc_bench_info *info = rawpmc_bench_info(bench);
	struct cpuset counted = {};
	int status = STATUS_OK;

	cpuset_add(&counted, info->cpu);
	affinity_avoid(&counted);
	for (unsigned int pass = 0; !status && pass < info->nr_passes; pass++)
		status = run_confined(bench, pass, timeout_ns);
	return status;
}

static void print_method(const struct rawpmc_bench_info *info)
{
	if (info->last_cycle)
		note("the snippet's last instruction retires in cycle %s",
		     grouped(info->last_cycle).text);
	note("CPU %u, %u pass%s, median of %s run%s; %s disturbed run%s discarded", info->cpu,
	     info->nr_passes, info->nr_passes == 1 ? "" : "es", grouped(info->repeats).text,
	     plural(info->repeats), grouped(info->nr_discarded).text, plural(info->nr_discarded));
}

static int show(struct job *job)
{
	int err = rawpmc_bench_finish(job->bench), status = output_commit(&job->output, false);

	if (status)
		return status;
	print_results(job->bench, chosen_format(job->options), job->output.file);
	output_flush(&job->output);
	print_method(rawpmc_bench_info(job->bench));
	if (err)
		print_error("warning: %s", rawpmc_last_error());
	return err ? STATUS_COMPROMISED : STATUS_OK;
}

/* The counters are done with, and gnuplot has no need of root. */
static int draw_timeline(struct job *job)
{
	const struct bench_options *given = &job->options->bench;
	const struct timeline timeline = { job->bench, given->source ?: given->code };

	if (!invoker_become())
		return picture_draw(&job->picture, write_timeline, &timeline);
	output_close(&job->picture.output);
	return fail("cannot give up root to draw the picture");
}

static int run_bench(struct options *options)
{
	struct job job = { .options = options };
	int status = check_options(options) ?: make_request(&job);

	signals_catch();
	status = status ?: plan(&job) ?: output_open(&job.output, options->output);
	if (!status && job.picture.path)
		status = picture_open(&job.picture);
	status = status ?: run_passes(job.bench, options->bench.timeout_ns ?: DEFAULT_TIMEOUT_NS);
	status = status ?: show(&job);

	if (job.picture.output.file && has_failed(status))
		output_close(&job.picture.output);
	else if (job.picture.output.file)
		status = worse(status, draw_timeline(&job));
	if (job.output.file)
		status = worse(status, output_close(&job.output));
	rawpmc_bench_close(job.bench);
	g_bytes_unref(job.code);
	g_bytes_unref(job.init_code);
	g_bytes_unref(job.config);
	return status;
}

const struct command bench_command = {
	.name = "bench",
	.summary = "count what a few instructions cost",
	.arguments = "--asm ASM [OPTIONS]",
	.purpose =
		"Run a snippet many times in user mode, and print each event for one execution.\n"
		"At the start, " RAWPMC_BENCH_SCRATCH_REGISTERS " point at scratch memory.",
	.examples = "  rawpmc bench --asm 'imul rax, rax'\n"
		    "  rawpmc bench --init 'mov [r14], r14' --asm 'mov r14, [r14]' -M ports\n"
		    "  rawpmc bench --asm 'nop; mov rax, [r14]' -e L1-dcache-loads --cycles 0:20\n",
	.run = run_bench,
};
