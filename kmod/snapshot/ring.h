/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SNAPSHOT_RING_H
#define RAWPMC_SNAPSHOT_RING_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/rawpmc.h>

#include "common/access.h"
#include "common/record.h"
#include "pmu/pmu.h"
#include "snapshot/losses.h"

/* The memory of a ring. Readers keep it and the losses alive, and no more of a measurement. */
struct rawpmc_ring {
	struct kref kref;
	struct rawpmc_ring_header *header;
	size_t size;
	bool limited; /* it counts against the quotas of those who hold it */
	kuid_t creator;
	struct mutex charge_lock;
	unsigned int nr_own_holders; /* the measurement, and its creator's readers */
	struct rawpmc_privilege privilege;
	struct rawpmc_losses *losses; /* shared by all rings of the measurement */
	u64 marks_ratelimit_ns; /* for the rate limit on its readers' marks */
};

/* The one writer's place in a ring. The protocol is drawn in <linux/rawpmc.h>. */
struct rawpmc_writer {
	void *slot;
	void *first;
	void *end;
	size_t slot_size;
	u32 *head;
	u32 consumed; /* the records that the owner has read, modulo 2^32 */
	u32 nr_slots; /* 0 until the owner first says how many that is */
};

/* How much of a ring may be unread, in quarters. The rest is for records that cannot wait. */
enum rawpmc_watermark {
	RAWPMC_RING_HALF = 2,
	RAWPMC_RING_MOST = 3,
};

struct rawpmc_ring *rawpmc_ring_create(const struct rawpmc_config *config,
				       const struct rawpmc_cpu_config_ext *cpu,
				       const struct rawpmc_pmu *pmu, struct rawpmc_losses *losses);
void rawpmc_ring_put(struct rawpmc_ring *ring);
int rawpmc_ring_charge(struct rawpmc_ring *ring, kuid_t user);
void rawpmc_ring_uncharge(struct rawpmc_ring *ring, kuid_t user);
void rawpmc_ring_init_writer(struct rawpmc_ring *ring, struct rawpmc_writer *writer);
void rawpmc_ring_complete(struct rawpmc_ring *ring);
/* Before the ring has a reader. */
void rawpmc_ring_set_features(struct rawpmc_ring *ring, u32 features);
void rawpmc_describe_pmu(struct rawpmc_pmu_info_ext *info, const struct rawpmc_pmu *pmu);
int rawpmc_map_read_only(struct vm_area_struct *vma, void *memory, size_t size);

static inline struct rawpmc_event *rawpmc_ring_events(struct rawpmc_ring *ring)
{
	return (void *)ring->header + ring->header->events_offset;
}

static inline struct rawpmc_event_ext *rawpmc_ring_events_ext(struct rawpmc_ring *ring)
{
	return (void *)ring->header + ring->header->events_ext.offset;
}

static inline struct rawpmc_cgroup *rawpmc_ring_cgroups(struct rawpmc_ring *ring)
{
	return (void *)ring->header + ring->header->cgroups.offset;
}

static inline bool rawpmc_ring_is_complete(struct rawpmc_ring *ring)
{
	/* Pairs with rawpmc_ring_complete(). */
	return smp_load_acquire(&ring->header->complete);
}

static __always_inline struct rawpmc_record *rawpmc_writer_begin(struct rawpmc_writer *writer)
{
	/* (A) The head that disowns this slot goes out first; pairs with the reader's (A). */
	smp_wmb();
	return writer->slot;
}

static __always_inline void rawpmc_writer_commit(struct rawpmc_writer *writer, u32 head)
{
	/* (B) Pairs with the reader's load-acquire. */
	smp_store_release(writer->head, head);
	writer->slot += writer->slot_size;
	if (unlikely(writer->slot == writer->end))
		writer->slot = writer->first;
}

#endif /* RAWPMC_SNAPSHOT_RING_H */
