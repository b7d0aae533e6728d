// SPDX-License-Identifier: GPL-2.0
/* The option table, and what parsing makes of a command line. */
#include "measure/measure.h"
#include "options/table.h"
#include "scratch.h"

static struct options options;

static int parse(const struct command *command, char **argv)
{
	static char *kept[32];
	int argc = 0;

	while ((kept[argc] = argv[argc]))
		argc++;
	options_free(&options);
	restart_errors();
	return options_parse(&options, command, argc, kept);
}

#define PARSE(name, ...) parse(&name##_command, (char *[]){ #name, __VA_ARGS__, NULL })

static bool names_command(const struct option_row *row, const char *name)
{
	char list[128], word[32];

	snprintf(list, sizeof(list), " %s ", row->commands);
	snprintf(word, sizeof(word), " %s ", name);
	return *row->commands == '*' || strstr(list, word);
}

TEST(no_command_has_an_option_twice_and_every_row_has_a_command)
{
	for (const struct option_row *a = option_rows; a < option_rows + nr_option_rows; a++) {
		unsigned int nr_words = 1, nr_known = 0;

		for (const char *c = a->commands; *c; c++)
			nr_words += *c == ' ';
		for (size_t i = 0; commands[i]; i++) {
			if (!names_command(a, commands[i]->name))
				continue;
			nr_known++;
			for (const struct option_row *b = option_rows; b < a; b++)
				EXPECT_FALSE(names_command(b, commands[i]->name) &&
					     (!strcmp(a->name, b->name) ||
					      (a->letter && a->letter == b->letter)))
			TH_LOG("--%s", a->name);
		}
		EXPECT_TRUE(*a->commands == '*' || nr_known == nr_words) TH_LOG("--%s", a->name);
	}
}

/* effects_test takes its options from --help, so none may hide from that. */
TEST(help_shows_every_option_that_is_for_users)
{
	for (const struct option_row *row = option_rows; row < option_rows + nr_option_rows; row++)
		EXPECT_TRUE(row->help || !strcmp(row->name, "restarted"));
}

TEST_F(scratch, a_measurement_is_parsed_into_a_request)
{
	struct live_request live, *request = &live;

	ASSERT_EQ(STATUS_OK, PARSE(record, "-c", " 1-2, ", "-c5", "-e", "a", "--event=b", "-I", "2",
				   "-n3", "--ip", "--ring", "100", "--stop-when", "a : u > 7", "-o",
				   "x", "make", "-j", "2"));
	ASSERT_EQ(STATUS_OK, settle_measurement(&options));
	EXPECT_EQ(3, cpuset_count(&options.cpus));
	ASSERT_EQ(0, make_live_request(&live, &options.request));
	EXPECT_EQ(3, cpuset_count(&request->cpus));
	EXPECT_TRUE(options.pin && cpuset_has(&request->cpus, 5));
	EXPECT_STREQ("a,b", request->plan.events);
	EXPECT_EQ(2 * MS, request->params.interval_ns);
	EXPECT_EQ(6 * MS, request->params.duration_ns);
	EXPECT_EQ(128, request->params.nr_slots);
	EXPECT_EQ(RAWPMC_CONFIG_IP | RAWPMC_CONFIG_MAPPINGS | RAWPMC_CONFIG_STOP_ABOVE,
		  request->params.flags);
	EXPECT_STREQ("a:u", request->stop_event);
	EXPECT_EQ(7, request->params.stop_above);
	EXPECT_STREQ("make", options.words[0]);
	EXPECT_STREQ("-j", options.words[1]);
}

TEST_F(scratch, the_terms_of_the_sampled_event_set_the_rate)
{
	const struct rawpmc_request *request = &options.request;

	ASSERT_EQ(STATUS_OK, PARSE(record, "-e", "cycles/period=0x1000/pp", "true"));
	ASSERT_EQ(STATUS_OK, settle_measurement(&options));
	EXPECT_EQ(4096, request->period);
	EXPECT_FALSE(request->flags & RAWPMC_REQUEST_FREQUENCY);

	ASSERT_EQ(STATUS_OK, PARSE(record, "-e", "cpu/event=0x3c,freq=250/pp", "true"));
	ASSERT_EQ(STATUS_OK, settle_measurement(&options));
	EXPECT_EQ(250, request->period);
	EXPECT_TRUE(request->flags & RAWPMC_REQUEST_FREQUENCY);
	EXPECT_NOT_IN("err", "no effect");
}

TEST_F(scratch, a_quoted_name_is_not_searched_for_a_rate)
{
	ASSERT_EQ(STATUS_OK, PARSE(record, "-e", "cycles/period=5000,name='a,freq=7'/pp", "true"));
	ASSERT_EQ(STATUS_OK, settle_measurement(&options));
	EXPECT_EQ(5000, options.request.period);
	EXPECT_NOT_IN("err", "no effect");
}

TEST_F(scratch, a_rate_that_is_not_taken_gets_a_note)
{
	const struct rawpmc_request *request = &options.request;

	ASSERT_EQ(STATUS_OK, PARSE(record, "-e", "cycles/period=5000/pp", "-F99", "true"));
	ASSERT_EQ(STATUS_OK, settle_measurement(&options));
	EXPECT_EQ(99, request->period);
	EXPECT_IN("err", "no effect");

	ASSERT_EQ(STATUS_OK, PARSE(record, "-e", "cycles/period=1/pp", "true"));
	ASSERT_EQ(STATUS_OK, settle_measurement(&options));
	EXPECT_TRUE(request->flags & RAWPMC_REQUEST_FREQUENCY);
	EXPECT_IN("err", "no effect");

	ASSERT_EQ(STATUS_OK, PARSE(stat, "-e", "cycles/period=5000/P", "true"));
	ASSERT_EQ(STATUS_OK, settle_measurement(&options));
	EXPECT_FALSE(request->flags & RAWPMC_REQUEST_ADDRESSES);
	EXPECT_NOT_IN("err", "no effect");
}

TEST_F(scratch, capital_p_leaves_a_timeline_alone)
{
	ASSERT_EQ(STATUS_OK, PARSE(record, "-e", "cycles:P", "-i1ms", "true"));
	ASSERT_EQ(STATUS_OK, settle_measurement(&options));
	EXPECT_FALSE(options.request.flags & RAWPMC_REQUEST_ADDRESSES);
}

TEST_F(scratch, the_first_of_two_limits_ends_a_run)
{
	struct live_request live;

	for (uint64_t rows = 2; rows <= 4; rows += 2) {
		ASSERT_EQ(STATUS_OK,
			  PARSE(stat, "-c1", "-i1ms", "-d3ms", rows == 2 ? "-n2" : "-n4"));
		ASSERT_EQ(STATUS_OK, settle_measurement(&options));
		ASSERT_EQ(0, make_live_request(&live, &options.request));
		EXPECT_EQ(MIN(rows, 3) * MS, live.params.duration_ns);
	}
}

TEST_F(scratch, one_letter_can_mean_different_things_to_different_commands)
{
	ASSERT_EQ(STATUS_OK, PARSE(report, "run", "-c", "all", "-i", "2 MS", "--from", "mark:1st"));
	EXPECT_STREQ("all", options.request.cpus);
	EXPECT_EQ(0, cpuset_count(&options.cpus));
	EXPECT_EQ(2 * MS, options.request.interval_ns);
	EXPECT_STREQ("mark:1st", options.request.from);
	EXPECT_STREQ("run", options.words[0]);
	ASSERT_EQ(STATUS_OK, PARSE(list, "--cpu", "zen4"));
	EXPECT_STREQ("zen4", options.model);
}

TEST_F(scratch, parsing_has_no_other_effect)
{
	mode_t mask = umask(022);

	ASSERT_EQ(STATUS_OK, PARSE(stat, "--help", "--restarted=1:77", "--as-root", "-o", "made"));
	EXPECT_TRUE(options.help && options.as_root);
	EXPECT_EQ(022, umask(mask));
	EXPECT_NE(0, access("made", F_OK));
	EXPECT_EQ(0, file_size("err"));
}

TEST_F(scratch, a_bad_option_is_named)
{
	static char *const cases[][3] = {
		{ "--frobnicate", "-c1", "unknown option '--frobnicate'" },
		{ "-c1", "-az", "unknown option '-z'" },
		{ "-c1", "-e", "-e needs a value" },
		{ "-c1", "--ring", "--ring needs a value" },
		{ "-c1", "--hotspots", "an option of 'rawpmc report', not of 'rawpmc stat'" },
		{ "--csv", "--json", "--csv and --json do not go together" },
		{ "--passes", "--rotate=1ms", "alternatives" },
		{ "-c1", "--rotate=1us", "the least is 100 us" },
		{ "-c1", "-r0", "-r '0' is out of range" },
		{ "-c1", "--every=1000", "names no event" },
		{ "-c1", "--csv=yes", "--csv takes no value" },
		{ "-c1", "--dur=1s", "if you mean --duration, write it in full" },
		{ "--pre", "ipc", "--pre is perf's" },
		{ "-oa", "-ob", "--output is given twice, as 'a' and 'b'" },
		{ "--stop-when=a>1", "--stop-when=b>1", "given twice" },
		{ "-i1ms", "-I2", "--interval and --interval-print are alternatives" },
		{ "-x;", "-x:", "given twice" },
		{ "-c0", "-C1", "-c pins CMD and -C does not" },
		{ "-e", " ", "-e is empty" },
		{ "--sum", "-A", "-A and --sum do not go together" },
		{ "-a", "--no-big-num", "plain numbers" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(STATUS_USAGE, PARSE(stat, cases[i][0], cases[i][1]));
		EXPECT_IN("err", cases[i][2]);
	}
}

TEST_F(scratch, a_long_option_is_never_taken_for_a_longer_one)
{
	for (size_t i = 0; commands[i]; i++) {
		for (const struct option_row *row = option_rows; row < option_rows + nr_option_rows;
		     row++) {
			char word[64];

			/* No option's name is another's without its last letter, but these. */
			if (!takes_option(commands[i], row) ||
			    has_word("cpus events metrics", row->name))
				continue;
			snprintf(word, sizeof(word), "--%.*s", (int)strlen(row->name) - 1,
				 row->name);
			EXPECT_EQ(STATUS_USAGE, parse(commands[i], (char *[]){ "", word, NULL }));
			EXPECT_IN("err", "unknown option");
		}
	}
	EXPECT_EQ(STATUS_USAGE, PARSE(report, "run", "--event", "cycles"));
	EXPECT_IN("err", "not of 'rawpmc report', which has --events");
	EXPECT_EQ(STATUS_OK, PARSE(plot, "run", "--title", "--pa", "--", "--pa"));
}

TEST_F(scratch, the_order_of_options_does_not_matter)
{
	ASSERT_EQ(STATUS_OK, PARSE(stat, "-x;", "--perf-csv", "--td-level", "2", "--topdown"));
	EXPECT_EQ(';', chosen_format(&options)->separator);
	EXPECT_EQ(2, options.request.topdown);
	ASSERT_EQ(STATUS_OK, PARSE(stat, "-c0", "-aAx,"));
	EXPECT_EQ(1, cpuset_count(&options.cpus));
	EXPECT_TRUE(options.pin && chosen_format(&options)->per_cpu);
	ASSERT_EQ(STATUS_OK, PARSE(report, "-c0", "-C1"));
	EXPECT_STREQ("0,1", options.request.cpus);
}

TEST_F(scratch, perfs_options_are_translated)
{
	ASSERT_EQ(STATUS_OK, PARSE(stat, "-x,", "-a", "-A", "--no-scale", "--timeout", "1500",
				   "-I100", "--interval-count=3", "ls", "-x;"));
	EXPECT_EQ(',', chosen_format(&options)->separator);
	EXPECT_TRUE(chosen_format(&options)->per_cpu);
	EXPECT_EQ(1500 * NS_PER_MS, options.request.duration_ns);
	EXPECT_EQ(3, options.request.max_rows);
	EXPECT_STREQ("ls", options.words[0]);
	ASSERT_EQ(STATUS_OK, PARSE(stat, "-e", "-v", "-x", ",", "-d", ".5s", "--", "-v"));
	EXPECT_EQ(500 * NS_PER_MS, options.request.duration_ns);
	EXPECT_STREQ("-v", options.words[0]);
}

TEST_F(scratch, perfs_letters_can_follow_a)
{
	ASSERT_EQ(STATUS_OK, PARSE(stat, "-ax", "\\t", "-add", "ls"));
	EXPECT_EQ('\t', chosen_format(&options)->separator);
	EXPECT_EQ(2, options.request.detail);
	EXPECT_NE(0, cpuset_count(&options.cpus));
	EXPECT_STREQ("ls", options.words[0]);
	ASSERT_EQ(STATUS_OK, PARSE(stat, "-ad", "2s"));
	EXPECT_EQ(2 * NS_PER_SEC, options.request.duration_ns);
	EXPECT_EQ(0, options.request.detail);
}

TEST_F(scratch, d_is_a_duration_only_before_a_number)
{
	ASSERT_EQ(STATUS_OK, PARSE(stat, "-d", "-d", "2s", "-dd", "./program"));
	EXPECT_EQ(3, options.request.detail);
	EXPECT_EQ(2 * NS_PER_SEC, options.request.duration_ns);
	EXPECT_EQ(PLAN_ROTATE, plan_request_of(&options.request).mode);
	ASSERT_EQ(STATUS_OK, PARSE(stat, "--detailed", "--passes", "-d", "./program"));
	EXPECT_EQ(PLAN_PASSES, plan_request_of(&options.request).mode);
	EXPECT_STREQ("./program", options.words[0]);
	ASSERT_EQ(STATUS_OK, PARSE(stat, "-d", "-d", "-d", "--", "./program"));
	EXPECT_EQ(3, options.request.detail);
	EXPECT_STREQ("./program", options.words[0]);
}

TEST_F(scratch, perfs_other_options_are_explained)
{
	static char *const cases[][2] = {
		{ "-x::", "-x takes , ; : | or a tab" },
		{ "-ag", "braces" },
		{ "--per-socket", "--sum" },
		{ "-D100", "--from" },
		{ "--log-fd=2", "/dev/fd" },
		{ "-i", "children" },
		{ "-n", "task-clock" },
		{ "--no-scale=1", "takes no value" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(STATUS_USAGE, PARSE(stat, cases[i][0], "ls"));
		EXPECT_IN("err", cases[i][1]);
	}
}

TEST_F(scratch, record_tells_which_libraries_a_program_was_built_for)
{
	static const char source[] = "int papif_start_, _ZN9benchmark8internal1xE; int main() {}";

	spill("program.c", source, strlen(source));
	ASSERT_EQ(0, system("gcc program.c -o program"));
	ASSERT_EQ(0, parse(&record_command, (char *[]){ "record", "./program", NULL }));
	EXPECT_EQ(0, settle_markers(&options));
	EXPECT_IN("err", "has calls of PAPI; --markers papi");
	EXPECT_NOT_IN("err", "LIKWID");
	EXPECT_STREQ("Google Benchmark", options.harness ?: "");

	ASSERT_EQ(0, parse(&record_command, (char *[]){ "record", "./program.c", NULL }));
	EXPECT_EQ(0, settle_markers(&options));
	EXPECT_EQ(0, file_size("err"));
	EXPECT_EQ(NULL, options.harness);
}

TEST_F(scratch, a_time_has_a_decimal_point_in_any_locale)
{
	static const char numbers[] = "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\n"
				      "grouping -1\nEND LC_NUMERIC\n";
	char here[PATH_MAX];
	uint64_t ns;

	spill("numbers", numbers, strlen(numbers));
	setenv("LOCPATH", getcwd(here, sizeof(here)), 1);
	/* Its status tells of the categories that are left out. */
	ASSERT_NE(-1, system("localedef --quiet --force --inputfile=numbers ./comma"));
	if (!setlocale(LC_NUMERIC, "comma"))
		SKIP(return, "localedef cannot make a locale");
	EXPECT_EQ(0, rawpmc_parse_time("1.5s", &ns));
	EXPECT_EQ(1500 * NS_PER_MS, ns);
	setlocale(LC_NUMERIC, "C");
}

TEST_HARNESS_MAIN
