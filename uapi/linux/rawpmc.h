/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * rawpmc: raw x86 performance counters, as snapshots in a ring.
 *
 * A descriptor on /dev/rawpmc takes one of two roles.
 *
 * A control descriptor owns a measurement: CONFIGURE, optionally ATTACH, then
 * START and STOP. Its last close stops counting and puts the MSRs back.
 *
 * A reader descriptor follows one CPU of anyone's measurement: JOIN, then
 * mmap() the ring read-only at offset 0. poll() gives POLLIN while there are
 * records newer than the last read() of the descriptor, which returns the
 * ring's head as a __u32, and POLLHUP once the ring is complete. Writers wake
 * no one, so poll() may take RAWPMC_POLL_NS to notice either.
 *
 * Every structure has the same layout in 32-bit and 64-bit programs. Times are
 * in nanoseconds on CLOCK_MONOTONIC. Fields are inputs unless marked "out".
 *
 * A structure that ends in a "grows here" comment may get more members, for which
 * 0 means "as before" or "not known". It always travels with its size: give the
 * sizeof() that you compiled with, and use the one that a ring states. The module
 * reads what a shorter one lacks as 0, and writes no more than the size given. It
 * refuses non-zero bytes that it does not know with E2BIG, and unknown flags and
 * non-zero reserved fields with EINVAL.
 *
 * All other structures keep their size for ever, because programs have them in
 * arrays or inside one another. New parameters go in struct rawpmc_config, new
 * facts about a PMU, an event or a CPU in the structure that ends in _ext, and
 * new data of a record in a struct rawpmc_part.
 */
#ifndef _UAPI_LINUX_RAWPMC_H
#define _UAPI_LINUX_RAWPMC_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define RAWPMC_DEVICE "/dev/rawpmc"
#define RAWPMC_MARK_DEVICE "/dev/rawpmc-mark"
#define RAWPMC_MARK_FILE "/proc/rawpmc-mark"

#define RAWPMC_MAX_EVENTS 64
#define RAWPMC_MAX_SETS 32
#define RAWPMC_MAX_THREADS 8192 /* alive at once in one measurement */
#define RAWPMC_MIN_INTERVAL_NS 4000ULL
#define RAWPMC_MIN_OVERFLOW_GAP_NS 10000ULL /* overflows that come faster are throttled */
#define RAWPMC_MIN_SLICE_NS 100000ULL
#define RAWPMC_MAX_TIME_NS (366 * 86400 * 1000000000ULL)
#define RAWPMC_MIN_PERIOD 128ULL
#define RAWPMC_MAX_PERIOD 0x7fffffffULL
#define RAWPMC_MAX_FREQUENCY 100000ULL
#define RAWPMC_MIN_SLOTS 16U
#define RAWPMC_MAX_RING_BYTES (256U << 20) /* of slots, for one CPU */
#define RAWPMC_MAX_RECORD_SIZE 32768 /* bytes, with all of its parts */
#define RAWPMC_POLL_NS 10000000
#define RAWPMC_NAME_SIZE 128
#define RAWPMC_SYMBOL_SIZE 96
#define RAWPMC_MARK_NAME_SIZE 48 /* in a record; see RAWPMC_RECORD_NAME for the rest of: */
#define RAWPMC_LONG_NAME_SIZE 256
#define RAWPMC_MARK_RATE 100000 /* a second on one CPU, after a burst of: */
#define RAWPMC_MARK_BURST 2048
#define RAWPMC_MAX_REGIONS 128 /* in one thread's table */
#define RAWPMC_TIMELINE_RATE 1000 /* calls a second of one region on one thread, after: */
#define RAWPMC_TIMELINE_BURST 1000
#define RAWPMC_MAX_THREAD_STATUS 256
#define RAWPMC_MAX_STACK_DEPTH 1024
#define RAWPMC_MAX_MAPPINGS 8192 /* that wait to be read */
#define RAWPMC_PATH_SIZE 4096
#define RAWPMC_MAX_CGROUPS 256
#define RAWPMC_CGROUP_NAME_SIZE 504

/* The sizes that growing structures first had. The module refuses a smaller one. */
#define RAWPMC_CONFIG_SIZE_V1 112
#define RAWPMC_TARGET_SIZE_V1 16
#define RAWPMC_STATUS_SIZE_V1 24
#define RAWPMC_THREAD_STATUS_SIZE_V1 40
#define RAWPMC_JOIN_SIZE_V1 16
#define RAWPMC_MAPPING_SIZE_V1 64
#define RAWPMC_REGIONS_INFO_SIZE_V1 16
#define RAWPMC_RING_HEADER_SIZE_V1 256

/* Why a request failed, where the errno (in brackets) cannot say enough. */
enum rawpmc_refusal {
	RAWPMC_REFUSED_NOTHING = 0,
	RAWPMC_REFUSED_CPU_ABSENT = 1, /* [ENXIO] */
	RAWPMC_REFUSED_CPU_OFFLINE = 2, /* [ENXIO] */
	RAWPMC_REFUSED_NO_PMU = 3, /* [ENODEV] CPUID announces none */
	RAWPMC_REFUSED_NETBURST = 4, /* [ENODEV] a Pentium 4 */
	RAWPMC_REFUSED_FAKE_PMU = 5, /* [ENODEV] the MSRs do not keep what is written */
	RAWPMC_REFUSED_DEAD_COUNTER = 6, /* [ENODEV] enabled, it does not count */
	RAWPMC_REFUSED_MSR_FAULT = 7, /* [EIO] */
	RAWPMC_REFUSED_CPU_TAKEN = 8, /* [EBUSY] by another measurement */
	RAWPMC_REFUSED_RESERVED = 9, /* [EBUSY] by perf; a refused_cpu of -1 means everywhere */
	RAWPMC_REFUSED_COUNTER_BUSY = 10, /* [EBUSY] it is counting for someone else */
	RAWPMC_REFUSED_EVENT = 11, /* [EINVAL] */
	RAWPMC_REFUSED_EXTRA = 12, /* [EINVAL] the CPU rejects the extra register's value */
	RAWPMC_REFUSED_NO_APIC = 13, /* [EOPNOTSUPP] so no overflow interrupt */
	RAWPMC_REFUSED_PROBE = 14, /* [ENOENT] it cannot be placed */
	RAWPMC_REFUSED_CAPABILITY = 15, /* [EPERM] */
	RAWPMC_REFUSED_LOCKDOWN = 16, /* [EPERM] */
	RAWPMC_REFUSED_MEMORY_LIMIT = 17, /* [EDQUOT] see struct rawpmc_config */
	RAWPMC_REFUSED_STARVED = 18, /* [EBUSY] a hypervisor has no hardware behind a counter */
	RAWPMC_REFUSED_NO_SOURCE = 19, /* [EOPNOTSUPP] the CPU lacks that kind of event */
	RAWPMC_REFUSED_THREAD_TAKEN = 20, /* [EBUSY] by another shared measurement */
	RAWPMC_REFUSED_NO_FREEZE = 21, /* [EOPNOTSUPP] see RAWPMC_CONFIG_FREEZE */
	RAWPMC_REFUSED_WATCHDOG = 22, /* [EBUSY] the NMI watchdog may not be paused */
	RAWPMC_REFUSED_MEDIATED = 23, /* [EBUSY] a KVM guest has the mediated PMU */
	RAWPMC_REFUSED_NO_MEMORY = 24, /* [ENOMEM] for the event that keeps perf off the CPU */
	RAWPMC_REFUSED_UNCORE_BUSY = 25, /* [EBUSY] that unit is counting for someone else */
	RAWPMC_REFUSED_UNCORE_FULL = 26, /* [EINVAL] it has no counter left for the event */
	RAWPMC_REFUSED_NO_PRECISE = 27, /* [EOPNOTSUPP] neither PEBS nor IBS */
	RAWPMC_REFUSED_IBS_BUSY = 28, /* [EBUSY] it is sampling for perf */
	RAWPMC_REFUSED_PEBS_GUESTS = 29, /* [EBUSY] see RAWPMC_PMU_PEBS_UNSAFE */
	RAWPMC_REFUSED_PEBS_BUFFER = 30, /* [EBUSY] perf has lent no buffer for its records */
};

enum rawpmc_vendor {
	RAWPMC_VENDOR_OTHER = 0,
	RAWPMC_VENDOR_INTEL = 1,
	RAWPMC_VENDOR_AMD = 2, /* and Hygon */
};

enum rawpmc_pmu_kind {
	RAWPMC_PMU_NONE = 0,
	RAWPMC_PMU_P6 = 1,
	RAWPMC_PMU_INTEL = 2, /* architectural; see version */
	RAWPMC_PMU_AMD_K7 = 3,
	RAWPMC_PMU_AMD_CORE = 4, /* PerfCtrExtCore */
	RAWPMC_PMU_AMD_V2 = 5, /* PerfMonV2 */
};

/* The second register that some events need. */
enum rawpmc_extra {
	RAWPMC_EXTRA_NONE = 0,
	RAWPMC_EXTRA_OFFCORE0 = 1, /* MSR 0x1a6 */
	RAWPMC_EXTRA_OFFCORE1 = 2, /* MSR 0x1a7 */
	RAWPMC_EXTRA_FRONTEND = 3, /* MSR 0x3f7 */
	RAWPMC_EXTRA_LOAD_LATENCY = 4, /* the least, in cycles; only for a precise trigger */
};

#define RAWPMC_PMU_OVERFLOW (1U << 0) /* it can interrupt on overflow */
#define RAWPMC_PMU_ENCLAVE (1U << 1) /* SGX is on, and it reports suppressed counting */
#define RAWPMC_PMU_PAIRS (1U << 2) /* it has RAWPMC_EVENT_PAIR */
#define RAWPMC_PMU_HYBRID (1U << 3)
#define RAWPMC_PMU_HYPERVISOR (1U << 4)
#define RAWPMC_PMU_SMT (1U << 5) /* the core has another thread online */
#define RAWPMC_PMU_TSX_ERRATUM (1U << 6) /* counter 3 is withheld */
#define RAWPMC_PMU_FREEZE (1U << 7) /* it can freeze the counters at an overflow */
/* In a ring: it may start late, or never; see RAWPMC_CONFIG_ALL_CPUS. */
#define RAWPMC_PMU_DEFERRED (1U << 8)
/* perf can go on using the other CPUs. Without this, every measurement is EXCLUSIVE. */
#define RAWPMC_PMU_BESIDE_PERF (1U << 9)
/* In a ring: someone else had the CPU, so it never starts; see RAWPMC_CONFIG_FREE_CPUS. */
#define RAWPMC_PMU_TAKEN (1U << 10)
/* Either gives RAWPMC_CONFIG_PRECISE. */
#define RAWPMC_PMU_PEBS (1U << 11)
#define RAWPMC_PMU_IBS (1U << 12)
/* In place of PEBS while a hypervisor's module is loaded: a record could land in a guest's memory. */
#define RAWPMC_PMU_PEBS_UNSAFE (1U << 13)

/* What one CPU can count. All but @size and @cpu is out. */
struct rawpmc_pmu_info {
	__u32 size;
	__u32 cpu;
	__u32 refusal; /* why @kind is RAWPMC_PMU_NONE */
	__u32 features; /* RAWPMC_PMU_OVERFLOW... */
	__u8 kind; /* enum rawpmc_pmu_kind */
	__u8 version; /* of Intel's architectural PMU, or 0 */
	__u8 vendor; /* enum rawpmc_vendor */
	__u8 stepping;
	__u16 family; /* as in /proc/cpuinfo */
	__u16 model;
	__u32 core_id; /* CPUID.1A:EAX: core type and native model, or 0 */
	__u32 absent_events; /* bit n: Intel's architectural event n is missing */
	__u32 general; /* bit n: general counter n can be used */
	__u32 fixed; /* bit n: fixed counter n can be used */
	__u32 general_busy; /* those that are counting at this moment */
	__u32 fixed_busy;
	__u8 general_width; /* bits */
	__u8 fixed_width;
	__u16 extras; /* bit n: enum rawpmc_extra n exists */
	__u32 reserved;
	__aligned_u64 select_mask; /* the bits that an event's select may have */
};

struct rawpmc_pmu_info_ext {
	struct rawpmc_pmu_info base; /* its size is that of the whole */
	/* grows here */
};

enum rawpmc_event_kind {
	RAWPMC_EVENT_NONE = 0, /* not measured on this CPU; its value stays 0 */
	RAWPMC_EVENT_GENERAL = 1,
	RAWPMC_EVENT_FIXED = 2,
	RAWPMC_EVENT_TIME = 3, /* nanoseconds for which the others were counting */
	RAWPMC_EVENT_PAGE_FAULTS = 4,
	RAWPMC_EVENT_CONTEXT_SWITCHES = 5,
	RAWPMC_EVENT_KFUNC = 6, /* calls of a kernel function; needs CAP_SYS_ADMIN */
	RAWPMC_EVENT_CPU_MIGRATIONS = 7, /* threads that ran here after running elsewhere */
	RAWPMC_EVENT_MINOR_FAULTS = 8, /* these two as getrusage() counts them */
	RAWPMC_EVENT_MAJOR_FAULTS = 9,
	RAWPMC_EVENT_TSC = 10,
	RAWPMC_EVENT_APERF = 11, /* unhalted cycles */
	RAWPMC_EVENT_MPERF = 12, /* the same time, in cycles of the base frequency */
	RAWPMC_EVENT_SMI = 13,
	/*
	 * Microjoules; these need CAP_PERFMON. They count whichever thread runs, and
	 * several CPUs share each: see RAWPMC_EVENT_REPEATED.
	 */
	RAWPMC_EVENT_ENERGY_PKG = 14,
	RAWPMC_EVENT_ENERGY_CORES = 15, /* Intel: of the package's cores; AMD: of this one */
	RAWPMC_EVENT_ENERGY_RAM = 16,
	RAWPMC_EVENT_ENERGY_GPU = 17,
	RAWPMC_EVENT_ENERGY_PSYS = 18, /* of the whole machine */
	/* Asynchronous exits from SGX enclaves, and those that rawpmc's own interrupts caused. */
	RAWPMC_EVENT_ENCLAVE_EXITS = 19,
	RAWPMC_EVENT_OWN_ENCLAVE_EXITS = 20,
	/*
	 * The uncore; these need CAP_PERFMON, and cannot go with RAWPMC_CONFIG_SELF. Each counts
	 * for all that runs on a socket, die or core complex. Its first CPU in the request reads it.
	 * The others have RAWPMC_EVENT_REPEATED, and their totals move only at marks.
	 */
	RAWPMC_EVENT_IMC_FREE_RUNNING = 21, /* @select is an enum rawpmc_free_running */
	RAWPMC_EVENT_IMC = 22, /* for these four, @select is perf's config for the unit */
	RAWPMC_EVENT_AMD_L3 = 23,
	RAWPMC_EVENT_AMD_DF = 24,
	RAWPMC_EVENT_AMD_UMC = 25,
	/* Zen 1 to 3: lines read or written on eight channels, each counted for half of the time. */
	RAWPMC_EVENT_AMD_DRAM = 26,
};

#define RAWPMC_EVENT_IS_UNCORE(kind) \
	((kind) >= RAWPMC_EVENT_IMC_FREE_RUNNING && (kind) <= RAWPMC_EVENT_AMD_DRAM)

/* Lines of 64 bytes, in Intel's memory controllers. */
enum rawpmc_free_running {
	RAWPMC_FREE_RUNNING_READS = 0,
	RAWPMC_FREE_RUNNING_WRITES = 1,
	RAWPMC_FREE_RUNNING_REQUESTS = 2, /* from Tiger Lake on */
	RAWPMC_NR_FREE_RUNNING
};

#define RAWPMC_SELECT_USR (1ULL << 16)
#define RAWPMC_SELECT_OS (1ULL << 17)
#define RAWPMC_SELECT_ANY (1ULL << 21) /* needs CAP_PERFMON */

/* AMD: the counter, an even one, is merged with the next. */
#define RAWPMC_EVENT_PAIR (1U << 0)
/* A KFUNC counted over the whole machine; every ring and mark shows that sum. */
#define RAWPMC_EVENT_MACHINE (1U << 1)
/* For readers: the cycles of the one set that this event is in. */
#define RAWPMC_EVENT_SET_CYCLES (1U << 2)
/* Out, in a ring: an earlier CPU of the request shows the same count, so leave this out of sums. */
#define RAWPMC_EVENT_REPEATED (1U << 3)
/* A KFUNC that returns a pointer or a long: leave out the calls that return an errno. */
#define RAWPMC_EVENT_SUCCEEDED (1U << 4)
/*
 * An event that uses no counter, and that CPUs do not share: on this CPU its value stays 0.
 * Out, in a ring, for the uncore: its @box is in another socket.
 */
#define RAWPMC_EVENT_EXCLUDED (1U << 5)

#define RAWPMC_NO_COLUMN 0xffff

/*
 * One running total. @select is the event-select register without its enable,
 * interrupt and pin-control bits, and has USR, OS or both. A fixed counter
 * obeys only USR, OS and ANY, page faults USR and OS, and but for the uncore
 * the other kinds take 0.
 * The caller keeps to the CPU's constraints on which counter takes which event.
 *
 * Events that use no counter are in every set, and the same on every CPU but for
 * RAWPMC_EVENT_EXCLUDED.
 */
struct rawpmc_event {
	__aligned_u64 select;
	__aligned_u64 extra_value;
	__u32 sets; /* bit n: it counts while set n is live */
	__u8 kind; /* enum rawpmc_event_kind */
	__u8 counter; /* its number among the general, or among the fixed */
	__u8 extra; /* enum rawpmc_extra */
	__u8 flags; /* RAWPMC_EVENT_PAIR... */
	__u16 column; /* for readers: events with the same column are shown as their sum */

	__extension__ union {
		/* These are 0 but for the uncore. */
		__extension__ struct {
			__u16 box; /* 1 more than its number, or 0 for the sum of all */
			__u16 leader; /* out, in a ring: the CPU that shows this one's count */
			__u16 socket; /* out, in a ring */
		};
		__u16 reserved[3]; /* their earlier name */
	};
	char name[RAWPMC_NAME_SIZE]; /* for readers; ends in NUL */
	char symbol[RAWPMC_SYMBOL_SIZE]; /* of a KFUNC; ends in NUL */
};

struct rawpmc_event_ext {
	struct rawpmc_event base;
	/* grows here */
};

struct rawpmc_cpu_config {
	__aligned_u64 events; /* address of nr_events events, config.event_size apart */
	__aligned_u64 trigger_select; /* with a period: the event to overflow on */
	__u32 cpu;
	__u8 trigger_counter; /* a general counter that no event uses */
	__u8 reserved[11];
};

struct rawpmc_cpu_config_ext {
	struct rawpmc_cpu_config base;
	/* These need RAWPMC_CONFIG_PRECISE. */
	__aligned_u64 trigger_extra_value;
	__aligned_u64 second_select; /* another event to sample, in the same modes; or 0 */
	__u8 trigger_extra; /* RAWPMC_EXTRA_LOAD_LATENCY or _FRONTEND, or 0 */
	__u8 second_counter;
	__u8 reserved[6];
	/* grows here */
};

/* Processes can be attached: they can mark, and their threads have totals. */
#define RAWPMC_CONFIG_TRACK (1U << 0)
/* Count only while an attached thread runs. Needs TRACK. */
#define RAWPMC_CONFIG_TASK (1U << 1)
/* Timer and overflow snapshots end in a struct rawpmc_site. */
#define RAWPMC_CONFIG_IP (1U << 2)
/* Attach without proof, and show any task in a site. Needs CAP_PERFMON. */
#define RAWPMC_CONFIG_ANY_TASK (1U << 3)
/* Show kernel addresses in a site. Needs IP and CAP_PERFMON; honours lockdown. */
#define RAWPMC_CONFIG_KERNEL_IP (1U << 4)
/*
 * Stop every CPU once @stop_event grows by over @stop_above between snapshots.
 * Events that have its column and its name, if it has both, are added to it.
 */
#define RAWPMC_CONFIG_STOP_ABOVE (1U << 5)
/*
 * Share the CPUs with other measurements that have this flag: the counters follow
 * the thread. A thread can belong to several if they use different counters and extra
 * registers, and at most one has a period. Needs TASK.
 */
#define RAWPMC_CONFIG_SHARED (1U << 6)
/*
 * Track the calling thread alone, until it exits or execs. It takes no marks and no
 * ATTACH. mmap() on the control descriptor gives a struct rawpmc_self_page, and the thread's
 * own START lets its process use RDPMC until STOP. Needs SHARED and one set, and cannot
 * go with IP, STOP_ABOVE, a period or a duration.
 */
#define RAWPMC_CONFIG_SELF (1U << 7)
/* The next three need IP. Samples have a RAWPMC_PART_PERIOD where they need one. */
#define RAWPMC_CONFIG_PERIOD (1U << 8)
/* Samples have a RAWPMC_PART_CALLCHAIN and, with @stack_size, a RAWPMC_PART_USER_STACK. */
#define RAWPMC_CONFIG_STACK (1U << 9)
/* Keep a log for RAWPMC_IOC_NEXT_MAPPING. RAWPMC_REFUSED_PROBE: no kprobes, or lockdown. */
#define RAWPMC_CONFIG_MAPPINGS (1U << 10)
/*
 * Samples of a thread in an SGX enclave have a RAWPMC_PART_ENCLAVE. Needs IP and, with
 * ANY_TASK or to read another user's measurement, CAP_SYS_PTRACE.
 */
#define RAWPMC_CONFIG_ENCLAVE (1U << 11)
/*
 * Every counter stops at the trigger's overflow, until its snapshot has been taken. So that
 * has no skid, and what happens in between is not counted. Needs SELF and a period, which go
 * together in no other way, and gives no RDPMC. See RAWPMC_IOC_PRESET.
 */
#define RAWPMC_CONFIG_FREEZE (1U << 12)
/* Split the counts by thread; see struct rawpmc_task. Needs TASK or ANY_TASK, and not SELF. */
#define RAWPMC_CONFIG_PER_THREAD (1U << 16)
/*
 * Count only while a task of config.cgroups runs, and split the counts by cgroup. Needs
 * ANY_TASK, and not TRACK. EBADF: one of them is no directory of cgroup v2.
 */
#define RAWPMC_CONFIG_CGROUPS (1U << 17)
#define RAWPMC_CONFIG_SPLIT (RAWPMC_CONFIG_PER_THREAD | RAWPMC_CONFIG_CGROUPS)
/* ATTACH takes a thread's ID, and tracks it without those that it creates. Needs TRACK. */
#define RAWPMC_CONFIG_ONE_THREAD (1U << 18)
/*
 * The request means the whole machine. Any of its CPUs but the first may be offline. Such a
 * CPU is taken to be like the one before it in the request, and starts when it comes online.
 * With SHARED, it and any nohz_full CPU but the first start only when a thread first runs
 * there. A ring has no records until its CPU starts. See RAWPMC_STATUS_CPU_MISSED.
 */
#define RAWPMC_CONFIG_ALL_CPUS (1U << 19)
/* Threads may add up their regions themselves: see struct rawpmc_region_table. Needs TRACK. */
#define RAWPMC_CONFIG_REGIONS (1U << 20)
/* Keep perf and the NMI watchdog off every CPU, and not only off those of the request. */
#define RAWPMC_CONFIG_EXCLUSIVE (1U << 21)
/* Give RAWPMC_REFUSED_WATCHDOG rather than pause it. */
#define RAWPMC_CONFIG_KEEP_WATCHDOG (1U << 22)
/*
 * Leave out the CPUs that perf or another measurement holds, unless that is all of them or an
 * event is shared by several CPUs. Needs ALL_CPUS and TASK. See RAWPMC_STATUS_CPU_MISSED.
 */
#define RAWPMC_CONFIG_FREE_CPUS (1U << 23)
/*
 * params.period is the number of overflows wanted each second, and the module keeps choosing
 * a period that gives about so many. Needs PERIOD, and one set or a @slice_ns.
 */
#define RAWPMC_CONFIG_FREQUENCY (1U << 24)
/*
 * The trigger is PEBS or IBS, and a site has the sampled instruction itself. Periods vary a little
 * at random. Needs PERIOD, a period, one set, and TASK or ANY_TASK. IBS uses no counter, and takes
 * the events 0x0076 (cycles) and 0x00c1 (ops), or 0x0129 and 0x0229 for the ops that load and store.
 */
#define RAWPMC_CONFIG_PRECISE (1U << 25)
/* Samples have a RAWPMC_PART_ACCESS, and the log has RAWPMC_MAPPING_DATA. Needs PRECISE. */
#define RAWPMC_CONFIG_DATA (1U << 26)

/*
 * With several sets, a slice ends after about @slice_ns or, if that is 0, about
 * @period trigger events: between half and one and a half times as much, at
 * random. Each round visits every set once, in random order.
 *
 * Without CAP_IPC_LOCK, each user's rings are limited to 4 MiB for each possible
 * CPU, or 64 MiB if that is more. Such a ring counts for every user who has made
 * or joined it, until that user has closed and unmapped it.
 */
struct rawpmc_params {
	__aligned_u64 interval_ns; /* between timer snapshots; 0 for none */
	__aligned_u64 duration_ns; /* stop this long after the start; 0 for never */
	__aligned_u64 period; /* trigger events between overflow snapshots; 0 for none */
	__aligned_u64 slice_ns;
	__aligned_u64 seed;
	__aligned_u64 stop_above;
	__u32 flags; /* RAWPMC_CONFIG_* */
	__u32 nr_slots; /* records in each ring: a power of two */
	__u16 nr_events;
	__u16 nr_sets; /* at least 1 */
	__u16 stop_event;

	__extension__ union {
		__extension__ struct {
			__u16 stack_depth; /* the most addresses in a call chain */
			__u16 stack_size; /* bytes to copy, a multiple of 8; 0 follows frame pointers */
			__u16 unused[7]; /* 0 */
		};
		__u16 reserved[9]; /* their earlier name */
	};
};

/* Who made the measurement or the perf event that is in the way, in the caller's namespaces. */
struct rawpmc_holder {
	__u32 uid; /* -1 if the caller's /proc hides other users' processes */
	__u32 pid; /* 0 if the caller cannot see it */
	char name[16]; /* as in /proc/PID/comm; empty with a pid of 0 */
};

#define RAWPMC_NO_CGROUP 0xffffffffU

/* A cgroup and its descendants, or a later one at the same path. None may be given twice. */
struct rawpmc_cgroup {
	__s32 fd; /* its directory; -1 in a ring */
	__u32 parent; /* out, in a ring: the nearest of the others that it is in, or NO_CGROUP */
	char name[RAWPMC_CGROUP_NAME_SIZE]; /* for readers; ends in NUL */
};

struct rawpmc_config {
	__u32 size;
	__u32 nr_cpus;
	__aligned_u64 cpus; /* address of nr_cpus CPUs, @cpu_size apart */
	struct rawpmc_params params;
	__u32 refusal; /* out: enum rawpmc_refusal */
	__s32 refused_cpu; /* out: its number, or -1 */
	__s32 refused_event; /* out: its index, or -1 */
	__u32 reserved;
	/* The strides of the arrays: the size of the _ext structure, or 0 for its base. */
	__u32 cpu_size;
	__u32 event_size;
	__aligned_u64 id; /* out: the measurement's, for JOIN */
	struct rawpmc_holder holder; /* out: with CPU_TAKEN, THREAD_TAKEN and RESERVED */
	__aligned_u64 cgroups; /* with RAWPMC_CONFIG_CGROUPS: address of nr_cgroups cgroups */
	__u32 nr_cgroups;
	__u32 reserved2;
	/* Out, with COUNTER_BUSY and THREAD_TAKEN: the counters that a request has to avoid. */
	__u32 general_taken;
	__u32 fixed_taken;
	/* grows here */
};

/* Begin counting at the process's next exec. */
#define RAWPMC_ATTACH_ON_EXEC (1U << 0)

/*
 * Track a process's threads, and the threads and children that they create.
 * Without RAWPMC_CONFIG_ANY_TASK, @mem_fd is the open /proc/PID/mem that proves
 * the right to it, or /proc/PID/task/TID/mem of any living thread, and a thread is
 * dropped when its credentials change.
 */
struct rawpmc_target {
	__u32 size;
	__u32 flags;
	__s32 pid;
	__s32 mem_fd;
	struct rawpmc_holder holder; /* out: with EBUSY */
	/* grows here */
};

#define RAWPMC_STATUS_CREDENTIALS (1U << 0) /* a thread was dropped as they changed */
#define RAWPMC_STATUS_THREAD_LIMIT (1U << 1) /* a new thread found no room */
/* A counter stood still while it should have counted; see tally.gap. */
#define RAWPMC_STATUS_STALLED (1U << 2)
/* An overflow did not interrupt, so snapshots are late or missing; see tally.late. */
#define RAWPMC_STATUS_LOST_OVERFLOW (1U << 3)
/* More threads had marks dropped than RAWPMC_MAX_THREAD_STATUS, so some are not listed. */
#define RAWPMC_STATUS_THREADS_UNLISTED (1U << 4)
/*
 * With RAWPMC_CONFIG_ALL_CPUS: counts are missing from a CPU that is not in the request, is not
 * like the one before it, or was taken. From then on, tally.gap grows in every record.
 */
#define RAWPMC_STATUS_CPU_MISSED (1U << 5)
/* PEBS was stopped, for one of the reasons for which it is refused; see tally.throttled. */
#define RAWPMC_STATUS_PEBS_STOPPED (1U << 6)
/* A thread says that it lost marks which the module never saw. */
#define RAWPMC_STATUS_MARKS_LOST (1U << 20)

/*
 * What a measurement lost. All but @size is out, and final once its rings are
 * complete. What a program does after that is no loss, and is not counted here.
 */
struct rawpmc_status {
	__u32 size;
	__u32 flags;
	__aligned_u64 uncounted_ns; /* attached threads' time on other CPUs */
	__aligned_u64 marks_dropped; /* for any reason, of which: */
	__aligned_u64 marks_too_fast; /* over RAWPMC_MARK_RATE */
	__aligned_u64 marks_uncounted; /* made on a CPU that was not being counted */
	__aligned_u64 marks_bad_name; /* it was too long, or could not be read or kept */
	__aligned_u64 readings_adjusted; /* see the lags in struct rawpmc_region_table */
	__aligned_u64 samples_lost; /* precise ones; see tally.late */
	/* grows here */
};

/* One of the threads that had marks dropped. All but @size and @index is out. */
struct rawpmc_thread_status {
	__u32 size;
	__u32 index; /* from 0, in the order of their first drops */
	__u32 pid; /* as in its marks */
	__u32 tid;
	__u32 last_dropped_seq; /* the seq that its latest dropped mark would have had */
	__u32 reserved;
	__aligned_u64 marks_too_fast;
	__aligned_u64 marks_uncounted;
	/* grows here */
};

enum rawpmc_mapping_type {
	RAWPMC_MAPPING_CODE = 1, /* memory became executable, in place of whatever was there */
	RAWPMC_MAPPING_VDSO = 2, /* the same, and it is the vDSO */
	RAWPMC_MAPPING_FORK = 3, /* a new process, with the mappings of @parent */
	RAWPMC_MAPPING_EXEC = 4, /* all of its mappings are gone; the new ones follow */
	RAWPMC_MAPPING_NAME = 5, /* thread @tid was given the name @name */
	RAWPMC_MAPPING_DATA = 6, /* as CODE, for other memory; @name may be "[heap]" or "[stack]" */
};

/*
 * A change to the code of a process that a site can show. All but @size and @name is out.
 * @fd needs the right to read the file and, with RAWPMC_CONFIG_ANY_TASK, CAP_DAC_READ_SEARCH.
 * poll() on the control descriptor gives POLLIN while the log holds a file, or is half full.
 */
struct rawpmc_mapping {
	__u32 size;
	__u32 type; /* enum rawpmc_mapping_type */
	__aligned_u64 name; /* address of RAWPMC_PATH_SIZE bytes, for the file's path or "" */
	__aligned_u64 time_ns;
	__aligned_u64 start;
	__aligned_u64 end;
	__aligned_u64 offset; /* of @start in the file */
	__u32 pid; /* as in a site */
	__u32 parent;
	__s32 fd; /* the file, read-only, for the caller to close; or -1 */
	__u32 lost; /* changes so far for which the log had no room */
	/* As when it was mapped. If @fd has others now, the file has been overwritten since. */
	__aligned_u64 file_size;
	__aligned_u64 modified_ns; /* st_mtim */
	__u32 tid;
	__u32 padding;
	/* grows here */
};

struct rawpmc_join {
	__u32 size;
	__u32 cpu;
	__aligned_u64 map_size; /* out: bytes to map */
	/* Which of the measurements that share the CPU; with neither, the only one. */
	__aligned_u64 id;
	__u32 pid; /* of the process that made it */
	__u32 reserved;
	/* grows here */
};

/* In @state: RDPMC cannot be used now. Call RAWPMC_IOC_UPDATE_SELF and take the totals. */
#define RAWPMC_SELF_STALE 1U
/* @state grows by this whenever the thread loses counts. */
#define RAWPMC_SELF_DISTURBANCE 2U

/* In @causes. */
#define RAWPMC_SELF_UNCOUNTED (1U << 0) /* it ran on a CPU that was not counting */
#define RAWPMC_SELF_NO_EVENT (1U << 1) /* it ran on a CPU that lacks one of the columns */
#define RAWPMC_SELF_DISTURBED (1U << 2) /* see foreign, gap and enclave in struct rawpmc_tally */

struct rawpmc_self_event {
	__aligned_u64 total; /* the thread's, at the last update */
	__aligned_u64 count; /* the counter's value at that moment */
	__aligned_u64 mask; /* of the counter's bits */
	__u32 rdpmc; /* the counter's number for RDPMC */
	__u32 reserved;
};

/*
 * The totals of a thread that counts itself. With @has_rdpmc, and while @state is
 * not stale, that thread gets the total of an event that uses a counter as
 *
 *	total + ((rdpmc(rdpmc) - count) & mask)
 *
 * Read @seq before and after, and try again if it was odd or has changed. The thread
 * can move to another CPU before its RDPMC, so use only counters that every CPU has.
 *
 * If the administrator forbids RDPMC meanwhile, the thread's next one is skipped instead
 * of raising SIGSEGV. @seq changes, @has_rdpmc becomes 0, and the page stays stale.
 */
struct rawpmc_self_page {
	__u32 seq;
	__u32 state;
	__u32 causes; /* of the latest disturbance */
	__u32 has_rdpmc; /* 0 if the administrator forbids it, or a CPU is not shared */
	__u32 reserved[12];
	struct rawpmc_self_event events[RAWPMC_MAX_EVENTS];
};

/* Make a few regions with an empty name and nothing inside, to show their cost. */
#define RAWPMC_REGIONS_CALIBRATE (1U << 0)

/* All but @size is out. */
struct rawpmc_regions_info {
	__u32 size;
	__u32 flags;
	__u32 nr_events;
	__u32 map_size; /* bytes to map at RAWPMC_REGIONS_OFFSET */
	/* grows here */
};

/*
 * A thread adds up its calls in memory that it shares with the module: a page with a struct
 * rawpmc_self_page, then this, then RAWPMC_MAX_REGIONS regions. The module publishes the
 * sums as RAWPMC_RECORD_CALLS, at the latest when the thread or the measurement ends.
 *
 * A reading is nr_events totals and then the time. The thread takes it from the page and
 * the TSC, or has the module take it if the page is stale or has changed meanwhile.
 */
struct rawpmc_region_table {
	__u32 busy; /* the thread is in a mark, where an RDPMC that has lost its right is skipped */
	__u32 nr_regions;
	__u32 lost_marks; /* not 0 gives RAWPMC_STATUS_MARKS_LOST */
	__u32 reserved;
	/*
	 * What READ_BEFORE and READ_AFTER subtract, as they come later than the RDPMC that they
	 * replace. They subtract nothing if the page is stale. The status counts both cases.
	 */
	__u32 lag_before[RAWPMC_MAX_EVENTS];
	__u32 lag_after[RAWPMC_MAX_EVENTS];
};

/* The sum over all calls is total[calls % 2]. The module starts the bounds afresh as it publishes. */
struct rawpmc_region_sum {
	__aligned_u64 total[2];
	__aligned_u64 min;
	__aligned_u64 max;
};

/* Followed by a struct rawpmc_region_sum for each value. Calls in the timeline are left out. */
struct rawpmc_region {
	char name[RAWPMC_MARK_NAME_SIZE];
	__u32 begins;
	__u32 calls; /* stored after their totals */
	__u32 index; /* in the table, or RAWPMC_MAX_REGIONS for one that is elsewhere */
	__s32 name_offset; /* from here to the whole name, if @name has only its start */
	/* Out: CALL_BEGIN is wanted again after this many calls, or when a reading's time is @due. */
	__aligned_u64 skip;
	__aligned_u64 due;
};

#define RAWPMC_REGION_SIZE(nr_events) \
	(sizeof(struct rawpmc_region) + ((nr_events) + 1) * sizeof(struct rawpmc_region_sum))

/* One call, in the thread's own memory. Followed by its reading before, and its reading after. */
struct rawpmc_frame {
	__aligned_u64 region; /* address of its struct rawpmc_region */
	__aligned_u64 user; /* for the thread */
};

#define RAWPMC_FRAME_SIZE(nr_events) \
	(sizeof(struct rawpmc_frame) + 2 * sizeof(__u64) * ((nr_events) + 1))

/* Where a ring has a growing structure. Both are 0 if the module is too old to have it. */
struct rawpmc_section {
	__u32 offset; /* from the start of the mapping */
	__u32 size; /* of one structure, and so the stride of an array */
};

/*
 * The start of a mapping. Record n is in slot n % nr_slots and overwrites
 * whatever was there. @head is the number of records published, modulo 2^32, and
 * the slot after the newest may be half written at any time. So record n is in
 * reach while 0 < (__u32)(head - n) < nr_slots. To read it:
 *
 *	writer				reader
 *	write barrier (A)		seq = slot's seq; read barrier
 *	fill the slot			load-acquire head (B); is n in reach?
 *	store-release head (B)		copy the slot
 *					read barrier (A)
 *					load-acquire head; is n still in reach?
 *					is the slot's seq still the same?
 *
 * If not, the reader was lapped, and goes on from a later record. Comparing seq
 * covers a reader that slept through 2^32 records. Gaps in seq are the records
 * missed.
 */
struct rawpmc_ring_header {
	__u32 size; /* of this structure */
	__u32 slot_size;
	__u32 slots_offset; /* from the start of the mapping */
	__u32 events_offset; /* params.nr_events struct rawpmc_event, in the order of values */
	__aligned_u64 id; /* the same in every ring of a measurement */
	__aligned_u64 start_ns; /* tick 0 of the grid that all CPUs share; set before record 0 */
	/* When counts were last known to be right; set before a foreign write or a stall is flagged. */
	__aligned_u64 suspect_since_ns;
	__aligned_u64 trigger_select;
	struct rawpmc_params params;
	struct rawpmc_pmu_info pmu;
	__u32 head; /* in a cache line of its own, with: */
	__u32 complete; /* 1 after the last record was published */
	__u32 reserved[6];
	/* The request as it was taken, less its addresses. These never change. */
	struct rawpmc_section config; /* struct rawpmc_config */
	struct rawpmc_section cpu_ext; /* this CPU's struct rawpmc_cpu_config_ext */
	struct rawpmc_section pmu_ext; /* struct rawpmc_pmu_info_ext */
	struct rawpmc_section events_ext; /* params.nr_events struct rawpmc_event_ext */
	struct rawpmc_section cgroups; /* config.nr_cgroups struct rawpmc_cgroup */
	/* grows here */
};

enum rawpmc_record_type {
	RAWPMC_RECORD_START = 1, /* record 0; all totals are 0 */
	RAWPMC_RECORD_TICK = 2,
	RAWPMC_RECORD_OVERFLOW = 3,
	RAWPMC_RECORD_SLICE = 4, /* the live set changes */
	RAWPMC_RECORD_PAUSE = 5, /* the CPU goes offline, or the machine to sleep */
	RAWPMC_RECORD_RESUME = 6,
	RAWPMC_RECORD_STOP = 7, /* the last record */
	RAWPMC_RECORD_MARK = 8, /* these three end in a struct rawpmc_mark_data */
	RAWPMC_RECORD_REGION_BEGIN = 9,
	RAWPMC_RECORD_REGION_END = 10,
	RAWPMC_RECORD_SPLIT = 16, /* it has a RAWPMC_PART_TASK */
	RAWPMC_RECORD_PRESET = 11, /* see RAWPMC_IOC_PRESET */
	RAWPMC_RECORD_CALLS = 20, /* has a RAWPMC_PART_CALLS */
	RAWPMC_RECORD_NAME = 21, /* has a RAWPMC_PART_NAME_PIECE */
};

/*
 * Running counts of disturbances; the __u32 ones wrap. One that differs between
 * two records happened between them. The first two leave the totals right.
 */
struct rawpmc_tally {
	__u32 late; /* a tick came over half an interval late, or an overflow did not interrupt */
	__u32 throttled; /* snapshots were left out to let the CPU work */
	__u32 foreign; /* someone else wrote a register; counts are missing or wrong */
	__u32 gap; /* counting paused, a counter stalled, or a thread was dropped */
	__u32 enclave; /* an enclave suppressed counting */
	__u32 max_late_ns; /* the worst so far; saturates */
	__aligned_u64 interrupts; /* that rawpmc's timer and trigger caused */
};

/*
 * A slot holds, in this order:
 *
 *	this structure				\
 *	params.nr_events __u64 running totals	 > @size bytes
 *	a site or a mark, if there is room	/
 *	struct rawpmc_part, any number		   @parts_size bytes
 *
 * Totals never decrease. Skip records and parts of types that you do not know.
 */
struct rawpmc_record {
	__aligned_u64 seq;
	__aligned_u64 time_ns; /* when the counters were read */
	/*
	 * A TICK's deadline was start_ns + tick * interval_ns. Other records have
	 * the next tick that is due. Without an interval, triggers are counted.
	 */
	__aligned_u64 tick;
	__u16 type; /* enum rawpmc_record_type */
	__u16 size;
	__u16 set; /* that was live since the record before */

	__extension__ union {
		__u16 parts_size;
		__u16 reserved; /* its earlier name */
	};
	struct rawpmc_tally tally;
};

/*
 * Followed by @size bytes of data, and zeros up to a multiple of 8. A measurement
 * gets only the types that it asked for. Parts lie outside
 * the record's own size, so a reader that knows nothing of them never sees one.
 */
struct rawpmc_part {
	__u16 type; /* never 0 */
	__u16 size;
	__u32 reserved;
};

/* The bytes that a part with @size bytes of data takes in a record. */
#define RAWPMC_PART_SPACE(size) (sizeof(struct rawpmc_part) + ((size) + 7U) / 8 * 8)

/* A __u64: the trigger's events since the overflow before, if that is not params.period. */
#define RAWPMC_PART_PERIOD 1
#define RAWPMC_PART_CALLCHAIN 2 /* struct rawpmc_callchain */
#define RAWPMC_PART_USER_STACK 3 /* struct rawpmc_user_stack */
#define RAWPMC_PART_ENCLAVE 4 /* struct rawpmc_enclave_site */
#define RAWPMC_PART_ACCESS 5 /* struct rawpmc_access */
#define RAWPMC_PART_TASK 8 /* struct rawpmc_task */

/* Where an access found its line. */
enum rawpmc_data_source {
	RAWPMC_SOURCE_UNKNOWN = 0,
	RAWPMC_SOURCE_L1 = 1,
	RAWPMC_SOURCE_FILL_BUFFER = 2, /* an earlier miss was fetching it */
	RAWPMC_SOURCE_L2 = 3,
	RAWPMC_SOURCE_L3 = 4, /* on AMD, also another core of the complex */
	RAWPMC_SOURCE_OTHER_CORE = 5,
	RAWPMC_SOURCE_REMOTE_CACHE = 6, /* of another socket or node */
	RAWPMC_SOURCE_DRAM = 7,
	RAWPMC_SOURCE_REMOTE_DRAM = 8,
	RAWPMC_SOURCE_OTHER = 9, /* a device, or another kind of memory */
};

/* In @operations. */
#define RAWPMC_ACCESS_LOAD (1U << 0)
#define RAWPMC_ACCESS_STORE (1U << 1)

/* In @flags. */
#define RAWPMC_ACCESS_L1_MISS (1U << 0)
#define RAWPMC_ACCESS_TLB_MISS (1U << 1) /* at the last level */
#define RAWPMC_ACCESS_LOCKED (1U << 2)
#define RAWPMC_ACCESS_MODIFIED (1U << 3) /* by the core that had the line */
#define RAWPMC_ACCESS_MAYBE_MODIFIED (1U << 4) /* another cache had it, and the CPU does not say */

/*
 * What a sampled instruction loaded or stored. A sample has it only where it could have the
 * call chain of that mode. What the hardware does not tell is 0.
 */
struct rawpmc_access {
	__aligned_u64 address; /* virtual */
	__aligned_u64 stack_pointer; /* in user mode, at the interrupt */
	__u32 latency; /* of a load, in cycles; on AMD, from its miss in the L1 on */
	__u8 operations;
	__u8 source; /* enum rawpmc_data_source */
	__u16 flags;
};

/*
 * A thread, a cgroup, or a thread while it was in a cgroup. It is followed by params.nr_events
 * __u64 counts. The SPLIT records between two others share out what the CPU counted between
 * those two, but for energy, the uncore and machine-wide events.
 * One task may have several of them.
 */
struct rawpmc_task {
	__aligned_u64 start_ns; /* tells apart the threads that had one ID */
	__aligned_u64 last_ns; /* when it last ran here; it had @name then */
	__u32 pid; /* as in a site. Without PER_THREAD, only @last_ns and @cgroup are set */
	__u32 tid;
	__u32 cgroup; /* the innermost of config.cgroups that it is in, or RAWPMC_NO_CGROUP */
	__u32 reserved;
	char name[16]; /* as in /proc/TID/comm */
};
#define RAWPMC_PART_CALL 20 /* struct rawpmc_call */
#define RAWPMC_PART_CALLS 21 /* struct rawpmc_calls */

/*
 * A name that fills its room in a mark or a struct rawpmc_calls may go on. The whole of it is
 * in the records just before, a piece in each: a __u8 with the piece's offset in the name, and
 * then its bytes. The last piece ends in NUL.
 */
#define RAWPMC_PART_NAME_PIECE 22
/* Never in a ring. librawpmc adds the pieces, put together, to the record that they are for. */
#define RAWPMC_PART_NAME 23

/*
 * In a REGION_END: what the thread itself measured for this call, which leaves out the
 * system calls that made its records. Followed by a __u64 for each event, and the nanoseconds.
 */
struct rawpmc_call {
	__u32 weight; /* the calls since the last that was in the timeline, with this one */
	__u32 reserved;
};

#define RAWPMC_CALL_SIZE(nr_events) (sizeof(struct rawpmc_call) + ((nr_events) + 1) * sizeof(__u64))

/* @min is above @max if the bounds went out with the calls before. */
struct rawpmc_calls_count {
	__aligned_u64 total;
	__aligned_u64 min;
	__aligned_u64 max;
};

/*
 * One thread's calls of a region that have no records of their own, since the last such
 * part. Followed by a struct rawpmc_calls_count for each event, and one of nanoseconds.
 */
struct rawpmc_calls {
	__u32 pid; /* as in a mark */
	__u32 tid;
	__u32 begins;
	__u32 calls;
	__aligned_u64 since_ns; /* when the region was last in the timeline */
	char name[RAWPMC_MARK_NAME_SIZE];
};

#define RAWPMC_CALLS_SIZE(nr_events) \
	(sizeof(struct rawpmc_calls) + ((nr_events) + 1) * sizeof(struct rawpmc_calls_count))

/* There were more callers: too many, or in memory that could not or may not be read. */
#define RAWPMC_CALLCHAIN_KERNEL_TRUNCATED (1U << 0)
#define RAWPMC_CALLCHAIN_USER_TRUNCATED (1U << 1)
#define RAWPMC_CALLCHAIN_32BIT (1U << 2) /* the user code is */

/*
 * Followed by @nr_kernel and then @nr_user __u64 addresses. Each list starts where that
 * code was interrupted, and goes on with return addresses. With params.stack_size, the
 * user's list has only its start. The kernel's needs RAWPMC_CONFIG_KERNEL_IP.
 */
struct rawpmc_callchain {
	__u16 nr_kernel;
	__u16 nr_user;
	__u32 flags;
	/* At the user's stack pointer, or 0: a function without a frame has its caller there. */
	__u8 top[16];
};

/* Followed by as many of the params.stack_size bytes at the stack pointer as could be read. */
struct rawpmc_user_stack {
	__aligned_u64 registers[17]; /* by DWARF's numbers for the code's word size, IP last */
};

/*
 * The site and the call chain of a thread in an enclave show only the host program, about to
 * resume it. This is followed by @chain.nr_user __u64 addresses inside: where it was
 * interrupted and, with RAWPMC_CONFIG_STACK, the return addresses that frame pointers lead
 * to. There are none if the enclave cannot or may not be read, as a production one never can.
 */
struct rawpmc_enclave_site {
	__aligned_u64 base; /* of the enclave, if there are addresses */
	struct rawpmc_callchain chain;
};

#define RAWPMC_SITE_KERNEL (1U << 0)
/* It is the instruction that was sampled. A user's call chain still starts at the interrupt. */
#define RAWPMC_SITE_EXACT (1U << 1)

/* What was interrupted. Fields that the measurement may not show are 0. */
struct rawpmc_site {
	__aligned_u64 ip;
	__u32 pid; /* in the PID namespace of the measurement's creator */
	__u32 tid;
	__u32 flags;
	__u32 reserved;
};

/*
 * Unless @tid is 0, as it is for RAWPMC_IOC_MARK_ALL, params.nr_events __u64
 * running totals of that thread follow. The uncore's are those of its CPU.
 */
struct rawpmc_mark_data {
	__u32 pid;
	__u32 tid;
	__u32 seq; /* counts the thread's marks from 0, the dropped ones too */
	__u32 reserved;
	/* Ends in NUL. A region without a name is a calibration. */
	char name[RAWPMC_MARK_NAME_SIZE];
};

/* The slot_size that a request gets: room for a mark, and for a sample with its parts. */
static __always_inline __u32 rawpmc_slot_size(const struct rawpmc_config *config)
{
	__u32 values = config->params.nr_events * sizeof(__u64);
	__u32 size = sizeof(struct rawpmc_record) + values + sizeof(struct rawpmc_mark_data);

	if (config->params.flags & (RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_SPLIT))
		size += values;
	/* A RAWPMC_PART_CALLS takes the place of the mark, and is larger than one with its call. */
	if (config->params.flags & RAWPMC_CONFIG_REGIONS)
		size += RAWPMC_PART_SPACE(RAWPMC_CALLS_SIZE(config->params.nr_events)) -
			sizeof(struct rawpmc_mark_data) - values;
	/* A task, or a site and a period, fit in the room for a mark. */
	if (config->params.flags & RAWPMC_CONFIG_STACK)
		size += RAWPMC_PART_SPACE(sizeof(struct rawpmc_callchain)) +
			config->params.stack_depth * sizeof(__u64);
	if (config->params.stack_size)
		size += RAWPMC_PART_SPACE(sizeof(struct rawpmc_user_stack)) +
			config->params.stack_size;
	if (config->params.flags & RAWPMC_CONFIG_DATA)
		size += RAWPMC_PART_SPACE(sizeof(struct rawpmc_access));
	if (config->params.flags & RAWPMC_CONFIG_ENCLAVE)
		size += RAWPMC_PART_SPACE(sizeof(struct rawpmc_enclave_site)) +
			(config->params.stack_depth + 1) * sizeof(__u64);
	return size;
}

#define RAWPMC_IOC_TYPE 0xb9

/* On any descriptor of /dev/rawpmc. ENXIO: the CPU is absent or offline; see refusal. */
#define RAWPMC_IOC_PMU_INFO _IO(RAWPMC_IOC_TYPE, 0x80) /* struct rawpmc_pmu_info, or _ext */

/*
 * Take the CPUs and try their counters, or change nothing. EBADFD: the
 * descriptor has a role already. For the rest, see enum rawpmc_refusal.
 */
#define RAWPMC_IOC_CONFIGURE _IO(RAWPMC_IOC_TYPE, 0x81) /* struct rawpmc_config */

/*
 * The next four give EBADFD on anything but a control descriptor, and out of order.
 * ATTACH returns the number of threads that were new. ESRCH: no such process.
 * EBADF, EACCES: @mem_fd is not open, or no proof. ENOSPC: too many threads.
 * EBUSY: another shared measurement needs the same counters for one of them.
 */
#define RAWPMC_IOC_ATTACH _IO(RAWPMC_IOC_TYPE, 0x82) /* struct rawpmc_target */
/* ENXIO, EBUSY, EIO: a CPU or counter was lost since CONFIGURE; the measurement is over. */
#define RAWPMC_IOC_START _IO(RAWPMC_IOC_TYPE, 0x83) /* 0 */
/* Give the counters back. It may be repeated. */
#define RAWPMC_IOC_STOP _IO(RAWPMC_IOC_TYPE, 0x84) /* 0 */
#define RAWPMC_IOC_STATUS _IO(RAWPMC_IOC_TYPE, 0x85) /* struct rawpmc_status */

/*
 * ENOENT: nothing measures that CPU. EPERM: the caller lacks a privilege that
 * the measurement needed. EBADFD: the descriptor has a role already. ENOTUNIQ:
 * several measurements share the CPU, and the request does not say which.
 * EDQUOT: see struct rawpmc_params.
 *
 * Without CAP_PERFMON, a measurement with RAWPMC_CONFIG_TRACK can be joined only by a caller
 * who may open /proc/PID/environ of the process that made it or, if it has STACK or ENCLAVE,
 * /proc/PID/mem.
 */
#define RAWPMC_IOC_JOIN _IO(RAWPMC_IOC_TYPE, 0x86) /* struct rawpmc_join */

/*
 * Wait until no measurement holds counters (O_NONBLOCK: EAGAIN), then make
 * CONFIGURE wait until this descriptor is closed: the moment to lend the
 * counters to another tool. EPERM: no CAP_SYS_ADMIN. EBADFD as above.
 */
#define RAWPMC_IOC_HOLD_IDLE _IO(RAWPMC_IOC_TYPE, 0x87) /* 0 */

/*
 * On a reader descriptor (else EBADFD), also after the measurement has gone.
 * THREAD_STATUS gives ENOENT for an index past the last thread.
 */
#define RAWPMC_IOC_READER_STATUS _IO(RAWPMC_IOC_TYPE, 0x88) /* struct rawpmc_status */
#define RAWPMC_IOC_THREAD_STATUS _IO(RAWPMC_IOC_TYPE, 0x89) /* struct rawpmc_thread_status */

/* Bring a struct rawpmc_self_page up to date, from any thread. EBADFD: none is counting. */
#define RAWPMC_IOC_UPDATE_SELF _IO(RAWPMC_IOC_TYPE, 0x8a) /* 0 */

/*
 * Take a snapshot, and have the next overflow come after that many trigger events from it.
 * The limits are those of a period. EBADFD: the descriptor has no started measurement with
 * RAWPMC_CONFIG_FREEZE. EAGAIN: the caller is not being counted on its present CPU.
 */
#define RAWPMC_IOC_PRESET _IO(RAWPMC_IOC_TYPE, 0x8b) /* the number of events */

/*
 * Take the oldest change from the log, also after STOP. The log keeps each file open until
 * then. EAGAIN: it is empty. EBADFD: this is no control descriptor with RAWPMC_CONFIG_MAPPINGS.
 */
#define RAWPMC_IOC_NEXT_MAPPING _IO(RAWPMC_IOC_TYPE, 0x8c) /* struct rawpmc_mapping */

/*
 * Say how many records of each ring have been read, modulo 2^32 like the head, in the order
 * of config.cpus. From the first call on, calls of regions leave half of a ring free: they
 * are added up instead, and their sums wait for room. A ring may then be completed only by a
 * later call of this, also after STOP, or by the last close. EBADFD: no control descriptor.
 */
#define RAWPMC_IOC_CONSUMED _IO(RAWPMC_IOC_TYPE, 0x8f) /* a __u32 for each CPU */

/*
 * Anyone may open /dev/rawpmc-mark, and map two read-only pages of it that each
 * start with a __u32. The one at offset 0 is 0 while no process at all is tracked.
 * The one at this offset changes whenever a program closes or replaces a descriptor
 * of this open file. So a library can tell, with no system call, that its
 * descriptor's number may now belong to another file.
 */
#define RAWPMC_MARK_CLOSE_OFFSET 0x100000

/*
 * RAWPMC_MARK_FILE does all that the device does, but lets the module be unloaded. It tells
 * only of an open file's last close. At the unloading its ioctls begin to give ENOTTY, and
 * the page at offset 0 takes this value. A mapping of either file keeps nothing open.
 */
#define RAWPMC_MARK_UNLOADED 0xffffffffU
/* The calling thread's table, to be mapped shared and writable. A forked child does not get it. */
#define RAWPMC_REGIONS_OFFSET 0x200000

/*
 * On /dev/rawpmc-mark. The argument is the address of a name.
 *
 * ENOENT: the caller is not being measured, or no longer. ENOBUFS: dropped, and counted in
 * struct rawpmc_status. So is one with EFAULT, or with ENAMETOOLONG for RAWPMC_LONG_NAME_SIZE.
 * EAGAIN, once for each measurement: nothing was recorded; make a few regions
 * with an empty name and nothing inside, to show their cost, and try again.
 */
#define RAWPMC_IOC_MARK _IO(RAWPMC_IOC_TYPE, 0x90)
#define RAWPMC_IOC_REGION_BEGIN _IO(RAWPMC_IOC_TYPE, 0x91)
#define RAWPMC_IOC_REGION_END _IO(RAWPMC_IOC_TYPE, 0x92)
/*
 * A mark on every CPU of the measurement that tracks the caller (ENOTUNIQ:
 * several do) or, on a reader descriptor, of the one that it joined. Against
 * the rate it counts as 100 marks.
 */
#define RAWPMC_IOC_MARK_ALL _IO(RAWPMC_IOC_TYPE, 0x93)

/*
 * Give the calling thread a struct rawpmc_region_table. ENOENT as above. EEXIST: it has one.
 * EOPNOTSUPP: no RAWPMC_CONFIG_REGIONS. ENOTUNIQ: several measurements track it. EPERM: an
 * event counts more than the thread, and it lacks the capability for that event.
 */
#define RAWPMC_IOC_OPEN_REGIONS _IO(RAWPMC_IOC_TYPE, 0x94) /* struct rawpmc_regions_info */
/*
 * The argument of these is a struct rawpmc_frame. ENOENT and ENOBUFS as above. ESTALE: the
 * thread has no table, or no longer. The first two fill in one of the frame's readings.
 */
#define RAWPMC_IOC_READ_BEFORE _IO(RAWPMC_IOC_TYPE, 0x95)
#define RAWPMC_IOC_READ_AFTER _IO(RAWPMC_IOC_TYPE, 0x96)
/* Returns 1 if the call is in the timeline. It then ends with CALL_END (else EINVAL). */
#define RAWPMC_IOC_CALL_BEGIN _IO(RAWPMC_IOC_TYPE, 0x97)
#define RAWPMC_IOC_CALL_END _IO(RAWPMC_IOC_TYPE, 0x98)

#endif /* _UAPI_LINUX_RAWPMC_H */
