// SPDX-License-Identifier: GPL-2.0
/* Hot regions, in the order of its arguments: "hot calls:1000000 mark:half threads:500 crash". */
#include <err.h>
#include <pthread.h>
#include <rawpmc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"
#include "step.h"

/* More than the rig has CPUs, so that they preempt each other. */
#define NR_THREADS 4
#define CROWD 256

static volatile unsigned long nr_signals;

/* 500 instructions, with its call and return. */
static __attribute__((noinline)) void work(void)
{
	__asm__ volatile(".fill 498, 1, 0x90");
}

static __attribute__((noinline)) void step_calls(unsigned long calls)
{
	while (calls--) {
		rawpmc_region_begin("work");
		work();
		rawpmc_region_end("work");
	}
}

static __attribute__((noinline)) void step_outer(unsigned long calls)
{
	rawpmc_region_begin("outer");
	step_calls(calls);
	rawpmc_region_end("outer");
}

static void *run_thread(void *calls)
{
	pthread_setname_np(pthread_self(), "worker");
	step_calls((unsigned long)calls);
	return NULL;
}

/* Thread n makes n times as many calls, from 1. */
static void step_threads(unsigned long calls)
{
	pthread_t threads[NR_THREADS];

	for (unsigned long i = 0; i < NR_THREADS; i++)
		if (pthread_create(&threads[i], NULL, run_thread, (void *)((i + 1) * calls)))
			errx(1, "cannot start a thread");
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static pthread_barrier_t gathered;
static unsigned long crowd_names = 1;

static void *run_in_crowd(void *calls)
{
	char name[32];

	pthread_barrier_wait(&gathered);
	step_calls((unsigned long)calls);
	for (unsigned long i = 1; i < crowd_names; i++) {
		snprintf(name, sizeof(name), "other %lu", i);
		rawpmc_region_begin(name);
		rawpmc_region_end(name);
	}
	return NULL;
}

/* So many busy threads that a reader of the rings gets next to no time. */
static void step_crowd(unsigned long calls)
{
	pthread_t threads[CROWD];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_barrier_init(&gathered, NULL, CROWD);
	for (int i = 0; i < CROWD; i++)
		if (pthread_create(&threads[i], &small, run_in_crowd, (void *)calls))
			errx(1, "cannot start a thread");
	for (int i = 0; i < CROWD; i++)
		pthread_join(threads[i], NULL);
}

/* Each thread of a later crowd has this many regions. */
static void step_crowd_names(unsigned long count)
{
	crowd_names = count;
}

/* A debug kernel takes longer over a wake-up than the pauses here, so no work would get done. */
static unsigned int pause_us(unsigned int us)
{
	return strcmp(getenv("RAWPMC_RIG_KERNEL") ?: "", "debug") ? us : 50 * us;
}

static void *nap_for_ever(void *unused)
{
	for (unsigned int state = 1;; state = state * 1664525 + 1013904223)
		usleep(pause_us(20 + (state >> 27)));
	return NULL;
}

/* From now on a thread that wakes often shares one CPU with this one, and preempts it anywhere. */
static void step_pester(unsigned long cpu)
{
	struct sched_param urgent = { .sched_priority = 1 };
	pthread_t thread;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) ||
	    pthread_create(&thread, NULL, nap_for_ever, NULL) ||
	    pthread_setschedparam(thread, SCHED_FIFO, &urgent))
		errx(1, "cannot start a thread");
}

/* The first fifth of the calls spin 10 turns, and the rest 500, but for one of 9,000. */
static void step_uneven(unsigned long calls)
{
	for (unsigned long i = 0; i < calls; i++) {
		unsigned long turns = i < calls / 5 ? 10 : i == calls - 7 ? 9000 : 500;

		__asm__ volatile("" : "+r"(turns));
		rawpmc_region_begin("uneven");
		spin(turns);
		rawpmc_region_end("uneven");
	}
}

/* Three calls for each name, all from one buffer. */
static void step_names(unsigned long count)
{
	char name[RAWPMC_MARK_NAME_SIZE];

	for (unsigned long i = 0; i < 3 * count; i++) {
		snprintf(name, sizeof(name), "a longer name %lu", i % count);
		rawpmc_region_begin(name);
		work();
		rawpmc_region_end(name);
	}
}

/* Two regions whose names differ only in the last of @length bytes, with 3,000 and 2,000 calls. */
static void step_long(unsigned long length)
{
	char name[2 * RAWPMC_LONG_NAME_SIZE] = "";

	memset(name, 'n', length);
	for (int i = 0; i < 5000; i++) {
		name[length - 1] = i % 5 < 3 ? 'a' : 'b';
		rawpmc_region_begin(name);
		work();
		rawpmc_region_end(name);
	}
}

static void step_null(unsigned long unused)
{
	rawpmc_region_begin(NULL);
	rawpmc_region_end(NULL);
	rawpmc_mark(NULL);
}

/* Each region begins before the last has ended. a has 1,000 turns and b 3,000. */
static void step_overlap(unsigned long calls)
{
	while (calls--) {
		rawpmc_region_begin("a");
		spin(600);
		rawpmc_region_begin("b");
		spin(400);
		rawpmc_region_end("a");
		spin(2600);
		rawpmc_region_end("b");
	}
}

static void step_leak(unsigned long calls)
{
	while (calls--) {
		rawpmc_region_begin("work");
		rawpmc_region_begin("leaked");
		rawpmc_region_end("work");
	}
}

/* Try to punch a hole in each page that the module has given this program. */
static void step_punch(unsigned long unused)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long start, end, count = 0;
	char line[256];

	while (maps && fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "rawpmc-mark") || sscanf(line, "%lx-%lx", &start, &end) != 2)
			continue;
		madvise((void *)start, end - start, MADV_REMOVE);
		count++;
	}
	_exit(count < 3);
}

/* As a program that is stopped for good in the middle of a mark. */
static void step_pretend(unsigned long unused)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[256];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "rawpmc-mark") && strstr(line, " rw-s "))
			((struct rawpmc_region_table *)(strtoul(line, NULL, 16) + 4096))->busy = 1;
}

/* It fails if RDPMC gives it any count. */
static void step_peek(unsigned long counter)
{
	unsigned int low = 1, high = 2;

	__asm__ volatile("rdpmc" : "+a"(low), "+d"(high) : "c"(counter));
	if (low != 1 || high != 2)
		errx(1, "RDPMC gave %u", low);
}

static void *poll_for_ever(void *unused)
{
	for (;;)
		spin(1000);
	return NULL;
}

/* From now on a real-time thread keeps a CPU to itself, as in a program that polls a device. */
static void step_poller(unsigned long cpu)
{
	struct sched_param urgent = { .sched_priority = POLLER_PRIORITY };
	pthread_attr_t attributes;
	pthread_t thread;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	if (pthread_create(&thread, &attributes, poll_for_ever, NULL) ||
	    pthread_setschedparam(thread, SCHED_FIFO, &urgent))
		errx(1, "cannot start a thread");
	usleep(2000);
}

static void on_alarm(int signal)
{
	rawpmc_region_begin("handler");
	nr_signals++;
	rawpmc_region_end("handler");
}

/* It prints how many signals there were. */
static void step_signals(unsigned long calls)
{
	signal(SIGALRM, on_alarm);
	step_calls(1);
	ualarm(pause_us(53), pause_us(53));
	step_calls(calls - 1);
	ualarm(0, 0);
	printf("%lu\n", nr_signals);
}

static void step_fork(unsigned long calls)
{
	int status;

	if (!fork()) {
		step_calls(calls);
		_exit(0);
	}
	if (wait(&status) < 0 || status)
		errx(1, "the child failed");
}

static void step_exec(unsigned long unused)
{
	execlp("hot", "hot", "calls:5000", NULL);
	err(1, "hot");
}

static void step_crash(unsigned long signal)
{
	raise(signal);
}

static void step_close(unsigned long unused)
{
	closefrom(3);
}

static void step_starve(unsigned long unused)
{
	closefrom(3);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 });
}

static void step_sleep(unsigned long ms)
{
	usleep(ms * 1000);
}

static void step_stop(unsigned long unused)
{
	raise(SIGSTOP);
}

static void step_rdpmc(unsigned long counter)
{
	__asm__ volatile("rdpmc" : : "c"(counter) : "eax", "edx");
}

static const struct step steps[] = {
	{ "calls", step_calls },
	{ "outer", step_outer },
	{ "threads", step_threads },
	{ "crowd", step_crowd },
	{ "crowd-names", step_crowd_names },
	{ "long", step_long },
	{ "null", step_null },
	{ "overlap", step_overlap },
	{ "leak", step_leak },
	{ "punch", step_punch },
	{ "pretend", step_pretend },
	{ "peek", step_peek },
	{ "poller", step_poller },
	{ "pester", step_pester },
	{ "uneven", step_uneven },
	{ "names", step_names },
	{ "signals", step_signals },
	{ "fork", step_fork },
	{ "exec", step_exec },
	{ "crash", step_crash },
	{ "close", step_close },
	{ "starve", step_starve },
	{ "sleep", step_sleep },
	{ "stop", step_stop },
	{ "rdpmc", step_rdpmc },
	{ "mark", NULL, rawpmc_mark },
	{ "all", NULL, rawpmc_mark_all },
	{ "begin", NULL, rawpmc_region_begin },
	{ "end", NULL, rawpmc_region_end },
};

int main(int argc, char **argv)
{
	return take_steps(steps, sizeof(steps) / sizeof(*steps), argv + 1);
}
