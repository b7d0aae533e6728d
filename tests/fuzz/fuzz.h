/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition)
{
	if (!condition)
		abort();
}

/* A copy that ends in NUL; the caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	return memcpy(g_malloc0_n(size + 1, 1), data, size);
}

#endif /* TESTS_FUZZ_H */
