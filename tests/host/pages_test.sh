#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Markdown pages keep up with each other and with the tree.

. tests/tap.sh

# prose PAGE: all but its blocks of code.
prose()
{
	awk '/^```/ { code = !code } !code' "$1"
}

# anchors PAGE: the names that a link can give its headings.
anchors()
{
	prose "$1" | sed -n 's/^#\+ //p' | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\n-'
}

broken_links()
{
	local page link file

	for page in ./*.md docs/*.md; do
		while read -r link; do
			file=${page%/*}/${link%#*}
			[[ $link != '#'* ]] || file=$page
			[[ -e $file && ($link != *'#'* || " $(anchors "$file" | xargs) " == *" ${link#*#} "*) ]] ||
				echo "$page: $link"
		done < <(prose "$page" | grep -oP '\]\(\K[^): ]+(?=\))')
	done
}

# The pages of sections 5 and 7 that the guide or a man page names, but that are not there.
missing_man_pages()
{
	local name

	while read -r name; do
		compgen -G "docs/man/$name.[57]" >/dev/null || echo "no man page $name"
	done < <(sed 's/\\f[BIR]//g; s/\\-/-/g' ./*.md docs/*.md docs/man/* |
		grep -oP '\bman \Krawpmc-[a-z]+|\brawpmc-[a-z]+(?= ?\([57]\))' | sort -u)
}

# unmentioned FILE WORD...
unmentioned()
{
	local word

	(($# > 1)) || echo "nothing to look for"
	for word in "${@:2}"; do
		grep -qwF -- "$word" "$1" || echo "$1 lacks $word"
	done
}

is_silent()
{
	diff /dev/null <("$@" 2>&1)
}

folders=({cli,lib}/*/)
mapfile -t libraries < <(grep '^build ' tests/rig/packages | grep -o '[^ ]*-dev\b')

check "every link leads to a file and a heading" is_silent broken_links
check "every man page that is named exists" is_silent missing_man_pages
check "the README lists every page" is_silent unmentioned README.md docs/*.md
check "architecture.md names every folder" is_silent unmentioned docs/architecture.md "${folders[@]#*/}"
for file in README.md debian/control; do
	check "$file has every library that the build needs" is_silent unmentioned $file "${libraries[@]}"
done
finish
