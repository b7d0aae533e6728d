// SPDX-License-Identifier: GPL-2.0
/*
 * The life of the table in which a thread adds up its regions. The memory is the
 * module's, so the sums outlast a program that crashes or is killed.
 */
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include <asm/tsc.h>

#include "measurement_state.h"
#include "snapshot/name.h"
#include "snapshot/snapshot.h"
#include "task/regions.h"
#include "task/self.h"
#include "task/tracker.h"

static_assert(sizeof(struct rawpmc_region) == 80);
static_assert(sizeof(struct rawpmc_calls) == 72);
static_assert(sizeof(struct rawpmc_region_table) == 528);
static_assert(offsetofend(struct rawpmc_regions_info, map_size) == RAWPMC_REGIONS_INFO_SIZE_V1);

#define RETRY_JIFFIES DIV_ROUND_UP(HZ, 100)

static void reap_later(struct work_struct *work);

static DEFINE_RAW_SPINLOCK(retired_lock);
static LIST_HEAD(retired);
static DECLARE_DELAYED_WORK(retirement, reap_later);

static void regions_free(struct kref *kref)
{
	struct rawpmc_regions *regions = container_of(kref, struct rawpmc_regions, kref);
	unsigned int i;

	for (i = 0; i < RAWPMC_MAX_REGIONS; i++)
		kfree(regions->states[i].long_name);
	rawpmc_self_destroy(regions->self);
	vfree(regions->table);
	kvfree(regions);
}

/* The module has to stay for as long as it may have a fault to fix up. */
static void destroy(struct rawpmc_regions *regions)
{
	rawpmc_self_end_rdpmc(regions->self);
	kref_put(&regions->kref, regions_free);
	module_put(THIS_MODULE);
}

/*
 * A thread that was preempted or stopped in a mark may have seen its page before that went
 * stale. It has lost the right to RDPMC all the same, and needs its table to survive that.
 */
static bool may_still_read(struct rawpmc_regions *regions)
{
	struct mm_struct *mm = regions->self->mm;

	return mm && !regions->abandoned && READ_ONCE(regions->table->busy) &&
	       atomic_read(&mm->mm_users);
}

/* The delay makes this safe under the scheduler's lock, as it wakes nobody. */
static void retire(struct list_head *tables)
{
	unsigned long flags;

	if (list_empty(tables))
		return;
	raw_spin_lock_irqsave(&retired_lock, flags);
	list_splice_tail_init(tables, &retired);
	raw_spin_unlock_irqrestore(&retired_lock, flags);
	queue_delayed_work(system_dfl_wq, &retirement, RETRY_JIFFIES);
}

void rawpmc_regions_reap(void)
{
	struct rawpmc_regions *regions, *next;
	LIST_HEAD(tables);

	raw_spin_lock_irq(&retired_lock);
	list_splice_init(&retired, &tables);
	raw_spin_unlock_irq(&retired_lock);

	list_for_each_entry_safe(regions, next, &tables, link) {
		if (rawpmc_regions_backlog(regions) || may_still_read(regions))
			continue;
		list_del(&regions->link);
		destroy(regions);
		cond_resched();
	}
	retire(&tables);
}

static void reap_later(struct work_struct *work)
{
	rawpmc_regions_reap();
}

void rawpmc_regions_stop(struct rawpmc_measurement *measurement)
{
	retire(&measurement->regions.tables);
	rawpmc_regions_reap();
}

void rawpmc_regions_exit(void)
{
	cancel_delayed_work_sync(&retirement);
}

void rawpmc_regions_arrive(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions)
{
	if (cpu->running)
		rawpmc_backlog_remove(regions);
	/* Without RDPMC the page stays stale, so that the thread asks for each reading. */
	if (regions->self->mm) {
		cpu->task.self = regions->self;
		rawpmc_self_arrive(cpu);
		rawpmc_self_publish(cpu);
	}
}

static void leave(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions, bool for_good)
{
	if (cpu->running)
		rawpmc_backlog_leave(cpu, regions, for_good);
	rawpmc_calls_check_losses(cpu, regions);
	rawpmc_self_disturb(regions->self, 0);
	cpu->task.self = NULL;
}

void rawpmc_regions_leave(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions)
{
	leave(cpu, regions, false);
}

/* The thread has no more use for its table, which lasts until its sums have been published. */
void rawpmc_regions_close(struct rawpmc_tracker_cpu *local, bool abandoned)
{
	struct rawpmc_region_list *list = &local->tracker->measurement->regions;
	struct rawpmc_regions *regions = local->thread ? local->thread->regions : NULL;
	struct rawpmc_cpu *cpu = local->cpu;
	LIST_HEAD(tables);

	if (!regions)
		return;
	if (cpu) {
		rawpmc_snapshot_enter(cpu);
		leave(cpu, regions, true);
	}
	local->thread->regions = NULL;
	if (cpu)
		rawpmc_snapshot_leave(cpu);
	regions->abandoned = abandoned;
	raw_spin_lock(&list->lock);
	list_move(&regions->link, &tables);
	raw_spin_unlock(&list->lock);
	retire(&tables);
}

void rawpmc_regions_close_all(bool abandoned)
{
	struct rawpmc_tracker_cpu *local;

	for_each_running(local)
		rawpmc_regions_close(local, abandoned);
}

/* The one measurement that takes the caller's marks, or an ERR_PTR(). */
struct rawpmc_tracker_cpu *rawpmc_regions_find(void)
{
	struct rawpmc_tracker_cpu *local, *found = ERR_PTR(-ENOENT);

	for_each_running(local) {
		if (local->tracker->self)
			continue;
		if (!IS_ERR(found))
			return ERR_PTR(-ENOTUNIQ);
		found = local;
	}
	return found;
}

/* What the measurement allows a new table. */
struct table_limits {
	u64 id;
	unsigned int nr_events;
	bool rdpmc;
	struct rawpmc_privilege privilege;
};

/* The thread can move between reading a counter's number and using it, so all cores need it. */
static bool suits_rdpmc(const struct rawpmc_measurement *measurement)
{
	u32 general = U32_MAX, fixed = U32_MAX, used_general = 0, used_fixed = 0;
	unsigned int i, n;

	for (i = 0; i < measurement->nr_cpus; i++) {
		const struct rawpmc_counters *counters = &measurement->cpus[i]->counters;

		general &= counters->pmu.info.general;
		fixed &= counters->pmu.info.fixed;
		for (n = 0; n < measurement->params.nr_events; n++) {
			const struct rawpmc_event *event = &counters->events[n];

			if (event->kind == RAWPMC_EVENT_GENERAL)
				used_general |= BIT(event->counter);
			else if (event->kind == RAWPMC_EVENT_FIXED)
				used_fixed |= BIT(event->counter);
			else
				return false;
		}
	}
	return rawpmc_is_shared(measurement) && measurement->params.nr_sets == 1 &&
	       !(used_general & ~general) && !(used_fixed & ~fixed);
}

/* Once the measurement has its events. */
void rawpmc_regions_prepare(struct rawpmc_measurement *measurement)
{
	if (measurement->params.flags & RAWPMC_CONFIG_REGIONS)
		measurement->regions.suits_rdpmc = suits_rdpmc(measurement);
}

static int find_limits(struct table_limits *limits)
{
	struct rawpmc_tracker_cpu *local = rawpmc_regions_find();
	const struct rawpmc_measurement *measurement;

	if (IS_ERR(local))
		return PTR_ERR(local);
	measurement = local->tracker->measurement;
	/* Tracking begins a moment before the CPUs start. */
	if (rawpmc_losses_ended(local->tracker->losses) || (local->cpu && !local->cpu->record.seq))
		return -ENOENT;
	if (!(measurement->params.flags & RAWPMC_CONFIG_REGIONS))
		return -EOPNOTSUPP;
	if (local->thread->regions)
		return -EEXIST;
	*limits = (struct table_limits){
		.id = measurement->id,
		.nr_events = measurement->params.nr_events,
		.rdpmc = READ_ONCE(measurement->allows_rdpmc),
		.privilege = measurement->regions.privilege,
	};
	return 0;
}

static struct rawpmc_regions *create(const struct table_limits *limits)
{
	unsigned int nr_values = limits->nr_events + 1;
	struct rawpmc_regions *regions;

	regions = kvzalloc(struct_size(regions, totals, RAWPMC_MAX_REGIONS * nr_values),
			   GFP_KERNEL_ACCOUNT);
	if (!regions)
		return NULL;
	kref_init(&regions->kref);
	regions->nr_values = nr_values;
	regions->table_size =
		PAGE_ALIGN(sizeof(*regions->table) +
			   RAWPMC_MAX_REGIONS * RAWPMC_REGION_SIZE(limits->nr_events));
	regions->table = __vmalloc(regions->table_size, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	regions->self = rawpmc_self_create();
	if (!regions->table || !regions->self || !try_module_get(THIS_MODULE)) {
		kref_put(&regions->kref, regions_free);
		return NULL;
	}
	regions->self->busy = &regions->table->busy;
	/* The thread reads the time by itself too, so that needs a TSC that it can rely on. */
	if (limits->rdpmc && tsc_khz && !check_tsc_unstable() && !test_thread_flag(TIF_NOTSC))
		rawpmc_self_begin_rdpmc(regions->self, limits->id);
	regions->tsc_khz = regions->self->mm ? tsc_khz : 0;
	return regions;
}

/* The measurement may have ended while the table was being made. */
static int install(struct rawpmc_regions *regions, u64 id, struct rawpmc_regions_info *info)
{
	struct rawpmc_tracker_cpu *local = rawpmc_regions_find();
	struct rawpmc_measurement *measurement;
	struct rawpmc_region_list *list;
	struct rawpmc_cpu *cpu;
	unsigned int i;

	if (IS_ERR(local) || local->tracker->measurement->id != id)
		return -ENOENT;
	measurement = local->tracker->measurement;
	list = &measurement->regions;
	cpu = local->cpu;
	regions->pid = local->thread->sum.key.pid;
	regions->tid = local->thread->sum.key.tid;
	info->nr_events = regions->nr_values - 1;
	info->map_size = PAGE_SIZE + regions->table_size;
	info->flags = atomic_xchg(&local->tracker->calibrated, 1) ? 0 : RAWPMC_REGIONS_CALIBRATE;

	raw_spin_lock(&list->lock);
	list_add(&regions->link, &list->tables);
	for (i = 0; !list->was_used && i < measurement->nr_cpus; i++)
		WRITE_ONCE(measurement->cpus[i]->task.has_regions, true);
	list->was_used = true;
	raw_spin_unlock(&list->lock);
	if (cpu)
		rawpmc_snapshot_enter(cpu);
	local->thread->regions = regions;
	if (cpu) {
		rawpmc_regions_arrive(cpu, regions);
		rawpmc_snapshot_leave(cpu);
	}
	return 0;
}

int rawpmc_regions_open(struct rawpmc_regions_info *info)
{
	struct rawpmc_regions *regions;
	struct table_limits limits;
	int err;

	local_irq_disable();
	err = find_limits(&limits);
	local_irq_enable();
	if (err)
		return err;
	/* The thread gets to see the counts, and these are not its own alone. */
	if (rawpmc_privilege_check(&limits.privilege))
		return -EPERM;
	regions = create(&limits);
	if (!regions)
		return -ENOMEM;

	local_irq_disable();
	err = install(regions, limits.id, info);
	local_irq_enable();
	if (err)
		destroy(regions);
	return err;
}

static int insert_pages(struct vm_area_struct *vma, struct rawpmc_regions *regions)
{
	unsigned long offset;
	int err;

	if (vma->vm_end - vma->vm_start != PAGE_SIZE + regions->table_size ||
	    !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC)
		return -EPERM;
	vm_flags_clear(vma, VM_MAYEXEC);
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);

	err = vm_insert_page(vma, vma->vm_start, vmalloc_to_page(regions->self->page));
	for (offset = 0; !err && offset < regions->table_size; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + PAGE_SIZE + offset,
				     vmalloc_to_page((void *)regions->table + offset));
	return err;
}

/* The calling thread's table, with a reference, or NULL. */
static struct rawpmc_regions *get_own(void)
{
	struct rawpmc_regions *regions = NULL;
	struct rawpmc_tracker_cpu *local;

	local_irq_disable();
	local = rawpmc_regions_find();
	if (!IS_ERR(local))
		regions = local->thread->regions;
	if (regions)
		kref_get(&regions->kref);
	local_irq_enable();
	return regions;
}

int rawpmc_regions_map(struct vm_area_struct *vma)
{
	struct rawpmc_regions *regions = get_own();
	int err;

	if (!regions)
		return -ENOENT;
	err = insert_pages(vma, regions);
	kref_put(&regions->kref, regions_free);
	return err;
}

/* The table has room for only the start of a long name, and the sums may outlast the thread. */
int rawpmc_regions_keep_name(unsigned int index, const struct rawpmc_name *name)
{
	struct rawpmc_regions *regions = index < RAWPMC_MAX_REGIONS ? get_own() : NULL;
	struct rawpmc_region_state *state;
	int err;

	if (!regions)
		return 0;
	state = &regions->states[array_index_nospec(index, RAWPMC_MAX_REGIONS)];
	if (!state->long_name)
		WRITE_ONCE(state->long_name, kmemdup(name, sizeof(*name), GFP_KERNEL_ACCOUNT));
	err = state->long_name ? 0 : -ENOMEM;
	kref_put(&regions->kref, regions_free);
	return err;
}
