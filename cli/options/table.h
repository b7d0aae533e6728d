/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of the option table, and the parsers that they choose from. */
#ifndef CLI_OPTIONS_TABLE_H
#define CLI_OPTIONS_TABLE_H

#include "options/options.h"

/* One use of an option. */
struct argument {
	const struct option_row *row;
	bool by_letter;
	const char *label; /* for messages */
	const char *text;
	void *field;
	struct options *options;
};

/* Its parser deals with a second value, which is otherwise refused. */
#define OPTION_REPEATS (1UL << 0)

struct option_row {
	const char *commands; /* the names of those that take it */
	char letter; /* or 0 */
	const char *name;
	const char *value; /* what --help calls it, or NULL if it takes none; "[=X]" if optional */
	const char *help; /* NULL for one that only rawpmc itself passes */
	int (*take)(const struct argument *argument); /* returns a status */
	size_t offset; /* of its field in struct options */
	uint64_t min, max;
	const void *pointer;
	const char *label; /* in place of the option's own name */
	unsigned long flags;
	const char *heading; /* in --help, of this row and those up to the next heading */
};

/* table.c */
extern const struct option_row option_rows[];
extern const size_t nr_option_rows;

/* options.c */
bool has_word(const char *list, const char *word);
bool takes_option(const struct command *command, const struct option_row *row);
bool has_option(const struct command *command, const char *name);
/* As if the command line had --@name, with @text if that takes a value. */
int take_named(struct options *options, const char *name, const char *text);
/* Keep @text until the options are freed. */
char *options_own(struct options *options, char *text);

/* perf.c: if @words start with an option of perf's, take it, and say how many words it @used. */
int take_perf_option(struct options *options, char *const *words, int *used);
/* Refuse those of perf's options that the others leave without an effect. */
int check_perf_options(const struct options *options);

/* values.c: parsers for any field of some type */
int take_flag(const struct argument *argument);
int take_increment(const struct argument *argument);
int take_bit(const struct argument *argument);
int take_text(const struct argument *argument);
int take_list(const struct argument *argument);
int take_count(const struct argument *argument);
int take_time(const struct argument *argument);
int take_choice(const struct argument *argument);

/* values.c: parsers for one option */
int take_cpus(const struct argument *argument);
int take_pid(const struct argument *argument);
int take_milliseconds(const struct argument *argument);
int take_every(const struct argument *argument);
int take_passes(const struct argument *argument);
int take_rotate(const struct argument *argument);
int take_stop_when(const struct argument *argument);
int take_definition(const struct argument *argument);
int take_topdown(const struct argument *argument);

/* profile.c: parsers for the options of samples and their reports */
int take_call_graph(const struct argument *argument);
int take_interval_or_input(const struct argument *argument);
int take_sort(const struct argument *argument);
int take_placement(const struct argument *argument);
int take_enclave(const struct argument *argument);

#endif /* CLI_OPTIONS_TABLE_H */
