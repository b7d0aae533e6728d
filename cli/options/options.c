// SPDX-License-Identifier: GPL-2.0
/* Parsing and --help, both by the option table. */
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "options/table.h"

/* What getopt_long() returns for a long option is this plus the index of its row. */
#define FIRST_ROW (UCHAR_MAX + 1)

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define for_each_row(row)                                                                      \
	for (const struct option_row *row = option_rows; (row) < option_rows + nr_option_rows; \
	     (row)++)
/* NOLINTEND(bugprone-macro-parentheses) */

bool has_word(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (; *list; list += strspn(list, " ")) {
		if (strcspn(list, " ") == length && !strncmp(list, word, length))
			return true;
		list += strcspn(list, " ");
	}
	return false;
}

bool takes_option(const struct command *command, const struct option_row *row)
{
	return *row->commands == '*' || has_word(row->commands, command->name);
}

bool has_option(const struct command *command, const char *name)
{
	for_each_row(row)
		if (!strcmp(row->name, name) && takes_option(command, row))
			return true;
	return false;
}

char *options_own(struct options *options, char *text)
{
	options->owned = g_realloc_n(options->owned, options->nr_owned + 1, sizeof(text));
	options->owned[options->nr_owned++] = text;
	return text;
}

static int argument_kind(const struct option_row *row)
{
	if (!row->value)
		return no_argument;
	return *row->value == '[' ? optional_argument : required_argument;
}

void print_help(const struct command *command)
{
	const char *heading = NULL;

	printf("Usage: rawpmc %s %s\n%s\n", command->name, command->arguments, command->purpose);
	for_each_row(row) {
		char *long_form;

		heading = row->heading ?: heading;
		if (!takes_option(command, row) || !row->help)
			continue;
		if (heading)
			printf("\n%s:\n", heading);
		heading = NULL;
		long_form = g_strdup_printf("--%s%s%s", row->name,
					    argument_kind(row) == required_argument ? " " : "",
					    row->value ?: "");
		if (row->letter)
			printf("  -%c, %-22s %s\n", row->letter, long_form, row->help);
		else
			printf("      %-22s %s\n", long_form, row->help);
		free(long_form);
	}
	printf("\nExamples:\n%s", command->examples);
}

static void describe_for_getopt(const struct command *command, struct option *longs, char *shorts)
{
	shorts = stpcpy(shorts, command->launches ? "+:" : ":");
	for_each_row(row) {
		if (!takes_option(command, row))
			continue;
		*longs++ = (struct option){ row->name, argument_kind(row), NULL,
					    FIRST_ROW + (int)(row - option_rows) };
		if (row->letter)
			*shorts++ = row->letter;
		if (row->letter && row->value)
			*shorts++ = ':';
	}
}

/* Explain the '?' or ':' that getopt_long() gave. */
static int refuse_option(const struct command *command, int result, const char *word)
{
	char letter[] = { '-', (char)optopt, '\0' };

	/* Inside a cluster of letters, optind has not passed the word yet. */
	if (optopt > 0 && optopt < FIRST_ROW)
		word = letter;
	if (result == ':')
		return bad_usage("%s needs a value; see 'rawpmc %s --help'", word, command->name);
	if (optopt == 'x')
		return bad_usage("for perf's -x, use --perf-csv; --csv gives rawpmc's own columns");
	if (optopt >= FIRST_ROW)
		return bad_usage("--%s takes no value", option_rows[optopt - FIRST_ROW].name);
	return bad_usage("unknown option '%s'; see 'rawpmc %s --help'", word, command->name);
}

/*
 * getopt_long() takes any start of a name for the name. That would read perf's --pre as
 * --preset, and in a command that has no --event, read that as --events.
 */
static int check_long_name(const struct command *command, const char *word)
{
	const struct option_row *elsewhere = NULL, *longer = NULL;
	int length = (int)strcspn(word, "="), nr_longer = 0;

	for_each_row(row) {
		bool whole = (int)strlen(row->name) == length - 2;

		if (strncmp(row->name, word + 2, length - 2) != 0)
			continue;
		if (whole && takes_option(command, row))
			return STATUS_OK;
		if (whole) {
			elsewhere = elsewhere ?: row;
		} else if (takes_option(command, row)) {
			longer = row;
			nr_longer++;
		}
	}
	if (elsewhere)
		return bad_usage("%.*s is an option of 'rawpmc %.*s', not of 'rawpmc %s'%s%s",
				 length, word, (int)strcspn(elsewhere->commands, " "),
				 elsewhere->commands, command->name, longer ? ", which has --" : "",
				 longer ? longer->name : "");
	if (nr_longer == 1)
		return bad_usage("unknown option '%.*s'; if you mean --%s, write it in full",
				 length, word, longer->name);
	return bad_usage("unknown option '%s'; see 'rawpmc %s --help'", word, command->name);
}

/* The word that getopt_long() looks at next. Without a CMD, it passes over other arguments. */
static const char *next_option(const struct command *command, char *const *words)
{
	while (!command->launches && *words && (**words != '-' || !(*words)[1]))
		words++;
	return *words ?: "";
}

/* A second value would silently take the place of the first. */
static int keep_only_value(struct options *options, const struct option_row *row, const char *text)
{
	for (size_t i = 0; i < options->nr_values; i++) {
		const struct given_value *first = &options->values[i];

		if (first->row == row && strcmp(first->text, text) != 0)
			return bad_usage("--%s is given twice, as '%s' and '%s'; give one",
					 row->name, first->text, text);
		if (first->row != row && row->offset && first->row->offset == row->offset)
			return bad_usage("--%s and --%s are alternatives; give one",
					 first->row->name, row->name);
	}
	options->values =
		g_realloc_n(options->values, options->nr_values + 1, sizeof(*options->values));
	options->values[options->nr_values++] = (struct given_value){ row, text };
	return STATUS_OK;
}

static int take_option(struct options *options, int key, const char *text)
{
	const struct option_row *row = option_rows + (key < FIRST_ROW ? 0 : key - FIRST_ROW);
	char label[32];

	while (key < FIRST_ROW && (row->letter != key || !takes_option(options->command, row)))
		row++;
	if (row->value && text && !(row->flags & OPTION_REPEATS) &&
	    keep_only_value(options, row, text))
		return STATUS_USAGE;
	if (row->letter)
		snprintf(label, sizeof(label), "-%c", row->letter);
	else
		snprintf(label, sizeof(label), "--%s", row->name);
	return row->take(&(struct argument){ row, key < FIRST_ROW, row->label ?: label,
					     row->value ? text : NULL,
					     (char *)options + row->offset, options });
}

int take_named(struct options *options, const char *name, const char *text)
{
	int index = 0;

	while (strcmp(option_rows[index].name, name) != 0 ||
	       !takes_option(options->command, &option_rows[index]))
		index++;
	return take_option(options, FIRST_ROW + index, text);
}

int options_parse(struct options *options, const struct command *command, int argc, char **argv)
{
	struct option *longs = g_malloc0_n(nr_option_rows + 1, sizeof(*longs));
	char *shorts = g_malloc0_n(nr_option_rows + 2, 2);
	int key, status = STATUS_OK;

	*options = (struct options){ .command = command,
				     .request.size = sizeof(options->request),
				     .perf_format = perf_csv_format };
	describe_for_getopt(command, longs, shorts);
	/* This only starts getopt_long() afresh, so that optind can be moved past perf's options. */
	optind = 0;
	getopt_long(1, argv, shorts, longs, NULL);
	while (!status) {
		const char *word = next_option(command, argv + optind);
		int used = 0;

		if (!strcmp(command->name, "stat"))
			status = take_perf_option(options, argv + optind, &used);
		if (!status && !used && !strncmp(word, "--", 2) && word[2])
			status = check_long_name(command, word);
		optind += used;
		if (used || status)
			continue;
		key = getopt_long(argc, argv, shorts, longs, NULL);
		if (key == -1)
			break;
		if (key == '?' || key == ':')
			status = refuse_option(command, key, argv[optind - 1]);
		else
			status = take_option(options, key, optarg);
	}
	/* perf's detailed events seldom fit at once, and perf multiplexes them too. */
	if (!status && options->request.detail &&
	    !(options->request.flags & (RAWPMC_REQUEST_PASSES | RAWPMC_REQUEST_MULTIPLEX)) &&
	    !options->request.topdown)
		status = take_named(options, "rotate", "1ms");
	if (!status && options->all_cpus && !cpuset_count(&options->cpus))
		status = take_named(options, "cpu", "all");
	options->words = argv + optind;
	free(longs);
	free(shorts);
	return status ?: check_perf_options(options);
}

void options_free(struct options *options)
{
	for (size_t i = 0; i < options->nr_owned; i++)
		free(options->owned[i]);
	free(options->owned);
	free(options->values);
	free(options->placements);
}

int check_tables(const struct options *options)
{
	if (options->request.tables && !names_metrics(options))
		return bad_usage("--events has the tables for -M and --metric; add one of those");
	return STATUS_OK;
}

int check_view(const struct options *options)
{
	const char *view = options->view.option ?: options->other ? "diff" : NULL;
	enum view number = options->view.number;

	if (!options->format.option || !view || number == VIEW_SUM)
		return STATUS_OK;
	if (number == VIEW_ROWS || number == VIEW_PERFETTO || chosen_format(options)->separator)
		return bad_usage("--%s and --%s do not go together; give one",
				 options->format.option, view);
	return STATUS_OK;
}
