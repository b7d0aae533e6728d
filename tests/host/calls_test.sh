#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each call of the library has one man page, and the pages describe no other calls.

. tests/tap.sh

pages=(docs/man/rawpmc_*.3)

# The exported functions, and the inline ones of the installed headers.
calls()
{
	{
		nm -D --defined-only build/librawpmc*.so.1 |
			awk '$2 == "T" && !/@RAWPMC_PRIVATE/ { sub(/@.*/, ""); print $3 }'
		grep -ohP '^static inline [^(]*\b\Krawpmc_\w+(?=\()' lib/rawpmc*.h
	} | sort -u
}

# names PAGE...: those in the NAME section, by which install.mk makes the links to a page.
names()
{
	sed -sn '/^\.SH NAME/{n; s/ \\- .*//; s/, /\n/g; p}' "$@" | sort
}

every_call_has_a_page()
{
	calls | grep -x rawpmc_open
	diff /dev/null <(comm -23 <(calls) <(names "${pages[@]}"))
}

# A name that two pages have is left over too.
every_name_is_a_call()
{
	diff <(echo librawpmc) <(comm -13 <(calls) <(names docs/man/*.3))
}

pages_declare_their_calls()
{
	local page

	for page in "${pages[@]}"; do
		has_lines "$(names "$page")" "$(basename "$page" .3)"
		diff <(names "$page") <(sed -n '/^\.SH SYNOPSIS/,/^\.SH/p' "$page" |
			grep -oP '\brawpmc_\w+(?=\()' | sort)
	done
}

the_overview_lists_every_call()
{
	diff <(calls) <(grep -oP '\brawpmc_\w+(?= "?\(3\))' docs/man/librawpmc.3 | sort -u)
}

check "every call has a man page" every_call_has_a_page
check "every name in section 3 is a call, and has one page" every_name_is_a_call
check "a page is named for one of its calls, and declares them all" pages_declare_their_calls
check "librawpmc.3 lists every call" the_overview_lists_every_call
finish
