// SPDX-License-Identifier: GPL-2.0
/* Finding the command, and the privilege that it runs with. */
#include <string.h>

#include "commands.h"
#include "process/process.h"

const struct command *const commands[] = {
	&stat_command,
	&record_command,
	&report_command,
	&annotate_command,
	&plot_command,
	&archive_command,
	&follow_command,
	&top_command,
	&export_command,
	&mark_command,
	&bench_command,
	&roofline_command,
	&list_command,
	&explain_command,
	&tables_command,
	&doctor_command,
	NULL,
};

/* What the library's sentences call the parts of a request. */
static const char *const setting_names[] = {
	"cpus",
	"-c",
	"events",
	"-e",
	"metrics",
	"-M",
	"formulas",
	"--metric",
	"tables",
	"--events",
	"interval_ns",
	"-i",
	"nr_slots",
	"--ring",
	"last_ns",
	"--last",
	"stop_event",
	"--stop-when",
	"owner",
	"--owner",
	"from",
	"--from",
	"to",
	"--to",
	"topdown",
	"--topdown",
	"model",
	"--cpu",
	"PASSES",
	"--passes",
	"MULTIPLEX",
	"--rotate",
	"PER_THREAD",
	"--per-thread",
	"ONE_THREAD",
	"-t",
	"ADDRESSES",
	"--ip",
	"DATA",
	"--data",
	"SUM",
	"--sum",
	"KEEP_WATCHDOG",
	"--keep-watchdog",
	"max_rows",
	"-n",
	"duration_ns",
	"-d",
	"period",
	"--every N:EVENT",
	"repeats",
	"-r",
	"detail",
	"--detailed",
	"multiplex_ns",
	"--rotate 1ms",
	NULL,
};

static void usage(FILE *out)
{
	fputs("Usage: rawpmc [COMMAND] [OPTIONS]\n"
	      "Exact, raw counts from the x86 performance counters.\n\n",
	      out);
	for (size_t i = 0; commands[i]; i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  rawpmc -c 2 -e cache-references,cache-misses -i 1ms\n"
	      "  rawpmc -M ipc -- make\n"
	      "  rawpmc record ./program; rawpmc report\n"
	      "  rawpmc record -c 2 -M cache -i 100us -o run.rpmc -- ./program\n\n"
	      "'rawpmc diff BEFORE AFTER' compares two profiles. As in perf, 'mem' or 'c2c' can\n"
	      "stand before 'record' and 'report'.\n"
	      "'rawpmc COMMAND --help' lists a command's options; 'man rawpmc' has the rest.\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; name && commands[i]; i++)
		if (!strcasecmp(name, commands[i]->name))
			return commands[i];
	return NULL;
}

/* @argv[0] is the word before the command's options. */
static int run(const struct command *command, int argc, char **argv)
{
	struct options options;
	int status = options_parse(&options, command, argc, argv);

	quiet = options.quiet;
	if (!status && options.help) {
		print_help(command);
	} else if (!status) {
		status = invoker_init(options.as_root, options.restarted) ?:
				 read_group_files(&options)		  ?:
									    command->run(&options);
		if (status == STATUS_NEEDS_ROOT)
			status = start_over_as_root(options.no_sudo ? NULL : command->name,
						    argv + 1);
	}
	options_free(&options);
	return status;
}

/* perf's "mem record ARGUMENTS" is "record --data ARGUMENTS", and so on. */
static int run_on_accesses(const char *view, int argc, char **argv)
{
	const struct command *command = find_command(argv[1]);

	if (command != &record_command && command != &report_command)
		return bad_usage("say 'rawpmc %s record CMD', and then 'rawpmc %s report'", *argv,
				 *argv);
	argv[1] = (char *)(command == &record_command ? "--data" : view);
	return run(command, argc, argv);
}

int dispatch(int argc, char **argv)
{
	struct command diff_command = report_command;

	rawpmc_name_settings(setting_names);
	if (!argc) {
		usage(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(*argv, "help") && find_command(argv[1])) {
		print_help(find_command(argv[1]));
		return STATUS_OK;
	}
	if (!strcmp(*argv, "--help") || !strcmp(*argv, "-h") || !strcmp(*argv, "help")) {
		usage(stdout);
		return STATUS_OK;
	}
	if (!strcmp(*argv, "--version") || !strcmp(*argv, "-V")) {
		puts("rawpmc " RAWPMC_VERSION);
		return STATUS_OK;
	}
	if (**argv == '-' || strchr(*argv, '/'))
		return run(&stat_command, argc + 1, argv - 1);
	diff_command.run = run_diff;
	if (!strcasecmp(*argv, "diff"))
		return run(&diff_command, argc, argv);
	if (!strcasecmp(*argv, "mem"))
		return run_on_accesses("--data", argc, argv);
	if (!strcasecmp(*argv, "c2c"))
		return run_on_accesses("--sharing", argc, argv);
	if (!strcasecmp(*argv, "script"))
		return bad_usage(
			"for perf script's lines, use 'rawpmc report --perf-data -o perf.data' and then 'perf script'; for a flame graph, 'rawpmc plot --flame -o flame.svg' or 'rawpmc report --folded'");
	if (find_command(*argv))
		return run(find_command(*argv), argc, argv);
	return bad_usage(
		"unknown command '%s'; to count a program, put -- before it, or see 'rawpmc --help'",
		*argv);
}
