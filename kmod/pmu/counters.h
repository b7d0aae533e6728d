/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_PMU_COUNTERS_H
#define RAWPMC_PMU_COUNTERS_H

#include "pmu/sampler.h"

/* In a counter's @events, in place of an event's index. */
#define RAWPMC_UNUSED 0xff
#define RAWPMC_MERGED 0xfe
#define RAWPMC_SAMPLING 0xfd

#define RAWPMC_NO_SET RAWPMC_MAX_SETS

/* A register that is saved before use, and restored if nobody else has written it since. */
struct rawpmc_register {
	u64 saved;
	u64 written;
	bool held;
};

struct rawpmc_counter {
	/* The snapshot path needs only these. */
	struct rawpmc_counter *next_live;
	u64 *total;
	u64 last;
	u64 mask;
	u32 rdpmc;

	u32 count_msr;
	u32 control_msr; /* its select, or the control of all fixed counters */
	u8 bit; /* in the global registers */
	u8 events[RAWPMC_MAX_SETS];
	u64 idle; /* the control value that counts nothing */
	u64 saved_count;
	struct rawpmc_register control; /* the select, or four bits of the fixed control */
};

struct rawpmc_freeze {
	bool wanted;
	bool enabled;
	u64 saved_bit; /* of the debug control */
	u64 global; /* the global control, while the counters run */
};

/* What it takes to have the trigger's counter interrupt; see pmi.c. */
struct rawpmc_pmi {
	u64 sign; /* the counter's top bit, which is set until it overflows */
	u64 mask;
	u64 bit;
	u32 rdpmc;
	u32 count_msr;
	u32 select_msr;
	u32 clear_msr;
	u64 stopped_select;
	enum rawpmc_ack ack;
	u32 saved_lvt;
	u32 rounding; /* events by which the overflow was set later than it is due */
	u32 alignment;
	u32 min_remaining;
	bool holds_lvt;
	u64 last_ns; /* of the latest overflow, or of the arming */
};

/* The hardware that one CPU of a measurement uses. */
struct rawpmc_counters {
	struct rawpmc_counter *live;
	struct rawpmc_counter *trigger;
	u64 trigger_select;
	struct rawpmc_pmi pmi;
	struct rawpmc_counter *all; /* in the order of their bits */
	struct rawpmc_counter *end; /* of @all */
	u64 bits;
	u64 busy; /* all that were counting for someone else at the latest claim */
	bool shared; /* from a pool, which has saved them and opened the global control */
	bool uses_extras; /* one of @extras has been held */
	struct rawpmc_register global;
	struct rawpmc_freeze freeze;
	struct rawpmc_register extras[RAWPMC_NR_EXTRAS];
	const struct rawpmc_event *events;
	u64 *totals;
	int refused_event;
	struct rawpmc_sampler sampler;
	struct rawpmc_pmu pmu;
};

#define for_each_counter(counter, counters) \
	for (counter = (counters)->all; counter < (counters)->end; counter++)

static inline bool rawpmc_event_uses_counter(const struct rawpmc_event *event)
{
	return event->kind == RAWPMC_EVENT_GENERAL || event->kind == RAWPMC_EVENT_FIXED;
}

/* layout.c; @events and @totals are set already */
int rawpmc_counters_lay_out(struct rawpmc_counters *counters, const struct rawpmc_params *params,
			    const struct rawpmc_cpu_config_ext *request);
u64 rawpmc_counters_needs(const struct rawpmc_counters *counters, unsigned int nr_events);
void rawpmc_counter_describe(struct rawpmc_counter *counter, const struct rawpmc_pmu *pmu,
			     unsigned int bit);
void rawpmc_counters_describe(struct rawpmc_counters *counters);
void rawpmc_counters_free(struct rawpmc_counters *counters);

/* The rest run on the counters' CPU, with interrupts off. */

/* trial.c */
enum rawpmc_refusal rawpmc_counters_try(struct rawpmc_counters *counters, unsigned int nr_sets);
struct rawpmc_counter *rawpmc_counters_find_stalled(struct rawpmc_counters *counters);
bool rawpmc_counter_counts_loop(const struct rawpmc_counter *counter);
bool rawpmc_counter_fails_trial(struct rawpmc_counters *counters, struct rawpmc_counter *counter);

/* counters.c */
enum rawpmc_refusal rawpmc_counters_claim(struct rawpmc_counters *counters);
bool rawpmc_counters_take_shared(struct rawpmc_counters *counters);
int rawpmc_counters_release(struct rawpmc_counters *counters);
int rawpmc_counters_release_shared(struct rawpmc_counters *counters);
bool rawpmc_counters_intact(const struct rawpmc_counters *counters);
int rawpmc_counters_leave(struct rawpmc_counters *counters, unsigned int set, unsigned int next);
enum rawpmc_refusal rawpmc_counters_enter(struct rawpmc_counters *counters, unsigned int set);
void rawpmc_counters_skip(struct rawpmc_counters *counters);
int rawpmc_counters_gate_trigger(struct rawpmc_counters *counters, bool counting);
int rawpmc_counter_start(struct rawpmc_counters *counters, struct rawpmc_counter *counter,
			 u64 select);
int rawpmc_counter_stop(struct rawpmc_counter *counter);
int rawpmc_counter_write_control(struct rawpmc_counter *counter, u64 value);

/* freeze.c; these do nothing for counters that do not want the freeze */
int rawpmc_freeze_enable(struct rawpmc_counters *counters);
int rawpmc_freeze_thaw(struct rawpmc_counters *counters);
int rawpmc_freeze_disable(struct rawpmc_counters *counters);
bool rawpmc_freeze_explains(const struct rawpmc_counters *counters, u64 global);

#endif /* RAWPMC_PMU_COUNTERS_H */
