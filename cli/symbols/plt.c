// SPDX-License-Identifier: GPL-2.0
/* The procedure linkage table, whose stubs have no symbols and, from lld, no unwind tables. */
#include <string.h>

#include "symbols/binary.h"

#define PLT_ENTRY_SIZE 16
#define JUMP_SIZE 6
#define PUSH_SIZE 5

struct stub {
	uint64_t start;
	size_t size;
	const uint8_t *code;
};

static bool find_stub(struct binary *binary, uint64_t address, struct stub *stub)
{
	static const char *const tables[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr plt;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (!binary_section(binary, tables[i], &plt) ||
		    address - plt.sh_addr >= plt.sh_size)
			continue;
		stub->size = plt.sh_entsize == PLT_ENTRY_SIZE / 2 ? plt.sh_entsize : PLT_ENTRY_SIZE;
		stub->start = address - (address - plt.sh_addr) % stub->size;
		stub->code = binary_bytes(binary, stub->start, stub->size);
		return stub->code;
	}
	return false;
}

/* For lazy binding, a stub pushes its number and jumps to the first, which pushes one more word. */
int plt_pushed_words(struct binary *binary, uint64_t address)
{
	struct stub stub;
	size_t at;

	if (!find_stub(binary, address, &stub))
		return -1;
	at = address - stub.start;
	if (stub.code[0] == 0xff && (stub.code[1] == 0x35 || stub.code[1] == 0xb3))
		return at ? 2 : 1;
	return at >= PUSH_SIZE && stub.code[at - PUSH_SIZE] == 0x68 &&
	       (stub.code[at] == 0xe9 || stub.code[at] == 0xf2);
}

/* The address of the pointer that the stub jumps through, or 0. */
static uint64_t stub_slot(struct binary *binary, const struct stub *stub)
{
	const uint8_t *code = stub->code;
	bool wide = gelf_getclass(binary->elf) == ELFCLASS64;
	GElf_Shdr got;
	int32_t operand;

	/* ENDBR and a BND prefix may come first. */
	for (size_t at = 0; at + JUMP_SIZE <= stub->size; at++) {
		memcpy(&operand, code + at + 2, sizeof(operand));
		if (code[at] == 0xff && code[at + 1] == 0x25)
			return wide ? stub->start + at + JUMP_SIZE + operand : (uint32_t)operand;
		if (code[at] == 0xff && code[at + 1] == 0xa3 &&
		    (binary_section(binary, ".got.plt", &got) ||
		     binary_section(binary, ".got", &got)))
			return got.sh_addr + operand;
	}
	return 0;
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

/* The function that the dynamic linker points @slot to, or NULL. */
static const char *slot_target(struct binary *binary, Elf_Scn *section, uint64_t slot)
{
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *data;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
		return NULL;
	data = elf_getdata(section, NULL);
	for (int i = 0; data && get_relocation(data, i, &relocation); i++) {
		if (relocation.r_offset != slot)
			continue;
		if (!GELF_R_SYM(relocation.r_info))
			return symbol_at(binary, relocation.r_addend);
		section = elf_getscn(binary->elf, header.sh_link);
		if (!gelf_getshdr(section, &header) ||
		    !gelf_getsym(elf_getdata(section, NULL), GELF_R_SYM(relocation.r_info),
				 &symbol))
			break;
		return elf_strptr(binary->elf, header.sh_link, symbol.st_name);
	}
	return NULL;
}

const char *plt_target(struct binary *binary, uint64_t address)
{
	struct stub stub;
	uint64_t slot = find_stub(binary, address, &stub) ? stub_slot(binary, &stub) : 0;
	const char *name = NULL;
	Elf_Scn *section = NULL;

	while (slot && !name && (section = elf_nextscn(binary->elf, section)))
		name = slot_target(binary, section, slot);
	return name;
}
