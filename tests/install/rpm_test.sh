#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the rpm packages declare, and the systemd unit. clean_root_test.sh installs them.

. tests/tap.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root
version=$(<VERSION)
unit=$root/usr/lib/systemd/system/rawpmc-export.service

build_and_unpack()
{
	local package

	make -s rpm B="$scratch" RPMFLAGS=--nodeps
	mkdir "$root"
	for package in rawpmc{,-dkms,-libs,-devel} python3-rawpmc; do
		rpm2cpio "$scratch"/rpm/RPMS/*/"$package-$version"-*.rpm | cpio -idD "$root"
	done
}

libraries_are_required()
{
	rpm -qp --requires "$scratch"/rpm/RPMS/*/"rawpmc-$version"-*.rpm | grep '^libpfm\.so'
	rpm -qp --provides "$scratch"/rpm/RPMS/*/rawpmc-libs-*.rpm | grep '^librawpmc\.so\.1'
}

systemd_accepts_the_unit()
{
	sed "s|^ExecStart=|&$root/usr/bin/|" "$unit" >"$scratch/${unit##*/}"
	diff /dev/null <(systemd-analyze verify --man=no "$scratch/${unit##*/}" 2>&1)
	# Out of 100, where a service without any restriction gets 96.
	systemd-analyze security --offline=yes --threshold=20 "$unit"
	diff /dev/null <(find "$root" -name '*.wants' -o -name '*.preset')
}

tests/rig/setup build install
check "make rpm gives five packages" build_and_unpack
check "rpm found the shared libraries" libraries_are_required
check "systemd accepts the unit, which is confined and not enabled" systemd_accepts_the_unit
finish
