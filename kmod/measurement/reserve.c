// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's advisory reservation of the counters, which keeps perf and rawpmc
 * apart. It is machine-wide, so all measurements share one.
 */
#include <linux/mutex.h>
#include <linux/wait.h>
#include <asm/nmi.h>

#include "measurement/reserve.h"
#include "measurement/writes.h"

static DEFINE_MUTEX(lock);
static DECLARE_WAIT_QUEUE_HEAD(changed);
static unsigned int users;
static unsigned int holds;

/* The reservation records no owner, so these say what is ours to release. */
static const struct rawpmc_family *family;
static unsigned long selects;
static unsigned long counts;

static void release(void)
{
	unsigned int i;

	rawpmc_writes_unwatch();
	for_each_set_bit(i, &selects, RAWPMC_MAX_GENERAL)
		release_evntsel_nmi(rawpmc_bank_msr(&family->reserved_selects, i));
	for_each_set_bit(i, &counts, RAWPMC_MAX_GENERAL)
		release_perfctr_nmi(rawpmc_bank_msr(&family->reserved_counts, i));
	selects = 0;
	counts = 0;
}

/* Both banks: where writes are full-width, perf's claim on the counts reserves nothing. */
static int reserve(const struct rawpmc_pmu *pmu)
{
	unsigned long general = pmu->info.general;
	int err = -EBUSY;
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
	err = rawpmc_writes_watch();
	if (!err)
		return 0;
undo:
	release();
	return err;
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

int rawpmc_reserve_get(const struct rawpmc_pmu *pmu)
{
	int err = lock_when_zero(&holds, true);

	if (err)
		return err;
	if (!users)
		err = reserve(pmu);
	if (!err)
		WRITE_ONCE(users, users + 1);
	mutex_unlock(&lock);
	return err;
}

void rawpmc_reserve_put(void)
{
	mutex_lock(&lock);
	WRITE_ONCE(users, users - 1);
	if (!users)
		release();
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
