// SPDX-License-Identifier: GPL-2.0
/* objdump gets bare bytes, so it works for any copy of a file and parses none of a recording's. */
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "annotate/annotate.h"
#include "output/names.h"
#include "symbols/binary.h"

static int run_objdump(const struct binary *binary, const uint8_t *code, size_t size,
		       uint64_t start, char **listing)
{
	int fd = memfd_create("code", 0), result;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *base = g_strdup_printf("--adjust-vma=%#" PRIx64, start);
	const char *machine = gelf_getclass(binary->elf) == ELFCLASS32 ? "i386" : "i386:x86-64";
	const char *const argv[] = { "objdump", "-Dz",	 "-bbinary",
				     "-m",	machine, "--no-show-raw-insn",
				     base,	path,	 NULL };
	g_autoptr(GError) error = NULL;
	bool done;

	if (fd < 0 || write(fd, code, size) != (ssize_t)size)
		return fail("cannot pass the code to objdump: %s", strerror(errno));
	done = g_spawn_sync(NULL, (char **)argv, NULL,
			    G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL,
			    listing, NULL, &result, &error) &&
	       g_spawn_check_wait_status(result, &error);
	close(fd);
	if (!done)
		return fail(
			"cannot run 'objdump': %s; install binutils, or use 'rawpmc report --sort line'",
			error->message);
	return STATUS_OK;
}

/* With the name of the function that it calls or jumps to, if that is another. */
static char *with_target(struct binary *binary, const char *text, uint64_t start, uint64_t end)
{
	const char *last = strrchr(text, ' ') ?: "";
	g_autofree char *name = NULL, *shorter = NULL;
	char *rest;
	uint64_t target = strtoull(last, &rest, 16);

	if ((*text != 'j' && !g_str_has_prefix(text, "call")) || rest == last || *rest ||
	    strchr(text, '*') || (target >= start && target < end))
		return g_strdup(text);
	name = function_name(binary, target);
	shorter = short_name(name);
	return g_strdup_printf("%.*s%s", (int)(last + 1 - text), text, shorter);
}

int disassemble(struct annotation *annotation, struct binary *binary, uint64_t start, uint64_t end)
{
	const uint8_t *code = binary_bytes(binary, start, end - start);
	GArray *all = annotation->instructions;
	g_autofree char *listing = NULL;
	size_t first = all->len;

	if (!code)
		return fail("'%s' lacks the code at %#" PRIx64, binary->path, start);
	if (run_objdump(binary, code, end - start, start, &listing))
		return STATUS_FAILURE;
	for (char *rest = listing; rest;) {
		char *line = strsep(&rest, "\n"), *text;
		uint64_t address = strtoull(line, &text, 16);
		struct instruction instruction = { .end = end };

		if (text == line || !g_str_has_prefix(text, ":\t"))
			continue;
		instruction.location =
			locate_in_file(annotation->profile->symbols, binary, address);
		instruction.text = with_target(binary, g_strstrip(text + 1), start, end);
		if (all->len > first)
			g_array_index(all, struct instruction, all->len - 1).end = address;
		g_array_append_val(all, instruction);
	}
	return STATUS_OK;
}
