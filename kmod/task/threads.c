// SPDX-License-Identifier: GPL-2.0
/*
 * The table of tracked threads. All measurements share one, so that the scheduler
 * makes one lookup however many there are. Lookups take no lock.
 */
#include <linux/cpumask.h>
#include <linux/slab.h>

#include "task/threads.h"

struct hlist_nulls_head rawpmc_thread_buckets[1 << RAWPMC_THREAD_HASH_BITS];
/* For changes. It nests inside the scheduler's lock. */
static DEFINE_RAW_SPINLOCK(table_lock);

void rawpmc_thread_table_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rawpmc_thread_buckets); i++)
		INIT_HLIST_NULLS_HEAD(&rawpmc_thread_buckets[i], i);
}

static size_t entry_size(const struct rawpmc_threads *threads)
{
	return sizeof(struct rawpmc_thread) + threads->nr_events * sizeof(u64);
}

static struct rawpmc_thread *entry_at(const struct rawpmc_threads *threads, unsigned int index)
{
	return threads->pool + index * entry_size(threads);
}

int rawpmc_threads_init(struct rawpmc_threads *threads)
{
	threads->pool = kvmalloc_array(threads->capacity, entry_size(threads), GFP_KERNEL_ACCOUNT);
	return threads->pool ? 0 : -ENOMEM;
}

void rawpmc_threads_destroy(struct rawpmc_threads *threads)
{
	kvfree(threads->pool);
}

/* @task is the one running here, or about to, so its entries cannot be reused meanwhile. */
struct rawpmc_thread *rawpmc_thread_next(const struct task_struct *task,
					 struct rawpmc_thread *previous)
{
	unsigned int bucket = hash_ptr(task, RAWPMC_THREAD_HASH_BITS);
	struct hlist_nulls_head *head = &rawpmc_thread_buckets[bucket];
	struct hlist_nulls_node *node;

	node = previous ? READ_ONCE(previous->node.next) : READ_ONCE(head->first);
	for (;;) {
		for (; !is_a_nulls(node); node = READ_ONCE(node->next)) {
			struct rawpmc_thread *thread = container_of(node, typeof(*thread), node);

			/* Pairs with the release in insert(). */
			if (smp_load_acquire(&thread->task) == task)
				return thread;
		}
		/* A reused entry can lead into another chain, which its end gives away. */
		if (get_nulls_value(node) == bucket)
			return NULL;
		node = READ_ONCE(head->first);
	}
}

struct rawpmc_thread *rawpmc_threads_find(struct rawpmc_threads *threads,
					  const struct task_struct *task)
{
	struct rawpmc_thread *thread;

	for_each_entry_of(thread, task)
		if (thread->owner == threads)
			break;
	return thread;
}

void rawpmc_thread_name(struct rawpmc_thread *thread, struct task_struct *task)
{
	rawpmc_sum_identify(&thread->sum.key, task, thread->owner->pid_ns);
	/* Drops are listed by ID, so those under a new one need a new entry. */
	thread->losses = NULL;
}

static int insert(struct rawpmc_threads *threads, struct task_struct *task, bool awaits_exec)
{
	struct rawpmc_thread *thread = threads->free;

	lockdep_assert_held(&table_lock);
	if (thread)
		threads->free = thread->next_free;
	else if (threads->nr_used < threads->capacity)
		thread = entry_at(threads, threads->nr_used++);
	else
		return -ENOSPC;

	thread->owner = threads;
	memset(&thread->sum, 0, struct_size(&thread->sum, counts, threads->nr_events));
	rawpmc_identity_take(&thread->identity, task);
	rawpmc_thread_name(thread, task);
	thread->mark_seq = 0;
	thread->regions = NULL;
	thread->awaits_exec = awaits_exec;
	/* A lookup may still stand on a reused entry; pairs with rawpmc_thread_next(). */
	smp_store_release(&thread->task, task);
	hlist_nulls_add_head_rcu(&thread->node,
				 &rawpmc_thread_buckets[hash_ptr(task, RAWPMC_THREAD_HASH_BITS)]);
	return 0;
}

static bool compete(const struct rawpmc_threads *a, const struct rawpmc_threads *b)
{
	return (a->counters & b->counters) && cpumask_intersects(a->cpus, b->cpus);
}

static int add_locked(struct rawpmc_threads *threads, struct task_struct *task, bool awaits_exec,
		      struct rawpmc_threads **holder)
{
	struct rawpmc_thread *thread;

	/* One that is past its removal would leave its key to an unrelated task. */
	if (threads->closed || (READ_ONCE(task->flags) & PF_EXITING))
		return 0;
	for_each_entry_of(thread, task) {
		if (thread->owner == threads)
			return 0;
		if (compete(threads, thread->owner)) {
			*holder = thread->owner;
			return -EBUSY;
		}
	}
	return insert(threads, task, awaits_exec) ?: 1;
}

/*
 * Returns 1 if @task is new, 0 if it is known or exiting, or -ENOSPC. With -EBUSY,
 * *@holder needs the same counters for it, and lasts until the RCU read section ends.
 */
int rawpmc_threads_add(struct rawpmc_threads *threads, struct task_struct *task, bool awaits_exec,
		       struct rawpmc_threads **holder)
{
	unsigned long flags;
	int result;

	raw_spin_lock_irqsave(&table_lock, flags);
	result = add_locked(threads, task, awaits_exec, holder);
	raw_spin_unlock_irqrestore(&table_lock, flags);
	return result;
}

/* The counters that others need for the calling thread, on the CPUs of @threads. */
u64 rawpmc_threads_taken(const struct rawpmc_threads *threads)
{
	struct rawpmc_thread *thread;
	u64 taken = 0;

	raw_spin_lock_irq(&table_lock);
	for_each_entry_of(thread, current)
		if (cpumask_intersects(threads->cpus, thread->owner->cpus))
			taken |= thread->owner->counters;
	raw_spin_unlock_irq(&table_lock);
	return taken;
}

static void remove(struct rawpmc_thread *thread)
{
	lockdep_assert_held(&table_lock);
	hlist_nulls_del_rcu(&thread->node);
	WRITE_ONCE(thread->task, NULL);
	thread->next_free = thread->owner->free;
	thread->owner->free = thread;
}

/*
 * From @threads or, if that is NULL, from all measurements. The lookup is under the
 * lock too, to order it against rawpmc_threads_add().
 */
void rawpmc_threads_remove_current(struct rawpmc_threads *threads)
{
	struct rawpmc_thread *thread;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&table_lock);
	for_each_entry_of(thread, current)
		if (!threads || thread->owner == threads)
			remove(thread);
	raw_spin_unlock(&table_lock);
}

void rawpmc_threads_close(struct rawpmc_threads *threads)
{
	unsigned int i;

	raw_spin_lock_irq(&table_lock);
	threads->closed = true;
	raw_spin_unlock_irq(&table_lock);

	for (i = 0; i < threads->nr_used; i++) {
		raw_spin_lock_irq(&table_lock);
		if (entry_at(threads, i)->task)
			remove(entry_at(threads, i));
		raw_spin_unlock_irq(&table_lock);
	}
}
