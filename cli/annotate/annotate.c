// SPDX-License-Identifier: GPL-2.0
/* rawpmc annotate */
#include <unistd.h>

#include "annotate/annotate.h"
#include "commands.h"
#include "output/names.h"
#include "process/file.h"
#include "profile/pair.h"
#include "profile/table.h"
#include "symbols/binary.h"

/* Of a function without a symbol, so much is shown after its last sample. */
#define MAX_INSTRUCTION_SIZE 15

/* Its whole name or its short one, or just the name itself, perhaps with some of its scopes. */
static bool is_called(const struct function *function, const char *wanted)
{
	g_autofree char *shown = shown_name(function), *folded = folded_name(function->name);
	g_autofree char *stem = folded_name(without_clone_suffix(function->name));
	g_auto(GStrv) pieces = g_strsplit(stem, "<>", -1);
	g_autofree char *bare = g_strjoinv("", pieces), *scoped = g_strconcat("::", wanted, NULL);

	if (g_strrstr(bare, "()") && !g_strrstr(bare, "()::"))
		*g_strrstr(bare, "()") = '\0';
	if (strstr(bare, "[abi:"))
		*strstr(bare, "[abi:") = '\0';
	return !strcmp(function->name, wanted) || !strcmp(shown, wanted) ||
	       !strcmp(folded, wanted) || !strcmp(bare, wanted) || g_str_has_suffix(bare, scoped);
}

static bool has_code(const struct function *function)
{
	return *function->name != '[' &&
	       (*function->file == '/' || !strcmp(function->file, VDSO_NAME));
}

/* Where it is inlined and where it is not, it is the same function. */
static bool is_same(const struct function *a, const struct function *b)
{
	return a->name == b->name && a->file == b->file;
}

static int choose_function(struct annotation *annotation, const char *wanted)
{
	g_autoptr(GPtrArray) ranking = rank(annotation->profile, 0);
	const struct function *chosen = NULL;

	for (size_t i = 0; i < ranking->len; i++) {
		const struct function *function = ((struct hotspot *)ranking->pdata[i])->function;

		if (wanted ? !is_called(function, wanted) : chosen || !has_code(function))
			continue;
		if (chosen && !is_same(chosen, function)) {
			note("that name also fits '%s' in %s; the hottest is shown", function->name,
			     basename(function->file));
			break;
		}
		chosen = chosen ?: function;
	}
	annotation->function = chosen;
	if (!chosen)
		return bad_usage(
			"%s%s%s has no samples; 'rawpmc report --hotspots' lists the functions that do",
			wanted ? "'" : "", wanted ?: "code in a file", wanted ? "'" : "");
	if (!has_code(chosen))
		return bad_usage(
			"the recording has no code for '%s' in %s; 'rawpmc report --sort address' shows its samples",
			chosen->name, chosen->file);
	return STATUS_OK;
}

/* The innermost, if it is inlined into itself. */
static const struct frame *own_frame(const struct annotation *annotation,
				     const struct location *location)
{
	for (unsigned int i = 0; i < location->nr_frames && location->kind == LOCATION_FILE; i++)
		if (is_same(location->frames[i].function, annotation->function))
			return &location->frames[i];
	return NULL;
}

static int by_address(const void *left, const void *right)
{
	const struct location *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(a->binary->number, b->binary->number) ?: COMPARE(a->address, b->address);
}

/* Every function that holds a sampled part of it. */
static int disassemble_holders(struct annotation *annotation)
{
	const GPtrArray *locations = symbols_locations(annotation->profile->symbols);
	g_autoptr(GPtrArray) own = g_ptr_array_new();
	int status = STATUS_OK;

	for (size_t i = 0; i < locations->len; i++)
		if (own_frame(annotation, locations->pdata[i]))
			g_ptr_array_add(own, locations->pdata[i]);
	g_ptr_array_sort(own, by_address);
	for (size_t i = 0; !status && i < own->len; i++) {
		const struct location *location = own->pdata[i];
		const struct location *next = own->pdata[MIN(i + 1, own->len - 1)];
		struct binary *binary = location->binary;
		struct range range = function_range(binary, location->address);

		if (next != location && next->binary == binary &&
		    function_range(binary, next->address).start == range.start)
			continue;
		if (!symbol_at(binary, location->address) &&
		    binary_holds(binary, range.end + MAX_INSTRUCTION_SIZE))
			range.end += MAX_INSTRUCTION_SIZE;
		status = disassemble(annotation, binary, range.start, range.end);
	}
	return status;
}

/* A caller's address is inside its call instruction. */
static int find_instruction(const void *key, const void *entry)
{
	const struct instruction *instruction = entry;
	const struct location *location = key;

	if (location->binary == instruction->location->binary &&
	    location->address >= instruction->location->address)
		return location->address >= instruction->end;
	return by_address(&location, &instruction->location);
}

/* In recursion, a stack counts for the innermost call. */
static void add_stack(struct annotation *annotation, const struct stack *stack)
{
	GArray *all = annotation->instructions;
	struct instruction *sums[2] = { NULL, &annotation->all };
	size_t depth = 0;

	while (depth < stack->depth && !own_frame(annotation, stack->locations[depth]))
		depth++;
	if (depth < stack->depth && all->len)
		*sums = bsearch(stack->locations[depth], all->data, all->len, sizeof(**sums),
				find_instruction);
	for (int i = 0; *sums && i < 2; i++) {
		sums[i]->total += stack_weights(stack)[WEIGHT_AMOUNT];
		if (!depth)
			add_weights(annotation->profile, sums[i]->self, stack_weights(stack));
	}
}

static void attribute(struct annotation *annotation)
{
	GArray *all = annotation->instructions;
	size_t count = 0;

	symbols_name_all(annotation->profile->symbols, true);
	for (size_t i = 0; i < all->len; i++) {
		struct instruction instruction = g_array_index(all, struct instruction, i);

		instruction.frame = own_frame(annotation, instruction.location);
		if (instruction.frame)
			g_array_index(all, struct instruction, count++) = instruction;
		else
			free(instruction.text);
	}
	g_array_set_size(all, count);
	for (size_t i = 0; i < annotation->profile->stacks->len; i++)
		add_stack(annotation, annotation->profile->stacks->pdata[i]);
}

static int annotate(struct profile *profile, const struct options *options, const char *wanted)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct instruction));
	struct annotation annotation = { profile, .instructions = all };
	struct output output;
	int status = choose_function(&annotation, wanted)     ?:
			     disassemble_holders(&annotation) ?:
								output_open(&output, options->output);

	if (!status) {
		attribute(&annotation);
		if (!output_commit(&output, false))
			print_annotation(&annotation, chosen_format(options), output.file);
		status = output_close(&output);
	}
	for (size_t i = 0; i < all->len; i++)
		free(g_array_index(all, struct instruction, i).text);
	return status;
}

/* Take the function out of the words, which may have the recording before it or after it. */
static char *take_function(struct options *options)
{
	char **words = options->words, *first = *words;

	if (!first)
		return NULL;
	if (!is_recording(first) && (words[1] || !g_str_has_suffix(first, ".rpmc")))
		return g_strstrip(g_strdup(*options->words++));
	if (!words[1])
		return NULL;
	*words = words[1];
	words[1] = first;
	return g_strstrip(g_strdup(*options->words++));
}

static int run_annotate(struct options *options)
{
	struct profile_request wanted = chosen_profile(options, true);
	g_autofree char *function = take_function(options);
	struct rawpmc_session *session = NULL;
	struct profile *profile = NULL;
	int status = need_one_recording(options)				   ?:
			     open_recording(&session, *options->words, options, 0) ?:
			     profile_load(&profile, session, &wanted);

	if (profile && !has_failed(status))
		status = annotate(profile, options, function) ?: status;
	profile_free(profile);
	rawpmc_session_close(session);
	return status;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "show a function's source and instructions with their samples",
	.arguments = "[FUNCTION] [FILE] [OPTIONS]",
	.purpose =
		"Show where in a function the samples of a recording fell. By default that is the\n"
		"hottest function of " DEFAULT_RECORDING ". It needs objdump.",
	.examples = "  rawpmc annotate\n"
		    "  rawpmc annotate Parser::next run.rpmc\n",
	.run = run_annotate,
};
