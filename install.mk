# SPDX-License-Identifier: GPL-2.0
# Installation and packages; see docs/install.md. Included by the top Makefile.

BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UDEVDIR ?= /etc/udev/rules.d
UNITDIR ?= $(PREFIX)/lib/systemd/system
KERNEL_RELEASE ?= $(shell uname -r)
# Linux's source, as a directory or an archive, for the event tables; empty to go without.
TABLES ?= $(shell ls -v /usr/src/linux-source-*.tar* 2>/dev/null | tail -n 1)
DKMSDIR := /usr/src/rawpmc-$(VERSION)

LIBRARIES := $(CORE_SONAME) $(SONAME) librawpmc.so librawpmc.a
MAN_PAGES := $(wildcard docs/man/*.[1-9])
man_path = $(DATADIR)/man/man$(subst .,,$(suffix $1))/$1
man_names = $(shell sed -n '/^\.SH NAME/{n; s/ \\- .*//; s/,//g; p; q}' $1)

# FROM:TO. One list serves install and uninstall.
PROGRAMS := $(B)/rawpmc:$(BINDIR)/rawpmc
PLAIN_FILES := $(foreach name,$(LIBRARIES),$(B)/$(name):$(LIBDIR)/$(name)) \
	$(foreach name,$(ADAPTERS),$(B)/$(name):$(LIBDIR)/rawpmc/$(name)) \
	adapters/benchmark/rawpmc-benchmark.hpp:$(INCLUDEDIR)/rawpmc-benchmark.hpp \
	$(B)/rawpmc.pc:$(LIBDIR)/pkgconfig/rawpmc.pc \
	$(foreach header,$(wildcard lib/rawpmc*.h),$(header):$(INCLUDEDIR)/$(notdir $(header))) \
	uapi/linux/rawpmc.h:$(INCLUDEDIR)/linux/rawpmc.h \
	$(foreach page,$(MAN_PAGES),$(page):$(call man_path,$(notdir $(page)))) \
	packaging/rawpmc-export.service:$(UNITDIR)/rawpmc-export.service \
	completion/rawpmc.bash:$(DATADIR)/bash-completion/completions/rawpmc \
	completion/_rawpmc:$(DATADIR)/zsh/site-functions/_rawpmc
# PAGE:LINK, for each further name in a page's NAME section.
MAN_LINKS = $(foreach page,$(filter %.3,$(MAN_PAGES)),\
	$(foreach link,$(filter-out $(notdir $(page)),$(addsuffix .3,$(call man_names,$(page)))),\
		$(notdir $(page)):$(call man_path,$(link))))
MODULE_SOURCES := Kbuild VERSION uapi/linux/rawpmc.h $(wildcard kmod/*.[ch] kmod/*/*.[ch])
SOURCES := Makefile install.mk Kbuild CHANGELOG.md LICENSE README.md VERSION adapters base cli \
	completion docs examples kmod lib packaging python uapi

from = $(word 1,$(subst :, ,$1))
to = "$(DESTDIR)$(word 2,$(subst :, ,$1))"

define install_file
install -D -m $1 $(call from,$2) $(call to,$2)

endef

# Steps for the live system are left out of a staged installation, and of a user's own.
on_live_system = $(if $(DESTDIR)$(filter-out 0,$(shell id -u)),,$1)

.PHONY: install uninstall install-dkms uninstall-dkms forget-dkms deb rpm FORCE

install: $(foreach file,$(PROGRAMS) $(PLAIN_FILES),$(call from,$(file)))
	$(foreach file,$(PROGRAMS),$(call install_file,755,$(file)))
	$(foreach file,$(PLAIN_FILES),$(call install_file,644,$(file)))
	$(foreach link,$(MAN_LINKS),ln -sf $(call from,$(link)) $(call to,$(link)) &&) true
	$(if $(TABLES),$(B)/rawpmc tables install --to "$(DESTDIR)$(DATADIR)/rawpmc" "$(TABLES)",\
		@echo "No linux-source package, so no event tables; see 'rawpmc tables --help'.")
	$(call on_live_system,ldconfig)

uninstall:
	$(RM) $(foreach file,$(PROGRAMS) $(PLAIN_FILES) $(MAN_LINKS),$(call to,$(file)))
	$(RM) -r "$(DESTDIR)$(DATADIR)/rawpmc/pmu-events"
	rmdir "$(DESTDIR)$(DATADIR)/rawpmc" "$(DESTDIR)$(LIBDIR)/rawpmc" 2>/dev/null || true
	$(call on_live_system,ldconfig)

install-dkms: forget-dkms
	$(call on_live_system,@command -v dkms >/dev/null || { echo "Install dkms first." >&2; exit 1; })
	$(foreach file,$(MODULE_SOURCES),$(call install_file,644,$(file):$(DKMSDIR)/$(file)))
	sed 's/#MODULE_VERSION#/$(VERSION)/' packaging/dkms.conf >"$(DESTDIR)$(DKMSDIR)/dkms.conf"
	install -D -m 644 packaging/60-rawpmc.rules "$(DESTDIR)$(UDEVDIR)/60-rawpmc.rules"
	$(call on_live_system,groupadd --force --system rawpmc)
	$(call on_live_system,dkms install rawpmc/$(VERSION) -k $(KERNEL_RELEASE))

uninstall-dkms: forget-dkms
	$(RM) "$(DESTDIR)$(UDEVDIR)/60-rawpmc.rules"
	$(call on_live_system,test ! -c /dev/rawpmc || chgrp root /dev/rawpmc)
	$(call on_live_system,! getent group rawpmc >/dev/null || groupdel rawpmc)

# Or DKMS would keep a module that it built from older sources of the same version.
forget-dkms:
	$(call on_live_system,test ! -d /var/lib/dkms/rawpmc/$(VERSION) || \
		dkms remove rawpmc/$(VERSION) --all)
	$(RM) -r "$(DESTDIR)$(DKMSDIR)"

# It is rewritten only when a directory changes, and then the CLI learns its new PREFIX too.
$(B)/rawpmc.pc: lib/rawpmc.pc.in FORCE
	@mkdir -p $(@D)
	@text=$$(sed -e '/^#/d' -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
		-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|' $<); \
		echo "$$text" | cmp -s - $@ || echo "$$text" >$@

$(B)/obj/lib/events/locate.o $(B)/obj/cli/measure/markers.o: $(B)/rawpmc.pc

# In a copy, since dpkg-buildpackage cleans its tree and writes beside it.
deb:
	$(RM) -r $(B)/deb
	mkdir -p $(B)/deb/rawpmc
	cp -r $(SOURCES) debian $(B)/deb/rawpmc
	cd $(B)/deb/rawpmc && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	@ls $(B)/deb/*.deb

rpm:
	$(RM) -r $(B)/rpm
	mkdir -p $(B)/rpm/SOURCES
	tar -czf $(B)/rpm/SOURCES/rawpmc-$(VERSION).tar.gz --transform 's|^|rawpmc-$(VERSION)/|S' \
		$(SOURCES)
	MAKEFLAGS= rpmbuild -bb $(RPMFLAGS) --define '_topdir $(abspath $(B))/rpm' \
		--define 'rawpmc_version $(VERSION)' packaging/rawpmc.spec
	@ls $(B)/rpm/RPMS/*/*.rpm
