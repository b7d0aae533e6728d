/* SPDX-License-Identifier: MIT */
/* What every part of the library shares. */
#ifndef RAWPMC_COMMON_H
#define RAWPMC_COMMON_H

#include <locale.h>

#include "base/base.h"
#include "rawpmc.h"

/*
 * The library prints nothing. A function that fails returns a negative errno, and
 * leaves a sentence for rawpmc_last_error() that names the cause and the fix. The
 * arguments may include the sentence before. -EINVAL means that the user's input
 * was at fault.
 */
void rawpmc_set_error(const char *format, ...) PRINTF_LIKE(1, 2);
#define failure(err, ...) (rawpmc_set_error(__VA_ARGS__), (err))
#define bad_input(...) failure(-EINVAL, __VA_ARGS__)
#define out_of_memory() failure(-ENOMEM, "out of memory")

/*
 * In a sentence or a note, this stands for a member of struct rawpmc_request, such as cpus, or
 * for one of its flags, such as PASSES. The program decides what its users call that.
 */
#define SETTING(name) "\036" #name "\037"
void rawpmc_expand_settings(char *to, size_t size, const char *text);

/* Make room for one more in *@array, which has @count, and only this function has allocated. */
int make_room(void *array, size_t count, size_t size);
/* Take a caller's structure of @given_size, which may be of an older or a newer release. */
int take_sized(void *known, size_t size, const void *given, size_t given_size);

#define DIGITS "0123456789"

/* Without the blanks at its ends, which it overwrites. */
char *trim(char *text);

/* Past the byte order mark with which Windows editors start a file. */
const char *skip_byte_order_mark(const char *text);

/* For reading numbers, whatever the locale of the program that the library is in. */
locale_t c_locale(void);

/* Add a line to @notes, which is NULL at first and the caller's to free. */
int add_note(char **notes, const char *format, ...) PRINTF_LIKE(2, 3);

#endif /* RAWPMC_COMMON_H */
