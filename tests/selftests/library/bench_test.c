// SPDX-License-Identifier: GPL-2.0
/* Microbenchmarks, from the command line and from C, against what the model is known to count. */
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "harness.h"
#include "snippet.h"
#include "support/support.h"

#define BENCH "rawpmc bench -c $CPU --csv --code /tmp/code "
#define WITH_INIT "--init-code /tmp/init "
#define LOADS "L1-dcache-loads"
/* The model of a Zen has its loads under another code. */
#define AMD_LOADS "cpu/event=0x29,umask=1,name=" LOADS "/"

#ifdef __x86_64__
#define MAIN "r14"
#define AX "rax"
#define SP "rsp"
#define COUNTER "r15"
#define SYSCALL "syscall"
#else
#define MAIN "esi"
#define AX "eax"
#define SP "esp"
#define COUNTER "ebp"
#define SYSCALL "int 0x80"
#endif

#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

CODE(three, "add eax, ebx; xor ecx, ecx; inc edx");
CODE(one_load, "mov eax, [" MAIN "]");
CODE(long_loop, "mov ecx, 200000; 1: dec ecx; jnz 1b");
CODE(self_pointer, "mov [" MAIN "], " MAIN "; mov " AX ", " MAIN);
CODE(chase, "mov " AX ", [" AX "]");
CODE(evict, "mov " AX ", " MAIN "; mov ecx, 1024; 1: add " AX ", 4096; mov edx, [" AX
	    "]; dec ecx; jnz 1b");
CODE(two_loads, "nop; nop; mov eax, [" MAIN "]; nop; mov eax, [" MAIN "]");
CODE(null_load, "nop; xor eax, eax; mov eax, [" AX "]");
CODE(illegal, "ud2");
CODE(privileged, "rdmsr");
CODE(divide, "xor ecx, ecx; div ecx");
CODE(breakpoint, "int3");
CODE(endless, "1: jmp 1b");
CODE(no_stack, "xor esp, esp");
CODE(no_stack_used, "xor esp, esp; push " AX);
CODE(pushes, "push " AX);
CODE(returns, "ret");
CODE(runs_away, "add " MAIN ", 4096; mov eax, [" MAIN "]");
CODE(counter, "inc " COUNTER);
CODE(gets_pid, "mov eax, " NUMBER(SYS_getpid) "; " SYSCALL);
CODE(exits, "mov eax, " NUMBER(SYS_exit_group) "; xor edi, edi; xor ebx, ebx; " SYSCALL);
CODE(odd_state, "std; fld1; pushf; or dword ptr [" SP "], 0x40000; popf");

MACHINE_FIXTURE(rig, true);

static void write_code(const char *path, const unsigned char *code)
{
	FILE *file = fopen(path, "w");

	must(file && fwrite(code + 1, *code, 1, file) == 1 && !fclose(file));
}

static bool is_amd(void)
{
	return pmu_of(counted_cpu()).vendor == RAWPMC_VENDOR_AMD;
}

static struct result bench(const unsigned char *code, const char *options)
{
	write_code("/tmp/code", code);
	return shell("LOADS=%s; " BENCH "%s", is_amd() ? AMD_LOADS : LOADS, options);
}

static bool can_freeze(void)
{
	return pmu_of(counted_cpu()).features & RAWPMC_PMU_FREEZE;
}

TEST_F(rig, the_harness_cancels_out_in_under_a_second)
{
	uint64_t start = now_ns();
	struct result run = bench(three, "-e instructions");

	EXPECT_LT(now_ns() - start, SECOND);
	EXPECT_STATUS(run, 0);
	EXPECT_STREQ("event,value,min,max,flags\ninstructions,3.00,3.00,3.00,\n", run.out);
	run = bench(one_load, "-e branches,$LOADS --unroll 7 --loop 5 -r 2 --warm-up 0");
	EXPECT_CONTAINS(run.out, "\nbranches,0.00,0.00,0.00,\n" LOADS ",1.00,1.00,1.00,\n");
}

/* The runs span several timer ticks. One extra instruction would show in the range. */
TEST_F(rig, runs_that_an_interrupt_touched_are_repeated)
{
	struct result run;

	rig_set(RIG_ALL_CPUS, RIG_OVERCOUNT, 1);
	run = bench(long_loop, "-e instructions --cold -r 41");
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "instructions,400001.00,400001.00,400001.00,\n");
	EXPECT_FALSE(strstr(run.err, " 0 disturbed"));
	EXPECT_CONTAINS(bench(three, "-e instructions").out, "instructions,3.00,3.00,3.00,\n");
	EXPECT_CONTAINS(bench(one_load, "-e $LOADS").out, LOADS ",1.00,1.00,1.00,\n");
}

TEST_F(rig, runs_that_are_too_long_to_be_undisturbed_are_flagged)
{
	struct result run = bench(three, "-e instructions --loop 1500 -r 1 --warm-up 0");

	EXPECT_STATUS(run, 3);
	EXPECT_CONTAINS(run.out, ",disturbed\n");
	EXPECT_CONTAINS(run.err, "the kernel ran during every try");
}

TEST_F(rig, the_init_code_leaves_its_registers_and_is_not_counted)
{
	struct result run;

	write_code("/tmp/init", self_pointer);
	run = bench(chase, WITH_INIT "--cold -M ipc -e $LOADS");
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, LOADS ",1.00,1.00,1.00,\n");
	EXPECT_CONTAINS(run.out, "\ninstructions,1.00,1.00,1.00,\n");
	EXPECT_CONTAINS(run.out, "\nipc,1.0000,,,\n");
}

TEST_F(rig, more_events_than_a_plan_holds_come_from_a_nanobench_file)
{
	FILE *file = fopen("/tmp/config", "w");
	struct result run;
	struct csv csv;

	for (int i = 0; i < 35; i++)
		fprintf(file, "C0.00 INSTRUCTIONS_%d\r\n\r\n%s.00 BRANCHES_%d # none\r\n", i,
			is_amd() ? "C2" : "C4", i);
	/* As in nanoBench's own file for Skylake, this lacks the value of its extra register. */
	if (!strcmp(getenv("RAWPMC_RIG_CPU"), "skylake"))
		fputs("C6.01.TakenAlone FRONTEND_RETIRED.DSB_MISS\n", file);
	fputs("CD.01.MSR_3F6H=0x10.TakenAlone LOAD_LATENCY\n", file);
	fclose(file);
	run = bench(three, "--config /tmp/config --unroll 10 -r 1");
	ASSERT_STATUS(run, 0);
	EXPECT_CONTAINS(run.err, "left out line 106: ");
	csv = csv_parse(run.out);
	ASSERT_EQ(70, csv.nr_rows);
	EXPECT_STREQ("BRANCHES_34", csv_cell(&csv, 69, "event"));
	for (int row = 0; row < 70; row++)
		EXPECT_STREQ(row % 2 ? "0.00" : "3.00", csv_cell(&csv, row, "value"));
}

TEST_F(rig, a_snippet_that_goes_wrong_is_explained_and_leaves_the_registers_clean)
{
	static const struct {
		const unsigned char *code;
		const char *options;
		const char *message;
	} cases[] = {
		{ null_load, "", "the snippet, at byte 3 of copy 1, faulted on address 0x0" },
		{ illegal, "", "illegal instruction" },
		{ privileged, "", "privileged" },
		{ divide, "", "at byte 2 of copy 1, divided by zero" },
		{ breakpoint, "", "at byte 0 of copy 1, hit a breakpoint" },
		{ endless, "--timeout 8ms", "may loop for ever" },
		{ no_stack, "", "the snippet clobbered the stack pointer" },
		{ no_stack_used, "", "clobbered stack pointer" },
		{ returns, "", "left its code" },
		{ runs_away, "", "of copy 128, faulted outside its scratch memory" },
		{ counter, "--loop 2", "changes " COUNTER },
		{ gets_pid, "", "made system call " NUMBER(SYS_getpid) },
		{ exits, "", "made system call " NUMBER(SYS_exit_group) },
		{ three, WITH_INIT, "the init code, at byte 0, has an illegal" },
	};
	struct registers before = registers_seed(counted_cpu());

	write_code("/tmp/init", illegal);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct result run = bench(cases[i].code, cases[i].options);

		EXPECT_STATUS(run, 1);
		EXPECT_CONTAINS(run.err, cases[i].message);
		EXPECT_STREQ("", run.out);
		EXPECT_TRUE(registers_are(counted_cpu(), &before));
	}
	if (can_freeze()) {
		EXPECT_CONTAINS(bench(illegal, "--cycles 0:5").err, "illegal instruction");
		EXPECT_TRUE(registers_are(counted_cpu(), &before));
		EXPECT_FALSE(freeze_is_on(counted_cpu()));
	}
	registers_unseed();
}

TEST_F(rig, a_snippet_may_push_and_change_flags)
{
	EXPECT_CONTAINS(bench(pushes, "-e instructions").out, "instructions,1.00,");
	EXPECT_CONTAINS(bench(odd_state, "-e instructions --unroll 2").out, "instructions,5.00,");
}

TEST_F(rig, under_sudo_the_snippet_is_confined_and_dies_with_its_parent)
{
	struct result run;

	write_code("/tmp/code", endless);
	watchdog_set(true);
	/* On the debug kernel, the default timeout would end the snippet before the kill does. */
	run = shell("sudo -u alice sudo " BENCH "--timeout 1000s %s & "
		    "until file=$(grep -l 'Seccomp:.2' /proc/[0-9]*/status); do usleep 2000; done; "
		    "child=${file%%/status}; cat $file; echo files $(ls $child/fd | wc -l); "
		    "echo alice $(id -u alice); kill -9 $(awk '/^PPid/ { print $2 }' $file); wait; "
		    "while grep -qs 'State:.[^Z]' $file; do usleep 2000; done; "
		    "until grep -q 1 /proc/sys/kernel/nmi_watchdog; do usleep 2000; done",
		    can_freeze() ? "--cycles 0:1" : "");
	ASSERT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "files 1\n");
	EXPECT_CONTAINS(run.out, "CapPrm:\t0000000000000000");
	EXPECT_EQ(atoi(strstr(run.out, "alice ") + 6), atoi(strstr(run.out, "Uid:") + 4));
	EXPECT_FALSE(freeze_is_on(counted_cpu()));
}

/*
 * By docs/rig.md, the first load's walk starts in cycle 3 and takes 8, its miss starts in
 * cycle 11 and takes 40, and it retires in cycle 51. The second hits, in cycle 53.
 */
TEST_F(rig, each_load_and_miss_is_found_in_its_cycle_whatever_the_skid)
{
	struct registers before = registers_seed(counted_cpu());
	struct result run;
	struct csv csv;

	write_code("/tmp/init", evict);
	rig_set(RIG_ALL_CPUS, RIG_SKID, 3);
	rig_set(RIG_ALL_CPUS, RIG_SKID_RANDOM, 300);
	rig_set(RIG_ALL_CPUS, RIG_OVERCOUNT, 1);
	run = bench(two_loads, WITH_INIT "--memory 10 --cycles 0:60 -r 1 "
					 "-e instructions,dtlb-load-walks,cache-misses," LOADS);
	EXPECT_TRUE(registers_are(counted_cpu(), &before));
	EXPECT_FALSE(freeze_is_on(counted_cpu()));
	registers_unseed();
	if (!can_freeze()) {
		EXPECT_STATUS(run, 1);
		EXPECT_CONTAINS(run.err, "cannot freeze its counters");
		return;
	}
	ASSERT_STATUS(run, 0);
	EXPECT_CONTAINS(run.err, "retires in cycle 53");
	csv = csv_parse(run.out);
	ASSERT_EQ(61, csv.nr_rows);
	for (int cycle = 0; cycle <= 60; cycle++) {
		EXPECT_EQ(cycle, csv_number(&csv, cycle, "cycle"));
		EXPECT_EQ(cycle >= 3, csv_number(&csv, cycle, "dtlb-load-walks"));
		EXPECT_EQ(cycle >= 11, csv_number(&csv, cycle, "cache-misses"));
		EXPECT_EQ((cycle >= 51) + (cycle >= 53), csv_number(&csv, cycle, LOADS));
		EXPECT_EQ((cycle >= 1) + (cycle >= 2) + (cycle >= 51) + (cycle >= 52) +
				  (cycle >= 53),
			  csv_number(&csv, cycle, "instructions"));
	}
}

TEST_F(rig, a_lost_overflow_interrupt_costs_only_a_run)
{
	struct result run;

	if (!can_freeze())
		SKIP(return, "the CPU cannot count cycle by cycle");
	rig_set(counted_cpu(), RIG_DROP_NMIS, 2);
	run = bench(three, "--cycles 2:4 -r 1");
	EXPECT_STATUS(run, 0);
	EXPECT_STREQ("cycle,instructions,flags\n2,2,\n3,3,\n4,3,\n", run.out);
	EXPECT_FALSE(freeze_is_on(counted_cpu()));
}

void add_to(void *counter);
/* Two instructions and a load before the return, as the empty function has only that. */
#ifdef __x86_64__
__asm__(".text\nadd_to: mov %rdi, %rax; incl (%rax); ret");
#else
__asm__(".text\nadd_to: lea 4(%esp), %eax; mov (%eax), %eax; ret");
#endif

static void count_call(void *calls)
{
	((int *)calls)[1]++;
}

static void call_kernel(void *unused)
{
	syscall(SYS_getpid);
}

TEST_F(rig, a_function_is_counted_less_an_empty_one)
{
	struct rawpmc_bench_options options = {
		.size = sizeof(options),
		.events = is_amd() ? "instructions,branches," AMD_LOADS :
				     "instructions,branches," LOADS,
		.init = count_call,
	};
	struct rawpmc_bench *results;
	cpu_set_t before, after;
	int calls[2] = {};

	sched_getaffinity(0, sizeof(before), &before);
	ASSERT_EQ(0, rawpmc_bench_run(&results, add_to, calls, &options))
	TH_LOG("%s", rawpmc_last_error());
	sched_getaffinity(0, sizeof(after), &after);
	EXPECT_TRUE(CPU_EQUAL(&before, &after));
	ASSERT_EQ(3, rawpmc_bench_count(results));
	EXPECT_STREQ("branches", rawpmc_bench_name(results, 1));
	EXPECT_TRUE(rawpmc_bench_get(results, 0)->min == 2 &&
		    rawpmc_bench_get(results, 0)->max == 2);
	EXPECT_TRUE(rawpmc_bench_get(results, 1)->median == 0);
	EXPECT_TRUE(rawpmc_bench_get(results, 2)->median == 1);
	EXPECT_EQ(NULL, rawpmc_bench_get(results, 3));
	EXPECT_EQ(NULL, rawpmc_bench_get_at(results, 0, 0));
	EXPECT_GT(calls[1], 22);
	rawpmc_bench_close(results);

	EXPECT_EQ(-ENODATA, rawpmc_bench_run(&results, call_kernel, NULL, NULL));
	EXPECT_STREQ("ipc", rawpmc_bench_name(results, rawpmc_bench_count(results) - 1));
	rawpmc_bench_close(results);

	/* As a program of the first release has them, with anything after their end. */
	options.size = offsetof(struct rawpmc_bench_options, flags);
	options.flags = ~0U;
	EXPECT_EQ(0, rawpmc_bench_run(&results, add_to, calls, &options));
	rawpmc_bench_close(results);
	options.size--;
	EXPECT_EQ(-EINVAL, rawpmc_bench_run(&results, add_to, calls, &options));
}

/* The call is three instructions, and the function's load comes in its second. */
TEST_F(rig, a_function_is_counted_cycle_by_cycle)
{
	const struct rawpmc_bench_options options = {
		.size = sizeof(options), .events = LOADS, .first_cycle = 3, .nr_cycles = 4
	};
	struct rawpmc_bench *results;
	int counter = 0, err = rawpmc_bench_run(&results, add_to, &counter, &options);

	ASSERT_EQ(can_freeze() ? 0 : -EOPNOTSUPP, err)
	TH_LOG("%s", rawpmc_last_error());
	if (err)
		return;
	EXPECT_EQ(NULL, rawpmc_bench_get_at(results, 0, 2));
	EXPECT_EQ(NULL, rawpmc_bench_get_at(results, 0, 7));
	for (int cycle = 3; cycle < 7; cycle++)
		EXPECT_EQ((cycle >= 5) + (cycle >= 6),
			  (int)rawpmc_bench_get_at(results, 0, cycle)->median);
	rawpmc_bench_close(results);
	EXPECT_FALSE(freeze_is_on(counted_cpu()));
}

TEST_F(rig, a_child_takes_the_passes_of_a_snippet)
{
	const struct rawpmc_bench_options options = {
		.size = sizeof(options),
		.events = "instructions",
		.formulas = "twice=2*instructions",
		.code = three + 1,
		.code_size = *three,
		.flags = RAWPMC_BENCH_ON_CPU,
		.cpu = counted_cpu(),
	};
	const struct rawpmc_bench_info *info;
	struct rawpmc_bench *results;
	int status;

	ASSERT_EQ(0, rawpmc_bench_new(&results, NULL, NULL, &options));
	EXPECT_EQ(-EINVAL, rawpmc_bench_prepare(results));
	ASSERT_EQ(0, rawpmc_bench_plan(results));
	ASSERT_EQ(0, rawpmc_bench_prepare(results));
	info = rawpmc_bench_info(results);
	ASSERT_EQ(1, info->nr_passes);
	EXPECT_EQ(-EINVAL, rawpmc_bench_begin_pass(results, 1));
	if (!fork())
		_exit(rawpmc_bench_begin_pass(results, 0) < 0 || rawpmc_bench_run_pass(results));
	ASSERT_GT(wait(&status), 0);
	ASSERT_EQ(0, status);
	ASSERT_EQ(0, rawpmc_bench_finish(results));

	EXPECT_TRUE(*info->nr_runs > 2 * info->repeats);
	EXPECT_TRUE(rawpmc_bench_get(results, 0)->median == 3);
	EXPECT_FALSE(rawpmc_bench_get(results, 0)->disturbed);
	EXPECT_EQ(RAWPMC_QUANTITY_METRIC, rawpmc_bench_quantity(results, info->nr_events)->kind);
	EXPECT_TRUE(rawpmc_bench_get(results, info->nr_events)->median == 6);
	EXPECT_EQ(NULL, rawpmc_bench_locate(results, (uintptr_t)three)->code);
	rawpmc_bench_close(results);
}

TEST_F(rig, a_counter_that_firmware_keeps_is_avoided)
{
	struct rawpmc_pmu_info pmu = pmu_of(counted_cpu());
	uint64_t before = msr_read(counted_cpu(), select_msr(0));
	struct result run, example;

	if (pmu.kind == RAWPMC_PMU_P6 || pmu.version >= 6)
		SKIP(return, "this CPU's counters can only be had all together");
	msr_write(counted_cpu(), select_msr(0), ALL_INSTRUCTIONS | 1ULL << 22);
	run = bench(one_load, "-e $LOADS");
	example = shell("man_rawpmc_bench_run");
	msr_write(counted_cpu(), select_msr(0), before);
	EXPECT_CONTAINS(run.out, LOADS ",1.00,1.00,1.00,\n");
	EXPECT_STATUS(example, 0);
}

/* The Makefile takes these programs out of the pages. */
TEST_F(rig, the_examples_of_the_man_pages_run)
{
	EXPECT_CONTAINS(shell("man_rawpmc_bench_new").out, "instructions 2.00\n");
	EXPECT_CONTAINS(shell("man_rawpmc_bench_info").out, "event instructions\n");
}

TEST_HARNESS_MAIN
