// SPDX-License-Identifier: GPL-2.0
/*
 * What happens to all CPUs of a measurement together: start, stop, hotplug, sleep
 * and reboot.
 *
 * Lock order: a descriptor's lock, the CPU hotplug lock, owners_lock. Probes and
 * hooks take the hotplug lock themselves, so they come and go outside it.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/pid_namespace.h>
#include <linux/reboot.h>
#include <linux/slab.h>
#include <linux/suspend.h>
#include <linux/uaccess.h>

#include "measurement/cpu.h"
#include "measurement/measurement.h"
#include "measurement/owners.h"
#include "measurement/reserve.h"
#include "measurement/writes.h"
#include "measurement_state.h"
#include "pmu/placeholder.h"
#include "snapshot/snapshot.h"
#include "task/cgroups.h"
#include "task/mappings.h"
#include "task/regions.h"
#include "task/self.h"
#include "task/tracker.h"
#include "trigger/trigger.h"

static DEFINE_MUTEX(owners_lock);
static bool asleep;
static atomic64_t last_id;
static enum cpuhp_state hotplug_state;

static void lock_owners(void)
{
	cpus_read_lock();
	mutex_lock(&owners_lock);
}

static void unlock_owners(void)
{
	mutex_unlock(&owners_lock);
	cpus_read_unlock();
}

static struct rawpmc_cpu *find_cpu(const struct rawpmc_measurement *measurement, unsigned int id)
{
	unsigned int i;

	for (i = 0; i < measurement->nr_cpus; i++)
		if (measurement->cpus[i]->id == id)
			return measurement->cpus[i];
	return NULL;
}

struct visit {
	const struct rawpmc_measurement *measurement; /* NULL for all */
	void (*step)(struct rawpmc_cpu *cpu);
	void (*function)(struct rawpmc_cpu *cpu, void *data);
	void *data;
};

static void visit_here(void *data)
{
	const struct visit *visit = data;
	struct rawpmc_cpu *cpu;

	for_each_owner(cpu, smp_processor_id()) {
		if (visit->measurement && cpu->measurement != visit->measurement)
			continue;
		if (visit->step)
			visit->step(cpu);
		else
			visit->function(cpu, visit->data);
	}
}

/* Run @step with interrupts off on each online CPU of @mask, for @measurement or all, and wait. */
static void on_cpus(const struct rawpmc_measurement *measurement, const struct cpumask *mask,
		    void (*step)(struct rawpmc_cpu *cpu))
{
	struct visit visit = { .measurement = measurement, .step = step };

	lockdep_assert_held(&owners_lock);
	on_each_cpu_mask(mask, visit_here, &visit, true);
}

/* Run a step that sets each CPU's refusal, and return the first CPU that has one. */
static struct rawpmc_cpu *attempt(struct rawpmc_measurement *measurement,
				  void (*step)(struct rawpmc_cpu *cpu))
{
	unsigned int i;

	for (i = 0; i < measurement->nr_cpus; i++) {
		struct rawpmc_cpu *cpu = measurement->cpus[i];

		cpu->owner.refusal = cpu->counters.pmu.assumed || cpu->owner.missed ?
					     RAWPMC_REFUSED_NOTHING :
					     RAWPMC_REFUSED_CPU_OFFLINE;
	}
	on_cpus(measurement, measurement->mask, step);
	for (i = 0; i < measurement->nr_cpus; i++)
		if (measurement->cpus[i]->owner.refusal)
			return measurement->cpus[i];
	return NULL;
}

struct rawpmc_measurement *rawpmc_measurement_alloc(const struct rawpmc_config *config)
{
	struct rawpmc_measurement *measurement;

	measurement = kzalloc(struct_size(measurement, cpus, config->nr_cpus), GFP_KERNEL_ACCOUNT);
	if (!measurement)
		return NULL;
	if (!zalloc_cpumask_var(&measurement->mask, GFP_KERNEL) ||
	    !zalloc_cpumask_var(&measurement->placeholders, GFP_KERNEL)) {
		free_cpumask_var(measurement->mask);
		kfree(measurement);
		return NULL;
	}
	INIT_LIST_HEAD(&measurement->link);
	INIT_LIST_HEAD(&measurement->regions.tables);
	raw_spin_lock_init(&measurement->regions.lock);
	measurement->params = config->params;
	measurement->id = atomic64_inc_return(&last_id);
	rawpmc_grants_init(&measurement->grants, measurement->id);
	rawpmc_creator_take(&measurement->creator);
	measurement->pid_ns = get_pid_ns(task_active_pid_ns(current));
	return measurement;
}

/* Take the CPUs and try their counters. A refusal is described in @config. */
int rawpmc_measurement_take_cpus(struct rawpmc_measurement *measurement,
				 struct rawpmc_config *config)
{
	struct rawpmc_cpu *cpu = NULL;
	int err;

	lock_owners();
	err = rawpmc_owners_add(measurement, config);
	if (err)
		rawpmc_owners_remove(measurement);
	else
		cpu = attempt(measurement, rawpmc_cpu_try);
	unlock_owners();

	if (!cpu)
		return err;
	config->refusal = cpu->owner.refusal;
	config->refused_cpu = cpu->id;
	config->refused_event = cpu->counters.refused_event;
	config->general_taken = lower_32_bits(cpu->counters.busy);
	config->fixed_taken = upper_32_bits(cpu->counters.busy);
	return rawpmc_refusal_errno(cpu->owner.refusal);
}

static void give_up_cpus(struct rawpmc_measurement *measurement)
{
	unsigned int i;

	if (list_empty(&measurement->link))
		return;
	lock_owners();
	on_cpus(measurement, measurement->mask, rawpmc_cpu_stop);
	for (i = 0; i < measurement->nr_cpus; i++)
		rawpmc_cpu_abandon(measurement->cpus[i]);
	rawpmc_owners_remove(measurement);
	unlock_owners();
}

int rawpmc_measurement_attach(struct rawpmc_measurement *measurement, struct rawpmc_target *target)
{
	if (!measurement->tracker)
		return -EBADFD;
	return rawpmc_tracker_attach(measurement->tracker, target);
}

/* CPU @id is online. A measurement of all CPUs that cannot count it has to say so. */
static void check_coverage(struct rawpmc_measurement *measurement, unsigned int id)
{
	struct rawpmc_losses *losses = measurement->cpus[0]->ring->losses;
	const struct rawpmc_cpu *cpu;

	if (!(measurement->params.flags & RAWPMC_CONFIG_ALL_CPUS) || !measurement->start_ns ||
	    rawpmc_losses_ended(losses))
		return;
	cpu = find_cpu(measurement, id);
	if (cpu && !cpu->owner.missed)
		return;
	if (measurement->tracker)
		rawpmc_tracker_drop_cpu(measurement->tracker, id);
	/* A process loses nothing until it runs there. */
	if (!(measurement->params.flags & RAWPMC_CONFIG_TASK))
		rawpmc_losses_flag(losses, RAWPMC_STATUS_CPU_MISSED);
	measurement->lacks_cpu = true;
	on_cpus(measurement, measurement->mask, rawpmc_snapshot_look_for_gaps);
}

int rawpmc_measurement_start(struct rawpmc_measurement *measurement)
{
	struct rawpmc_cpu *refuser;
	int err = -EBUSY;
	unsigned int id;

	if (measurement->stage != RAWPMC_CONFIGURED)
		return -EBADFD;
	measurement->stage = RAWPMC_STARTED;
	if (measurement->self || measurement->regions.suits_rdpmc)
		rawpmc_grants_open(&measurement->grants);
	if (measurement->tracker)
		rawpmc_tracker_start(measurement->tracker);

	lock_owners();
	if (!asleep) {
		rawpmc_probes_zero(&measurement->probes);
		measurement->start_ns = ktime_get_ns();
		for (id = 0; id < measurement->nr_cpus; id++)
			measurement->cpus[id]->ring->header->start_ns = measurement->start_ns;
		refuser = attempt(measurement, rawpmc_cpu_start);
		err = refuser ? rawpmc_refusal_errno(refuser->owner.refusal) : 0;
		for_each_online_cpu(id)
			check_coverage(measurement, id);
		measurement->allows_rdpmc =
			!err && (measurement->self || measurement->regions.suits_rdpmc) &&
			rawpmc_owners_allow_rdpmc(measurement);
	}
	unlock_owners();

	if (err)
		rawpmc_measurement_stop(measurement);
	else if (measurement->self && measurement->allows_rdpmc)
		rawpmc_self_begin_rdpmc(measurement->self, measurement->id);
	return err;
}

int rawpmc_measurement_update_self(struct rawpmc_measurement *measurement)
{
	if (!measurement->self || measurement->stage != RAWPMC_STARTED)
		return -EBADFD;
	rawpmc_tracker_update_self(measurement->tracker);
	return 0;
}

int rawpmc_measurement_preset(struct rawpmc_measurement *measurement, u64 events)
{
	struct rawpmc_cpu *cpu;
	int err = -EAGAIN;

	if (!(measurement->params.flags & RAWPMC_CONFIG_FREEZE) ||
	    measurement->stage != RAWPMC_STARTED)
		return -EBADFD;
	if (events < RAWPMC_MIN_PERIOD || events > RAWPMC_MAX_PERIOD)
		return -EINVAL;

	local_irq_disable();
	cpu = rawpmc_tracker_current_cpu(measurement->tracker);
	if (cpu) {
		rawpmc_snapshot_enter(cpu);
		err = rawpmc_overflow_preset(cpu, events);
		rawpmc_snapshot_leave(cpu);
	}
	local_irq_enable();
	return err;
}

int rawpmc_measurement_consumed(struct rawpmc_measurement *measurement, const u32 __user *heads)
{
	unsigned int i;
	u32 head;

	for (i = 0; i < measurement->nr_cpus; i++) {
		if (get_user(head, heads + i))
			return -EFAULT;
		rawpmc_snapshot_set_consumed(measurement->cpus[i], head);
	}
	rawpmc_backlog_drain(measurement, false);
	return 0;
}

/*
 * The right has to end before anyone else can have the counters. The counting ends before
 * that, or the last calls of a region would be read in another way than the rest.
 */
static void end_rdpmc(struct rawpmc_measurement *measurement)
{
	if (rawpmc_grants_close(&measurement->grants)) {
		lock_owners();
		on_cpus(measurement, measurement->mask, rawpmc_cpu_stop_counting);
		unlock_owners();
		rawpmc_grants_revoke(&measurement->grants);
	}
	if (measurement->self)
		rawpmc_self_stop(measurement->self);
}

/*
 * Undoes as much as was done. The CPUs stop first: that ends their timers and NMIs,
 * which use the probes, and keeps the slow removal of hooks out of the counts.
 */
void rawpmc_measurement_stop(struct rawpmc_measurement *measurement)
{
	measurement->stage = RAWPMC_STOPPED;
	end_rdpmc(measurement);
	give_up_cpus(measurement);
	rawpmc_backlog_drain(measurement, false);
	rawpmc_reserve_put(measurement);

	if (measurement->tracker)
		rawpmc_tracker_stop(measurement->tracker);
	rawpmc_sched_detach(measurement);
	rawpmc_mappings_stop(measurement->mappings);
	rawpmc_cgroups_destroy(measurement);
	if (measurement->tracker) {
		rawpmc_tracker_destroy(measurement->tracker);
		measurement->tracker = NULL;
		rawpmc_regions_stop(measurement);
	}
	rawpmc_probes_destroy(&measurement->probes);
}

void rawpmc_measurement_destroy(struct rawpmc_measurement *measurement)
{
	unsigned int i;

	rawpmc_measurement_stop(measurement);
	rawpmc_backlog_drain(measurement, true);
	rawpmc_regions_reap();
	for (i = 0; i < measurement->nr_cpus; i++)
		rawpmc_cpu_destroy(measurement->cpus[i]);
	rawpmc_mappings_destroy(measurement->mappings);
	rawpmc_self_destroy(measurement->self);
	rawpmc_creator_put(&measurement->creator);
	put_pid_ns(measurement->pid_ns);
	free_cpumask_var(measurement->placeholders);
	free_cpumask_var(measurement->mask);
	kfree(measurement);
}

/* A thread that counts itself has no rows to show, so it is found only by its ID. */
static bool is_wanted(const struct rawpmc_measurement *measurement, const struct rawpmc_join *join)
{
	if (join->id)
		return measurement->id == join->id;
	return !measurement->self && (!join->pid || pid_vnr(measurement->creator.pid) == join->pid);
}

/* The ring that @join means and its @creator, with references, or an ERR_PTR(). */
struct rawpmc_ring *rawpmc_measurement_get_ring(const struct rawpmc_join *join,
						struct rawpmc_creator *creator)
{
	bool only_own = join->pid && rawpmc_proc_hides_others();
	struct rawpmc_ring *ring = ERR_PTR(-ENOENT);
	struct rawpmc_measurement *measurement;
	struct rawpmc_cpu *cpu, *found = NULL;

	mutex_lock(&owners_lock);
	list_for_each_entry(measurement, &rawpmc_measurements, link) {
		if (!is_wanted(measurement, join) ||
		    (only_own && !uid_eq(measurement->creator.uid, current_uid())))
			continue;
		cpu = find_cpu(measurement, join->cpu);
		/* The empty ring of a CPU that it does not own is only for those who name it. */
		if (!cpu || (hlist_unhashed(&cpu->owner.link) && !join->id))
			continue;
		ring = found ? ERR_PTR(-ENOTUNIQ) : cpu->ring;
		found = cpu;
	}
	if (!IS_ERR(ring)) {
		kref_get(&ring->kref);
		rawpmc_creator_copy(creator, &found->measurement->creator);
	}
	mutex_unlock(&owners_lock);
	return ring;
}

/* Run @function, with interrupts off, on each online CPU of the measurement with that @id. */
int rawpmc_measurement_visit(u64 id, void (*function)(struct rawpmc_cpu *cpu, void *data),
			     void *data)
{
	struct visit visit = { .function = function, .data = data };
	struct rawpmc_measurement *measurement;
	int err = -ENOENT;

	lock_owners();
	list_for_each_entry(measurement, &rawpmc_measurements, link) {
		if (measurement->id == id) {
			/* The visit is for a mark, and calls that were made before it go first. */
			rawpmc_backlog_drain(measurement, true);
			visit.measurement = measurement;
			on_each_cpu_mask(measurement->mask, visit_here, &visit, true);
			err = 0;
		}
	}
	unlock_owners();
	return err;
}

static void resume_cpus(const struct cpumask *mask)
{
	struct rawpmc_measurement *measurement;
	unsigned int id;

	for_each_cpu(id, mask)
		rawpmc_placeholder_resume(id);
	on_cpus(NULL, mask, rawpmc_cpu_resume);
	list_for_each_entry(measurement, &rawpmc_measurements, link)
		for_each_cpu(id, mask)
			check_coverage(measurement, id);
}

static void pause_cpus(const struct cpumask *mask)
{
	unsigned int id;

	on_cpus(NULL, mask, rawpmc_cpu_pause);
	for_each_cpu(id, mask)
		rawpmc_placeholder_pause(id);
}

/* Waking brings CPUs online too, and resumes them all at its end. */
static int cpu_came_online(unsigned int id)
{
	mutex_lock(&owners_lock);
	if (!asleep)
		resume_cpus(cpumask_of(id));
	mutex_unlock(&owners_lock);
	return 0;
}

/* Going to sleep has paused it already, but a measurement may have been made since. */
static int cpu_goes_offline(unsigned int id)
{
	mutex_lock(&owners_lock);
	pause_cpus(cpumask_of(id));
	mutex_unlock(&owners_lock);
	return 0;
}

static int set_asleep(bool value)
{
	rawpmc_writes_set_asleep(value);
	lock_owners();
	asleep = value;
	if (asleep)
		pause_cpus(cpu_online_mask);
	else
		resume_cpus(cpu_online_mask);
	unlock_owners();
	return NOTIFY_OK;
}

/* Nothing saves the counter registers across sleep. */
static int power_changes(struct notifier_block *block, unsigned long action, void *unused)
{
	return set_asleep(action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
			  action == PM_RESTORE_PREPARE);
}

/* kexec resets nothing: the next kernel would take running counters for the firmware's. */
static int machine_reboots(struct notifier_block *block, unsigned long action, void *unused)
{
	return set_asleep(true);
}

/*
 * The other CPUs have been stopped and cannot be reached, but a crash kernel boots on
 * this one. It is started before the notifiers, unless crash_kexec_post_notifiers is set.
 */
static int kernel_panics(struct notifier_block *block, unsigned long action, void *unused)
{
	struct rawpmc_cpu *cpu;

	for_each_owner(cpu, raw_smp_processor_id())
		rawpmc_cpu_crash(cpu);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = power_changes };
static struct notifier_block reboot_notifier = { .notifier_call = machine_reboots };
static struct notifier_block panic_notifier = { .notifier_call = kernel_panics };

int rawpmc_measurements_init(void)
{
	int err = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "x86/rawpmc:online",
					    cpu_came_online, cpu_goes_offline);

	if (err < 0)
		return err;
	hotplug_state = err;
	err = register_pm_notifier(&power_notifier);
	if (err)
		goto remove_hotplug;
	err = register_reboot_notifier(&reboot_notifier);
	if (err)
		goto unregister_pm;
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
	return 0;

unregister_pm:
	unregister_pm_notifier(&power_notifier);
remove_hotplug:
	cpuhp_remove_state_nocalls(hotplug_state);
	return err;
}

void rawpmc_measurements_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&power_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
}
