# SPDX-License-Identifier: GPL-2.0
# Tests, linters and guests; see docs/testing.md. Included by the top Makefile.

# Any kernel tree from 6.12 on will do. The default is fetched when a recipe first needs it.
LINUX_SOURCE ?= $(eval LINUX_SOURCE := $$(shell tests/rig/locate linux-tools))$(LINUX_SOURCE)
KSELFTEST = $(or $(LINUX_SOURCE),$(error No kselftest; set LINUX_SOURCE))/tools/testing/selftests

GUEST_CPU ?= pentium-m
DEMO := rawpmc -c 2 -e 0x0f2e,0x012e -i 1ms -- phases
DEMO_KVM := rawpmc -c 2 -e cache-references,cache-misses -i 1ms -- phases
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(patsubst tests/%.c,$(B)/%,$(wildcard tests/unit/*_test.c))
# Unlike the command, a test may call the library's inner functions, which its archive hides.
INNER_OBJS := $(filter-out %/cli/main.o,$(CLI_OBJS)) $(SESSION_OBJS)

.PHONY: demo demo-kvm demo-sgx demo-bandwidth demo-data shell test test-all test-soak test-here lint
.PHONY: selftests unit-tests test-programs user-flags

demo:
	@tests/rig/setup build guest
	@tests/rig/boot --cpu $(GUEST_CPU) --only none --no-load -- \
		'PS4="$$ "; set -ex; sudo insmod rawpmc.ko; $(DEMO)'

# KVM runs only on the simulated AMD CPUs, which lack the Pentium M's event 0x2e.
demo-kvm:
	@tests/rig/setup build guest
	@tests/rig/boot --kvm --only none --no-load -- \
		'PS4="$$ "; set -ex; sudo insmod rawpmc.ko; $(DEMO_KVM)'

demo-sgx demo-bandwidth demo-data:
	@tests/rig/setup build guest host
	@$(MAKE) -s user
	@tests/rig/$@ $(B)

shell:
	@tests/rig/setup build guest
	@tests/rig/boot --cpu $(GUEST_CPU) --no-load

test: test-programs
	@tests/rig/run-tests quick '$(ONLY)'

test-all: test-programs
	@tests/rig/run-tests all '$(ONLY)'

test-soak:
	@tests/rig/setup build guest
	@tests/rig/run-tests soak

test-here:
	@$(if $(shell command -v apt-get),tests/rig/setup build)
	@$(MAKE) --no-print-directory all selftests
	$(if $(filter 0,$(shell id -u)),,sudo) env RAWPMC_KO='$(CURDIR)/rawpmc.ko' \
		PATH="$(abspath $(B)):$(abspath $(B))/examples:$(abspath $(B))/selftests/rawpmc:$$PATH:/usr/sbin" \
		tests/here/run $(B)/selftests rawpmc-report.txt

lint:
	@tests/rig/setup build lint
	@tests/lint $(FILES)

# Unit tests read Linux's event tables, which take longer to fetch than a test may run.
test-programs:
	@tests/rig/setup build guest host
	@tests/rig/locate linux-pmu >/dev/null
	@echo "rig: building rawpmc and the unit tests" >&2
	@$(MAKE) -s -j$$(nproc) user
	@$(MAKE) -s -j$$(nproc) B=build/sanitized CFLAGS='-O1 -g $(SANITIZE)' unit-tests

selftests: $(B)/librawpmc.a
	$(MAKE) -C tests/selftests CC='$(CC)' KSELFTEST='$(KSELFTEST)' B='$(abspath $(B))' \
		USERLDFLAGS='$(LDFLAGS)'

unit-tests: $(UNIT_TESTS)

$(B)/unit/%: tests/unit/%.c $(INNER_OBJS) $(B)/librawpmc.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(CLI_CPPFLAGS) -isystem $(KSELFTEST) -std=gnu11 -Wall $(CFLAGS) \
		$(LDFLAGS) -MMD -MP -o $@ $(filter %.c %.o %.a,$^) $(CLI_LIBS) -pthread

# For clang-tidy.
user-flags:
	@printf '%s\n' $(ALL_CPPFLAGS) $(CLI_CPPFLAGS) -std=gnu11 $(WARNINGS)

-include $(UNIT_TESTS:=.d)
include tests/bench/bench.mk
