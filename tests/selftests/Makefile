# SPDX-License-Identifier: GPL-2.0
# "make selftests" at the top sets KSELFTEST and B. $(B)/selftests is laid out as the kernel's
# "make kselftest-install" would, with one collection, rawpmc.

TREE := $(B)/selftests
OUTPUT := $(TREE)/rawpmc
OBJ := $(B)/obj/tests/selftests

CFLAGS += -std=gnu11 -O2 -Wall -D_FILE_OFFSET_BITS=64 -pthread
CFLAGS += -I. -I../../uapi -I../../lib -I../rig/qemu -isystem $(KSELFTEST)
ORDERS_FLAGS := -O2 -g -static-libstdc++ -static-libgcc -fdebug-prefix-map=$(OUTPUT)=.
LIBRARY_NEEDS := -lpfm -ljansson -lz -lm

LIBRARIES := $(patsubst workloads/%.c,%.so,$(wildcard workloads/lib*.c))
WORKLOADS := $(patsubst workloads/%.c,%,$(filter-out workloads/lib%,$(wildcard workloads/*.c)))
MANUALS := $(patsubst ../../docs/man/%.3,man_%,$(wildcard ../../docs/man/rawpmc_*.3))
ORDERS := $(if $(findstring -m32,$(CC) $(CFLAGS)),,orders-old orders-new)
SUPPORT := $(patsubst %.c,$(OBJ)/%.o,$(wildcard support/*.c))
HEADERS := $(wildcard *.h */*.h ../../uapi/linux/*.h ../../lib/*.h ../rig/qemu/*.h) Makefile

# A suite is known by its name alone, whichever folder holds its source.
SUITES ?= *
suite_files = $(wildcard $(patsubst %,*/%_test.$1,$(SUITES)))
vpath %_test.c $(sort $(dir $(call suite_files,c)))

TEST_GEN_PROGS := $(sort $(basename $(notdir $(call suite_files,c))))
TEST_PROGS := $(call suite_files,sh)
TEST_GEN_FILES := $(WORKLOADS) $(LIBRARIES) \
	$(if $(filter bench_test counters_test doctor_test session_test,$(TEST_GEN_PROGS)),$(MANUALS)) \
	$(if $(filter %/docs_test.sh,$(TEST_PROGS)),$(ORDERS))
TEST_FILES := settings $(wildcard support/*.sh support/*.awk) ../../README.md ../../docs/tutorial.md
LOCAL_HDRS := $(HEADERS)

include $(KSELFTEST)/lib.mk

$(shell mkdir -p $(OUTPUT) $(OBJ)/support)

all:
	cp -r $(KSELFTEST)/kselftest $(KSELFTEST)/run_kselftest.sh $(TREE)
	cp $(TEST_PROGS) $(TEST_FILES) $(OUTPUT)
	printf 'rawpmc:%s\n' $(notdir $(TEST_GEN_PROGS) $(TEST_PROGS)) >$(TREE)/kselftest-list.txt

$(TEST_GEN_PROGS): $(OBJ)/support.a $(B)/librawpmc.a
$(TEST_GEN_PROGS): LDLIBS += $(LIBRARY_NEEDS)

$(OBJ)/support.a: $(SUPPORT)
	$(RM) $@
	$(AR) rcs $@ $^

$(OBJ)/%.o: %.c $(HEADERS)
	$(COMPILE.c) -o $@ $<

$(OUTPUT)/lib%.so: workloads/lib%.c $(HEADERS)
	$(LINK.c) -g -fPIC -shared -o $@ $<

$(addprefix $(OUTPUT)/,$(WORKLOADS)): $(OUTPUT)/%: workloads/%.c $(B)/librawpmc.a $(HEADERS)
	$(LINK.c) -g -fPIE -pie '-Wl,-rpath,$$ORIGIN' -o $@ $< $(B)/librawpmc.a -ldl

# The example in a call's man page.
$(OUTPUT)/man_%: ../../docs/man/%.3 $(B)/librawpmc.a $(HEADERS)
	sed -n '/^\.EX/,/^\.EE/{/^\./d; s/\\-/-/g; s/\\&//; s/\\e/\\/g; p}' $< | \
		$(LINK.c) -Werror -o $@ -x c - -x none $(B)/librawpmc.a $(LIBRARY_NEEDS)

# The tutorial's two builds, as a guest has neither a compiler nor the C++ library.
$(OUTPUT)/orders-old: ../../examples/orders.cpp
	cp $< $(OUTPUT)
	cd $(OUTPUT) && $(CXX) $(ORDERS_FLAGS) orders.cpp -o $@

$(OUTPUT)/orders-new: $(OUTPUT)/orders-old
	sed 's/const auto &order/auto order/' ../../examples/orders.cpp >$(OUTPUT)/orders.cpp
	cd $(OUTPUT) && $(CXX) $(ORDERS_FLAGS) orders.cpp -o $@
