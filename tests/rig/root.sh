# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2164 # common.sh sets -e.
# The guest's root file system: Debian's programs, and the libraries they need.

# system_dir ARCH: print an unpacked Debian system, which is also the compiler's sysroot.
system_dir()
{
	cached "system-$1" unpack_system bookworm "$1" \
		busybox linux-perf msr-tools sudo strace ncurses-base libc6-dev libgcc-12-dev \
		libpfm4-dev libjansson-dev libdw-dev libelf-dev libncurses-dev zlib1g-dev \
		libglib2.0-dev libsmartcols-dev
}

# archive DIR: print its contents as an initramfs.
archive()
{
	(cd "$1" && find . -mindepth 1 | cpio --quiet -o -H newc -R 0:0)
}

# copy_elf SYSTEM FILE...: copy files of SYSTEM here, with the shared libraries they need.
copy_elf()
{
	local system=$1 file needed

	for file in "${@:2}"; do
		file=${file#"$system"/}
		[[ ! -e $file ]] || continue
		install -D "$system/$file" "$file"
		for needed in $(objdump -p "$file" | awk '$1 == "NEEDED" { print $2 }'); do
			copy_elf "$system" "$(find "$system"/usr/{lib/*-linux-gnu,libexec/sud[o]} \
				-maxdepth 1 -name "$needed" -print -quit)"
		done
	done
}

# pack_root SYSTEM...: make root.cpio from the programs of the first and the libraries of all.
pack_root()
{
	local system applet

	mkdir -p root/{bin,dev,out,proc,root,run,sys,tmp,usr/{bin,lib},var/lib} && cd root
	ln -s usr/lib lib
	ln -s usr/lib lib64
	ln -s bin sbin
	for system; do
		copy_elf "$system" "$system"/usr/lib/*-linux-gnu/lib{m,dl,pthread,gcc_s,pfm}.so.? \
			"$system"/usr/lib/*-linux-gnu/lib{jansson,dw,ncurses,ncursesw,glib-2.0,smartcols}.so.?
		(cd usr/lib && ln -sf ./*-linux-gnu/ld-linux* .)
	done
	copy_elf "$1" usr/bin/{busybox,perf,strace,sudo} usr/sbin/{rdmsr,wrmsr} \
		usr/libexec/sudo/sudoers.so "$1"/usr/lib/*-linux-gnu/security/pam_permit.so
	chmod u+s usr/bin/sudo
	cp -r "$1/usr/lib/terminfo" usr/lib
	# Not in /usr/bin, where kselftest's runner would take "timeout" for GNU's.
	for applet in $("$(system_dir amd64)/usr/bin/busybox" --list); do
		ln -s /usr/bin/busybox "bin/$applet"
	done
	ln -s busybox usr/bin/env
	cd ..
	archive root >root.cpio
	rm -r root
}

# root_cpio ARCH: print the path of the archive. A 64-bit guest also runs 32-bit programs.
root_cpio()
{
	local own i386 dir

	own=$(system_dir "$1")
	i386=$(system_dir i386)
	dir=$(cached "root-$1" pack_root "$own" "$i386")
	echo "$dir/root.cpio"
}
