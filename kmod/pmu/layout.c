// SPDX-License-Identifier: GPL-2.0
/* Checking a CPU's hardware events, and working out which counter does what in each set. */
#include <linux/slab.h>

#include "pmu/counters.h"

static bool select_valid(const struct rawpmc_pmu_info *info, u64 select)
{
	return (select & SELECT_RINGS) && !(select & ~info->select_mask);
}

static bool has_bit(u32 mask, unsigned int bit)
{
	return bit < 32 && (mask & BIT(bit));
}

static bool event_valid(const struct rawpmc_pmu_info *info, const struct rawpmc_event *event)
{
	if (!select_valid(info, event->select))
		return false;
	if (event->kind == RAWPMC_EVENT_FIXED)
		return has_bit(info->fixed, event->counter) && !event->extra &&
		       !(event->flags & RAWPMC_EVENT_PAIR);
	if (event->extra && !has_bit(info->extras, event->extra))
		return false;
	if ((event->flags & RAWPMC_EVENT_PAIR) &&
	    (!(info->features & RAWPMC_PMU_PAIRS) || event->counter % 2 ||
	     !has_bit(info->general, event->counter + 1)))
		return false;
	return has_bit(info->general, event->counter);
}

/* Two events that count at once can share an extra register only by agreeing on it. */
static bool extra_conflicts(const struct rawpmc_event *events, unsigned int index)
{
	const struct rawpmc_event *event = &events[index], *other;

	for (other = events; event->extra && other < event; other++)
		if (other->extra == event->extra && (other->sets & event->sets) &&
		    other->extra_value != event->extra_value)
			return true;
	return false;
}

static unsigned int event_bit(const struct rawpmc_event *event)
{
	return event->counter + (event->kind == RAWPMC_EVENT_FIXED ? GLOBAL_FIXED_SHIFT : 0);
}

static struct rawpmc_counter *counter_at(struct rawpmc_counters *counters, unsigned int bit)
{
	return &counters->all[hweight64(counters->bits & (BIT_ULL(bit) - 1))];
}

void rawpmc_counter_describe(struct rawpmc_counter *counter, const struct rawpmc_pmu *pmu,
			     unsigned int bit)
{
	const struct rawpmc_family *family = pmu->family;
	unsigned int index = bit % GLOBAL_FIXED_SHIFT;

	counter->bit = bit;
	memset(counter->events, RAWPMC_UNUSED, sizeof(counter->events));
	if (bit >= GLOBAL_FIXED_SHIFT) {
		counter->rdpmc = RDPMC_FIXED | index;
		counter->count_msr = rawpmc_bank_msr(&family->fixed_counts, index);
		counter->mask = GENMASK_ULL(min_t(u8, pmu->info.fixed_width, 64) - 1, 0);
		return;
	}
	counter->rdpmc = index;
	counter->count_msr = pmu->full_width_counts ? pmu->full_width_counts + index :
						      rawpmc_bank_msr(&family->counts, index);
	counter->mask = GENMASK_ULL(pmu->info.general_width - 1, 0);
	counter->idle = index ? 0 : family->shared_enable;
}

static bool assign(struct rawpmc_counters *counters, unsigned int bit, unsigned long sets, u8 job)
{
	struct rawpmc_counter *counter = counter_at(counters, bit);
	unsigned int set;

	if (counter == counters->trigger)
		return false;
	for_each_set_bit(set, &sets, RAWPMC_MAX_SETS) {
		if (counter->events[set] != RAWPMC_UNUSED)
			return false;
		counter->events[set] = job;
	}
	return true;
}

static int collect_bits(struct rawpmc_counters *counters, unsigned int nr_events)
{
	const struct rawpmc_pmu *pmu = &counters->pmu;
	unsigned int i;

	for (i = 0; i < nr_events; i++) {
		const struct rawpmc_event *event = &counters->events[i];

		if (!rawpmc_event_uses_counter(event))
			continue;
		if (!event_valid(&pmu->info, event) || extra_conflicts(counters->events, i)) {
			counters->refused_event = i;
			return -EINVAL;
		}
		counters->bits |= BIT_ULL(event_bit(event));
		if (event->flags & RAWPMC_EVENT_PAIR)
			counters->bits |= BIT_ULL(event_bit(event) + 1);
	}
	/* One enable bit starts them all, so they cannot be shared with anyone. */
	if (counters->bits && pmu->family->shared_enable)
		counters->bits |= pmu->info.general;
	return 0;
}

static int assign_events(struct rawpmc_counters *counters, unsigned int nr_events)
{
	unsigned int i;

	for (i = 0; i < nr_events; i++) {
		const struct rawpmc_event *event = &counters->events[i];
		unsigned int bit = event_bit(event);

		if (!rawpmc_event_uses_counter(event))
			continue;
		if (!assign(counters, bit, event->sets, i) ||
		    ((event->flags & RAWPMC_EVENT_PAIR) &&
		     !assign(counters, bit + 1, event->sets, RAWPMC_MERGED))) {
			counters->refused_event = i;
			return -EINVAL;
		}
	}
	return 0;
}

/* Fill in @all, which is zeroed and has room for each of @bits. */
void rawpmc_counters_describe(struct rawpmc_counters *counters)
{
	unsigned int bit;

	for (bit = 0; bit < 64; bit++)
		if (counters->bits & BIT_ULL(bit))
			rawpmc_counter_describe(&counters->all[counters->count++], &counters->pmu,
						bit);
}

int rawpmc_counters_lay_out(struct rawpmc_counters *counters, const struct rawpmc_params *params,
			    const struct rawpmc_cpu_config *config)
{
	const struct rawpmc_pmu_info *info = &counters->pmu.info;
	int err;

	if (params->period) {
		if (!select_valid(info, config->trigger_select) ||
		    (config->trigger_select & counters->pmu.not_for_trigger) ||
		    !has_bit(info->general, config->trigger_counter))
			return -EINVAL;
		counters->bits = BIT_ULL(config->trigger_counter);
	} else if (config->trigger_select || config->trigger_counter) {
		return -EINVAL;
	}

	err = collect_bits(counters, params->nr_events);
	if (err)
		return err;

	counters->all = kcalloc_node(hweight64(counters->bits), sizeof(*counters->all),
				     GFP_KERNEL_ACCOUNT, cpu_to_node(info->cpu));
	if (!counters->all)
		return -ENOMEM;
	rawpmc_counters_describe(counters);

	if (params->period) {
		counters->trigger = counter_at(counters, config->trigger_counter);
		counters->trigger_select = config->trigger_select;
		counters->freeze.wanted = params->flags & RAWPMC_CONFIG_FREEZE;
	}
	return assign_events(counters, params->nr_events);
}

/* Two measurements can count at once if these have no bit in common. The counters' come first. */
u64 rawpmc_counters_needs(const struct rawpmc_counters *counters, unsigned int nr_events)
{
	const unsigned int first_extra = GLOBAL_FIXED_SHIFT + RAWPMC_MAX_FIXED;
	u64 needs = counters->bits;
	unsigned int i;

	/* The freeze and the erratum's cure act on every counter. */
	if (needs && (counters->freeze.wanted || counters->pmu.reset))
		return U64_MAX;
	for (i = 0; i < nr_events; i++)
		if (counters->events[i].extra)
			needs |= BIT_ULL(first_extra + counters->events[i].extra);
	return needs | (counters->trigger ? BIT_ULL(first_extra + RAWPMC_NR_EXTRAS) : 0);
}

void rawpmc_counters_free(struct rawpmc_counters *counters)
{
	kfree(counters->all);
}
