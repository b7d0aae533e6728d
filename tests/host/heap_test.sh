#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The allocator hook of "record --heap" does not change what a program does.

. tests/tap.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# hooked COMMAND...: with a ring that nobody reads.
hooked()
{
	rm -f "$scratch/ring"
	truncate -s 17M "$scratch/ring"
	timeout 20 env RAWPMC_HEAP_RING="$scratch/ring" LD_PRELOAD="${RAWPMC%/*}/librawpmc-heap.so" "$@"
}

header_word()
{
	od -An -tu8 -j $((8 * $1)) -N 8 "$scratch/ring" | tr -d ' '
}

gcc -x c -o "$scratch/program" - <<'END'
#define _GNU_SOURCE
#include <execinfo.h>
#include <link.h>
#include <stdlib.h>

void __register_frame(void *tables);

/* As a program that generates code does, here with its own tables. */
static int register_tables(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		char *index = (char *)object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;

		if (object->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
			__register_frame(index + 4 + *(int *)(index + 4));
	}
	return 1;
}

int main(int argc, char **argv)
{
	void *frames[4];

	dl_iterate_phdr(register_tables, NULL);
	backtrace(frames, 4);
	for (int i = atoi(argv[1]); i; i--)
		free(malloc(i));
}
END

check "a program that has unwind tables of its own does not deadlock" hooked "$scratch/program" 1000
check "its calls are logged" test "$(header_word 0)" -ge 2000 -a "$(header_word 1)" = 0
check "one whose reader has gone runs to its end" hooked "$scratch/program" 100000
check "and says that it gave up" test "$(header_word 1)" = 1
finish
