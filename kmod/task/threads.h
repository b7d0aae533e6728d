/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_THREADS_H
#define RAWPMC_TASK_THREADS_H

#include <linux/hash.h>
#include <linux/rculist_nulls.h>

#include "common/access.h"
#include "task/sum.h"

struct rawpmc_regions;
struct rawpmc_thread_losses;
struct rawpmc_threads;

#define RAWPMC_THREAD_HASH_BITS 12

/* One measurement's view of one thread. While it is tracked, only the thread itself changes it. */
struct rawpmc_thread {
	struct hlist_nulls_node node;
	struct task_struct *task; /* a key; followed only while it is on a CPU */
	struct rawpmc_threads *owner;
	struct rawpmc_thread *next_free;
	struct rawpmc_identity identity;
	u32 mark_seq;
	bool awaits_exec;
	struct rawpmc_thread_losses *losses; /* NULL until one of its marks is dropped */
	struct rawpmc_regions *regions; /* its table, or NULL */
	struct rawpmc_sum sum; /* until it last left a CPU; see rawpmc_thread_read() */
};

/* One measurement's threads. fork cannot allocate, so they come from a pool and are reused. */
struct rawpmc_threads {
	struct pid_namespace *pid_ns;
	unsigned int nr_events;
	unsigned int capacity;
	/* The shared counters that the threads need, as from rawpmc_counters_needs(), and where. */
	u64 counters;
	const struct cpumask *cpus;
	bool closed;
	struct rawpmc_thread *free;
	unsigned int nr_used;
	void *pool;
};

extern struct hlist_nulls_head rawpmc_thread_buckets[1 << RAWPMC_THREAD_HASH_BITS];

void rawpmc_thread_table_init(void);

/* The members up to @cpus are set already. */
int rawpmc_threads_init(struct rawpmc_threads *threads);
/* Take all of them out of the table. Destroy them after an RCU grace period. */
void rawpmc_threads_close(struct rawpmc_threads *threads);
void rawpmc_threads_destroy(struct rawpmc_threads *threads);

int rawpmc_threads_add(struct rawpmc_threads *threads, struct task_struct *task, bool awaits_exec,
		       struct rawpmc_threads **holder);
u64 rawpmc_threads_taken(const struct rawpmc_threads *threads);
void rawpmc_threads_remove_current(struct rawpmc_threads *threads);
void rawpmc_thread_name(struct rawpmc_thread *thread, struct task_struct *task);

struct rawpmc_thread *rawpmc_thread_next(const struct task_struct *task,
					 struct rawpmc_thread *previous);
struct rawpmc_thread *rawpmc_threads_find(struct rawpmc_threads *threads,
					  const struct task_struct *task);

/* Every measurement's entry for @task, with interrupts off. One may come up twice. */
#define for_each_entry_of(thread, task) \
	for (thread = NULL; (thread = rawpmc_thread_next(task, thread));)

static __always_inline bool rawpmc_task_may_be_tracked(const struct task_struct *task)
{
	return !hlist_nulls_empty(&rawpmc_thread_buckets[hash_ptr(task, RAWPMC_THREAD_HASH_BITS)]);
}

/* The entry of @task if its bucket holds no other, as is nearly always so; or else NULL. */
static __always_inline struct rawpmc_thread *rawpmc_thread_alone(const struct task_struct *task)
{
	unsigned int bucket = hash_ptr(task, RAWPMC_THREAD_HASH_BITS);
	struct hlist_nulls_node *node = READ_ONCE(rawpmc_thread_buckets[bucket].first);
	struct rawpmc_thread *thread = container_of(node, struct rawpmc_thread, node);

	/* Pairs with the release in insert(). */
	if (is_a_nulls(node) || smp_load_acquire(&thread->task) != task)
		return NULL;
	return is_a_nulls(READ_ONCE(node->next)) ? thread : NULL;
}

#endif /* RAWPMC_TASK_THREADS_H */
