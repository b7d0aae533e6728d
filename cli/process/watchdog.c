// SPDX-License-Identifier: GPL-2.0
/*
 * Pausing the NMI watchdog, which holds the counters on a stock machine.
 *
 * A guardian process turns it back on, so that not even kill -9 leaves it off. It
 * waits for this process to let go and then for the module to be idle: a watchdog
 * that is turned on while anyone holds the counters stays dead without a word.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/process.h"

#define RESTORE_WAIT_MS 2000

/* Our end of a socket whose other end only the guardian has. */
static int guardian_socket = -1;
static volatile sig_atomic_t has_let_go;

static int guard(int socket_fd, int switch_fd)
{
	struct rawpmc *pmc;
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	/* A name that 'pkill rawpmc' does not match. */
	prctl(PR_SET_NAME, "pmc-guardian");

	/* It must keep no measurement, pipe or directory of its parent's alive. */
	if (dup2(socket_fd, STDIN_FILENO) < 0 || dup2(switch_fd, STDOUT_FILENO) < 0 || chdir("/"))
		return 1;
	closefrom(STDERR_FILENO);
	if (write(STDIN_FILENO, "", 1) != 1)
		return 1;
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;

	/* A module that has been unloaded holds nothing. */
	if (!rawpmc_open(&pmc))
		rawpmc_hold_idle(pmc, true);
	if (pwrite(STDOUT_FILENO, "1", 1, 0) != 1)
		return 1;
	rawpmc_close(pmc);
	return 0;
}

static int start_guardian(int switch_fd)
{
	int ends[2];
	pid_t child;
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	child = fork();
	if (!child) {
		/* Out of the process group, and no child of ours to be counted or waited for. */
		setsid();
		_exit(fork() ? 0 : guard(ends[1], switch_fd));
	}
	close(ends[1]);
	if (child > 0)
		waitpid(child, NULL, 0);
	if (read(ends[0], &byte, 1) != 1) {
		close(ends[0]);
		return -EAGAIN;
	}
	guardian_socket = ends[0];
	return 0;
}

int watchdog_pause(void)
{
	int fd = open(WATCHDOG_SWITCH, O_WRONLY | O_CLOEXEC);
	int err = 0;

	if (fd < 0)
		return -errno;
	if (has_let_go)
		watchdog_release();
	if (guardian_socket < 0)
		err = start_guardian(fd);
	if (!err && pwrite(fd, "0", 1, 0) != 1)
		err = -errno;
	close(fd);
	return err;
}

static bool module_is_idle(void)
{
	struct rawpmc *pmc;
	bool idle = rawpmc_open(&pmc) || !rawpmc_hold_idle(pmc, false);

	rawpmc_close(pmc);
	return idle;
}

void watchdog_let_go(void)
{
	has_let_go = guardian_socket >= 0 && !shutdown(guardian_socket, SHUT_WR);
}

void watchdog_release(void)
{
	struct pollfd guardian = { .fd = guardian_socket, .events = POLLIN };

	if (guardian_socket < 0)
		return;
	watchdog_let_go();
	if (module_is_idle())
		poll(&guardian, 1, RESTORE_WAIT_MS);
	close(guardian_socket);
	guardian_socket = -1;
	has_let_go = false;
}
