// SPDX-License-Identifier: GPL-2.0
/* The uncore as a source: each CPU finds its domain, and the first one of each leads it. */
#include <linux/smp.h>
#include <linux/topology.h>

#include "source/source.h"
#include "uncore/uncore.h"

struct search {
	const struct rawpmc_unit *unit;
	unsigned int domain;
};

static void find_domain(void *data)
{
	struct search *search = data;

	search->domain = search->unit->domain();
}

static struct rawpmc_uncore *find_open(const struct rawpmc_probe *probe, unsigned int domain)
{
	unsigned int id;

	for_each_possible_cpu(id) {
		struct rawpmc_uncore *uncore = per_cpu_ptr(probe->readings, id)->uncore;

		if (uncore && uncore->domain == domain)
			return uncore;
	}
	return NULL;
}

static enum rawpmc_refusal uncore_open(const struct rawpmc_probe *probe,
				       const struct rawpmc_pmu_info *info,
				       struct rawpmc_event *event)
{
	struct rawpmc_reading *reading = per_cpu_ptr(probe->readings, info->cpu);
	struct search search = { .unit = rawpmc_uncore_unit(probe->kind) };
	enum rawpmc_refusal refusal = RAWPMC_REFUSED_NOTHING;

	if (!search.unit)
		return RAWPMC_REFUSED_NO_SOURCE;
	if (smp_call_function_single(info->cpu, find_domain, &search, true))
		return RAWPMC_REFUSED_CPU_OFFLINE;
	reading->uncore = find_open(probe, search.domain);
	if (!reading->uncore)
		refusal = rawpmc_uncore_create(&reading->uncore, event, info->cpu, search.domain,
					       probe->owner);
	if (refusal)
		return refusal;

	event->leader = reading->uncore->leader;
	event->socket = topology_physical_package_id(info->cpu);
	if (!reading->uncore->nr_counters)
		event->flags |= RAWPMC_EVENT_EXCLUDED;
	return RAWPMC_REFUSED_NOTHING;
}

/* The count that @cpu leads, or NULL. */
static struct rawpmc_uncore *led_by(const struct rawpmc_probe *probe, unsigned int cpu)
{
	struct rawpmc_uncore *uncore = per_cpu_ptr(probe->readings, cpu)->uncore;

	return uncore && uncore->leader == cpu ? uncore : NULL;
}

static bool uncore_covers(const struct rawpmc_probe *probe)
{
	const struct rawpmc_uncore *uncore = this_cpu_ptr(probe->readings)->uncore;

	return uncore->unit->domain() == uncore->domain;
}

static void uncore_arm(const struct rawpmc_probe *probe, u64 now)
{
	struct rawpmc_uncore *uncore = led_by(probe, smp_processor_id());

	if (uncore)
		rawpmc_uncore_arm(uncore, now);
}

static void uncore_disarm(const struct rawpmc_probe *probe)
{
	struct rawpmc_uncore *uncore = led_by(probe, raw_smp_processor_id());

	if (uncore)
		rawpmc_uncore_disarm(uncore);
}

static bool uncore_intact(const struct rawpmc_probe *probe)
{
	struct rawpmc_uncore *uncore = led_by(probe, smp_processor_id());

	return !uncore || rawpmc_uncore_intact(uncore);
}

static u64 uncore_read(const struct rawpmc_probe *probe, u64 now)
{
	struct rawpmc_reading *reading = this_cpu_ptr(probe->readings);
	u64 total;

	reading->missed += !rawpmc_uncore_read(reading->uncore, now, &total);
	return total;
}

static u64 uncore_wrap_ns(const struct rawpmc_probe *probe, unsigned int cpu)
{
	const struct rawpmc_uncore *uncore = led_by(probe, cpu);

	return uncore ? rawpmc_uncore_wrap_ns(uncore) : U64_MAX;
}

static void uncore_release(struct rawpmc_probe *probe)
{
	unsigned int id;

	/* The others point to what their leaders have, so they go first. */
	for_each_possible_cpu(id)
		per_cpu_ptr(probe->readings, id)->uncore = led_by(probe, id);
	for_each_possible_cpu(id)
		if (led_by(probe, id))
			rawpmc_uncore_destroy(led_by(probe, id));
}

const struct rawpmc_source_ops rawpmc_uncore_ops = {
	.open = uncore_open,
	.covers = uncore_covers,
	.arm = uncore_arm,
	.disarm = uncore_disarm,
	.intact = uncore_intact,
	.read = uncore_read,
	.wrap_ns = uncore_wrap_ns,
	.release = uncore_release,
};
