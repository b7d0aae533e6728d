#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install the last commit in new Debian systems as docs/install.md says: from a clone, from the
# Debian packages and from the rpm packages. Boot each, use rawpmc there, remove it, and look for
# what is left.

. tests/rig/common.sh
. tests/rig/debian.sh
. tests/rig/kernel.sh
. tests/rig/root.sh
. tests/rig/machine.sh
. tests/tap.sh

as_root()
{
	if ((EUID == 0)); then
		"$@"
	else
		sudo -n "$@"
	fi
}

# A kernel with its headers and the guest script's tools, but nothing that the packages depend on.
bootstrap()
{
	# shellcheck disable=SC2016 # mmdebstrap gives the hook its $1.
	sources_list bookworm | as_root mmdebstrap --variant=apt --skip=cleanup/apt/lists \
		--include=linux-image-amd64,linux-headers-amd64,systemd,udev,python3,pkgconf,procps,curl \
		--essential-hook='cd "$1" && mkdir -p etc/initramfs-tools/conf.d &&
			printf "%s\n" MODULES=list COMPRESS=gzip >etc/initramfs-tools/conf.d/rig' \
		--customize-hook='printf "%s\n" virtio_pci virtio_blk ext4 >>"$1/etc/initramfs-tools/modules" &&
			chroot "$1" update-initramfs -u' bookworm - - >root.tar
}

# inside LINE: run a shell line as the system's root, who cannot load modules into this kernel.
inside()
{
	as_root bwrap --bind "$system" / --dev /dev --proc /proc --unshare-pid --die-with-parent \
		--cap-drop CAP_SYS_MODULE --ro-bind /etc/resolv.conf /etc/resolv.conf \
		--ro-bind /etc/hosts /etc/hosts --bind "$work/share" /mnt \
		--bind "$RIG_CACHE/install-debs" /var/cache/apt/archives --chdir / --clearenv \
		--setenv PATH /usr/local/bin:/usr/sbin:/usr/bin --setenv HOME /root \
		--setenv DEBIAN_FRONTEND noninteractive sh -ec "$1"
}

new_system()
{
	as_root rm -rf "$system"
	as_root mkdir "$system"
	as_root tar -xf "$base/root.tar" -C "$system" --numeric-owner --exclude='./dev/?*'
	apt-config dump Acquire::http::Proxy Acquire::https::Proxy >"$work/share/apt.conf"
	inside 'cp /mnt/apt.conf /etc/apt/apt.conf
		echo "APT::Get::Assume-Yes 1; APT::Install-Recommends 0;" >>/etc/apt/apt.conf
		echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/unsafe-io
		apt-get -q update'
}

build_packages()
{
	new_system
	inside 'apt-get -q install git dkms lintian
		git clone -q file:///mnt/origin.git /tmp/checkout
		cd /tmp/checkout
		apt-get -q build-dep ./
		make deb
		cp build/deb/*.deb /mnt'
}

# Debian keeps libraries and Python's packages in other places than Fedora does.
build_rpms()
{
	inside 'apt-get -q install rpm
		printf "%s\n" "%_libdir /usr/lib/x86_64-linux-gnu" \
			"%python3_sitelib /usr/lib/python3/dist-packages" >/root/.rpmmacros
		make -C /tmp/checkout rpm RPMFLAGS=--nodeps
		cp /tmp/checkout/build/rpm/RPMS/*/*.rpm /tmp/checkout/examples/read_ring.py /mnt'
}

install_source()
{
	# shellcheck disable=SC2016
	inside 'cd /tmp/checkout
		make -j"$(nproc)" user
		make install install-dkms KERNEL_RELEASE="$(ls /lib/modules)"
		apt-get -q install python3-pip python3-setuptools python3-wheel
		pip install --no-index --no-build-isolation --break-system-packages ./python'
}

install_packages()
{
	new_system
	inside 'apt-get -q install /mnt/*.deb libmicrohttpd12'
}

# rpm knows nothing of Debian's packages, so it cannot check what it depends on.
install_rpms()
{
	new_system
	inside 'apt-get -q install rpm dkms binutils libdw1 libglib2.0-0 libjansson4 libmicrohttpd12 \
			libncursesw6 libpfm4 openssl
		rpm --install --nodeps --force-debian /mnt/*.rpm'
}

module_is_built_and_signed()
{
	inside 'dkms status' | grep '^rawpmc/.*: installed'
	inside 'grep -a "Module signature appended" /lib/modules/*/updates/dkms/rawpmc.ko' >/dev/null
}

build_reader()
{
	sed -n '/^\.EX/,/^\.EE/{/^\./d; s/\\-/-/g; s/\\&//; s/\\e/\\/g; p}' docs/man/librawpmc.3 \
		>"$work/share/reader.c"
	inside 'apt-get -q install gcc libc6-dev'
	# shellcheck disable=SC2016
	inside 'gcc -Wall -Werror -o /opt/reader /mnt/reader.c $(pkg-config --cflags --libs rawpmc)'
}

# boot_system PYTHON_EXAMPLE: leave tests/install/guest's output in $work/output.
boot_system()
{
	rm -f "$work"/{disk,output}
	as_root cp tests/install/guest "$system/opt/guest"
	inside "cp $1 /opt/read_ring.py; useradd -G rawpmc member; useradd stranger"
	truncate -s 4G "$work/disk"
	as_root mke2fs -q -t ext4 -O ^has_journal -d "$system" "$work/disk"
	inside 'userdel member; userdel stranger; rm /opt/*; cp -L /vmlinuz /initrd.img /mnt
		chmod 644 /mnt/vmlinuz /mnt/initrd.img'
	cd "$work"
	timeout 900 "${qemu[@]}" -serial file:output -kernel share/vmlinuz -initrd share/initrd.img \
		-append "${KERNEL_ARGUMENTS[*]} root=/dev/vda rw fsck.mode=skip init=/lib/systemd/systemd \
		systemd.run=/opt/guest"
	awk -f "$RIG/kernel-log.awk" console
	grep -q '^finished' output || { cat console output && false; }
}

guest_passed()
{
	has_lines "$(tr -d '\r' <"$work/output")" "passed: $1"
}

# Logs, backups and the test's own files may still have the name.
nothing_is_left()
{
	inside "$1"
	diff /dev/null <(inside 'find / -xdev \( -path /mnt -o -path /tmp -o -path /var/log \) -prune -o \
			-iname "*rawpmc*" -print
		grep -rl rawpmc /etc /lib/modules/*/modules.* /var/lib/dpkg/status | grep -v -- "-$"')
}

# use_and_remove ROUTE PYTHON_EXAMPLE REMOVAL [STEP_THAT_DOES_NOT_APPLY]
use_and_remove()
{
	local step

	check "$1: DKMS built and signed the module" module_is_built_and_signed
	check "$1: the man page's program builds by pkg-config" build_reader
	check "$1: the system boots" boot_system "$2"
	for step in $(tests/install/guest --list); do
		[[ $step == "${4-}" ]] || check "$1: ${step//_/ }" guest_passed "$step"
	done
	check "$1: removal leaves nothing" nothing_is_left "$3"
}

if ! as_root true 2>/dev/null; then
	echo "1..0 # SKIP making a Debian system needs root, or sudo without a prompt"
	exit
fi
tests/rig/setup install
base=$(cached clean-root bootstrap)
cpu=skylake kernel=6.1 smp=3 append='' kvm='' realtime=yes
describe_machine

work=$(mktemp -d)
trap 'as_root rm -rf "$work"' EXIT
system=$work/system
chmod 755 "$work"
mkdir -p "$work/share" "$RIG_CACHE/install-debs/partial"
git clone -q --bare --no-local . "$work/share/origin.git"
as_root chown -R 0 "$work/share/origin.git"
set +e

check "make deb works in a clone" build_packages
((tap_status == 0)) || { finish; exit; }
check "the packages are lintian-clean" inside \
	'lintian --allow-root --fail-on error,warning /tmp/checkout/build/deb/*.changes'
check "make rpm works in a clone" build_rpms
check "source: it installs" install_source
use_and_remove source /tmp/checkout/examples/read_ring.py \
	'make -C /tmp/checkout uninstall uninstall-dkms
	pip uninstall --yes --break-system-packages rawpmc && rm -rf /root/.cache'
check "packages: they install" install_packages
use_and_remove packages /usr/share/doc/librawpmc-dev/examples/read_ring.py \
	"apt-get -q purge '*rawpmc*'"
check "rpm: they install" install_rpms
# They have no event tables, and they leave their group, as Fedora's guidelines ask.
use_and_remove rpm /mnt/read_ring.py \
	'rpm --query --all | xargs rpm --erase --nodeps --force-debian && groupdel rawpmc' \
	tables_name_the_events
finish
