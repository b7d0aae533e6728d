// SPDX-License-Identifier: GPL-2.0
/* The parsers of options' values. */
#include <ctype.h>

#include "options/table.h"

static char *text_before(const struct argument *argument, const char *end)
{
	return options_own(argument->options,
			   g_strdup_printf("%.*s", (int)(end - argument->text), argument->text));
}

int take_flag(const struct argument *argument)
{
	*(bool *)argument->field = true;
	return STATUS_OK;
}

int take_increment(const struct argument *argument)
{
	++*(unsigned int *)argument->field;
	return STATUS_OK;
}

int take_bit(const struct argument *argument)
{
	*(uint64_t *)argument->field |= argument->row->min;
	return STATUS_OK;
}

int take_text(const struct argument *argument)
{
	*(const char **)argument->field = argument->text;
	return STATUS_OK;
}

static int append(const struct argument *argument, char separator)
{
	const char **list = argument->field;

	/* As from a shell variable that was never set. */
	if (!argument->text[strspn(argument->text, BLANKS ",;")])
		return bad_usage("%s is empty; give it a value, or leave it out", argument->label);
	*list = *list ? options_own(argument->options,
				    g_strdup_printf("%s%c%s", *list, separator, argument->text)) :
			argument->text;
	return STATUS_OK;
}

int take_list(const struct argument *argument)
{
	return append(argument, ',');
}

int take_definition(const struct argument *argument)
{
	return append(argument, ';');
}

/* "", "2", "2:u" or ":u". Without a level, it yields to that of perf's --td-level. */
int take_topdown(const struct argument *argument)
{
	struct rawpmc_request *request = &argument->options->request;
	const char *text = argument->text ?: "", *colon = strchrnul(text, ':');
	uint64_t level = request->topdown ?: RAWPMC_TOPDOWN_ANY_LEVEL;
	int status = STATUS_OK;

	if (colon != text)
		status = parse_count("--topdown", text_before(argument, colon), 1,
				     RAWPMC_TOPDOWN_MAX_LEVEL, &level);
	request->topdown = level;
	if (!strcasecmp(colon, ":u") || !strcasecmp(colon, ":k"))
		request->topdown_mode =
			tolower(colon[1]) == 'u' ? RAWPMC_SELECT_USR : RAWPMC_SELECT_OS;
	else if (*colon && !status)
		return bad_usage("--topdown '%s': only :u or :k can follow the level", text);
	return status;
}

int take_count(const struct argument *argument)
{
	return parse_count(argument->label, argument->text, argument->row->min, argument->row->max,
			   argument->field);
}

int take_time(const struct argument *argument)
{
	uint64_t *ns = argument->field;
	int status = parse_time(argument->label, argument->text, ns);

	if (!status && *ns < argument->row->min)
		return bad_usage("%s '%s' is too short; the least is %s", argument->label,
				 argument->text, time_text(argument->row->min).text);
	return status;
}

int take_choice(const struct argument *argument)
{
	const struct option_row *row = argument->row;
	struct choice *choice = argument->field;

	if (choice->option && choice->option != row->name)
		return bad_usage(
			"--%s and --%s do not go together, as they are alternatives; give one",
			choice->option, row->name);
	*choice = (struct choice){ row->name, row->pointer, (int)row->min };
	return STATUS_OK;
}

/* perf record's -c is the period. */
static bool is_period(const struct argument *argument)
{
	g_autofree char *text = g_strstrip(g_strdup(argument->text));
	struct cpuset possible;
	guint64 number;

	if (!argument->by_letter || argument->row->letter != 'c' ||
	    strcmp(argument->options->command->name, "record") != 0 ||
	    !g_ascii_string_to_unsigned(text, 10, RAWPMC_MIN_PERIOD, UINT64_MAX, &number, NULL))
		return false;
	cpuset_from_sysfs(&possible, "possible");
	return number >= MAX_CPUS || !cpuset_has(&possible, number);
}

int take_cpus(const struct argument *argument)
{
	struct options *options = argument->options;
	bool pin = argument->row->letter == 'c';
	const char **list = &options->request.cpus;
	struct cpuset online, more;
	const char *problem;

	if (is_period(argument))
		return take_named(options, "count", argument->text);
	if (options->command->launches && cpuset_count(&options->cpus) && pin != options->pin)
		return bad_usage("-c pins CMD and -C does not; name all the CPUs with one of them");
	cpuset_from_sysfs(&online, "online");
	problem = cpuset_parse(&more, argument->text, &online);
	if (problem)
		return bad_usage(BAD_CPU_LIST, argument->text, problem);
	for_each_in_cpuset(cpu, &more)
		cpuset_add(&options->cpus, cpu);
	/* "all" stands for the CPUs that come online later too, so it takes in any others. */
	if (!*list || cpuset_text_is_all(argument->text))
		*list = argument->text;
	else if (!cpuset_text_is_all(*list))
		*list = options_own(options, g_strdup_printf("%s,%s", *list, argument->text));
	options->pin = pin;
	return STATUS_OK;
}

int take_pid(const struct argument *argument)
{
	uint64_t *flags = &argument->options->request.flags;

	if (argument->row->letter == 't')
		*flags |= RAWPMC_REQUEST_ONE_THREAD;
	if (*flags & RAWPMC_REQUEST_ONE_THREAD &&
	    (argument->options->pid || strchr(argument->text, ',')))
		return bad_usage(
			"-t takes one thread, and no -p; for more, use -p PID --per-thread");
	if (argument->options->pid || strchr(argument->text, ','))
		return bad_usage(
			"-p takes one process tree; give a common ancestor, or count CPUs with -c");
	return take_count(argument);
}

int take_milliseconds(const struct argument *argument)
{
	int status = take_count(argument);

	*(uint64_t *)argument->field *= NS_PER_MS;
	return status;
}

static int take_trigger(const struct argument *argument)
{
	struct rawpmc_request *request = &argument->options->request;
	const char *colon = strchr(argument->text, ':');
	uint64_t period;
	int status;

	if (request->trigger)
		return bad_usage("only one N:EVENT can be given, to --every or to --rotate");
	if (!colon)
		return bad_usage("%s '%s' names no event; write it like 100000:instructions",
				 argument->label, argument->text);
	status = parse_count(argument->label, text_before(argument, colon), RAWPMC_MIN_PERIOD,
			     RAWPMC_MAX_PERIOD, &period);
	request->period = period;
	request->trigger = colon + 1;
	return status;
}

int take_every(const struct argument *argument)
{
	argument->options->every = true;
	return take_trigger(argument);
}

static int take_mode(struct rawpmc_request *request, uint64_t mode)
{
	if (request->flags & (RAWPMC_REQUEST_PASSES | RAWPMC_REQUEST_MULTIPLEX) & ~mode)
		return bad_usage("--passes and --rotate are alternatives; choose one");
	request->flags |= mode;
	return STATUS_OK;
}

int take_passes(const struct argument *argument)
{
	return take_mode(&argument->options->request, RAWPMC_REQUEST_PASSES);
}

int take_rotate(const struct argument *argument)
{
	return take_mode(&argument->options->request, RAWPMC_REQUEST_MULTIPLEX) ?:
		       (strchr(argument->text, ':') ? take_trigger : take_time)(argument);
}

int take_stop_when(const struct argument *argument)
{
	struct rawpmc_request *request = &argument->options->request;
	const char *sign = strrchr(argument->text, '>');
	uint64_t limit;
	char *name;
	int status;

	if (!sign)
		return bad_usage(
			"--stop-when '%s' has no '>'; write it in quotes, like 'cache-misses>5000'",
			argument->text);
	status = parse_count(argument->label, sign + 1, 0, UINT64_MAX, &limit);
	request->stop_above = limit;

	/* Columns are named without their blanks. */
	name = text_before(argument, sign);
	request->stop_event = name;
	for (const char *letter = argument->text; letter < sign; letter++)
		if (!isspace((unsigned char)*letter))
			*name++ = *letter;
	*name = '\0';
	return status;
}
