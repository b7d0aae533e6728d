// SPDX-License-Identifier: GPL-2.0
/* The options of "perf stat" that are not rawpmc's own: each is translated, or explained. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "options/table.h"

struct perf_option {
	const char *letters;
	const char *names; /* separated by spaces */
	const char *advice; /* if it is refused */
	const char *option; /* rawpmc's, if it is translated; with neither it changes nothing */
	const char *unit; /* to put after its value, if it takes one */
};

/* clang-format off */
#define SAME(letters, names, rawpmc) { letters, names, NULL, rawpmc, NULL }
#define VALUE(letters, names, rawpmc, unit) { letters, names, NULL, rawpmc, unit }
#define SAY(letters, names, advice) { letters, names, advice, NULL, NULL }

static const struct perf_option perf_options[] = {
	VALUE("", "pfm-events", "event", ""),
	VALUE("", "timeout", "duration", "ms"),
	VALUE("", "interval-count", "rows", ""),
	VALUE("", "for-each-cgroup", "cgroup", ""),
	VALUE("", "td-level", "topdown", ""),
	VALUE("x", "field-separator", "perf-csv", ""),
	SAME("j", "json-output", "perf-csv"),
	SAME("B", "big-num", NULL),
	SAME("", "no-big-num", NULL),
	SAME("", "no-merge no-scale metric-no-group metric-no-merge metric-no-threshold", NULL),

	SAY("S", "sync", "run sync(1) before rawpmc"),
	SAY("g", "group", "put the events in braces: -e '{a,b}'"),
	SAY("", "scale", "--rotate 1ms multiplexes, and gives the scaled counts as estimates"),
	SAY("", "filter", "rawpmc has no tracepoints to filter; leave it out"),
	SAY("", "no-inherit", "rawpmc always counts the children of CMD"),
	SAY("", "null", "use -e task-clock, which takes no counter"),
	SAY("D", "delay", "record the run, then use 'rawpmc report FILE --from TIME'"),
	SAY("v", "verbose", "'rawpmc explain EVENT' shows what is programmed"),
	SAY("T", "transaction", "use -e cycles,cycles-t,cycles-ct,tx-start"),
	SAY("", "smi-cost", "use -e msr/smi/,msr/aperf/,cycles"),
	SAY("", "all-user", "put :u after each event or metric, or write -e '{a,b}:u'"),
	SAY("", "all-kernel", "put :k after each event or metric, or write -e '{a,b}:k'"),
	SAY("", "per-socket per-die per-cluster per-cache per-core per-node percore-show-thread "
	    "hybrid-merge",
	    "rawpmc prints a row for each CPU; -C chooses the CPUs, and --sum adds them up"),
	SAY("", "cputype", "write cpu_core/EVENT/ or cpu_atom/EVENT/, or choose the CPUs with -C"),
	SAY("", "table", "-r N --csv prints a row for each run"),
	SAY("", "metric-only", "-M prints the events too; --totals --csv has a row for each metric"),
	SAY("", "append", "use the shell's >>FILE"),
	SAY("", "log-fd", "use -o /dev/fd/N"),
	SAY("", "interval-clear", "use 'rawpmc top'"),
	SAY("", "pre post", "run that command yourself; for -r, put the loop in a script"),
	SAY("", "control",
	    "record the run, mark its parts with 'rawpmc mark', and use 'rawpmc report --from --to'"),
	SAY("", "input", "use 'rawpmc record -o FILE', then 'rawpmc report FILE'"),
	SAY("b", "bpf-prog bpf-counters bpf-attr-map", "rawpmc does not use BPF; leave it out"),
	SAY("", "record-tpebs", "rawpmc does not measure retirement latencies; leave it out"),
	SAY("", "iostat", "rawpmc does not count the I/O units of the uncore"),
};
/* clang-format on */

/* rawpmc's own options win. */
static const struct perf_option *find(const struct command *command, const char *word)
{
	char *name = g_strdup_printf("%.*s", (int)strcspn(word + 2, "="), word + 2);
	const struct perf_option *found = NULL;
	bool is_long = word[1] == '-';

	for (size_t i = 0; i < ARRAY_SIZE(perf_options); i++)
		if (is_long ? has_word(perf_options[i].names, name) :
			      !!strchr(perf_options[i].letters, word[1]))
			found = &perf_options[i];
	for (const struct option_row *row = option_rows; row < option_rows + nr_option_rows; row++)
		if (takes_option(command, row) &&
		    (is_long ? !strcmp(row->name, name) : row->letter == word[1]))
			found = NULL;
	free(name);
	return found;
}

static int take_separator(struct options *options, const char *text)
{
	/* perf reads these two characters as a tab. */
	const char *separator = strcmp(text, "\\t") ? text : "\t";

	if (strlen(separator) != 1 || !strchr(",;:|\t", *separator))
		return bad_usage("-x takes , ; : | or a tab, as in -x, or -x ';'");
	if (options->separator_given && options->perf_format.separator != *separator)
		return bad_usage("-x is given twice; give one separator");
	options->separator_given = true;
	options->perf_format.separator = *separator;
	return take_named(options, "perf-csv", NULL);
}

static int translate(struct options *options, const struct perf_option *option, const char *word,
		     const char *value)
{
	if (option->advice)
		return bad_usage("%s is perf's; %s", word, option->advice);
	if (option->unit && !value)
		return bad_usage("%s needs a value", word);
	if (!option->unit && value)
		return bad_usage("%s takes no value; give each option a word of its own", word);
	if (*option->letters == 'x')
		return take_separator(options, value ?: "");
	options->perf_format.as_json |= *option->letters == 'j';
	options->big_num |= !strcmp(option->names, "big-num");
	options->no_big_num |= !strcmp(option->names, "no-big-num");
	if (!option->option)
		return STATUS_OK;
	return take_named(options, option->option,
			  value && *option->unit ?
				  options_own(options,
					      g_strdup_printf("%s%s", value, option->unit)) :
				  value);
}

static bool starts_with_number(const char *word)
{
	word += strspn(word, BLANKS);
	if (!*word)
		return true;
	word += strspn(word, "+-");
	return isdigit((unsigned char)word[*word == '.']);
}

/* These letters are both programs', and only rawpmc's are followed by a number. */
static int take_shared_letter(struct options *options, char *const *words, int *used)
{
	const char *word = words[0];

	if (!word[2] && (words[1] ? starts_with_number(words[1]) : word[1] != 'd'))
		return STATUS_OK;
	if (!word[1 + strspn(word + 1, "d")]) {
		options->request.detail += strlen(word + 1);
		*used = 1;
	}
	if (!strcmp(word, "-i"))
		return bad_usage(
			"-i takes a time, such as -i 100ms; unlike perf, rawpmc always counts the children of CMD");
	if (!strcmp(word, "-n"))
		return bad_usage("-n takes a number of rows; for perf's -n, use -e task-clock");
	return STATUS_OK;
}

/* "-ad" or "-aAx,". If the rest is rawpmc's own, getopt_long() gets the whole word. */
static int take_cluster(struct options *options, char *const *words, int *used)
{
	char *const rest[] = { options_own(options, g_strdup_printf("-%s", words[0] + 2)), words[1],
			       NULL };
	int status = take_perf_option(options, rest, used);

	if (status || !*used)
		return status;
	if (words[0][1] == 'q')
		return take_named(options, "quiet", NULL);
	return take_named(options, words[0][1] == 'a' ? "all-cpus" : "no-aggr", NULL);
}

int take_perf_option(struct options *options, char *const *words, int *used)
{
	const char *word = words[0], *value;
	const struct perf_option *option;

	*used = 0;
	if (!word || word[0] != '-' || !word[1] || !strcmp(word, "--"))
		return STATUS_OK;
	if (strchr("aAq", word[1]) && isalpha((unsigned char)word[2]) && word[2] != word[1])
		return take_cluster(options, words, used);
	if (strchr("din", word[1]))
		return take_shared_letter(options, words, used);
	option = find(options->command, word);
	if (!option)
		return STATUS_OK;
	if (word[1] == '-')
		value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
	else
		value = word[2] ? word + 2 : NULL;
	*used = 1;
	if (option->unit && !value && words[1])
		value = words[(*used)++];
	return translate(options, option, word, value);
}

/* rawpmc's own formats have each CPU's rows and a summary anyway. */
int check_perf_options(const struct options *options)
{
	const struct format *perf = &options->perf_format, *format = chosen_format(options);

	if (perf->as_json && options->separator_given)
		return bad_usage("-j and -x do not go together; give one");
	if (options->no_big_num && format == &table_format)
		return bad_usage("--no-big-num is perf's; -x, and --csv print plain numbers");
	if (options->big_num && format != &table_format)
		return bad_usage("-B is perf's; only the table groups digits, so leave it out");
	if (perf->per_cpu && options->view.option)
		return bad_usage("-A and --%s do not go together; give one", options->view.option);
	if (perf->bare_summary && !perf->summary)
		return bad_usage("--no-csv-summary is for --summary; add that, or leave it out");
	if (perf->summary && format != perf && options->quiet)
		return bad_usage("-q leaves out the summary; give either it or --summary");
	return STATUS_OK;
}
