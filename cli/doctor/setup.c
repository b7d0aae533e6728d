// SPDX-License-Identifier: GPL-2.0
/* The doctor's checks that need no counter. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor/doctor.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define WATCHDOG_SWITCH "/proc/sys/kernel/nmi_watchdog"
#define PAUSE_PARAMETER "/sys/module/rawpmc/parameters/pause_watchdog"
#define GROUP "rawpmc"
#define JOIN_GROUP "sudo usermod -aG " GROUP " $USER, and log in again"
#define GIVE_TO_GROUP "sudo chgrp " GROUP " " RAWPMC_DEVICE " && sudo chmod g+rw " RAWPMC_DEVICE
#define EFI_ATTRIBUTES_SIZE 4
#define NETBURST_FAMILY 15

struct long_text read_setting(const char *path)
{
	struct long_text setting = { "" };
	FILE *file = fopen(path, "re");

	if (file) {
		setting.text[fread(setting.text, 1, sizeof(setting.text) - 1, file)] = '\0';
		fclose(file);
	}
	return setting;
}

void diagnose_no_pmu(struct diagnosis *diagnosis, const struct rawpmc_pmu_info *pmu)
{
	/* QEMU's default CPUs claim the Pentium 4's family, so this comes first. */
	if (pmu->features & RAWPMC_PMU_HYPERVISOR)
		diagnose(diagnosis, VERDICT_FAIL, "pmu", VIRTUAL_PMU_FIX ", or use bare metal",
			 "this virtual machine has no PMU");
	else if (pmu->vendor == RAWPMC_VENDOR_INTEL && pmu->family == NETBURST_FAMILY)
		diagnose(diagnosis, VERDICT_FAIL, "pmu", "use perf on this machine",
			 "this is a Pentium 4 (NetBurst), whose PMU rawpmc does not drive");
	else
		diagnose(diagnosis, VERDICT_FAIL, "pmu",
			 "use an Intel CPU from the Pentium Pro on, or an AMD one from the K7 on",
			 "this CPU has no PMU that rawpmc knows");
}

/* The module is the judge of the PMU; without it, CPUID shows what loading it would not cure. */
static void check_cpuid(struct diagnosis *diagnosis)
{
	const struct rawpmc_identity *cpu = rawpmc_identify(NULL);

	if (!cpu->has_pmu)
		diagnose_no_pmu(diagnosis, cpu->pmu);
	else if (cpu->pmu->features & RAWPMC_PMU_HYPERVISOR)
		diagnose(diagnosis, VERDICT_NOTE, "pmu", NULL,
			 "%s in a virtual machine, whose counters may not be real", cpu->name);
}

static void check_signing(struct diagnosis *diagnosis, bool loaded)
{
	struct long_text lockdown = read_setting("/sys/kernel/security/lockdown");
	bool confidential = strstr(lockdown.text, "[confidentiality]");
	bool locked = confidential || strstr(lockdown.text, "[integrity]");
	bool secure_boot = read_setting(SECURE_BOOT).text[EFI_ATTRIBUTES_SIZE] == 1;
	bool enforced = read_setting("/sys/module/module/parameters/sig_enforce").text[0] == 'Y';

	if (!loaded && (locked || secure_boot || enforced))
		diagnose(
			diagnosis, VERDICT_FAIL, "lockdown",
			"sign rawpmc.ko and enrol the key (with DKMS: sudo mokutil --import /var/lib/dkms/mok.pub, then reboot), or turn Secure Boot and lockdown off",
			"%s, so only signed modules load",
			secure_boot ? "Secure Boot is on" :
			locked	    ? "the kernel is locked down" :
				      "module.sig_enforce is set");
	else if (confidential)
		diagnose(diagnosis, VERDICT_NOTE, "lockdown", NULL,
			 "lockdown=confidentiality forbids kfunc:, epc-* and kernel addresses");
	else
		diagnose(diagnosis, VERDICT_PASS, "lockdown", NULL,
			 "nothing here blocks the module");
}

/* Without the udev rule, as after a plain insmod, the device is not the group's. */
static const char *permission_fix(void)
{
	const struct group *group = getgrnam(GROUP);
	const struct passwd *user = getpwuid(getuid());
	struct stat device;

	if (!group)
		return "use sudo, or run 'sudo make install-dkms' for the udev rule, and then: " JOIN_GROUP;
	if (!stat(RAWPMC_DEVICE, &device) &&
	    (device.st_gid != group->gr_gid || (device.st_mode & 060) != 060))
		return group_member(group->gr_gid) ?
			       "no udev rule gave it to your group: " GIVE_TO_GROUP :
			       "use sudo, or: " GIVE_TO_GROUP " && " JOIN_GROUP;
	if (group_member(group->gr_gid))
		return "you are in its group, so something else forbids it, such as SELinux or a container's list of devices";
	if (user && g_strv_contains((const char *const *)group->gr_mem, user->pw_name))
		return "you joined the group " GROUP
		       " after this login; log in again, or run: newgrp " GROUP;
	return "use sudo, or: " JOIN_GROUP;
}

/* Returns whether the device opens. */
static bool check_device(struct diagnosis *diagnosis)
{
	struct rawpmc *pmc = NULL;
	int error = rawpmc_open(&pmc);
	bool loaded = !access("/sys/module/rawpmc", F_OK);

	rawpmc_close(pmc);
	if (loaded || !error)
		diagnose(diagnosis, VERDICT_PASS, "module", NULL, "rawpmc is loaded");
	else
		diagnose(diagnosis, VERDICT_FAIL, "module",
			 "sudo modprobe rawpmc, or where you built it: sudo insmod rawpmc.ko",
			 "the rawpmc module is not loaded");
	check_signing(diagnosis, loaded || !error);

	if (!error)
		diagnose(diagnosis, VERDICT_PASS, "permission", NULL, RAWPMC_DEVICE " opens");
	else if (error == -EACCES || error == -EPERM)
		diagnose(diagnosis, VERDICT_FAIL, "permission", permission_fix(),
			 "this user may not open " RAWPMC_DEVICE);
	else if (loaded)
		diagnose(diagnosis, VERDICT_FAIL, "permission",
			 "in a container, pass the device in: --device " RAWPMC_DEVICE,
			 "cannot open " RAWPMC_DEVICE ": %s", strerror(-error));
	return !error;
}

/* Returns whether it leaves the counters. */
static bool check_watchdog(struct diagnosis *diagnosis)
{
	if (read_setting(WATCHDOG_SWITCH).text[0] != '1') {
		diagnose(diagnosis, VERDICT_PASS, "watchdog", NULL, "the NMI watchdog is off");
		return true;
	}
	if (read_setting(PAUSE_PARAMETER).text[0] != 'N') {
		diagnose(diagnosis, VERDICT_PASS, "watchdog", NULL,
			 "the NMI watchdog is on; rawpmc pauses it for each run");
		return true;
	}
	diagnose(diagnosis, VERDICT_FAIL, "watchdog",
		 "as root, write Y to " PAUSE_PARAMETER ", or run sysctl kernel.nmi_watchdog=0",
		 "the NMI watchdog holds the counters, and the administrator forbids pausing it");
	return false;
}

bool check_setup(struct diagnosis *diagnosis)
{
	bool opens = check_device(diagnosis);
	bool unheld = check_watchdog(diagnosis);

	if (!opens || !unheld)
		check_cpuid(diagnosis);
	return opens && unheld;
}
