// SPDX-License-Identifier: GPL-2.0
/* The parsers for the options of samples and their reports. */
#include <ctype.h>
#include <sys/param.h>
#include <unistd.h>

#include "options/table.h"

/* As in perf. */
#define DEFAULT_DEPTH 127
#define DEFAULT_STACK_SIZE 8192
/* What leaves room in a record for the most events. */
#define MAX_STACK_SIZE 28672

/* In lower case and without blanks. */
static char *plain_copy(const struct argument *argument, const char *text)
{
	char *copy = options_own(argument->options, g_strdup(text)), *to = copy;

	for (; *text; text++)
		if (!isspace((unsigned char)*text))
			*to++ = (char)tolower((unsigned char)*text);
	*to = '\0';
	return copy;
}

/* "fp", "fp,DEPTH", "dwarf" or "dwarf,BYTES". -g has no value, and yields to one. */
int take_call_graph(const struct argument *argument)
{
	struct rawpmc_request *request = &argument->options->request;
	char *number = plain_copy(argument, argument->text ?: "fp");
	const char *mode = strsep(&number, ",");
	uint64_t depth = DEFAULT_DEPTH, size = 0;
	int status = STATUS_OK;

	if (!argument->text && request->stack_depth)
		return STATUS_OK;
	if (!strcmp(mode, "dwarf")) {
		size = DEFAULT_STACK_SIZE;
		if (number)
			status = parse_count("--call-graph dwarf,BYTES", number, sizeof(__u64),
					     MAX_STACK_SIZE, &size);
	} else if (strcmp(mode, "fp") != 0) {
		return bad_usage("--call-graph '%s' is not fp, fp,DEPTH, dwarf or dwarf,BYTES",
				 argument->text);
	} else if (number) {
		status = parse_count("--call-graph fp,DEPTH", number, 1, RAWPMC_MAX_STACK_DEPTH,
				     &depth);
	}
	request->flags |= RAWPMC_REQUEST_ADDRESSES;
	request->stack_depth = depth;
	request->stack_size = roundup(size, sizeof(__u64));
	return status;
}

/* perf's -i names the file. */
int take_interval_or_input(const struct argument *argument)
{
	const char *text = argument->text, *start = text + strspn(text, BLANKS "+-");
	bool is_number = !*start || isdigit((unsigned char)start[*start == '.']);
	uint64_t ns;

	if (argument->by_letter &&
	    (!is_number || (!access(text, F_OK) && rawpmc_parse_time(text, &ns))))
		return take_named(argument->options, "input", text);
	if (argument->options->request.interval_ns)
		return bad_usage("--interval is given twice; give one");
	return take_time(argument);
}

int take_sort(const struct argument *argument)
{
	/* With perf's names for them. */
	static const struct {
		const char *names;
		unsigned int split;
	} keys[] = {
		{ "function sym symbol", SPLIT_FUNCTION },
		{ "file dso", SPLIT_FILE },
		{ "line srcline", SPLIT_LINE },
		{ "address addr", SPLIT_ADDRESS },
		{ "thread tid pid comm", SPLIT_THREAD },
		{ "caller", SPLIT_CALLER },
	};

	for (char *rest = plain_copy(argument, argument->text); rest;) {
		const char *word = strsep(&rest, ",");
		size_t i = 0;

		while (i < ARRAY_SIZE(keys) && !has_word(keys[i].names, word))
			i++;
		if (i == ARRAY_SIZE(keys))
			return bad_usage(
				"--sort '%s' is not function, file, line, address, thread or caller",
				word);
		argument->options->splits |= keys[i].split;
	}
	return STATUS_OK;
}

static int add_placement(struct options *options, struct placement placement)
{
	options->placements =
		g_realloc_n(options->placements, options->nr_placements + 1, sizeof(placement));
	options->placements[options->nr_placements++] = placement;
	return STATUS_OK;
}

int take_placement(const struct argument *argument)
{
	const char *text = argument->text, *at = strrchr(text, '@');
	struct options *options = argument->options;
	struct placement placement = {};
	char *end;

	errno = 0;
	placement.address = strtoull(at ? at + 1 : "", &end, 16);
	if (!at || at == text || !isxdigit((unsigned char)at[1]) || *end || errno)
		return bad_usage(
			"--symbols '%s' is not FILE@ADDRESS, such as code.so@0x7f0000000000", text);
	placement.path = options_own(options, g_strdup_printf("%.*s", (int)(at - text), text));
	return add_placement(options, placement);
}

int take_enclave(const struct argument *argument)
{
	struct placement placement = { .in_enclave = true };
	struct options *options = argument->options;

	if (access(argument->text, R_OK))
		return bad_usage("cannot read --enclave '%s': %s", argument->text, strerror(errno));
	placement.path = options_own(options, g_strdup(argument->text));
	return add_placement(options, placement);
}
