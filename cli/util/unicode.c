// SPDX-License-Identifier: GPL-2.0
/* Text from files and arguments is taken as UTF-8, whatever the user's locale. */
#include "util/util.h"

/* Take one character off @text. Bytes that are not UTF-8 come one at a time, as NUL. */
static gunichar take_letter(const char **text)
{
	gunichar letter = g_utf8_get_char_validated(*text, -1);

	if (!g_unichar_validate(letter)) {
		++*text;
		return 0;
	}
	*text = g_utf8_next_char(*text);
	return letter;
}

/* Controls would let a name drive the terminal or turn a line round, and XML forbids the rest. */
static bool is_harmless(gunichar letter)
{
	switch (letter) {
	case 0 ... 0x1f:
	case 0x7f ... 0x9f:
	case 0x2028 ... 0x202e:
	case 0x2066 ... 0x2069:
	case 0xfffe ... 0xffff:
		return false;
	default:
		return true;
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

static bool may_stay(gunichar letter, enum text_use use)
{
	if (use == TEXT_IN_JSON)
		return letter;
	if (use == TEXT_IN_MESSAGE && letter == '\n')
		return true;
	return is_harmless(letter) && (use != TEXT_IN_FOLDED_STACK || letter != ';');
}

char *escaped(const char *text, enum text_use use)
{
	GString *copy = g_string_new(NULL);

	while (*text) {
		const char *start = text;

		if (may_stay(take_letter(&text), use) && !looks_escaped(start))
			g_string_append_len(copy, start, text - start);
		else
			while (start < text)
				g_string_append_printf(copy, "\\x%02x", (uint8_t)*start++);
	}
	return g_string_free(copy, false);
}

char *printable(const char *text)
{
	return escaped(text, TEXT_ON_A_LINE);
}

size_t byte_order_mark_length(const char *text)
{
	return g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}

int text_width(const char *text)
{
	int width = 0;

	while (*text) {
		gunichar letter = take_letter(&text);

		if (letter < 0x80)
			width++;
		else if (!g_unichar_iszerowidth(letter))
			width += g_unichar_iswide(letter) ? 2 : 1;
	}
	return width;
}
