// SPDX-License-Identifier: GPL-2.0
/* From assembly to bytes, by the system's assembler, which runs as the invoking user. */
#include <gelf.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/snippet.h"
#include "process/process.h"

/* How the assembler starts a message about a line, in the C locale. */
#define MESSAGE_START "{standard input}:"
#define MAX_MESSAGES 5
#define MAX_SECONDS 10
#define MAX_MEMORY (1024 * MIB)

/* The assembler's first three descriptors. */
enum {
	SOURCE,
	OBJECT,
	MESSAGES,
	NR_FILES
};

/* A directive such as .rept can ask for any amount of work. */
static void limit_assembler(void *unused)
{
	int err = invoker_become();

	if (err) {
		fputs(strerror(-err), stderr);
		_exit(STATUS_FAILURE);
	}
	setrlimit(RLIMIT_CPU, &(struct rlimit){ MAX_SECONDS, MAX_SECONDS });
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 2 * RAWPMC_BENCH_MAX_UNROLLED_SIZE,
						  2 * RAWPMC_BENCH_MAX_UNROLLED_SIZE });
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	setrlimit(RLIMIT_AS, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
}

static const char *find_line(const char *source, unsigned long number)
{
	while (--number && strchr(source, '\n'))
		source = strchr(source, '\n') + 1;
	return source;
}

/* Its first line is the directive that chooses the syntax. */
static void quote_messages(const char *option, const char *source, FILE *messages)
{
	char text[512], *rest;

	rewind(messages);
	for (int count = 0; count < MAX_MESSAGES && fgets(text, sizeof(text), messages); count++) {
		bool of_source = g_str_has_prefix(text, MESSAGE_START);
		unsigned long number =
			of_source ? strtoul(text + strlen(MESSAGE_START), &rest, 10) : 0;
		const char *line = find_line(source, number - 1);

		*strchrnul(text, '\n') = '\0';
		if (number > 1)
			print_error("%s, line %lu%s\n    %.*s", option, number - 1, rest,
				    (int)strcspn(line, "\r\n"), line);
		else if (!strstr(text, "Assembler messages:"))
			print_error("%s: %s", option, text + of_source * strlen(MESSAGE_START " "));
	}
}

static int run_assembler(const char *option, const char *source, FILE *const *files)
{
	static const char *const argv[] = { "as", sizeof(long) == 8 ? "--64" : "--32", "-o",
					    "/proc/self/fd/1", NULL };
	g_auto(GStrv) settings =
		g_environ_setenv(g_strdupv(invoker_environ()), "LC_ALL", "C", true);
	g_autoptr(GError) error = NULL;
	int result;
	pid_t pid;

	if (!g_spawn_async_with_fds(NULL, (char **)argv, settings,
				    G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD,
				    limit_assembler, NULL, &pid, fileno(files[SOURCE]),
				    fileno(files[OBJECT]), fileno(files[MESSAGES]), &error))
		return fail("cannot run 'as': %s; install binutils, or give bytes with --code FILE",
			    error->message);
	if (waitpid(pid, &result, 0) < 0)
		return fail("cannot run the assembler: %s", strerror(errno));
	if (WIFSIGNALED(result))
		return bad_usage("the assembler was stopped (%s); is %s far too large?",
				 strsignal(WTERMSIG(result)), option);
	quote_messages(option, source, files[MESSAGES]);
	return result ? STATUS_USAGE : STATUS_OK;
}

/* A misspelt register is a symbol to the assembler, and no error. */
static int check_symbols(const char *option, const char *source, Elf *elf, Elf_Scn *section,
			 const GElf_Shdr *header)
{
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name) ?: "";
		const char *line = strstr(source, name) ?: source;

		if (symbol.st_shndx != SHN_UNDEF)
			continue;
		while (line > source && line[-1] != '\n')
			line--;
		return bad_usage("%s: '%s' is no register, and no label of its own\n    %.*s",
				 option, name, (int)strcspn(line, "\r\n"), line);
	}
	return STATUS_OK;
}

static int take_text(const char *option, const char *source, Elf *elf, GBytes **code)
{
	bool needs_linking = false;
	int status = STATUS_OK;
	size_t names = 0;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names))
		return fail("cannot read the assembler's output: %s", elf_errmsg(-1));
	for (Elf_Scn *section = NULL;
	     !status && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const Elf_Data *data = elf_getdata(section, NULL);

		if (!header.sh_size || !data)
			continue;
		if (header.sh_type == SHT_SYMTAB)
			status = check_symbols(option, source, elf, section, &header);
		else if (!*code && data->d_buf &&
			 !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".text"))
			*code = g_bytes_new(data->d_buf, data->d_size);
		else if (header.sh_type == SHT_REL || header.sh_type == SHT_RELA ||
			 (header.sh_flags & SHF_ALLOC && header.sh_type != SHT_NOTE))
			needs_linking = true;
	}
	if (!status && needs_linking)
		return bad_usage(
			"%s has a section or an absolute address of its own, and so cannot be copied; keep data in the scratch memory",
			option);
	return status;
}

int assemble(const char *option, const char *source, bool att_syntax, GBytes **code)
{
	FILE *files[NR_FILES] = {};
	int status = STATUS_OK;

	source += byte_order_mark_length(source);
	for (int i = 0; !status && i < NR_FILES; i++) {
		files[i] = fdopen(memfd_create("assembler", MFD_CLOEXEC), "w+");
		if (!files[i])
			status = fail("cannot make a temporary file: %s", strerror(errno));
	}
	if (!status) {
		fprintf(files[SOURCE], "%s\n%s\n",
			att_syntax ? ".att_syntax" : ".intel_syntax noprefix", source);
		rewind(files[SOURCE]);
		status = run_assembler(option, source, files);
	}
	if (!status) {
		Elf *elf;

		elf_version(EV_CURRENT);
		elf = elf_begin(fileno(files[OBJECT]), ELF_C_READ, NULL);
		status = take_text(option, source, elf, code);
		elf_end(elf);
	}
	for (int i = 0; i < NR_FILES && files[i]; i++)
		fclose(files[i]);
	return status;
}
