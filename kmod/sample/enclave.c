// SPDX-License-Identifier: GPL-2.0
/* Where a debug enclave was when it was interrupted. */
#include <linux/uaccess.h>

#include "common/record.h"
#include "sample/sample.h"

#define EDBGRD 4

/* In the thread control structure (TCS). */
#define TCS_OSSA 16
#define TCS_CSSA 24

/* Back from the end of an SSA frame. */
#define SSA_SP (184 - 32)
#define SSA_BP (184 - 40)
#define SSA_IP (184 - 136)
#define SSA_HOST_SP (184 - 144)
#define SSA_HOST_BP (184 - 152)

/* Gramine's frames have four pages, and those of Intel's SDK fewer. */
#define MAX_FRAME_PAGES 4
#define MAX_BASE_GUESSES 4

struct saved_state {
	unsigned long base, ip, sp, bp;
};

/*
 * The driver evicts a page only after it has unmapped it and every CPU has answered
 * the TLB flush, which this one cannot do with interrupts off. So the read either
 * faults or finds a page that stays. It also faults in a production enclave.
 */
static bool read_word(unsigned long address, unsigned long *value)
{
	unsigned int status = EDBGRD, completed = 0;

	if (!user_access_begin((void __user *)address, sizeof(*value)))
		return false;
	asm volatile("1: .byte 0x0f, 0x01, 0xcf\n" /* ENCLS */
		     "   inc %[completed]\n"
		     "2:\n" _ASM_EXTABLE(1b, 2b)
		     : "+a"(status), "=b"(*value), [completed] "+r"(completed)
		     : "c"(address)
		     : "memory", "cc");
	user_access_end();
	/* Linux's driver ignores the status, so allow for a CPU that leaves RAX as it was. */
	return completed && (!status || status == EDBGRD);
}

/* A frame records the host's stack pointers, and the exit has just put those back. */
static bool read_frame(struct pt_regs *regs, unsigned long end, struct saved_state *state)
{
	unsigned long sp, bp;

	return read_word(end - SSA_HOST_SP, &sp) && sp == regs->sp &&
	       read_word(end - SSA_HOST_BP, &bp) && bp == regs->bp &&
	       read_word(end - SSA_IP, &state->ip) && state->ip >= state->base &&
	       read_word(end - SSA_SP, &state->sp) && read_word(end - SSA_BP, &state->bp);
}

/*
 * The TCS gives the SSA's offset from the enclave's base, but the base and the size
 * of a frame are in the SECS, which cannot be read. An enclave is aligned to its
 * size, so its base is the TCS's address less some low bits. Loaders put the SSA
 * near its TCS, which makes the first guess nearly always right.
 */
static bool find_state(struct pt_regs *regs, struct saved_state *state)
{
	unsigned long tcs = regs->bx, offset, used;
	unsigned int guess, pages;

	if (!read_word(tcs + TCS_OSSA, &offset) || !read_word(tcs + TCS_CSSA, &used) ||
	    offset >= TASK_SIZE_MAX)
		return false;

	state->base = tcs & -BIT(fls_long(offset));
	for (guess = 0; guess < MAX_BASE_GUESSES; guess++) {
		for (pages = 1; pages <= MAX_FRAME_PAGES; pages++)
			if (read_frame(regs, state->base + offset + (u32)used * PAGE_SIZE * pages,
				       state))
				return true;
		state->base &= state->base - 1;
	}
	return false;
}

/*
 * Each word costs an instruction of microcode, so frame pointers are followed even
 * where the host's stack is copied. The outermost frame may point to the host's.
 */
static void walk(struct rawpmc_enclave_site *site, unsigned int depth,
		 const struct saved_state *state, struct pt_regs *host)
{
	unsigned long frame = state->bp, floor = state->sp, caller, address;
	struct rawpmc_callchain *chain = &site->chain;
	u64 *addresses = (u64 *)(site + 1);
	unsigned long top[2];

	if (read_word(state->sp, &top[0]) && read_word(state->sp + sizeof(long), &top[1]))
		memcpy(chain->top, top, sizeof(top));
	while (frame && frame != host->bp) {
		if (chain->nr_user == depth || frame < floor || !read_word(frame, &caller) ||
		    !read_word(frame + sizeof(long), &address)) {
			chain->flags |= RAWPMC_CALLCHAIN_USER_TRUNCATED;
			return;
		}
		addresses[chain->nr_user++] = address;
		floor = frame + 1;
		frame = caller;
	}
}

void rawpmc_enclave_add(struct rawpmc_record *record, unsigned int depth, bool may_read,
			struct pt_regs *regs)
{
	struct rawpmc_enclave_site *site = rawpmc_record_next_data(record);
	struct saved_state state;
	u8 byte;

	memset(site, 0, sizeof(*site));
	pagefault_disable();
	/* The copy refuses while the page tables are not the thread's own. */
	if (may_read && !copy_from_user_nmi(&byte, (void __user *)regs->ip, sizeof(byte)) &&
	    find_state(regs, &state)) {
		site->base = state.base;
		site->chain.nr_user = 1;
		*(u64 *)(site + 1) = state.ip;
		if (depth)
			walk(site, depth, &state, regs);
	}
	pagefault_enable();
	rawpmc_record_close_part(record, RAWPMC_PART_ENCLAVE,
				 sizeof(*site) + site->chain.nr_user * sizeof(u64));
}
