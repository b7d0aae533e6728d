/* SPDX-License-Identifier: MIT */
/* Plumbing that the library and the command share. Each is built with a copy of base/. */
#ifndef RAWPMC_BASE_H
#define RAWPMC_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#endif
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
/* For the rare part of a path that runs for every row, which then needs fewer registers. */
#define COLD __attribute__((noinline))
#define BIT64(n) (1ULL << (n))
#define BLANKS " \t\r\n"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @bit. */
#define for_each_bit(bit, mask)                                         \
	for (uint64_t bit##_left = (mask), bit;                         \
	     bit##_left && ((bit) = __builtin_ctzll(bit##_left), true); \
	     bit##_left &= bit##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SEC 1000000000ULL

/* Text that is returned by value, and so lasts to the end of the caller's expression. */
struct short_text {
	char text[32];
};

struct long_text {
	char text[256];
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The structure of which @pointer is the first member. */
#define outer(pointer, type) ((type *)(void *)(pointer))

/* "1.5 ms" */
struct short_text time_text(uint64_t ns);

/* The brand string of the CPU that this runs on. */
struct long_text cpu_brand(void);

/* The nearest count; it saturates. */
static inline uint64_t round_count(double value)
{
	if (!(value > 0))
		return 0;
	return value < 0x1p64 ? (uint64_t)__builtin_round(value) : UINT64_MAX;
}

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

#endif /* RAWPMC_BASE_H */
