# SPDX-License-Identifier: GPL-2.0
# "make rpm" builds this, and defines rawpmc_version.

%{!?_unitdir:%global _unitdir /usr/lib/systemd/system}
%{!?_udevrulesdir:%global _udevrulesdir /usr/lib/udev/rules.d}
%{!?python3_sitelib:%global python3_sitelib /usr/lib/python3/site-packages}
%global directories B=build PREFIX=%{_prefix} LIBDIR=%{_libdir} UDEVDIR=%{_udevrulesdir} UNITDIR=%{_unitdir}

Name: rawpmc
Version: %{rawpmc_version}
Release: 1%{?dist}
Summary: Exact, raw counts from the x86 performance counters
License: GPL-2.0-only AND MIT
Source0: %{name}-%{version}.tar.gz
ExclusiveArch: x86_64 %{ix86}
BuildRequires: binutils-devel gcc libpfm-devel make python3-devel
BuildRequires: pkgconfig(jansson) pkgconfig(libdw) pkgconfig(libelf) pkgconfig(libmicrohttpd)
BuildRequires: pkgconfig(glib-2.0) pkgconfig(ncursesw) pkgconfig(smartcols) pkgconfig(zlib)
Recommends: %{name}-dkms = %{version}-%{release}
Recommends: binutils libmicrohttpd
Suggests: curl gnuplot

%description
rawpmc programs the performance counters of chosen CPUs itself, and reports
their counts for each interval, unscaled. This package has the command.
Counting needs the module in rawpmc-dkms.

%package dkms
Summary: Kernel module source for rawpmc
License: GPL-2.0-only
BuildArch: noarch
Requires: dkms openssl
Requires(pre): shadow-utils
Requires(posttrans): dkms
Requires(preun): dkms

%description dkms
The module, which DKMS builds for each installed kernel, and the udev rule
that lets group rawpmc use it.

%package libs
Summary: Shared library of rawpmc
License: MIT

%description libs
The library, with which a program counts its own events, makes a measurement,
reads one, or marks its regions.

%package devel
Summary: Development files for rawpmc
License: MIT AND GPL-2.0-only WITH Linux-syscall-note
Requires: %{name}-libs%{?_isa} = %{version}-%{release}

%description devel
The headers, the static library and the manual pages of librawpmc.

%package -n python3-%{name}
Summary: Python package of rawpmc
License: MIT
BuildArch: noarch
Requires: python3 >= 3.9
Requires: %{name}-libs = %{version}-%{release}

%description -n python3-%{name}
Counting from Python, live rows, and recordings as columns for pandas.

%prep
%setup -q

%build
%{?set_build_flags}
export GLIB_LIBS=-lglib-2.0
# objcopy cannot hide the names in objects that are made for link-time optimisation.
%make_build user %{directories} CFLAGS="${CFLAGS:--O2 -g} -fno-lto"

%install
# Linux's event tables are left to "rawpmc tables install".
%make_install install-dkms %{directories} TABLES=
install -D -m 644 -t %{buildroot}%{python3_sitelib}/rawpmc python/rawpmc/*.py python/rawpmc/py.typed

%check
test "$(build/rawpmc --version)" = "rawpmc %{version}"

%pre dkms
getent group rawpmc >/dev/null || groupadd --system rawpmc

# This comes after the older package's preun, which would remove a module of the same version.
%posttrans dkms
for headers in /lib/modules/*/build; do
	kernel=${headers#/lib/modules/}
	[ ! -e "$headers" ] || dkms install rawpmc/%{version} -k "$(dirname "$kernel")" || :
done

%preun dkms
dkms remove rawpmc/%{version} --all || :

%post libs -p /sbin/ldconfig

%postun libs -p /sbin/ldconfig

%files
%license LICENSE
%doc README.md CHANGELOG.md docs/*.md docs/*.png docs/*.svg
%{_bindir}/rawpmc
%{_libdir}/rawpmc
%{_unitdir}/rawpmc-export.service
%{_datadir}/bash-completion/completions/rawpmc
%{_datadir}/zsh/site-functions/_rawpmc
%{_mandir}/man[125-9]/*

%files dkms
%license LICENSE
/usr/src/rawpmc-%{version}
%{_udevrulesdir}/60-rawpmc.rules
%{_mandir}/man4/*

%files libs
%license LICENSE
%{_libdir}/librawpmc*.so.*

%files devel
%{_includedir}/rawpmc*.h
%{_includedir}/rawpmc-benchmark.hpp
%{_includedir}/linux/rawpmc.h
%{_libdir}/librawpmc.a
%{_libdir}/librawpmc.so
%{_libdir}/pkgconfig/rawpmc.pc
%{_mandir}/man3/*

%files -n python3-%{name}
%license LICENSE
%{python3_sitelib}/rawpmc
