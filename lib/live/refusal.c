// SPDX-License-Identifier: MIT
/* The module's refusals, in words. */
#include <string.h>
#include <unistd.h>

#include "live/live.h"

int explain_open_error(int err)
{
	if (err == -EACCES || err == -EPERM)
		return failure(err, "no permission to open " RAWPMC_DEVICE);
	if (err != -ENOENT && err != -ENODEV && err != -ENXIO)
		return failure(err, "cannot open " RAWPMC_DEVICE ": %s", strerror(-err));
	if (!access("/sys/module/rawpmc", F_OK))
		return failure(-ENODEV, "the module is loaded, but there is no " RAWPMC_DEVICE
					"; in a container, pass the device in");
	return failure(
		-ENODEV,
		"the module is not loaded; run 'sudo modprobe rawpmc', or 'sudo insmod rawpmc.ko' where it was built");
}

static struct short_text counter_name(const struct rawpmc_event *event)
{
	struct short_text name = { "a counter" };

	if (event)
		snprintf(name.text, sizeof(name.text), "%s counter %u",
			 event->kind == RAWPMC_EVENT_FIXED ? "fixed" : "general", event->counter);
	return name;
}

static bool counts_exits(const struct rawpmc_event *event)
{
	return event && (event->kind == RAWPMC_EVENT_ENCLAVE_EXITS ||
			 event->kind == RAWPMC_EVENT_OWN_ENCLAVE_EXITS);
}

static int explain_no_source(int cpu, const struct rawpmc_event *event, const char *name)
{
	if (event && RAWPMC_EVENT_IS_UNCORE(event->kind))
		return bad_input("CPU %d has no '%s': %s; leave it out", cpu, name,
				 event->box ?
					 "its unit has no box of that number" :
					 "the firmware hides or locks that unit of the uncore");
	if (counts_exits(event))
		return bad_input(
			"CPU %d has no '%s': it lacks SGX, or the firmware has turned that off; leave it out",
			cpu, name);
	return bad_input(
		"CPU %d has no '%s': its register is absent or never counts, as is usual in a virtual machine; leave it out",
		cpu, name);
}

static int explain_probe(const struct rawpmc_event *event)
{
	if (event && event->kind == RAWPMC_EVENT_KFUNC)
		return bad_input(
			"cannot count '%s': no probe can be placed on the kernel function %s; it may be absent, inlined or off limits, so look for it in /proc/kallsyms",
			event->name, event->symbol);
	if (counts_exits(event))
		return bad_input(
			"cannot count '%s': that needs a 64-bit kernel built with KVM, whose hook on the return to user mode it shares",
			event->name);
	return bad_input(
		"this kernel lacks the tracepoints for processes, page faults and context switches; use one built with CONFIG_TRACEPOINTS");
}

int explain_refusal(enum rawpmc_refusal refusal, int cpu, const struct rawpmc_event *event)
{
	const char *name = event ? event->name : "the trigger";

	switch (refusal) {
	case RAWPMC_REFUSED_CPU_ABSENT:
		return failure(-ENXIO, "there is no CPU %d; 'lscpu' lists the CPUs", cpu);
	case RAWPMC_REFUSED_CPU_OFFLINE:
		return failure(-ENXIO,
			       "CPU %d is offline; choose another, or run 'sudo chcpu -e %d'", cpu,
			       cpu);
	case RAWPMC_REFUSED_NO_PMU:
		return failure(
			-ENODEV,
			"CPU %d has no PMU that rawpmc can use; in a virtual machine, " VIRTUAL_PMU_FIX,
			cpu);
	case RAWPMC_REFUSED_NETBURST:
		return failure(
			-ENODEV,
			"CPU %d is a Pentium 4 (NetBurst), whose PMU rawpmc does not support; use perf",
			cpu);
	case RAWPMC_REFUSED_FAKE_PMU:
		return failure(
			-ENODEV,
			"CPU %d has no PMU: its counter registers do not keep what is written; in a virtual machine, " VIRTUAL_PMU_FIX,
			cpu);
	case RAWPMC_REFUSED_DEAD_COUNTER:
		return failure(-ENODEV,
			       "%s of CPU %d does not count; 'rawpmc doctor' tests them all",
			       counter_name(event).text, cpu);
	case RAWPMC_REFUSED_STARVED:
		return failure(
			-EBUSY,
			"%s of CPU %d missed most of a known loop, probably because the hypervisor's host is using the hardware; " STARVED_FIX,
			counter_name(event).text, cpu);
	case RAWPMC_REFUSED_MSR_FAULT:
		return failure(
			-EIO,
			"a counter register of CPU %d faulted%s%s; 'rawpmc doctor' tests the PMU",
			cpu, event ? " on " : "", event ? name : "");
	case RAWPMC_REFUSED_CPU_TAKEN:
		return explain_cpu_holder(&(struct rawpmc_holder){}, cpu);
	case RAWPMC_REFUSED_RESERVED:
		return explain_perf_holder(&(struct rawpmc_holder){}, cpu);
	case RAWPMC_REFUSED_COUNTER_BUSY:
		return failure(
			-EBUSY,
			"a counter of CPU %d is counting for someone else: another profiler or the firmware; stop that first",
			cpu);
	case RAWPMC_REFUSED_WATCHDOG:
		return failure(
			-EBUSY,
			"the NMI watchdog is using the counters, and %s or the module's parameter pause_watchdog forbids pausing it; allow that, or run 'sudo sysctl kernel.nmi_watchdog=0'",
			SETTING(KEEP_WATCHDOG));
	case RAWPMC_REFUSED_NO_MEMORY:
		return failure(-ENOMEM, "the kernel is out of memory; free some, and try again");
	case RAWPMC_REFUSED_MEDIATED:
		return failure(
			-EBUSY,
			"a KVM guest has the mediated PMU, which takes the counters of any CPU that it runs on; shut it down, or load KVM without enable_mediated_pmu");
	case RAWPMC_REFUSED_EVENT:
		return bad_input("CPU %d cannot count '%s' as given; 'rawpmc explain' decodes it",
				 cpu, name);
	case RAWPMC_REFUSED_EXTRA:
		return bad_input(
			"CPU %d rejects the offcore or front-end value of '%s'; take one from 'rawpmc list'",
			cpu, name);
	case RAWPMC_REFUSED_NO_APIC:
		return failure(
			-EOPNOTSUPP,
			"overflow interrupts need the local APIC; boot with 'lapic', or use a time in place of N:EVENT");
	case RAWPMC_REFUSED_NO_FREEZE:
		return failure(
			-EOPNOTSUPP,
			"CPU %d cannot freeze its counters at an overflow, so it cannot count cycle by cycle; that takes an Intel CPU from the Core 2 on, outside a virtual machine",
			cpu);
	case RAWPMC_REFUSED_NO_SOURCE:
		return explain_no_source(cpu, event, name);
	case RAWPMC_REFUSED_UNCORE_BUSY:
		return failure(
			-EBUSY,
			"cannot count '%s': perf or another measurement is using that unit of the uncore; wait for it to end",
			name);
	case RAWPMC_REFUSED_UNCORE_FULL:
		return bad_input(
			"no counter of the uncore is left for '%s'; leave out some of that unit's events, and count those in another run",
			name);
	case RAWPMC_REFUSED_NO_PRECISE:
		return failure(-EOPNOTSUPP, "CPU %d has neither PEBS nor IBS; sample without :p",
			       cpu);
	case RAWPMC_REFUSED_IBS_BUSY:
		return failure(
			-EBUSY,
			"perf is sampling with the IBS of CPU %d; wait for it to end, or sample without :p",
			cpu);
	case RAWPMC_REFUSED_PEBS_GUESTS:
		return failure(
			-EBUSY,
			"CPU %d may run a guest, into whose memory PEBS could write; unload the hypervisor's module, or sample without :p",
			cpu);
	case RAWPMC_REFUSED_PEBS_BUFFER:
		return failure(
			-EBUSY,
			"PEBS on CPU %d needs a buffer of the kernel's perf driver, which has none while a run with %s lasts, or when memory is short; try again, or sample without :p",
			cpu, SETTING(EXCLUSIVE));
	case RAWPMC_REFUSED_PROBE:
		return explain_probe(event);
	case RAWPMC_REFUSED_CAPABILITY:
		return failure(
			-EPERM,
			"the uncore, energy, kernel probes, AnyThread events and other users' measurements need root");
	case RAWPMC_REFUSED_LOCKDOWN:
		return failure(
			-EOPNOTSUPP,
			"kernel lockdown forbids the uncore, energy, kernel probes and AnyThread events; leave them out, or boot without lockdown=confidentiality");
	case RAWPMC_REFUSED_MEMORY_LIMIT:
		return failure(
			-EDQUOT,
			"the rings pass the memory limit for users other than root; make them smaller with %s, or use sudo",
			SETTING(nr_slots));
	default:
		return failure(
			-EPROTO,
			"the module refused with reason %u; install the same version of both",
			refusal);
	}
}
