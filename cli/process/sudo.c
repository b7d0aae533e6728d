// SPDX-License-Identifier: GPL-2.0
/* Starting over as root. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/process.h"

/*
 * sudo resets the environment and the umask, which would have CMD do different work.
 * The environment may hold secrets, so it is not passed as arguments: a process stays
 * behind for root to read it from.
 */
static pid_t leave_environment(void)
{
	pid_t holder = fork();

	if (holder)
		return holder;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	closefrom(0);
	_exit(pause());
}

static void restart(const char *command, char *const *arguments)
{
	char *self = realpath("/proc/self/exe", NULL);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *handover = NULL;
	g_auto(GStrv) argv = NULL;
	mode_t mask = umask(0);

	umask(mask);
	handover = g_strdup_printf("--restarted=%d:%o", leave_environment(), mask);
	g_strv_builder_add_many(words, "sudo", self, command, handover, NULL);
	g_strv_builder_addv(words, (const char **)arguments);
	argv = g_strv_builder_end(words);
	/* CMD inherits these CPUs, and has to be free to run on the counted ones. */
	cpuset_bind(affinity_original());
	if (self)
		execvp(argv[0], argv);
	print_error("cannot run sudo: %s", strerror(errno));
	free(self);
}

int start_over_as_root(const char *command, char *const *arguments)
{
	const char *fix, *problem = root_problem(&fix);

	if (command && geteuid() && isatty(STDIN_FILENO) && isatty(STDERR_FILENO)) {
		note("%s; starting over with sudo (--no-sudo declines)", problem);
		restart(command, arguments);
	}
	if (!fix)
		fix = geteuid() ? "put 'sudo' before the command" : "run it outside the container";
	return fail("%s; %s", problem, fix);
}
