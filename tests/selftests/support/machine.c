// SPDX-License-Identifier: GPL-2.0
/* The state of the machine that a test runs on. */
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <sys/prctl.h>
#include <time.h>

#include "support.h"

#define WATCHDOG "/proc/sys/kernel/nmi_watchdog"

void give_up(const char *file, int line, const char *what)
{
	printf("# %s:%d: %s failed (%s)\n", file, line, what, strerror(errno));
	fflush(stdout);
	abort();
}

bool is_near(int64_t wanted, int64_t seen, uint64_t slack)
{
	if ((uint64_t)llabs(seen - wanted) <= slack)
		return true;
	fprintf(stderr, "# wanted %lld, saw %lld\n", (long long)wanted, (long long)seen);
	return false;
}

bool on_debug_kernel(void)
{
	return !strcmp(getenv("RAWPMC_RIG_KERNEL") ?: "", "debug");
}

int counted_cpu(void)
{
	return sysconf(_SC_NPROCESSORS_CONF) > 2 ? 2 : 1;
}

const char *machine_unfit(bool rig_only)
{
	if (rig_only && !rig_present())
		return "it needs the simulated PMU";
	if (geteuid())
		return "it needs root";
	if (sysconf(_SC_NPROCESSORS_ONLN) <= counted_cpu())
		return "it needs a CPU to count on and one to watch from";
	return NULL;
}

void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set));
}

bool write_setting(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written = fd >= 0 && write(fd, text, strlen(text)) > 0;

	close(fd);
	return written;
}

bool watchdog_get(void)
{
	int fd = open(WATCHDOG, O_RDONLY);
	char value = '0';

	if (fd >= 0)
		must(read(fd, &value, 1) == 1);
	close(fd);
	return value == '1';
}

void watchdog_set(bool on)
{
	if (watchdog_get() != on)
		write_setting(WATCHDOG, on ? "1" : "0");
}

/* The kernel's threads whose names start with @prefix. Priority 0 is that of ordinary tasks. */
static void set_kthread_priority(const char *prefix, int priority)
{
	glob_t names;

	must(!glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &names));
	for (size_t i = 0; i < names.gl_pathc; i++) {
		FILE *file = fopen(names.gl_pathv[i], "re");
		char name[32];

		if (file && fgets(name, sizeof(name), file) &&
		    !strncmp(name, prefix, strlen(prefix)))
			must(!sched_setscheduler(atoi(names.gl_pathv[i] + strlen("/proc/")),
						 priority ? SCHED_FIFO : SCHED_OTHER,
						 &(struct sched_param){ priority }));
		if (file)
			fclose(file);
	}
	globfree(&names);
}

/*
 * Set the machine up as for a poller on a CPU that is not isolated. Otherwise Linux's own RCU can
 * stop, and with it whoever adds or removes a tracepoint: idle CPUs hand their timers to the busy
 * one, and softirqs that have been left to a thread wait for it. Work queues still starve there.
 */
void allow_pollers(bool allow)
{
	must(write_setting("/proc/sys/kernel/sched_rt_runtime_us", allow ? "-1" : "950000"));
	write_setting("/proc/sys/kernel/timer_migration", allow ? "0" : "1");
	set_kthread_priority("ksoftirqd/", allow ? POLLER_PRIORITY + 1 : 0);
	set_kthread_priority("ktimers/", allow ? POLLER_PRIORITY + 1 : 1);
	set_kthread_priority("rcuc/", allow ? POLLER_PRIORITY + 1 : 1);
	/* For the work that earlier tests have left queued. */
	if (allow)
		usleep(200000);
}

void set_online(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	must(write_setting(path, online ? "1" : "0"));
}

void machine_prepare(void)
{
	char cpu[16];

	snprintf(cpu, sizeof(cpu), "%d", counted_cpu());
	setenv("CPU", cpu, 1);
	move_to(0);
	watchdog_set(false);
	if (rig_present())
		rig_reset();
}

void machine_restore(bool watchdog)
{
	if (rig_present())
		rig_reset();
	registers_unseed();
	watchdog_set(watchdog);
}

uint64_t tolerance(uint64_t count)
{
	return rig_present() ? 0 : count / 50 + 100000;
}

void become(const char *user)
{
	const struct passwd *entry = getpwnam(user);

	must(entry && !initgroups(user, entry->pw_gid));
	must(!setgid(entry->pw_gid) && !setuid(entry->pw_uid));
	prctl(PR_SET_DUMPABLE, 1);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}
