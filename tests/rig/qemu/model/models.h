/* SPDX-License-Identifier: GPL-2.0 */
/* How a simulated CPU is described. */
#ifndef RIG_MODELS_H
#define RIG_MODELS_H

#include "rig-abi.h"

enum rig_feature {
	HAS_INTEL_MSRS = BIT(0),
	HAS_SHARED_ENABLE = BIT(1), /* P6: the first select's enable bit gates both counters */
	HAS_GLOBAL_CONTROL = BIT(2), /* Intel version 2, with PERF_CAPABILITIES */
	HAS_ANY_THREAD = BIT(3),
	HAS_FULL_WIDTH = BIT(4),
	HAS_STATUS_SET = BIT(5), /* Intel version 4 */
	HAS_METRICS = BIT(6),
	HAS_V6_MSRS = BIT(7), /* with leaf 0x23 and UMASK2 */
	HAS_OFFCORE_0 = BIT(8),
	HAS_OFFCORE_1 = BIT(9),
	HAS_FRONTEND = BIT(10),
	HAS_SGX = BIT(11),
	HAS_TSX_FORCE_ABORT = BIT(12),
	HAS_RESET_ERRATUM = BIT(13),
	HAS_AMD_MSRS = BIT(14),
	HAS_AMD_EXT_CORE = BIT(15), /* with 12-bit event codes and Merge */
	HAS_AMD_V2 = BIT(16),
	HAS_BROADWELL_ERRATA = BIT(17),
	HAS_OVERCOUNT_FIX = BIT(18), /* bit 43 of select 2, for AMD's erratum 1292 */
};

/* The free-running MSRs. */
enum rig_meter {
	METER_APERF_MPERF = BIT(0),
	METER_SMI = BIT(1),
	METER_CLIENT_RAPL = BIT(2),
	METER_SERVER_RAPL = BIT(3),
	METER_AMD_RAPL = BIT(4),
};

/* Intel's clients, Intel's servers, then AMD's. */
enum rig_uncore_kind {
	UNCORE_NONE,
	UNCORE_SANDY_BRIDGE,
	UNCORE_TIGER_LAKE_U,
	UNCORE_ALDER_LAKE,
	UNCORE_SKYLAKE_SP,
	UNCORE_ICE_LAKE_SP,
	UNCORE_SAPPHIRE,
	UNCORE_GRANITE,
	UNCORE_ZEN,
	UNCORE_ZEN4,
};

enum rig_event_kind {
	EVENT_END,
	EVENT_PLAIN,
	EVENT_NOTHING,
	EVENT_HALF, /* one of two ports that share the work */
	EVENT_MESI, /* the umask's low bits choose among the line states */
	EVENT_FP, /* they choose among the widths */
	EVENT_OFFCORE_0,
	EVENT_OFFCORE_1,
	EVENT_FRONTEND,
	EVENT_MERGED, /* wrong unless on an even counter, with Merge on the next */
	EVENT_QUARTER_UNLESS_MERGED,
	EVENT_LATENCY, /* of loads or stores, for PEBS */
	EVENT_STALL, /* a sum of conditions, which needs its umask as the counter mask too */
};

/* An event matches if its code is equal and its umask, UMASK2 included, is so under the mask. */
struct rig_event {
	uint16_t code;
	uint16_t umask;
	uint16_t umask_mask;
	enum rig_tally tally;
	enum rig_event_kind kind;
};

/* The first match decides. A list ends with no counters. */
struct rig_constraint {
	uint16_t first_code;
	uint16_t last_code;
	uint8_t umask; /* 0 for any */
	uint16_t counters;
};

/* Where an access found its line. */
enum rig_level {
	FROM_L1,
	FROM_L2,
	FROM_MEMORY,
	FROM_OTHER_CORE, /* which had modified it */
	LEVELS,
};

/* How a PEBS record says that. */
struct rig_data_sources {
	uint8_t levels[LEVELS];
	uint8_t tlb_bit, lock_bit;
};

struct rig_core {
	unsigned int features;
	uint16_t general; /* bitmaps of the counters present */
	uint8_t fixed;
	uint8_t counter_bits;
	uint8_t slots_per_cycle;
	uint32_t hybrid_id; /* CPUID.1AH:EAX */
	uint64_t offcore_bits;
	const struct rig_event *events[4]; /* searched in order */
	const struct rig_constraint *constraints;
	const struct rig_data_sources *data_sources;
};

struct rig_model {
	char name[RIG_NAME_SIZE];
	const char *vendor; /* NULL leaves the identity and the MSRs to QEMU's own model */
	const char *brand;
	uint8_t family;
	uint8_t model;
	uint8_t stepping;
	uint8_t perfmon_version;
	uint32_t last_leaf;
	uint32_t last_extended_leaf;
	unsigned int meters;
	enum rig_uncore_kind uncore;
	uint16_t host_bridge; /* a client's PCI device ID */
	uint8_t pebs_format; /* or 0 if the firmware has turned PEBS off */
	bool needs_auxiliary; /* the big core's loads have a source only beside event 0x8203 */
	bool invariant_tsc;
	bool virtual_machine;
	bool epc; /* the firmware has turned SGX on */
	const struct rig_core *core;
	const struct rig_core *small_core; /* of every third CPU, if hybrid */
};

const struct rig_model *rig_model_find(const char *name);

extern const struct rig_event rig_p6_events[], rig_architectural_events[], rig_core2_events[],
	rig_nehalem_events[], rig_broadwell_events[], rig_big_core_events[], rig_skylake_events[],
	rig_icelake_events[], rig_golden_cove_events[], rig_lion_cove_events[], rig_atom_events[],
	rig_skymont_events[], rig_amd_events[], rig_k8_events[], rig_zen_events[],
	rig_zen3_events[], rig_zen4_events[];

extern const struct rig_constraint rig_p6_constraints[], rig_core2_constraints[],
	rig_nehalem_constraints[], rig_broadwell_constraints[], rig_skylake_constraints[],
	rig_icelake_constraints[], rig_golden_cove_constraints[], rig_lion_cove_constraints[];

#endif
