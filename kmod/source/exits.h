/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_EXITS_H
#define RAWPMC_EXITS_H

#include <linux/types.h>

struct rawpmc_probe;

/* Exits are counted between these two, which nest. -ENOENT: this kernel cannot show them. */
int rawpmc_exits_watch(void);
void rawpmc_exits_unwatch(void);

/* This CPU's count so far: of all, and of those that rawpmc's interrupts caused. */
u64 rawpmc_exits_read(const struct rawpmc_probe *probe, u64 now);
u64 rawpmc_exits_read_own(const struct rawpmc_probe *probe, u64 now);

#endif /* RAWPMC_EXITS_H */
