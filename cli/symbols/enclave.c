// SPDX-License-Identifier: GPL-2.0
/*
 * Loaders differ in where they put a file, and Gramine puts several in one enclave. But all copy
 * code as it is, so the file is the one that has the sampled page in an executable segment.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbols/enclave.h"
#include "symbols/held.h"

#define PAGE 4096ULL
/* Rings fill while files are searched. */
#define MAX_FILES_IN_DIRECTORY 256

struct search {
	struct mapping *mapping;
	uint64_t address, base;
	bool has_page;
	char page[PAGE];
	int fd; /* of the file, once it is found */
};

const struct rawpmc_enclave_site *find_enclave_site(const struct rawpmc_record *record)
{
	const struct rawpmc_part *part = rawpmc_record_find_part(record, RAWPMC_PART_ENCLAVE);
	const struct rawpmc_enclave_site *site;

	if (!part || part->size < sizeof(*site))
		return NULL;
	site = rawpmc_part_data(part);
	if (site->chain.nr_kernel ||
	    site->chain.nr_user > (part->size - sizeof(*site)) / sizeof(__u64))
		return NULL;
	return site;
}

/* The driver reads it with EDBGRD, for those who may ptrace the process. */
static void read_page(struct search *search)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/mem", search->mapping->pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	search->has_page =
		fd >= 0 && pread(fd, search->page, PAGE, (off_t)(search->address & -PAGE)) == PAGE;
	if (fd >= 0)
		close(fd);
}

/* Find where in memory the segment starts, if it is the one. */
static bool match_segment(const struct search *search, const char *image, const GElf_Phdr *segment,
			  uint64_t *place)
{
	uint64_t start = segment->p_offset, end = start + segment->p_filesz;
	uint64_t sampled = search->address % PAGE;

	/* The process has ended, so go by where Intel's SDK puts the file. */
	if (!search->has_page) {
		*place = search->base + segment->p_vaddr;
		return search->address - *place < segment->p_filesz;
	}
	for (uint64_t at = start & -PAGE; at < end; at += PAGE) {
		uint64_t from = MAX(at, start), to = MIN(at + PAGE, end);

		*place = (search->address & -PAGE) - at + start;
		if (at + sampled >= from && at + sampled < to &&
		    !memcmp(image + from, search->page + (from - at), to - from))
			return true;
	}
	return false;
}

static bool match_file(struct search *search, const char *path)
{
	int fd = open_regular_file(path);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	struct mapping *mapping = search->mapping;
	size_t size = 0;
	const char *image = elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &size) : NULL;
	GElf_Phdr segment;

	for (int i = 0; image && !mapping->name && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
		    segment.p_offset > size || segment.p_filesz > size - segment.p_offset ||
		    !match_segment(search, image, &segment, &mapping->start))
			continue;
		mapping->end = mapping->start + segment.p_filesz;
		mapping->offset = segment.p_offset;
		mapping->name = realpath(path, NULL) ?: g_strdup(path);
	}
	elf_end(elf);
	if (mapping->name)
		search->fd = fd;
	else if (fd >= 0)
		close(fd);
	return mapping->name;
}

/* Only the page can tell which of a directory's files it is. */
static bool match_directory(struct search *search, const char *directory, const char *pattern)
{
	struct dirent **entries = NULL;
	int count = search->has_page ? scandir(directory, &entries, NULL, alphasort) : 0;
	bool found = false;

	for (int i = 0, tried = 0; i < count; i++) {
		if (!found && !fnmatch(pattern, entries[i]->d_name, FNM_EXTMATCH) &&
		    tried++ < MAX_FILES_IN_DIRECTORY) {
			g_autofree char *file =
				g_strdup_printf("%s/%s", directory, entries[i]->d_name);

			found = match_file(search, file);
		}
		free(entries[i]);
	}
	free(entries);
	return found;
}

/* The host program's directory may be /usr/bin, so only likely names are tried there. */
static bool match_near_process(struct search *search)
{
	uint32_t pid = search->mapping->pid;
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
	g_autofree char *program = g_file_read_link(link, NULL);
	/* It may be in a container. */
	g_autofree char *home = g_strdup_printf("/proc/%u/root%s", pid, dirname(program));
	g_autofree char *working = g_strdup_printf("/proc/%u/cwd", pid);

	return program && (match_directory(search, home, "*.@(so|signed|elf)") ||
			   match_directory(search, working, "*"));
}

int enclave_find_code(struct mapping *mapping, uint64_t address, uint64_t base,
		      const struct placement *places, size_t nr_places)
{
	struct search search = { .mapping = mapping, .address = address, .base = base };

	read_page(&search);
	elf_version(EV_CURRENT);
	for (size_t i = 0; i < nr_places; i++)
		if (match_file(&search, places[i].path) ||
		    match_directory(&search, places[i].path, "*"))
			return search.fd;
	if (match_near_process(&search))
		return search.fd;
	mapping->start = address & -PAGE;
	mapping->end = mapping->start + PAGE;
	mapping->offset = mapping->start - base;
	mapping->name = g_strdup(ENCLAVE_LABEL);
	return -1;
}
