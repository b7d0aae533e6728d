#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each folder calls only those below it, and the library is silent. The objects are the evidence.

. tests/tap.sh

# From the bottom up; docs/architecture.md draws the same. All other folders are commands.
user_layers=(base lib lib/{common,events,metrics,catalog,rows,live,recording,totals,session}
	lib/{counters,bench} cli/{util,kernels,process,symbols,output,profile,options,query,measure})
module_layers=(kmod/{common,pmu,uncore,source,sample,snapshot,task,trigger,measurement,user})

# symbols NM_OPTION OBJECT_DIR SOURCE...: "SYMBOL FOLDER" for the object of each source.
symbols()
{
	local source

	for source in "${@:3}"; do
		nm -g "$1" "$2/${source%.c}.o" | awk -v folder="${source%/*}" '{ print $NF, folder }'
	done | LC_ALL=C sort -u
}

# nothing_calls_upwards LAYERS OBJECT_DIR SOURCE...
nothing_calls_upwards()
{
	LC_ALL=C join <(symbols --undefined-only "${@:2}") <(symbols --defined-only "${@:2}") |
		awk -v layers="$1" '
		BEGIN { top = split(layers, names) + 1; for (i in names) rank[names[i]] = i + 0 }
		$2 != $3 { calls++ }
		$2 != $3 && (rank[$3] ? rank[$3] : top) >= (rank[$2] ? rank[$2] : top) {
			print $2 " uses " $1 " of " $3; bad = 1
		}
		END { exit bad || calls < 100 }'
}

the_module_keeps_its_order()
{
	local module

	module=$(tests/rig/locate module 6.1) &&
		nothing_calls_upwards "${module_layers[*]}" "${module%/*}" kmod/*.c kmod/*/*.c
}

# Here the sources are the evidence, as a member leaves no symbol.
each_folder_keeps_its_state()
{
	local part status=0

	for part in snapshot:snapshot snapshot:stall source:sources task:task trigger:triggers \
		measurement:owner; do
		grep -rnE -e "->${part#*:}\\." -e "cpu->${part#*:}\\b" kmod |
			grep -v "^kmod/${part%:*}/" && status=1
	done
	return $status
}

# The compiler's lists of dependencies also have the headers that other headers include.
the_command_includes_only_public_headers()
{
	local source

	for source in cli/*.c cli/*/*.c; do
		grep -oE '[^ ]+\.h\b' "build/obj/${source%.c}.d" | xargs realpath -m --relative-to=. |
			sed "s|^|$source includes |"
	done | sort -u | awk '
		$3 ~ /^lib\/rawpmc[-a-z]*\.h$/ { public++; next }
		$3 ~ /^lib\// { print; bad = 1 }
		END { exit bad || !public }'
}

# The archive cannot hide what the core library gives the other one, but the version script does.
the_command_uses_only_exported_symbols()
{
	LC_ALL=C join <(symbols --undefined-only build/obj cli/*.c cli/*/*.c) \
		<(symbols --defined-only build/obj lib/*.c lib/*/*.c) | awk '
		NR == FNR && /^RAWPMC_/ { public = $1 ~ /^RAWPMC_[0-9]+$/ }
		NR == FNR { exported[$1] = public; next }
		{ calls++ }
		!exported[$1 ";"] { print $2 " uses " $1 " of " $3; bad = 1 }
		END { exit bad || calls < 50 }' lib/librawpmc.map -
}

the_library_is_silent()
{
	diff /dev/null <(nm -Du build/librawpmc*.so.1 | grep -E \
		' (stdout|stderr|(__)?v?printf(_chk)?|puts|perror|v?(err|warn)x?|_?exit|exec[lv]p?e?|set(fs|e|re|res)?[ug]id)@')
}

# A sentence says SETTING(cpus), and the program decides what its users call that. It may quote
# another program's command line. The last grep leaves out numbers that happen to look like text.
the_library_names_no_flag()
{
	diff /dev/null <(readelf -p .rodata build/librawpmc*.so.1 |
		sed -E "s/\^J/ /g; s/'(sudo )?rawpmc /' /g; s/ '[a-z]+ [^']*'//g" |
		grep -E "[ ('](--[a-z]{2,}|-[a-zA-Z]([ ,;.')]|$))" | grep -E '] .*([a-z]{3}|%s| $)')
}

the_archive_keeps_to_its_prefix()
{
	diff /dev/null <(nm -g --defined-only build/librawpmc.a | awk 'NF == 3 && $3 !~ /^rawpmc_/')
}

check "no folder calls one above it" nothing_calls_upwards "${user_layers[*]}" build/obj \
	base/*.c lib/*.c lib/*/*.c cli/*/*.c
check "nor does a folder of the module" the_module_keeps_its_order
check "no folder of the module reaches into another's part of a CPU" each_folder_keeps_its_state
check "the command includes only public headers" the_command_includes_only_public_headers
check "the command uses only exported symbols" the_command_uses_only_exported_symbols
check "the library never prints, exits, executes or changes credentials" the_library_is_silent
check "no sentence of the library names a flag of the command" the_library_names_no_flag
check "the archive defines only names that start with rawpmc_" the_archive_keeps_to_its_prefix
finish
