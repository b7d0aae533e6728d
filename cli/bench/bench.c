// SPDX-License-Identifier: GPL-2.0
/* rawpmc bench */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "bench/snippet.h"
#include "commands.h"
#include "measure/measure.h"
#include "output/picture.h"
#include "output/text.h"
#include "session/session.h"

#define DEFAULT_UNROLL 1000
#define DEFAULT_TIMEOUT_NS NS_PER_SEC
#define MAX_CONFIG_SIZE MIB
#define MAX_PANELS 32

struct job {
	const struct options *options;
	struct bench_request request;
	char *events;
	struct rawpmc_bench *bench;
	struct output output;
	struct picture picture;
};

/* The caller frees the bytes, which have a NUL after them. */
static int read_file(const char *option, const char *path, size_t limit, struct code *content)
{
	uint8_t *bytes = g_malloc0_n(limit + 1, 1);
	int status = STATUS_OK;
	FILE *file;

	invoker_files_begin();
	file = fopen(path, "re");
	invoker_files_end();
	*content = (struct code){ bytes, file ? fread(bytes, 1, limit + 1, file) : 0 };
	if (!file || ferror(file))
		status = bad_usage("%s: cannot read '%s': %s", option, path, strerror(errno));
	else if (content->size > limit)
		status = bad_usage("%s: '%s' is over the limit of %lu MiB", option, path,
				   limit / MIB);
	if (file)
		fclose(file);
	return status;
}

static int read_code(const char *option, const char *path, struct code *code)
{
	int status = read_file(option, path, MAX_UNROLLED_SIZE, code);

	if (!status && !memcmp(code->bytes, ELFMAG, SELFMAG))
		return bad_usage(
			"%s takes bare instructions; 'objcopy -O binary -j .text' gets them out of '%s'",
			option, path);
	return status;
}

static int load_code(const struct bench_options *given, struct snippet *snippet)
{
	int status = given->code ? read_code("--code", given->code, &snippet->body) :
				   assemble("--asm", given->source, given->att, &snippet->body);

	if (!status && !snippet->body.size)
		return bad_usage("the snippet has no instruction");
	if (!status && given->init_code)
		return read_code("--init-code", given->init_code, &snippet->init);
	if (!status && given->init)
		return assemble("--init", given->init, given->att, &snippet->init);
	return status;
}

static int load_config(struct job *job, const char *path)
{
	char *notes = NULL;
	struct code text;
	int status = read_file("--config", path, MAX_CONFIG_SIZE, &text);

	job->events = job->request.plan.events ? g_strdup(job->request.plan.events) : NULL;
	if (!status && memchr(text.bytes, 0, text.size))
		status = bad_usage("--config: '%s' is not plain text; save it as UTF-8", path);
	if (!status)
		status = explain_error(
			nanobench_parse(&job->events, &notes, path, (const char *)text.bytes));
	print_notes(notes);
	job->request.plan.events = job->events;
	free(notes);
	free((void *)text.bytes);
	return status;
}

static int parse_cycles(const char *text, struct bench_request *request)
{
	char *copy = g_strdup(text), *to = copy, *from = strsep(&to, ":");
	uint64_t last = 0;
	int status = to ? parse_count("--cycles", from, 0, MAX_FIRST_CYCLE, &request->first_cycle) :
			  bad_usage("--cycles '%s' is not FROM:TO, such as 0:50", text);

	status = status ?: parse_count("--cycles", to, 0, UINT32_MAX, &last);
	free(copy);
	request->nr_cycles = last - request->first_cycle + 1;
	if (!status && (last < request->first_cycle || request->nr_cycles > MAX_NR_CYCLES))
		return bad_usage("--cycles '%s': TO has to be from FROM to %d cycles after it",
				 text, MAX_NR_CYCLES - 1);
	return status;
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
	const struct bench_options *given = &job->options->bench;
	struct bench_request *request = &job->request;
	bool cold = given->cold || given->cycles;
	int status = STATUS_OK;

	*request = (struct bench_request){
		.snippet.unroll = given->unroll ?:
					  cold	? 1 :
						  DEFAULT_UNROLL,
		.snippet.loops = given->loops,
		.snippet.memory_size = (given->memory_mib ?: 1) * MIB,
		.snippet.cold = cold,
		.plan = plan_request_of(&job->options->request),
		.cpu = choose_cpu(job->options),
		.warm_ups = DEFAULT_WARM_UPS,
		.repeats = given->repeats ?: DEFAULT_REPEATS,
	};
	if (given->warm_ups)
		status = parse_count("--warm-up", given->warm_ups, 0, UINT32_MAX,
				     &request->warm_ups);
	if (!status && given->cycles)
		status = parse_cycles(given->cycles, request);
	if (!status && given->plot)
		status = picture_init(&job->picture, "--plot", given->plot);
	if (!status && given->config)
		status = load_config(job, given->config);
	return status ?: load_code(given, &request->snippet);
}

static int try_live(void *owner, uint32_t *refusal)
{
	struct live *live = owner;
	int err = live_configure(live, live->plan.runs);

	*refusal = live->refusal;
	if (*refusal != RAWPMC_REFUSED_COUNTER_BUSY)
		live_release(live);
	return err;
}

static int plan_live(void *live)
{
	return live_avoid_busy_counters(live) ? 0 : -EBUSY;
}

/* The children take the counters for themselves, once this has cleared the way. */
static int plan(struct job *job)
{
	int err = bench_open(&job->bench, &job->request), status;
	struct rawpmc_bench *bench = job->bench;

	if (!bench)
		return explain_error(err);
	invoker_files_begin();
	err = err ?: bench_plan(bench);
	invoker_files_end();
	print_notes(bench->notes);
	status = explain_error(err);
	for (unsigned int i = 0; !status && i < bench->nr_batches; i++)
		status = claim_counters(&(struct claim){ try_live, plan_live,
							 bench->batches[i].live },
					job->options);
	status = status ?: explain_error(bench_map_results(bench));
	if (!status && job->picture.path && bench->nr_events > MAX_PANELS)
		return bad_usage("--plot draws up to %d events; count fewer", MAX_PANELS);
	return status;
}

static int run_passes(struct rawpmc_bench *bench, uint64_t timeout_ns)
{
	struct cpuset counted = {};
	int status = STATUS_OK;

	cpuset_add(&counted, bench->request.cpu);
	affinity_avoid(&counted);
	for (struct batch *batch = bench->batches; batch < bench->batches + bench->nr_batches;
	     batch++)
		for (unsigned int pass = 0; !status && pass < batch->live->plan.nr_passes; pass++)
			status = run_confined(bench, batch, pass, timeout_ns);
	return status;
}

static void print_method(const struct rawpmc_bench *bench)
{
	unsigned int passes = 0;

	for (unsigned int i = 0; i < bench->nr_batches; i++)
		passes += bench->batches[i].live->plan.nr_passes;
	if (bench->results->last_cycle)
		note("the snippet's last instruction retires in cycle %s",
		     grouped(bench->results->last_cycle).text);
	note("CPU %u, %u pass%s, median of %s run%s; %s disturbed run%s discarded",
	     bench->request.cpu, passes, passes == 1 ? "" : "es",
	     grouped(bench->request.repeats).text, plural(bench->request.repeats),
	     grouped(bench->results->nr_discarded).text, plural(bench->results->nr_discarded));
}

static int show(struct job *job)
{
	int err = bench_finish(job->bench), status = output_commit(&job->output, false);

	if (status)
		return status;
	print_results(job->bench, chosen_format(job->options), job->output.file);
	output_flush(&job->output);
	print_method(job->bench);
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
	watchdog_release();
	status = status ?: show(&job);

	if (job.picture.output.file && has_failed(status))
		output_close(&job.picture.output);
	else if (job.picture.output.file)
		status = worse(status, draw_timeline(&job));
	if (job.output.file)
		status = worse(status, output_close(&job.output));
	rawpmc_bench_close(job.bench);
	free((void *)job.request.snippet.body.bytes);
	free((void *)job.request.snippet.init.bytes);
	free(job.events);
	return status;
}

const struct command bench_command = {
	.name = "bench",
	.summary = "count what a few instructions cost",
	.arguments = "--asm ASM [OPTIONS]",
	.purpose =
		"Run a snippet many times in user mode, and print each event for one execution.\n"
		"At the start, " SCRATCH_REGISTERS " point at scratch memory.",
	.examples = "  rawpmc bench --asm 'imul rax, rax'\n"
		    "  rawpmc bench --init 'mov [r14], r14' --asm 'mov r14, [r14]' -M ports\n"
		    "  rawpmc bench --asm 'nop; mov rax, [r14]' -e L1-dcache-loads --cycles 0:20\n",
	.run = run_bench,
};
