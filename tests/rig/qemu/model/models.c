// SPDX-License-Identifier: GPL-2.0
/* The simulated CPUs. */
#include "qemu/osdep.h"
#include "cpu.h"

#include "models.h"

#define INTEL_V2 (HAS_INTEL_MSRS | HAS_GLOBAL_CONTROL)
#define INTEL_V4 (INTEL_V2 | HAS_FULL_WIDTH | HAS_STATUS_SET | HAS_OFFCORE_0 | HAS_OFFCORE_1)
#define BIG_CORE_V5 (INTEL_V4 | HAS_FRONTEND | HAS_METRICS)
#define CLIENT_METERS (METER_APERF_MPERF | METER_SMI | METER_CLIENT_RAPL)
#define SERVER_METERS (METER_APERF_MPERF | METER_SMI | METER_SERVER_RAPL)
#define ZEN_METERS (METER_APERF_MPERF | METER_AMD_RAPL)

static const struct rig_data_sources skylake_sources = { { 0x1, 0x3, 0xa, 0x7 }, 4, 5 };
static const struct rig_data_sources gracemont_sources = { { 0x1, 0x3, 0xa, 0x6 }, 5, 4 };
static const struct rig_data_sources skymont_sources = { { 0x1, 0x3, 0xa, 0x8 }, 6, 5 };
static const struct rig_data_sources lion_cove_sources = { { 0x1, 0x5, 0x11, 0xd }, 10, 11 };

static const struct rig_core no_pmu = { .slots_per_cycle = 3 };

static const struct rig_core pentium_m = {
	.features = HAS_INTEL_MSRS | HAS_SHARED_ENABLE,
	.general = 0x3,
	.counter_bits = 40,
	.slots_per_cycle = 3,
	.events = { rig_p6_events },
	.constraints = rig_p6_constraints,
};

static const struct rig_core core2 = {
	.features = INTEL_V2,
	.general = 0x3,
	.fixed = 0x7,
	.counter_bits = 40,
	.slots_per_cycle = 4,
	.events = { rig_core2_events, rig_architectural_events },
	.constraints = rig_core2_constraints,
};

static const struct rig_core nehalem = {
	.features = INTEL_V2 | HAS_ANY_THREAD | HAS_OFFCORE_0 | HAS_RESET_ERRATUM,
	.general = 0xf,
	.fixed = 0x7,
	.counter_bits = 48,
	.slots_per_cycle = 4,
	.offcore_bits = 0xffff,
	.events = { rig_nehalem_events, rig_architectural_events },
	.constraints = rig_nehalem_constraints,
};

/* With SMT off, a thread has its sibling's four general counters too. */
static const struct rig_core broadwell = {
	.features = INTEL_V2 | HAS_ANY_THREAD | HAS_FULL_WIDTH | HAS_OFFCORE_0 | HAS_OFFCORE_1 |
		    HAS_BROADWELL_ERRATA,
	.general = 0xff,
	.fixed = 0x7,
	.counter_bits = 48,
	.slots_per_cycle = 4,
	.offcore_bits = 0x3fffff8fff,
	.events = { rig_broadwell_events, rig_architectural_events },
	.constraints = rig_broadwell_constraints,
};

#define SKYLAKE_CORE(extra_features)                                                               \
	{                                                                                          \
		.features = INTEL_V4 | HAS_ANY_THREAD | HAS_FRONTEND | HAS_SGX | (extra_features), \
		.general = 0xf, .fixed = 0x7, .counter_bits = 48, .slots_per_cycle = 4,            \
		.offcore_bits = 0x3fffff8fff,                                                      \
		.events = { rig_skylake_events, rig_big_core_events, rig_architectural_events },   \
		.constraints = rig_skylake_constraints, .data_sources = &skylake_sources,          \
	}

static const struct rig_core skylake = SKYLAKE_CORE(0);
static const struct rig_core skylake_tsx = SKYLAKE_CORE(HAS_TSX_FORCE_ABORT);

static const struct rig_core icelake = {
	.features = BIG_CORE_V5 | HAS_SGX,
	.general = 0xff,
	.fixed = 0xf,
	.counter_bits = 48,
	.slots_per_cycle = 5,
	.offcore_bits = 0x3fffffbfff,
	.events = { rig_icelake_events, rig_big_core_events, rig_architectural_events },
	.constraints = rig_icelake_constraints,
	.data_sources = &skylake_sources,
};

static const struct rig_core golden_cove = {
	.features = BIG_CORE_V5,
	.general = 0xff,
	.fixed = 0xf,
	.counter_bits = 48,
	.slots_per_cycle = 6,
	.hybrid_id = 0x40000001,
	.offcore_bits = 0x3fffffffff,
	.events = { rig_golden_cove_events, rig_big_core_events, rig_architectural_events },
	.constraints = rig_golden_cove_constraints,
	.data_sources = &skylake_sources,
};

static const struct rig_core gracemont = {
	.features = INTEL_V4,
	.general = 0x3f,
	.fixed = 0x7,
	.counter_bits = 48,
	.slots_per_cycle = 5,
	.hybrid_id = 0x20000001,
	.offcore_bits = 0x800000ffffffffff,
	.events = { rig_atom_events, rig_architectural_events },
	.data_sources = &gracemont_sources,
};

static const struct rig_core lion_cove = {
	.features = BIG_CORE_V5 | HAS_V6_MSRS,
	.general = 0x3ff,
	.fixed = 0xf,
	.counter_bits = 48,
	.slots_per_cycle = 8,
	.hybrid_id = 0x40000003,
	.offcore_bits = 0xfffffffffff,
	.events = { rig_lion_cove_events, rig_golden_cove_events, rig_big_core_events,
		    rig_architectural_events },
	.constraints = rig_lion_cove_constraints,
	.data_sources = &lion_cove_sources,
};

static const struct rig_core skymont = {
	.features = INTEL_V4 | HAS_V6_MSRS,
	.general = 0xff,
	.fixed = 0x77,
	.counter_bits = 48,
	.slots_per_cycle = 8,
	.hybrid_id = 0x20000003,
	.offcore_bits = 0x800ff3ffffffffff,
	.events = { rig_skymont_events, rig_atom_events, rig_architectural_events },
	.data_sources = &skymont_sources,
};

/* Invented: nothing but CPUID describes it, and a general counter is missing. */
static const struct rig_core future = {
	.features = INTEL_V4 | HAS_V6_MSRS,
	.general = 0xef,
	.fixed = 0x7,
	.counter_bits = 52,
	.slots_per_cycle = 8,
	.events = { rig_architectural_events },
};

static const struct rig_core k8 = {
	.features = HAS_AMD_MSRS,
	.general = 0xf,
	.counter_bits = 48,
	.slots_per_cycle = 3,
	.events = { rig_k8_events, rig_amd_events },
};

static const struct rig_core zen2 = {
	.features = HAS_AMD_MSRS | HAS_AMD_EXT_CORE,
	.general = 0x3f,
	.counter_bits = 48,
	.slots_per_cycle = 6,
	.events = { rig_zen_events, rig_amd_events },
};

static const struct rig_core zen3 = {
	.features = HAS_AMD_MSRS | HAS_AMD_EXT_CORE | HAS_OVERCOUNT_FIX,
	.general = 0x3f,
	.counter_bits = 48,
	.slots_per_cycle = 6,
	.events = { rig_zen3_events, rig_zen_events, rig_amd_events },
};

static const struct rig_core zen4 = {
	.features = HAS_AMD_MSRS | HAS_AMD_EXT_CORE | HAS_AMD_V2,
	.general = 0x3f,
	.counter_bits = 48,
	.slots_per_cycle = 6,
	.events = { rig_zen4_events, rig_zen_events, rig_amd_events },
};

#define INTEL(f, m, s) .vendor = CPUID_VENDOR_INTEL, .family = (f), .model = (m), .stepping = (s)
#define AMD(f, m, s) .vendor = CPUID_VENDOR_AMD, .family = (f), .model = (m), .stepping = (s)

static const struct rig_model models[] = {
	{
		.name = "pentium-m",
		.brand = "Simulated Pentium M",
		INTEL(6, 0x0d, 8),
		.last_leaf = 2,
		.core = &pentium_m,
	},
	{
		.name = "core2",
		.brand = "Simulated Core 2",
		INTEL(6, 0x17, 10),
		.perfmon_version = 2,
		.last_leaf = 0xa,
		.meters = METER_APERF_MPERF,
		.core = &core2,
	},
	{
		.name = "nehalem",
		.brand = "Simulated Nehalem",
		INTEL(6, 0x1a, 5),
		.perfmon_version = 3,
		.last_leaf = 0xb,
		.invariant_tsc = true,
		.meters = METER_APERF_MPERF | METER_SMI,
		.core = &nehalem,
	},
	{
		.name = "broadwell",
		.brand = "Simulated Broadwell server",
		INTEL(6, 0x4f, 1),
		.perfmon_version = 3,
		.last_leaf = 0x14,
		.invariant_tsc = true,
		.meters = SERVER_METERS,
		.core = &broadwell,
	},
	{
		.name = "skylake",
		.brand = "Simulated Skylake",
		INTEL(6, 0x5e, 3),
		.perfmon_version = 4,
		.last_leaf = 0x16,
		.invariant_tsc = true,
		.meters = CLIENT_METERS,
		.uncore = UNCORE_SANDY_BRIDGE,
		.host_bridge = 0x191f,
		.core = &skylake,
	},
	{
		.name = "skylake-tsx",
		.brand = "Simulated Skylake with TSX force-abort",
		INTEL(6, 0x5e, 3),
		.perfmon_version = 4,
		.last_leaf = 0x16,
		.invariant_tsc = true,
		.meters = CLIENT_METERS,
		.uncore = UNCORE_SANDY_BRIDGE,
		.host_bridge = 0x191f,
		.core = &skylake_tsx,
	},
	{
		.name = "sgx",
		.brand = "Simulated Skylake with SGX",
		INTEL(6, 0x5e, 3),
		.perfmon_version = 4,
		.last_leaf = 0x16,
		.invariant_tsc = true,
		.epc = true,
		.meters = CLIENT_METERS,
		.uncore = UNCORE_SANDY_BRIDGE,
		.host_bridge = 0x191f,
		.core = &skylake,
	},
	{
		.name = "icelake",
		.brand = "Simulated Ice Lake",
		INTEL(6, 0x7e, 5),
		.perfmon_version = 5,
		.last_leaf = 0x1b,
		.invariant_tsc = true,
		.meters = CLIENT_METERS,
		.uncore = UNCORE_SANDY_BRIDGE,
		.host_bridge = 0x8a02,
		.core = &icelake,
	},
	{
		.name = "hybrid",
		.brand = "Simulated Alder Lake",
		INTEL(6, 0x97, 2),
		.perfmon_version = 5,
		.last_leaf = 0x20,
		.invariant_tsc = true,
		.meters = CLIENT_METERS,
		.uncore = UNCORE_ALDER_LAKE,
		.host_bridge = 0x4660,
		.pebs_format = 4,
		.needs_auxiliary = true,
		.core = &golden_cove,
		.small_core = &gracemont,
	},
	{
		.name = "v6",
		.brand = "Simulated Lunar Lake",
		INTEL(6, 0xbd, 1),
		.perfmon_version = 6,
		.last_leaf = 0x23,
		.invariant_tsc = true,
		.meters = CLIENT_METERS,
		.uncore = UNCORE_ALDER_LAKE,
		.host_bridge = 0x6400,
		.pebs_format = 5,
		.core = &lion_cove,
		.small_core = &skymont,
	},
	{
		.name = "tigerlake",
		.brand = "Simulated Tiger Lake U",
		INTEL(6, 0x8c, 1),
		.perfmon_version = 5,
		.last_leaf = 0x1b,
		.invariant_tsc = true,
		.meters = CLIENT_METERS,
		.uncore = UNCORE_TIGER_LAKE_U,
		.host_bridge = 0x9a14,
		.pebs_format = 4,
		.core = &icelake,
	},
	{
		.name = "skylake-sp",
		.brand = "Simulated Skylake-SP",
		INTEL(6, 0x55, 4),
		.perfmon_version = 4,
		.last_leaf = 0x16,
		.invariant_tsc = true,
		.meters = SERVER_METERS,
		.uncore = UNCORE_SKYLAKE_SP,
		.pebs_format = 3,
		.core = &skylake,
	},
	{
		.name = "icelake-sp",
		.brand = "Simulated Ice Lake-SP",
		INTEL(6, 0x6a, 6),
		.perfmon_version = 5,
		.last_leaf = 0x1b,
		.invariant_tsc = true,
		.meters = SERVER_METERS,
		.uncore = UNCORE_ICE_LAKE_SP,
		.pebs_format = 4,
		.core = &icelake,
	},
	{
		.name = "sapphire",
		.brand = "Simulated Sapphire Rapids",
		INTEL(6, 0x8f, 8),
		.perfmon_version = 5,
		.last_leaf = 0x20,
		.invariant_tsc = true,
		.meters = METER_APERF_MPERF | METER_SMI,
		.uncore = UNCORE_SAPPHIRE,
		.pebs_format = 4,
		.needs_auxiliary = true,
		.core = &golden_cove,
	},
	{
		.name = "granite",
		.brand = "Simulated Granite Rapids",
		INTEL(6, 0xad, 1),
		.perfmon_version = 5,
		.last_leaf = 0x20,
		.invariant_tsc = true,
		.meters = METER_APERF_MPERF | METER_SMI,
		.uncore = UNCORE_GRANITE,
		.pebs_format = 5,
		.core = &golden_cove,
	},
	{
		.name = "future",
		.brand = "Simulated future CPU",
		INTEL(24, 0x05, 0),
		.perfmon_version = 6,
		.last_leaf = 0x23,
		.invariant_tsc = true,
		.meters = CLIENT_METERS,
		.core = &future,
	},
	{
		.name = "k8",
		.brand = "Simulated K8",
		AMD(15, 0x21, 2),
		.last_leaf = 1,
		.core = &k8,
	},
	{
		.name = "zen2",
		.brand = "Simulated Zen 2",
		AMD(0x17, 0x31, 0),
		.last_leaf = 0xd,
		.last_extended_leaf = 0x8000001e,
		.invariant_tsc = true,
		.meters = ZEN_METERS,
		.uncore = UNCORE_ZEN,
		.core = &zen2,
	},
	{
		.name = "zen3",
		.brand = "Simulated Zen 3",
		AMD(0x19, 0x01, 1),
		.last_leaf = 0xd,
		.last_extended_leaf = 0x8000001e,
		.invariant_tsc = true,
		.meters = ZEN_METERS,
		.uncore = UNCORE_ZEN,
		.core = &zen3,
	},
	{
		.name = "zen4",
		.brand = "Simulated Zen 4",
		AMD(0x19, 0x11, 1),
		.last_leaf = 0xd,
		.last_extended_leaf = 0x80000022,
		.invariant_tsc = true,
		.meters = ZEN_METERS,
		.uncore = UNCORE_ZEN4,
		.core = &zen4,
	},
	{
		.name = "pentium4",
		.brand = "Simulated Pentium 4",
		INTEL(15, 0x04, 3),
		.last_leaf = 5,
		.core = &no_pmu,
	},
	{
		.name = "none",
		.brand = "Simulated virtual machine without a PMU",
		INTEL(6, 0x5e, 3),
		.last_leaf = 0x16,
		.invariant_tsc = true,
		.virtual_machine = true,
		.core = &no_pmu,
	},
	{ .name = "qemu64", .virtual_machine = true, .core = &no_pmu },
	{ .name = "kvm64", .virtual_machine = true, .core = &no_pmu },
};

const struct rig_model *rig_model_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		if (!strcmp(models[i].name, name))
			return &models[i];
	}
	return NULL;
}
