# SPDX-License-Identifier: GPL-2.0
# The benchmarks; see docs/performance.md. Included by tests/tests.mk.

.PHONY: bench bench-here

bench:
	@tests/rig/setup build guest host
	@$(MAKE) -s -j$$(nproc) $(addprefix $(B)/bench/,planning probe profile reader report)
	@tests/bench/run $(PARTS)

bench-here: all $(B)/bench/probe
	$(if $(filter 0,$(shell id -u)),,sudo --preserve-env=BENCH_CPU) tests/bench/run here

$(B)/bench/report $(B)/bench/profile: $(INNER_OBJS)
$(B)/bench/report $(B)/bench/profile: BENCH_LIBS = $(CLI_LIBS)
$(B)/bench/planning: $(SESSION_OBJS)
$(B)/bench/planning: BENCH_LIBS = $(LIB_LIBS)

$(B)/bench/%: tests/bench/%.c $(B)/librawpmc.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(CLI_CPPFLAGS) -std=gnu11 -Wall $(CFLAGS) $(LDFLAGS) -MMD -MP -o $@ \
		$(filter %.c %.o,$^) $(B)/librawpmc.a $(BENCH_LIBS)

-include $(wildcard $(B)/bench/*.d)
