/* SPDX-License-Identifier: GPL-2.0 */
/* Build IDs, and the separate debug files on this machine that go with them. */
#ifndef CLI_SYMBOLS_DEBUG_FILE_H
#define CLI_SYMBOLS_DEBUG_FILE_H

#include <libelf.h>

#include "symbols/mapping.h"

/* @hex has ID_SIZE bytes, and is empty if there is no build ID. */
void elf_build_id(struct Elf *elf, char *hex);
/* The debug file of @elf, which came from @path, or -1. The caller frees *@found. */
int open_debug_file(struct Elf *elf, const char *path, char **found);

#endif /* CLI_SYMBOLS_DEBUG_FILE_H */
