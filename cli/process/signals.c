// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

#include "process/process.h"

static const int caught[] = { SIGINT,  SIGTERM, SIGHUP,	 SIGQUIT, SIGUSR1,
			      SIGCHLD, SIGPIPE, SIGXFSZ, SIGALRM };
static struct sigaction original[ARRAY_SIZE(caught)];
static volatile sig_atomic_t stop_request, nr_stop_requests, from_terminal, dump_request, woken;
static volatile sig_atomic_t is_patient;
static void (*volatile on_stall)(void *context);
static void *volatile stall_context;

/* sudo and timeout can deliver one request twice. */
#define ECHO_NS (500 * NS_PER_MS)
#define STALL_NS (20 * NS_PER_MS)

/* A second request gets out of a write to a stalled pipe; the module cleans up. */
static void note_stop_request(int number, const siginfo_t *info)
{
	static uint64_t last_ns;
	uint64_t now = monotonic_ns();

	if (stop_request && now - last_ns < ECHO_NS)
		return;
	if (stop_request && !is_patient) {
		signal(number, SIG_DFL);
		raise(number);
	}
	last_ns = now;
	from_terminal = info->si_code == SI_KERNEL;
	stop_request = number;
	nr_stop_requests++;
}

static void note_signal(int number, siginfo_t *info, void *context)
{
	int error = errno;

	woken = 1;
	if (number == SIGUSR1)
		dump_request = 1;
	else if (number == SIGALRM && on_stall)
		on_stall(stall_context);
	else if (number != SIGCHLD && number != SIGPIPE && number != SIGXFSZ && number != SIGALRM)
		note_stop_request(number, info);
	errno = error;
}

void signals_on_stall(void (*function)(void *context), void *context, uint64_t after_ns)
{
	uint64_t first_ns = function ? after_ns + STALL_NS : 0;

	stall_context = context;
	on_stall = function;
	setitimer(ITIMER_REAL,
		  &(struct itimerval){
			  .it_interval.tv_usec = STALL_NS / NS_PER_US,
			  .it_value = { (time_t)(first_ns / NS_PER_SEC),
					(suseconds_t)(first_ns % NS_PER_SEC / NS_PER_US) },
		  },
		  NULL);
}

void signals_be_patient(bool patient)
{
	is_patient = patient;
}

void signals_catch(void)
{
	struct sigaction action = {
		.sa_sigaction = note_signal,
		.sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP,
	};

	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		sigaction(caught[i], NULL, &original[i]);
		/* Under nohup, the run goes on. */
		if (caught[i] != SIGHUP || original[i].sa_handler != SIG_IGN)
			sigaction(caught[i], &action, NULL);
	}
}

void signals_restore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		if (original[i].sa_handler == SIG_IGN)
			sigaction(caught[i], &original[i], NULL);
}

int signals_stop_request(void)
{
	return stop_request;
}

int signals_nr_stop_requests(void)
{
	return nr_stop_requests;
}

bool signals_came_from_terminal(void)
{
	return from_terminal;
}

bool signals_take_dump_request(void)
{
	return __atomic_exchange_n(&dump_request, 0, __ATOMIC_RELAXED);
}

void signals_wait(struct pollfd *fds, unsigned int count, uint64_t timeout_ns)
{
	struct timespec timeout = { (time_t)(timeout_ns / NS_PER_SEC),
				    (long)(timeout_ns % NS_PER_SEC) };
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (!woken)
		ppoll(fds, count, timeout_ns == WAIT_FOREVER ? NULL : &timeout, &before);
	woken = 0;
	sigprocmask(SIG_SETMASK, &before, NULL);
}
