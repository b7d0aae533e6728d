// SPDX-License-Identifier: GPL-2.0
/*
 * Launching CMD. The child gets itself ready and waits, so that nothing but its
 * exec comes after the start. Over a socket it sends 0 when it is ready, and an
 * errno if it fails; a successful exec closes the socket.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/process.h"

#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127
/* How long CMD gets to obey a signal before the wait is explained. */
#define GRACE_NS (2 * NS_PER_SEC)

static int preload(const char *library)
{
	g_autofree char *list = g_strjoin(":", library, getenv("LD_PRELOAD"), NULL);

	return setenv("LD_PRELOAD", list, true);
}

static int get_ready(const struct launch *launch)
{
	int err;

	signals_restore();
	err = cpuset_bind(launch->cpus ?: affinity_original()) ?: invoker_become();
	if (err)
		return -err;
	for (size_t i = 0; i < ARRAY_SIZE(launch->settings); i++)
		if (launch->settings[i] && putenv(launch->settings[i]))
			return errno;
	if (launch->preload && preload(launch->preload))
		return errno;
	if (launch->off_terminal && isatty(STDERR_FILENO) &&
	    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO) < 0)
		return errno;
	return launch->off_stdout && dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ? errno : 0;
}

static int be_child(const struct launch *launch, int socket)
{
	int error = get_ready(launch);
	char go;

	if (write(socket, &error, sizeof(error)) < 0 || error || read(socket, &go, 1) != 1)
		return STATUS_FAILURE;
	execvp(launch->argv[0], launch->argv);
	error = errno;
	if (write(socket, &error, sizeof(error)) < 0)
		return STATUS_FAILURE;
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

int child_prepare(struct child *child, const struct launch *launch)
{
	int ends[2], error = ECHILD;

	*child = (struct child){ .socket = -1, .pinned = launch->cpus };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail("cannot launch '%s': %s", launch->argv[0], strerror(errno));
	child->socket = ends[0];
	child->pid = fork();
	if (!child->pid) {
		close(ends[0]);
		_exit(be_child(launch, ends[1]));
	}
	if (child->pid < 0) {
		error = errno;
		child->pid = 0;
	}
	close(ends[1]);

	if (read(child->socket, &error, sizeof(error)) >= 0 && !error)
		return STATUS_OK;
	if (error == EINVAL)
		return fail("cannot pin '%s' to those CPUs: its cpuset forbids them; use -C",
			    launch->argv[0]);
	return fail("cannot launch '%s': %s", launch->argv[0], strerror(error));
}

static int note_unrelated(pid_t pid, void *context)
{
	struct child *child = context;

	if (pid != child->pid)
		g_array_append_val(child->unrelated, pid);
	return 1;
}

void child_adopt_orphans(struct child *child)
{
	child->unrelated = g_array_new(false, false, sizeof(pid_t));
	/* A shell leaves children such as that of >(tee) to the command that it execs. */
	rawpmc_walk_descendants(getpid(), note_unrelated, child);
	child->adopting = !prctl(PR_SET_CHILD_SUBREAPER, 1);
}

int child_release(struct child *child, const char *name)
{
	int error = 0;

	if (write(child->socket, "", 1) < 0 || read(child->socket, &error, sizeof(error)) < 0)
		error = errno;
	if (error == ENOENT)
		return fail("cannot run '%s': not found; give its path", name);
	return error ? fail("cannot run '%s': %s", name, strerror(error)) : STATUS_OK;
}

bool child_has_exited(struct child *child)
{
	int status;
	pid_t pid;

	if (!child->pid)
		return true;
	/* This goes on past CMD, so that the orphans which are left have outlived it. */
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != child->pid)
			continue;
		child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		child->exit_status =
			child->signal ? EXIT_SIGNALLED + child->signal : WEXITSTATUS(status);
		child->pid = 0;
	}
	return !child->pid;
}

struct search {
	const struct child *child;
	bool stop;
	GArray *found;
};

static int find_descendant(pid_t pid, void *context)
{
	struct search *search = context;

	for (size_t i = 0; i < search->child->unrelated->len; i++)
		if (pid == g_array_index(search->child->unrelated, pid_t, i))
			return 1;
	if (search->stop)
		kill(pid, SIGSTOP);
	g_array_append_val(search->found, pid);
	return 0;
}

static GArray *descendants(const struct child *child, bool stop)
{
	struct search search = { child, stop, g_array_new(false, false, sizeof(pid_t)) };

	if (child->adopting)
		rawpmc_walk_descendants(getpid(), find_descendant, &search);
	return search.found;
}

bool child_has_survivors(const struct child *child)
{
	g_autoptr(GArray) pids = descendants(child, false);

	return pids->len;
}

/* All are stopped first, so that none can start another, or see one die before its own signal. */
static void signal_tree(const struct child *child, int signal)
{
	g_autoptr(GArray) pids = descendants(child, true);

	if (!pids->len && child->pid)
		g_array_append_val(pids, child->pid);
	for (size_t i = pids->len; i--;) {
		kill(g_array_index(pids, pid_t, i), signal);
		kill(g_array_index(pids, pid_t, i), SIGCONT);
	}
}

/* Left pinned to the counted CPUs, they would spoil the next run. */
static void unpin_survivors(const struct child *child)
{
	g_autoptr(GArray) pids = descendants(child, false);
	struct cpuset cpus;

	for (size_t n = 0; n < pids->len; n++) {
		g_autofree char *pattern =
			g_strdup_printf("/proc/%d/task/*", g_array_index(pids, pid_t, n));
		glob_t threads = {};

		glob(pattern, GLOB_NOSORT, NULL, &threads);
		for (size_t i = 0; i < threads.gl_pathc; i++) {
			pid_t tid = (pid_t)strtol(basename(threads.gl_pathv[i]), NULL, 10);

			if (!sched_getaffinity(tid, sizeof(cpus), cpus.bits) &&
			    !memcmp(&cpus, child->pinned, sizeof(cpus)))
				sched_setaffinity(tid, sizeof(cpus), affinity_original()->bits);
		}
		globfree(&threads);
	}
}

/* It may be saving its work, so only the user's next signal kills it. */
void child_end(struct child *child, int signal)
{
	uint64_t explain_ns = monotonic_ns() + GRACE_NS;
	int requests = signals_nr_stop_requests();

	/* One that was never released leaves when this closes. */
	if (child->socket >= 0)
		close(child->socket);
	child->socket = -1;
	if (signal && !child_has_exited(child))
		signal_tree(child, signal);

	signals_be_patient(true);
	while (!child_has_exited(child)) {
		if (signals_nr_stop_requests() != requests)
			signal_tree(child, SIGKILL);
		if (monotonic_ns() > explain_ns) {
			note("counting has stopped; waiting for the command to exit (Ctrl-C kills it)");
			explain_ns = UINT64_MAX;
		}
		signals_wait(NULL, 0, GRACE_NS / 10);
	}
	signals_be_patient(false);

	if (child->adopting && child->pinned)
		unpin_survivors(child);
	if (child->adopting)
		prctl(PR_SET_CHILD_SUBREAPER, 0);
	child->adopting = false;
	g_clear_pointer(&child->unrelated, g_array_unref);
}
