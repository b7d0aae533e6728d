// SPDX-License-Identifier: GPL-2.0
/* report --hotspots, from made-up samples of this very process. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "scratch.h"
#include "sampling.h"

extern const char resume_enclave[];
asm(".text\nresume_enclave: .byte 0x0f, 0x01, 0xd7");

static Dl_info own_file(void)
{
	Dl_info info;

	dladdr(print_help, &info);
	return info;
}

TEST_F(scratch, functions_are_ranked_by_samples)
{
	start_sampling(S, "run", 0);
	sample(S, (uintptr_t)print_help, 0, 10);
	for (int i = 0; i < 3; i++)
		sample(S, (uintptr_t)dispatch + i, 0, 10);
	sample(S, (uintptr_t)resume_enclave, 0, 60);
	sample(S, (uintptr_t)crc32, 0, 0);
	sample(S, 0x1000, 0, 0);
	sample(S, 0, RAWPMC_SITE_KERNEL, 0);
	stop_sampling(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--hotspots"));
	EXPECT_IN("out", "A statistical ranking of 8 samples");
	EXPECT_IN("out",
		  "percent samples a % function file\n37.50 3 30.00 dispatch hotspots_test\n");
	EXPECT_IN("out", "12.50 1 60.00 [enclave] hotspots_test\n");
	EXPECT_IN("out", "crc32 libz.so");
	EXPECT_IN("out", "[unmapped]\n");
	EXPECT_IN("out", "[hidden] [kernel]\n");
}

TEST_F(scratch, the_vdso_travels_with_the_recording)
{
	size_t size = 0;
	const char *vdso = own_vdso(&size);
	const char *enclu = vdso ? memmem(vdso, size, "\x0f\x01\xd7", 3) : NULL;
	void *function = dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), "__vdso_time");

	if (!vdso || !function)
		SKIP(return, "this process has no vDSO");
	start_sampling(S, "run", 0);
	sample(S, (uintptr_t)function, 0, 1);
	if (enclu)
		sample(S, (uintptr_t)enclu, 0, 1);
	stop_sampling(S);
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "time [vdso]\n");
	EXPECT_EQ(!!enclu, !!strstr(squeezed("out"), "[enclave] [vdso]\n"));
}

TEST_F(scratch, a_changed_file_is_named_from_its_copy_or_not_at_all)
{
	size_t size = file_size("/proc/self/exe");
	char *image = memcpy(g_malloc0_n(size, 1), slurp("/proc/self/exe"), size), *id;
	uintptr_t offset = (uintptr_t)print_help - (uintptr_t)own_file().dli_fbase;
	char *copy;

	spill("copy", image, size);
	start_sampling(S, "run", 0);
	sample(S, (uintptr_t)dispatch, 0, 1);
	copy = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("copy", O_RDONLY), 0);
	ASSERT_NE(MAP_FAILED, copy);
	sample(S, (uintptr_t)copy + offset, 0, 1);
	stop_sampling(S);
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "print_help copy\n");

	id = memmem(image, size, "\3\0\0\0GNU", 8);
	ASSERT_TRUE(id);
	id[8]++;
	spill("copy", image, size);
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "print_help copy\n");

	ASSERT_EQ(0, rename(".cache", "elsewhere"));
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "[changed] copy\n");
	EXPECT_IN("err", "/copy' has changed since the recording");
	unlink("copy");
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "[unreadable] copy\n");
	free(image);
}

TEST_F(scratch, symbols_can_be_placed_by_hand)
{
	start_sampling(S, "run", 0);
	sample(S, 0x100000000000 + (uintptr_t)print_help - (uintptr_t)own_file().dli_fbase, 0, 1);
	stop_sampling(S);
	EXPECT_EQ(STATUS_OK,
		  REPORT("run", "--hotspots", "--symbols", "/proc/self/exe@0x100000000000"));
	EXPECT_IN("out", "print_help exe\n");
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--hotspots", "--symbols", "run@1000"));
	EXPECT_IN("err", "cannot read --symbols 'run'");
}

TEST_F(scratch, sorting_by_file_adds_up_its_functions)
{
	uintptr_t base = 0x100000000000 - (uintptr_t)own_file().dli_fbase;

	start_sampling(S, "run", 0);
	sample(S, base + (uintptr_t)print_help, 0, 1);
	sample(S, base + (uintptr_t)options_parse, 0, 1);
	stop_sampling(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--hotspots", "--sort", "dso", "--csv", "--symbols",
				    "/proc/self/exe@0x100000000000"));
	EXPECT_IN("out", "\n100.00,2,");
	EXPECT_NOT_IN("out", "function");
	EXPECT_EQ(STATUS_OK, REPORT("run", "--hotspots", "--sort", "dso,sym", "--csv", "--symbols",
				    "/proc/self/exe@0x100000000000"));
	EXPECT_IN("out", "\n50.00,1,");
}

static void list_function(void *context, enum mapping_kind kind, struct mapping *function)
{
	fprintf(stderr, "%s %" PRIx64 "-%" PRIx64 ";", function->name, function->start,
		function->end);
}

TEST_F(scratch, only_sampled_kernel_functions_are_kept)
{
	static const char kallsyms[] =
		"00001000 T first\n00001100 t idle\n00900000 t probe\t[mod]\n"
		"00001200 T second\n00001204 d data\n";
	static const char later[] = "00500000 t loaded\t[new]\n";
	static const uint64_t addresses[] = { 0x10, 0x1000, 0x1080, 0x1203, 0x500000, 0x900001 };
	struct mapping_sink sink = { .found = list_function };

	spill("kallsyms", kallsyms, strlen(kallsyms));
	kallsyms_load("kallsyms");
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		kallsyms_name(addresses[i], &sink);
	EXPECT_STREQ("first 1000-1100;second 1200-1204;probe [mod] 900000-910000;", slurp("err"));

	restart_errors();
	spill("kallsyms", later, strlen(later));
	kallsyms_flush(&sink);
	EXPECT_STREQ("loaded [new] 500000-510000;", slurp("err"));
}

/* One sample that stands for four intervals, and two that stand for one each. */
TEST_F(scratch, a_throttled_tick_weighs_the_intervals_that_it_covers)
{
	start_sampling(S, "run", 0);
	sample(S, (uintptr_t)dispatch, 0, 10);
	S->now[0].record.tick += 3;
	S->now[0].record.tally.throttled++;
	sample(S, (uintptr_t)print_help, 0, 80);
	sample(S, (uintptr_t)dispatch, 0, 10);
	stop_sampling(S);
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "file\n66.67 1 80.00 print_help hotspots_test\n33.33 2 20.00 dispatch");
}

TEST_F(scratch, a_sample_does_not_weigh_for_those_that_were_lost)
{
	start_sampling(S, "run", 0);
	sample(S, (uintptr_t)dispatch, 0, 10);
	for (int i = 0; i < 50; i++)
		synth_lose_tick(S, 0, 10, 0);
	sample(S, (uintptr_t)print_help, 0, 10);
	sample(S, (uintptr_t)dispatch, 0, 10);
	stop_sampling(S);
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "file\n66.67 2 66.67 dispatch hotspots_test\n33.33 1 33.33 print_help");
}

TEST_HARNESS_MAIN
