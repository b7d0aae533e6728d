// SPDX-License-Identifier: GPL-2.0
/*
 * Whether anything here can run a guest with VMX. PEBS goes on in a guest, and writes its records
 * through the guest's page tables. At a VM entry KVM turns off only the PEBS that perf knows of.
 */
#include <linux/module.h>
#include <linux/namei.h>
#include <linux/smp.h>

#include "pmu/sampler.h"

static const char *const names[] = { "kvm_intel", "vboxdrv", "vmmon" };

/* A bit for each name, and one more if there was no way to tell. */
static unsigned long loaded;
static void (*stop_sampling)(void *unused);

bool rawpmc_may_run_guests(void)
{
	return READ_ONCE(loaded);
}

static int module_changes(struct notifier_block *block, unsigned long state, void *data)
{
	int index = match_string(names, ARRAY_SIZE(names), ((struct module *)data)->name);

	if (index >= 0 && state == MODULE_STATE_COMING) {
		set_bit(index, &loaded);
		on_each_cpu(stop_sampling, NULL, true);
	} else if (index >= 0 && state == MODULE_STATE_GOING) {
		clear_bit(index, &loaded);
	}
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = module_changes };

/* One that is built in is there too. Only whoever loads this module has a /sys to be trusted. */
static bool is_in_sysfs(const char *name)
{
	char text[sizeof("/sys/module/") + MODULE_NAME_LEN];
	struct path path;

	snprintf(text, sizeof(text), "/sys/module/%s", name);
	if (kern_path(text, 0, &path))
		return false;
	path_put(&path);
	return true;
}

int rawpmc_hypervisors_init(void (*stop)(void *unused))
{
	unsigned int i;
	int err;

	stop_sampling = stop;
	err = register_module_notifier(&notifier);
	for (i = 0; i < ARRAY_SIZE(names); i++)
		if (is_in_sysfs(names[i]))
			set_bit(i, &loaded);
	if (!is_in_sysfs(KBUILD_MODNAME))
		set_bit(i, &loaded);
	return err;
}

void rawpmc_hypervisors_exit(void)
{
	unregister_module_notifier(&notifier);
}
