/* SPDX-License-Identifier: GPL-2.0 */
/* The commands, each of which has a folder. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "options/options.h"

extern const struct command stat_command, record_command, report_command, plot_command,
	follow_command, top_command, export_command, mark_command, bench_command, list_command,
	explain_command, tables_command, doctor_command, annotate_command, archive_command,
	roofline_command;

/* perf's word for report --diff, with report's options. */
int run_diff(struct options *options);

/* In the order of the help, and ended by NULL. */
extern const struct command *const commands[];

/* Do what a command line says, from the word after "rawpmc" on. Returns the exit status. */
int dispatch(int argc, char **argv);

#endif /* CLI_COMMANDS_H */
