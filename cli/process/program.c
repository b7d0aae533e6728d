// SPDX-License-Identifier: GPL-2.0
/* A look into CMD's file, to tell which libraries it was built for. */
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "process/process.h"

static const struct {
	const char *text; /* a part of a symbol */
	enum library library;
} signs[] = {
	{ "likwid_marker", LIBRARY_LIKWID },
	{ "PAPI_", LIBRARY_PAPI },
	{ "papif_", LIBRARY_PAPI }, /* in Fortran */
	{ "N9benchmark8internal", LIBRARY_GOOGLE_BENCHMARK },
};

static unsigned int search_strings(Elf *elf)
{
	Elf_Scn *section = NULL;
	unsigned int found = 0;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section))) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB ?
					 elf_rawdata(section, NULL) :
					 NULL;

		for (size_t i = 0; data && data->d_buf && i < ARRAY_SIZE(signs); i++)
			if (memmem(data->d_buf, data->d_size, signs[i].text, strlen(signs[i].text)))
				found |= signs[i].library;
	}
	return found;
}

unsigned int program_libraries(const char *name)
{
	g_autofree char *path = g_find_program_in_path(name);
	unsigned int found;
	Elf *elf;
	int fd;

	invoker_files_begin();
	fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	invoker_files_end();
	if (fd < 0)
		return 0;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	found = search_strings(elf);
	elf_end(elf);
	close(fd);
	return found;
}
