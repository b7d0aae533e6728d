/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. Parsing fills struct options, and has no other effect. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "output/format.h"
#include "profile/ranking.h"

#define DEFAULT_RECORDING "rawpmc.rpmc"

struct options;
struct option_row;

struct command {
	const char *name;
	const char *summary; /* for the list of commands */
	const char *arguments;
	const char *purpose;
	const char *examples;
	bool launches; /* its options end at CMD */
	int (*run)(struct options *options); /* returns the exit status */
};

enum view {
	VIEW_DEFAULT,
	VIEW_ROWS,
	VIEW_PERFETTO,
	VIEW_REGIONS,
	VIEW_HOTSPOTS,
	VIEW_TOTALS,
	VIEW_SUM,
	VIEW_FOLDED,
	VIEW_PPROF,
	VIEW_PERF_DATA,
	VIEW_FLAME,
	VIEW_DATA,
	VIEW_SHARING,
};

enum inlining {
	INLINE_AS_FITS,
	INLINE_ALWAYS,
	INLINE_NEVER
};

/* The option that decided something which others could have decided too. */
struct choice {
	const char *option; /* or NULL */
	const void *pointer;
	int number;
};

/* An option's value, as it was typed. */
struct given_value {
	const struct option_row *row;
	const char *text;
};

/* What is 0 or NULL was not given. */
struct bench_options {
	const char *source;
	const char *code;
	const char *init;
	const char *init_code;
	bool att;
	const char *config;
	uint64_t unroll;
	uint64_t loops;
	bool cold;
	const char *warm_ups;
	uint64_t repeats;
	uint64_t memory_mib;
	uint64_t timeout_ns;
	const char *cycles;
	const char *plot;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, and it is grouped by use. */
struct options {
	const struct command *command;
	char **words; /* what follows the options, to a NULL */
	bool help;
	bool quiet;
	bool no_sudo;
	bool as_root;
	const char *restarted;

	/* What to count. */
	struct rawpmc_request request; /* also which part of a recording */
	struct cpuset cpus; /* those of the request, if it is for this machine */
	bool every; /* the period ends rows, and not slices */
	uint64_t frequency; /* of samples */
	uint64_t sample_period; /* in events of the first kind */
	bool all_cpus; /* unless others are named */
	bool pin;
	bool task;
	uint64_t pid;
	const char *seed;
	bool enclave_opt_in;
	bool no_uncore;
	const char *markers;
	bool heap;
	const char *preload; /* the libraries for those two */
	const char *harness; /* CMD's, if that chooses its number of iterations by time */

	/* What to show. */
	struct choice format;
	struct format perf_format; /* perf's layout, as the options have varied it */
	bool separator_given, big_num, no_big_num;
	struct choice view;
	char *input[2]; /* the words, if the recording is not among them */
	const char *output;
	bool stdio;
	const char *other;
	const char *fail_above;
	const char *markdown, *junit;
	bool baseline;
	const char *panels;
	const char *title;
	const char *picture; /* beside what goes to stdout */
	size_t nr_placements;
	struct placement *placements;
	unsigned int splits;
	struct choice inlining;
	const char *color;
	const char *model;
	bool names;
	bool debuginfod;
	const char *report;
	const char *listen;

	struct bench_options bench;

	/* The options so far that have room for one value. */
	size_t nr_values;
	struct given_value *values;

	/* The text that parsing has allocated. */
	size_t nr_owned;
	char **owned;
};

/* @argv starts at the command's name. The caller frees the options whatever the status. */
int options_parse(struct options *options, const struct command *command, int argc, char **argv);
void options_free(struct options *options);
void print_help(const struct command *command);

static inline const struct format *chosen_format(const struct options *options)
{
	if (options->format.pointer == &perf_csv_format)
		return &options->perf_format;
	return options->format.pointer			   ?:
		       options->view.number == VIEW_TOTALS ? &csv_format :
							     &table_format;
}

static inline enum rows chosen_rows(const struct options *options)
{
	if (options->view.number == VIEW_TOTALS)
		return ONLY_TOTALS;
	if (options->view.number == VIEW_SUM)
		return ROWS_SUMMED;
	return options->perf_format.per_cpu ? ROWS_APART : ROWS_OF_EACH_CPU;
}

/* @inlined is what suits the view, unless the options say otherwise. */
static inline struct profile_request chosen_profile(const struct options *options, bool inlined)
{
	enum inlining inlining = options->inlining.number;

	return (struct profile_request){
		.placements = options->placements,
		.nr_placements = options->nr_placements,
		.by_thread =
			options->view.number != VIEW_HOTSPOTS || options->splits & SPLIT_THREAD,
		.with_lines = options->view.number == VIEW_PPROF || options->splits & SPLIT_LINE,
		.with_inlined = inlining ? inlining == INLINE_ALWAYS : inlined,
		.debuginfod = options->debuginfod,
	};
}

static inline bool names_metrics(const struct options *options)
{
	return options->request.metrics || options->request.formulas || options->request.topdown;
}

/* input.c: @flags are added to the request's. The caller closes @session whatever the status. */
int open_recording(struct rawpmc_session **session, const char *path, const struct options *options,
		   uint64_t flags);

/* likwid_group.c: turn each file among the metrics into its formulas and events. */
int read_group_files(struct options *options);

/* Refuse a format that the view does not have. */
int check_view(const struct options *options);

/* Refuse event tables to a command that counts nothing itself, unless it has a use for them. */
int check_tables(const struct options *options);

/* Leave the name of the recording as the only word. It may also come from -i, or be the default. */
int need_one_recording(struct options *options);
/* Refuse outputs that would replace @input, or each other. */
int check_outputs(const struct options *options, const char *input);

#endif /* CLI_OPTIONS_H */
