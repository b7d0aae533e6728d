/* SPDX-License-Identifier: GPL-2.0 */
/* What perf needs beside its file to name the code in it. */
#ifndef CLI_REPORT_PERF_DATA_H
#define CLI_REPORT_PERF_DATA_H

#include "profile/profile.h"

#define PERF_KERNEL_NAME "[kernel.kallsyms]"

/*
 * perf_cache.c: perf looks by build ID in its own cache, so what is not on this machine as it
 * was recorded goes there. The kernel's functions get an ID made of their text, for the caller to
 * free; it is NULL if there are none.
 */
char *share_kernel_symbols(const struct mappings *functions, uint64_t start);
void share_binary(const struct binary *binary);

/* perf_access.c: a union perf_mem_data_src. @access may be NULL. */
uint64_t perf_data_source(const struct rawpmc_access *access);

#endif /* CLI_REPORT_PERF_DATA_H */
