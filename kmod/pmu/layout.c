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
		counter->control_msr = family->fixed_ctrl;
		counter->count_msr = rawpmc_bank_msr(&family->fixed_counts, index);
		counter->mask = GENMASK_ULL(min_t(u8, pmu->info.fixed_width, 64) - 1, 0);
		return;
	}
	counter->rdpmc = index;
	counter->control_msr = rawpmc_bank_msr(&family->selects, index);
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

	counters->end = counters->all;
	for (bit = 0; bit < 64; bit++)
		if (counters->bits & BIT_ULL(bit))
			rawpmc_counter_describe(counters->end++, &counters->pmu, bit);
}

static bool trigger_valid(const struct rawpmc_pmu *pmu, u64 select, u8 counter)
{
	return select_valid(&pmu->info, select) && !(select & pmu->not_for_trigger) &&
	       has_bit(pmu->info.general, counter);
}

static bool trigger_extra_valid(const struct rawpmc_counters *counters, unsigned int nr_events,
				const struct rawpmc_cpu_config_ext *request)
{
	unsigned int i;

	if (request->trigger_extra == RAWPMC_EXTRA_LOAD_LATENCY)
		return request->trigger_extra_value <= U16_MAX;
	if (request->trigger_extra != RAWPMC_EXTRA_FRONTEND)
		return !request->trigger_extra && !request->trigger_extra_value;
	for (i = 0; i < nr_events; i++)
		if (counters->events[i].extra == RAWPMC_EXTRA_FRONTEND)
			return false;
	return has_bit(counters->pmu.info.extras, RAWPMC_EXTRA_FRONTEND);
}

static int take_sampler(struct rawpmc_counters *counters, const struct rawpmc_params *params,
			const struct rawpmc_cpu_config_ext *request)
{
	bool pebs = counters->pmu.info.features & RAWPMC_PMU_PEBS;
	const struct rawpmc_cpu_config *config = &request->base;

	if (!trigger_extra_valid(counters, params->nr_events, request))
		return -EINVAL;
	if (request->second_select &&
	    (!trigger_valid(&counters->pmu, request->second_select, request->second_counter) ||
	     ((request->second_select ^ config->trigger_select) & SELECT_RINGS) ||
	     (pebs && request->second_counter == config->trigger_counter)))
		return -EINVAL;
	if (!request->second_select && request->second_counter)
		return -EINVAL;
	counters->sampler = (struct rawpmc_sampler){
		.ops = pebs ? &rawpmc_pebs_ops : &rawpmc_ibs_ops,
		.streams = { { config->trigger_select }, { request->second_select } },
		.nr_streams = request->second_select ? 2 : 1,
		.extra = request->trigger_extra,
		.extra_value = request->trigger_extra_value,
		.with_data = params->flags & RAWPMC_CONFIG_DATA,
	};
	if (pebs)
		counters->bits = BIT_ULL(config->trigger_counter) |
				 (request->second_select ? BIT_ULL(request->second_counter) : 0);
	return 0;
}

static int take_trigger(struct rawpmc_counters *counters, const struct rawpmc_params *params,
			const struct rawpmc_cpu_config_ext *request)
{
	const struct rawpmc_cpu_config *config = &request->base;

	if (params->period ? !trigger_valid(&counters->pmu, config->trigger_select,
					    config->trigger_counter) :
			     config->trigger_select || config->trigger_counter)
		return -EINVAL;
	counters->trigger_select = config->trigger_select;
	if (params->flags & RAWPMC_CONFIG_PRECISE)
		return take_sampler(counters, params, request);
	counters->bits = params->period ? BIT_ULL(config->trigger_counter) : 0;
	return request->trigger_extra || request->trigger_extra_value || request->second_select ||
			       request->second_counter ?
		       -EINVAL :
		       0;
}

static void give_to_stream(struct rawpmc_counters *counters, unsigned int index, unsigned int bit)
{
	if (counters->sampler.ops != &rawpmc_pebs_ops || index >= counters->sampler.nr_streams)
		return;
	counters->sampler.streams[index].counter = counter_at(counters, bit);
	assign(counters, bit, BIT(0), RAWPMC_SAMPLING);
}

int rawpmc_counters_lay_out(struct rawpmc_counters *counters, const struct rawpmc_params *params,
			    const struct rawpmc_cpu_config_ext *request)
{
	int err = take_trigger(counters, params, request) ?:
							    collect_bits(counters, params->nr_events);

	if (err)
		return err;
	counters->all = kcalloc_node(hweight64(counters->bits), sizeof(*counters->all),
				     GFP_KERNEL_ACCOUNT, cpu_to_node(counters->pmu.info.cpu));
	if (!counters->all)
		return -ENOMEM;
	rawpmc_counters_describe(counters);

	if (counters->sampler.ops) {
		give_to_stream(counters, 0, request->base.trigger_counter);
		give_to_stream(counters, 1, request->second_counter);
		if (!counters->sampler.ops->prepare(counters))
			return -EINVAL;
	} else if (params->period) {
		counters->trigger = counter_at(counters, request->base.trigger_counter);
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
	if (counters->sampler.extra == RAWPMC_EXTRA_FRONTEND)
		needs |= BIT_ULL(first_extra + RAWPMC_EXTRA_FRONTEND);
	return needs | (counters->trigger_select ? BIT_ULL(first_extra + RAWPMC_NR_EXTRAS) : 0);
}

void rawpmc_counters_free(struct rawpmc_counters *counters)
{
	kfree(counters->all);
}
