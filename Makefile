# SPDX-License-Identifier: GPL-2.0
# "make" builds ./rawpmc.ko for the kernel in KDIR, and the rest under build/.

VERSION := $(shell cat VERSION)
KDIR ?= /lib/modules/$(shell uname -r)/build
B ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy
CFLAGS ?= -O2 -g

SONAME := librawpmc.so.1
CORE_SONAME := librawpmc-core.so.1
PACKAGES := jansson libdw libelf ncursesw smartcols zlib

WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wmissing-prototypes -Wformat=2
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DRAWPMC_VERSION='"$(VERSION)"' \
	-DRAWPMC_PREFIX='"$(PREFIX)"' -DRAWPMC_LIBDIR='"$(LIBDIR)"' -I. -Iuapi -Ilib -Icli $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 $(WARNINGS) $(CFLAGS)
CLI_CPPFLAGS = $(patsubst -I%,-isystem%,\
	$(filter-out -D_XOPEN_SOURCE%,$(shell $(PKG_CONFIG) --cflags glib-2.0 $(PACKAGES))))
LIB_CPPFLAGS = $(patsubst -I%,-isystem%,$(shell $(PKG_CONFIG) --cflags jansson zlib))
LIB_LIBS = $(shell $(PKG_CONFIG) --libs jansson zlib) -lpfm -lm -pthread
# These two keep the command's start short: GLib comes from its archive, and the C library, which
# has most of the symbols that are looked up, is searched first.
GLIB_LIBS ?= $(patsubst -lglib-2.0,-l:libglib-2.0.a,$(shell $(PKG_CONFIG) --static --libs glib-2.0))
CLI_LIBS = -Wl,--as-needed -lc $(GLIB_LIBS) $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty \
	$(LIB_LIBS)

objects = $(patsubst %.c,$(B)/obj/%.o,$(wildcard $1))
ABI_OBJS := $(call objects,lib/*.c base/proc.c)
SESSION_OBJS := $(call objects,lib/*/*.c $(filter-out base/proc.c,$(wildcard base/*.c)))
LIB_OBJS := $(ABI_OBJS) $(SESSION_OBJS)
CLI_OBJS := $(call objects,cli/*.c cli/*/*.c)
BASE_OBJS := $(call objects,base/*.c)
ADAPTERS := librawpmc-heap.so librawpmc-likwid.so librawpmc-papi.so
ADAPTER_OBJS := $(call objects,adapters/*/*.c)
EXAMPLES := $(patsubst %.c,$(B)/%,$(wildcard examples/*.c))

.PHONY: all module user clean

all: module user

module:
	@test -d $(KDIR) || { echo "No kernel headers in $(KDIR):" \
		"install linux-headers-$$(uname -r), or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

user: $(B)/rawpmc $(B)/librawpmc.a $(B)/librawpmc.so $(ADAPTERS:%=$(B)/%) $(EXAMPLES)

$(LIB_OBJS): ALL_CFLAGS += -fPIC
$(ADAPTER_OBJS): ALL_CFLAGS += -fPIC -fvisibility=hidden -fno-plt
$(SESSION_OBJS): ALL_CPPFLAGS += $(LIB_CPPFLAGS)
$(CLI_OBJS): ALL_CPPFLAGS += $(CLI_CPPFLAGS)

$(B)/obj/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# One object, whose inner names cannot collide with a program's. A program that only marks or
# reads rings does not pull it in, and needs no other library.
$(B)/obj/lib/sessions.o: $(SESSION_OBJS)
	$(CC) -r -nostdlib -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='rawpmc_*' --keep-global-symbol='__x86.*' $@

$(B)/librawpmc.a: $(ABI_OBJS) $(B)/obj/lib/sessions.o
	$(RM) $@
	$(AR) rcs $@ $^

LINK_SHARED = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) -Wl,-z,defs \
	-Wl,--version-script=lib/librawpmc.map -o $@ $(filter-out %.map,$^)

# Marks, rings and the device, which need only the C library.
$(B)/$(CORE_SONAME): $(ABI_OBJS) lib/librawpmc.map
	$(LINK_SHARED) -pthread

# It looks for the core beside itself, as a program's own run path serves only what that names.
$(B)/$(SONAME): $(SESSION_OBJS) $(B)/$(CORE_SONAME) lib/librawpmc.map
	$(LINK_SHARED) '-Wl,-rpath,$$ORIGIN' $(LIB_LIBS)

# So -lrawpmc gives a program only what it calls. ldconfig knows a script by that comment.
$(B)/librawpmc.so: $(B)/$(SONAME)
	$(RM) $@
	echo '/* GNU ld script */ INPUT(AS_NEEDED($(SONAME)) $(CORE_SONAME))' >$@

# Linked with the archive, so that it runs from anywhere and under sudo. That hides the
# library's inner names, so the command is a client like any other, with its own copy of base/.
$(B)/rawpmc: $(CLI_OBJS) $(BASE_OBJS) $(B)/librawpmc.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(CLI_LIBS)

# These lie beside the library here, and one directory below it once they are installed.
$(B)/librawpmc-heap.so: $(call objects,adapters/heap/*.c)
$(B)/librawpmc-likwid.so: $(call objects,adapters/likwid/*.c)
$(B)/librawpmc-papi.so: $(call objects,adapters/papi/*.c)
$(ADAPTERS:%=$(B)/%): $(B)/librawpmc.so
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs '-Wl,-rpath,$$ORIGIN:$$ORIGIN/..' -o $@ \
		$(filter %.o,$^) -Wl,--as-needed $(B)/$(SONAME) $(B)/$(CORE_SONAME) -pthread

$(B)/examples/%: examples/%.c $(B)/librawpmc.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(LIB_LIBS)

clean:
	$(RM) -r $(B)
	$(RM) *.ko *.o .*.o *.mod *.mod.c .*.cmd Module.symvers modules.order
	find kmod \( -name '*.o' -o -name '.*.cmd' \) -delete

-include $(ADAPTER_OBJS:.o=.d) $(LIB_OBJS:.o=.d) $(CLI_OBJS:.o=.d)
-include install.mk tests/tests.mk
