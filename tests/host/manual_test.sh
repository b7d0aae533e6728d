#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The man pages and both shells' completion keep up with the program and the headers.

. tests/tap.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PATH=${RAWPMC%/*}:$PATH
mapfile -t commands < <(rawpmc --help | awk '/^Examples/ { exit } /^  [a-z]/ { print $1 }')

# options COMMAND: every option that starts a line of its help.
options()
{
	rawpmc "$1" --help | grep -oE '^ +-[-a-zA-Z]+(, -[-a-z]+)*' | tr -s ', ' '\n' | grep .
}

# mentions PAGE WORD...
mentions()
{
	has_lines "$(groff -t -man -Tascii -P-cbou -rLL=2000n -rHY=0 "docs/man/$1" |
		tr -cs -- '-_a-zA-Z0-9' '\n')" "${@:2}" | tail -n1
}

well_formed()
{
	diff /dev/null <(groff -t -man -Tutf8 -ww -z "docs/man/$1" 2>&1)
}

# offers SHELL LINE WORD...: Tab at the end of LINE offers each WORD.
offers()
{
	has_lines "$(tests/host/complete.zsh "$1" "$2" "$scratch")" "${@:3}"
}

# Without this, a change in the layout of --help would leave the loop below with nothing to check.
check "--help lists the commands" has_lines "$(printf '%s\n' "${commands[@]}")" stat record report

for page in docs/man/*; do
	check "${page##*/} is well formed" well_formed "${page##*/}"
done
mapfile -t names < <(grep -oP '\brawpmc_\w+(?=\()' -h lib/rawpmc.h lib/rawpmc-counters.h)
check "librawpmc.3 has every function" mentions librawpmc.3 "${names[@]}"
mapfile -t names < <(grep -oP 'RAWPMC_IOC_\w+(?= _IO)' uapi/linux/rawpmc.h)
check "rawpmc.4 has every ioctl" mentions rawpmc.4 "${names[@]}"
mapfile -t names < <(grep -oP '^\t\{ "\K[-a-z]+(?=",)' cli/output/flags.c)
check "rawpmc.1 has every flag" mentions rawpmc.1 "${names[@]}"
mapfile -t names < <(sed -n '/ presets\[\] = /,/^}/p' lib/metrics/preset.c | grep -oP '^\t\{ "\K[^"]+')
check "rawpmc-metrics.7 has every preset" mentions rawpmc-metrics.7 "${names[@]}"
mapfile -t names < <(grep -ohP '\brawpmc_(\w+_total|metric|running)\b' cli/export/page.c)
check "rawpmc-output.5 has every series" mentions rawpmc-output.5 "${names[@]}"
names=(docs/man/rawpmc-*.[57])
names=("${names[@]##*/}")
check "rawpmc.1 leads to every page of sections 5 and 7" mentions rawpmc.1 "${names[@]%.*}"

for command in "${commands[@]}"; do
	mapfile -t names < <(options "$command")
	check "rawpmc.1 has $command and its options" mentions rawpmc.1 "$command" "${names[@]}"
	for shell in bash zsh; do
		check "$shell offers the options of $command" offers $shell "rawpmc $command -" "${names[@]}"
	done
done

touch "$scratch"/run{1,2}.rpmc
for shell in bash zsh; do
	check "$shell offers the commands" offers $shell 'rawpmc ' "${commands[@]}"
	check "$shell offers options without stat" offers $shell 'rawpmc -c 2 --p' --pid --passes
	check "$shell offers presets" offers $shell 'rawpmc -M t' tlb topdown
	check "$shell offers CPU models" offers $shell 'rawpmc list --cpu pentium-' pentium-m pentium-pro
	check "$shell offers that model's events" offers $shell \
		'rawpmc explain --cpu skylake MEM_LOAD_RETIRED.L3' MEM_LOAD_RETIRED.L3_{HIT,MISS}
	check "$shell continues a list of events" offers $shell \
		'rawpmc -e cycles:u,page-f' 'rawpmc -e cycles:u,page-faults'
	check "$shell completes after an equals sign" offers $shell \
		'rawpmc --event=page-f' 'rawpmc --event=page-faults'
	check "$shell offers recordings" offers $shell 'rawpmc report ru' run{1,2}.rpmc
	check "$shell completes the measured command" offers $shell \
		'rawpmc -e cycles:u -- sha256s' 'rawpmc -e cycles:u -- sha256sum'
done
check "bash keeps to lower case" offers bash 'rawpmc explain --cpu skylake mem_load_retired.l3' \
	mem_load_retired.l3_{hit,miss}
finish
