// SPDX-License-Identifier: GPL-2.0
/* The parts of a benchmark that need no counters: the assembler, the harness and event files. */
#include "bench/bench.h"
#include "bench/snippet.h"
#include "scratch.h"

#define BENCH(...) run_command((char *[]){ "bench", "--no-sudo", __VA_ARGS__, NULL })

static struct code code_of(GBytes *bytes)
{
	return (struct code){ g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes) };
}

/* The snippet stores its results where rbx points, as no counter is there to show them. */
static struct harness *build(const char *init, const char *body, struct snippet snippet, void *out)
{
	g_autofree char *text = g_strdup_printf("mov rbx, %p; %s", out, init);
	g_autoptr(GBytes) init_code = NULL;
	g_autoptr(GBytes) code = NULL;
	struct harness *harness;

	if (assemble("--init", text, false, &init_code) || assemble("--asm", body, false, &code))
		abort();
	snippet.init = code_of(init_code);
	snippet.body = code_of(code);
	snippet.memory_size = MIB;
	if (harness_create(&harness, &snippet, false))
		abort();
	return harness;
}

static int run(struct harness *harness, enum harness_program program)
{
	harness_init(harness);
	__asm__ volatile("pxor %%xmm3, %%xmm3; clc" : : : "xmm3", "cc");
	harness_run(harness, program);
	harness_finish(harness);
	return harness_check(harness, program);
}

TEST(the_programs_differ_by_the_copies_times_the_loops)
{
	for (int shape = 0; shape < 4; shape++) {
		struct snippet snippet = { .unroll = 7,
					   .loops = shape & 1 ? 5 : 0,
					   .cold = shape & 2 };
		uint64_t count = 0, wanted = shape & 1 ? 35 : 7;
		struct harness *harness = build("", "inc qword ptr [rbx]", snippet, &count);

		EXPECT_EQ(0, run(harness, PROGRAM_BASE));
		EXPECT_EQ(snippet.cold ? 0 : wanted, count);
		count = -count;
		EXPECT_EQ(0, run(harness, PROGRAM_FULL));
		EXPECT_EQ(wanted, count);
		harness_destroy(harness);
	}
}

TEST(the_snippet_gets_the_init_codes_state_and_the_caller_its_own)
{
	uint64_t out[4] = {};
	struct harness *harness = build(
		"mov r11, 77; movq xmm3, r11; mov dword ptr [rbp], 0x7f80; ldmxcsr [rbp]; stc",
		"1: setc [rbx]; movq [rbx + 8], xmm3; mov [rbx + 16], r11; lea rax, [rip + 1b]\n"
		"mov [rbx + 24], rax; mov [r14 - 524288], rax; mov [rdi + 524280], rax; std; fld1",
		(struct snippet){ .unroll = 1, .cold = true }, out);

	EXPECT_EQ(0, run(harness, PROGRAM_FULL));
	EXPECT_EQ(1, out[0]);
	EXPECT_EQ(77, out[1]);
	EXPECT_EQ(77, out[2]);
	EXPECT_EQ(0, out[3] % 64);
	EXPECT_EQ(0x1f80, __builtin_ia32_stmxcsr() & 0xffc0);
	EXPECT_EQ(0, __builtin_ia32_readeflags_u64() & 0x400);
	harness_destroy(harness);
}

TEST(both_syntaxes_and_any_line_ends_give_the_same_bytes)
{
	static const char *const sources[] = {
		"add rax, rbx; mov rcx, [r14]",
		"\xef\xbb\xbf  ADD RAX,RBX\r\n\r\nmov rcx,[r14] # load;\r\n",
		"addq %rbx, %rax; movq (%r14), %rcx"
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		g_autoptr(GBytes) code = NULL;

		ASSERT_EQ(0, assemble("--asm", sources[i], i == 2, &code));
		ASSERT_EQ(6, code_of(code).size);
		EXPECT_EQ(0, memcmp("\x48\x01\xd8\x49\x8b\x0e", code_of(code).bytes, 6));
	}
}

TEST_F(scratch, bad_input_is_refused_with_its_cause)
{
	static const struct {
		char *words[4];
		const char *message;
	} cases[] = {
		{ { "--asm", "nop\nadd rax, rbx, rcx\nnop" }, "--asm, line 2: Error: " },
		{ { "--asm", "nop\nadd rax, rbx, rcx\nnop" }, "add rax, rbx, rcx" },
		{ { "--asm", "nop", "--init", "frob rax" }, "--init, line 1" },
		{ { "--asm", "nop\nmov rax, rxb" }, "'rxb' is no register" },
		{ { "--asm", "nop; .data; .byte 1" }, "a section" },
		{ { "--asm", "a: mov rax, offset a" }, "absolute address" },
		{ { "--asm", " # nothing" }, "no instruction" },
		{ { "--asm", "nop; nop", "--unroll", "30000000" }, "unroll less" },
		{ { "--asm", "nop", "--cycles", "5" }, "FROM:TO" },
		{ { "--asm", "nop", "--cycles", "5:4" }, "TO has to be" },
		{ { "--asm", "nop", "--cycles", "0:10001" }, "10000 cycles" },
		{ { "--asm", "nop", "--plot", "a.svg" }, "add --cycles" },
		{ { "--asm", "nop", "--config", "absent" }, "cannot read 'absent'" },
		{ { "--asm", "nop", "--code", "file" }, "either" },
		{ { "--code", "/proc/self/exe" }, "--code" },
		{ { "--code", "/dev/zero" }, "over the limit" },
		{ { "nop" }, "after --asm" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *const *words = cases[i].words;

		EXPECT_EQ(STATUS_USAGE, BENCH(words[0], words[1], words[2], words[3]));
		EXPECT_IN("err", cases[i].message);
	}
}

TEST(bad_options_are_refused_and_so_is_every_later_step)
{
	static const struct {
		struct rawpmc_bench_options options;
		int err;
		const char *message;
	} cases[] = {
		{ { .flags = 1U << 31 }, -E2BIG, "too old" },
		{ { .reserved = 1 }, -E2BIG, "too old" },
		{ { .cpu = 1 }, -EINVAL, "needs RAWPMC_BENCH_ON_CPU" },
		{ { .cpu = ~0U, .flags = RAWPMC_BENCH_ON_CPU }, -EINVAL, "no CPU" },
		{ { .warm_ups = 1, .flags = RAWPMC_BENCH_NO_WARM_UP }, -EINVAL, "not both" },
		{ { .init_code_size = 1 }, -EINVAL, "needs init_code" },
		{ { .loops = 2, .nr_cycles = 2 }, -EINVAL, "the loop too" },
		{ { .memory_mib = RAWPMC_BENCH_MAX_MEMORY_MIB + 1 }, -EINVAL, "scratch memory" },
		{ { .nanobench = "C0", .nanobench_name = "f" }, -EINVAL, "'f', line 1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rawpmc_bench_options options = cases[i].options;
		struct rawpmc_bench *bench;

		options.size = sizeof(options);
		options.code = "\x90";
		options.code_size = 1;
		EXPECT_EQ(cases[i].err, rawpmc_bench_new(&bench, NULL, NULL, &options));
		EXPECT_NE(NULL, strstr(rawpmc_last_error(), cases[i].message));
		EXPECT_EQ(-EINVAL, rawpmc_bench_plan(bench));
		EXPECT_EQ(-EINVAL, rawpmc_bench_prepare(bench));
		EXPECT_EQ(-EINVAL, rawpmc_bench_begin_pass(bench, 0));
		EXPECT_EQ(-EINVAL, rawpmc_bench_run_pass(bench));
		EXPECT_EQ(-EINVAL, rawpmc_bench_finish(bench));
		EXPECT_EQ(NULL, rawpmc_bench_quantity(bench, 0));
		rawpmc_bench_close(bench);
	}
}

TEST(nanobench_files_become_terms)
{
	char *events = strdup("cycles"), *notes = NULL;

	EXPECT_EQ(0, nanobench_parse(&events, &notes, "f",
				     "\xef\xbb\xbf# comment\r\n\r\n"
				     " 0e.01.CMSK=16.inv.EDG.CTR=2\tSTALLS.X  # why\r\n"
				     "CD.01.MSR_3F6H=0x4.TakenAlone LATENCY\n"
				     "B7.01.MSR_RSP0=0x10001 OFFCORE\n"
				     "1A0.1E BACKEND",
				     NULL));
	EXPECT_STREQ("cycles,cpu/event=0xe,umask=0x1,cmask=0x10,inv=0x1,edge=0x1,name=STALLS.X/,"
		     "cpu/event=0xb7,umask=0x1,offcore_rsp=0x10001,name=OFFCORE/,"
		     "cpu/event=0x1a0,umask=0x1e,name=BACKEND/",
		     events);
	EXPECT_TRUE(strstr(notes, "left out line 4: load latency"));
	free(events);
	free(notes);
}

TEST(a_bad_line_of_a_nanobench_file_is_quoted)
{
	static const char *const lines[] = { "C0 A",	     "C0.00",	      "C0.0G A",
					     "C0.00.WHAT A", "C0.00.CMSK A",  "C0.00.CMSK=256 A",
					     "C0.00 A/B",    "C0.00.EDG=1 A", "C0.00 A B" };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		char *text = g_strdup_printf("C0.00 GOOD\r\n\r\n%s\r\n", lines[i]);
		char *wanted = g_strdup_printf("'f', line 3, '%s': ", lines[i]);
		char *events = NULL, *notes = NULL;

		EXPECT_EQ(-EINVAL, nanobench_parse(&events, &notes, "f", text, NULL));
		EXPECT_TRUE(strstr(rawpmc_last_error(), wanted)) TH_LOG("%s", rawpmc_last_error());
		free(text);
		free(wanted);
		free(events);
	}
}

TEST_HARNESS_MAIN
