// SPDX-License-Identifier: GPL-2.0
/* Event 0x2e, whose unit mask means one thing on a P6 and another on later Intel cores. */
#include "harness.h"
#include "support/support.h"

MACHINE_FIXTURE(rig, true);

/* From cold caches: twice through more than the first level holds, and less than the second. */
static __attribute__((noinline)) uint64_t count_sweeps(uint64_t code)
{
	static volatile char memory[256 << 10];
	struct request request;
	uint64_t total;

	request_init(&request, code | RAWPMC_SELECT_USR, 0);
	request_prepare(&request);
	rig_set(RIG_THIS_CPU, RIG_FLUSH_MODELS, 0);
	rawpmc_start(request.pmc);
	for (size_t at = 0; at < 2 * sizeof(memory); at += 64)
		memory[at % sizeof(memory)]++;
	rawpmc_stop(request.pmc);
	total = request_stop(&request);
	request_close(&request);
	return total;
}

static void on_pentium_m(struct __test_metadata *_metadata)
{
	uint64_t all, hits, misses;

	move_to(counted_cpu());
	/* Once to have the pages in place. */
	count_sweeps(0x0f2e);
	all = count_sweeps(0x0f2e);
	hits = count_sweeps(0x0e2e);
	misses = count_sweeps(0x012e);
	TH_LOG("%llu = %llu + %llu", (__u64)all, (__u64)hits, (__u64)misses);
	EXPECT_GE(hits, 4096);
	EXPECT_GE(misses, 4096);
	EXPECT_EQ(all, hits + misses);
}

static void on_later_cores(struct __test_metadata *_metadata)
{
	struct job meter = job_start("exec rawpmc -c $CPU -e 0x0f2e -i 1ms");
	struct result run;

	wait_measured(counted_cpu());
	EXPECT_EQ(0x430f2e, msr_read(counted_cpu(), select_msr(0)));
	run = job_signal(meter, SIGINT);
	EXPECT_STATUS(run, 0);
	*strchrnul(run.err, '\n') = '\0';
	EXPECT_CONTAINS(run.err, "P6 encoding");
	EXPECT_CONTAINS(run.err, "0x4f2e");
}

TEST_F(rig, the_p6_encoding_is_counted_or_noted)
{
	if (pmu_of(counted_cpu()).kind == RAWPMC_PMU_P6)
		on_pentium_m(_metadata);
	else
		on_later_cores(_metadata);
}

TEST_HARNESS_MAIN
