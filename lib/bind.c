// SPDX-License-Identifier: MIT
/*
 * With lazy binding, a program's first call of rawpmc_region_end() runs the dynamic
 * linker, and those hundreds of instructions would count in its first region. The
 * header prevents that where the compiler has the noplt attribute. For all other
 * callers, the library makes that first call itself when it is loaded, through the
 * caller's own procedure linkage table. Static programs do not link this file.
 */
#include <link.h>
#include <stdbool.h>

#include "internal.h"

#ifdef __x86_64__
#define relocation_t Elf64_Rela
#define SYMBOL_INDEX ELF64_R_SYM
#else
#define relocation_t Elf32_Rel
#define SYMBOL_INDEX ELF32_R_SYM
#endif

/* The start of both librawpmc.so.1 and librawpmc-core.so.1. */
#define LIBRARY_NAME "librawpmc"

#define dynamic_t ElfW(Dyn)
#define symbol_t ElfW(Sym)
typedef int mark_function_t(const char *name);

struct object {
	uintptr_t base;
	const dynamic_t *dynamic;
};

static uintptr_t dynamic_value(const struct object *object, long tag)
{
	for (const dynamic_t *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

static const void *at_offset(const struct object *object, uintptr_t offset)
{
	return (const void *)(object->base + offset); /* NOLINT(performance-no-int-to-ptr) */
}

/* The dynamic linker has added the base to the entry only if it could write there. */
static const void *dynamic_address(const struct object *object, long tag)
{
	uintptr_t value = dynamic_value(object, tag);

	return at_offset(object, value < object->base ? value : value - object->base);
}

static bool needs_library(const struct object *object)
{
	const char *strings = dynamic_address(object, DT_STRTAB);

	for (const dynamic_t *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_NEEDED && strstr(strings + entry->d_un.d_val, LIBRARY_NAME))
			return true;
	return false;
}

static bool is_mark_function(const char *name)
{
	return !strcmp(name, "rawpmc_region_begin") || !strcmp(name, "rawpmc_region_end") ||
	       !strcmp(name, "rawpmc_mark") || !strcmp(name, "rawpmc_mark_all");
}

static __attribute__((noinline)) void call_stub(const struct object *object, mark_function_t *stub)
{
	const char *name = &rawpmc_bind_name;

#ifdef __x86_64__
	stub(name);
#else
	/* An i386 stub expects its own object's global offset table in EBX. */
	__asm__ volatile("push %0; call *%1; pop %0"
			 : "+a"(name), "+c"(stub)
			 : "b"(dynamic_address(object, DT_PLTGOT))
			 : "edx", "cc", "memory");
#endif
}

static void bind_marks(const struct object *object)
{
	const relocation_t *relocations = dynamic_address(object, DT_JMPREL);
	size_t count = dynamic_value(object, DT_PLTRELSZ) / sizeof(*relocations);
	const symbol_t *symbols = dynamic_address(object, DT_SYMTAB);
	const char *strings = dynamic_address(object, DT_STRTAB);

	for (size_t i = 0; i < count; i++) {
		mark_function_t *const *slot = at_offset(object, relocations[i].r_offset);

		if (is_mark_function(strings +
				     symbols[SYMBOL_INDEX(relocations[i].r_info)].st_name))
			call_stub(object, *slot);
	}
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct object object = { .base = info->dlpi_addr };

	for (unsigned int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			object.dynamic = at_offset(&object, info->dlpi_phdr[i].p_vaddr);
	if (object.dynamic && needs_library(&object))
		bind_marks(&object);
	return 0;
}

static __attribute__((constructor)) void bind_callers(void)
{
	dl_iterate_phdr(visit_object, NULL);
}
