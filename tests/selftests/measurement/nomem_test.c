// SPDX-License-Identifier: GPL-2.0
/* Each allocation of the set-up fails in turn. It needs a kernel with fault injection. */
#include "harness.h"
#include "support/support.h"

#define FAIL_NTH "/proc/thread-self/fail-nth"

MACHINE_FIXTURE(rig, true);

/* Returns whether the failure was still pending. */
static bool fail_nth(int fd, int nth)
{
	char text[16] = "";
	/* If it was, it may strike this very read, or the write after it. */
	bool pending = pread(fd, text, sizeof(text) - 1, 0) < 0 || atoi(text);

	must(dprintf(fd, "%d", nth) > 0 || dprintf(fd, "%d", nth) > 0);
	return pending;
}

static void fail_each_allocation(struct __test_metadata *_metadata, uint32_t flags)
{
	struct registers wanted = registers_seed(counted_cpu());
	int fd = open(FAIL_NTH, O_RDWR), failures = 0;
	bool pending = false;

	if (fd < 0)
		SKIP(return, "this kernel has no fault injection");
	shell("cd /sys/kernel/debug; for kind in failslab fail_page_alloc; do echo N >$kind/ignore-gfp-wait; echo 0 >$kind/verbose; done;"
	      "echo 0 >fail_page_alloc/min-order; echo N >fail_page_alloc/ignore-gfp-highmem");

	for (int nth = 1; !pending; nth++) {
		struct request request;
		int err;

		request_init(&request, ALL_INSTRUCTIONS, MS);
		request_add(&request, RAWPMC_EVENT_PAGE_FAULTS, 0,
			    RAWPMC_SELECT_USR | RAWPMC_SELECT_OS);
		request.config.params.flags = flags;
		request.config.params.nr_slots = RAWPMC_MIN_SLOTS;

		fail_nth(fd, nth);
		err = rawpmc_open(&request.pmc);
		err = err ?: rawpmc_configure(request.pmc, &request.config);
		err = err   ?:
			      rawpmc_reader_open_one(&request.reader, counted_cpu(),
						     request.config.id, 0);
		err = err ?: rawpmc_start(request.pmc);
		pending = fail_nth(fd, 0);
		request_close(&request);

		/* Copies from user space can be made to fail too. */
		ASSERT_TRUE(!err || err == -ENOMEM || err == -EFAULT)
		TH_LOG("failure %d gave %d", nth, err);
		ASSERT_TRUE(registers_are(counted_cpu(), &wanted));
		failures += !!err;
	}
	TH_LOG("%d failures", failures);
	EXPECT_GT(failures, 10);
}

TEST_F_TIMEOUT(rig, a_failed_allocation_changes_nothing, 3600)
{
	fail_each_allocation(_metadata, RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_ANY_TASK);
}

TEST_F_TIMEOUT(rig, nor_does_one_for_a_thread_that_counts_itself, 3600)
{
	fail_each_allocation(_metadata, SELF_FLAGS);
}

TEST_HARNESS_MAIN
