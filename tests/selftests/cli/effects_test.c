// SPDX-License-Identifier: GPL-2.0
/*
 * Every option of every command takes effect or is refused, alone and in a sample of pairs.
 * The options are those of --help, which the option table prints. An effect is sought in a
 * run's transcript: its status, output and files, and the requests that the module got.
 *
 * Each run is slow in a guest. So by default a row that several commands share is
 * tried with one of them. RAWPMC_PAIRS=N tries it with each, checks that its sign is absent
 * without it, and tries one pair in N. RAWPMC_SEED changes the samples, and RAWPMC_COMMANDS
 * narrows them to a list of commands.
 */
#include <dirent.h>
#include <regex.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "effects.h"
#include "support/workspace.h"

#define GUEST_CPUS 3
#define ONE_PAIR_IN 150
#define REFUSED 2
#define TIME_LIMIT 600
#define RUN_LIMIT_NS (3 * SECOND)
#define EVENTS "instructions,cycles,branches,branch-misses"

#define for_each_item(item, array) \
	for (const typeof(*(array)) *item = (array); item < (array) + ARRAY_SIZE(array); item++)

struct transcript {
	int status;
	char *line;
	char *text;
	size_t size;
};

static int terminal;
static pid_t sleeper;

static bool has_word(const char *list, const char *word, size_t length)
{
	for (const char *at = list; at && *at; at += strcspn(at, " "), at += *at == ' ')
		if (strcspn(at, " =") == length && !strncmp(at, word, length))
			return true;
	return false;
}

static bool has_option(const char *list, const char *words)
{
	return has_word(list, words, strcspn(words, " ="));
}

static bool is_for(const struct effect *effect, const struct usage *usage)
{
	return *effect->commands == '*' || has_option(effect->commands, usage->command);
}

/* A thread cannot be in two measurements that need the same counter. */
static bool is_measured(pid_t pid)
{
	struct request request;
	bool taken;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_add(&request, RAWPMC_EVENT_FIXED, 0, USER_INSTRUCTIONS);
	request.config.params.flags = SHARED_FLAGS;
	taken = !request_try(&request) && rawpmc_attach(request.pmc, pid, 0) == -EBUSY;
	request_close(&request);
	return taken;
}

static void describe_request(struct rawpmc_reader *const *readers, FILE *out)
{
	const struct rawpmc_reader *reader = readers[GUEST_CPUS - 1];
	const struct rawpmc_params *params = &rawpmc_reader_header(reader)->params;
	const struct rawpmc_cgroup *cgroup = rawpmc_reader_get_cgroup(reader, 0);

	fprintf(out, "request: cpus=%s%s2 %s ", readers[0] ? "0," : "", readers[1] ? "1," : "",
		params->flags & RAWPMC_CONFIG_TASK ? "tasks" : "whole");
	fprintf(out, "interval=%llu duration=%llu period=%llu slice=%llu seed=%llu ",
		params->interval_ns, params->duration_ns, params->period, params->slice_ns,
		params->seed);
	fprintf(out, "stop-above=%llu slots=%u depth=%u %s%s%s", params->stop_above,
		params->nr_slots, params->stack_depth,
		params->flags & RAWPMC_CONFIG_IP ? "samples " : "",
		params->flags & RAWPMC_CONFIG_PER_THREAD ? "per-thread " : "",
		params->flags & RAWPMC_CONFIG_ONE_THREAD ? "one-thread " : "");
	if (cgroup)
		fprintf(out, "cgroup=%s ", cgroup->name);
	if (params->flags & RAWPMC_CONFIG_TASK && is_measured(sleeper))
		fputs("attached ", out);
	for (unsigned int i = 0; i < params->nr_events; i++)
		fprintf(out, "event=%s ", rawpmc_reader_events(reader)[i].name);
	fputc('\n', out);
}

/* Describe the measurement that has the last CPU, unless @latest still reads it. */
static void look_at_module(struct rawpmc_reader **latest, FILE *out)
{
	struct rawpmc_reader *readers[GUEST_CPUS] = {};

	if (*latest && !rawpmc_reader_header(*latest)->complete)
		return;
	rawpmc_reader_close(*latest);
	if (rawpmc_reader_open(latest, GUEST_CPUS - 1)) {
		*latest = NULL;
		return;
	}
	/* Its process is attached by the time that it starts. */
	while (!rawpmc_reader_next(*latest) && !rawpmc_reader_done(*latest))
		usleep(1000);
	for (int cpu = 0; cpu < GUEST_CPUS - 1; cpu++)
		rawpmc_reader_open(&readers[cpu], cpu);
	readers[GUEST_CPUS - 1] = *latest;
	describe_request(readers, out);
	for (int cpu = 0; cpu < GUEST_CPUS - 1; cpu++)
		rawpmc_reader_close(readers[cpu]);
}

/* A NUL would end the text for regexec(). */
static void copy_text(int fd, FILE *out)
{
	char bytes[4096];

	for (ssize_t size; (size = read(fd, bytes, sizeof(bytes))) > 0;) {
		for (char *nul = bytes; (nul = memchr(nul, 0, bytes + size - nul));)
			*nul = '.';
		fwrite(bytes, 1, size, out);
	}
}

static bool is_running(struct job job)
{
	siginfo_t info = {};

	must(!waitid(P_PID, job.pid, &info, WEXITED | WNOHANG | WNOWAIT));
	return !info.si_pid;
}

static void take_files(FILE *out)
{
	struct dirent **names;
	int count = scandir(".", &names, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		const char *name = names[i]->d_name;
		int fd = *name == '.' ? -1 : open(name, O_RDONLY);
		struct stat file;

		if (fd < 0)
			continue;
		must(!fstat(fd, &file));
		fprintf(out, "\nfile %s, %sempty, of user %d\n", name, file.st_size ? "not " : "",
			file.st_uid);
		copy_text(fd, out);
		close(fd);
		if (unlink(name))
			shell("rm -r %s", name);
	}
}

static void run_line(struct transcript *run, const char *beside)
{
	FILE *out = open_memstream(&run->text, &run->size);
	struct job job, neighbour = {};
	struct result result;
	struct rawpmc_reader *latest = NULL;

	if (beside) {
		neighbour =
			job_start("exec rawpmc -a -e " EVENTS " -i 25ms -d %s >/dev/null", beside);
		wait_measured(GUEST_CPUS - 1);
	}
	job = job_start("NEIGHBOUR=%d; %s", neighbour.pid, run->line);
	for (uint64_t end_ns = now_ns() + RUN_LIMIT_NS; is_running(job);) {
		if (now_ns() > end_ns)
			kill(-job.pid, SIGKILL);
		usleep(4000);
		if (!beside)
			look_at_module(&latest, out);
		copy_text(terminal, out);
	}
	rawpmc_reader_close(latest);
	result = job_finish(job);
	run->status = result.status;
	if (beside) {
		usleep(15000);
		fputs(is_running(neighbour) ? "the other goes on\n" : "", out);
		job_signal(neighbour, SIGINT);
	}
	fprintf(out, "\nstatus %d\n%s\nstderr: %s", result.status, result.out, result.err);
	take_files(out);
	fclose(out);
	/* What a stage has left. */
	if (!kill(-job.pid, SIGINT))
		usleep(50000);
	if (watchdog_get())
		watchdog_set(false);
}

/* Add the options in @words that @options does not have yet. */
static void add_options(char *options, const char *words)
{
	while (*words) {
		const char *end = strstr(words, " --") ?: strchr(words, '\0');
		char one[128];

		snprintf(one, sizeof(one), " %.*s ", (int)(end - words), words);
		if (!strstr(options, one))
			strcat(options, one);
		words = end + !!*end;
	}
}

static const char *words_of(const struct effect *effect)
{
	static char words[128];

	snprintf(words, sizeof(words), "%s%s%s", effect->option, effect->value ? " " : "",
		 effect->value ?: "");
	return words;
}

/* With @a and @b, which may be NULL, and all that they need, but without @left_out. */
static struct transcript run_with(const struct usage *usage, const struct effect *a,
				  const struct effect *b, const struct effect *left_out)
{
	const struct effect *const both[] = { a, b ?: a };
	static struct transcript *runs;
	static size_t nr_runs;
	struct transcript run = {};
	char options[1024] = "";

	for_each_item(effect, both) {
		add_options(options, (*effect)->needs);
		if (*effect != left_out)
			add_options(options, words_of(*effect));
	}
	if (!has_option(options, usage->base) &&
	    !(left_out && has_option(usage->base, left_out->option)) &&
	    !has_option(options, "--asm"))
		add_options(options, usage->base);
	must(asprintf(&run.line, "%s %s rawpmc %s%s %s%s", a->stage ?: "",
		      b && b->stage ? b->stage : "", usage->command, options, usage->arguments,
		      usage->terminal ? " <>$TERMINAL >&0" : "") > 0);
	/* Many options are compared with the same run. */
	for (size_t i = 0; i < nr_runs; i++)
		if (!strcmp(runs[i].line, run.line))
			return runs[i];
	run_line(&run, usage->beside);
	runs = reallocarray(runs, nr_runs + 1, sizeof(run));
	must(runs);
	runs[nr_runs++] = run;
	return run;
}

static bool has_sign(const struct transcript *run, const char *sign)
{
	regex_t pattern;
	bool found;

	must(!regcomp(&pattern, sign + (*sign == '!'), REG_EXTENDED | REG_NEWLINE | REG_NOSUB));
	found = !regexec(&pattern, run->text, 0, NULL, 0);
	regfree(&pattern);
	return found != (*sign == '!');
}

static bool complain(const struct effect *effect, const char *problem, const struct transcript *run)
{
	const char *err = strstr(run->text, "\nstderr: ");

	printf("# %s %s: %s\n", effect->option, problem, run->line);
	printf("# status %d%.500s\n", run->status, err ?: "");
	if (getenv("RAWPMC_VERBOSE"))
		printf("%.500s\n", run->text);
	fflush(stdout);
	return false;
}

static bool is_refused(const struct transcript *run)
{
	return run->status == REFUSED && has_sign(run, "^stderr: rawpmc: ");
}

static bool has_failed(const struct transcript *run)
{
	return run->status == 1 || run->status == REFUSED || run->status > 5;
}

static bool is_thorough(void)
{
	return getenv("RAWPMC_PAIRS");
}

static bool works_alone(const struct usage *usage, const struct effect *effect)
{
	struct transcript with = run_with(usage, effect, NULL, NULL), without;

	if (has_failed(&with) && !effect->fails)
		return complain(effect, "fails", &with);
	if (effect->excuse)
		return true;
	if (effect->sign && !has_sign(&with, effect->sign))
		return complain(effect, "has no effect", &with);
	if (effect->sign && !is_thorough())
		return true;
	without = run_with(usage, effect, NULL, effect);
	if (effect->sign && has_sign(&without, effect->sign))
		return complain(effect, "has a sign that shows without it", &without);
	return strcmp(with.text, without.text) || complain(effect, "changes nothing", &with);
}

static bool yields_to(const struct effect *effect, const struct effect *other)
{
	if (has_option(effect->yields, other->option) || has_option(other->needs, effect->option))
		return true;
	for (const char *needed = other->needs; (needed = strstr(needed, "--")); needed += 2)
		if (has_option(effect->yields, needed) && !has_option(effect->needs, needed))
			return true;
	return false;
}

static bool works_beside(const struct usage *usage, const struct effect *effect,
			 const struct effect *other, const struct transcript *both)
{
	if (effect->excuse || yields_to(effect, other))
		return true;
	if (effect->sign ? has_sign(both, effect->sign) :
			   strcmp(both->text, run_with(usage, effect, other, effect).text))
		return true;
	return complain(effect, "is ignored", both);
}

/* By their names, so that a new row leaves the sample of the other pairs as it is. */
static uint64_t draw(const struct usage *usage, const struct effect *a, const struct effect *b)
{
	const char *const texts[] = { getenv("RAWPMC_SEED") ?: "1", usage->command, a->option,
				      b->option, b->value ?: "" };
	uint64_t hash = 0;

	for_each_item(text, texts)
		for (const char *letter = *text; *letter; letter++)
			hash = (hash + *letter) * 0x9e3779b97f4a7c15ULL;
	return hash >> 32;
}

static void write_file(const char *name, const char *bytes, size_t size)
{
	int fd = open(name, O_WRONLY | O_CREAT, 0755);

	must(write(fd, bytes, size) == (ssize_t)size && !close(fd));
}

#define WRITE(name, bytes) write_file(name, bytes, sizeof(bytes) - 1)

static void make_inputs(void)
{
	/*
	 * Six instructions, one more from a run's 1,500th copy on, and two more from the
	 * 200,000th of all runs:
	 *	inc eax; inc dword [r14]; cmp eax, 1500; jb 1f; nop
	 * 1:	cmp dword [r14], 200000; jb 2f; nop; nop; 2:
	 */
	WRITE("growing", "\xff\xc0\x41\xff\x06\x3d\xdc\x05\0\0\x72\x01\x90"
			 "\x41\x81\x3e\x40\x0d\x03\0\x72\x02\x90\x90");
	WRITE("init", "\xb8\x88\x13\0\0"); /* mov eax, 5000 */
	WRITE("far", "\x41\x8b\x86\0\0\x08\0"); /* mov eax, [r14 + 512 KiB] */
	WRITE("config", "C4.00 CONFIGURED\n");
	WRITE("as", "#!/bin/sh\ncat >&2; exit 1\n");
	WRITE("table.json",
	      "[{\"EventName\": \"MINE\", \"EventCode\": \"0xc0\", \"BriefDescription\": \"Instructions retired\"},"
	      " {\"MetricName\": \"ours\", \"MetricExpr\": \"3 * branches\"}]");
	must(!mkdir("tree", 0755) && !mkdir("tree/cpu", 0755) &&
	     !link("table.json", "tree/cpu/a.json"));
	WRITE("tree/mapfile.csv",
	      "Family-model,Version,Filename,EventType\nGenuineIntel-6-5E,v1,cpu,core\n");
}

static void make_recordings(void)
{
	static const char line[] =
		"rawpmc record -o %s -i 250us -e " EVENTS " -M ipc --task -C 1,2 -- steps "
		"cpu:1 region:%d cpu:2 region:500000 cpu:1 region:500000 cpu:2 region:500000 "
		"cpu:1 region:500000 cpu:2 region:500000 flood:%d";

	must(!shell(line, "before -g", 500000, 1).status &&
	     !shell(line, "after -g", 900000, 1).status &&
	     !shell(line, "flat --ip", 500000, 300).status);
}

static bool prepare(void)
{
	cpu_set_t all;
	char pid[16];

	if (!rig_present() || strcmp(getenv("RAWPMC_RIG_CPU"), "skylake") || sizeof(long) != 8)
		return false;
	memset(&all, 0xff, sizeof(all));
	must(!sched_setaffinity(0, sizeof(all), &all));
	shell("grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup");
	/* Reading the kernel's names and the vendor's tables would take most of the time. */
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	     !mount("/dev/null", "/proc/kallsyms", NULL, MS_BIND, NULL) &&
	     !mount("none", "/usr/share/rawpmc", "tmpfs", 0, NULL));
	/* Without --to, tables are installed there. */
	must(!mount("none", "/var", "tmpfs", 0, NULL));
	terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	must(terminal >= 0 && !unlockpt(terminal) &&
	     open(ptsname(terminal), O_RDWR | O_NOCTTY | O_CLOEXEC) >= 0);
	sleeper = job_start("exec sleep 10000").pid;
	snprintf(pid, sizeof(pid), "%d", sleeper);
	setenv("SLEEPER", pid, 1);
	setenv("TERMINAL", ptsname(terminal), 1);
	setenv("TERM", "vt100", 1);
	make_inputs();
	make_recordings();
	must(!chmod(".", 0777) && !mkdir("run", 0) && !chmod("run", 0777) && !chdir("run"));
	return true;
}

#define PREPARE()                                                \
	do {                                                     \
		if (!prepare())                                  \
			SKIP(return, "needs the rig's Skylake"); \
	} while (0)

static bool is_chosen(const struct usage *usage)
{
	return !getenv("RAWPMC_COMMANDS") || has_option(getenv("RAWPMC_COMMANDS"), usage->command);
}

static bool has_row(const char *command, const char *option)
{
	for_each_item(usage, usages)
		for_each_item(effect, effects)
			if (!strcmp(usage->command, command) && is_for(effect, usage) &&
			    has_option(effect->option, option))
				return true;
	return false;
}

TEST(every_option_of_every_command_has_a_row)
{
	char *commands =
		shell("rawpmc --help | awk '/^Examples/ { exit } /^  [a-z]/ { print $1 }'").out;
	unsigned int count = 0;

	for (char *command; *(command = strsep(&commands, "\n"));) {
		char *options =
			shell("rawpmc %s --help | sed -nE '/^Ex/q; s/^  (-.,|   ) (--[-a-z0-9]+).*/\\2/p'",
			      command)
				.out;

		for (char *option; *(option = strsep(&options, "\n")); count++) {
			EXPECT_TRUE(has_row(command, option))
			TH_LOG("effects.h lacks 'rawpmc %s %s'", command, option);
		}
	}
	EXPECT_GT(count, 200);
}

TEST_F_TIMEOUT(workspace, each_option_takes_effect, TIME_LIMIT)
{
	PREPARE();
	for_each_item(effect, effects) {
		const struct usage *drawn = NULL;

		for_each_item(usage, usages) {
			if (!is_for(effect, usage) || !is_chosen(usage))
				continue;
			if (!drawn || draw(usage, effect, effect) < draw(drawn, effect, effect))
				drawn = usage;
			EXPECT_TRUE(!is_thorough() || works_alone(usage, effect));
		}
		EXPECT_TRUE(is_thorough() || !drawn || works_alone(drawn, effect));
	}
}

TEST_F_TIMEOUT(workspace, a_pair_takes_effect_or_is_refused, TIME_LIMIT)
{
	unsigned int one_in = is_thorough() ? atoi(getenv("RAWPMC_PAIRS")) : ONE_PAIR_IN;
	unsigned int nr_accepted = 0, nr_refused = 0;

	PREPARE();
	for_each_item(usage, usages) {
		for (size_t i = 0;
		     is_chosen(usage) && i < ARRAY_SIZE(effects) * ARRAY_SIZE(effects); i++) {
			const struct effect *a = &effects[i / ARRAY_SIZE(effects)];
			const struct effect *b = &effects[i % ARRAY_SIZE(effects)];
			struct transcript both;

			if (a >= b || !is_for(a, usage) || !is_for(b, usage) || a->fails ||
			    b->fails || draw(usage, a, b) % one_in)
				continue;
			both = draw(usage, b, a) % 2 ? run_with(usage, a, b, NULL) :
						       run_with(usage, b, a, NULL);
			if (is_refused(&both)) {
				nr_refused++;
				continue;
			}
			nr_accepted++;
			EXPECT_TRUE(has_failed(&both) ? complain(a, "fails", &both) :
							works_beside(usage, a, b, &both) &
								works_beside(usage, b, a, &both));
		}
	}
	TH_LOG("%u pairs took effect, and %u were refused", nr_accepted, nr_refused);
	/* A few commands may have no pair in the sample. */
	if (!getenv("RAWPMC_COMMANDS"))
		EXPECT_GT(nr_accepted, nr_refused);
}

/* The running measurement has all CPUs, so top cannot start one of its own. */
TEST_F_TIMEOUT(workspace, top_joins_no_measurement_that_it_was_asked_to_change, TIME_LIMIT)
{
	static const struct usage top = { "top", "--duration 20ms", "", .beside = "10s",
					  .terminal = true };
	static const char joining[] = "--cpus --cpu --all-cpus --duration --quiet --as-root --wait";

	PREPARE();
	for_each_item(effect, effects) {
		struct transcript run;

		if (!is_for(effect, &top) || effect->fails || has_option(joining, effect->option))
			continue;
		/* Those that need another option are refused for the sake of that. */
		if (*effect->needs && !is_thorough())
			continue;
		run = run_with(&top, effect, NULL, NULL);
		EXPECT_TRUE(run.status == 1 || is_refused(&run) ||
			    complain(effect, "is ignored", &run));
	}
	EXPECT_EQ(0,
		  run_with(&top, &(struct effect){ "top", "--cpus", "2", "" }, NULL, NULL).status);
	EXPECT_EQ(1,
		  run_with(&top, &(struct effect){ "top", "--owner", "1", "" }, NULL, NULL).status);
}

TEST_F(workspace, export_keeps_its_notes_to_itself_when_quiet)
{
	static const char line[] =
		"rawpmc export %s --detailed --detailed --detailed --textfile series.prom -- true";

	EXPECT_CONTAINS(shell(line, "").err, "--detailed leaves out");
	EXPECT_STREQ("", shell(line, "--quiet").err);
}

TEST_HARNESS_MAIN
