// SPDX-License-Identifier: GPL-2.0
/* Getting the counters from whoever has them: perf, another measurement or firmware. */
#include <string.h>

#include "measure/measure.h"

#define FIRST_RETRY_NS (50 * NS_PER_MS)
/* Each attempt on the whole machine restarts the NMI watchdog, which says so in the log. */
#define LAST_PERF_RETRY_NS (2 * NS_PER_SEC)

static bool avoid_busy_counters(const struct claim *claim)
{
	int err;

	invoker_files_begin();
	err = claim->plan_again(claim->owner);
	invoker_files_end();
	return !err;
}

/* CMD inherits our own measurement, if we are in one, so waiting for that would never end. */
static bool is_worth_waiting(uint32_t refusal, const struct options *options)
{
	return refusal == RAWPMC_REFUSED_CPU_TAKEN || refusal == RAWPMC_REFUSED_RESERVED ||
	       (refusal == RAWPMC_REFUSED_THREAD_TAKEN && options->pid);
}

int claim_counters(const struct claim *claim, const struct options *options)
{
	bool waits = options->request.flags & RAWPMC_REQUEST_EVERY_CPU, told = false;
	uint64_t retry_ns = FIRST_RETRY_NS;
	uint32_t refusal;
	int err;

	while ((err = claim->configure(claim->owner, &refusal))) {
		if (refusal == RAWPMC_REFUSED_COUNTER_BUSY && avoid_busy_counters(claim))
			continue;
		if (!is_worth_waiting(refusal, options) || signals_stop_request())
			break;
		if (!waits)
			return fail("%s, as --wait does", rawpmc_last_error());
		if (!told)
			note("waiting: %.*s",
			     (int)(strrchr(rawpmc_last_error(), ';') - rawpmc_last_error()),
			     rawpmc_last_error());
		told = true;
		signals_wait(NULL, 0, retry_ns);
		if (refusal == RAWPMC_REFUSED_RESERVED)
			retry_ns = MIN(2 * retry_ns, LAST_PERF_RETRY_NS);
	}
	return explain_error(err);
}
