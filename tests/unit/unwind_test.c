// SPDX-License-Identifier: GPL-2.0
/* Programs are built here and single-stepped, and both kinds of stack are taken at each step. */
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "symbols/procfs.h"
#include "symbols/symbols.h"
#include "scratch.h"

#define MAX_STEPS 200
#define MAX_DEPTH 16
#define STACK_SIZE 4096
#define INT3 0xcc

struct unwound {
	size_t depth;
	struct location *locations[MAX_LOCATIONS];
};

struct trace {
	pid_t pid;
	struct address_map addresses;
	struct symbols *symbols;
	unsigned int nr_steps;
	struct unwound chains[MAX_STEPS], copies[MAX_STEPS];
};

static void add_mapping(void *context, struct mapping *mapping, uint32_t tid)
{
	struct mappings *code = &((struct address_map *)context)->kinds[MAPPING_CODE];

	if (mapping->is_data)
		return;
	code->all = g_realloc_n(code->all, code->count + 1, sizeof(*mapping));
	code->all[code->count] = *mapping;
	code->all[code->count++].name = g_strdup(mapping->name);
}

static size_t peek(pid_t pid, uint64_t address, void *to, size_t size)
{
	ssize_t done = process_vm_readv(pid, &(struct iovec){ to, size }, 1,
					&(struct iovec){ (void *)address, size }, 1, 0);

	return done < 0 ? 0 : done;
}

/* As the module takes them. */
static void take_stack(struct trace *trace, const struct user_regs_struct *regs, bool copy,
		       struct unwound *stack)
{
	struct {
		struct rawpmc_record record;
		struct rawpmc_part first;
		struct rawpmc_callchain chain;
		uint64_t addresses[MAX_DEPTH];
		struct rawpmc_part second;
		struct rawpmc_user_stack user;
		char bytes[STACK_SIZE];
	} sample = { .record.size = sizeof(sample.record),
		     .first = { RAWPMC_PART_CALLCHAIN,
				sizeof(sample.chain) + sizeof(sample.addresses) },
		     .chain.nr_user = 1,
		     .addresses = { regs->rip },
		     .second = { RAWPMC_PART_USER_STACK, sizeof(sample.user) },
		     .user.registers = { [6] = regs->rbp, [7] = regs->rsp, [16] = regs->rip } };
	uint64_t frame[2] = { regs->rbp };

	sample.record.parts_size = RAWPMC_PART_SPACE(sample.first.size);
	peek(trace->pid, regs->rsp, sample.chain.top, sizeof(sample.chain.top));
	while (!copy && sample.chain.nr_user < MAX_DEPTH &&
	       peek(trace->pid, frame[0], frame, sizeof(frame)))
		sample.addresses[sample.chain.nr_user++] = frame[1];
	if (copy) {
		sample.second.size += peek(trace->pid, regs->rsp, sample.bytes, STACK_SIZE);
		sample.record.parts_size += RAWPMC_PART_SPACE(sample.second.size);
	} else if (frame[0]) {
		sample.chain.flags = RAWPMC_CALLCHAIN_USER_TRUNCATED;
	}
	stack->depth = unwind_sample(trace->symbols, &sample.record,
				     &(struct rawpmc_site){ regs->rip, trace->pid, trace->pid },
				     stack->locations, NULL);
}

static bool resume(pid_t pid, int request)
{
	int status;

	return !ptrace(request, pid, 0, 0) && waitpid(pid, &status, 0) == pid &&
	       WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP;
}

/* From the program's first breakpoint to its next. */
static struct trace *trace_program(const char *build)
{
	struct trace *trace = g_malloc0_n(1, sizeof(*trace));
	struct user_regs_struct regs;
	uint8_t code = 0;

	if (system(build))
		abort();
	trace->pid = fork();
	if (!trace->pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execle("./program", "program", NULL,
		       (char *[]){ "GODEBUG=asyncpreemptoff=1", NULL });
		_exit(1);
	}
	if (waitpid(trace->pid, NULL, 0) < 0 || !resume(trace->pid, PTRACE_CONT))
		abort();
	read_maps(trace->pid, add_mapping, &trace->addresses);
	symbols_use_debuginfod(false);
	symbols_open(&trace->symbols, &trace->addresses, NULL, 0);
	do {
		ptrace(PTRACE_GETREGS, trace->pid, 0, &regs);
		take_stack(trace, &regs, false, &trace->chains[trace->nr_steps]);
		take_stack(trace, &regs, true, &trace->copies[trace->nr_steps++]);
		peek(trace->pid, regs.rip, &code, 1);
	} while (code != INT3 && trace->nr_steps < MAX_STEPS &&
		 resume(trace->pid, PTRACE_SINGLESTEP));
	kill(trace->pid, SIGKILL);
	waitpid(trace->pid, NULL, 0);
	symbols_name_all(trace->symbols, false);
	return trace;
}

static void trace_free(struct trace *trace)
{
	struct mappings *code = &trace->addresses.kinds[MAPPING_CODE];

	symbols_close(trace->symbols);
	while (code->count)
		free(code->all[--code->count].name);
	free(code->all);
	free(trace);
}

static const char *name_at(const struct unwound *stack, size_t level)
{
	return level < stack->depth ? stack->locations[level]->frames->function->name : "";
}

/* From @level outwards, with spaces between. */
static struct long_text names_from(const struct unwound *stack, size_t level)
{
	struct long_text names = {};

	for (size_t used = 0; level < stack->depth && used < sizeof(names.text); level++)
		used += snprintf(names.text + used, sizeof(names.text) - used, "%s%s",
				 used ? " " : "", name_at(stack, level));
	return names;
}

/* A function without a frame, one with a small frame and one with a large, to be zeroed. */
static const char go_source[] = "package main\n"
				"import \"runtime\"\n"
				"var sum int\n"
				"func init() { runtime.LockOSThread() }\n"
				"//go:nosplit\n"
				"func leaf(n int) int { return n + sum }\n"
				"//go:nosplit\n"
				"func small(n int) int { return leaf(n) + 1 }\n"
				"//go:nosplit\n"
				"func large(n int) int {\n"
				"  var room [32]int\n"
				"  room[n&31] = small(n)\n"
				"  return room[sum&31]\n"
				"}\n"
				"func main() {\n"
				"  runtime.Breakpoint()\n"
				"  sum = large(sum)\n"
				"  runtime.Breakpoint()\n"
				"}\n";

TEST_F(scratch, go_stacks_are_whole_at_every_instruction)
{
	static const char whole[] =
		"main.leaf main.small main.large main.main runtime.main runtime.goexit.abi0";
	unsigned int nr_leaf = 0, nr_unknown = 0;
	struct trace *trace;

	spill("main.go", go_source, strlen(go_source));
	trace = trace_program("go build -gcflags=-l -o program main.go");
	for (unsigned int i = 0; i < trace->nr_steps; i++) {
		const struct unwound *chain = &trace->chains[i], *copy = &trace->copies[i];
		const char *expected = strstr(whole, name_at(copy, 0));
		struct long_text names = names_from(copy, 0);
		size_t level = 0;

		if (!strcmp(name_at(copy, 0), "runtime.duffzero"))
			expected = "runtime.duffzero main.large main.main runtime.main "
				   "runtime.goexit.abi0";
		if (!expected)
			continue;
		nr_leaf += expected == whole;
		EXPECT_STREQ(expected, names.text);
		if (!strcmp(name_at(chain, 1), UNKNOWN_CALLER_LABEL)) {
			nr_unknown++;
			level = 2;
			expected = strstr(whole, name_at(copy, level));
		}
		names = names_from(chain, level);
		EXPECT_STREQ(expected, names.text);
	}
	EXPECT_GT(nr_leaf, 0);
	/* At three instructions of each frame, neither it nor the top of the stack has the caller. */
	EXPECT_LE(nr_unknown, 6);
	trace_free(trace);
}

static const char c_source[] = "int getpid(void);\n"
			       "void caller(void) { asm(\"int3\"); getpid(); asm(\"int3\"); }\n"
			       "int main(void) { caller(); return 0; }\n";

/* The first call goes through every instruction of the stub, and then through the first stub. */
static void expect_callers_of_plt(struct __test_metadata *_metadata, const char *build)
{
	unsigned int nr_stub = 0, nr_unknown = 0;
	struct trace *trace;

	spill("main.c", c_source, strlen(c_source));
	trace = trace_program(build);
	for (unsigned int i = 0; i < trace->nr_steps; i++) {
		const struct unwound *chain = &trace->chains[i], *copy = &trace->copies[i];

		if (strcmp(name_at(copy, 0), "getpid@plt") && !strstr(name_at(copy, 0), "program+"))
			continue;
		nr_stub++;
		EXPECT_STREQ("caller", name_at(copy, 1));
		EXPECT_STREQ("_start", name_at(copy, copy->depth - 1));
		if (strcmp(name_at(chain, 1), "caller"))
			nr_unknown++;
		EXPECT_STREQ("main", name_at(chain, 2));
	}
	EXPECT_GE(nr_stub, 5);
	/* At the last one, the return address is beyond the two words that a chain comes with. */
	EXPECT_EQ(1, nr_unknown);
	trace_free(trace);
}

#define LINK "gcc -fno-omit-frame-pointer -Wl,-z,lazy -o program main.c "

TEST_F(scratch, llds_plt_has_callers)
{
	expect_callers_of_plt(_metadata, LINK "-fuse-ld=lld");
}

TEST_F(scratch, so_has_its_plt_for_branch_tracking)
{
	expect_callers_of_plt(_metadata, LINK "-fuse-ld=lld -Wl,-z,force-ibt 2>warnings");
}

TEST_F(scratch, and_gnu_lds)
{
	expect_callers_of_plt(_metadata, LINK "-fuse-ld=bfd");
}

TEST_HARNESS_MAIN
