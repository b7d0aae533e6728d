/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The simulated PMU.
 *
 * Execution only feeds tallies. A counter is a view of them, brought up to date by rig_enter()
 * when somebody looks at it or when it could be about to overflow.
 */
#ifndef RIG_RIG_H
#define RIG_RIG_H

#include "hooks.h"
#include "models.h"
#include "retired.h"

#define NEVER UINT64_MAX

#define SELECT_USR BIT_ULL(16)
#define SELECT_OS BIT_ULL(17)
#define SELECT_EDGE BIT_ULL(18)
#define SELECT_ANY_THREAD BIT_ULL(21)
#define SELECT_INT BIT_ULL(20)
#define SELECT_ENABLE BIT_ULL(22)
#define SELECT_INVERT BIT_ULL(23)
#define SELECT_ADAPTIVE BIT_ULL(34)
#define SELECT_AMD_GUEST_ONLY BIT_ULL(40)
#define SELECT_AMD_HOST_ONLY BIT_ULL(41)
#define SELECT_AMD_OVERCOUNT_FIX BIT_ULL(43)

#define FIXED_CONTROL_BITS 4
#define FIXED_OS BIT(0)
#define FIXED_USR BIT(1)
#define FIXED_ANY_THREAD BIT(2)
#define FIXED_INT BIT(3)

#define STATUS_FROZEN BIT_ULL(59)
#define STATUS_ASCI BIT_ULL(60)
#define STATUS_BUFFER BIT_ULL(62)

#define IBS_ENABLE BIT_ULL(17)
#define EXTENDED_LVTS 4

#define DEBUG_FREEZE_ON_PMI BIT_ULL(12)

#define WALK_CYCLES 8
#define LINE_SHIFT 6
#define MAX_GENERAL 16
#define SLOTS_COUNTER RIG_FIXED(3)
/* The two fixed cycle counters go on in any enclave. */
#define UNSUPPRESSED_COUNTERS (BIT_ULL(RIG_FIXED(1)) | BIT_ULL(RIG_FIXED(2)))

/* Four hidden counters, from the bit that enables them, stand behind PERF_METRICS. */
#define FIRST_METRIC 48
#define METRICS 4
#define ALL_COUNTERS (FIRST_METRIC + METRICS)

enum rig_extra {
	EXTRA_OFFCORE_0,
	EXTRA_OFFCORE_1,
	EXTRA_LOAD_LATENCY,
	EXTRA_FRONTEND,
	EXTRA_FORCE_ABORT,
	EXTRA_DEBUG_CONTROL,
	EXTRA_PEBS_ENABLE,
	EXTRA_PEBS_GROUPS,
	EXTRA_DS_AREA,
	EXTRA_IBS_CONTROL, /* these are in the order of their MSRs */
	EXTRA_IBS_RIP,
	EXTRA_IBS_DATA,
	EXTRA_IBS_DATA2,
	EXTRA_IBS_DATA3,
	EXTRA_IBS_LINEAR,
	EXTRA_IBS_PHYSICAL,
	EXTRAS,
};

/* The ways to the local APIC. */
enum rig_line {
	LINE_COUNTERS = BIT(0),
	LINE_IBS = BIT(1),
};

/* The instruction that is running, while precise sampling is on. */
struct rig_op {
	uint64_t pc;
	uint64_t retires; /* as in env->rig_retired; 0 if there is none */
	uint64_t stalls_before;
	uint64_t address; /* of its slowest access */
	enum rig_level source;
	enum rig_ring ring;
	bool missed_tlb;
	bool locked;
};

/* What a counter's registers have been decoded to. */
struct rig_source {
	uint64_t tallies; /* bitmap of those that it sums */
	unsigned int rings; /* enum rig_rings */
	unsigned int sixteenths; /* of the sum that it counts */
	bool inverted; /* count the cycles without an event */
	bool interrupts;
	bool merged;
	bool has_latency; /* PEBS gives that, and the source, for its loads or stores */
};

struct rig_counter {
	uint64_t value;
	uint64_t counted;
	uint64_t period; /* events from the value last written to the overflow */
	uint64_t seen[RINGS]; /* the source's reading at the last sync */
	uint16_t residue; /* of the reset erratum: the event counted since the last ritual */
	struct rig_source source;
};

#define MAX_CHANNELS 8
#define BOX_COUNTERS 4
#define FABRIC_COUNTERS 16
#define L3_COUNTERS 6
/* Lines are tallied by their number modulo this, which every count of channels divides. */
#define INTERLEAVE 24

struct rig_box_counter {
	uint64_t select;
	uint64_t value;
	uint64_t seen; /* its source's reading at the last sync */
};

/* That of a socket's first CPU is the socket's, but for the L3, which each complex has. */
struct rig_uncore {
	struct rig_box_counter channel[MAX_CHANNELS][BOX_COUNTERS];
	bool frozen[MAX_CHANNELS];
	struct rig_box_counter fabric[FABRIC_COUNTERS];
	struct rig_box_counter l3[L3_COUNTERS];
	uint64_t at_power_on[2][INTERLEAVE];
	bool sizing_bar;
};

/* Free of pointers: a saved guest holds a plain copy. */
struct rig_state {
	uint64_t tally[RINGS][RIG_TALLIES];
	uint64_t steps; /* instructions really retired */
	uint64_t now; /* guest time in ns, at the last rig_tally_clock() */

	uint64_t select[MAX_GENERAL];
	uint64_t fixed_control;
	uint64_t global_control;
	uint64_t global_status;
	uint64_t extra[EXTRAS];
	struct rig_counter counter[ALL_COUNTERS];

	/* Bitmaps of counters. */
	uint64_t armed; /* enabled by software */
	uint64_t running; /* armed, and not dead */
	uint64_t starved; /* running, but only in KVM's software */
	uint64_t wrapped; /* overflowed since last written */
	uint64_t to_reload; /* behind the interrupt that masked LVTPC, and not yet written */
	uint64_t to_acknowledge; /* likewise, with the status bit not yet cleared */
	uint64_t with_pebs; /* they advance at each instruction, and not at a sync */
	uint64_t pebs_armed; /* overflowed, so that their next event makes a record */

	bool awaits_unmask;
	uint32_t block_flags; /* HF_RIG_MODELS and HF_RIG_PRECISE, as they are needed */
	uint32_t extended_lvt[EXTENDED_LVTS];
	unsigned int lines; /* on which an interrupt is skidding */
	bool opted_out; /* in an enclave that hides from the counters */

	/* What the tallies behind APERF, MPERF and the energy MSRs stood at when those were 0. */
	uint64_t meter_zero[RIG_TALLIES];

	/* With freeze on PMI: every tally, the derived ones too, at the last sync. */
	uint64_t before_freeze[RINGS][RIG_TALLIES];

	uint64_t traffic[2][INTERLEAVE]; /* lines read from memory, and written to it */
	struct rig_uncore uncore;

	uint64_t knob[RIG_SETTINGS];
	uint32_t skid_random;

	/* Deadlines, or NEVER. */
	uint64_t overflow_step;
	uint64_t inject_step;
	uint64_t delayed_time;
	uint64_t echo_time;
	uint64_t storm_time;
};

/* All zeros outside an enclave. */
struct rig_enclave_thread {
	struct epc_page *secs;
	struct epc_page *tcs;
	/* The first and last pages of the SSA frame that an interrupt would fill. */
	struct epc_page *frame_start;
	struct epc_page *frame_end;
	uint64_t epoch; /* the enclave's, on entry */
	uint64_t host_fs_base;
	uint64_t host_gs_base;
};

struct rig_cpu {
	CPUState *cs;
	CPUX86State *env;
	const struct rig_model *model;
	const struct rig_core *core;
	struct rig_cpu *package; /* its first CPU, which keeps the power and the energy */
	struct rig_caches *caches;
	QEMUTimer *timer;
	struct rig_enclave_thread enclave;
	struct rig_op op;
	uint64_t address_space; /* of its latest access in user mode, with precise sampling */

	/* Guards what follows, bar the cache and branch tallies. Nests inside QEMU's big lock. */
	QemuMutex lock;
	uint64_t folded[RINGS]; /* the part of env->rig_retired that is in the tallies */
	bool nmi_raised;
	struct rig_state state;
};

static inline struct rig_cpu *rig_cpu_of(CPUState *cs)
{
	return X86_CPU(cs)->env.rig;
}

static inline bool rig_has(const struct rig_cpu *cpu, unsigned int features)
{
	return cpu->core->features & features;
}

static inline bool rig_is_stock(const struct rig_model *model)
{
	return !model->vendor;
}

/* Any CPU can be made one with "+hypervisor". */
static inline bool rig_is_virtual(const struct rig_cpu *cpu)
{
	return cpu->model->virtual_machine ||
	       (cpu->env->user_features[FEAT_1_ECX] & CPUID_EXT_HYPERVISOR);
}

static inline bool rig_has_meter(const struct rig_cpu *cpu, unsigned int meters)
{
	return (cpu->model->meters & meters) && !rig_is_virtual(cpu);
}

static inline bool rig_has_pebs(const struct rig_cpu *cpu)
{
	return cpu->model->pebs_format && !rig_is_virtual(cpu);
}

static inline bool rig_has_ibs(const struct rig_cpu *cpu)
{
	return rig_has(cpu, HAS_AMD_EXT_CORE) && !rig_is_virtual(cpu);
}

/* A linear congruential generator, of which only the high bits are any good. */
static inline uint32_t rig_random(struct rig_state *state)
{
	state->skid_random = state->skid_random * 1664525 + 1013904223;
	return state->skid_random;
}

static inline uint64_t rig_counters_present(const struct rig_cpu *cpu)
{
	return cpu->core->general | (uint64_t)cpu->core->fixed << RIG_FIXED(0);
}

static inline uint64_t rig_counter_mask(const struct rig_cpu *cpu)
{
	return BIT_ULL(cpu->core->counter_bits) - 1;
}

static inline void rig_count(struct rig_cpu *cpu, enum rig_tally tally)
{
	cpu->state.tally[rig_ring_of(cpu->env->hflags)][tally]++;
}

static inline void rig_count_as_kernel(struct rig_cpu *cpu, enum rig_tally tally)
{
	cpu->state.tally[RING_KERNEL][tally]++;
}

/* For a knob that stages something the next N times. */
static inline bool rig_use_one(struct rig_cpu *cpu, enum rig_knob knob)
{
	if (!cpu->state.knob[knob])
		return false;
	cpu->state.knob[knob]--;
	return true;
}

#define for_each_bit(bit, bitmap) \
	for (uint64_t left_ = (bitmap), bit; left_ && (bit = ctz64(left_), 1); left_ &= left_ - 1)

/* vcpu.c. Unless stated, the functions that take a rig_cpu need its lock. */
void rig_enter(struct rig_cpu *cpu);
void rig_leave(struct rig_cpu *cpu);
void rig_reconsider(struct rig_cpu *cpu);
/* From a helper in mid-block, without the lock. */
void rig_interrupt_in_block(struct rig_cpu *cpu, enum rig_line line);

/* machine.c */
void rig_machine_init(void);

/* tally.c */
void rig_tally_fold(struct rig_cpu *cpu);
void rig_tally_clock(struct rig_cpu *cpu);
uint64_t rig_tally_read(const struct rig_cpu *cpu, enum rig_tally tally, enum rig_ring ring);

/* source.c */
bool rig_source_decode(const struct rig_cpu *cpu, unsigned int n, struct rig_source *source);
uint64_t rig_source_read(const struct rig_cpu *cpu, const struct rig_source *source,
			 enum rig_ring ring);
bool rig_source_is_instructions(const struct rig_source *source);
bool rig_source_needs_models(const struct rig_source *source);

/* counter.c */
void rig_counters_sync(struct rig_cpu *cpu);
void rig_counters_configure(struct rig_cpu *cpu);
void rig_counters_wipe(struct rig_cpu *cpu);
void rig_counters_trapped(struct rig_cpu *cpu);
void rig_counter_write(struct rig_cpu *cpu, unsigned int n, uint64_t value);
uint64_t rig_counters_interrupting(const struct rig_cpu *cpu);
bool rig_counters_force_overflow(struct rig_cpu *cpu);

/* How soon a counter whose interrupt is enabled may overflow. */
struct rig_horizon {
	uint64_t exact_steps;
	uint64_t rough_steps;
	uint64_t time;
};

struct rig_horizon rig_counters_horizon(const struct rig_cpu *cpu);

/* register.c. False means #GP. */
struct rig_register {
	enum {
		REG_ABSENT,
		REG_SELECT,
		REG_COUNTER, /* bits beyond its width fault */
		REG_SIGN_EXTENDED_COUNTER, /* from bit 31 */
		REG_TRUNCATED_COUNTER,
		REG_METRICS,
		REG_CAPABILITIES,
		REG_FIXED_CONTROL,
		REG_GLOBAL_CONTROL,
		REG_STATUS,
		REG_STATUS_CLEAR,
		REG_STATUS_SET,
		REG_IN_USE,
		REG_IBS_VECTOR,
		REG_EXTRA,
	} kind;
	unsigned int index;
};

bool rig_register_read(const struct rig_cpu *cpu, struct rig_register reg, uint64_t *value);
bool rig_register_write(struct rig_cpu *cpu, struct rig_register reg, uint64_t value);

/* msr.c; no lock needed */
void rig_spend_time(CPUState *cs, uint64_t ns);

/* meter.c. Reads and writes take the locks themselves, and return false for another kind of MSR. */
bool rig_meter_read(struct rig_cpu *cpu, uint32_t msr, uintptr_t ra);
bool rig_meter_write(struct rig_cpu *cpu, uint32_t msr, uint64_t value, uintptr_t ra);
void rig_meters_reset(struct rig_cpu *cpu);

/* memory.c; no CPU's lock may be held */
void rig_uncore_create(const struct rig_model *model);
void rig_uncore_reset(struct rig_cpu *cpu);

enum rig_access {
	ACCESS_ELSEWHERE,
	ACCESS_DONE,
	ACCESS_FAULT,
};

/* fabric.c. These take the locks themselves, and reads return false for another register. */
bool rig_fabric_read(struct rig_cpu *cpu, uint32_t msr);
bool rig_fabric_rdpmc(struct rig_cpu *cpu, uint32_t index);
enum rig_access rig_fabric_write(struct rig_cpu *cpu, uint32_t msr, uint64_t value);

/* freeze.c */
void rig_freeze(struct rig_cpu *cpu);
uint64_t rig_freeze_steps(const struct rig_cpu *cpu, enum rig_ring ring);
uint64_t rig_freeze_cut(const struct rig_cpu *cpu, enum rig_ring ring);
uint64_t rig_freeze_events(const struct rig_cpu *cpu, const struct rig_source *source,
			   enum rig_ring ring, uint64_t cut);
void rig_freeze_remember(struct rig_cpu *cpu);

/* lvtpc.c */
bool rig_lvtpc_masked(const struct rig_cpu *cpu);
bool rig_lvtpc_pass(struct rig_cpu *cpu);

/* ibs.c */
bool rig_ibs_pass(const struct rig_cpu *cpu);

/* nmi.c */
void rig_nmi_request(struct rig_cpu *cpu, enum rig_line line, bool skids);
void rig_nmi_send_foreign(struct rig_cpu *cpu);
void rig_nmi_arm_injection(struct rig_cpu *cpu, enum rig_knob trigger);
void rig_nmi_fire_due(struct rig_cpu *cpu);
uint64_t rig_nmi_next_time(const struct rig_cpu *cpu);

/* caches.c; no lock needed */
struct rig_caches *rig_caches_create(void);
void rig_caches_flush(struct rig_caches *caches);

/* control.c; takes the locks itself */
bool rig_control(struct rig_cpu *caller, enum rig_call call, uint32_t selector, uint64_t *value);

/* epc.c and enclu.c; they take the locks themselves */
void rig_epc_create(void);
bool rig_epc_rdmsr(struct rig_cpu *cpu, uint32_t msr);
void rig_enclave_interrupt(struct rig_cpu *cpu, int vector, bool external);

/* watch.c */
void rig_watch_set_start(uint64_t start);
void rig_watch_set_size(struct rig_cpu *caller, uint64_t size);
bool rig_watch_covers(uint64_t pc);

#endif
