// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <unistd.h>

#include "process/process.h"
#include "report/perf_data.h"
#include "symbols/binary.h"
#include "symbols/debug_file.h"

static void put_in_cache(const char *name, const char *bytes, size_t size, const char *what)
{
	g_autofree char *path = g_build_filename(invoker_home(), ".debug", name, NULL);
	g_autofree char *directory = g_path_get_dirname(path);
	g_autoptr(GError) error = NULL;

	invoker_files_begin();
	g_mkdir_with_parents(directory, 0700);
	if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
	    !g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
				      0600, &error))
		print_error("perf will lack the names in %s: %s", what, error->message);
	invoker_files_end();
}

/* perf takes a function to end where the next symbol starts. */
char *share_kernel_symbols(const struct mappings *functions, uint64_t start)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GHashTable) starts = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autofree char *name = NULL;
	char *id;

	if (!functions->count)
		return NULL;
	g_string_printf(text, "%016" PRIx64 " T _text\n", start);
	for (size_t i = 0; i < functions->count; i++) {
		struct mapping *function = &functions->all[i];
		g_autofree char *clean = g_strdelimit(printable(function->name ?: ""), " ", '_');

		if (g_hash_table_add(starts, &function->start))
			g_string_append_printf(text, "%016" PRIx64 " T %s\n", function->start,
					       clean);
	}
	for (size_t i = 0; i < functions->count; i++)
		if (g_hash_table_add(starts, &functions->all[i].end))
			g_string_append_printf(text, "%016" PRIx64 " t unknown\n",
					       functions->all[i].end);
	id = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text->str, -1);
	name = g_strdup_printf(PERF_KERNEL_NAME "/%s/kallsyms", id);
	put_in_cache(name, text->str, text->len, "the kernel");
	return id;
}

/* perf annotate takes nothing but a link there. One that perf made itself is as good. */
static void link_build_id(const char *id)
{
	g_autofree char *link =
		g_strdup_printf("%s/.debug/.build-id/%.2s/%s", invoker_home(), id, id + 2);
	g_autofree char *directory = g_path_get_dirname(link);
	g_autofree char *target = g_strconcat("../../rawpmc/", id, NULL);

	invoker_files_begin();
	g_mkdir_with_parents(directory, 0700);
	if (symlink(target, link) && errno != EEXIST)
		print_error("cannot make '%s' for perf: %s", link, strerror(errno));
	invoker_files_end();
}

void share_binary(const struct binary *binary)
{
	static const char *const names[] = {
		[RAWPMC_FILE_EXECUTABLE] = "elf", [RAWPMC_FILE_DEBUGINFO] = "debug"
	};

	if (binary->excuse || strlen(binary->build_id) <= 2 || !is_hex_id(binary->build_id) ||
	    binary_is_in_place(binary))
		return;
	for (size_t role = 0; role < ARRAY_SIZE(names); role++) {
		g_autoptr(GMappedFile) file = binary_map(binary, role);
		g_autofree char *name =
			g_strdup_printf("rawpmc/%s/%s", binary->build_id, names[role]);

		if (file)
			put_in_cache(name, g_mapped_file_get_contents(file),
				     g_mapped_file_get_length(file), binary->path);
	}
	link_build_id(binary->build_id);
}
