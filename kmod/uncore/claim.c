// SPDX-License-Identifier: GPL-2.0
/*
 * Giving an event its counters. Nothing reserves the uncore's, so a box that is counting for
 * anyone else is refused, and count.c looks for those who come later.
 */
#include <linux/io.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "uncore/uncore.h"

static DEFINE_MUTEX(lock);
static LIST_HEAD(all);

/* A guest's would be invented, or the host's. */
const struct rawpmc_unit *rawpmc_uncore_unit(unsigned int kind)
{
	if (boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return NULL;
	if (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL)
		return rawpmc_intel_unit(kind);
	return boot_cpu_data.x86_vendor == X86_VENDOR_AMD ? rawpmc_amd_unit(kind) : NULL;
}

/* perf takes the lowest counter first, so the highest is the last to be overwritten. */
static enum rawpmc_refusal choose_counter(const struct rawpmc_uncore *uncore,
					  struct rawpmc_box_counter *counter)
{
	const struct rawpmc_box *box = &counter->box;
	u64 left = BIT_ULL(min_t(u8, box->nr_counters, 63)) - 1;
	const struct rawpmc_box_counter *taken;
	const struct rawpmc_uncore *other;

	list_for_each_entry(other, &all, link) {
		for (taken = other->counters; taken < other->counters + other->nr_counters;
		     taken++) {
			if (other->domain != uncore->domain || taken->box.base != box->base ||
			    taken->box.selects != box->selects || !taken->box.nr_counters)
				continue;
			if (other->owner != uncore->owner)
				return RAWPMC_REFUSED_UNCORE_BUSY;
			left &= ~BIT_ULL(taken->index);
		}
	}
	if (!left)
		return RAWPMC_REFUSED_UNCORE_FULL;
	counter->index = fls64(left) - 1;
	counter->select_at = box->selects + counter->index * uncore->unit->select_stride;
	counter->count_at = box->counts + counter->index * uncore->unit->count_stride;
	return RAWPMC_REFUSED_NOTHING;
}

static enum rawpmc_refusal add_counter(struct rawpmc_uncore *uncore, const struct rawpmc_box *box,
				       u64 select)
{
	struct rawpmc_box_counter *counter = &uncore->counters[uncore->nr_counters];
	enum rawpmc_refusal refusal = RAWPMC_REFUSED_NOTHING;

	*counter = (struct rawpmc_box_counter){ .box = *box, .select = select };
	if (uncore->unit->select_stride)
		refusal = choose_counter(uncore, counter);
	else
		counter->box.base += uncore->unit->free_running[select];
	if (refusal)
		return refusal;
	if (box->base) {
		counter->io = ioremap(counter->box.base,
				      max(counter->select_at, counter->count_at) + RAWPMC_BOX_SIZE);
		if (!counter->io)
			return RAWPMC_REFUSED_NO_MEMORY;
	}
	uncore->nr_counters++;
	return RAWPMC_REFUSED_NOTHING;
}

static enum rawpmc_refusal add_counters(struct rawpmc_uncore *uncore,
					const struct rawpmc_boxes *boxes,
					const struct rawpmc_event *event)
{
	enum rawpmc_refusal refusal = RAWPMC_REFUSED_NOTHING;
	const struct rawpmc_unit *unit = uncore->unit;
	unsigned int i;

	for (i = 0; !refusal && i < unit->nr_multiplexed / 2; i++)
		refusal = add_counter(uncore, boxes->all, unit->multiplexed[i]);
	for (i = 0; !refusal && !unit->multiplexed && i < boxes->count; i++)
		if (!event->box || event->box == boxes->all[i].number + 1)
			refusal = add_counter(uncore, &boxes->all[i], event->select);
	return refusal;
}

static bool is_valid(const struct rawpmc_unit *unit, const struct rawpmc_event *event)
{
	if (unit->multiplexed)
		return !event->select && !event->box;
	if (unit->select_mask)
		return (event->select || unit->enable) && !(event->select & ~unit->select_mask);
	return event->select < RAWPMC_NR_FREE_RUNNING && unit->free_running[event->select];
}

struct trial {
	struct rawpmc_uncore *uncore;
	enum rawpmc_refusal refusal;
};

static void try_here(void *data)
{
	struct trial *trial = data;

	trial->refusal = rawpmc_uncore_try(trial->uncore);
}

/* Boxes that the chip has room for, and lacks, are left out. */
static enum rawpmc_refusal try_counters(struct rawpmc_uncore *uncore)
{
	struct trial trial = { uncore, RAWPMC_REFUSED_CPU_OFFLINE };
	unsigned int i, kept = 0;

	smp_call_function_single(uncore->leader, try_here, &trial, true);
	if (trial.refusal)
		return trial.refusal;
	for (i = 0; i < uncore->nr_counters; i++) {
		if (uncore->counters[i].kept)
			uncore->counters[kept++] = uncore->counters[i];
		else if (uncore->counters[i].io)
			iounmap(uncore->counters[i].io);
	}
	uncore->nr_counters = kept;
	return kept ? RAWPMC_REFUSED_NOTHING : RAWPMC_REFUSED_NO_SOURCE;
}

static enum rawpmc_refusal claim(struct rawpmc_uncore *uncore, const struct rawpmc_boxes *boxes,
				 const struct rawpmc_event *event)
{
	enum rawpmc_refusal refusal;

	mutex_lock(&lock);
	list_add(&uncore->link, &all);
	refusal = add_counters(uncore, boxes, event);
	if (!refusal && (uncore->nr_counters || !uncore->unit->numbered_by_machine ||
			 event->box > boxes->count * topology_max_packages()))
		refusal = try_counters(uncore);
	mutex_unlock(&lock);
	return refusal;
}

enum rawpmc_refusal rawpmc_uncore_create(struct rawpmc_uncore **result,
					 const struct rawpmc_event *event, unsigned int leader,
					 unsigned int domain, const void *owner)
{
	const struct rawpmc_unit *unit = rawpmc_uncore_unit(event->kind);
	enum rawpmc_refusal refusal = RAWPMC_REFUSED_NO_SOURCE;
	struct rawpmc_uncore *uncore = NULL;
	struct rawpmc_boxes *boxes;

	if (!is_valid(unit, event))
		return RAWPMC_REFUSED_EVENT;
	boxes = kzalloc(sizeof(*boxes), GFP_KERNEL);
	if (!boxes)
		return RAWPMC_REFUSED_NO_MEMORY;
	unit->find(unit, leader, domain, boxes);
	if (!boxes->count)
		goto free_boxes;

	refusal = RAWPMC_REFUSED_NO_MEMORY;
	uncore = kzalloc(struct_size(uncore, counters, boxes->count + unit->nr_multiplexed),
			 GFP_KERNEL_ACCOUNT);
	if (!uncore)
		goto free_boxes;
	*uncore = (struct rawpmc_uncore){
		.owner = owner, .unit = unit, .domain = domain, .leader = leader
	};
	refusal = claim(uncore, boxes, event);
	if (refusal)
		rawpmc_uncore_destroy(uncore);
	else
		*result = uncore;
free_boxes:
	kfree(boxes);
	return refusal;
}

void rawpmc_uncore_destroy(struct rawpmc_uncore *uncore)
{
	unsigned int i;

	mutex_lock(&lock);
	list_del(&uncore->link);
	mutex_unlock(&lock);
	for (i = 0; i < uncore->nr_counters; i++)
		if (uncore->counters[i].io)
			iounmap(uncore->counters[i].io);
	kfree(uncore);
}
