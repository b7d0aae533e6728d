// SPDX-License-Identifier: GPL-2.0
/* printf() would cost more than all the rest of a row, so numbers are made here. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/flags.h"
#include "output/text.h"

#define MAX_DIGITS 20

/* Two digits at a time, and in 32 bits, since dividing 64 is slow on a 32-bit CPU. */
static inline char *put_digits_before(char *end, uint32_t value, const char *least)
{
	static const char pairs[10][20] = {
		"00010203040506070809", "10111213141516171819", "20212223242526272829",
		"30313233343536373839", "40414243444546474849", "50515253545556575859",
		"60616263646566676869", "70717273747576777879", "80818283848586878889",
		"90919293949596979899",
	};

	do
		end = memcpy(end - 2, (const char *)pairs + value % 100 * 2, 2);
	while ((value /= 100) || end > least);
	return end;
}

char *put_count(char *to, uint64_t count)
{
	char digits[2 * MAX_DIGITS], *end = digits + MAX_DIGITS, *first = end;

	for (; count > UINT32_MAX; count /= 100000000)
		first = put_digits_before(first, count % 100000000, first - 8);
	first = put_digits_before(first, count, first);
	first += *first == '0';
	/* A copy of a fixed size is a few moves. */
	memcpy(to, first, MAX_DIGITS);
	return to + (end - first);
}

char *put_grouped(char *to, uint64_t count)
{
	char digits[MAX_FIELD];
	const char *end = put_count(digits, count);

	for (const char *digit = digits; digit < end; digit++) {
		if (digit > digits && (end - digit) % 3 == 0)
			*to++ = ',';
		*to++ = *digit;
	}
	return to;
}

char *put_fixed(char *to, double value, unsigned int decimals)
{
	uint64_t unit = 1, scaled;
	char *point;

	for (unsigned int i = 0; i < decimals; i++)
		unit *= 10;
	scaled = round_count(fabs(value) * (double)unit);
	if (value < 0 && scaled)
		*to++ = '-';
	point = put_count(to, scaled / unit);
	/* The unit's 1 keeps the leading zeros, and then makes way for the point. */
	to = put_count(point, unit + scaled % unit);
	*point = '.';
	return to;
}

char *put_flags(char *to, unsigned int flags)
{
	const char *start = to;

	for_each_bit(bit, flags) {
		if (to > start)
			*to++ = '|';
		to = mempcpy(to, flag_name(bit), strlen(flag_name(bit)));
	}
	return to;
}

struct field grouped(uint64_t count)
{
	struct field field;

	*put_grouped(field.text, count) = '\0';
	return field;
}

struct field flags_text(unsigned int flags)
{
	struct field field;

	*put_flags(field.text, flags) = '\0';
	return field;
}

struct field rounded(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct field field;
	size_t prefix = 0;

	for (; value >= 999.5 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		value /= 1000;
	snprintf(field.text, sizeof(field.text), "%.3g%s", value, prefixes[prefix]);
	return field;
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

char *separated_field(const char *text, char separator)
{
	char *clean = printable(text);
	GString *field = g_string_new(clean);

	/* Also after apostrophes, or "'=a" would be the same as "=a". */
	if (strspn(clean + strspn(clean, "'"), "=+-@"))
		g_string_prepend_c(field, '\'');
	if (g_string_replace(field, "\"", "\"\"", 0) || strchr(clean, separator))
		g_string_append_c(g_string_prepend_c(field, '"'), '"');
	free(clean);
	return g_string_free(field, false);
}

char *csv_field(const char *text)
{
	return separated_field(text, ',');
}

char *json_quoted(const char *text)
{
	char *quoted, *clean = escaped(text, TEXT_IN_JSON);
	json_t *string = json_string(clean);

	free(clean);
	quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(string);
	return quoted ?: g_strdup("null");
}

char *command_line(char *const *words)
{
	return g_strjoinv(" ", (char **)words);
}
