// SPDX-License-Identifier: MIT
/* The payloads that describe a recording. A later version may add fields at the end of each. */
#include <stdlib.h>
#include <string.h>

#include "base/cpuset.h"
#include "metrics/topdown.h"
#include "recording/format.h"

#define MAX_COMMAND_WORDS 4096
#define OLD_RATIO_NAME_SIZE 32

static void *checked(struct codec *codec, void *memory)
{
	codec->no_memory |= !memory;
	codec->failed |= !memory;
	return memory;
}

void codec_append(struct codec *codec, const void *bytes, size_t size)
{
	if (codec->position + size >= codec->size) {
		void *larger =
			checked(codec, realloc(codec->bytes, 2 * (codec->position + size + 1)));

		if (!larger)
			return;
		codec->bytes = larger;
		codec->size = 2 * (codec->position + size + 1);
	}
	memcpy(codec->bytes + codec->position, bytes, size);
	codec->position += size;
}

static void take(struct codec *codec, void *bytes, size_t size)
{
	codec->failed |= size > codec->size - codec->position;
	if (codec->failed)
		return;
	memcpy(bytes, codec->bytes + codec->position, size);
	codec->position += size;
}

/* Returns @value when writing, and what was read otherwise. */
static uint64_t code_number(struct codec *codec, uint64_t value, uint64_t max)
{
	uint8_t bytes[MAX_VARINT] = {};
	const uint8_t *from = bytes;
	size_t size = 0;

	if (!codec->reading) {
		codec_append(codec, bytes, put_varint(bytes, value) - bytes);
		return value;
	}
	do
		take(codec, &bytes[size], 1);
	while (bytes[size] & 0x80 && ++size < sizeof(bytes));
	value = take_varint(&from);
	codec->failed |= value > max;
	return codec->failed ? 0 : value;
}

#define CODE_UP_TO(field, max) ((field) = (typeof(field))code_number(codec, field, max))
#define CODE(field) CODE_UP_TO(field, UINT64_MAX >> (64 - 8 * sizeof(field)))
#define CODE_SIGNED(field) \
	((field) = (typeof(field))unzigzag(code_number(codec, zigzag(field), UINT32_MAX)))
#define CODE_TEXT(array) code_text(codec, array, sizeof(array))

/* Text that would not fit in @size bytes with its NUL is cut short. */
static void append_text(struct codec *codec, const char *text, size_t size)
{
	codec_append(codec, text, code_number(codec, strnlen(text, size - 1), size));
}

static void code_text(struct codec *codec, char *text, size_t size)
{
	size_t length;

	if (!codec->reading) {
		append_text(codec, text, size);
		return;
	}
	length = code_number(codec, 0, size - 1);
	take(codec, text, length);
	text[codec->failed ? 0 : length] = '\0';
}

static const char *code_long_text(struct codec *codec, const char *text, char room[MAX_TEXT])
{
	if (codec->reading)
		code_text(codec, room, MAX_TEXT);
	else
		append_text(codec, text ?: "", MAX_TEXT);
	return codec->reading ? room : text;
}

static void code_command(struct codec *codec, struct experiment *experiment)
{
	char **words = (char **)experiment->command;
	unsigned int count = 0;
	char room[MAX_TEXT];

	while (words && words[count] && count < MAX_COMMAND_WORDS)
		count++;
	CODE_UP_TO(count, MAX_COMMAND_WORDS);
	if (codec->reading && count)
		experiment->command = words = checked(codec, calloc(count + 1, sizeof(*words)));
	for (unsigned int i = 0; words && i < count && !codec->failed; i++) {
		code_long_text(codec, words[i], room);
		if (codec->reading)
			words[i] = checked(codec, strdup(room));
	}
}

void free_command(char *const *command)
{
	for (char *const *word = command; word && *word; word++)
		free(*word);
	free((void *)command);
}

static void code_columns(struct codec *codec, struct columns *columns)
{
	CODE_UP_TO(columns->count, MAX_COLUMNS);
	for (unsigned int i = 0; i < columns->count; i++)
		CODE_TEXT(columns->names[i]);
	CODE_SIGNED(columns->anchor);
	codec->failed |= columns->anchor >= (int)columns->count;
}

static int add_term(struct program *program, int sum, int16_t weight, unsigned int column)
{
	int count;

	if (!weight)
		return sum;
	count = program_add(program, (struct node){ .op = OP_COUNT, .operands = { column } });
	return program_apply(program, OP_ADD, sum,
			     program_apply(program, OP_MULTIPLY, program_number(program, weight),
					   count));
}

/* Before there were expressions, a metric was one weighted sum of the columns over another. */
static void read_ratio(struct codec *codec, struct metrics *metrics, unsigned int nr_columns)
{
	struct program *program = &metrics->program;
	int above = program_number(program, 0), below = above, value;
	char name[OLD_RATIO_NAME_SIZE];
	bool percent = false;
	int16_t weight = 0;

	CODE_TEXT(name);
	CODE_UP_TO(percent, 1);
	for (unsigned int column = 0; column < nr_columns; column++) {
		above = add_term(program, above, CODE_SIGNED(weight), column);
		below = add_term(program, below, CODE_SIGNED(weight), column);
	}
	value = program_apply(program, OP_DIVIDE, above, below);
	if (percent)
		value = program_apply(program, OP_MULTIPLY, value, program_number(program, 100));
	if (metrics_append(metrics, name, percent ? "%" : "", value))
		codec->failed = true;
	else
		metrics->list[metrics->count - 1].preset = true;
}

static void code_node(struct codec *codec, struct node *node, unsigned int index,
		      unsigned int nr_columns)
{
	union {
		double number;
		uint64_t bits;
	} constant = { node->number };

	CODE_UP_TO(node->op, NR_OPS - 1);
	if (node->op == OP_NUMBER)
		CODE(constant.bits);
	node->number = constant.number;
	if (node->op == OP_COUNT)
		codec->failed |= CODE(node->operands[0]) >= nr_columns;
	for (unsigned int n = 0; n < nr_operands(node); n++)
		codec->failed |= CODE(node->operands[n]) >= index;
}

static void code_metric(struct codec *codec, struct metrics *metrics, unsigned int index)
{
	struct metric metric = metrics->list[index];
	int nr_nodes = (int)metrics->program.count;

	CODE_TEXT(metric.name);
	CODE_TEXT(metric.unit);
	CODE_UP_TO(metric.value, MAX_NODES);
	CODE_SIGNED(metric.threshold);
	CODE_UP_TO(metric.preset, 1);
	CODE_UP_TO(metric.level, MAX_TOPDOWN_LEVEL);
	CODE_SIGNED(metric.parent);
	CODE_UP_TO(metric.goes_deeper, 1);
	codec->failed |= metric.value >= nr_nodes || metric.threshold < NO_NODE ||
			 metric.threshold >= nr_nodes || metric.parent < NO_PARENT ||
			 metric.parent >= (int)index;
	if (!codec->reading || codec->failed)
		return;
	metrics_append(metrics, metric.name, metric.unit, metric.value);
	metric.needs = metrics->list[index].needs;
	metric.estimate = metrics->list[index].estimate;
	metric.timed = metrics->list[index].timed;
	metrics->list[index] = metric;
}

static void code_metrics(struct codec *codec, struct experiment *experiment)
{
	struct metrics *metrics = &experiment->metrics;
	unsigned int nr_columns = experiment->columns.count;
	unsigned int count = metrics->count, nr_ratios = 0;

	CODE_UP_TO(nr_ratios, MAX_METRICS);
	for (unsigned int i = 0; i < nr_ratios && !codec->failed; i++)
		read_ratio(codec, metrics, nr_columns);
	if (nr_ratios || (codec->reading && codec->position == codec->size))
		return;

	CODE_UP_TO(metrics->program.count, MAX_NODES);
	for (unsigned int i = 0; i < metrics->program.count; i++)
		code_node(codec, &metrics->program.nodes[i], i, nr_columns);
	CODE_UP_TO(count, MAX_METRICS);
	for (unsigned int i = 0; i < count && !codec->failed; i++)
		code_metric(codec, metrics, i);
	CODE_UP_TO(metrics->nr_extra_columns, nr_columns);
	CODE_UP_TO(metrics->nr_extra_metrics, count);
}

void code_experiment(struct codec *codec, struct origin *origin, struct experiment *experiment)
{
	CODE_TEXT(origin->tool);
	CODE_TEXT(origin->kernel);
	CODE_TEXT(origin->cpu);
	CODE(origin->realtime_ns);
	CODE(origin->monotonic_ns);
	code_command(codec, experiment);
	CODE(experiment->nr_repeats);
	CODE(experiment->nr_passes);
	code_columns(codec, &experiment->columns);
	code_metrics(codec, experiment);
}

static void code_params(struct codec *codec, struct rawpmc_params *params)
{
	CODE_UP_TO(params->interval_ns, RAWPMC_MAX_TIME_NS);
	CODE(params->duration_ns);
	CODE(params->period);
	CODE(params->slice_ns);
	CODE(params->seed);
	CODE(params->stop_above);
	CODE(params->flags);
	CODE(params->nr_slots);
	CODE_UP_TO(params->nr_events, RAWPMC_MAX_EVENTS);
	CODE_UP_TO(params->nr_sets, RAWPMC_MAX_SETS);
	CODE(params->stop_event);
}

static void code_pmu(struct codec *codec, struct rawpmc_pmu_info *pmu)
{
	CODE_UP_TO(pmu->cpu, MAX_CPUS - 1);
	CODE(pmu->features);
	CODE(pmu->kind);
	CODE(pmu->version);
	CODE(pmu->vendor);
	CODE(pmu->family);
	CODE(pmu->model);
	CODE(pmu->stepping);
	CODE(pmu->core_id);
	CODE(pmu->general);
	CODE(pmu->fixed);
	CODE(pmu->general_width);
	CODE(pmu->fixed_width);
}

static void code_event(struct codec *codec, struct rawpmc_event *event)
{
	CODE(event->kind);
	CODE(event->select);
	CODE(event->counter);
	CODE(event->extra);
	CODE(event->extra_value);
	CODE(event->sets);
	CODE(event->flags);
	CODE(event->column);
	CODE_TEXT(event->name);
	CODE_TEXT(event->symbol);
	if (!RAWPMC_EVENT_IS_UNCORE(event->kind))
		return;
	CODE(event->box);
	CODE(event->leader);
	CODE(event->socket);
}

static void code_cgroups(struct codec *codec, struct run *run)
{
	CODE_UP_TO(run->nr_cgroups, RAWPMC_MAX_CGROUPS);
	if (codec->reading)
		run->cgroups = checked(codec, calloc(run->nr_cgroups + 1, sizeof(*run->cgroups)));
	for (unsigned int i = 0; run->cgroups && i < run->nr_cgroups; i++) {
		CODE(run->cgroups[i].parent);
		CODE_TEXT(run->cgroups[i].name);
	}
}

void code_run(struct codec *codec, struct run *run)
{
	CODE(run->repeat);
	CODE(run->pass);
	CODE(run->start_ns);
	CODE_SIGNED(run->pid);
	code_params(codec, &run->params);
	CODE_UP_TO(run->nr_cpus, MAX_CPUS);
	codec->failed |= !run->nr_cpus;
	if (codec->reading)
		run->cpus = checked(codec, calloc(run->nr_cpus + 1, sizeof(*run->cpus)));
	for (unsigned int i = 0; i < run->nr_cpus && !codec->failed; i++) {
		struct run_cpu *cpu = &run->cpus[i];

		code_pmu(codec, &cpu->pmu);
		CODE(cpu->trigger_select);
		CODE(cpu->trigger_counter);
		if (codec->reading)
			cpu->events = checked(codec, calloc(run->params.nr_events + 1,
							    sizeof(*cpu->events)));
		for (unsigned int event = 0; cpu->events && event < run->params.nr_events; event++)
			code_event(codec, &cpu->events[event]);
	}
	if (run->params.flags & RAWPMC_CONFIG_CGROUPS)
		code_cgroups(codec, run);
}

void code_outcome(struct codec *codec, struct outcome *outcome)
{
	CODE(outcome->status.flags);
	CODE(outcome->status.uncounted_ns);
	CODE(outcome->status.marks_dropped);
	CODE(outcome->suspect_since_ns);
	CODE_SIGNED(outcome->exit_status);
	if (codec->reading && codec->position == codec->size)
		return;
	CODE(outcome->status.marks_too_fast);
	CODE(outcome->status.marks_uncounted);
	CODE_UP_TO(outcome->overwritten, 1);
	if (codec->reading && codec->position == codec->size)
		return;
	CODE_UP_TO(outcome->unfinished, 1);
	CODE_UP_TO(outcome->left_running, 1);
	CODE(outcome->status.marks_bad_name);
	CODE(outcome->status.readings_adjusted);
	if (!codec->reading || codec->position < codec->size)
		CODE(outcome->status.samples_lost);
}

void code_code(struct codec *codec, struct rawpmc_code *code, char room[3][MAX_TEXT])
{
	CODE(code->pid);
	CODE(code->start);
	CODE(code->end);
	CODE(code->offset);
	code->build_id = code_long_text(codec, code->build_id, room[0]);
	code->name = code_long_text(codec, code->name, room[1]);
	if (!codec->reading || codec->position < codec->size)
		code->stamp = code_long_text(codec, code->stamp, room[2]);
}

void code_piece(struct codec *codec, struct rawpmc_code *code)
{
	uLongf size = code->end - code->offset, room;
	uint8_t *buffer;

	codec->failed |= code->end - code->offset > MAX_PIECE;
	room = compressBound(size);
	buffer = codec->failed ? NULL : malloc(room);
	if (!buffer) {
		codec->no_memory |= !codec->failed;
		codec->failed = true;
	} else if (codec->reading) {
		codec->failed = uncompress(buffer, &room, codec->bytes + codec->position,
					   codec->size - codec->position) != Z_OK ||
				room != size;
		code->bytes = buffer;
	} else {
		codec->no_memory |= compress(buffer, &room, code->bytes, size) != Z_OK;
		codec_append(codec, buffer, room);
		free(buffer);
	}
}

void encode_parts(struct codec *codec, uint64_t number, const struct rawpmc_record *record)
{
	code_number(codec, number, UINT64_MAX);
	codec_append(codec, (const char *)record + record->size,
		     code_number(codec, record->parts_size, UINT16_MAX));
}

void decode_parts(struct codec *codec, uint64_t number, struct rawpmc_record *record)
{
	struct codec ahead = *codec;

	if (code_number(&ahead, 0, UINT64_MAX) != number)
		return;
	*codec = ahead;
	record->parts_size = code_number(codec, 0, RAWPMC_MAX_RECORD_SIZE - record->size);
	codec->failed |= record->parts_size % sizeof(__u64) != 0;
	take(codec, (char *)record + record->size, record->parts_size);
}

void code_span(struct codec *codec, struct span *span)
{
	CODE(span->from_ns);
	CODE(span->to_ns);
}
