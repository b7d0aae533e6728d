/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One step up a copied stack, by the call frame information that libdw has parsed. libdwfl's
 * own unwinder would load every file again for each process, and look its rules up at each step.
 */
#ifndef CLI_SYMBOLS_CFI_H
#define CLI_SYMBOLS_CFI_H

#include <elfutils/libdw.h>

#include "util/util.h"

#define NR_REGISTERS 17

/* DWARF's numbers for the registers. */
struct architecture {
	unsigned int word; /* in bytes */
	unsigned int sp, bp, ip;
};

struct machine {
	const struct architecture *architecture;
	uint64_t registers[NR_REGISTERS];
	uint32_t known; /* bit n: register n is */
	uint64_t base; /* the address of: */
	const uint8_t *memory;
	size_t size;
};

enum step {
	STEP_CALLER, /* the instruction pointer is now a return address */
	STEP_SIGNAL, /* it is where a signal came */
	STEP_OUTERMOST,
	STEP_FAILED,
};

bool machine_read(const struct machine *machine, uint64_t address, uint64_t *value);
/* Go to the return address that is @offset above the stack pointer. */
enum step machine_return(struct machine *machine, uint64_t offset);
/* The canonical frame address: the stack pointer before the call. */
bool cfi_frame_address(const struct machine *machine, Dwarf_Frame *rules, uint64_t *address);
/* Without @rules, the frame pointer is followed. */
enum step cfi_step(struct machine *machine, Dwarf_Frame *rules);

#endif /* CLI_SYMBOLS_CFI_H */
