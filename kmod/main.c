// SPDX-License-Identifier: GPL-2.0
/*
 * Loading touches no counter and needs no PMU: an idle module leaves perf alone,
 * and can tell its users why a machine cannot count.
 */
#include <linux/module.h>

#include "measurement/measurement.h"
#include "pmu/watchdog.h"
#include "task/fixup.h"
#include "task/sched.h"
#include "trigger/trigger.h"
#include "user/device.h"
#include "user/mark.h"

static int __init rawpmc_init(void)
{
	int err;

	err = rawpmc_triggers_init();
	if (err)
		return err;
	err = rawpmc_measurements_init();
	if (err)
		goto exit_triggers;
	err = rawpmc_mark_init();
	if (err)
		goto exit_measurements;
	rawpmc_fixup_init();
	err = rawpmc_device_init();
	if (err)
		goto exit_fixup;
	return 0;

exit_fixup:
	rawpmc_fixup_exit();
	rawpmc_mark_exit();
exit_measurements:
	rawpmc_measurements_exit();
exit_triggers:
	rawpmc_triggers_exit();
	return err;
}

static void __exit rawpmc_exit(void)
{
	rawpmc_device_exit();
	rawpmc_fixup_exit();
	rawpmc_sched_exit();
	rawpmc_mark_exit();
	rawpmc_measurements_exit();
	rawpmc_triggers_exit();
	rawpmc_watchdog_exit();
}

module_init(rawpmc_init);
module_exit(rawpmc_exit);

MODULE_DESCRIPTION("Raw x86 performance counters, as snapshots in a ring");
MODULE_LICENSE("GPL");
MODULE_VERSION(RAWPMC_VERSION);
