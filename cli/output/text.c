// SPDX-License-Identifier: GPL-2.0
/* printf() would cost more than all the rest of a row, so numbers are made here. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/flags.h"
#include "output/text.h"

#define EIGHT_DIGITS 100000000

/*
 * The eight digits of @value, a byte each and the first lowest. Each step halves all the pieces
 * so far at once, and multiplies in place of dividing them by 100 and then by 10.
 */
static inline uint64_t split_digits(uint32_t value)
{
	uint64_t pieces = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = pieces * 10486 >> 20 & 0x0000007f0000007f;

	pieces = high | (pieces - 100 * high) << 16;
	high = pieces * 103 >> 10 & 0x000f000f000f000f;
	return high | (pieces - 10 * high) << 8;
}

/* It writes eight bytes, however many it leaves out at the start. */
static inline char *put_digits(char *to, uint64_t digits, unsigned int left_out)
{
	digits = (digits | 0x3030303030303030) >> 8 * left_out;
	memcpy(to, &digits, sizeof(digits));
	return to + sizeof(digits) - left_out;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
char *put_count(char *to, uint64_t count)
{
	uint64_t digits;

	if (count >= EIGHT_DIGITS)
		return put_digits(put_count(to, count / EIGHT_DIGITS),
				  split_digits(count % EIGHT_DIGITS), 0);
	digits = split_digits(count);
	return put_digits(to, digits, __builtin_ctzll(digits | BIT64(56)) / 8);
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

void print_with_entities(const char *text, const char *special, FILE *out)
{
	g_autofree char *clean = printable(text);

	for (const char *letter = clean; *letter; letter++)
		if (strchr(special, *letter))
			fprintf(out, "&#%d;", *letter);
		else
			fputc(*letter, out);
}

char *command_line(char *const *words)
{
	return g_strjoinv(" ", (char **)words);
}
