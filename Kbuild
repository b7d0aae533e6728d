# SPDX-License-Identifier: GPL-2.0
obj-m := rawpmc.o

rawpmc-y := $(addprefix kmod/, main.o device.o reader.o mark.o access.o config.o measurement.o \
	cpu.o timer.o overflow.o rotate.o halt.o stall.o trigger.o freeze.o snapshot.o stack.o enclave.o exits.o \
	ring.o task.o threads.o sources.o probes.o meters.o mappings.o losses.o share.o self.o \
	mark_file.o regions.o calls.o backlog.o name.o \
	quota.o writes.o \
	rdpmc.o fixup.o split.o layout.o trial.o counters.o reserve.o pmu.o intel.o amd.o)
rawpmc-$(CONFIG_CGROUPS) += kmod/cgroups.o

ccflags-y := -I$(src)/uapi -include $(src)/kmod/compat.h
ccflags-y += -DRAWPMC_VERSION=\"$(shell cat $(src)/VERSION)\"
