// SPDX-License-Identifier: GPL-2.0
/*
 * The places are GDB's. libdwfl's own search would wait for ever on a FIFO, which any user
 * whose program is being recorded could put in one of them.
 */
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/debug_file.h"
#include "symbols/held.h"

#define DEBUG_ROOT "/usr/lib/debug"

void elf_build_id(Elf *elf, char *hex)
{
	const void *id;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

	*hex = '\0';
	for (ssize_t i = 0; i < size && i < MAX_BUILD_ID; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
}

size_t build_id_bytes(const char *hex, uint8_t *bytes, size_t room)
{
	size_t size = strlen(hex) / 2;

	if (size > room)
		return 0;
	for (size_t i = 0; i < size; i++)
		bytes[i] = 16 * g_ascii_xdigit_value(hex[2 * i]) +
			   g_ascii_xdigit_value(hex[2 * i + 1]);
	return size;
}

bool is_hex_id(const char *id)
{
	return *id && !id[strspn(id, "0123456789abcdef")];
}

static bool has_build_id(int fd, const char *wanted)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	char build_id[ID_SIZE];

	elf_build_id(elf, build_id);
	elf_end(elf);
	return !strcmp(build_id, wanted);
}

static bool has_checksum(int fd, uint32_t wanted)
{
	uint8_t buffer[1 << 16];
	uint32_t sum = 0;
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, buffer, sizeof(buffer), at)) > 0; at += size)
		sum = crc32(sum, buffer, size);
	return sum == wanted;
}

int open_debug_file(Elf *elf, const char *path, char **found)
{
	int directory = (int)(basename(path) - path), fd = -1;
	char build_id[ID_SIZE] = "", *name, *places[4];
	GElf_Word checksum = 0;
	const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);

	*found = NULL;
	elf_build_id(elf, build_id);
	if (!link && !*build_id)
		return -1;
	name = link ? g_strdup(basename(link)) : g_strdup_printf("%s.debug", basename(path));
	places[0] = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	places[1] = g_strdup_printf("%.*s%s", directory, path, name);
	places[2] = g_strdup_printf("%.*s.debug/%s", directory, path, name);
	places[3] = g_strdup_printf(DEBUG_ROOT "%.*s%s", directory, path, name);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		int candidate =
			fd < 0 && strcmp(places[i], path) ? open_regular_file(places[i]) : -1;

		if (candidate >= 0 && (*build_id ? has_build_id(candidate, build_id) :
						   has_checksum(candidate, checksum))) {
			fd = candidate;
			*found = g_strdup(places[i]);
		} else if (candidate >= 0) {
			close(candidate);
		}
		free(places[i]);
	}
	free(name);
	return fd;
}
