// SPDX-License-Identifier: GPL-2.0
/* Root is for the counters only: the rest is done as the user who ran sudo. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/process.h"

static bool ignored;
static char **user_environment;

static bool find_invoker(uid_t *uid, gid_t *gid)
{
	const char *user = getenv("SUDO_UID");
	const char *group = getenv("SUDO_GID");

	if (ignored || geteuid() || !user || !group)
		return false;
	*uid = strtoul(user, NULL, 10);
	*gid = strtoul(group, NULL, 10);
	return *uid != 0;
}

static int take_groups(const struct passwd *user, gid_t gid)
{
	return user ? initgroups(user->pw_name, gid) : setgroups(1, &gid);
}

/* After starting over: pick up the user's umask and environment. */
static int take_over(const char *handover)
{
	char *rest, *text;
	g_autofree char *path = g_strdup_printf("/proc/%ld/environ", strtol(handover, &rest, 10));
	g_autoptr(GStrvBuilder) entries = g_strv_builder_new();
	size_t size;

	if (!g_file_get_contents(path, &text, &size, NULL))
		return fail(
			"lost the environment while starting over; put 'sudo' before the command");
	if (*rest)
		umask(strtoul(rest + 1, NULL, 8));
	for (size_t at = 0; at < size; at += strlen(text + at) + 1)
		g_strv_builder_add(entries, text + at);
	user_environment = g_strv_builder_end(entries);
	free(text);
	return STATUS_OK;
}

int invoker_init(bool as_root, const char *handover)
{
	ignored = as_root;
	return handover ? take_over(handover) : STATUS_OK;
}

void invoker_files_begin(void)
{
	uid_t uid;
	gid_t gid;

	if (!find_invoker(&uid, &gid))
		return;
	/* Root needs no groups, so these can stay. */
	take_groups(getpwuid(uid), gid);
	setfsgid(gid);
	setfsuid(uid);
}

void invoker_files_end(void)
{
	int error = errno;

	setfsuid(geteuid());
	setfsgid(getegid());
	errno = error;
}

char **invoker_environ(void)
{
	return user_environment ?: environ;
}

const char *invoker_getenv(const char *name)
{
	return g_environ_getenv(invoker_environ(), name);
}

const char *invoker_home(void)
{
	const char *home = invoker_getenv("HOME");
	const struct passwd *user;
	uid_t uid = getuid();
	gid_t gid;

	/* sudo may have set it to root's. */
	if (home && *home && (user_environment || !find_invoker(&uid, &gid)))
		return home;
	user = getpwuid(uid);
	return user ? user->pw_dir : "/nonexistent";
}

static int become_user(void)
{
	const struct passwd *user;
	uid_t uid;
	gid_t gid;

	if (!find_invoker(&uid, &gid))
		return 0;
	user = getpwuid(uid);
	if (user) {
		setenv("HOME", user->pw_dir, 1);
		setenv("USER", user->pw_name, 1);
		setenv("LOGNAME", user->pw_name, 1);
	}
	if (take_groups(user, gid) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		return -errno;
	return 0;
}

int invoker_become(void)
{
	int err = become_user();

	environ = invoker_environ();
	return err;
}
