# SPDX-License-Identifier: GPL-2.0
obj-m := rawpmc.o

# Each folder calls only those below it.
rawpmc-y := kmod/main.o
rawpmc-y += $(addprefix kmod/user/, config.o device.o mark_file.o mark_ioctl.o reader.o)
rawpmc-y += $(addprefix kmod/measurement/, cpu.o measurement.o owners.o reserve.o writes.o)
rawpmc-y += $(addprefix kmod/trigger/, halt.o mark.o overflow.o precise.o rotate.o timer.o \
	triggers.o)
rawpmc-y += $(addprefix kmod/task/, backlog.o calls.o fixup.o mappings.o regions.o sched.o \
	self.o share.o split.o switch.o threads.o tracker.o)
rawpmc-y += $(addprefix kmod/snapshot/, clock.o losses.o name.o ring.o snapshot.o stall.o)
rawpmc-y += $(addprefix kmod/sample/, enclave.o site.o stack.o)
rawpmc-y += $(addprefix kmod/source/, enclave.o exits.o kfunc.o msr.o probes.o sources.o \
	tracepoints.o uncore.o)
rawpmc-y += $(addprefix kmod/uncore/, amd.o claim.o count.o intel.o pci.o)
rawpmc-y += $(addprefix kmod/pmu/, amd.o counters.o freeze.o hypervisors.o ibs.o intel.o \
	layout.o pebs.o pebs_decode.o placeholder.o pmi.o pmu.o rdpmc.o trial.o watchdog.o)
rawpmc-y += $(addprefix kmod/common/, access.o hook.o quota.o)
rawpmc-$(CONFIG_CGROUPS) += kmod/task/cgroups.o

ccflags-y := -I$(src)/uapi -I$(src)/kmod -include $(src)/kmod/compat.h
ccflags-y += -DRAWPMC_VERSION=\"$(shell cat $(src)/VERSION)\"
