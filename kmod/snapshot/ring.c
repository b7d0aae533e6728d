// SPDX-License-Identifier: GPL-2.0
/* The memory behind a ring: its layout, its limit and its mapping. */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "common/quota.h"
#include "snapshot/ring.h"

/* 32-bit and 64-bit programs share these layouts for ever. */
static_assert(sizeof(struct rawpmc_pmu_info) == 64);
static_assert(sizeof(struct rawpmc_event) == 256);
static_assert(sizeof(struct rawpmc_cpu_config) == 32);
static_assert(sizeof(struct rawpmc_params) == 80);
static_assert(sizeof(struct rawpmc_record) == 64);
static_assert(sizeof(struct rawpmc_part) == 8);
static_assert(sizeof(struct rawpmc_site) == 24);
static_assert(sizeof(struct rawpmc_access) == 24);
static_assert(sizeof(struct rawpmc_task) == 48);
static_assert(sizeof(struct rawpmc_cgroup) == 512);
static_assert(sizeof(struct rawpmc_callchain) == 24);
static_assert(sizeof(struct rawpmc_user_stack) == 136);
static_assert(offsetofend(struct rawpmc_mapping, lost) == RAWPMC_MAPPING_SIZE_V1);
static_assert(sizeof(struct rawpmc_mark_data) == 64);
static_assert(offsetof(struct rawpmc_ring_header, head) == 192);
static_assert(offsetofend(struct rawpmc_ring_header, events_ext) == RAWPMC_RING_HEADER_SIZE_V1);
static_assert(offsetofend(struct rawpmc_config, reserved) == RAWPMC_CONFIG_SIZE_V1);
static_assert(offsetofend(struct rawpmc_target, mem_fd) == RAWPMC_TARGET_SIZE_V1);
static_assert(offsetofend(struct rawpmc_status, marks_dropped) == RAWPMC_STATUS_SIZE_V1);
static_assert(offsetofend(struct rawpmc_thread_status, marks_uncounted) ==
	      RAWPMC_THREAD_STATUS_SIZE_V1);
static_assert(offsetofend(struct rawpmc_join, map_size) == RAWPMC_JOIN_SIZE_V1);

/* A ring that is under the limit counts against its creator once, and against other readers. */
int rawpmc_ring_charge(struct rawpmc_ring *ring, kuid_t user)
{
	int err = 0;

	if (!ring->limited)
		return 0;
	if (!uid_eq(user, ring->creator))
		return rawpmc_quota_charge(user, ring->size);

	mutex_lock(&ring->charge_lock);
	if (!ring->nr_own_holders)
		err = rawpmc_quota_charge(user, ring->size);
	ring->nr_own_holders += !err;
	mutex_unlock(&ring->charge_lock);
	return err;
}

void rawpmc_ring_uncharge(struct rawpmc_ring *ring, kuid_t user)
{
	if (!ring->limited)
		return;
	mutex_lock(&ring->charge_lock);
	if (!uid_eq(user, ring->creator) || !--ring->nr_own_holders)
		rawpmc_quota_uncharge(user, ring->size);
	mutex_unlock(&ring->charge_lock);
}

static void ring_free(struct kref *kref)
{
	struct rawpmc_ring *ring = container_of(kref, struct rawpmc_ring, kref);

	vfree(ring->header);
	rawpmc_losses_put(ring->losses);
	kfree(ring);
}

void rawpmc_ring_put(struct rawpmc_ring *ring)
{
	if (ring)
		kref_put(&ring->kref, ring_free);
}

void rawpmc_ring_set_features(struct rawpmc_ring *ring, u32 features)
{
	struct rawpmc_ring_header *header = ring->header;
	struct rawpmc_pmu_info_ext *pmu_ext = (void *)header + header->pmu_ext.offset;

	header->pmu.features = features;
	pmu_ext->base.features = features;
}

/* What the module tells programs of a PMU, in an ioctl and in a ring alike. */
void rawpmc_describe_pmu(struct rawpmc_pmu_info_ext *info, const struct rawpmc_pmu *pmu)
{
	*info = (struct rawpmc_pmu_info_ext){ .base = pmu->info };
	info->base.size = sizeof(*info);
}

/* Put @count structures of @size bytes at *@end, and move that on. */
static struct rawpmc_section add_section(u32 *end, u32 size, u32 count)
{
	struct rawpmc_section section = { .offset = *end, .size = size };

	*end += size * count;
	return section;
}

static void lay_out(struct rawpmc_ring_header *header, const struct rawpmc_config *config)
{
	u32 nr_events = config->params.nr_events, end = sizeof(*header);

	header->size = sizeof(*header);
	header->params = config->params;
	header->events_offset = add_section(&end, sizeof(struct rawpmc_event), nr_events).offset;
	header->events_ext = add_section(&end, sizeof(struct rawpmc_event_ext), nr_events);
	header->config = add_section(&end, sizeof(*config), 1);
	header->cpu_ext = add_section(&end, sizeof(struct rawpmc_cpu_config_ext), 1);
	header->pmu_ext = add_section(&end, sizeof(struct rawpmc_pmu_info_ext), 1);
	header->cgroups = add_section(&end, sizeof(struct rawpmc_cgroup), config->nr_cgroups);
	header->slots_offset = L1_CACHE_ALIGN(end);
	header->slot_size = rawpmc_slot_size(config);
}

/* Readers may be other users, who must not learn the creator's addresses. */
static void describe(struct rawpmc_ring_header *header, const struct rawpmc_config *config,
		     const struct rawpmc_cpu_config_ext *cpu, const struct rawpmc_pmu *pmu)
{
	struct rawpmc_cpu_config_ext *cpu_copy = (void *)header + header->cpu_ext.offset;
	struct rawpmc_config *config_copy = (void *)header + header->config.offset;

	*config_copy = *config;
	config_copy->size = sizeof(*config);
	config_copy->cpus = 0;
	config_copy->cgroups = 0;
	config_copy->refused_cpu = -1;
	*cpu_copy = *cpu;
	cpu_copy->base.events = 0;
	header->pmu = pmu->info;
	rawpmc_describe_pmu((void *)header + header->pmu_ext.offset, pmu);
}

/* The caller fills in the events, and uncharges the creator in the end. */
struct rawpmc_ring *rawpmc_ring_create(const struct rawpmc_config *config,
				       const struct rawpmc_cpu_config_ext *cpu,
				       const struct rawpmc_pmu *pmu, struct rawpmc_losses *losses)
{
	struct rawpmc_ring_header header = {};
	struct rawpmc_ring *ring;
	int err;

	ring = kzalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	if (!ring)
		return ERR_PTR(-ENOMEM);
	kref_init(&ring->kref);
	ring->losses = rawpmc_losses_get(losses);
	lay_out(&header, config);
	ring->size = PAGE_ALIGN(header.slots_offset + config->params.nr_slots * header.slot_size);

	mutex_init(&ring->charge_lock);
	ring->limited = !capable(CAP_IPC_LOCK);
	ring->creator = rawpmc_quota_user();
	err = rawpmc_ring_charge(ring, ring->creator);
	if (err)
		goto put;

	err = -ENOMEM;
	ring->header = vzalloc_node(ring->size, cpu_to_node(cpu->base.cpu));
	if (!ring->header)
		goto uncharge;

	*ring->header = header;
	describe(ring->header, config, cpu, pmu);
	return ring;

uncharge:
	rawpmc_ring_uncharge(ring, ring->creator);
put:
	rawpmc_ring_put(ring);
	return ERR_PTR(err);
}

void rawpmc_ring_init_writer(struct rawpmc_ring *ring, struct rawpmc_writer *writer)
{
	struct rawpmc_ring_header *header = ring->header;

	writer->slot_size = header->slot_size;
	writer->first = (void *)header + header->slots_offset;
	writer->end = writer->first + header->params.nr_slots * writer->slot_size;
	writer->slot = writer->first;
	writer->head = &header->head;
}

/* Any context. */
void rawpmc_ring_complete(struct rawpmc_ring *ring)
{
	rawpmc_losses_end(ring->losses);
	/* A reader that sees this also sees the final head. */
	smp_store_release(&ring->header->complete, 1);
}

/* Map vmalloc memory so that not even mprotect() or ptrace can write it. */
int rawpmc_map_read_only(struct vm_area_struct *vma, void *memory, size_t size)
{
	unsigned long offset, length = vma->vm_end - vma->vm_start;
	int err;

	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;
	if (length > size)
		return -EINVAL;
	vm_flags_clear(vma, VM_MAYWRITE | VM_MAYEXEC);

	for (offset = 0; offset < length; offset += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + offset, vmalloc_to_page(memory + offset));
		if (err)
			return err;
	}
	return 0;
}
