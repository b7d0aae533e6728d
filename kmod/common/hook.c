// SPDX-License-Identifier: GPL-2.0
/* Functions on the kernel's tracepoints. */
#include <linux/string.h>

#include "common/hook.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void __maybe_unused match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* The tracepoints that are needed here are not exported, but can be found by name. */
int rawpmc_hook_add(struct rawpmc_hook *hook, const char *name, void *function, void *data)
{
#ifdef CONFIG_TRACEPOINTS
	struct search search = { .name = name };
	int err;

	for_each_kernel_tracepoint(match_tracepoint, &search);
	if (!search.found)
		return -ENOENT;
	err = tracepoint_probe_register(search.found, function, data);
	if (!err)
		*hook = (struct rawpmc_hook){ search.found, function, data };
	return err;
#else
	return -ENOENT;
#endif
}

void rawpmc_hook_remove(struct rawpmc_hook *hook)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && hook->tracepoint)
		tracepoint_probe_unregister(hook->tracepoint, hook->function, hook->data);
	hook->tracepoint = NULL;
}
