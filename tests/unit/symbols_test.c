// SPDX-License-Identifier: GPL-2.0
/* Names, from libraries that are compiled here and sampled at chosen addresses. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "symbols/binary.h"
#include "symbols/symbols.h"
#include "scratch.h"
#include "sampling.h"

/* One instruction is in an inlined function, and "inside" points to it. "stub" leads to the PLT. */
static const char source[] =
	"extern \"C\" int puts(const char *);\n"
	"namespace shop {\n"
	"static inline __attribute__((always_inline)) void add(long &sum) {\n"
	"  asm volatile(\"nop; .Linside: inc %0\" : \"+r\"(sum));\n"
	"}\n"
	"template <class T> struct Till { static T count(T); };\n"
	"template <class T> __attribute__((noinline)) T Till<T>::count(T sum) {\n"
	"  add(sum);\n"
	"  return sum;\n"
	"}\n"
	"}\n"
	"extern \"C\" __attribute__((visibility(\"default\"))) long pay(long n) {\n"
	"  return shop::Till<long>::count(n) + puts(\"\");\n"
	"}\n"
	"asm(\".pushsection .data; .globl inside, stub; inside: .quad .Linside;\"\n"
	"    \"stub: call puts@PLT; .popsection\");\n";

#define COMPILE " -O2 -g -fPIC -fvisibility=hidden -shared -nostdlib -o till.so till.cc"
#define COUNT "shop::Till<long>::count(long)"

static void sample_library(struct synth *s, const char *build)
{
	const char *stub;
	int32_t distance;
	uint64_t inside;
	void *library;

	spill("till.cc", source, strlen(source));
	library = system(build) ? NULL : dlopen("./till.so", RTLD_NOW);
	if (!library)
		abort();
	inside = *(uint64_t *)dlsym(library, "inside");
	stub = dlsym(library, "stub");
	memcpy(&distance, stub + 1, sizeof(distance));
	start_sampling(s, "run", 0);
	sample(s, inside, 0, 1);
	sample(s, inside, 0, 1);
	sample(s, inside - 1, 0, 1);
	sample(s, (uintptr_t)stub + 5 + distance, 0, 1);
	dlclose(library);
}

static void record_library(struct synth *s, const char *build)
{
	sample_library(s, build);
	stop_sampling(s);
}

static void expect_source(struct __test_metadata *_metadata)
{
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "75.00 3 75.00 " COUNT " till.so\n25.00 1 25.00 puts@plt till.so\n");
	REPORT("run", "--hotspots", "--sort", " Line ");
	EXPECT_IN("out", "75.00 3 75.00 till.cc:4 ");
	EXPECT_IN("out", " (inlined) till.so\n");
	REPORT("run", "--hotspots", "--sort", "line", "--no-inline");
	EXPECT_IN("out", "75.00 3 75.00 till.cc:8 " COUNT " till.so\n");
	REPORT("run", "--folded");
	EXPECT_TRUE(strstr(slurp("out"), ";" COUNT ";add 3000000\n") ||
		    strstr(slurp("out"), ";" COUNT ";shop::add(long&) 3000000\n"));
}

TEST_F(scratch, gcc_gives_lines_and_inlined_functions)
{
	record_library(S, "g++" COMPILE);
	expect_source(_metadata);
}

TEST_F(scratch, so_does_clang_with_split_dwarf)
{
	record_library(S, "clang++ -gsplit-dwarf" COMPILE);
	expect_source(_metadata);
}

#define SPLIT                                                 \
	" && objcopy --only-keep-debug till.so till.debug &&" \
	"objcopy --strip-all --add-gnu-debuglink=till.debug till.so"
/* In place, and with other names and lines. */
#define REBUILD                                                                          \
	"(echo; sed s/Till/Safe/g till.cc) >safe.cc &&"                                  \
	"g++ -O2 -g -fPIC -shared -nostdlib -o safe.so safe.cc && cp safe.so till.so &&" \
	"cp safe.so till.debug"

TEST_F(scratch, a_debug_link_is_followed)
{
	record_library(S, "g++" COMPILE SPLIT);
	ASSERT_EQ(0, system("rm -r .cache"));
	expect_source(_metadata);
}

TEST_F(scratch, a_debug_file_that_is_rebuilt_keeps_its_names)
{
	record_library(S, "g++" COMPILE SPLIT);
	ASSERT_EQ(0, system(REBUILD));
	expect_source(_metadata);
}

TEST_F(scratch, so_it_does_without_a_build_id)
{
	record_library(S, "g++ -Wl,--build-id=none" COMPILE SPLIT);
	ASSERT_EQ(0, system(REBUILD));
	expect_source(_metadata);
}

TEST_F(scratch, and_if_both_are_overwritten_during_the_run)
{
	sample_library(S, "g++" COMPILE SPLIT);
	synth_idle(S);
	ASSERT_EQ(0, system(REBUILD));
	stop_sampling(S);
	expect_source(_metadata);
}

TEST_F(scratch, the_recorder_does_not_wait_for_a_fifo)
{
	record_library(S, "g++" COMPILE SPLIT " && rm till.debug && mkfifo till.debug");
	unlink("till.debug");
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "75.00 3 75.00 till.so+0x");
}

TEST_F(scratch, a_changed_file_without_a_build_id_or_a_copy_gives_no_names)
{
	record_library(S, "g++ -Wl,--build-id=none" COMPILE);
	ASSERT_EQ(0, system("rm -r .cache"));
	expect_source(_metadata);
	ASSERT_EQ(0, system(REBUILD));
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "100.00 4 100.00 [changed] till.so\n");
}

TEST_F(scratch, a_stripped_function_is_named_by_its_start)
{
	char line[64];

	record_library(S, "g++" COMPILE " && nm till.so | grep Till >start && strip till.so");
	snprintf(line, sizeof(line), "75.00 3 75.00 till.so+0x%lx till.so\n",
		 strtoul(slurp("start"), NULL, 16));
	REPORT("run", "--hotspots");
	EXPECT_IN("out", line);
	REPORT("run", "--hotspots", "--sort", "address");
	EXPECT_IN("out", "\n50.00 2 50.00 0x");
}

/* Answer with a file of the directory "server", and list the request in "asked". */
static void answer(int client)
{
	char request[256] = "", name[128] = "", path[160];
	FILE *in = fdopen(client, "r"), *log = fopen("asked", "a");
	int fd;

	while (fgets(request, sizeof(request), in) && *request != '\r')
		if (sscanf(request, "GET %127s", name) == 1)
			fprintf(log, "%s\n", name);
	fclose(log);
	snprintf(path, sizeof(path), "server%s", name);
	fd = open(path, O_RDONLY);
	dprintf(client, "HTTP/1.0 %s\r\nContent-Length: %zu\r\n\r\n",
		fd < 0 ? "404 Not Found" : "200 OK", file_size(path));
	sendfile(client, fd, NULL, file_size(path));
	close(fd);
	fclose(in);
}

/* A debuginfod server on the loopback address. Returns its PID. */
static pid_t start_server(char *url, size_t size)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t length = sizeof(address);
	pid_t pid;

	if (bind(listener, (void *)&address, length) || listen(listener, 4) ||
	    getsockname(listener, (void *)&address, &length))
		abort();
	snprintf(url, size, "http://127.0.0.1:%u", ntohs(address.sin_port));
	pid = fork();
	if (pid < 0)
		abort();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			answer(accept(listener, NULL, NULL));
	}
	close(listener);
	return pid;
}

TEST_F(scratch, debuginfod_is_asked_only_on_request)
{
	char url[64];
	pid_t server = start_server(url, sizeof(url));

	setenv("no_proxy", "*", 1);
	unsetenv("DEBUGINFOD_CACHE_PATH");
	setenv("DEBUGINFOD_URLS", url, 1);
	record_library(S, "g++ -Wl,--build-id=0x0123456789abcdef" COMPILE
			  " && d=server/buildid/0123456789abcdef && mkdir -p $d &&"
			  "objcopy --only-keep-debug till.so $d/debuginfo && strip till.so &&"
			  "cp till.so $d/executable");
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "75.00 3 75.00 till.so+0x");
	ASSERT_EQ(0, system("rm -r till.so .cache"));
	setenv("DEBUGINFOD_URLS", url, 1);
	PLOT("--flame", "run", "-o", "out.svg");
	EXPECT_IN("out.svg", "[unreadable]");
	EXPECT_STREQ("", slurp("asked"));

	setenv("DEBUGINFOD_URLS", url, 1);
	REPORT("run", "--hotspots", "--sort", "line", "--no-inline", "--debuginfod");
	EXPECT_IN("out", "75.00 3 75.00 till.cc:8 " COUNT " till.so\n");
	EXPECT_STREQ("/buildid/0123456789abcdef/executable\n/buildid/0123456789abcdef/debuginfo\n",
		     slurp("asked"));
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--debuginfod"));
	EXPECT_EQ(STATUS_USAGE, PLOT("run", "--debuginfod", "-o", "out.svg"));
	unsetenv("DEBUGINFOD_URLS");
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--hotspots", "--debuginfod"));
	EXPECT_IN("err", "set DEBUGINFOD_URLS");
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
}

TEST_F(scratch, a_file_without_a_build_id_is_kept_too)
{
	record_library(S, "g++ -Wl,--build-id=none" COMPILE);
	spill("till.so", "", 0);
	expect_source(_metadata);
}

TEST_F(scratch, a_cache_that_cannot_be_written_loses_nothing)
{
	spill(".cache", "", 0);
	record_library(S, "g++" COMPILE);
	EXPECT_IN("err", "cannot keep a copy of");
	expect_source(_metadata);
}

/* Words that point into this program's code and into the stack itself, under its real rules. */
TEST(any_stack_unwinds_to_an_end)
{
	struct {
		struct rawpmc_record record;
		struct rawpmc_part first;
		struct rawpmc_callchain chain;
		uint64_t ip;
		struct rawpmc_part second;
		uint64_t words[17 + 256];
	} sample = { { .size = sizeof(sample.record),
		       .parts_size = sizeof(sample) - sizeof(sample.record) },
		     { RAWPMC_PART_CALLCHAIN, sizeof(sample.chain) + sizeof(sample.ip) },
		     { .nr_user = 1 },
		     .second = { RAWPMC_PART_USER_STACK, sizeof(sample.words) } };
	static struct location *stack[MAX_LOCATIONS];
	struct address_map addresses = {};
	struct symbols *symbols;
	size_t deepest = 0;
	Dl_info self;

	dladdr(demangled, &self);
	ASSERT_EQ(0,
		  symbols_open(&symbols, &addresses,
			       &(struct placement){ "/proc/self/exe", (uintptr_t)self.dli_fbase },
			       1));
	srand(1);
	for (int round = 0; round < 3000; round++) {
		size_t depth;

		for (size_t i = 0; i < ARRAY_SIZE(sample.words); i++)
			sample.words[i] = rand() % 3 ? (uintptr_t)demangled - rand() % 100000 :
						       8 * (rand() % 300);
		sample.words[6] = 8 * (rand() % 64);
		sample.words[7] = rand() % 8 ? 8 : -8;
		sample.ip = sample.words[16];
		depth = unwind_sample(symbols, &sample.record,
				      &(struct rawpmc_site){ sample.ip, 1, 1 }, stack, NULL);
		ASSERT_TRUE(depth && depth <= MAX_LOCATIONS);
		deepest = depth > deepest ? depth : deepest;
	}
	EXPECT_GT(deepest, 3);
	symbols_close(symbols);
}

TEST(names_are_demangled)
{
	static const char *const names[][2] = {
		{ "_ZN4shop4TillIlE5countEl", COUNT },
		{ "_Z3maxIiET_S0_S0_", "max<int>(int, int)" },
		{ "_ZN4shop4till5count17h0123456789abcdefE", "shop::till::count" },
		{ "_RNvNtCs1234_4shop4till5count", "shop::till::count" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "i", "i" },
		{ "_Z", "_Z" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *name = demangled(names[i][0]);

		EXPECT_STREQ(names[i][1], name);
		free(name);
	}
}

TEST(a_later_range_overrides_what_it_overlaps)
{
	size_t owners[64] = {};
	g_autoptr(GArray) ranges = NULL;

	srand(1);
	for (size_t index = 1; index < 2000; index++) {
		unsigned int start = rand() % 48, end = start + rand() % 16;

		ranges_put(&ranges, (struct range){ start, end, .index = index });
		while (start < end)
			owners[start++] = index;
		for (unsigned int address = 0; address < ARRAY_SIZE(owners); address++) {
			const struct range *range = ranges_find(ranges, address);

			ASSERT_EQ(owners[address], range ? range->index : 0);
		}
	}
}

TEST_HARNESS_MAIN
