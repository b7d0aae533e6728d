/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SPIN_H
#define SPIN_H

/* Of a real-time thread that never sleeps; allow_pollers() puts a few of the kernel's above it. */
#define POLLER_PRIORITY 98

/* Exactly two instructions, one of them a branch, for each of @turns; at least one turn. */
static inline __attribute__((always_inline)) void spin(unsigned long turns)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

#endif
