/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping the copies of sampled files within their limit. Each has a directory of its own. */
#ifndef CLI_SYMBOLS_CACHE_H
#define CLI_SYMBOLS_CACHE_H

#include "util/util.h"

/* In bytes, from the environment. Returns a status. */
int cache_limit(uint64_t *limit);
/* @original is the path that the file @copy came from, or NULL to leave that as it is. */
void cache_mark_used(const char *copy, const char *original);
/* Remove the copies that were used longest ago, but none that was used @since then. */
void cache_trim(const char *cache, time_t since);

#endif /* CLI_SYMBOLS_CACHE_H */
