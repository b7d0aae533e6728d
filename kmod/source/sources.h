/* SPDX-License-Identifier: GPL-2.0 */
/* What each kind of event is read from, and how far it reaches. */
#ifndef RAWPMC_SOURCES_H
#define RAWPMC_SOURCES_H

#include "source/msr.h"

struct rawpmc_cpu;
struct rawpmc_measurement;
struct rawpmc_probe;

enum rawpmc_scope {
	RAWPMC_SCOPE_THREAD, /* the CPU's, or in task scope the tracked threads' */
	RAWPMC_SCOPE_CORE,
	RAWPMC_SCOPE_PACKAGE,
	RAWPMC_SCOPE_MACHINE,
};

enum rawpmc_unit {
	RAWPMC_UNIT_EVENTS,
	RAWPMC_UNIT_NANOSECONDS,
	RAWPMC_UNIT_MICROJOULES,
};

/* The hardware counters have no row to read: the snapshot path has them in line. */
struct rawpmc_source {
	enum rawpmc_scope scope;
	unsigned int width; /* bits, after which a reading wraps */
	enum rawpmc_unit unit; /* of its total */
	/* On the CPU, in any context. Without this it is the MSR of its vendor. */
	u64 (*read)(const struct rawpmc_probe *probe, u64 now);
	struct rawpmc_meter_msr intel, amd;
	u32 needs; /* RAWPMC_PMU_OVERFLOW... */
	bool amd_has_one_for_each_core;
};

/* NULL if @kind uses a counter, or is unknown. */
const struct rawpmc_source *rawpmc_source_of(unsigned int kind);
bool rawpmc_source_is_privileged(unsigned int kind);

/* Once the probes are placed. A refusal is described in @config. */
enum rawpmc_refusal rawpmc_sources_open(struct rawpmc_measurement *measurement,
					struct rawpmc_config *config);
/* Whether all that a CPU which was offline would show is shown by it or by another. */
bool rawpmc_sources_cover(const struct rawpmc_cpu *cpu);
/* The longest that the CPU's sources can go unread. */
u64 rawpmc_sources_wrap_ns(const struct rawpmc_cpu *cpu);
/* In the snapshot section. Also while not counting, to pass over what happened meanwhile. */
void rawpmc_sources_update(struct rawpmc_cpu *cpu, u64 now);

#endif /* RAWPMC_SOURCES_H */
