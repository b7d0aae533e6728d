// SPDX-License-Identifier: GPL-2.0
/*
 * LIKWID's group files. After EVENTSET, a line is a counter and its event. After METRICS, it is a
 * name and then a formula over those counters. The library knows LIKWID's names of core events.
 */
#include "options/table.h"
#include "process/file.h"
#include "process/process.h"

#define MAX_FILE_SIZE 65536
#define CALIBRATION_US 20000
#define MAX_METRIC_NAME 63

struct group {
	struct options *options;
	const char *path;
	struct rawpmc_catalog
		*catalog; /* of this machine, or NULL if it is a recording that counts */
	GHashTable
		*names; /* what a formula may have, in lower case, and rawpmc's text for it or "" */
};

static const char *const constants[][2] = {
	{ "time", "duration_time" },
	{ "inverseclock", "(1 / #system_tsc_freq)" },
	{ "num_sockets", "#num_packages" },
};

/* LIKWID's events that are no event of the core's. */
static const char *const others[][2] = {
	{ "APERF", "msr/aperf/" },
	{ "MPERF", "msr/mperf/" },
	{ "ACTUAL_CPU_CLOCK", "msr/aperf/" },
	{ "MAX_CPU_CLOCK", "msr/mperf/" },
	{ "PWR_PKG_ENERGY", "power/energy-pkg/" },
	{ "RAPL_PKG_ENERGY", "power/energy-pkg/" },
	{ "PWR_PP0_ENERGY", "power/energy-cores/" },
	{ "PWR_DRAM_ENERGY", "power/energy-ram/" },
};

/* LIKWID's options follow the counter, after colons. */
static bool put_option(GString *event, const char *option)
{
	if (!strcasecmp(option, "EDGEDETECT"))
		return g_string_append(event, ":e");
	if (!strcasecmp(option, "INVERT"))
		return g_string_append(event, ":i");
	if (g_ascii_strncasecmp(option, "THRESHOLD=", strlen("THRESHOLD=")) != 0)
		return false;
	g_string_append_printf(event, ":c=%s", option + strlen("THRESHOLD="));
	return true;
}

static int ignore_explanation(const struct rawpmc_explanation *explanation, void *context)
{
	return 0;
}

static int add_event(struct group *group, char *line)
{
	struct options *options = group->options;
	char *counter = strsep(&line, BLANKS), *name = line ? g_strchug(line) : NULL, *text;
	g_autoptr(GString) event = g_string_new(name);
	g_autofree char *key = g_ascii_strdown(counter, -1);
	const char *bare = strsep(&counter, ":");

	if (!name || strpbrk(name, BLANKS))
		return bad_usage("'%s' has a bad line for %s; write a counter and one event",
				 group->path, bare);
	while (counter)
		if (!put_option(event, strsep(&counter, ":")))
			return bad_usage(
				"'%s' has an option for %s other than EDGEDETECT, INVERT and THRESHOLD",
				group->path, bare);
	/* LIKWID counts user mode. */
	g_string_append(event, ":u");
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strcasecmp(name, others[i][0]))
			g_string_assign(event, others[i][1]);
	text = options_own(options, g_strdup(event->str));
	/* LIKWID defines some events of its own, and has those of the uncore. */
	if (group->catalog &&
	    rawpmc_catalog_explain(group->catalog, text, ignore_explanation, NULL)) {
		print_error("'%s': left out %s and its metrics, as rawpmc cannot count it here",
			    group->path, name);
		*text = '\0';
	}
	g_hash_table_insert(group->names, g_steal_pointer(&key), text);
	return group->catalog && *text ? take_named(options, "event", text) : STATUS_OK;
}

/* "L2 bandwidth [MBytes/s]" becomes "L2_bandwidth_MBytes_s". */
static void put_name(GString *definition, const char *name, const char *end)
{
	for (; name < end && definition->len < MAX_METRIC_NAME; name++)
		if (g_ascii_isalnum(*name))
			g_string_append_c(definition, *name);
		else if (definition->len && definition->str[definition->len - 1] != '_')
			g_string_append_c(definition, '_');
	if (g_str_has_suffix(definition->str, "_"))
		g_string_truncate(definition, definition->len - 1);
}

static int add_metric(struct group *group, const char *line)
{
	g_autoptr(GString) definition = g_string_new(NULL);
	const char *formula = line + strlen(line);

	while (formula > line && !g_ascii_isspace(formula[-1]))
		formula--;
	put_name(definition, line, formula);
	g_string_append_c(definition, '=');
	while (*formula) {
		g_autofree char *word = NULL;
		char *end = (char *)formula + 1;

		if (g_ascii_isdigit(*formula))
			(void)!g_ascii_strtod(formula, &end);
		while (g_ascii_isalpha(*formula) &&
		       (g_ascii_isalnum(*end) || (*end && strchr("_:=", *end))))
			end++;
		word = g_ascii_strdown(formula, end - formula);
		if (g_ascii_isalpha(*word) && *end != '(' &&
		    !g_hash_table_contains(group->names, word))
			return bad_usage(
				"'%s' has '%.*s' in a formula, which is no counter of its EVENTSET",
				group->path, (int)(end - formula), formula);
		if (!g_strcmp0(g_hash_table_lookup(group->names, word), ""))
			return STATUS_OK;
		g_string_append_printf(definition, "%s%s",
				       (char *)g_hash_table_lookup(group->names, word) ?: word,
				       g_ascii_isalpha(*word) && *end == '(' ? "" : " ");
		formula = end;
	}
	return take_named(group->options, "metric",
			  options_own(group->options, g_strdup(definition->str)));
}

static int add_lines(struct group *group, char *text)
{
	const char *section = "";
	int status = STATUS_OK;

	text += byte_order_mark_length(text);
	while (text && !status) {
		char *line = g_strstrip(strsep(&text, "\r\n"));

		if (!strcasecmp(line, "LONG"))
			break;
		if (!strcasecmp(line, "EVENTSET") || !strcasecmp(line, "METRICS"))
			section = line;
		else if (*line && *line != '#' && *section)
			status = g_ascii_toupper(*section) == 'E' ? add_event(group, line) :
								    add_metric(group, line);
	}
	if (!status && g_hash_table_size(group->names) == ARRAY_SIZE(constants))
		return bad_usage("'%s' is no group file of LIKWID's: it has no EVENTSET",
				 group->path);
	return status;
}

/* Many CPUs do not tell their clock, so LIKWID too measures it. */
static char *measure_inverse_clock(void)
{
	uint64_t start_ns = monotonic_ns(), start = __builtin_ia32_rdtsc();

	g_usleep(CALIBRATION_US);
	start = __builtin_ia32_rdtsc() - start;
	return g_strdup_printf("%.3e",
			       (double)(monotonic_ns() - start_ns) / NS_PER_SEC / (double)start);
}

static int read_group(struct options *options, const char *path)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
	struct group group = { options, path, .names = names };
	const struct rawpmc_catalog_request request = { sizeof(request),
							.tables = options->request.tables };
	g_autoptr(GBytes) content = NULL;
	int status = read_file("-M", path, MAX_FILE_SIZE, &content);
	char *text;

	if (status)
		return status;
	text = options_own(options, g_strdup(g_bytes_get_data(content, NULL) ?: ""));
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		g_hash_table_insert(names, g_strdup(constants[i][0]), (char *)constants[i][1]);
	if (has_option(options->command, "event") && strcasestr(text, "inverseClock"))
		g_hash_table_insert(names, g_strdup("inverseclock"),
				    options_own(options, measure_inverse_clock()));
	invoker_files_begin();
	if (has_option(options->command, "event"))
		status = explain_error(rawpmc_catalog_open(&group.catalog, &request));
	status = status ?: add_lines(&group, text);
	invoker_files_end();
	rawpmc_catalog_close(group.catalog);
	return status;
}

int read_group_files(struct options *options)
{
	g_auto(GStrv) items = NULL;
	int status = STATUS_OK;

	if (!options->request.metrics || !strcasestr(options->request.metrics, ".txt"))
		return STATUS_OK;
	items = g_strsplit(options->request.metrics, ",", -1);
	options->request.metrics = NULL;
	for (char **item = items; *item && !status; item++) {
		char *name = options_own(options, g_strstrip(g_strdup(*item)));

		if (!strcasecmp(strrchr(name, '.') ?: "", ".txt"))
			status = read_group(options, name);
		else if (*name)
			status = take_named(options, "preset", name);
	}
	return status;
}
