// SPDX-License-Identifier: GPL-2.0
/*
 * triad [STEP...]: loops of known bytes and operations, over arrays of 4 MiB that no simulated
 * cache holds. Each pass is a region that is named after its step.
 *
 *   triad:N       N passes of a = b + s * c: 2 operations, 24 bytes read and 8 written for each
 *                 element, as a store reads its line first
 *   polynomial:N  N passes of a = p(a), of degree 16: 32 operations, 8 bytes read and 8 written
 *   threads:N     that many threads share the passes of the later steps, each on its own arrays
 *   sleep:N       N milliseconds in a region that does nothing
 */
#include <pthread.h>
#include <rawpmc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ARRAY_BYTES (4 << 20)
#define PAIRS (ARRAY_BYTES / sizeof(__m128d))
#define DEGREE 16
#define MAX_THREADS 4

/* A 32-bit build would use the x87, whose operations the events leave out. */
#pragma GCC target("sse2,fpmath=sse")
#include <emmintrin.h>

struct work {
	const char *name;
	void (*pass)(__m128d *a);
	int passes;
	__m128d *arrays;
};

static void triad(__m128d *a)
{
	for (size_t i = 0; i < PAIRS; i++)
		a[i] = a[PAIRS + i] + 3.0 * a[2 * PAIRS + i];
}

static void polynomial(__m128d *a)
{
	for (size_t i = 0; i < PAIRS; i++) {
		__m128d sum = { 0.25, 0.25 };

#pragma GCC unroll 16
		for (int term = 0; term < DEGREE; term++)
			sum = sum * a[i] + 0.25;
		a[i] = sum;
	}
}

static void doze(__m128d *a)
{
	usleep(1000);
}

static void *run(void *data)
{
	const struct work *work = data;

	for (int i = 0; i < work->passes; i++) {
		rawpmc_region_begin(work->name);
		work->pass(work->arrays);
		rawpmc_region_end(work->name);
	}
	return NULL;
}

static __m128d *arrays_of(int thread)
{
	static __m128d *arrays[MAX_THREADS];

	if (!arrays[thread])
		arrays[thread] = mmap(NULL, 3 * ARRAY_BYTES, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	return arrays[thread];
}

static void take_step(const char *name, void (*pass)(__m128d *a), int passes, int nr_threads)
{
	struct work works[MAX_THREADS] = {};
	pthread_t threads[MAX_THREADS];

	for (int i = 0; i < nr_threads; i++)
		works[i] = (struct work){ name, pass, passes / nr_threads, arrays_of(i) };
	for (int i = 1; i < nr_threads; i++)
		pthread_create(&threads[i], NULL, run, &works[i]);
	run(works);
	for (int i = 1; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	int nr_threads = 1, number;

	for (int i = 1; i < argc; i++) {
		if (sscanf(argv[i], "triad:%d", &number) == 1) {
			take_step("triad", triad, number, nr_threads);
		} else if (sscanf(argv[i], "polynomial:%d", &number) == 1) {
			take_step("polynomial", polynomial, number, nr_threads);
		} else if (sscanf(argv[i], "sleep:%d", &number) == 1) {
			take_step("sleep", doze, number, nr_threads);
		} else if (sscanf(argv[i], "threads:%d", &nr_threads) != 1 || nr_threads < 1 ||
			   nr_threads > MAX_THREADS) {
			fprintf(stderr, "triad: unknown step '%s'\n", argv[i]);
			return 2;
		}
	}
	return 0;
}
