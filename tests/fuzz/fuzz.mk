# SPDX-License-Identifier: GPL-2.0
# Read after the top Makefile, by tests/fuzz/run.

$(B)/%-fuzzer: tests/fuzz/%.c $(INNER_OBJS) $(B)/librawpmc.a
	$(CC) $(ALL_CPPFLAGS) $(CLI_CPPFLAGS) -std=gnu11 -Wall $(CFLAGS) -fsanitize=fuzzer \
		-o $@ $^ $(CLI_LIBS)
