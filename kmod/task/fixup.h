/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_FIXUP_H
#define RAWPMC_TASK_FIXUP_H

#include <linux/types.h>

struct rawpmc_self;

void rawpmc_fixup_init(void);
void rawpmc_fixup_exit(void);

/* Whether a thread can be saved from a faulting RDPMC. If not, none may be invited to use it. */
bool rawpmc_fixup_is_available(void);
/* The calling thread reads @self with RDPMC, and will not be killed for that until the removal. */
void rawpmc_fixup_add(struct rawpmc_self *self);
void rawpmc_fixup_remove(struct rawpmc_self *self);

#endif /* RAWPMC_TASK_FIXUP_H */
