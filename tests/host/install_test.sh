#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make install" into a scratch directory, and a programmer's use of what it puts there.

. tests/tap.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
stage="$scratch/staged root"
prefix=$scratch/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib

# A build of its own, since PREFIX is compiled in.
run_make()
{
	make -s -j"$(nproc)" B=build/installed CFLAGS=-O0 TABLES=tests/data/pmu-events "$@"
}

staged_install()
{
	run_make install install-dkms DESTDIR="$stage" PREFIX=/opt/x
	has_lines "$(find "$stage" ! -type d -printf '%P\n')" opt/x/{bin/rawpmc,lib/librawpmc.so} \
		opt/x/share/man/man{1/rawpmc.1,3/librawpmc.3,4/rawpmc.4} \
		etc/udev/rules.d/60-rawpmc.rules "usr/src/rawpmc-$(<VERSION)/dkms.conf"
	mapfile -t calls < <(grep -oP '\brawpmc_\w+(?=\()' -h lib/rawpmc*.h)
	for call in "${calls[@]}"; do
		grep -q "^\.BI\? .*$call(" "$stage/opt/x/share/man/man3/$call.3"
	done
	for page in docs/man/*.[1-9]; do
		cmp "$page" "$stage/opt/x/share/man/man${page##*.}/${page##*/}"
	done
	diff <(find kmod -name '*.[ch]' ! -name '*.mod.c' | sort) \
		<(find "$stage/usr/src/rawpmc-$(<VERSION)" -path '*/kmod/*.[ch]' -printf '%P\n' | sort)
	grep -qx prefix=/opt/x "$stage/opt/x/lib/pkgconfig/rawpmc.pc"
	grep -qaF /opt/x/share/rawpmc "$stage/opt/x/bin/rawpmc"
}

staged_uninstall()
{
	[[ -d $stage/opt/x ]]
	run_make uninstall uninstall-dkms DESTDIR="$stage" PREFIX=/opt/x
	diff /dev/null <(find "$stage" ! -type d -o -name '*rawpmc*')
}

new_prefix()
{
	run_make install DESTDIR=/ PREFIX="$prefix"
	grep -qaF "$prefix/share/rawpmc" "$prefix/bin/rawpmc"
	"$prefix/bin/rawpmc" explain sample_wide_code --cpu zen4 | grep -F "$prefix/share/rawpmc"
}

versions_agree()
{
	[[ $("$prefix/bin/rawpmc" --version) == "rawpmc $(<VERSION)" ]]
	[[ $(pkg-config --modversion rawpmc) == "$(<VERSION)" ]]
	[[ $(dpkg-parsechangelog -S Version) == "$(<VERSION)" ]]
}

# compiles HEADER COMPILER...
compiles()
{
	echo "#include <$1>" |
		"${@:2}" -pedantic -Wall -Wextra -Werror -fsyntax-only -I"$prefix/include" -
}

cxx_links()
{
	# shellcheck disable=SC2046
	g++ -x c++ -o "$scratch/program" - $(pkg-config --cflags --libs rawpmc) <<-END
		#include <cerrno>
		#include <rawpmc.h>
		int main() { return rawpmc_mark("nobody measures this") != -ENOENT; }
	END
	"$scratch/program"
}

# needs FILE: the libraries that it names.
needs()
{
	readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | grep -v '^ld-linux' | sort | xargs
}

# calling FUNCTION LINKER_ARGUMENT...: build and run a program that needs just that function.
calling()
{
	gcc -x c -o "$scratch/program" - -x none "${@:2}" <<-END
		void $1(void), (*volatile function)(void) = $1;
		int main(void) { return !function; }
	END
	"$scratch/program"
}

marks_need_only_the_core()
{
	calling rawpmc_mark -L"$prefix/lib" -Wl,--no-as-needed -lrawpmc
	[[ $(needs "$scratch/program") == "libc.so.6 librawpmc-core.so.1" ]]
	[[ $(needs "$prefix/lib/librawpmc-core.so.1") == libc.so.6 ]]
	calling rawpmc_session_open -L"$prefix/lib" -lrawpmc
	needs "$scratch/program" | grep -F librawpmc.so.1
}

# The stub is the library as it was in one piece. The real one is found only by the run path.
older_programs_find_the_core()
{
	unset LD_LIBRARY_PATH
	gcc -shared -fPIC -x c -o "$scratch/stub.so" -Wl,-soname,librawpmc.so.1 \
		-Wl,--version-script=lib/librawpmc.map - <<<'void rawpmc_mark(void) {}'
	calling rawpmc_mark "$scratch/stub.so" "-Wl,-rpath,$prefix/lib"
}

exports_match_header()
{
	diff <(sed -n '/^static/d; s/^[a-zA-Z].*[ *]\(rawpmc_[a-z_]*\)(.*/\1/p' lib/rawpmc*.h | sort -u) \
		<(nm -D --defined-only "$prefix"/lib/librawpmc*.so.1 | sed -n 's/.* T \(.*\)@@RAWPMC_[0-9]*$/\1/p' | sort)
}

# link_example NAME LINKER_ARGUMENT...
link_example()
{
	gcc -o "$scratch/$1" "examples/$1.c" -I"$prefix/include" "${@:2}"
	{ "$scratch/$1" 2>&1 || true; } | grep usage
}

check "install honours DESTDIR and PREFIX" staged_install
check "uninstall leaves no file" staged_uninstall
check "another PREFIX reaches the program" new_prefix
check "the versions agree" versions_agree
for header in rawpmc.h linux/rawpmc.h; do
	check "$header is C99" compiles $header gcc -x c -std=c99
	check "$header is C++11" compiles $header g++ -x c++ -std=c++11
done
check "a C++ program links by pkg-config" cxx_links
check "a program that only marks loads only the core" marks_need_only_the_core
check "one that was linked with the whole library still runs" older_programs_find_the_core
check "the library exports its header, versioned" exports_match_header
# shellcheck disable=SC2046
check "the example links statically by pkg-config" link_example count "$prefix/lib/librawpmc.a" \
	$(pkg-config --static --libs rawpmc)
finish
