/* SPDX-License-Identifier: MIT */
/* What the preloaded libraries share. Their prototypes are in the peers' own headers. */
#ifndef ADAPTERS_ADAPTER_H
#define ADAPTERS_ADAPTER_H

#include <stdbool.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define EXPORT __attribute__((visibility("default")))
#define SAME_AS(target) __attribute__((visibility("default"), alias(#target)))

#define NOTE_ONCE(format, ...)                                                  \
	do {                                                                    \
		static bool said;                                               \
		if (!__atomic_exchange_n(&said, true, __ATOMIC_RELAXED))        \
			fprintf(stderr, "rawpmc: " format "\n", ##__VA_ARGS__); \
	} while (0)

#endif /* ADAPTERS_ADAPTER_H */
