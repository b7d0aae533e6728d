// SPDX-License-Identifier: MIT
/* What the nodes of the top-down trees of Intel and AMD mean, in plain words. */
#include "metrics/link.h"
#include "metrics/topdown.h"

/* clang-format off */
static const struct {
	const char *labels;
	const char *meaning;
} meanings[] = {
	{ "frontend_bound", "the core waits for instructions to be fetched and decoded" },
	{ "bad_speculation", "the core throws away work that it began on a wrong guess" },
	{ "backend_bound", "the core waits for data or for execution units" },
	{ "retiring", "to go faster, run fewer instructions" },
	{ "smt_contention", "the core's other thread takes them; count with that thread idle" },

	{ "fetch_latency;ifetch_latency;frontend_bound_latency;frontend_bound_by_latency",
	  "instruction fetch stalls; make the hot code smaller and straighter" },
	{ "fetch_bandwidth;ifetch_bandwidth;frontend_bound_bandwidth;frontend_bound_by_bandwidth",
	  "instructions arrive, but too few in each cycle; look for short blocks and taken branches" },
	{ "branch_mispredicts;bad_speculation_mispredicts;bad_speculation_from_mispredicts;"
	  "other_mispredicts",
	  "branches are mispredicted; make them regular, or replace them with arithmetic" },
	{ "machine_clears;nuke;fast_nuke;other_nukes;bad_speculation_pipeline_restarts;"
	  "bad_speculation_from_pipeline_restarts",
	  "the pipeline is flushed; look for data that threads share, and code that is rewritten" },
	{ "memory_bound;backend_bound_memory;backend_bound_by_memory",
	  "the core waits for memory; keep the data that is used together close together" },
	{ "core_bound;backend_bound_cpu;backend_bound_by_cpu",
	  "the core waits for its own units; look for chains of dependent operations, and divisions" },
	{ "resource_bound", "the back end's queues are full, most often behind cache misses" },
	{ "light_operations;retiring_fastpath;retiring_from_fastpath;other_light_ops",
	  "the instructions are simple ones; to go faster, run fewer of them" },
	{ "heavy_operations;few_uops_instructions",
	  "many instructions need several micro-operations; use simpler ones" },
	{ "microcode_sequencer;retiring_microcode;retiring_from_microcode;ms_switches;cisc",
	  "microcode runs often; look for string instructions, and assists such as denormals" },

	{ "icache_misses", "the code misses the instruction cache; put the hot code together" },
	{ "itlb_misses", "the code misses the instruction TLB; put it together, or on huge pages" },
	{ "branch_resteers;branch_resteer;branch_detect",
	  "fetch restarts after branches that were mispredicted or not recognised" },
	{ "dsb_switches;mite;decode;predecode",
	  "the decoders limit the code; make the hot loops smaller" },
	{ "dsb;lsd", "decoded instructions arrive too slowly; align and unroll the hot loops" },
	{ "lcp", "prefixes that change an instruction's length stall the decoder; avoid 16-bit constants" },
	{ "l1_bound",
	  "loads wait although they hit the L1 cache; look for TLB misses, locks and pointer chains" },
	{ "l2_bound", "loads wait for the L2 cache; work on blocks that fit the L1" },
	{ "l3_bound",
	  "loads wait for the L3 cache or another core; work on smaller blocks, and share less" },
	{ "dram_bound",
	  "loads wait for main memory; work on blocks that fit the cache, and read in order" },
	{ "pmm_bound", "loads wait for persistent memory" },
	{ "store_bound", "stores wait; look for false sharing and scattered writes" },
	{ "mem_scheduler", "the queues for loads and stores are full; look for cache misses" },
	{ "divider", "the core waits for divisions and square roots; multiply instead" },
	{ "ports_utilization;non_mem_scheduler",
	  "few operations can run at once; break up chains of dependent ones, or vectorise" },
	{ "serializing_operation;serialization",
	  "fences, PAUSE or other serializing instructions hold the core up" },
	{ "fp_arith;int_operations", "most of the work is arithmetic; wider vectors may help" },
	{ "memory_operations", "much of the work is loads and stores; keep values in registers" },
	{ "fused_instructions;non_fused_branches;branch_instructions",
	  "much of the work is comparing and branching; unroll or vectorise the hot loops" },
};
/* clang-format on */

static const char *meaning_of(const struct metric *metric)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (in_group(meanings[i].labels, topdown_label(metric).text))
			return meanings[i].meaning;
	return NULL;
}

struct long_text topdown_sentence(const struct metrics *metrics, unsigned int index,
				  const struct metric_result *results)
{
	const struct metric *list = metrics->list;
	const char *meaning = meaning_of(&list[index]);
	struct long_text sentence;
	int root = (int)index;

	/* A node that has no words here uses those of the nearest one above it. */
	while (list[root].parent != NO_PARENT) {
		root = list[root].parent;
		meaning = meaning ?: meaning_of(&list[root]);
	}
	snprintf(
		sentence.text, sizeof(sentence.text),
		topdown_is_useful_work(metrics, root) ?
			"No kind of stall stands out, and %.0f%% of the issue slots do useful work%s%s." :
			"%.0f%% of the issue slots are lost%s%s.",
		results[root].value, meaning ? ": " : "", meaning ?: "");
	return sentence;
}
