// SPDX-License-Identifier: GPL-2.0
/* "rawpmc roofline" on loops of known bytes and operations, with the uncore and without it. */
#include "harness.h"
#include "support/support.h"

#define ARRAY_BYTES (4ULL << 20)
#define ELEMENTS (ARRAY_BYTES / sizeof(double))
#define SCRIPT "/tmp/rawpmc-test-roofline.gp"
#define AS_BOB "sudo -u bob env PATH=$PATH "
#define ROOFLINE "rawpmc roofline -q --csv -o " SCRIPT

static bool has_uncore(void)
{
	return !(pmu_of(0).features & RAWPMC_PMU_HYPERVISOR);
}

static const char *cell(struct result result, const char *region, const char *column)
{
	struct csv csv = csv_parse(result.out);

	for (int row = 0; row < csv.nr_rows; row++)
		if (!strcmp(csv_cell(&csv, row, "region"), region))
			return csv_cell(&csv, row, column);
	printf("# no region '%s' in: %s%s", region, result.out, result.err);
	abort();
}

static char *take_script(void)
{
	return shell("cat " SCRIPT "; rm " SCRIPT).out;
}

MACHINE_FIXTURE(roofline, true)

TEST_F(roofline, each_region_stands_under_its_roof)
{
	struct result result = shell(ROOFLINE " -c 0-1 -- triad triad:12 polynomial:1");
	/* Cache misses leave out the write-backs. */
	uint64_t bytes = 12 * (has_uncore() ? 4 : 3) * ARRAY_BYTES;
	const char *script = take_script();

	ASSERT_STATUS(result, 0);
	EXPECT_EQ(12 * 2 * ELEMENTS, atoll(cell(result, "triad", "flop")));
	EXPECT_EQ(32 * ELEMENTS, atoll(cell(result, "polynomial", "flop")));
	EXPECT_EQ((12 * 2 + 32) * ELEMENTS, atoll(cell(result, "(program)", "flop")));
	EXPECT_NEAR(bytes, atoll(cell(result, "triad", "bytes")), bytes / 50);
	EXPECT_STREQ("memory", cell(result, "triad", "roof"));
	EXPECT_STREQ("compute", cell(result, "polynomial", "roof"));
	EXPECT_NEAR(92, atoi(cell(result, "polynomial", "percent_of_roof")), 8);
	EXPECT_STREQ("1", cell(result, "polynomial", "cpus"));

	/* The rig takes 1 ns for each instruction, and of 16 in the kernel 14 do 2 operations. */
	EXPECT_NEAR(1750, 1000 * atof(cell(result, "triad", "peak_gflops")), 20);
	EXPECT_CONTAINS(script, "title \"polynomial\"");
	EXPECT_CONTAINS(script, has_uncore() ? "sockets" : "No uncore");
	EXPECT_CONTAINS(cell(result, "triad", "bytes_from"),
			has_uncore() ? "uncore" : "cache-misses");
}

TEST_F(roofline, without_root_it_says_how_to_go_on)
{
	struct result result = shell("chmod o+rw " RAWPMC_DEVICE "; " AS_BOB ROOFLINE
				     " -c 0 -- triad polynomial:1");

	if (has_uncore()) {
		EXPECT_STATUS(result, 1);
		EXPECT_CONTAINS(result.err, "--no-uncore");
		result = shell(AS_BOB ROOFLINE
			       " --no-uncore --title '`x`' -c 0 -- triad polynomial:1");
		EXPECT_CONTAINS(shell("cat " SCRIPT).out, "\"\\0140x\\0140\"");
	}
	shell("chmod o-rw " RAWPMC_DEVICE);
	ASSERT_STATUS(result, 0);
	EXPECT_EQ(32 * ELEMENTS, atoll(cell(result, "polynomial", "flop")));
	EXPECT_CONTAINS(take_script(), "No uncore");
}

TEST_F(roofline, a_mistake_runs_nothing_and_keeps_the_old_picture)
{
	struct result result;

	shell("echo old >" SCRIPT);
	EXPECT_STATUS(shell(ROOFLINE), 2);
	EXPECT_STATUS(shell(ROOFLINE " -- no-such-program"), 127);
	result = shell("rawpmc roofline -o picture.jpg -- echo ran");
	EXPECT_STATUS(result, 2);
	EXPECT_STREQ("", result.out);
	EXPECT_STREQ("old\n", take_script());
}

TEST_F(roofline, the_bandwidth_is_refused_where_there_is_no_uncore)
{
	struct result result = shell("rawpmc -M memory-bandwidth -- true");

	EXPECT_STATUS(result, has_uncore() ? 0 : 2);
	EXPECT_CONTAINS(result.err,
			has_uncore() ? "memory-gb-per-s" : "a virtual machine has no uncore");
}

TEST_HARNESS_MAIN
