// SPDX-License-Identifier: MIT
#include "events/catalog.h"
#include "events/uncore.h"
#include "metrics/preset.h"

#define ANY_CPU (ANY_INTEL | ANY_AMD)
#define MODEL_SKYLAKE_X 0x55
#define MODEL_CANNON_LAKE 0x66

/* libpfm4 has the event for every Skylake, where it would waste one of four counters. */
static bool may_have_avx512(const struct core *core)
{
	return core->uarch != SKYLAKE || core->pmu.model == MODEL_SKYLAKE_X ||
	       core->pmu.model == MODEL_CANNON_LAKE;
}

static bool has_sgx(const struct core *core)
{
	return core->pmu.features & RAWPMC_PMU_ENCLAVE;
}

/* clang-format off */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
const struct preset presets[] = {
	{ "ipc", "Instructions for each cycle", { "ipc" }, {} },
	{ "cache", "Last-level cache misses: their share of requests, and for each thousand instructions",
	  { "cache-miss-rate" }, { "cache-mpki", "l1d-mpki", "l2-mpki" } },
	{ "branch", "The share of branches that are mispredicted", { "branch-miss-rate" }, {} },
	{ "tlb", "Page walks for each thousand instructions", { "walks-per-1k-instr" }, {} },
	{ "ports", "Load-port micro-operations for each cycle", { "load-uops-per-cycle" }, {} },
	{ "topdown", "Where the issue slots go: level 1 of the top-down method",
	  { "retiring", "bad-speculation", "frontend-bound", "backend-bound" }, {} },
	{ "l1", "Misses of the L1 data cache", { "l1d-miss-rate" }, { "l1d-mpki" } },
	{ "l2", "Misses of the L2 cache", { "l2-miss-rate" }, { "l2-mpki" } },
	{ "mpki", "Cache and branch misses for each thousand instructions",
	  { "l1d-mpki", "l2-mpki", "cache-mpki", "branch-mpki" }, {} },
	{ "flops", "Floating-point operations of SSE and AVX, and billions of them a second",
	  { "flop", "gflops" }, {} },
	{ "memory-bandwidth", "Gigabytes a second to and from each socket's memory",
	  { "read-gb-per-s", "write-gb-per-s", "memory-gb-per-s" }, {}, uncore_why_none },
	{ "frequency", "The real clock frequency while not halted", { "ghz" }, {} },
	{ "energy", "The power that the package draws", { "watts" }, {} },
	{ "sgx", "Cache misses, EPC paging and enclave exits, and rawpmc's share of those",
	  { "cache-mpki", "exits-by-rawpmc", "epc-in-mb-per-s", "epc-out-mb-per-s" }, {} },
	{},
};

#define MPKI(cpus, name, event) \
	{ cpus, { event, "instructions" }, { { name, "", "1000 * " event " / instructions" } } }

#define MISS_RATE(cpus, name, all, misses) \
	{ cpus, { all, misses }, { { name, "100%", misses " / " all } } }

#define FLOPS(sum) { { "flop", "", sum }, { "gflops", "", "flop / 1e9 / duration_time" } }

#define GB_PER_S(name, lines) { name, "", "64 * (" lines ") / 1e9 / duration_time" }
#define TOTAL_RATE(lines) GB_PER_S("memory-gb-per-s", lines)
#define TOTAL_BYTES(lines) { "memory-bytes", "", "64 * (" lines ")" }
#define BANDWIDTH(reads, writes) \
	{ GB_PER_S("read-gb-per-s", reads), GB_PER_S("write-gb-per-s", writes), \
	  TOTAL_RATE(reads " + " writes), TOTAL_BYTES(reads " + " writes) }
/* Events with the same number of operations share a counter, by joining their umasks. */
#define FP_ARITH(umask, name) \
	"cpu/fp_arith_inst_retired.scalar_double,umask=" #umask ",name=" name "/"

/* The thresholds are those of Intel's method. */
#define TOPDOWN(retiring, bad_speculation, frontend, backend) { \
	{ "retiring", "100%", retiring, "retiring > 0.7" }, \
	{ "bad-speculation", "100%", bad_speculation, "bad-speculation > 0.15" }, \
	{ "frontend-bound", "100%", frontend, "frontend-bound > 0.15" }, \
	{ "backend-bound", "100%", backend, "backend-bound > 0.2" } }

#define ALL_FOUR "(topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound)"

#define ZEN_TOPDOWN(cpus, slots) \
	{ cpus, { "cycles", "topdown-retiring", "topdown-slots-issued", "topdown-fe-bound", \
		  "topdown-be-bound" }, \
	  TOPDOWN("topdown-retiring / " slots, \
		  "(topdown-slots-issued - topdown-retiring) / " slots, \
		  "topdown-fe-bound / " slots, "topdown-be-bound / " slots), true }

const struct recipe recipes[] = {
	{ ANY_CPU, { "cycles", "instructions" },
	  { { "ipc", "", "instructions / cycles" }, { "cpi", "", "cycles / instructions" } } },

	MISS_RATE(ANY_CPU, "cache-miss-rate", "cache-references", "cache-misses"),
	MISS_RATE(ANY_CPU, "branch-miss-rate", "branches", "branch-misses"),
	MISS_RATE(ANY_CPU, "l1d-miss-rate", "l1-dcache-loads", "l1-dcache-load-misses"),
	MPKI(ANY_CPU, "cache-mpki", "cache-misses"),
	MPKI(ANY_CPU, "branch-mpki", "branch-misses"),
	MPKI(ANY_CPU, "l1d-mpki", "l1-dcache-load-misses"),

	/* On these, the generic cache events are those of the L2. */
#define L2_IS_GENERIC (UARCHS(P6, CORE2) | UARCHS(BONNELL, GOLDMONT) | ANY_AMD)
	MISS_RATE(L2_IS_GENERIC, "l2-miss-rate", "cache-references", "cache-misses"),
	MISS_RATE(ANY_INTEL, "l2-miss-rate", "l2_rqsts.references", "l2_rqsts.miss"),
	MISS_RATE(ANY_INTEL, "l2-miss-rate", "l2_request.all", "l2_request.miss"),
	MPKI(L2_IS_GENERIC, "l2-mpki", "cache-misses"),
	MPKI(ANY_INTEL, "l2-mpki", "l2_rqsts.miss"),
	MPKI(ANY_INTEL, "l2-mpki", "l2_request.miss"),
	MPKI(ANY_INTEL, "l2-mpki", "l2_lines_in.all"),

	{ ANY_CPU, { "instructions", "dtlb-load-walks", "dtlb-store-walks" },
	  { { "walks-per-1k-instr", "",
	      "1000 * (dtlb-load-walks + dtlb-store-walks) / instructions" } } },
	{ ANY_CPU, { "instructions", "dtlb-walks" },
	  { { "walks-per-1k-instr", "", "1000 * dtlb-walks / instructions" } } },

	{ ANY_CPU, { "cycles", "load-port-uops" },
	  { { "load-uops-per-cycle", "", "load-port-uops / cycles" } } },
	{ ANY_CPU, { "cycles", "port2-uops", "port3-uops" },
	  { { "load-uops-per-cycle", "", "(port2-uops + port3-uops) / cycles" } } },

	{ ANY_INTEL, { "enclave-exits", "enclave-exits-rawpmc", "epc-loads", "epc-evictions" },
	  { { "exits-by-rawpmc", "100%", "enclave-exits-rawpmc / enclave-exits" },
	    { "epc-in-mb-per-s", "", "epc-loads * 4096 / 1e6 / duration_time" },
	    { "epc-out-mb-per-s", "", "epc-evictions * 4096 / 1e6 / duration_time" } },
	  .suits = has_sgx },

	/* These events count a fused multiply-add twice by themselves. */
	{ ANY_INTEL, { FP_ARITH(0x03, "fp-x1"), FP_ARITH(0x04, "fp-x2"), FP_ARITH(0x18, "fp-x4"),
		       FP_ARITH(0x60, "fp-x8"),
		       "cpu/fp_arith_inst_retired.512b_packed_single,name=fp-x16/" },
	  FLOPS("fp-x1 + 2 * fp-x2 + 4 * fp-x4 + 8 * fp-x8 + 16 * fp-x16"), .suits = may_have_avx512 },
	{ ANY_INTEL, { FP_ARITH(0x03, "fp-x1"), FP_ARITH(0x04, "fp-x2"), FP_ARITH(0x18, "fp-x4"),
		       FP_ARITH(0x20, "fp-x8") },
	  FLOPS("fp-x1 + 2 * fp-x2 + 4 * fp-x4 + 8 * fp-x8") },
	{ ANY_INTEL, { "fp_arith_ops_retired.scalar", "fp_arith_ops_retired.128b_packed_double",
		       "fp_arith_ops_retired.4_flops", "fp_arith_ops_retired.256b_packed_single" },
	  FLOPS("fp_arith_ops_retired.scalar + 2 * fp_arith_ops_retired.128b_packed_double + "
		"4 * fp_arith_ops_retired.4_flops + 8 * fp_arith_ops_retired.256b_packed_single") },
	{ ANY_INTEL, { "fp_flops_retired.all" }, FLOPS("fp_flops_retired.all") },
	{ ANY_ZEN, { "fp_ret_sse_avx_ops.all" }, FLOPS("fp_ret_sse_avx_ops.all") },
	{ ANY_ZEN, { "retired_sse_avx_flops:any" }, FLOPS("retired_sse_avx_flops:any") },

	{ ANY_CPU, { "memory-reads", "memory-writes" }, BANDWIDTH("memory-reads", "memory-writes") },
	{ ANY_INTEL, { "cas_count_read_sch0", "cas_count_read_sch1", "cas_count_write_sch0",
		       "cas_count_write_sch1" },
	  BANDWIDTH("cas_count_read_sch0 + cas_count_read_sch1",
		    "cas_count_write_sch0 + cas_count_write_sch1") },
	{ ANY_ZEN, { "dram_half_time" },
	  { TOTAL_RATE("2 * dram_half_time"), TOTAL_BYTES("2 * dram_half_time") } },

	/* Unlike duration_time, task-clock is added up over the CPUs, as the ticks are. */
	{ ANY_CPU, { "msr/aperf/", "msr/mperf/", "msr/tsc/", "task-clock" },
	  { { "ghz", "", "(msr/aperf/) / (msr/mperf/) * (msr/tsc/) / task-clock" } } },
	{ ANY_CPU, { "power/energy-pkg/" }, { { "watts", "", "(power/energy-pkg/) / duration_time" } } },

	{ ANY_INTEL, { "slots", "topdown-retiring", "topdown-fe-bound", "topdown-be-bound" },
	  TOPDOWN("topdown-retiring / slots",
		  "(slots - topdown-retiring - topdown-fe-bound - topdown-be-bound) / slots",
		  "topdown-fe-bound / slots", "topdown-be-bound / slots") },
	{ ANY_INTEL,
	  { "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound" },
	  TOPDOWN("topdown-retiring / " ALL_FOUR, "topdown-bad-spec / " ALL_FOUR,
		  "topdown-fe-bound / " ALL_FOUR, "topdown-be-bound / " ALL_FOUR) },
	{ UARCHS(SANDY_BRIDGE, SKYLAKE),
	  { "cycles", "topdown-retiring", "topdown-slots-issued", "topdown-recovery-cycles",
	    "topdown-fe-bound" },
	  TOPDOWN("topdown-retiring / (4 * cycles)",
		  "(topdown-slots-issued - topdown-retiring + 4 * topdown-recovery-cycles) / "
		  "(4 * cycles)",
		  "topdown-fe-bound / (4 * cycles)",
		  "(4 * cycles - topdown-slots-issued - 4 * topdown-recovery-cycles - "
		  "topdown-fe-bound) / (4 * cycles)"), true },
	ZEN_TOPDOWN(ZEN4, "(6 * cycles)"),
	ZEN_TOPDOWN(ZEN5 | ZEN6, "(8 * cycles)"),
	{},
};
/* clang-format on */

/*
 * From Ice Lake on, Intel's formulas read the metrics register. That holds rounded
 * 8-bit shares and must be reset after each read, so rawpmc counts the same slots
 * with ordinary events. Its three other fields are generic events already.
 */
const char *register_field_formula(const struct core *core, const char *name)
{
	static const struct {
		uint64_t uarchs;
		const char *name;
		const char *formula;
	} fields[] = {
		{ UARCHS(ICE_LAKE, PANTHER_COVE), "topdown-bad-spec",
		  "slots - topdown\\-retiring - topdown\\-fe\\-bound - topdown\\-be\\-bound" },
		{ ANY_INTEL, "topdown-heavy-ops", "uops_retired.heavy" },
		{ ANY_INTEL, "topdown-br-mispredict", "topdown.br_mispredict_slots" },
		{ ANY_INTEL, "topdown-mem-bound", "topdown.memory_bound_slots" },
		{ UARCHS(LION_COVE, COUGAR_COVE), "topdown-fetch-lat",
		  "8 * idq_bubbles.fetch_latency" },
		{ GOLDEN_COVE | REDWOOD_COVE, "topdown-fetch-lat",
		  "6 * idq_uops_not_delivered.cycles_0_uops_deliv.core" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].uarchs & core->uarch && same_name(name, fields[i].name))
			return fields[i].formula;
	return NULL;
}
