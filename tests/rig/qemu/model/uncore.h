/* SPDX-License-Identifier: GPL-2.0 */
/* The uncore: memory controllers, AMD's fabric and L3, and the PCI devices that lead to them. */
#ifndef RIG_UNCORE_H
#define RIG_UNCORE_H

#include "rig.h"

#define MAX_SOCKETS 4

/* Where the firmware would have put things. Each socket has a part of the last two. */
#define MCHBAR 0xfedc0000
#define MCHBAR_SIZE 0x20000
#define CONTROLLERS_BASE 0xc0000000
#define CONTROLLERS_SIZE 0x1000000
#define DISCOVERY_BASE 0xfed80000
#define DISCOVERY_SIZE 0x1000

#define CONTROLLER_STRIDE 0x80000
#define CONTROLLERS 4

enum rig_direction {
	READS,
	WRITES,
};

/* What a programmable counter counts: any running total. */
typedef uint64_t rig_box_source(struct rig_cpu *cpu, unsigned int box, uint64_t select);

/* memory.c. The uncore's state is guarded by QEMU's big lock, and no CPU's may be held. */

/* The first CPU of a socket, which holds its uncore's state; or NULL. */
struct rig_cpu *rig_socket(unsigned int number);
/* Have the caches simulated from now on, as they are the source of all traffic. */
void rig_memory_watch(void);
uint64_t rig_memory_lines(struct rig_cpu *socket, enum rig_direction direction,
			  unsigned int channel, unsigned int channels);
/* Add what has happened since the last call. With @stopped, only pass over it. */
void rig_box_counter_sync(struct rig_box_counter *counter, uint64_t reading, bool stopped);

/* imc.c: a channel's registers, as the server's family lays them out. */
uint32_t rig_channel_read(struct rig_cpu *socket, unsigned int channel, unsigned int offset);
void rig_channel_write(struct rig_cpu *socket, unsigned int channel, unsigned int offset,
		       uint32_t value);
void rig_imc_create(const struct rig_model *model);

/* pci.c */
void rig_pci_create(const struct rig_model *model);

/* fabric.c */
unsigned int rig_complex_size(void);
uint32_t rig_fabric_counters_leaf(uint32_t *active_umcs);

#endif
