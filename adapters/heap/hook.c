// SPDX-License-Identifier: MIT
/* For "rawpmc record --heap": pass every call on to the program's allocator, and log it. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "adapters/adapter.h"
#include "base/heap_ring.h"

#define OWN_FRAMES 2
#define NAP_US 1000
#define MAX_NAPS 5000

#define CALLER __builtin_return_address(0)
#define REAL(name)                                                        \
	({                                                                \
		static void *next_;                                       \
		(__typeof__(&(name)))(next_ ?: find_next(&next_, #name)); \
	})

static struct heap_ring *ring;
static pid_t pid;
static uintptr_t unwinder_start, unwinder_size;
/* Any other model would allocate. */
static __thread bool is_resolving __attribute__((tls_model("initial-exec")));
static __thread bool is_unwinding __attribute__((tls_model("initial-exec")));

static void *find_next(void **next, const char *symbol)
{
	is_resolving = true;
	*next = dlsym(RTLD_NEXT, symbol);
	is_resolving = false;
	return *next;
}

static bool wait_for_room(uint64_t position)
{
	volatile struct heap_ring_header *header = &ring->header;
	int saved = errno;

	for (int naps = 0; !header->abandoned && position - header->tail >= HEAP_RING_ENTRIES;
	     naps++) {
		if (naps == MAX_NAPS)
			header->abandoned = true;
		usleep(NAP_US);
	}
	errno = saved;
	return !header->abandoned;
}

static void publish(struct heap_entry *entry)
{
	uint64_t position = __atomic_fetch_add(&ring->header.head, 1, __ATOMIC_SEQ_CST);
	struct timespec now;

	if (!wait_for_room(position))
		return;
	clock_gettime(CLOCK_MONOTONIC, &now);
	entry->time_ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
	entry->pid = pid;
	entry->checksum = heap_checksum(entry, position);
	ring->entries[position % HEAP_RING_ENTRIES] = *entry;
}

/* The allocator's own caller is often a library's, such as operator new or strdup(). */
static void *log_block(void *block, size_t size, const void *caller)
{
	struct heap_entry entry = { .address = (uintptr_t)block, .size = size };
	void *frames[OWN_FRAMES + HEAP_CALLERS];
	int count = 0, first = 0;

	if (!ring || !block || !size || is_unwinding)
		return block;
	is_unwinding = true;
	/* The unwinder allocates while it holds its lock, in a program that generates code. */
	if ((uintptr_t)caller - unwinder_start >= unwinder_size)
		count = backtrace(frames, OWN_FRAMES + HEAP_CALLERS);
	is_unwinding = false;
	while (first < count && frames[first] != caller)
		first++;
	*entry.callers = (uintptr_t)caller;
	for (int i = 1; i < HEAP_CALLERS && first + i < count; i++)
		entry.callers[i] = (uintptr_t)frames[first + i];
	publish(&entry);
	return block;
}

/* Before the allocator can give it to another thread. */
static void log_free(const void *block)
{
	if (ring && block && !is_unwinding)
		publish(&(struct heap_entry){ .address = (uintptr_t)block });
}

EXPORT void *malloc(size_t size)
{
	return log_block(REAL(malloc)(size), size, CALLER);
}

/* An old dlsym() calls this, and can do without the memory. */
EXPORT void *calloc(size_t nmemb, size_t size)
{
	return is_resolving ? NULL : log_block(REAL(calloc)(nmemb, size), nmemb * size, CALLER);
}

EXPORT void *realloc(void *ptr, size_t size)
{
	log_free(ptr);
	return log_block(REAL(realloc)(ptr, size), size, CALLER);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return log_block(REAL(memalign)(alignment, size), size, CALLER);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return log_block(REAL(aligned_alloc)(alignment, size), size, CALLER);
}

EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	int err = REAL(posix_memalign)(memptr, alignment, size);

	log_block(err ? NULL : *memptr, size, CALLER);
	return err;
}

EXPORT void free(void *ptr)
{
	log_free(ptr);
	if (ptr)
		REAL(free)(ptr);
}

static int find_unwinder(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (int i = 0; strstr(object->dlpi_name, "/libgcc_s.so") && i < object->dlpi_phnum; i++) {
		if (object->dlpi_phdr[i].p_type != PT_LOAD ||
		    !(object->dlpi_phdr[i].p_flags & PF_X))
			continue;
		unwinder_start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
		unwinder_size = object->dlpi_phdr[i].p_memsz;
	}
	return 0;
}

static void note_pid(void)
{
	pid = getpid();
}

/* The file is gone once the run is over, and a program that starts then goes unlogged. */
static __attribute__((constructor)) void open_ring(void)
{
	int fd = open(secure_getenv(HEAP_RING_VARIABLE) ?: "", O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	void *mapped, *frame;

	if (fd < 0)
		return;
	mapped = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	/* Its first call loads a library, which is not safe from inside an allocation. */
	backtrace(&frame, 1);
	dl_iterate_phdr(find_unwinder, NULL);
	note_pid();
	pthread_atfork(NULL, NULL, note_pid);
	ring = mapped == MAP_FAILED ? NULL : mapped;
}
