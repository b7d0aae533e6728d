#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Programs, libraries and modules of three versions, mixed in guests:
#
#   released  the last release, taken from the history
#   current   this tree
#   grown     this tree after every structure that may grow has grown, with a part in each record
#
# The builds are kept in build/compat, and guest.sh has what the guests run.

# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/../tap.sh"
cd "$(dirname "$0")/../.." || exit
unset MAKEFLAGS MFLAGS MAKELEVEL

RELEASE=ba215d2
WORK=$PWD/build/compat
RELEASED=$WORK/$RELEASE
GROWN=$WORK/grown
STAGE=$WORK/compat
CFLAGS=(-std=gnu11 -O2 -D_GNU_SOURCE= -D_FILE_OFFSET_BITS=64 -pthread)

# Nothing here is timed, and the command builds much faster without optimisation.
build()
{
	make -s -j"$(nproc)" CFLAGS=-O0 "$@"
}

# build_module TREE VERSION
build_module()
{
	make -s -j"$(nproc)" -C "$(tests/rig/locate kernel 6.1)/headers" "M=$1" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	objcopy --strip-debug "$1/rawpmc.ko" "$STAGE/$2/rawpmc.ko"
}

# compile TREE OUTPUT ARG...: with the headers of TREE, and lazily bound to its shared library.
compile()
{
	cc "${CFLAGS[@]}" -I"$1/uapi" -I"$1/lib" -o "$STAGE/$2" "${@:3}" \
		-L"$1/build" -Wl,-z,lazy -lrawpmc
}

# compile_released TREE DIR: the released sources, with the headers and the library of TREE.
compile_released()
{
	local tests=$RELEASED/tests/selftests suite kselftest

	kselftest=$(tests/rig/locate linux-tools)/tools/testing/selftests
	mkdir -p "$STAGE/$2"
	compile "$1" "$2/read_ring" "$RELEASED/examples/read_ring.c"
	compile "$1" "$2/steps" -I"$tests" -I"$RELEASED/tests/rig/qemu" "$tests/workloads/steps.c"
	for suite in abi region; do
		compile "$1" "$2/${suite}_test" -O0 -I"$tests" -I"$RELEASED/tests/rig/qemu" \
			-isystem "$kselftest" "$tests/${suite}_test.c" "$tests"/support/*.c -ljansson
	done
}

build_released()
{
	[[ -d $RELEASED ]] || {
		git archive --prefix="$RELEASE/" -o "$WORK/released.tar" $RELEASE ||
			{ echo "this needs a git clone that has commit $RELEASE" && false; }
		tar -xf "$WORK/released.tar" -C "$WORK"
	}
	build -C "$RELEASED" user
	compile_released "$RELEASED" released
	cp "$RELEASED/build/rawpmc" "$STAGE/released"
	compile "$RELEASED" released/sizes tests/compat/sizes.c
	compile "$RELEASED" released/steps-no-pie -no-pie -fno-pie -I"$RELEASED"/tests/selftests \
		-I"$RELEASED/tests/rig/qemu" "$RELEASED/tests/selftests/workloads/steps.c"
}

build_released_i386()
{
	local system cc

	system=$(tests/rig/locate system i386)
	cc=(gcc -m32 "--sysroot=$system" "-B$system/usr/lib/gcc/i686-linux-gnu/12"
		"-B$system/usr/lib/i386-linux-gnu")
	build -C "$RELEASED" B=build/i386 "CC=${cc[*]}" "CPPFLAGS=-idirafter /usr/include" \
		"LDFLAGS=-Wl,-rpath-link,$system/usr/lib/i386-linux-gnu" build/i386/librawpmc.so
	"${cc[@]}" "${CFLAGS[@]}" -I"$RELEASED"/{uapi,lib,tests/{selftests,rig/qemu}} \
		-o "$STAGE/released/steps-i386" "$RELEASED/tests/selftests/workloads/steps.c" \
		"-Wl,-rpath-link,$system/usr/lib/i386-linux-gnu" -L"$RELEASED/build/i386" -Wl,-z,lazy -lrawpmc
}

build_current()
{
	make -s -j"$(nproc)" user
	cp build/{rawpmc,librawpmc*.so.1} "$STAGE/current"
	objcopy --strip-debug "$(tests/rig/locate module 6.1)" "$STAGE/current/rawpmc.ko"
	compile "$PWD" current/sizes tests/compat/sizes.c
	compile_released "$PWD" recompiled
}

# grow FILE SCRIPT...: the copy of FILE is what sed makes of it. Each script has to change it.
grow()
{
	local script text before

	text=$(<"$1")
	for script in "${@:2}"; do
		before=$text
		text=$(sed "$script" <<<"$before")
		[[ $text != "$before" ]] || { echo "$1 has no place for: $script" && false; }
	done
	echo "$text" >"$GROWN/$1"
	touch -r "$1" "$GROWN/$1"
}

# The part is longer than a site, so a reader that goes by length alone would take it for one.
build_grown()
{
	rm -rf "${GROWN:?}"/{base,lib,cli}
	cp -rp Makefile Kbuild VERSION ./*.mk kmod uapi base lib cli examples "$GROWN"
	grow uapi/linux/rawpmc.h 's|/\* grows here \*/|__aligned_u64 grown[3];|' \
		's|^\treturn size;|\treturn size + RAWPMC_PART_SPACE(27);|' \
		's|^#define RAWPMC_DEVICE|#define RAWPMC_PART_GROWN 0x7777\n&|'
	grow kmod/snapshot/ring.h '/void rawpmc_writer_commit/,/^{/s|^{|{\n\tmemset(rawpmc_record_add_part(writer->slot, RAWPMC_PART_GROWN, 27), 0xa5, 27);|'
	build -C "$GROWN" user
	build_module "$GROWN" grown
	cp "$GROWN"/build/{rawpmc,librawpmc*.so.1} "$STAGE/grown"
	compile "$GROWN" grown/sizes tests/compat/sizes.c
	compile_released "$GROWN" recompiled-grown
}

# in_guest MODULE LIBRARY FUNCTION ARG...: run a function of guest.sh.
in_guest()
{
	tests/rig/boot --timeout 300 --no-load --add "$STAGE" -- "sh compat/guest.sh $*"
}

in_i386_guest()
{
	tests/rig/boot --timeout 300 --cpu pentium-m --add "$STAGE" -- "sh compat/guest.sh - - $*"
}

rm -rf "$STAGE"
mkdir -p "$STAGE"/{released,current,grown} "$GROWN"
cp tests/compat/guest.sh "$STAGE"

check "the release builds" build_released
check "a released program builds for i386" build_released_i386
check "released sources compile with the current headers" build_current
check "the grown version builds, and released sources compile with its headers" build_grown

for version in current grown; do
	check "released binaries work with the $version module and library" \
		in_guest $version $version released_programs released
done
check "recompiled sources work with the current module and library" \
	in_guest current current released_programs recompiled
check "sources recompiled with grown headers work with the current module and library" \
	in_guest current current released_programs recompiled-grown
for module in current grown; do
	check "every caller, library and command works with the $module module" \
		in_guest $module current mixtures $module
done
check "lazy binding adds nothing to a first region" in_guest current current first_regions \
	released/steps released/steps-no-pie recompiled/steps
check "nor does it on i386" in_i386_guest first_regions released/steps-i386
finish
