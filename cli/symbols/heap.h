/* SPDX-License-Identifier: GPL-2.0 */
/* The reader's end of the allocator hook's ring. */
#ifndef CLI_SYMBOLS_HEAP_H
#define CLI_SYMBOLS_HEAP_H

#include "base/heap_ring.h"
#include "util/util.h"

struct heap_reader;

/* It makes a file, which must be one that CMD may write. Returns a status. */
int heap_open(struct heap_reader **result);
/* Both take NULL. */
void heap_close(struct heap_reader *reader);
/* NAME=VALUE, for CMD's environment. */
char *heap_setting(const struct heap_reader *reader);
/* Pass on the new entries. Returns false once the hook has stopped logging. */
bool heap_read(struct heap_reader *reader,
	       void (*found)(void *context, const struct heap_entry *entry), void *context);

#endif /* CLI_SYMBOLS_HEAP_H */
