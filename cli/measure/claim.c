// SPDX-License-Identifier: GPL-2.0
/* Getting the counters from whoever has them: another measurement, the watchdog or firmware. */
#include <string.h>

#include "measure/measure.h"

/* Other runs pause the watchdog and bring it back at any moment, even just after a refusal. */
#define MAX_ATTEMPTS 8
#define RETRY_NS (50 * NS_PER_MS)

static int pause_watchdog(const struct options *options)
{
	static const char problem[] = "the NMI watchdog is using the counters";
	int err;

	if (options->keep_watchdog)
		return fail(
			"%s; leave out --keep-watchdog, or run 'sudo sysctl kernel.nmi_watchdog=0'",
			problem);
	err = watchdog_pause();
	if (err == -EACCES || err == -EPERM || err == -EROFS)
		return need_root(problem, "run 'sudo sysctl kernel.nmi_watchdog=0'");
	if (err)
		return fail("%s, and cannot be paused: %s", problem, strerror(-err));
	return STATUS_OK;
}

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
	return refusal == RAWPMC_REFUSED_CPU_TAKEN ||
	       (refusal == RAWPMC_REFUSED_THREAD_TAKEN && options->pid);
}

static int configure_when_free(const struct claim *claim, const struct options *options,
			       uint32_t *refusal)
{
	for (bool told = false;; told = true) {
		int err = claim->configure(claim->owner, refusal);

		if (!is_worth_waiting(*refusal, options) || !options->wait ||
		    signals_stop_request())
			return err;
		if (!told)
			note("waiting: %.*s",
			     (int)(strrchr(rawpmc_last_error(), ';') - rawpmc_last_error()),
			     rawpmc_last_error());
		signals_wait(NULL, 0, RETRY_NS);
	}
}

int claim_counters(const struct claim *claim, const struct options *options)
{
	static bool told;
	bool paused = false;
	uint32_t refusal;
	int err, status;

	for (int attempt = 1;; attempt++) {
		err = configure_when_free(claim, options, &refusal);
		if (attempt == MAX_ATTEMPTS ||
		    (refusal != RAWPMC_REFUSED_RESERVED && refusal != RAWPMC_REFUSED_COUNTER_BUSY))
			break;
		if (rawpmc_watchdog_is_on()) {
			status = pause_watchdog(options);
			if (status)
				return status;
			paused = true;
		} else if (refusal == RAWPMC_REFUSED_COUNTER_BUSY && !avoid_busy_counters(claim)) {
			break;
		}
	}
	if (!refusal && paused && !told)
		note("the NMI watchdog is paused until the run ends");
	told |= paused;
	if (is_worth_waiting(refusal, options) && !options->wait)
		return fail("%s, as --wait does", rawpmc_last_error());
	return explain_error(err);
}
