/* SPDX-License-Identifier: GPL-2.0 */
/* Long names in little room. */
#ifndef CLI_OUTPUT_NAMES_H
#define CLI_OUTPUT_NAMES_H

#include "util/util.h"

#define INLINED_SUFFIX " (inlined)"

/* The caller frees these. This is a C++ or Rust name with nothing inside its <> and (). */
char *folded_name(const char *name);
/* The same if the name is long, and otherwise a copy. */
char *short_name(const char *name);
/*
 * Put "..." in place of the middle of a text that is wider than @width, even without that suffix.
 * One that is not UTF-8 stays as it is.
 */
void cut_middle(char *text, int width);
/* $COLUMNS, or else the width of the terminal that @out is; 0 for no limit. */
int terminal_width(FILE *out);

#endif /* CLI_OUTPUT_NAMES_H */
