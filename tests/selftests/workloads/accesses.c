// SPDX-License-Identifier: GPL-2.0
/*
 * accesses [STEP:N...]: loads whose data is known. Each step takes N thousand turns.
 *
 *   tables   one instruction reads two globals that no simulated cache holds, 3 to 1
 *   heap     the same, for two blocks from malloc()
 *   reused   the same, for two blocks that are at one address in turn
 *   child    as heap, with the loads in a child of the process that allocated
 *   places   the same, for the stack and an anonymous mapping
 *   false    two threads count in one cache line
 *   padded   the same, with a line each
 *   true     two threads count in one variable
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINE 64
#define ENTRIES (1 << 16)
#define RUN 64
#define TABLE_BYTES (ENTRIES * sizeof(struct entry))

struct entry {
	long id, price;
} __attribute__((aligned(LINE)));

struct entry orders[ENTRIES], customers[ENTRIES];

struct {
	long sent, received;
} __attribute__((aligned(LINE))) stats;

struct {
	long sent __attribute__((aligned(LINE))), received __attribute__((aligned(LINE)));
} padded_stats;

static long turns;
static int running __attribute__((aligned(LINE)));

/* In order, so that every load misses; and at random, so that no period keeps step. */
static __attribute__((noipa)) long look_up(struct entry *often, struct entry *seldom, long count)
{
	uint32_t random = 1;
	long sum = 0;

	for (long first = 0; first < count; first += RUN) {
		volatile struct entry *entry = (random >> 30 ? often : seldom) + first % ENTRIES;

		random = random * 1664525 + 1013904223;
		for (const volatile struct entry *end = entry + RUN; entry < end; entry++)
			sum += entry->price; /* the missing load */
	}
	return sum;
}

static struct entry *fill(void *table)
{
	for (size_t at = 0; at < TABLE_BYTES; at += getpagesize())
		((volatile char *)table)[at] = 1;
	return table;
}

static void read_tables(void)
{
	look_up(fill(orders), fill(customers), turns);
}

static void read_blocks(int in_child)
{
	struct entry *often = fill(malloc(TABLE_BYTES)); /* the first block */
	struct entry *seldom = fill(malloc(TABLE_BYTES)); /* the second block */

	if (!in_child || !fork())
		look_up(often, seldom, turns);
	wait(NULL);
	free(often);
	free(seldom);
}

static void read_heap(void)
{
	read_blocks(0);
}

static void read_in_child(void)
{
	read_blocks(1);
}

static void read_reused(void)
{
	struct entry *table;

	/* After this, malloc() keeps such blocks on the heap. */
	free(fill(malloc(TABLE_BYTES)));
	table = fill(malloc(TABLE_BYTES)); /* the earlier block */
	look_up(table, table, turns * 3 / 4);
	free(table);
	table = fill(malloc(TABLE_BYTES)); /* the later block */
	look_up(table, table, turns / 4);
	free(table);
}

static void read_places(void)
{
	struct entry local[ENTRIES];

	look_up(fill(local),
		fill(mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0)),
		turns);
}

/* The simulated CPUs take turns, and a pause ends one. */
static void *count(void *counter)
{
	static int next_cpu;
	cpu_set_t cpus = {};

	CPU_SET(1 + __atomic_fetch_add(&next_cpu, 1, __ATOMIC_RELAXED) % 2, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	/* Until the other is done too, so that they run side by side even if one starts late. */
	for (long left = turns; __atomic_load_n(&running, __ATOMIC_RELAXED);) {
		++*(volatile long *)counter; /* the counting */
		if (!--left)
			__atomic_sub_fetch(&running, 1, __ATOMIC_RELAXED);
		__builtin_ia32_pause();
	}
	return NULL;
}

static void count_in(long *first, long *second)
{
	pthread_t sender, receiver;

	running = 2;
	pthread_create(&sender, NULL, count, first);
	pthread_setname_np(sender, "sender");
	pthread_create(&receiver, NULL, count, second);
	pthread_setname_np(receiver, "receiver");
	pthread_join(sender, NULL);
	pthread_join(receiver, NULL);
}

static void share_falsely(void)
{
	count_in(&stats.sent, &stats.received);
}

static void share_nothing(void)
{
	count_in(&padded_stats.sent, &padded_stats.received);
}

static void share_truly(void)
{
	count_in(&stats.sent, &stats.sent);
}

static int take_step(const char *word)
{
	static const struct {
		const char *format;
		void (*run)(void);
	} steps[] = {
		{ "tables:%ld", read_tables },	 { "heap:%ld", read_heap },
		{ "reused:%ld", read_reused },	 { "child:%ld", read_in_child },
		{ "places:%ld", read_places },	 { "false:%ld", share_falsely },
		{ "padded:%ld", share_nothing }, { "true:%ld", share_truly },
	};

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		if (sscanf(word, steps[i].format, &turns) == 1) {
			turns *= 1000;
			steps[i].run();
			return 0;
		}
	}
	fprintf(stderr, "accesses: unknown step '%s'\n", word);
	return 2;
}

int main(int argc, char **argv)
{
	while (*++argv)
		if (take_step(*argv))
			return 2;
	return 0;
}
