/* SPDX-License-Identifier: GPL-2.0 */
/* What the stack holds while the code at some address runs. */
#ifndef CLI_SYMBOLS_LAYOUT_H
#define CLI_SYMBOLS_LAYOUT_H

#include "util/util.h"

struct architecture;
struct binary;

/* All zeros is for code of which nothing is known, and which is taken to have a frame pointer. */
struct frame_layout {
	struct Dwarf_Frame_s *rules; /* or NULL; for the owner to free */
	bool frameless; /* the frame pointer is not its own */
	uint32_t return_offset; /* then: of its return address, from the stack pointer */
	bool extra_frame; /* the frame pointer leads first to a frame that is made for a callee */
	bool outermost; /* it has no caller */
	bool switches_stacks; /* its caller is on another stack than its callee */
};

struct frame_layout find_frame_layout(struct binary *binary, uint64_t address,
				      const struct architecture *cpu);

#endif /* CLI_SYMBOLS_LAYOUT_H */
