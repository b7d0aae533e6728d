/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_COMMON_HOOK_H
#define RAWPMC_COMMON_HOOK_H

#include <linux/tracepoint.h>

/* A function on a tracepoint of the kernel's. */
struct rawpmc_hook {
	struct tracepoint *tracepoint; /* NULL while it is not registered */
	void *function;
	void *data;
};

int rawpmc_hook_add(struct rawpmc_hook *hook, const char *name, void *function, void *data);
/* The function may still be running until tracepoint_synchronize_unregister(). */
void rawpmc_hook_remove(struct rawpmc_hook *hook);

#endif /* RAWPMC_COMMON_HOOK_H */
