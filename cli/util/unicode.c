// SPDX-License-Identifier: GPL-2.0
/* Text from files and arguments is taken as UTF-8, whatever the user's locale. */
#include <iconv.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "util/util.h"

#define MAX_LETTER 0x10ffff

/* Take one character off @text. Bytes that are not UTF-8 come one at a time, as NUL. */
static wchar_t take_letter(const char **text)
{
	static iconv_t from_utf8;
	size_t left = strnlen(*text, MB_LEN_MAX), room = sizeof(wchar_t);
	wchar_t letter = 0;

	if (!(**text & 0x80))
		return *(*text)++;
	if (!from_utf8)
		from_utf8 = iconv_open("WCHAR_T", "UTF-8");
	iconv(from_utf8, (char **)text, &left, &(char *){ (char *)&letter }, &room);
	*text += !letter;
	return letter;
}

/* Controls would let a name drive the terminal or turn a line round, and XML forbids the rest. */
static bool is_harmless(wchar_t letter)
{
	switch (letter) {
	case 0 ... 0x1f:
	case 0x7f ... 0x9f:
	case 0x2028 ... 0x202e:
	case 0x2066 ... 0x2069:
	case 0xfffe ... 0xffff:
		return false;
	default:
		return letter <= MAX_LETTER;
	}
}

/* Other backslashes stay, since systemd's cgroups are full of "\x2d". */
static bool looks_escaped(const char *text)
{
	unsigned long byte;

	if (strncmp(text, "\\x", 2) != 0 || strspn(text + 2, "0123456789abcdef") < 2)
		return false;
	byte = strtoul((char[]){ text[2], text[3], '\0' }, NULL, 16);
	return byte < ' ' || byte > '~' || byte == '\\' || byte == ';';
}

static bool may_stay(wchar_t letter, enum text_use use)
{
	if (use == TEXT_IN_JSON)
		return letter && letter <= MAX_LETTER;
	if (use == TEXT_IN_MESSAGE && letter == '\n')
		return true;
	return is_harmless(letter) && (use != TEXT_IN_FOLDED_STACK || letter != ';');
}

char *escaped(const char *text, enum text_use use)
{
	char *copy = xcalloc(strlen(text) + 1, strlen("\\xff")), *to = copy;

	while (*text) {
		const char *start = text;

		if (may_stay(take_letter(&text), use) && !looks_escaped(start))
			to = mempcpy(to, start, text - start);
		else
			while (start < text)
				to += snprintf(to, sizeof("\\xff"), "\\x%02x", (uint8_t)*start++);
	}
	return copy;
}

char *printable(const char *text)
{
	return escaped(text, TEXT_ON_A_LINE);
}

int text_width(const char *text)
{
	static locale_t utf8;
	int width = 0;

	while (*text) {
		wchar_t letter = take_letter(&text);
		locale_t before;

		if (letter < 0x80) {
			width++;
			continue;
		}
		utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
		before = uselocale(utf8);
		width += abs(wcwidth(letter));
		uselocale(before);
	}
	return width;
}
