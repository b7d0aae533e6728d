// SPDX-License-Identifier: GPL-2.0
/*
 * A thread is counted inside an enclave if DBGOPTIN is set in its thread control structure (TCS)
 * when it enters or resumes. Linux lets a debugger set that through /proc/PID/mem.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "process/opt_in.h"
#include "util/set.h"

#define PAGE 4096
#define DBGOPTIN 1ULL
/* Until it has found a thread, it looks at every chance. */
#define LOOK_NS (100 * NS_PER_MS)

struct tcs {
	uint64_t state, flags, ssa;
	uint32_t current_frame, frames;
};

struct enclave_range {
	uint64_t pid, start, end;
};

DEFINE_KEY(range, sizeof(struct enclave_range))

static int open_memory(uint64_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", (int)pid);
	return open(path, O_RDWR | O_CLOEXEC);
}

static bool can_read(int memory, uint64_t address)
{
	uint64_t word;

	return pread(memory, &word, sizeof(word), (off_t)address) == sizeof(word);
}

/* Of all the pages of an enclave, only a TCS can be read at its start and not at its end. */
static bool read_tcs(int memory, uint64_t address, struct tcs *tcs)
{
	return pread(memory, tcs, sizeof(*tcs), (off_t)address) == sizeof(*tcs) &&
	       !can_read(memory, address + PAGE - sizeof(uint64_t)) && tcs->ssa % PAGE == 0 &&
	       tcs->frames && tcs->current_frame <= tcs->frames;
}

static bool write_flags(int memory, uint64_t address, uint64_t flags)
{
	return pwrite(memory, &flags, sizeof(flags),
		      (off_t)(address + offsetof(struct tcs, flags))) == sizeof(flags);
}

/*
 * Reading every page would page the whole enclave in, but loaders put TCSs first in their
 * mappings. Returns false if it cannot be read, perhaps because it is still being built.
 */
static bool opt_in_range(struct opt_in *opt_in, struct enclave_range range)
{
	int memory = open_memory(range.pid);
	struct tcs tcs;
	bool readable;

	if (memory < 0) {
		opt_in->error = errno;
		return false;
	}
	readable = can_read(memory, range.start);
	for (; range.start < range.end && read_tcs(memory, range.start, &tcs);
	     range.start += PAGE) {
		opt_in->found_thread = true;
		if (tcs.flags & DBGOPTIN || !write_flags(memory, range.start, tcs.flags | DBGOPTIN))
			continue;
		g_array_append_val(opt_in->changed, range);
	}
	close(memory);
	return readable;
}

/* The other two names are those of Intel's drivers for older kernels. */
static bool is_writable_enclave(const char *permissions)
{
	const char *name = strchrnul(permissions, '/');

	return !strncmp(permissions, " rw", 3) &&
	       (!strcmp(name, "/dev/sgx_enclave\n") || !strcmp(name, "/dev/sgx/enclave\n") ||
		!strcmp(name, "/dev/isgx\n"));
}

static int look_at(pid_t pid, void *context)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
	g_autoptr(FILE) maps = fopen(path, "re");
	struct opt_in *opt_in = context;
	char *line = NULL, *rest;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0) {
		struct enclave_range range = { .pid = pid, .start = strtoull(line, &rest, 16) };

		range.end = strtoull(rest + 1, &rest, 16);
		if (!is_writable_enclave(rest))
			continue;
		opt_in->found_enclave = true;
		if (g_hash_table_contains(opt_in->seen_before, &range) ||
		    opt_in_range(opt_in, range))
			g_hash_table_add(opt_in->seen, g_memdup2(&range, sizeof(range)));
	}
	free(line);
	return 0;
}

static GHashTable *new_ranges(void)
{
	return g_hash_table_new_full(range_hash, range_equal, free, NULL);
}

void opt_in_update(struct opt_in *opt_in)
{
	if (!opt_in->pid || monotonic_ns() < opt_in->next_look_ns)
		return;
	opt_in->seen_before = opt_in->seen;
	opt_in->seen = new_ranges();
	look_at(opt_in->pid, opt_in);
	rawpmc_walk_descendants(opt_in->pid, look_at, opt_in);
	g_hash_table_unref(opt_in->seen_before);
	if (opt_in->found_thread)
		opt_in->next_look_ns = monotonic_ns() + LOOK_NS;
}

int opt_in_begin(struct opt_in *opt_in, pid_t pid, bool launched)
{
	int memory;

	*opt_in = (struct opt_in){ .pid = pid, .seen = new_ranges() };
	opt_in->changed = g_array_new(false, false, sizeof(struct enclave_range));
	if (launched)
		return STATUS_OK;
	memory = open_memory(pid);
	if (memory < 0 && (errno == EACCES || errno == EPERM))
		return need_root("--enclave-opt-in needs the right to ptrace that process", NULL);
	if (memory < 0)
		return fail("cannot open the memory of process %d: %s", pid, strerror(errno));
	close(memory);

	opt_in_update(opt_in);
	if (!opt_in->found_enclave)
		note("process %d has no enclave yet; one that it builds will be opted in", pid);
	else if (!opt_in->found_thread)
		note("the enclave of process %d cannot be opted in; only one that was built for debugging can",
		     pid);
	return STATUS_OK;
}

void opt_in_end(struct opt_in *opt_in)
{
	if (!opt_in->changed)
		return;
	for (size_t i = 0; i < opt_in->changed->len; i++) {
		const struct enclave_range *range =
			&g_array_index(opt_in->changed, struct enclave_range, i);
		int memory = open_memory(range->pid);
		struct tcs tcs;

		if (memory < 0)
			continue;
		/* The enclave may have gone, and something else be there now. */
		if (read_tcs(memory, range->start, &tcs))
			write_flags(memory, range->start, tcs.flags & ~DBGOPTIN);
		close(memory);
	}
	if (opt_in->error == EACCES || opt_in->error == EPERM)
		note("--enclave-opt-in left out a process that you may not ptrace");
	g_hash_table_unref(opt_in->seen);
	g_array_unref(opt_in->changed);
	*opt_in = (struct opt_in){};
}
