/* SPDX-License-Identifier: GPL-2.0 */
/* /tmp/perf-PID.map, in which a runtime names the code that it has generated. */
#ifndef CLI_SYMBOLS_JIT_H
#define CLI_SYMBOLS_JIT_H

#include <dirent.h>

#include "symbols/mapping.h"

#define MAX_ANCESTORS 16

/* A forked child runs code that only its ancestors have named. */
struct jit_ancestor {
	uint32_t own_pid;
	off_t size; /* of its map at the fork */
};

/* Where a process writes it. All zeros is this process's /tmp, under the PID that we know. */
struct jit_place {
	bool looked;
	DIR *tmp; /* of another mount namespace, which outlasts its processes in this way */
	uint32_t own_pid; /* in its PID namespace */
	size_t nr_ancestors;
	struct jit_ancestor ancestors[MAX_ANCESTORS]; /* the parent first */
};

/* While the process lives. */
void jit_find(struct jit_place *place, uint32_t pid);
/* For a child of the process at @parent, soon after the fork. The child may be gone. */
void jit_inherit(struct jit_place *place, uint32_t pid, const struct jit_place *parent);
/* Put the ancestors' functions into @sink, as those of @pid. Its own come after, and override. */
void jit_read_ancestors(const struct jit_place *place, uint32_t pid,
			const struct mapping_sink *sink);
/* Put its functions into @sink, unless the file was last written before @since_ns, in real time. */
void jit_read(const struct jit_place *place, uint32_t pid, uint64_t since_ns,
	      const struct mapping_sink *sink);
void jit_free(struct jit_place *place);

#endif /* CLI_SYMBOLS_JIT_H */
