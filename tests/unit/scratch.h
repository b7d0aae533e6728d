/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture for tests of sinks and reports: an empty directory, with stderr going to a file. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#define TH_LOG_STREAM stdout

#include <ftw.h>
#include <kselftest_harness.h>
#include <sys/stat.h>

#include "commands.h"
#include "synthetic.h"

static inline size_t file_size(const char *path)
{
	struct stat file;

	return stat(path, &file) ? 0 : file.st_size;
}

/* It lasts until the next call but one. */
static inline char *slurp(const char *path)
{
	static char *texts[2];
	static unsigned int turn;
	size_t size = file_size(path);
	FILE *file = fopen(path, "r");

	free(texts[++turn % 2]);
	texts[turn % 2] = g_malloc0_n(size + 1, 1);
	if (file) {
		if (fread(texts[turn % 2], 1, size, file) != size)
			abort();
		fclose(file);
	}
	return texts[turn % 2];
}

static inline void spill(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "w");

	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
		abort();
}

/* With each run of spaces as one, so that tests need not know a table's widths. */
static inline char *squeezed(const char *path)
{
	char *text = slurp(path), *to = text;

	for (const char *from = text; *from; from++)
		if (*from != ' ' || (to > text && to[-1] != ' ' && to[-1] != '\n'))
			*to++ = *from;
	*to = '\0';
	return text;
}

static inline bool holds(const char *path, const char *part, bool expected)
{
	bool found = strstr(squeezed(path), part);

	if (found != expected)
		printf("# '%s' has:\n%s\n", path, slurp(path));
	return found;
}

#define EXPECT_IN(path, part) EXPECT_TRUE(holds(path, part, true))
#define EXPECT_NOT_IN(path, part) EXPECT_FALSE(holds(path, part, false))

static inline void restart_errors(void)
{
	static FILE *errors;

	errors = errors ? freopen("err", "w", errors) : fopen("err", "w");
	setbuf(errors, NULL);
	stderr = errors;
}

/* A line that starts with "-o FILE" can name another file later. */
static inline int run_command(char **argv)
{
	int argc = 0;

	for (; argv[argc]; argc++)
		if (argc > 2 && !strcmp(argv[1], "-o") && !strcmp(argv[argc], "-o"))
			argv[2] = argv[argc + 1];
	restart_errors();
	return dispatch(argc, argv);
}

/* The output goes to the file "out", and messages to "err". */
#define REPORT(...) run_command((char *[]){ "report", "-o", "out", __VA_ARGS__, NULL })
#define PLOT(...) run_command((char *[]){ "plot", __VA_ARGS__, NULL })

static inline void start_rows(struct synth *s, const struct format *format)
{
	s->status = synth_print(s, format, "out");
	synth_start(s);
}

static inline void start_recording(struct synth *s, const char *path)
{
	s->status = synth_record_to(s, path);
	synth_start(s);
}

static inline int stop_and_finish(struct synth *s, uint64_t ns)
{
	synth_stop(s, ns);
	return synth_finish(s);
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	return remove(path);
}

FIXTURE(scratch)
{
	char directory[32];
	struct synth synth; /* one CPU, at 1 ms */
};

FIXTURE_SETUP(scratch)
{
	strcpy(self->directory, "/tmp/rawpmc-test.XXXXXX");
	ASSERT_TRUE(mkdtemp(self->directory));
	ASSERT_EQ(0, chdir(self->directory));
	unsetenv("COLUMNS");
	unsetenv("SUDO_UID");
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("XDG_CACHE_HOME");
	setenv("HOME", self->directory, 1);
	restart_errors();
	synth_init(&self->synth, 1, NS_PER_MS);
}

FIXTURE_TEARDOWN(scratch)
{
	nftw(self->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

#define S (&self->synth)
#define MS NS_PER_MS
#define US NS_PER_US

#endif /* TESTS_SCRATCH_H */
