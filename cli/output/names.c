// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>

#include "output/names.h"

/* Up to here the parameters stay, as they tell overloaded functions apart. */
#define LONG_NAME 40
#define DOTS "..."

/* The bracket that closes the one at @open, or NULL. */
static const char *closing(const char *open)
{
	int angles = 0, parentheses = 0;

	for (const char *at = open; *at; at++) {
		parentheses += (*at == '(') - (*at == ')');
		/* In parentheses they may be comparisons, and Rust has "->" in its types. */
		if (!parentheses && *open == '<')
			angles += (*at == '<') - (*at == '>' && at[-1] != '-');
		if (!parentheses && !angles)
			return at;
	}
	return NULL;
}

/* "<T as Trait>::f", "(anonymous namespace)" and Go's "main.(*T).f" follow no name. */
static bool opens_list(const GString *before)
{
	char last = before->len ? before->str[before->len - 1] : ' ';

	return g_ascii_isalnum(last) || strchr("_>]", last);
}

/* The length of "operator<<" or the like at @at, or 0. */
static size_t operator_length(const char *at)
{
	size_t length = strlen("operator");

	if (strncmp(at, "operator", length) != 0)
		return 0;
	if (g_str_has_prefix(at + length, "()") || g_str_has_prefix(at + length, "[]"))
		return length + 2;
	length += strspn(at + length, "<>=!+-*/%&|^~,");
	return length + g_str_has_prefix(at + length, " <");
}

char *folded_name(const char *name)
{
	GString *folded = g_string_new(NULL);
	bool after_operator = false;

	while (*name) {
		size_t length = operator_length(name);
		const char *end = NULL;

		if (strchr("<(", *name) && (after_operator || opens_list(folded)))
			end = closing(name);
		after_operator = length;
		if (end)
			g_string_append_c(g_string_append_c(folded, *name), *end);
		else
			g_string_append_len(folded, name, (gssize)(length ?: 1));
		name = end ? end + 1 : name + (length ?: 1);
	}
	return g_string_free(folded, false);
}

char *short_name(const char *name)
{
	char *shorter = strlen(name) > LONG_NAME ? folded_name(name) : g_strdup(name);

	if (strlen(name) > LONG_NAME && strstr(shorter, " [clone "))
		*strstr(shorter, " [clone ") = '\0';
	return shorter;
}

/* The end of a name says more than its start, so it gets two thirds of the room. */
void cut_middle(char *text, int width)
{
	char *head = text, *tail = text + strlen(text);
	int room = width - (int)strlen(DOTS), used = 0;

	/* GLib steps over as many bytes as a character's first one claims, even past the end. */
	if (!g_utf8_validate(text, -1, NULL))
		return;
	if (text_width(text) > width && g_str_has_suffix(text, INLINED_SUFFIX))
		*(tail -= strlen(INLINED_SUFFIX)) = '\0';
	if (text_width(text) <= width || room < 0)
		return;
	while (used < room / 3) {
		used += g_unichar_iswide(g_utf8_get_char(head)) ? 2 : 1;
		head = g_utf8_next_char(head);
	}
	while (tail > head + strlen(DOTS) && used + text_width(g_utf8_prev_char(tail)) <= room)
		tail = g_utf8_prev_char(tail);
	if (tail < head + strlen(DOTS))
		return;
	memmove(mempcpy(head, DOTS, strlen(DOTS)), tail, strlen(tail) + 1);
}

int terminal_width(FILE *out)
{
	struct winsize size = {};
	guint64 columns;

	if (g_ascii_string_to_unsigned(getenv("COLUMNS") ?: "", 10, 1, UINT16_MAX, &columns, NULL))
		return (int)columns;
	ioctl(fileno(out), TIOCGWINSZ, &size);
	return size.ws_col;
}
