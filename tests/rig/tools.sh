# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2164 # common.sh sets -e.
# boot --with: other people's programs, for the 64-bit guests that ask for them. They come with
# the job, so a saved machine serves with or without them.

declare -A TOOL_PACKAGES=(
	[binutils]=binutils-x86-64-linux-gnu
	[kexec]=kexec-tools
	[likwid]='likwid bash'
	[papi]='papi-examples papi-tools'
	[prometheus]='prometheus libmicrohttpd12'
	[python]=python3
	[pytest]='python3 python3-pytest'
	[sgx]=libssl3
	[suites]='libbenchmark-dev libgfortran5 libgomp1 libpapi-dev likwid'
)

pack_binutils()
{
	copy_elf "$1" usr/bin/x86_64-linux-gnu-{as,objdump}
	ln -s x86_64-linux-gnu-as usr/bin/as
	ln -s x86_64-linux-gnu-objdump usr/bin/objdump
}

pack_kexec()
{
	copy_elf "$1" usr/sbin/kexec
}

pack_likwid()
{
	copy_elf "$1" usr/bin/{bash,lua5.3} usr/sbin/likwid-accessD "$1"/usr/lib/*-linux-gnu/liblikwid*.so*
	cp "$1"/usr/bin/likwid-{perfctr,pin,topology} usr/bin
	mkdir -p usr/share/likwid
	cp -r "$1/usr/share/lua" usr/share
	cp -r "$1/usr/share/likwid/perfgroups" usr/share/likwid
}

# Debian ships the validation programs as source alone.
pack_papi()
{
	local system=$1 lib=$1/usr/lib/x86_64-linux-gnu scratch program

	copy_elf "$system" usr/bin/papi_{avail,command_line,component_avail,cost}
	scratch=$(mktemp -d)
	cp "$system"/usr/share/doc/papi-examples/examples/{testlib,validation_tests}/*.[ch] "$scratch"
	(
		cd "$scratch"
		quietly gcc -O2 -w -I. "-I$system/usr/include" -c test_utils.c display_error.c \
			cache_helper.c matrix_multiply.c ./*_testcode.c
		ar rcs common.a ./*.o
	)
	mkdir -p usr/libexec/papi
	for program in "$scratch"/{papi_*,cycles_validation}.c; do
		quietly gcc -O2 -w "-I$scratch" "-I$system/usr/include" "$program" "$scratch/common.a" \
			"-L$lib" "-Wl,-rpath-link,$lib" -lpapi -lm \
			-o "usr/libexec/papi/$(basename "$program" .c)"
	done
	rm -r "$scratch"
}

# Linux's own SGX selftest.
pack_sgx()
{
	local scratch to=$PWD/usr/libexec/sgx

	copy_elf "$1" usr/lib/x86_64-linux-gnu/libcrypto.so.3
	scratch=$(mktemp -d)
	mkdir -p "$to"
	(
		cd "$scratch"
		unpack_linux_source 6.12 tools/include arch/x86/include/{asm/{sgx,enclu}.h,uapi/asm/sgx.h} \
			tools/testing/selftests/{sgx,x86,lib.mk,kselftest.h,kselftest_harness.h}
		quietly env -u MAKEFLAGS make -C tools/testing/selftests/sgx
		cp tools/testing/selftests/sgx/{test_sgx,test_encl.elf} "$to"
	)
	rm -r "$scratch"
}

pack_prometheus()
{
	copy_elf "$1" usr/bin/prom{etheus,tool} usr/lib/x86_64-linux-gnu/libmicrohttpd.so.12
}

# Compiling the standard library at each import would take seconds in a guest.
pack_python()
{
	copy_elf "$1" usr/bin/python3 "$1"/usr/lib/python3.*/lib-dynload/{_ctypes,_json,mmap}.*
	tar -c -C "$1" --exclude={lib-dynload,test,unittest,asyncio,email,xml,pydoc_data,lib2to3} \
		usr/lib/python3.11 | tar -x
	quietly /usr/bin/python3 -m compileall -q --invalidation-mode unchecked-hash usr/lib/python3.11
}

# In place of the tool "python", with nearly all of the standard library.
pack_pytest()
{
	copy_elf "$1" usr/bin/python3 "$1"/usr/lib/python3.*/lib-dynload/{_contextvars,_ctypes,_decimal,_json,_uuid,mmap,termios}.*
	tar -c -C "$1" --exclude={lib-dynload,test,pydoc_data,lib2to3,pygments} usr/lib/python3{.11,} | tar -x
	quietly /usr/bin/python3 -m compileall -q --invalidation-mode unchecked-hash usr/lib/python3*
}

pack_suites()
{
	copy_elf "$1" usr/lib/x86_64-linux-gnu/lib{benchmark.so.1debian,gfortran.so.5,gomp.so.1} \
		usr/lib/x86_64-linux-gnu/lib{likwid.so.5.2,papi.so.7.0}
}

# build_suites SYSTEM DIR: programs that know nothing of rawpmc, against Debian's libraries.
build_suites()
{
	local lib=$1/usr/lib/x86_64-linux-gnu from=$TOP/tests/adapters
	local flags=(-O2 -pthread "-I$1/usr/include" "-L$lib" "-Wl,-rpath-link,$lib" "-I$TOP/tests/selftests")
	local counted=("-I$TOP"/{lib,uapi,adapters/benchmark} -include rawpmc-benchmark.hpp)

	gcc "${flags[@]}" -fopenmp -DLIKWID_PERFMON "$from/likwid.c" -llikwid -o "$2/with-likwid"
	gfortran "${flags[@]}" "$from/likwid.f90" -llikwid -o "$2/with-likwid-fortran"
	gcc "${flags[@]}" "$from/papi.c" -lpapi -o "$2/with-papi"
	g++ "${flags[@]}" -c "$from/suite.cpp" -o "$2/suite.o"
	g++ "${flags[@]}" "$2/suite.o" -lbenchmark_main -lbenchmark -o "$2/suite-plain"
	g++ "${flags[@]}" "${counted[@]}" -Wall -Wextra -Werror -c "$from/suite.cpp" -o "$2/suite.o"
	g++ "${flags[@]}" "$2/suite.o" -lbenchmark_main -lbenchmark -o "$2/suite"
	rm "$2/suite.o"
	cp "$1/usr/share/likwid/perfgroups/skylake/BRANCH.txt" "$2"
}

# tool_system NAME: print the tool's unpacked packages, whose headers and libraries a build can use.
tool_system()
{
	[[ $1 && ${TOOL_PACKAGES[$1]-} ]] || die "no tool '$1'; choose from: ${!TOOL_PACKAGES[*]}"
	# shellcheck disable=SC2086
	cached "system-$1" unpack_system bookworm amd64 ${TOOL_PACKAGES[$1]}
}

# stage_tool NAME KERNEL_DIR DIR: add the tool to DIR, which becomes the guest's /.
stage_tool()
{
	local system files

	[[ $(<"$2/arch") == amd64 ]] || die "--with needs a 64-bit kernel"
	system=$(tool_system "$1")
	files=$(cached "tool-$1" "pack_$1" "$system")
	cp -r "$files"/* "$3"
	if [[ $1 == suites ]]; then
		mkdir -p "$3/usr/libexec/suites"
		build_suites "$system" "$3/usr/libexec/suites"
	fi
	if [[ $1 == python || $1 == pytest ]]; then
		install -D -t "$3/usr/lib/python3.11/rawpmc" "$TOP"/python/rawpmc/*.py
		install -D -t "$3/rawpmc/python" "$TOP"/tests/python/*.py
	fi
	if [[ $1 == kexec ]]; then
		[[ -e $2/vmlinuz ]] || die "the debug kernel is built without kexec"
		mkdir -p "$3/boot"
		cp "$2/vmlinuz" "$3/boot"
	fi
}
