/* SPDX-License-Identifier: GPL-2.0 */
/* Build IDs, and the separate debug files on this machine that go with them. */
#ifndef CLI_SYMBOLS_DEBUG_FILE_H
#define CLI_SYMBOLS_DEBUG_FILE_H

#include <libelf.h>

#include "symbols/mapping.h"

/* @hex has ID_SIZE bytes, and is empty if there is no build ID. */
void elf_build_id(struct Elf *elf, char *hex);
/* The other way, for a build ID of up to @room bytes. Returns their number, or 0 if it is longer. */
size_t build_id_bytes(const char *hex, uint8_t *bytes, size_t room);
/* One that comes from a recording must not lead out of the directory that it names a file in. */
bool is_hex_id(const char *id);
/* The debug file of @elf, which came from @path, or -1. The caller frees *@found. */
int open_debug_file(struct Elf *elf, const char *path, char **found);

#endif /* CLI_SYMBOLS_DEBUG_FILE_H */
