/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers and names as text, whatever the locale. */
#ifndef CLI_OUTPUT_TEXT_H
#define CLI_OUTPUT_TEXT_H

#include "util/util.h"

/* No put_*() of a number or of flags writes more than this. */
#define MAX_FIELD 160

/* These append at @to, without a NUL, and return the new end. */
char *put_count(char *to, uint64_t count);
/* "1,234,567" */
char *put_grouped(char *to, uint64_t count);
char *put_fixed(char *to, double value, unsigned int decimals);
/* Row flags, as "late|merged". */
char *put_flags(char *to, unsigned int flags);

struct field {
	char text[MAX_FIELD + 1];
};

/* Valid to the end of the caller's expression, like time_text(). */
struct field grouped(uint64_t count);
struct field flags_text(unsigned int flags);
/* "12.3M" */
struct field rounded(double value);
const char *plural(uint64_t count);

/* The caller frees these. A CSV field is one that no spreadsheet takes for a formula. */
char *csv_field(const char *text);
char *separated_field(const char *text, char separator);
char *json_quoted(const char *text);
/* For XML or Markdown, in both of which the @special letters are text as numeric entities. */
void print_with_entities(const char *text, const char *special, FILE *out);
/* The words with spaces between, not yet escaped. */
char *command_line(char *const *words);

#endif /* CLI_OUTPUT_TEXT_H */
