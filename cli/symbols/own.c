// SPDX-License-Identifier: GPL-2.0
/* Telling the user's own code from what came with the system or the language. */
#include "symbols/binary.h"

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && !g_str_has_prefix(text, *starts))
		starts++;
	return *starts;
}

static bool is_foreign_source(const char *file)
{
	static const char *const starts[] = { "/usr/include/", "/usr/lib", "/usr/local/go/",
					      "/rustc/", NULL };

	return starts_with_any(file, starts) || strstr(file, "/include/c++/") ||
	       strstr(file, "/.cargo/registry/") || strstr(file, "/go/pkg/mod/");
}

bool is_own_code(const struct binary *binary, const char *name, const struct source_frame *frame)
{
	static const char *const libraries[] = { "/lib", "/usr/lib", "[", NULL };
	static const char *const rusts[] = { "core::", "alloc::", NULL };
	static const char *const names[] = {
		"std::", "runtime.", "operator new", "operator delete", "__", "[", NULL
	};

	if (starts_with_any(binary->path, libraries) || starts_with_any(name, names) ||
	    g_str_has_suffix(name, "@plt"))
		return false;
	/* In a program with debug information, code without it is a static library's. */
	if (!frame->file)
		return !binary_has_source(binary) && !starts_with_any(name, rusts);
	/* The compiler declares a lambda, but its body is the user's. */
	if (frame->artificial && !g_str_has_prefix(frame->plain_name ?: "", "operator()"))
		return false;
	return !is_foreign_source(frame->file);
}
