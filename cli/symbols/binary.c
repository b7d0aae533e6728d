// SPDX-License-Identifier: GPL-2.0
/* Finding the very file that was recorded: at its path, among the copies, or through elfutils. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/binary.h"
#include "symbols/debug_file.h"
#include "symbols/store.h"

static const char *store_id(const struct binary *binary)
{
	return *binary->build_id ? binary->build_id : binary->stamp;
}

static int open_archived(const struct binary *binary, enum rawpmc_file_role role)
{
	return address_map_open(binary->addresses,
				(const char *[]){ binary->path, binary->build_id, binary->stamp },
				role);
}

/* libdw changes the files that it has mapped, so an archive reads them anew. */
static int keep_file(struct binary *binary, enum rawpmc_file_role role, int fd)
{
	if (fd >= 0) {
		g_clear_pointer(&binary->files[role], fclose);
		binary->files[role] = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
	}
	return fd;
}

/* Once a module has its debug file, this is asked for the one that dwz has made it share. */
static int find_debuginfo(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
			  const char *file, const char *link, GElf_Word checksum, char **found)
{
	struct binary *binary = *userdata;
	enum rawpmc_file_role role;
	Dwarf_Addr debug_bias;
	int fd;

	dwfl_module_info(module, NULL, NULL, NULL, &debug_bias, NULL, NULL, NULL);
	role = debug_bias == (Dwarf_Addr)-1 ? RAWPMC_FILE_DEBUGINFO : RAWPMC_FILE_SHARED_DEBUGINFO;
	fd = open_archived(binary, role);
	if (fd < 0 && role == RAWPMC_FILE_DEBUGINFO)
		fd = open_debug_file(binary->elf, binary->path, found);
	if (fd < 0 && role == RAWPMC_FILE_DEBUGINFO)
		fd = store_open(store_id(binary), FILE_DEBUGINFO);
	if (fd < 0)
		fd = dwfl_standard_find_debuginfo(module, userdata, name, base, file, link,
						  checksum, found);
	return keep_file(binary, role, fd);
}

/* libdwfl's own searches end at the servers, if symbols_use_debuginfod() has left it any. */
static const Dwfl_Callbacks callbacks = {
	.find_elf = dwfl_build_id_find_elf,
	.find_debuginfo = find_debuginfo,
};

/* It takes over @fd. A debug link is followed from the recorded path, even for a copy. */
static bool load(struct binary *binary, int fd)
{
	void **userdata;
	GElf_Addr bias;

	if (fd < 0)
		return false;
	keep_file(binary, RAWPMC_FILE_EXECUTABLE, fd);
	dwfl_end(binary->session);
	binary->session = dwfl_begin(&callbacks);
	binary->module = dwfl_report_elf(binary->session, binary->path, binary->path, fd, 0, true);
	if (!binary->module) {
		close(fd);
		return false;
	}
	dwfl_report_end(binary->session, NULL, NULL);
	dwfl_module_info(binary->module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
	*userdata = binary;
	binary->elf = dwfl_module_getelf(binary->module, &bias);
	return binary->elf;
}

static bool load_if_recorded(struct binary *binary, int fd)
{
	char build_id[ID_SIZE];

	if (!load(binary, fd))
		return false;
	elf_build_id(binary->elf, build_id);
	return !strcmp(build_id, binary->build_id);
}

const char *binary_open(struct binary *binary)
{
	int fd = open_regular_file(binary->path);

	if (fd < 0)
		return strerror(errno);
	return load(binary, fd) ? NULL : dwfl_errmsg(-1);
}

static int open_vdso(const struct address_map *addresses)
{
	int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd >= 0 && pwrite(fd, addresses->vdso ?: "", addresses->vdso_size, 0) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

static int open_by_build_id(const char *hex)
{
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_module(session, hex, 0, 1);
	uint8_t id[MAX_BUILD_ID];
	size_t size = build_id_bytes(hex, id, sizeof(id));
	char *path = NULL;
	Elf *elf = NULL;
	int fd = -1;

	if (size && module && !dwfl_module_report_build_id(module, id, size, 0))
		fd = dwfl_build_id_find_elf(module, &(void *){ NULL }, hex, 0, &path, &elf);
	elf_end(elf);
	free(path);
	dwfl_end(session);
	return fd;
}

/* Either of the two may have been stripped, which keeps the build ID. */
static bool load_original_or_copy(struct binary *binary)
{
	int copy = store_open(store_id(binary), FILE_EXECUTABLE);
	struct stat kept, original;

	if (copy >= 0 && *binary->build_id && !fstat(copy, &kept) &&
	    !stat(binary->path, &original) && original.st_size > kept.st_size &&
	    load_if_recorded(binary, open_regular_file(binary->path))) {
		close(copy);
		return true;
	}
	return load_if_recorded(binary, copy) ||
	       (*binary->build_id && load_if_recorded(binary, open_regular_file(binary->path)));
}

/* Returns the excuse, if there is one. */
static const char *find(struct binary *binary, const struct address_map *addresses)
{
	const char *reason;

	if (!strcmp(binary->path, VDSO_NAME))
		return load(binary, open_vdso(addresses)) ? NULL : "[unknown]";
	if (load(binary, open_archived(binary, RAWPMC_FILE_EXECUTABLE)))
		return NULL;
	if (*binary->path != '/')
		return "[unknown]";
	if (load_original_or_copy(binary) ||
	    load_if_recorded(binary, open_by_build_id(binary->build_id)))
		return NULL;

	reason = binary_open(binary);
	/* So looks the shared memory in which some runtimes put their code. */
	if (reason && !*binary->build_id && !*binary->stamp && strstr(binary->path, DELETED_SUFFIX))
		return "[unknown]";
	if (reason) {
		note("cannot read symbols from '%s': %s; where it was recorded, 'rawpmc archive' packs it in",
		     binary->path, reason);
		return "[unreadable]";
	}
	if (*binary->build_id) {
		note("'%s' has changed since the recording; put back the one with build ID %s",
		     binary->path, binary->build_id);
		return "[changed]";
	}
	if (*binary->stamp && !matches_stamp(binary->path, binary->stamp)) {
		note("'%s' has changed since it was sampled, and there is no copy of it",
		     binary->path);
		return "[changed]";
	}
	if (!*binary->stamp)
		note("'%s' was recorded without a build ID, so a change to it would go unnoticed",
		     binary->path);
	return NULL;
}

void binary_find(struct binary *binary, const struct address_map *addresses)
{
	binary->addresses = addresses;
	binary->excuse = find(binary, addresses);
}

GMappedFile *binary_map(const struct binary *binary, enum rawpmc_file_role role)
{
	FILE *file = binary->files[role];

	return file ? g_mapped_file_new_from_fd(fileno(file), false, NULL) : NULL;
}

bool binary_is_lost(const struct binary *binary)
{
	return binary->excuse && strcmp(binary->excuse, "[unknown]") != 0;
}

bool binary_is_in_place(const struct binary *binary)
{
	struct binary there = { .path = binary->path, .build_id = binary->build_id };
	bool same = load_if_recorded(&there, open_regular_file(binary->path));

	binary_close(&there);
	return same;
}

void binary_close(struct binary *binary)
{
	ranges_clear(&binary->symbols);
	source_index_free(binary->source);
	variables_free(binary->variables);
	dwfl_end(binary->session);
	for (int role = 0; role < NR_FILE_ROLES; role++)
		g_clear_pointer(&binary->files[role], fclose);
}

static bool segment_holds(const GElf_Phdr *segment, uint64_t place, bool by_address)
{
	return segment->p_type == PT_LOAD &&
	       place - (by_address ? segment->p_vaddr : segment->p_offset) < segment->p_filesz;
}

static bool find_segment(struct binary *binary, uint64_t place, bool by_address)
{
	for (int i = 0; !segment_holds(&binary->segment, place, by_address); i++)
		if (!gelf_getphdr(binary->elf, i, &binary->segment))
			return false;
	return true;
}

bool binary_offset_to_address(struct binary *binary, uint64_t offset, uint64_t *address)
{
	if (binary->excuse || !find_segment(binary, offset, false))
		return false;
	*address = offset - binary->segment.p_offset + binary->segment.p_vaddr;
	return true;
}

bool binary_code_page_address(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; !binary->excuse && gelf_getphdr(binary->elf, i, &segment); i++) {
		*address = offset - segment.p_offset + segment.p_vaddr;
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset < segment.p_offset + segment.p_filesz)
			return true;
	}
	return false;
}

bool binary_holds(struct binary *binary, uint64_t address)
{
	return find_segment(binary, address, true);
}

bool binary_occupies(const struct binary *binary, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
			return true;
	return false;
}

const uint8_t *binary_bytes(struct binary *binary, uint64_t address, size_t size)
{
	size_t file_size;
	const char *image = elf_rawfile(binary->elf, &file_size);
	uint64_t offset;

	if (!image || !binary_holds(binary, address))
		return NULL;
	offset = address - binary->segment.p_vaddr + binary->segment.p_offset;
	return offset < file_size && size <= file_size - offset ? (const uint8_t *)image + offset :
								  NULL;
}

bool binary_section(struct binary *binary, const char *name, GElf_Shdr *header)
{
	Elf *elf = binary->elf;
	Elf_Scn *section = NULL;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) &&
		    !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name))
			return true;
	return false;
}

/* .eh_frame is in the file itself, so .debug_frame is only the second choice. */
Dwarf_Frame *binary_unwind_rules(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *rules;
	Dwarf_Addr bias;
	Dwarf_CFI *table = dwfl_module_eh_cfi(binary->module, &bias);

	if (table && !dwarf_cfi_addrframe(table, address - bias, &rules))
		return rules;
	table = dwfl_module_dwarf_cfi(binary->module, &bias);
	return table && !dwarf_cfi_addrframe(table, address - bias, &rules) ? rules : NULL;
}
