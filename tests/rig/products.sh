# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Build rawpmc and its selftests for a guest.

# user_dir ARCH: where they are built. A 64-bit guest runs the very files that "make" builds.
user_dir()
{
	if [[ $1 == amd64 ]]; then
		echo build
	else
		echo "build/$1"
	fi
}

# Guests start side by side. The lock lasts until the calling shell ends.
lock_build()
{
	mkdir -p "$BUILD"
	exec 7>"$BUILD/lock"
	flock 7
}

# make_for ARCH ARG...: run make with the compiler and libraries of that architecture.
make_for()
{
	local system lib iberty tools=()

	if [[ $1 == i386 ]]; then
		system=$(system_dir i386)
		lib=$system/usr/lib/i386-linux-gnu
		iberty=$(cached libiberty-i386 unpack bookworm i386 libiberty-dev)
		# libmicrohttpd is opened at run time, so this machine's header for it will do.
		tools=("CC=gcc -m32 --sysroot=$system -B$system/usr/lib/gcc/i686-linux-gnu/12 -B$lib"
			"CPPFLAGS=-idirafter /usr/include"
			"LDFLAGS=-Wl,-rpath-link,$lib -L$iberty/usr/lib/i386-linux-gnu"
			"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR=$system PKG_CONFIG_LIBDIR=$lib/pkgconfig:$system/usr/share/pkgconfig pkg-config")
	fi
	make -s -j"$(nproc)" -C "$TOP" "B=$(user_dir "$1")" "${tools[@]}" "${@:2}" >&2
}

# build_module NAME KERNEL_DIR [ARG...]: build $BUILD/module-NAME/rawpmc.ko. A warning fails it.
build_module()
{
	local tree=$BUILD/module-$1 kernel=$2 inputs sources enter=()

	sources=$(cd "$TOP" && echo Kbuild VERSION kmod/{,*/}*.[ch] uapi/linux/*.h)
	inputs=$(cd "$TOP" && echo "$*" && xargs sha256sum <<<"$sources")
	[[ -e $tree/inputs && $(<"$tree/inputs") == "$inputs" ]] && return

	say "building the module for kernel $1"
	mkdir -p "$tree"
	rm -f "$tree/inputs"
	find "$tree" -name '*.[ch]' -delete
	(cd "$TOP" && xargs cp --parents --preserve=timestamps -t "$tree" <<<"$sources")
	if [[ -d $kernel/tools ]]; then
		enter=(bwrap --setenv LANG C --bind "$kernel/tools" / --dev /dev --proc /proc
			--tmpfs /tmp --ro-bind "$kernel" "$kernel" --bind "$tree" "$tree")
	fi
	if ! "${enter[@]}" make -s -j"$(nproc)" -C "$kernel/headers" "M=$tree" W=1 KCFLAGS=-Werror \
		CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules >"$tree/log" 2>&1 ||
		grep -qiE '(warning|error):' "$tree/log"; then
		sed "s|$tree/||" "$tree/log" >&2
		# Or the next build would pass over the file that warned.
		find "$tree" -name '*.o' -delete
		die "the module does not build cleanly for kernel $1"
	fi
	echo "$inputs" >"$tree/inputs"
}

# stage_event_tables DIR: put perf's tables of core events where rawpmc looks for them.
stage_event_tables()
{
	local linux tables=$1/usr/share/rawpmc/pmu-events

	linux=$(linux_pmu)
	mkdir -p "$tables"
	tar -c -C "$linux/tools/perf/pmu-events/arch/x86" --exclude 'uncore-[!m]*' . |
		tar -x -C "$tables"
}

# stage_products NAME KERNEL_DIR DIR [SUITE...]: build what is stale and lay it out in DIR as the
# guest's /. With suites, build no others, and the 32-bit command only if one of them uses it.
stage_products()
(
	local arch from bin=$3/usr/local/bin suites=("${@:4}") suite file wants_32=yes

	arch=$(<"$2/arch")
	from=$TOP/$(user_dir "$arch")
	mkdir -p "$bin" "$3"/{rawpmc,usr/lib}
	stage_event_tables "$3"
	lock_build

	if [[ -d $TOP/kmod ]]; then
		build_module "$1" "$2"
		objcopy --strip-debug "$BUILD/module-$1/rawpmc.ko" "$3/rawpmc/rawpmc.ko"
	fi
	make_for "$arch" user selftests "SUITES=${suites[*]:-*}"
	cp -r "$from/selftests" "$3/rawpmc"
	if ((${#suites[@]})); then
		wants_32=
		for suite in "${suites[@]}"; do
			! grep -qr --include "${suite}_test.*" rawpmc32 "$TOP/tests/selftests" || wants_32=yes
		done
		# What an earlier build left of the others may be stale.
		for file in "$3"/rawpmc/selftests/rawpmc/*_test{,.s[h]}; do
			suite=${file##*/}
			[[ " ${suites[*]} " == *" ${suite%_test*} "* ]] || rm "$file"
		done
	fi
	cp "$from"/librawpmc*.so.1 "$3/usr/lib"
	find "$from" -maxdepth 1 -name 'librawpmc-*.so' -exec install -D -t "$3/usr/local/lib/rawpmc" {} +
	find "$from/rawpmc" "$from"/example[s] -type f -executable -exec cp -t "$bin" {} +
	if [[ $arch == amd64 && $wants_32 ]]; then
		make_for i386 "$(user_dir i386)/rawpmc"
		cp "$TOP/$(user_dir i386)/rawpmc" "$bin/rawpmc32"
	fi
)
