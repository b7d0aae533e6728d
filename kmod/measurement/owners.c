// SPDX-License-Identifier: GPL-2.0
/*
 * Who may have a CPU's counters: one measurement, or any number of shared ones, or perf.
 * A measurement that uses no counter is in nobody's way.
 */
#include "measurement/owners.h"
#include "pmu/placeholder.h"
#include "snapshot/snapshot.h"
#include "task/share.h"
#include "task/tracker.h"

LIST_HEAD(rawpmc_measurements);
DEFINE_PER_CPU(struct hlist_head, rawpmc_owners);

static struct rawpmc_cpu *counting_owner(unsigned int id)
{
	struct rawpmc_cpu *cpu;

	for_each_owner(cpu, id)
		if (cpu->measurement->counters)
			break;
	return cpu;
}

/*
 * RDPMC shows all counters of whichever CPU the process runs on, even of one that was
 * offline when the right was given. Only shared counters are zeroed between threads, and
 * even those can count for the core's other thread. On AMD it shows some of the uncore too.
 */
bool rawpmc_owners_allow_rdpmc(const struct rawpmc_measurement *measurement)
{
	const struct rawpmc_measurement *other;
	unsigned int i;

	/* An NMI cannot keep the page right. */
	if (measurement->params.period || !measurement->counters)
		return false;
	list_for_each_entry(other, &rawpmc_measurements, link)
		if ((other->counters && !rawpmc_is_shared(other)) ||
		    (other->counts_others && other != measurement))
			return false;
	/* One that keeps to some CPUs leaves the others free for anyone. */
	for (i = 0; i < measurement->nr_cpus; i++)
		if (hlist_unhashed(&measurement->cpus[i]->owner.link))
			return false;
	return cpumask_subset(cpu_online_mask, measurement->mask);
}

static struct rawpmc_measurement *find_rdpmc_user(void)
{
	struct rawpmc_measurement *measurement;

	list_for_each_entry(measurement, &rawpmc_measurements, link)
		if (measurement->allows_rdpmc)
			return measurement;
	return NULL;
}

/* The measurement that keeps @cpu from its CPU, or NULL. */
static struct rawpmc_measurement *find_holder(const struct rawpmc_cpu *cpu)
{
	bool shared = rawpmc_is_shared(cpu->measurement);
	struct rawpmc_cpu *owner = counting_owner(cpu->id);

	if (owner)
		return shared && rawpmc_is_shared(owner->measurement) ? NULL : owner->measurement;
	return shared ? NULL : find_rdpmc_user();
}

/* CPU @id has the same family of PMU as @like. */
static enum rawpmc_refusal keep_perf_off(const struct rawpmc_cpu *like, unsigned int id,
					 struct rawpmc_holder *holder)
{
	struct rawpmc_measurement *measurement = like->measurement;
	enum rawpmc_refusal refusal;

	if (measurement->reserved || cpumask_test_cpu(id, measurement->placeholders))
		return RAWPMC_REFUSED_NOTHING;
	refusal =
		rawpmc_placeholder_get(id, &like->counters.pmu, measurement->params.flags, holder);
	if (!refusal)
		cpumask_set_cpu(id, measurement->placeholders);
	return refusal;
}

static enum rawpmc_refusal take_counters(struct rawpmc_cpu *cpu, struct rawpmc_holder *holder)
{
	struct rawpmc_measurement *in_the_way = find_holder(cpu);

	if (!in_the_way)
		return keep_perf_off(cpu, cpu->id, holder);
	rawpmc_creator_describe(&in_the_way->creator, holder);
	return RAWPMC_REFUSED_CPU_TAKEN;
}

/* Such a count is read on one of the CPUs that have it, which might be one that is left out. */
static bool has_wide_source(const struct rawpmc_probes *probes)
{
	unsigned int i;

	for (i = 0; i < probes->count; i++)
		if (probes->all[i].source->scope != RAWPMC_SCOPE_THREAD)
			return true;
	return probes->machine;
}

static bool can_do_without(const struct rawpmc_cpu *cpu, enum rawpmc_refusal refusal)
{
	const struct rawpmc_measurement *measurement = cpu->measurement;

	if (cpu->counters.pmu.assumed && !cpu_online(cpu->id))
		return true;
	return (measurement->params.flags & RAWPMC_CONFIG_FREE_CPUS) &&
	       !has_wide_source(&measurement->probes) &&
	       (refusal == RAWPMC_REFUSED_CPU_TAKEN || refusal == RAWPMC_REFUSED_RESERVED);
}

/* If the CPU is left out, this succeeds and still sets its refusal. */
static int add_owner(struct rawpmc_cpu *cpu, struct rawpmc_holder *holder)
{
	if (cpu->measurement->counters)
		cpu->owner.refusal = take_counters(cpu, holder);
	if (cpu->owner.refusal && !can_do_without(cpu, cpu->owner.refusal))
		return rawpmc_refusal_errno(cpu->owner.refusal);
	if (cpu->owner.refusal) {
		cpu->owner.missed = true;
		rawpmc_ring_set_features(cpu->ring, cpu->counters.pmu.info.features |
							    RAWPMC_PMU_DEFERRED | RAWPMC_PMU_TAKEN);
		if (cpu->measurement->tracker)
			rawpmc_tracker_drop_cpu(cpu->measurement->tracker, cpu->id);
		return 0;
	}
	if (rawpmc_is_shared(cpu->measurement) && rawpmc_share_get(cpu, counting_owner(cpu->id)))
		return -ENOMEM;
	hlist_add_head(&cpu->owner.link, per_cpu_ptr(&rawpmc_owners, cpu->id));
	return 0;
}

/* For RAWPMC_CONFIG_EXCLUSIVE, where the reservation would not keep everyone off. */
static int hold_all_cpus(struct rawpmc_measurement *measurement, struct rawpmc_config *config)
{
	unsigned int id;

	for_each_possible_cpu(id) {
		config->refusal = keep_perf_off(measurement->cpus[0], id, &config->holder);
		if (config->refusal) {
			config->refused_cpu = id;
			return rawpmc_refusal_errno(config->refusal);
		}
	}
	return 0;
}

int rawpmc_owners_add(struct rawpmc_measurement *measurement, struct rawpmc_config *config)
{
	struct rawpmc_measurement *rdpmc_user =
		measurement->counts_others ? find_rdpmc_user() : NULL;
	struct rawpmc_holder holder = {};
	struct rawpmc_cpu *cpu = NULL;
	bool has_any = false;
	unsigned int i;
	int err = 0;

	list_add(&measurement->link, &rawpmc_measurements);
	if (rdpmc_user) {
		rawpmc_creator_describe(&rdpmc_user->creator, &config->holder);
		config->refusal = RAWPMC_REFUSED_CPU_TAKEN;
		config->refused_cpu = measurement->cpus[0]->id;
		return -EBUSY;
	}
	if (measurement->counters && (measurement->params.flags & RAWPMC_CONFIG_EXCLUSIVE))
		err = hold_all_cpus(measurement, config);
	if (err)
		return err;

	/* The first CPU is online, so without any, its refusal is the one to tell. */
	for (i = 0; !err && i < measurement->nr_cpus; i++) {
		cpu = measurement->cpus[i];
		config->holder = (struct rawpmc_holder){};
		err = add_owner(cpu, &config->holder);
		has_any |= !cpu->owner.missed && !cpu->counters.pmu.assumed;
		if (!i)
			holder = config->holder;
	}
	if (!err && has_any) {
		config->holder = (struct rawpmc_holder){};
		return 0;
	}
	if (!err) {
		cpu = measurement->cpus[0];
		config->holder = holder;
	}
	config->refusal = cpu->owner.refusal;
	config->refused_cpu = cpu->id;
	return err ?: -EBUSY;
}

void rawpmc_owners_remove(struct rawpmc_measurement *measurement)
{
	unsigned int i;

	for (i = 0; i < measurement->nr_cpus; i++) {
		struct rawpmc_cpu *cpu = measurement->cpus[i];

		if (hlist_unhashed(&cpu->owner.link))
			continue;
		hlist_del_init(&cpu->owner.link);
		rawpmc_share_put(cpu, !counting_owner(cpu->id));
	}
	for_each_cpu(i, measurement->placeholders)
		rawpmc_placeholder_put(i);
	list_del_init(&measurement->link);
}
