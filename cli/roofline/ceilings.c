// SPDX-License-Identifier: GPL-2.0
/* The best of a few timed runs of each kernel, with a thread on each CPU. */
#include <pthread.h>

#include "process/process.h"
#include "roofline/roofline.h"

#define TURNS 500000
#define ARITHMETIC_TRIES 5
#define STREAM_TRIES 2

struct crew {
	const struct cpuset *cpus;
	struct ceilings *ceilings;
	unsigned int nr_streams;
	pthread_barrier_t barrier;
	GMutex lock;
	double work; /* of all threads in the run at hand */
	gint64 first_us, last_us;
	bool lacks_memory;
};

struct worker {
	struct crew *crew;
	unsigned int cpu;
	GThread *thread;
};

static gint64 begin_run(struct crew *crew)
{
	pthread_barrier_wait(&crew->barrier);
	return g_get_monotonic_time();
}

/* A run lasts from the first start to the last end, so threads that take turns gain nothing. */
static void end_run(struct crew *crew, gint64 start_us, double work, double *best)
{
	gint64 end_us = g_get_monotonic_time();

	g_mutex_lock(&crew->lock);
	crew->first_us = crew->work ? MIN(crew->first_us, start_us) : start_us;
	crew->last_us = MAX(crew->last_us, end_us);
	crew->work += work;
	g_mutex_unlock(&crew->lock);
	if (!pthread_barrier_wait(&crew->barrier))
		return;
	*best = fmax(*best, crew->work / 1e3 / (double)MAX(crew->last_us - crew->first_us, 1));
	crew->work = 0;
}

static void *work(void *data)
{
	const struct worker *worker = data;
	struct crew *crew = worker->crew;
	struct buffer buffer;
	bool has_buffer;

	affinity_bind(worker->cpu);
	for (unsigned int i = 0; i < NR_ARITHMETICS * ARITHMETIC_TRIES; i++) {
		gint64 start_us = begin_run(crew);

		end_run(crew, start_us, run_arithmetic(i / ARITHMETIC_TRIES, TURNS),
			&crew->ceilings->flops[i / ARITHMETIC_TRIES]);
	}
	has_buffer = buffer_open(&buffer, worker->cpu, crew->cpus);
	if (!has_buffer)
		crew->lacks_memory = true;
	for (unsigned int i = 0; i < crew->nr_streams * STREAM_TRIES; i++) {
		gint64 start_us = begin_run(crew);

		end_run(crew, start_us, has_buffer ? run_stream(i / STREAM_TRIES, &buffer) : 0,
			&crew->ceilings->bytes);
	}
	buffer_close(&buffer);
	return NULL;
}

int measure_ceilings(struct ceilings *ceilings, const struct cpuset *cpus, bool reads_only)
{
	struct crew crew = { cpus, ceilings, .nr_streams = reads_only ? 1 : NR_STREAMS };
	struct worker *workers = g_new(struct worker, cpuset_count(cpus));
	struct worker *worker = workers;

	*ceilings = (struct ceilings){ .nr_cpus = cpuset_count(cpus) };
	pthread_barrier_init(&crew.barrier, NULL, ceilings->nr_cpus);
	for_each_in_cpuset(cpu, cpus) {
		*worker = (struct worker){ .crew = &crew, .cpu = cpu };
		worker->thread = g_thread_new("ceilings", work, worker);
		worker++;
	}
	while (worker > workers)
		g_thread_join((--worker)->thread);
	pthread_barrier_destroy(&crew.barrier);
	g_free(workers);
	if (crew.lacks_memory)
		return fail(
			"no memory for the stream that measures the bandwidth; raise 'ulimit -v', or choose fewer CPUs with -c");
	return STATUS_OK;
}
