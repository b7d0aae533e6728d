// SPDX-License-Identifier: GPL-2.0
/* A look into CMD's file, to tell which libraries it was built for. */
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "process/process.h"

static bool has_in_strings(Elf *elf, const char *text)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section))) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB ?
					 elf_rawdata(section, NULL) :
					 NULL;

		if (data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text)))
			return true;
	}
	return false;
}

bool program_has_symbol(const char *name, const char *text)
{
	g_autofree char *path = g_find_program_in_path(name);
	bool found;
	Elf *elf;
	int fd;

	invoker_files_begin();
	fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	invoker_files_end();
	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	found = has_in_strings(elf, text);
	elf_end(elf);
	close(fd);
	return found;
}
