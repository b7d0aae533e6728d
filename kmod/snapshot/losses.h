/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SNAPSHOT_LOSSES_H
#define RAWPMC_SNAPSHOT_LOSSES_H

#include <linux/atomic.h>
#include <linux/kref.h>
#include <linux/rawpmc.h>

struct rawpmc_cpu_losses;
struct rawpmc_thread;

enum rawpmc_drop_reason {
	RAWPMC_DROP_TOO_FAST,
	RAWPMC_DROP_UNCOUNTED,
	RAWPMC_DROP_BAD_NAME,
	RAWPMC_NR_DROP_REASONS,
};

/* Only the thread itself writes its entry, which stays after it has exited. */
struct rawpmc_thread_losses {
	u32 pid;
	u32 tid;
	u32 last_dropped_seq;
	bool valid;
	atomic64_t marks[RAWPMC_NR_DROP_REASONS];
};

/* What a measurement failed to count. Its rings share this, and keep it for their readers. */
struct rawpmc_losses {
	struct kref kref;
	atomic_t flags; /* RAWPMC_STATUS_* */
	atomic64_t end_ns; /* when the first CPU stopped, or 0 */
	atomic64_t samples;
	struct rawpmc_cpu_losses __percpu *cpus;
	atomic_t nr_threads;
	struct rawpmc_thread_losses threads[RAWPMC_MAX_THREAD_STATUS];
};

struct rawpmc_losses *rawpmc_losses_create(void);
struct rawpmc_losses *rawpmc_losses_get(struct rawpmc_losses *losses);
void rawpmc_losses_put(struct rawpmc_losses *losses);
void rawpmc_losses_get_status(struct rawpmc_losses *losses, struct rawpmc_status *status);
int rawpmc_losses_get_thread_status(struct rawpmc_losses *losses,
				    struct rawpmc_thread_status *status);

/* With interrupts off, and not from an NMI. */
void rawpmc_losses_set_uncounted(struct rawpmc_losses *losses, bool uncounted);
void rawpmc_losses_drop_mark(struct rawpmc_losses *losses, struct rawpmc_thread *thread,
			     enum rawpmc_drop_reason reason);
void rawpmc_losses_adjust_reading(struct rawpmc_losses *losses);

/* The rest may be called in any context. */
void rawpmc_losses_end(struct rawpmc_losses *losses);

static inline bool rawpmc_losses_ended(struct rawpmc_losses *losses)
{
	return atomic64_read(&losses->end_ns);
}

static inline void rawpmc_losses_add_samples(struct rawpmc_losses *losses, unsigned int count)
{
	atomic64_add(count, &losses->samples);
}

static inline void rawpmc_losses_flag(struct rawpmc_losses *losses, u32 status_flag)
{
	atomic_or(status_flag, &losses->flags);
}

#endif /* RAWPMC_SNAPSHOT_LOSSES_H */
