/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a guest talks to the simulated PMU. Shared by the emulator and the tests.
 *
 * A call is a CPUID instruction, so any process can make one, about any CPU:
 *
 *	in:  EAX = enum rig_call, ECX = RIG_SELECTOR(), EDX:EBX = value
 *	out: EBX = RIG_MAGIC, ECX = 0 or RIG_REFUSED, EDX:EAX = result
 *
 * A real CPU answers with some other leaf's data, which lacks the magic.
 */
#ifndef RIG_ABI_H
#define RIG_ABI_H

#define RIG_MAGIC 0x21474952u
#define RIG_REFUSED 1u

enum rig_call {
	RIG_CALL_NAME = 0x52494700, /* eight bytes of the CPU's name, from offset "item" */
	RIG_CALL_TALLY,
	RIG_CALL_SET,
	RIG_CALL_END,
};

#define RIG_NAME_SIZE 16

#define RIG_SELECTOR(cpu, item, rings) ((unsigned int)(cpu) << 16 | (rings) << 8 | (item))
#define RIG_SELECTOR_CPU(selector) ((selector) >> 16)
#define RIG_SELECTOR_RINGS(selector) ((selector) >> 8 & 0xff)
#define RIG_SELECTOR_ITEM(selector) ((selector)&0xff)

/* In place of a CPU number. A tally of all CPUs is their sum. */
#define RIG_THIS_CPU 0xfffe
#define RIG_ALL_CPUS 0xffff

enum rig_rings {
	RIG_KERNEL = 1,
	RIG_USER = 2,
	RIG_BOTH = 3,
};

/* Counters are numbered as the bits of Intel's global control register. */
#define RIG_GENERAL(n) (n)
#define RIG_FIXED(n) (32 + (n))
#define RIG_COUNTERS 40

/* On every CPU and general counter, this event code (umask 0) counts RIG_TICKS. */
#define RIG_TICK_EVENT 0xfe

#define RIG_DEFAULT_POWER 40

/* Tallies never wrap and are never reset, whatever the counters are doing. */
enum rig_tally {
	RIG_INSTRUCTIONS, /* with RIG_OVERCOUNTED; a REP string counts once */
	RIG_BRANCHES, /* with RIG_OVERCOUNTED */
	RIG_CONDITIONAL_BRANCHES,
	RIG_LOADS, /* instructions, or REP iterations, that read memory */
	RIG_STORES,
	RIG_INTERRUPTS, /* NMIs included; by the ring that was interrupted */
	RIG_NMIS,
	RIG_PAGE_FAULTS,
	RIG_OVERCOUNTED, /* what the RIG_OVERCOUNT knob has added */
	RIG_TICKS, /* see RIG_TICK_RATE; tallied as kernel, but counted under either ring bit */

	/* These advance only while an event needs them, or RIG_FORCE_MODELS is set. */
	RIG_BRANCH_MISSES,
	RIG_DTLB_LOAD_WALKS,
	RIG_DTLB_STORE_WALKS,
	RIG_CACHE_MISSES, /* requests that found the line in state I */
	RIG_CACHE_HITS_S,
	RIG_CACHE_HITS_E,
	RIG_CACHE_HITS_M,

	/* These are computed from the ones above. */
	RIG_CACHE_REFERENCES,
	RIG_DTLB_WALKS,
	RIG_CYCLES,
	RIG_REF_CYCLES,
	RIG_SLOTS,
	RIG_SLOTS_RETIRING,
	RIG_SLOTS_BAD_SPECULATION,
	RIG_SLOTS_FRONTEND,
	RIG_SLOTS_BACKEND,
	RIG_UOPS_ISSUED,
	RIG_MISS_CYCLES, /* cycles with a first-level miss in flight; there is one at a time */
	RIG_RECOVERY_CYCLES,
	RIG_LOAD_PORT_UOPS,
	RIG_FLOPS,

	/* What software asked of the CPU, faulting attempts included. */
	RIG_RDPMCS,
	RIG_PMU_RDMSRS,
	RIG_PMU_WRMSRS,
	RIG_OTHER_RDMSRS,
	RIG_OTHER_WRMSRS,
	RIG_LOCKED, /* locked instructions; it advances only as RIG_CACHE_MISSES does */

	/* What the PMU and the knobs did. Tallied as kernel. */
	RIG_PMU_FAULTS, /* #GP from RDPMC or a PMU MSR, staged ones included */
	RIG_STAGED_FAULTS, /* times RIG_FAULT_AFTER fired */
	RIG_OVERFLOW_NMIS, /* overflow interrupts that got past LVTPC */
	RIG_DROPPED, /* overflow interrupts lost to RIG_DROP_INTERRUPTS or RIG_DROP_NMIS */
	RIG_FOREIGN_NMIS, /* sent by RIG_SEND_NMI, RIG_NMI_STORM or an injection */
	RIG_INJECTIONS, /* times RIG_INJECT_AFTER_* sent an NMI or forced an overflow */
	RIG_WATCHED_LINES, /* cache lines that this CPU stored to from the watched code */
	RIG_SHARED_LINES, /* those of them to which it was the second CPU to store */
	RIG_SMIS,
	RIG_ENCLAVE_EXITS, /* asynchronous ones */
	RIG_EPC_EVICTIONS,
	RIG_EPC_LOADS,

	/*
	 * Microjoules, which move once a millisecond. Read as kernel. Every CPU gives its package's,
	 * and RIG_ALL_CPUS counts each package once.
	 */
	RIG_ENERGY_PACKAGE,
	RIG_ENERGY_CORES, /* half of it; on AMD each core's MSR shows an equal part of this */
	RIG_ENERGY_DRAM, /* a quarter of it */
	RIG_ENERGY_PLATFORM, /* twice it */

	/* How software handled the counters. Tallied as kernel. */
	RIG_LIVE_WRITES, /* writes to a counter that was running with its interrupt enabled */
	RIG_BAD_PERIODS, /* Broadwell: 0x01c0 overflowed from under 128, or no multiple of 64 */
	/* When LVTPC was unmasked, after an overflow interrupt had masked it. */
	RIG_EARLY_ACKS, /* before the overflow's status bit was cleared and its counter written */
	RIG_MID_ACKS, /* after both, with no interrupting counter running */
	RIG_LATE_ACKS, /* after both, with one running */

	/* The present state, which may go down as well as up. Read as kernel. */
	RIG_ARMED, /* mask of the counters that are enabled, the global control included */
	RIG_LVTPC_MASKED, /* 0 or 1 */

	/* SSE's arithmetic instructions. These and the next two advance as RIG_CACHE_MISSES does. */
	RIG_FP_SCALAR_DOUBLE,
	RIG_FP_SCALAR_SINGLE,
	RIG_FP_PACKED_DOUBLE,
	RIG_FP_PACKED_SINGLE,
	RIG_WRITE_BACKS, /* modified lines that left for memory; each cache miss is a read */
	RIG_DEVICE_READS, /* lines that RIG_DEVICE_RATE has read in the CPU's package */
	RIG_PRECISE_SAMPLES, /* records of PEBS, or ops that IBS tagged */
	RIG_PEBS_FAULTS, /* accesses of PEBS to an address that had no page */

	RIG_TALLIES,

	/* RIG_COUNTED + RIG_GENERAL(n) or RIG_FIXED(n): every event that counter ever counted. */
	RIG_COUNTED = 128,
};

/* Knobs belong to a CPU unless stated. All start at 0, which means off. */
enum rig_knob {
	RIG_OVERCOUNT, /* 1: an interrupt or page fault in user mode adds an instruction and branch */
	RIG_RETIRE_OVERCOUNT, /* 1: AMD's retire-based events count a sixteenth too many */
	RIG_TICK_RATE, /* RIG_TICKS for each nanosecond of guest time, halted or not; up to 2^24 */
	RIG_FORCE_MODELS, /* 1: run the cache and branch models though no event needs them */

	RIG_SKID, /* instructions from an overflow to its interrupt */
	RIG_SKID_RANDOM, /* up to this many more, from a generator that setting it seeds */
	RIG_NMI_DELAY, /* ns that an overflow NMI spends in flight, past LVTPC and beyond recall */
	RIG_NMI_ECHO, /* ns after which each overflow NMI comes again, with no overflow behind it */
	RIG_NMI_STORM, /* ns between foreign NMIs */
	RIG_DROP_INTERRUPTS, /* the next N overflow interrupts vanish, leaving LVTPC as it was */
	RIG_DROP_NMIS, /* the next N pass LVTPC, which Intel then masks, but bring no NMI */

	/*
	 * One shot. Value K + 1 injects once K instructions have retired after the next RDPMC, or
	 * after the entry of the next maskable interrupt.
	 */
	RIG_INJECT_AFTER_RDPMC,
	RIG_INJECT_AFTER_INTERRUPT,
	/*
	 * 0: inject a foreign NMI. 1: run the first counting counter whose interrupt is enabled
	 * up to its overflow; the events so made up show in its RIG_COUNTED only.
	 */
	RIG_INJECT_OVERFLOW,

	RIG_DEAD_COUNTERS, /* mask of counters that hold what is written but never count */
	/*
	 * Mask of counters that stand still, as a KVM guest's do when the host holds the hardware.
	 * One that counts instructions still gains 1 for each RDPMC and PMU MSR access in its rings.
	 */
	RIG_STARVED_COUNTERS,
	RIG_COUNTER_LIMIT, /* only the N lowest of the enabled counters run; the rest are starved */
	RIG_IGNORE_EXTRA_WRITES, /* 1: the offcore, front-end and latency MSRs ignore writes */
	RIG_READ_ZERO, /* 1: counters and control registers read as 0 */
	RIG_FAULT_AFTER, /* one shot: the Nth RDMSR or WRMSR of a PMU MSR from now faults */
	RIG_ACCESS_DELAY, /* ns that each RDPMC and PMU MSR access takes; up to a second */

	RIG_POWER, /* watts that the CPU's package draws, up to 2^24; 0 means RIG_DEFAULT_POWER */

	RIG_DEVICE_RATE, /* lines that a device reads from the package's memory each ns; up to 2^24 */
	RIG_SETTINGS,

	/* Actions. The value is ignored unless stated. */
	RIG_SEND_NMI = 64,
	RIG_SEND_SMI, /* its handler takes this many ns and kernel instructions; up to a second */
	RIG_WIPE, /* put the PMU in its power-on state, as suspend to RAM does */
	RIG_FLUSH_MODELS, /* empty the caches, the TLB and the branch predictor */
	RIG_RESET_KNOBS, /* every setting back to 0 */

	/* These are machine-wide, whichever CPU is named. */
	RIG_WATCH_START, /* address of the first byte of kernel code to watch */
	RIG_WATCH_SIZE, /* its size: forgets the lines seen and starts the watch; 0 ends it */
};

#endif
