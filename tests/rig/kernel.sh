# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2164 # common.sh sets -e.
# Guest kernels. Each is a directory that holds:
#
#   arch      "amd64" or "i386"
#   vmlinux   the kernel, uncompressed, which QEMU enters directly
#   bzImage   in its place for the debug kernel: KASAN crashes on the direct (PVH) way in
#   vmlinuz   the kernel as Debian ships it, for kexec
#   headers   KDIR for building modules
#   modules/  the few modules that every guest has in /modules
#   kvm/      those that make a guest a KVM host
#   tools/    for a kernel of another Debian release, a root with that release's compiler

# uncompress_kernel BZIMAGE: print the ELF file inside it (Documentation/x86/boot.rst).
uncompress_kernel()
{
	local sectors offset length

	sectors=$(od -An -tu1 -j $((0x1f1)) -N1 "$1")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$1")
	# The last four bytes give the size. Debian's zstd also reads xz and gzip.
	dd if="$1" status=none iflag=skip_bytes,count_bytes bs=1M \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) | zstd -dc
}

# keep_modules DIR NAME...: copy there those that the kernel in ./image does not have built in.
keep_modules()
{
	local name module

	mkdir "$1"
	for name in "${@:2}"; do
		module=$(find image -name "$name.ko*")
		[[ ! $module ]] || zstd -dcf "$module" >"$1/$name.ko"
	done
}

unpack_debian_kernel()
{
	local suite=$1 arch=$2 headers=$3 names

	echo "$arch" >arch
	mkdir image
	names=$(with_dependencies "$suite" "$arch" "${headers/headers/image}" |
		grep -E '^linux-(image|binary|modules)-[0-9]')
	# shellcheck disable=SC2086
	(cd image && unpack "$suite" "$arch" $names)
	cp "$(find image -name 'vmlinuz*' -type f)" vmlinuz
	uncompress_kernel vmlinuz >vmlinux
	keep_modules modules msr cpuid rapl intel-uncore \
		virtio{,_ring,_pci_legacy_dev,_pci_modern_dev,_pci,_mmio,_blk}
	keep_modules kvm irqbypass kvm ccp kvm-amd
	rm -r image

	if [[ $suite == bookworm ]]; then
		names=$(with_dependencies "$suite" "$arch" "$headers" | grep -E '^linux-(headers|kbuild)')
		# shellcheck disable=SC2046
		unpack "$suite" "$arch" $(grep headers <<<"$names")
		unpack "$suite" amd64 "$(grep kbuild <<<"$names")"
	else
		mkdir tools
		(cd tools && unpack_system "$suite" amd64 "$headers" make bash dash coreutils diffutils \
			findutils grep sed mawk binutils libc6-dev && ln -s mawk usr/bin/awk)
	fi
	ln -s "$(find . -path '*/usr/src/*' -name Module.symvers -printf '%h')" headers
	# Debian's Makefile names the common headers by their installed path.
	# shellcheck disable=SC2016
	sed -i 's|/usr/src/|$(dir $(realpath $(lastword $(MAKEFILE_LIST))))../|' headers/Makefile
}

build_debug_kernel()
{
	local lost

	mkdir headers modules
	echo amd64 >arch
	cd headers
	unpack_linux_source 6.1
	make -s tinyconfig >/dev/null
	cat "$RIG/debug.config" >>.config
	quietly make olddefconfig
	lost=$(grep ^CONFIG "$RIG/debug.config" | grep -vxFf .config) &&
		die "the debug kernel's configuration lost: $lost"
	say "compiling the debug kernel, which takes 10 minutes or more"
	make -j"$(nproc)" bzImage modules | awk 'NR % 100 == 0 { print "rig: " NR " files"; fflush() }'
	mv arch/x86/boot/bzImage ..
	find . -name '*.[oa]' -not -path './tools/*' -not -path './scripts/*' -delete
	rm -r drivers Documentation sound
}

# kernel_dir NAME: print that kernel's directory.
kernel_dir()
{
	local name suite arch headers

	if [[ $1 == debug ]]; then
		cached kernel-debug build_debug_kernel "$(table "$RIG/debug.config")"
		return
	fi
	while read -r name suite arch headers; do
		[[ $name == "$1" ]] || continue
		cached "kernel-$name" unpack_debian_kernel "$suite" "$arch" "$headers"
		return
	done < <(table "$RIG/kernels")
	die "no kernel '$1'; choose from: $(table "$RIG/kernels" | cut -d' ' -f1 | xargs) debug"
}
