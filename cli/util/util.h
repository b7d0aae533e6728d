/* SPDX-License-Identifier: GPL-2.0 */
/* What every subcommand shares: statuses, messages, text and quantities. */
#ifndef CLI_UTIL_H
#define CLI_UTIL_H

#include <glib.h>

#include "base/cpuset.h"
#include "base/proc.h"
#include "rawpmc.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

#define MIB (1UL << 20)

/* A function that returns a status has printed the reason for any but STATUS_OK. */
enum status {
	STATUS_OK = 0,
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
	STATUS_COMPROMISED = 3, /* totals are wrong, or of part of the run */
	STATUS_INCOMPLETE = 4, /* totals are right, but something else is missing */
	STATUS_GATE = 5,
	STATUS_NEEDS_ROOT = 256, /* never an exit status; its reason is not printed yet */
	SINK_ENOUGH, /* stop, though nothing is wrong: a pipe's reader left, or the user pressed q */
};

/* A flagged result is still a result. */
static inline bool has_failed(int status)
{
	return status && status != STATUS_COMPROMISED && status != STATUS_INCOMPLETE;
}

/* The graver of two statuses. */
static inline int worse(int a, int b)
{
	return !a || (a == STATUS_INCOMPLETE && b) || (!has_failed(a) && has_failed(b)) ? b : a;
}

/* message.c: "rawpmc: ..." on stderr. Control characters but newline are made harmless. */
void print_error(const char *format, ...) PRINTF_LIKE(1, 2);
#define fail(...) (print_error(__VA_ARGS__), STATUS_FAILURE)
#define bad_usage(...) (print_error(__VA_ARGS__), STATUS_USAGE)

/* -q: it silences notes and summaries, but no error and no warning about the counts. */
extern bool quiet;
#define note(...) (quiet ? (void)0 : print_error(__VA_ARGS__))

/* Print the library's sentence for @err, if that is not 0, and return the status for it. */
int explain_error(int err);
/* Print each line of the library's @notes, which may be NULL. */
void print_notes(const char *notes);

/* @problem needs root. The two are kept, for whoever gets STATUS_NEEDS_ROOT; @fix may be NULL. */
int need_root(const char *problem, const char *fix);
const char *root_problem(const char **fix);

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum text_use {
	TEXT_ON_A_LINE,
	TEXT_IN_MESSAGE, /* which may have several lines */
	TEXT_IN_JSON, /* which has its own escapes, but only for UTF-8 */
	TEXT_IN_FOLDED_STACK, /* where ';' ends a frame */
};

/*
 * unicode.c: a copy, which the caller frees, with "\xNN" for each byte that cannot stand there.
 * Different texts stay different, so escaping twice changes the text again.
 */
char *escaped(const char *text, enum text_use use);
/* The same for a line. */
char *printable(const char *text);
/* The length of the byte order mark that @text starts with, or 0. */
size_t byte_order_mark_length(const char *text);
/* In columns of a terminal. */
int text_width(const char *text);

/* quantity.c: @option names the source of @text in messages. */
int parse_time(const char *option, const char *text, uint64_t *ns);
int parse_count(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *count);

#endif /* CLI_UTIL_H */
