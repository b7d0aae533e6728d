/* SPDX-License-Identifier: GPL-2.0 */
/* The events that use no counter: what each kind is read from, and how far it reaches. */
#ifndef RAWPMC_SOURCE_SOURCE_H
#define RAWPMC_SOURCE_SOURCE_H

#include "pmu/pmu.h"

struct rawpmc_cpu;
struct rawpmc_measurement;
struct rawpmc_probe;
struct rawpmc_uncore;

enum rawpmc_scope {
	RAWPMC_SCOPE_THREAD, /* the CPU's, or in task scope the tracked threads' */
	RAWPMC_SCOPE_CORE,
	RAWPMC_SCOPE_PACKAGE,
	RAWPMC_SCOPE_UNCORE, /* a socket, die or core complex, as its unit has it */
	RAWPMC_SCOPE_MACHINE,
};

/* Why the totals are brought up to date. The uncore is slow to read, so that depends on it. */
enum rawpmc_update {
	RAWPMC_UPDATE_SWITCH,
	RAWPMC_UPDATE_SNAPSHOT,
	RAWPMC_UPDATE_MARK,
};

/* One CPU's view of a probe. */
struct rawpmc_reading {
	u64 last;
	unsigned long count; /* for a source that has to count its events itself */
	unsigned long missed; /* grows, at a read, if the source has missed events */
	u64 steps; /* of energy so far, in the hardware's own unit */
	struct rawpmc_uncore *uncore; /* of its domain, or NULL */
	u32 msr; /* that it is read from, or 0 */
	u8 unit_shift; /* energy counts in 2^-this joules */
};

/* Only @read is required. */
struct rawpmc_source_ops {
	size_t state_size; /* of the probe's @state, which starts as zeros */
	/* Once for a measurement. Any error but -ENOMEM says that this kernel cannot count it. */
	int (*start)(struct rawpmc_probe *probe, const struct rawpmc_event *event);
	/* Then from any CPU, for the one that @info describes. @event is in that one's ring. */
	enum rawpmc_refusal (*open)(const struct rawpmc_probe *probe,
				    const struct rawpmc_pmu_info *info, struct rawpmc_event *event);
	/* The longest that @cpu may leave it unread. */
	u64 (*wrap_ns)(const struct rawpmc_probe *probe, unsigned int cpu);

	/* On each CPU, with interrupts off, for the uncore. The first is for one that was offline. */
	bool (*covers)(const struct rawpmc_probe *probe);
	void (*arm)(const struct rawpmc_probe *probe, u64 now);
	void (*disarm)(const struct rawpmc_probe *probe);
	bool (*intact)(const struct rawpmc_probe *probe);

	/* In any context: this CPU's running count or, with RAWPMC_EVENT_MACHINE, that of all. */
	u64 (*read)(const struct rawpmc_probe *probe, u64 now);
	/* At each context switch of the machine, and once on each counted CPU before the start. */
	void (*context_switch)(struct rawpmc_probe *probe, const struct task_struct *next);
	/* After a start that succeeded. */
	void (*stop)(struct rawpmc_probe *probe);
	/* After any start, once no hook on a tracepoint is running. */
	void (*release)(struct rawpmc_probe *probe);
};

/* The hardware counters are not among these: the snapshot path has them in line. */
struct rawpmc_source {
	const struct rawpmc_source_ops *ops;
	enum rawpmc_scope scope;
	unsigned int width; /* bits, after which a reading wraps */
	bool is_energy; /* so its total is converted to microjoules */
	bool amd_has_one_for_each_core;
};

extern const struct rawpmc_source_ops rawpmc_page_fault_ops, rawpmc_context_switch_ops;
extern const struct rawpmc_source_ops rawpmc_migration_ops, rawpmc_fault_kind_ops;
extern const struct rawpmc_source_ops rawpmc_kfunc_ops;
extern const struct rawpmc_source_ops rawpmc_msr_ops, rawpmc_energy_ops, rawpmc_uncore_ops;
extern const struct rawpmc_source_ops rawpmc_exit_ops, rawpmc_own_exit_ops;

/* A source, as one event of one measurement. */
struct rawpmc_probe {
	const struct rawpmc_source *source;
	const struct rawpmc_probes *owner;
	unsigned int event;
	unsigned int kind;
	bool started;
	struct rawpmc_reading __percpu *readings;
	u64 machine_base; /* a machine-wide count at the start */
	void *state; /* the source's own */
};

struct rawpmc_probes {
	struct rawpmc_probe *all;
	unsigned int count;
	u64 machine; /* bit n: event n is machine-wide */
	u64 unsplit; /* those and the uncore's, of which a thread has no part */
	u64 switches; /* bit n: probe n has to see context switches */
};

#define for_each_probe(probe, probes) \
	for (probe = (probes)->all; probe < (probes)->all + (probes)->count; probe++)

static inline bool rawpmc_event_is_software(const struct rawpmc_event *event)
{
	return event->kind >= RAWPMC_EVENT_TIME;
}

/* With interrupts off. @next is on this CPU, or about to be. */
static inline void rawpmc_probes_switch(struct rawpmc_probes *probes,
					const struct task_struct *next)
{
	u64 left;

	for (left = probes->switches; left; left &= left - 1) {
		struct rawpmc_probe *probe = &probes->all[__ffs64(left)];

		probe->source->ops->context_switch(probe, next);
	}
}

/* NULL if @kind uses a counter, or is unknown. */
const struct rawpmc_source *rawpmc_source_of(unsigned int kind);
bool rawpmc_source_is_privileged(unsigned int kind);

/* @events must outlast the probes. Destroy them after a failure too. */
int rawpmc_probes_create(struct rawpmc_probes *probes, const struct rawpmc_event *events,
			 unsigned int nr_events, int *refused_event);
void rawpmc_probes_zero(struct rawpmc_probes *probes);
void rawpmc_probes_destroy(struct rawpmc_probes *probes);
/* A source's read, for those that count in their readings. */
u64 rawpmc_probe_read_count(const struct rawpmc_probe *probe, u64 now);

/* Once the probes are created. A refusal is described in @config. */
enum rawpmc_refusal rawpmc_sources_open(struct rawpmc_measurement *measurement,
					struct rawpmc_config *config);
/* Whether all that a CPU which was offline would show is shown by it or by another. */
bool rawpmc_sources_cover(const struct rawpmc_cpu *cpu);
/* The longest that the CPU's sources can go unread. */
u64 rawpmc_sources_wrap_ns(const struct rawpmc_cpu *cpu);
/*
 * In the snapshot section. Also while not counting, to pass over what happened meanwhile.
 * Returns the number of gaps that it found.
 */
unsigned int rawpmc_sources_update(struct rawpmc_cpu *cpu, u64 now, enum rawpmc_update why);

/* On the CPU, with interrupts off: round each stretch of counting, and to look for foreign writes. */
void rawpmc_sources_arm(struct rawpmc_cpu *cpu, u64 now);
void rawpmc_sources_disarm(struct rawpmc_cpu *cpu);
bool rawpmc_sources_intact(const struct rawpmc_cpu *cpu);

#endif /* RAWPMC_SOURCE_SOURCE_H */
