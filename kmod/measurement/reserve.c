// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's advisory reservation of the counters, which keeps perf off the whole machine.
 * The first measurement that uses counters decides whether it is taken, and it then serves all
 * until the last has ended. Without it, each measurement has placeholders on its own CPUs.
 */
#include <linux/mutex.h>
#include <linux/wait.h>
#include <asm/nmi.h>

#include "measurement/reserve.h"
#include "measurement/writes.h"
#include "pmu/watchdog.h"

static DEFINE_MUTEX(lock);
static DECLARE_WAIT_QUEUE_HEAD(changed);
static unsigned int users;
static unsigned int holds;

/* The reservation records no owner, so these say what is ours to release. */
static const struct rawpmc_family *family;
static unsigned long selects;
static unsigned long counts;
static bool paused_watchdog;

static void release(void)
{
	unsigned int i;

	for_each_set_bit(i, &selects, RAWPMC_MAX_GENERAL)
		release_evntsel_nmi(rawpmc_bank_msr(&family->reserved_selects, i));
	for_each_set_bit(i, &counts, RAWPMC_MAX_GENERAL)
		release_perfctr_nmi(rawpmc_bank_msr(&family->reserved_counts, i));
	selects = 0;
	counts = 0;
}

/* Both banks: where writes are full-width, perf's claim on the counts reserves nothing. */
static bool reserve(const struct rawpmc_pmu *pmu)
{
	unsigned long general = pmu->info.general;
	unsigned int i;

	family = pmu->family;
	for_each_set_bit(i, &general, RAWPMC_MAX_GENERAL) {
		if (!reserve_perfctr_nmi(rawpmc_bank_msr(&family->reserved_counts, i)))
			goto undo;
		__set_bit(i, &counts);
		if (!reserve_evntsel_nmi(rawpmc_bank_msr(&family->reserved_selects, i)))
			goto undo;
		__set_bit(i, &selects);
	}
	return true;
undo:
	release();
	return false;
}

/* A watchdog that was turned on under the reservation is dead without a word, so it starts anew. */
static void leave_machine(void)
{
	release();
	if ((paused_watchdog || rawpmc_watchdog_is_on()) &&
	    (rawpmc_watchdog_set(false) || rawpmc_watchdog_set(true)))
		pr_warn("cannot turn the NMI watchdog back on; set kernel.nmi_watchdog\n");
	paused_watchdog = false;
}

static enum rawpmc_refusal take_machine(const struct rawpmc_pmu *pmu, u32 flags)
{
	/* Their placeholders are perf events. */
	if (users)
		return RAWPMC_REFUSED_RESERVED;
	if (reserve(pmu))
		return RAWPMC_REFUSED_NOTHING;
	if (!rawpmc_watchdog_is_on())
		return RAWPMC_REFUSED_RESERVED;
	if (!rawpmc_watchdog_may_pause(flags) || rawpmc_watchdog_set(false))
		return RAWPMC_REFUSED_WATCHDOG;
	paused_watchdog = true;
	if (reserve(pmu))
		return RAWPMC_REFUSED_NOTHING;
	leave_machine();
	return RAWPMC_REFUSED_RESERVED;
}

/* KVM's mediated PMU ignores the reservation, and yields only to perf's events. */
static bool wants_reservation(const struct rawpmc_pmu *pmu, u32 flags)
{
	if (!(pmu->info.features & RAWPMC_PMU_BESIDE_PERF))
		return true;
	/* PEBS has its buffer from the placeholder. */
	if (flags & RAWPMC_CONFIG_PRECISE)
		return false;
	if (IS_ENABLED(CONFIG_PERF_GUEST_MEDIATED_PMU) &&
	    (boot_cpu_has(X86_FEATURE_VMX) || boot_cpu_has(X86_FEATURE_SVM)))
		return false;
	return (flags & RAWPMC_CONFIG_EXCLUSIVE) && !pmu->family->unreserved;
}

/* Returns with the lock held once *@count is 0. */
static int lock_when_zero(const unsigned int *count, bool wait)
{
	for (;;) {
		if (mutex_lock_killable(&lock))
			return -EINTR;
		if (!*count)
			return 0;
		mutex_unlock(&lock);
		if (!wait)
			return -EAGAIN;
		if (wait_event_interruptible(changed, !READ_ONCE(*count)))
			return -ERESTARTSYS;
	}
}

static void drop_user(void)
{
	WRITE_ONCE(users, users - 1);
	if (users)
		return;
	rawpmc_writes_unwatch();
	if (selects)
		leave_machine();
}

int rawpmc_reserve_get(struct rawpmc_measurement *measurement, struct rawpmc_config *config)
{
	const struct rawpmc_pmu *pmu = &measurement->cpus[0]->counters.pmu;
	u32 flags = measurement->params.flags;
	int err;

	if (!measurement->counters)
		return 0;
	err = lock_when_zero(&holds, true);
	if (err)
		return err;
	if (!selects && wants_reservation(pmu, flags))
		config->refusal = take_machine(pmu, flags);
	err = rawpmc_refusal_errno(config->refusal);
	if (!err) {
		err = users ? 0 : rawpmc_writes_watch();
		WRITE_ONCE(users, users + 1);
		measurement->uses_hardware = true;
		measurement->reserved = selects;
	}
	mutex_unlock(&lock);
	return err;
}

void rawpmc_reserve_put(struct rawpmc_measurement *measurement)
{
	if (!measurement->uses_hardware)
		return;
	measurement->uses_hardware = false;
	mutex_lock(&lock);
	drop_user();
	mutex_unlock(&lock);
	wake_up_all(&changed);
}

int rawpmc_reserve_hold_idle(bool wait)
{
	int err = lock_when_zero(&users, wait);

	if (err)
		return err;
	WRITE_ONCE(holds, holds + 1);
	mutex_unlock(&lock);
	return 0;
}

void rawpmc_reserve_end_hold(void)
{
	mutex_lock(&lock);
	WRITE_ONCE(holds, holds - 1);
	mutex_unlock(&lock);
	wake_up_all(&changed);
}
