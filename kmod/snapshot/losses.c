// SPDX-License-Identifier: GPL-2.0
/*
 * The status of a measurement. Losses happen on any CPU, also on those that have no
 * ring, so each CPU counts its own and they are added up when someone asks.
 */
#include <linux/nospec.h>
#include <linux/percpu.h>
#include <linux/seqlock.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "snapshot/losses.h"
#include "task/threads.h"

struct rawpmc_cpu_losses {
	seqcount_t seq;
	u64 uncounted_ns;
	u64 uncounted_since_ns; /* 0 unless a tracked thread is running here uncounted */
	u64 marks[RAWPMC_NR_DROP_REASONS];
	u64 readings_adjusted;
};

struct rawpmc_losses *rawpmc_losses_create(void)
{
	struct rawpmc_losses *losses = kvzalloc(sizeof(*losses), GFP_KERNEL_ACCOUNT);
	unsigned int id;

	if (!losses)
		return NULL;
	losses->cpus = alloc_percpu_gfp(struct rawpmc_cpu_losses, GFP_KERNEL_ACCOUNT);
	if (!losses->cpus) {
		kvfree(losses);
		return NULL;
	}
	for_each_possible_cpu(id)
		seqcount_init(&per_cpu_ptr(losses->cpus, id)->seq);
	kref_init(&losses->kref);
	return losses;
}

struct rawpmc_losses *rawpmc_losses_get(struct rawpmc_losses *losses)
{
	kref_get(&losses->kref);
	return losses;
}

static void losses_free(struct kref *kref)
{
	struct rawpmc_losses *losses = container_of(kref, struct rawpmc_losses, kref);

	free_percpu(losses->cpus);
	kvfree(losses);
}

void rawpmc_losses_put(struct rawpmc_losses *losses)
{
	kref_put(&losses->kref, losses_free);
}

/*
 * A measurement can end by itself, while its threads stay tracked until its owner
 * stops it. What they do in between is no loss.
 */
void rawpmc_losses_end(struct rawpmc_losses *losses)
{
	atomic64_cmpxchg(&losses->end_ns, 0, ktime_get_mono_fast_ns());
}

/* The time now, or at the end if that has passed. */
static u64 measured_until(struct rawpmc_losses *losses)
{
	return atomic64_read(&losses->end_ns) ?: ktime_get_mono_fast_ns();
}

static u64 uncounted_ns(const struct rawpmc_cpu_losses *cpu, u64 until_ns)
{
	u64 since_ns = cpu->uncounted_since_ns;

	return cpu->uncounted_ns + (since_ns && until_ns > since_ns ? until_ns - since_ns : 0);
}

/* Say whether a tracked thread runs from now on, on this CPU that is not counted. */
void rawpmc_losses_set_uncounted(struct rawpmc_losses *losses, bool uncounted)
{
	struct rawpmc_cpu_losses *cpu = this_cpu_ptr(losses->cpus);
	u64 now = measured_until(losses);

	raw_write_seqcount_begin(&cpu->seq);
	cpu->uncounted_ns = uncounted_ns(cpu, now);
	cpu->uncounted_since_ns = uncounted ? now : 0;
	raw_write_seqcount_end(&cpu->seq);
}

static void list_thread(struct rawpmc_losses *losses, struct rawpmc_thread *thread)
{
	int index = atomic_fetch_add_unless(&losses->nr_threads, 1, RAWPMC_MAX_THREAD_STATUS);

	if (index == RAWPMC_MAX_THREAD_STATUS) {
		rawpmc_losses_flag(losses, RAWPMC_STATUS_THREADS_UNLISTED);
		return;
	}
	thread->losses = &losses->threads[index];
	thread->losses->pid = thread->sum.key.pid;
	thread->losses->tid = thread->sum.key.tid;
	/* Pairs with rawpmc_losses_get_thread_status(). */
	smp_store_release(&thread->losses->valid, true);
}

void rawpmc_losses_adjust_reading(struct rawpmc_losses *losses)
{
	struct rawpmc_cpu_losses *cpu = this_cpu_ptr(losses->cpus);

	raw_write_seqcount_begin(&cpu->seq);
	cpu->readings_adjusted++;
	raw_write_seqcount_end(&cpu->seq);
}

/* @thread is the running one, or NULL for a mark that would have had no number. */
void rawpmc_losses_drop_mark(struct rawpmc_losses *losses, struct rawpmc_thread *thread,
			     enum rawpmc_drop_reason reason)
{
	struct rawpmc_cpu_losses *cpu = this_cpu_ptr(losses->cpus);

	raw_write_seqcount_begin(&cpu->seq);
	cpu->marks[reason]++;
	raw_write_seqcount_end(&cpu->seq);
	if (!thread)
		return;

	if (!thread->losses)
		list_thread(losses, thread);
	if (thread->losses) {
		WRITE_ONCE(thread->losses->last_dropped_seq, thread->mark_seq);
		atomic64_inc(&thread->losses->marks[reason]);
	}
	/* The gap in its marks' numbers shows a reader where this one is missing. */
	thread->mark_seq++;
}

/* Fills in all but the size. */
void rawpmc_losses_get_status(struct rawpmc_losses *losses, struct rawpmc_status *status)
{
	u64 until_ns = measured_until(losses);
	unsigned int id, seq;

	*status = (struct rawpmc_status){ .size = status->size };
	status->flags = atomic_read(&losses->flags);
	for_each_possible_cpu(id) {
		struct rawpmc_cpu_losses *cpu = per_cpu_ptr(losses->cpus, id), copy;

		do {
			seq = raw_read_seqcount_begin(&cpu->seq);
			copy = *cpu;
		} while (read_seqcount_retry(&cpu->seq, seq));
		status->uncounted_ns += uncounted_ns(&copy, until_ns);
		status->marks_too_fast += copy.marks[RAWPMC_DROP_TOO_FAST];
		status->marks_uncounted += copy.marks[RAWPMC_DROP_UNCOUNTED];
		status->marks_bad_name += copy.marks[RAWPMC_DROP_BAD_NAME];
		status->readings_adjusted += copy.readings_adjusted;
	}
	status->samples_lost = atomic64_read(&losses->samples);
	status->marks_dropped =
		status->marks_too_fast + status->marks_uncounted + status->marks_bad_name;
}

/* Fills in all but the size and the index. */
int rawpmc_losses_get_thread_status(struct rawpmc_losses *losses,
				    struct rawpmc_thread_status *status)
{
	struct rawpmc_thread_losses *thread;

	if (status->index >= RAWPMC_MAX_THREAD_STATUS)
		return -ENOENT;
	thread = &losses->threads[array_index_nospec(status->index, RAWPMC_MAX_THREAD_STATUS)];
	/* Pairs with list_thread(). */
	if (!smp_load_acquire(&thread->valid))
		return -ENOENT;

	*status = (struct rawpmc_thread_status){
		.size = status->size,
		.index = status->index,
		.pid = thread->pid,
		.tid = thread->tid,
		.last_dropped_seq = READ_ONCE(thread->last_dropped_seq),
		.marks_too_fast = atomic64_read(&thread->marks[RAWPMC_DROP_TOO_FAST]),
		.marks_uncounted = atomic64_read(&thread->marks[RAWPMC_DROP_UNCOUNTED]),
	};
	return 0;
}
